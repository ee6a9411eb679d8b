"""The populations and simulations of the coverage benchmarks."""
