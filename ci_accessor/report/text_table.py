"""A result table as columns of text, long or with some keys spread across."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pyarrow as pa

from ci_accessor.report.cells import Specs, arm_cells, arm_key, interval_cells
from ci_accessor.report.table import ResultTable, Rows, read_table, split

_KEY_FIELDS = ("effect", "confidence", "adjust")
_MOST_COLUMNS = 1000

Cells = Mapping[str, list[str]]


@dataclass(frozen=True)
class TextTable:
    """The host takes `keys` from these `rows` of the result table, so that they keep their types."""

    keys: list[str]
    rows: Rows
    columns: dict[str, list[str]]
    effect: str | None = None  # The column of the effects, which is a field of the result and may be a key here.


def format_table(
    table: pa.Table, spec: Specs = None, *, across: object = None, arms: bool = False, notes: bool = True
) -> TextTable:
    layout = read_table(table)
    if layout.is_replicates:
        raise ValueError(
            "A table of replicates has no bounds to format. "
            "Draw it with .ci.plot(), or get an interval from .ci.bootstrap()."
        )
    for name, flag in (("arms", arms), ("notes", notes)):
        if flag not in (True, False):
            raise TypeError(f"{name}={flag!r} must be True or False.")
    names = [] if across is None else across if isinstance(across, list | tuple) else [across]
    spread = list(dict.fromkeys(layout.find_key("across", name, _KEY_FIELDS) for name in names))
    beside = arm_cells(layout, spec) if arms else {}
    cells = {"interval": interval_cells(layout, spec, notes=notes)} | beside
    cells = {name: cells[name] for name in ("control", "arm", "interval", "n") if name in cells}
    keys = [*(layout.telling_labels() if spread else layout.keys), *layout.varying(*_KEY_FIELDS)]
    keys = [key for key in keys if key not in spread]
    rows, columns = _spread(layout, keys, spread, cells) if spread else (list(range(len(table))), list(cells.items()))
    adjust = layout.optional("adjust")
    if any(adjust) and layout.fields["adjust"] not in (*keys, *spread):
        columns.append(("adjust", [adjust[row] for row in rows]))
    named: dict[str, list[str]] = {}
    for name, texts in columns:
        while name in keys or name in named:
            name = f"ci_{name}"
        named[name] = texts
    return TextTable(keys, rows, named, layout.fields.get("effect"))


def _spread(
    layout: ResultTable, keys: list[str], across: list[str], cells: Cells
) -> tuple[Rows, list[tuple[str, list[str]]]]:
    """The first row of each line, and the columns: those of the arms stand beside their first interval."""
    everything = range(len(layout.table))
    ranks = {key: layout.ranks(key) for key in (*keys, *across)}
    if len(split(everything, list(ranks.values()))) < len(everything):
        raise ValueError(
            f"across={across!r} would put several rows in one cell, since they agree in every key. "
            "Drop the repeated rows, or add a key that tells them apart before `estimate`."
        )
    lines = list(split(everything, [ranks[key] for key in keys]).values())
    parts = sorted(split(everything, [ranks[key] for key in across]).items())
    if len(parts) > _MOST_COLUMNS:
        raise ValueError(
            f"across={across!r} would give {len(parts):,} columns, and the limit is {_MOST_COLUMNS:,}. "
            "Name a key with fewer values, or filter the table first."
        )
    line_of = {row: at for at, rows in enumerate(lines) for row in rows}
    labels = {key: _headings(layout, key) for key in across}
    owners = {name: _owners(layout, name, texts, across, ranks) for name, texts in cells.items()}
    columns: dict[tuple[object, ...], tuple[str, list[str]]] = {}
    for _, rows in parts:
        for name, texts in cells.items():
            heading = ", ".join(labels[key][rows[0]] for key in owners[name])
            heading = heading if name == "interval" else f"{heading} {name}".lstrip()
            identity = (name, *(ranks[key][rows[0]] for key in owners[name]))
            column = columns.pop(identity, None) if name == "n" else columns.get(identity)  # `n` moves to the end.
            columns[identity] = column = column or (heading, [""] * len(lines))
            for row in rows:
                column[1][line_of[row]] = texts[row]
    return [rows[0] for rows in lines], list(columns.values())


def _headings(layout: ResultTable, key: str) -> list[str]:
    if key == layout.fields.get("confidence"):
        return [f"{100 * level:.10g}%" if level else "(missing)" for level in layout.optional("confidence")]
    if key == layout.fields.get("adjust"):
        return [adjust or "unadjusted" for adjust in layout.optional("adjust")]
    return layout.labels(key)


def _owners(
    layout: ResultTable, name: str, texts: list[str], across: Sequence[str], ranks: Mapping[str, list[int]]
) -> list[str]:
    """The keys of `across` that need a column of this kind each. Effects share their arms, and arms their control."""
    if name == "interval":
        return list(across)
    fields = [layout.fields.get(field) for field in _KEY_FIELDS]
    # Covariates and pairs give each arm a control of its own, so a column is shared only where its cells agree.
    for shared in ([*fields, arm_key(layout)], fields)[name != "control" :]:
        kept = [rank for key, rank in ranks.items() if key not in across or key not in shared]
        if all(len({texts[row] for row in rows}) == 1 for rows in split(range(len(texts)), kept).values()):
            return [key for key in across if key not in shared]
    return list(across)
