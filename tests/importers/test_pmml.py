"""Imported PMML gives what JPMML gives."""

import itertools
import math
import random

import pytest

import ruleengine
from ruleengine import Engine, RuleError
from ruleengine.data.source import Upload
from ruleengine.export import export
from ruleengine.importers import import_rules
from tests.export.evaluators import score
from tests.export.samples import learned, training_table

with_java = pytest.mark.xdist_group("pmml")
RECORDS = [{"x": x, "t": t} for x, t in itertools.product([None, 0.0, 1.0, 2.0], [None, "a", "b c", "d"])]


def document(tag, body, options="", x_type="double", x_options=""):
    return f"""<PMML xmlns="http://www.dmg.org/PMML-4_4" version="4.4"><Header/><DataDictionary>
        <DataField name="x" optype="continuous" dataType="{x_type}"/>
        <DataField name="t" optype="categorical" dataType="string"/>
        <DataField name="y" optype="categorical" dataType="string"/></DataDictionary>
        <{tag} functionName="classification" {options}><MiningSchema><MiningField name="x" {x_options}/>
        <MiningField name="t"/><MiningField name="y" usageType="target"/></MiningSchema>{body}</{tag}></PMML>"""


def imported(text):
    return import_rules(Upload("modelo.pmml", text.encode()))


def assert_same(text, records=RECORDS):
    engine = Engine(imported(text))
    ours = [engine.run(record).conclusions.get("y") for record in records]
    assert ours == [answer["y"] for answer in score(text, records)], text


def predicate(chance, depth=2):
    if depth and chance.random() < 0.3:
        word = chance.choice(["and", "or", "xor", "surrogate"])
        parts = predicate(chance, depth - 1) + predicate(chance, depth - 1)
        return f'<CompoundPredicate booleanOperator="{word}">{parts}</CompoundPredicate>'
    relation = chance.choice(
        ["lessThan", "lessOrEqual", "greaterThan", "greaterOrEqual", "equal", "notEqual"]
    )
    membership = chance.choice(["isIn", "isNotIn"])
    return chance.choice(
        [
            *[f'<SimplePredicate field="x" operator="{relation}" value="{chance.randint(0, 2)}"/>'] * 4,
            f'<SimplePredicate field="t" operator="equal" value="{chance.choice("ad")}"/>',
            f'<SimpleSetPredicate field="t" booleanOperator="{membership}">'
            '<Array type="string">a "b c"</Array></SimpleSetPredicate>',
            '<SimplePredicate field="x" operator="isMissing"/>',
            "<True/>",
        ]
    )


def node(chance, name, depth):
    children = "".join(
        node(chance, f"{name}{place}", depth - 1) for place in range(chance.randint(2, 3) if depth else 0)
    )
    test = "<True/>" if name == "n" else predicate(chance, 1)
    return f'<Node id="{name}" score="{name}" defaultChild="{name}1">{test}{children}</Node>'


@with_java
@pytest.mark.parametrize("missing", ["none", "nullPrediction", "lastPrediction", "defaultChild"])
@pytest.mark.parametrize("no_child", ["returnNullPrediction", "returnLastPrediction"])
def test_random_trees(missing, no_child):
    chance = random.Random(missing + no_child)
    options = f'missingValueStrategy="{missing}" noTrueChildStrategy="{no_child}"'
    for replacement in ("", "", "", 'missingValueReplacement="1"'):
        assert_same(document("TreeModel", node(chance, "n", 2), options, x_options=replacement))


@with_java
@pytest.mark.parametrize("criterion", ["firstHit", "weightedMax", "weightedSum"])
def test_random_rule_sets(criterion):
    # Confidence follows weight, since under weightedMax JPMML ranks by the one and the standard by the other.
    chance = random.Random(criterion)
    for _ in range(4):
        rules = [
            f'<SimpleRule id="r{weight}" score="{chance.choice("pqr")}" weight="{weight}" confidence="{weight / 16}">'
            f"{predicate(chance)}</SimpleRule>"
            for weight in chance.sample([1, 2, 4, 8, 16], 5)
        ]
        body = f"""<RuleSet defaultScore="z" defaultConfidence="0"><RuleSelectionMethod criterion="{criterion}"/>
            {rules[0]}<CompoundRule>{predicate(chance)}{rules[1]}{rules[2]}</CompoundRule>{rules[3]}{rules[4]}</RuleSet>"""
        assert_same(document("RuleSetModel", body))


@with_java
def test_a_float_field_is_rounded_before_it_is_compared():
    body = """<Node><True/><Node score="low"><SimplePredicate field="x" operator="lessOrEqual" value="2.45"/></Node>
        <Node score="high"><True/></Node></Node>"""
    text = document("TreeModel", body, x_type="float")
    edge = imported(text).rules[0].condition.right.value
    assert_same(
        text, [{"x": x, "t": None} for x in (2.45, 2.4500001, edge, math.nextafter(edge, 3), 2.4500003)]
    )


def test_an_exported_rule_set_reads_back():
    text = 'REGLA a: SI x < 2 AND t EN (b, "c d") ENTONCES y es p CON confianza = 0.5 POR DEFECTO y es q'
    rules = ruleengine.parse(f"OPCIONAL * {text}")
    assert imported(export(rules, "pmml")).rules == rules.rules


@pytest.mark.parametrize("algorithm", ["oner", "c45", "ripper"])
def test_learned_rules_read_back(algorithm):
    rules, table = learned(algorithm), training_table()
    back = imported(export(rules, "pmml"))
    assert Engine(back).run_table(table).equals(Engine(rules).run_table(table))


DEEP = '<CompoundPredicate booleanOperator="and"><True/>' * 5000 + "<True/>" + "</CompoundPredicate>" * 5000


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('<!DOCTYPE PMML [<!ENTITY a "b">]><PMML>&a;</PMML>', "DOCTYPE"),
        ("<PMML>", "not well-formed"),
        ("<html/>", "not PMML"),
        (document("RegressionModel", ""), "holds RegressionModel"),
        (document("TreeModel", f"<Node>{DEEP}</Node>"), "limit"),
        (document("TreeModel", "<Node><True/>" * 5000 + "</Node>" * 5000), "limit"),
        (
            document("TreeModel", '<Node><SimplePredicate field="z" operator="isMissing"/></Node>'),
            "no field z",
        ),
        (
            document("TreeModel", '<Node><SimplePredicate field="x" operator="equal" value="NaN"/></Node>'),
            "finite",
        ),
    ],
    ids=range(8),
)
def test_what_cannot_be_imported(text, words):
    with pytest.raises(RuleError, match=f"modelo.pmml: .*{words}"):
        imported(text)
