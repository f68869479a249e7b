"""The error for what a target cannot express, and the rule that it names."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from ruleengine.core import nodes
from ruleengine.core.graph import walk
from ruleengine.core.lowering import Core
from ruleengine.language.ast import Attribute as Named
from ruleengine.language.ast import AttributeDeclaration
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.language.printer import print_declaration
from ruleengine.language.values import Kind
from ruleengine.plan.model import Attribute, Branch, Cycle, Plan, Read

MOST_CELLS = 10_000_000


class ExportError(RuleError):
    """Raised for valid rules that the chosen target cannot express.

    Args:
        *faults: A message, or one or more diagnostics.
        place: Where the rule is, for a message.
        hint: What to do about it.

    Example:
        >>> from ruleengine import RuleError
        >>> from ruleengine.export import ExportError
        >>> isinstance(ExportError("this target has no lists"), RuleError)
        True
    """


class Inexpressible(Exception):
    """`doing` completes the sentence "rule R1 …", and `about` is a part of that rule. `instead` names other targets."""

    def __init__(
        self, doing: str, about: nodes.Node | Attribute | Branch | str | None = None, instead: str = "python"
    ) -> None:
        self.doing, self.about, self.instead = doing, about, instead


@contextmanager
def lowered(plan: Plan, target: str, never_given: Collection[int] = ()) -> Iterator[Core]:
    """The plan's core, for a target without loops. What the target cannot express becomes an `ExportError`."""
    core = None
    try:
        for step in plan.steps:
            if isinstance(step, Cycle):
                names = ", ".join(each.name for each in step.attributes[:5]) + ", …" * (
                    len(step.attributes) > 5
                )
                raise Inexpressible(msg("is part of a cycle ({names})", names=names), step.branches[0])
        core = Core(plan, never_given=never_given)
        yield core
    except Inexpressible as fault:
        branch = fault.about if isinstance(fault.about, Branch) else core and _culprit(core, fault.about)
        raise ExportError(
            msg(
                "{rule} {doing}, which {target} cannot express",
                rule=msg("rule {name}", name=branch.name) if branch else msg("the ruleset"),
                doing=fault.doing,
                target=target,
            ),
            place=branch.source.place if branch else None,
            hint=msg("export to {instead} instead", instead=fault.instead),
        ) from None


def refuse_copies_of_open_kind(plan: Plan, target: str) -> None:
    """For a target that types its inputs. Typed as a number, a code such as 08001 would be copied as 8001."""
    maybe_text = {slot for group in plan.open_groups if Kind.TEXT in group.kinds for slot in group.slots}
    for value in (branch.value for step in plan.steps for branch in step.branches):
        if isinstance(value, Read) and value.slot in maybe_text:
            name = plan.slots[value.slot].name
            text, number = (
                print_declaration(AttributeDeclaration(Named(name), kind), plan.rules.language)
                for kind in (Kind.TEXT, Kind.NUMBER)
            )
            raise ExportError(
                msg("the rules copy {name}, and {target} needs its kind", name=name, target=target),
                hint=msg("declare it, as in {text} or {number}", text=text, number=number),
            )


def _culprit(core: Core, about: nodes.Node | Attribute | str | None) -> Branch | None:
    branches = (branch for step in core.plan.steps for branch in step.branches)
    if isinstance(about, Attribute):
        return next((each for each in branches if about.slot in (each.slot, *each.reads)), None)
    if isinstance(about, str):
        return next((each for each in branches if repr(about)[1:-1] in repr(each.source)), None)
    rules = (each for settled in core.steps for each in settled.contenders)
    return next((each.branch for each in rules if about and about in walk(each.holds, each.value)), None)


def check_cell_count(cells: int, most: int = MOST_CELLS) -> None:
    """A decision table has a cell for every rule and attribute, so it can be far larger than its rules."""
    if cells > most:
        raise ExportError(
            msg(
                "as decision tables these rules have {cells:,} cells, and the limit is {most:,}",
                cells=cells,
                most=most,
            ),
            hint=msg("split the rules into several files, or export to yaml or python"),
        )
