"""The random part of resampling.

Draws depend on the seed and on sizes alone, never on position or thread, so a group gets the same
resamples wherever it is computed. Where replicates of different samples meet, they are paired
at random, which makes them independent.
"""

from __future__ import annotations

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Literal, NamedTuple, TypeVar

import numpy as np

from ci_accessor.kernels.segments import Array, length, split

DEFAULT_RESAMPLES = 9_999
MOST_RESAMPLES = 10_000_000
RANGE_LENGTH = 16_384  # Resamples are made this many at a time, so that their number does not set the memory.
_MOST_FOR_BITS = 2**18

T = TypeVar("T")


@dataclass(frozen=True)
class Plan:
    """The user's choices. `count` is None for the exact distribution, where that is known."""

    count: int | None = None
    seed: int = 0
    block: int | Literal["auto"] | None = None
    size: int | None = None

    @property
    def resamples(self) -> int:
        return self.count or DEFAULT_RESAMPLES


class Purpose(IntEnum):
    COUNTS = 1
    UNITS = 2
    RANKS = 3
    FOLDS = 4
    ARM = 5
    GROUP = 6
    SHIFTS = 7
    RINGS = 8
    SIZES = 9
    PILOT = 10


class StratumDraw(NamedTuple):
    """Draw `drawn` of `size` units with replacement.

    With `leave_one_out`, one random unit sits out each resample (Hesterberg's bootknife). Like Rao and Wu's
    rescaling, that makes the variance of a total unbiased, but it keeps the counts whole.
    """

    size: int
    drawn: int
    leave_one_out: bool = False
    stratum: int = 0  # Pools that add up must not share their draws.

    def picks(self, rng: np.random.Generator, resamples: int) -> Array:
        shape, leave_one_out = (resamples, self.drawn), self.leave_one_out and self.size > 1
        if self.size > _MOST_FOR_BITS:
            picks = rng.integers(self.size - leave_one_out, size=shape)
        else:
            picks = below(self.size - leave_one_out, random_bits(rng, resamples * self.drawn)).reshape(shape)
        if leave_one_out:
            picks += picks >= rng.integers(self.size, size=(resamples, 1))
        return picks

    def counts(self, rng: np.random.Generator, resamples: int) -> Array:
        if self.drawn > 8 * self.size:
            return multinomial(rng, self.drawn, np.ones(self.size), resamples)
        return tally(self.picks(rng, resamples), self.size)


def random_bits(rng: np.random.Generator, count: int) -> Array:
    """Numbers of 32 bits, in a third of the time that `integers` takes."""
    bits: Array = rng.bit_generator.random_raw(-(-count // 2)).view(np.uint32)[:count]
    return bits


def below(size: Array | int, bits: Array) -> Array:
    """Random bits as picks among `size` units, whose chances differ by at most one part in 2**32 / size."""
    picks: Array = np.multiply(bits, size, dtype=np.int64)
    picks >>= 32
    return picks


def multinomial(rng: np.random.Generator, drawn: float, repeats: Array, resamples: int) -> Array:
    return rng.multinomial(int(drawn), repeats / repeats.sum(), size=resamples)


def tally(picks: Array, size: int) -> Array:
    """How often each unit occurs in each row of `picks`, which is overwritten."""
    picks += np.arange(0, len(picks) * size, size)[:, None]
    return np.bincount(picks.ravel(), minlength=len(picks) * size).reshape(-1, size)


class Draws:
    """The random streams of one plan, and the last few draws, which groups of one size share."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.resamples = plan.resamples
        self.ranges = split(plan.resamples, RANGE_LENGTH)
        self._recent: OrderedDict[Hashable, Any] = OrderedDict()
        self._lock = threading.Lock()

    def stream(self, purpose: Purpose, *key: int) -> np.random.Generator:
        return np.random.default_rng([int(purpose), *key, self.plan.seed])

    def shared(self, key: Hashable, make: Callable[[], T]) -> T:
        found: T | None = self._recent.get(key)
        if found is None:
            found = make()
            with self._lock:
                self._recent[key] = found
                if len(self._recent) > 8:
                    self._recent.popitem(last=False)
        return found

    def arm_order(self, resample_range: slice) -> Array:
        """A random order for one resample_range of an arm's replicates."""
        name = (Purpose.ARM, resample_range.start)
        return self.shared(name, lambda: self.stream(*name).permutation(length(resample_range)))
