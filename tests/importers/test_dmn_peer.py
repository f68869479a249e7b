"""Random FEEL and random tables, imported and run beside Apache KIE. DMN_EFFORT=n multiplies them."""

import os
import random
from datetime import date

import pytest

from ruleengine import Engine, RuleError
from tests.export import kie_server
from tests.importers.dmn_kit import agree, result_of
from tests.importers.dmn_models import model, table
from tests.importers.test_dmn import imported

# Capitals stand for a number, boolean, text, date, list of numbers and unary test. The first few of each end there.
FORMS = {
    "N": (6, "a ; b ; 0 ; 2 ; 2.5 ; a ; (N + N) ; (N - N) ; (N * N) ; (N / 4) ; (10 / N) ; (if B then N else N) ; "
          "(if B then N else null) ; abs(N) ; floor(N) ; decimal(N, 0) ; modulo(N, 2) ; sum(L) ; max(L) ; count(L) ; "
          "min([N, 1]) ; L[1] ; L[-2] ; D.month ; {k: N, m: k + N}.m ; years and months duration(d, e).months"),
    "B": (3, "p ; q ; true ; (N < N) ; (N = N) ; (N != N) ; (N = null) ; (B and B) ; (B or B) ; not(B) ; (B = B) ; "
          "(T = T) ; (T != T) ; (D < D) ; (N in [0..2)) ; (if B then B else B) ; list contains(L, 2) ; "
          "(some x in L satisfies some w in L satisfies (x < w or B) = true) ; "
          "(some x in L satisfies x > 1) ; (every x in L satisfies x != N) ; starts with(T, \"x\")"),
    "T": (4, 's ; t ; "x" ; "yx" ; (T + T) ; (if B then T else T) ; (T + "-" + T)'),
    "D": (3, 'd ; e ; date("2024-02-29") ; (D + duration("P1D")) ; (D - duration("P1Y1M")) ; (if B then D else D)'),
    "L": (3, "marks ; lines.price ; [1, 2, 2] ; L[item > N] ; lines[kind = T].price ; (for y in L return y * 2) ; "
          "(for u in L, v in L return u - v) ; L[item > 1 or B] ; sort(L, function(m, n) m > n) ; "
          "(for z in L return if z > N then z else 0) ; (if B then L else L) ; concatenate(L, L)"),
    "U": (9, "- ; - ; 2 ; 0, 2.5 ; < 2 ; >= b ; [0..2] ; not(2) ; null"),
}  # fmt: skip
POLICIES = ["UNIQUE", "ANY", "FIRST", "RULE ORDER", "COLLECT:MIN", "COLLECT:MAX", "COLLECT:SUM"]


def written(chance, kind, depth):
    ends, forms = FORMS[kind]
    forms = forms.split(" ; ")
    form = (
        chance.choice(forms[ends:] or forms)
        if depth > 0 and chance.random() < 0.8
        else chance.choice(forms[:ends])
    )
    if "duration" in form and form.startswith("(D"):
        return "(" + written(chance, "D", depth - 1) + form[2:]
    return "".join(written(chance, sign, depth - 1) if sign in FORMS else sign for sign in form)


def logic(chance):
    if chance.random() < 0.7:
        return written(chance, chance.choice("NNBBTL"), 3)
    policy = chance.choice(POLICIES)
    rows = [
        (
            written(chance, "U", 0),
            written(chance, "U", 0),
            written(chance, "N", 1) if policy == "FIRST" else str(at % 3),
        )
        for at in range(chance.randint(1, 4))
    ]
    return table(
        policy, ["a", written(chance, "N", 1)], rows, default="9" * (policy == "FIRST" and len(rows) % 2)
    )


def record(chance):
    numbers, words, days = (
        [0, 1, 2, 2.5, -4],
        ["x", "yx", "z"],
        [date(2024, 2, 29), date(2021, 3, 31), date(2025, 2, 28)],
    )
    domains = {"a": numbers, "b": numbers, "p": [True, False], "q": [True, False], "s": words, "t": words}
    facts = {
        name: chance.choice([*values, None]) for name, values in (domains | {"d": days, "e": days}).items()
    }
    lines = [
        {"price": chance.choice(numbers), "kind": chance.choice(words)} for _ in range(chance.randint(0, 3))
    ]
    return facts | {"lines": lines, "marks": chance.choices(numbers, k=chance.randint(0, 3))}


@pytest.fixture(scope="module")
def kie():
    if not (program := kie_server.program()):
        pytest.skip("Apache KIE is not installed")
    with kie_server.running(program) as server:
        yield server


def test_random_models_decide_as_apache_kie_does(kie):
    compared, differences = 0, []
    for seed in range(3 * int(os.environ.get("DMN_EFFORT", "1"))):
        chance, engines, decisions = random.Random(seed), {}, {}
        for name in (f"r{at}" for at in range(20)):
            try:
                engines[name] = Engine(imported(model({name: (each := logic(chance))})))
                decisions[name] = each
            except RuleError as error:
                assert "cannot be written as rules" in str(error), each
        for facts in (record(chance) for _ in range(6)):
            for name, expected in kie.results(model(decisions, chained=False), facts).items():
                result = engines[name].run(facts)
                compared += not result.undecided
                if not result.undecided and not agree(found := result_of(result.conclusions, name), expected):
                    differences.append((decisions[name], facts, found, expected))
    assert differences == []
    assert compared > 250
