"""A table's columns as the cells of a plan's slots.

Arrays check what they can. Each distinct value that they cannot pass goes through the conversion of single
values, so a table and a record agree on every input.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ruleengine.core.lowering import LARGEST_PLAIN_NUMBER
from ruleengine.data.dates import TIMED_DATE
from ruleengine.data.number_columns import numbers_and_two_ways
from ruleengine.engine.conversion import apparent_kind, convert, padded_codes
from ruleengine.engine.table.bits import Array
from ruleengine.engine.table.clocks import are_timed, held_instants, held_times
from ruleengine.engine.table.codebooks import Books, Codebook
from ruleengine.engine.table.distinct import SAMPLED_ROWS, Numbering, numbered
from ruleengine.language.ast import TableDistance
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.values import Kind, fold
from ruleengine.plan.model import Attribute, Known, Member, Plan
from ruleengine.plan.walks import slots_in, tests_in

MANY_WORDS = 20_000
ROWS_WORTH_MERGING = 2 * SAMPLED_ROWS
# Some rows, and the fault in any one of them.
Faults = tuple[Array, Callable[[int], RuleError]]


class Cells(NamedTuple):
    values: Array
    # Every row has a value, and no number is beyond 2^53.
    complete: bool
    faults: Faults | None = None


def read_column(series: pl.Series, attribute: Attribute, books: Books, basket: bool) -> Cells:
    if (
        attribute.kind is Kind.TEXT
        and series.dtype == pl.String
        and books.fixed_codes(attribute) > MANY_WORDS
    ):
        return _among_many_words(series, attribute, books)
    if not attribute.numeric:
        code = books.of(attribute).code
        codes, faults = _coded(series, attribute, (lambda item: code(item or None)) if basket else code)
        return Cells(codes, bool(codes.all()), faults)
    if attribute.kind is Kind.DATE and series.dtype == pl.String:
        series = days_only(series)
    values, doubtful = _as_numbers(series, attribute)
    if doubtful is None:
        return Cells(values, True)
    book, faults = Codebook(), None
    if len(doubtful):
        codes, faults = _coded(series.gather(doubtful), attribute, book.code)
        values = values.copy()
        values[doubtful] = np.array(book.labels, float).take(codes)
    if faults is None:
        return Cells(values, bool(np.abs(values).max(initial=0) <= LARGEST_PLAIN_NUMBER))
    return Cells(values, False, _among(doubtful, faults))


def _among(rows: Array, faults: Faults) -> Faults:
    return rows[faults[0]], lambda row: faults[1](int(np.searchsorted(rows, row)))


def _among_many_words(series: pl.Series, attribute: Attribute, books: Books) -> Cells:
    """The keys of a large table are converted once for all runs."""
    code = books.of(attribute).code

    def converted(text: str | None) -> int:
        with suppress(RuleError):
            return code(convert(attribute, text))
        return 0

    codes = books.mapped(attribute, books.word_codes(series), converted, books.fixed_codes(attribute))
    rest = np.flatnonzero(codes == 0)
    codes[rest], faults = _coded(series.gather(rest), attribute, code)
    return Cells(codes, bool(codes.all()), faults and _among(rest, faults))


def only_matched(plan: Plan) -> set[int]:
    """The text inputs whose value matters only if it is one that the rules name."""
    has_distances = any(isinstance(each, TableDistance) for each in plan.rules.declarations)
    if has_distances or any(each.stands_for or each.code_width for each in plan.slots):
        return set()
    slots = {a.slot for a in plan.inputs if a.kind is Kind.TEXT and not (a.closed or a.yes_no or a.is_list)}
    for branch in (branch for step in plan.steps for branch in step.branches):
        spelled = (test for test in tests_in(branch.condition) if not isinstance(test, Member | Known))
        slots.difference_update([branch.slot], slots_in(branch.value), *map(slots_in, spelled))
    return slots


def has_many_texts(series: pl.Series) -> bool:
    """Whether most cells differ, as identifiers do."""
    if series.dtype != pl.String or len(series) < ROWS_WORTH_MERGING:
        return False
    sample = series.gather_every(len(series) // SAMPLED_ROWS)
    return sample.n_unique() >= len(sample) / 2


def unmatched_merged(series: pl.Series, attribute: Attribute) -> pl.Series:
    """Replaces all texts that clearly match no value of the rules with one of them."""
    # Printable ASCII with no outer space folds by case alone.
    plain = series.str.contains("^[!-~]([ -~]*[!-~])?$")
    known = [*map(fold, attribute.vocabulary), *padded_codes(attribute.vocabulary), "?"]
    known += [f"{word}.0" for word in known if word.isdecimal()]
    strange = plain & ~series.str.to_lowercase().is_in(known)
    return series.set(strange.fill_null(False), series.filter(strange).first())


def days_only(texts: pl.Series) -> pl.Series:
    """Timestamps are nearly all distinct, and their days are few."""
    return texts.str.replace(TIMED_DATE, "${1}") if texts.str.contains(":", literal=True).any() else texts


def apparent_kinds(series: pl.Series) -> set[Kind | None]:
    values = series.drop_nulls()
    if values.dtype == pl.Datetime:
        return {Kind.DATETIME if timed else Kind.DATE for timed in are_timed(values).unique()}
    if values.dtype.is_numeric() or values.dtype.is_temporal():
        return {apparent_kind(values.min()), apparent_kind(values.max())}
    return set(map(apparent_kind, values.unique().to_list()))


def _as_numbers(series: pl.Series, attribute: Attribute) -> tuple[Array, Array | None]:
    """The column as floats, and the rows that need a closer look; None if each plainly has a good value."""
    dtype = series.dtype
    if attribute.kind is Kind.DATE and dtype in (pl.Date, pl.Datetime):
        values = series.dt.date().to_physical().cast(pl.Float64).to_numpy()
    elif attribute.kind is Kind.DATETIME:
        values = held_instants(series)
    elif attribute.kind is Kind.TIME and dtype == pl.Time:
        values = held_times(series)
    elif attribute.kind is Kind.NUMBER and (dtype.is_float() or dtype.is_integer()):
        values = series.cast(pl.Float64).to_numpy()
    elif attribute.kind is Kind.NUMBER and dtype == pl.String:
        numbers, two_ways = numbers_and_two_ways(series)
        if attribute.language != "es":
            two_ways = two_ways.filter(series.gather(two_ways).str.contains("[,，]"))
        values = numbers.scatter(two_ways, None).to_numpy()
    else:
        return np.empty(len(series)), np.arange(len(series))
    low, high = attribute.bounds or (-np.inf, np.inf)
    # From 2^53 on, a whole number may have lost digits on its way to a float.
    plain = max(low, 1 - LARGEST_PLAIN_NUMBER), min(high, LARGEST_PLAIN_NUMBER - 1)
    is_free = not (attribute.whole or attribute.closed)
    if is_free and len(values) and plain[0] <= values.min() <= values.max() <= plain[1]:
        return values, None
    low, high = (
        (max(low, -np.finfo(float).max), min(high, np.finfo(float).max)) if dtype.is_float() else plain
    )
    passes = (values >= low) & (values <= high)
    if attribute.whole and not dtype.is_integer():
        passes &= np.floor(values) == values
    if attribute.closed:
        passes &= np.isin(values, attribute.listed)
    if not attribute.required:
        passes |= (
            np.isnan(values)
            if dtype.is_float() and attribute.kind is Kind.NUMBER
            else series.is_null().to_numpy()
        )
    return values, np.empty(0, np.intp) if passes.all() else np.flatnonzero(~passes)


def _coded(series: pl.Series, attribute: Attribute, code: Numbering) -> tuple[Array, Faults | None]:
    """The code of each row's converted value; 0 if it is refused."""
    errors: dict[str, RuleError] = {}

    def code_of(value: Any) -> int:
        try:
            return code(convert(attribute, value))
        except RuleError as error:
            errors[repr(value)] = error
            return 0

    codes = numbered(series, code_of)
    if not errors:
        return codes, None
    refused = Codebook(errors.values())
    faults = numbered(series, lambda value: refused.code(errors.get(repr(value))))
    return codes, (np.flatnonzero(faults), lambda row: refused.labels[faults[row]])
