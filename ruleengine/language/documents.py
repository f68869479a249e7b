"""JSON and YAML text to plain lists and mappings, and back, with nothing lost or guessed on the way."""

from __future__ import annotations

import json
import re
from collections import Counter
from typing import Any

import yaml

from ruleengine.language.diagnostics import Place, RuleError, Source
from ruleengine.language.limits import MAX_DEPTH, TOO_DEEP
from ruleengine.language.messages import msg
from ruleengine.language.nesting import nests_deeper

# A node is a mapping, with its children in a list.
_MAX_LEVELS = 2 * MAX_DEPTH + 6
_JSON_SCALAR = re.compile(r"true|false|null|-?(0|[1-9][0-9]{0,400})(\.[0-9]+)?([eE][-+]?[0-9]+)?")
_PLAIN_TEXT = re.compile(r"[^\W\d]\w+( \w+)*|[^\W\dyYnN]")
_YAML_WORDS = {"true", "false", "null", "yes", "no", "on", "off"}


def read_json(source: Source) -> Any:
    try:
        document = json.loads(source.text, object_pairs_hook=lambda pairs: _mapping(pairs, source.name))
    except json.JSONDecodeError as error:
        place = Place(source, error.pos, error.pos + 1)
        raise RuleError(
            msg("this is not valid JSON: {problem}", problem=error.msg.lower()), place=place
        ) from None
    except RecursionError:
        raise _too_deep(source) from None
    except RuleError:
        raise
    except ValueError:
        raise RuleError(msg("a number has too many digits"), place=source.name) from None
    if nests_deeper([document], _MAX_LEVELS):
        raise _too_deep(source)
    return document


def read_yaml(source: Source) -> Any:
    """Plain scalars mean what they do in JSON, so `no` and `010` are text. Aliases are refused."""
    levels: list[list[Any]] = [[]]
    try:
        for event in yaml.parse(source.text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            if isinstance(event, yaml.AliasEvent) or getattr(event, "tag", None):
                place = _place(source, event.start_mark)
                raise RuleError(
                    msg("a ruleset holds no YAML aliases or tags"), place=place, hint=msg("write it out")
                )
            if isinstance(event, yaml.ScalarEvent):
                typed = not event.style and _JSON_SCALAR.fullmatch(event.value or "null")
                levels[-1].append(json.loads(typed[0]) if typed else event.value)
            elif isinstance(event, yaml.CollectionStartEvent):
                levels.append([])
                if len(levels) > _MAX_LEVELS:
                    raise _too_deep(source)
            elif isinstance(event, yaml.CollectionEndEvent):
                items = levels.pop()
                if isinstance(event, yaml.MappingEndEvent):
                    pairs = list(zip(map(str, items[::2]), items[1::2], strict=True))
                    levels[-1].append(_mapping(pairs, source.name))
                else:
                    levels[-1].append(items)
    except yaml.MarkedYAMLError as error:
        place = _place(source, error.problem_mark)
        raise RuleError(
            msg("this is not valid YAML: {problem}", problem=error.problem), place=place
        ) from None
    except (yaml.YAMLError, UnicodeError):
        raise RuleError(
            msg("this is not valid YAML: it holds a control character"), place=source.name
        ) from None
    return levels[0][0] if len(levels[0]) == 1 else None


def _place(source: Source, mark: Any) -> Place:
    return Place(source, mark.index, mark.index + 1)


def _mapping(pairs: list[tuple[str, Any]], name: str) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        repeated = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise RuleError(
            msg("the key {repeated} is given twice in one mapping", repeated=repeated),
            place=name,
            hint=msg("keep one"),
        )
    return mapping


def _too_deep(source: Source) -> RuleError:
    return RuleError(TOO_DEEP[0], place=source.name, hint=TOO_DEEP[1])


def write_yaml(document: dict[str, Any]) -> str:
    """Block style down to a test or a conclusion, which takes one line."""
    return "".join(f"{line}\n" for line in _block(document))


def _block(value: Any) -> list[str]:
    lines = []
    if isinstance(value, list):
        for item in value:
            first, *rest = _block(item) if _holds_rules(item) else [_flow(item)]
            lines += [f"- {first}", *(f"  {line}" for line in rest)]
        return lines
    for key, item in value.items():
        if _holds_rules(item) or (item and key in ("declarations", "rules", "then", "all", "any", "rows")):
            lines += [f"{key}:", *(f"  {line}" for line in _block(item))]
        else:
            lines.append(f"{key}: {_flow(item)}")
    return lines


def _holds_rules(value: Any) -> bool:
    return isinstance(value, dict) and any(
        isinstance(value.get(key), list) for key in ("then", "all", "any", "rows")
    )


def _flow(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{{', '.join(f'{_flow(key)}: {_flow(item)}' for key, item in value.items())}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    if isinstance(value, str):
        if _PLAIN_TEXT.fullmatch(value) and value.lower() not in _YAML_WORDS:
            return value
        text = json.dumps(value, ensure_ascii=False)
        return "".join(each if each.isprintable() else f"\\U{ord(each):08x}" for each in text)
    # YAML 1.1 takes 1e-20 for text, and 1.0e-20 for a number.
    return re.sub(r"^(-?\d+)e", r"\1.0e", json.dumps(value, allow_nan=False))
