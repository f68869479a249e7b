"""Test cases for a ruleset: their YAML file, and how each is judged."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import yaml

from ruleengine.check.expectations import as_typed, concluded_attribute, expectation
from ruleengine.check.item_cases import item_faults
from ruleengine.check.outcome import Outcome
from ruleengine.check.reports import listed, spoken
from ruleengine.data.dates import DAY_FIRST, MONTH_FIRST, date_readings
from ruleengine.data.formats.yaml import yaml_documents
from ruleengine.data.options import ReadOptions
from ruleengine.data.source import Origin, Source, Upload
from ruleengine.engine.engine import Engine
from ruleengine.engine.record.program import Program
from ruleengine.language.diagnostics import RuleError, did_you_mean
from ruleengine.language.messages import LANGUAGES, join_messages, msg, translated
from ruleengine.language.values import Language, fold
from ruleengine.plan.model import ItemList, Plan

_FIELDS = {
    "name": "name",
    "nombre": "name",
    "given": "given",
    "dado": "given",
    "expected": "expected",
    "esperado": "expected",
    "fired": "fired",
    "disparadas": "fired",
    "not_fired": "not_fired",
    "no_disparadas": "not_fired",
    "undecided": "undecided",
    "sin_decidir": "undecided",
    "error": "error",
}
_SHAPE = msg("a case is a list entry such as `- {{given: {{edad: 22}}, expected: {{riesgo: alto}}}}`")


@dataclass(frozen=True)
class Case:
    name: str
    given: dict[str, Any] | list[Any] = field(default_factory=dict)
    expected: dict[str, Any] = field(default_factory=dict)
    fired: Sequence[str] = ()
    not_fired: Sequence[str] = ()
    undecided: Sequence[str] = ()
    # Words of the error with which the run must stop.
    error: str | None = None


@dataclass(frozen=True)
class Verdict:
    """The case passes if there are no `faults`. `fired` has the names of the rules that fired."""

    case: Case
    faults: list[str]
    explanation: str
    fired: list[str]


def read_cases(file: Origin, path: str) -> list[Case]:
    """`path` is the name by which messages call the file."""
    is_empty = (
        not file.data if isinstance(file, Upload) else os.path.isfile(file) and not os.path.getsize(file)
    )
    documents = [] if is_empty else yaml_documents(Source(file))
    entries = [
        entry for document in documents for entry in (document if isinstance(document, list) else [document])
    ]
    if not entries:
        raise RuleError(msg("it holds no test case"), place=path, hint=_SHAPE)
    return [
        _case(entry, number, msg("{path}, case {number}", path=path, number=number))
        for number, entry in enumerate(entries, 1)
    ]


def _case(entry: Any, number: int, place: str) -> Case:
    if not isinstance(entry, dict):
        raise RuleError(msg("this is not a test case"), place=place, hint=_SHAPE)
    fields: dict[str, Any] = {}
    for key, value in entry.items():
        name = _FIELDS.get(fold(key).replace(" ", "_"))
        if name is None:
            raise RuleError(
                msg("a case has no field {key}", key=key),
                place=place,
                hint=did_you_mean(key, _FIELDS) or _SHAPE,
            )
        if name in fields:
            raise RuleError(msg("{name} is there twice", name=name), place=place)
        if value is not None:
            fields[name] = _field(name, value, place)
    if not any(fields.get(name) for name in fields.keys() - {"name", "given"}):
        raise RuleError(msg("this case expects nothing"), place=place, hint=_SHAPE)
    return Case(**{"name": msg("case {number}", number=number), **fields})


def _field(name: str, value: Any, place: str) -> Any:
    if name in ("given", "expected"):
        if isinstance(value, dict) or (name == "given" and isinstance(value, list)):
            return value
        raise RuleError(msg("{name} must map attributes to values", name=name), place=place, hint=_SHAPE)
    single = name in ("name", "error")
    words = value if isinstance(value, list) and not single else [value]
    if not all(isinstance(word, str) for word in words):
        raise RuleError(
            (
                msg("{name} must be text", name=name)
                if single
                else msg("{name} must be a list of names", name=name)
            ),
            place=place,
        )
    return value if single else words


def cases_text(cases: Sequence[Case]) -> str:
    """The cases as YAML, a line or so for each field."""
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)

    def flow(value: Any) -> str:
        text: str = yaml.dump(
            [value], Dumper=dumper, default_flow_style=True, allow_unicode=True, sort_keys=False, width=2**30
        )
        return text.strip()[1:-1]

    fields = (
        [f"{name}: {flow(value)}" for name, value in vars(case).items() if value or name == "given"]
        for case in cases
    )
    return "\n".join("- " + "\n  ".join(lines) + "\n" for lines in fields)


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
        # None stands for the whole decision, which explains each attribute too. A whole list's would bury the item.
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
                    "undecided"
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
