"""Rows, rules and groups of rows, all as boxes, so that one distance serves between any two of them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ruleengine.distance.layout import WIDTH, stacked
from ruleengine.distance.terms import Floats, Integers
from ruleengine.jit import inner_kernel

# The code of a box that takes any value of a nominal attribute.
ANY = 0


class Boxes(NamedTuple):
    """By block, attribute and place in the block. An interval with infinite ends takes any number."""

    lows: Floats
    highs: Floats
    codes: NDArray[np.uint16]


class Scales(NamedTuple):
    """Each number's range, and each nominal attribute's square table of squared deltas, laid end to end."""

    spans: Floats
    starts: Integers
    sizes: Integers
    tables: Floats


def boxes_of(lows: Floats, highs: Floats, codes: NDArray[np.uint16]) -> Boxes:
    return Boxes(stacked(lows, -np.inf), stacked(highs, np.inf), stacked(codes, ANY))


@inner_kernel
def measure(scales: Scales, probes: Boxes, probe: int, boxes: Boxes, block: int, out: Floats) -> None:
    """The distance from one box to each box of a block, summed as the engine sums it."""
    home, place = probe // WIDTH, probe % WIDTH
    for box in range(WIDTH):
        out[box] = 0.0
    for attribute in range(len(scales.spans)):
        low, high = probes.lows[home, attribute, place], probes.highs[home, attribute, place]
        span = scales.spans[attribute]
        if low > -np.inf:
            for box in range(WIDTH):
                under, over = (
                    low - boxes.highs[block, attribute, box],
                    boxes.lows[block, attribute, box] - high,
                )
                gap = under if under > over else over
                delta = (gap if gap > 0.0 else 0.0) / span
                out[box] += delta * delta
    for attribute in range(len(scales.sizes)):
        code = np.int64(probes.codes[home, attribute, place])
        if code != ANY:
            start = np.uint64(scales.starts[attribute] + code * scales.sizes[attribute])
            for box in range(WIDTH):
                out[box] += scales.tables[start + boxes.codes[block, attribute, box]]


@inner_kernel
def has_values_of(rules: Boxes, rule: int, rows: Boxes, block: int, out: Integers) -> None:
    """Whether each row of a block has the rule's nominal values, which a distance of 0 does not ensure."""
    for box in range(WIDTH):
        out[box] = 1
    for attribute in range(rules.codes.shape[1]):
        code = rules.codes[rule // WIDTH, attribute, rule % WIDTH]
        if code != ANY:
            for box in range(WIDTH):
                out[box] &= rows.codes[block, attribute, box] == code


@inner_kernel
def copy_box(source: Boxes, one: int, target: Boxes, other: int) -> None:
    home, place, block, box = one // WIDTH, one % WIDTH, other // WIDTH, other % WIDTH
    for attribute in range(source.lows.shape[1]):
        target.lows[block, attribute, box] = source.lows[home, attribute, place]
        target.highs[block, attribute, box] = source.highs[home, attribute, place]
    for attribute in range(source.codes.shape[1]):
        target.codes[block, attribute, box] = source.codes[home, attribute, place]


@inner_kernel
def stretch(draft: Boxes, rows: Boxes, row: int) -> None:
    """Makes the draft's first box its most specific generalisation that covers a row."""
    home, place = row // WIDTH, row % WIDTH
    for attribute in range(draft.lows.shape[1]):
        value = rows.lows[home, attribute, place]
        if value > -np.inf:
            draft.lows[0, attribute, 0] = min(draft.lows[0, attribute, 0], value)
            draft.highs[0, attribute, 0] = max(draft.highs[0, attribute, 0], value)
    for attribute in range(draft.codes.shape[1]):
        if draft.codes[0, attribute, 0] != rows.codes[home, attribute, place]:
            draft.codes[0, attribute, 0] = ANY


@inner_kernel
def same_box(boxes: Boxes, one: int, other: int) -> bool:
    home, place, block, box = one // WIDTH, one % WIDTH, other // WIDTH, other % WIDTH
    same = True
    for attribute in range(boxes.lows.shape[1]):
        same &= boxes.lows[home, attribute, place] == boxes.lows[block, attribute, box]
        same &= boxes.highs[home, attribute, place] == boxes.highs[block, attribute, box]
    for attribute in range(boxes.codes.shape[1]):
        same &= boxes.codes[home, attribute, place] == boxes.codes[block, attribute, box]
    return same
