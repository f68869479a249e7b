"""The contenders for an attribute, what several strategies ask of them, and what a strategy answers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property

from ruleengine.core import make, nodes
from ruleengine.core.causes import Blame
from ruleengine.core.conditions import ListTest, null_of
from ruleengine.core.make import all_of, any_of, compare, differs, missing, negation, number, present
from ruleengine.core.nodes import FALSE, TRUE, Condition, Value
from ruleengine.core.reader import Contender, Reader
from ruleengine.language.values import Kind
from ruleengine.plan.model import Attribute
from ruleengine.plan.nearness import Nearness

NO_NUMBER = make.constant(None, Kind.NUMBER)
# With more formulas than this that may be undefined, checking them all costs more than it saves.
_MOST_RISKS_CHECKED = 8

ByPlace = Callable[[int], Condition]


@dataclass(eq=False)
class Choice:
    """Contenders go by their place in rank order, with the default last. `offered` counts unless `blocked`."""

    offered: Value
    blocked: Condition
    # Whether a contender is among those that block, where the choice is blocked.
    blocks: ByPlace
    # The place of the one contender that fires; or, if several can, whether each does.
    winner: Value | None = None
    fires: ByPlace | None = None
    # What ranks the contenders after their priority, where only a run can tell: its name, and each one's figure.
    merit: tuple[str, Callable[[int], Value]] | None = None
    # The place of a contender that ties with the winner and disagrees, where that is an error.
    rival: Value = NO_NUMBER
    partial: ListTest | None = None
    certain: Value | None = None
    nearness: Nearness | None = None
    # Whether `offered` is null wherever the choice is blocked.
    blocks_itself: bool = False
    # Notes what blocks the choice, beyond contenders that are in doubt or cannot be worked out.
    blame: Callable[[Blame], None] = lambda blame: None
    # Under a vote: the weight for each value (null if it has no voter), and whether doubt leaves those weights open.
    totals: dict[object, Value] = field(default_factory=dict)
    totals_in_doubt: Condition = FALSE


class Contest:
    """The contenders for one attribute, or for the next turn in a cycle, with what several strategies ask of them."""

    def __init__(self, reader: Reader, attribute: Attribute, contenders: Sequence[Contender]) -> None:
        self.reader, self.attribute, self.contenders = reader, attribute, contenders
        self.ordinary = [each for each in contenders if not each.branch.source.default]
        self.default = contenders[len(self.ordinary)] if len(self.ordinary) < len(contenders) else None
        self.doubtful = {
            place: each for place, each in enumerate(contenders) if each.may_hold is not each.holds
        }
        tiers = dict.fromkeys((each.branch.source.default, each.branch.priority) for each in contenders)
        self._tiers = {tier: place for place, tier in enumerate(tiers)}
        self._one_tier = len({each.branch.priority for each in self.ordinary}) <= 1
        self._in_tier = cache(lambda tier: make.same(self.top_tier, number(tier)))

    def named(self, what: str, value: Value) -> Value:
        return self.reader.named(f"{self.attribute.name} {what}", value)

    def first(self, conditions: Sequence[Condition]) -> Value:
        return make.first(conditions, [each.branch for each in self.contenders[: len(conditions)]])

    def offer_of(self, winner: Value) -> Value:
        if not self.contenders:
            return null_of(self.attribute)
        return self.named("offered", make.pick(winner, [each.value for each in self.contenders]))

    def or_default(self, winner: Value) -> Value:
        fallback = self.first(
            [each.holds if each.branch.source.default else FALSE for each in self.contenders]
        )
        return self.named(
            "winner", make.or_else(self.named("best rule", winner), fallback) if self.default else winner
        )

    @cached_property
    def first_holding(self) -> Value:
        return self.named("winner", self.first([each.anywhere for each in self.contenders]))

    def tier(self, contender: Contender) -> int:
        """Contenders of one priority share a tier. The best is 0, and defaults come last."""
        return self._tiers[contender.branch.source.default, contender.branch.priority]

    @cached_property
    def top_tier(self) -> Value:
        """The best tier in which some contender holds."""
        return self.named(
            "tier", make.pick(self.first_holding, [number(self.tier(c)) for c in self.contenders])
        )

    def in_top_tier(self, contender: Contender) -> Condition:
        """For an ordinary contender. With one priority it is simply true, even if nothing holds."""
        return TRUE if self._one_tier else self._in_tier(self.tier(contender))

    def above_top_tier(self, contender: Contender) -> Condition:
        return negation(compare(self.top_tier, "<=", number(self.tier(contender))))

    @cached_property
    def some_doubt(self) -> Condition:
        """A cheap condition that is true wherever a contender is in doubt, so that most cases skip the rest."""
        found = (
            risk
            for each in self.doubtful.values()
            for risk in ([TRUE] if each.branch.over else each.reader.risks(each.branch.condition))
        )
        risks = dict.fromkeys(found)
        if sum(isinstance(risk, nodes.Not) for risk in risks) > _MOST_RISKS_CHECKED:
            return TRUE
        return self.reader.flag(f"{self.attribute.name} may be in doubt", any_of(*risks))

    def if_in_doubt(self, condition: Condition) -> Condition:
        if condition is FALSE or len(self.doubtful) < 3:
            return condition
        return all_of(self.some_doubt, condition)

    def winner_fails(self, winner: Value, offered: Value) -> Condition:
        """When there is a winner, but its value cannot be worked out."""
        if not any(each.value.nullable for each in self.contenders):
            return FALSE
        return all_of(present(winner), missing(offered))

    def with_rivals(self, winner: Value, could_outrank: ByPlace, risk: Condition = TRUE) -> Choice:
        """A contender that could outrank the winner blocks it, unless it would conclude the same."""
        offered = self.offer_of(winner)
        fails = self.winner_fails(winner, offered)

        @cache
        def threatens(place: int) -> Condition:
            return all_of(could_outrank(place), differs(self.contenders[place].value, offered))

        def blocks(place: int) -> Condition:
            return any_of(threatens(place), all_of(make.same(winner, number(place)), fails))

        threat = (
            all_of(risk, any_of(*map(threatens, range(len(self.contenders))))) if risk is not FALSE else FALSE
        )
        return Choice(offered, any_of(fails, threat), blocks, winner, blocks_itself=threat is FALSE)

    def any_doubt(self) -> tuple[Condition, ByPlace]:
        """For strategies in which every rule counts: when one is in doubt, or holds and cannot be worked out."""
        doubts = [make.exists(each.over, each.in_doubt) for each in self.contenders]
        failures = [make.exists(each.over, each.unworkable) for each in self.ordinary]
        if self.default:
            none = negation(any_of(*(make.exists(each.over, each.may_hold) for each in self.ordinary)))
            failures.append(all_of(self.default.unworkable, none))
        blocked = any_of(self.if_in_doubt(any_of(*doubts)), *failures)

        def blocks(place: int) -> Condition:
            """When this contender blocks the choice. For matches it is always true, and `Blame` narrows it down."""
            return TRUE if self.contenders[place].over else any_of(doubts[place], failures[place])

        return blocked, blocks
