"""What explanations say of votes, items and whole decisions."""

import csv
import random
import re
from datetime import date
from pathlib import Path

import pytest

import ruleengine
from ruleengine import Engine
from ruleengine.engine.explain.events import Weighed
from ruleengine.engine.explain.report import report
from tests.engine.strategies import examples, random_records, rulesets
from tests.engine.structured_strategies import random_cases, structured_rulesets

RULESETS = Path(__file__).parents[2] / "rulesets"
ORDER = """
CADA línea EN líneas
TABLA producto:
| código | precio |
| A      | 2.5    |
| B      | 10     |
REGLA tarifa: SI línea.código = producto.código ENTONCES línea.importe = línea.cantidad * producto.precio
REGLA total: SIEMPRE total = suma(línea.importe)
"""


def run(text, facts):
    return Engine(ruleengine.parse(text)).run(facts)


def applicant(row):
    rules = ruleengine.load(RULESETS / "seguro.rules")
    with open(RULESETS / "seguro.csv", encoding="utf-8") as file:
        return rules, Engine(rules).run(list(csv.DictReader(file))[row - 1])


@pytest.mark.parametrize("seed", range(60))
def test_each_sentence_of_a_vote_is_true(seed):
    chance = random.Random(seed)
    voters = [
        (
            chance.choice("abc"),
            chance.randrange(6),
            chance.choice(["yes_", "no_", "maybe_"]),
            chance.randrange(1, 40) / 8,
        )
        for _ in range(chance.randrange(2, 9))
    ]
    text = "STRATEGY vote\n" + "\n".join(
        f"IF {name} > {limit} THEN k IS {value} WITH weight = {weight}, confidence = 0.97"
        for name, limit, value, weight in voters
    )
    facts = {name: chance.randrange(3, 9) for name in "abc"}
    holding = {f"R{at}": voter for at, voter in enumerate(voters, 1) if facts[voter[0]] > voter[1]}
    result = run(text, facts)
    if not holding:
        assert "k" not in result.conclusions
        return
    opening, *sentences = (text for _, text in result.why("k").lines)
    value, percent = re.fullmatch(r"By vote, k is (\w+) \(probability: ([\d.]+)%\)\.", opening).groups()
    assert value == result.conclusions["k"]
    assert float(percent) == pytest.approx(100 * result.probabilities("k")[value], abs=0.051)
    totals, weights, told = [], [], set()
    for sentence in sentences:
        if side := re.fullmatch(r"The votes for (\w+) add up to ([\d.]+):", sentence):
            value, weights = side[1], []
            totals.append(float(side[2]))
            assert totals[-1] == pytest.approx(sum(v[3] for v in holding.values() if v[2] == value), rel=1e-3)
        elif voter := re.fullmatch(
            r"Rule (R\d) adds ([\d.]+) because (\w) is (\d) \(more than (\d)\)\.", sentence
        ):
            assert holding[voter[1]] == (voter[3], int(voter[5]), value, float(voter[2]))
            assert facts[voter[3]] == int(voter[4])
            weights.append(float(voter[2]))
            assert weights == sorted(weights, reverse=True)
            told.add(voter[1])
        else:
            first = re.fullmatch(r"Rule (R\d) comes first, and so breaks the tie\.", sentence)[1]
            assert totals[0] == totals[1] and holding[first][2] == result.conclusions["k"]
    assert totals == sorted(totals, reverse=True) and told == set(holding)
    beaten = {rule for rule, outcome in result.trace.outcomes().items() if outcome == "lost"}
    assert beaten == {rule for rule, voter in holding.items() if voter[2] != result.conclusions["k"]}


def test_an_item_is_told_with_its_path_and_the_row_of_its_table():
    result = run(ORDER, {"líneas": [{"código": "A", "cantidad": 2}, {"código": "B", "cantidad": 3}]})
    assert result.why("líneas[2].importe").lines[0][1] == (
        "Según la regla «tarifa» (con la fila 2 de producto), líneas[2].importe es 30"
        " porque líneas[2].código es B (igual a producto.código, que es B)."
    )
    assert "(with row 1 of producto)" in str(result.why("líneas[1].importe", "en"))
    with pytest.raises(ruleengine.RuleError, match="has no item 3"):
        result.why("líneas[3].importe")


def test_a_total_of_a_thousand_items_lists_its_largest_parts_and_stays_short():
    lines = [{"código": "A", "cantidad": 1} for _ in range(1000)]
    lines[617] = {"código": "B", "cantidad": 50}
    result = run(ORDER, {"líneas": lines})
    told = [text for _, text in result.why("total").lines]
    assert told[1:3] == [
        "suma(línea.importe) es 2997,5: cuentan 1000 elementos de líneas.",
        "líneas[618]: 500.",
    ]
    assert told[-1] == "Y 995 más, que suman 2487,5."
    assert len(result.why().lines) < 20


def test_a_long_sum_of_cents_is_exact():
    cents = random.Random(1).choices(range(1, 250_000), k=5000)
    engine = Engine(ruleengine.parse("CADA l EN ls SIEMPRE total = suma(l.x)"))
    case = {"ls": [{"x": each / 100} for each in cents]}
    assert {engine.run(case).conclusions["total"] for _ in range(15)} == {sum(cents) / 100}


def test_a_refusal_opens_with_its_outcome_and_its_reason():
    _, result = applicant(4)
    assert str(result.why()).splitlines()[:3] == [
        "decisión: rechazar",
        "  - Los menores de 25 años pueden asegurar vehículos de hasta 250 CV:"
        " edad es 23 (joven: menos de 25) y potencia es 300 (más de 250)",
        "",
    ]
    assert "prima es ≈1958,13" in str(result.why()) and result.conclusions["prima"] == 1958.125


def test_an_accepted_customer_is_not_told_of_shortfalls():
    _, result = applicant(2)
    assert "edad es 22 (al menos 18)" in str(result.why()) and "se pide" not in str(result.why())
    assert "edad es 22 (se pide menos de 18)" in str(result.why_not("motivos", "menor de edad"))


def test_a_value_is_not_rounded_onto_its_limit():
    assert "x is 999.999 (less than 1000)" in str(run("IF x < 1000 THEN low", {"x": 999.999}).why())


def test_the_letter_has_its_date_key_and_version_in_one_language():
    rules, result = applicant(4)
    page = report(rules, result, result.why(None, "en"), "abc123", date(2026, 3, 9))
    assert "Date: 2026-03-09 · Case: cliente C-004 · Version of the rules: abc123" in page
    assert " THEN " in page.replace("\n", " ") and "ENTONCES" not in page
    assert "<data>≈1958.13</data>" in page


@pytest.mark.parametrize("rules", examples(rulesets(), 25, seed=3))
def test_an_explanation_does_not_depend_on_earlier_cases(rules):
    busy = Engine(rules)
    for record in random_records(rules, 1, 16, given_conclusions=False):
        try:
            result = busy.run(record)
        except ruleengine.RuleError:
            continue
        fresh = Engine(ruleengine.parse(str(rules))).run(record)
        assert result.why().to_dict() == fresh.why().to_dict()
        assert all(event in list(fresh.trace) for event in result.why().events)


@pytest.mark.parametrize("rules", examples(structured_rulesets(), 15, seed=5))
def test_the_outcome_of_a_rule_is_its_best_in_the_trace(rules):
    engine, kinds = Engine(rules), ["failed", "in doubt", "lost", "voted", "fired"]
    for case in random_cases(rules, 1, 6):
        try:
            trace = engine.run(case).trace
        except ruleengine.RuleError:
            continue
        weighed = [event for event in trace if isinstance(event, Weighed)]
        assert trace.outcomes() == {
            event.rule: max((each.kind for each in weighed if each.rule == event.rule), key=kinds.index)
            for event in weighed
        }
