"""Takes the columns that the rules read out of a caller's table, with its objects and lists made flat."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from ruleengine.data.column_types import as_text
from ruleengine.data.frames import column_names, own_columns, to_polars, to_series
from ruleengine.engine.conversion import as_mapping, is_plain_value, native
from ruleengine.engine.faults import not_a_list, not_an_item, not_an_object
from ruleengine.engine.keys import match_keys, must_be_object, objects_in
from ruleengine.engine.table.bits import Array
from ruleengine.engine.table.columns import Faults
from ruleengine.engine.table.items import item_path, located, path_of, spans, starts_of
from ruleengine.language.diagnostics import RuleError, did_you_mean
from ruleengine.language.messages import msg
from ruleengine.language.values import fold
from ruleengine.plan.model import Attribute, ItemList, Plan

# The column or columns that tie a list's rows to their holders; or those of each list, by its name.
Key = str | Sequence[str] | Mapping[str, str | Sequence[str]] | None


@dataclass
class Cases:
    """Each of the `columns` has a slot, and a cell for each case or item, not yet converted. A list's has its lengths."""

    count: int
    columns: list[tuple[int, Any]] = field(default_factory=list)
    starts: dict[ItemList, Array] = field(default_factory=dict)
    faults: list[Faults] = field(default_factory=list)

    @property
    def size(self) -> int:
        """The number of cases and items."""
        return self.count + sum(int(starts[-1]) for starts in self.starts.values())

    def of_items(self, items: ItemList) -> Array:
        """The case of each item."""
        outer = self.of_items(owner) if (owner := items.attribute.owner) else np.arange(self.count)
        return np.repeat(outer, np.diff(self.starts[items]))

    def take(self, plan: Plan, rows: Array) -> Cases:
        some = Cases(len(rows))
        taken: dict[ItemList | None, Array] = {None: rows}
        for items, starts in self.starts.items():
            holders = taken[items.attribute.owner]
            lengths = starts[holders + 1] - starts[holders]
            some.starts[items], taken[items] = starts_of(lengths), spans(starts[holders], lengths)[1]
        for slot, column in self.columns:
            attribute = plan.slots[slot]
            some.columns.append(
                (slot, to_series(column, attribute.name, keep_mixed=True).gather(taken[attribute.owner]))
            )
        return some

    def by_case(
        self, owner: ItemList | None, numbers: Array, error: Callable[[int, list[int]], RuleError]
    ) -> Faults:
        """Faults in items as faults in their cases. `error` takes an item's number and its places."""
        cases, places = located(self.starts, owner, numbers)

        def first_in(case: int) -> RuleError:
            at = int(np.searchsorted(cases, case))
            return error(int(numbers[at]), [int(each[at]) for each in places])

        return np.unique(cases), first_in


class CaseReader:
    def __init__(
        self, plan: Plan, frame: Any, lists: Mapping[str, Any], key: Key, allow_missing: bool
    ) -> None:
        self._plan, self._every_column, self._key = plan, not allow_missing, key
        self._tables = {self._list_named(name): (name, table) for name, table in lists.items()}
        if key is not None and not lists:
            raise RuleError(
                msg("a key ties the rows of lists to their cases, but no lists are given"),
                hint=msg("add lists={{…}}"),
            )
        columns, count = _columns_of(frame)
        self.cases = Cases(count)
        self._add(None, columns, count)

    def _list_named(self, name: str) -> ItemList:
        given = [items for items in self._plan.lists if items.is_given]
        found = [items for items in given if items.attribute is self._plan.find(name)]
        found = found or [items for items in given if fold(items.attribute.own_name) == fold(name)]
        if len(found) != 1:
            hint = did_you_mean(name, (items.attribute.name for items in given))
            raise RuleError(msg("the rules take no list named {name}", name=name), hint=hint)
        return found[0]

    def _add(self, owner: ItemList | None, columns: dict[str, Any], count: int) -> None:
        """The columns of the cases, or of all the items of one list."""
        flat = self._flattened(owner, columns, count) if objects_in(self._plan, owner) else columns
        apart = {items.attribute.own_name: items for items in self._tables if items.attribute.owner is owner}
        for name in apart:
            if any(fold(column) == fold(name) for column in flat):
                raise RuleError(
                    msg("{name} is given twice: as a column, and as a table", name=name),
                    hint=msg("drop one of them"),
                )
        for name, attribute in match_keys(self._plan, [*flat, *apart], self._every_column, owner).items():
            if not attribute.items:
                self.cases.columns.append((attribute.slot, flat[name]))
            elif name in apart:
                self._add_table(attribute.items, flat, count)
            else:
                self._add_nested(attribute.items, _cells(flat[name], name))

    def _flattened(self, owner: ItemList | None, columns: dict[str, Any], count: int) -> dict[str, Any]:
        """With a column for each path into the objects that the rules read."""
        objects, attributes = objects_in(self._plan, owner), self._plan.givable(owner)
        flat: dict[str, Any] = {}
        waiting, empty = list(columns.items()), []
        for name, column in waiting:
            if inner := objects.get(fold(name)):
                cells = _cells(column, name)
                fields, plain = _fields(cells), _plain_values(cells)
                if plain and must_be_object(name, attributes, (other for other, _ in waiting)):
                    self._refuse(owner, list(plain), partial(_not_an_object, owner, name, inner))
                    plain = {}
                waiting += ((f"{name}.{key}", each) for key, each in fields.items())
                if fields and not plain:
                    continue
                column = [*map(plain.get, range(count))] if fields else column
                empty += [] if plain else [f"{fold(name)}."]
            if name in flat:
                raise RuleError(
                    msg("{name} is given twice: as a column, and inside an object", name=name),
                    hint=msg("drop one of them"),
                )
            flat[name] = column
        # A column with no objects in it stands for all their fields.
        inside = (a.own_name for a in attributes if fold(a.own_name).startswith(tuple(empty)))
        return flat | {name: _nulls(count) for name in inside if fold(name) not in map(fold, flat)}

    def _note_lengths(self, items: ItemList, lengths: pl.Series) -> int:
        self.cases.columns.append((items.attribute.slot, lengths))
        starts = self.cases.starts[items] = starts_of(lengths.fill_null(0).to_numpy())
        return int(starts[-1])

    def _refuse(
        self, owner: ItemList | None, numbers: Any, error: Callable[[int, list[int]], RuleError]
    ) -> None:
        if len(numbers):
            self.cases.faults.append(self.cases.by_case(owner, np.asarray(numbers), error))

    def _add_nested(self, items: ItemList, cells: pl.Series | list[Any]) -> None:
        attribute = items.attribute
        inner: pl.Series | list[Any]
        if isinstance(cells, pl.Series) and cells.dtype == pl.List:
            lengths = cells.list.len()
            inner = (cells if lengths.fill_null(0).min() else cells.filter(lengths > 0)).explode()
            inner = inner if len(cells) else pl.Series(dtype=cells.dtype.inner)  # type: ignore[attr-defined]
        else:
            given = [each if isinstance(each, list | tuple) else native(each) for each in cells]
            lists = [each if isinstance(each, list | tuple) else None for each in given]
            self._refuse(
                attribute.owner,
                [at for at, each in enumerate(given) if each is not lists[at]],
                lambda at, places: not_a_list(path_of(attribute, places), attribute, given[at]),
            )
            lengths = pl.Series([None if each is None else len(each) for each in lists], dtype=pl.UInt32)
            inner = [item for each in lists for item in each or ()]
        count, own = self._note_lengths(items, lengths), self._plan.givable(items)
        if plain := next((each for each in own if not each.key), None):
            self.cases.columns.append((plain.slot, inner))
            return
        if any(each.needs_column for each in own) and not (
            isinstance(inner, pl.Series) and inner.dtype == pl.Struct
        ):
            singles = [at for at, each in enumerate(inner) if type(each) is not dict and _is_single(each)]
            self._refuse(
                items, singles, lambda _, places: not_an_item(item_path(items, places), attribute, own[0])
            )
        self._add(items, _fields(inner) or {each.own_name: _nulls(count) for each in own}, count)

    def _add_table(self, items: ItemList, holders: dict[str, Any], holder_count: int) -> None:
        name, table = self._tables[items]
        columns, count = _columns_of(table)
        key = self._key.get(name) if isinstance(self._key, Mapping) else self._key
        names = [key] if isinstance(key, str) else list(key or ())
        if not names and holder_count != 1:
            raise RuleError(
                msg("the rows of {name} need a key", name=name),
                hint=msg('name the column that both tables have: key="…"'),
            )
        lengths, order = pl.Series([count]), None
        if names:
            theirs, ours = (
                _key_columns(each, names, where)
                for each, where in ((holders, msg("the table")), (columns, name))
            )
            lengths, order = _tied(theirs, ours, name)

            def repeated(at: int, places: list[int]) -> RuleError:
                message = msg(
                    "{key} is in more than one row, so the rows of {name} cannot be tied to one",
                    key=_key_text(theirs, at),
                    name=name,
                )
                return RuleError(message)

            if theirs.n_unique() < holder_count:
                self._refuse(
                    items.attribute.owner,
                    (theirs.is_duplicated() & lengths.is_not_null()).arg_true(),
                    repeated,
                )
        if order is not None:
            columns = {label: _gathered(_cells(column, label), order) for label, column in columns.items()}
        self._note_lengths(items, lengths)
        if plain := next((each for each in self._plan.givable(items) if not each.key), None):
            self.cases.columns.append((plain.slot, columns[_column_named(columns, plain.name, name)]))
        else:
            self._add(items, columns, count)


def _columns_of(table: Any) -> tuple[dict[str, Any], int]:
    return own_columns(table if column_names(table) is not None else to_polars(table))


def _cells(column: Any, name: str) -> pl.Series | list[Any]:
    """A series if the column has one type, and else its Python objects."""
    if isinstance(column, list | tuple):
        return list(column)
    if isinstance(column, pl.Series):
        return (
            column.to_list()
            if column.dtype == pl.Object
            else column.arr.to_list()
            if column.dtype == pl.Array
            else column
        )
    if isinstance(getattr(column, "dtype", None), np.dtype) and column.dtype == object:
        return list(column)
    return _cells(to_series(column, name), name)


def _fields(cells: pl.Series | list[Any]) -> dict[str, Any]:
    if isinstance(cells, pl.Series):
        return cells.struct.unnest().to_dict() if cells.dtype == pl.Struct else {}
    objects = [each if type(each) is dict else as_mapping(each) or {} for each in cells]
    keys = dict.fromkeys(key for each in objects for key in each)
    return {str(key): [each.get(key) for each in objects] for key in keys}


def _is_single(item: Any) -> bool:
    return as_mapping(item) is None and native(item) is not None


def _plain_values(cells: pl.Series | list[Any]) -> dict[int, Any]:
    """By row, the cells that are neither objects nor missing."""
    if isinstance(cells, pl.Series):
        cells = [] if cells.dtype == pl.Struct or not cells.count() else cells.to_list()
    return {at: each for at, each in enumerate(cells) if type(each) is not dict and is_plain_value(each)}


def _not_an_object(
    owner: ItemList | None, name: str, inside: Attribute, _: int, places: list[int]
) -> RuleError:
    return not_an_object(f"{item_path(owner, places)}.{name}" if owner else name, inside)


def _nulls(count: int) -> pl.Series:
    return pl.repeat(None, count, eager=True)


def _gathered(cells: pl.Series | list[Any], order: Array) -> pl.Series | list[Any]:
    return cells.gather(order) if isinstance(cells, pl.Series) else [cells[at] for at in order.tolist()]


def _column_named(columns: dict[str, Any], name: str, where: str) -> str:
    found = name if name in columns else next((each for each in columns if fold(each) == fold(name)), None)
    if found is None:
        raise RuleError(
            msg("{where} has no column {name}", where=where, name=name), hint=did_you_mean(name, columns)
        )
    return found


def _key_columns(columns: dict[str, Any], names: list[str], where: str) -> pl.DataFrame:
    return pl.DataFrame([to_series(columns[_column_named(columns, name, where)], name) for name in names])


def _key_text(keys: pl.DataFrame, row: int) -> str:
    return ", ".join(
        msg("{each} {row}", each=each.name, row=as_text(each.slice(row, 1))[0] or msg("blank"))
        for each in keys
    )


def _tied(holders: pl.DataFrame, rows: pl.DataFrame, name: str) -> tuple[pl.Series, Array | None]:
    """How many rows each holder has, null if it has no key; and the rows in their holders' order, if that differs."""
    # A holder's rows mostly stand together, so only the first of each run is looked up.
    changes = pl.any_horizontal(pl.all().ne_missing(pl.all().shift()), pl.int_range(pl.len()) == 0)
    firsts = rows.select(changes.arg_true()).to_series().to_numpy().astype(np.intp)
    pairs = zip(holders, rows[firsts], strict=True)
    alike = [(a, b) if a.dtype == b.dtype else (as_text(a), as_text(b)) for a, b in pairs]
    theirs, ours = (pl.DataFrame({str(at): pair[side] for at, pair in enumerate(alike)}) for side in (0, 1))
    keyed = theirs.select(pl.all_horizontal(pl.all().is_not_null())).to_series()
    if keyed.all() and theirs.equals(ours):
        return pl.Series(np.diff(firsts, append=rows.height)), None
    numbered = theirs.with_row_index("holder").unique(theirs.columns, keep="first")
    found = ours.join(numbered, on=theirs.columns, how="left", maintain_order="left")["holder"]
    if found.has_nulls():
        row = int(firsts[found.is_null().arg_true()[0]])
        raise RuleError(
            msg("no case has {key}", key=_key_text(rows, row)),
            place=msg("{name}, row {row}", name=name, row=row + 1),
            hint=msg("add it, or drop the row"),
        )
    holder_of = np.repeat(found.to_numpy(), np.diff(firsts, append=rows.height))
    lengths = pl.Series(np.bincount(holder_of, minlength=holders.height)).set(~keyed, None)
    return lengths, None if found.is_sorted() else np.argsort(holder_of, kind="stable")
