import pytest

pytest.register_assert_rewrite("tests.contract.checks")

from tests.distributed.sessions import dask_client, spark_session  # noqa: E402, F401
from tests.harness import COLUMN_HOSTS, TABLE_HOSTS, Call, Host, Pandas, PolarsStreaming  # noqa: E402


def pytest_configure(config):
    config.addinivalue_line("markers", "quick: also runs on hosts where each call is slow")


def pytest_make_parametrize_id(val):
    if isinstance(val, type) and issubclass(val, Host):
        return val.name
    return repr(val) if isinstance(val, Call) else None


@pytest.hookimpl(tryfirst=True)  # Before xdist reads the groups.
def pytest_collection_modifyitems(config, items):
    kept, dropped = [], []
    for item in items:
        values = item.callspec.params.values() if hasattr(item, "callspec") else ()
        slow = [value for value in values if isinstance(value, type) and issubclass(value, Host) and value.slow]
        for host in slow:  # One process runs all of an engine's tests, so it starts once.
            item.add_marker(pytest.mark.xdist_group(host.name))
        (dropped if slow and not item.get_closest_marker("quick") else kept).append(item)
    config.hook.pytest_deselected(items=dropped)
    items[:] = kept


def build(request):
    return request.param(*map(request.getfixturevalue, request.param.fixtures))


@pytest.fixture(params=TABLE_HOSTS)
def host(request):
    """Each frame and group-by. These take every call."""
    return build(request)


@pytest.fixture(params=TABLE_HOSTS + COLUMN_HOSTS)
def any_host(request):
    """Also Series, expressions and arrays: for calls on one column that give one interval a group."""
    return build(request)


@pytest.fixture(params=[Pandas, PolarsStreaming])
def two_hosts(request):
    """One host of each library: for costly tests of what does not depend on the host."""
    return build(request)
