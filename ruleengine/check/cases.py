"""Test cases for a ruleset: reading and writing their YAML file."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import yaml

from ruleengine.data.formats.yaml import yaml_documents
from ruleengine.data.source import Origin, Source, Upload
from ruleengine.language.diagnostics import RuleError, did_you_mean
from ruleengine.language.messages import msg
from ruleengine.language.values import fold

_FIELDS = {
    "name": "name",
    "nombre": "name",
    "given": "given",
    "dado": "given",
    "expected": "expected",
    "esperado": "expected",
    "fired": "fired",
    "disparadas": "fired",
    "not_fired": "not_fired",
    "no_disparadas": "not_fired",
    "undecided": "undecided",
    "sin_decidir": "undecided",
    "error": "error",
}
_SHAPE = msg("a case is a list entry such as `- {{given: {{edad: 22}}, expected: {{riesgo: alto}}}}`")


@dataclass(frozen=True)
class Case:
    name: str
    given: dict[str, Any] | list[Any] = field(default_factory=dict)
    expected: dict[str, Any] = field(default_factory=dict)
    fired: Sequence[str] = ()
    not_fired: Sequence[str] = ()
    undecided: Sequence[str] = ()
    # Words of the error with which the run must stop.
    error: str | None = None


def read_cases(file: Origin, path: str) -> list[Case]:
    """`path` is the name by which messages call the file."""
    is_empty = (
        not file.data if isinstance(file, Upload) else os.path.isfile(file) and not os.path.getsize(file)
    )
    documents = [] if is_empty else yaml_documents(Source(file))
    entries = [
        entry for document in documents for entry in (document if isinstance(document, list) else [document])
    ]
    if not entries:
        raise RuleError(msg("it holds no test case"), place=path, hint=_SHAPE)
    return [
        _case(entry, number, msg("{path}, case {number}", path=path, number=number))
        for number, entry in enumerate(entries, 1)
    ]


def _case(entry: Any, number: int, place: str) -> Case:
    if not isinstance(entry, dict):
        raise RuleError(msg("this is not a test case"), place=place, hint=_SHAPE)
    fields: dict[str, Any] = {}
    for key, value in entry.items():
        name = _FIELDS.get(fold(key).replace(" ", "_"))
        if name is None:
            raise RuleError(
                msg("a case has no field {key}", key=key),
                place=place,
                hint=did_you_mean(key, _FIELDS) or _SHAPE,
            )
        if name in fields:
            raise RuleError(msg("{name} is there twice", name=name), place=place)
        if value is not None:
            fields[name] = _field(name, value, place)
    if not any(fields.get(name) for name in fields.keys() - {"name", "given"}):
        raise RuleError(msg("this case expects nothing"), place=place, hint=_SHAPE)
    return Case(**{"name": msg("case {number}", number=number), **fields})


def _field(name: str, value: Any, place: str) -> Any:
    if name in ("given", "expected"):
        if isinstance(value, dict) or (name == "given" and isinstance(value, list)):
            return value
        raise RuleError(msg("{name} must map attributes to values", name=name), place=place, hint=_SHAPE)
    single = name in ("name", "error")
    words = value if isinstance(value, list) and not single else [value]
    if not all(isinstance(word, str) for word in words):
        raise RuleError(
            (
                msg("{name} must be text", name=name)
                if single
                else msg("{name} must be a list of names", name=name)
            ),
            place=place,
        )
    return value if single else words


def cases_text(cases: Sequence[Case]) -> str:
    """The cases as YAML, a line or so for each field."""
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)

    def flow(value: Any) -> str:
        text: str = yaml.dump(
            [value], Dumper=dumper, default_flow_style=True, allow_unicode=True, sort_keys=False, width=2**30
        )
        return text.strip()[1:-1]

    fields = (
        [f"{name}: {flow(value)}" for name, value in vars(case).items() if value or name == "given"]
        for case in cases
    )
    return "\n".join("- " + "\n  ".join(lines) + "\n" for lines in fields)
