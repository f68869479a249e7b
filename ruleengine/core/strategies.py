"""Each strategy's choice among an attribute's rules, and when doubt blocks it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache, partial

from ruleengine.core import make, nodes
from ruleengine.core.causes import Blame
from ruleengine.core.conditions import Verdict, null_of
from ruleengine.core.contest import Choice, Contest
from ruleengine.core.make import all_of, any_of, compare, differs, missing, negation, number, unless
from ruleengine.core.nodes import FALSE, TRUE, Arm, Condition, Value
from ruleengine.core.reader import Contender
from ruleengine.core.vote import vote
from ruleengine.language.ast import Strategy
from ruleengine.language.values import Kind
from ruleengine.plan.model import Step
from ruleengine.plan.nearness import nearness_of


def first_match(contest: Contest) -> Choice:
    winner, contenders = contest.first_holding, contest.contenders
    end = cache(lambda: contest.named("rules before", make.or_else(winner, number(len(contenders)))))

    def ahead(place: int) -> Condition:
        if place not in contest.doubtful:
            return FALSE
        return all_of(contenders[place].may_hold, compare(end(), ">", number(place)))

    choice = contest.with_rivals(winner, ahead, risk=FALSE)
    if contest.doubtful:
        choice.blocks_itself = False
        choice.blocked = any_of(
            choice.blocked, contest.if_in_doubt(_rival_before(contest, end(), choice.offered))
        )
    return choice


def _rival_before(contest: Contest, end: Value, offered: Value) -> Condition:
    """Whether a rule before the winner may give another value. One first-match search is quicker than a test for each."""
    doubtful, other = contest.doubtful, cache(lambda value: differs(value, offered))

    def comes_before(test: Callable[[Contender], Condition]) -> Condition:
        found = [test(doubtful[at]) if at in doubtful else FALSE for at in range(max(doubtful) + 1)]
        return compare(contest.first(found), "<", end)

    def gives(value: Value, each: Contender) -> Condition:
        return each.may_hold if each.value is value else FALSE

    values = dict.fromkeys(each.value for each in doubtful.values())
    if len(values) > contest.reader.most_values_apart:
        return comes_before(lambda each: all_of(each.may_hold, other(each.value)))
    return any_of(*(all_of(other(value), comes_before(partial(gives, value))) for value in values))


def unique(contest: Contest) -> Choice:
    choice = first_match(contest)
    clashes = []
    for each in contest.ordinary:
        # Any one match of a rule can clash with the winner.
        one = each.parts[0] if each.parts else each
        differs = compare(one.value, "!=", choice.offered)
        if each.parts:
            differs = make.exists(one.over, all_of(one.holds, differs))
        clashes.append(all_of(each.holds, contest.in_top_tier(each), differs))
    if len(clashes) > 1:
        choice.rival = contest.named("rival", contest.first(clashes))
    return choice


def best_by(contest: Contest, pooling: nodes.Pooling, merits: Sequence[Value]) -> tuple[Value, Value]:
    """The least or greatest merit among the ordinary rules of top priority that hold, and the first that has it."""
    eligible = [all_of(each.holds, contest.in_top_tier(each)) for each in contest.ordinary]
    arms = (Arm(eligible[at], merits[at], each.over, each.branch) for at, each in enumerate(contest.ordinary))
    best = contest.named("best", make.pool(pooling, arms, make.null(merits[0])))
    leaders = [
        make.exists(each.over, all_of(eligible[at], make.same(merits[at], best)))
        for at, each in enumerate(contest.ordinary)
    ]
    return best, contest.or_default(contest.first(leaders))


def deepest(depths: Sequence[Value]) -> Value:
    known = [depth for depth in depths if depth is not number(0)]
    if len(known) < 2:
        return known[0] if known else number(0)
    return make.pool("greatest", (Arm(TRUE, depth) for depth in known), number(0))


def depth_read(contender: Contender, utmost: bool = False, skipped: int | None = None) -> Value:
    """The depth of the deepest fact that a rule reads; with `utmost`, the most that this could become."""
    depths = []
    for slot in contender.branch.reads:
        cell = contender.reader.cells[slot]
        if cell.depth and slot != skipped:
            most = contender.reader.plan.slots[slot].deepest if utmost else 0
            depths.append(make.choose(cell.undecided, number(most), cell.depth))
    return deepest(depths)


def most_recent(contest: Contest) -> Choice:
    ordinary = contest.ordinary
    depths = [contest.named("rule depth", depth_read(each)) for each in ordinary]
    undecided = any_of(
        *(each.reader.cells[slot].undecided for each in ordinary for slot in each.branch.reads)
    )
    if undecided is FALSE and all(depth is depths[0] for depth in depths):
        return first_match(contest)
    best, winner = best_by(contest, "greatest", depths)

    def could_outrank(place: int) -> Condition:
        if place == len(ordinary):
            return FALSE
        rule, utmost = ordinary[place], depth_read(ordinary[place], utmost=True)
        ties = all_of(compare(utmost, "=", best), compare(winner, ">", number(place)))
        deeper = all_of(contest.in_top_tier(rule), any_of(compare(utmost, ">", best), ties))
        return all_of(rule.may_hold, any_of(contest.above_top_tier(rule), deeper))

    choice = contest.with_rivals(winner, could_outrank, TRUE if contest.doubtful else undecided)

    def blame_undecided(blame: Blame) -> None:
        for place, rule in enumerate(ordinary):
            for slot in rule.branch.reads:
                blame.slot(
                    rule.reader,
                    slot,
                    all_of(choice.blocks(place), rule.holds, rule.reader.cells[slot].undecided),
                )

    choice.merit, choice.blame = ("recency", depths.__getitem__), blame_undecided
    return choice


def nearest(step: Step, contest: Contest) -> Choice:
    nearness = nearness_of(contest.reader.plan, step)
    cells = {scale.slot: contest.reader.cells[scale.slot] for scale in nearness.scales}
    values = tuple(cell.value for cell in cells.values())
    found = nodes.Nearest(nearness, values, kind=Kind.NUMBER, nullable=False, size=len(nearness.branches))
    choice = contest.with_rivals(contest.named("winner", found), lambda place: FALSE, FALSE)
    pending, winner_fails = any_of(*(cell.pending for cell in cells.values())), choice.blocks

    def blocks(place: int) -> Condition:
        reads = contest.contenders[place].branch.reads if place < len(nearness.branches) else ()
        waits = (cells[slot].pending for slot in reads if slot in cells)
        return any_of(*waits, unless(winner_fails(place), pending))

    def blame_pending(blame: Blame) -> None:
        for slot, cell in cells.items():
            blame.slot(contest.reader, slot, cell.pending)

    choice.blocked, choice.blocks_itself = any_of(pending, choice.blocked), pending is FALSE
    choice.blocks, choice.blame, choice.nearness = blocks, blame_pending, nearness
    return choice


def extreme(pooling: nodes.Pooling, reason: str, contest: Contest) -> Choice:
    values = [each.value for each in contest.ordinary]
    best, winner = best_by(contest, pooling, values)
    offered = contest.named("offered", make.or_else(best, contest.default.value)) if contest.default else best
    return Choice(offered, *contest.any_doubt(), winner, merit=(reason, values.__getitem__))


def _arms(contenders: Sequence[Contender]) -> list[Arm]:
    return [Arm(each.holds, each.value, each.over, each.branch) for each in contenders]


def _default_fires(contest: Contest) -> Condition:
    return negation(any_of(*(each.anywhere for each in contest.ordinary)))


def total(contest: Contest) -> Choice:
    """A default can only be 0, which is what no rule gives anyway."""
    ordinary = contest.ordinary
    offered = contest.named("offered", make.pool("total", _arms(ordinary), number(0)))
    blocked, blocks = contest.any_doubt()
    overflows = unless(missing(offered), blocked)

    def blame_overflow(blame: Blame) -> None:
        for each in ordinary:
            blame.rule(each.branch.name, all_of(overflows, each.anywhere))

    return Choice(
        offered,
        any_of(missing(offered), blocked),
        lambda place: any_of(blocks(place), all_of(contest.contenders[place].anywhere, overflows)),
        fires=lambda place: ordinary[place].anywhere if place < len(ordinary) else _default_fires(contest),
        blame=blame_overflow,
    )


def every_value(contest: Contest) -> Choice:
    ordinary, default, nothing = contest.ordinary, contest.default, null_of(contest.attribute)
    offered = contest.named(
        "listed" if default else "offered", make.pool("distinct", _arms(ordinary), nothing)
    )
    if default:
        fallback = make.pool("distinct", _arms([default]), nothing)
        offered = contest.named("offered", make.or_else(offered, fallback))

    @cache
    def first_adders() -> dict[int, Condition]:
        """For constant values: when each rule is the first that holds among those with its value."""
        places: dict[object, list[int]] = {}
        for place, each in enumerate(ordinary):
            if not isinstance(each.value, nodes.Constant):
                return {}
            places.setdefault(each.value.value, []).append(place)
        adds: dict[int, Condition] = {}
        for own in places.values():
            first = contest.named("first adder", make.first([ordinary[place].anywhere for place in own]))
            adds |= {place: make.same(first, number(turn)) for turn, place in enumerate(own)}
        return adds

    def fires(place: int) -> Condition:
        if place == len(ordinary):
            return _default_fires(contest)
        if first_adders():
            return first_adders()[place]
        empty = make.constant((), contest.attribute.kind, True)
        before, after = (
            make.length(make.pool("distinct", _arms(ordinary[:end]), empty)) for end in (place, place + 1)
        )
        return compare(after, ">", before)

    def some_value(passes: Callable[[Value], Condition]) -> Verdict:
        """Whether some value passes however the rules in doubt go, and whether one may."""
        tests = {each: passes(each.value) for each in ordinary}

        def some(condition: Callable[[Contender, Condition], Condition]) -> Condition:
            return any_of(*(make.exists(each.over, condition(each, test)) for each, test in tests.items()))

        holds = some(lambda each, test: all_of(each.holds, test))
        may_hold = some(lambda each, test: all_of(each.may_hold, any_of(test, missing(each.value))))
        if default:
            alone, test = _default_fires(contest), passes(default.value)
            spoilers = some(lambda each, own: unless(each.may_hold, own))
            holds = any_of(holds, unless(test, spoilers))
            may_hold = any_of(may_hold, all_of(alone, any_of(test, missing(default.value))))
        return Verdict(holds, may_hold)

    workable = (
        arm._replace(condition=all_of(arm.condition, make.present(arm.value))) for arm in _arms(ordinary)
    )
    certain = make.pool("distinct", workable, make.constant((), contest.attribute.kind, True))
    return Choice(offered, *contest.any_doubt(), fires=fires, partial=some_value, certain=certain)


_CHOOSERS: dict[Strategy, Callable[[Contest], Choice]] = {
    Strategy.ORDER: first_match,
    Strategy.SPECIFICITY: first_match,
    Strategy.CONFIDENCE: first_match,
    Strategy.RECENCY: most_recent,
    Strategy.UNIQUE: unique,
    Strategy.VOTE: vote,
    Strategy.MAXIMUM: partial(extreme, "greatest", "maximum"),
    Strategy.MINIMUM: partial(extreme, "least", "minimum"),
    Strategy.SUM: total,
    Strategy.ALL: every_value,
}


def choose(step: Step, contest: Contest) -> Choice:
    if not contest.ordinary and step.strategy not in (Strategy.SUM, Strategy.ALL):
        return first_match(contest)
    return nearest(step, contest) if step.strategy is Strategy.NEAREST else _CHOOSERS[step.strategy](contest)
