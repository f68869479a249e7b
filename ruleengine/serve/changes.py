"""Which results of a file have changed: from those of the rules in service, or from those that the file holds."""

from __future__ import annotations

from collections.abc import Mapping
from functools import reduce
from operator import or_
from typing import NamedTuple

import polars as pl

from ruleengine.batch.columns import ERROR, ROW
from ruleengine.batch.decided_table import DecidedTable
from ruleengine.data.cells import cell_text
from ruleengine.data.originals import exact_texts
from ruleengine.data.reader import Reader
from ruleengine.engine.conversion import as_read
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.values import Kind
from ruleengine.plan.model import Attribute
from ruleengine.policy.impact_report import Impact
from ruleengine.policy.tallies import UNDECIDED

# A spreadsheet keeps 15 digits of a number.
_ROUNDING = 1e-13
_AMOUNTS = (Kind.NUMBER, Kind.DATE)


class Changes(NamedTuple):
    """For each row: the old text of each result that changed, whether any changed, and why."""

    before: pl.DataFrame
    changed: pl.Series
    cause: pl.Series


def from_rules(impact: Impact, numbers: pl.Series, names: list[str]) -> Changes:
    """The changes that a draft makes to the results called `names`, in the rows with these `numbers`."""
    cases = numbers.to_frame(ROW).join(impact.cases(), on=ROW, how="left", maintain_order="left")
    before = {}
    for name in names:
        if f"{name}_old" in cases and f"{name}_new" in cases:
            old, new = cases[f"{name}_old"], cases[f"{name}_new"]
            before[name] = (
                exact_texts(old).replace(UNDECIDED, "").fill_null("").set(old.eq_missing(new), None)
            )
    return Changes(pl.DataFrame(before), cases["cause"].is_not_null(), cases["cause"])


def from_file(table: DecidedTable, answers: Mapping[str, Attribute]) -> Changes:
    """How the results differ from the file's own columns for them, which are the `answers`."""
    kinds = {name: own.kind for name, own in answers.items() if own.kind in _AMOUNTS and not own.is_list}
    amounts = Reader(table.reader.document, table.reader.options, kinds)
    parts = []
    for chunk, decided in table.with_decisions() if answers else ():
        held = chunk.cells.with_columns(amounts.convert(chunk).cells.get_columns())
        own = {
            each.name: _where_different(held[name], decided[each.name], each).filter(decided[ERROR].is_null())
            for name, each in answers.items()
            if each.name in decided and not each.items
        }
        parts.append(pl.DataFrame(own))
    before = pl.concat(parts or [pl.DataFrame()])
    nothing = pl.repeat(None, table.rows - table.rejected, dtype=pl.String, eager=True)
    return Changes(before, reduce(or_, (each.is_not_null() for each in (nothing, *before))), nothing)


def _where_different(held: pl.Series, concluded: pl.Series, attribute: Attribute) -> pl.Series:
    """The text of what the file holds, or null where the rules conclude the same."""
    texts = exact_texts(held).fill_null("")
    if held.dtype.is_numeric() and concluded.dtype.is_numeric():
        close = (held - concluded).abs() <= concluded.abs() * _ROUNDING
        return texts.set(close.fill_null(held.is_null() & concluded.is_null()), None)

    def spelled(text: str) -> str:
        try:
            return cell_text(as_read(attribute, text))
        except RuleError:
            return text

    old, new = (
        each.replace({text: spelled(text) for text in each.unique()})
        for each in (texts, exact_texts(concluded).fill_null(""))
    )
    return texts.set(old == new, None)
