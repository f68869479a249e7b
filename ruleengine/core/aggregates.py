"""Aggregates, and the other hidden slots whose values are worked out from attributes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import assert_never

from ruleengine.core import make, nodes
from ruleengine.core.causes import Blame
from ruleengine.core.conditions import Cell, Verdict
from ruleengine.core.contest import NO_NUMBER
from ruleengine.core.make import all_of, any_of, exists, missing, negation, number, only_if, unless
from ruleengine.core.nodes import FALSE, TRUE, Arm, Condition, Value
from ruleengine.core.probabilities import probabilities
from ruleengine.core.reader import Reader, Way
from ruleengine.core.settled import Settled
from ruleengine.core.steps import SettledStep
from ruleengine.language.ast import Reduction
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.functions import FINISH
from ruleengine.language.messages import msg
from ruleengine.language.values import Kind
from ruleengine.plan import model
from ruleengine.plan.model import Attribute


def derive(step_of: Mapping[int, Settled], reader: Reader, attribute: Attribute) -> Cell:
    match hidden := attribute.stands_for:
        case model.Aggregate():
            return _aggregate(reader, attribute, hidden)
        case model.Size():
            return _size(reader, attribute, hidden.slot)
        case model.Probability():
            settled = step_of[reader.source(hidden.slot)[0]]
            if not isinstance(settled, SettledStep):
                raise RuleError(msg("an attribute in a cycle has no probability"), place=attribute.place)
            return _probability(reader, attribute, hidden, settled)
    raise AssertionError("a reader finds the other slots itself")


def _cell(
    reader: Reader, attribute: Attribute, value: Value, undecided: Condition, may_be_absent: bool
) -> Cell:
    undecided = reader.flag(f"{attribute.name} undecided", undecided)
    value = reader.named(attribute.name, only_if(negation(undecided), value))
    return Cell(value, undecided, unless(missing(value), undecided) if may_be_absent else FALSE, undecided)


def counted(way: Way, aggregate: model.Aggregate) -> Verdict:
    """Whether an item counts: it meets `DONDE` and, but for `todos`, the test; for `todos`, it breaks the test."""
    reader = way.reader
    where = reader.verdict(aggregate.where)
    test = reader.verdict(aggregate.test or model.ALWAYS)
    if aggregate.reduction is Reduction.ALL:
        broken = negation(test.may_hold)
        test = Verdict(broken, broken if test.holds is test.may_hold else negation(test.holds))
    kept = TRUE if aggregate.lone is None else negation(reader.cells[aggregate.lone].absent)
    holds = all_of(kept, where.holds, test.holds)
    sure = where.holds is where.may_hold and test.holds is test.may_hold
    return Verdict(holds, holds if sure else all_of(kept, where.may_hold, test.may_hold))


def _aggregate(reader: Reader, attribute: Attribute, aggregate: model.Aggregate) -> Cell:
    real, *unknown = reader.ways(aggregate.over)
    over, counts = real.over, counted(real, aggregate)
    part = real.reader.value(aggregate.value) if aggregate.value else number(1)
    doubt = any_of(*(exists(way.over, way.applies) for way in unknown), exists(over, counts.in_doubt))

    def pooled(what: str, pooling: nodes.Pooling, each: Value, empty: nodes.Constant) -> Value:
        return reader.named(
            f"{attribute.name} {what}", make.pool(pooling, [Arm(counts.holds, each, over)], empty)
        )

    unworkable = all_of(counts.holds, missing(part))
    overflows: Condition = FALSE
    match aggregate.reduction:
        case Reduction.ANY | Reduction.NONE | Reduction.ALL:
            found = reader.flag(f"{attribute.name} found", exists(over, counts.holds))
            yes, no = (
                make.constant(each is (aggregate.reduction is Reduction.ANY), Kind.BOOLEAN)
                for each in (True, False)
            )
            cell = _cell(
                reader, attribute, make.choose(found, yes, no), all_of(negation(found), doubt), False
            )
        case Reduction.SUM | Reduction.COUNT:
            total = pooled("total", "total", part, number(0))
            overflows = missing(total)
            cell = Cell(total, overflows, FALSE, overflows)
            if doubt is not FALSE:
                cell = _cell(reader, attribute, total, any_of(overflows, doubt), False)
        case Reduction.MEAN:
            total, count = (
                pooled("total", "total", part, number(0)),
                pooled("count", "total", number(1), NO_NUMBER),
            )
            overflows = missing(total)
            mean = make.apply(FINISH, make.multiply((total, count), (False, True)))
            cell = _cell(reader, attribute, mean, any_of(overflows, doubt), True)
        case Reduction.MIN | Reduction.MAX:
            best = pooled(
                "best", "least" if aggregate.reduction is Reduction.MIN else "greatest", part, make.null(part)
            )
            cell = _cell(
                reader, attribute, best, any_of(all_of(missing(best), exists(over, unworkable)), doubt), True
            )
        case _:
            assert_never(aggregate.reduction)

    def trace_causes(blame: Blame, when: Condition) -> None:
        when = all_of(when, cell.undecided) if when is TRUE or not isinstance(when, nodes.All) else when
        for way in unknown:
            blame.inside(way.over).pending_lists(way, when)
        inner, in_doubt = blame.inside(over), all_of(when, counts.in_doubt)
        for condition in filter(None, (aggregate.where, aggregate.test)):
            inner.condition(real.reader, aggregate.rule, condition, in_doubt)
        if aggregate.value:
            matters = all_of(when, counts.may_hold)
            inner.operands(real.reader, aggregate.rule, aggregate.value, matters, unworkable)
            if not part.nullable:
                blame.rule(aggregate.rule, all_of(when, overflows))

    cell.blame = trace_causes
    return cell


def _size(reader: Reader, attribute: Attribute, slot: int) -> Cell:
    listed = reader.cells[slot]
    size = make.length(listed.value) if listed.value.is_list else listed.value
    cell = _cell(reader, attribute, make.or_else(size, number(0)), listed.pending, False)
    cell.blame = lambda blame, when: blame.slot(reader, slot, when)
    return cell


def _probability(
    reader: Reader, attribute: Attribute, hidden: model.Probability, settled: SettledStep
) -> Cell:
    by_class = probabilities(settled, stated=bool(hidden.stated))
    chosen = [
        probability for value, probability in by_class.items() if (value in hidden.values) != hidden.negated
    ]
    total = make.add(chosen, [False] * len(chosen)) if len(chosen) > 1 else chosen[0] if chosen else number(0)
    home, at = settled.contest.reader, reader.source(hidden.slot)[1]
    value = home.named(attribute.name, total)
    undecided = home.flag(
        f"{attribute.name} undecided",
        unless(missing(value), settled.cells[settled.step.attribute.slot].absent),
    )
    cell = reader.moved(Cell(value, undecided, unless(missing(value), undecided), undecided), at)

    def trace_causes(blame: Blame, when: Condition) -> None:
        for slot in (hidden.slot, *hidden.stated):
            blame.slot(reader, slot, when)
        if at is None or at is at.items.frame:
            for contender in settled.contenders:
                blame.contender(contender, all_of(when, cell.undecided, contender.in_doubt))

    cell.blame = trace_causes
    return cell
