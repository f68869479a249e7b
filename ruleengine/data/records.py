"""Writes a few records as text, without importing a data frame library."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from ruleengine.data.cells import FORMULA_START, SIGNED_NUMBER, cell_text, json_text
from ruleengine.language.messages import changed

Record = Mapping[str, object]
# The formats in which every cell is text.
TEXT_FORMATS = ("csv", "tsv", "table")

_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_NUMBER = re.compile(r"[+-]?[0-9][0-9.,]*(?:e[+-]?[0-9]+)?%?")


def records_text(
    records: Sequence[Record], names: Sequence[str], format: str, verbatim: Collection[str] = ()
) -> str:
    if format == "table":
        return table_text(names, ([record.get(name) for name in names] for record in records))
    if format == "csv":
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        writer.writerow(name if name in verbatim else escape_formula(name) for name in names)
        for record in records:
            cells = ((name, cell_text(record.get(name))) for name in names)
            writer.writerow(cell if name in verbatim else escape_formula(cell) for name, cell in cells)
        return text.getvalue()
    lines = [json_text({name: record.get(name) for name in names}) for record in records]
    return "".join(f"{line}\n" for line in lines) if format == "jsonl" else "[" + ",\n".join(lines) + "]\n"


def escape_formula(text: str) -> str:
    is_formula = re.match(FORMULA_START, text) and not re.match(SIGNED_NUMBER, text)
    return f"'{text}" if is_formula else text


def printable(text: str) -> str:
    """The text with its control characters escaped, so that a terminal shows them and does not obey them."""
    return changed(text, _escaped)


def _escaped(text: str) -> str:
    return _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], text)


def table_text(names: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Aligned columns under a ruled header, with numbers to the right."""
    columns = []
    for column in zip(names, *rows, strict=True):
        title, *cells = (printable(cell_text(cell)) for cell in column)
        width = max(map(_width, [title, *cells]))
        pad = (
            str.rjust if all(_NUMBER.fullmatch(cell) for cell in cells if cell) and any(cells) else str.ljust
        )
        columns.append([pad(cell, width + len(cell) - _width(cell)) for cell in (title, "─" * width, *cells)])
    return "".join("  ".join(line).rstrip() + "\n" for line in zip(*columns, strict=True))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)
