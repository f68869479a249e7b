"""The generated code, held to the plain evaluation of the same core."""

import math
import random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ruleengine
from ruleengine import Engine, RuleError
from ruleengine.engine.record import expressions, first_match, module, program
from ruleengine.export import export
from tests.engine.strategies import random_records, rulesets
from tests.engine.structured_strategies import random_cases, structured_rulesets

seeds = st.integers(0, 10**6)


def outcomes(rules, records, compiled):
    found = []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(program, "RUNS_WORTH_COMPILING", 0 if compiled else math.inf)
        engine = Engine(rules)
        for record in records:
            try:
                result = engine.run(record)
            except RuleError as error:
                found.append(str(error))
                continue
            # A fault in generated code would otherwise pass unseen, as the evaluation then takes over.
            assert hasattr(result, "_resumed") is not compiled, record
            found.append(
                (repr(result.conclusions), result.fired, list(result.undecided.items()), result.facts)
            )
    return found


def assert_as_evaluated(rules, records):
    assert outcomes(rules, records, compiled=True) == outcomes(rules, records, compiled=False)


@settings(max_examples=60)
@given(rulesets(), seeds, st.booleans())
def test_flat_rules(rules, seed, strained):
    with pytest.MonkeyPatch.context() as patch:
        if strained:
            patch.setattr(first_match, "FEWEST_WORTH_A_SWITCH", 1)
            patch.setattr(expressions, "_DEEPEST", 3)
        assert_as_evaluated(rules, random_records(rules, seed, 15))


@settings(max_examples=60)
@given(structured_rulesets(), seeds)
def test_structured_rules(rules, seed):
    assert_as_evaluated(rules, random_cases(rules, seed, 10))


def test_arithmetic_at_every_scale():
    rules = ruleengine.parse(
        "ATRIBUTO a: numero\nATRIBUTO b: numero\n"
        "SIEMPRE s = a + b AND p = a * b AND q = (a - b) * 3 AND r = redondear(a, 2) AND m = a + a + a + a + a + a - b"
    )
    chance = random.Random(0)

    def number():
        digits = chance.choice([1, 3, 15, 17])
        return float(f"{chance.randrange(-(10**digits), 10**digits)}e{chance.randrange(-10, 18) - digits}")

    assert_as_evaluated(rules, [{"a": number(), "b": number()} for _ in range(1500)])


def test_comparisons_that_only_tidying_settles():
    bounds = "".join(f"ATRIBUTO {name}: numero ENTRE -100 Y 100\n" for name in "abc")
    tests = [
        f"{left} {sign} c * 3" for left in ("a + b", "a - b", "a * b") for sign in ("<", "<=", ">", ">=")
    ]
    rules = ruleengine.parse(bounds + "".join(f"SI {test} ENTONCES t{at}\n" for at, test in enumerate(tests)))
    tenths = [at / 10 for at in range(-3, 10)]
    assert_as_evaluated(
        rules, [{"a": a, "b": b, "c": c} for a in tenths for b in tenths for c in (0.1, 0.03, None)]
    )


def test_a_decision_table_by_its_first_column():
    lines = [
        f"SI zona EN (z{at % 9}, z{at % 4}) AND kilos > {40 - at} ENTONCES portes = kilos * {at}"
        for at in range(36)
    ]
    lines[20:20] = ["SI kilos = 7 ENTONCES portes = 0"]
    records = [{"zona": f"z{zone}", "kilos": kilos} for zone in range(10) for kilos in range(0, 45)]
    assert_as_evaluated(ruleengine.parse("\n".join(lines)), [*records, {"kilos": 7}, {"zona": "z1"}])


def nested(template, innermost, depth):
    for level in range(depth):
        innermost = template.format(innermost, level)
    return innermost


HUGE = {
    "brackets": f"SI {nested('x > {1} AND (y = {1} OR {0})', 'y < 0', 30)} ENTONCES z",
    "terms": "TERMINO t0: x > 0\n"
    + "".join(
        f"TERMINO t{at + 1}: {nested('x > 0 AND (y = {1} OR {0})', f'x es t{at}', 4)}\n" for at in range(10)
    )
    + "SI x es t10 ENTONCES z",
    "calls": f"SIEMPRE z = {nested('abs({0}) / y', 'x', 30)}",
    "functions": f"FUNCION f0(a) = {nested('abs({0}) / 2', 'a', 10)}\n"
    + "".join(f"FUNCION f{at + 1}(a) = {nested('abs({0}) / 2', f'f{at}(a)', 3)}\n" for at in range(6))
    + "SIEMPRE z = f6(x)",
    "a long sum": f"SIEMPRE z = {' + '.join(['x * y'] * 3000)}",
    "a long product": f"SIEMPRE z = {' * '.join(['x / y'] * 2000)}",
    "a long condition": f"SI {' OR '.join(f'x * y = {at}' for at in range(200))} ENTONCES z",
    "lists in lists": "CADA i0 EN l\n"
    + "".join(f"CADA i{at + 1} EN i{at}.l\n" for at in range(7))
    + "SIEMPRE i7.w = i7.v * x AND z = suma(i7.v)",
}


@pytest.mark.parametrize("text", HUGE.values(), ids=HUGE)
def test_rules_at_the_limits_compile(text):
    rules, names, lists = ruleengine.parse(text), {}, {"v": 2}
    for _ in range(8):
        lists = {"l": [lists]}
    records = [{"x": 50, "y": -1, **lists}, {"x": 3, "y": 3, **lists}, {"x": 3}]
    assert_as_evaluated(rules, records)
    exec(export(rules, "python"), names)
    assert [repr(names["decide"](each)) for each in records] == [
        each[0] for each in outcomes(rules, records, False)
    ]


def test_code_that_python_refuses_is_evaluated(monkeypatch):
    def refuse(*arguments):
        raise SyntaxError("too many statically nested blocks")

    monkeypatch.setattr(module, "compile", refuse, raising=False)
    engine = Engine(ruleengine.parse("SIEMPRE z = x * 2"))
    assert [engine.run({"x": at}).conclusions for at in range(30)] == [{"z": 2 * at} for at in range(30)]


def test_a_result_keeps_the_facts_as_they_were():
    engine = Engine(ruleengine.parse("SI a > 1 AND b es x ENTONCES c"))
    for facts in [{"a": 2, "b": "X"}] * 20 + [{"id": 7, "b": "X", "a": 2}] * 2:
        given = dict(facts)
        result = engine.run(given)
        given["a"] = 0
        assert result.facts == facts | {"b": "x", "c": True}
    with pytest.raises(RuleError, match="both give a"):
        engine.run({"A": 7, "b": "X", "a": 2})
