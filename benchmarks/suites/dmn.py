"""An imported DMN table against SpiffWorkflow on the same model."""

from __future__ import annotations

import random
from collections.abc import Iterator
from types import SimpleNamespace

import ruleengine
from benchmarks.harness import Figures, duration, race, times
from ruleengine.data.source import Upload
from ruleengine.importers import import_rules

CASES = 200
ZONES = ("north", "south", "east", "west")


def model(bands: int) -> bytes:
    """A tariff by age and zone. Its cells mean the same in FEEL and in SpiffWorkflow's Python."""
    columns = [("age", "number"), ("zone", "string")]
    rows = [(f"&lt; {100 * (band + 1) / bands}", f'"{zone}"') for band in range(bands) for zone in ZONES]
    inputs = "".join(
        f'<input id="{name}" label="{name}"><inputExpression typeRef="{kind}"><text>{name}</text></inputExpression></input>'
        for name, kind in columns
    )
    rules = "".join(
        f'<rule id="r{at}">'
        + "".join(
            f'<inputEntry id="r{at}.{n}"><text>{cell}</text></inputEntry>' for n, cell in enumerate(row)
        )
        + f'<outputEntry id="r{at}.o"><text>{100 + at}</text></outputEntry></rule>'
        for at, row in enumerate(rows)
    )
    return (
        '<definitions xmlns="https://www.omg.org/spec/DMN/20191111/MODEL/" name="tariff" namespace="urn:tariff">'
        f'<decision id="fee" name="fee"><decisionTable id="table" hitPolicy="FIRST">{inputs}'
        f'<output id="out" name="fee" typeRef="number"/>{rules}</decisionTable></decision></definitions>'
    ).encode()


def _race(bands: int) -> list[str]:
    from lxml import etree
    from SpiffWorkflow.bpmn.script_engine import PythonScriptEngine
    from SpiffWorkflow.dmn.parser.BpmnDmnParser import BpmnDmnParser

    document, chance, parser = model(bands), random.Random(0), BpmnDmnParser()
    cases = [{"age": chance.randrange(100), "zone": chance.choice(ZONES)} for _ in range(CASES)]
    engine = ruleengine.Engine(import_rules(Upload("tariff.dmn", document)))
    parser.add_dmn_xml(etree.fromstring(document))
    table, workflow = parser.get_engine("fee", None), SimpleNamespace(script_engine=PythonScriptEngine())

    def ours() -> list[object]:
        return [engine.run(case).conclusions for case in cases]

    def theirs() -> list[object]:
        return [table.result(SimpleNamespace(data=case, workflow=workflow)) for case in cases]

    assert ours() == theirs()
    own, peer = race(ours, theirs)
    return [
        f"{bands * len(ZONES)} rows",
        duration(own / CASES),
        duration(peer / CASES),
        times(peer / own),
        "20×",
    ]


def run() -> Iterator[Figures]:
    yield Figures(
        "An imported DMN model",
        f"One `FIRST` table, imported and run on {CASES} records one at a time, best of five. SpiffWorkflow runs the "
        "same file, and the answers are compared.",
        ["Table", "ruleengine", "SpiffWorkflow", "Faster by", "Target"],
        [_race(5), _race(50)],
    )
