import ast as python
import builtins
import itertools
import re
import subprocess
import sys
from datetime import date

import pytest
import yaml

import ruleengine
from ruleengine import Engine
from ruleengine.engine.record import module as generated
from ruleengine.export import export
from ruleengine.language import ast
from tests.engine.strategies import examples, random_records, rulesets
from tests.engine.structured_strategies import random_cases, structured_rulesets
from tests.export import samples

HOSTILE = [
    *('"', "'", "\\", '"""', "'''", "a\nraise SystemExit", "a\rraise SystemExit", "a\0b", "a\x0cb", "a\u2028b", "\u202eb"),
    *("# -*- coding: utf-7 -*-", "{0}{x!r}", "__import__('os')", "lambda", "None", "nan", "given", "found", "conclusions"),
    *("decide", "RULES", "RuleError", "shown", "abs", "x1", "x-1", "x 1", "x_1", "x_1_2", "ª", "x²", "1", "·", "Kind"),
]  # fmt: skip


def exported(rules):
    names = {}
    exec(export(ruleengine.parse(rules) if isinstance(rules, str) else rules, "python"), names)
    return names


def outcome(function, *arguments):
    """The result with its types, or what the error says."""
    try:
        return repr(function(*arguments))
    except ValueError as error:
        return [(each.message, each.hint) for each in error.diagnostics]


def assert_agrees(rules, records):
    module, engine = exported(rules), Engine(rules)
    for record in records:
        expected = outcome(lambda facts: engine.run(facts).conclusions, record)
        assert outcome(module["decide"], record) == expected, record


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


def test_random_structured_rulesets():
    for rules in examples(structured_rulesets(), 20):
        assert_agrees(rules, random_cases(rules, 0, 12))


def test_structured_cases():
    for case in yaml.safe_load((samples.TESTS / "engine" / "structure.yaml").read_text(encoding="utf-8")):
        if "runs" in case:
            assert_agrees(ruleengine.parse(case["rules"]), [run["given"] for run in case["runs"]])


def test_users_text_stays_text():
    for rules, frame in examples(samples.awkward_rulesets(), 20):
        assert exported(rules)["RULES"] == str(rules)
        assert_agrees(rules, frame.rows(named=True))


@pytest.mark.parametrize("algorithm", samples.CLASSIFIERS)
def test_learned_rules(algorithm):
    assert_agrees(samples.learned(algorithm), samples.training_table().rows(named=True))


@pytest.mark.parametrize("algorithm", samples.CLASSIFIERS)
def test_probabilities(algorithm):
    rules = samples.learned(algorithm)
    module, engine = exported(rules), Engine(rules)
    for record in samples.training_table().drop("class").head(40).rows(named=True):
        assert module["probabilities"](record, "CLASS") == engine.run(record).probabilities("class")
    with pytest.raises(module["RuleError"], match="socio has no classes"):
        module["probabilities"]({}, "socio")


def test_probabilities_of_items():
    module = exported("CADA l EN ls\nSI l.x > 1 ENTONCES l.y es a (P=0.75)\nPOR DEFECTO l.y es b")
    found = module["probabilities"]({"ls": [{"x": 2}, {}, {"x": 0}]}, "l.y")
    assert found == [{"a": 0.75, "b": 0.25}, {}, {"a": 0, "b": 1}]


def hostile_rules():
    """Each word is the name of a number, of a text and of a rule, and a value that is tested and concluded."""
    rules, record = [], {}
    for place, (word, other) in enumerate(zip(HOSTILE, reversed(HOSTILE), strict=True)):
        number, text, target = (ast.Attribute(name) for name in (word, f"{word} t", f"{word} c"))
        tests = ast.Compare(number, ">", ast.Number(0)), ast.Compare(text, "is", ast.Text(other, quoted=True))
        rules.append(ast.Rule(ast.And(tests), (ast.Conclusion(target, ast.Text(word, quoted=True)),), word))
        record |= {word: place % 3, text.name: other}
    return ast.RuleSet(tuple(rules)), record


def test_hostile_text_in_the_export(tmp_path):
    rules, record = hostile_rules()
    (tmp_path / "rules.py").write_text(export(rules, "python"), encoding="utf-8")
    module = {}
    exec((tmp_path / "rules.py").read_bytes(), module)
    assert module["RULES"] == str(rules)
    assert module["decide"](record) == {f"{word} c": word for word in HOSTILE if record[word]}


def test_no_text_of_the_users_is_compiled_by_the_engine(monkeypatch):
    sources = []
    spy = lambda source, *rest: sources.append(source) or builtins.compile(source, *rest)  # noqa: E731
    monkeypatch.setattr(generated, "compile", spy, raising=False)
    rules, record = hostile_rules()
    engine = Engine(rules)
    for facts in [record, record | {"lambda": None}] * 40:
        result = engine.run(facts)
        assert result.conclusions == {f"{word} c": word for word in HOSTILE if facts[word]}
        assert set(result.fired) == {word for word in HOSTILE if facts[word]}
    assert len(sources) >= 3
    for source in sources:
        assert source.isascii() and "#" not in source
        constants = (
            node.value for node in python.walk(python.parse(source)) if isinstance(node, python.Constant)
        )
        assert not any(isinstance(constant, str) for constant in constants)
        assert not {"lambda", "decide_t", "RULES", "RuleError", "Kind", "x_1", "SystemExit"} & set(
            re.findall(r"\w+", source)
        )


@pytest.mark.parametrize(
    "text",
    [
        "SI a = [b] ENTONCES igual\nSIEMPRE copia = [a] AND otra = [c]",
        "SI a <= b ENTONCES pronto\nSIEMPRE mayor = max(a, b)",
        "ESTRATEGIA todas PARA vistos\nSIEMPRE vistos = [a]\nSIEMPRE vistos = [b]\nSI c != [a] ENTONCES otro",
        "SI a - b > 30 ENTONCES tarde\nSIEMPRE vence = c + 1.5",
        'SIEMPRE nota = texto("{a} y {si_falta(b, c)}")',
        "SIEMPRE x = a + b\nSI x > c ENTONCES y = [x]",
    ],
)
def test_open_kinds_follow_the_values(text):
    rules = ruleengine.parse(text)
    module, engine = exported(rules), Engine(rules)
    values = [None, 2, 40.5, date(2024, 1, 31), "2024-03-15T10:30", "08:15", "Ávila", "AVILA ", True]
    for record in (dict(zip("abc", each, strict=True)) for each in itertools.product(values, repeat=3)):
        expected, found = (
            outcome(lambda facts: engine.run(facts).conclusions, record),
            outcome(module["decide"], record),
        )
        assert found == expected or type(found) is type(expected) is list, record


def test_many_open_terms_are_numbers():
    module = exported("SIEMPRE total = a + b + c + d + e")
    assert module["decide"](dict.fromkeys("abcde", 1)) == {"total": 5}
    with pytest.raises(module["RuleError"], match=r"(?s)e is given as a date.*declare the kinds"):
        module["decide"](dict.fromkeys("abcd", 1) | {"e": date(2024, 1, 31)})


def test_it_is_short_and_follows_the_rules():
    source = export(ruleengine.parse("REGLA novel: SI edad < 25 ENTONCES riesgo es alto"), "python")
    assert "\nREGLA novel: SI edad < 25 ENTONCES riesgo es alto\n" in source[:1000]
    assert "\n    if edad < 25.0:  # novel\n" in source
    assert source.count("\n") < 600 and "exec" not in source
