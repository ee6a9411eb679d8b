"""The automatic block length against values that make_block_lengths.py took from arch."""

import json
import math
from pathlib import Path

import numpy as np
import pytest

from ci_accessor import ci
from ci_accessor.bootstrap.blocks import optimal_length

CASES = json.loads(Path(__file__).with_name("block_lengths.json").read_text())

pytestmark = pytest.mark.parametrize("case", CASES, ids=lambda case: f"n={len(case['x'])}-phi={case['phi']}")


def test_matches_arch(case):
    x = np.array(case["x"])
    assert optimal_length(x) == pytest.approx(case["length"], rel=1e-9)
    assert optimal_length(1e6 - 50 * x) == pytest.approx(case["length"], rel=1e-6)


def test_auto_is_the_longer_for_the_values_and_their_sizes(case):
    x = np.array(case["x"])
    length = math.ceil(max(case["length"], optimal_length(np.abs(x - x.mean())), 1))

    def bounds(block):
        return ci(x).bootstrap("mean", method="percentile", n_resamples=500, block=block, details=True)

    assert bounds("auto").block == length
    assert tuple(bounds("auto")) == tuple(bounds(length))
