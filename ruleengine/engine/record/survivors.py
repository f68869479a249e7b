"""The code that looks up a block's masks, and checks the conditions that survive them."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from ruleengine.core import nodes
from ruleengine.core.graph import frames_in, walk
from ruleengine.core.nodes import FALSE, TRUE, Condition
from ruleengine.engine.record.expressions import Leaf
from ruleengine.engine.record.masks import BLOCK_BITS, Block, Lookup, blocks_for
from ruleengine.engine.record.writer import Shared, Writer

_BITS = [0, *(1 << bit for bit in range(BLOCK_BITS))]


def masked(code: Writer, conditions: Sequence[Condition], first_only: bool) -> list[Block] | None:
    """None where the conditions are better tried one by one."""
    blocks = blocks_for(conditions, first_only) if code.module.is_tuned else None
    return None if blocks and any(frames_in(*conditions)) else blocks


def _mask(code: Writer, lookup: Lookup) -> str:
    ref, value = code.module.ref, code.value(lookup.subject)
    if lookup.cuts is None:
        mask = f"{ref(lookup.masks)}.get({value}, {ref(lookup.otherwise)})"
    else:
        mask = f"{ref(lookup.masks)}[{ref(bisect_right)}({ref(lookup.cuts)}, {value})]"
    nan_is_null = lookup.subject.numeric and lookup.subject.nullable
    return f"({mask} if {value} == {value} else {ref(lookup.if_null)})" if nan_is_null else mask


@contextmanager
def survivors(code: Writer, block: Block) -> Iterator[str]:
    """A loop whose body runs for each condition of the block that holds, in order. It gives the place."""
    count, ref, name = len(block.rest), code.module.ref, code.module.name
    alive, bit, values = name("alive"), name("bit"), name("values")
    candidates = sum(1 << (count - 1 - place) for place, rest in enumerate(block.rest) if rest is not FALSE)
    masks = [f"({' | '.join(_mask(code, each) for each in group)})" for group in block.lookups]
    if not masks or candidates != (1 << count) - 1:
        masks.append(ref(candidates))
    code.lines.add(f"{alive} = {' & '.join(masks)}")
    unchecked = [rest for rest in block.rest if not isinstance(rest, nodes.Truth)]
    if unchecked:
        leaves = (
            node
            for node in walk(*unchecked)
            if isinstance(node, Leaf) and not isinstance(node, nodes.Element)
        )
        sources = {node: code.leaf(node) for node in leaves}
        places = {source: f"values[{place}]" for place, source in enumerate(dict.fromkeys(sources.values()))}
        code.lines.add(f"{values} = ({', '.join(places)},)")
        names: dict[object, str] = {node: places[source] for node, source in sources.items()}
        checks = _lazy_checks(type(code), code.shared, block.rest, names)
    with code.lines.block(f"while {alive}"):
        code.lines.add(f"{bit} = {alive}.bit_length()")
        with code.lines.block(f"if {ref(checks)}[{bit}]({values})") if unchecked else ExitStack():
            yield f"{block.start + count} - {bit}"
        code.lines.add(f"{alive} ^= {ref(_BITS)}[{bit}]")


def _lazy_checks(
    writer: type[Writer], shared: Shared, rest: Sequence[Condition], names: dict[object, str]
) -> list[Callable[[Any], Any]]:
    """By bit, from 1. Each is compiled when a record first gets that far, so that loading stays quick."""

    def compile_and_check(bit: int, values: tuple[Any, ...]) -> Any:
        with shared.module.lock:
            check, name = writer(shared), shared.module.name("check")
            check.names = names
            check.lines.add(f"return {check.condition(rest[-bit])}")
            shared.module.functions.append(check.lines.function(name, ["values"]))
            checks[bit] = shared.module.build(name)
        return checks[bit](values)

    checks: list[Callable[[Any], Any]] = [bool]
    checks += (
        bool if rest[-bit] is TRUE else partial(compile_and_check, bit) for bit in range(1, len(rest) + 1)
    )
    return checks
