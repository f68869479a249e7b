"""`simplify`: drops dead rules and needless tests, and merges neighbours, proving each edit first."""

from __future__ import annotations

import gc
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice, permutations
from typing import Any

from ruleengine import progress
from ruleengine.check import figures
from ruleengine.check.clauses import Clause, clause_of, joined
from ruleengine.check.editor import Editor, RuleEdits
from ruleengine.check.limits import Clock, Undecided
from ruleengine.check.open_kinds import variants
from ruleengine.check.probabilities import ProbabilityGuard
from ruleengine.check.prover import Prover, plan_for
from ruleengine.check.shape import same_shape
from ruleengine.check.symbolic.logic import FALSE, TRUE, Node
from ruleengine.language import ast
from ruleengine.language.messages import msg, translated
from ruleengine.language.parser import collector_paused
from ruleengine.plan import model, walks
from ruleengine.plan.model import Cycle


@collector_paused()
def simplify(rules: ast.RuleSet, *, probabilities: bool = True, time_limit: float | None = 60) -> ast.RuleSet:
    """A shorter ruleset that gives the same results. Rules that stay keep their place in the file.

    Args:
        rules: The ruleset.
        probabilities: Whether the probabilities of classes must stay too. If not, learned rules get much shorter.
        time_limit: The most seconds to spend, or None for no limit.

    Example:
        >>> from ruleengine import parse
        >>> from ruleengine.check import simplify
        >>> print(simplify(parse("IF age < 25 AND age < 30 THEN young")), end="")
        IF age < 25 THEN young
    """
    clock, plan = Clock(time_limit), plan_for(rules)
    with suppress(Undecided):
        while True:
            (first,), *others = islice(variants(plan), 2)
            prover = Prover(first, clock, overrides=True, items=None)
            shorter = _Pass(prover, probabilities, thorough=bool(others)).run()
            if shorter is not plan.rules and not others and not same_shape(plan, shorter):
                shorter = _Pass(prover, probabilities, thorough=True).run()
            if shorter is plan.rules:
                break
            plan = plan_for(shorter)
            del prover
            gc.collect(1)
    if clock.left <= 0:
        warnings.warn(
            translated(msg("the time limit was reached, so the rules may simplify further")), stacklevel=3
        )
    return plan.rules


class _Pass:
    def __init__(self, prover: Prover, probabilities: bool, *, thorough: bool) -> None:
        self._prover, self._runs, self._values = prover, prover.runs, prover.values
        self._editor = Editor(prover, thorough=thorough)
        self._guard = ProbabilityGuard(prover) if probabilities else None
        self._rules = prover.plan.rules.rules
        self._clauses: dict[int, Clause | None] = {}
        self._widened: set[int] = set()
        for rule, branches in sorted(self._runs.branches_of.items()):
            if not any(map(self._runs.is_approximate, branches)):
                self._clauses[rule] = clause_of(branches[0], self._runs.step_of[branches[0]])

    def run(self) -> ast.RuleSet:
        with progress.task(msg("Simplifying"), 2 * len(self._clauses)) as advance, suppress(Undecided):
            # From the last, so that of two rules that do the same the first stays.
            for rule in reversed(list(self._clauses)):
                self._try({rule: None})
                advance(1)
            if not self._prover.plan.lists:
                self._merge_neighbours()
            for rule in list(self._clauses):
                self._shorten(rule)
                advance(1)
        if not self._editor.accepted:
            return self._prover.plan.rules
        shorter = self._editor.rules({})
        kept = (at for at in range(len(self._rules)) if self._editor.accepted.get(at, at) is not None)
        displaced = {rule for step in self._runs.settled for rule in self._displaced(step)}
        rules = (
            figures.without(rule, figures.COUNTED)
            if at in self._widened
            else figures.without(rule, figures.resting_on_others(rule) if at in displaced else ())
            for at, rule in zip(kept, shorter.rules, strict=True)
        )
        return replace(shorter, rules=tuple(rules))

    def _displaced(self, step: model.Step | Cycle) -> set[int]:
        """Rules with figures that count first matches, which may now be the first to match other rows."""
        values, clauses = self._values, self._clauses
        branches = sorted(step.branches, key=lambda branch: (branch.source.default, branch.position))
        kept = [branch for branch in branches if branch.rule in clauses]
        doubtful = {branch.rule for branch in kept if figures.resting_on_others(branch.source)}
        # The guard has proven that these still decide the same rows.
        doubtful = {rule for rule in doubtful if not self._counts_give_probability(rule)}
        if len(defaults := [branch.rule for branch in kept if branch.source.default]) > 1:
            doubtful -= {rule for rule in defaults if self._counts_decide(rule)}
        if self._prover.plan.lists:
            return doubtful
        with suppress(Undecided):
            before = values.firsts(self._holds(clause_of(branch, step)) for branch in branches if doubtful)
            after = values.firsts(
                self._holds(clauses[b.rule]) if b.rule in clauses else FALSE for b in branches if doubtful
            )
            for branch, old, new in zip(branches, before, after, strict=False):
                if branch.rule in doubtful and self._prover.finder.is_impossible(values.differ(old, new)):
                    doubtful.remove(branch.rule)
        return doubtful

    def _counts_decide(self, rule: int) -> bool:
        steps = (self._runs.step_of[branch] for branch in self._runs.branches_of[rule])
        return any(figures.counts_decide(self._rules[rule], step.strategy) for step in steps)

    def _counts_give_probability(self, rule: int) -> bool:
        return self._guard is not None and self._guard.reads_counts(rule)

    def _try(self, edits: RuleEdits) -> bool:
        self._prover.clock.tick()
        for rule, clause in edits.items():
            if (self._counts_decide(rule) or self._counts_give_probability(rule)) and self._widens(
                rule, clause
            ):
                return False
        try:
            if self._editor.matters(edits):
                return False
            if self._guard and self._guard.is_needed:
                if self._guard.moved_by(formulas := self._editor.as_formulas(edits)):
                    return False
                self._guard.accept(formulas)
        except Undecided:
            return False
        self._editor.accept(edits)
        for rule, clause in edits.items():
            if self._widens(rule, clause):
                self._widened.add(rule)
            if clause is None:
                del self._clauses[rule]
            else:
                self._clauses[rule] = clause
        return True

    def _widens(self, rule: int, clause: Clause | None) -> bool:
        if self._prover.plan.lists:
            return bool(clause)
        return bool(clause) and self._holds(clause) is not self._holds(self._clauses[rule])

    def _holds(self, clause: Clause | None) -> Node:
        return self._prover.holds(clause.planned) if clause else TRUE

    def _shorten(self, rule: int) -> None:
        needed: set[int] = set()
        while clause := self._clauses[rule]:
            for test, shorter in clause.shortenings():
                if id(test) not in needed and self._try({rule: shorter}):
                    break
                needed.add(id(test))
            else:
                return

    def _merge_neighbours(self) -> None:
        """Neighbours conclude the same, and differ only in what they ask of one attribute."""
        earlier: dict[tuple[Any, ...], list[int]] = defaultdict(list)
        for rule in list(self._clauses):
            while rule in self._clauses:
                others = (other for key in self._keys(rule) for other in earlier[key] if other != rule)
                merged = next(
                    (o for o in dict.fromkeys(others) if o in self._clauses and self._merge(o, rule)), None
                )
                for key in self._keys(rule) if merged is None else ():
                    earlier[key].append(rule)
                if merged is None:
                    break
                rule = min(merged, rule)

    def _keys(self, rule: int) -> Iterator[tuple[Any, ...]]:
        clause, source = self._clauses[rule], self._rules[rule]
        if clause is None or any(
            isinstance(self._runs.step_of[b], Cycle) for b in self._runs.branches_of[rule]
        ):
            return
        tests: dict[tuple[int, ...], list[Clause]] = defaultdict(list)
        for part in clause.conjuncts():
            tests[walks.slots_in(part.planned)].append(part)
        meanings = {slots: self._holds(joined(parts)) for slots, parts in tests.items()}
        for slots in (slots for slots in meanings if len(slots) == 1):
            rest = frozenset(meaning for other, meaning in meanings.items() if other != slots)
            yield source.conclusions, source.priority, source.because, figures.labels(source), slots, rest

    def _merge(self, one: int, other: int) -> bool:
        first, second = sorted((one, other))
        clauses = [clause for rule in (first, second) if (clause := self._clauses[rule])]
        sides = [[half for part in clause.conjuncts() for half in _halves(part)] for clause in clauses]
        wholes = list(map(self._holds, clauses))

        def is_shared(part: Clause, side: int) -> bool:
            return (
                self._values.unless(wholes[1 - side], self._holds(part)) is FALSE or part in sides[1 - side]
            )

        shared: list[Clause] = []
        for side in (0, 1):
            shared += [part for part in sides[side] if is_shared(part, side) and part not in shared]
        rest = [[part for part in sides[side] if not is_shared(part, side)] for side in (0, 1)]
        if len(rest[0]) == len(rest[1]) == 1 and (union := _union(rest[0][0], rest[1][0])):
            shared.insert(min(sides[0].index(rest[0][0]), len(shared)), union)
        return bool(shared) and self._try({first: joined(_rejoined(shared)), second: None})


def _halves(clause: Clause) -> list[Clause]:
    written, planned = clause.written, clause.planned
    if not isinstance(written, ast.Between) or not isinstance(planned, model.All):
        return [clause]
    ends = ast.Compare(written.subject, ">=", written.low), ast.Compare(written.subject, "<=", written.high)
    return list(map(Clause, ends, planned.parts))


def _rejoined(parts: list[Clause]) -> list[Clause]:
    """The parts, with each pair of closed bounds on one subject as an `ENTRE`."""
    for low, high in permutations(parts, 2):
        match low.written, high.written:
            case ast.Compare(subject, ">=", least), ast.Compare(other, "<=", most) if subject == other:
                both = Clause(ast.Between(subject, least, most), model.All((low.planned, high.planned)))
                return _rejoined([both if part is low else part for part in parts if part is not high])
    return parts


def _union(first: Clause, second: Clause) -> Clause | None:
    """One `EN` for two tests that each name values of the same attribute."""
    named = [_named_values(clause.written) for clause in (first, second)]
    if not (named[0] and named[1]) or walks.slots_in(first.planned) != walks.slots_in(second.planned):
        return None
    values = tuple(dict.fromkeys((*named[0].values, *named[1].values)))
    return Clause(ast.OneOf(named[0].subject, values), model.AnyOf((first.planned, second.planned)))


def _named_values(test: ast.Condition) -> ast.OneOf | None:
    if isinstance(test, ast.Compare) and test.operator in ("=", "is") and isinstance(test.right, ast.Value):
        test = ast.OneOf(test.left, (test.right,))
    return (
        test
        if isinstance(test, ast.OneOf) and isinstance(test.subject, ast.Attribute) and not test.negated
        else None
    )
