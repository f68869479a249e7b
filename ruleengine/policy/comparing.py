"""What an edit of the rules does to real cases: which change, by how much, and why."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ruleengine.batch.columns import ERROR, ROW
from ruleengine.batch.given_values import as_type
from ruleengine.batch.layout import PLAIN, Layout
from ruleengine.data.cells import cell_text
from ruleengine.data.column_types import as_text
from ruleengine.data.document import Chunk
from ruleengine.data.names import find_column, free_name
from ruleengine.data.nested import python_values
from ruleengine.data.options import ReadOptions
from ruleengine.data.reader import faults_in
from ruleengine.data.spool import Spool
from ruleengine.engine.engine import Engine
from ruleengine.language.ast import RuleSet
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.plan.model import Attribute, Given
from ruleengine.plan.outcomes import outcomes, outermost
from ruleengine.policy.causes import Array, Causes, Side
from ruleengine.policy.impact_report import Impact
from ruleengine.policy.rows import Part, Rows
from ruleengine.policy.tallies import NOTHING, UNDECIDED, Sums, Tally, difference

_DEFAULTS = ReadOptions()
_BLANK = "(blank)"
_SIDES = ("old", "new")
_AMOUNTS = (pl.Float64, pl.Date)


def impact(
    old: RuleSet | Engine,
    new: RuleSet | Engine,
    data: Any,
    *,
    key: str | None = None,
    by: str | None = None,
    reading: ReadOptions = _DEFAULTS,
    allow_missing: bool = False,
    set_aside: bool = False,
    keep_cases: bool = True,
    layout: Layout = PLAIN,
) -> Impact:
    """Decides real cases with two versions of the rules, and reports which change, by how much and why.

    Args:
        old: The ruleset or engine before the edit.
        new: The ruleset or engine after it.
        data: A data file, the service's log or a data frame.
        key: The column that names a case.
        by: A column that splits the counts.
        reading: How to read a file.
        allow_missing: Whether an input may go without a column, and so be missing in every row.
        set_aside: Whether to leave out a row that neither version takes, instead of raising.
        keep_cases: Whether to keep the changed cases, in a temporary file.
        layout: Which rows of which files make up a case, for rules about lists.

    Example:
        >>> import polars as pl
        >>> from ruleengine import parse
        >>> from ruleengine.policy import impact
        >>> old, new = parse("IF age < 25 THEN young"), parse("IF age < 27 THEN young")
        >>> impact(old, new, pl.DataFrame({"age": [22, 26, 40]})).changed
        1
    """
    first, second = (each if isinstance(each, Engine) else Engine(each) for each in (old, new))
    rows = Rows((first, second), data, reading, allow_missing, set_aside, layout)
    with faults_in(rows.reader.document.name):
        key, by = (name and find_column(rows.names, name) for name in (key, by))
    comparison = _Comparison((first, second), rows, key, by, Spool() if keep_cases else None)
    for part in rows.parts():
        comparison.add(part)
    comparison.tallies[ERROR] = comparison.tallies.pop(ERROR)  # Refusals come last.
    return Impact(
        rows, key, by, comparison.tallies, comparison.by_cause, comparison.by_group, comparison.cases
    )


class _Conclusion(NamedTuple):
    """What either version concludes, with its attribute in each version that does."""

    name: str
    sides: tuple[Attribute | None, ...]


def _conclusions(engines: tuple[Engine, Engine]) -> Iterator[_Conclusion]:
    plans = [engine.plan for engine in engines]
    old, new = own = [outcomes(plan) for plan in plans]
    for attribute in (*new, *(each for each in old if plans[1].find(each.name) not in new)):
        found = (plan.find(attribute.name) for plan in plans)
        yield _Conclusion(
            attribute.name, tuple(each if each in its else None for each, its in zip(found, own, strict=True))
        )


def _item_changes(old: pl.Series, new: pl.Series) -> list[pl.Series]:
    """What differs between two lists of conclusions about the same items, on each side; null where nothing does."""
    differs = old.ne_missing(new) if old.dtype == new.dtype else pl.repeat(True, len(old), eager=True)
    rows = differs.arg_true()
    texts: list[list[str | None]] = [[], []]
    for pair in zip(*(python_values(each.gather(rows), plain=True) for each in (old, new)), strict=True):
        sides = [dict(_by_path(each, "")) for each in pair]
        paths = [path for path in sides[0] | sides[1] if sides[0].get(path) != sides[1].get(path)]
        for own, side in zip(texts, sides, strict=True):
            own.append("; ".join(f"{path} = {side.get(path, NOTHING)}" for path in paths) or None)
    nulls = pl.repeat(None, len(old), dtype=pl.String, eager=True)
    return [nulls.clone().scatter(rows, pl.Series(own, dtype=pl.String)) for own in texts]


def _by_path(value: Any, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, list) and value and isinstance(value[0], dict):
        for place, item in enumerate(value, 1):
            for key, inner in item.items():
                yield from _by_path(inner, f"{path}[{place}].{key}")
    elif value is not None:
        yield path, cell_text(value)


class _Comparison:
    def __init__(
        self, engines: tuple[Engine, Engine], rows: Rows, key: str | None, by: str | None, spool: Spool | None
    ) -> None:
        self._engines, self._rows, self._key, self._by, self._spool = engines, rows, key, by, spool
        self._conclusions = list(_conclusions(engines))
        names = {own: each.name for each in self._conclusions for own in each.sides if own}
        names |= {
            each: names[outermost(each)] for engine in engines for each in engine.plan.concluded if each.owner
        }
        self._causes = Causes((engines[0].plan, engines[1].plan), names)
        self.tallies = {ERROR: Tally(None)}
        self.by_cause, self.by_group = Sums("cause"), Sums("group")
        self._filled: set[str] = set()

    def add(self, part: Part) -> None:
        runs, errors = zip(
            *(self._rows.inspect(e, part, self._causes.needs_held) for e in self._engines), strict=True
        )
        taken = [each.is_null().to_numpy() for each in errors]
        self._rows.reject(part, errors[1].set(pl.Series(taken[0]), None))
        both = np.flatnonzero(taken[0] & taken[1])
        sides = [Side(run, own.cumsum()[both] - 1) for run, own in zip(runs, taken, strict=True)]
        labels = self._labels(part)
        changed = [self._refusals(labels, errors), self._changes(part, labels, both, sides)]
        cases = pl.concat(changed, how="diagonal").sort(ROW) if changed[0].height else changed[1]
        self.by_cause.add(cases, rows=pl.len().cast(pl.Int64))
        compared = labels.select("group", changed=0).filter(pl.Series(taken[0] | taken[1]))
        for frame, count in ((compared, 0), (cases.select("group"), 1)):
            self.by_group.add(
                frame, rows=pl.len().cast(pl.Int64) * (1 - count), changed=pl.len().cast(pl.Int64) * count
            )
        if self._spool:
            self._filled.update(series.name for series in cases if series.count())
            self._spool.add(Chunk(cases, range(cases.height)))

    def _labels(self, part: Part) -> pl.DataFrame:
        """Each row's number, key and group."""
        cells = part.chunk.cells
        key = cells[self._key] if self._key else pl.lit(None, pl.String)
        group = (
            as_text(cells[self._by]).str.strip_chars().replace("", None).fill_null(_BLANK)
            if self._by
            else pl.lit("")
        )
        return part.numbers.to_frame().with_columns(key=key, group=group)

    def _refusals(self, labels: pl.DataFrame, errors: tuple[pl.Series, ...]) -> pl.DataFrame:
        """The rows that only one version refuses."""
        rows = labels.with_columns(old=errors[0], new=errors[1]).filter(
            errors[0].is_null() != errors[1].is_null()
        )
        rows = rows.with_columns(
            cause=pl.when(pl.col("new").is_null())
            .then(pl.lit("(no longer refused)"))
            .otherwise(pl.lit("(now refused)"))
        )
        if rows.height:
            self.tallies[ERROR].add_changed(rows.with_columns(pl.col(_SIDES).fill_null(NOTHING)))
        return rows.rename({side: f"{ERROR}_{side}" for side in _SIDES})

    def _final(
        self,
        name: str,
        attribute: Attribute | None,
        engine: Engine,
        given: pl.DataFrame,
        side: Side,
        like: Any,
    ) -> tuple[pl.Series, Array]:
        """One version's final values, and where it leaves them undecided. With no `attribute`, they are of type `like`."""
        values, undecided = (
            pl.repeat(None, given.height, dtype=like, eager=True),
            np.zeros(given.height, bool),
        )
        if attribute and attribute.items:
            return self._rows.decide(engine, given)[attribute.name], undecided
        if attribute:
            values, undecided = (
                side.inspection.values(attribute.name),
                side.inspection.undecided(attribute.name),
            )
            if given.height < len(values):
                values, undecided = values.gather(side.rows), undecided[side.rows]
        own = engine.plan.find(name)
        for column in (
            given.columns if own and own.given in (Given.STANDS, Given.INPUT) and not own.items else ()
        ):
            # Where the rules conclude nothing, the given value is the final one.
            if engine.plan.find(column) is own:
                values = values.zip_with(
                    values.is_not_null() | pl.Series(undecided), as_type(given[column], values.dtype)
                )
        return values, undecided

    def _compared(
        self, conclusion: _Conclusion, given: pl.DataFrame, sides: list[Side]
    ) -> list[tuple[pl.Series, Array]]:
        """Both sides' values, as text unless both are numbers or both dates."""
        name, found = conclusion.name, dict[int, tuple[pl.Series, Array]]()
        for at in (1, 0) if conclusion.sides[1] else (0, 1):
            like = next((values.dtype for values, _ in found.values()), None)
            found[at] = self._final(name, conclusion.sides[at], self._engines[at], given, sides[at], like)
        if all(side and side.items and side.items.is_given for side in conclusion.sides):
            texts = _item_changes(found[0][0], found[1][0])
            found = {at: (own, found[at][1]) for at, own in enumerate(texts)}
        dtype = found[0][0].dtype
        amount = dtype if dtype == found[1][0].dtype and dtype in _AMOUNTS else None
        tally = self.tallies.setdefault(name, Tally(amount))
        if not tally.is_amount:
            return [
                (as_text(values).fill_null(NOTHING).set(pl.Series(doubt), UNDECIDED), doubt)
                for values, doubt in (found[0], found[1])
            ]
        if amount != tally.dtype:
            raise RuleError(
                msg("{name} is of one kind in some rows and of another in others", name=name),
                hint=msg("declare its kind"),
            )
        return [found[0], found[1]]

    def _changes(self, part: Part, labels: pl.DataFrame, both: Array, sides: list[Side]) -> pl.DataFrame:
        given = part.given[both] if len(both) < part.given.height else part.given
        values, doubts, changed = {}, {}, {}
        for each in self._conclusions:
            (old, old_doubt), (new, new_doubt) = self._compared(each, given, sides)
            differs = old.ne_missing(new).to_numpy() | (old_doubt != new_doubt)
            self.tallies[each.name].add_all(old, new, pl.Series(~differs))
            values[each.name], doubts[each.name] = (old, new), (old_doubt, new_doubt)
            if differs.any():
                changed[each.name] = differs
        rows = np.flatnonzero(np.logical_or.reduce(list(changed.values()))) if changed else both[:0]
        causes, overall = self._causes.find(
            (Side(sides[0].inspection, sides[0].rows[rows]), Side(sides[1].inspection, sides[1].rows[rows])),
            {name: differs[rows] for name, differs in changed.items()},
            {name: (doubts[name][0] != doubts[name][1])[rows] for name in changed},
        )
        labels, columns = labels[both[rows]], dict[str, pl.Series]()
        for each in (
            self._conclusions if self._spool else (one for one in self._conclusions if one.name in changed)
        ):
            name = each.name
            own = dict(zip(_SIDES, (side.gather(rows) for side in values[name]), strict=True))
            if self.tallies[name].is_amount:
                own["change"] = difference(own["old"], own["new"])
            if name in changed:
                frame = labels.with_columns(**own, cause=causes[name])
                self.tallies[name].add_changed(frame.filter(pl.Series(changed[name][rows])))
            if self.tallies[name].is_amount:
                in_doubt = [side[rows] for side in doubts[name]]
                words = pl.Series([None, "old", "new", "both"])
                own["undecided"] = words.gather(in_doubt[0] + 2 * in_doubt[1])
            columns |= {f"{name}_{part}": series for part, series in own.items()}
        return labels.with_columns(**columns, cause=overall)

    def cases(self) -> Iterator[pl.DataFrame]:
        """With columns only for the attributes that change in some case."""
        names = [
            f"{name}_{part}"
            for name, tally in self.tallies.items()
            for part in (*_SIDES, *("change", "undecided") * tally.is_amount)
            if tally.changed and (part != "undecided" or f"{name}_{part}" in self._filled)
        ]
        own = {"key": self._key, "group": self._by if self._by != self._key else None}
        labels = [
            pl.col(name).alias(free_name(title, [*names, ROW, "cause"]))
            for name, title in own.items()
            if title
        ]
        for chunk in self._spool or ():
            absent = (pl.lit(None, pl.String).alias(name) for name in names if name not in chunk.cells)
            values = (
                pl.col(name).replace(NOTHING, None)
                if chunk.cells.schema.get(name) == pl.String
                else pl.col(name)
                for name in names
            )
            yield chunk.cells.with_columns(absent).select(*labels, ROW, *values, "cause")
