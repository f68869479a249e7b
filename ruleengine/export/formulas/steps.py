"""Each strategy's choice, and each update, as formulas."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from ruleengine.export.faults import inexpressible
from ruleengine.export.formulas.arithmetic import LARGEST
from ruleengine.export.formulas.conditions import Conditions, Slot
from ruleengine.language.ast import Strategy
from ruleengine.language.values import Kind
from ruleengine.plan import model
from ruleengine.plan.model import Attribute, Branch, Empty, Given, Plan, Scalar, Step
from ruleengine.plan.operators import FIRST_DAY, LAST_DAY
from ruleengine.plan.strategies import STRATEGIES


class Option(NamedTuple):
    branch: Branch
    holds: str
    may_hold: str
    value: str
    undefined: str


@dataclass(frozen=True)
class Outcome:
    slot: Slot
    # When the engine would raise an error, because rules disagree under `unica`.
    clash: str
    options: Sequence[Option]
    # It has a value unless it is undecided.
    total: bool = False


def expressible_steps(plan: Plan, target: str) -> Iterator[Step]:
    for step in plan.steps:
        if isinstance(step, model.Cycle):
            raise inexpressible(target, step.branches[0], "is part of a cycle")
        attribute, first = step.attribute, step.branches[0]
        for branch in step.branches:
            if any(
                plan.slots[slot].is_list and plan.slots[slot].given is Given.INPUT for slot in branch.reads
            ):
                raise inexpressible(target, branch, "reads a list that is given", "sql or python")
        if step.strategy is Strategy.NEAREST and step.ordinary:
            raise inexpressible(target, first, "is chosen by nearness")
        if step.strategy is Strategy.RECENCY:
            for branch in step.ordinary:
                if any(plan.slots[slot].deepest for slot in branch.reads):
                    raise inexpressible(target, branch, "is ranked by recency")
        if attribute.kind is None:
            other = next((each for each in step.branches if each.kind != first.kind), first)
            raise inexpressible(
                target, other, f"gives {attribute.name} a second kind of value", "sql or python"
            )
        if attribute.is_list and (attribute.given is Given.STANDS or step.updates):
            raise inexpressible(target, first, "concludes a list that may also be given")
        if attribute.is_list or step.strategy is Strategy.VOTE:
            for branch in step.ordinary + step.defaults[: attribute.is_list]:
                if not isinstance(branch.value, model.Constant):
                    doing = f"{'lists' if attribute.is_list else 'votes for'} a value that is not a constant"
                    raise inexpressible(target, branch, doing, "sql or python")
        yield step


def given_attributes(plan: Plan) -> list[Attribute]:
    """Those that a row may give: the inputs, and the attributes whose given value stands."""
    return list(
        dict.fromkeys([*plan.inputs, *(each for each in plan.concluded if each.given is Given.STANDS)])
    )


def constant_of(branch: Branch) -> Scalar | None:
    return branch.value.value if isinstance(branch.value, model.Constant) else None


class Steps:
    def __init__(self, conditions: Conditions) -> None:
        self._conditions, self._syntax = conditions, conditions.syntax

    def option(self, branch: Branch) -> Option:
        conditions = self._conditions
        value = conditions.value(branch.value, branch.kind, branch)
        verdict = conditions.verdict(branch.condition, branch)
        return Option(branch, *verdict, value, conditions.undefined(branch.value, value))

    def choose(self, step: Step, given: str | None) -> Outcome:
        """`given` is the field whose value stands in place of the rules' own."""
        syntax, attribute = self._syntax, step.attribute
        kind = attribute.kind or Kind.TEXT
        options = [self.option(branch) for branch in step.ordinary + step.defaults[:1]]
        ordinary, clash, members = options[: len(step.ordinary)], syntax.false, None
        value: str | None
        if attribute.is_list:
            value, members = self._list(ordinary, options[len(ordinary) :], kind)
            undecided = self._any_doubt(ordinary)
        elif STRATEGIES[step.strategy].pools and (options if step.strategy is Strategy.SUM else ordinary):
            value, undecided = self._pooled(step, ordinary, options[len(ordinary) :], kind)
        elif options:
            value, undecided, clash = self._first(options, kind, step.strategy is Strategy.UNIQUE)
        else:
            value, undecided = syntax.number(0) if step.strategy is Strategy.SUM else None, syntax.false
        total = step.strategy is Strategy.SUM or attribute.is_list
        total = total or any(each.holds == syntax.true for each in options)
        if attribute.empty is Empty.FALSE and not total:
            value = syntax.choose(syntax.missing(value), syntax.false, value) if value else syntax.false
            total = True
        if given is not None:
            absent = syntax.missing(given)
            value = syntax.choose(absent, value, given) if value else given
            undecided, clash = syntax.all(absent, undecided), syntax.all(absent, clash)
        value = value or syntax.nothing(kind)
        undecided = syntax.define("undecided", undecided)
        value = syntax.choose(undecided, None, value)
        value = syntax.define("value", value, Kind.TEXT if attribute.is_list else kind)
        slot = Slot(value, undecided, not total or undecided != syntax.false, members)
        return Outcome(slot, syntax.all(syntax.negation(undecided), clash), options, total)

    def update(self, attribute: Attribute, branch: Branch) -> Outcome:
        syntax, before = self._syntax, self._conditions.slots[attribute.slot]
        if branch.snapshot is not None:
            self._conditions.bind(self._conditions.plan.slots[branch.snapshot], before)
        option = self.option(branch)
        undecided = syntax.define("undecided", syntax.any(before.undecided, self._any_doubt([option])))
        value = syntax.choose(undecided, None, syntax.choose(option.holds, option.value, before.value))
        value = syntax.define("value", value, attribute.kind or Kind.TEXT)
        return Outcome(
            Slot(value, undecided, before.nullable or undecided != syntax.false), syntax.false, [option]
        )

    def _any_doubt(self, options: Sequence[Option]) -> str:
        syntax = self._syntax
        return syntax.any(
            *(
                syntax.choose(
                    each.holds, each.undefined, syntax.false if each.may_hold == each.holds else each.may_hold
                )
                for each in options
            )
        )

    def _fold(self, name: str, numbers: Sequence[str]) -> str:
        return self._syntax.builtin(name, *numbers) if len(numbers) > 1 else numbers[0]

    def _first_place(self, conditions: Sequence[tuple[int, str]], otherwise: int) -> str:
        syntax = self._syntax
        none = syntax.number(otherwise)
        places = [syntax.choose(holds, syntax.number(place), none) for place, holds in conditions]
        return syntax.define("first", self._fold("min", places), Kind.NUMBER)

    def _pick(self, place: str, values: Sequence[str | None], start: int = 0) -> str | None:
        if len(values) == 1:
            return values[0]
        syntax, half = self._syntax, len(values) // 2
        low, high = self._pick(place, values[:half], start), self._pick(place, values[half:], start + half)
        return syntax.choose(syntax.infix(place, "<", syntax.number(start + half)), low, high)

    def _first(self, options: Sequence[Option], kind: Kind, unique: bool) -> tuple[str, str, str]:
        syntax = self._syntax
        # Neighbours that conclude the same count as one rule.
        runs = [
            list(run)
            for _, run in groupby(
                options,
                lambda each: (each.value, unique and (each.branch.priority, each.branch.source.default)),
            )
        ]
        holds = [syntax.any(*[each.holds for each in run]) for run in runs]
        winner = self._first_place(list(enumerate(holds)), len(runs))
        value = syntax.define(
            "chosen", self._pick(winner, [*(run[0].value for run in runs), None]) or "", kind
        )
        lacking, differences = syntax.missing(value), {}
        for first, *_ in runs:
            if first.value not in differences:
                differs = syntax.infix(first.value, "!=", value)
                differences[first.value] = syntax.choose(
                    syntax.any(lacking, first.undefined), syntax.true, differs
                )
        doubts, clashes, start = [], [], 0
        for place, run in enumerate(runs):
            first = run[0]
            may_hold = syntax.any(*[each.may_hold for each in run if each.may_hold != each.holds])
            if may_hold != syntax.false:
                doubts.append(
                    syntax.all(
                        syntax.infix(winner, ">", syntax.number(place)), may_hold, differences[first.value]
                    )
                )
            if unique and not first.branch.source.default:
                start = start if first.branch.priority == runs[start][0].branch.priority else place
                if place > start:
                    tied = syntax.infix(winner, ">=", syntax.number(start))
                    clashes.append(
                        syntax.all(
                            tied, holds[place], syntax.negation(first.undefined), differences[first.value]
                        )
                    )
        if any(each.undefined != syntax.false for each in options):
            doubts.append(syntax.all(lacking, syntax.infix(winner, "<", syntax.number(len(runs)))))
        return value, syntax.any(*doubts), syntax.any(*clashes)

    def _list(
        self, ordinary: Sequence[Option], defaults: Sequence[Option], kind: Kind
    ) -> tuple[str, dict[Scalar, str]]:
        syntax = self._syntax
        holds = [each.holds for each in ordinary]
        holds += [syntax.negation(syntax.any(*holds)) for _ in defaults]
        values = [constant_of(each.branch) for each in (*ordinary, *defaults)]
        members, items = {}, {}
        for value, places in _places(values).items():
            if len(places) == 1:
                members[value] = syntax.define("listed", holds[places[0]])
                items[places[0]] = members[value], value
                continue
            first = self._first_place([(place, holds[place]) for place in places], len(values))
            members[value] = syntax.infix(first, "<", syntax.number(len(values)))
            items |= {place: (syntax.infix(first, "=", syntax.number(place)), value) for place in places}
        return syntax.collect([items[place] for place in sorted(items)], kind), members

    def _pooled(
        self, step: Step, ordinary: Sequence[Option], defaults: Sequence[Option], kind: Kind
    ) -> tuple[str, str]:
        syntax, undecided = self._syntax, self._any_doubt(ordinary)
        if step.strategy is Strategy.SUM:
            terms = [self._number_or(each, 0) for each in ordinary] or [syntax.number(0)]
            total = syntax.define("total", self._tally(terms), Kind.NUMBER)
            return total, syntax.any(undecided, syntax.missing(total))
        ordinary = [each._replace(holds=syntax.define("holds", each.holds)) for each in ordinary]
        fallback = defaults[0] if defaults else None
        some = syntax.define("some", syntax.any(*[each.holds for each in ordinary]))
        if fallback:
            undecided = syntax.any(undecided, syntax.all(syntax.negation(some), fallback.undefined))
        ranks = {
            priority: rank
            for rank, priority in enumerate(dict.fromkeys(each.branch.priority for each in ordinary))
        }
        if len(ranks) > 1:
            top = self._first_place(
                [(ranks[each.branch.priority], each.holds) for each in ordinary], len(ranks)
            )
            ordinary = [
                each._replace(
                    holds=syntax.all(
                        each.holds, syntax.infix(top, "=", syntax.number(ranks[each.branch.priority]))
                    )
                )
                for each in ordinary
            ]
        if step.strategy is Strategy.VOTE:
            value = self._vote(ordinary)
        else:
            name, neutral = ("max", -LARGEST) if step.strategy is Strategy.MAXIMUM else ("min", LARGEST)
            if kind is Kind.DATE:
                neutral = FIRST_DAY if name == "max" else LAST_DAY
            value = self._fold(name, [self._number_or(each, neutral) for each in ordinary])
            value = self._conditions.arithmetic.to_date(value) if kind is Kind.DATE else value
        return syntax.define(
            "chosen", syntax.choose(some, value, fallback and fallback.value), kind
        ), undecided

    def _number_or(self, option: Option, neutral: float) -> str:
        syntax = self._syntax
        number = self._conditions.number(option.branch.value, option.branch)
        return syntax.choose(
            syntax.all(option.holds, syntax.negation(option.undefined)), number, syntax.number(neutral)
        )

    def _tally(self, terms: Sequence[str]) -> str:
        syntax = self._syntax
        scale = self._fold("max", [syntax.builtin("abs", term) for term in terms])
        return self._conditions.arithmetic.tidy(self._fold("sum", terms), scale)

    def _vote(self, voters: Sequence[Option]) -> str:
        """Among the values with the most weight, the one whose first rule comes first."""
        syntax, nobody, zero = self._syntax, len(voters), self._syntax.number(0)
        candidates = []
        for places in _places([constant_of(each.branch) for each in voters]).values():
            first = self._first_place([(place, voters[place].holds) for place in places], nobody)
            weights = [
                syntax.choose(voters[place].holds, syntax.number(voters[place].branch.weight), zero)
                for place in places
            ]
            votes = syntax.choose(
                syntax.infix(first, "<", syntax.number(nobody)), self._tally(weights), syntax.number(-LARGEST)
            )
            candidates.append((first, syntax.define("votes", votes, Kind.NUMBER), voters[places[0]].value))
        most = syntax.define("most", self._fold("max", [votes for _, votes, _ in candidates]), Kind.NUMBER)
        leaders = [
            syntax.choose(syntax.infix(votes, "=", most), first, syntax.number(nobody))
            for first, votes, _ in candidates
        ]
        winner = syntax.define("first", self._fold("min", leaders), Kind.NUMBER)
        return self._pick(winner, [each.value for each in voters]) or ""


def _places(values: Sequence[Scalar | None]) -> dict[Scalar, list[int]]:
    places: dict[Scalar, list[int]] = {}
    for place, value in enumerate(values):
        assert value is not None
        places.setdefault(value, []).append(place)
    return places
