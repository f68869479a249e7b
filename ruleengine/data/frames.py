"""Any table that Python holds, as a Polars frame in which every missing cell is null."""

from __future__ import annotations

import sys
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, timezone
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ruleengine.data.cells import cell_text
from ruleengine.data.column_types import as_text
from ruleengine.data.names import check_names
from ruleengine.data.numbers import MISSING_WORDS
from ruleengine.data.zones import in_zone, offset_of, wall_clock
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.threads import ROWS_WORTH_THREADS, map_threads

_TABLES = msg("give a pandas, Polars or Arrow table, a 2-D array, or a list of rows")
_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)
_NOT_A_QUANTITY = r"^[+-]?0[0-9]|^[0-9]{16,}$|(?i)inf"


def column_names(data: Any) -> list[str] | None:
    """The names of a table's columns, or None if it has only positions."""
    if _is_pandas(data, "DataFrame"):
        labels = data.columns.tolist()
        return None if labels and labels == list(range(len(labels))) else [str(label) for label in labels]
    if isinstance(data, pl.DataFrame):
        return data.columns
    if isinstance(data, pl.LazyFrame):
        return data.collect_schema().names()
    if isinstance(data, Mapping):
        return [str(key) for key in data]
    if isinstance(data, np.ndarray):
        return list(data.dtype.names) if data.dtype.names else None
    if _is_records(data):
        return [str(key) for key in _keys(data)]
    names = getattr(getattr(data, "schema", None), "names", None)
    return list(names) if isinstance(names, list) else None


def to_polars(
    data: Any, names: Sequence[str] | None = None, *, only: Collection[str] | None = None
) -> pl.DataFrame:
    """Unnamed columns take `names`, or `x0`, `x1`, …. With `only`, other columns are left out."""
    columns, rows = own_columns(data, names, only=only)
    series = map_threads(lambda name: to_series(columns[name], name), columns, rows > ROWS_WORTH_THREADS)
    return pl.DataFrame(dict(zip(columns, series, strict=True))) if series else without_columns(rows)


def without_columns(height: int) -> pl.DataFrame:
    """A frame with this many rows and no columns. Older Polars takes no `height`, and forgets it in `drop`."""
    frame = pl.repeat(None, height, eager=True).to_frame("only")
    frame.drop_in_place("only")
    return frame


def own_columns(
    data: Any, names: Sequence[str] | None = None, *, only: Collection[str] | None = None
) -> tuple[dict[str, Any], int]:
    """The columns that `to_polars` would give, each still to go through `to_series`; and the number of rows."""
    labels = column_names(data)
    check_names(labels or ())
    if isinstance(data, pl.LazyFrame):
        data = data.collect()
    elif hasattr(data, "__arrow_c_stream__") and not (
        isinstance(data, pl.DataFrame | pl.Series)
        or _is_pandas(data, "DataFrame", "Series")
        or _is_arrow(data, "Table")
    ):
        data = pl.DataFrame(data)
        labels = data.columns
    columns, rows = _split(data)
    if labels is None:
        if names is not None and len(names) != len(columns):
            raise RuleError(
                msg(
                    "the table has {count} columns, and {expected} are expected",
                    count=len(columns),
                    expected=len(names),
                )
            )
        labels = [f"x{position}" for position in range(len(columns))] if names is None else list(names)
    kept = set(labels if only is None else only)
    wanted = {label: column for label, column in zip(labels, columns, strict=True) if label in kept}
    for label, column in wanted.items():
        if len(column) != rows:
            raise RuleError(
                msg(
                    "column {label} has {count} cells, and the first column has {rows}",
                    label=label,
                    count=len(column),
                    rows=rows,
                )
            )
    # An array of strings cannot say which of its columns were numbers.
    if isinstance(data, np.ndarray) and data.dtype.kind in "US":
        wanted = {label: _numbers_if_all(to_series(column, label)) for label, column in wanted.items()}
    return wanted, rows


def to_series(values: Any, name: str = "", keep_nan: bool = False, keep_mixed: bool = False) -> pl.Series:
    """With `keep_nan`, a missing float may be NaN as well as null, which saves a pass over the column.

    With `keep_mixed`, cells of several types stay as they are, so that none is changed to suit another;
    and timestamps keep their zones.
    """
    if isinstance(values, pl.Series):
        if values.dtype == pl.Object:
            return _from_cells(name, values.to_list(), keep_mixed)
        if offset := offset_of(values.dtype):
            return _at_offset(values.alias(name), offset, keep_mixed)
        series = _widened(values if values.name == name else values.alias(name))
        has_nan = series.dtype.is_float() and not keep_nan and series.is_nan().any()
        return series.fill_nan(None) if has_nan else series
    if _is_pandas(values, "Series", "Index", "Categorical"):
        if keep_mixed and getattr(values.dtype, "tz", None):
            array = getattr(values, "array", values)
            return in_zone(_from_array(name, array.tz_convert(None).to_numpy()), array.tz)
        if not isinstance(values.dtype, np.dtype):
            return _from_pandas(name, values)
        values = values.to_numpy()
    if isinstance(values, np.ndarray):
        if keep_mixed and values.dtype == object and values.ndim == 1:
            return _from_cells(name, values.tolist(), keep_mixed)
        return _from_array(name, values, keep_nan)
    if _is_arrow(values, "ChunkedArray"):
        if offset := offset_of(values.type):
            utc = values.cast(sys.modules["pyarrow"].timestamp(values.type.unit))
            return _at_offset(_from_arrow(utc).alias(name), offset, keep_mixed)
        return to_series(_from_arrow(values), name, keep_nan)
    if hasattr(values, "__arrow_c_stream__") or hasattr(values, "__arrow_c_array__"):
        return to_series(pl.Series(values), name)
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        raise RuleError(
            msg("column {name} is a single value", name=name),
            hint=msg("give a list with one value for each row"),
        )
    return _from_cells(name, list(values), keep_mixed)


def _widened(series: pl.Series) -> pl.Series:
    """A 32-bit float is the shortest decimal that it stands for, so that 0.1 is 0.1."""
    if series.dtype == pl.List(pl.Float32):
        return series.cast(pl.List(pl.String)).cast(pl.List(pl.Float64))
    if series.dtype != pl.Float32:
        return series
    is_whole = ((series.floor() == series) & (series.abs() <= 2**24)).all()
    return (series if is_whole else series.cast(pl.String)).cast(pl.Float64)


def _is_pandas(data: object, *classes: str) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, tuple(getattr(pandas, name) for name in classes))


def _is_arrow(data: object, kind: str) -> bool:
    return "pyarrow" in sys.modules and isinstance(data, getattr(sys.modules["pyarrow"], kind))


def _is_records(data: object) -> bool:
    return isinstance(data, list | tuple) and bool(data) and all(isinstance(row, Mapping) for row in data)


def _keys(records: Iterable[Mapping[Any, object]]) -> list[Any]:
    keys: dict[Any, object] = {}
    for record in records:
        keys.update(record)
    return list(keys)


def _split(data: Any) -> tuple[Sequence[Any], int]:
    """A table's columns, each in the table's own form, and its number of rows."""
    if isinstance(data, pl.DataFrame):
        return data.get_columns(), data.height
    if _is_pandas(data, "DataFrame"):
        return [column for _, column in data.items()], len(data)
    if _is_arrow(data, "Table"):
        return data.columns, data.num_rows
    if isinstance(data, Mapping):
        columns = [
            column if isinstance(column, list | tuple) else to_series(column, str(name), keep_mixed=True)
            for name, column in data.items()
        ]
        return columns, len(columns[0]) if columns else 0
    if _is_records(data):
        return [[row.get(key) for row in data] for key in _keys(data)], len(data)
    if isinstance(data, list | tuple):
        for number, row in enumerate(data, 1):
            if not isinstance(row, list | tuple | np.ndarray):
                raise RuleError(msg("row {number} is not a list of cells", number=number), hint=_TABLES)
            if len(row) != len(data[0]):
                raise RuleError(
                    msg(
                        "row {number} has {count} cells, and the first row has {expected}",
                        number=number,
                        count=len(row),
                        expected=len(data[0]),
                    )
                )
        return list(zip(*data, strict=True)), len(data)
    if hasattr(data, "toarray"):
        raise RuleError(msg("sparse matrices are not supported"), hint=msg("pass data.toarray()"))
    if not hasattr(data, "__array__"):
        raise RuleError(msg("a {name} is not a table", name=type(data).__name__), hint=_TABLES)
    array = data if isinstance(data, np.ma.MaskedArray) else np.asarray(data)
    if array.dtype.names and array.ndim == 1:
        return [array[name] for name in array.dtype.names], len(array)
    if array.ndim != 2:
        raise RuleError(msg("a table has 2 dimensions, and this has {ndim}", ndim=array.ndim), hint=_TABLES)
    return list(array.T), len(array)


def _from_arrow(column: Any) -> pl.Series:
    arrow = sys.modules["pyarrow"]
    is_sliced = any(
        chunk.offset for chunk in column.chunks
    )  # Arrow would also make views for the rows before.
    if column.type in (arrow.string(), arrow.large_string()) and not is_sliced:
        # Arrow makes the views that Polars holds three times as fast, from its version 18 and under 2 GB.
        with suppress(AttributeError, arrow.ArrowException):
            views = column.cast(arrow.string_view())
            # Of short texts, older versions leave a null buffer, and crash as they hand it over.
            if all(buffer is not None for chunk in views.chunks for buffer in chunk.buffers()[2:]):
                column = views
    # Polars lets other threads run while it takes in a table, though not a lone column.
    table: Any = pl.from_arrow(arrow.table({"cells": column}))
    series: pl.Series = table.to_series()
    return series


def _from_pandas(name: str, column: Any) -> pl.Series:
    dtype = column.dtype
    array = getattr(column, "array", column)
    if dtype.name == "category":
        values = _from_cells(name, array.categories.tolist())
        if values.dtype not in (pl.Boolean, pl.Date, pl.Datetime):
            texts = as_text(values)
            values = texts.cast(pl.Enum(texts.drop_nulls().unique(maintain_order=True)))
        return values.extend_constant(None, 1).gather(array.codes.astype(np.int64))
    if getattr(dtype, "storage", None) == "pyarrow":
        return to_series(array.__arrow_array__(), name)
    if dtype.kind in "biuf" and hasattr(dtype, "numpy_dtype"):
        filled = array.to_numpy(dtype=dtype.numpy_dtype, na_value=dtype.numpy_dtype.type(0))
        return _from_array(name, np.ma.MaskedArray(filled, array.isna()))
    if dtype.kind == "M":
        return _from_array(name, array.tz_localize(None).to_numpy())
    return _from_array(name, np.asarray(array, dtype=object))


def _at_offset(moments: pl.Series, offset: timezone, keep_zone: bool) -> pl.Series:
    return in_zone(moments, offset) if keep_zone else wall_clock(moments, offset)


def _from_array(name: str, array: NDArray[Any], keep_nan: bool = False) -> pl.Series:
    if array.ndim != 1:
        raise RuleError(
            msg("column {name} has {ndim} dimensions", name=name, ndim=array.ndim),
            hint=msg("give one value for each row"),
        )
    if isinstance(array, np.ma.MaskedArray):
        return _from_array(name, array.data).clone().scatter(np.flatnonzero(np.ma.getmaskarray(array)), None)
    kind = array.dtype.kind
    if kind == "c":
        raise RuleError(msg("column {name} holds complex numbers, which rules cannot compare", name=name))
    if kind == "f" and array.itemsize not in (4, 8):
        array = (array.astype(str) if array.itemsize < 4 else array).astype(np.float64)
    elif kind in "Mm":
        array = array.astype("M8[us]" if kind == "M" else "m8[us]")
    elif kind not in "biuf":
        return _from_cells(name, array.tolist())
    array = np.ascontiguousarray(array, array.dtype.newbyteorder("="))
    return _widened(pl.Series(name, array, nan_to_null=not keep_nan))


def _from_cells(name: str, cells: list[Any], keep_mixed: bool = False) -> pl.Series:
    given = cells
    if cells and isinstance(cells[0], str):
        try:
            return pl.Series(name, cells, pl.String)
        except (TypeError, ValueError):
            pass  # Not text throughout.
    types = set(map(type, cells)) - {type(None)}
    if (
        keep_mixed
        and any(issubclass(each, datetime) for each in types)
        and any(getattr(cell, "tzinfo", None) for cell in cells)
    ):
        return pl.Series(name, given, pl.Object)
    if not types <= {int, float, bool, date} or (float in types and not types <= {int, float}):
        cells = [cell if type(cell) is str else _plain_cell(cell) for cell in cells]
        types = set(map(type, cells)) - {type(None)}
    if not types:
        return pl.Series(name, cells, pl.Null)
    if types in ({bool}, {date}, {datetime}):
        return pl.Series(name, cells)
    if types == {date, datetime}:
        return pl.Series(name, cells, pl.Datetime("us"), strict=False)
    if keep_mixed and len(types) > 1 and not _fit_floats(cells, types):
        return pl.Series(name, given, pl.Object)
    try:
        if types == {int}:
            return pl.Series(name, cells, pl.Int64)
        if types <= {int, float}:
            return pl.Series(name, np.array(cells, np.float64), nan_to_null=True)
    except (OverflowError, TypeError):
        pass  # Whole numbers past 64 bits keep their digits as text.
    if list in types:
        lists = [cell if cell is None or type(cell) is list else [cell_text(cell)] for cell in cells]
        return pl.Series(name, lists, pl.List(pl.String))
    try:
        texts = pl.Series(name, [None if cell is None else cell_text(cell) for cell in cells], pl.String)
    except UnicodeError:
        raise RuleError(msg("column {name} holds text that is not valid Unicode", name=name)) from None
    return _numbers_if_all(texts) if types & {int, float} else texts


def _fit_floats(cells: list[Any], types: set[type]) -> bool:
    return types <= {int, float} and not any(type(cell) is int and abs(cell) > 2**53 for cell in cells)


def _plain_cell(cell: Any) -> object:
    """A cell as one of Python's own types, and None for any spelling of a missing one."""
    if isinstance(cell, np.datetime64):
        cell = cell.astype("M8[us]")
    if isinstance(cell, np.float32 | np.float16):
        cell = float(str(cell))
    if isinstance(cell, np.generic):
        cell = cell.item()
    if cell is None or type(cell) in (bool, int, date):
        return cell
    if type(cell).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(cell, Real | Decimal):
        return None if cell != cell else float(cell)
    if isinstance(cell, datetime):
        return datetime.combine(cell.date(), cell.time())
    if isinstance(cell, _COLLECTIONS):
        texts = [cell_text(inner) for inner in map(_plain_cell, cell) if inner is not None]
        return sorted(texts) if isinstance(cell, set | frozenset) else texts
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    return str.__str__(cell) if isinstance(cell, str) else cell_text(cell)


def _numbers_if_all(texts: pl.Series) -> pl.Series:
    """Numbers, if each cell is one or stands for a missing one."""
    trimmed = texts.str.strip_chars()
    numbers = trimmed.cast(pl.Float64, strict=False)
    words = trimmed.filter(numbers.is_null()).drop_nulls()
    if not numbers.count() or not words.str.to_lowercase().is_in(["", "?", *MISSING_WORDS]).all():
        return texts
    return texts if trimmed.str.contains(_NOT_A_QUANTITY).any() else numbers.fill_nan(None)
