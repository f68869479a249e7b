"""Digits that are read as another number than they show."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator

from ruleengine.language import nodes
from ruleengine.language.literals import quote
from ruleengine.language.messages import msg
from ruleengine.language.misleading.context import Context, Edit, Misreading, place_of, written

_UNDERSCORE = re.compile(r"_(?<=[0-9]_)[0-9]")
_THOUSANDS = r"[1-9][0-9]{0,2}(?:_[0-9]{3})+"
_DIGITS_AND_DASHES = r"[0-9.]+(?:[-‐‑–][0-9.]+)+"
# With more decimals than this, rounding changes no amount.
_MOST_DIGITS = 20


def find(context: Context) -> Iterator[Misreading]:
    yield from _underscored_bands(context)
    yield from _dashed_bands(context)
    yield from _rounding_steps(context)


def _underscored_bands(context: Context) -> Iterator[Misreading]:
    """`16_30` is 1630."""
    sources = {id(place.source): place.source for place in map(place_of, context.statements)}
    if not any(_UNDERSCORE.search(source.text) for source in sources.values()):
        return
    for number in context.every(nodes.Number):
        text = written(number)
        whole = re.search("[0-9_]*(?=[.eE)]|$)", text)
        if whole and "_" in whole[0] and not re.fullmatch(_THOUSANDS, whole[0]):
            plain = context.printer.number(number)
            yield Misreading(
                msg("{text} is read as the number {plain}", text=text, plain=plain),
                place_of(number),
                msg("write {text} for the text, or {plain} for the number", text=quote(text), plain=plain),
                (Edit(place_of(number), f"({plain})" if text[0] == "(" else plain),),
            )


def _dashed_bands(context: Context) -> Iterator[Misreading]:
    """`tramo = 18-25` is -7."""
    if not context.every(nodes.Arithmetic):
        return
    values = [each.value for each in context.every(nodes.Conclusion)]
    values += [each.right for each in context.every(nodes.Compare) if each.operator[0] not in "<>"]
    for value in values:
        if (
            type(value) is nodes.Arithmetic
            and value.place
            and re.fullmatch(_DIGITS_AND_DASHES, written(value))
        ):
            spaced = context.printer.expression(value)
            yield Misreading(
                msg("{written} is read as a subtraction", written=written(value)),
                value.place,
                msg(
                    "write {written} for the text, or {spaced} to subtract",
                    written=quote(written(value)),
                    spaced=spaced,
                ),
                (Edit(value.place, spaced),),
                keep_as_written=True,
            )


def _rounding_steps(context: Context) -> Iterator[Misreading]:
    """`redondear(x, 0.01)` keeps no decimals, and `redondear(x, 100)` keeps them all."""
    show = context.printer.expression
    for call in context.every(nodes.Call):
        match call:
            case nodes.Call("round", (value, nodes.Number(step) as digits)) if digits.place and isinstance(
                value, nodes.Expression
            ):
                if step % 1 == 0 and (step <= _MOST_DIGITS or step % 5):
                    continue
                multiples = nodes.Call(call.function, (nodes.Arithmetic((value, digits), ("/",)),))
                meant: nodes.Expression = nodes.Arithmetic((multiples, digits), ("*",))
                if step > 0 and (power := math.log10(step)) % 1 == 0:
                    meant = nodes.Call(call.function, (value, nodes.Number(-power)))
                # So many digits can only be told from a step by spelling them as a sum.
                kept = str(math.floor(step)) if step < _MOST_DIGITS + 1 else f"0 + {math.floor(step)}"
                yield Misreading(
                    msg("{digits} is read as a count of decimals, not as a step", digits=written(digits)),
                    digits.place,
                    msg(
                        "write {meant} to round to multiples of {digits}, or {kept} for that many decimals",
                        meant=show(meant),
                        digits=written(digits),
                        kept=kept,
                    ),
                    (Edit(digits.place, kept),),
                )
