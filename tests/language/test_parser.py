import datetime
import gc
import json
import logging
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
import ruleengine_grammar
from ruleengine_grammar.analysis import make_tables

from ruleengine.language import ast, automaton, lexer, stored, stored_writer
from ruleengine.language.ast import And, Arithmetic, Attribute, Compare, Conclusion, Not, Number, Or, Text
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.limits import MAX_DEPTH
from ruleengine.language.parser import parse_file, parse_ruleset

a, b, c = map(Attribute, "abc")


def condition(text):
    return parse_ruleset(f"SI {text} ENTONCES z").rules[0].condition


def test_stored_tables_are_what_lark_makes_and_the_grammar_has_no_conflict(caplog):
    with caplog.at_level(logging.DEBUG, "lark"):
        made = make_tables(ruleengine_grammar.grammar_text())
    assert "conflict" not in caplog.text
    kept = json.loads(Path(ruleengine_grammar.STORED_TABLES).read_text())
    assert kept == json.loads(json.dumps(made)), "run: python -m ruleengine_grammar"


def test_parsing_imports_nothing_heavy():
    script = "import sys, ruleengine; ruleengine.parse('SI a ENTONCES b'); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert set(loaded.stdout.split()).isdisjoint(
        {"lark", "pydantic", "yaml", "charset_normalizer", "pygments"}
    )


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a OR b AND NO c", Or((a, And((b, Not(c)))))),
        ("(a O b) Y c", And((Or((a, b)), c))),
        ("NO a > 1", Not(Compare(a, ">", Number(1)))),
        ("a = b", Compare(a, "=", Text("b"))),
        ("a == “b”", Compare(a, "=", Text("b", quoted=True))),
        ("a <> [ b ]", Compare(a, "!=", b)),
        ("«a» ≥ 'b'", Compare(a, ">=", b)),
        ("a = b + 1", Compare(a, "=", Arithmetic((b, Number(1)), ("+",)))),
        ("a no es no", Compare(a, "is not", Text("no"))),
        ("a es no", Compare(a, "is", Text("no"))),
        ("a IS NOT b", Compare(a, "is not", Text("b"))),
        ("a es VERDADERO", Compare(a, "is", ast.Boolean(True))),
        ("a es desconocido", ast.Unknown(a)),
        ("a != unknown", ast.Unknown(a, negated=True)),
        ('a es "desconocido"', Compare(a, "is", Text("desconocido"))),
        ("a ENTRE 1 Y b Y c", And((ast.Between(a, Number(1), b), c))),
        ("a NO ENTRE 1 Y 2", Not(ast.Between(a, Number(1), Number(2)))),
        ("a NOT IN (b, -1)", ast.OneOf(a, (Text("b"), Number(-1)), negated=True)),
        ('a NO CONTIENE "#\\u00f1\\""', Not(ast.contains(a, '#ñ"'))),
        ("a < –1_000.5", Compare(a, "<", Number(-1000.5))),
        ("a < -2 ^ 2", Compare(a, "<", ast.Negate(Arithmetic((Number(2), Number(2)), ("^",))))),
        ("a < b ^ c ^ 2", Compare(a, "<", Arithmetic((b, Arithmetic((c, Number(2)), ("^",))), ("^",)))),
        ("a < 2024-01-31", Compare(a, "<", ast.Date(datetime.date(2024, 1, 31)))),
        ("a < 9007199254740992", Compare(a, "<", Number(2**53))),
        ("DÍA(dia) < a", Compare(ast.Call("day", (Attribute("dia"),)), "<", a)),
        ("a\u00a0es\u00a0si\u0301", Compare(a, "is", Text("sí"))),
        ("NO no", Not(Attribute("no"))),
        ("no es no", Compare(Attribute("no"), "is", Text("no"))),
        ("no y y", And((Attribute("no"), Attribute("y")))),
        ("no y y y", And((Not(Attribute("y")), Attribute("y")))),
        ("notable Y origen", And((Attribute("notable"), Attribute("origen")))),
        ("(p = 3/4)", Compare(Attribute("p"), "=", Arithmetic((Number(3), Number(4)), ("/",)))),
    ],
)
def test_conditions(text, expected):
    assert condition(text) == expected


def test_keywords_stand_as_names_and_values():
    first, second, third = parse_ruleset(
        "si y > 3 y nota < 5 o sitio es no entonces o es si SI a ENTONCES jugar = no sí a ENTONCES no no"
    ).rules
    tests = Compare(Attribute("y"), ">", Number(3)), Compare(Attribute("nota"), "<", Number(5))
    assert first.condition == Or((And(tests), Compare(Attribute("sitio"), "is", Text("no"))))
    assert first.conclusions == (Conclusion(Attribute("o"), Text("si")),)
    assert second.conclusions == (Conclusion(Attribute("jugar"), Text("no"), "="),)
    assert third.conclusions == (Conclusion(Attribute("no"), ast.Boolean(False), "bare"),)


def test_header_and_notes():
    (rule,) = parse_ruleset(
        'Regla 1 prioridad -2: SI a ENTONCES b = dia (P=3/4=0.75) PORQUE "x" CON Peso = 2'
    ).rules
    assert (rule.name, rule.priority, rule.because) == ("1", -2, "x")
    assert rule.conclusions[0].value == Text("dia")
    assert rule.figures == (("confidence", 0.75), ("weight", 2))


def test_a_role_ends_a_declaration_or_starts_the_next():
    text = "ATRIBUTO a: texto OPCIONAL\nATRIBUTO b: texto\nOPCIONAL cesta\nATRIBUTO c\n  OPCIONAL\nCESTA"
    first, second, optional, third, basket = parse_ruleset(text).declarations
    assert (first.roles, second.roles, third.roles) == ((ast.Role.OPTIONAL,), (), (ast.Role.OPTIONAL,))
    assert (optional.attributes, basket) == ((Attribute("cesta"),), ast.BasketDeclaration())


def test_a_thousands_point_is_plain_in_english():
    assert parse_ruleset("IF a > 20.200 THEN b").rules[0].condition.right == Number(20.2)


def test_places_cover_what_was_written():
    text = "# a\nREGLA r: SI (a + 1) * 2 > b ENTONCES NO c  # b\n"
    (rule,) = parse_ruleset(text).rules
    written = [text[node.place.start : node.place.end] for node in ast.walk(rule)]
    assert written[:4] == [text[4:-6], "(a + 1) * 2 > b", "(a + 1) * 2", "(a + 1)"]
    assert written[-3:] == ["NO c", "c", "NO c"]
    assert str(rule.condition.right.place) == "<text>:2:27"


def test_long_sums_and_alternatives_are_flat():
    names = [f"a{n}" for n in range(1000)]
    (rule,) = parse_ruleset(f"SI {' OR '.join(names)} ENTONCES b = {' + '.join(names)}").rules
    assert len(rule.condition.operands) == len(rule.conclusions[0].value.operands) == 1000


NESTS = {
    "negations": lambda n: "NO " * n + "a",
    "signs": lambda n: "- " * n + "a > 1",
    "powers": lambda n: "a ^ " * n + "a > 1",
    "calls": lambda n: "abs(" * n + "a" + ")" * n + " > 1",
    "left": lambda n: "(" * n + "a" + " * 2 + 1)" * n + " > 1",
    "logic": lambda n: "a OR b AND (" * n + "a" + ")" * n,
}


@pytest.mark.parametrize("nest", NESTS.values(), ids=NESTS)
def test_the_deepest_rule_works_in_every_form_and_a_deeper_one_is_refused(nest):
    for depth in range(1, MAX_DEPTH + 2):
        try:
            rules = parse_ruleset(f"SI {nest(depth)} ENTONCES z")
        except RuleError:
            break
    assert MAX_DEPTH // 2 - 1 <= depth <= MAX_DEPTH
    assert parse_ruleset(str(rules)) == pickle.loads(pickle.dumps(rules)) == rules
    assert (
        stored.from_json(stored_writer.to_json(rules))
        == stored.from_yaml(stored_writer.to_yaml(rules))
        == rules
    )
    for too_many in (depth, 20_000):
        with pytest.raises(RuleError, match="nested more than 64"):
            condition(nest(too_many))


def test_size_limits(monkeypatch):
    with pytest.raises(RuleError, match="at most"):
        parse_ruleset(" " * (lexer.MAX_CHARACTERS + 1))
    monkeypatch.setattr(lexer, "MAX_TOKENS", 7)
    assert len(parse_ruleset("SI a ENTONCES b")) == 1
    with pytest.raises(RuleError, match="at most"):
        parse_ruleset("SI a ENTONCES b " * 2)
    assert gc.isenabled()


def test_a_ruleset_shows_briefly_and_its_text_stays_text_in_a_notebook():
    rules = parse_ruleset("OPCIONAL *\n" + 'SI a es "<script>" ENTONCES b\n' * 300)
    assert repr(rules) == "<RuleSet: 300 rules, 1 declaration>"
    html = rules._repr_html_()
    assert html.count("&lt;script&gt;") == 200
    assert "<script" not in html
    assert "300 rules" in html


# What release 0.2.0 printed for each.
@pytest.mark.parametrize(
    ("written", "meaning"),
    [
        ("SIEMPRE b = abs(no - a)", 'SIEMPRE b = abs("no" - a)'),
        ("SIEMPRE b = min(c, not - c)", 'SIEMPRE b = min(c, "not" - c)'),
        ("SI not AND e no en (b, b) y c ENTONCES d", 'SI "not" AND e NO EN (b, b) AND c ENTONCES d'),
        ("SI no o e no entre b y a ENTONCES d", 'SI "no" OR NO (e ENTRE b Y a) ENTONCES d'),
        ("SI no AND es en (por) ENTONCES d", 'SI "no" AND "es" EN (por) ENTONCES d'),
        ("TERMINO t: not is contiene - por", 'TERMINO t: "not" es "contiene" - por'),
        ("SI no y y o ENTONCES d", "SI NO y AND o ENTONCES d"),
    ],
)
def test_an_attribute_named_no_keeps_its_meaning(written, meaning):
    assert parse_ruleset(written) == parse_ruleset(meaning)


def test_a_mistake_after_a_doubtful_no_names_it():
    with pytest.raises(RuleError, match='read as a negation; if it is an attribute, write "no"'):
        parse_ruleset("SI no ENTONCES not es b (P=0.5)")


@pytest.mark.parametrize("sign", ["<", "≥", "=", "==", "<>", "es", "IS"])
@pytest.mark.parametrize("value", ["2.5", "15%", "b", "007", "1.250", "1,5"])
def test_the_shortcut_for_plain_tests_reads_as_the_grammar_does(monkeypatch, sign, value):
    text = f"SI a {sign} {value} y c ENTONCES d es {value} AND f = {value}\nSI (a {sign} {value}) ENTONCES g"

    def read():
        monkeypatch.setattr(automaton, "_contexts", {})
        file = parse_file(text, "")
        return [(node, node.place) for each in file.statements for node in ast.walk(each)], file.faults

    quick = read()
    monkeypatch.setattr(automaton, "_SHORTCUTS", {})
    assert quick == read()


@pytest.mark.parametrize("space", ["\t", "\u00a0", "\u2028"])
def test_any_space_in_a_tables_divider_leaves_it_a_divider(space):
    table = "TABLA t:\n| a | b |\n{}| 1 | 2 |\n"
    assert parse_ruleset(table.format(f"|{space}---{space}|:-:|\n")) == parse_ruleset(table.format(""))
