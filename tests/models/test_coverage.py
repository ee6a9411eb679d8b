"""Scores and slopes hold the truth where that is hardest. The models' benchmark measures this more finely."""

import pytest

from benchmarks.coverage.models import TUNING, simulate

MODELS = {model.name: model for model in TUNING}


@pytest.mark.parametrize(
    ("model", "sampling", "names"),
    [
        ("two classes, strong", "15 a class", ["f1", "mcc"]),
        ("six classes, strong", "200 weighted", ["precision"]),
        ("probabilities, strong", "15 a class", ["auc", "average_precision"]),
        ("probabilities, overconfident", "200 weighted", ["average_precision"]),
        ("probabilities, overconfident", "200 paired", ["auc"]),
        ("errors in proportion", "100", ["rmse", "r2"]),
        ("wider at both ends", "30", ["slope"]),
    ],
)
def test_defaults_cover(model, sampling, names):
    for name, _, coverage, _, faulty in simulate(MODELS[model], sampling, 500, names):
        assert coverage >= 0.895, name  # The target of 91%, less one standard error.
        assert not faulty, name
