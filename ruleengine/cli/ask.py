"""`ruleengine ask`: decide one case by asking only for the inputs that can still change the goal."""

from __future__ import annotations

import json
import sys
from argparse import ArgumentParser, Namespace
from typing import Any

from ruleengine.api import load
from ruleengine.cli import options, output
from ruleengine.data.cells import cell_text, from_json_text
from ruleengine.data.facts import read_fact
from ruleengine.data.records import printable, table_text
from ruleengine.engine.conversion import convert
from ruleengine.engine.engine import Engine
from ruleengine.engine.record.fields import Fields
from ruleengine.language.decoding import decode
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.language.values import Kind, Language, fold
from ruleengine.policy.interview import Question, ask

_NOT_KNOWN = {"", "?", "no se", "no lo se", "ns", "don't know", "dont know", "i don't know", "unknown"}
_MOST_VALUES_SHOWN = 12
# These belong to the conversation, which is in the language of the rules, as explanations are.
_WORDS = {
    "es": {
        "start": "Responda «no sé», o nada, si no lo sabe.",
        "truths": "sí, no",
        "undecided": "(sin decidir)",
    },
    "en": {
        "start": "Answer “don't know”, or nothing, if you don't.",
        "truths": "yes, no",
        "undecided": "(undecided)",
    },
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("rules", metavar="RULES", help="the rule file")
    parser.add_argument("facts", metavar="FACT", nargs="*", help="what is known already, such as edad=22")
    parser.add_argument(
        "--goal",
        metavar="NAME",
        action="append",
        default=[],
        help="the conclusion to settle; repeatable (default: those that no other rule reads)",
    )
    options.add_language_option(parser)
    options.add_reading_options(parser)


def run(arguments: Namespace) -> int:
    engine = Engine(load(arguments.rules))
    language: Language = arguments.lang or engine.rules.language
    facts = {
        name: _read(engine, name, text, arguments)
        for name, text in options.fact_texts(arguments.facts).items()
    }
    facts = Fields(engine.plan).flattened(facts)
    options.note_unknown(facts, engine.plan)
    turn = ask(engine, facts, arguments.goal)
    if turn.question:
        output.note(_WORDS[language]["start"])
    while question := turn.question:
        text = _answer(question, language)
        try:
            answered = facts | {question.name: _read(engine, question.name, text, arguments)}
            turn, facts = ask(engine, answered, arguments.goal), answered
        except RuleError as error:
            if not sys.stdin.isatty():
                raise  # The lines after it were meant for other questions.
            output.note(str(error))
    assert turn.result is not None
    result, undecided = turn.result, dict.fromkeys(turn.result.undecided, _WORDS[language]["undecided"])
    rows = result.conclusions | {name: undecided[name] for name in turn.goal if name in undecided}
    why = result.why(turn.goal[0] if len(turn.goal) == 1 else None, language)
    lines = "".join(f"{printable(line)}\n" for line in str(why).split("\n"))
    output.write_text(f"{table_text(('attribute', 'value'), rows.items())}\n{lines}" if rows else lines)
    return 0


def _answer(question: Question, language: Language) -> str:
    about = question.about
    choices = list(map(cell_text, about["values"]))
    if "fields" in about:
        item = "{" + ", ".join(f'"{name}": …' for name in about["fields"]) + "}" if about["fields"] else "…"
        choices = [f"JSON: [{item}, …]"]
    elif about["kind"] is Kind.BOOLEAN:
        choices = [_WORDS[language]["truths"]]
    elif about["bounds"]:
        choices = [" … ".join(map(cell_text, about["bounds"]))]
    elif choices and not (about["closed"] and len(choices) <= _MOST_VALUES_SHOWN):
        choices = [*choices[:_MOST_VALUES_SHOWN], "…"]
    prompt = f"{question.text} ({', '.join(choices)})" if choices else question.text
    print(printable(prompt), end=" ", file=sys.stderr, flush=True)
    line = _next_line()
    if not sys.stdin.isatty():
        output.note(line.strip())
    if not line:
        raise RuleError(msg("the answers ended before the question about {question}", question=question.name))
    return line.strip()


def _next_line() -> str:
    """A terminal's encoding is known. Piped answers are read as a file is, whatever the system's code page."""
    if sys.stdin.isatty():
        return sys.stdin.readline()
    return decode(sys.stdin.buffer.readline(), "<stdin>")


def _read(engine: Engine, name: str, text: str, arguments: Namespace) -> Any:
    attribute = engine.plan.find(name)
    if attribute is None:
        return from_json_text(text)
    if fold(text).replace(
        "\N{RIGHT SINGLE QUOTATION MARK}", "'"
    ) in _NOT_KNOWN and not attribute.vocabulary.matches(text):
        value = None
    elif attribute.items:
        try:
            return json.loads(text)
        except (ValueError, RecursionError):
            raise RuleError(
                msg("{attribute} is a list of items, and this is not JSON", attribute=attribute.name)
            ) from None
    else:
        kind = None if attribute.open_kind else Kind.TEXT if attribute.is_list else attribute.kind
        value = read_fact(text, kind, options.reading_options(arguments), engine.rules.language)
    if value is None and attribute.required:
        raise RuleError(msg("{attribute} is required, so it needs an answer", attribute=attribute.name))
    if not attribute.open_kind:
        convert(attribute, value)
    return value
