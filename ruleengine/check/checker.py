"""`check`: asks each question of each rule, and gathers the findings."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import get_args

from ruleengine import progress
from ruleengine.check.bands import band_faults
from ruleengine.check.conflicts import Conflicts
from ruleengine.check.dead_rules import DeadRules
from ruleengine.check.gaps import gap, undefined
from ruleengine.check.limits import OUT_OF_TIME, Clock, Undecided
from ruleengine.check.lints import lints
from ruleengine.check.lists import MOST_ITEMS, checked_items, crosses_items
from ruleengine.check.lookups import lookup_faults
from ruleengine.check.open_kinds import variants
from ruleengine.check.prover import Prover, needing_conclusions, overridable, plan_for
from ruleengine.check.reports import Finding, FindingKind, listed
from ruleengine.check.search.finder import NOT_WORKED_OUT
from ruleengine.check.symbolic.items import rows
from ruleengine.language.ast import RuleSet, Strategy
from ruleengine.language.messages import msg
from ruleengine.language.parser import collector_paused
from ruleengine.plan.model import Plan, Position, Step


@collector_paused()
def check(rules: RuleSet, *, time_limit: float | None = 60, items: int = MOST_ITEMS) -> list[Finding]:
    """The faults of a ruleset, the gravest kinds first. An empty list is a proof that it has none.

    Args:
        rules: The ruleset.
        time_limit: The most seconds to spend, or None for no limit.
        items: The longest list of items to try. Where a result depends on several items, the proof goes that far.

    Example:
        >>> from ruleengine import parse
        >>> from ruleengine.check import check
        >>> [finding.kind for finding in check(parse("IF age < 25 THEN risk IS high"))]
        ['gap']
    """
    clock, plan = Clock(time_limit), plan_for(rules)
    checker, crosses = _Checker(rules), crosses_items(plan)
    items = checked_items(items) if crosses else 1
    found: list[Finding] | None = None
    with checker.asking("anything", range(len(rules))):
        for (variant,) in variants(plan):
            more = checker.examine(prover := Prover(variant, clock, items=items))
            for focus in range(1, _places(prover, items)):
                more = _combined(more, checker.examine(Prover(variant, clock, items=items, focus=focus)))
            if crosses and any(finding.kind in _DEAD for finding in more):
                more = checker.for_any_length(more, variant, clock)
            if (names := overridable(variant)) and any(finding.kind in _IDLE for finding in more):
                more = checker.qualified(more, Prover(variant, clock, overrides=True, items=None), names)
            found = more if found is None else _combined(found, more)
    order = get_args(FindingKind)
    findings = [*lints(plan), *lookup_faults(plan), *(found or ()), *checker.open_questions()]
    return sorted(findings, key=lambda finding: order.index(finding.kind))


# The kinds which claim that something never matters, from the strongest claim to the weakest.
_DEAD = ("impossible", "shadowed")
_IDLE = (*_DEAD, "redundant")


def _places(prover: Prover, items: int) -> int:
    """How many items of a list must be looked at in turn. Given ones are alike, unless their order counts."""
    runs, plan = prover.runs, prover.plan
    ordered = any(isinstance(attribute.stands_for, Position) for attribute in plan.slots)
    owners = {each for each in plan.concluded if each.owner}
    made = (
        len(rows(runs.mapper, runs.core.chain_of(each))) for each in owners if each.owner and each.owner.made
    )
    return max([items if ordered and owners else 1, *made])


def _is_of_a_test(finding: Finding) -> bool:
    return finding.message.startswith("the test")


def _subject(finding: Finding) -> object:
    if finding.kind not in _IDLE:
        return finding.kind, finding.rules, finding.attribute
    return finding.rules[0], _is_of_a_test(finding) and finding.message.partition(" adds nothing")[0]


def _combined(first: list[Finding], second: list[Finding]) -> list[Finding]:
    """Joins the findings for two kinds of input. A fault in either counts, but a rule is idle only if it is in both."""
    known, others = set(map(_subject, first)), {_subject(finding): finding for finding in second}
    kept = [
        max(own, others[_subject(own)], key=lambda one: _IDLE.index(one.kind)) if own.kind in _IDLE else own
        for own in first
        if own.kind not in _IDLE or _subject(own) in others
    ]
    return kept + [new for new in second if new.kind not in _IDLE and _subject(new) not in known]


class _Checker:
    def __init__(self, rules: RuleSet) -> None:
        self._rules, self._names = rules, rules.names
        self.findings: list[Finding] = []
        self._open: dict[tuple[str, str | None], dict[int, list[str]]] = defaultdict(
            lambda: defaultdict(list)
        )

    @contextmanager
    def asking(self, question: str, rules: Iterable[int]) -> Iterator[None]:
        try:
            yield
        except Undecided as doubt:
            for rule in rules:
                self._open[doubt.reason, doubt.hint][rule].append(question)

    def examine(self, prover: Prover) -> list[Finding]:
        self.findings = []
        dead_rules, conflicts = DeadRules(prover), Conflicts(prover)
        count = len(self._rules)
        steps = set(needing_conclusions(prover.plan))
        with progress.task(msg("Checking"), count + len(steps)) as advance:
            lacking: set[int] = set()
            for step in prover.plan.steps:
                slots = {attribute.slot for attribute in step.attributes}
                # One item's gap spreads to every total, so with lists only the first is reported.
                if prover.plan.lists and any(lacking.intersection(branch.needs) for branch in step.branches):
                    lacking |= slots
                elif isinstance(step, Step) and step in steps:
                    with self.asking(
                        msg("whether {attribute} has a gap", attribute=step.attribute.name),
                        (b.rule for b in step.branches),
                    ):
                        self.findings += (found := list(gap(prover, step)))
                        lacking |= slots if found else set()
                advance(int(step in steps))
            for each in prover.plan.steps:
                if isinstance(each, Step) and each.strategy is Strategy.SUM:
                    with self.asking(
                        msg("whether its bands meet"), (branch.rule for branch in each.ordinary)
                    ):
                        self.findings += band_faults(prover, each)
            for rule in range(count):
                with self.asking("anything", [rule]):
                    prover.clock.tick()
                    self._examine_rule(prover, dead_rules, conflicts, rule)
                advance(1)
        return self.findings + self._redundant(dead_rules)

    def _redundant(self, dead_rules: DeadRules) -> list[Finding]:
        findings: list[Finding] = []
        with self.asking(msg("whether it needs each test"), dead_rules.with_needless_tests):
            findings += dead_rules.needless_tests()
        for rule in dead_rules.doubtful():
            with self.asking(msg("whether it is needed"), [rule]):
                findings += dead_rules.redundant(rule)
        return findings

    def for_any_length(self, findings: list[Finding], plan: Plan, clock: Clock) -> list[Finding]:
        """Without the rules that only seem dead because lists were short."""
        dead = set()
        with suppress(Undecided):
            dead_rules = DeadRules(Prover(plan, clock, items=None))
            for each in (each for each in findings if each.kind in _DEAD):
                if not (dead_rules.can_hold if each.kind == "impossible" else dead_rules.can_fire)(
                    self._names.index(each.rules[0])
                ):
                    dead.add(each.rules[0])
        return [each for each in findings if each.kind not in _DEAD or each.rules[0] in dead]

    def qualified(self, findings: list[Finding], prover: Prover, names: list[str]) -> list[Finding]:
        """The findings, each saying so if it is not proven for records that give a conclusion's value."""
        dead_rules, position = DeadRules(prover), {name: rule for rule, name in enumerate(self._names)}
        claims: set[tuple[str, object]] = set()
        for kind, rule, of_a_test in dict.fromkeys(
            (each.kind, position[each.rules[0]], _is_of_a_test(each))
            for each in findings
            if each.kind in _IDLE
        ):
            with suppress(Undecided):
                if kind == "redundant":
                    (dead_rules.note_needless_tests if of_a_test else dead_rules.note_if_removable)(rule)
                elif not (dead_rules.can_hold if kind == "impossible" else dead_rules.can_fire)(rule):
                    claims.add((kind, (self._names[rule], False)))
        with suppress(Undecided):
            claims |= {("redundant", _subject(finding)) for finding in dead_rules.needless_tests()}
            claims |= {
                ("redundant", (self._names[r], False)) for r in dead_rules.doubtful() if dead_rules.can_go(r)
            }
        return [
            replace(
                each,
                message=msg(
                    "{message}, unless {names} is given", message=each.message, names=listed(names, "or")
                ),
            )
            if each.kind in _IDLE and (each.kind, _subject(each)) not in claims
            else each
            for each in findings
        ]

    def _examine_rule(self, prover: Prover, dead_rules: DeadRules, conflicts: Conflicts, rule: int) -> None:
        def ask(question: str, answer: Callable[[int], Iterable[Finding]]) -> bool:
            before = len(self.findings)
            with self.asking(question, [rule]):
                self.findings += answer(rule)
            return len(self.findings) > before

        if any(prover.runs.is_approximate(branch) for branch in prover.runs.branches_of[rule]):
            self._open[NOT_WORKED_OUT, None][rule].append("anything")
            return
        ask(msg("whether its arithmetic can fail"), lambda rule: undefined(prover, rule))
        if ask(msg("whether it can hold"), dead_rules.impossible):
            return
        # Under `unica` the run stops with an error, which says more than that the rule never fires.
        stops = ask(msg("whether it conflicts"), conflicts.errors)
        stops |= ask(msg("whether its matches agree"), conflicts.matches)
        if not stops and ask(msg("whether it can fire"), dead_rules.shadowed):
            return
        fires = not stops and not self._is_open(rule, msg("whether it can fire"))
        ask(msg("whether it conflicts"), conflicts.conflicts)
        ask(msg("whether it can win only in part"), conflicts.splits)
        with self.asking(msg("whether it needs each test"), [rule]):
            dead_rules.note_needless_tests(rule)
        if fires:
            with self.asking(msg("whether it is needed"), [rule]):
                dead_rules.note_if_removable(rule)

    def _is_open(self, rule: int, question: str) -> bool:
        return any(question in questions.get(rule, ()) for questions in self._open.values())

    def open_questions(self) -> list[Finding]:
        findings = []
        for (reason, hint), questions in self._open.items():
            together = reason in (OUT_OF_TIME, NOT_WORKED_OUT) or any(
                "anything" in each for each in questions.values()
            )
            for rules in [sorted(questions)] if together else [[rule] for rule in sorted(questions)]:
                names = [self._names[rule] for rule in rules]
                asked = (
                    ""
                    if together
                    else msg(" ({questions})", questions=listed(dict.fromkeys(questions[rules[0]])))
                )
                message = (
                    msg(
                        "rules {names} could not be settled{asked}: {reason}",
                        names=listed(names),
                        asked=asked,
                        reason=reason,
                    )
                    if len(names) > 1
                    else msg(
                        "rule {names} could not be settled{asked}: {reason}",
                        names=listed(names),
                        asked=asked,
                        reason=reason,
                    )
                )
                places = tuple(place for rule in rules if (place := self._rules.rules[rule].place))
                findings.append(Finding("undecided", message, tuple(names), places, hint=hint))
        return findings
