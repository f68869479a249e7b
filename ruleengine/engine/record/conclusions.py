"""Writes the dictionary of conclusions, with values as callers see them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from ruleengine.core import make
from ruleengine.core.lowering import Reported
from ruleengine.core.nodes import Value
from ruleengine.engine.record.loops import each, items_of
from ruleengine.engine.record.writer import Writer
from ruleengine.language.values import Kind, shown


def shown_source(code: Writer, value: Value) -> str:
    source, ref = code.value(value), code.module.ref
    if value.kind in (Kind.TEXT, Kind.BOOLEAN):
        return f"[*{source}]" if value.is_list else source
    if value.kind is Kind.NUMBER and not value.is_list and code.module.is_tuned:
        exact = "" if value.size <= 2**53 else f" and abs({source}) <= {2.0**53}"
        return f"{source}.__trunc__() if {source}.is_integer(){exact} else {source}"
    return f"{ref(shown)}({ref(value.kind)}, {source})"


def write_conclusions(
    code: Writer, target: str, entries: Sequence[Reported], show: Callable[[Value], str] | None = None
) -> None:
    ref, show = code.module.ref, show or partial(shown_source, code)
    sure = next(
        (at for at, entry in enumerate(entries) if not entry.value or entry.value.nullable), len(entries)
    )
    pairs = (
        f"{ref(entry.attribute.own_name)}: {show(entry.value)}" for entry in entries[:sure] if entry.value
    )
    code.lines.add(f"{target} = {{{', '.join(pairs)}}}")
    for attribute, value, frame, fields in entries[sure:]:
        entry = f"{target}[{ref(attribute.own_name)}]"
        if value:
            with code.when(make.present(value)):
                code.lines.add(f"{entry} = {show(value)}")
        elif frame:
            listed, one = (
                code.module.name(f"{attribute.name} concluded"),
                code.module.name(f"about {frame.name}"),
            )
            with code.lines.block(f"if {items_of(code, frame)}"):
                code.lines.add(f"{entry} = {listed} = []")
                with each(code, frame):
                    write_conclusions(code, one, fields, show)
                    if attribute.items and attribute.items.is_plain:
                        one = f"{one}.get({ref(fields[0].attribute.own_name)})"
                    code.lines.add(f"{listed}.append({one})")
