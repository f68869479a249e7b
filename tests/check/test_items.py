"""Proofs about lists and tables: worked examples, and random rulesets against the engine."""

import random
from dataclasses import replace

import pytest
from hypothesis import given, settings

from ruleengine import Engine, RuleError, parse
from ruleengine.check import check, diff, how_to, monotone, simplify
from ruleengine.check.shape import plan_if_valid
from tests.check import brute
from tests.engine.strategies import seeds
from tests.engine.structured_strategies import random_cases, structured_rulesets

LINES = "CADA l EN ls ESTRATEGIA orden\n"
ORDER = LINES + "SIEMPRE l.importe = l.cantidad * 2 SIEMPRE total = suma(l.importe) "
RANGES = "TABLA t:\n| desde | hasta | tipo |\n| 0 | {} | 1 |\n| {} | 99 | 2 |\n\n"
LOOKUP = "SI x >= t.desde Y x {} t.hasta ENTONCES r = t.tipo POR DEFECTO r = 0"
WAGES = """TABLA smi:
| país | desde | euros |
| ES | 2023-01-01 | 1080 |
| PT | 2024-01-01 | 820 |

SI país = smi.país Y smi.desde = max(smi.desde DONDE {}smi.desde <= día) ENTONCES mínimo = smi.euros
POR DEFECTO mínimo = 0"""

CASES = {
    "a gap in one item": (LINES + "SI l.x > 5 ENTONCES l.c es a", [("gap",)]),
    "a gap only in the third": (LINES + "SI posicion(l) < 3 ENTONCES l.c es a", [("gap",)]),
    "a shadowed rule about an item": (
        LINES + "SI l.x > 5 ENTONCES l.c es a SI l.x > 9 ENTONCES l.c es b POR DEFECTO l.c es d",
        [("shadowed", "R2", "R1")],
    ),
    "a rule that only longer lists fire": (LINES + "SI cuenta(l DONDE l.x > 0) > 9 ENTONCES f", []),
    "a test that only longer lists need": (LINES + "SI b Y cuenta(l) < 9 ENTONCES f", []),
    "a rule shadowed at any length": (
        LINES + "SI suma(l.x) > 5 ENTONCES c es a SI suma(l.x) > 9 ENTONCES c es b POR DEFECTO c es d",
        [("shadowed", "R2", "R1")],
    ),
    "a share of a total of zero": (LINES + "SIEMPRE l.parte = l.x / suma(l.x)", [("undefined", "R1")]),
    "matches that disagree": (
        LINES + "SI l.x = min(l.x) ENTONCES mejor = l.y + 0 POR DEFECTO mejor = 0",
        [("conflict", "R1")],
    ),
    "ranges that meet": (RANGES.format(10, 10) + LOOKUP.format("<"), []),
    "ranges that overlap": (RANGES.format(10, 10) + LOOKUP.format("<="), [("conflict", "R1")]),
    "ranges a digit apart": (RANGES.format(10, 11) + LOOKUP.format("<="), [("gap", "R1")]),
    "ranges of whole numbers": (RANGES.format(10, 11) + "ATRIBUTO x: entero " + LOOKUP.format("<="), []),
    "a key left out of DONDE": (WAGES.format(""), [("gap", "R1")]),
    "the row in force": (WAGES.format("país = smi.país Y "), []),
}


@pytest.mark.parametrize(("text", "expected"), CASES.values(), ids=CASES)
def test_findings(text, expected):
    assert [(finding.kind, *finding.rules) for finding in check(parse(text))] == expected


def test_the_command_says_how_far_it_searched(cli, tmp_path):
    (path := tmp_path / "a.rules").write_text(LINES + "SI cuenta(l) < 5 ENTONCES c es a")
    assert cli("check", path)[::2] == (0, f"{path}: 1 rule, no findings in lists of up to 3 items\n")
    assert cli("check", path, "--items", "5")[0] == 1
    path.write_text(LINES + "SI l.x > 1 ENTONCES l.f")
    assert cli("check", path)[2].endswith("no findings\n")


def test_diff_proves_finds_or_says_how_far_it_searched():
    def changes(old, new, **options):
        return diff(parse(ORDER + old), parse(ORDER + new), **options)

    assert changes("SI total > 9 ENTONCES f", "SI NO total <= 9 ENTONCES f") == []
    (change,) = changes("SI l.cantidad > 9 ENTONCES l.f", "SI l.cantidad >= 9 ENTONCES l.f")
    assert (change.attribute, change.new_rules) == ("ls[].f", ("R3",))
    counts = "SI cuenta(l) > 4 ENTONCES f", "SI cuenta(l) > 5 ENTONCES f"
    assert "up to 3 items" in changes(*counts)[0].message
    assert [len(change.example["ls"]) for change in changes(*counts, items=5)] == [5]


def test_an_edited_cell_is_a_change():
    (change,) = diff(*(parse(RANGES.format(end, end) + LOOKUP.format("<")) for end in (10, 11)))
    assert (change.example, change.old, change.new) == ({"x": 10}, {"r": 2}, {"r": 1})


def test_simplify_keeps_what_only_longer_lists_need():
    kept = "SI cuenta(l) > 9 ENTONCES f SI l.x > 5 ENTONCES l.g"
    assert simplify(parse(LINES + kept + " SI l.x > 7 ENTONCES l.g")) == parse(LINES + kept)


def test_how_to_changes_one_attribute_of_one_item():
    rules, facts = (
        parse(ORDER + "SI total >= 30 ENTONCES gratis"),
        {"ls": [{"cantidad": 1}, {"cantidad": 10}]},
    )
    assert how_to(rules, facts, {"gratis": True}) == {"ls[2].cantidad": 14}
    assert how_to(rules, facts, {"gratis": True}, ["ls[2].cantidad"]) == {"ls[1].cantidad": 5}
    assert how_to(rules, facts, {"gratis": True}, ["l.cantidad"]) is None
    with pytest.raises(RuleError, match="about items"):
        how_to(rules, facts, {"l.importe": 4})
    nested = parse("SI cliente.edad >= 18 Y cliente.socio ENTONCES f")
    assert how_to(nested, {"cliente": {"edad": 17, "socio": True}}, {"f": True}) == {"cliente.edad": 18}


def test_monotone_through_a_table_and_beside_a_list():
    assert [f.kind for f in monotone(parse(RANGES.format(10, 10) + LOOKUP.format("<")), {"x": 1})] == [
        "reversal"
    ]
    assert [f.kind for f in monotone(parse(ORDER + "SIEMPRE p = total + x"), {"x": 1})] == ["undecided"]


@pytest.mark.filterwarnings("ignore:the time limit")
@settings(max_examples=6)
@given(structured_rulesets(), seeds)
def test_no_case_contradicts_a_proof(rules, seed):
    cases, engine = random_cases(rules, seed, 60), Engine(rules)
    # Twice the items, so that lists are longer than those that are searched.
    cases += [
        {key: value * 2 if isinstance(value, list) else value for key, value in case.items()}
        for case in cases
    ]
    before, after = brute.results(rules, cases), brute.results(simplify(rules, time_limit=0.5), cases)
    assert all(old in (None, new) for old, new in zip(before, after, strict=True))

    fired = {name for case in cases if (result := brute.run(engine, case)) for name in result.fired}
    findings = check(rules, time_limit=0.5)
    assert not fired & {each.rules[0] for each in findings if each.kind in ("impossible", "shadowed")}

    statements = random.Random(seed).sample(rules.rules, len(rules))
    edited = replace(rules, rules=tuple(statements[seed % 2 :]))
    if edited.rules and plan_if_valid(edited):
        changes = diff(rules, edited, time_limit=0.5)
        assert changes or not brute.disagree(rules, edited, cases)
        for example in (change.example for change in changes if change.kind == "changed"):
            assert repr(brute.results(rules, [example])) != repr(brute.results(edited, [example]))
