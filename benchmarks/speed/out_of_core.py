"""Time and peak memory on Parquet data that are larger than a memory cap.

Each engine and size runs in a process of its own. The resident memory of that process and all its
children (workers, the JVM) is sampled 20 times a second, and they are killed if it passes the cap.
Linux only. Run: python -m benchmarks.speed.out_of_core
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks import console

ROWS_IN_A_FILE = 500_000
GROUPS = 1_000
BYTES_USED = 12  # Of each row: the key and the value.
TARGET = 1.5
OWN, MEAN = "own mean, variance and count", "grouped mean"
MEDIAN, OVERSIZED_MEDIAN, OVERSIZED_MEAN = (
    "grouped bootstrap median",
    "one group: bootstrap median",
    "one group: bootstrap mean",
)


def write(directory, numbers, unused):
    payload = pa.py_buffer(np.random.default_rng(0).bytes(ROWS_IN_A_FILE * unused))
    others = {"payload": pa.Array.from_buffers(pa.binary(unused), ROWS_IN_A_FILE, [None, payload])} if unused else {}
    for number in numbers:
        rng = np.random.default_rng(number)
        columns = {
            "g": rng.integers(GROUPS, size=ROWS_IN_A_FILE, dtype=np.int32),
            "x": rng.lognormal(size=ROWS_IN_A_FILE),
            **others,
        }
        pq.write_table(pa.table(columns), directory / f"{number:04}.parquet", compression="none", use_dictionary=False)


def gathering(groups, whole):
    return {
        MEDIAN: lambda: groups().ci["x"].bootstrap("median"),
        OVERSIZED_MEDIAN: lambda: whole().ci["x"].bootstrap("median"),
        OVERSIZED_MEAN: lambda: whole().ci["x"].bootstrap("mean"),
    }


@contextmanager
def polars(files, cap, scratch):
    import polars as pl

    import ci_accessor  # noqa: F401

    x, groups = pl.col("x"), lambda: pl.scan_parquet(files).group_by("g")
    calls = {
        OWN: lambda: groups().agg(mean=x.mean(), var=x.var(), n=x.count()),
        MEAN: lambda: groups().ci["x"].mean(),
    }
    yield calls, lambda query: query.collect(engine="streaming")


@contextmanager
def dask(files, cap, scratch):
    import dask.dataframe as dd
    from distributed import Client, LocalCluster

    import ci_accessor.dask  # noqa: F401

    def groups():
        return dd.read_parquet(files).groupby("g")

    calls = {OWN: lambda: groups()["x"].agg(["mean", "var", "count"]), MEAN: lambda: groups().ci["x"].mean()}
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            memory_limit=int(cap * 0.45),
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=scratch,
            silence_logs=50,
        ) as cluster,
        Client(cluster),
    ):
        yield calls | gathering(groups, lambda: dd.read_parquet(files)), lambda query: query.compute()


@contextmanager
def spark(files, cap, scratch):
    from pyspark.sql import SparkSession
    from pyspark.sql import functions as sf

    import ci_accessor.spark  # noqa: F401

    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = {
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": "512m",
        "spark.local.dir": scratch,
        "spark.sql.shuffle.partitions": "8",
        "spark.sql.files.maxPartitionBytes": "1g",  # Of whole rows, of which little is read.
    }
    with SparkSession.builder.master("local[2]").config(map=settings).getOrCreate() as session:
        frame = session.read.parquet(*files)
        groups = frame.groupBy("g")
        calls = {
            OWN: lambda: groups.agg(sf.avg("x"), sf.var_samp("x"), sf.count("x")),
            MEAN: lambda: groups.ci["x"].mean(),
        }
        yield calls | gathering(lambda: groups, lambda: frame), lambda query: query.collect()


ENGINES = {"polars streaming": polars, "Dask": dask, "Spark": spark}


def work(engine, directory, cap):
    """In the child: print a line when each call is done. The two means take turns, and the best time counts."""
    files = sorted(map(str, Path(directory).glob("*.parquet")))
    with tempfile.TemporaryDirectory(dir=directory) as scratch, ENGINES[engine](files, cap, scratch) as (calls, run):
        for name in [OWN, MEAN] * 3 + [name for name in calls if name not in (OWN, MEAN)]:
            start = time.perf_counter()
            run(calls[name]())
            print(json.dumps([name, time.perf_counter() - start]), flush=True)


class Watch(threading.Thread):
    """Keeps the peak memory of a child and its descendants, and ends them past the cap."""

    def __init__(self, child, cap):
        super().__init__(daemon=True)
        self.child, self.cap, self.peak = child, cap, 0

    def run(self):
        root = psutil.Process(self.child.pid)
        while self.child.poll() is None:
            try:
                family = [root, *root.children(recursive=True)]
                self.peak = max(self.peak, sum(map(_resident, family)))
                if self.peak > self.cap:
                    for process in family:
                        process.send_signal(signal.SIGKILL)
            except psutil.NoSuchProcess:
                pass
            time.sleep(0.05)


def _resident(process):
    """Without pages mapped from files, which the system can drop, and which processes share."""
    memory = process.memory_info()
    return memory.rss - memory.shared


def measure(engine, directory, cap):
    """The time and peak of each call, and why the child stopped early if it did."""
    command = [sys.executable, "-m", "benchmarks.speed.out_of_core", "--child", engine, str(directory), str(cap)]
    results = {}
    with tempfile.TemporaryFile("w+") as errors:
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors, text=True) as child:
            watch = Watch(child, cap)
            watch.start()
            for line in child.stdout:
                name, seconds = json.loads(line)
                best, peak = results.get(name, (seconds, 0))
                results[name], watch.peak = (min(best, seconds), max(peak, watch.peak)), 0
        errors.seek(0)
        reason = MemoryError("past the cap") if watch.peak > cap else RuntimeError(errors.read()[-160:])
    return results, reason if child.returncode else None


def main():
    parser = console.parser(__doc__)
    parser.add_argument("--cap", type=float, default=2, help="the memory cap in GB")
    parser.add_argument("--times", type=float, nargs="+", default=[3, 5], help="the data's sizes, in caps")
    parser.add_argument("--unused", type=int, default=244, help="bytes of each row that no call reads (244)")
    parser.add_argument("--directory", help="where to write the data; by default, the temporary directory")
    parser.add_argument("--child", nargs=3, help="for internal use")
    options = parser.parse_args()
    if options.child:
        engine, directory, cap = options.child
        return work(engine, directory, float(cap))
    console.print_machine("dask", "pyspark")
    cap, written = options.cap * 1e9, 0
    columns = ("Engine", "Rows", "Parquet", "Call", "Time", "Peak memory", "Over own", f"At most {TARGET}")
    table = console.Table(f"Under a cap of {options.cap:g} GB", *columns)
    with tempfile.TemporaryDirectory(dir=options.directory) as directory:
        for times in sorted(options.times):
            count = int(np.ceil(times * cap / (ROWS_IN_A_FILE * (BYTES_USED + options.unused))))
            write(Path(directory), range(written, count), options.unused)
            written, size = count, sum(file.stat().st_size for file in Path(directory).glob("*.parquet"))
            for engine in (name for name in ENGINES if console.selected(options.filters, name)):
                results, error = measure(engine, directory, cap)
                row = (engine, f"{count * ROWS_IN_A_FILE:,}", f"{size / 1e9:.1f} GB")
                for name, (seconds, peak) in results.items():
                    ratio = seconds / results[OWN][0]
                    judged = (console.number(ratio), console.verdict(ratio <= TARGET)) if name == MEAN else ()
                    table.add(*row, name, console.duration(seconds), f"{peak / 1e9:.2f} GB", *judged)
                if error:
                    table.add(*row, console.failure(error))
    return None


if __name__ == "__main__":
    main()
