"""The layouts of other tools, in each kind of file."""

import io
import zipfile
from datetime import date, time

import openpyxl
import pytest
import xlsxwriter
from openpyxl.styles import Font

import ruleengine
from ruleengine import Engine, RuleError
from ruleengine.data.source import Upload
from ruleengine.importers import import_rules
from tests.importers.files import imported, old_workbook, open_document, workbook

each_kind = pytest.mark.parametrize("book", [workbook, old_workbook, open_document])
_ = None


def decided(rules, *cases):
    return [Engine(rules).run(facts).conclusions for facts in cases]


def assert_gives_discounts(rules, **more):
    cases = [{"tier": tier, "size": size} for tier in ("gold", "basic") for size in (5, 10)]
    assert decided(rules, *cases) == [{"discount": value, **more} for value in (0.05, 0.125, 0, 0)]


@each_kind
def test_rules_as_rows(book):
    rows = [
        ["Discount"],
        ["U", "tier", "size", "Offer", _, "Why"],
        [_, _, _, "discount", "until", _],
        [_, "gold, basic", "<10, >=10", _, _, _],
        [1, "gold", "<10", 0.05, date(2026, 2, 1), "loyal"],
        [2, _, ">=10", 0.125, date(2026, 2, 1), _],
        [3, "basic", "-", 0, date(2026, 2, 1), _],
    ]
    merged = ["A2:A4", "B2:B3", "C2:C3", "D2:E2", "B5:B6"]
    notes = []
    rules = import_rules(book(rows, merged, double=[("F2", "left")], hidden=[7]), on_note=notes.append)
    assert_gives_discounts(rules, until=date(2026, 2, 1))
    assert rules.rules[0].because == "loyal"
    assert "hidden, but imported like the rest: row 7" in notes[0]


@each_kind
@pytest.mark.parametrize("line", [("B1", "right"), ("C1", "left")])
def test_outputs_come_after_the_double_line(book, line):
    rules = import_rules(book([["U", "tier", "off", "courier"], [1, "gold", 1, "express"]], double=[line]))
    assert decided(rules, {"tier": "gold"}) == [{"off": 1, "courier": "express"}]


@each_kind
def test_rules_as_columns(book):
    rows = [
        ["Discount"],
        ["tier", "gold, basic", "gold", _, "basic"],
        ["size", _, "<10", ">=10", "-"],
        ["discount", _, 0.05, 0.125, 0],
        ["courier", _, "post", "post", "post"],
        ["U", _, 1, 2, 3],
    ]
    assert_gives_discounts(import_rules(book(rows, ["C2:D2"], double=[("A3", "bottom")])), courier="post")


@each_kind
def test_crosstab(book):
    rows = [
        ["discount", _, _, "tier", _],
        [_, _, _, "gold", "basic"],
        ["size, zone", "<10", "-", 0.05, 0],
        [_, ">=10", "-", 0.125, 0],
    ]
    assert_gives_discounts(import_rules(book(rows, ["A1:C2", "D1:E1", "A3:A4"])))


CAMUNDA = """,Input,Input,Output,
,Tier,Size,Discount,
,Expression,,,
,tier,size,discount,
FIRST,string,integer,double,
1,\"\"\"gold\"\"\",< 10,0.05,small orders
2,gold,,0.125,
3,,,0,
"""
OPENRULES = """DecisionTableMultiHit DefineDiscount
Condition,,Condition,,Conclusion,
tier,,size,,discount,
,,,,=,0
Is One Of,"gold, platinum",,,=,0.05
Is,gold,Within,10-99,+=,0.075
"""
DROOLS = """RuleSet,shop
Import,shop.Order

,RuleTable Discounts
,NAME,CONDITION,CONDITION,ACTION
,,$c : Customer,$o : Order,
,,tier,"size >= $1, size <= $2",$o.setDiscount($param);
,name,tier,size,discount
base,any,,,0
,gold,gold,,0.05
,big,gold,"10, 99",0.125
"""


@pytest.mark.parametrize(
    "text",
    [
        "tier,gold,gold,basic\nsize,<10,>=10,-\ndiscount,5%,12.5%,0\nU,1,2,3\n",
        "Conditions,R1,R2,R3\ntier,gold,gold,basic\nsize,<10,>=10,-\nActions\ndiscount,5%,12.5%,0\n",
        "discount,,tier,\n,,gold,basic\nsize,<10,5%,0\n,>=10,12.5%,0\n",
        "When,And,Then\ntier,size,discount\ngold,<10,5%\ngold,>=10,12.5%\nbasic,-,0\n",
        "IF tier,AND size,THEN discount\ngold,<10,5%\ngold,>=10,12.5%\nbasic,-,0\n",
        "|tier|size|discount|\n|---|---|---|\n|gold|<10|5%|\n|gold|>=10|12.5%|\n|basic|-|0|\n",
        CAMUNDA,
        CAMUNDA.replace(",Expression,,,\n", ""),
        "d,Discounts,FIRST\nInput,Input,Output\ntier,size,discount\nstring,integer,double\n"
        "gold,<10,0.05\ngold,,0.125\n,,0\n",
        OPENRULES,
        "DecisionTable D\nIf,If,Then\ntier,size,discount\ngold,<10,0.05\ngold,,0.125\n,,0\n",
        DROOLS,
        DROOLS.replace("$o.setDiscount($param);", '"modify($o) { setDiscount($param) }"'),
        DROOLS.replace('"size >= $1, size <= $2"', "size >= $1 && <= $2"),
        "RuleTable D\nC,C,A,X\n,,,\nCustomer(tier == Tier.$param),Order(getSize() < $param),o.setDiscount($param),\n,,,\n"
        "GOLD,10,0.05,g\nGOLD,,0.125,g\n,,0,g\n",
        "RuleTable D\nC,C,A,PRIORITY\nOrder,Order,o\ntier,size <,setDiscount($param),\n,,,\n"
        "gold,10,0.05,1\n,,0,3\ngold,,0.125,2\n",
    ],
    ids=range(16),
)
def test_one_table_in_every_layout(text):
    assert_gives_discounts(imported(text))


def test_a_crosstab_with_both_names_in_its_corner():
    assert_gives_discounts(imported("size \\ tier,gold,basic\n<10,5%,0\n>=10,12.5%,0\n", target="discount"))


@each_kind
def test_pairs_of_operator_and_value(book):
    rows = [
        ["Condition", _, "Conclusion", _],
        ["hour", _, "shift", _],
        ["<", 12, "Is", "early"],
        [">=", 12, "Is", "late"],
    ]
    rules = import_rules(book(rows, ["A1:B1", "C1:D1", "A2:B2", "C2:D2"]))
    assert decided(rules, {"hour": 11}, {"hour": 12}) == [{"shift": "early"}, {"shift": "late"}]


def test_drools_tells_the_fields_of_two_types_apart():
    text = "RuleTable T\n"
    text += 'C,C,A\nc: Customer,o: Order,\ntype,forall(||){type == "$"},o.setFree($param)\na,b,c\nvip,"x, y",true\n'
    assert imported(text) == ruleengine.parse(
        'IF Customer_type is "vip" AND Order_type IN ("x", "y") THEN free'
    )


@pytest.mark.parametrize(
    "text",
    [
        "Risk\nU,age,risk\n1,<25,high\n2,>=25,low\n\nFee\nC+,risk,fee\n1,high,5\n2,-,10\n",
        "IF age,THEN risk\n<25,high\n-,low\nIF risk,THEN fee\nhigh,15\n-,10\n",
        "IF age,THEN risk,,IF risk,THEN fee\n<25,high,,high,15\n-,low,,-,10\n",
        "DecisionTable A\nIf,Then\nage,risk\n<25,high\n,low\n\nDecisionTable B\nIf,Then\nrisk,fee\nhigh,15\n,10\n",
    ],
    ids=range(4),
)
def test_several_tables_on_a_sheet(text):
    assert decided(imported(text), {"age": 20}, {"age": 30}) == [
        {"risk": "high", "fee": 15},
        {"risk": "low", "fee": 10},
    ]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("discount,gold,basic\n<10,0.05,0\n>=10,0.1,0.02\n", "crosstab"),
        ("chance,mild,grave\nrare,low,mid\nlikely,mid,high\n", "crosstab"),
        ("tier,<10,>=10\ngold,1,2\n", "crosstab"),
        ("age,risk,fee\n<25,high,400\n25..64,low,300\n>64,mid,350\n", "risk could hold tests or conclusions"),
        ("Conditions,1,2\nmember,Y,N\nActions\ndiscount,X,\n", "limited-entry"),
        ("IF age > 18,THEN r\nY,a\n", "a heading that is a test"),
        ("age min,age max,THEN r\n18,25,a\n", "the ends of a range"),
        ("field,operator,value,THEN r\nage,<,25,a\n", "attribute, operator and value"),
        ("SimpleRules Double fee(String tier)\ntier,fee\ngold,1\n", "OpenL Tablets"),
        ("age,risk\n<25,high\n\nrisk,fee\nhigh,15\n", "a second table"),
        ("IF a,THEN r\n1,x\n\nIF b,THEN r\n1,y\n", "two tables conclude r"),
        ("zone,age,THEN r\nnorth,<25,a\n,>=25,b\nsouth,<25,c\n,>=25,d\n", "line 3: .* the same as above"),
        ("zona,r\nnorte,a\nnorte/sur,b\n", "one value or several"),
        ("a,r\n1,null\n", "no row of the table concludes"),
        ("a,r\n<5,x\n> 65\n", "line 3: this row concludes nothing"),
        (DROOLS.replace("$o.setDiscount($param);", "insert(new Offer($param));"), "Drools' snippet insert"),
        (DROOLS.replace(",,tier,", ',,"tier matches ""$param""",'), "Drools' snippet tier matches"),
        (DROOLS.replace("$c : Customer", "not Customer"), "more than a type"),
        (DROOLS.replace("setDiscount", "setSize"), "reads size while rules change it"),
        (DROOLS.replace("NAME", "DATE-EXPIRES"), "Drools' column DATE-EXPIRES"),
        (OPENRULES.replace("Within", "Match"), "the operator Match"),
        (OPENRULES.replace("Conclusion", "ActionExecute"), "OpenRules' column ActionExecute"),
        (OPENRULES.replace("0.05", "::= rate()"), "Java snippet"),
        (CAMUNDA.replace(",size,", ",size * 2,"), "Camunda's header"),
        ('<definitions xmlns="https://www.omg.org/spec/DMN/20191111/MODEL/"/>', "DMN model has no decision"),
    ],
    ids=range(25),
)
def test_a_layout_that_is_not_read_is_named(text, words):
    with pytest.raises(RuleError, match=words):
        imported(text)


def test_a_workbook_says_what_it_shows():
    rules = import_rules(
        workbook([["IF start", "IF n", "THEN r"], [time(9), 1.125, "a"], [time(12, 30), "1.250", "0,5"]])
    )
    assert rules == ruleengine.parse(
        'IF start is "09:00" AND n = 1.125 THEN r is a IF start is "12:30" AND n = 1250 THEN r = 0.5'
    )


def test_a_formula_that_was_never_worked_out_is_refused():
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["IF a", "THEN r"])
        sheet.write_row(1, 0, [1, "=300*1.5"])
    with pytest.raises(RuleError, match="cell B2"):
        import_rules(Upload("t.xlsx", file.getvalue()))


def test_a_row_that_is_struck_out_is_refused(tmp_path):
    book = openpyxl.load_workbook(io.BytesIO(workbook([["a", "r"], [1, "x"]]).data))
    book.active["A2"].font = Font(strike=True)
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(RuleError, match="A2 is struck out"):
        import_rules(tmp_path / "t.xlsx")


def edited(upload, part, old, new):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(upload.data)) as source, zipfile.ZipFile(file, "w") as copy:
        assert old in source.read(part)
        for name in source.namelist():
            copy.writestr(name, source.read(name).replace(old, new, 1) if name == part else source.read(name))
    return Upload(upload.name, file.getvalue())


def test_limits_and_damaged_workbooks():
    rows = [["a", "r"], [1, "x"]]
    repeated = b'<table:table-row table:number-rows-repeated="999999999" '
    for file, words in [
        (edited(open_document(rows), "content.xml", b"<table:table-row ", repeated), "limit"),
        (
            edited(open_document(rows), "content.xml", b"?>", b'?><!DOCTYPE a [<!ENTITY b "c">]>'),
            "cannot be opened",
        ),
        (
            edited(
                workbook([["a"] * 30, ["b"] * 30], ["A2:A3"]),
                "xl/worksheets/sheet1.xml",
                b"A2:A3",
                b'A2:XFD1000000"/><mergeCell ref="A2:A3',
            ),
            "limit",
        ),
        (edited(workbook(rows), "xl/worksheets/sheet1.xml", b'<row r="2"', b'<row r="999999999"'), "limit"),
        *(
            (Upload(each.name, each.data[:700]), "cannot be opened")
            for each in (workbook(rows), old_workbook(rows))
        ),
    ]:
        with pytest.raises(RuleError, match=words):
            import_rules(file)
