import doctest
import json
import string

import pytest

import ruleengine
from ruleengine import Engine, RuleError
from ruleengine.engine.explain import events, explanation
from ruleengine.engine.explain import trace as trace_module
from ruleengine.engine.explain.phrases import PHRASES
from ruleengine.engine.table import inspection

POLICY = """
TERMINO joven: edad < 25
REGLA novel PRIORIDAD 10: SI edad es joven Y carné < 2 ENTONCES riesgo es alto PORQUE "Los noveles repiten más"
REGLA moto: SI vehículo es moto ENTONCES riesgo es medio
REGLA resto: POR DEFECTO riesgo es bajo
REGLA cara: SI riesgo es alto ENTONCES prima = 400 + edad * 1.5
REGLA barata: POR DEFECTO prima = 300
REGLA taxi: SI uso es profesional ENTONCES prima = prima * 1.2
"""
YOUNG = {"edad": 22, "carné": 1, "vehículo": "moto", "uso": "profesional"}


def run(text, facts):
    return Engine(ruleengine.parse(text)).run(facts)


def test_why_goes_down_to_the_given_facts():
    assert str(run(POLICY, YOUNG).why("prima")).splitlines() == [
        "Resultado: prima es 519,6.",
        "  Según la regla «cara», prima parte de 433 porque riesgo es alto.",
        "    Cálculo: 400 + edad * 1.5, donde edad es 22.",
        "    Según la regla «novel», riesgo es alto porque edad es 22 (joven: menos de 25) y carné es 1 (menos de 2).",
        "      Motivo: Los noveles repiten más.",
        "      La regla «moto» daría medio, pero la regla «novel» tiene más prioridad (10 frente a 0).",
        "  Según la regla «taxi», prima pasa de 433 a 519,6 porque uso es profesional.",
        "    Cálculo: prima * 1.2.",
    ]


def test_why_not_names_the_test_that_stopped_each_rule():
    assert str(run(POLICY, YOUNG | {"edad": 40}).why_not("RIESGO", "Alto", "en")).splitlines() == [
        "Result: riesgo is not alto; riesgo is medio.",
        "  Rule “novel” does not apply: edad is 40 (the rule asks for joven: less than 25).",
    ]


def test_an_undecided_attribute_says_what_it_waits_for():
    result = run(POLICY, {"edad": 22, "vehículo": "coche"})
    assert result.undecided == {"riesgo": ("carné",), "prima": ("uso", "carné")}
    assert str(result.why("riesgo")).splitlines() == [
        "No se puede decidir riesgo: hace falta conocer carné.",
        "  La regla «novel» podría cambiar el resultado, pero falta carné.",
    ]


def test_undefined_arithmetic_names_its_rule():
    result = run(
        "RULE ratio: IF debt / income > 0.4 THEN risky IF risky THEN refer", {"debt": 1, "income": 0}
    )
    assert (result.undecided["refer"].inputs, result.undecided["refer"].rules) == ((), ("ratio",))
    assert "debt / income cannot be worked out" in str(result.why("refer"))


@pytest.mark.parametrize(
    ("strategy", "reason", "words"),
    [
        ("order", "order", "rule R1 comes first"),
        ("specificity", "specificity", "more specific (2 conditions against 1)"),
        ("recency", "recency", "more recent"),
        ("confidence", "confidence", "more confidence (0.9 against 0.6)"),
        ("vote", "vote", "The votes for 1 add up to 0.6"),
        ("maximum", "maximum", "larger value"),
        ("minimum", "minimum", "smaller value"),
    ],
)
def test_a_loser_is_told_why_it_lost(strategy, reason, words):
    rules = "IF a THEN k = 1 WITH confidence = 0.6 IF a AND b THEN k = 2 WITH confidence = 0.9 IF a THEN b"
    result = run(f"STRATEGY {strategy} FOR k {rules}", {"a": True})
    assert [event.reason for event in result.trace if isinstance(event, events.Lost)] == [reason]
    assert words in str(result.why("k"))


def test_the_nearest_rule_shows_its_distance_and_what_was_not_met():
    rules = """STRATEGY nearest DISTANCE weight: BETWEEN 0 AND 100
        IF weight BETWEEN 40 AND 50 THEN kind IS apple IF weight >= 90 THEN kind IS melon"""
    told = str(run(rules, {"weight": 60}).why("kind"))
    assert "the nearest (distance 0.01), kind is apple" in told
    assert "Not met: weight is 60 (the rule asks for at most 50; off by 10)" in told
    assert "would give melon, but it is farther away (distance 0.09)" in told


def test_json_has_every_event_and_every_sentence():
    result = run(POLICY, YOUNG)
    trace = json.loads(result.trace.to_json())
    assert [event["rule"] for event in trace if event["event"] == "fired"] == ["novel", "cara", "taxi"]
    novel = next(
        line for line in json.loads(result.why("riesgo").to_json())["lines"] if line["event"] == "fired"
    )
    assert [(test["subject"], test["value"], test["wanted"]) for test in novel["tests"]] == [
        ("edad", 22, 25),
        ("carné", 1, 2),
    ]


def test_values_stay_text_in_a_notebook():
    page = run("SIEMPRE copia = [nota]", {"nota": "<script>{0}</script>"})._repr_html_()
    assert "&lt;script&gt;{0}" in page and "<script>" not in page


def test_questions_about_unknown_names_get_a_hint():
    with pytest.raises(RuleError, match="did you mean riesgo"):
        run(POLICY, YOUNG).why("riesgos")


def test_both_languages_fill_the_same_gaps():
    def gaps(phrase):
        return sorted(field for _, field, _, _ in string.Formatter().parse(phrase) if field is not None)

    assert [key for key, (spanish, english) in PHRASES.items() if gaps(spanish) != gaps(english)] == []


@pytest.mark.parametrize(
    ("condition", "asked"),
    [
        ("x < 1 OR x > 9", "less than 1 or more than 9"),
        ("x NOT BETWEEN 1 AND 9", "less than 1 or more than 9"),
        ("x BETWEEN 1 AND 2 OR x BETWEEN 8 AND 9", "at most 2 or at least 8"),
        ("x * 2 IN (2, 4, 6)", "equal to 2, equal to 4 or equal to 6"),
        ("x > 6 AND x > 7", "more than 6 and more than 7"),
        ("x > 6 AND x != 5 OR x < 0", "more than 6 and other than 5 or less than 0"),
    ],
)
def test_alternatives_are_not_told_as_if_all_were_asked_for(condition, asked):
    assert f"(the rule asks for {asked})" in str(run(f"IF {condition} THEN odd", {"x": 5}).why_not("odd"))


@pytest.mark.parametrize("module", [explanation, trace_module, inspection])
def test_the_examples_of_what_results_give(module):
    outcome = doctest.testmod(module, optionflags=doctest.ELLIPSIS)
    assert outcome.attempted and not outcome.failed
