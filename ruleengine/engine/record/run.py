"""One record's run, and what can be asked of it after its conclusions."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple, assert_never

from ruleengine.core.evaluation import Evaluation, Given
from ruleengine.core.lowering import Core, Reported
from ruleengine.core.nodes import Frame
from ruleengine.core.settled import Contradiction, Disagreement, Fault, MatchesDisagree, Refusal
from ruleengine.engine.faults import contradiction, disagreement, matches_disagree
from ruleengine.engine.reason import Reason, Reasons
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import join_messages, msg
from ruleengine.language.values import shown
from ruleengine.plan.model import Attribute, Branch


def item_path(view: Evaluation, frame: Frame) -> str:
    """As `pólizas[1].partes[2]`."""
    return ".".join(f"{each.items.attribute.own_name}[{view.items[each].position}]" for each in frame.chain)


def path_of(attribute: Attribute, view: Evaluation, at: Frame | None) -> str:
    if at is None:
        return attribute.name
    return f"{item_path(view, at)}.{attribute.key}" if attribute.key else item_path(view, at)


class _Undecided(NamedTuple):
    """An attribute of the case, or of the item whose evaluation this is."""

    attribute: Attribute
    view: Evaluation


class Run:
    def __init__(self, core: Core, given: Given, case: Evaluation) -> None:
        self.core, self.given, self.case = core, given, case
        self._direct: dict[_Undecided, tuple[list[str], list[str], list[_Undecided]]] = {}

    def conclusions(
        self, entries: Sequence[Reported] | None = None, view: Evaluation | None = None
    ) -> dict[str, Any]:
        found, view = {}, view or self.case
        for attribute, value, frame, fields in self.core.report if entries is None else entries:
            if frame and attribute.items and attribute.items.is_plain and (plain := fields[0].value):
                concluded = [item.seen(plain) for item in view.rows((frame,))] or None
            elif frame:
                concluded = [self.conclusions(fields, item) for item in view.rows((frame,))] or None
            else:
                concluded = view.seen(value) if value else None
            if concluded is not None:
                found[attribute.own_name] = concluded
        return found

    def raise_faults(self) -> None:
        for fault in self.core.faults:
            if self.case.holds(fault.condition):
                raise self._error(fault, next(self.case.rows(fault.over, fault.in_row)))

    def _error(self, fault: Fault, view: Evaluation) -> RuleError:
        plan, at = self.core.plan, fault.over[-1] if fault.over else None
        match fault:
            case Disagreement():
                winner, rival = (
                    fault.branches[int(view.value(place))] for place in (fault.winner, fault.rival)
                )
                return disagreement(path_of(plan.slots[winner.slot], view, at), winner, rival)
            case Contradiction():
                name = path_of(fault.attribute, view, at)
                return contradiction(
                    plan, fault.attribute, view.seen(fault.given), view.seen(fault.concluded), name
                )
            case Refusal():
                return RuleError(fault.message, hint=fault.hint)
            case MatchesDisagree():
                arm = fault.matches
                offers: dict[str, str] = {}
                for match in view.rows(arm.over, arm.condition):
                    items = join_messages(msg(" with "), [item_path(match, frame) for frame in arm.over])
                    offers.setdefault(str(match.seen(arm.value)), items)
                return matches_disagree(
                    path_of(plan.slots[fault.branch.slot], view, at), fault.branch, offers
                )
            case _:
                assert_never(fault)

    @cached_property
    def fired(self) -> list[Branch]:
        found: list[Branch] = []
        for branches, place, counts, over in self.core.firings:
            for view in self.case.rows(over):
                places = view.value(place)
                for each in () if places is None else places if place.is_list else (places,):
                    if view.holds(counts[branches[int(each)].slot]):
                        found.append(branches[int(each)])
        return found

    @cached_property
    def undecided(self) -> dict[str, Reason]:
        """All at once, since the order of each one's inputs follows from the order of asking."""
        found, reasons = {}, Reasons(self._causes)
        for attribute, undecided in self.core.undecided.items():
            frame = self.core.frame_of(attribute)
            for view in self.case.rows(self.core.chain_of(attribute), undecided):
                found[path_of(attribute, view, frame)] = reasons.of(
                    _Undecided(attribute, view.items[frame] if frame else self.case)
                )
        return found

    def reason(self, attribute: Attribute, view: Evaluation) -> Reason:
        return self.undecided[path_of(attribute, view, self.core.frame_of(attribute))]

    def _causes(self, undecided: _Undecided) -> tuple[list[str], list[str], list[_Undecided]]:
        if undecided not in self._direct:
            inputs, rules, others = self._direct[undecided] = [], [], []
            for cause, condition in self.core.causes(undecided.attribute).items():
                for view in undecided.view.rows(cause.over, condition):
                    if cause.kind == "arithmetic":
                        rules.append(cause.name)
                    elif cause.kind == "input":
                        named = self.core.plan.by_name.get(cause.name)  # An aggregate of no items has none.
                        inputs.append(path_of(named, view, cause.at) if named else cause.name)
                    else:
                        home = view.items[cause.at] if cause.at else self.case
                        others.append(_Undecided(self.core.plan.by_name[cause.name], home))
        return self._direct[undecided]

    def probabilities(self, name: str) -> Any:
        attribute = self.core.concluded(name)
        by_class, frame = self.core.probabilities(attribute), self.core.frame_of(attribute)

        def of(view: Evaluation) -> dict[Any, float]:
            found = {
                shown(attribute.kind, each): view.value(probability) for each, probability in by_class.items()
            }
            return {} if None in found.values() else found

        return [of(view) for view in self.case.rows(frame.chain)] if frame else of(self.case)
