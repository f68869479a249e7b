"""Functions and sums as Python source, traced from their one definition."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from ruleengine.core import nodes
from ruleengine.engine.record import runtime
from ruleengine.engine.record.module import Lines, Module, bare
from ruleengine.language import arithmetic
from ruleengine.language.arithmetic import DECADES, FLOATS, UNITS, Numbers
from ruleengine.language.functions import FINISH


def _operator(template: str, neutral: float | None = None) -> Callable[[Term, Any], Term]:
    return lambda self, other: self if other is not self and other == neutral else Term(template, self, other)


class Term:
    """Source as a template over operands, which are terms or floats. Python's operators build on it."""

    def __init__(self, template: str, *operands: Any) -> None:
        self.template, self.operands = template, operands

    __add__, __sub__ = _operator("({0} + {1})"), _operator("({0} - {1})")
    __mul__, __truediv__ = _operator("({0} * {1})", 1.0), _operator("({0} / {1})", 1.0)
    __radd__, __rsub__ = _operator("({1} + {0})"), _operator("({1} - {0})")
    __rmul__, __rtruediv__ = _operator("({1} * {0})"), _operator("({1} / {0})")
    __lt__, __le__, __ge__ = _operator("({0} < {1})"), _operator("({0} <= {1})"), _operator("({0} >= {1})")
    __and__ = __rand__ = _operator("({0} and {1})")

    def __neg__(self) -> Term:
        return Term("(-{0})", self)

    def __abs__(self) -> Term:
        return Term("abs({0})", self)


def _unit_by_halves(low: int = 0, high: int = len(DECADES)) -> str:
    """Comparisons in line take half the time of a call to `bisect_right`."""
    if low == high:
        return repr(UNITS[low])
    middle = (low + high) // 2
    return f"({_unit_by_halves(low, middle)} if {{0}} < {DECADES[middle]!r} else {_unit_by_halves(middle + 1, high)})"


# Adding this leaves no room for a fraction, and so rounds as `round` does, in half its time.
_NO_FRACTION = 1.5 * 2**52
_QUICK_ROUND = (
    f"({{0}} + {_NO_FRACTION} - {_NO_FRACTION} if {{0}} < 2e15 and {{0}} > -2e15 else round({{0}}))"
)
# Tidying leaves a whole number as it is, unless that is the sum of more terms than this.
_MOST_WHOLE_TERMS = 8
# Python nests each factor in the product of those before it, and limits nesting.
_MOST_FACTORS_IN_LINE = 20


class Formulas:
    def __init__(self, module: Module) -> None:
        self._module = module

        def primitive(name: str, template: str, *helpers: tuple[Any, str]) -> Callable[..., Any]:
            """Plain floats are worked out here and now. `helpers` come first among the template's operands."""

            def apply(*operands: Any) -> Any:
                if not any(isinstance(operand, Term) for operand in operands):
                    return getattr(FLOATS, name)(*operands)
                return Term(template, *(Term(module.ref(*helper)) for helper in helpers), *operands)

            return apply

        def civil(days: Term) -> tuple[Any, Any, Any]:
            parts = Term("{0}({1})", Term(module.ref(runtime.civil, "civil")), days)
            return Term("{0}[0]", parts), Term("{0}[1]", parts), Term("{0}[2]", parts)

        called = {"sqrt": math.sqrt, "exp": math.exp, "ln": math.log}
        called |= {"finite": arithmetic.finite, "number_in": arithmetic.number_in}  # type: ignore[dict-item]
        self._numbers = Numbers(
            floor=primitive("floor", "({0} // 1.0)"),
            nearest_whole=primitive("nearest_whole", "round({0})"),
            power=primitive("power", "{0}({1}, {2})", (math.pow, "power")),
            smaller=primitive("smaller", "({1} if {1} < {0} else {0})"),
            larger=primitive("larger", "({1} if {1} > {0} else {0})"),
            choose=primitive("choose", "({1} if {0} else {2})"),
            unit=primitive(
                "unit",
                "{0}[{1}({2}, {3})]",
                (UNITS, "UNITS"),
                (bisect_right, "bisect_right"),
                (DECADES, "DECADES"),
            ),
            civil=civil,
            length=primitive("length", "float(len({0}))"),
            substring=primitive("substring", "{0}[int({1}) : int({1} + {2})]"),
            contains=primitive("contains", "({1} in {0})"),
            same_text=primitive("same_text", "({0} == {1})"),
            **{name: primitive(name, "{0}({1})", (function, name)) for name, function in called.items()},
        )
        if module.is_tuned:
            quick = {"unit": _unit_by_halves(), "nearest_whole": _QUICK_ROUND}
            self._numbers = replace(
                self._numbers, **{name: primitive(name, each) for name, each in quick.items()}
            )

    def call(self, node: nodes.Sum | nodes.Product | nodes.Apply, operands: Sequence[str]) -> str:
        fixed: dict[int, float] = {}
        whole = ""
        shape: object
        if isinstance(node, nodes.Product):
            if len(operands) <= _MOST_FACTORS_IN_LINE:
                return self._product(node, operands)
            name, shape = "product", (nodes.Product, node.divided)
        elif isinstance(node, nodes.Sum):
            name = "sum of" if len(operands) > 2 else "subtract" if node.subtracted[-1] else "add up"
            name, shape = name + " inside" * (not node.finished), (node.subtracted, node.finished)
            if len(operands) <= _MOST_WHOLE_TERMS:
                whole = "".join(
                    f"{' - ' if minus else ' + '}x{at}" for at, minus in enumerate(node.subtracted, 1)
                )
        else:
            name, shape = node.function.name, node.function
            last, whole = node.operands[-1], "x1" * (node.function is FINISH)
            # Constant digits turn most of the work of rounding into constants.
            if node.function.optional and len(operands) > 1 and isinstance(last, nodes.Constant):
                fixed[len(operands) - 1] = float(last.value)  # type: ignore[arg-type]
                name += f" to {last.value:g}"
        kept = [place for place in range(len(operands)) if place not in fixed]

        def work_out(*parameters: Term) -> Any:
            return node.work_out(self._numbers, [*parameters, *fixed.values()])

        numeric = [node.operands[place].numeric for place in kept]
        helper = self._helper(
            (shape, len(operands), *fixed.items()),
            name,
            work_out,
            numeric,
            node.numeric,
            whole.removeprefix(" + "),
        )
        return f"{helper}({', '.join(bare(operands[place]) for place in kept)})"

    def tidy(self, total: str, scale: str) -> str:
        def work_out(value: Term, largest: Term) -> Any:
            return arithmetic.tidy(self._numbers, value, largest)

        return f"{self._helper('tidy', 'tidy', work_out, [True, True], True)}({total}, {scale})"

    def _product(self, node: nodes.Product, operands: Sequence[str]) -> str:
        """NaN passes through a product, so it needs no helper."""
        source = operands[0]
        for place, (factor, operand) in enumerate(zip(node.operands[1:], operands[1:], strict=True), 1):
            if not node.divided[place]:
                source += f" * {operand}"
            elif isinstance(factor, nodes.Constant):
                source += f" / {operand if factor.value else 'nan'}"
            else:
                if isinstance(factor, nodes.Formula) and factor.size == math.inf:
                    operand = f"{self._helper('finite', 'if_finite', self._numbers.finite, [True], True)}({operand})"
                source += f" / ({operand} or nan)"
        return f"({source})"

    def _helper(
        self,
        key: object,
        about: str,
        work_out: Callable[..., Any],
        numeric: Sequence[bool],
        gives_number: bool,
        whole: str = "",
    ) -> str:
        """`whole` is the source of what it gives wherever that is a whole number."""
        module = self._module
        if key not in module.helpers:
            parameters = [f"x{place}" for place in range(1, len(numeric) + 1)]
            result, null, lines = work_out(*map(Term, parameters)), "nan" if gives_number else "None", Lines()
            if result.template == "abs({0})" and not result.operands[0].operands:
                module.helpers[key] = "abs"
                return "abs"
            nulls = (
                f"{x} != {x}" if number else f"{x} is None"
                for x, number in zip(parameters, numeric, strict=True)
            )
            if whole and module.is_tuned:
                with lines.block(f"if (total := {whole}).is_integer()"):
                    lines.add("return total + 0.0")
            with lines.block(f"if {' or '.join(nulls)}"):
                lines.add(f"return {null}")
            with lines.block("try"):
                self._write(result, lines)
            with lines.block("except (ArithmeticError, ValueError)"):
                lines.add(f"return {null}")
            name = module.helpers[key] = module.global_name(about)
            module.functions.append(lines.function(name, parameters))
        return module.helpers[key]

    def _write(self, result: Term, lines: Lines) -> None:
        """A term that is used twice, or that is long, gets a name."""
        uses: Counter[int] = Counter()
        ordered: list[Term] = []
        waiting, seen = [(result, False)], set()
        while waiting:
            term, expanded = waiting.pop()
            if expanded:
                ordered.append(term)
            elif id(term) not in seen:
                seen.add(id(term))
                waiting.append((term, True))
                for place, operand in reversed(list(enumerate(term.operands))):
                    if isinstance(operand, Term):
                        uses[id(operand)] += term.template.count(f"{{{place}}}")
                        waiting.append((operand, False))
        sources: dict[int, str] = {}
        named = 0
        for term in ordered:
            operands = (
                sources[id(each)] if isinstance(each, Term) else self._module.ref(each + 0.0)
                for each in term.operands
            )
            is_argument = term.template.endswith("({0})")
            source = term.template.format(*(map(bare, operands) if is_argument else operands))
            if term.operands and term is not result and (uses[id(term)] > 1 or len(source) > 60):
                named += 1
                lines.add(f"t{named} = {bare(source)}")
                source = f"t{named}"
            sources[id(term)] = source
        lines.add(f"return {bare(sources[id(result)])}")
