"""Runs a ruleset's SQL in a database, and compares each row with what the engine says of it."""

import json
from datetime import date, datetime, time

import polars as pl

import ruleengine
from ruleengine import Engine, RuleError
from ruleengine.data.cells import cell_text
from ruleengine.export import export

# By the first letter of a random attribute's name.
DTYPES = {
    "n": pl.Float64,
    "b": pl.Boolean,
    "l": pl.List(pl.String),
    "#": pl.Int64,
    "d": pl.Date,
    "h": pl.Time,
}
DTYPES |= {"i": pl.Datetime("us"), **dict.fromkeys("tmo", pl.String)}


def frame_of(records):
    names = dict.fromkeys(name for record in records for name in record)
    columns = {name: [record.get(name) for record in records] for name in names}
    return pl.DataFrame({"#": range(len(records)), **columns}, strict=False)


def engine_says(engine, record):
    try:
        return engine.run(record).conclusions
    except RuleError:
        return {}


def in_form(value, attribute, database):
    """The engine's value as the database should return it."""
    if isinstance(value, list):
        return [in_form(item, attribute, database) for item in value]
    if isinstance(value, datetime | time) and database.dialect == "sqlite":
        return str(value)
    if isinstance(value, time) and database.dialect == "spark":
        return str(value)
    if value is not None and (
        attribute.kind is None or (isinstance(value, date) and database.dialect == "sqlite")
    ):
        return cell_text(value)
    return value


def decided(database, rules, frame, **options):
    """The conclusions of each row."""
    database.load("t", frame)
    names, rows = database.rows(export(rules, "sql", dialect=database.dialect, table="t", **options))
    concluded = Engine(rules).plan.concluded
    if database.dialect == "sqlite" and "columns" not in options:
        names, *rows = ([*row[len(concluded) :], *row[: len(concluded)]] for row in (names, *rows))
    start = len(names) - len(concluded)
    assert names[start:] == [attribute.name for attribute in concluded]
    assert len(rows) == frame.height
    return [
        {
            attribute.name: json.loads(cell) if attribute.is_list and database.dialect == "sqlite" else cell
            for attribute, cell in zip(concluded, row[start:], strict=True)
            if cell is not None
        }
        for row in sorted(rows, key=lambda row: row[names.index("#")])
    ]


def assert_agrees(database, rules, records, **options):
    rules = ruleengine.parse(rules) if isinstance(rules, str) else rules
    frame = records if isinstance(records, pl.DataFrame) else frame_of(records)
    engine = Engine(rules)
    answers = decided(database, rules, frame, **options)
    for record, answer in zip(frame.drop("#").rows(named=True) or [{}] * frame.height, answers, strict=True):
        expected = engine_says(engine, record)
        expected = {
            name: in_form(value, engine.plan.find(name), database) for name, value in expected.items()
        }
        assert answer == expected, f"{record}\n{str(rules)[:3000]}"
    return answers
