"""Offsets in a text, and the lines and columns by which an editor counts."""

from __future__ import annotations

from bisect import bisect_right
from functools import lru_cache
from itertools import accumulate

from lsprotocol.types import Position, Range
from pygls.workspace import PositionCodec

from ruleengine.language.diagnostics import Place


@lru_cache(maxsize=16)
def _lines(text: str) -> tuple[list[str], list[int]]:
    lines = text.split("\n")
    return lines, [0, *accumulate(len(line) + 1 for line in lines[:-1])]


def offset_of(text: str, position: Position, codec: PositionCodec) -> int:
    lines, starts = _lines(text)
    if position.line >= len(lines):
        return len(text)
    line = f"{lines[position.line]}\n"
    column = codec.position_from_client_units([line], Position(0, position.character)).character
    return starts[position.line] + min(column, len(line) - 1)


def range_of(place: Place, codec: PositionCodec) -> Range:
    lines, starts = _lines(place.source.text)

    def position(offset: int) -> Position:
        line = bisect_right(starts, offset) - 1
        before = lines[line][: offset - starts[line]]
        return Position(line, len(before) if before.isascii() else codec.client_num_units(before))

    return Range(position(place.start), position(place.end))
