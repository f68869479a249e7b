import os
import random
import subprocess
import sys
from datetime import date, datetime
from pathlib import Path

import polars as pl
import pyarrow as pa
import pytest

import ruleengine
from ruleengine import Engine, RuleError, mine, spark
from tests.public_names import run_example
from tests.spark.session import shared_session

pytestmark = pytest.mark.xdist_group("spark")
ROOT = Path(__file__).parents[2]


def on_spark(columns, partitions=2):
    table = columns.to_arrow() if isinstance(columns, pl.DataFrame) else pa.table(columns)
    return shared_session().createDataFrame(table).repartition(partitions)


def baskets(count=400):
    """Sorted, so that a frame's own partitions would be unlike each other."""
    chance = random.Random(0)
    made = [[f"i{item}" for item in range(12) if chance.random() < 0.7 - item / 20] for _ in range(count)]
    return [*sorted(made), [], None, ["i0", "i0", None, " "]]


def test_every_kind_of_conclusion_is_as_in_the_engine():
    rules = ruleengine.load(ROOT / "rulesets" / "seguro.rules")
    table = (
        pl.read_csv(ROOT / "rulesets" / "seguro.csv").with_row_index("a.`row`").cast({pl.UInt32: pl.Int64})
    )
    wanted = {"details": True, "reasons": True}
    decided = pl.from_arrow(spark.run(rules, on_spark(table), **wanted).toArrow()).sort("a.`row`")
    assert decided.equals(table.hstack(Engine(rules).run_table(table, **wanted)))


def test_a_label_column_is_kept_apart():
    rules = ruleengine.parse("SI x > 1 ENTONCES clase es b\nPOR DEFECTO clase es a")
    frame = on_spark({"x": [2], "Clase": ["z"], "clase_given": ["y"]})
    assert spark.run(rules, frame).first().asDict() == {
        "x": 2,
        "Clase_given_given": "z",
        "clase_given": "y",
        "clase": "b",
    }
    assert spark.run(rules, frame, keep=[]).columns == ["clase"]


def test_rules_that_read_nothing_decide_every_row():
    decided = spark.run(ruleengine.parse("POR DEFECTO prima = 300"), on_spark({"x": [1, 2, 3]}), keep=[])
    assert [row.prima for row in decided.collect()] == [300] * 3


def test_a_conclusion_of_mixed_kinds_is_text():
    rules = ruleengine.parse("SIEMPRE copia = [a]")
    rows = spark.run(rules, on_spark({"a": ["1.50", "x", None]}), keep=[]).collect()
    assert sorted(str(row.copia) for row in rows) == ["1.5", "None", "x"]


@pytest.mark.parametrize(
    ("zone", "day"), [("GMT+8", 2), ("UTC-3", 1), ("+05:30", 2), ("Asia/Tokyo", 2), ("Z", 1)]
)
def test_a_timestamp_has_its_day_in_the_zone_of_the_session(zone, day):
    session = on_spark({"a": [1]}).sparkSession
    before = session.conf.get("spark.sql.session.timeZone")
    session.conf.set("spark.sql.session.timeZone", zone)
    try:
        frame = session.sql("select timestamp'2024-01-01 20:00:00Z' as t")
        decided = spark.run(ruleengine.parse("SIEMPRE d = dia(t)"), frame)
        assert decided.select("d").first().d == day
    finally:
        session.conf.set("spark.sql.session.timeZone", before)


def test_each_row_settles_an_open_kind():
    rules = ruleengine.parse("SI a = [b] ENTONCES igual\nSIEMPRE vence = alta + 30\nSIEMPRE hora = [cuando]")
    columns = {
        "a": ["1.0", "x"],
        "b": ["1", "X"],
        "alta": [date(2024, 1, 1), None],
        "cuando": [datetime(2024, 5, 6, 12)] * 2,
    }
    rows = spark.run(rules, on_spark(columns), keep=["a"]).orderBy("a").collect()
    assert list(map(tuple, rows)) == [
        ("1.0", True, date(2024, 1, 31), date(2024, 5, 6)),
        ("x", True, None, date(2024, 5, 6)),
    ]


def test_a_bad_row_stops_the_job_or_is_marked():
    rules, frame = ruleengine.parse("SI edad < 25 ENTONCES joven"), on_spark({"edad": ["20", "veinte"]}, 1)
    with pytest.raises(Exception, match=r"in the row \{'edad': 'veinte'\}.*not a number"):
        spark.run(rules, frame).collect()
    good, bad = spark.run(rules, frame, on_error="mark").orderBy("edad").collect()
    assert (good.joven, good._error, bad.joven) == (True, None, None)
    assert "veinte" in bad._error


def test_mistakes_are_found_before_any_job_runs():
    rules, frame = ruleengine.parse("SI edad < 25 ENTONCES joven"), on_spark({"edda": [1]})
    for call, words in [
        (lambda: spark.run(rules, frame), "edda"),
        (lambda: spark.run(rules, frame, keep=["eda"]), "did you mean edda"),
        (lambda: spark.run(rules, pl.DataFrame()), "Spark data frame"),
        (lambda: spark.frequent_itemsets(frame, 0.5), "collect_set"),
        (lambda: spark.frequent_itemsets(frame), "no minimum support"),
        (lambda: spark.frequent_itemsets(frame, 5), "5% is 0.05"),
        (lambda: spark.frequent_itemsets(on_spark({"a": [[1]], "b": [[1]]}), 0.5), "a or b"),
    ]:
        with pytest.raises(RuleError, match=words):
            call()


@pytest.mark.parametrize("parts", [None, 3])
@pytest.mark.parametrize(
    "options", [{"min_support": 0.07}, {"min_count": 45, "kind": "maximal", "max_length": 3}]
)
def test_itemsets_are_the_local_ones_in_their_order(options, parts):
    found = spark.frequent_itemsets(on_spark({"my.items": baskets()}), parts=parts, **options)
    assert list(found) == list(mine.frequent_itemsets(baskets(), **options)) != []


def test_only_what_is_small_comes_to_the_driver(monkeypatch):
    monkeypatch.setattr("ruleengine.spark.mining._MOST_BYTES_GATHERED", 1000)
    for item, method in [("pan", "eclat"), ("pan" * 400, "SON")]:
        found = spark.frequent_itemsets(on_spark({"items": [[item]]}), 1)
        assert (list(found), found.summary.split()[-1]) == ([({item}, 1)], method)


def test_association_rules_are_the_local_ones():
    numbered = [[int(item[1:]) for item in basket] for basket in baskets()[:-2]]
    found = spark.association_rules(on_spark({"items": numbered}), 0.1, 0.6, min_lift=1.05)
    assert str(found.to_ruleset()) == str(
        mine.association_rules(numbered, 0.1, 0.6, min_lift=1.05).to_ruleset()
    )
    assert len(found)


@pytest.mark.parametrize("parts", [None, 1])
def test_no_baskets_give_no_itemsets_and_too_many_are_refused(parts):
    frame = on_spark({"items": [list("abcdefgh")]})
    assert list(spark.frequent_itemsets(frame.limit(0), 0.5, parts=parts)) == []
    with pytest.raises(RuleError, match="the limit is 10"):
        spark.frequent_itemsets(frame, 0.5, limit=10, parts=parts)


CLUSTER_JOB = """
import ruleengine
from benchmarks.local_spark import builder
from ruleengine import spark

session = builder("local-cluster[1,1,512]").config("spark.executor.memory", "512m").getOrCreate()
frame = session.range(100, numPartitions=2).selectExpr("id", "array(id % 2, 7) AS items")
print(spark.run(ruleengine.parse("SI id < 30 ENTONCES bajo"), frame).where("bajo").count())
print(sorted(count for _, count in spark.frequent_itemsets(frame, 0.5, parts=2)))
session.stop()
"""


def test_work_reaches_executors_in_other_processes(tmp_path):
    import pyspark

    # A worker keeps its files under SPARK_HOME.
    for folder in ("bin", "jars", "python"):
        (tmp_path / folder).symlink_to(Path(pyspark.__file__).with_name(folder))
    (tmp_path / "RELEASE").touch()
    settings = {
        "SPARK_HOME": str(tmp_path),
        "SPARK_SCALA_VERSION": "2.13",
        "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1",
    }
    done = subprocess.run(
        [sys.executable, "-c", CLUSTER_JOB],
        cwd=ROOT,
        env=os.environ | settings,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert done.stdout.splitlines() == ["30", "[50, 50, 50, 50, 100]"], done.stderr[-3000:]


@pytest.mark.parametrize("name", ["pedido", "card"])
def test_structs_and_lists_of_structs(name):
    rules, cases = (
        ruleengine.load(ROOT / "rulesets" / f"{name}.rules"),
        pl.read_json(ROOT / "rulesets" / f"{name}.json"),
    )
    if name == "card":
        instants = pl.element().struct.with_fields(pl.field("at").str.to_datetime(time_zone="UTC"))
        cases = cases.with_columns(pl.col("payments").list.eval(instants))
    key = cases.columns[0]
    decided = pl.from_arrow(spark.run(rules, on_spark(cases), keep=[key]).toArrow()).sort(key)
    assert decided.drop(key).to_dicts() == Engine(rules).run_table(cases.sort(key)).to_dicts()


@pytest.mark.parametrize("name", spark.__all__)
def test_the_docstring_example_does_what_it_shows(name, tmp_path):
    shared_session()
    report = run_example(getattr(spark, name), tmp_path)
    assert not report, report
