"""Tells which layout a data frame has, and reads its baskets."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from ruleengine.data.column_types import as_text
from ruleengine.data.encode import build_table, encode_column
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import changed, join_messages, msg, setting
from ruleengine.language.values import BOOLEAN_SPELLINGS, YES_NO_WORDS, fold
from ruleengine.mine.arrays import Flags, Ints, offsets_of
from ruleengine.mine.baskets import Baskets, Item, from_integers
from ruleengine.mine.orders import (
    CUSTOMER_NAME,
    ITEMS,
    ORDER_NAMES,
    ORDERS,
    LayoutOptions,
    letters,
    named,
    order_keys,
    purchases,
)
from ruleengine.mine.ranking import commonest_first, item_counts
from ruleengine.mine.table_items import cell_codes, table_baskets

LAYOUTS = ("auto", "baskets", "long", "one-hot", "table")

_TICKS = {**BOOLEAN_SPELLINGS, "x": True, "": False, "?": False}
_MARKS = {",": msg("commas"), ";": msg("semicolons"), "|": msg("bars"), " ": msg("spaces")}
ROWS_SAMPLED = 1000
LEAST_SHARE_OF_ZEROS = 0.2


def _without_first_word(note: str) -> str:
    """`encode_column` starts its notes with the word "column", which makes no sense for items."""
    return note.partition(" ")[2]


def two_layouts(first: str, second: str, cause: str) -> RuleError:
    return RuleError(
        msg("the layout could be {first} or {second}: {cause}", first=first, second=second, cause=cause),
        hint=msg(
            "give {first} or {second}",
            first=setting(f"--layout {first}"),
            second=setting(f"--layout {second}"),
        ),
    )


def names_items(cells: Sequence[str]) -> bool:
    """Whether a row is a header such as `products`, or `Item 1,Item 2`."""
    return all(re.fullmatch(rf"(?:{ITEMS}|{ORDERS})s?", letters(cell)) for cell in cells if cell.strip())


def frame_baskets(frame: pl.DataFrame, given: LayoutOptions, names: Sequence[Item] | None = None) -> Baskets:
    """`names` are the items of a one-hot frame, where they are not its columns' names."""
    if (baskets := long_baskets(frame, given)) is not None:
        return baskets
    labels = dict(zip(frame.columns, frame.columns if names is None else names, strict=True))
    cells = frame.drop(frame.columns[0]) if _starts_with_identifier(frame) else frame
    layout = _layout_of(cells) if given.layout == "auto" else given.layout
    if layout == "table":
        return table_baskets(build_table(frame), given.bins, given.language)
    if layout == "one-hot":
        ticks = [np.where(_ticked(column), np.int8(0), np.int8(-1)) for column in cells.get_columns()]
        codes, offsets = cell_codes(ticks, range(cells.width), frame.height)
        baskets = Baskets(
            [labels[name] for name in cells.columns], codes, offsets, msg("one-hot (each column is an item)")
        )
    elif cells.width == 1:
        baskets = packed_baskets(cells.to_series())
    else:
        whole = all(dtype.is_integer() for dtype in cells.dtypes)
        columns = pl.DataFrame([column if whole else as_text(column) for column in cells.get_columns()])
        lists = columns.select(pl.concat_list(pl.nth(range(cells.width)))).to_series()
        baskets = packed_baskets(lists)
        baskets = replace(baskets, form=msg("baskets (one to a row)"))
    notes = (
        [msg("column {columns}: left out, as it names the baskets", columns=frame.columns[0])]
        if cells is not frame
        else []
    )
    return replace(baskets, notes=(*notes, *baskets.notes))


def long_baskets(frame: pl.DataFrame, given: LayoutOptions) -> Baskets | None:
    """The baskets of a table of order and item, if it is one."""
    columns = given.long_columns(frame.columns)
    if columns is None:
        return None
    names, item = columns[0], frame[columns[1]]
    keys = order_keys(frame, names, item, guessed=not given.order_columns)
    if given.layout == "auto" and keys.n_unique() == keys.height:
        lists_items = item.dtype.is_nested() or _separator_in(as_text(item), spaces=False)
        return packed_baskets(item) if lists_items and letters(item.name).endswith("s") else None
    items, notes = purchases(frame, keys, item)
    baskets = packed_baskets(items)
    form = msg(
        "a long table (orders in {columns}, items in {item})",
        columns=join_messages(msg(" and "), keys.columns),
        item=item.name,
    )
    return replace(baskets, form=form, notes=(*notes, *baskets.notes))


def packed_baskets(cells: pl.Series, spaces: bool = True) -> Baskets:
    """A basket in each cell: a list, or text with commas, or else spaces, between its items."""
    form = msg("baskets (lists of items)")
    if cells.dtype == pl.Struct:
        raise RuleError(
            msg("column {cells} holds records, not items", cells=cells.name),
            hint=msg("give lists of names or numbers"),
        )
    if not cells.dtype.is_nested():
        texts = as_text(cells).str.strip_chars()
        if texts.str.contains(r"^[\[{(].*[\]})]$").all():
            texts = texts.str.replace_all(r"""^.\s*['"]?|['"]?,?\s*.$""", "")
            texts = texts.str.replace_all(r"""['"]\s*,\s*['"]""", ",")
        separator = _separator_in(texts, spaces) or ","
        cells = texts.str.split(separator)
        form = msg("baskets (one to a cell, split at {marks})", marks=_MARKS[separator])
    lists = (cells.arr.to_list() if cells.dtype == pl.Array else cells).alias("items")
    items, sizes = lists.filter(lists.list.len() > 0).explode(), lists.list.len().fill_null(0).to_numpy()
    offsets = offsets_of(sizes)
    items = items.fill_nan(None) if items.dtype.is_float() else items
    if items.null_count():
        offsets -= np.searchsorted(items.is_null().arg_true().to_numpy(), offsets)
        items = items.drop_nulls()
    if items.dtype.is_integer():
        return replace(from_integers(items.to_numpy(), offsets), form=form)
    return merge_spellings(Baskets(*text_codes([as_text(items)]), offsets, form))


def text_codes(parts: Iterable[pl.Series]) -> tuple[list[str], Ints]:
    """The distinct texts of some series, and the place of each cell among them."""
    code_of: dict[str, int] = {}
    codes = [np.zeros(0, np.int32)]
    for texts in parts:
        names = texts.unique()
        own = np.array([code_of.setdefault(name, len(code_of)) for name in names.to_list()], np.int32)
        codes.append(own[texts.cast(pl.Enum(names)).to_physical().to_numpy()])
    return list(code_of), np.concatenate(codes)


def merge_spellings(baskets: Baskets) -> Baskets:
    """Merges items that differ only in case, accents or spaces, under their commonest spelling."""
    order = commonest_first(baskets.items, item_counts(baskets))
    texts = pl.Series("items", baskets.items, pl.String).gather(order)
    column, notes = encode_column(texts.replace("?", None))
    codes = np.empty(len(order), np.int32)
    codes[order] = column.values
    notes = tuple(changed(note, _without_first_word) for note in notes)
    return replace(baskets.recoded(column.categories, codes), notes=(*baskets.notes, *notes))


def _layout_of(frame: pl.DataFrame) -> str:
    columns = frame.get_columns()
    if all(map(_is_ticks, columns)):
        return "one-hot"
    if frame.width == 1 or _holds_items(frame.head(ROWS_SAMPLED)):
        return "baskets"
    if _holds_quantities(frame.head(ROWS_SAMPLED)):
        raise two_layouts("one-hot", "table", msg("its cells look like quantities bought"))
    if frame.width == 2 and _lists_pairs(frame):
        raise two_layouts(
            "long",
            "table",
            msg(
                "{first} may name orders, and {second} their items",
                first=frame.columns[0],
                second=frame.columns[1],
            ),
        )
    return "table"


def _holds_quantities(frame: pl.DataFrame) -> bool:
    """Whether all columns are amounts that are often nothing. A few may be returns."""
    if not frame.height or not all(column.dtype.is_numeric() or not column.count() for column in frame):
        return False
    amounts = np.nan_to_num(frame.cast(pl.Float64).to_numpy())
    nothing = amounts == 0
    return bool(
        (amounts < 0).mean() <= 0.1
        and nothing.mean() >= LEAST_SHARE_OF_ZEROS
        and nothing.any(axis=0).mean() >= (0.5 if nothing.mean() > 0.6 else 0.75)
    )


def _is_ticks(column: pl.Series) -> bool:
    """Whether the cells only tick an item. A column of yes and no counts as a table's, where "no" can be in a rule."""
    if column.dtype.is_nested():
        return False
    if column.dtype == pl.Boolean:
        return True
    distinct = column.drop_nulls().unique()
    words = set(map(fold, as_text(distinct.head(len(_TICKS) * 3))))
    return words <= _TICKS.keys() and not (words & {"no", "n"} and words & {*YES_NO_WORDS, "s", "y"})


def _ticked(column: pl.Series) -> Flags:
    if column.dtype.is_numeric() or column.dtype in (pl.Boolean, pl.Null):
        return (column.cast(pl.Float32) > 0).fill_null(False).to_numpy()
    texts = as_text(column).fill_null("")
    words = texts.unique(maintain_order=True).to_list()
    for word in words:
        if fold(word) not in _TICKS and fold(word) != fold(column.name):
            raise RuleError(
                msg(
                    'column {column} holds "{word}", which is neither true nor false',
                    column=column.name,
                    word=word,
                ),
                hint=msg("see {layout_setting}", layout_setting=setting("--layout")),
            )
    return texts.is_in([word for word in words if _TICKS.get(fold(word), True)]).to_numpy()


def _holds_items(frame: pl.DataFrame) -> bool:
    """Whether each row is a basket spread over columns, which are numbered, share values and fill from the left."""
    if len({letters(name) for name in frame.columns}) > 1 or any(dtype.is_nested() for dtype in frame.dtypes):
        return False
    rows = list(zip(*(as_text(column).to_list() for column in frame.get_columns()), strict=True))
    baskets = [[cell for cell in row if cell] for row in rows]
    if any(tuple(basket) != row[: len(basket)] for basket, row in zip(baskets, rows, strict=True)):
        return False
    repeats = sum(len(set(basket)) < len(basket) for basket in baskets)
    places = {(cell, place) for basket in baskets for place, cell in enumerate(basket)}
    wandering = len(places) >= 1.3 * len({cell for cell, _ in places})
    ragged = len(set(map(len, baskets))) > 1
    textual = not any(dtype.is_numeric() for dtype in frame.dtypes)
    return names_items(frame.columns) or (wandering and 4 * repeats <= len(rows) and (ragged or textual))


def _lists_pairs(frame: pl.DataFrame) -> bool:
    """Whether the first column comes in short runs, in which the second seldom repeats."""
    order, item = frame.get_columns()
    if order.dtype.is_nested() or item.dtype.is_nested() or item.dtype.is_float():
        return False
    orders, runs = order.n_unique(), len(order.rle())
    return 1 < orders == runs < 0.9 * frame.height and frame.n_unique() > 0.8 * frame.height > item.n_unique()


def _starts_with_identifier(frame: pl.DataFrame) -> bool:
    if frame.width < 2 or frame.dtypes[0].is_nested() or frame.dtypes[0] == pl.Boolean:
        return False
    first = frame.to_series()
    is_named = named([first.name], [*ORDER_NAMES, CUSTOMER_NAME, "x|unnamed|index"]) is not None
    return is_named and first.n_unique() == frame.height and not _is_ticks(first) and frame.columns[1] != "x1"


def _separator_in(texts: pl.Series, spaces: bool) -> str | None:
    found = {mark: int(texts.str.contains(mark, literal=True).sum()) for mark in ",;|"}
    best = max(found, key=found.__getitem__)
    return best if found[best] else " " if spaces and texts.str.contains(" ", literal=True).any() else None
