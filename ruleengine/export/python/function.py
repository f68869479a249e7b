"""The exported function. It takes converted values, words its own faults, and gives probabilities on request."""

from __future__ import annotations

from typing import assert_never

from ruleengine.core import make, nodes
from ruleengine.core.lowering import Core
from ruleengine.core.nodes import Frame, Node, Value
from ruleengine.core.settled import Contradiction, Disagreement, Fault, MatchesDisagree, Refusal
from ruleengine.engine import faults
from ruleengine.engine.record.conclusions import shown_source, write_conclusions
from ruleengine.engine.record.function import Function
from ruleengine.engine.record.loops import matches
from ruleengine.engine.record.module import Module
from ruleengine.export.python.decider import all_or_none, shown_as_given
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.values import shown
from ruleengine.plan.classes import classes_of
from ruleengine.plan.model import Attribute, Plan


def classified(plan: Plan) -> list[Attribute]:
    return [step.attributes[0] for step in plan.steps if classes_of(step)]


def _named_in(fault: Fault) -> list[Node]:
    """What the fault's message is made of."""
    frames = fault.over
    match fault:
        case Disagreement():
            own: list[Node] = [fault.winner, fault.rival]
        case Contradiction():
            own = [fault.given, fault.concluded]
        case MatchesDisagree():
            own = [nodes.Exists(fault.matches.over, fault.matches.condition), fault.matches.value]
            frames += fault.matches.over
        case Refusal():
            own = []
        case _:
            assert_never(fault)
    return [fault.in_row, *own, *(_position(each) for frame in frames for each in frame.chain)]


def _position(frame: Frame) -> Value:
    return nodes.Position(frame, **make.type_of(make.number(1), size=1e10))


class ExportedFunction(Function):
    """`plan` is the one that the module's data describe; the core's may have other kinds."""

    def __init__(self, core: Core, module: Module, plan: Plan) -> None:
        self._plan, self._classified = plan, classified(core.plan)
        outputs = [*core.outputs, *(node for fault in core.faults for node in _named_in(fault))]
        probabilities = [node for each in self._classified for node in self._probabilities(core, each)]
        super().__init__(core, module, [*outputs, *probabilities])
        self.work_out(outputs)
        self.code.about = "fault"
        for fault in core.faults:
            with self.code.when(fault.condition):
                self._refuse(fault)
        write_conclusions(self.code, "conclusions", core.report, self.shown)
        self._return()

    @staticmethod
    def _probabilities(core: Core, attribute: Attribute) -> list[Node]:
        return [nodes.Exists(core.chain_of(attribute), nodes.TRUE), *core.probabilities(attribute).values()]

    def _return(self) -> None:
        code, ref = self.code, self.module.ref
        if not self._classified:
            code.lines.add("return conclusions")
            return
        with code.lines.block("if asked is None"):
            code.lines.add("return conclusions")
        code.lines.add("", "# The probability of each class.")
        for attribute in self._classified:
            probabilities, chain = self.core.probabilities(attribute), self.core.chain_of(attribute)
            with (
                code.lines.block(f"if asked == {ref(attribute.name)}"),
                self.aside(self._probabilities(self.core, attribute)),
            ):
                code.lines.add(*["found = []"] * bool(chain))
                with matches(code, chain):
                    pairs = ", ".join(
                        f"{self._shown_class(each, attribute)}: {code.value(probability)}"
                        for each, probability in probabilities.items()
                    )
                    found = f"{ref(all_or_none)}({{{pairs}}})"
                    code.lines.add(*[f"found.append({found})"] * bool(chain))
                code.lines.add(f"return {'found' if chain else found}")

    def _shown_class(self, held: object, attribute: Attribute) -> str:
        seen = shown(attribute.kind, held)
        is_plain = isinstance(seen, str | int | float)
        return self.module.ref(seen) if is_plain else self.shown(make.constant(held, attribute.kind))

    def shown(self, value: Value) -> str:
        if not self._plan.open_groups:
            return shown_source(self.code, value)
        return f"{self.module.ref(shown_as_given)}({self.module.ref(value.kind)}, {self.code.value(value)})"

    def _item_path(self, frame: Frame, then: str = "") -> str:
        ref, value = self.module.ref, self.code.value
        parts, before = [], ""
        for each in frame.chain:
            parts += [ref(f"{before}{each.items.attribute.own_name}["), f"str(int({value(_position(each))}))"]
            before = "]."
        return " + ".join([*parts, ref(f"]{then}")])

    def _path(self, slot: int, fault: Fault) -> str:
        attribute = self._plan.slots[slot]
        if not fault.over:
            return self.module.ref(attribute.name)
        return self._item_path(fault.over[-1], attribute.key and f".{attribute.key}")

    def _refuse(self, fault: Fault) -> None:
        code, ref = self.code, self.module.ref
        with matches(code, fault.over, fault.in_row if fault.over else nodes.TRUE):
            match fault:
                case Disagreement():
                    rules = ref(list(fault.branches), "rules that may tie")
                    winner, rival = (f"{rules}[int({code.value(at)})]" for at in (fault.winner, fault.rival))
                    is_cycle = len({branch.slot for branch in fault.branches}) > 1
                    names = {each.slot: self._plan.slots[each.slot].name for each in fault.branches}
                    path = (
                        f"{ref([names[each.slot] for each in fault.branches], 'concluded')}[int({code.value(fault.winner)})]"
                        if is_cycle
                        else self._path(fault.branches[0].slot, fault)
                    )
                    code.lines.add(f"raise {ref(faults.disagreement)}({path}, {winner}, {rival})")
                case Contradiction():
                    about = f"{ref(self._plan)}, {ref(self._plan.slots[fault.attribute.slot])}"
                    values = f"{self.shown(fault.given)}, {self.shown(fault.concluded)}"
                    path = self._path(fault.attribute.slot, fault)
                    code.lines.add(f"raise {ref(faults.contradiction)}({about}, {values}, {path})")
                case Refusal():
                    code.lines.add(f"raise {ref(RuleError)}({ref(fault.message)}, hint={ref(fault.hint)})")
                case MatchesDisagree():
                    arm = fault.matches
                    code.lines.add("offers = {}")
                    with matches(code, arm.over, make.all_of(arm.condition, make.present(arm.value))):
                        items = " + ' with ' + ".join(map(self._item_path, arm.over))
                        code.lines.add(f"offers.setdefault(str({self.shown(arm.value)}), {items})")
                    path = self._path(fault.branch.slot, fault)
                    code.lines.add(
                        f"raise {ref(faults.matches_disagree)}({path}, {ref(fault.branch)}, offers)"
                    )
                case _:
                    assert_never(fault)
