"""Reads rulesets from JSON and YAML."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from ruleengine.language import ast, schema
from ruleengine.language.diagnostics import Diagnostic, RuleError, Source, lowered
from ruleengine.language.documents import read_json, read_yaml
from ruleengine.language.limits import MAX_FAULTS
from ruleengine.language.messages import msg
from ruleengine.language.parser import collector_paused, parse_ruleset
from ruleengine.language.stored_writer import VERSION

__all__ = ["json_schema"]


def from_json(text: str, name: str = "<json>") -> ast.RuleSet:
    return _read(read_json, Source(name, text))


def from_yaml(text: str, name: str = "<yaml>") -> ast.RuleSet:
    return _read(read_yaml, Source(name, text))


def json_schema() -> dict[str, Any]:
    """The JSON Schema of rulesets that are saved as JSON or YAML.

    Example:
        >>> from ruleengine.language.stored import json_schema
        >>> "rules" in json_schema()["properties"]
        True
    """
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema.RuleSet.model_json_schema()}


def _read(reader: Callable[[Source], Any], source: Source) -> ast.RuleSet:
    with collector_paused():
        stored = _validate(reader(source), source.name)
        try:
            rules = stored.node()
            text = str(replace(rules, declarations=tuple(map(_without_rows, rules.declarations))))
        except RuleError as error:
            fault = error.diagnostics[0]
            raise RuleError(fault.message, place=source.name, hint=fault.hint) from None
        # By way of their text, the rules meet the same limits, and later messages have lines to show.
        parsed = parse_ruleset(text, f"{source.name} (as rules)")
    declarations = (
        replace(whole, place=read.place) if isinstance(whole, ast.TableDeclaration) else read
        for whole, read in zip(rules.declarations, parsed.declarations, strict=True)
    )
    return ast.RuleSet(parsed.rules, tuple(declarations), rules.language)


def _without_rows(declaration: ast.Declaration) -> ast.Declaration:
    if not isinstance(declaration, ast.TableDeclaration):
        return declaration
    return replace(declaration, columns=tuple(replace(each, cells=()) for each in declaration.columns))


def _validate(document: Any, name: str) -> schema.RuleSet:
    if not isinstance(document, dict) or "version" not in document:
        raise RuleError(
            msg("this is not a stored ruleset"),
            place=name,
            hint=msg("a ruleset has the keys version and rules"),
        )
    if type(document["version"]) is int and document["version"] > VERSION:
        raise RuleError(
            msg(
                "this ruleset is of version {found}, and the newest known is {newest}",
                found=document["version"],
                newest=VERSION,
            ),
            place=name,
            hint=msg("upgrade ruleengine"),
        )
    try:
        return schema.RuleSet.model_validate(document)
    except ValidationError as error:
        raise RuleError(*(_diagnostic(fault, name) for fault in error.errors()[:MAX_FAULTS])) from None


def _diagnostic(fault: Any, name: str) -> Diagnostic:
    steps = [step for step in fault["loc"] if not str(step).startswith("<")]
    path = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in steps).lstrip(".")
    message = {
        "missing": msg("this key is missing"),
        "extra_forbidden": msg("there is no such key"),
        "model_type": msg("this should be a mapping of keys to values"),
    }.get(fault["type"]) or str(fault.get("ctx", {}).get("error", fault["msg"]))
    hint = msg("put it in quotes") if fault["type"] == "string_type" else None
    return Diagnostic(lowered(message), msg("{name}, {path}", name=name, path=path), hint)
