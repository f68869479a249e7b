"""Reads an upload. If that fails, lists all its faults, each with the reading option that would mend it."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from ruleengine.batch.layout import Layout
from ruleengine.data.options import ReadOptions
from ruleengine.data.read import format_of, open_reader
from ruleengine.data.source import Source, Upload
from ruleengine.language.diagnostics import Diagnostic, RuleError
from ruleengine.language.messages import msg, translated
from ruleengine.serve.bodies import Refusal, described
from ruleengine.serve.queries import FileQuery, ReadingOption

MOST_ROWS, MOST_CELLS = 1_000_000, 15_000_000

Outcome = TypeVar("Outcome")
Chosen = dict[ReadingOption, str]
# A hint names the option of the command line, for which the page has a control.
_OPTION = re.compile(r"--(separator|decimal|date-format|sheet|encoding|missing|allow-missing|key)\b")
_DATE_FORMAT = re.compile(r"--date-format (\S+)")
# After a wrong guess at one of these, the further faults would be about the wrong data.
_NOT_GUESSED = ("sheet", "key")


class Reading(NamedTuple):
    options: ReadOptions
    layout: Layout
    allow_missing: bool


def refuse_large_table(rows: int, columns: int, hint: str) -> None:
    if rows > MOST_ROWS or rows * columns > MOST_CELLS:
        raise RuleError(msg("the table is too large for the page"), hint=hint)


def with_options(upload: Upload, query: FileQuery, work: Callable[[Reading], Outcome]) -> Outcome:
    """Does `work`. After a fault that an option would mend, it guesses that option and tries again, to find more."""
    chosen: Chosen = {name: value for name, value in query.reading.items() if value}
    faults: list[dict[str, Any]] = []
    while True:
        try:
            outcome = work(_reading(chosen))
        except RuleError as error:
            found = [_with_control(fault, upload, chosen) for fault in error.diagnostics]
            faults += [each for each in found if each not in faults]
            guesses = {
                each["control"]: each["choices"][0]
                for each in found
                if each["choices"] and each["control"] not in (*chosen, *_NOT_GUESSED)
            }
            if guesses:
                chosen |= guesses
                continue
        if faults:
            raise Refusal(422, faults)
        return outcome


def _reading(chosen: Chosen) -> Reading:
    options = ReadOptions(
        separator=chosen.get("separator"),
        decimal=chosen.get("decimal"),
        date_format=chosen.get("date_format"),
        sheet=chosen.get("sheet"),
        encoding=chosen.get("encoding"),
        missing=tuple(filter(None, map(str.strip, chosen.get("missing", "").split(";")))),
    )
    return Reading(options, Layout(key=[chosen["key"]] if "key" in chosen else []), "allow_missing" in chosen)


def _with_control(fault: Diagnostic, upload: Upload, chosen: Chosen) -> dict[str, Any]:
    hint = translated(fault.hint or "", "en", "command")
    if not (named := _OPTION.search(hint)):
        return described(fault) | {"control": None, "choices": []}
    choices: list[str] = []
    match control := named[1].replace("-", "_"):
        case "decimal":
            choices = [",", "."]
        case "date_format":
            choices = _DATE_FORMAT.findall(hint)
        case "allow_missing":
            choices = ["on"]
        case "sheet":
            choices = sheet_names(upload)
        case "key":
            choices = _column_names(upload, _reading(chosen).options)
    # The page's control replaces the hint, except for a "did you mean" at its start.
    guess = "".join(translated(fault.hint).partition("?")[:2]) if "?" in hint else None
    return described(fault) | {"hint": guess, "control": control, "choices": choices}


def sheet_names(upload: Upload) -> list[str]:
    if format_of(source := Source(upload)) != "xlsx":
        return []
    from ruleengine.data.formats.excel import table_sheets

    return table_sheets(source)


def _column_names(upload: Upload, options: ReadOptions) -> list[str]:
    with suppress(RuleError):
        sheet = options.sheet or next(iter(sheet_names(upload)), None)
        return open_reader(upload, replace(options, sheet=sheet), {}).document.schema.names()
    return []
