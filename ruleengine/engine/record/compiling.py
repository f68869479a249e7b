"""The engine's generated functions: one decides a record, and the others answer later questions about it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ruleengine.core import make, nodes
from ruleengine.core.lowering import Core
from ruleengine.core.nodes import Condition, Definition, Node
from ruleengine.engine.record.conclusions import write_conclusions
from ruleengine.engine.record.function import Function
from ruleengine.engine.record.loops import matches
from ruleengine.engine.record.module import Module
from ruleengine.engine.record.runtime import UnusualError
from ruleengine.engine.result import Result


def _built(function: Function, *parameters: str) -> Callable[..., Any]:
    function.module.functions.append(function.source("run", list(parameters)))
    built: Callable[..., Any] = function.module.build("run")
    return built


def compile_decide(
    core: Core, details: object, trusting: bool
) -> tuple[Callable[..., Result], list[Definition]]:
    """The function, and the definitions whose values it leaves in its result."""
    function = Function(core, Module(), core.outputs, trusting=trusting)
    function.work_out(core.outputs)
    code, ref, kept = function.code, function.module.ref, function.kept
    for fault in core.faults:
        with code.when(fault.condition):
            code.lines.add(f"raise {ref(UnusualError)}")
    write_conclusions(code, "conclusions", core.report)
    code.lines.add(
        f"result = {ref(Result)}()",
        "result.conclusions = conclusions",
        f"result._kept = ({', '.join([ref(details), 'facts', 'given', *kept.values()])})",
        "return result",
    )
    return _built(function, "facts", "given"), list(kept)


def _resuming(
    core: Core, kept: Sequence[Definition], outputs: Sequence[Node], later: Iterable[Node] = ()
) -> Function:
    """A function of what a result keeps."""
    module = Module()
    function = Function(core, module, [*outputs, *later], {each: module.name(each.name) for each in kept})
    function.work_out(outputs)
    return function


def _built_to_resume(function: Function, kept: Sequence[Definition]) -> Callable[..., Any]:
    return _built(function, "details", "facts", "given", *map(function.kept.__getitem__, kept))


def compile_fired(core: Core, kept: Sequence[Definition]) -> Callable[..., Any]:
    """It gives the branches that fire."""
    asked = (
        (nodes.Exists(each.over, nodes.TRUE), each.place, *each.counts.values()) for each in core.firings
    )
    function = _resuming(core, kept, [node for own in asked for node in own])
    code, ref = function.code, function.module.ref
    code.lines.add("fired = []")
    for branches, place, counts, over in core.firings:
        with matches(code, over):
            if place.is_list:
                lasts = ", ".join(f"{slot}: {code.condition(when)}" for slot, when in counts.items())
                found = f"map({ref(branches)}.__getitem__, map(int, {code.value(place)}))"
                code.lines.add(
                    f"lasts = {{{lasts}}}", f"fired += [each for each in {found} if lasts[each.slot]]"
                )
                continue
            with code.when(make.all_of(*counts.values(), make.present(place))):
                code.lines.add(f"fired.append({ref(dict(enumerate(branches)))}[{code.value(place)}])")
    code.lines.add("return fired")
    return _built_to_resume(function, kept)


def compile_undecided(core: Core, kept: Sequence[Definition]) -> Callable[..., Any]:
    """It tells whether some attribute is undecided, for the case or for an item."""
    some = make.any_of(*(make.exists(core.chain_of(each), when) for each, when in core.undecided.items()))
    function = _resuming(core, kept, [some])
    function.code.lines.add(f"return {function.code.condition(some)}")
    return _built_to_resume(function, kept)


def compile_causes(core: Core, kept: Sequence[Definition]) -> Callable[..., Any]:
    """For rules without lists, it gives each undecided attribute with its causes."""
    causes = {each: core.causes(each) for each in core.undecided}
    function = _resuming(
        core, kept, list(core.undecided.values()), (when for own in causes.values() for when in own.values())
    )
    code, ref = function.code, function.module.ref
    code.lines.add("undecided = {}")
    for attribute, own in causes.items():
        with code.when(core.undecided[attribute]), function.aside(list(own.values())):
            code.lines.add(f"undecided[{ref(attribute)}] = causes = []")
            for cause, when in own.items():
                with code.when(when):
                    code.lines.add(f"causes.append({ref(cause)})")
    code.lines.add("return undecided")
    return _built_to_resume(function, kept)


def compile_values(core: Core, kept: Sequence[Definition], wanted: Sequence[Node]) -> Callable[..., Any]:
    """It gives the value of each of these nodes about the case, with None for null."""
    function = _resuming(core, kept, wanted)
    code = function.code
    sources = [code.condition(node) if isinstance(node, Condition) else code.or_none(node) for node in wanted]
    code.lines.add(f"return ({', '.join(sources)},)")
    return _built_to_resume(function, kept)


ANSWERS = {"fired": compile_fired, "undecided": compile_undecided, "causes": compile_causes}
