"""What rules, and edits to them, do to the rows of a real table."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from ruleengine.check.study import needing_conclusions
from ruleengine.data.cells import LIST_SEPARATOR
from ruleengine.data.frames import as_text
from ruleengine.data.options import RuleKinds
from ruleengine.engine.engine import Engine
from ruleengine.language.values import Kind

_REFUSED = "_error"


@dataclass(frozen=True)
class RuleUse:
    """Counts of rows. A rule loses where it holds and does not fire."""

    rule: str
    held: int
    fired: int
    lost: int


@dataclass(frozen=True)
class OpenRows:
    """Rows, counted from 0, where an attribute is undecided or else no rule holds for it."""

    attribute: str
    undecided: bool
    rows: list[int]


@dataclass(frozen=True)
class Shift:
    """Rows on which an attribute goes from one value to another, as text. `first` counts from 0."""

    attribute: str
    old: str | None
    new: str | None
    rows: int
    first: int


def usage(engine: Engine, frame: Any, *, allow_missing: bool = False) -> tuple[list[RuleUse], list[OpenRows]]:
    inspection = engine.inspect_table(frame, allow_missing=allow_missing)
    uses = []
    for position, name in enumerate(engine.rules.names):
        held, fired = inspection.held(position), inspection.fired(position)
        uses.append(RuleUse(name, *(int(np.count_nonzero(rows)) for rows in (held, fired, held & ~fired))))
    needing = {step.attribute for step in needing_conclusions(engine.plan)}
    gaps = []
    for attribute in engine.plan.concluded:
        undecided = inspection.undecided(attribute.name)
        if attribute in needing:
            unruled = (inspection.winner(attribute.name) < 0) & ~undecided
            gaps.append(OpenRows(attribute.name, False, np.flatnonzero(unruled).tolist()))
        gaps.append(OpenRows(attribute.name, True, np.flatnonzero(undecided).tolist()))
    return uses, [gap for gap in gaps if gap.rows]


def kinds_for_both(old: Engine, new: Engine, names: Iterable[str]) -> dict[str, Kind | None]:
    """A column on whose kind they disagree stays text, which each then converts."""
    first, second = (engine.column_kinds(list(names)) for engine in (old, new))
    shared = {name: {first[name], second[name]} - {None} for name in first.keys() & second.keys()}
    agreed = {name: kinds.pop() if len(kinds) == 1 else Kind.TEXT for name, kinds in shared.items() if kinds}
    kinds = first | second | agreed
    readers = {
        name: (first if first.get(name, "") == kind else second).readers[name] for name, kind in kinds.items()
    }
    return RuleKinds(kinds, readers)


def shifts(
    old: Engine, new: Engine, frame: pl.DataFrame, *, allow_missing: bool = False
) -> tuple[int, list[Shift]]:
    """How many rows change, and each change, commonest first. A refusal on one side changes `_error`."""
    before, after = (
        engine.run_table(frame, allow_missing=allow_missing, on_error="mark") for engine in (old, new)
    )
    refused = [_texts(results, _REFUSED, frame.height).is_not_null() for results in (before, after)]
    changed, found = pl.repeat(False, frame.height, eager=True), []
    for name in dict.fromkeys((*after.columns, *before.columns)):
        first, second = (_texts(results, name, frame.height) for results in (before, after))
        differs = (
            refused[0] != refused[1]
            if name == _REFUSED
            else first.ne_missing(second) & ~refused[0] & ~refused[1]
        )
        changed |= differs
        pairs = pl.DataFrame({"old": first, "new": second}).with_row_index().filter(differs)
        counts = pairs.group_by("old", "new").agg(pl.len(), pl.col("index").min())
        found += [
            Shift(name, *row) for row in counts.sort("len", "index", descending=[True, False]).iter_rows()
        ]
    return int(changed.sum()), found


def _texts(results: pl.DataFrame, name: str, rows: int) -> pl.Series:
    if name not in results.columns:
        return pl.repeat(None, rows, dtype=pl.String, eager=True)
    column = results[name]
    if isinstance(column.dtype, pl.List):
        return column.cast(pl.List(pl.String)).list.join(LIST_SEPARATOR).replace("", None)
    return as_text(column)
