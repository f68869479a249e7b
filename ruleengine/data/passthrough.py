"""A file's own columns on their way to a result, so that what no rule reads comes out as it went in."""

from __future__ import annotations

from enum import Enum, auto
from functools import cached_property

import polars as pl

from ruleengine.data.column_types import as_text
from ruleengine.data.document import FOR_JSON_WRITER, Chunk
from ruleengine.data.originals import Formatted, objects, python_cells
from ruleengine.data.reader import Reader
from ruleengine.data.records import TEXT_FORMATS
from ruleengine.language.values import Kind

_EXACT_BELOW = 10**15
# Cells that would lose something as a number or a date: a leading zero, many digits, a time of day.
_MORE_THAN_ITS_VALUE = {pl.Float64: r"^\s*[+-]?0[0-9]|^\s*[+-]?[0-9]{16}", pl.Date: ":"}


class _As(Enum):
    """What a column of text may become, from the first choice to the last."""

    # Numbers that are written just as the cells were: like 2; like 2 and 2.5; like 2.0 and 2.5.
    INTEGERS = auto()
    NUMBERS = auto()
    FLOATS = auto()
    # The values that rules read from the cells.
    WHOLE_VALUES = auto()
    VALUES = auto()


class Passthrough:
    """With `typing`, a column of text that holds only numbers or dates becomes one of those. Bad rows stay text."""

    def __init__(self, reader: Reader, format: str, *, typing: bool = True) -> None:
        self._reader, self._document, self._format = reader, reader.document, format
        self._typing = typing and format not in TEXT_FORMATS and not reader.document.typed

    @property
    def verbatim(self) -> list[str]:
        """The columns that the writer must not adjust."""
        document = self._document
        if self._format in TEXT_FORMATS:
            # Only a text file's formulas were already active, so only those need no escaping.
            return document.schema.names() if document.format in TEXT_FORMATS else []
        if self._format == "arff":
            return document.schema.names() if document.format == "arff" else []
        floats = [name for name, choice in self._choices.items() if choice is _As.FLOATS]
        if document.format in ("parquet", "json", "jsonl"):
            floats += [name for name, dtype in document.schema.items() if "Float" in str(dtype)]
        return floats

    def cells(self, chunk: Chunk, *, for_writer: bool = False) -> pl.DataFrame:
        """With `for_writer`, columns may take a form that only this format's writer reads."""
        columns = chunk.cells.to_dict()
        is_json = for_writer and self._format in ("json", "jsonl")
        originals = chunk.originals(FOR_JSON_WRITER if is_json else self._format)
        if self._format not in ("parquet", "json", "jsonl"):
            nested = (each for each in chunk.cells if each.dtype.is_nested() and each.name not in originals)
            columns |= {series.name: objects(series.name, python_cells(series)) for series in nested}
        for name, cells in originals.items():
            columns[name] = cells if isinstance(cells, pl.Series) else objects(name, cells)
        if self._format in TEXT_FORMATS:
            # Rules read a list from text as `a; b`.
            lists = (name for name, kind in self._reader.kinds.items() if kind is Kind.TEXT)
            columns |= {name: chunk.cells[name] for name in lists if chunk.cells[name].dtype == pl.List}
        read = {_As.WHOLE_VALUES, _As.VALUES}.intersection(self._choices.values())
        values = self._reader.convert(chunk).cells if read else chunk.cells
        for name, choice in self._choices.items():
            if not (name in originals and self._format == self._document.format):
                columns[name] = self._typed((values if choice in read else chunk.cells)[name], choice)
        return pl.DataFrame(columns)

    def _typed(self, cells: pl.Series, choice: _As) -> pl.Series:
        if choice is _As.VALUES:
            return cells
        numbers = cells.cast(
            pl.Int64 if choice in (_As.INTEGERS, _As.WHOLE_VALUES) else pl.Float64, strict=False
        )
        if choice is _As.FLOATS and self._format == "xlsx":
            return objects(
                cells.name, [Formatted(n, "0.0") if n is not None and n % 1 == 0 else n for n in numbers]
            )
        if choice is _As.NUMBERS and self._format == "yaml":
            return objects(cells.name, [int(n) if n is not None and n % 1 == 0 else n for n in numbers])
        return numbers

    @cached_property
    def _choices(self) -> dict[str, _As]:
        """For the columns of text that get a type. The whole file chooses, wherever its chunks fall."""
        if not self._typing:
            return {}
        document, kinds = self._document, self._reader.kinds
        dialect = self._reader.dialect
        spelled = (
            {_As.INTEGERS} if dialect and dialect.decimal == "," else {_As.INTEGERS, _As.NUMBERS, _As.FLOATS}
        )
        possible: dict[str, set[_As]] = {}
        for name, dtype in document.schema.items():
            if dtype == pl.String and kinds.get(name) not in (Kind.TEXT, Kind.BOOLEAN):
                possible[name] = (
                    set(spelled) if document.format in TEXT_FORMATS and not kinds.get(name) else set()
                )
                possible[name] |= {_As.WHOLE_VALUES, _As.VALUES} if name in kinds else set()
        filled, respelled = set(), set()
        for chunk in document.chunks():
            if not any(possible.values()):
                break
            sound = pl.repeat(True, chunk.cells.height, eager=True).scatter(sorted(chunk.faults), False)
            reads = any(_As.VALUES in choices for choices in possible.values())
            values = self._reader.convert(chunk).cells if reads else None
            for name, choices in possible.items():
                if choices and len(texts := chunk.cells[name].filter(sound).drop_nulls()):
                    filled.add(name)
                    kept = _spelled_back(texts) if choices & spelled else set()
                    if values is not None and _As.VALUES in choices:
                        kept |= _kept_by_values(texts, values[name])
                        if kinds[name] or texts.cast(pl.Float64, strict=False).has_nulls():
                            respelled.add(name)
                    choices &= kept
        # Where no rule says that a column is numeric, plain `1.10` and `+34600123456` may be codes.
        for name in filled - respelled:
            possible[name] &= spelled
        return {
            name: min(choices, key=lambda choice: choice.value)
            for name, choices in possible.items()
            if choices and (name in filled or kinds.get(name))
        }


def _spelled_back(texts: pl.Series) -> set[_As]:
    numbers = texts.cast(pl.Float64, strict=False)
    if numbers.has_nulls() or not (numbers.abs() < _EXACT_BELOW).all():
        return set()
    if numbers.cast(pl.Int64).cast(pl.String).equals(texts):
        return {_As.INTEGERS, _As.NUMBERS}
    spellings = {_As.NUMBERS: as_text(numbers).replace("-0", "0"), _As.FLOATS: numbers.cast(pl.String)}
    return {choice for choice, spelling in spellings.items() if spelling.equals(texts)}


def _kept_by_values(texts: pl.Series, values: pl.Series) -> set[_As]:
    dtype = pl.Float64 if values.dtype.is_numeric() else pl.Date if values.dtype == pl.Date else None
    if dtype is None or texts.str.contains(_MORE_THAN_ITS_VALUE[dtype]).any():
        return set()
    is_whole = dtype is pl.Float64 and ((values % 1 == 0) & (values.abs() < _EXACT_BELOW)).all()
    return {_As.WHOLE_VALUES, _As.VALUES} if is_whole else {_As.VALUES}
