import subprocess
import sys

import pytest
from hypothesis import given, settings

import ruleengine
from ruleengine import Engine, RuleError
from ruleengine.export import export
from tests.engine.strategies import examples, random_records, rulesets
from tests.export import samples


def exported(rules):
    names = {}
    exec(export(ruleengine.parse(rules) if isinstance(rules, str) else rules, "python"), names)
    return names


def assert_agrees(rules, records):
    module, engine = exported(rules), Engine(rules)
    for record in records:
        try:
            expected = engine.run(record).conclusions
        except RuleError:
            with pytest.raises(module["RuleError"]):
                module["decide"](record)
        else:
            assert module["decide"](record) == expected


def test_it_runs_with_nothing_installed(tmp_path):
    many = "".join(
        f"SI class = {number} ENTONCES lambda = {number} + redondear(x)\n" for number in range(3000)
    )
    (tmp_path / "many.py").write_text(export(ruleengine.parse(many), "python"), encoding="utf-8")
    (tmp_path / "rise.py").write_text(export(samples.learned("rise"), "python"), encoding="utf-8")
    program = """
import sys
sys.path.insert(0, ".")
import many, rise
print(many.decide({"class": 2999, "x": 2.5}), rise.decide({"socio": True}))
try:
    many.decide({"clas": 1})
except many.RuleError as error:
    print(error.diagnostics[0].message)
"""
    done = subprocess.run(
        [sys.executable, "-I", "-S", "-X", "utf8", "-c", program],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    nearest = Engine(samples.learned("rise")).run({"socio": True}).conclusions
    assert done.stdout.splitlines() == [
        f"{{'lambda': 3002}} {nearest}",
        "class is not given, but clas is, which no rule uses",
    ], done.stderr


def test_language_cases():
    for case in samples.CASES:
        module = exported(case["rules"])
        for run in case["runs"]:
            if "error" in run:
                with pytest.raises(module["RuleError"]) as refusal:
                    module["decide"](run["given"])
                assert all(word.lower() in str(refusal.value).lower() for word in run["error"])
            else:
                assert module["decide"](run["given"]) == run["expect"]


def test_random_rulesets():
    for seed, rules in enumerate(examples(rulesets(), 30)):
        assert_agrees(rules, random_records(rules, seed, 30))


@settings(max_examples=40)
@given(samples.awkward_rulesets())
def test_users_text_stays_text(sample):
    rules, frame = sample
    assert exported(rules)["RULES"] == str(rules)
    assert_agrees(rules, frame.rows(named=True))


@pytest.mark.parametrize("algorithm", samples.CLASSIFIERS)
def test_learned_rules(algorithm):
    assert_agrees(samples.learned(algorithm), samples.training_table().rows(named=True))


def test_the_rules_that_it_shows_are_those_that_run():
    source, names = export(ruleengine.parse("SI edad < 25 ENTONCES riesgo es alto"), "python"), {}
    assert "\nSI edad < 25 ENTONCES riesgo es alto\n" in source[:500]
    exec(source.replace("SI edad < 25", "SI edad < 30", 1), names)
    assert names["decide"]({"edad": 27}) == {"riesgo": "alto"}
    with pytest.raises(ValueError, match="RULES:1:"):
        exec(source.replace("SI edad < 25", "SI edad <", 1), names)
