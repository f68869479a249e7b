from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import yaml

import ruleengine
from ruleengine import Engine, RuleError

CASES = yaml.safe_load(Path(__file__).with_name("cases.yaml").read_text(encoding="utf-8"))
BAD_RULES = [pytest.param(case, id=case["name"]) for case in CASES if "error" in case]
RUNS = [
    pytest.param(case["rules"], run, id=f"{case['name']} {number}")
    for case in CASES
    for number, run in enumerate(case.get("runs", ()), 1)
]


def assert_refused(action, words):
    with pytest.raises(RuleError) as refusal:
        action()
    assert [word for word in words if word.lower() not in str(refusal.value).lower()] == [], refusal.value


@pytest.mark.parametrize("case", BAD_RULES)
def test_bad_rules_do_not_load(case):
    assert_refused(lambda: ruleengine.parse(case["rules"]), case["error"])


@pytest.mark.parametrize(("text", "run"), RUNS)
def test_record(text, run):
    engine = Engine(ruleengine.parse(text))
    if "error" in run:
        return assert_refused(lambda: engine.run(run["given"]), run["error"])
    result = engine.run(run["given"])
    assert result.conclusions == run["expect"]
    assert set(result.undecided) == set(run.get("undecided", ()))
    assert all(result.undecided.values())
    assert result.fired == run.get("fired", result.fired)


@pytest.mark.parametrize("library", [pl.DataFrame, pd.DataFrame, pa.table], ids=["polars", "pandas", "arrow"])
@pytest.mark.parametrize(("text", "run"), RUNS)
def test_table(text, run, library):
    engine = Engine(ruleengine.parse(text))
    frame = library({"#": [0, 1], **{name: [value] * 2 for name, value in run["given"].items()}})
    if "error" in run:
        return assert_refused(lambda: engine.run_table(frame, allow_missing=True), run["error"])
    decided = engine.run_table(frame, details=True, allow_missing=True)
    assert type(decided) is type(frame)
    row = pl.DataFrame(pa.table(decided)).row(1, named=True)
    fired, missing = row.pop("_fired"), row.pop("_missing")
    assert {name: str(value).removesuffix(".0") for name, value in row.items() if value is not None} == {
        name: str(value) for name, value in run["expect"].items()
    }
    assert bool(missing) == ("undecided" in run)
    assert fired == run.get("fired", fired)
