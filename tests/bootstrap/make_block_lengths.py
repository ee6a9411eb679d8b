"""Writes block_lengths.json: AR(1) series and the circular block length that arch picks for each."""

import json
from pathlib import Path

import numpy as np

SERIES = [(30, 0.5), (60, 0.95), (100, 0.0), (150, -0.6), (200, 0.3), (301, 0.8), (600, 0.9)]

if __name__ == "__main__":
    from arch.bootstrap import optimal_block_length
    from scipy.signal import lfilter

    lines = []
    for seed, (n, phi) in enumerate(SERIES):
        x = lfilter([1], [1, -phi], np.random.default_rng(seed).normal(size=n)).round(2)
        length = optimal_block_length(x)["circular"].item()
        lines.append(json.dumps({"phi": phi, "length": length, "x": x.tolist()}))
    Path(__file__).with_name("block_lengths.json").write_text("[\n" + ",\n".join(lines) + "\n]\n")
