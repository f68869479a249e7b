"""Settles one attribute: its rules' choice, what is given for it, and its updates."""

from __future__ import annotations

from dataclasses import replace

from ruleengine.core import make
from ruleengine.core.causes import Blame, Cause
from ruleengine.core.conditions import Cell
from ruleengine.core.contest import Contest
from ruleengine.core.make import all_of, any_of, missing, negation, number, only_if, present
from ruleengine.core.matches import contenders_for, disagreeing
from ruleengine.core.nodes import FALSE, Arm, Condition, Value
from ruleengine.core.reader import Contender, Reader
from ruleengine.core.settled import Contradiction, Disagreement, Firing, MatchesDisagree, Settled, cell_of
from ruleengine.core.strategies import choose, depth_read
from ruleengine.plan.model import Attribute, Empty, Given, Step
from ruleengine.plan.strategies import STRATEGIES
from ruleengine.plan.walks import slots_in


class SettledStep(Settled):
    """To see what an edit would do, settle `dataclasses.replace(step, …)` with the same reader."""

    step: Step

    def __init__(self, reader: Reader, step: Step, given: Value, counts_depth: bool = False) -> None:
        super().__init__(step)
        attribute, name = step.attribute, step.attribute.name
        reader, each_match = (
            reader.about(attribute.item),
            STRATEGIES[step.strategy].takes_matches,
        )
        # For an attribute of items, everything here is about one row of these frames.
        self.over = reader.frame.chain if reader.frame else ()
        branches = step.ordinary + step.defaults[:1]
        self.contenders = [each for branch in branches for each in contenders_for(reader, branch, each_match)]
        self.contest = Contest(reader, attribute, self.contenders)
        self.choice = choice = choose(step, self.contest)
        blocked = reader.flag(f"{name} blocked", choice.blocked)
        resolved = choice.offered if choice.blocks_itself else only_if(negation(blocked), choice.offered)
        if attribute.given is Given.STANDS:
            resolved = only_if(missing(given), resolved)
        # What the strategy concludes, before any update.
        self.resolved = resolved = reader.named(f"{name} resolved", resolved)
        self.unresolved = reader.flag(f"{name} unresolved", all_of(blocked, missing(given)))
        cell = cell_of(reader, attribute, reader.named(name, make.or_else(resolved, given)), self.unresolved)
        # A list that waits for a given value could turn out to be anything.
        if attribute.empty is not Empty.PENDING:
            cell.partial, cell.certain = choice.partial, choice.certain
        # Each update, with the attribute's cell before and after its turn.
        self.updates: list[tuple[Contender, Cell, Cell]] = []
        self.updated: Condition = FALSE
        cell = self.cells[attribute.slot] = self._update(reader, cell)
        concluded = cell.value
        if not make.is_null(given) or attribute.empty in (Empty.FALSE, Empty.LIST):
            concluded = make.choose(self.updated, cell.value, resolved)
        self.conclusions[attribute.slot] = reader.named(f"{name} concluded", concluded)
        for place, each in enumerate(self.contenders):
            if each.parts:
                # Every voter counts, whether or not it is the one that fires.
                counts = (
                    all_of(present(resolved), self.contest.in_top_tier(each))
                    if choice.totals
                    else self.fires(place)
                )
                clash, real = all_of(counts, disagreeing(each)), each.parts[0]
                matches = Arm(real.holds, real.value, real.over)
                self.faults.append(MatchesDisagree(clash, self.over, each.branch, matches))
        if not make.is_null(choice.rival) and choice.winner:
            clash = all_of(present(resolved), present(choice.rival))
            self.faults.append(Disagreement(clash, self.over, step.ordinary, choice.winner, choice.rival))
        if attribute.given is Given.CHECKED and not make.is_null(given):
            clash = all_of(present(resolved), make.compare(given, "!=", cell.value))
            self.faults.append(Contradiction(clash, self.over, attribute, given, cell.value))
        if counts_depth:
            cell.depth = reader.named(f"{name} depth", self._depth())

    def _update(self, reader: Reader, cell: Cell) -> Cell:
        attribute, name = self.step.attribute, self.step.attribute.name
        for branch in self.step.updates:
            if branch.snapshot is not None:
                self.cells[branch.snapshot] = cell
            update = reader.seeing({attribute.slot: cell}).contender(branch)
            holds = reader.flag(f"{branch.name} holds", update.holds)
            may_hold = (
                holds
                if update.may_hold is update.holds
                else reader.flag(f"{branch.name} may hold", update.may_hold)
            )
            update = replace(update, holds=holds, may_hold=may_hold)
            # A value that reads the attribute is null by itself once that is undecided.
            value = update.value
            if attribute.slot not in slots_in(branch.value):
                value = only_if(negation(cell.undecided), value)
            kept = cell.value if may_hold is holds else only_if(negation(may_hold), cell.value)
            value = reader.named(f"{name} after {branch.name}", make.choose(holds, value, kept))
            # Once an update holds or is in doubt, the attribute has a value or is undecided.
            self.updated = reader.flag(f"{name} updated", any_of(self.updated, may_hold))
            undecided = reader.flag(
                f"{name} undecided", all_of(missing(value), any_of(self.updated, self.unresolved))
            )
            after = cell_of(reader, attribute, value, undecided)
            self.updates.append((update, cell, after))
            cell = after
        return cell

    def fires(self, place: int) -> Condition:
        """Whether the contender at that place fires, for an attribute that ends with a value."""
        choice = self.choice
        chosen = (
            choice.fires(place) if choice.fires else make.same(choice.winner or number(-1), number(place))
        )
        return all_of(present(self.resolved), chosen)

    def firings(self) -> list[Firing]:
        slot = self.step.attribute.slot
        lasts, branches = present(self.conclusions[slot]), [each.branch for each in self.contenders]
        if self.choice.winner:
            found = [Firing(branches, self.choice.winner, {slot: all_of(lasts, present(self.resolved))})]
        else:
            found = [
                Firing([b], number(0), {slot: all_of(lasts, self.fires(at))}) for at, b in enumerate(branches)
            ]
        found += (
            Firing([each.branch], number(0), {slot: all_of(lasts, each.holds)}) for each, *_ in self.updates
        )
        return [
            each._replace(over=self.over)
            for each in found
            if each.branches and each.counts[slot] is not FALSE
        ]

    def _depth(self) -> Value:
        slot = self.step.attribute.slot
        fired = [(self.fires(place), each) for place, each in enumerate(self.contenders)]
        fired += ((each.holds, each) for each, *_ in self.updates)
        arms = (Arm(fires, one_deeper(depth_read(each, skipped=slot))) for fires, each in fired)
        return make.pool("greatest", arms, number(0))

    def blocks(self, place: int) -> Condition:
        """Whether the contender at that place is among those that leave the attribute undecided."""
        return all_of(self.unresolved, self.choice.blocks(place)) if self.unresolved is not FALSE else FALSE

    def causes(self, attribute: Attribute) -> dict[Cause, Condition]:
        found: dict[Cause, Condition] = {}
        if self.unresolved is not FALSE:
            blame = Blame()
            for place, contender in enumerate(self.contenders):
                blame.contender(contender, self.choice.blocks(place))
            self.choice.blame(blame)
            found = {cause: all_of(self.unresolved, when) for cause, when in blame.causes().items()}
        blame = Blame()
        for update, _, after in self.updates:
            blame.contender(update, all_of(update.may_hold, missing(after.value)))
        for cause, when in blame.causes().items():
            found[cause] = any_of(found.get(cause, FALSE), when)
        return found


def one_deeper(depth: Value) -> Value:
    return make.add((depth, number(1)), (False, False))
