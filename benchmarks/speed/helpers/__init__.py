"""The data, calls, peers and clocks of the speed benchmarks."""
