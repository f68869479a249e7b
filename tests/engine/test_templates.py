"""Explanations that are filled in from templates say exactly what the narrator says afresh."""

import math
import pickle
import random
from datetime import date, timedelta
from pathlib import Path

import pytest

import ruleengine
from benchmarks.policies import insurance
from ruleengine import Engine, RuleError
from ruleengine.engine.explain import templates
from ruleengine.engine.explain.templates import TemplateNarrator
from ruleengine.engine.record import program
from tests.engine.strategies import examples, random_records, rulesets

NUDGES = [1 / 3, 1e-7, -1e-7, 0.004321987, 100.126, 7]


def explained(rules, records, from_templates):
    found = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(program, "RUNS_WORTH_COMPILING", 0 if from_templates else math.inf)
        engine = Engine(rules)
        for turn, record in enumerate(records):
            try:
                result = engine.run(record)
            except RuleError:
                continue
            whole, one = result.why(), result.why(engine.plan.concluded[-1].name, ("es", "en")[turn % 2])
            found.append((whole.lines, whole.summary, str(one)))
    return found


def assert_alike(rules, records):
    rules = ruleengine.parse(rules) if isinstance(rules, str) else rules
    assert explained(rules, records, True) == explained(rules, records, False)


@pytest.mark.parametrize("rules", examples(rulesets(), 30, seed=11))
def test_random_rules(rules):
    chance = random.Random(0)
    records = random_records(rules, 1, 6) + random_records(rules, 2, 6, given_conclusions=False)
    nudged = [
        {
            name: value + chance.choice([0, *NUDGES]) if type(value) in (int, float) else value
            for name, value in each.items()
        }
        for each in records * 2
    ]
    assert_alike(rules, records + nudged)


def test_a_written_policy_is_seldom_narrated_afresh(monkeypatch):
    narrated, afresh = [], TemplateNarrator._narrated
    monkeypatch.setattr(TemplateNarrator, "_narrated", lambda *given: narrated.append(1) or afresh(*given))
    assert_alike(ruleengine.load(Path(__file__).parents[2] / "rulesets/seguro.rules"), insurance(300).cases)
    assert 0 < len(narrated) < 300


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("SI x > 100 ENTONCES r es a", [200.12345, 100.00001, 150.5, 100.004]),
        ("SI x no EN (100, 200) ENTONCES r es a", [150.12345, 200.00001]),
        ("SI x > 1 / 3 ENTONCES r es a", [5, 0.3334, 7]),
        ("SIEMPRE y = x / 3\nSI y > x / 3.00001 ENTONCES r es a", [1e9, 1000, 1e8]),
        ("SI x > 0 ENTONCES r = [x]\nSI x > 1 ENTONCES r = 5\nSI x > 1 ENTONCES r = 2 * x - 6", [7, 5, 6, 8]),
        ("SI x > 9 ENTONCES r = x + 1\nSI x > 9 ENTONCES r = 2 * x\nPOR DEFECTO r = 4", [5, 1, 2, 3]),
        ("ESTRATEGIA todas\nSI x > 0 ENTONCES r = [x]\nSI x > 0 ENTONCES r = 3", [2, 3, 4]),
        ("ESTRATEGIA maximo\nSI x > 0 ENTONCES r = [x]\nSI x > 0 ENTONCES r = 3", [2, 3, 4, 1]),
        ('SI x no es a ENTONCES r = 1 PORQUE "{{v0}} }}"', ["{v0}", "{", "{0.x}"]),
        ("SI x > 2024-01-01 ENTONCES r = x + 1", [date(2023, 12, 30) + timedelta(days) for days in range(5)]),
    ],
)
def test_wording_that_depends_on_the_values(text, values):
    assert_alike(text, [{"x": value} for value in values])


def busy_engine(text, cases):
    engine = Engine(ruleengine.parse(text))
    return [engine.run(case).why() for case in cases], engine


def test_events_and_pickles_do_not_depend_on_templates():
    text = "SI x > 1 ENTONCES r = [x]\nSI r > 5 ENTONCES r = r * 2"
    last = busy_engine(text, [{"x": x} for x in range(40)])[0][-1]
    fresh = busy_engine(text, [{"x": 39}])[0][0]
    assert pickle.loads(pickle.dumps(last)).to_dict() == last.to_dict() == fresh.to_dict()
    assert [event.kind for event in last.events] == ["settled", "fired", "fired"]


def test_templates_take_bounded_memory(monkeypatch):
    monkeypatch.setattr(templates, "MOST_CHARACTERS", 5000)
    _, engine = busy_engine("SI x no es a ENTONCES r = 1", [{"x": f"name {n}"} for n in range(300)])
    assert 0 < len(repr(engine.run({"x": "b"}).templates()[0].known)) < 5000


def test_a_summary_offers_neither_a_default_nor_its_updates_as_another_result():
    text = "SI x > 9 ENTONCES r = 50\nPOR DEFECTO r = 100\nSI x > 1 ENTONCES r = r + 20"
    summary = Engine(ruleengine.parse(text)).run({"x": 2}).why().summary
    assert summary.reasons == ("No hay motivo para otro resultado (50)", "x es 2 (más de 1)")
