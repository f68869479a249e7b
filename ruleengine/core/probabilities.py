"""The probability of each class, from the figures printed with the rules."""

from __future__ import annotations

from ruleengine.core import make, nodes
from ruleengine.core.make import choose, negation, number, only_if, present, unless
from ruleengine.core.nodes import TRUE, Arm, Value
from ruleengine.core.steps import SettledStep
from ruleengine.language import ast
from ruleengine.language.functions import EXPONENTIAL, FINISH
from ruleengine.plan.classes import classes_of, stated_probabilities
from ruleengine.plan.model import Scalar

# The figures that count the rows which a rule decided in training, and those that it got right.
DECIDED = {"es": ("decididos", "acertados"), "en": ("decided", "correct")}


def certainty(rule: ast.Rule, class_count: int) -> float:
    """The probability that a rule is right when it decides: Laplace's estimate, from its printed counts."""
    figures = dict(rule.figures)
    for decided, right in DECIDED.values():
        if figures.get(decided, -1) >= figures.get(right, -1) >= 0:
            return (figures[right] + 1) / (figures[decided] + class_count)
    confidence, coverage = figures.get("confidence"), figures.get("coverage", -1)
    if coverage < 0:
        return 1.0 if confidence is None else confidence
    return (coverage + 1) / (coverage / confidence + class_count) if confidence else 1 / class_count


def probabilities(settled: SettledStep, stated: bool = True) -> dict[Scalar, Value]:
    """Each is null where the attribute has no value, or where rules in doubt could move it."""
    attribute, reader = settled.step.attribute, settled.contest.reader
    classes = classes_of(settled.step)
    if stated and (slots := stated_probabilities(reader.plan, settled.step)):
        return _with_the_rest(classes, {each: reader.cells[slot].value for each, slot in slots.items()})
    final, learned = settled.cells[attribute.slot].value, _by_winner(settled, classes)
    if settled.choice.totals:
        learned = _by_votes(settled, classes, learned)
    by_rules = reader.flag(f"{attribute.name} by rules", unless(present(settled.resolved), settled.updated))
    found = {}
    for each in classes:
        certain = only_if(present(final), choose(make.among(final, (each,)), number(1), number(0)))
        found[each] = reader.named(f"{attribute.name} probability", choose(by_rules, learned[each], certain))
    return found


def _share(value: Value, among: Value) -> Value:
    return make.apply(FINISH, make.multiply((value, among), (False, True)))


def _with_the_rest(classes: list[Scalar], stated: dict[Scalar, Value]) -> dict[Scalar, Value]:
    rest = make.add((number(1), *stated.values()), (False, *[True] * len(stated)))
    share = _share(rest, number(max(1, len(classes) - len(stated))))
    return {each: stated.get(each, share) for each in classes}


def _by_winner(settled: SettledStep, classes: list[Scalar]) -> dict[Scalar, Value]:
    """The winner's class has that rule's certainty, and the others share the rest."""
    contest, choice = settled.contest, settled.choice
    sure = [
        certainty(each.branch.source, len(classes)) if len(classes) > 1 else 1.0
        for each in settled.contenders
    ]
    rest = [(1 - each) / max(1, len(classes) - 1) for each in sure]
    if not choice.winner or not sure:
        sure, rest = [1.0], [0.0]
    own, other = (
        contest.named(
            name,
            make.pick(choice.winner or number(0), [make.apply(FINISH, number(each)) for each in by_rule]),
        )
        for name, by_rule in (("certainty", sure), ("remainder", rest))
    )
    return {each: choose(make.among(settled.resolved, (each,)), own, other) for each in classes}


def _by_votes(
    settled: SettledStep, classes: list[Scalar], otherwise: dict[Scalar, Value]
) -> dict[Scalar, Value]:
    """Where a weighted rule wins the vote, a class's odds are the exponential of its votes."""
    contest, choice = settled.contest, settled.choice
    assert choice.winner
    votes = [make.or_else(choice.totals.get(each, number(0)), number(0)) for each in classes]
    most = contest.named("top votes", make.pool("greatest", (Arm(TRUE, each) for each in votes), number(0)))
    odds = [
        contest.named("odds", make.apply(EXPONENTIAL, make.add((each, most), (False, True))))
        for each in votes
    ]
    total = contest.named("total odds", make.add(odds, [False] * len(odds)))
    plain = [
        float(place)
        for place, each in enumerate(settled.contenders)
        if each.branch.source.default
        or not {"weight", "confidence"} & dict(each.branch.source.figures).keys()
    ]
    voted: nodes.Condition = make.among(choice.winner, tuple(plain), negated=True) if plain else TRUE
    known = contest.reader.flag(f"{contest.attribute.name} votes known", negation(choice.totals_in_doubt))
    return {
        each: only_if(known, choose(voted, _share(own, total), otherwise[each]))
        for each, own in zip(classes, odds, strict=True)
    }
