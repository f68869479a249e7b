"""The strategy `voto`: it is decided if its leader wins however the rules in doubt go."""

from __future__ import annotations

from ruleengine.core import make, nodes
from ruleengine.core.contest import NO_NUMBER, ByPlace, Choice, Contest
from ruleengine.core.make import all_of, any_of, compare, differs, missing, number, present
from ruleengine.core.nodes import FALSE, TRUE, Arm, Condition, Value
from ruleengine.core.reader import Contender


def vote(contest: Contest) -> Choice:
    ordinary = contest.ordinary
    weights = [number(each.branch.weight) for each in ordinary]
    keys: list[object] = [
        each.value.value if isinstance(each.value, nodes.Constant) else each.value for each in ordinary
    ]
    candidates = {key: each.value for key, each in zip(keys, ordinary, strict=True)}
    # For each value, the rules that may vote for it, and the condition on which such a rule's vote goes there.
    voters: dict[object, dict[int, Condition]] = {key: {} for key in candidates}
    computed = [key for key, value in candidates.items() if key is value]
    for place, (key, each) in enumerate(zip(keys, ordinary, strict=True)):
        for other in candidates if key is each.value else (key, *computed):
            voters[other][place] = all_of(contest.in_top_tier(each), make.same(each.value, candidates[other]))

    def weigh(pooling: nodes.Pooling, own: dict[int, Condition], counts: ByPlace) -> Value:
        arms = (
            Arm(all_of(counts(at), goes), weights[at], (), ordinary[at].branch) for at, goes in own.items()
        )
        return make.pool(pooling, arms, NO_NUMBER)

    def first_voter(own: dict[int, Condition], counts: ByPlace) -> Value:
        found = make.first([all_of(counts(place), goes) for place, goes in own.items()])
        return make.pick(found, [*map(number, own)])

    def holds(place: int) -> Condition:
        return ordinary[place].holds

    def may_hold(place: int) -> Condition:
        return ordinary[place].may_hold

    totals = {key: contest.named("votes", weigh("total", own, holds)) for key, own in voters.items()}
    most = contest.named(
        "most votes", make.pool("greatest", (Arm(present(t), t) for t in totals.values()), NO_NUMBER)
    )
    leaders = (Arm(compare(totals[key], "=", most), first_voter(own, holds)) for key, own in voters.items())
    winner = contest.or_default(make.pool("least", leaders, NO_NUMBER))
    offered = contest.offer_of(winner)

    def outranks(contender: Contender) -> Condition:
        return missing(most) if contest.in_top_tier(contender) is TRUE else contest.above_top_tier(contender)

    def has_a_say(contender: Contender) -> Condition:
        return any_of(contest.in_top_tier(contender), outranks(contender))

    failures = [all_of(each.unworkable, contest.in_top_tier(each)) for each in ordinary]
    if contest.default:
        failures.append(all_of(contest.default.unworkable, missing(most)))
    doubts = [all_of(each.in_doubt, has_a_say(each)) for each in ordinary] + [FALSE]
    threats = []
    if contest.doubtful:
        against = {place for place, each in enumerate(ordinary) if each.branch.weight < 0}
        threats += [
            all_of(
                each.in_doubt,
                any_of(
                    all_of(outranks(each), differs(each.value, offered)),
                    all_of(has_a_say(each), missing(each.value)),
                ),
            )
            for each in contest.doubtful.values()
        ]
        least = most
        if against:
            loyal = {
                at: all_of(contest.in_top_tier(c), make.same(c.value, offered))
                for at, c in enumerate(ordinary)
            }
            least = contest.named(
                "least votes", weigh("total", loyal, lambda at: (may_hold if at in against else holds)(at))
            )
        for key, own in voters.items():
            utmost = contest.named(
                "utmost votes", weigh("total", own, lambda at: (holds if at in against else may_hold)(at))
            )
            if against & own.keys():
                utmost = contest.named("utmost votes", make.or_else(utmost, weigh("greatest", own, may_hold)))
            ties = all_of(compare(utmost, "=", least), compare(first_voter(own, may_hold), "<", winner))
            overtakes = any_of(compare(utmost, ">", least), ties)
            threats.append(all_of(present(most), differs(candidates[key], offered), overtakes))
    return Choice(
        offered,
        any_of(*failures, contest.if_in_doubt(any_of(*threats))),
        lambda place: any_of(failures[place], doubts[place]),
        winner,
        merit=("vote", lambda place: totals[keys[place]]),
        totals=totals,
        totals_in_doubt=contest.if_in_doubt(any_of(*doubts)),
    )
