"""Loops over items and over a table's rows, through an index where the condition gives something to search by."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from math import nan

from ruleengine.core import nodes
from ruleengine.core.joins import RowIndex, Search, search_for
from ruleengine.core.nodes import FALSE, Condition, Frame
from ruleengine.engine.record.module import bare
from ruleengine.engine.record.runtime import Matches
from ruleengine.engine.record.writer import POSITION, Writer
from ruleengine.plan.model import Branch


def items_of(code: Writer, frame: Frame) -> str:
    table, shared = frame.items, code.shared
    if not isinstance(table, nodes.TableRows):
        return code.held(frame.items, frame.holder)
    if table not in shared.table_rows:
        shared.offsets[table] = {POSITION: 0} | {slot: at for at, slot in enumerate(table.columns, 1)}
        columns = (
            [nan if cell is None else cell for cell in cells] if slot in table.numeric else cells
            for slot, cells in table.columns.items()
        )
        shared.table_rows[table] = list(zip(map(float, range(1, table.count + 1)), *columns, strict=True))
    return code.module.ref(shared.table_rows[table], table.attribute.name)


@contextmanager
def each(code: Writer, frame: Frame, items: str = "") -> Iterator[None]:
    """A loop over these items, or else over all the frame's."""
    items, item = items or items_of(code, frame), code.module.name(frame.name)
    code.depth += 1
    with code.scope(), code.lines.block(f"for {item} in {items}"):
        code.names[frame] = item
        yield
    code.depth -= 1


@contextmanager
def matches(
    code: Writer, over: Sequence[Frame], condition: Condition = nodes.TRUE, branch: Branch | None = None
) -> Iterator[None]:
    """Its body runs for each row of the nested frames in which the condition holds."""
    with ExitStack() as nested:
        for place, frame in enumerate(over):
            items, search = items_of(code, frame), search_for(frame, over[place + 1 :], condition)
            is_table = isinstance(frame.items, nodes.TableRows)
            # A case's list is worth an index only if it is searched again and again.
            repeated = code.depth > 0 and not (frame.holder and frame is frame.items.frame)
            if search and (is_table or repeated):
                items, condition = _found(code, frame, items, search), search.rest
            if repeated and not (is_table and search and search.keys and search.waived is FALSE):
                items = f"{code.find(Matches)}.counted({items})"
                code.shared.counts_matches = True
            nested.enter_context(each(code, frame, items))
        with code.when(condition, branch):
            yield


def _found(code: Writer, frame: Frame, items: str, search: Search) -> str:
    module, own = code.module, type(code)(code.shared)
    own.names[frame] = "item"
    own.lines.add(f"return ({', '.join(own.value(link.own) for link in search.links)},)")
    if (body := own.lines.function("", [])) not in module.helpers:
        module.helpers[body] = module.global_name(f"links of {frame.name}")
        module.functions.append(own.lines.function(module.helpers[body], ["item"]))
    links, shape = module.helpers[body], ", ".join(map(module.ref, search.shape))
    probes = ", ".join(bare(code.value(link.probe)) for link in search.links)
    if isinstance(frame.items, nodes.TableRows):
        index = f"{module.ref(RowIndex)}(({shape}), {items}, map({links}, {items}))"
        if len(search.links) == len(search.keys):
            found = f"{module.computed(f'{index}.by_key', f'{frame.name} by key')}.get(({probes}), ())"
        else:
            found = f"{module.computed(index, f'{frame.name} index')}.find({probes})"
    else:
        found = f"{code.find(Matches)}.index(({shape}), {items}, {links}).find({probes})"
    return found if search.waived is FALSE else f"({items} if {code.condition(search.waived)} else {found})"
