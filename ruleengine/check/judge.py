"""Runs a test case, and says how its result differs from what it expects."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from ruleengine.check.cases import Case
from ruleengine.check.expectations import as_typed, concluded_attribute, expectation
from ruleengine.check.item_cases import item_faults
from ruleengine.check.outcome import Outcome
from ruleengine.check.reports import listed, spoken
from ruleengine.data.dates import DAY_FIRST, MONTH_FIRST, date_readings
from ruleengine.data.options import ReadOptions
from ruleengine.engine.engine import Engine
from ruleengine.engine.record.program import Program
from ruleengine.language.diagnostics import RuleError, did_you_mean
from ruleengine.language.messages import LANGUAGES, join_messages, msg, translated
from ruleengine.language.values import Language, fold
from ruleengine.plan.model import ItemList, Plan


@dataclass(frozen=True)
class Verdict:
    """The case passes if there are no `faults`. `fired` has the names of the rules that fired."""

    case: Case
    faults: list[str]
    explanation: str
    fired: list[str]


def _with_hint(error: RuleError) -> str:
    return join_messages("; ", filter(None, (error.diagnostics[0].message, error.diagnostics[0].hint)))


def _date_order(cases: Sequence[Case]) -> str | None:
    """The order of day and month, if the dates that can be read in just one way agree on it."""
    values = (
        value
        for case in cases
        for facts in (case.given, case.expected)
        if isinstance(facts, dict)
        for value in facts.values()
    )
    readings = map(date_readings, {value for value in values if isinstance(value, str)})
    orders = {DAY_FIRST if day else MONTH_FIRST for day, month in readings if bool(day) != bool(month)}
    return orders.pop() if len(orders) == 1 else None


def _items(plan: Plan, name: str) -> ItemList | None:
    attribute = plan.find(str(name))
    return attribute.items if attribute else None


class Judge:
    def __init__(self, engine: Engine, language: Language | None = None) -> None:
        self._engine, self._language = engine, language

    @cached_property
    def _program(self) -> Program:
        return Program(self._engine.plan)

    @cached_property
    def _names(self) -> dict[str, str]:
        return {fold(name): name for name in self._engine.rules.names}

    def _rule(self, name: str) -> str:
        if fold(name) not in self._names:
            raise RuleError(
                msg("there is no rule {name}", name=name), hint=did_you_mean(name, self._names.values())
            )
        return self._names[fold(name)]

    def verdicts(self, cases: Sequence[Case], options: ReadOptions) -> list[Verdict]:
        """Runs the cases of one file, and judges each."""
        options = replace(options, date_format=options.date_format or _date_order(cases))
        return [self._verdict(case, options) for case in cases]

    def _read(self, facts: dict[str, Any], options: ReadOptions) -> dict[str, Any]:
        plan = self._engine.plan
        return {
            name: value if _items(plan, name) else as_typed(plan, name, value, options)
            for name, value in facts.items()
        }

    def _verdict(self, case: Case, options: ReadOptions) -> Verdict:
        try:
            if isinstance(case.given, dict):
                case = replace(case, given=self._read(case.given, options))
            result = self._engine.run(case.given)
        except RuleError as error:
            reason = error.diagnostics[0].message
            as_expected = case.error is not None and any(
                fold(case.error) in fold(translated(reason, language)) for language in LANGUAGES
            )
            return Verdict(
                case,
                [] if as_expected else [msg("the run stopped: {error}", error=_with_hint(error))],
                "",
                [],
            )
        faults: list[tuple[str, str | None]] = []
        try:
            self._find_faults(replace(case, expected=self._read(case.expected, options)), faults, options)
        except RuleError as error:
            return Verdict(case, [_with_hint(error)], "", result.fired)
        # A subject of None asks to explain the whole decision. A fault in an item has the subject "" and gets no
        # explanation, as that of a whole list would be too long to help.
        subjects = list(dict.fromkeys(subject for _, subject in faults if subject != ""))
        reasons = (
            str(result.why(subject, self._language)) for subject in ([None] if None in subjects else subjects)
        )
        return Verdict(case, [fault for fault, _ in faults], "\n".join(reasons), result.fired)

    def _find_faults(self, case: Case, faults: list[tuple[str, str | None]], options: ReadOptions) -> None:
        facts = case.given if isinstance(case.given, dict) else dict.fromkeys(map(str, case.given), True)
        program = self._program.for_facts(facts) if self._engine.plan.open_groups else self._program
        outcome, plan = Outcome(program, facts), program.plan
        if case.error is not None:
            faults.append(
                (msg("expected an error about {error}, but there was none", error=case.error), None)
            )
        for name, value in case.expected.items():
            if items := _items(plan, name):
                name = items.attribute.name
                faults += (
                    (each, "")
                    for each in item_faults(plan, items, value, outcome.conclusions.get(name), name, options)
                )
                continue
            wanted = expectation(plan, name, value)
            if not wanted.is_exact(outcome):
                name = wanted.attribute.name
                got = (
                    msg("undecided")
                    if outcome.is_undecided(wanted.attribute)
                    else spoken(outcome.conclusions.get(name))
                )
                faults.append(
                    (
                        msg(
                            "{name}: expected {expected}, got {got}",
                            name=name,
                            expected=spoken(value),
                            got=got,
                        ),
                        name,
                    )
                )
        for attribute in (concluded_attribute(plan, name) for name in case.undecided):
            if not outcome.is_undecided(attribute):
                got = spoken(outcome.conclusions.get(attribute.name))
                faults.append(
                    (
                        msg("{attribute}: expected undecided, got {got}", attribute=attribute.name, got=got),
                        attribute.name,
                    )
                )
        fired = {branch.name for branch in outcome.fired}
        if idle := [name for name in map(self._rule, case.fired) if name not in fired]:
            faults.append((msg("expected {idle} to fire", idle=listed(idle)), None))
        if busy := [name for name in map(self._rule, case.not_fired) if name in fired]:
            faults.append((msg("expected {busy} not to fire", busy=listed(busy)), None))
