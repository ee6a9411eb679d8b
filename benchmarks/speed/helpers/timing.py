"""Timing of our call and of its peers: warm, on new data every time, and scaled from a part where slow."""

import math
import statistics
import time
import warnings
from dataclasses import dataclass

from benchmarks.console import duration

RESAMPLES = 9999
OUR_FEWEST_RESAMPLES = 40  # Fewer cannot reach 95%.
PEER_FEWEST_RESAMPLES = 2
PROBE_DRAWS = 2_000_000
PROBE_ROWS = 500
WARM_UP_ROWS = 2000
# Work in proportion to rows x resamples is scaled from this many rows at most. Longer columns miss the
# cache more often, so this errs in favour of the side that is scaled.
MOST_RESAMPLED_ROWS = 500_000
# Our cost for a small group does not shrink with its rows, so more groups than this are scaled too.
MOST_RESAMPLED_GROUPS = 20_000


@dataclass(frozen=True)
class Timing:
    seconds: float
    scaled: bool = False

    def __str__(self):
        return duration(self.seconds) + ("*" if self.scaled else "")


def run_ours(task, interface, shape, frame, **keywords):
    return interface.run(frame, shape.keys, shape.values(task.column), task.call.using(**keywords))


def run_peer(task, peer, shape, frame, resamples):
    with warnings.catch_warnings(action="ignore"):
        return peer.run(frame, shape.keys, shape.values(task.column), task.call.companions, resamples)


@dataclass(frozen=True)
class Stopwatch:
    """Takes the median of `repeats` calls, or of fewer once they have used `patience` seconds.

    A call that is scaled from a part is given a part that takes about `part_seconds`. A peer that a short
    trial finds `drop_factor` times slower than another is not timed again.
    """

    repeats: int
    patience: float
    part_seconds: float
    drop_factor: float = math.inf

    def ours(self, task, interface, shape):
        def seconds(part, resamples=None, repeats=self.repeats):
            keywords = {} if resamples in (None, RESAMPLES) else {"n_resamples": resamples}
            return self._median(
                lambda: part.frame(interface.host, task.columns),
                lambda frame: run_ours(task, interface, part, frame, **keywords),
                repeats,
            )

        seconds(_small(shape), OUR_FEWEST_RESAMPLES if task.heavy else None, repeats=1)
        if task.heavy and shape.cells * RESAMPLES > 10 * PROBE_DRAWS:
            return self._refined(seconds, shape, _probe(seconds, shape, OUR_FEWEST_RESAMPLES), OUR_FEWEST_RESAMPLES)
        part = shape.part(MOST_RESAMPLED_GROUPS / shape.groups) if task.resampled else shape
        return Timing(seconds(part) * shape.cells / part.cells, part != shape)

    def fastest_peer(self, task, peers, shape):
        """The fastest peer and its time."""
        timers = {peer: self._peer_timer(task, peer, shape) for peer in peers}
        fewest = PEER_FEWEST_RESAMPLES if task.resampled else None
        trials = {peer: _probe(timers[peer], shape, fewest, peer.most_resamples) for peer in peers if peer.divisible}
        timings = {
            peer: self._refined(timers[peer], shape, trial, fewest, peer.most_resamples)
            for peer, trial in trials.items()
            if trial.seconds <= self.drop_factor * min(other.seconds for other in trials.values())
        }
        for peer in set(peers) - set(trials):
            timings[peer] = Timing(timers[peer](shape, RESAMPLES if task.resampled else None))
        fastest = min(timings, key=lambda peer: timings[peer].seconds)
        return fastest, timings[fastest]

    def _peer_timer(self, task, peer, shape):
        def seconds(part, resamples, repeats=self.repeats):
            return self._median(
                lambda: part.frame(peer.host, task.columns),
                lambda frame: run_peer(task, peer, part, frame, resamples),
                repeats,
            )

        seconds(_small(shape), OUR_FEWEST_RESAMPLES if task.resampled else None, repeats=1)
        return seconds

    def _refined(self, seconds, shape, trial, fewest, most=None):
        if trial.share is None:
            return Timing(seconds(shape, None))
        share = self.part_seconds / trial.seconds
        if share <= trial.share and trial.seconds * trial.share > self.patience:
            return Timing(trial.seconds, scaled=trial.share < 1)
        estimate = _estimate(seconds, shape, share, fewest, most)
        return Timing(estimate.seconds, scaled=estimate.share < 1)

    def _median(self, make, run, repeats):
        times, began = [], time.perf_counter()
        # Calls of a few milliseconds are the noisiest, and cheap to repeat more often.
        while len(times) < repeats or (repeats > 1 and time.perf_counter() - began < self.patience / 30):
            frame = make()
            start = time.perf_counter()
            run(frame)
            times.append(time.perf_counter() - start)
            if time.perf_counter() - began > self.patience:
                break
        return statistics.median(times)


@dataclass(frozen=True)
class Estimate:
    """The time of the whole work, and the share of it that was run: None if it is yet to be run, whole."""

    seconds: float
    share: float | None


def _small(shape):
    return shape.part(0).shortened(WARM_UP_ROWS)


def _probe(seconds, shape, fewest, most=None):
    if not fewest and shape.part(0) == shape:
        return Estimate(0, None)
    share = (PROBE_DRAWS / RESAMPLES if fewest else PROBE_ROWS) / shape.cells
    return _estimate(lambda *work: seconds(*work, repeats=1), shape, share, fewest, most)


def _estimate(seconds, shape, share, fewest, most):
    """Run about this share of the work: fewer groups if that is enough, and then fewer resamples."""
    part = shape.part(share)
    if not fewest:
        return Estimate(seconds(part, None) * shape.cells / part.cells, part.cells / shape.cells)
    part = part.shortened(MOST_RESAMPLED_ROWS)
    scale = shape.cells / part.cells
    resamples = min(most or RESAMPLES, max(3 * fewest, round(RESAMPLES * share * scale)))
    if resamples > RESAMPLES / 2:
        return Estimate(seconds(part, RESAMPLES) * scale, 1 / scale)
    # What a call costs with hardly any resamples is paid once, and must not be multiplied. Where noise
    # hides the cost of the resamples, take it as half of the call.
    fixed, total = seconds(part, fewest), seconds(part, resamples)
    growing = total - fixed if total > fixed else total / 2
    whole = total + growing * (RESAMPLES - resamples) / (resamples - fewest)
    return Estimate(whole * scale, resamples / RESAMPLES / scale)
