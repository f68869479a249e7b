"""SQL reads a table's cells and finds its columns as the engine does."""

import re

import polars as pl
import pytest

import ruleengine
from ruleengine import Engine, RuleError
from ruleengine.export import export
from tests.export import samples
from tests.export.sql_checks import assert_agrees, decided, frame_of

EMPTY = [None, "", "  ", "?", "N/A", "nan", "-"]
NUMBERS = [*EMPTY, "25", " -2.5 ", "+7", "22,5", "0,125", "1234,567", "1.2345", ".5", "1e3", "3,95%", "7.1%"]
GROUPED = ["1.234,5", "1,234.5", "1,234,567", "1.234.567", "12 500", "$5", "-€5.5", "5,5 €"]
DATES = [
    *EMPTY,
    "2024-01-31",
    " 2024-02-29 ",
    "2024-01-31 23:30:00",
    "2024-01-31T23:30:00-05:00",
    "31/01/2024",
    "01/31/2024",
    "03/03/2024",
]
NUMBER, DATE = "ATRIBUTO x: numero SIEMPRE r = [x]", "ATRIBUTO x: fecha SIEMPRE r = [x]"
REFUSED = [
    *(
        (NUMBER, text)
        for text in ("1,250", "1.250", "1_000", "0x10", "inf", "5d", "1,2,3", "5%5", "true", "%")
    ),
    *(
        (DATE, text)
        for text in ("02/01/2024", "today", "epoch", "2024", "2024-02-30", "2024-01-31 x", "45322")
    ),
]


def column(cells, dtype=pl.String):
    return samples.numbered(pl.DataFrame({"x": pl.Series(cells, dtype=dtype)}))


def result(database, rules, frame, **options):
    database.load("t", frame)
    rules = ruleengine.parse(rules) if isinstance(rules, str) else rules
    names, rows = database.rows(export(rules, "sql", dialect=database.dialect, table="t", **options))
    assert len(set(names)) == len(names)
    return [dict(zip(names, row, strict=True)) for row in rows]


def test_text_in_a_column_of_numbers_or_dates(database):
    numbers = NUMBERS + GROUPED * (database.dialect != "sqlite")
    for rules, cells in ((NUMBER, numbers), (DATE, DATES)):
        assert sum(map(bool, assert_agrees(database, rules, column(cells)))) == len(cells) - len(EMPTY)


def test_english_rules_take_a_point_for_decimals(quick_database):
    assert assert_agrees(quick_database, "ATTRIBUTE x: number ALWAYS r = [x]", column(["1.250"])) == [
        {"r": 1.25}
    ]


@pytest.mark.parametrize(("rules", "text"), REFUSED)
def test_text_that_the_engine_refuses_stops_the_query(quick_database, rules, text):
    with pytest.raises(RuleError):
        Engine(ruleengine.parse(rules)).run({"x": text})
    with pytest.raises(Exception, match=re.escape(text)):
        decided(quick_database, ruleengine.parse(rules), column([text]))


@pytest.mark.xdist_group("spark")
def test_spark_without_ansi_mode(spark):
    spark.session.conf.set("spark.sql.ansi.enabled", "false")
    try:
        assert assert_agrees(spark, NUMBER, column(["22,5"])) == [{"r": 22.5}]
        for text in ("2024", "2024-02-30"):
            with pytest.raises(Exception, match=f"x must be a date .* but is {text}"):
                decided(spark, ruleengine.parse(DATE), column([text]))
    finally:
        spark.session.conf.unset("spark.sql.ansi.enabled")


def test_a_short_float_is_the_decimal_that_it_stands_for(database):
    if database.dialect == "sqlite":
        pytest.skip("SQLite has no short floats")
    rules = ruleengine.parse("SI x <= 0.1 ENTONCES poco SI x > 5 ENTONCES mucho SIEMPRE r = [x]")
    assert decided(database, rules, column([0.1, 1.125], pl.Float32)) == [
        {"poco": True, "r": 0.1},
        {"r": 1.125},
    ]


def test_a_whole_number_that_a_float_cannot_hold(quick_database):
    answers = assert_agrees(quick_database, NUMBER, column([2**53, 2**53 + 1, -(2**53) - 2], pl.Int64))
    assert list(map(bool, answers)) == [True, False, True]


def test_a_copy_is_unchanged(database):
    for frame in (column(["08001", "Ávila", "1.10", None]), column([12.5, None], pl.Float64)):
        assert [row["r"] for row in result(database, "SIEMPRE r = [x]", frame)] == frame["x"].to_list()


def test_a_copy_among_numbers_is_a_number_but_no_code(quick_database):
    rules = "SI x es desconocido ENTONCES r = 0 POR DEFECTO r = [x]"
    assert assert_agrees(quick_database, rules, column(["2,5", None])) == [{"r": 2.5}, {"r": 0}]
    with pytest.raises(Exception, match="may be a code: 08001"):
        result(quick_database, rules, column(["08001"]))


def test_instants_where_the_kind_is_open(database):
    pairs = [
        ("2024-01-31 18:00", "2024-01-31T09:00:30"),
        ("2024-01-31 09:00:30.5", "2024-01-31 09:00:30"),
        ("2024-01-31T10:00:00+02:00", "2024-01-31T09:00:00Z"),
        ("2024-01-31 18:00", "2024-01-31"),
    ]
    answers = assert_agrees(database, "SI a > [b] ENTONCES tarde", [{"a": a, "b": b} for a, b in pairs])
    assert list(map(bool, answers)) == [True, True, False, False]


def test_codes_and_words_for_no_data(quick_database):
    rules = 'SI x es "08001" ENTONCES r es a SI x es "28004" ENTONCES r es b POR DEFECTO r es c SI socio ENTONCES s'
    records = [{"x": x, "socio": "N/A"} for x in ("08001", "28004.0", "NA", "8001", "?")]
    assert [each.get("r") for each in assert_agrees(quick_database, rules, records)] == [
        "a",
        "b",
        "c",
        None,
        None,
    ]


OBSERVED = "OBSERVADO región SI n > 1 ENTONCES región es sur SI región es norte ENTONCES frío"


@pytest.mark.parametrize("name", ["REGIÓN", "Region"])
def test_a_column_that_may_be_absent_is_found_however_it_is_spelled(database, name):
    records = [{"n": 2, name: "norte"}]
    if database.dialect == "postgres":
        with pytest.raises(Exception, match=f"export with --data.*{name}"):
            assert_agrees(database, OBSERVED, records)
    else:
        assert assert_agrees(database, OBSERVED, records) == [{"frío": True}]


def test_a_spelling_that_the_query_does_not_seek_stops_it(database):
    with pytest.raises(Exception, match=r"export with --data.*Régión"):
        assert_agrees(database, OBSERVED, [{"n": 2, "Régión": "norte"}])


def test_a_lone_word_that_names_a_column_stops_the_query(quick_database):
    assert assert_agrees(quick_database, "SIEMPRE prima = base", [{"n": 1}]) == [{"prima": "base"}]
    with pytest.raises(Exception, match="may mean this column: Base"):
        assert_agrees(quick_database, "SIEMPRE prima = base", [{"Base": 400}])


@pytest.mark.parametrize("label", [{}, {"clase": "a"}, {"clase": 7}])
def test_the_name_of_a_label_never_comes_twice(database, label):
    rules = "SI n > 1 ENTONCES clase es b CON soporte = 0.4"
    [row] = result(database, rules, frame_of([{"n": 2, **label}]))
    assert (row["n"], row["clase"]) == (2, "b")
    assert str(row.get("clase_given", row.get("clase:1"))) == str(label.get("clase"))
