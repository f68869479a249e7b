import math
import pickle
import random
from concurrent.futures import ThreadPoolExecutor
from datetime import date

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import ruleengine
from ruleengine import Engine, RowError, RuleError
from tests.engine.paths import decide_all

ENGINE = Engine(
    ruleengine.parse("""
        ESTRATEGIA todas PARA avisos
        SI edad < 25 ENTONCES riesgo es alto Y joven Y avisos es novel Y vence = 2024-01-31 + edad
        POR DEFECTO riesgo es bajo
        SI riesgo es alto ENTONCES prima = 9000 / edad
        POR DEFECTO prima = 300
    """)
)


def test_pandas_keeps_its_index_and_gets_its_own_types():
    frame = pd.DataFrame({"edad": [20, 40, None, 0]}, index=[7, 3, 3, 1])
    decided = ENGINE.run_table(frame, details=True)
    assert decided.index.tolist() == [7, 3, 3, 1]
    assert decided["riesgo"].fillna("").tolist() == ["alto", "bajo", "", "alto"]
    assert decided["prima"].fillna(-1).tolist() == [450, 300, -1, -1]
    assert decided["joven"].fillna(False).tolist() == [True, False, False, True]
    assert decided["vence"].iloc[0] == pd.Timestamp(2024, 2, 20)
    assert decided["avisos"].tolist() == [["novel"], None, None, ["novel"]]
    assert decided["_fired"].tolist() == [["R1", "R3"], ["R2", "R4"], [], ["R1"]]
    assert decided["_missing"].tolist() == [[], [], ["edad"], ["undefined arithmetic in rule R3"]]


@pytest.mark.parametrize("library", [pl.DataFrame, pl.LazyFrame, pd.DataFrame, pa.table, pa.record_batch])
@pytest.mark.parametrize("ages", [[], [20.0]])
def test_the_same_kind_of_table_comes_out(library, ages):
    frame = library({"edad": np.array(ages)})
    decided = ENGINE.run_table(frame, details=True)
    assert type(decided) is type(frame)
    assert pl.DataFrame(pa.table(decided.collect() if library is pl.LazyFrame else decided)).shape == (
        len(ages),
        7,
    )


@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical, pl.Int64, pl.Null])
@pytest.mark.parametrize("rows", [0, 3])
def test_a_column_with_no_values(dtype, rows):
    engine = Engine(ruleengine.parse("OPCIONAL * SI a es x O b = [c] ENTONCES r = 1 POR DEFECTO r = 2"))
    frame = pl.DataFrame({name: pl.Series([None] * rows, dtype=dtype) for name in "abc"})
    assert engine.run_table(frame)["r"].to_list() == [2] * rows


def test_a_missing_column_is_an_error_unless_allowed():
    frame = pl.DataFrame({"otra": [1]})
    with pytest.raises(RuleError, match="no column for edad"):
        ENGINE.run_table(frame)
    assert ENGINE.run_table(frame, "missing", allow_missing=True)["_missing"].to_list() == [["edad"]]


def test_a_bad_row_is_named_or_marked():
    frame = pl.DataFrame({"edad": ["20", "veinte", "40", "x"]})
    with pytest.raises(RowError, match=r'row 2: edad is "veinte"') as refusal:
        ENGINE.run_table(frame)
    assert pickle.loads(pickle.dumps(refusal.value)).row == 1
    marked = ENGINE.run_table(frame, on_error="mark")
    assert marked["riesgo"].to_list() == ["alto", None, "bajo", None]
    assert marked["_error"].is_null().to_list() == [True, False, True, False]


def test_mixed_kinds_keep_their_values_where_the_table_can_hold_them():
    engine = Engine(
        ruleengine.parse(
            "SI n = 1 ENTONCES r es alto SI n = 2 ENTONCES r = n / 2 SI n = 3 ENTONCES r SI n = 4 ENTONCES r = 2024-01-31"
        )
    )
    columns = {"n": [1, 2, 3, 4, 5]}
    found = engine.run_table(pd.DataFrame(columns))["r"].tolist()
    assert list(map(repr, found)) == list(map(repr, ["alto", 1, True, date(2024, 1, 31), None]))
    assert engine.run_table(pl.DataFrame(columns))["r"].to_list() == ["alto", "1", "true", "2024-01-31", None]


@pytest.mark.parametrize("spread", ["even", "skewed", "extreme"])
def test_many_thresholds_are_exact_on_and_beside_each(spread):
    chance = random.Random(spread)
    draw = {
        "even": lambda: round(chance.uniform(-50, 50), 1),
        "skewed": lambda: 10 ** chance.uniform(-9, 9),
        "extreme": lambda: chance.choice([-1, 1]) * 1.7e308 * chance.random(),
    }[spread]
    tests = [(chance.choice(["<", "<=", ">", ">=", "==", "!="]), draw()) for _ in range(300)]
    rules = "OPCIONAL x STRATEGY sum " + " ".join(
        f"IF x {r} {t!r} THEN total = {n}" for n, (r, t) in enumerate(tests)
    )
    values = [math.nextafter(t, toward) for _, t in tests for toward in (-math.inf, t, math.inf)]
    checks = [compile(f"x {relation} {bound!r}", "", "eval") for relation, bound in tests]
    expected = [sum(n for n, check in enumerate(checks) if eval(check, {"x": x})) for x in values]
    assert [found["total"] for found in decide_all(rules, {"x": [*values, None]})] == [*expected, 0]


def test_many_words_in_a_long_list():
    rules = (
        " ".join(f"SI w es p{n} ENTONCES r = {n}" for n in range(0, 3000, 2))
        + " SI w no es p1 ENTONCES r = -1"
    )
    decided = decide_all(rules, {"w": [f"P{n}" for n in range(3000)] * 2 + [None]})
    assert [found.get("r") for found in decided[:3000]] == [
        n if n % 2 == 0 else None if n == 1 else -1 for n in range(3000)
    ]


def test_a_chain_a_thousand_attributes_deep():
    rules = " ".join(f"SI a{n} > 0 ENTONCES a{n + 1} = a{n} + 1" for n in reversed(range(1000)))
    assert [found.get("a1000") for found in decide_all(rules, {"a0": [1, None]})] == [1001, None]
    engine = Engine(ruleengine.parse(rules))
    assert engine.run({}).undecided["a1000"] == ("a0",)
    assert "a0 es 1" in str(engine.run({"a0": 1}).why("a1000"))


def test_an_inspection_tells_where_rules_held_and_fired():
    engine = Engine(
        ruleengine.parse("SI n * 1 > 1 ENTONCES r es a SI n * 1 > 0 ENTONCES r es b POR DEFECTO r es c")
    )
    inspection = engine.inspect_table(pl.DataFrame({"n": [2, 1, 0, None]}))
    assert inspection.held(1).tolist() == [True, True, False, False]
    assert inspection.fired(1).tolist() == [False, True, False, False]
    assert inspection.winner("r").tolist() == [0, 1, 2, -1]
    assert inspection.values("R").to_list() == ["a", "b", "c", None]
    assert inspection.undecided("r").tolist() == [False, False, False, True]


def test_an_engine_can_be_pickled_and_shared_between_threads():
    engine = pickle.loads(pickle.dumps(ENGINE))
    with ThreadPoolExecutor(8) as pool:
        records = list(pool.map(lambda age: engine.run({"edad": age}).conclusions["prima"], [20, 40] * 500))
        tables = list(pool.map(lambda age: engine.run_table({"edad": [age]})["prima"][0], [20, 40] * 20))
    assert (records, tables) == ([450, 300] * 500, [450, 300] * 20)
    assert pickle.loads(pickle.dumps(engine.run({"edad": 20}))).fired == ["R1", "R3"]


def test_a_table_of_several_chunks_agrees_with_numpy():
    chance = np.random.default_rng(0)
    x, word = (
        chance.integers(10, size=300_000),
        np.array(["a", "b", "C", ""])[chance.integers(4, size=300_000)],
    )
    word[123_457] = "A"
    engine = Engine(
        ruleengine.parse(
            "OPCIONAL w SI x < 2 ENTONCES r = 1 SI x < 7 Y w es a ENTONCES r = 2 SI w es c ENTONCES r = 3"
        )
    )
    expected = np.select([x < 2, (x < 7) & np.isin(word, ["a", "A"]), word == "C"], [1, 2, 3], np.nan)
    np.testing.assert_array_equal(
        engine.run_table(pl.DataFrame({"x": x, "w": word}))["r"].to_numpy(), expected
    )


@pytest.mark.parametrize("library", [pl.DataFrame, pd.DataFrame, pa.table])
@pytest.mark.parametrize("also", ["", "IF id contains zz THEN r = 4", "IF id is known THEN copy = [id]"])
def test_identifiers_match_as_single_texts_do(library, also):
    engine = Engine(
        ruleengine.parse(f"""OPTIONAL id IF id is k7 THEN r = 1 IF id is "Ávila 2" THEN r = 2 {also}
            IF id is unknown THEN r = 3 DEFAULT r = 0""")
    )
    odd = ["K7", " k7", "k7\t", "k7\x1f", "ｋ７", "avila 2", "ÁVILA 2", "", " ", None, "k70", "aZZ"]
    ids = [*odd, *(f"c{n}" for n in range(5000)), *odd]
    decided = pl.DataFrame(pa.table(engine.run_table(library({"id": ids})))).to_dicts()
    assert [row["r"] for row in decided[-12:]] == [1, 1, 1, 1, 1, 2, 2, 3, 3, 3, 0, 4 if "zz" in also else 0]
    assert [row.get("copy") for row in decided] == [
        engine.run({"id": id}).conclusions.get("copy") for id in ids
    ]


@pytest.mark.parametrize("library", [pl.DataFrame, pd.DataFrame, pa.table])
def test_types_and_marks_do_not_depend_on_the_chunks(library, monkeypatch):
    rules = "ATTRIBUTE w: (a, b, rare) IF n > 150 THEN copy = [w] AND flag IF n < 3 THEN half = n / 2"
    frame = library(
        {"n": np.array([*range(199), math.nan]), "w": ["a", "b"] * 98 + ["rare", "bad", None, "a"]}
    )
    whole = Engine(ruleengine.parse(rules)).run_table(frame, details=True, on_error="mark")
    monkeypatch.setattr("ruleengine.engine.table.runner.MOST_ROWS_AT_ONCE", 64)
    monkeypatch.setattr("ruleengine.engine.table.distinct.SAMPLED_ROWS", 10)
    chunked = Engine(ruleengine.parse(rules)).run_table(frame, details=True, on_error="mark")
    assert chunked.equals(whole)
    last = pa.table(chunked).slice(195).to_pydict()
    assert last["copy"] == ["b", "rare", None, None, None]
    assert last["_missing"] == [[], [], None, ["w"], ["n"]]


@pytest.mark.parametrize("bounds", [(0, 100), (10, 10), (30, 60), (2**60, 2**61)])
def test_a_declared_range_is_checked_on_and_beside_its_ends(bounds):
    low, high = bounds
    steps = " ".join(f"IF x < {cut} THEN r = {cut}" for cut in range(10, 90, 5))
    engine = Engine(ruleengine.parse(f"ATTRIBUTE x: number BETWEEN {low} AND {high} {steps} DEFAULT r = 0"))
    points = (low, high, 20, 45, 1e300)
    for x in (math.nextafter(point, toward) for point in points for toward in (-math.inf, point, math.inf)):
        if low <= x <= high:
            assert engine.run({"x": x}).conclusions["r"] == next((c for c in range(10, 90, 5) if x < c), 0)
        else:
            with pytest.raises(RuleError, match="is not between"):
                engine.run({"x": x})


@pytest.mark.parametrize("weight", ["infinito", "1.7e308"])
def test_the_heaviest_votes_add_up(weight):
    rules = f"""ESTRATEGIA voto SI y > 1 ENTONCES c es b CON peso = 1e9
        SI x > 1 ENTONCES c es a CON peso = {weight} SI x > 2 ENTONCES c es a CON peso = {weight}
        SI x > 3 ENTONCES c es b CON peso = -{weight}"""
    assert [found["c"] for found in decide_all(rules, {"x": [0, 2, 3, 4], "y": [2] * 4})] == [*"baaa"]


LEARNED = """SI x < 1 ENTONCES c es a CON decididos = 8, acertados = 7
    POR DEFECTO c es b CON decididos = 3, acertados = 2 SI x < 5 ENTONCES poco"""


def test_probabilities_get_a_column_for_each_class():
    engine, frame = Engine(ruleengine.parse(LEARNED)), pl.DataFrame({"x": [0, 9, None]})
    assert engine.run_table(frame, probabilities=["C"]).drop("c", "poco").to_dict(as_series=False) == {
        "P(c=a)": [0.8, 0.4, None],
        "P(c=b)": [0.2, 0.6, None],
    }
    assert engine.run_table(frame, probabilities=True).columns[-2:] == ["P(poco=false)", "P(poco=true)"]
    classes, chances = engine.inspect_table(frame).probabilities("c")
    assert classes == ["a", "b"]
    np.testing.assert_array_equal(chances, [[0.8, 0.2], [0.4, 0.6], [np.nan, np.nan]])


def test_an_observed_sum_with_only_updates_starts_from_zero():
    rules = "OBSERVADO t ESTRATEGIA suma PARA t SI x > 1 ENTONCES t = t + 1"
    assert decide_all(rules, {"x": [0, 2, 2], "t": [None, None, 5]}) == [{"t": 0}, {"t": 1}, {"t": 6}]


@pytest.mark.parametrize("relation", ["<", "<=", ">", ">=", "=", "!="])
def test_arithmetic_beside_a_bound_is_rounded_as_for_a_record(relation):
    rules = f"SI abs(a - b) + 2 * c {relation} 0.3 ENTONCES r = a + b + c POR DEFECTO r = 0"
    amounts = [0, 0.1, 0.2, 0.3, 100, 100.1, 100.3, 1e15, 0.3 + 1e-13, None]
    rows = [(a, b, c) for a in amounts for b in amounts for c in (0, 0.1, 0.05)]
    for extreme in ([], [(1e308, -1e308, 0)]):
        decided = decide_all(
            rules,
            dict(zip("abc", map(np.array, zip(*np.array(rows + extreme, float), strict=True)), strict=True)),
        )
        assert {bool(found.get("r")) for found in decided} == {True, False}


def test_a_long_list_of_formulas_drops_the_rows_that_it_has_decided():
    rules = " ".join(f"SI x * 2 < y + {n} ENTONCES r = {n}" for n in range(400))
    decided = decide_all(rules, {"x": [*range(0, 250, 3), None], "y": [1] * 85})
    assert [found.get("r") for found in decided] == [
        *(2 * x if x < 200 else None for x in range(0, 250, 3)),
        None,
    ]
