"""An ordinary table as baskets: each cell is the item `attribute es value`, and numbers fall in intervals."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import accumulate, count, pairwise
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from ruleengine.data.discretize import equal_frequency_cuts, interval_codes
from ruleengine.data.table import Column, Table
from ruleengine.language import ast
from ruleengine.language.messages import msg
from ruleengine.language.printer import print_condition, print_name, print_value
from ruleengine.language.values import BOOLEAN_SPELLINGS, Kind, Language, fold, from_days
from ruleengine.mine.arrays import Ints, Longs, offsets_of
from ruleengine.mine.baskets import Baskets

_CELLS_AT_ONCE = 1 << 20
_INTERVAL_OF = {"es": "tramo_{}", "en": "{}_range"}


@dataclass(frozen=True)
class Field:
    """The items of one column. For a number or a date they are values of another attribute, cut at `cuts`."""

    column: str
    attribute: str
    values: Sequence[str | bool]
    cuts: tuple[ast.Number | ast.Date, ...] = ()

    def value(self, position: int) -> ast.Value:
        value = self.values[position]
        return ast.Boolean(value) if isinstance(value, bool) else ast.Text(value)

    def interval(self, position: int) -> ast.Condition:
        number = ast.Attribute(self.column)
        above = [ast.Compare(number, ">=", self.cuts[position - 1])] if position else []
        below = [ast.Compare(number, "<", self.cuts[position])] if position < len(self.cuts) else []
        return ast.all_of(*above, *below)


class TableItems(Sequence[str]):
    """Each item as rules spell it. It is spelled on demand, as most cells of a large table never matter."""

    def __init__(self, fields: Sequence[Field], language: Language) -> None:
        self.fields, self.language = fields, language
        self.starts = [0, *accumulate(len(field.values) for field in fields)]

    def __len__(self) -> int:
        return self.starts[-1]

    @overload
    def __getitem__(self, code: int) -> str: ...
    @overload
    def __getitem__(self, code: slice) -> Sequence[str]: ...
    def __getitem__(self, code: int | slice) -> str | Sequence[str]:
        if isinstance(code, slice):
            return [self[each] for each in range(len(self))[code]]
        field, position = self.cell(range(len(self))[code])
        return print_condition(
            ast.Compare(ast.Attribute(field.attribute), "is", field.value(position)), self.language
        )

    @property
    def names(self) -> list[str]:
        return [field.column for field in self.fields]

    def cell(self, code: int) -> tuple[Field, int]:
        index = bisect_right(self.starts, code) - 1
        return self.fields[index], code - self.starts[index]

    def codes_named(self, name: str) -> Longs:
        """The items of a column, or the one spelled `column=value` or as rules spell it."""
        wanted = fold(name)
        for field, start in zip(self.fields, self.starts, strict=False):
            heads = {fold(head) for head in (field.column, field.attribute, print_name(field.attribute))}
            if wanted in heads:
                return np.arange(start, start + len(field.values))
            for link in ("=", " es ", " is "):
                head, found, value = name.partition(link)
                if found and fold(head) in heads:
                    return start + np.array(_positions(field, value.strip().strip('"')), np.int64)
        return np.zeros(0, np.int64)


def _positions(field: Field, text: str) -> list[int]:
    if text in field.values:
        return [field.values.index(text)]
    wanted = (fold(text), BOOLEAN_SPELLINGS.get(fold(text)))
    values = (value if isinstance(value, bool) else fold(value) for value in field.values)
    return [position for position, value in enumerate(values) if value in wanted]


def table_baskets(table: Table, bins: int, language: Language) -> Baskets:
    fields, cells, notes = [], [], list(table.notes)
    taken = set(map(fold, table.names))
    for column in table.columns:
        if column.nominal:
            fields.append(Field(column.name, column.name, column.categories))
            cells.append(column.values)
        elif len(cuts := equal_frequency_cuts(column.values, bins)):
            fields.append(_interval_field(column, cuts, language, taken))
            cells.append(interval_codes(column.values, cuts))
            taken.add(fold(fields[-1].attribute))
        else:
            notes.append(msg("column {column}: left out, as it never varies", column=column.name))
    items = TableItems(fields, language)
    codes, offsets = cell_codes(cells, items.starts, table.rows)
    return Baskets(items, codes, offsets, msg("a table (each cell is an item)"), tuple(notes))


def cell_codes(columns: Sequence[NDArray[Any]], starts: Sequence[int], rows: int) -> tuple[Ints, Longs]:
    """The codes and offsets of baskets whose items are cells: a column's code, if not -1, plus its start."""
    shifts, step = np.array(starts[: len(columns)], np.int32), max(1, _CELLS_AT_ONCE // max(1, len(columns)))
    codes, sizes = [np.zeros(0, np.int32)], np.zeros(rows, np.int64)
    for first in range(0, rows if columns else 0, step):
        cells = np.array([column[first : first + step] for column in columns]).T.copy()
        row, column = np.nonzero(cells >= 0)
        codes.append((cells[row, column] + shifts[column]).astype(np.int32))
        sizes[first : first + step] = np.bincount(row, minlength=len(cells))
    return np.concatenate(codes), offsets_of(sizes)


def _interval_field(
    column: Column, cuts: NDArray[np.float64], language: Language, taken: Collection[str]
) -> Field:
    ends = tuple(
        ast.Date(from_days(cut)) if column.kind is Kind.DATE else ast.Number(cut) for cut in cuts.tolist()
    )
    texts = [print_value(end, "en") for end in ends]
    values = [f"< {texts[0]}", *(f"[{low}, {high})" for low, high in pairwise(texts)), f">= {texts[-1]}"]
    wanted = _INTERVAL_OF[language].format(column.name)
    names = (wanted if number == 1 else f"{wanted}_{number}" for number in count(1))
    return Field(column.name, next(name for name in names if fold(name) not in taken), values, ends)
