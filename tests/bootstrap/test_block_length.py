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


def test_auto_is_that_length_in_whole_rows(case):
    def bounds(block):
        return tuple(ci(case["x"]).bootstrap("mean", method="percentile", n_resamples=500, block=block))

    assert bounds("auto") in [bounds(max(1, whole(case["length"]))) for whole in (math.floor, math.ceil)]
