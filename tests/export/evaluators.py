"""Real evaluators of PMML and DMN, and the comparison of their answers with the engine's."""

import atexit
import os
from contextlib import suppress
from datetime import date, time
from functools import cache
from types import SimpleNamespace

from ruleengine import Engine, RuleError
from ruleengine.core.lowering import Core
from ruleengine.data.cells import cell_text
from ruleengine.engine.conversion import convert
from ruleengine.export import export
from ruleengine.export.dmn.dialects import DIALECTS
from ruleengine.export.dmn.document import names_of
from ruleengine.language.values import shown
from ruleengine.plan.model import Empty, Given


@cache
def java():
    from jpmml_evaluator import _classpath
    from jpmml_evaluator.py4j import Py4JBackend
    from py4j.java_gateway import JavaGateway

    quick_start = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xshare:auto"]
    gateway = JavaGateway.launch_gateway(
        classpath=os.pathsep.join(_classpath([])), javaopts=quick_start, die_on_exit=True
    )
    atexit.register(gateway.shutdown)
    return Py4JBackend(gateway)


def score(document, records):
    """What JPMML gives for each record."""
    from jpmml_evaluator import LoadingModelEvaluatorBuilder

    evaluator = LoadingModelEvaluatorBuilder(java()).loadString(document).build()
    return [evaluator.evaluate(dict(record)) for record in records]


def as_given(plan, record):
    """A record as another engine needs it: every input, in its own type. Text stays as it was typed."""
    given = {plan.find(name): value for name, value in record.items()}
    values = {attribute: given.get(attribute) for attribute in plan.accepted if not attribute.is_checked}
    for attribute, value in values.items():
        if not (attribute.kind == "text" and isinstance(value, str)):
            with suppress(RuleError):
                values[attribute] = shown(attribute.kind, convert(attribute, value))
    return values


def plain(value):
    if isinstance(value, list):
        return list(map(plain, value))
    return (
        value.isoformat() if isinstance(value, date | time) else float(value) if type(value) is int else value
    )


def expected(engine, given):
    """Every concluded attribute's final value, or None."""
    try:
        result = engine.run({attribute.name: value for attribute, value in given.items()})
    except RuleError:
        return dict.fromkeys(engine.plan.concluded)
    answers = {}
    for attribute in engine.plan.concluded:
        value = result.conclusions.get(attribute.name)
        if value is None and attribute.name not in result.undecided:
            value = (
                shown(attribute.kind, convert(attribute, given[attribute]))
                if attribute.given is Given.STANDS
                else None
            )
            value = False if value is None and attribute.empty is Empty.FALSE else value
        answers[attribute] = value
    return answers


def run_pmml(rules, plan, rows):
    records = [{attribute.name: plain(value) for attribute, value in row.items()} for row in rows]
    return [
        {each: answer[each.name + "_result" * (each.given is Given.STANDS)] for each in plan.concluded}
        for answer in score(export(rules, "pmml"), records)
    ]


def spiff_table(document):
    from lxml import etree
    from SpiffWorkflow.dmn.parser.BpmnDmnParser import BpmnDmnParser

    parser = BpmnDmnParser()
    parser.add_dmn_xml(etree.fromstring(document.encode()))
    return parser.get_engine(next(iter(parser.dmn_parsers)), None)


def spiff_decides(table, data):
    from SpiffWorkflow.bpmn.script_engine import PythonScriptEngine

    workflow = SimpleNamespace(script_engine=PythonScriptEngine())
    return table.result(SimpleNamespace(data=data, workflow=workflow))


def _run_dmn(plan, dialect, rows, decide):
    inputs, results = names_of(Core(plan), DIALECTS[dialect]())
    answers = decide(results, [{inputs[each]: value for each, value in row.items()} for row in rows])
    return [{each.attribute: data[name] for name, each in results.items()} for data in answers]


def run_spiff(rules, plan, rows):
    def decide(names, records):
        records = [{name: plain(value) for name, value in record.items()} for record in records]
        for name in names:
            table = spiff_table(export(rules, "dmn", dialect="spiff", decision=name))
            for data in records:
                data.update(spiff_decides(table, data))
        return records

    return _run_dmn(plan, "spiff", rows, decide)


def run_kie(kie, rules, plan, rows):
    document = export(rules, "dmn")
    assert kie.errors(document) == [], str(rules)
    return _run_dmn(
        plan, "feel", rows, lambda found, records: [kie.decide(document, each) for each in records]
    )


def assert_agrees(run, rules, records):
    """Gives the answers, by attribute name."""
    engine = Engine(rules)
    rows = [as_given(engine.plan, record) for record in records]
    answers = run(rules, engine.plan, rows)
    for row, answer in zip(rows, answers, strict=True):
        wanted = expected(engine, row)
        if run is run_pmml:
            wanted |= {
                each: "; ".join(map(cell_text, value))
                for each, value in wanted.items()
                if each.is_list and value
            }
        got = {
            each.name: (plain(value) or None) if each.is_list else plain(value)
            for each, value in answer.items()
        }
        assert got == {each.name: plain(value) for each, value in wanted.items()}, (
            f"{ {each.name: value for each, value in row.items()} }\n{str(rules)[:3000]}"
        )
    return [{each.name: value for each, value in answer.items()} for answer in answers]
