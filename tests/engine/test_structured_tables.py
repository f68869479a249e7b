"""Tables of cases with objects and lists give what each case gives as a record."""

import random
import re
import sys
from datetime import datetime, timedelta, timezone

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings

import ruleengine
from ruleengine import Engine, RowError, RuleError
from ruleengine.engine.table import columns, matches, runner
from tests.engine.strategies import seeds
from tests.engine.structured_strategies import case_schema, random_cases, structured_rulesets

ORDERS = Engine(
    ruleengine.parse("""
        CADA línea EN líneas
        TABLA producto:
        | código | iva |
        | a      | 0.1 |
        | b      | 0.2 |

        SI línea.código = producto.código ENTONCES línea.iva = producto.iva
        SI cliente.tipo es mayorista ENTONCES línea.descuento = 10%
        POR DEFECTO línea.descuento = 0
        SIEMPRE línea.importe = línea.precio * (1 - línea.descuento) * (1 + línea.iva)
        SIEMPRE total = suma(línea.importe)
    """)
)


def line(code, price):
    return {"código": code, "precio": price}


def order(*lines, kind="normal"):
    return {"cliente": {"tipo": kind}, "líneas": list(lines)}


def without_nulls(value):
    if isinstance(value, dict):
        return {key: without_nulls(each) for key, each in value.items() if each is not None}
    return [*map(without_nulls, value)] if isinstance(value, list) else value


def assert_as_records(engine, cases, frame, **options):
    decided = engine.run_table(frame, details=True, on_error="mark", allow_missing=True, **options)
    for case, row in zip(cases, decided.to_dicts(), strict=True):
        error, fired, missing = row.pop("_error"), row.pop("_fired"), row.pop("_missing")
        try:
            result = engine.run(case)
        except RuleError as refusal:
            assert re.sub('".*?"', "", error or "").startswith(
                re.sub('".*?"', "", refusal.diagnostics[0].message)
            ), case
            continue
        assert (error, without_nulls(row), fired) == (None, result.conclusions, result.fired), case
        assert set(missing) == {cause for causes in result.undecided.values() for cause in causes}, case


@settings(max_examples=120)
@given(structured_rulesets(), seeds)
def test_random_rulesets_agree_with_records(rules, seed):
    cases = random_cases(rules, seed, 12)
    frame = cases if seed % 4 == 0 else pl.DataFrame(cases, schema=case_schema(rules), strict=False)
    with pytest.MonkeyPatch.context() as patch:
        if seed % 2:
            patch.setattr(matches, "ITEMS_WORTH_TRYING", 0)
            patch.setattr(matches, "MATCHES_AT_ONCE", 4)
            patch.setattr(matches, "GLANCE", 0)
        if seed % 3 == 0:
            patch.setattr(runner, "MOST_ROWS_AT_ONCE", 32)
        assert_as_records(Engine(rules), cases, frame)


@pytest.mark.parametrize("library", [pl.DataFrame, pd.DataFrame, pa.Table.from_pylist])
def test_nested_columns_come_in_and_go_out(library):
    cases = [
        order(line("A", 10), line("b", 20), kind="mayorista"),
        order(),
        order(line("a", 1), line("b", None)),
    ]
    frame = library([*cases, {"cliente": None, "líneas": None}])
    decided = ORDERS.run_table(frame, "missing")
    assert type(decided) is type(frame)
    assert pa.table(decided).to_pydict() == {
        "líneas": [
            [{"iva": 0.1, "descuento": 0.1, "importe": 9.9}, {"iva": 0.2, "descuento": 0.1, "importe": 21.6}],
            None,
            [{"iva": 0.1, "descuento": 0, "importe": 1.1}, {"iva": 0.2, "descuento": 0, "importe": None}],
            None,
        ],
        "total": [31.5, 0, None, None],
        "_missing": [[], [], ["líneas[2].precio"], ["líneas"]],
    }


def test_a_table_with_no_rows_has_the_same_types():
    frame = pl.DataFrame([order(line("a", 1))])
    assert (
        ORDERS.run_table(frame.clear(), details=True).schema == ORDERS.run_table(frame, details=True).schema
    )


@pytest.mark.parametrize("library", [pl.DataFrame, pd.DataFrame, pa.table])
@pytest.mark.parametrize("keys", [[7, 7, 9], [9, 7, 7], ["7", "9", "7"]])
def test_two_flat_tables_are_tied_by_a_key(library, keys):
    orders = library({"pedido": [7, 8, 9], "cliente.tipo": ["normal"] * 3})
    lines = library({"Pedido": keys, "código": ["a"] * 3, "precio": [10, 20, 40]})
    decided = pa.table(ORDERS.run_table(orders, lists={"líneas": lines}, key="pedido")).to_pydict()
    own = [[due for key, due in zip(keys, (11, 22, 44), strict=True) if int(key) == n] for n in (7, 8, 9)]
    assert [[item["importe"] for item in items or ()] for items in decided["líneas"]] == own
    assert decided["total"] == [*map(sum, own)]


def test_rows_that_a_key_cannot_tie_are_never_lost():
    lines = pl.DataFrame({"pedido": [1, 2], "código": ["a"] * 2, "precio": [10, 20]})

    def run(keys):
        orders = pl.DataFrame({"pedido": keys, "cliente.tipo": "normal"})
        return ORDERS.run_table(orders, "missing", lists={"líneas": lines}, key="pedido", on_error="mark")

    with pytest.raises(RuleError, match="líneas, row 2: no case has pedido 2"):
        run([1, 3])
    decided = run([1, 2, 2, None])
    assert decided["total"].to_list() == [11, None, None, None]
    assert decided["_error"].str.starts_with("pedido 2 is in more than one row").to_list() == [
        None,
        True,
        True,
        None,
    ]
    assert decided["_missing"][3].to_list() == ["líneas"]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([line("a", 1), line("a", 2), line("a", "x")], r'líneas\[3\].precio is "x"'),
        (line("a", 1), "líneas must be a list of items, not dict"),
        ([line("a", 1), 5], r"líneas\[2\] is a single value"),
    ],
)
def test_a_bad_item_is_named_and_costs_only_its_row(lines, message):
    cases = [order(line("a", 10)), order() | {"líneas": lines}, order(line("b", 10))]
    with pytest.raises(RowError, match=f"row 2: {message}"):
        ORDERS.run_table(pd.DataFrame(cases))
    assert_as_records(ORDERS, cases, cases)


def test_a_field_with_no_column_is_an_error_unless_allowed():
    frame = pl.DataFrame([order({"código": "a"})])
    with pytest.raises(RuleError, match=r"no column for línea\.precio"):
        ORDERS.run_table(frame)
    assert ORDERS.run_table(frame, "missing", allow_missing=True)["_missing"].to_list() == [
        ["líneas[1].precio"]
    ]


@pytest.mark.parametrize("spell", [int, "c{:03}".format])
@pytest.mark.parametrize("width", [5, 300])
def test_keys_and_ranges_find_what_a_scan_finds(spell, width):
    chance = random.Random(width)
    rows = [
        (chance.choice("abc"), low := chance.randrange(300), low + chance.randrange(width))
        for _ in range(200)
    ]
    cells = "\n".join(
        f"| {key} | {spell(low)} | {spell(high)} | {n} |" for n, (key, low, high) in enumerate(rows)
    )
    rules = f"""TABLA z:\n| clave | desde | hasta | n |\n{cells}\n
        ESTRATEGIA todas PARA zonas
        SI k = z.clave Y x >= z.desde Y x < z.hasta ENTONCES zonas = z.n"""
    probes = [(chance.choice("abcd"), chance.randrange(620)) for _ in range(300)]
    frame = pl.DataFrame({"k": [key for key, _ in probes], "x": [spell(x) for _, x in probes]})
    assert Engine(ruleengine.parse(rules)).run_table(frame)["zonas"].to_list() == [
        [n for n, (own, low, high) in enumerate(rows) if own == key and low <= x < high] or None
        for key, x in probes
    ]


@pytest.mark.parametrize("items_worth_trying", [0, 8])
def test_matches_keep_their_order_through_a_list_and_a_table(items_worth_trying, monkeypatch):
    monkeypatch.setattr(matches, "ITEMS_WORTH_TRYING", items_worth_trying)
    rules = """CADA n EN notas CADA cargo EN cargos OPCIONAL n.a\nTABLA fila:\n| k | a |\n| x | u |\n| y | v |\n| z | u |\n
        SI (n.a = fila.a O n.v > 5) Y n.v > 0 Y fila.k != w ENTONCES NUEVO cargo(k = fila.k, v = n.v)"""
    cases = [{"notas": [{"a": "u", "v": 1}, {"a": None, "v": 9}, {"a": "v", "v": 2}]}] * 2
    assert_as_records(Engine(ruleengine.parse(rules)), cases, cases)


def test_a_sum_of_many_items_is_exact():
    cents = [
        [random.Random(n * size).randrange(-20_000, 90_000) for n in range(size)]
        for size in (1, 7, 1000, 30_000)
    ]
    frame = pl.DataFrame({"precios": [[each / 100 for each in own] for own in cents]})
    engine = Engine(ruleengine.parse("CADA precio EN precios SIEMPRE total = suma(precio)"))
    assert engine.run_table(frame)["total"].to_list() == [sum(own) / 100 for own in cents]


@pytest.mark.parametrize(("has_arrow", "declared"), [(True, ""), (False, "OBLIGATORIO x.k")])
def test_the_keys_of_a_large_table_are_read_as_any_text(has_arrow, declared, monkeypatch):
    monkeypatch.setattr(columns, "MANY_WORDS", 10)
    cells = "\n".join(f"| Ká{n} | {n} |" for n in range(300))
    rules = (
        f"CADA x EN xs {declared}\nTABLA z:\n| clave | n |\n{cells}\n\nSI x.k = z.clave ENTONCES x.n = z.n"
    )
    keys = [*(f"Ká{n}" for n in range(310)), "ka7", " KA8 ", None, ""]
    cases, engine = [{"xs": [{"k": key}] * 2} for key in keys] + [{"xs": []}], Engine(ruleengine.parse(rules))
    if not has_arrow:
        monkeypatch.delitem(sys.modules, "pyarrow")
    for _ in range(2):
        assert_as_records(engine, cases, pl.DataFrame(cases))


def test_too_many_matches_cost_only_their_case():
    engine = Engine(
        ruleengine.parse("""CADA a EN xs CADA b EN xs
            SIEMPRE a.iguales = cuenta(b DONDE b.k = a.k) SIEMPRE pares = suma(a.iguales)""")
    )
    cases = [
        {"xs": [{"k": n // 2} for n in range(20_000)]},
        {"xs": [{"k": 1}] * 3200},
        {"xs": [{"k": 1}] * 3},
    ]
    decided = engine.run_table(pl.DataFrame(cases), on_error="mark")
    assert decided["pares"].to_list() == [40_000, None, 9]
    assert "limit of 10,000,000 matches" in decided["_error"][1]


@pytest.mark.parametrize("declared", ["", "ATRIBUTO a: instante ATRIBUTO b: instante"])
def test_instants_are_read_as_a_record_reads_them(declared):
    engine = Engine(ruleengine.parse(f"{declared} SI a > b ENTONCES r es tarde POR DEFECTO r es bien"))
    days, clocks = ["2024-01-31", "31/01/2024", "1900-02-28", "2024-02-30", "01/02/2024", "1000-01-01"], [
        "", " 00:00", " 09:00", "T18:00:07", "T18:00:07.25", " 18:00:07.2509", "T17:00Z", "T18:00+01:00",
        " 11:15:07.5-05:45", "T18:00+01:07", " 6:00 pm", " 24:00",
    ]  # fmt: skip
    chance = random.Random(0)
    cases = [
        {name: day + chance.choice(clocks) for name in "ab"}
        for day in chance.choices(days, [9, 2, 2, 1, 1, 1], k=400)
    ]
    assert_as_records(engine, cases, pl.DataFrame(cases))


@pytest.mark.parametrize("table", [list, pd.DataFrame])
@pytest.mark.parametrize("after_parquet", [False, True])
def test_timestamps_with_offsets_compare_by_their_moment(table, after_parquet, monkeypatch):
    monkeypatch.setenv("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1" if after_parquet else "0")
    engine = Engine(ruleengine.parse("SI a > b ENTONCES r es tarde POR DEFECTO r es bien"))
    india, utc = timezone(timedelta(hours=5.5)), timezone(timedelta())
    cases = [
        {"a": datetime(2024, 1, 1, hour, tzinfo=india), "b": datetime(2024, 1, 1, 9, tzinfo=utc)}
        for hour in (12, 15)
    ]
    assert list(engine.run_table(table(cases))["r"]) == ["bien", "tarde"]


def test_an_arrow_column_keeps_the_clock_of_its_offset():
    india = timezone(timedelta(hours=5.5))
    table = pa.table({"a": [datetime(2024, 1, 1, hour, tzinfo=india) for hour in (19, 21)]})
    decided = Engine(ruleengine.parse("SI hora(a) > 20:00 ENTONCES noche")).run_table(table)
    assert decided.to_pydict() == {"noche": [None, True]}


@pytest.mark.parametrize("zone", [None, "Europe/Madrid"])
@pytest.mark.parametrize("library", [pl.DataFrame.clone, pl.DataFrame.to_arrow, pl.DataFrame.to_pandas])
def test_timestamps_keep_their_moment_and_their_own_clock(zone, library):
    engine = Engine(
        ruleengine.parse("ATRIBUTO a: instante SIEMPRE copia = [a] SIEMPRE h = hora(a) SIEMPRE d = fecha(a)")
    )
    moments = [datetime(1969, 12, 31, 23, 30, 0, 5000), datetime(2024, 7, 1, 0, 30), None]
    frame = pl.DataFrame({"a": moments}).with_columns(pl.col("a").dt.replace_time_zone(zone))
    decided = pl.DataFrame(pa.table(engine.run_table(library(frame))))
    assert decided["copia"].to_list() == frame["a"].to_list()
    assert decided["h"].to_list() == [moment and moment.time() for moment in moments]
    assert decided["d"].cast(pl.Date).to_list() == [moment and moment.date() for moment in moments]
