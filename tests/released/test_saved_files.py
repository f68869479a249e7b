"""Each folder holds files that a release saved, with what that release concluded. Never edit them."""

import csv
import json
from pathlib import Path

import pytest

import ruleengine
from ruleengine.policy.history import decision_at

HERE = Path(__file__).parent
RULESETS = sorted(path for path in HERE.glob("*/*") if path.suffix in (".rules", ".json", ".yaml"))
RULESETS = [path for path in RULESETS if path.stem != "conclusions"]


def name(path):
    return f"{path.parent.name}/{path.name}"


@pytest.mark.parametrize("path", RULESETS, ids=name)
def test_saved_rules_open_whole_and_decide_the_same(path, tmp_path):
    rules = ruleengine.load(path)
    expected = json.loads(path.with_name("conclusions.json").read_text("utf-8"))[path.stem]
    with open(path.with_suffix(".csv"), encoding="utf-8") as file:
        assert [ruleengine.Engine(rules).run(row).conclusions for row in csv.DictReader(file)] == expected
    if path.suffix == ".json":
        rules.save(tmp_path / "again.json")
        assert json.loads((tmp_path / "again.json").read_text("utf-8")) == json.loads(path.read_text("utf-8"))


@pytest.mark.parametrize("log", sorted(HERE.glob("*/*.jsonl")), ids=name)
def test_logged_decisions_replay(log, cli):
    for line, text in enumerate(log.read_text("utf-8").splitlines(), 1):
        assert decision_at(log, line).conclusions == json.loads(text)["conclusions"]
        assert cli("explain", log.with_suffix(".rules"), log, "--row", line)[0] == 0
