"""Edits to rules like mined ones, against what the engine makes of every basket."""

import random
from itertools import combinations

import pytest

from ruleengine import Engine, parse
from ruleengine.check import simplify
from ruleengine.check.clauses import clause_of
from ruleengine.check.editor import Editor
from ruleengine.check.implications import Implications
from ruleengine.check.limits import Clock
from ruleengine.check.prover import Prover, plan_for

ITEMS = ["pan", "leche", "miel", "sal"]


def random_rules(seed):
    chance, lines = random.Random(seed), []
    for _ in range(chance.randint(3, 7)):
        items, asked = chance.sample(ITEMS, 4), chance.randint(1, 3)
        brought = items[asked : asked + chance.choice([1, 1, 2])]
        priority = chance.choice(["", "", " CON prioridad = 2"])
        lines.append(f"SI {' Y '.join(items[:asked])} ENTONCES {' Y '.join(brought)}{priority}")
    return parse("\n".join(["CESTA", *lines]))


def results(rules):
    engine = Engine(rules)
    baskets = (basket for size in range(len(ITEMS) + 1) for basket in combinations(ITEMS, size))
    return [dict(engine.run(dict.fromkeys(basket, True)).conclusions) for basket in baskets]


@pytest.mark.parametrize("seed", range(10))
def test_an_edit_matters_just_if_some_basket_shows_it(seed):
    rules = random_rules(seed)
    prover, expected = Prover(plan_for(rules), Clock(None)), results(rules)
    assert Implications.of(prover.plan)
    editor = Editor(prover)
    for rule, (branch, *_) in prover.runs.branches_of.items():
        shorter = [clause for _, clause in clause_of(branch, prover.runs.step_of[branch]).shortenings()]
        for edits in ({rule: clause} for clause in [None, *shorter]):
            assert editor.matters(edits) == (results(editor.rules(edits)) != expected)
    assert results(simplify(rules)) == expected


@pytest.mark.parametrize(
    "text",
    [
        "SI pan ENTONCES miel",
        "CESTA SI pan Y NO sal ENTONCES miel",
        "CESTA SI pan O sal ENTONCES miel",
        "CESTA ESTRATEGIA voto SI pan ENTONCES miel",
        "CESTA CALCULADO miel SI pan ENTONCES miel SI miel ENTONCES sal",
    ],
)
def test_other_rules_are_left_to_the_solver(text):
    assert Implications.of(plan_for(parse(text))) is None
