"""Our intervals for many simulated samples, from one grouped call."""

import numpy as np
import polars as pl

CONFIDENCE = 0.95


def our_bounds(columns, call):
    """Lower bounds, upper bounds and which rows have a note, for matrices with a sample in every row."""
    from ci_accessor import ci  # Here, so that SciPy's side can be computed without the package.

    count, n = columns["x"].shape
    flat = {name: np.broadcast_to(values, (count, n)).ravel() for name, values in columns.items()}
    frame = pl.DataFrame({"sample": np.repeat(np.arange(count), n), **flat})
    table = call.on(ci(frame.group_by("sample"))["x"]).sort("sample")
    if len(table) != count:
        raise ValueError(f"{len(table)} rows for {count} samples")
    return table["lower"].to_numpy(), table["upper"].to_numpy(), table["note"].is_not_null().to_numpy()


def covers(lower, upper, truth):
    """A missing bound is NaN, which compares false: a miss."""
    return (lower <= truth) & (truth <= upper)
