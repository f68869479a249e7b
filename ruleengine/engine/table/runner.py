"""Takes a caller's table through a plan, a chunk of rows to a thread."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property, lru_cache, partial
from operator import methodcaller
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ruleengine.core.lowering import Core
from ruleengine.core.nodes import Typed
from ruleengine.data.frames import to_series
from ruleengine.engine.faults import RowError
from ruleengine.engine.table.bits import Array
from ruleengine.engine.table.cases import CaseReader, Cases, Key
from ruleengine.engine.table.codebooks import Books
from ruleengine.engine.table.columns import (
    Cells,
    Faults,
    has_many_texts,
    only_matched,
    read_column,
    unmatched_merged,
)
from ruleengine.engine.table.comparisons import STRETCH_ROWS
from ruleengine.engine.table.inspection import Inspection
from ruleengine.engine.table.items import path_of
from ruleengine.engine.table.open_kinds import OpenColumn, joined, variants
from ruleengine.engine.table.output import Decided, assemble
from ruleengine.engine.table.program import TableProgram
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import changed, msg
from ruleengine.language.values import Kind, fold
from ruleengine.plan.build import plan_with_kinds
from ruleengine.plan.model import Attribute, ItemList, Plan
from ruleengine.threads import map_threads, thread_count

MOST_ROWS_AT_ONCE = 1 << 18
ROWS_WORTH_SHARING = 1 << 16
# Tables whose gaps lie in other columns each get a program of their own, up to this many.
MOST_SHAPES_OF_GAPS = 4
# The numbers in the whole table of some of its rows, and faults among those rows.
_Faults = tuple[range | Array, Faults]


class _Asked(NamedTuple):
    details: frozenset[str]
    # The attributes whose classes get a column each.
    classes: tuple[str, ...] = ()
    lists_details: bool = False


class _Variant:
    """A plan with no open kinds, and its programs."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._books = Books(word for a in (*plan.inputs, *plan.concluded) for word in a.vocabulary)
        tables = (column for items in plan.lists for column in (items.columns or {}).items())
        self._cells = {slot: self._books.array(plan.slots[slot], cells) for slot, cells in tables}
        # Texts are looked up by their folded forms.
        words = self._books.of(Typed(kind=Kind.TEXT))
        for word in words.labels[1:] if self._cells else ():
            words.code(fold(word))
        self._givable = frozenset(a.slot for a in plan.attributes if not a.owner or a.owner.is_given)
        self._shapes: set[frozenset[int]] = set()
        self._core = lru_cache(maxsize=8)(partial(Core, plan))
        self._program = lru_cache(maxsize=16)(self._compile)

    @cached_property
    def _only_matched(self) -> set[int]:
        return only_matched(self.plan)

    def _compile(self, complete: frozenset[int], absent: frozenset[int], asked: _Asked) -> TableProgram:
        return TableProgram(
            self._core(complete, absent), self._books, self._cells, asked.details, asked.classes
        )

    def _own(self, items: ItemList) -> ItemList:
        """This plan's list, for that of the plan whose kinds are open."""
        own = self.plan.slots[items.attribute.slot].items
        assert own
        return own

    def read(self, cases: Cases) -> tuple[Books, list[tuple[int, Cells]]]:
        plan, books = self.plan, Books(base=self._books)
        cases = replace(cases, starts={self._own(items): starts for items, starts in cases.starts.items()})

        def read(column: tuple[int, Any]) -> tuple[int, Cells]:
            attribute = plan.slots[column[0]]
            is_number = attribute.numeric and attribute.kind is Kind.NUMBER
            series = to_series(column[1], attribute.name, keep_nan=is_number, keep_mixed=True)
            if (
                attribute.kind is Kind.TEXT
                and has_many_texts(series)
                and attribute.slot in self._only_matched
            ):
                series = unmatched_merged(series, attribute)
            cells = read_column(series, attribute, books, plan.basket)
            if cells.faults and attribute.owner:
                numbers, error = cells.faults
                faults = cases.by_case(
                    attribute.owner, numbers, lambda at, places: _at_path(error(at), attribute, places)
                )
                cells = cells._replace(faults=faults)
            return attribute.slot, cells

        return books, map_threads(read, cases.columns, cases.size > ROWS_WORTH_SHARING)

    def decide(
        self, books: Books, read: list[tuple[int, Cells]], cases: Cases, asked: _Asked
    ) -> list[Decided]:
        given: dict[int, Array] = {}
        for slot, cells in read:  # A basket item may have two spellings.
            given[slot] = np.maximum(cells.values, given[slot]) if slot in given else cells.values
        complete = frozenset(slot for slot, cells in read if cells.complete)
        if complete not in self._shapes and len(self._shapes) >= MOST_SHAPES_OF_GAPS:
            complete = complete.intersection(*self._shapes)
        self._shapes = self._shapes | {complete}
        program = self._program(complete, self._givable.difference(given), asked)
        size = max(1, math.ceil(_even_share(cases.size) * cases.count / max(1, cases.size)))

        def decide(start: int) -> Decided:
            count = min(size, cases.count - start)
            spans: dict[ItemList | None, slice] = {None: slice(start, start + count)}
            starts = {}
            for items, whole in zip(map(self._own, cases.starts), cases.starts.values(), strict=True):
                holders = spans[items.attribute.owner]
                own = whole[holders.start : holders.stop + 1]
                spans[items], starts[items] = slice(own[0], own[-1]), own - own[0]
            inputs = {slot: values[spans[self.plan.slots[slot].owner]] for slot, values in given.items()}
            decided = program.run(books, inputs, starts, count)
            if asked.lists_details:
                decided.list_details(asked.details)
            return decided

        return map_threads(decide, range(0, max(cases.count, 1), size))


class TableRunner:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._variant = lru_cache(maxsize=64)(self._with_kinds)

    def _with_kinds(self, kinds: tuple[Kind, ...], given_slots: frozenset[int]) -> _Variant:
        return _Variant(plan_with_kinds(self._plan, kinds, set(given_slots)))

    def cases(self, frame: Any, lists: Mapping[str, Any] | None, key: Key, allow_missing: bool) -> Cases:
        return CaseReader(self._plan, frame, lists or {}, key, allow_missing).cases

    def run(
        self, like: Any, cases: Cases, details: Collection[str], classes: Sequence[str], marks_errors: bool
    ) -> Any:
        asked = _Asked(frozenset(details), tuple(classes), lists_details=True)
        parts, order, errors = self._decide(cases, asked, marks_errors)
        if order is None and any(column.has_instants for column in parts[0].columns.values()):
            order = np.arange(cases.count)  # All chunks must agree on whether they are in UTC.
        return assemble(
            like, parts if order is None else [_in_order(parts, order)], errors if marks_errors else None
        )

    def inspect(self, cases: Cases, classes: Sequence[str], held: bool) -> Inspection:
        details = frozenset(["fired", "undecided", *["held"] * held])
        parts, order, _ = self._decide(cases, _Asked(details, tuple(classes)), False)
        return Inspection(self._plan, parts, order)

    def _decide(
        self, cases: Cases, asked: _Asked, marks_errors: bool
    ) -> tuple[list[Decided], Array | None, dict[int, str]]:
        """What is kept of each chunk; each row's place among the chunks, if it moved; and the rows' errors."""
        open_columns: dict[int, OpenColumn] = {}
        for at, (slot, column) in enumerate(cases.columns):
            if (attribute := self._plan.slots[slot]).open_kind:
                series = to_series(column, attribute.name, keep_mixed=True)
                cases.columns[at] = (slot, series)
                open_columns[slot] = (
                    series,
                    partial(cases.of_items, attribute.owner) if attribute.owner else None,
                )
        found = variants(self._plan.open_groups, open_columns, cases.count)
        kept: list[Decided] = []
        faults: list[_Faults] = [(range(cases.count), fault) for fault in cases.faults]
        for kinds, rows in found:
            numbers = range(cases.count) if rows is None else rows
            own = cases if rows is None else cases.take(self._plan, rows)
            try:
                variant = self._variant(kinds, frozenset(open_columns))
            except RuleError as error:
                if not cases.count:
                    raise
                # The rules make no sense with these kinds, as when two dates are added.
                faults.append((numbers, (np.arange(len(numbers)), partial(_same_fault, error))))
                variant = self._variant(
                    tuple(group.kinds[0] for group in self._plan.open_groups), frozenset()
                )
            books, read = variant.read(own)
            faults += [(numbers, cells.faults) for _, cells in read if cells.faults and len(cells.faults[0])]
            if not marks_errors and rows is None:
                _raise_first(faults)
            for part in variant.decide(books, read, own, asked):
                faults += [(numbers, fault) for _, fault in sorted(part.faults.items())]
                numbers, part.faults = numbers[part.rows :], {}
                kept.append(part)
        if not marks_errors:
            _raise_first(faults)
        errors: dict[int, str] = {}
        for numbers, (bad_rows, fault) in reversed(faults):
            errors.update({int(numbers[row]): _in_one_line(fault(row)) for row in bad_rows.tolist()})
        moved = [rows for _, rows in found if rows is not None]
        return kept, np.concatenate(moved).argsort(kind="stable") if moved else None, errors


def _in_order(parts: list[Decided], order: Array) -> Decided:
    whole = copy(parts[0])
    whole.rows = len(order)
    whole.columns = {name: joined([part.columns[name] for part in parts], order) for name in whole.columns}
    whole.details = {
        name: pl.concat([part.details[name] for part in parts]).gather(order) for name in whole.details
    }
    return whole


def _at_path(error: RuleError, attribute: Attribute, places: list[int]) -> RuleError:
    fault = error.diagnostics[0]
    return RuleError(
        replace(
            fault,
            message=changed(
                fault.message, methodcaller("replace", attribute.name, path_of(attribute, places), 1)
            ),
        )
    )


def _same_fault(error: RuleError, row: int) -> RuleError:
    return error


def _even_share(rows: int) -> int:
    """A size of chunk that gives every thread as many rows, if there are enough to share."""
    most, threads = MOST_ROWS_AT_ONCE, thread_count() if rows > ROWS_WORTH_SHARING else 1
    chunks = threads * math.ceil(max(rows, 1) / (most * threads))
    return min(most, STRETCH_ROWS * math.ceil(max(rows, 1) / (chunks * STRETCH_ROWS)))


def _in_one_line(error: RuleError) -> str:
    fault = error.diagnostics[0]
    return msg("{message} ({hint})", message=fault.message, hint=fault.hint) if fault.hint else fault.message


def _raise_first(faults: list[_Faults]) -> None:
    if faults:
        numbers, (rows, fault) = min(faults, key=lambda entry: int(entry[0][entry[1][0][0]]))
        error: RuleError = fault(int(rows[0]))
        raise RowError(int(numbers[rows[0]]), error.diagnostics[0].message, error.diagnostics[0].hint)
