"""No default changes by accident. These values are our own; other tests check them against outside ones."""

import json

import pytest

from tests.contract.checks import close
from tests.defaults.snapshots import PATH, SHAPES, snapshot


@pytest.mark.parametrize("name", SHAPES)
def test_defaults_are_unchanged(name):
    pinned = {key: rows for key, rows in json.loads(PATH.read_text("utf-8")).items() if key.startswith(f"{name}:")}
    found = snapshot(name)
    assert list(found) == list(pinned)
    changed = [
        f"{key}\n  was {pinned[key]}\n  now {rows}"
        for key, rows in found.items()
        if rows != [[*close(*row[:3], rel=1e-7, abs=1e-12), *row[3:]] for row in pinned[key]]
    ]
    assert not changed, "\n".join([*changed, "If that is meant, run: python -m tests.defaults.snapshots"])
