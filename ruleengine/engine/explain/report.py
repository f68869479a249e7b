"""An explanation as one self-contained page that prints well."""

from __future__ import annotations

from collections.abc import Mapping
from html import escape

from ruleengine.engine.explain.events import Fired
from ruleengine.engine.explain.explanation import DEEPEST_INDENT, Explanation
from ruleengine.engine.explain.wording import Wording
from ruleengine.engine.result import Result
from ruleengine.language.ast import RuleSet
from ruleengine.language.printer import print_rule
from ruleengine.plan.build import plan_of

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
@media print { body { margin: 0; max-width: none } }
"""


def report(rules: RuleSet, result: Result, explanation: Explanation) -> str:
    words = Wording(explanation.language)

    def section(heading: str, body: str) -> str:
        return (
            f'<section class="{heading}"><h2>{words.say(f"{heading} heading")}</h2>{body}</section>'
            if body
            else ""
        )

    def table(values: Mapping[str, object]) -> str:
        rows = (
            f"<tr><th>{escape(str(name))}</th><td>{escape(words.value(value))}</td></tr>"
            for name, value in values.items()
        )
        return f"<table>{''.join(rows)}</table>" if values else ""

    decision = result.conclusions | dict.fromkeys(result.undecided, words.say("awaits"))
    # The page is for others to read, so it leaves out columns that no rule uses.
    used = plan_of(rules).by_name.keys() - result.conclusions.keys()
    given = {name: value for name, value in result.facts.items() if name in used}
    by_name = dict(zip(rules.names, rules.rules, strict=True))
    told = dict.fromkeys(event.rule for event in explanation.events if isinstance(event, Fired))
    applied = "".join(f"<pre>{escape(print_rule(by_name[name], rules.language))}</pre>" for name in told)
    return (
        f'<!doctype html>\n<html lang="{words.language}"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{words.say('title')}</title><style>{_STYLE}</style></head>\n"
        f"<body><h1>{words.say('title')}</h1>\n"
        f'<div class="pair">{section("conclusions", table(decision))}{section("facts", table(given))}</div>\n'
        f"{section('why', _tree(explanation))}\n{section('rules', applied)}</body></html>\n"
    )


def _tree(explanation: Explanation) -> str:
    markup, level = [], -1
    for depth, text in explanation.lines:
        depth = min(depth, level + 1, DEEPEST_INDENT)
        markup.append("<ul>" if depth > level else "</li></ul>" * (level - depth) + "</li>")
        markup.append(f"<li><p>{escape(text)}</p>")
        level = depth
    return "".join(markup) + "</li></ul>" * (level + 1)
