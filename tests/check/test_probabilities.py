"""Proofs count the probabilities of classes as results, though no rule reads them."""

import random

import pytest

from ruleengine import parse
from ruleengine.check import check, diff, simplify
from tests.check import brute

SURE = "IF x > 2 THEN risk IS high WITH confidence = 0.9\n"
REST = "IF x > 1 THEN risk IS high WITH confidence = 0.6\nDEFAULT risk IS low\n"
VOTES = (
    "STRATEGY vote\nIF x > 1 THEN risk IS high WITH weight = 3\nIF y > 1 THEN risk IS low WITH weight = 1\n"
)


def test_diff_shows_a_probability_that_moves():
    [change] = diff(parse(SURE + REST), parse(REST))
    assert (change.message, change.example, change.old) == ("P(risk=high) 0.9 → 0.6", {"x": 3}, change.new)
    [change] = diff(parse(VOTES), parse(VOTES.replace("weight = 3", "weight = 4")))
    assert (change.kind, change.attribute) == ("changed", "risk")


def test_rules_that_are_only_reworded_or_reordered_keep_their_probabilities():
    assert diff(parse(SURE + REST), parse(SURE.replace("x > 2", "x * 2 > 4") + REST)) == []
    strategy, first, second = VOTES.splitlines(keepends=True)
    assert diff(parse(VOTES), parse(strategy + second + first)) == []


def test_a_probability_of_items_is_compared():
    text = "EACH line IN lines\nIF line.x > 1 THEN line.risk IS high WITH confidence = 0.6\nDEFAULT line.risk IS low"
    [change] = diff(parse(text), parse(text.replace("0.6", "0.7")))
    assert change.message.endswith(("0.6 → 0.7", "0.4 → 0.3"))


def test_a_rule_that_only_moves_a_probability_stays_unless_asked():
    rules = parse("STRATEGY order\n" + SURE + REST)
    assert len(simplify(rules)) == 3
    assert len(simplify(rules, probabilities=False)) == 2
    [finding] = check(rules)
    assert finding.message == "rule R1 changes no conclusion, but may change the probabilities of risk"


def test_the_last_rule_for_a_class_stays_though_it_never_holds():
    rules = parse("ATTRIBUTE x: number BETWEEN 0 AND 5\nREQUIRED x\nIF x > 9 THEN risk IS extreme\n" + REST)
    assert (len(simplify(rules)), len(simplify(rules, probabilities=False))) == (3, 2)


@pytest.mark.parametrize("seed", range(25))
def test_simplify_keeps_every_probability(seed):
    chance = random.Random(seed)
    figures = [
        "",
        "",
        "CON confianza = 0.7",
        "CON confianza = 0.8, cobertura = 8",
        "CON decididos = 5, acertados = 4",
    ]
    lines = [f"ESTRATEGIA {chance.choice(['orden', 'orden', 'especificidad', 'confianza', 'voto'])}"]
    for _ in range(6):
        tests = " Y ".join(brute.random_test(chance, ["x", "b"]) for _ in range(chance.randint(1, 2)))
        lines.append(
            f"SI {tests} ENTONCES t es {chance.choice(['a', 'a', 'a', 'c'])} {chance.choice(figures)}"
        )
    rules = parse("\n".join([brute.DECLARATIONS, *lines, f"POR DEFECTO t es a {chance.choice(figures)}"]))
    every, shorter = brute.records(rules), simplify(rules)
    assert brute.same_probabilities(shorter, rules, every)
    assert "changed" not in {change.kind for change in diff(rules, shorter)}
