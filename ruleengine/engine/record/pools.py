"""The code that joins the values of several rules, matches or items."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial, reduce
from math import nan
from operator import add
from typing import Any

from ruleengine.core import make, nodes
from ruleengine.core.evaluation import pooled
from ruleengine.engine.record import runtime
from ruleengine.engine.record.loops import matches
from ruleengine.engine.record.module import bare
from ruleengine.engine.record.survivors import masked, survivors
from ruleengine.engine.record.writer import Writer

_MOST_BITS = 20


def write_pool(code: Writer, target: str, node: nodes.Pool) -> None:
    arms, empty = node.arms, code.value(node.empty)
    is_flat = not any(arm.over for arm in arms)
    is_constant = all(isinstance(arm.value, nodes.Constant) for arm in arms)
    if node.pooling == "first":
        write_first_of(code, target, arms, empty)
    elif code.module.is_tuned and is_flat and is_constant and len(arms) <= _MOST_BITS:
        _by_bits(code, target, node)
    elif node.pooling == "total" and not is_flat and all(arm.value is make.number(1) for arm in arms):
        _count(code, target, node)
    else:
        values = code.module.name(f"{code.about} values")
        _gather(code, values, node, is_flat)
        code.lines.add(f"{target} = {_joined(code, values, node)} if {values} else {empty}")


def write_first_of(code: Writer, target: str, arms: Sequence[nodes.Arm], empty: str) -> None:
    if len(arms) == 1 and len(arms[0].over) == 1:
        code.lines.add(f"{target} = {empty}")
        with matches(code, arms[0].over, arms[0].condition, arms[0].branch):
            code.lines.add(f"{target} = {bare(code.value(arms[0].value))}", "break")
        return

    def write(inner: Writer) -> None:
        """Only a return leaves several loops at once."""
        for arm in arms:
            with matches(inner, arm.over, arm.condition, arm.branch):
                inner.lines.add(f"return {bare(inner.value(arm.value))}")
        inner.lines.add(f"return {empty}")

    code.lines.add(f"{target} = {code.call_of('first', write)}")


def _by_bits(code: Writer, target: str, node: nodes.Pool) -> None:
    """The result depends only on which of a few constants count, so it is remembered for each choice of them."""
    bits = code.module.name("bits")
    code.lines.add(f"{bits} = 0")
    for place, arm in enumerate(node.arms):
        with code.when(arm.condition):
            code.lines.add(f"{bits} += {1 << place}")
    code.lines.add(f"{target} = {code.module.ref(runtime.Memo(partial(_pooled_bits, node)))}[{bits}]")


def _pooled_bits(node: nodes.Pool, bits: int) -> Any:
    counted = (arm.value for place, arm in enumerate(node.arms) if bits >> place & 1)
    found = pooled(node, (each.value for each in counted if isinstance(each, nodes.Constant)))
    return nan if found is None and node.numeric else found


def _count(code: Writer, target: str, node: nodes.Pool) -> None:
    code.lines.add(f"{target} = 0.0")
    for arm in node.arms:
        with matches(code, arm.over, arm.condition, arm.branch):
            code.lines.add(f"{target} += 1.0")
    if node.empty is not make.number(0):
        code.lines.add(f"{target} = {target} or {code.value(node.empty)}")


def _gather(code: Writer, values: str, node: nodes.Pool, is_flat: bool) -> None:
    code.lines.add(f"{values} = []")
    if is_flat and (blocks := masked(code, [arm.condition for arm in node.arms], first_only=False)):
        offered = tuple(arm.value for arm in node.arms)
        by_place, name = (
            nodes.Pick(node.empty, offered, **make.type_of(offered[0])),
            code.module.name("place"),
        )
        picked = code.pick(by_place, name, name, False)
        for block in blocks:
            with survivors(code, block) as place:
                code.lines.add(f"{name} = {place}", f"{values}.append({picked})")
        return
    for arm in node.arms:
        with matches(code, arm.over, arm.condition, arm.branch):
            remark = code.remark(arm.branch) if arm.condition is nodes.TRUE else ""
            code.lines.add(f"{values}.append({bare(code.value(arm.value))}){remark}")


def _joined(code: Writer, values: str, node: nodes.Pool) -> str:
    ref, has_nulls = code.module.ref, any(arm.value.nullable for arm in node.arms)
    if node.pooling == "total" and node.over_items:
        return code.formulas.tidy(f"{ref(runtime.exact_sum)}({values})", f"sum(map(abs, {values}))")
    if node.pooling == "total":
        # The built-in sum makes up for rounding errors in some versions of Python, and not in others.
        return code.formulas.tidy(f"{ref(reduce)}({ref(add)}, {values})", f"max(map(abs, {values}))")
    if node.pooling == "distinct":
        return f"{ref(runtime.distinct)}({values})" if has_nulls else f"tuple(dict.fromkeys({values}))"
    choose = "min" if node.pooling == "least" else "max"
    return f"{ref(runtime.extreme)}({choose}, {values})" if has_nulls else f"{choose}({values})"
