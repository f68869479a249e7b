"""Each strategy's choice among an attribute's rules, in SQL."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import groupby

from ruleengine.export.faults import inexpressible
from ruleengine.export.sql.cells import as_item, typed
from ruleengine.export.sql.query import Query, case, comment
from ruleengine.export.sql.terms import Primitives, Term, write
from ruleengine.language.ast import Strategy
from ruleengine.language.values import Kind
from ruleengine.plan.model import Attribute, Branch, Constant
from ruleengine.plan.operators import add

# Each of them is compared with every rule's value.
MOST_COMPUTED_VOTES = 50
_MOST_VOTES_IN_ONE_EXPRESSION = 50


@dataclass(slots=True)
class Arm:
    """A branch in SQL. `exact` is null only where it is in doubt, which never happens unless `doubtful`."""

    branch: Branch
    holds: str
    exact: str
    doubtful: bool
    value: str
    constant: bool
    remark: str

    def when(self, then: str, condition: str | None = None) -> str:
        arm = f"WHEN {condition or self.holds} THEN {then}"
        return f"{comment(self.remark)}\n      {arm}" if "\n" in arm else f"{arm} {comment(self.remark)}"

    def value_if_it_holds(self, value: str, otherwise: str) -> str:
        return value if self.holds == "TRUE" else f"CASE WHEN {self.holds} THEN {value} ELSE {otherwise} END"


@dataclass(frozen=True)
class Choice:
    """`value` is null where there is none. `blocked` holds where it is undecided, `fault` where rules clash."""

    value: str
    blocked: str | None
    fault: str | None = None


class Chooser:
    """`sure`, if given, is a test for rows in which no rule is in doubt or lacks its value."""

    def __init__(
        self, query: Query, primitives: Primitives, attribute: Attribute, arms: list[Arm], sure: str | None
    ) -> None:
        self._query, self._dialect, self._primitives = query, query.dialect, primitives
        self._attribute, self._sure = attribute, sure
        self._default = arms[-1] if arms and arms[-1].branch.source.default else None
        self._ordinary = arms[:-1] if self._default else arms

    def choose(self, strategy: Strategy) -> Choice:
        pools: dict[Strategy, Callable[[], str]] = {
            Strategy.VOTE: self._vote,
            Strategy.MAXIMUM: lambda: self._extreme(largest=True),
            Strategy.MINIMUM: lambda: self._extreme(largest=False),
            Strategy.SUM: self._sum,
            Strategy.ALL: self._all,
        }
        if strategy in pools and (self._ordinary or (strategy is Strategy.ALL and self._default)):
            return self._pooled(self._column("pooled", pools[strategy]()), strategy)
        if strategy is Strategy.SUM:
            return Choice(self._column("", self._typed("0")), None)
        choice = self._first()
        if strategy is Strategy.UNIQUE and len(self._ordinary) > 1:
            return replace(choice, fault=self._clash(choice.value))
        return choice

    def _column(self, about: str, text: str) -> str:
        return self._query.add(f"{self._attribute.name} {about}", text)

    def _typed(self, value: str) -> str:
        return typed(self._dialect, value, self._attribute.kind)

    def _first_value(self, arms: Sequence[str]) -> str:
        default = self._default
        if not arms:
            null = "CAST(NULL AS BOOLEAN)" if self._attribute.kind is Kind.BOOLEAN else "NULL"
            return self._typed(default.value if default else null)
        return self._typed(case(arms, f"{default.value} {comment(default.remark)}" if default else None))

    def _unless_blocked(self, value: str, arms: list[str], otherwise: str) -> Choice:
        sure = [f"WHEN {self._sure} THEN FALSE"] if self._sure else []
        blocked = self._column("undecided", case(sure + arms, otherwise))
        concluded = f"CASE WHEN NOT {blocked} THEN {value} END"
        return Choice(self._query.short(f"{self._attribute.name} concluded", concluded), blocked)

    def _first(self) -> Choice:
        ordinary, default = self._ordinary, self._default
        if len(ordinary) == 1 and ordinary[0].holds == "TRUE":
            self._default = default = ordinary[0]
            ordinary = []
        first = self._column("first", self._first_value([arm.when(arm.value) for arm in ordinary]))
        lacking = f"{first} IS NULL"
        if not any(arm.doubtful for arm in ordinary):
            risky = [arm for arm in (*ordinary, default) if arm and not arm.constant]
            if not risky or default:
                return Choice(first, lacking if risky else None)
        arms = []
        for arm in ordinary:
            # The first rule that holds gave the value, so a rule that differs from it is one in doubt.
            differs = f"({first} = {arm.value}) IS NOT TRUE"
            if arm.doubtful and arm.constant:
                arms.append(f"WHEN COALESCE({arm.exact}, {differs}) THEN {differs}")
                continue
            arms.append(f"WHEN {arm.holds} THEN {lacking}")
            if arm.doubtful:
                arms.append(f"WHEN ({arm.exact}) IS NULL AND {differs} THEN TRUE")
        return self._unless_blocked(first, arms, lacking if default else "FALSE")

    def _by_priority(self) -> list[Arm]:
        """The ordinary rules, each holding only if no rule of a higher priority does."""
        ordinary = self._ordinary
        levels = {priority: n for n, (priority, _) in enumerate(groupby(a.branch.priority for a in ordinary))}
        if len(levels) == 1:
            return ordinary
        top = self._column("priority", case(arm.when(str(levels[arm.branch.priority])) for arm in ordinary))
        return [
            replace(arm, holds=f"{top} = {levels[arm.branch.priority]} AND {arm.holds}") for arm in ordinary
        ]

    def _clash(self, value: str) -> str:
        arms = self._by_priority()
        return self._column(
            "clash", case(arm.when("TRUE", f"{arm.holds} AND {value} <> {arm.value}") for arm in arms)
        )

    def _pooled(self, value: str, strategy: Strategy) -> Choice:
        arms = []
        for arm in self._ordinary:
            if arm.doubtful:
                arms.append(f"WHEN ({arm.exact}) IS NULL THEN TRUE")
            if not arm.constant:
                arms.append(f"WHEN {arm.holds} AND {arm.value} IS NULL THEN TRUE")
        always = strategy is Strategy.SUM or (self._default and not self._default.constant)
        if not arms:
            return Choice(value, f"{value} IS NULL" if always else None)
        return self._unless_blocked(value, arms, f"{value} IS NULL" if always else "FALSE")

    def _greatest(self, terms: Sequence[str], largest: bool = True) -> Term:
        numbers = self._primitives.numbers
        return reduce(numbers.larger if largest else numbers.smaller, map(Term.of, terms))

    def _write(self, term: Term, about: str) -> str:
        return write(term, self._dialect, self._query, f"{self._attribute.name} {about}")

    def _extreme(self, largest: bool) -> str:
        if all(arm.constant for arm in self._ordinary):
            sign = -1 if largest else 1
            ranked = sorted(self._ordinary, key=lambda arm: (-arm.branch.priority, sign * _constant(arm)))
            return self._first_value([arm.when(arm.value) for arm in ranked])
        beyond = self._dialect.number(float("-inf" if largest else "inf"))
        values = [arm.value_if_it_holds(arm.value, beyond) for arm in self._by_priority()]
        best = f"NULLIF({self._write(self._greatest(values, largest), 'best')}, {beyond})"
        return self._typed(f"COALESCE({best}, {self._default.value})" if self._default else best)

    def _tally(self, terms: Sequence[str], repeatable: bool = True) -> Term:
        parts = [Term.of(term, repeatable) for term in terms]
        total: Term = self._primitives.tidied(add(self._primitives.numbers, parts, [False] * len(parts)))
        return total

    def _sum(self) -> str:
        terms = [self._typed(arm.value_if_it_holds(arm.value, "0")) for arm in self._ordinary]
        # Terms used twice get columns of their own while there are few.
        return self._write(self._tally(terms, len(terms) > 200), "sum")

    def _vote(self) -> str:
        dialect, arms = self._dialect, self._by_priority()
        computed = list({arm.value: arm for arm in arms if not arm.constant}.values())
        if len(computed) > MOST_COMPUTED_VOTES:
            doing = f"is one of over {MOST_COMPUTED_VOTES} that vote for a value that they work out"
            raise inexpressible("SQL", computed[MOST_COMPUTED_VOTES].branch, doing)
        columns = {arm.value: self._column("vote", self._typed(arm.value)) for arm in computed}
        voters: dict[str, list[tuple[Arm, str]]] = {arm.value: [] for arm in arms}
        for arm in arms:
            for value in voters if not arm.constant else (arm.value, *columns):
                same = (
                    ""
                    if value == arm.value
                    else f" AND {columns.get(arm.value, arm.value)} = {columns.get(value, value)}"
                )
                voters[value].append((arm, arm.holds + same))
        scores = {}
        for value, own in voters.items():
            weights = [
                dialect(
                    "as_number",
                    f"CASE WHEN {holds} THEN {dialect.number(float(arm.branch.weight))} ELSE 0 END",
                )
                for arm, holds in own
            ]
            if len(own) == 1:
                scores[value] = dialect.number(
                    add(self._primitives.numbers, [own[0][0].branch.weight], [False])
                )
            elif len(own) <= _MOST_VOTES_IN_ONE_EXPRESSION and len(voters) > _MOST_VOTES_IN_ONE_EXPRESSION:
                scores[value] = self._column("votes", write(self._tally(weights), dialect))
            else:
                scores[value] = self._column("votes", self._write(self._tally(weights), "votes"))
        nothing = dialect.number(float("-inf"))
        # A value that no rule votes for has no score, though its tally is 0.
        positive = {
            value
            for value, own in voters.items()
            if len(own) > 1 and all(a.branch.weight > 0 for a, _ in own)
        }
        if len(positive) == len(voters):
            standing = list(scores.values())
        else:
            standing = [arm.value_if_it_holds(scores[arm.value], nothing) for arm in arms]
        most = self._column(
            "most votes", dialect("as_number", self._write(self._greatest(standing), "most votes"))
        )
        return self._first_value(
            [
                arm.when(columns.get(arm.value, arm.value), f"{scores[arm.value]} = {most} AND {arm.holds}")
                for arm in arms
            ]
        )

    def _all(self) -> str:
        dialect, kind = self._dialect, self._attribute.kind

        def item(arm: Arm) -> str:
            value = arm.value if arm.constant else self._column("item", self._typed(arm.value))
            return (
                f"{comment(arm.remark)}\n      {arm.value_if_it_holds(as_item(dialect, value, kind), 'NULL')}"
            )

        lists = [
            dialect.distinct([f"\n      {item(arm)}" for arm in arms])
            for arms in (self._ordinary, [self._default] if self._default else [])
            if arms
        ]
        return f"COALESCE({', '.join(lists)})" if len(lists) > 1 else lists[0]


def _constant(arm: Arm) -> float:
    assert isinstance(arm.branch.value, Constant)
    return float(arm.branch.value.value)
