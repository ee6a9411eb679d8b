"""Repeated samples from a real finite population, California's schools, and the true values in it."""

import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.calls import Call
from benchmarks.coverage.helpers.simulation import covers
from ci_accessor import ci

RESAMPLES = 999


@cache
def schools():
    """The subgroups `poor` cut across strata and districts, and `enroll` has missing values."""
    frame = pl.read_csv(Path(__file__).with_name("apipop.csv")).with_row_index("school")
    return frame.with_columns(
        awards=pl.col("awards") == "Yes",
        poor=pl.col("meals") >= 50,
        everywhere=0,
        district_size=pl.lit(pl.Series([3, 10, 30, 100])).search_sorted(pl.len().over("dnum")),
    )


@dataclass(frozen=True)
class Survey:
    """Units are drawn without replacement, in each stratum its share of them or all that it has."""

    name: str
    unit: str
    stratum: str
    shares: tuple[float, ...]
    largest_district: float = math.inf

    @property
    def population(self):
        return schools().filter(pl.len().over("dnum") <= self.largest_district)

    @property
    def keywords(self):
        """Many samples are stacked in one frame, so each has strata of its own."""
        clusters = {} if self.unit == "school" else {"cluster": self.unit}
        return {"strata": ["sample", self.stratum], "population": "population", **clusters}

    def draw(self, rng, samples, size):
        strata = self.population.group_by(self.stratum).agg(pl.col(self.unit).unique().sort()).sort(self.stratum)
        parts = []
        for units, share in zip(strata[self.unit], self.shares, strict=True):
            count = min(round(share * size), len(units))
            drawn = np.concatenate([rng.choice(units.to_numpy(), count, replace=False) for _ in range(samples)])
            sample = np.arange(samples).repeat(count)
            parts.append(pl.DataFrame({"sample": sample, self.unit: drawn, "population": len(units)}))
        return pl.concat(parts).join(self.population, on=self.unit, maintain_order="left_right")


STRATIFIED = Survey("schools by type", "school", "stype", (0.5, 0.25, 0.25))
CLUSTERED = Survey("districts of up to 100 schools", "dnum", "everywhere", (1,), 100)
# Los Angeles has 552 of the schools, and nothing in a sample that misses it shows what is missing.
WITH_A_GIANT = Survey("all districts", "dnum", "everywhere", (1,))
STRATIFIED_CLUSTERS = Survey("districts by size", "dnum", "district_size", (0.2, 0.27, 0.3, 0.18, 0.05))


def _by_awards(statistic):
    score, won = pl.col("api00"), pl.col("awards")
    return statistic(score.filter(won)) - statistic(score.filter(~won))


_TESTED_SHARE = pl.col("api_stu").filter(pl.col("enroll").is_not_null()).sum() / pl.col("enroll").sum()

# The column, the call, and its true value as an expression of the population.
QUESTIONS = [
    ("api00", Call("mean"), pl.col("api00").mean()),
    ("enroll", Call("mean"), pl.col("enroll").mean()),
    ("enroll", Call("total"), pl.col("enroll").sum()),
    ("awards", Call("proportion"), pl.col("awards").mean()),
    ("api_stu", Call("ratio", other="enroll"), _TESTED_SHARE),
    ("api00", Call("median"), pl.col("api00").median()),
    ("api00", Call("compare", "awards", False), _by_awards(pl.Expr.mean)),
    ("api00", Call("compare", "awards", False, "median", n_resamples=RESAMPLES), _by_awards(pl.Expr.median)),
    ("api00", Call("bootstrap", "mean", n_resamples=RESAMPLES), pl.col("api00").mean()),
    ("enroll", Call("bootstrap", "total", n_resamples=RESAMPLES), pl.col("enroll").sum()),
    ("api00", Call("bootstrap", "median", n_resamples=RESAMPLES), pl.col("api00").median()),
    ("api00", Call("bootstrap", "std", n_resamples=RESAMPLES), pl.col("api00").std()),
]


def coverage(survey, samples, column, call, truth):
    """For each subgroup: its units in a typical sample, its coverage, its median width and its share of notes."""
    table = call.using(**survey.keywords).on(ci(samples.group_by("sample", "poor"))[column])
    units = samples.group_by("sample", "poor").agg(units=pl.col(survey.unit).n_unique())
    table = table.join(survey.population.group_by("poor").agg(truth=truth), on="poor").join(
        units, on=["sample", "poor"]
    )
    lower, upper = pl.col("lower"), pl.col("upper")
    summary = table.group_by("poor").agg(
        units=pl.col("units").median(),
        coverage=covers(lower, upper, pl.col("truth")).sum() / samples["sample"].n_unique(),
        width=(upper - lower).median(),
        noted=pl.col("note").is_not_null().mean(),
    )
    return summary.sort("poor").to_dicts()
