"""An explanation as one self-contained page that prints well."""

from __future__ import annotations

import re
from collections.abc import Mapping
from datetime import date
from html import escape
from itertools import islice
from typing import Any

from ruleengine.engine.explain.events import Fired, Given
from ruleengine.engine.explain.explanation import DEEPEST_INDENT, Explanation
from ruleengine.engine.explain.wording import Wording
from ruleengine.engine.result import Result
from ruleengine.language.ast import RuleSet
from ruleengine.language.printer import print_rule
from ruleengine.language.values import plain_number

_AMOUNT = re.compile(r"((?<![\w-])≈?-?[0-9]{1,16}(?:[.,][0-9]{1,16}(?: ?%)?| ?%|(?<=[0-9]{4}))(?![\w-]))")
_REFERENCE = re.compile(r"(?=.*[0-9])[\w/-]{1,40}")
_STYLE = """
@page { margin: 18mm }
body { font: 11pt/1.5 system-ui, sans-serif; color: #1f2933; max-width: 50rem; margin: 2rem auto; padding: 0 1rem }
h1 { font-size: 1.6rem; margin: 0; padding-bottom: .4rem; border-bottom: 3px solid #0b5c8e }
h2 { font-size: .85rem; letter-spacing: .06em; text-transform: uppercase; color: #0b5c8e; margin: 1.6rem 0 .4rem;
     break-after: avoid }
.pair { display: grid; grid-template-columns: repeat(auto-fit, minmax(15rem, 1fr)); gap: 0 2.5rem }
table { width: 100%; border-collapse: collapse }
th, td { padding: .15rem 0; border-bottom: 1px solid #e1e5ea; vertical-align: top; overflow-wrap: anywhere }
th { font-weight: 400; text-align: left; color: #52606d }
td { text-align: right; font-weight: 600; padding-left: 1rem }
ul { list-style: none; margin: 0; padding: 0 }
ul ul { margin-left: .3rem; padding-left: .9rem; border-left: 2px solid #e1e5ea }
li p, pre { margin: .3rem 0; break-inside: avoid; overflow-wrap: anywhere }
.why > ul > li > p { font-weight: 600; margin-top: .7rem }
pre { font-size: 9pt; white-space: pre-wrap; padding: .35rem .6rem; background: #f4f6f8; border-radius: 4px }
data { white-space: nowrap }
.about { color: #52606d; margin: .4rem 0 }
.conclusions tr:first-child > * { font-size: 1.35rem }
.reasons ul { list-style: disc; padding-left: 1.2rem }
@media print { body { margin: 0; max-width: none } }
"""


def report(
    rules: RuleSet,
    result: Result,
    explanation: Explanation,
    version: str,
    day: date | None = None,
    case: str | None = None,
) -> str:
    """`day` is that of the decision, today by default. `case` names it if its own first field does not."""
    words = Wording(explanation.language)

    def section(heading: str, body: str) -> str:
        return (
            f'<section class="{heading}"><h2>{words.say(f"{heading} heading")}</h2>{body}</section>'
            if body
            else ""
        )

    def table(values: Mapping[str, object]) -> str:
        rows = (
            f"<tr><th>{escape(str(name))}</th><td>{_text(words.amount(value))}</td></tr>"
            for name, value in values.items()
        )
        return f"<table>{''.join(rows)}</table>" if values else ""

    concluded = _flat(result.conclusions) | dict.fromkeys(result.undecided, words.say("awaits"))
    summary = explanation.summary or result.why(None, words.language).summary
    outcomes = dict(summary.outcomes if summary else ())
    others = {name: value for name, value in concluded.items() if name not in outcomes}
    reasons = "".join(f"<li>{_text(reason)}</li>" for reason in (summary.reasons if summary else ()))
    # The page is for others to read, so it leaves out columns that no rule uses.
    facts = (event for event in result.trace if isinstance(event, Given))
    given = {event.attribute: event.value for event in facts}
    about = {
        "date": (day or date.today()).strftime("%d/%m/%Y" if words.language == "es" else "%Y-%m-%d"),
        "case": _key(result, given) or case,
        "version": version,
    }
    heading = " · ".join(
        f"{words.say(f'{name} label')}: {escape(text)}" for name, text in about.items() if text
    )
    by_name = dict(zip(rules.names, rules.rules, strict=True))
    told = dict.fromkeys(event.rule for event in explanation.events if isinstance(event, Fired))
    applied = "".join(f"<pre>{escape(print_rule(by_name[name], words.language))}</pre>" for name in told)
    return (
        f'<!doctype html>\n<html lang="{words.language}"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{words.say('title')}</title><style>{_STYLE}</style></head>\n"
        f"<body><h1>{words.say('title')}</h1>\n"
        f'<p class="about">{heading}</p>\n'
        f"{section('conclusions', table(outcomes))}{section('reasons', reasons and f'<ul>{reasons}</ul>')}\n"
        f'<div class="pair">{section("facts", table(given))}{section("figures", table(others))}</div>\n'
        f"{section('why', _tree(explanation))}\n{section('rules', applied)}</body></html>\n"
    )


def _flat(values: Mapping[str, Any], path: str = "") -> dict[str, Any]:
    """What rules concluded about items, by path."""
    flat: dict[str, Any] = {}
    for name, value in values.items():
        if isinstance(value, list) and value and isinstance(value[0], dict):
            for place, item in enumerate(value, 1):
                flat |= _flat(item, f"{path}{name}[{place}].")
        else:
            flat[path + name] = value
    return flat


def _key(result: Result, used: Mapping[str, Any]) -> str | None:
    """The case's first field, if no rule reads it and it looks like a reference, such as C-001."""
    for name, value in islice(result.facts.items(), 1):
        text = str(plain_number(value) if isinstance(value, float) else value)
        if name not in used and name not in result.conclusions and _REFERENCE.fullmatch(text):
            return f"{name} {text}"
    return None


def _text(text: str) -> str:
    """Escaped, and with each amount kept on one line."""
    parts = _AMOUNT.split(text)
    return "".join(f"<data>{part}</data>" if at % 2 else escape(part) for at, part in enumerate(parts))


def _tree(explanation: Explanation) -> str:
    markup, level = [], -1
    for depth, text in explanation.lines:
        depth = min(depth, level + 1, DEEPEST_INDENT)
        markup.append("<ul>" if depth > level else "</li></ul>" * (level - depth) + "</li>")
        markup.append(f"<li><p>{_text(text)}</p>")
        level = depth
    return "".join(markup) + "</li></ul>" * (level + 1)
