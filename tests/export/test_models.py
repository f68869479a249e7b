"""PMML and DMN, executed by other people's engines."""

import math
import unicodedata
from datetime import date
from functools import partial
from pathlib import Path

import pytest
from lxml import etree

import ruleengine
from ruleengine import Engine, RuleError
from ruleengine.data.read import read_frame
from ruleengine.export import export
from ruleengine.export.faults import ExportError
from ruleengine.language import ast
from ruleengine.plan import model
from tests.engine.strategies import ALL, examples, random_records, rulesets
from tests.export import evaluators
from tests.export.evaluators import assert_agrees, run_kie, run_pmml, run_spiff
from tests.export.samples import (
    CASES,
    CLASSIFIERS,
    EFFORT,
    FUNCTIONS,
    RULESETS,
    awkward_rulesets,
    chances,
    is_expressible,
    learned,
    training_table,
)

with_java = pytest.mark.xdist_group("pmml")


@pytest.fixture(scope="module", params=[pytest.param("pmml", marks=with_java), "spiff", "kie"])
def run(request):
    if request.param == "kie":
        return partial(run_kie, request.getfixturevalue("kie"))
    return run_pmml if request.param == "pmml" else run_spiff


def decided(run, text, *records):
    return assert_agrees(run, ruleengine.parse(text), records)


def fits(plan, record):
    """Whether the values have the types that the exported model declares."""
    types = {"number": (int, float), "text": str, "boolean": bool, "date": date}
    return all(
        value is None
        or (isinstance(value, types[attribute.kind]) and not (type(value) is int and abs(value) > 2**53))
        for attribute, value in evaluators.as_given(plan, record).items()
    )


def is_claimed(run, rules):
    """Whether the manual says that the target takes these rules."""
    plan = Engine(rules).plan
    if not is_expressible(plan) or any(each.kind is None for each in plan.concluded):
        return False
    if any(each.is_list and not each.is_checked for each in plan.accepted):
        return False
    listed = (branch.value for step in plan.steps if step.attribute.is_list for branch in step.branches)
    return run is not run_pmml or all(isinstance(value, model.Constant) for value in listed)


def assert_agrees_or_is_refused(run, rules, records):
    try:
        return assert_agrees(run, rules, records)
    except ExportError:
        if is_claimed(run, rules):
            raise
        return []


def test_language_cases(run):
    checked = 0
    for case in CASES:
        rules = ruleengine.parse(case["rules"])
        plan = Engine(rules).plan
        if not plan.open_groups:
            records = [each["given"] for each in case["runs"] if isinstance(each["given"], dict)]
            checked += len(
                assert_agrees_or_is_refused(run, rules, [each for each in records if fits(plan, each)])
            )
    assert checked > 80


def test_random_rulesets(run):
    features = ALL - {"cycles", "baskets", "cercania", "mixed"} - ({"times"} if run is run_pmml else set())
    for seed, rules in enumerate(
        examples(rulesets(features), 40 * EFFORT if run is run_pmml else 12 * EFFORT)
    ):
        assert_agrees_or_is_refused(
            run, rules, random_records(rules, seed, 4 if isinstance(run, partial) else 10)
        )


def test_awkward_names_words_and_thresholds(run):
    for rules, frame in examples(awkward_rulesets(), 6):
        for declarations in (rules.declarations, ()):
            assert_agrees(run, ast.RuleSet(rules.rules, declarations), frame.drop("#").rows(named=True))


@pytest.mark.parametrize("name", ["jugar", "animales", "loan", "seguro"])
def test_examples(run, name):
    rules = ruleengine.load(RULESETS / f"{name}.rules")
    rows = read_frame(RULESETS / f"{name}.csv", kinds=Engine(rules).column_kinds).frame.rows(named=True)
    gaps = [{**rows[0], column: None} for column in list(rows[0])[:4]]
    answers = assert_agrees(run, rules, rows[:4] + gaps)
    assert all(any(answer.values()) for answer in answers[:4])


@with_java
@pytest.mark.parametrize("algorithm", [name for name in CLASSIFIERS if name != "rise"])
def test_learned_rules_give_the_same_answers_in_pmml(algorithm):
    rules = learned(algorithm)
    assert "<RuleSetModel" in export(rules, "pmml")
    answers = assert_agrees(run_pmml, rules, training_table().drop("class").rows(named=True))
    assert all(answer["class"] for answer in answers)


def test_a_tied_vote_goes_to_the_first_rule_that_holds(run):
    text = """ESTRATEGIA voto OPCIONAL *
        SI a ENTONCES c es x CON peso = 0.3
        SI b ENTONCES c es z CON peso = 0.1
        SI d ENTONCES c es z CON peso = 0.2
        SI e ENTONCES c es x CON peso = 0.3
        SI f ENTONCES c es w CON peso = -1
        POR DEFECTO c es nadie"""
    answers = decided(run, text, *(dict.fromkeys(held, True) for held in ("abd", "bde", "f", "")))
    assert [answer["c"] for answer in answers] == ["x", "z", "w", "nadie"]


def test_a_missing_value_decides_only_if_it_is_optional(run):
    text = "SI NO (edad > 25) ENTONCES r es joven POR DEFECTO r es otro"
    assert decided(run, f"OPCIONAL edad {text}", {}) == [{"r": "otro"}]
    assert decided(run, text, {}) == [{"r": None}]


def test_doubt_that_cannot_matter_stops_nothing(run):
    text = "SI a ENTONCES r es no SI b ENTONCES r es sí SI c ENTONCES r es no"
    answers = decided(run, text, {"b": False, "c": True}, {"a": False, "c": True}, {"b": True})
    assert [answer["r"] for answer in answers] == ["no", None, None]


def test_an_attribute_that_only_updates_conclude(run):
    text = "SI n es desconocido ENTONCES n = 1 SI n > 0 ENTONCES n = n * 2"
    assert decided(run, text, {"n": 5}, {}) == [{"n": 10}, {"n": 2}]
    assert decided(run, f"CALCULADO n {text}", {}) == [{"n": 2}]


def test_division_by_zero_that_cannot_matter(run):
    text = "SI asnef ENTONCES r es no SI cuota / ingresos > 0.4 ENTONCES r es no POR DEFECTO r es sí"
    answers = decided(run, text, *({"asnef": asnef, "cuota": 1, "ingresos": 0} for asnef in (True, False)))
    assert answers == [{"r": "no"}, {"r": None}]


def test_the_latest_of_dates_that_are_missing(run):
    text = "STRATEGY maximum ATTRIBUTE start: date IF urgent THEN due = start + 1 DEFAULT due = [start]"
    assert decided(run, text, {"urgent": True}, {"urgent": False}, {}) == [{"due": None}] * 3


def test_text_matches_however_it_is_typed(run):
    text = """OPCIONAL * ATRIBUTO gen: (AA, Aa, ...) ATRIBUTO b: texto
        SI a es Ávila ENTONCES r es ciudad SI a es año ENTONCES r es fecha SI a CONTIENE "straße" ENTONCES r es calle
        SI a = [b] ENTONCES igual SI gen es Aa ENTONCES mixto SI socio es sí ENTONCES dentro
        SI a es desconocido ENTONCES r es nada"""
    typed = ["AVILA", " a\u0301vila\u00a0", "AN\u0303O", "ano", "HauptSTRASSE 1", " "]
    answers = decided(run, text, *({"a": a, "b": "ÁVILA", "gen": " Aa", "socio": "YES"} for a in typed))
    assert [answer["r"] for answer in answers] == ["ciudad", "ciudad", "fecha", None, "calle", "nada"]
    assert answers[0] == {"r": "ciudad", "igual": True, "mixto": True, "dentro": True}


@pytest.mark.parametrize("name", ["jugar", "animales", "loan", "seguro"])
def test_kie_finds_no_error_in_the_examples(kie, name):
    assert kie.errors(export(ruleengine.load(RULESETS / f"{name}.rules"), "dmn")) == []


def test_codes_decomposed_syllables_and_words_for_no_data(run):
    text = 'OPCIONAL socio SI t EN ("08001", 서울) ENTONCES r es a SI socio es sí ENTONCES r es b POR DEFECTO r es c'
    records = [{"t": t, "socio": "N/A"} for t in (unicodedata.normalize("NFD", "서울"), "8001", "?", "NA")]
    assert [each["r"] for each in decided(run, text, *records)] == ["a", None, None, "c"]


def test_functions(run):
    numbers = ({"x": x, "t": t} for x, t in ((7.5, "Ávila Sur"), (-2, "s"), (0, None), (None, "")))
    answers = decided(run, FUNCTIONS, *({**each, "d": date(2024, 1, 31)} for each in numbers))
    assert (answers[0]["parte"], answers[0]["sur"], answers[1]["log"]) == ("vil", True, None)


@with_java
@pytest.mark.parametrize("algorithm", ["auto", "ripper", "scorecard"])
def test_probabilities_in_pmml(algorithm):
    rules, rows = learned(algorithm), training_table().drop("class").rows(named=True)[:40]
    records = [{name: evaluators.plain(value) for name, value in row.items()} for row in rows]
    read = [each.name for each in Engine(rules).plan.inputs]
    document = export(rules, "pmml", probabilities=True)
    scores = evaluators.score(document, [{name: record[name] for name in read} for record in records])
    for row, scored in zip(rows, scores, strict=True):
        assert {name: scored[name] for name in scored if name.startswith("P(")} == chances(rules, row)


def test_a_lone_default(run):
    assert decided(run, "POR DEFECTO prima = 300", {}) == [{"prima": 300}]


def test_markup_in_values_stays_text(run):
    text = 'SI marca es "A&B <2>" ENTONCES r es "]]>" SI marca CONTIENE "(.*?" ENTONCES r es "?"'
    answers = decided(run, text, {"marca": "A&B <2>"}, {"marca": "a(.*?b"}, {"marca": "a"})
    assert [answer["r"] for answer in answers] == ["]]>", "?", None]


def test_a_row_that_the_engine_refuses_is_null_throughout(run):
    text = """ESTRATEGIA unica ATRIBUTO n: entero ENTRE 0 Y 9 OBLIGATORIO
        SIEMPRE k = 1 SI n > 1 ENTONCES r es a SI n > 5 ENTONCES r es b"""
    answers = decided(run, text, {"n": 2}, {"n": 6}, {"n": -1}, {"n": 1.5}, {})
    assert answers == [{"k": 1, "r": "a"}, *[{"k": None, "r": None}] * 4]


@pytest.mark.parametrize(
    "formula",
    [
        "x / 3 * 3",
        "x + 0.2",
        "redondear(x, 2)",
        "redondear(x)",
        "techo(x) - suelo(x)",
        "raiz(x)",
        "1 / x",
        "x ^ 2",
        "-x",
        "min(x, 1, 2)",
    ],
)
def test_arithmetic(run, formula):
    decided(run, f"SIEMPRE r = {formula}", *({"x": x} for x in (0.1, 2.675, -2.5, 0, 1e12, None)))


def test_dates(run):
    text = """ATRIBUTO d: fecha
        SIEMPRE vence = d + 30 AND edad = años(2000-02-29, d) AND m = mes(d)
        SI vence > 2024-03-01 ENTONCES tarde"""
    answers = decided(run, text, {"d": date(2024, 1, 31)}, {"d": date(2024, 2, 29)}, {"d": None})
    assert [answer["tarde"] for answer in answers] == [False, True, None]


def test_both_sides_of_a_threshold(run):
    records = [{"x": x} for x in (math.nextafter(0.3, 0), 0.3, math.nextafter(0.3, 1))]
    answers = decided(run, "SI x < 0.3 ENTONCES r = 1 SI x <= 0.3 ENTONCES r = 2 POR DEFECTO r = 3", *records)
    assert [answer["r"] for answer in answers] == [1, 2, 3]


@pytest.mark.parametrize("target", ["pmml", "dmn"])
@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("REGLA mala: SI a ENTONCES b SI b ENTONCES a", "cycle"),
        (
            "ESTRATEGIA cercania REGLA mala: SI t es a ENTONCES r es b DISTANCIA t: (a: (1, 0), c: (0, 1))",
            "nearness",
        ),
        ("REGLA mala: SI a ENTONCES r es b SI c ENTONCES r = 1", "mixed kinds"),
        ('REGLA "mala \\u0001": SI a ENTONCES r es b SI c ENTONCES r es d', "character"),
    ],
)
def test_what_cannot_be_expressed_names_the_rule(target, text, words):
    with pytest.raises(ExportError, match=f"(?s)rule mala .*{words}.*export to .*python"):
        export(ruleengine.parse(text), target)


@pytest.mark.parametrize(
    ("strategy", "policy"),
    [
        ("orden", "FIRST"),
        ("unica", "FIRST"),
        ("todas", "COLLECT"),
        ("suma", "COLLECT SUM"),
        ("maximo", "COLLECT MAX"),
        ("minimo", "COLLECT MIN"),
    ],
)
def test_hit_policy_matches_the_strategy(strategy, policy):
    rules = ruleengine.parse(f"ESTRATEGIA {strategy} SI a ENTONCES r = 1 SI b ENTONCES r = 2")
    table = etree.fromstring(export(rules, "dmn").encode()).find("{*}decision/{*}decisionTable")
    assert f"{table.get('hitPolicy')} {table.get('aggregation', '')}".strip() == policy


@pytest.mark.parametrize("name", ["jugar", "loan", "seguro"])
def test_dmn_follows_its_schema_and_declares_what_it_reads(name):
    import SpiffWorkflow

    schema = etree.XMLSchema(file=str(Path(SpiffWorkflow.__file__).parent / "dmn/parser/schema/DMN13.xsd"))
    root = etree.fromstring(export(ruleengine.load(RULESETS / f"{name}.rules"), "dmn").encode())
    schema.assertValid(root)
    assert {link[1:] for link in root.xpath("//@href")} <= set(root.xpath("/*/*/@id"))


def test_spiff_takes_one_decision_from_a_file(cli):
    status, text, _ = cli("export", RULESETS / "jugar.rules", "--to", "dmn", "--dialect", "spiff")
    day = {"ambiente": "soleado", "humedad": "alta", "viento": None}
    assert (status, evaluators.spiff_decides(evaluators.spiff_table(text), day)) == (0, {"jugar": "no"})
    words = "export", RULESETS / "animales.rules", "--to", "dmn", "--dialect", "spiff"
    status, _, message = cli(*words)
    assert status == 2
    assert "--decision" in message
    assert cli(*words, "--decision", "clase")[1].count("<decision ") == 1


@pytest.mark.parametrize("options", [{"dialect": "duckdb"}, {"decision": "nada"}])
def test_bad_dmn_options(options):
    with pytest.raises(RuleError, match="there is no"):
        export(ruleengine.parse("SIEMPRE a"), "dmn", **options)


@pytest.mark.parametrize("target", ["pmml", "dmn"])
def test_a_copy_of_unknown_kind_is_not_taken_for_a_number(target):
    with pytest.raises(ExportError, match="ATTRIBUTE code: text"):
        export(ruleengine.parse("ALWAYS out = [code]"), target)
    assert "string" in export(ruleengine.parse("ATTRIBUTE code: text ALWAYS out = [code]"), target)
