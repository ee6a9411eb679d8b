"""The command line and the Markdown output that all benchmarks share."""

import argparse
import math
import os
import platform
from importlib import metadata
from pathlib import Path

LIBRARIES = ("ci-accessor", "numpy", "scipy", "pandas", "polars", "pyarrow")


def parser(description):
    arguments = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    arguments.add_argument(
        "-k",
        dest="filters",
        action="append",
        default=[],
        metavar="TEXT",
        help="run only the rows that contain TEXT, in any letter case; if repeated, all must match",
    )
    return arguments


def selected(filters, *names):
    label = " | ".join(names).lower()
    return all(text.lower() in label for text in filters)


def print_machine(*peers):
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    versions = ", ".join(f"{name} {metadata.version(name)}" for name in (*LIBRARIES, *peers))
    print(f"{_processor()}, {cpus} CPUs, {platform.system()}; Python {platform.python_version()}, {versions}")


def _processor():
    description = Path("/proc/cpuinfo")
    lines = description.read_text().splitlines() if description.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.processor() or platform.machine())


class Table:
    """A Markdown table printed row by row. A table that gets no row prints nothing."""

    def __init__(self, title, *columns):
        self.columns = columns
        self.heading = f"\n## {title}\n\n{_line(columns)}\n{'|---' * len(columns)}|\n"

    def add(self, *cells):
        padding = [""] * (len(self.columns) - len(cells))
        print(self.heading + _line([*cells, *padding]), flush=True)
        self.heading = ""


def _line(cells):
    return "| " + " | ".join(str(cell).replace("|", "/") for cell in cells) + " |"


def failure(error):
    """A cell for a call that raised, so that one broken row does not cost the whole run."""
    return f"**failed**: {type(error).__name__}: {' '.join(str(error).split())[:160]}"


def verdict(met):
    return "yes" if met else "**no**"


def number(value):
    if math.isnan(value):
        return "-"
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def percent(share):
    return "-" if math.isnan(share) else f"{share:.1%}"


def duration(seconds):
    return f"{number(seconds)} s" if seconds >= 1 else f"{number(seconds * 1000)} ms"
