"""YAML. Scalars stay as they were typed, so `no` and `010` are whatever their column is."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cache
from typing import IO, Any

import polars as pl
import yaml

from ruleengine.data.document import Document
from ruleengine.data.formats.json import MAX_NESTING, Inputs, document_of, too_deep
from ruleengine.data.originals import ABSENT, SheetError, Unquoted, exact_number, exact_text, python_cells
from ruleengine.data.records import TEXT_FORMATS
from ruleengine.data.source import Source
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.language.values import plain_number

MAX_ALIASED_VALUES = 1_000_000

_AFTER_A_COMMA = re.compile(r"[0-9][0-9.]* ?[%€$£]?")
_SLIPS = {
    r"^ *\t": msg("a line is indented with a tab; indent with spaces"),
    r"^```": msg("remove the lines of ``` around the text"),
    "\u00a0": msg("a line holds a non-breaking space; type a plain one"),
}
_NULLS = ("", "~", "null", "Null", "NULL", ".nan", ".NaN")
_WORDS = {"true": True, "false": False, ".inf": float("inf"), "-.inf": float("-inf")}
# Not `010`, `+34` or `1.10`, which a number would not spell back.
_NUMBER = re.compile(
    r"0|-?[1-9][0-9]{0,999}|-?(?:0|[1-9][0-9]*)\.(?:0|[0-9]*[1-9])|-?[0-9]\.[0-9]+e[+-][0-9]{1,3}"
)
_MOMENT = re.compile(
    r"[0-9]{4}-[0-9]{2}-[0-9]{2}([T ][0-9]{2}:[0-9]{2}:[0-9]{2}(?:\.[0-9]{1,6})?(?:Z|[+-][0-9:]{5})?)?"
)
_TAG = "tag:yaml.org,2002:"


def yaml_documents(source: Source, unquoted: type[str] = str) -> list[Any]:
    try:
        return _Builder(source, unquoted).documents()
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        lines = source.text().split("\n")[max(mark.line - 1, 0) : mark.line + 1] if mark else []
        hint = next((hint for line in lines for slip, hint in _SLIPS.items() if re.search(slip, line)), None)
        place = msg("{source}, line {line}", source=source.name, line=mark.line + 1) if mark else source.name
        raise RuleError(
            msg("this is not valid YAML ({problem})", problem=error.problem), place=place, hint=hint
        ) from None
    except yaml.YAMLError as error:
        reason = str(error).partition("\n")[0]
        raise RuleError(msg("this is not valid YAML ({reason})", reason=reason), place=source.name) from None


def read_yaml(source: Source, inputs: Inputs) -> Document:
    documents = yaml_documents(source, Unquoted)
    records = [record for part in documents for record in (part if isinstance(part, list) else [part])]
    document = document_of(documents[0] if len(documents) == 1 else records, source.name, inputs)
    (chunk,) = document.chunks()

    @cache
    def originals(format: str) -> dict[str, Any]:
        as_typed = dict(chunk.originals(format))
        if format == "yaml":
            return as_typed
        keeps_text = format in TEXT_FORMATS
        return {
            name: [cell if keeps_text and isinstance(cell, str) else _resolved(cell) for cell in cells]
            for name, cells in as_typed.items()
        }

    return replace(document, chunks=lambda: iter([replace(chunk, originals=originals)]))


def _resolved(node: Any) -> Any:
    """With the booleans, numbers and dates that every version of YAML agrees on."""
    if isinstance(node, list):
        return list(map(_resolved, node))
    if isinstance(node, dict):
        return {str(key): _resolved(inner) for key, inner in node.items()}
    if not isinstance(node, Unquoted):
        return node
    if _NUMBER.fullmatch(node):
        return exact_number(node)
    if moment := _MOMENT.fullmatch(node):
        with suppress(ValueError):
            return (datetime if moment[1] else date).fromisoformat(node)
    return _WORDS.get(node.lower(), str(node))


def write_yaml(chunks: Iterable[pl.DataFrame], file: IO[bytes], verbatim: Collection[str]) -> None:
    empty = True
    for chunk in chunks:
        if chunk.height:
            empty = False
            columns = [_cells(series, series.name in verbatim) for series in chunk]
            records = [
                {name: cell for name, cell in zip(chunk.columns, row, strict=True) if cell is not ABSENT}
                for row in zip(*columns, strict=True)
            ]
            file.write(yaml.dump(records, Dumper=_Dumper, allow_unicode=True, sort_keys=False).encode())
    if empty:
        file.write(b"[]\n")


def _cells(series: pl.Series, verbatim: bool) -> list[Any]:
    def plain(cell: Any) -> Any:
        if isinstance(cell, list):
            return list(map(plain, cell))
        return (plain_number(cell) if cell == cell else None) if isinstance(cell, float) else cell

    cells = python_cells(series)
    return cells if verbatim or "Float" not in str(series.dtype) else plain(cells)


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
    def ignore_aliases(self, data: object) -> bool:
        return True

    def unquoted(self, value: object) -> Any:
        text = str(value)
        return self.represent_scalar(self.resolve(yaml.ScalarNode, text, (True, False)), text)

    def as_text(self, value: object) -> Any:
        return self.represent_str(str(exact_text(value)))


# YAML 1.2 takes `08001` and `12E3` for numbers, so such text needs quotes too.
_Dumper.add_implicit_resolver(
    f"{_TAG}float",
    re.compile(r"[-+]?(?:\.[0-9]+|[0-9]+\.?[0-9]*)(?:[eE][-+]?[0-9]+)?$|0o[0-7]+$"),
    list("-+.0123456789"),
)
_Dumper.add_implicit_resolver(f"{_TAG}bool", re.compile(r"(?i)(?:true|false|-?\.inf)$"), list("tTfF-."))
for _type in (Unquoted, Decimal):
    _Dumper.add_representer(_type, _Dumper.unquoted)
for _other in (time, timedelta, SheetError):
    _Dumper.add_representer(_other, _Dumper.as_text)


class _Builder:
    """Builds lists, mappings and text from the parser's events, within the limits. Tags run nothing."""

    def __init__(self, source: Source, unquoted: type[str]) -> None:
        self._name, self._unquoted = source.name, unquoted
        self._events: Iterator[Any] = yaml.parse(source.text(), getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        self._anchors: dict[str, tuple[Any, int]] = {}
        self._values = self._aliased = 0

    def documents(self) -> list[Any]:
        found = [self._node(event, 0) for event in self._events if isinstance(event, yaml.NodeEvent)]
        return [document for document in found if document is not None]

    def _node(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event)
        before = self._values
        self._values += 1
        node: Any
        if isinstance(event, yaml.ScalarEvent):
            is_text = event.style or event.tag == f"{_TAG}str"
            node = event.value if is_text else None if event.value in _NULLS else self._unquoted(event.value)
        elif depth > MAX_NESTING:
            raise too_deep(self._place(event))
        else:
            node, previous = [], None
            while not isinstance(inner := next(self._events), yaml.CollectionEndEvent):
                if event.flow_style and isinstance(event, yaml.MappingStartEvent):
                    self._refuse_split_number(previous, inner)
                node.append(self._node(previous := inner, depth + 1))
            if isinstance(event, yaml.MappingStartEvent):
                node = self._mapping(node[::2], node[1::2], event)
        if event.anchor:
            self._anchors[event.anchor] = node, self._values - before
        return node

    def _refuse_split_number(self, left: Any, right: Any) -> None:
        """YAML reads `{peso: 2,5}` as a peso of 2 and a key 5."""
        if (
            all(isinstance(event, yaml.ScalarEvent) and not event.style for event in (left, right))
            and right.start_mark.index == left.end_mark.index + 1
            and left.value[-1:].isdigit()
            and _AFTER_A_COMMA.fullmatch(right.value)
        ):
            raise RuleError(
                msg(
                    "{left},{right} has a comma between digits, which ends a value inside braces",
                    left=left.value,
                    right=right.value,
                ),
                place=self._place(left),
                hint=msg(
                    "write a decimal point and no thousands marks, or a space after the comma if a key "
                    "follows"
                ),
            )

    def _alias(self, event: Any) -> Any:
        if event.anchor not in self._anchors:
            raise RuleError(
                msg("*{anchor} names nothing that ends before it", anchor=event.anchor),
                place=self._place(event),
            )
        node, size = self._anchors[event.anchor]
        self._values += size
        self._aliased += size
        if self._aliased > MAX_ALIASED_VALUES:
            raise RuleError(
                msg(
                    "aliases repeat more than the limit of {max_aliased_values:,} values",
                    max_aliased_values=MAX_ALIASED_VALUES,
                ),
                place=self._place(event),
            )
        return node

    def _mapping(self, keys: list[Any], values: list[Any], event: Any) -> dict[str, Any]:
        own: dict[str, Any] = {}
        for key, value in zip(keys, values, strict=True):
            if not isinstance(key, str):
                raise RuleError(msg("a key must be text"), place=self._place(event))
            if key in own:
                raise RuleError(msg("a record has the key {key} twice", key=key), place=self._place(event))
            own[str(key)] = value
        merged = own.pop("<<", [])
        inherited: dict[str, Any] = {}
        for parent in merged if isinstance(merged, list) else [merged]:
            if not isinstance(parent, dict):
                raise RuleError(msg("<< takes a record or a list of records"), place=self._place(event))
            inherited = parent | inherited
        return inherited | own

    def _place(self, event: Any) -> str:
        return msg("{name}, line {line}", name=self._name, line=event.start_mark.line + 1)
