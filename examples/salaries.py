"""Pay by department with 95% confidence intervals, from pandas and from polars. The data are generated."""

from pathlib import Path

import pandas as pd
import polars as pl

import ci_accessor  # noqa: F401 (the import registers .ci)

SALARIES = Path(__file__).parent / "data" / "salaries.csv"


def with_pandas() -> None:
    df = pd.read_csv(SALARIES)
    print(f"pandas: mean salary\n{df['salary'].ci.mean(0.95):,.0f}")
    print("\npandas: median salary by department, bootstrapped")
    print(df.groupby("dept")["salary"].ci.bootstrap("median").ci.format(",.0f").to_string())


def with_polars() -> None:
    df = pl.read_csv(SALARIES)
    print(f"polars: mean salary\n{df['salary'].ci.mean(0.95):,.0f}")
    print("\npolars: median salary by department, bootstrapped")
    # ASCII borders print on every console.
    with pl.Config(fmt_str_lengths=100, ascii_tables=True):
        print(df.group_by("dept").ci["salary"].bootstrap("median").sort("dept").ci.format(",.0f"))


if __name__ == "__main__":
    print("Generated salaries, as estimate [lower, upper] at 95% confidence.\n")
    with_pandas()
    print()
    with_polars()
