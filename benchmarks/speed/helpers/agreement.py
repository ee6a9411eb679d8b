"""The check that we and a peer give about the same interval, on the same data and with the same method."""

import numpy as np
import polars as pl

from benchmarks.speed.helpers.timing import run_ours, run_peer

RESAMPLES = 999
TOLERANCE = {"resampled": 0.15, "closed": 1e-6}  # Of the width; Monte Carlo error alone gives about 0.04.


def disagreement(task, interface, peer, shape):
    """How far apart the bounds are, as a share of the peer's width, in the median group."""
    resamples = (peer.most_resamples or RESAMPLES) if task.resampled else None
    frames = {host: shape.frame(host, task.columns, seed=0) for host in (interface.host, peer.host)}
    theirs = np.array(run_peer(task, peer, shape, frames[peer.host], resamples), dtype=float)
    keywords = {"n_resamples": RESAMPLES} if task.heavy else {}
    result = run_ours(task, interface, shape, frames[interface.host], method=task.method, **keywords)
    if isinstance(result, pl.DataFrame):
        result = (result.sort(shape.keys) if shape.keys else result).to_pandas()
    ours = np.column_stack([result.lower, result.upper])
    return np.median(np.abs(ours - theirs).max(axis=1) / (theirs[:, 1] - theirs[:, 0]))


def agrees(task, difference):
    return difference <= TOLERANCE["resampled" if task.resampled else "closed"]
