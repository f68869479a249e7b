"""`how_to` on worked examples."""

from datetime import date

import pytest

from ruleengine import RuleError, parse
from ruleengine.check import Undecided, how_to

RISK = parse(
    """SI edad < 25 Y siniestros > 0 ENTONCES riesgo es alto
    SI uso es profesional ENTONCES riesgo es medio POR DEFECTO riesgo es bajo"""
)
YOUNG = {"edad": 22, "siniestros": 2, "uso": "particular"}


@pytest.mark.parametrize(
    ("condition", "facts", "changes"),
    [
        ("x >= 25", {"x": 22}, {"x": 25}),
        ("x > 25", {"x": 22}, {"x": 26}),
        ("x < 0.4", {"x": 0.7}, {"x": 0.3}),
        ("x > 25", {"x": 22.123456789}, {"x": 25.01}),
        ("x > 25 Y x < 25.5", {"x": 22}, {"x": 25.1}),
        ("x * 100 >= 105", {"x": 1}, {"x": 1.05}),
        ("x * 100 > 105", {"x": 1}, {"x": 1.06}),
        ("x * 3 >= 100000", {"x": 20000}, {"x": 33334}),
        ("x > 1000 O x < 10", {"x": 30}, {"x": 9}),
        ("cuota / ingresos <= 0.4", {"cuota": 600, "ingresos": 1000}, {"cuota": 400}),
        ("a > 5 Y b > 5 O c > 5000", {"a": 5, "b": 5, "c": 1}, {"c": 5001}),
        ("1.05 ^ n >= 2", {"n": 3}, {"n": 14.3}),
        ("años(nacido, 2027-01-01) >= 18", {"nacido": "2010-05-05"}, {"nacido": date(2009, 1, 1)}),
        ("x > 3 Y t es a", {"x": 4}, {"t": "a"}),
        ("Edad > 3", {"EDAD": "1"}, {"EDAD": 4}),
    ],
)
def test_the_smallest_change_in_plain_numbers(condition, facts, changes):
    assert how_to(parse(f"SI {condition} ENTONCES f"), facts, {"f": True}) == changes


@pytest.mark.parametrize(
    ("text", "facts", "changes"),
    [
        ('IF name CONTAINS "Ltd" THEN f', {"name": "Acme"}, {"name": "Ltd"}),
        ("IF t is not a THEN f IF t is b THEN g", {"t": "a"}, {"t": "b"}),
        ("IF t is not a THEN f", {"t": "a"}, {"t": "(any other value)"}),
        (
            "ATTRIBUTE t: (a, b, ...) IF t NOT IN (a, b) OR x > 1 AND y > 1 THEN f",
            {"t": "a", "x": 0, "y": 0},
            {"x": 2, "y": 2},
        ),
        ("ATTRIBUTE t: (a, b, ...) IF t NOT IN (a, b) THEN f", {"t": "a"}, None),
        ("IF debt + 500 <= income * 0.3 THEN f", {"debt": 10, "income": 10}, {"income": 1700}),
        ("IF balance < 0 THEN f", {"balance": 10}, {"balance": -1}),
        ("IF 476.672 <= income * 0.4 THEN f", {}, {"income": 1191.68}),
        ("IF debt * 2 <= 801 THEN f", {}, {"debt": 400.5}),
    ],
)
def test_advice_invents_no_value(text, facts, changes):
    assert how_to(parse(text), facts, {"f": True}) == changes


def test_an_amount_that_would_have_to_be_negative_is_neither_advice_nor_a_proof():
    with pytest.raises(Undecided, match="negative debt"):
        how_to(parse("IF debt + 500 <= 300 THEN f"), {"debt": 10}, {"f": True})


@pytest.mark.parametrize("city", ["Vigo", 7, None])
@pytest.mark.parametrize("zone", ["Madrid", 28])
def test_a_copied_input_can_take_the_goal(city, zone):
    rules = parse("IF vip THEN zone is central DEFAULT zone = [city]")
    assert how_to(rules, {"vip": False, "city": city}, {"zone": zone}) == {"city": zone}


def test_fixed_inputs_stay():
    assert how_to(RISK, YOUNG, {"riesgo": "bajo"}) == {"edad": 25}
    assert how_to(RISK, YOUNG, {"RIESGO": "Bajo"}, fixed=["edad"]) == {"siniestros": 0}
    assert how_to(RISK, YOUNG, {"riesgo": "bajo"}, fixed=["edad", "siniestros"]) is None
    assert how_to(RISK, YOUNG, {"riesgo": "alto"}) == {}


def test_declarations_are_honoured():
    rules = parse("ATRIBUTO x: entero ENTRE 0 Y 100 SI x * 3 > 100 ENTONCES f SI x > 100 ENTONCES g")
    assert how_to(rules, {"x": 1}, {"f": "sí"}) == {"x": 34}
    assert how_to(rules, {"x": 1}, {"g": True}) is None


def test_a_goal_is_typed_as_a_data_file_is():
    rules = parse("ATRIBUTO alta: fecha SIEMPRE vence = alta + 30")
    assert how_to(rules, {"alta": "2024-01-01"}, {"vence": "15/03/2024"}) == {"alta": date(2024, 2, 14)}


def test_a_flag_can_be_lowered_and_a_basket_filled():
    assert how_to(parse("SI x > 9 ENTONCES vetado"), {"x": 20}, {"vetado": False}) == {"x": 9}
    assert how_to(parse("CESTA SI pan Y leche ENTONCES miel"), ["pan"], {"miel": True}) == {"leche": True}


def test_no_answer_without_a_proof_is_an_error():
    with pytest.raises(Undecided):
        how_to(parse("SI n > 0 Y n < 5 Y 1.05 ^ n > 2 ENTONCES f"), {"n": 1}, {"f": True})
    with pytest.raises(Undecided, match="time limit"):
        how_to(RISK, YOUNG, {"riesgo": "bajo"}, time_limit=1e-9)


@pytest.mark.parametrize(
    ("goal", "fixed", "message"),
    [
        ({"reisgo": "bajo"}, (), "did you mean riesgo"),
        ({"edad": 30}, (), "no rule concludes edad"),
        ({"riesgo": "bajo"}, ["edda"], "did you mean edad"),
        ({"riesgo": "bajo"}, ["riesgo"], "cannot be fixed"),
        ({}, (), "goal"),
    ],
)
def test_bad_questions(goal, fixed, message):
    with pytest.raises(RuleError, match=message):
        how_to(RISK, YOUNG, goal, fixed)
