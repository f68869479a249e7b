"""Settles a cycle as formulas, round by round, as `engine.record.cycles` does for one record."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ruleengine.check.limits import Undecided
from ruleengine.check.symbolic.conditions import Cell, Entry, Reader
from ruleengine.check.symbolic.logic import FALSE, TRUE, Node
from ruleengine.check.symbolic.steps import (
    Contest,
    Edits,
    Settled,
    Settler,
    depth_given,
    edited,
    gathered,
    given_cell,
    has_member,
)
from ruleengine.check.symbolic.strategies import by_recency, deepest, rank_of
from ruleengine.language.ast import Strategy
from ruleengine.plan.model import Constant, Cycle, Empty

# Rounds times branches.
MOST_TURNS = 4000
TOO_LARGE = "its cycle is too large to work out"


class Loop:
    def __init__(self, settler: Settler, reader: Reader, cycle: Cycle, edits: Edits) -> None:
        self._settler, self._cycle, self._edits = settler, cycle, edits
        self._values = values = settler.values
        self._lists = cycle.strategy is Strategy.ALL
        self._reader = Reader(values, reader.slots, dict(reader.cells))
        self._cells = self._reader.cells
        self._settled = Settled()
        self._open: dict[int, Node] = {}
        self._spent = dict.fromkeys(cycle.branches, FALSE)
        self._weighed: list[Entry] = []
        self._firings: list[tuple[Entry, Node]] = []
        pending = values.any(*(reader.cells[slot].pending for slot in cycle.outside))
        blank = Empty.LIST if self._lists else Empty.FALSE if settler.plan.basket else Empty.NULL
        for attribute in cycle.attributes:
            offer = settler.space.offer(attribute)
            cell = self._cells[attribute.slot] = given_cell(
                values, replace(attribute, empty=blank), offer, pending
            )
            stands = offer.present if offer and not self._lists else FALSE
            self._open[attribute.slot] = values.no(values.any(cell.undecided, stands))

    def settle(self) -> Settled:
        values, cycle, settled = self._values, self._cycle, self._settled
        rounds = len(cycle.branches if self._lists else cycle.attributes)
        if rounds * len(cycle.branches) > MOST_TURNS:
            self._stand_in()
        else:
            for _ in range(rounds):
                self._round()
            self._weigh()
        for attribute in cycle.attributes:
            cell = self._cells[attribute.slot]
            null = values.no(values.any(cell.known, cell.undecided))
            empty = given_cell(values, attribute, None)
            settled.cells[attribute.slot] = replace(
                cell,
                known=values.either(null, empty.known, cell.known),
                value=values.choose(null, empty.value, cell.value) if empty.known is TRUE else cell.value,
                pending=values.either(null, empty.pending, cell.pending),
            )
        fired = gathered(values, cycle.branches, self._firings)
        settled.fired = {b: values.unless(acts, self._cells[b.slot].undecided) for b, acts in fired.items()}
        holds, live, broken = (
            gathered(values, cycle.branches, ((entry, getattr(entry, name)) for entry in self._weighed))
            for name in ("holds", "live", "broken")
        )
        for entry in self._weighed[-len(cycle.branches) :]:
            branch = entry.branch
            settled.entries[branch] = replace(
                entry, holds=holds[branch], live=live[branch], broken=broken[branch]
            )
        return settled

    def _weigh(self) -> list[Entry]:
        reader, strategy = self._reader, self._cycle.strategy
        entries = [
            edited(reader, reader.weigh(b, rank_of(b, strategy)), self._edits) for b in self._cycle.branches
        ]
        self._weighed += entries
        self._settled.moments.append({each.slot: self._cells[each.slot] for each in self._cycle.attributes})
        return entries

    def _able(self, entry: Entry) -> Entry:
        values, branch = self._values, entry.branch
        able = self._open[branch.slot]
        if self._lists:
            items = self._cells[branch.slot].items
            filled = values.any(*(held for held, _ in items)) if branch.source.default else FALSE
            repeats = values.all(entry.workable, has_member(values, items, entry.value))
            able = values.unless(able, values.any(self._spent[branch], filled, repeats))
        return replace(entry, holds=values.all(able, entry.holds), live=values.all(able, entry.live))

    def _round(self) -> None:
        values = self._values
        entries = [self._able(entry) for entry in self._weigh()]
        if self._cycle.strategy is Strategy.RECENCY:
            entries = by_recency(self._reader, entries, hopeful=False)
        turns = values.firsts(entry.live for entry in entries)
        wins = [values.all(turn, e.holds, e.workable) for e, turn in zip(entries, turns, strict=True)]
        self._firings += zip(entries, wins, strict=True)
        changed = {}
        for attribute in self._cycle.attributes:
            own = [at for at, entry in enumerate(entries) if entry.branch.slot == attribute.slot]
            contest = Contest([entries[at] for at in own], [wins[at] for at in own])
            changed[attribute.slot] = self._act(
                attribute.slot, contest, values.any(*(turns[at] for at in own))
            )
        self._cells |= changed
        for entry, turn in zip(entries, turns, strict=True) if self._lists else ():
            self._spent[entry.branch] = values.any(self._spent[entry.branch], turn)

    def _act(self, slot: int, contest: Contest, has_turn: Node) -> Cell:
        values, cell = self._values, self._cells[slot]
        options = [(wins, entry.value) for entry, wins in zip(contest.contenders, contest.wins, strict=True)]
        acts = values.any(*contest.wins)
        spoils = values.unless(has_turn, acts)
        self._open[slot] = values.unless(self._open[slot], spoils if self._lists else has_turn)
        value, items, depth = values.first_of(options), cell.items, None
        if self._lists:
            each = dict.fromkeys(one for _, one in options)
            items += tuple((values.any(*(wins for wins, own in options if own is one)), one) for one in each)
        else:
            self._settled.contests.append(contest)
        if self._cycle.strategy is Strategy.UNIQUE:
            self._settled.fails = values.any(self._settled.fails, self._ties(contest, value))
        if self._settler.counts_depth:
            turns = zip(contest.contenders, contest.wins, strict=True)
            depths = [depth_given(self._reader, entry.branch, wins) for entry, wins in turns]
            depth = values.choose(
                spoils, values.number(0.0), deepest(values, [*filter(None, [cell.depth]), *depths])
            )
        undecided = values.any(cell.undecided, spoils)
        return Cell(
            values.any(acts, values.unless(cell.known, spoils)),
            values.choose(acts, value, cell.value),
            undecided,
            undecided,
            values.any(acts, values.unless(cell.concluded, spoils)),
            items,
            depth,
        )

    def _ties(self, contest: Contest, winner: Node) -> Node:
        values, turns = self._values, list(zip(contest.contenders, contest.wins, strict=True))
        ties = []
        for entry in contest.contenders:
            if not entry.branch.source.default:
                peer_wins = values.any(*(wins for peer, wins in turns if peer.rank == entry.rank))
                agrees = values.same(entry.value, winner)
                ties.append(values.all(peer_wins, entry.holds, entry.workable, values.no(agrees)))
        return values.any(*ties)

    def _stand_in(self) -> None:
        """Any branch may fire, and any attribute that is open may end undecided."""
        values, settler, cycle = self._values, self._settler, self._cycle
        if settler.counts_depth or not all(isinstance(branch.value, Constant) for branch in cycle.branches):
            raise Undecided(f"the cycle of {cycle.attributes[0].name} is too large to work out")
        self._settled.rough = TOO_LARGE
        hidden = settler.chooser.hidden
        key = hidden(settler.identity(self._reader, cycle))
        entries = [
            replace(e, holds=hidden((key, at)), live=hidden((key, at))) for at, e in enumerate(self._weigh())
        ]
        self._weighed = entries
        by_slot: dict[int, list[Entry]] = {attribute.slot: [] for attribute in cycle.attributes}
        for entry in entries:
            by_slot[entry.branch.slot].append(entry)
        for position, (slot, own) in enumerate(by_slot.items()):
            self._cells[slot] = self._any_outcome(slot, own, hidden((key, "undecided", position)))
        if cycle.strategy is Strategy.UNIQUE:
            self._settled.fails = values.any(hidden((key, "fails")))

    def _any_outcome(self, slot: int, entries: Sequence[Entry], spoiled: Node) -> Cell:
        values, cell = self._values, self._cells[slot]
        spoils = FALSE if self._settler.plan.basket else values.all(self._open[slot], spoiled)
        options = [(values.all(self._open[slot], entry.holds), entry.value) for entry in entries]
        self._firings += ((entry, acts) for entry, (acts, _) in zip(entries, options, strict=True))
        acts, undecided = values.any(*(acts for acts, _ in options)), values.any(cell.undecided, spoils)
        return Cell(
            values.unless(values.any(acts, cell.known), spoils),
            values.choose(acts, values.first_of(options), cell.value),
            undecided,
            undecided,
            values.unless(acts, spoils),
            (*cell.items, *options) if self._lists else (),
        )
