"""Reads the data file of a `TABLA … DESDE`, for the parser, which knows nothing of data files."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from ruleengine.language.ast import Column
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.language.table_cells import BadCell, kind_of_column, read_column, refuse_star
from ruleengine.language.values import Kind, fold

if TYPE_CHECKING:
    import polars as pl

_CLOCK = "[0-9]{1,2}:[0-9]{2}"


def read_table(path: Path) -> tuple[Column, ...]:
    # Most rulesets have no such table, and start without Polars.
    from ruleengine.data.read import read_frame

    loaded = read_frame(path)
    names = loaded.frame.columns
    if len(set(map(fold, names))) < len(names):
        raise RuleError(
            msg("two columns have one name but for case or accents"), place=str(path), hint=msg("rename one")
        )
    columns = []
    for name in names:
        written = loaded.written[name]
        try:
            columns.append(_column(loaded.frame[name], written))
        except BadCell as error:
            fault = error.diagnostics[0]
            cells = [cell.strip() if isinstance(cell, str) else cell for cell in written]
            place = loaded.place(cells.index(error.text)) if error.text and error.text in cells else str(path)
            raise RuleError(
                msg("column {name}: {message}", name=name, message=fault.message),
                place=place,
                hint=fault.hint,
            ) from None
    return tuple(columns)


def _column(values: pl.Series, written: pl.Series) -> Column:
    import polars as pl

    name, dtype = values.name, values.dtype
    if values.null_count() == len(values):
        return Column(name, None, (None,) * len(values))
    if dtype.is_nested() or dtype in (pl.Duration, pl.Binary, pl.Object):
        raise BadCell(
            "",
            msg("a cell holds one number, text, truth value, date or time"),
            msg("drop or convert this column"),
        )
    if dtype.is_numeric():
        numbers = values.cast(pl.Float64).fill_nan(None)
        if numbers.is_infinite().any():
            raise BadCell("", msg("a number is infinite"), msg("leave its cell empty"))
        # As in a text file, more digits than a float holds are a code.
        if not dtype.is_integer() or not (numbers.abs() >= 1e15).any():
            return Column(name, Kind.NUMBER if numbers.count() else None, tuple(numbers.to_list()))
    if dtype == pl.Date and written.dtype == pl.String and written.str.contains(_CLOCK).any():
        clocks = written.str.extract(f"({_CLOCK}.*)").str.strip_chars().fill_null("00:00")
        instants = read_column(name, (values.cast(pl.String) + "T" + clocks).fill_null("").to_list())
        if instants.kind is not Kind.DATETIME:
            raise BadCell("", msg("a time cannot be read"), msg("write each as 2024-01-31 18:00"))
        return instants
    if isinstance(dtype, pl.Datetime):
        values = values.dt.convert_time_zone("UTC") if dtype.time_zone else values
        if not dtype.time_zone and (values.dt.truncate("1d") == values).all():
            return Column(name, Kind.DATE, tuple(values.dt.date().to_list()))
        return Column(name, Kind.DATETIME, tuple(values.to_list()))
    for own, kind in ((pl.Date, Kind.DATE), (pl.Time, Kind.TIME), (pl.Boolean, Kind.BOOLEAN)):
        if dtype == own:
            return Column(name, kind, tuple(values.to_list()))
    return _text_column(name, values.cast(pl.String).str.strip_chars().fill_null("").to_list())


def _text_column(name: str, cells: list[str]) -> Column:
    """Data files hold times, and sí and no, as text, since rules give them their kind. Here the column does."""
    distinct = set(cells)
    refuse_star(distinct)
    if kind_of_column(distinct) in (Kind.TEXT, Kind.NUMBER):
        return Column(name, Kind.TEXT, tuple(cell or None for cell in cells))
    return read_column(name, cells)
