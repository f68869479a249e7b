"""Finds the header of a table, and what people put around it: titles, a row of units, totals."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import partial

import numpy as np
import polars as pl

from ruleengine.data.column_types import as_text
from ruleengine.data.document import MAX_COLUMNS, Chunk, Document, RawRow
from ruleengine.data.names import check_names, free_name
from ruleengine.data.number_columns import read_numbers
from ruleengine.data.numbers import MISSING_WORDS, number_digits
from ruleengine.data.options import extension
from ruleengine.data.survey import present
from ruleengine.language.diagnostics import RuleError, place_in
from ruleengine.language.messages import msg
from ruleengine.language.values import fold, trim
from ruleengine.structs import dataclass

ROWS_SAMPLED = 60
_MAX_TITLE_ROWS = 20
_FIGURE = re.compile(r"[-+€$£]*[.,]?\d[\d\s.,:/'eE+-]*[%€$£]?")
_TOTAL = re.compile(r"(grand |gran )?(total|totales|totals|suma|sum)( general)?:?")
_NUMBER = re.compile(r"-?[0-9]+(?:[.,][0-9]+)?")
_PERIOD = re.compile(r"(?:19|20)\d\d|.*\d[-/:+].*")
_ORANGE_TYPES = {"c", "continuous", "d", "discrete", "s", "string", "text", "t", "time"}
_ORANGE_ROLE = re.compile(r"(?:(?:class|c|meta|m|ignore|i|weight|w|\S+=\S+)(?: +|$))*")


@dataclass(frozen=True)
class Header:
    # Of the last row before the data.
    position: int
    names: list[str]
    notes: list[str]
    # The position of a row of units or of more names, right under the header.
    second: int | None = None
    # The first column holds words, and some other holds figures.
    labels_first: bool = False
    target: str | None = None
    ignored: tuple[str, ...] = ()


def find_header(rows: Sequence[RawRow], name: str, unit: str) -> Header:
    """The header among a table's first rows, none of which is blank."""
    if not rows:
        raise RuleError(
            msg("there is no table in it"), place=name, hint=msg("a table starts with a row of column names")
        )
    for position, cells in rows:
        if len(cells) > MAX_COLUMNS:
            message = msg("there are more than the limit of {max_columns:,} columns", max_columns=MAX_COLUMNS)
            raise RuleError(message, place=place_in(name, unit, position))
    rows = [(position, [cell.strip() for cell in cells]) for position, cells in rows]
    index = _header_index(rows)
    position, cells = rows[index]
    place = place_in(name, unit, position)
    # A separator at the end of each line makes no column.
    used = max(max(_filled(cells)) for _, cells in rows[index:]) + 1
    notes = [msg("{place}: what is above this row is left out", place=place)] if index else []
    body = rows[index + 1 :]
    if _is_data(cells, body):
        names = [f"x{column}" for column in range(used)]
        note = msg(
            "{place}: this row is data, so there is no header; the columns are x0 to {names}",
            place=place,
            names=names[-1],
        )
        return Header(position - 1, names, [*notes, note])
    given = list(map(trim, cells))
    check_names(list(filter(None, given)), place)
    taken = set(given)
    names = [cell or free_name(f"x{column}", taken) for column, cell in enumerate(given)][:used]
    if orange := _orange_header(position, names, body, extension(name) == ".tab"):
        return orange
    notes = [msg("{place}: taken as the header; what is above it is left out", place=place)] if index else []
    figures = _figure_columns(body[1:])
    if not index and figures and all(_is_figure(cells, column) for column in figures):
        notes.append(
            msg("{place}: taken as the header, though it holds numbers; add one if it is data", place=place)
        )
    is_second = len(body) > 2 and _holds_units(body[0][1], figures) and len(body[0][1]) >= len(names)
    return Header(position, names, notes, body[0][0] if is_second else None, bool(figures) and figures[0] > 0)


def _is_data(cells: list[str], body: Sequence[RawRow]) -> bool:
    """Whether a first row is like those below it, and unlike any row of names."""
    below = [(position, other) for position, other in body if other != cells]
    figures = _figure_columns(below)
    if not below or any(_is_word(cells, column) for column in figures):
        return False
    words = [column for column in _filled(cells) if _is_word(cells, column)]
    # A column that holds nothing but its own name is a column of ticks.
    seen = ({other[at] for _, other in below if at < len(other)} - {""} for at in words)
    recurring = sum(cells[at] in values and len(values) > 1 for at, values in zip(words, seen, strict=True))
    heads = [cells[column] for column in figures if _is_figure(cells, column)]
    if not heads:
        return len(words) > 1 and recurring * 2 > len(words)
    return bool(recurring) or not _may_name_columns(heads, beside_words=bool(words) or not cells[0])


def _may_name_columns(figures: list[str], beside_words: bool) -> bool:
    """Whether numbers can be column names: years, dates, bands, or a rising scale such as 10, 20, 30."""
    if len(set(figures)) < len(figures):
        return False
    if all(map(_PERIOD.fullmatch, figures)):
        return True
    bare = [figure.removesuffix("%") for figure in figures]
    if not all(_NUMBER.fullmatch(figure) if beside_words else figure.isdecimal() for figure in bare):
        return False
    scale = [float(figure.replace(",", ".")) for figure in bare]
    return scale == [0] or (len(scale) > 1 and scale == sorted(scale))


def _orange_header(position: int, names: list[str], body: Sequence[RawRow], is_tab: bool) -> Header | None:
    """Orange puts a row of types under the names, and then a row of roles, which may be blank."""
    rows = dict(body[:2])
    types, roles = rows.get(position + 1, []), rows.get(position + 2, [])
    named = _ORANGE_TYPES.intersection(types)
    if (
        not named
        # A type may also be the list of a column's values.
        or not all(cell in named or not cell or " " in cell for cell in types)
        or not all(map(_ORANGE_ROLE.fullmatch, roles))
        or not (is_tab or "class" in roles or named & {"continuous", "discrete"})
    ):
        return None
    flags = {name: set(role.split()) for name, role in zip(names, roles, strict=False)}
    target = next((name for name, role in flags.items() if role & {"class", "c"}), None)
    ignored = tuple(
        name for name, role in flags.items() if role & {"meta", "m", "ignore", "i", "weight", "w"}
    )
    return Header(position + 2, names, [], target=target, ignored=ignored)


def _header_index(rows: Sequence[RawRow]) -> int:
    for index, (position, cells) in enumerate(rows[:_MAX_TITLE_ROWS]):
        below = rows[index + 1 :]
        if not below:
            break
        if not _names_the_columns(cells, below):
            continue
        set_apart = below[0][0] > position + 1
        if (
            set_apart
            and _names_the_columns(below[0][1], below[1:])
            and _heads_figures(below[0][1], below[1:])
        ):
            continue
        if index == 0:
            return 0
        # A row of data must never pass for the header because the real one has a gap.
        sparse_above = all(len(_filled(above)) * 2 <= len(_filled(cells)) for _, above in rows[:index])
        after_gap = position > rows[index - 1][0] + 1
        recurs = any(
            cell and other[column : column + 1] == [cell]
            for _, other in below
            for column, cell in enumerate(cells)
        )
        if _heads_figures(cells, below) or (
            (sparse_above or after_gap) and not recurs and _mostly_words(cells)
        ):
            return index
        break
    widest = max(len(_filled(cells)) for _, cells in rows)
    return next(index for index, (_, cells) in enumerate(rows) if len(_filled(cells)) * 2 >= min(widest, 3))


def _names_the_columns(cells: list[str], below: Sequence[RawRow]) -> bool:
    """Whether the row has a cell over each column in regular use. The first may be an unnamed index."""
    uses = Counter(column for _, other in below for column in _filled(other))
    regular = {column for column, count in uses.items() if count * 2 > len(below)}
    return regular - {0} <= set(_filled(cells))


def _heads_figures(cells: list[str], below: Sequence[RawRow]) -> bool:
    figures = _figure_columns(below)
    return any(_is_word(cells, column) for column in figures) and not any(
        _is_figure(cells, column) for column in figures
    )


def _holds_units(cells: list[str], figures: list[int]) -> bool:
    """Whether a row has words over several columns of figures, or over one at most and dashes elsewhere."""
    if any(_is_figure(cells, column) for column in figures):
        return False
    worded = [column for column in figures if _is_word(cells, column)]
    others = [cell for column, cell in enumerate(cells) if column not in worded]
    return len(worded) > 1 or (bool(figures) and bool(others) and set(others) <= {"", "-"})


def _mostly_words(cells: list[str]) -> bool:
    return all(
        _is_word(cells, column) or re.fullmatch(r"(19|20)\d\d", cells[column]) for column in _filled(cells)
    )


def _figure_columns(rows: Sequence[RawRow]) -> list[int]:
    """The columns that hold numbers or dates and no words. The last row may be a total."""
    rows = rows[:-1] if len(rows) > 3 else rows
    return [
        column
        for column in range(max((len(cells) for _, cells in rows), default=0))
        if not any(_is_word(cells, column) for _, cells in rows)
        and any(_is_figure(cells, column) for _, cells in rows)
    ]


def _filled(cells: list[str]) -> list[int]:
    return [column for column, cell in enumerate(cells) if cell]


def _is_figure(cells: list[str], column: int) -> bool:
    return column < len(cells) and bool(_FIGURE.fullmatch(cells[column]))


def _is_word(cells: list[str], column: int) -> bool:
    cell = cells[column].lower() if column < len(cells) else ""
    return cell not in ("", "?", *MISSING_WORDS) and not _FIGURE.fullmatch(cell)


def with_body_only(document: Document, header: Header) -> Callable[[], Iterator[Chunk]]:
    """The document's chunks, with a second header marked as a fault and a row of totals left out."""
    chunks = document.chunks
    document.notes += header.notes
    document.target, document.ignored = header.target, header.ignored
    document.first_number = int(header.second is None)

    def read() -> Iterator[Chunk]:
        parts = chunks()
        held = next(parts)
        if held.positions and held.positions[0] == header.second:
            reason = msg("this row looks like units or a second header; a table has one row of names")
            held = replace(held, faults={**held.faults, 0: reason})
        for chunk in parts:
            yield held
            held = chunk
        if held.positions and (label := _label_of_totals(held.cells, chunks)):
            doubt = _doubt_about_totals(held.cells.tail(1).drop(label), chunks)
            verdict = (
                msg("kept as data, since {doubt}", doubt=doubt)
                if doubt
                else msg("left out, as it is a row of totals")
            )
            note = msg("{place}: {verdict}", place=document.place(held.positions[-1]), verdict=verdict)
            if note not in document.notes:
                document.notes.append(note)
            document.has_totals = not doubt
            held = held if doubt else held.slice(0, held.cells.height - 1)
        yield held

    return read


def _label_of_totals(cells: pl.DataFrame, chunks: Callable[[], Iterator[Chunk]]) -> str | None:
    """The column in which the last row says `Total`, if no other row does."""
    last = cells.row(-1, named=True)
    labels = [name for name, cell in last.items() if isinstance(cell, str) and _TOTAL.fullmatch(fold(cell))]
    if len(labels) != 1:
        return None
    (name,) = labels
    return name if sum((chunk.cells[name] == last[name]).sum() for chunk in chunks()) == 1 else None


def _doubt_about_totals(row: pl.DataFrame, chunks: Callable[[], Iterator[Chunk]]) -> str | None:
    """Why the last row is no row of totals. Each cell of one is a sum, a mean or a count, and some is a sum."""
    last = {each.name: present(as_text(each), among_figures=True).item() for each in row}
    readings = [(name, decimal) for name, text in last.items() if text for decimal in ".,"]
    # The sum, the number of cells that add to it, and the number of figures, with the last row's own.
    tallies = {reading: np.zeros(3) for reading in readings}
    rows_above = -1
    for chunk in chunks():
        rows_above += chunk.cells.height
        for (name, decimal), tally in tallies.items():
            values = read_numbers(as_text(chunk.cells[name]), partial(str, decimal))
            tally += np.array([values.sum(), (values != 0).sum(), values.count()], float)
    explained, has_sum = set(), False
    for (name, decimal), (total, addends, count) in tallies.items():
        if digits := number_digits(last[name], decimal):
            value, above = float(digits), total - float(digits)
            is_sum = math.isclose(value, above, abs_tol=0.0101)
            last_digit = 10.0 ** min(0, int(Decimal(digits).as_tuple().exponent))
            is_mean = count > 1 and math.isclose(value, above / (count - 1), abs_tol=last_digit / 2)
            # A 1 under a single 1 equals its sum by chance.
            has_sum |= is_sum and bool(addends > 2 or abs(value) > 1)
            if is_sum or is_mean or value == rows_above:
                explained.add(name)
    other = next((name for name, _ in readings if name not in explained), None)
    if other is not None:
        return msg("its {other} is no total of the rows above", other=other)
    return None if has_sum else msg("it holds no sum of the rows above")
