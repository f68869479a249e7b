"""Checks a ruleset's own functions, their calls and its new items, once all included files are read."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from graphlib import CycleError, TopologicalSorter

from ruleengine.language import ast
from ruleengine.language.diagnostics import Diagnostic, did_you_mean
from ruleengine.language.habits import certainty_hint
from ruleengine.language.keywords import RESERVED_FOR_CALLS, callable_names, spell
from ruleengine.language.limits import MAX_DEPTH, MAX_OPERATIONS, too_large_call
from ruleengine.language.literals import quote
from ruleengine.language.messages import msg
from ruleengine.language.printer import print_name
from ruleengine.language.values import Language, fold

MAX_NESTED_FUNCTIONS = 8
MAX_CALLS = 1_000

_Extent = tuple[int, int]
_Functions = dict[str, ast.FunctionDeclaration]


def faults_of_references(
    rules: ast.RuleSet, references: Sequence[ast.FunctionCall | ast.Conclusion]
) -> Iterator[Diagnostic]:
    functions: _Functions = {}
    for each in rules.declarations:
        if isinstance(each, ast.FunctionDeclaration):
            yield from _declaration(each, functions.setdefault(fold(each.name), each))
    items = [each.item for each in rules.declarations if isinstance(each, ast.EachDeclaration)]
    folded_items = set(map(fold, items))
    for node in references:
        if isinstance(node, ast.FunctionCall):
            yield from _call(node, functions, rules.language)
        elif fold(name := node.attribute.name) not in folded_items:
            declaration = f"{spell('EACH', rules.language)} {print_name(name)} {spell('IN', rules.language)}"
            hint = did_you_mean(name, items) or msg(
                "declare its list: {declaration} {name}", declaration=declaration, name=print_name(name + "s")
            )
            yield Diagnostic(msg("{name} is no item of a list", name=name), node.attribute.place, hint)
    yield from _nesting(functions)


def _declaration(function: ast.FunctionDeclaration, first: ast.FunctionDeclaration) -> Iterator[Diagnostic]:
    name = function.name
    if fold(name) in RESERVED_FOR_CALLS:
        yield Diagnostic(
            msg("{name} is a word of the language already", name=name),
            function.place,
            msg("choose another name"),
        )
    elif first != function:
        related = ((msg("it is first defined here"), first.place),) if first.place else ()
        yield Diagnostic(
            msg("the function {name} is defined twice", name=name), function.place, msg("keep one"), related
        )
    parameters = set(map(fold, function.parameters))
    for node in ast.walk(function.body):
        if isinstance(node, ast.Aggregate):
            yield Diagnostic(
                msg("a function cannot hold an aggregate"), node.place, msg("pass its value as an argument")
            )
            return
        if isinstance(node, ast.Call) and node.function in ("position", "probability"):
            yield Diagnostic(
                msg("a function gets only values, so it cannot ask for this"),
                node.place,
                msg("pass its value as an argument"),
            )
            return
        if isinstance(node, ast.Attribute) and fold(node.name) not in parameters:
            hint = did_you_mean(node.name, function.parameters) or msg("pass it as an argument")
            yield Diagnostic(
                msg("a function reads only its arguments, and {name} is none", name=node.name),
                node.place,
                hint,
            )


def _call(call: ast.FunctionCall, functions: _Functions, language: Language) -> Iterator[Diagnostic]:
    function = functions.get(fold(call.name))
    if function is None:
        own = [each.name for each in functions.values()]
        yield Diagnostic(
            msg("there is no function `{name}`", name=call.name), call.place, _instead_of(call, own, language)
        )
    elif len(call.arguments) != (count := len(function.parameters)):
        yield Diagnostic(
            (
                msg(
                    "{function} takes {count} arguments, not {given}",
                    function=function.name,
                    count=count,
                    given=len(call.arguments),
                )
                if count != 1
                else msg(
                    "{function} takes {count} argument, not {given}",
                    function=function.name,
                    count=count,
                    given=len(call.arguments),
                )
            ),
            call.place,
            msg(
                "it reads: {function}({parameters})",
                function=function.name,
                parameters=", ".join(function.parameters),
            ),
        )


def _instead_of(call: ast.FunctionCall, own: list[str], language: Language) -> str:
    assert call.place
    written = call.place.source.text[call.place.start : call.place.end]
    names = [*own, *callable_names(language)]
    if written[len(call.name) :][:1].isspace():
        return certainty_hint(written, language) or msg(
            "a name or value with parentheses takes quotes: {written}", written=quote(written)
        )
    return did_you_mean(call.name, names) or msg(
        "the functions are {names}; {keyword} defines another",
        names=", ".join(names),
        keyword=spell("FUNCTION", language),
    )


def _nesting(functions: _Functions) -> Iterator[Diagnostic]:
    called = {
        name: [
            fold(node.name)
            for node in ast.walk(function.body)
            if isinstance(node, ast.FunctionCall) and fold(node.name) in functions
        ]
        for name, function in functions.items()
    }
    try:
        order = list(TopologicalSorter(called).static_order())
    except CycleError as error:
        cycle = [functions[name] for name in reversed(error.args[1])]
        message = msg("a function calls itself: {cycle}", cycle=" → ".join(each.name for each in cycle))
        yield Diagnostic(message, cycle[0].place, msg("write its formula without that call"))
        return
    depths: dict[str, int] = {}
    calls: dict[str, int] = {}
    extents: dict[str, _Extent] = {}
    for name in order:
        depths[name] = 1 + max(map(depths.__getitem__, called[name]), default=0)
        calls[name] = 1 + sum(map(calls.__getitem__, called[name]))
        if depths[name] > MAX_NESTED_FUNCTIONS or calls[name] > MAX_CALLS:
            limits = msg(
                "{max_nested_functions} functions within each other, or {max_calls:,} calls",
                max_nested_functions=MAX_NESTED_FUNCTIONS,
                max_calls=MAX_CALLS,
            )
            message = msg(
                "the function {name} spells out to more than {limits}",
                name=functions[name].name,
                limits=limits,
            )
            yield Diagnostic(
                message, functions[name].place, msg("conclude a part of it in a rule, and pass that")
            )
            return
        levels, operations = extents[name] = _extent(functions[name].body, extents)
        if levels > MAX_DEPTH or operations > MAX_OPERATIONS:
            yield too_large_call(functions[name].place, levels > MAX_DEPTH)
            return


def _extent(node: ast.Node, extents: dict[str, _Extent]) -> _Extent:
    """The levels and operations of a formula, with those of the functions that it calls."""
    own = extents.get(fold(node.name), (1, 1)) if isinstance(node, ast.FunctionCall) else (1, 1)
    parts = [_extent(child, extents) for child in ast.children(node)]
    return own[0] + max((levels for levels, _ in parts), default=0), own[1] + sum(count for _, count in parts)
