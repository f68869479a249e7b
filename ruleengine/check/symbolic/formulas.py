"""The core's formulas and texts as terms: case by case where there are few, and otherwise for the solver."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from fractions import Fraction
from functools import partial
from itertools import product
from operator import attrgetter
from typing import Any

from ruleengine.check.symbolic.domains import where_defined
from ruleengine.check.symbolic.instants import WITH_OFFSET
from ruleengine.check.symbolic.logic import FALSE, TRUE, Node
from ruleengine.check.symbolic.terms import Term
from ruleengine.check.symbolic.values import RECURRING, ROUNDED, SUMMED, Values
from ruleengine.check.texts import Word
from ruleengine.core import nodes
from ruleengine.core.evaluation import Strict, work_out
from ruleengine.core.graph import operands
from ruleengine.language.arithmetic import FLOATS
from ruleengine.language.functions import MOMENT, NEGATE, OFFSET_MARK, POWER, Function
from ruleengine.language.values import Kind

Arithmetic = nodes.Sum | nodes.Product | nodes.Apply
MOST_MULTIPLIED_OUT = 8
# These give short decimals, whatever rounding did to their arguments.
_STEPPED = ("round", "floor", "ceil", "truncate")


def is_arithmetic(node: nodes.Value) -> bool:
    return isinstance(node, nodes.Formula) and node.numeric and all(each.numeric for each in node.operands)


def calculated(values: Values, node: Arithmetic, term: Callable[[nodes.Value], Term]) -> Term:
    if isinstance(node, nodes.Apply) and node.function in (MOMENT, OFFSET_MARK):
        instant, part = term(node.operands[0]), partial(_part_of_instant, values, node.function)
        return Term(instant.known, values.map(instant.value, node.function, part))
    if not _is_unfinished(node):
        leaves = {leaf: term(leaf) for leaf in _leaves(node)}
        if values.are_few(*(each.value for each in leaves.values())):
            return _case_by_case(values, node, leaves)
    terms = [term(operand) for operand in node.operands]
    parts = [_as_used(values, node, *pair) for pair in zip(node.operands, terms, strict=True)]
    value, defined = _applied(values, node, parts)
    return Term(values.all(defined, *(each.known for each in terms)), value)


def _part_of_instant(values: Values, part: Function, instant: Node) -> Node:
    """Its moment or its mark. Those of a given instant are variables, so their tests take no arithmetic."""
    kind = part.gives or Kind.NUMBER
    if instant.operation == "constant":
        return values.constant(kind, part.apply(FLOATS, instant.data[1]))
    if instant.data is WITH_OFFSET:
        return instant.parts[part is OFFSET_MARK]
    if instant.operation == "input" and not instant.data.hidden:
        return instant if part is MOMENT else values.number(0.0)
    return values.apply(part, [instant], kind)


def _leaves(node: nodes.Value) -> Iterator[nodes.Value]:
    if isinstance(node, nodes.Formula) and is_arithmetic(node):
        for operand in node.operands:
            yield from _leaves(operand)
    else:
        yield node


def _case_by_case(values: Values, node: Strict, leaves: dict[nodes.Value, Term]) -> Term:
    """With few cases the engine's own arithmetic works out each, so nothing is approximated."""

    def result(each: Any, given: dict[nodes.Value, Any]) -> Any:
        return given[each] if each in given else work_out(each, [result(o, given) for o in operands(each)])

    read = [term.value for term in leaves.values()]
    known = values.all(*(term.known for term in leaves.values()))
    cases: dict[Any, list[Node]] = {}
    for case in product(*map(values.constants_of, read)) if known is not FALSE else ():
        if (applies := values.all(*map(values.equals, read, case))) is not FALSE:
            given = {leaf: one.data[1] for leaf, one in zip(leaves, case, strict=True)}
            cases.setdefault(result(node, given), []).append(applies)
    kind, known = node.kind or Kind.NUMBER, values.unless(known, values.any(*cases.pop(None, ())))
    options = [(values.any(*some), values.constant(kind, one)) for one, some in cases.items()]
    return Term(known, values.first_of(options or [(TRUE, values.blank(kind))]))


def _as_used(values: Values, whole: Arithmetic, operand: nodes.Value, term: Term) -> Node:
    amplified = not isinstance(whole, nodes.Apply) or whole.function is POWER
    # Where terms cancel, the noise in their last bits is no longer in the last bits of their sum.
    noisy = not _is_unfinished(operand) or (isinstance(operand, nodes.Sum) and not _only_scales(whole))
    return values.as_held(term.value) if amplified and noisy else term.value


def _applied(values: Values, node: Arithmetic, parts: Sequence[Node]) -> tuple[Node, Node]:
    """The value, and when it is defined."""
    shape = sum(bit for bit in (RECURRING, SUMMED) if any(part.shape & bit for part in parts))
    shape |= RECURRING * any(part.operation == "constant" and part.shape & ROUNDED for part in parts)
    if isinstance(node, nodes.Sum):
        terms, shape = _commuted(parts, node.subtracted), shape and RECURRING | SUMMED
        return values.apply(("sum", node.subtracted, node.finished), terms, shape=shape), TRUE
    if isinstance(node, nodes.Product):
        divisors = [part for part, divides in zip(parts, node.divided, strict=True) if divides]
        shape |= RECURRING * (
            not all(d.operation == "constant" and _divides_evenly(d.data[1]) for d in divisors)
        )
        defined = values.no(values.any(*map(values.is_zero, divisors)))
        return values.apply(("product", node.divided), _commuted(parts, node.divided), shape=shape), defined
    function = node.function
    if function.name in _STEPPED or Kind.DATE in (node.kind, node.operands[0].kind):
        shape = 0
    elif function.inexact or (function is POWER and not _is_short_product(parts[1])):
        shape |= RECURRING
    return values.apply(function, parts, node.kind or Kind.NUMBER, shape), where_defined(
        values, function, parts
    )


def _is_short_product(exponent: Node) -> bool:
    return exponent.operation == "constant" and exponent.data[1] in range(MOST_MULTIPLIED_OUT + 1)


def _only_scales(whole: Arithmetic) -> bool:
    """As in `(a / b - 1) * 100`: if the product is a short decimal, so is the sum, which tidying makes exact."""
    if not isinstance(whole, nodes.Product):
        return False
    rest = [
        divides
        for factor, divides in zip(whole.operands, whole.divided, strict=True)
        if not (isinstance(factor, nodes.Constant) and (divides or _divides_evenly(factor.value)))
    ]
    return rest == [False]


def _commuted(parts: Sequence[Node], inverted: Sequence[bool]) -> Sequence[Node]:
    """The first two terms or factors in a fixed order, as swapping them changes no bit."""
    return parts if any(inverted[:2]) else [*sorted(parts[:2], key=attrgetter("serial")), *parts[2:]]


def _is_unfinished(node: nodes.Value) -> bool:
    if isinstance(node, nodes.Apply):
        return node.function is POWER or (node.function is NEGATE and _is_unfinished(node.operands[0]))
    return isinstance(node, nodes.Product) or (isinstance(node, nodes.Sum) and not node.finished)


def _divides_evenly(divisor: object) -> bool:
    """Whether it is a number, and a short decimal divided by it is a short decimal."""
    return (
        isinstance(divisor, float)
        and 0 < abs(divisor) < math.inf
        and 10**6 % Fraction(repr(divisor)).numerator == 0
    )


def of_texts(values: Values, node: Strict, name: Hashable, terms: Sequence[Term]) -> Term:
    """A node that reads or gives text. `name` is alike for nodes that do the same to their operands."""
    kind, read = node.kind or Kind.TEXT, [term.value for term in terms]
    known = values.all(*(term.known for term in terms))
    if known is FALSE:
        return Term(FALSE, values.blank(kind))
    total = not isinstance(node, nodes.Apply) or node.function.safe

    def on(operands: Sequence[Node]) -> Term:
        held = [each.data[1] if each.operation == "constant" else each for each in operands]
        if not any(isinstance(each, (Word, Node)) for each in held):
            result = work_out(node, held)
            return (
                Term(FALSE, values.blank(kind))
                if result is None
                else Term(TRUE, values.constant(kind, result))
            )
        if isinstance(word := held[0], Word) and (value := _of_a_word(values, node, word, held[1:])):
            return Term(TRUE, value)
        key = (name, *operands)
        return Term(TRUE if total else values.hidden(key), values.unknown(kind, key))

    def through(chosen: tuple[Node, ...], part: Callable[[Term], Node], walk: Callable[..., Node]) -> Node:
        if len(chosen) == len(read):
            return part(on(chosen))
        return walk(
            read[len(chosen)], (node, chosen, walk), lambda leaf: through((*chosen, leaf), part, walk)
        )

    if sum(each.operation == "if" for each in read) > 1 and not values.are_few(*read):
        whole = on(read)
        return Term(values.all(known, whole.known), whole.value)
    defined = TRUE if total else through((), attrgetter("known"), values.test)
    return Term(values.all(known, defined), through((), attrgetter("value"), values.map))


def _of_a_word(values: Values, node: Strict, word: Word, rest: Sequence[Any]) -> Node | None:
    if isinstance(node, (nodes.Spelled, nodes.Folded)):
        return values.constant(Kind.TEXT, word.folded if isinstance(node, nodes.Folded) else word)
    if not (isinstance(node, nodes.Apply) and node.function.infix):
        return None
    if (ways := word.passes(node.function, rest[0])) is None:
        return None
    holds = values.any(*(values.within(*way) for way in ways)) if rest[0] else TRUE
    return values.choose(holds, *map(partial(values.constant, Kind.BOOLEAN), (True, False)))
