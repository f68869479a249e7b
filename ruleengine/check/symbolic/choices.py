"""The core's ways to choose among terms, to pool them and to compare them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from operator import itemgetter
from typing import assert_never

from ruleengine.check.symbolic.logic import FALSE, TRUE, Node, implies
from ruleengine.check.symbolic.terms import Items, Ladder, Term
from ruleengine.check.symbolic.values import COMPUTED, Values
from ruleengine.core.nodes import Pooling
from ruleengine.language.values import Kind
from ruleengine.plan.model import Relation
from ruleengine.plan.operators import MIRRORED


class Choices:
    def __init__(self, values: Values) -> None:
        self._values = values
        # Maps a set of formulas "this tally is the greatest" to a simple formula for "one of them holds".
        self._some_leader: dict[frozenset[Node], Node] = {}
        self._totals: set[tuple[Node, Node]] = set()
        self._leads: dict[Items, dict[Node, Node]] = {}

    def choose(self, condition: Node, chosen: Term, otherwise: Term) -> Term:
        values = self._values
        if condition is TRUE or condition is FALSE:
            return chosen if condition is TRUE else otherwise
        if otherwise.known is FALSE or chosen.known is FALSE:
            only, when = (
                (chosen, condition) if otherwise.known is FALSE else (otherwise, values.no(condition))
            )
            return Term(values.all(when, only.known), only.value, only.items)
        # Lists that a loop has grown start alike.
        pairs = enumerate(zip(chosen.items, otherwise.items, strict=False))
        alike = next(
            (at for at, (one, other) in pairs if one != other), min(len(chosen.items), len(otherwise.items))
        )
        items = (
            *chosen.items[:alike],
            *((values.all(condition, held), value) for held, value in chosen.items[alike:]),
            *((values.unless(held, condition), value) for held, value in otherwise.items[alike:]),
        )
        known = values.either(condition, chosen.known, otherwise.known)
        return Term(known, values.choose(condition, chosen.value, otherwise.value), items)

    def or_else(self, term: Term, fallback: Term) -> Term:
        values, ladder = self._values, term.ladder
        if not ladder and (term.known, term.value) in self._totals and _level(fallback) == 0:
            return Term(TRUE, term.value)
        level = _level(fallback) if ladder and ladder.otherwise is None else None
        if ladder and level is not None and level >= max(ladder.levels, default=level):
            return Ladder(values, ladder.rungs, ladder.some, level).term()
        chosen = self.choose(term.known, term, fallback)
        if chosen is not term and chosen is not fallback:
            chosen.known = values.any(term.known, fallback.known)
        return chosen

    def pick(self, place: Term, terms: Sequence[Term]) -> Term:
        values, ladder = self._values, place.ladder or self._ladder([(TRUE, place)])
        if place.ladder and ladder.otherwise is None:
            levels = [_level(terms[int(at)]) for at in ladder.levels]
            rungs = [
                (new, own) for new, (_, own) in zip(levels, ladder.rungs, strict=True) if new is not None
            ]
            if len(rungs) == len(levels) and all(low[0] <= high[0] for low, high in pairwise(rungs)):
                return Ladder(values, rungs, ladder.some).term()
        known = place.known
        if known is not FALSE and any(term.known is not TRUE for term in terms):
            known = values.all(known, ladder.pick(lambda at: terms[int(at)].known, values.either))
        return Term(
            known,
            lambda: ladder.pick(
                lambda at: None if (t := terms[int(at)]).known is FALSE else t.value, values.choose
            ),
        )

    def pool(self, pooling: Pooling, arms: Sequence[tuple[Node, Term]], empty: Term) -> Term:
        values, arms = self._values, [arm for arm in arms if arm[0] is not FALSE]
        if not arms:
            return empty
        counts = [when for when, _ in arms]
        some = self._some_leader.get(frozenset(counts)) or values.some(counts)
        sound = values.no(
            values.any(*(values.unless(w, t.known) for w, t in arms if not implies(w, t.known)))
        )
        match pooling:
            case "first":
                first = self.pick(Ladder(values, [*enumerate(counts)]).term(), [term for _, term in arms])
                return self.choose(some, first, empty)
            case "distinct":
                items = tuple((when, term.value) for when, term in arms)
                return Term(values.all(sound, values.any(some, empty.known)), items[0][1], items)
            case "total":
                pooled = Term(some, self._total(arms))
                self._totals.add((some, pooled.value))
                if _level(empty) == 0:
                    return Term(sound, pooled.value)
            case "least" | "greatest":
                pooled = self._extreme(arms, some, pooling == "least")
            case _:
                assert_never(pooling)
        pooled = pooled if empty.known is FALSE else self.or_else(pooled, empty)
        return pooled if sound is TRUE else Term(values.all(sound, pooled.known), pooled.value)

    def _total(self, arms: Sequence[tuple[Node, Term]]) -> Node:
        values, zero = self._values, self._values.number(0.0)
        if all(term.value.operation == "constant" for _, term in arms):
            return values.tally((when, term.value.data[1]) for when, term in arms)
        terms = tuple((when, values.choose(when, values.as_held(term.value), zero)) for when, term in arms)
        return values.merged(self._plus, terms)[1]

    def _plus(self, early: tuple[Node, Node], late: tuple[Node, Node]) -> tuple[Node, Node]:
        return early[0], self._values.apply(("sum", (False, False), True), (early[1], late[1]))

    def _extreme(self, arms: Sequence[tuple[Node, Term]], some: Node, least: bool) -> Term:
        values = self._values
        if least and all(term.ladder or _level(term) is not None for _, term in arms):
            return self._ladder(arms, some).term()
        offers = tuple((when, term.value) for when, term in arms)
        if not any(value.shape & COMPUTED for _, value in offers):
            options = [
                (values.all(w, values.equals(v, one)), one)
                for w, v in offers
                for one in values.constants_of(v)
            ]
            return Term(
                some, values.first_of(sorted(options, key=lambda pair: pair[1].data[1], reverse=not least))
            )
        join = self._smaller if least else self._larger
        term = Term(some, lambda: values.merged(join, offers)[1])
        if not least and all(value.operation == "tally" for _, value in offers):
            term.rivals = offers
        return term

    def _ladder(self, arms: Sequence[tuple[Node, Term]], some: Node | None = None) -> Ladder:
        values, rungs = self._values, []
        for when, term in arms:
            each = () if term.ladder else values.constants_of(term.value)
            own = (
                term.ladder.every_rung()
                if term.ladder
                else [(c.data[1], values.equals(term.value, c)) for c in each]
            )
            rungs += [(level, values.all(when, formula)) for level, formula in own]
        return Ladder(values, sorted(rungs, key=itemgetter(0)), some)

    def _better(
        self, relation: Relation, early: tuple[Node, Node], late: tuple[Node, Node]
    ) -> tuple[Node, Node]:
        values = self._values
        stays = values.all(
            early[0], values.any(values.no(late[0]), values.compare(early[1], relation, late[1]))
        )
        return values.any(early[0], late[0]), values.choose(stays, early[1], late[1])

    def _smaller(self, early: tuple[Node, Node], late: tuple[Node, Node]) -> tuple[Node, Node]:
        return self._better("<=", early, late)

    def _larger(self, early: tuple[Node, Node], late: tuple[Node, Node]) -> tuple[Node, Node]:
        return self._better(">=", early, late)

    def compare(self, left: Term, relation: Relation, right: Term) -> Node:
        """It does not hold where either is null."""
        values = self._values
        if (known := values.all(left.known, right.known)) is FALSE:
            return FALSE
        if right.rivals and relation == "=" and (leads := self._leaders(right).get(left.value)):
            return leads if implies(leads, left.known) else values.all(left.known, leads)
        if left.rivals and not right.rivals:
            return self.compare(right, MIRRORED[relation], left)
        if right.rivals:
            above, below = (
                partial(self._beats, left.value, ">", right),
                partial(self._beats, left.value, ">=", right),
            )
            return values.all(known, self._related(lambda: values.no(below()), relation, above))
        ladder, other = left.ladder, right.ladder
        if ladder and other:
            lower, higher = partial(ladder.is_lower, other), partial(other.is_lower, ladder)
            return values.all(known, self._related(lower, relation, higher))
        if ladder and (level := _level(right)) is not None:
            if relation == "=":
                return ladder.at(level)
            lower = partial(ladder.below, level, False)
            return values.all(
                known, self._related(lower, relation, lambda: values.no(ladder.below(level, True)))
            )
        return values.all(known, values.compare(left.value, relation, right.value))

    def _related(self, lower: Callable[[], Node], relation: Relation, higher: Callable[[], Node]) -> Node:
        if relation in ("=", "!="):
            apart = self._values.any(lower(), higher())
        else:
            apart = lower() if relation in ("<", ">=") else higher()
        return self._values.no(apart) if relation in ("=", "<=", ">=") else apart

    def _beats(self, value: Node, relation: Relation, greatest: Term) -> Node:
        values = self._values
        return values.all(
            *(values.any(values.no(w), values.compare(value, relation, v)) for w, v in greatest.rivals)
        )

    def _leaders(self, greatest: Term) -> dict[Node, Node]:
        """When each tally is the greatest, if no two are the same formula."""
        values, rivals = self._values, greatest.rivals
        if rivals not in self._leads:
            leads = {tally: values.all(when, self._beats(tally, ">=", greatest)) for when, tally in rivals}
            # A tally of no votes is null, so one that is known is one that counts.
            plain = len(leads) == len(rivals) and all((when, tally) in self._totals for when, tally in rivals)
            self._leads[rivals] = leads if plain else {}
            if plain:
                self._some_leader[frozenset(leads.values()) - {FALSE}] = greatest.known
        return self._leads[rivals]


def _level(term: Term) -> float | None:
    """The term's number if it is a constant, and else None."""
    if term.ladder or term.known is not TRUE or term.value.operation != "constant":
        return None
    kind, level = term.value.data
    return level if kind is Kind.NUMBER else None
