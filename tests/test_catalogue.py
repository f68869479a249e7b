"""The catalogue and the source agree, and no message goes around it."""

import ast
import re
from collections import Counter
from functools import cache
from pathlib import Path
from string import Formatter

import ruleengine
from ruleengine.language.catalogue import entries

PACKAGE = Path(ruleengine.__file__).parent
# It runs only inside an exported module, which has no catalogue.
ENGLISH_ONLY = PACKAGE / "export" / "python" / "decider.py"
TELLING = {
    *("RuleError", "RowError", "BadFact", "BadCell", "ExportError", "Inexpressible", "Refusal", "Undecided"),
    *("Diagnostic", "Finding", "Change", "Misreading", "_Fault", "finding", "fault", "_fault", "_refuse"),
    *("note", "on_note", "warn"),
}


@cache
def nodes():
    return [
        (path, node)
        for path in sorted(PACKAGE.rglob("*.py"))
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Call | ast.Assign | ast.AugAssign)
    ]


def called(node):
    return isinstance(node, ast.Call) and getattr(node.func, "id", getattr(node.func, "attr", None))


def uses():
    return [(f"{path}:{node.lineno}", node) for path, node in nodes() if called(node) == "msg"]


def placeholders(template):
    """With their formats, and the `{{KEYWORDS}}` that are filled in later."""
    fields = {(name, spec) for _, name, spec, _ in Formatter().parse(template) if name is not None}
    return fields, set(re.findall(r"\{\{([A-Z_]+)\}\}", template))


def has_words(template):
    return any(re.search("[A-Za-z]{2}", text) for text, *_ in Formatter().parse(template))


def bare_sentences(node):
    """Text of several words that is an expression's value, or is joined into it."""
    match node:
        case ast.Constant(str(text)):
            return [text] if re.search(r"[a-z]{2,} | [a-z]{2,}", text) else []
        case ast.JoinedStr(parts) | ast.BoolOp(_, parts):
            return [text for part in parts for text in bare_sentences(part)]
        case ast.IfExp(_, first, second) | ast.BinOp(first, _, second):
            return bare_sentences(first) + bare_sentences(second)
    return []


def told(node):
    """The expressions in a call or an assignment that a user will read."""
    if isinstance(node, ast.Call):
        named = [each.value for each in node.keywords if each.arg in ("hint", "message", "place")]
        return named + (node.args if called(node) in TELLING else [])
    target = node.targets[0] if isinstance(node, ast.Assign) else node.target
    return [node.value] if getattr(target, "id", None) in ("message", "hint") else []


def test_a_template_is_a_literal_that_gets_its_values():
    for place, call in uses():
        assert isinstance(call.args[0], ast.Constant), place
        given = {each.arg for each in call.keywords}
        assert None in given or given == {name for name, _ in placeholders(call.args[0].value)[0]}, place


def test_every_message_has_its_spanish():
    lacking = [
        (place, template)
        for place, call in uses()
        if has_words(template := call.args[0].value)
        and not (template in entries() and entries()[template].spanish)
    ]
    assert lacking == []


def test_every_entry_is_in_use():
    assert entries().keys() - {call.args[0].value for _, call in uses()} == set()


def test_the_spanish_has_the_same_placeholders():
    for template, entry in entries().items():
        assert placeholders(entry.spanish) == placeholders(template), template


def test_each_entry_has_a_code_of_its_own():
    codes = Counter(entry.code for entry in entries().values())
    assert [code for code, count in codes.items() if count > 1 or not re.fullmatch(r"RE\d{4}", code)] == []


def test_no_bare_text_is_told():
    bare = [
        (f"{path}:{node.lineno}", text)
        for path, node in nodes()
        if path != ENGLISH_ONLY and called(node) != "msg"
        for value in told(node)
        for text in bare_sentences(value)
    ]
    assert bare == []


def test_bare_text_would_be_noticed():
    (call,) = [
        node for node in ast.walk(ast.parse('RuleError(f"no rule {a}", hint=b or "add one")')) if called(node)
    ]
    assert sorted(text for value in told(call) for text in bare_sentences(value)) == ["add one", "no rule "]
