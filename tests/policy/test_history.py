import gzip
import json

import pytest

import ruleengine
from ruleengine.batch.decision_log import DecisionLog, log_lines
from ruleengine.batch.rule_versions import fingerprint
from ruleengine.policy.history import find_decisions

POLICY = "SI edad < {} ENTONCES riesgo es alto\nPOR DEFECTO riesgo es bajo"


def log_decision(path, rules, facts):
    answer = {"conclusions": ruleengine.Engine(rules).run(facts).conclusions, "ruleset": fingerprint(rules)}
    DecisionLog(path).append(log_lines([(facts, answer)]), [rules])


@pytest.fixture
def log(tmp_path):
    path = tmp_path / "log.jsonl"
    for limit, policy in ((25, "P7"), (25, "P77"), (21, "P8"), (21, "P77")):
        log_decision(path, ruleengine.parse(POLICY.format(limit)), {"póliza": policy, "edad": 22})
    return path


def test_a_decision_is_replayed_with_the_rules_of_its_day(log, cli):
    assert "(menos de 25)" in cli("explain", log, "--where", "Poliza=P7")[1]
    assert "riesgo es bajo" in cli("explain", log, "--row", 3)[1]
    _, out, err = cli("explain", log, "--where", "póliza=P77")
    assert ("riesgo es bajo" in out, "2 decisions match" in err, "2, 4" in err) == (True, True, True)
    assert [each.line for each in find_decisions(log, {"póliza": "P77", "riesgo": "alto"})] == [2]
    status, _, err = cli("explain", log, "--where", "póliza=P")
    assert (status, "no decision has póliza=P" in err) == (2, True)


def test_a_rotated_and_packed_log_still_finds_its_rules(log, cli):
    rotated = log.with_name("log.jsonl.1.gz")
    rotated.write_bytes(gzip.compress(log.read_bytes()))
    assert "(menos de 25)" in cli("explain", rotated, "--where", "póliza=P7")[1]


def test_what_was_changed_afterwards_is_refused(log, cli):
    log.write_text(log.read_text("utf-8").replace('"alto"', '"bajo"'), "utf-8")
    assert "do not give the logged conclusions" in cli("explain", log, "--row", 1)[2]
    for kept in (log.parent / "rule-versions").iterdir():
        kept.write_text(POLICY.format(30))
    assert "was changed after it was kept" in cli("explain", log, "--row", 3)[2]


@pytest.mark.parametrize("kept", [1, 5, 30, 60])
def test_a_line_that_a_crash_cut_short_spoils_no_other(log, cli, kept):
    log.write_bytes(log.read_bytes()[:kept])
    log_decision(log, ruleengine.parse(POLICY.format(25)), {"póliza": "P9", "edad": 20})
    assert "edad es 20" in cli("explain", log, "--where", "póliza=P9")[1]


def test_the_kept_rules_hold_their_tables(tmp_path):
    table, rules, log = tmp_path / "iva.csv", tmp_path / "a.rules", tmp_path / "log.jsonl"
    rules.write_text(
        'CADA línea EN líneas TABLA tipo DESDE "iva.csv" SI línea.código = tipo.código ENTONCES línea.iva = tipo.iva',
        "utf-8",
    )
    for order, rate in (("A", 21), ("B", 23)):
        table.write_text(f"código;iva\n007;{rate},5\n", "utf-8")
        log_decision(log, ruleengine.load(rules), {"pedido": {"id": order}, "líneas": [{"código": "007"}]})
    table.unlink()
    assert [each.line for each in find_decisions(log, {"pedido.id": "A"})] == [1]
    assert [
        each.replay().conclusions["líneas"] for each in find_decisions(log, {"líneas.código": "007"})
    ] == [
        [{"iva": 21.5}],
        [{"iva": 23.5}],
    ]


def test_a_log_of_the_last_release_replays(tmp_path, cli):
    rules, log = tmp_path / "iris.rules", tmp_path / "log.jsonl"
    rules.write_text("""ATRIBUTO "Petal.Length": numero
SI "Petal.Length" < 2.5 Y "Sepal.Width" < ["Sepal.Length"] ENTONCES "clase.final" es setosa
POR DEFECTO "clase.final" es otra""")
    entry = {
        "time": "2026-12-01T10:00:00.000+00:00",
        "facts": {"Petal.Length": 1.4, "Sepal.Width": 3, "Sepal.Length": 5, "flor": "F1"},
        "conclusions": {"clase.final": "setosa"},
        "fired": ["R1"],
        "undecided": {},
        "ruleset": "d7c13a34bd3101f5",
    }
    log.write_text(json.dumps(entry, separators=(",", ":")) + "\n")
    assert "es setosa" in cli("explain", rules, log, "--where", "flor=F1")[1]
    assert "give the rules as they were then" in cli("explain", log)[2]
