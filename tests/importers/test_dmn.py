from datetime import date
from pathlib import Path

import pytest

from ruleengine import Engine, RuleError, load, parse
from ruleengine.data.source import Upload
from ruleengine.export import export
from ruleengine.export.faults import ExportError
from ruleengine.importers import import_rules
from tests.engine.strategies import examples, rulesets
from tests.engine.structured_strategies import structured_rulesets
from tests.export.samples import awkward_rulesets
from tests.importers.dmn_kit import failures, result_of
from tests.importers.dmn_models import literal, model, table

LINES = [{"price": 5, "kind": "pen"}, {"price": 20, "kind": "book"}, {"price": 5, "kind": "ink"}]
RULESETS = Path(__file__).parents[2] / "rulesets"


def imported(document, **options):
    return import_rules(Upload("model.dmn", document.encode()), **options)


def decide(logic, **facts):
    rules = imported(model({"result": logic}))
    assert parse(str(rules)) == rules
    result = Engine(rules).run(facts)
    assert not result.undecided
    return result_of(result.conclusions, "result")


def test_the_compatibility_kit(public_data):
    refused = []
    for folder in sorted(public_data.glob("dmn/level-*/*")):
        try:
            assert failures(folder) == []
        except RuleError:
            refused.append(folder.name)
    assert refused == ["0032-conditionals", "0085-decision-services"]


@pytest.mark.parametrize(
    ("feel", "facts", "expected"),
    [
        ("if a > 1 then 1 else 2", {}, 2),
        ("if not(a > 1) then 1 else 2", {}, 2),
        ("if a / b > 1 then 1 else 2", {"a": 1, "b": 0}, 2),
        ("if p then a else 7", {"p": True}, None),
        ("(if p then a else 7) = null", {"p": True}, True),
        ('s != "x"', {}, True),
        ("a = b", {}, True),
        ("p or q", {"p": False}, None),
        ("p and q", {"p": False}, False),
        ("(" * 64 + "a" + ")" * 64, {"a": 1}, 1),
        ("0.1 + 0.2 = 0.3", {}, True),
        ("-a ** 2", {"a": 3}, 9),
        ("a ** 3 ** 2", {"a": 2}, 64),
        ("[decimal(a, 0), decimal(b, 1)]", {"a": 2.5, "b": -0.35}, [2, -0.4]),
        ('"€" + string(decimal(a, 2))', {"a": 1.5}, "€1.50"),
        ('(if p then "Dear " else "Hi ") + s', {"p": True, "s": "Ana"}, "Dear Ana"),
        ('if s = "AA" then 1 else if s = "Aa" then 2 else 3', {"s": "Aa"}, 2),
        ("a in ]1..5[", {"a": 5}, False),
        ("a in (<0, [2..3], 9)", {"a": 9}, True),
        ('d + duration("P1M")', {"d": date(2024, 1, 31)}, date(2024, 2, 29)),
        ("years and months duration(d, e).years", {"d": date(2000, 2, 29), "e": date(2018, 2, 28)}, 17),
        ('e - d > duration("P2D")', {"d": date(2024, 1, 1), "e": date(2024, 1, 4)}, True),
        ("lines.price", {"lines": LINES}, [5, 20, 5]),
        ("lines[price < 10][-1].kind", {"lines": LINES}, "ink"),
        ("sum(lines[price > 99].price)", {"lines": LINES}, None),
        ("sum(marks)", {"marks": [1, None]}, None),
        ("for x in lines return count(lines[price > x.price])", {"lines": LINES}, [1, 0, 1]),
        ("for x in marks, y in marks return 10 * x + y", {"marks": [1, 2]}, [11, 12, 21, 22]),
        ("for x in marks, y in [1, 2] return 10 * x + y", {"marks": [1, 2]}, [11, 12, 21, 22]),
        ("some x in marks, y in [1, 2] satisfies x < y or p", {"marks": [], "p": True}, False),
        ("5 between null and 3", {}, None),
        ("every x in marks satisfies x > 0", {"marks": []}, True),
        ("sort(lines, function(x, y) x.price > y.price).kind", {"lines": LINES}, ["book", "pen", "ink"]),
        ("{net: a * 2, gross: net + 1} // with a note", {"a": 2}, {"net": 4, "gross": 5}),
    ],
)
def test_feel(feel, facts, expected):
    assert decide(feel, **facts) == expected


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        ("UNIQUE", [None, 5, None, None]),
        ("ANY", [None, 5, 5, None]),
        ("FIRST", [None, 5, 5, 5]),
        ("PRIORITY", [None, 5, 5, 7]),
        ("RULE ORDER", [None, [5], [5, 5], [5, 5, 7]]),
        ("OUTPUT ORDER", [None, [5], [5, 5], [7, 5, 5]]),
        ("COLLECT:SUM", [None, 5, 10, 17]),
        ("COLLECT:MAX", [None, 5, 5, 7]),
    ],
)
def test_hit_policies(policy, expected):
    logic = table(policy, ["a"], [("> 0", "5"), ("> 1", "5"), ("> 2", "7")], values="7, 5")
    assert [decide(logic, a=a) for a in range(4)] == expected


@pytest.mark.parametrize("policy", ["UNIQUE", "ANY"])
def test_rows_that_clash_give_null_and_not_the_default(policy):
    rows = [(f"[{at}..{at + 40}]", str(at // 20)) for at in range(60)]
    engine = Engine(imported(model({"result": table(policy, ["a"], rows, default="9")})))
    for a in range(-1, 102):
        hits = [at // 20 for at in range(60) if at <= a <= at + 40]
        answers = (set(hits) if policy == "ANY" else hits) or [9]
        assert engine.run({"a": a}).conclusions == ({"result": min(answers)} if len(answers) == 1 else {})


def test_a_winning_null_is_not_filled_in_by_a_later_row_or_the_default():
    logic = table("FIRST", ["a"], [("1", "null"), ("< 3", "b"), ("< 4", "8")], default="9")
    assert [decide(logic, a=a) for a in (1, 2, 3, 4, None)] == [None, None, 8, 9, 9]


def test_names_with_signs_and_keywords():
    inputs = {"Years in post": "number", "Net/gross": "number"}
    document = model({"Pre-tax pay": "Years  in post * Net/gross", "Pay": "Pre-tax pay-1"}, inputs)
    facts = {"Years in post": 3, "Net/gross": 2}
    assert Engine(imported(document)).run(facts).conclusions == {"Pre-tax pay": 6, "Pay": 5}


def test_a_model_that_declares_no_inputs_as_camunda_writes_it():
    dish = table("UNIQUE", ["season"], [('"Fall"', '"Ribs"'), ('not("Fall")', '"Salad"')], ["dish"])
    drink = table(
        "FIRST", ["dish", "party.size"], [('"Ribs"', "> 4", '"Beer"'), ("", "", '"Water"')], ["drink"]
    )
    document = f"""<definitions namespace="http://camunda.org/schema/1.0/dmn">
    <decision id="one" name="Dish">{dish}</decision><decision id="two" name="Drink">
    <informationRequirement><requiredDecision href="#one"/></informationRequirement>{drink}</decision></definitions>"""
    facts = {"season": "Fall", "party": {"size": 6}}
    assert Engine(imported(document)).run(facts).conclusions == {"Dish": "Ribs", "Drink": "Beer"}


@pytest.mark.parametrize(
    ("logic", "construct"),
    [
        ('matches(s, "^a")', "the function matches"),
        ("a instance of number", "instance of"),
        ("s < t", "alphabetical order"),
        ("a + s", "a number in place of a text"),
        ('s = ""', "empty"),
        ('s + " "', "ends with a space"),
        ("e - d", "a duration as a result"),
        ("1.00000000000000000001", "64-bit"),
        ('time("10:00:00@Europe/Paris")', "Europe/Paris"),
        ("nobody + 1", "the name nobody"),
        ("(" * 65 + "1" + ")" * 65, "limit of 64"),
        pytest.param("1" + " + 1" * 70_000, "limit of 250,000", id="long"),
        pytest.param("0." + "0" * 400 + "1", "64-bit", id="tiny"),
        (literal("1").replace("<literalExpression", '<literalExpression expressionLanguage="juel"'), "juel"),
    ],
)
def test_refusals_name_the_decision_and_the_construct(logic, construct):
    document = model({"Fine": "a + 1", "The fee": logic})
    with pytest.raises(RuleError, match=f"decision The fee: .*{construct}"):
        imported(document)
    assert Engine(imported(document, target="Fine")).run({"a": 1}).conclusions == {"Fine": 2}


def test_imports_come_only_from_files_beside_the_model(tmp_path):
    link = '<informationRequirement><requiredDecision href="urn:rates#d0"/></informationRequirement>'
    brought = '<import name="rates" namespace="urn:rates" locationURI="../elsewhere.dmn"/>'
    (tmp_path / "main.dmn").write_text(model({"Tax": link + literal("a * rates.VAT")}, more=brought))
    with pytest.raises(RuleError, match="urn:rates"):
        import_rules(tmp_path / "main.dmn")
    (tmp_path / "other.dmn").write_text(model({"VAT": "0.2"}, {}, namespace="urn:rates"))
    assert Engine(import_rules(tmp_path / "main.dmn")).run({"a": 10}).conclusions["Tax"] == 2


def test_entities_stay_off():
    with pytest.raises(RuleError, match="DOCTYPE"):
        imported('<!DOCTYPE d [<!ENTITY x "1">]>' + model({"result": "1"}))


@pytest.mark.parametrize("path", sorted(RULESETS.glob("*.rules")), ids=lambda path: path.stem)
def test_an_exported_example_reads_back(path):
    rules = load(path)
    try:
        document = export(rules, "dmn")
    except ExportError:
        assert path.stem in ("alimentos", "animales")
        return
    back = imported(document)
    assert (back.rules, back.language) == (rules.rules, rules.language)


@pytest.mark.parametrize("target", ["dmn", "pmml"])
def test_exported_random_rules_read_back(target):
    awkward = [rules for rules, _ in examples(awkward_rulesets(), 8)]
    count = 0
    for rules in [*examples(rulesets(), 20), *examples(structured_rulesets(), 8), *awkward]:
        try:
            document = export(rules, target)
        except ExportError:
            continue
        back, count = imported(document), count + 1
        assert back.rules == rules.rules
        assert export(back, target) == document
    assert count > 10


FEE = "IF age < 25 THEN fee = 5 DEFAULT fee = 1"


@pytest.mark.parametrize(
    ("old", "new", "fee"),
    [
        ("<text>5</text>", "<text>6</text>", 6),
        ("<text>&lt; 25</text>", "<text>&lt; 15</text>", 1),
        ('hitPolicy="FIRST"', 'hitPolicy="COLLECT" aggregation="SUM"', 6),
        # The copy of the rules says one thing, and the FEEL another.
        ("THEN fee = 5", "THEN fee = 500", 5),
        ("THEN fee = 5", "THEN fee = 5 AND bribe = 9", 5),
        ("THEN fee = 5", "THEN THEN", 5),
    ],
)
def test_an_edited_export_is_read_as_its_feel(old, new, fee):
    document, notes = export(parse(FEE), "dmn"), []
    assert old in document
    conclusions = (
        Engine(imported(document.replace(old, new), on_note=notes.append)).run({"age": 20}).conclusions
    )
    assert (conclusions["fee"], "bribe" in conclusions) == (fee, False)
    assert "copy is not used" in notes[0]


@pytest.mark.parametrize("dialect", ["feel", "spiff"])
def test_an_export_reads_back_after_an_editor_has_saved_it(dialect):
    document = export(parse(FEE), "dmn", dialect=dialect)
    for old, new in {
        "<text>": '<text id="_1">',
        "<variable ": '<description/><extensionElements><y xmlns="urn:x"/></extensionElements><variable ',
        "<decisionTable ": '<decisionTable preferredOrientation="Rule-as-Row" ',
        "</definitions>": '<d:DMNDI xmlns:d="urn:d"><d:DMNDiagram/></d:DMNDI></definitions>',
    }.items():
        assert old in document
        document = document.replace(old, new)
    assert imported(document) == parse(FEE)


def test_an_element_that_other_tools_would_not_show_is_refused():
    with pytest.raises(RuleError, match="rule is in another namespace"):
        imported(export(parse(FEE), "dmn").replace("<rule ", '<rule xmlns="urn:hidden" ', 1))


def test_an_export_gives_away_no_more_than_it_decides():
    rules = parse(
        "TABLE item:\n| code | price | margin |\n| 1 | 5 | 777 |\nIF code = item.code THEN fee = item.price\n"
    )
    assert "777" not in export(rules, "dmn")
    assert "888" not in export(parse("ALWAYS fee = 2 * a ALWAYS cost = 888"), "dmn", decision="fee")
