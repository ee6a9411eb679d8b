"""A Dask cluster and a Spark session for the whole run, both on loopback."""

import os
import secrets
import shutil
import socket
import sys
import warnings
from contextlib import contextmanager
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
TOKEN = secrets.token_hex()  # Keeps the machine's other users out of the Connect server.


@contextmanager
def dask_cluster(directory, workers):
    distributed = pytest.importorskip("distributed", reason="Dask is skipped: it is not installed")
    import ci_accessor.dask  # noqa: F401

    with (
        distributed.LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=str(directory),
            silence_logs=50,
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="session")
def dask_client(tmp_path_factory):
    with dask_cluster(tmp_path_factory.mktemp("dask"), workers=2) as client:
        yield client


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def connected(session):
    """A Spark Connect client of the server that runs inside this session."""
    reason = "Spark Connect is skipped: pyspark[connect] is not installed"
    pytest.importorskip("grpc_status", reason=reason)
    from pyspark.sql.connect.session import SparkSession

    port = session.conf.get("spark.connect.grpc.binding.port")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_CONNECT_MODE_ENABLED", "1")  # Spark's functions read this to pick their kind of Column.
        patch.setenv("SPARK_CONNECT_AUTHENTICATE_TOKEN", TOKEN)
        patch.setenv("no_grpc_proxy", "localhost")
        client = SparkSession(f"sc://localhost:{port}")
        yield client
        client.client.close()


@pytest.fixture(scope="session")
def spark_session(tmp_path_factory):
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        pytest.skip("Spark is skipped: it needs Java")
    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings(action="ignore"):
        sql = pytest.importorskip("pyspark.sql", reason="Spark is skipped: pyspark is not installed")
        import ci_accessor.spark  # noqa: F401

        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_CONNECT_AUTHENTICATE_TOKEN", TOKEN)
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        patch.setenv("PYTHONPATH", str(ROOT), prepend=os.pathsep)  # For the tests' own statistics.
        settings = {
            "spark.ui.enabled": "false",
            "spark.ui.showConsoleProgress": "false",
            "spark.driver.host": "127.0.0.1",
            "spark.driver.bindAddress": "127.0.0.1",
            "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC",  # Quick to warm up.
            "spark.sql.shuffle.partitions": "2",
            "spark.sql.session.timeZone": "UTC",
            "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("spark")),
            "spark.python.unix.domain.socket.enabled": "true",
            "spark.plugins": "org.apache.spark.sql.connect.SparkConnectPlugin",  # Saves starting a second JVM.
            "spark.connect.grpc.binding.address": "127.0.0.1",
            "spark.connect.grpc.binding.port": str(free_port()),
        }
        session = sql.SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
    session.sparkContext.setLogLevel("OFF")
    yield session
    session.stop()
