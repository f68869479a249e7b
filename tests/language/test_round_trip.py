import math
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ruleengine.language import ast, stored, stored_writer
from ruleengine.language.diagnostics import RuleError, Source
from ruleengine.language.formatter import format_text
from ruleengine.language.keywords import READINGS
from ruleengine.language.layout import WIDTH
from ruleengine.language.lexer import Tokens
from ruleengine.language.literals import quote, read_name, read_number, spell_number
from ruleengine.language.parser import parse_ruleset
from ruleengine.language.printer import print_condition, print_name, print_ruleset
from tests.language import strategies

EVERYTHING = (Path(__file__).parent / "fixtures" / "everything.rules").read_text(encoding="utf-8")


@settings(max_examples=100)
@given(strategies.rulesets)
def test_every_form_reads_back_equal(rules):
    text = str(rules)
    parsed = parse_ruleset(text)
    assert parsed == rules
    assert all(node.place for each in parsed.rules + parsed.declarations for node in ast.walk(each))
    assert format_text(text) == text
    assert stored.from_json(stored_writer.to_json(rules)) == rules
    assert stored.from_yaml(stored_writer.to_yaml(rules)) == rules


@settings(max_examples=60)
@given(strategies.rulesets, st.randoms(use_true_random=False), st.sampled_from(["es", "en"]))
def test_formatting_keeps_rules_and_comments_and_is_idempotent(rules, random, language):
    spaces = [" "] * 9 + ["\n", "\n\n\n", " # {}\n", "\n  # {}\n\n"]
    words = Tokens(Source("", str(rules))).texts
    words = [f"{word}\n" if word[:1] == "|" else word for word in words]
    text = "".join(random.choice(spaces).format(f"note{n}") + word for n, word in enumerate(words))
    formatted = format_text(text, language=language)
    assert parse_ruleset(formatted) == parse_ruleset(text)
    assert re.findall(r"# note\d+", formatted) == re.findall(r"# note\d+", text)
    assert format_text(formatted) == formatted


@settings(max_examples=300)
@given(strategies.names, strategies.floats)
def test_any_text_and_float_read_back(text, number):
    assert read_name(quote(text)) == text
    assert read_number(spell_number(abs(number), "es")) == abs(number)


@pytest.mark.parametrize("language", ["es", "en"])
def test_every_keyword_works_as_a_name_and_a_value_everywhere(language):
    template = parse_ruleset(
        """ATRIBUTO w: (w) OPCIONAL  ATRIBUTO w OBSERVADO w  ATRIBUTO w OPCIONAL w, w CESTA
        ESTRATEGIA orden PARA w  TERMINO w: w  JERARQUIA w: (w)  DISTANCIA w: (w: (1))
        REGLA w: SI w AND NO w OR w es w AND w no es w AND w = w ENTONCES w es w
        SI w EN (w) AND w ENTRE w Y w AND (w + w) * w > -w ENTONCES NO w AND w
        REGLA w PRIORIDAD 1: SIEMPRE w = w  POR DEFECTO NO w  SIEMPRE w CON x = 1
        CADA w EN w  SI todos(w DONDE w) Y w CONTIENE w ENTONCES NUEVO w(w = w) Y w  TABLA w:\n| a |"""
    )

    def renamed(node, word):
        if isinstance(node, tuple):
            return tuple(renamed(each, word) for each in node)
        if isinstance(node, ast.Node):
            return type(node)(*(renamed(getattr(node, name), word) for name in node.__match_args__))
        return word if node == "w" else node

    for word in [*READINGS, "min", "cuenta"]:
        rules = ast.RuleSet(renamed(template.rules, word), renamed(template.declarations, word), language)
        assert parse_ruleset(str(rules)) == rules, word


def test_text_in_the_printer_s_layout_prints_as_it_is():
    assert str(parse_ruleset(EVERYTHING)) == EVERYTHING


def test_english_keywords():
    rules = parse_ruleset("REGLA r PRIORIDAD 2: SI a no es b Y NO c ENTONCES d = raiz(3.1250) CON peso = 2")
    english = "RULE r PRIORITY 2: IF a is not b AND NOT c THEN d = sqrt(3.125) WITH weight = 2\n"
    assert print_ruleset(rules, "en") == english
    assert parse_ruleset(english).language == "en"


def test_names_are_quoted_only_where_they_would_mislead():
    shown = [print_name(name) for name in ("edad", "y", "peso", "SI", "no", "talla (cm)", "2a")]
    assert shown == ["edad", "y", "peso", '"SI"', '"no"', '"talla (cm)"', '"2a"']


def test_long_rules_and_lists_are_wrapped():
    values = ", ".join(f'"valor, {n}"' for n in range(60))
    tests = " AND ".join(f"atributo_{n} EN ({values})" for n in range(3))
    total = " + ".join(f"x{n} * 2" for n in range(60))
    rules = parse_ruleset(f"ATRIBUTO a: ({values}, ...) SI {tests} ENTONCES b = {total}")
    lines = str(rules).splitlines()
    assert max(map(len, lines)) <= WIDTH
    assert sum(line.startswith("  AND atributo") for line in lines) == 2
    assert parse_ruleset(str(rules)) == rules


@pytest.mark.parametrize("right", [ast.Number(math.inf), ast.Number(math.nan), ast.Text("b")])
def test_what_the_language_cannot_say_is_never_printed(right):
    with pytest.raises(RuleError):
        print_condition(ast.Compare(ast.Attribute("a"), "<", right))
