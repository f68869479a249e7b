"""Each kind of finding, on the mistakes that people make."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import ruleengine
from ruleengine.check import check

RULESETS = sorted((Path(__file__).parents[2] / "rulesets").glob("*.rules"))
SUM = "ESTRATEGIA suma\n"
ORDER = "ESTRATEGIA orden\n"


def found(text, **options):
    return [(finding.kind, *finding.rules) for finding in check(ruleengine.parse(text), **options)]


@pytest.mark.parametrize("path", RULESETS, ids=lambda path: path.name)
def test_our_rulesets_are_clean(path):
    assert check(ruleengine.load(path)) == []


CASES = {
    "ascending brackets": (
        "SI base > 0 ENTONCES tipo = 19 SI base > 12450 ENTONCES tipo = 24 POR DEFECTO tipo = 0",
        [("shadowed", "R2", "R1")],
    ),
    "covered by two rules together": (
        ORDER + "SI x < 5 ENTONCES c es a SI x >= 5 ENTONCES c es b SI x ENTRE 3 Y 7 ENTONCES c es d",
        [("shadowed", "R3", "R1", "R2")],
    ),
    "a value left alone after O": (
        "SI provincia es Madrid OR Barcelona ENTONCES zona es cara POR DEFECTO zona es barata",
        [("typo", "R1")],
    ),
    "a declared boolean after O": (
        "ATRIBUTO urgente: booleano SI tipo es moto O urgente ENTONCES c es a POR DEFECTO c es b",
        [],
    ),
    "a mistyped name": (
        "SI x > 1 ENTONCES riesgo es alto POR DEFECTO riesgo es bajo SI reisgo es alto ENTONCES caro",
        [("typo", "R3")],
    ),
    "a mistyped value": (
        "SI x > 1 ENTONCES riesgo es alto POR DEFECTO riesgo es bajo SI riesgo es atlo ENTONCES caro",
        [("typo", "R3"), ("impossible", "R3")],
    ),
    "unused declarations": (
        "ATRIBUTO peso: numero TERMINO joven: x < 25 JERARQUIA moto: (vespa) SI x > 1 ENTONCES caro",
        [("unused",)] * 3,
    ),
    "impossible by a declaration": ("ATRIBUTO x: entero SI x > 1 Y x < 2 ENTONCES f", [("impossible", "R1")]),
    "whole numbers too large to count": (
        "ATRIBUTO x: entero SI x > 1e20 Y x <= 1e20 ENTONCES f",
        [("impossible", "R1")],
    ),
    "possible between whole numbers": ("SI x > 1 Y x < 2 ENTONCES f", []),
    "no float between two neighbours": (
        "SI x > 1.0000000000000002 Y x < 1.0000000000000004 ENTONCES f",
        [("impossible", "R1")],
    ),
    "impossible through a chain": (
        "SI x < 25 ENTONCES joven SI joven Y x > 30 ENTONCES raro",
        [("impossible", "R2")],
    ),
    "impossible after an update": (
        "SIEMPRE p = x * 2 SI p > 100 ENTONCES p = 100 SI p > 150 ENTONCES caro",
        [("impossible", "R3")],
    ),
    "impossible by dates": ("SI dias(a, b) > 10 Y b < a + 5 ENTONCES f", [("impossible", "R1")]),
    "impossible by fragments": (
        'SI t CONTIENE "urgente" Y NO t CONTIENE "gente" ENTONCES f',
        [("impossible", "R1")],
    ),
    "possible only through rounding": (
        "ATRIBUTO x: entero ENTRE 1 Y 100 SIEMPRE y = x / 3 SI y * 3 < 1 ENTONCES f",
        [],
    ),
    "a conflict": (
        "SI x > 5 ENTONCES c es a SI y > 5 ENTONCES c es b POR DEFECTO c es d",
        [("conflict", "R2", "R1")],
    ),
    "order that is meant": (
        ORDER + "SI x > 5 ENTONCES c es a SI y > 5 ENTONCES c es b POR DEFECTO c es d",
        [],
    ),
    "a priority": (
        "REGLA p PRIORIDAD 1: SI x > 5 ENTONCES c es a SI y > 5 ENTONCES c es b POR DEFECTO c es d",
        [],
    ),
    "a tie under unica": (
        "ESTRATEGIA unica SI x >= 5 ENTONCES c es a SI x <= 5 ENTONCES c es b",
        [("conflict", "R2", "R1")],
    ),
    "a tied vote": (
        "ESTRATEGIA voto SI x > 5 ENTONCES c es a SI y > 5 ENTONCES c es b POR DEFECTO c es d",
        [("conflict", "R2", "R1")],
    ),
    "equal weights that tie alone": (
        "ESTRATEGIA voto SI x > 5 ENTONCES c es a SI y > 5 ENTONCES c es b SIEMPRE c es d CON peso = 0.5",
        [("conflict", "R2", "R1")],
    ),
    "unequal weights whose sums come out level": (
        "ESTRATEGIA voto SI x > 5 ENTONCES c es a SI y > 5 ENTONCES c es a SI z > 5 ENTONCES c es b CON peso = 2"
        " SI x > 5 Y z > 5 ENTONCES c es d CON peso = -1 POR DEFECTO c es d",
        [("redundant", "R4")],
    ),
    "a gap one bit wide": ("SI x * 100 > 30 ENTONCES c es a SI x <= 0.3 ENTONCES c es b", [("gap",)]),
    "a guard that the last bit gets past": ("SI a > b Y 1 / (a - b) > 2 ENTONCES f", [("undefined", "R1")]),
    "a guard on the divisor itself": ("SI a - b > 0 Y 1 / (a - b) > 2 ENTONCES f", []),
    "a split": (
        ORDER + "OPCIONAL m SI x > 5 ENTONCES c es a SI y > 5 ENTONCES c es b Y m es n POR DEFECTO c es d",
        [("split", "R2", "R1")],
    ),
    "a gap at a boundary": ("SI x < 25 ENTONCES c es a SI x > 25 ENTONCES c es b", [("gap",)]),
    "no gap in arithmetic": ("SI a + b > 10 ENTONCES c es x SI b + a <= 10 ENTONCES c es y", []),
    "a rule that repeats the default": (
        "SI x > 5 ENTONCES c es a POR DEFECTO c es a",
        [("redundant", "R1", "R2")],
    ),
    "a needless test": ("SI x > 30 Y x > 20 ENTONCES f", [("redundant", "R1")]),
    "a division by zero": ("SI cuota / ingresos > 0.4 ENTONCES f", [("undefined", "R1")]),
    "a guarded division": ("SI ingresos > 0 Y cuota / ingresos > 0.4 ENTONCES f", []),
    "a division guarded by an earlier rule": (
        ORDER + "SI n = 0 ENTONCES media = 0 POR DEFECTO media = total / n",
        [],
    ),
    "a negative root": ("SIEMPRE r = raiz(x - 1)", [("undefined", "R1")]),
    "a power with an example": ("SI 1.05 ^ n > 2 ENTONCES doble", []),
    "a power without a proof": ("SI n < 5 Y 1.05 ^ n > 2 ENTONCES doble", [("undecided", "R1")]),
    "a gap behind an update": ("SI x < 25 ENTONCES p = 1200 SI p > 1000 ENTONCES p = 1000", [("gap",)]),
    "a test that keeps an input from being yes or no": ("SI t es sí Y t no es quizá ENTONCES f", []),
    "a rule that only text needs": (
        "ESTRATEGIA orden OPCIONAL * SI a = [b] ENTONCES z = [b] POR DEFECTO z = [a]",
        [],
    ),
    "bands that do not meet": (
        SUM + "SI x ENTRE 21 Y 24 ENTONCES p = 2 SI x >= 25 ENTONCES p = 3",
        [("gap", "R2", "R1")],
    ),
    "bands that share an end": (
        SUM + "SI x ENTRE 65 Y 75 Y b ENTONCES p = 1 SI b Y x >= 75 ENTONCES p = 2",
        [("conflict", "R2", "R1")],
    ),
    "bands of whole numbers": (
        SUM + "ATRIBUTO x: entero SI x ENTRE 21 Y 24 ENTONCES p = 2 SI x >= 25 ENTONCES p = 3",
        [],
    ),
    "a band of no points, and steps that add up": (
        SUM + "SI x <= 8 ENTONCES p = 3 SI x > 20 ENTONCES p = 1 SI x > 30 ENTONCES p = 1",
        [],
    ),
    "an input that is a list": ("ESTRATEGIA todas PARA l SI l es a Y l es b Y l no es c ENTONCES f", []),
    "a cycle": ("CESTA SI a ENTONCES b SI b ENTONCES a SI a Y b ENTONCES c", [("redundant", "R3")]),
}


@pytest.mark.parametrize(("text", "expected"), CASES.values(), ids=CASES)
def test_findings(text, expected):
    assert found(text) == expected


def test_a_finding_has_its_places_and_a_plain_example():
    rules = ruleengine.parse("SI base > 0 ENTONCES tipo = 19\nSI base > 12450 ENTONCES tipo = 24\n")
    shadowed, gap = check(rules)
    assert ([place.line for place in shadowed.places], shadowed.example) == ([2, 1], {"base": 12451})
    assert (gap.attribute, gap.example) == ("tipo", {"base": 0})


@pytest.mark.parametrize(
    ("text", "ending"),
    [
        ("SI x < 25 ENTONCES joven SI joven Y x > 30 ENTONCES raro", "hold, unless joven is given"),
        ("SI x < 25 ENTONCES joven SI joven Y x > 30 Y x < 9 ENTONCES raro", "can never hold"),
        ("SI x > 0.3 Y x * 100 <= 30 ENTONCES f", "as in x=0.30000000000000004"),
    ],
)
def test_an_impossible_rule_is_reported_with_its_exception(text, ending):
    (finding,) = check(ruleengine.parse(text))
    assert finding.message.endswith(ending)


@pytest.mark.parametrize("code", ["{}", '"c{}"'])
def test_a_long_list_of_codes_takes_memory_in_proportion(code):
    def peak(count):
        codes = ", ".join(code.format(3 * n) for n in range(count))
        rules = ruleengine.parse(f"SI c EN ({codes}) ENTONCES r es a POR DEFECTO r es b")
        tracemalloc.start()
        findings, most = check(rules), tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert findings == []
        return most

    peak(10)
    assert peak(8000) < 5 * peak(2000)


def test_the_nearest_rule_is_left_undecided():
    text = "ESTRATEGIA cercania DISTANCIA x: ENTRE 0 Y 10 SI x <= 1 ENTONCES c es a SI x >= 9 ENTONCES c es b"
    assert found(text) == [("undecided", "R1", "R2")]


def test_a_large_cycle_is_left_undecided():
    text = "CESTA " + " ".join(f"SI i{n} ENTONCES i{(n + 1) % 100}" for n in range(100))
    assert found(text) == [("undecided", *(f"R{n + 1}" for n in range(100)))]


def test_running_out_of_time_is_never_clean():
    assert found("SI x > 1 ENTONCES f SI x > 2 ENTONCES g", time_limit=1e-9) == [("undecided", "R1", "R2")]


def test_the_time_limit_stops_a_hard_question_of_pure_logic():
    pigeons, holes = range(13), range(12)
    housed = [f"({' O '.join(f'p{p}_{h}' for h in holes)})" for p in pigeons]
    apart = [f"NO (p{p}_{h} Y p{q}_{h})" for h in holes for p in pigeons for q in range(p)]
    text = f"OBLIGATORIO * SI {' Y '.join(housed + apart)} ENTONCES f"
    assert set(found(text, time_limit=0.5)) == {("undecided", "R1")}


def test_a_chain_of_a_thousand_attributes():
    text = "SI x > 0 ENTONCES a0 " + " ".join(f"SI a{n} ENTONCES a{n + 1}" for n in range(1000))
    assert found(text + " SI a1000 Y x < 0 ENTONCES raro") == [("impossible", "R1002")]


def test_one_idle_update_among_many():
    updates = " ".join(f"SI t{n % 4} es v{n} ENTONCES p = p + {n}" for n in range(40))
    assert found(f"OBLIGATORIO * SIEMPRE p = base * 2 {updates}") == [("redundant", "R2")]


def test_threads_do_not_share_a_solver():
    text = "SI a + b > 10 Y a < 2 Y b < 3 ENTONCES f"
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(found, [text] * 8)) == [[("impossible", "R1")]] * 8


@pytest.mark.parametrize("limit", [0, -1, float("nan"), "soon"])
def test_a_bad_time_limit_is_refused(limit):
    with pytest.raises(ruleengine.RuleError, match="time limit"):
        found("SI x > 1 ENTONCES f", time_limit=limit)


def test_too_many_nested_items_are_left_undecided_at_once():
    text = "EACH a IN as\nEACH b IN a.bs\nEACH c IN b.cs\nALWAYS b.t = sum(c.p)\nALWAYS a.t = sum(b.t)"
    [finding] = check(ruleengine.parse(text), items=13)
    assert finding.kind == "undecided"
    assert "more than 2,000 items" in finding.message


def test_a_rule_that_repeats_another_is_found_in_a_long_cycle():
    ring = [f"IF f{n} AND x > {n} THEN f{(n + 1) % 14}" for n in range(14)]
    findings = check(ruleengine.parse("\n".join([*ring, ring[3]])))
    assert {(each.kind, each.rules[0]) for each in findings} == {("redundant", "R4"), ("shadowed", "R15")}
