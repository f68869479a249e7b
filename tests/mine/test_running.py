"""Mined rules in the engine, and as recommendations."""

from datetime import date

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ruleengine
from ruleengine import Engine, RuleError
from ruleengine.mine import association_rules, recommend
from tests.mine import brute_force

baskets_of_five = st.lists(st.lists(st.sampled_from("abcde"), max_size=4), max_size=8)
PEOPLE = pl.DataFrame(
    {
        "edad": [18, 19, 21, 24, 30, 33, 36, 39, 45, 48, 52, 57, 61, 66, 70, None],
        "riesgo": ["alto"] * 4 + ["bajo"] * 8 + ["medio"] * 4,
        "alta": [date(2020, 1, day) for day in range(1, 17)],
        "socio": [True] * 4 + [False] * 11 + [None],
    }
)


def reloaded(found):
    rules = found.to_ruleset()
    assert ruleengine.parse(str(rules)) == rules
    return ruleengine.parse(str(rules))


@settings(max_examples=40)
@given(baskets_of_five, st.sets(st.sampled_from("abcdez")))
def test_the_engine_raises_what_the_rules_imply_from_lists_and_rows_alike(baskets, basket):
    engine = Engine(reloaded(association_rules(baskets, 0.2, 0.6)))
    implied, rules = set(basket), brute_force.rules(baskets, -(-len(baskets) // 5), 0.6 - 1e-9)
    for _ in range(5):
        implied.update(*(right for left, right in rules if left <= implied))
    row = {item: item in basket for item in "abcdez"}
    conclusions = engine.run(sorted(basket)).conclusions
    assert conclusions == engine.run(row).conclusions
    assert conclusions.keys() | basket == implied
    if rules:
        decided = engine.run_table(pl.DataFrame([row])).row(0, named=True)
        assert {item for item, raised in decided.items() if raised} == conclusions.keys()


@settings(max_examples=40)
@given(baskets_of_five, st.sets(st.sampled_from("abcdez")))
def test_recommendations_are_the_best_confidence_of_each_new_item(baskets, basket):
    found = association_rules(baskets, 0, 0.3)
    best = {}
    for (left, right), measures in brute_force.rules(baskets, 1, 0.3 - 1e-9).items():
        for item in right - basket if left <= basket else ():
            best[item] = max(best.get(item, 0), float(measures["confidence"]))
    suggested = found.recommend(basket, top=9)
    assert {one.item: one.confidence for one in suggested} == pytest.approx(best, abs=1e-4)
    assert suggested == sorted(suggested, key=lambda one: -one.confidence)
    assert found.recommend(basket, top=2) == suggested[:2]
    assert recommend(reloaded(found), basket, top=9) == suggested


def test_an_empty_result_is_a_ruleset_that_runs():
    found = association_rules([["a"], ["b"]], 0.9)
    assert len(reloaded(found)) == 0
    assert Engine(found.to_ruleset()).run(["a"]).conclusions == {}
    assert found.recommend(["a"]) == []


def test_an_item_like_a_known_one_is_no_slip():
    found = association_rules([["Cake", "Coffee"]] * 2, 0.5)
    assert Engine(reloaded(found)).run(["Coke"]).conclusions == {}
    assert found.recommend(["Coke"]) == []
    assert [one.because("en") for one in found.recommend("cake")] == ["IF Cake THEN Coffee"]


@pytest.mark.parametrize(
    "items", [[39, 48], ["SI", 'té "verde"\n'], ["Pan", "pan"], ["2+2", "NO"], ["queso ", "1.250"]]
)
def test_any_items_survive_as_rule_text(items):
    found = association_rules([items, items, ["otro"]], 0.5)
    assert list(Engine(reloaded(found)).run(items[:1]).conclusions) == [str(items[1]).strip()]
    assert [one.item for one in found.recommend(items[:1])] == items[1:]


def test_items_that_rules_would_confuse_are_refused():
    with pytest.raises(RuleError, match="cannot tell the items 1 and '1' apart"):
        association_rules([[1, "1"]], 1).to_ruleset()


def test_rules_of_a_table_fill_in_its_rows():
    found = association_rules(PEOPLE, min_count=3, min_confidence=1)
    rules = reloaded(found)
    assert 'SI edad < 30 ENTONCES tramo_edad es "< 30"' in str(rules)
    engine = Engine(rules)
    conclusions = engine.run({"edad": 22}).conclusions
    assert (conclusions["riesgo"], conclusions["socio"]) == ("alto", True)
    assert engine.run({"edad": 50, "riesgo": "alto"}).conclusions["tramo_edad"] == "[40, 55)"
    decided = engine.run_table(PEOPLE.with_columns(riesgo=pl.lit(None, pl.String)))
    assert decided["riesgo"].to_list() == PEOPLE["riesgo"].to_list()
    suggested = found.recommend({"edad": 22})
    assert {one.item for one in suggested} == {
        "riesgo es alto",
        "socio es verdadero",
        'tramo_alta es "< 2020-01-05"',
    }
    assert recommend(rules, {"edad": 22}) == suggested


def test_the_engine_counts_each_rule_of_a_table_as_it_was_mined():
    rules = association_rules(PEOPLE.drop_nulls(), min_count=2, min_confidence=0.5).to_ruleset()
    inspection = Engine(rules).inspect_table(PEOPLE.drop_nulls())
    mined = [(index, dict(rule.figures)) for index, rule in enumerate(rules.rules) if rule.figures]
    assert len(mined) > 50
    for index, figures in mined:
        assert inspection.held(index).sum() == round(figures["coverage"] / figures["confidence"])


def test_rules_written_by_hand_recommend_too():
    rules = ruleengine.parse(
        """CESTA
        SI pan AND NO queso ENTONCES jamón CON confianza = 0.6
        SI pan OR tostada ENTONCES Aceite CON confianza = 0.9
        SI aceite ENTONCES sal"""
    )
    assert [one.item for one in recommend(rules, ["pan"])] == ["Aceite", "jamón"]
    assert [one.item for one in recommend(rules, ["tostada", "queso", "aceite"])] == ["sal"]
