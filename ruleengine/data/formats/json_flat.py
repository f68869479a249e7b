"""Blocks of JSON Lines that hold only flat records, which Polars reads many times as fast as Python.

Polars blurs some things: a number among text, 2 and 2.0, long decimals, a null and an absent key.
Searches of the text tell whether a block has any.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import polars as pl

from ruleengine.data.document import matches, searchable
from ruleengine.data.originals import ABSENT, exact_number

_BYTES_SAMPLED = 2**15
_STRING = r'"(?:[^"\\]|\\.)*"'
_INTEGER = r"-?(?:0|[1-9][0-9]{0,14})"
_SCALAR = rf"(?:{_STRING}|{_INTEGER}(?:\.[0-9]+)?(?:[eE][+-]?[0-9]{{1,2}})?|true|false|null)"
_PAIR = rf"{_STRING} *: *{_SCALAR}"
# With no escape, no string that starts with a colon, and no long number.
_PLAIN_STRING = r'"(?:[^"\\:][^"\\]*)?"'
_PLAIN_PAIR = (
    rf"{_PLAIN_STRING}: *(?:{_PLAIN_STRING}|-?(?:0|[1-9][0-9]{{0,8}})(?:\.[0-9]{{1,6}})?|true|false|null)"
)
_LONG_NUMBER = r'": *-?[0-9.]{17,}(?:[eE][+-]?[0-9]+)?'
_WHOLE = r"-?[0-9]+ *[,}]"
# The values that a column of each type holds exactly.
_EXACT: dict[pl.DataType, str] = {
    pl.String(): r'"(?:(?-u:[\x20\x21\x23-\x5b\x5d-\x7f])|[^\x00-\x7f]|\\[^u]|\\u[^dD])*"',
    pl.Int64(): _INTEGER,
    pl.Float64(): r"-?(?:0|[1-9][0-9]{0,8})\.[0-9]{1,6}",
    pl.Boolean(): "true|false",
    pl.Null(): "null",
}
# Past this, the pattern of a record is too large to search quickly.
_MOST_REGULAR_KEYS = 64
# Past this many searches, one for each column, Python parses a block sooner.
_MOST_SEARCHES = 20

Columns = dict[str, list[Any]]


def flat_records(block: bytes, check_size: Callable[[int, int], None]) -> tuple[pl.DataFrame, Columns] | None:
    """The cells and their originals, or None if the block must be parsed a line at a time."""
    text, lines = searchable(block), block.count(b"\n")
    with suppress(pl.exceptions.PolarsError):
        start = block[: block.find(b"\n", _BYTES_SAMPLED) + 1 or None]
        if not _is_flat(searchable(start)):
            return None
        # The first records mostly tell every key and type, and far sooner than all of them do.
        types = pl.scan_ndjson(start, infer_schema_length=None).collect_schema()
        # Polars shuffles the keys of a long record.
        sampled = pl.Schema({key: types[key] for key in _keys(searchable(start))})
        check_size(len(sampled), lines)
        if _is_regular(text, sampled):
            return pl.read_ndjson(block, schema=sampled), {}
        if not _all_lines(text, f"{_PLAIN_PAIR}(?:, *{_PLAIN_PAIR})*") and (
            not _is_flat(text) or _misleads(text)
        ):
            return None
        cells = _cells(block, text, sampled, lambda keys: check_size(keys, lines))
        originals = None if cells is None or _has_mixed_types(text, cells) else _originals(text, cells)
        if cells is not None and originals is not None:
            return cells, originals
    return None


def _all_lines(text: pl.Series, pairs: str) -> bool:
    return matches(text, rf"\A(?:\{{ *{pairs} *\}}(?:\r?\n|\z))*\z")


def _is_flat(text: pl.Series) -> bool:
    return _all_lines(text, f"{_PAIR}(?: *, *{_PAIR})*") and not matches(text, r"\\u[dD]")


def _key(name: str) -> str:
    return f"{pl.escape_regex(json.dumps(name, ensure_ascii=False))} *: *"


def _is_regular(text: pl.Series, schema: pl.Schema) -> bool:
    """Whether each record has these keys, in order, with values of these types."""
    pairs = (f"{_key(name)}(?:{_EXACT[dtype]}|null)" for name, dtype in schema.items())
    return len(schema) <= _MOST_REGULAR_KEYS and _all_lines(text, " *, *".join(pairs))


def _cells(
    block: bytes, text: pl.Series, sampled: pl.Schema, check_keys: Callable[[int], None]
) -> pl.DataFrame | None:
    nulls = _count(text, '": *null') if matches(text, "null") else 0
    values = text.str.count_matches('":', literal=True).item() - nulls
    with suppress(pl.exceptions.PolarsError):
        cells = pl.read_ndjson(block, schema=sampled)
        if _value_count(cells) == values and (not nulls or set(_keys(text, before="null")) <= set(sampled)):
            return cells
    keys = _keys(text)
    check_keys(len(keys))
    cells = pl.read_ndjson(block, infer_schema_length=None)[:, keys]
    # More values written than read means a key given twice.
    return cells if _value_count(cells) == values else None


def _misleads(text: pl.Series) -> bool:
    """Whether a float would round some number, or `":` does not mark just the ends of keys, as the counts need."""
    if matches(text, r'\\":|[:,{] *":|" +:'):
        return True
    numbers = text.str.extract_all(_LONG_NUMBER)[0].str.strip_chars_start('": ')
    suspects = numbers.filter(numbers.cast(pl.Float64).cast(pl.String) != numbers)
    return any(not isinstance(exact_number(number), float) for number in suspects)


def _has_mixed_types(text: pl.Series, cells: pl.DataFrame) -> bool:
    strings, integers = _value_count(cells, pl.String), _value_count(cells, pl.Int64)
    return bool(
        (strings and strings != _count(text, '": *"'))
        or (matches(text, "true|false") and _value_count(cells, pl.Boolean) != _count(text, '": *[tf]'))
        or (integers and integers > _count(text, f'": *{_WHOLE}'))
    )


def _originals(text: pl.Series, cells: pl.DataFrame) -> Columns | None:
    """The columns with integers among fractions or absent keys. None if one has both 2 and 2.0, or both gaps."""
    floats = [each for each in cells if each.dtype == pl.Float64]
    whole = pl.DataFrame(floats).select((pl.all() % 1 == 0).sum()).row(0, named=True) if floats else {}
    integers = _count(text, f'": *{_WHOLE}') - _value_count(cells, pl.Int64) if any(whole.values()) else 0
    with_integers = _spelled(text, whole, _WHOLE, integers)
    gaps = {each.name: each.null_count() for each in cells}
    with_nulls = _spelled(text, gaps, "null", _count(text, '": *null') if any(gaps.values()) else 0)
    if with_integers is None or with_nulls is None:
        return None
    originals = {
        name: [int(n) if n is not None and n % 1 == 0 else n for n in cells[name].to_list()]
        for name in with_integers
    }
    for name in (name for name, count in gaps.items() if count and name not in with_nulls):
        originals[name] = [
            ABSENT if cell is None else cell for cell in originals.get(name) or cells[name].to_list()
        ]
    return originals


def _spelled(text: pl.Series, counts: dict[str, int], value: str, total: int) -> set[str] | None:
    """The columns whose counted cells are all written as `value`, if none of the `total` is in another."""
    counts = {name: count for name, count in counts.items() if count and total}
    if total == sum(counts.values()):
        return set(counts)
    if len(counts) > _MOST_SEARCHES:
        return None
    found = {name for name, count in counts.items() if _count(text, _key(name) + value) == count}
    return found if total == sum(counts[name] for name in found) else None


def _count(text: pl.Series, pattern: str) -> int:
    return int(text.str.count_matches(pattern).item())


def _value_count(cells: pl.DataFrame, dtype: type[pl.DataType] | None = None) -> int:
    return sum(series.count() for series in cells if dtype is None or series.dtype == dtype)


def _keys(text: pl.Series, before: str = "") -> list[str]:
    """The keys of flat records in order, or those whose value starts in a given way."""
    # Every string is matched, so that no match starts inside one.
    found = text.str.extract_all(rf"{_STRING}(?: *: *{before})?")[0]
    pairs = found.filter(~found.str.ends_with('"')).unique(maintain_order=True)
    return list(dict.fromkeys(json.loads(pair[: pair.rindex('"') + 1], strict=False) for pair in pairs))
