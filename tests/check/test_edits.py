"""`diff` and `simplify` on worked examples."""

from dataclasses import replace

import pytest

import ruleengine
from ruleengine import parse
from ruleengine.check import check, diff, simplify
from ruleengine.data.encode import build_table
from ruleengine.data.read import read_frame
from ruleengine.learn.problem import pose_table
from ruleengine.learn.registry import make_learner

RISK = "SI edad < 25 ENTONCES riesgo es alto POR DEFECTO riesgo es bajo "
PRICE = "SI riesgo es alto ENTONCES prima = 400 + edad * 1.5 POR DEFECTO prima = 300 "
CALCULATED = "CALCULADO riesgo " + RISK
NEAREST = "ESTRATEGIA cercania PARA c DISTANCIA x: ENTRE 0 Y 10 "
NEAREST += "SI x <= 1 ENTONCES c es a SI x >= {} ENTONCES c es b "


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (RISK + PRICE, PRICE + RISK.replace("edad < 25", "NO (edad >= 25)")),
        (CALCULATED + PRICE, CALCULATED + PRICE.replace("riesgo es alto", "edad < 25")),
        (RISK + PRICE, RISK + PRICE.replace("400 + edad * 1.5", "(800 + 3 * edad) / 2")),
        ("ATRIBUTO x: entero SI x > 4 ENTONCES f", "ATRIBUTO x: entero SI x >= 5 ENTONCES f"),
        ("JERARQUIA moto: (vespa) SI v es moto ENTONCES f", "SI v EN (moto, vespa) ENTONCES f"),
        ("SI hoy > fin ENTONCES f", "SI NO fin >= hoy ENTONCES f"),
        (NEAREST.format(9) + "SI y > 1 ENTONCES f", NEAREST.format(9) + "SI 1 < y ENTONCES f"),
    ],
)
def test_rewordings_agree(old, new):
    assert diff(parse(old), parse(new)) == []


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("SI x / 3 * 3 > 10 ENTONCES f", "SI x * 1 > 10 ENTONCES f"),
        ("SI x + 0.1 + 0.2 = 1 ENTONCES f", "SI x + 0.3 = 1 ENTONCES f"),
        ("SI x / 3 + y / 3 >= 1 ENTONCES f", "SI x + y >= 3 ENTONCES f"),
        ("SI (x / 7 - 1) * 100 >= 5 ENTONCES f", "SI x / 7 >= 1.05 ENTONCES f"),
        ("SIEMPRE v = x * 2 / 12 + y", "SIEMPRE v = y + 2 * x / 12"),
        ("SIEMPRE v = (x + y + z) / 12", "SIEMPRE v = (z + y + x) / 12"),
        ("SIEMPRE v = redondear(x * 1.21, 2)", "SIEMPRE v = redondear(x * 121) / 100"),
        ("ATRIBUTO x: entero SI x * 2 > 10 ENTONCES f", "ATRIBUTO x: entero SI x > 5 ENTONCES f"),
    ],
)
def test_arithmetic_that_tidying_makes_equal_agrees(old, new):
    assert diff(parse(old), parse(new)) == []


@pytest.mark.parametrize(
    ("old", "new", "facts"),
    [
        ("SI x * 100 > 30 ENTONCES f", "SI x > 0.3 ENTONCES f", {"x": 0.1 + 0.2}),
        ("SI x - y > 0 ENTONCES f", "SI x > y ENTONCES f", {"x": 0.1 + 0.2, "y": 0.3}),
        ("SI (x / 12 - y / 12) * 12 >= 1 ENTONCES f", "SI x - y >= 1 ENTONCES f", {"x": 8, "y": 7}),
        (
            "SI x > 100 Y y > 100 ENTONCES v = (x / y - 1) * 100",
            "SI x > 100 Y y > 100 ENTONCES v = 100 * (x - y) / y",
            {"x": 101, "y": 102},
        ),
        ("SI x / y * y > 1 ENTONCES f", "SI x * 1 > 1 ENTONCES f", {"x": 2, "y": 0}),
    ],
)
def test_arithmetic_that_is_equal_only_on_paper_never_agrees(old, new, facts):
    engines = [ruleengine.Engine(parse(text)) for text in (old, new)]
    assert engines[0].run(facts).conclusions != engines[1].run(facts).conclusions
    assert diff(parse(old), parse(new), time_limit=2)


def test_simplify_keeps_a_test_that_the_last_bit_of_a_number_needs():
    rules = parse("SI x * 100 > 30 Y x > 0.3 ENTONCES f")
    assert simplify(rules) == parse("SI x * 100 > 30 ENTONCES f")
    assert simplify(parse("SI x > 0.3 Y x * 100 > 30 ENTONCES f")) == parse("SI x * 100 > 30 ENTONCES f")


VOTE = """ESTRATEGIA voto OPCIONAL *
    SI x > 0 ENTONCES c es a CON peso = 1.5
    SI x > {} ENTONCES c es a CON peso = {}
    SIEMPRE c es b CON peso = 2"""


@pytest.mark.parametrize(
    ("edit", "example", "rules"), [((6, 1), 6, (("R2",), ())), ((5, 0.25), 6, (("R2",), ("R2",)))]
)
def test_a_change_of_a_vote_names_the_edited_rule_though_it_never_fires(edit, example, rules):
    (change,) = diff(parse(VOTE.format(5, 1)), parse(VOTE.format(*edit)))
    assert (change.old, change.new, change.example) == ({"c": "a"}, {"c": "b"}, {"x": example})
    assert (change.old_rules, change.new_rules) == rules


def test_a_weight_that_tips_no_vote_changes_no_conclusion():
    assert diff(parse(VOTE.format(5, 1)), parse(VOTE.format(5, 0.5)), probabilities=False) == []


def test_a_learned_vote_is_settled_after_an_edit(public_data):
    frame = read_frame(public_data / "tables" / "heart-c.arff").frame
    rules = make_learner("auto").learn(pose_table(build_table(frame)))
    (change,) = diff(rules, replace(rules, rules=rules.rules[1:]))
    assert (change.kind, change.old_rules, change.new_rules) == ("changed", ("R1",), ())
    assert {finding.kind for finding in check(rules)} <= {"redundant"}


def test_a_change_is_reported_where_it_starts():
    (change,) = diff(parse(RISK + PRICE), parse(RISK.replace("25", "26") + PRICE))
    assert (change.attribute, change.example) == ("riesgo", {"edad": 25})
    assert (change.old_rules, change.new_rules) == (("R2",), ("R1",))
    assert (change.old, change.new) == ({"riesgo": "bajo", "prima": 300}, {"riesgo": "alto", "prima": 437.5})


def test_each_edited_update_is_a_kind_of_change():
    text = "SIEMPRE p = 100 SI a ENTONCES p = p * {} SI b ENTONCES p = p + 5 SI c ENTONCES p = p + {}"
    changes = diff(parse(text.format(2, 7)), parse(text.format(3, 8)))
    assert {name for change in changes for name in change.new_rules} == {"R2", "R4"}


def test_the_order_of_a_list_counts():
    first, second = "SI a ENTONCES l es x ", "SI b ENTONCES l es y "
    (change,) = diff(parse("ESTRATEGIA todas " + first + second), parse("ESTRATEGIA todas " + second + first))
    assert (change.old, change.new) == ({"l": ["x", "y"]}, {"l": ["y", "x"]})


def test_a_change_that_only_missing_values_show():
    (change,) = diff(parse(RISK), parse("OPCIONAL edad " + RISK))
    assert (change.example, change.old, change.new) == ({}, {}, {"riesgo": "bajo"})


@pytest.mark.parametrize("declaration", ["numero ENTRE 18 Y 99", "entero", "numero OBLIGATORIO"])
def test_a_stricter_declaration_is_a_change(declaration):
    new = parse(f"ATRIBUTO edad: {declaration} {RISK}")
    (change,) = diff(parse(RISK), new)
    assert (change.kind, change.attribute) == ("refused", "edad")
    with pytest.raises(ruleengine.RuleError):
        ruleengine.Engine(new).run(change.example)


COPY = "ATTRIBUTE city: text {} DEFAULT zone = [city]"
SAME = "IF a = [b] THEN r is same {} DEFAULT r is differ"
SMOKER = "IF smoker is {} THEN r is a DEFAULT r is b"


@pytest.mark.parametrize(
    ("old", "new", "facts"),
    [
        (SAME.format('IF a is "01" AND a = [b] THEN r is same'), SAME.format(""), {"a": "2.0", "b": "2"}),
        (COPY.format("IF city is Ávila THEN zone is Ávila"), COPY.format(""), {"city": "AVILA"}),
        (COPY.format("IF city = [b] THEN zone = [b]"), COPY.format(""), {"city": "Lugo", "b": "LUGO"}),
        (SMOKER.format("yes"), SMOKER.format('"yes"'), {"smoker": "Y"}),
        (SMOKER.format("yes AND smoker is not maybe"), SMOKER.format("yes"), {"smoker": "Y"}),
        ("IF a + n > b THEN f", "IF a - b + n > 0 THEN f", {"a": "2024-01-01", "b": "2024-01-01", "n": 0.5}),
        (RISK + PRICE, RISK + PRICE.replace("riesgo es alto", "edad < 25"), {"riesgo": "bajo"}),
        (
            "IF r is a AND x > 5 THEN f IF x < 0 THEN r is a IF y THEN f",
            "IF x < 0 THEN r is a IF y THEN f",
            {"r": "a", "x": 6, "y": False},
        ),
    ],
)
def test_a_change_that_only_a_kind_a_spelling_or_a_given_conclusion_shows(old, new, facts):
    old, new = parse(old), parse(new)
    before, after, simplified = (
        ruleengine.Engine(r).run(facts).conclusions for r in (old, new, simplify(old))
    )
    assert before == simplified != after
    assert "changed" in {change.kind for change in diff(old, new)}
    assert "changed" in {change.kind for change in diff(new, old)}


def test_a_number_that_no_longer_takes_a_boolean_is_a_change():
    (change,) = diff(parse("SI x > 0.5 ENTONCES f"), parse("SI x > 0.5 O x > 7 ENTONCES f"))
    assert (change.kind, change.example) == ("refused", {"x": True})


def test_an_input_that_changes_kind():
    assert diff(parse("SI cp = 8001 ENTONCES f"), parse('SI cp es "08001" ENTONCES f'))


def test_what_cannot_be_proven_is_not_equivalent():
    assert [c.kind for c in diff(parse("SIEMPRE y = 2 ^ x"), parse("SIEMPRE y = 2 ^ (x + 0)"))] == [
        "undecided"
    ]
    assert [c.kind for c in diff(parse(RISK), parse(RISK + PRICE), time_limit=1e-9)] == ["undecided"]


def test_a_change_to_the_nearest_rule_is_found_by_trying():
    changes = diff(parse(NEAREST.format(9)), parse(NEAREST.format(2)))
    assert changes[0].kind == "changed"


@pytest.mark.parametrize(
    ("text", "shorter"),
    [
        ("SI x > 30 Y x > 20 ENTONCES f SI x > 40 ENTONCES f", "SI x > 30 ENTONCES f"),
        (
            "SI c es a Y b ENTONCES f SI c es d Y b ENTONCES f SI c es e Y b ENTONCES f",
            "SI c EN (a, d, e) Y b ENTONCES f",
        ),
        ("SI x > 0 Y x <= 5 ENTONCES f SI x > 5 Y x < 9 ENTONCES f", "SI x > 0 Y x < 9 ENTONCES f"),
        ("SI x ENTRE 0 Y 5 ENTONCES f SI x ENTRE 5 Y 9 ENTONCES f", "SI x ENTRE 0 Y 9 ENTONCES f"),
        (
            "OPCIONAL * SI x < 5 ENTONCES c es a SI x >= 5 Y x < 9 ENTONCES c es b POR DEFECTO c es d",
            "OPCIONAL * SI x < 5 ENTONCES c es a SI x < 9 ENTONCES c es b POR DEFECTO c es d",
        ),
    ],
)
def test_simplify(text, shorter):
    assert simplify(parse(text)) == parse(shorter)


def test_simplify_keeps_a_dead_rule_that_gives_a_value_its_spelling():
    rules = parse("OPCIONAL * SI x > 2 Y x < 1 ENTONCES c es Alto SI x > 5 ENTONCES c es alto")
    assert ruleengine.Engine(simplify(rules)).run({"x": 6}).conclusions == {"c": "Alto"}


def test_simplify_keeps_places_and_drops_counts_that_are_no_longer_true():
    rules = parse(
        "OPCIONAL *\nSI x < 5 ENTONCES c es a CON cobertura = 4\nSI x < 1 ENTONCES c es b\n"
        "SI x >= 5 Y x < 9 ENTONCES c es b CON confianza = 0.5, cobertura = 3"
    )
    kept = [(rule.place.line, dict(rule.figures)) for rule in simplify(rules, probabilities=False).rules]
    assert kept == [(2, {"coverage": 4}), (4, {})]


@pytest.mark.parametrize(
    ("text", "shorter"),
    [
        (
            "SI t es a ENTONCES f CON confianza = 0.9, artículo = 3 SI t es b ENTONCES f CON artículo = 3",
            "SI t EN (a, b) ENTONCES f CON artículo = 3",
        ),
        ("SI t es a ENTONCES f CON artículo = 3 SI t es b ENTONCES f CON artículo = 4", None),
        ("SI x > 2 Y x > 1 ENTONCES f CON confianza = 0.9", "SI x > 2 ENTONCES f CON confianza = 0.9"),
        ("ESTRATEGIA confianza SI t es a ENTONCES f (P=0.9) SI t es b ENTONCES f (P=0.6)", None),
        ("ESTRATEGIA voto SI t es a ENTONCES f (P=0.9) SI t es b ENTONCES f (P=0.6)", None),
        (
            "ESTRATEGIA voto SI t es a ENTONCES f CON peso = 2, confianza = 0.9 SI t es b ENTONCES f",
            "ESTRATEGIA voto SI t EN (a, b) ENTONCES f CON peso = 2",
        ),
        (
            "SI x > 5 ENTONCES c es a SI y > 5 ENTONCES c es b POR DEFECTO c es b CON cobertura = 7",
            "SI x > 5 ENTONCES c es a POR DEFECTO c es b",
        ),
        (
            "SI x > 5 ENTONCES c es a SI x > 6 ENTONCES c es b POR DEFECTO c es b CON cobertura = 7",
            "SI x > 5 ENTONCES c es a POR DEFECTO c es b CON cobertura = 7",
        ),
        (
            "SI x > 6 ENTONCES f SI x > 5 ENTONCES f CON cobertura = 9, decididos = 4, acertados = 3",
            "SI x > 5 ENTONCES f CON cobertura = 9",
        ),
    ],
)
def test_simplify_leaves_only_figures_that_are_still_true(text, shorter):
    assert simplify(parse("OPCIONAL * " + text), probabilities=False) == parse(
        "OPCIONAL * " + (shorter or text)
    )


def test_simplify_out_of_time_warns_and_changes_nothing():
    rules = parse("SI x > 30 Y x > 20 ENTONCES f")
    with pytest.warns(UserWarning, match="time limit"):
        assert simplify(rules, time_limit=1e-9) == rules


def test_a_simplified_tree_decides_its_table_alike(public_data):
    frame = read_frame(public_data / "tables" / "lymph.arff").frame
    rules = make_learner("c45").learn(pose_table(build_table(frame)))
    shorter = simplify(rules, probabilities=False)
    assert len(str(shorter)) < len(str(rules)) * 0.8
    assert diff(rules, shorter, probabilities=False) == diff(rules, simplify(rules)) == []
    assert ruleengine.Engine(shorter).run_table(frame).equals(ruleengine.Engine(rules).run_table(frame))
