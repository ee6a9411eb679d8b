"""What a result table's own columns do not say about the call that made it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Caption:
    """Only plots read it, and they do without whatever it lacks. A subject is the name of a metric or a column."""

    statistics: dict[str, str] = field(default_factory=dict)  # By subject.
    partners: dict[str, str] = field(default_factory=dict)  # By subject: the second column, or the positive value.
    booleans: list[str] = field(default_factory=list)  # The subjects whose mean is a proportion.
    control: str | None = None
    keys: list[str] | None = None  # Those that the call added, since a user's own key may be named "term" too.

    def to_json(self) -> dict[str, Any]:
        return dict(vars(self))

    @classmethod
    def from_json(cls, stored: object) -> Caption:
        """An empty caption for anything that `to_json` did not write, as in a file from another version."""
        return cls(**stored) if isinstance(stored, dict) and stored.keys() == vars(cls()).keys() else cls()

    @classmethod
    def common(cls, captions: Sequence[Caption]) -> Caption:
        """What none of these captions contradicts."""
        subjects = {subject for caption in captions for subject in caption.statistics}
        having = {subject: [each for each in captions if subject in each.statistics] for subject in sorted(subjects)}
        return cls(
            {subject: agreed(each.statistics[subject] for each in own) or "" for subject, own in having.items()},
            {subject: agreed(each.partners.get(subject) for each in own) or "" for subject, own in having.items()},
            [subject for subject, own in having.items() if all(subject in each.booleans for each in own)],
            agreed(each.control for each in captions),
            sorted({key for each in captions for key in each.keys or ()}) if captions else None,
        )


def agreed(values: Iterable[Any]) -> Any:
    """The value that all have, or None."""
    distinct = set(values)
    return distinct.pop() if len(distinct) == 1 else None


def quantile_name(q: float) -> str:
    return "median" if q == 0.5 else f"p{100 * q:.10g}"
