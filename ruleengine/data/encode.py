"""Builds a `Table`: kinds, category codes, and one spelling for each value."""

from __future__ import annotations

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ruleengine.data.column_types import as_text
from ruleengine.data.dates import possible_dates
from ruleengine.data.frames import column_names, own_columns, to_polars, to_series
from ruleengine.data.names import find_column
from ruleengine.data.number_columns import numbers_and_two_ways
from ruleengine.data.survey import distinct_dates, present
from ruleengine.data.table import MISSING, Column, Table
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import join_messages, msg
from ruleengine.language.values import BOOLEAN_SPELLINGS, YES_NO_WORDS, Kind, fold, trim
from ruleengine.threads import ROWS_WORTH_THREADS, map_threads

Codes = NDArray[np.int32]

_KINDS = {pl.Null: Kind.NUMBER, pl.Date: Kind.DATE, pl.Datetime: Kind.DATE, pl.Boolean: Kind.BOOLEAN}
_MERGES_LISTED = 3
_USES_OF_A_RIVAL = 3


def build_table(data: Any) -> Table:
    if isinstance(data, Table):
        return data
    given, rows = own_columns(data)
    first_named: dict[str, str] = {}
    for name in given:
        twin = first_named.setdefault(fold(name), name)
        if twin != name:
            raise RuleError(
                msg("rules cannot tell the columns {twin} and {name} apart", twin=twin, name=name),
                hint=msg("rename one of them"),
            )
    cells = map_threads(
        lambda name: to_series(given[name], name, keep_nan=True), given, rows > ROWS_WORTH_THREADS
    )
    encoded = list(_encoded(cells))
    notes = tuple(note for _, notes in encoded for note in notes)
    return Table(tuple(column for column, _ in encoded), rows, notes)


def encode_column(series: pl.Series) -> tuple[Column, tuple[str, ...]]:
    """The column, and a note if some of its spellings were taken as one value."""
    return next(_encoded([series]))


def _encoded(columns: list[pl.Series]) -> Iterator[tuple[Column, tuple[str, ...]]]:
    dtypes = [series.dtype for series in columns]
    kinds = [_kind(series.name, dtype) for series, dtype in zip(columns, dtypes, strict=True)]
    texts = iter(
        factorize([series for series, kind in zip(columns, kinds, strict=True) if kind is Kind.TEXT])
    )
    for series, dtype, kind in zip(columns, dtypes, kinds, strict=True):
        name = series.name
        if kind is Kind.BOOLEAN:
            yield _boolean_column(series), ()
        elif kind is not Kind.TEXT:
            yield Column(name, kind, _days(series) if kind is Kind.DATE else _numbers(series)), ()
        elif isinstance(dtype, pl.Enum):
            codes, spellings = next(texts)
            yield (
                _text_column(name, codes, [spelling if spelling.strip() else "" for spelling in spellings]),
                (),
            )
        else:
            codes, spellings = next(texts)
            values, merged = unify_spellings(spellings, codes)
            values = ["" if value == "?" else value for value in values]
            column = _text_column(name, codes, values)
            notes = (_merge_note(name, merged),) if merged else ()
            yield column, (*notes, *_twin_notes(column))


def _kind(name: str, dtype: pl.DataType) -> Kind:
    if dtype.is_nested():
        raise RuleError(
            msg("column {name} holds several values in a cell", name=name),
            hint=msg("give each its own column"),
        )
    return Kind.NUMBER if dtype.is_numeric() else _KINDS.get(type(dtype), Kind.TEXT)


def encode_like(table: Table, data: Any) -> Table:
    """New data in the columns and categories of `table`."""
    if isinstance(data, Table):
        data = data.to_polars()
    given = column_names(data)
    if given is None:
        frame, names = to_polars(data, table.names), list(table.names)
    else:
        present = set(given)
        names = [name if name in present else find_column(given, name) for name in table.names]
        frame = to_polars(data, only=names)
    pairs = [(column, frame[name]) for column, name in zip(table.columns, names, strict=True)]
    texts = iter(factorize([series for column, series in pairs if column.nominal]))
    columns = tuple(
        replace(
            column,
            values=_codes_like(column, *next(texts)) if column.nominal else _numbers_like(column, series),
        )
        for column, series in pairs
    )
    return Table(columns, frame.height)


def _codes_like(column: Column, codes: Codes, spellings: list[str]) -> Codes:
    return _recode(codes, list(map(_coder(column), spellings)))


def _numbers_like(column: Column, series: pl.Series) -> NDArray[np.float64]:
    is_date = column.kind is Kind.DATE
    if not (series.dtype in (pl.Date, pl.Datetime) if is_date else series.dtype.is_numeric()):
        texts = present(as_text(series), among_figures=True)
        if is_date:
            days, readings = distinct_dates(texts, None)
            sure = {
                text: only[0] for text, each in readings.items() if len(only := possible_dates(each)) == 1
            }
            series = days.replace_strict(sure, default=None, return_dtype=pl.Date)
        else:
            series, two_ways = numbers_and_two_ways(texts)
            series.scatter(two_ways.filter(texts.gather(two_ways).str.contains(",")), None)
        unread = (series.is_null() & texts.is_not_null()).arg_true()
        if len(unread):
            raise RuleError(
                msg(
                    '{column} is a {kind}, and "{text}" is not',
                    column=column.name,
                    kind=column.kind,
                    text=texts[unread[0]],
                ),
                place=msg("row {row}", row=unread[0] + 1),
            )
    return _days(series) if is_date else _numbers(series)


def _coder(column: Column) -> Callable[[str], int]:
    """Finds a spelling's code as the engine would: loosely, unless categories differ only in that way."""
    exact = {category: code for code, category in enumerate(column.categories)}
    loose: dict[str, int] = {}
    if column.kind is Kind.BOOLEAN:
        loose = {word: exact.get(truth, column.unseen) for word, truth in BOOLEAN_SPELLINGS.items()}
    else:
        for category, code in exact.items():
            key = fold(str(category))
            loose[key] = column.unseen if key in loose else code
    loose[""] = loose["?"] = MISSING

    def code_of(spelling: str) -> int:
        if spelling in exact:
            return exact[spelling]
        return exact.get(trim(spelling), loose.get(fold(spelling), column.unseen))

    return code_of


def _numbers(series: pl.Series) -> NDArray[np.float64]:
    dtype = series.dtype
    if isinstance(dtype, pl.Decimal | pl.Null | pl.Int128):
        series = series.cast(pl.String)
    values = series.cast(pl.Float64).to_numpy().copy()
    if dtype.is_float() and np.isinf(values).any():
        raise RuleError(
            msg("{column} is infinite", column=series.name),
            place=msg("row {row}", row=np.isinf(values).argmax() + 1),
            hint=msg("give a finite number, or leave the cell missing"),
        )
    return values


def _days(series: pl.Series) -> NDArray[np.float64]:
    return _numbers(series.dt.date().to_physical())


def _int32(codes: pl.Series) -> Codes:
    """A null comes out of Polars as NaN."""
    cells = codes.to_numpy()
    return np.array(np.fmax(cells, MISSING) if cells.dtype.kind == "f" else cells, np.int32)


def factorize(columns: Sequence[pl.Series]) -> list[tuple[Codes, list[str]]]:
    """For each column, each cell's place among its distinct spellings: those declared, else as they appear.

    The columns go together, since a query costs Polars more than a small column does.
    """
    cells = {str(position): series for position, series in enumerate(columns)}
    dtypes = {key: dtype for key, series in cells.items() if isinstance(dtype := series.dtype, pl.Enum)}
    if texts := {key: as_text(series) for key, series in cells.items() if key not in dtypes}:
        distinct = pl.DataFrame(texts).select(pl.all().unique(maintain_order=True).drop_nulls().implode())
        for spellings in distinct.get_columns():
            key = spellings.name
            dtypes[key] = pl.Enum(spellings[0])
            cells[key] = texts[key].cast(dtypes[key])
    places = pl.DataFrame([series.alias(key) for key, series in cells.items()]).select_seq(
        pl.all().to_physical()
    )
    return [(_int32(codes), dtypes[codes.name].categories.to_list()) for codes in places.get_columns()]


def _boolean_column(series: pl.Series) -> Column:
    codes = _int32(series.cast(pl.UInt8))
    present = codes[codes != MISSING]
    first = bool(present[0]) if len(present) else True
    truths = (first, not first)[: np.count_nonzero(np.bincount(present))]
    return Column(series.name, Kind.BOOLEAN, _recode(codes, [first, not first]), truths)


def _recode(codes: Codes, new_codes: Sequence[int]) -> Codes:
    return np.array([*new_codes, MISSING], np.int32)[codes]


def _text_column(name: str, codes: Codes, values: list[str]) -> Column:
    """`values` holds what each code stands for, and is blank where that is nothing."""
    categories = tuple(dict.fromkeys(filter(None, values)))
    if len(categories) < len(values):
        position = {category: code for code, category in enumerate(categories)}
        codes = _recode(codes, [position.get(value, MISSING) for value in values])
    return Column(name, Kind.TEXT, codes, categories)


def unify_spellings(spellings: list[str], codes: Codes) -> tuple[list[str], list[list[str]]]:
    """Each spelling's value, which is the commonest way to type it; and the groups that were merged."""
    values = list(map(trim, spellings))
    keys = list(map(fold, values))
    if len(set(keys)) == len(keys):
        return values, []
    alike = defaultdict(list)
    for code, key in enumerate(keys):
        alike[key].append(code)
    counts = np.bincount(codes + 1, minlength=len(values) + 1)[1:]
    merged = []
    for key, members in alike.items():
        if not key or len(members) == 1:
            continue
        by_case = _are_codes(key, [values[code] for code in members])
        groups = defaultdict(list)
        for code in members:
            groups[tuple(map(str.isupper, values[code])) if by_case else ()].append(code)
        # A spelling in all capitals, or of yes or no, is never a value of its own.
        uses: Counter[str] = Counter()
        for code in members:
            if not values[code].isupper() and key not in YES_NO_WORDS:
                uses[values[code]] += counts[code]
        if are_rivals(uses.values()):
            continue
        for group in groups.values():
            if len(group) > 1:
                group.sort(key=lambda code: (-counts[code], _oddness(spellings[code])))
                merged.append([spellings[code] for code in group])
                for code in group:
                    values[code] = values[group[0]]
    return values, merged


def are_rivals(uses: Iterable[int]) -> bool:
    """Whether the second commonest spelling is used too often to be a typo for the commonest."""
    first, second, *_ = sorted([*uses, 0, 0], reverse=True)
    return second >= _USES_OF_A_RIVAL and second * 2 >= first


def _oddness(spelling: str) -> tuple[bool, ...]:
    """Ranks equally common spellings: the best has no wide letters, is not all capitals, and keeps its accents."""
    value = trim(spelling)
    return (
        not unicodedata.is_normalized("NFKC", value),
        value.isupper(),
        value not in (value.lower(), value.capitalize(), value.title()),
        value.isascii(),
        value != spelling,
    )


def _are_codes(key: str, spellings: list[str]) -> bool:
    """Whether case carries meaning, as in `Aa` or `AaBb`, and is no accident of typing."""
    if key in YES_NO_WORDS:
        return False
    as_typed = all(
        spelling in (spelling.lower(), spelling.upper(), spelling.title()) for spelling in spellings
    )
    return len(key) <= (2 if as_typed else 4)


def _twin_notes(column: Column) -> list[str]:
    """A note if words that differ only in case or accents were kept apart. Short codes need none."""
    first: dict[str, str] = {}
    for value in map(str, column.categories):
        twin = first.setdefault(key := fold(value), value)
        if twin != value and not _are_codes(key, [twin, value]):
            return [
                msg(
                    'column {column}: "{twin}" and "{value}" stay apart; spell them alike if they are one',
                    column=column.name,
                    twin=twin,
                    value=value,
                )
            ]
    return []


def _merge_note(name: str, merged: list[list[str]]) -> str:
    parts = [
        ", ".join(f'"{spelling}"' for spelling in others) + msg(' read as "{kept}"', kept=trim(kept))
        for kept, *others in merged[:_MERGES_LISTED]
    ]
    more = len(merged) - len(parts)
    return msg("column {name}: {parts}", name=name, parts=join_messages("; ", parts)) + (
        msg("; and {more} more", more=more) if more else ""
    )
