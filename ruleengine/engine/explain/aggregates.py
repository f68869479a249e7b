"""What went into an aggregate."""

from __future__ import annotations

from itertools import islice

from ruleengine.core.aggregates import counted
from ruleengine.core.evaluation import Evaluation
from ruleengine.core.reader import Reader
from ruleengine.engine.explain.events import Aggregated, Part
from ruleengine.engine.explain.evidence import Evidence, Names, match_of
from ruleengine.language.arithmetic import add_items
from ruleengine.language.ast import Reduction
from ruleengine.language.values import plain_number
from ruleengine.plan import model

MOST_PARTS_TOLD = 5


def aggregated(name: str, slot: int, reader: Reader, view: Evaluation, names: Names) -> Aggregated:
    aggregate, cell = reader.plan.slots[slot].stands_for, reader.cells[slot]
    assert isinstance(aggregate, model.Aggregate)
    way, *unknown = reader.ways(aggregate.over)
    counts, amount = counted(way, aggregate), way.reader.value(aggregate.value) if aggregate.value else None
    rows = list(view.rows(way.over, counts.holds))
    amounts = {row: row.value(amount) for row in rows} if amount else {}
    undecided = view.holds(cell.undecided)
    if undecided:
        unworkable = [row for row, own in amounts.items() if own is None]
        told = [*unworkable, *islice(view.rows(way.over, counts.in_doubt), MOST_PARTS_TOLD)]
    elif aggregate.reduction in (Reduction.MIN, Reduction.MAX):
        told = [row for row in rows if amounts[row] == view.value(cell.value)][:1]
    else:
        told = sorted(rows, key=lambda row: -abs(amounts[row])) if amount else rows

    def part(row: Evaluation) -> Part:
        evidence = Evidence(way.reader, row, names)
        tests = [
            test for each in (aggregate.where, aggregate.test) if each for test in evidence.weigh(each)[1]
        ]
        items, table_rows = match_of(row, way.over)
        value, read = (
            (row.seen(amount), evidence.seen(aggregate.value)) if amount and aggregate.value else (None, {})
        )
        return Part(items, () if undecided else table_rows, value, tuple(tests), read)

    others = [amounts[row] for row in told[MOST_PARTS_TOLD:]] if amount and not undecided else []
    lists = (
        names.of(outside, row, listed)
        for each in unknown
        for row in islice(view.rows(each.over, each.applies), 1)
        for outside, listed in each.pending
    )
    return Aggregated(
        name,
        view.seen(cell.value),
        aggregate.reduction.value,
        aggregate.over[-1].items.attribute.own_name,
        len(rows),
        tuple(dict.fromkeys(map(part, told[:MOST_PARTS_TOLD]))),
        plain_number(add_items(others)) if others else None,
        undecided,
        tuple(lists),
    )
