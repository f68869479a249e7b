"""Single cells as text. Nothing here needs a data frame library."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from datetime import date, datetime, time
from typing import Any

from ruleengine.language.values import plain_number

LIST_SEPARATOR = "; "
# Text that a spreadsheet would run, which a signed number is not.
FORMULA_START = r"^\s*[=+\-@]|^[\t\r]"
SIGNED_NUMBER = r"^[+-][0-9]*[.,]?[0-9]*(?:[eE][+-]?[0-9]+)?%?$"
_PLAIN_TYPES = {str, int, bool, type(None)}
_ENCODE = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


def cell_text(value: object) -> str:
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        return str(plain_number(float(value)))
    if isinstance(value, datetime) and value.time() == time.min:
        return value.date().isoformat()
    if isinstance(value, list | tuple) and not any(isinstance(each, Mapping) for each in value):
        return LIST_SEPARATOR.join(map(cell_text, value))
    if isinstance(value, Mapping | list | tuple):
        return json_text(value)
    return str(value)


def plain_value(value: object) -> object:
    """A cell as JSON and YAML can hold it."""
    if type(value) is dict:
        return {
            str(key): each if type(each) in _PLAIN_TYPES else plain_value(each) for key, each in value.items()
        }
    if isinstance(value, float):
        return plain_number(value) if value - value == 0 else None if value != value else str(value)
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Mapping):
        return plain_value(dict(value))
    if isinstance(value, list | tuple):
        return [plain_value(inner) for inner in value]
    return value.isoformat() if isinstance(value, date) else str(value)


def json_text(value: object) -> str:
    return _ENCODE(plain_value(value))


def from_json_text(cell: Any) -> Any:
    """A list or an object, if the cell is the JSON of one."""
    if isinstance(cell, str) and cell.lstrip()[:1] in ("[", "{"):
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
    return cell
