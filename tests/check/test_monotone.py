"""`monotone` on worked examples, and against trying every pair of records."""

import json
import random

import pytest
from hypothesis import given, settings

from ruleengine import Engine, RuleError, parse
from ruleengine.check import monotone
from tests.check import brute
from tests.engine.strategies import seeds

BANDS = "ESTRATEGIA suma SI x < 5 ENTONCES p = 1 SI x >= 5 Y x < 9 ENTONCES p = {} SI x >= 9 ENTONCES p = 4"
NEAREST = "ESTRATEGIA cercania DISTANCIA x: ENTRE 0 Y 10 SI x <= 1 ENTONCES c = {} SI x >= 9 ENTONCES c = 2"


@pytest.mark.parametrize(
    ("text", "way", "kinds"),
    [
        (BANDS.format(3), 1, []),
        (BANDS.format(3), -1, ["reversal"]),
        (BANDS.format(5), 1, ["reversal"]),
        ("SIEMPRE p = redondear(100 - x * 0.21, 2)", -1, []),
        ("SIEMPRE p = x * y", 1, ["reversal"]),
        ("ATRIBUTO y: numero ENTRE 0 Y 9 SIEMPRE p = x * y", 1, []),
        ("SIEMPRE p = x * 2 SI p > 100 ENTONCES p = 100", 1, []),
        ("SIEMPRE p = x * 2 SI p > 100 ENTONCES p = p * 0.9", 1, ["reversal"]),
        ("SI x > 2024-01-01 ENTONCES c es tarde POR DEFECTO c es pronto", 1, []),
        ("SI x es sí ENTONCES f", 1, []),
        ("SI NO x ENTONCES f", 1, ["reversal"]),
        ("SI y es desconocido Y x < 5 ENTONCES p = 9 POR DEFECTO p = 1", 1, ["reversal"]),
        (NEAREST.format(3), 1, ["reversal"]),
        (NEAREST.format(1), 1, ["undecided"]),
    ],
)
def test_worked_examples(text, way, kinds):
    assert [finding.kind for finding in monotone(parse(text), {"x": way})] == kinds


@pytest.mark.parametrize(
    ("head", "conclusion", "tail", "target"),
    [
        ("voto", "c es a CON peso = {}", "SIEMPRE c es b CON peso = 100.0005", {"c": "a"}),
        ("voto", "c es a CON peso = {}", "SIEMPRE c es b CON peso = 100", "P(c=a)"),
        ("suma PARA p", "p = {}", "SI p > 100 ENTONCES c es a POR DEFECTO c es b", None),
    ],
)
def test_hundreds_of_weighted_rules(head, conclusion, tail, target):
    chance = random.Random(0)
    tests = [f"v{n % 20} > {chance.randrange(99)} Y w{n % 7} < {chance.randrange(99)}" for n in range(300)]
    lines = [f"SI {test} ENTONCES {conclusion.format(chance.randrange(1, 300) / 100)}" for test in tests]
    rules = parse("\n".join([f"ESTRATEGIA {head}", *lines, tail]))
    assert monotone(rules, {"v3": 1, "w2": -1}, target) == []
    assert [finding.kind for finding in monotone(rules, {"v3": -1}, target)] == ["reversal"]


def test_a_probability_can_fall_where_the_class_stays():
    rules = parse(
        "SI x < 5 ENTONCES c es a CON confianza = 0.9 POR DEFECTO c es a CON confianza = 0.6 SI y ENTONCES c es b"
    )
    assert monotone(rules, {"x": 1}, "P(c=a)")[0].kind == "reversal"
    assert monotone(rules, {"x": -1}, "P(c=a)") == []


@settings(max_examples=40)
@given(seeds)
def test_a_reversal_is_found_just_when_brute_force_finds_one(seed):
    rules, chance = brute.small_ruleset(seed), random.Random(seed)
    engine, name, way = Engine(rules), chance.choice("xyb"), chance.choice([1, -1])
    target = chance.choice(engine.plan.concluded).name
    value = {"n": None, "f": True}.get(
        target[0], chance.choice(list(engine.plan.find(target).vocabulary) or [0])
    )

    def level(facts):
        result = brute.run(engine, facts)
        if result is None or target in result.undecided:
            return None
        got = result.conclusions.get(target)
        return got if value is None else value in got if isinstance(got, list) else got == value

    def reverses(first, second):
        low, high = level(first), level(second)
        return first[name] < second[name] and None not in (low, high) and (high - low) * way < 0

    given = [facts for facts in brute.records(rules) if facts[name] is not None]
    expected = any(reverses(facts, facts | {name: more}) for facts in given for more in brute.DOMAINS[name])
    findings = monotone(rules, {name: way}, target if value is None else {target: value})
    assert bool(findings) == expected
    assert all(reverses(finding.example, finding.counterpart) for finding in findings)


@pytest.mark.parametrize(
    ("directions", "target", "message"),
    [
        ({"deudaa": 1}, {"c": "a"}, "did you mean deuda"),
        ({"deuda": 2}, {"c": "a"}, "must be"),
        ({"t": 1}, {"c": "a"}, "no order"),
        ({"deuda": 1}, None, "which value of c"),
        ({"deuda": 1}, {"c": "z"}, "no rule concludes z"),
    ],
)
def test_bad_questions(directions, target, message):
    with pytest.raises(RuleError, match=message):
        monotone(parse("SI deuda > 1 ENTONCES c es a SI t es u ENTONCES c es b"), directions, target)


def test_the_command(cli, tmp_path):
    (path := tmp_path / "p.rules").write_text(BANDS.format(5))
    status, out, _ = cli("check", path, "--monotone", "x=+1", "--format", "json")
    (finding,) = json.loads(out)
    assert (status, finding["rules"], finding["counterpart"]) == (1, ["R2", "R3"], {"x": 9})
    path.write_text(BANDS.format(3))
    status, _, err = cli("check", path, "--monotone", "x=+1", "--target", "p")
    assert status == 0
    assert "proven: more x never lowers p" in err
