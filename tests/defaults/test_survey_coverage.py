"""Subgroups of real surveys hold the truth as often as claimed. The survey benchmark measures this more finely."""

from functools import cache

import numpy as np
import pytest

from benchmarks.coverage.helpers.schools import CLUSTERED, QUESTIONS, STRATIFIED, STRATIFIED_CLUSTERS, coverage

SAMPLES = 200  # With two subgroups in each, one standard error of the coverage is about 1.1 points.
SIZES = {STRATIFIED: 120, CLUSTERED: 120, STRATIFIED_CLUSTERS: 80}


@cache
def samples(survey):
    return survey.draw(np.random.default_rng(0), SAMPLES, SIZES[survey])


@pytest.mark.parametrize(("column", "ask", "truth"), QUESTIONS, ids=[f"{column}-{ask}" for column, ask, _ in QUESTIONS])
@pytest.mark.parametrize("survey", SIZES, ids=lambda survey: survey.name)
def test_subgroups_cover(survey, column, ask, truth):
    ask = ask.using(n_resamples=199) if "n_resamples" in ask.keywords else ask
    subgroups = coverage(survey, samples(survey), column, ask, truth)
    assert 0.9 <= np.mean([subgroup["coverage"] for subgroup in subgroups]) <= 0.99
