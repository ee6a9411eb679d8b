import pytest

from ci_accessor.distributed.oversized import split
from tests.harness import Dask, Spark


def pytest_itemcollected(item):
    item.add_marker(pytest.mark.quick)


@pytest.fixture(params=[Dask, Spark])
def engine(request):
    """A host whose frames have three partitions."""
    return request.param(*map(request.getfixturevalue, request.param.fixtures), partitions=3)


@pytest.fixture
def low_limits(monkeypatch):
    """Limits are read when a call is made, so workers need not know."""
    monkeypatch.setattr(split, "SPLIT_PAST", 10_000)
    monkeypatch.setattr(split, "MOST_GATHERED", 10_000)
