"""`diff` for rules about lists or tables. It compares what the two report, item by item."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from ruleengine.check.changes import value_changes
from ruleengine.check.limits import Clock, Undecided
from ruleengine.check.lists import name_at
from ruleengine.check.outcome import Outcome
from ruleengine.check.probabilities import probability_changes, probability_differences
from ruleengine.check.reports import Change, spoken
from ruleengine.check.run_formulas import Cell
from ruleengine.check.runs import Runs
from ruleengine.check.search.finder import Finder
from ruleengine.check.space import Facts, Space
from ruleengine.check.symbolic.items import Path, Row, rows
from ruleengine.check.symbolic.logic import FALSE, TRUE, Node
from ruleengine.check.symbolic.terms import Term
from ruleengine.check.symbolic.values import Values
from ruleengine.core import nodes
from ruleengine.core.lowering import Reported
from ruleengine.engine.record.program import Program
from ruleengine.language.messages import msg
from ruleengine.plan.model import Attribute, Branch, Plan

# For each attribute, by a name that does not depend on what its items are called: its cell in each item.
Report = dict[str, dict[Path, Cell]]


def wording(branch: Branch) -> tuple[Any, ...]:
    return branch.source.condition, branch.source.default, branch.priority, branch.conclusion


def _report(runs: Runs) -> Report:
    values, core = runs.values, runs.core
    report: Report = defaultdict(dict)

    def note(attribute: Attribute, value: nodes.Value | None, path: Path, choices: Sequence[Row]) -> None:
        """`choices` are the rows that may be the item at that path."""
        when = core.undecided.get(attribute, nodes.FALSE)
        undecided = values.any(*(values.all(row.exists, row.mapper.formula(when)) for row in choices))
        term = Term(FALSE, values.number(0.0))
        for row in choices if value else ():
            assert value
            term = runs.mapper.choices.choose(row.exists, row.mapper.term(value), term)
        report[name_at(attribute)][path] = Cell(
            term.known, term.value, FALSE, undecided, term.known, (), term.items
        )

    def gather(entries: Sequence[Reported], path: Path, choices: Sequence[Row]) -> None:
        for attribute, value, frame, fields in entries:
            note(attribute, value, path, choices)
            by_place: dict[int, list[Row]] = defaultdict(list)
            for outer in choices if frame else ():
                assert frame
                for place, row in _placed(values, rows(outer.mapper, (frame,)), frame):
                    by_place[place].append(row._replace(exists=values.all(outer.exists, row.exists)))
            for place, own in by_place.items():
                there = values.any(*(row.exists for row in own))
                report[f"{name_at(attribute)}[]"][*path, place] = Cell(
                    there, values.number(0.0), concluded=there
                )
                gather(fields, (*path, place), own)

    gather(core.report, (), [Row(TRUE, runs.mapper)])
    return report


def _placed(values: Values, found: Sequence[Row], frame: nodes.Frame) -> Iterator[tuple[int, Row]]:
    """Each row at each place that it can have. That of a new item depends on which others are made."""
    if not isinstance(frame.items, nodes.NewItems):
        yield from enumerate(found)
        return
    exactly = [TRUE]
    for row in found:
        yield from (
            (place, row._replace(exists=values.all(row.exists, so))) for place, so in enumerate(exactly)
        )
        pairs = zip([FALSE, *exactly], [*exactly, FALSE], strict=True)
        exactly = [values.either(row.exists, fewer, as_many) for fewer, as_many in pairs]


class ItemComparison:
    """With no number of `items`, lists have any length. It then has proofs, but no examples."""

    def __init__(
        self,
        old: Plan,
        new: Plan,
        clock: Clock,
        items: int | None,
        refusing: Sequence[int],
        *,
        overrides: bool,
    ) -> None:
        self._plans, self._refusing = (old, new), refusing
        values = self._values = Values(clock)
        self._space = Space(values, self._plans, overrides=overrides, items=items)
        self._runs = first, second = Runs(self._space, old), Runs(self._space, new)
        self._accepted = values.no(values.any(first.fails, second.fails))
        self._finder = Finder(self._space, first.aims | second.aims)

    @cached_property
    def _differences(self) -> dict[str, tuple[Node, Node]]:
        """For each attribute: when its value differs, and when it is undecided on one side only."""
        values, (old, new) = self._values, map(_report, self._runs)
        never, found = Cell(FALSE, values.number(0.0)), {}
        for name in {**new, **old}:
            pairs = [
                (old[name].get(at, never), new[name].get(at, never)) for at in {**old[name], **new[name]}
            ]
            pairs = [pair for pair in pairs if pair[0] != pair[1]]
            changed = values.any(*(change for pair in pairs for change in value_changes(values, *pair)))
            found[name] = changed, values.any(*(values.differ(a.undecided, b.undecided) for a, b in pairs))
        return found

    def _refused_by(self, side: int) -> Node:
        return self._values.unless(self._runs[side].fails, self._runs[1 - side].fails)

    def is_proven(self, probabilities: bool) -> bool:
        values, finder = self._values, self._finder
        questions = [values.all(self._accepted, each) for pair in self._differences.values() for each in pair]
        for _, differ in probability_differences(self._runs) if probabilities else ():
            questions.append(values.all(self._accepted, differ))
        questions += map(self._refused_by, self._refusing)
        return not any(map(finder.sampled, questions)) and all(map(finder.is_impossible, questions))

    @cached_property
    def _programs(self) -> list[Program]:
        return [Program(plan) for plan in self._plans]

    def _outcomes(self, facts: Facts) -> list[Outcome]:
        return [Outcome(program, facts) for program in self._programs]

    def changes(self) -> Iterator[Change]:
        """A change is reported at the first attribute that shows it, so later ones are asked about other inputs."""
        values, unchanged = self._values, self._accepted
        for name, (changed, stalled) in self._differences.items():
            try:
                complete = values.all(unchanged, changed, self._space.complete)
                found = list(self._changes_of(name, complete))
                if not found:
                    found += self._changes_of(name, values.all(unchanged, values.any(changed, stalled)))
                yield from found
                if found:
                    unchanged = values.unless(unchanged, values.any(changed, stalled))
            except Undecided as doubt:
                yield Change(
                    "undecided", msg("{name} may change: {reason}", name=name, reason=doubt.reason), name
                )
        for side in self._refusing:
            errors = [side == 0, side == 1]
            facts = self._finder.example(
                self._refused_by(side),
                lambda facts, errors=errors: [bool(each.error) for each in self._outcomes(facts)] == errors,  # type: ignore[misc]
            )
            if facts is not None:
                old, new = outcomes = self._outcomes(facts)
                message = msg(
                    "only the {side} rules stop with an error: {error}",
                    side=(msg("old"), msg("new"))[side],
                    error=outcomes[side].error,
                )
                yield Change("refused", message, None, facts, old.conclusions, new.conclusions)

    def probability_changes(self) -> Iterator[Change]:
        return probability_changes(self._runs, self._finder, self._accepted, self._outcomes)

    def _changes_of(self, name: str, formula: Node) -> Iterator[Change]:
        """One example, and one more for each edited rule that can show it."""
        if formula is FALSE:
            return
        own = [
            [b for b in runs.step_of if name_at(runs.plan.slots[b.slot]) == name.removesuffix("[]")]
            for runs in self._runs
        ]
        words = [set(map(wording, branches)) for branches in own]
        edited = [(side, b) for side in (0, 1) for b in own[side] if wording(b) not in words[1 - side]]
        seen: set[tuple[Any, ...]] = set()
        for side, branch in ((0, None), *edited):
            if branch and any(branch.name in rules[side] for rules in seen):
                continue
            fires = self._runs[side].fired[branch] if branch else TRUE
            facts = self._finder.example(
                self._values.all(formula, fires), lambda facts: bool(self._first(name, facts))
            )
            if facts is None and branch is None:
                return
            if facts is not None:
                outcomes = self._outcomes(facts)
                fired = [[b for b in outcomes[at].fired if b in own[at]] for at in (0, 1)]
                moved = [
                    [b for b in fired[at] if wording(b) not in map(wording, fired[1 - at])] for at in (0, 1)
                ]
                rules = tuple(
                    tuple(dict.fromkeys(b.name for b in each)) for each in (moved if any(moved) else fired)
                )
                if rules not in seen:
                    seen.add(rules)
                    old, new = (outcome.conclusions for outcome in outcomes)
                    yield Change(
                        "changed", self._first(name, facts), name, facts, old, new, rules[0], rules[1]
                    )

    def _first(self, name: str, facts: Facts) -> str:
        """The first place at which the attribute differs, in words; nothing if there is none."""
        outcomes = self._outcomes(facts)
        if any(outcome.error for outcome in outcomes):
            return ""
        old, new = (outcome.by_path() for outcome in outcomes)
        for path in {**old, **new}:
            if re.sub(r"\[\d+\]", "[]", path) == name and repr(old.get(path)) != repr(new.get(path)):
                return msg(
                    "{path} {old} → {new}", path=path, old=spoken(old.get(path)), new=spoken(new.get(path))
                )
        return ""
