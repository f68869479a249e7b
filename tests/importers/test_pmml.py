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


LISTS = {
    'dataType="double"/>': 'dataType="double"><Interval closure="closedOpen" leftMargin="0" rightMargin="2"/>'
    '<Value value="NaN" property="missing"/><Value value="-9" property="missing"/></DataField>',
    'name="t" optype="categorical" dataType="string"/>': 'name="t" optype="categorical" dataType="string">'
    '<Value value="a"/><Value value="b c"/><Value value="?" property="missing"/></DataField>',
}


@with_java
@pytest.mark.parametrize(
    ("x", "t"),
    [
        ('"asIs"', '"asIs"'),
        ('"asMissing"', '"asMissing"'),
        ('"asMissing" missingValueReplacement="1"', '"asValue" invalidValueReplacement="a"'),
    ],
)
def test_marks_for_missing_and_invalid_values(x, t):
    chance = random.Random(x)
    records = [*RECORDS, {"x": -9.0, "t": "a"}, {"x": -1.0, "t": "?"}]
    for missing in ("none", "nullPrediction", "lastPrediction", "defaultChild"):
        options = f'missingValueStrategy="{missing}"'
        text = document("TreeModel", node(chance, "n", 2), options, x_options=f"invalidValueTreatment={x}")
        text = text.replace('<MiningField name="t"', f'<MiningField name="t" invalidValueTreatment={t}')
        for plain, listed in LISTS.items():
            text = text.replace(plain, listed)
        assert_same(text, records)


def test_what_the_model_refuses_the_rules_refuse():
    text = document(
        "TreeModel", '<Node score="p"><SimplePredicate field="x" operator="lessThan" value="1"/></Node>'
    )
    interval = '"double"><Interval closure="closedClosed" leftMargin="0" rightMargin="2"/></DataField>'
    with pytest.raises(RuleError, match="not between 0 and 2"):
        Engine(imported(text.replace('"double"/>', interval))).run({"x": -1})


@with_java
@pytest.mark.parametrize(
    "encoding",
    [
        '<NormDiscrete field="t" value="b c"/>',
        '<NormDiscrete field="t" value="a" mapMissingTo="2"/>',
        *(
            f'<MapValues outputColumn="out" {options}><FieldColumnPair field="t" column="in"/><InlineTable>'
            "<row><in>a</in><out>2</out></row><row><in>b c</in><out>0</out></row></InlineTable></MapValues>"
            for options in ("", 'defaultValue="1" mapMissingTo="0"')
        ),
    ],
    ids=range(4),
)
def test_an_encoded_column_is_tested_by_its_own_values(encoding):
    chance = random.Random(encoding)
    derived = f"""<LocalTransformations><DerivedField name="code" optype="continuous" dataType="double">
        {encoding}</DerivedField></LocalTransformations>"""
    for missing in ("none", "nullPrediction", "lastPrediction", "defaultChild"):
        tree = node(chance, "n", 2).replace('field="x"', 'field="code"')
        assert_same(document("TreeModel", derived + tree, f'missingValueStrategy="{missing}"'))


@with_java
def test_the_habits_of_other_producers():
    """Padded numbers, surrogates that end in a constant, quoted ranges, and names that are no identifiers."""
    tree = """<Targets><Target field="y" rescaleFactor="1"/></Targets><Node id="1" score="No"><True/>
        <Node id="2" score="Yes"><CompoundPredicate booleanOperator="surrogate">
            <SimplePredicate field="x" operator="lessThan" value="   0.5"/>
            <SimpleSetPredicate field="t" booleanOperator="isIn">
            <Array n="2" type="string">&quot;(20,30]&quot;   &quot;a&quot;</Array></SimpleSetPredicate><False/>
        </CompoundPredicate></Node>
        <Node id="3" score="will play"><SimplePredicate field="x" operator="greaterThan" value="1E0"/></Node></Node>"""
    text = document("TreeModel", tree, 'noTrueChildStrategy="returnLastPrediction"')
    text = text.replace('"target"', '"predicted"').replace('"t"', '"$C-Party.Id"')
    records = [{"x": each["x"], "$C-Party.Id": each["t"]} for each in [*RECORDS, {"x": None, "t": "(20,30]"}]]
    assert_same(text.replace('<Target field="y" rescaleFactor="1"/>', '<Target field="y"/>'), records)
    assert len(imported(text)) == 3


@with_java
def test_a_split_with_surrogates_states_each_test_once():
    children = "".join(
        f"""<Node id="{side}" score="{side}"><CompoundPredicate booleanOperator="surrogate">
        <SimplePredicate field="x" operator="{number}" value="1"/>
        <SimplePredicate field="t" operator="{text}" value="a"/></CompoundPredicate></Node>"""
        for side, number, text in [("p", "lessThan", "equal"), ("q", "greaterOrEqual", "notEqual")]
    )
    options = 'missingValueStrategy="defaultChild" noTrueChildStrategy="returnLastPrediction"'
    text = document("TreeModel", f'<Node score="z" defaultChild="p"><True/>{children}</Node>', options)
    assert_same(text)
    rules = imported(text)
    assert (len(rules), str(rules).count("x < 1"), str(rules).count("x >= 1")) == (2, 1, 1)


def test_an_exported_rule_set_reads_back():
    text = 'REGLA a: SI x < 2 AND t EN (b, "c d") ENTONCES y es p CON confianza = 0.5 POR DEFECTO y es q'
    rules = ruleengine.parse(f"OPCIONAL * {text}")
    assert imported(export(rules, "pmml")).rules == rules.rules


@pytest.mark.parametrize("options", [{}, {"probabilities": True}])
def test_an_export_reads_back_only_while_it_does_what_its_rules_say(options):
    rules = ruleengine.parse("SI t es b ENTONCES y es p POR DEFECTO y es q SI y es p ENTONCES z = x * 2")
    document = export(rules, "pmml", **options)
    assert imported(document) == rules
    for old, new in [
        ("<key>b</key>", "<key>c</key>"),
        ("SI t es b", "SI t es c"),
        ("isNotMissing", "isMissing"),
    ]:
        assert old in document
        with pytest.raises(RuleError, match="cannot be written as rules"):
            imported(document.replace(old, new))


def test_an_export_leaves_out_the_reasons():
    text = "SI x > 1 ENTONCES y es p{}\nPOR DEFECTO y es q"
    document = export(ruleengine.parse(text.format(' PORQUE "confidential"')), "pmml")
    assert "confidential" not in document
    assert imported(document) == ruleengine.parse(text.format(""))


@pytest.mark.parametrize("algorithm", ["oner", "c45", "ripper"])
def test_learned_rules_read_back(algorithm):
    rules, table = learned(algorithm), training_table()
    back = imported(export(rules, "pmml"))
    assert Engine(back).run_table(table).equals(Engine(rules).run_table(table))
    assert Engine(back).run({}).undecided == Engine(rules).run({}).undecided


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
