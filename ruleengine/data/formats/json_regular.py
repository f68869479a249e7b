"""Blocks of JSON Lines whose records have a regular form, which Polars reads many times as fast as Python.

Polars blurs some things: a number among text, 2 and 2.0, long decimals, a null and an absent key. So Python reads a
few lines, and a pattern of their form proves that the others hold nothing else.
"""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import polars as pl

from ruleengine.data.document import matches, searchable
from ruleengine.data.formats.json import DECODER
from ruleengine.data.formats.json_form import FLOATS, Form, Value, is_plain_key
from ruleengine.data.formats.json_writer import encoded, json_texts
from ruleengine.data.nested import items_of, with_fields, with_items
from ruleengine.data.originals import exact_number

# How many lines Python reads at first, and then of those that do not fit the form so far.
_LINES_SAMPLED = (32, 128, 512, 2048)
_BYTES_SAMPLED, _LONGEST_LINE_SAMPLED = 2**15, 2**20
# With more keys than this, a pattern that follows their order is too large to search quickly.
_MOST_ORDERED_KEYS = 32
# With more than this, any pattern is.
_MOST_KEYS = 2000
# Polars gives every object a cell for each key that any has.
_MOST_NESTED_CELLS = 20_000_000

_COMMA = " *, *"
_HEX = "[0-9a-fA-F]"
_ESCAPE = rf"\\(?:[^u]|u(?:[0-9a-cefA-CEF]|[dD][0-7]|[dD][89abAB]{_HEX}{{2}}\\u[dD][c-fC-F]))"
_TEXT = rf'"(?:(?-u:[\x20\x21\x23-\x5b\x5d-\x7f])|[^\x00-\x7f]|{_ESCAPE})*"'
_PATTERNS = {
    Value.NULL: "null",
    Value.BOOLEAN: "true|false",
    Value.TEXT: _TEXT,
    Value.INTEGER: "-?(?:0|[1-9][0-9]{0,14})",
    Value.LONG_INTEGER: "-?[1-9][0-9]{15,17}",
}
# A float holds a short number exactly. The others are checked one by one.
_SHORT = r"-?(?:0|[1-9][0-9]{0,8})\.[0-9]{1,6}"
_SHORT_FRACTION = r"-?(?:0|[1-9][0-9]{0,8})\.[0-9]{0,5}[1-9]0*"
_FLOAT = r"-?(?:0|[1-9][0-9]*)(?:\.[0-9]+|(?:\.[0-9]+)?[eE][+-]?[0-9]{1,2})"
_FRACTION = r"-?(?:(?:0|[1-9][0-9]*)\.[0-9]*[1-9]0*|[1-9](?:\.[0-9]+)?[eE]-0?[1-9][0-9]?)"
_NOT_SHORT = re.compile(r"[0-9]{10}\.|\.[0-9]{7}|[0-9][eE][-+0-9]")
_LONG_NUMBER = r"[:,\[] *-?[0-9.]{17,}(?:[eE][+-]?[0-9]+)?"


class RegularBlock(NamedTuple):
    cells: pl.DataFrame
    form: Form
    # The line of each row, from 0, and the number of lines with the blank ones.
    positions: Sequence[int]
    lines: int


def read_regular(block: bytes, check_size: Callable[[int, int], None]) -> RegularBlock | None:
    """None if the block must be parsed a line at a time."""
    text = searchable(block)
    with suppress(pl.exceptions.PolarsError):
        if not (found := _pattern_of(block, text)):
            return None
        pattern, has_blanks = found
        form = pattern.form
        if not pattern.is_ordered:
            check_size(len(form.fields), block.count(b"\n"))
        if _is_too_sparse(form, block) or (pattern.has_long_floats and _has_rounded_number(text)):
            return None
        if has_blanks:
            lines = _lines_of(text)
            filled = (~_are_blank(lines)).arg_true()
            block = lines.gather(filled).str.join("\n").item().encode()
        if pattern.is_ordered and _splits_at_quotes(block, form):
            cells = _split_at_quotes(block, form)
        else:
            schema: Any = {key: inner.dtype for key, inner in form.fields.items()}
            cells = pl.read_ndjson(block, schema=schema)
        if pattern.is_ordered or _has_each_key_once(text, cells, form):
            if has_blanks:
                return RegularBlock(cells, form, filled.to_list(), len(lines))
            return RegularBlock(cells, form, range(cells.height), cells.height)
    return None


def _pattern_of(block: bytes, text: pl.Series) -> tuple[_Pattern, bool] | None:
    """A pattern that all the lines match but blank ones, and whether there are such. None if they are not regular."""
    form, has_long_floats, has_blanks, tried = Form(), False, False, ""
    start = block[: block.find(b"\n", _BYTES_SAMPLED) + 1 or None]
    unmatched = _lines_of(searchable(start))
    for count in _LINES_SAMPLED:
        sample = [line for line in unmatched.head(count) if line.strip(" \t\r")]
        if any(len(line) > _LONGEST_LINE_SAMPLED for line in sample):
            return None
        try:
            form.add(list(map(DECODER.decode, sample)))
        except (ValueError, RecursionError):
            return None
        if not _are_regular_records(form):
            return None
        has_long_floats = has_long_floats or any(map(_NOT_SHORT.search, sample))
        pattern = _Pattern(form, has_long_floats)
        if pattern.line == tried:
            return None
        if not tried:
            if matches(text, rf"\A(?:{pattern.line}(?:\n|\z))*\z"):
                return pattern, False
            unmatched = _lines_of(text)
        tried = pattern.line
        unmatched = unmatched.filter(~unmatched.str.contains(f"^{tried}$"))
        blank = _are_blank(unmatched)
        unmatched, has_blanks = unmatched.filter(~blank), has_blanks or blank.any()
        if not len(unmatched):
            return pattern, has_blanks
    return None


def _lines_of(text: pl.Series) -> pl.Series:
    lines: pl.Series = text.str.strip_suffix("\n").str.split("\n")[0]
    return lines


def _are_blank(lines: pl.Series) -> pl.Series:
    return lines.str.contains(r"^[ \t]*\r?$")


def _are_regular_records(form: Form) -> bool:
    """The keys of whole records may come in any order, since a result has them in the order of its columns."""
    fields = form.fields.items()
    return (
        form.values == Value.OBJECT
        and 0 < len(fields) <= _MOST_KEYS
        and all(is_plain_key(key) and inner.dtype is not None and inner.is_regular for key, inner in fields)
    )


class _Pattern:
    """Matches only lines that have a form. Unless it `is_ordered`, a key of the record may repeat or be absent."""

    def __init__(self, form: Form, has_long_floats: bool) -> None:
        self.form, self.has_long_floats = form, has_long_floats
        is_sparse = any(Value.ABSENT in inner.values for inner in form.fields.values())
        self.is_ordered = not is_sparse and len(form.fields) <= _MOST_ORDERED_KEYS and bool(form.key_order())
        members = self._in_order(form) if self.is_ordered else self._in_any_order(form)
        self.line = rf" *\{{ *{members} *\}} *\r?"

    def _value(self, form: Form) -> str:
        values = form.values
        choices = [pattern for value, pattern in _PATTERNS.items() if value in values]
        if values & FLOATS:
            short, long = (_SHORT_FRACTION, _FRACTION) if Value.INTEGER in values else (_SHORT, _FLOAT)
            choices.append(long if self.has_long_floats else short)
        if form.items:
            choices.append(rf"\[ *{_listed(self._value(form.items)) if form.items.values else ''} *\]")
        if form.fields:
            choices.append(rf"\{{ *{self._in_order(form)} *\}}")
        return f"(?:{'|'.join(choices)})"

    def _in_order(self, form: Form) -> str:
        """One choice for each key that may come first."""
        fields = [(key, form.fields[key]) for key in form.key_order() or ()]
        members = [f"(?:{_spellings(key)}): *{self._value(inner)}" for key, inner in fields]
        optional = [Value.ABSENT in inner.values for _, inner in fields]
        later = [f"(?:{_COMMA}{member}){'?' * may}" for member, may in zip(members, optional, strict=True)]
        firsts = range(len(members) if all(optional) else optional.index(False) + 1)
        choices = "|".join(members[first] + "".join(later[first + 1 :]) for first in firsts)
        return f"(?:{choices}){'?' * all(optional)}"

    def _in_any_order(self, form: Form) -> str:
        keys = defaultdict(list)
        for key, inner in form.fields.items():
            keys[self._value(inner)].append(_spellings(key))
        return _listed("|".join(f"(?:{'|'.join(own)}): *{value}" for value, own in keys.items()))


def _listed(pattern: str) -> str:
    return f"(?:(?:(?:{pattern}){_COMMA})*(?:{pattern}))?"


def _spellings(key: str) -> str:
    texts = dict.fromkeys(json.dumps(key, ensure_ascii=escaped) for escaped in (False, True))
    return "|".join(map(pl.escape_regex, texts))


def _splits_at_quotes(block: bytes, form: Form) -> bool:
    """Whether every line has each value after the same number of quotes."""
    fields = form.fields.values()
    shifts = any(each.is_nested or (Value.TEXT | Value.NULL) in each.values for each in fields)
    return not shifts and b"\\" not in block


def _split_at_quotes(block: bytes, form: Form) -> pl.DataFrame:
    """Polars' reader of CSV is twice as fast as its reader of JSON."""
    places, columns, quotes = [], {}, 0
    for number, key in enumerate(form.key_order() or ()):
        dtype, cell = form.fields[key].dtype, pl.nth(number)
        bare = cell.str.strip_chars(":,} \r")
        if dtype == pl.String:
            places.append(quotes + 3)
            columns[key], quotes = cell.fill_null(""), quotes + 4
        else:
            places.append(quotes + 2)
            truth = pl.when(bare != "null").then(bare == "true")
            columns[key] = truth if dtype == pl.Boolean else bare.cast(dtype or pl.Null, strict=False)
            quotes += 2
    parts = pl.read_csv(
        block, has_header=False, separator='"', quote_char=None, columns=places, infer_schema=False
    )
    return parts.select(columns[key].alias(key) for key in form.fields)


def _is_too_sparse(form: Form, block: bytes) -> bool:
    widest = max((len(inner.fields) for inner in _places_in(form)), default=0)
    return widest * len(block) > _MOST_NESTED_CELLS and widest * block.count(b"{") > _MOST_NESTED_CELLS


def _places_in(form: Form) -> Iterator[Form]:
    for inner in [form.items] if form.items else form.fields.values():
        yield inner
        yield from _places_in(inner)


def _has_rounded_number(text: pl.Series) -> bool:
    numbers = text.str.extract_all(_LONG_NUMBER)[0].str.strip_chars_start(":,[ ")
    floats = numbers.cast(pl.Float64, strict=False)
    suspects = numbers.filter((floats.cast(pl.String) != numbers) & numbers.str.contains("[.eE]"))
    return any(not isinstance(exact_number(number), float) for number in suspects)


def _has_each_key_once(text: pl.Series, cells: pl.DataFrame, form: Form) -> bool:
    """Compares the keys and the nulls in the text with those that the cells stand for."""
    keys, nulls = _keys_and_nulls(cells, form)
    # A `":` inside a text only adds to this count, but in that of the nulls it could stand in for an absent key.
    if text.str.count_matches('":', literal=True).item() != keys:
        return False
    return not nulls or (
        text.str.count_matches('": *null').item() == nulls and not matches(text, r'(?:\\|[:,\[{] *)": *null')
    )


def _keys_and_nulls(objects: pl.DataFrame, form: Form) -> tuple[int, int]:
    keys = nulls = 0
    for key, inner in form.fields.items():
        cells = objects[key]
        if Value.NULL in inner.values:
            nulls += cells.null_count()
        elif Value.ABSENT not in inner.values and cells.has_nulls():
            nulls += len(cells) + 1  # A key that every record must have is absent, so no count can agree.
        keys += cells.count() if Value.ABSENT in inner.values else len(cells)
        while inner.items:
            cells, inner = items_of(cells), inner.items
        if inner.fields:
            counts = _keys_and_nulls(cells.drop_nulls().struct.unnest(), inner)
            keys, nulls = keys + counts[0], nulls + counts[1]
    return keys, nulls


def as_written(cells: pl.Series, form: Form) -> pl.Series:
    """A regular block's column for the JSON writer, with the text of each part that its type would blur."""
    if not form.is_blurred:
        return cells
    if form.items:
        cells = with_items(cells, as_written(items_of(cells), form.items))
    elif form.fields:
        fields = (as_written(each, form.fields[each.name]) for each in cells.struct.unnest())
        cells = with_fields(cells, pl.DataFrame(fields))
    if form.is_nested and Value.ABSENT not in form.values:
        return cells
    texts = json_texts(cells, verbatim=Value.INTEGER not in form.values)
    return encoded(texts.set(cells.is_null(), None) if Value.ABSENT in form.values else texts)
