"""Imported rules against a plain reading of their table, on every case."""

import random
from itertools import product

import pytest

from ruleengine import Engine, RuleError
from ruleengine.importers import import_rules
from tests.importers.files import imported, with_runs

NUMBERS = {
    "-": lambda n: True,
    "< 2": lambda n: n is not None and n < 2,
    "[1..2]": lambda n: n in (1, 2),
    "> 2": lambda n: n == 3,
    "0, 3": lambda n: n in (0, 3),
    "not(1)": lambda n: n != 1,
    "null": lambda n: n is None,
}
WORDS = {
    "-": lambda w: True,
    "p": lambda w: w == "p",
    "p, q": lambda w: w != "z",
    "not(q)": lambda w: w != "q",
}
RANKED = ["30", "10", "40", "20"]


def expected(policy, rows, n, w):
    hits = [row[2:] for row in rows if NUMBERS[row[0]](n) and WORDS[row[1]](w)]
    if policy in "PO":
        hits.sort(key=lambda hit: RANKED.index(hit[0]))
    columns = {name: [int(hit[at]) for hit in hits if hit[at] != "null"] for at, name in enumerate("ab")}
    if policy in "FP":
        return (
            {name: int(cell) for name, cell in zip("ab", hits[0], strict=True) if cell != "null"}
            if hits
            else {}
        )
    pooled = {"C+": sum, "C<": min, "C>": max, "C#": len}.get(policy, list)
    return {name: pooled(values) for name, values in columns.items() if values or policy == "C#"}


@pytest.mark.parametrize("policy", ["F", "P", "R", "O", "C+", "C<", "C>", "C#"])
def test_every_hit_policy_decides_as_its_table(policy):
    chance, read = random.Random(policy), 0
    for _ in range(30):
        seconds = ["1", "2", "3", "4"] + ["null"] * 2 * (policy in "FP")
        firsts = RANKED + ["null"] * (policy == "F")
        outputs = zip(chance.sample(firsts, 4), chance.sample(seconds, 4), strict=True)
        rows = [[chance.choice(list(NUMBERS)), chance.choice(list(WORDS)), *each] for each in outputs]
        lines = [f"{policy};IF n;IF w;THEN a;THEN b", f";;;{', '.join(RANKED)};"]
        text = "\n".join(lines + [";".join([str(number), *row]) for number, row in enumerate(rows, 1)])
        try:
            engine = Engine(imported(text))
        except RuleError as error:
            assert "tests nothing" in str(error), text
            continue
        read += 1
        nullable = any(row[0] == "null" for row in rows)
        for n, w in product([0, 1, 2, 3, *[None] * nullable], "pqz"):
            assert engine.run({"n": n, "w": w}).conclusions == expected(policy, rows, n, w), (text, n, w)
    assert read > 20


@pytest.mark.parametrize("blank", ["-", ""])
def test_the_first_row_alone_decides(blank):
    engine = Engine(imported(f"SI edad;ENTONCES decisión;descuento\n< 18;rechazar;{blank}\n-;aceptar;10%\n"))
    assert engine.run({"edad": 10}).conclusions == {"decisión": "rechazar"}
    assert engine.run({"edad": 30}).conclusions == {"decisión": "aceptar", "descuento": 0.1}


def test_rows_that_conclude_other_attributes_are_a_chain():
    engine = Engine(imported("SI edad;SI riesgo;ENTONCES riesgo;prima\n< 25;-;alto;\n-;alto;;400\n"))
    assert engine.run({"edad": 20}).conclusions == {"riesgo": "alto", "prima": 400}


def test_under_unique_the_default_gives_way_to_null():
    engine = Engine(imported("U,IF a,THEN r\n1,1,null\n2,2,x\n3,-,y\n"))
    assert [engine.run({"a": a}).conclusions for a in (1, 2, 3)] == [{}, {"r": "x"}, {"r": "y"}]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("C,IF x,THEN tipo,THEN importe\n1,> 0,cuota,10\n2,> 0,seguro,10\n", "the same importe twice"),
        ("C,IF x,THEN a,THEN b\n1,> 0,p,1\n2,> 0,q,-\n", "null"),
        ("P,x,r\n1,> 0,a\n2,> 1,b\n", "allowed values"),
        ("F,x,r\n20,> 0,a\n30,> 1,b\n", "hit policy or an attribute"),
        ("Hit policy: best\nx,r\n1,a\n", "no hit policy"),
        ("x,U,THEN r\np,1,a\nq,2,b\n", "among the tests"),
        ("U,x,r\n,1,a\n1,2,b\n", "a rule or the allowed values"),
    ],
    ids=range(7),
)
def test_what_rules_cannot_say_is_refused(text, words):
    with pytest.raises(RuleError, match=words):
        imported(text)


@pytest.mark.parametrize(
    "text",
    [
        "U,age,band\nage-1,< 18,minor\nage-2,>= 18,adult\n",
        "u,age,band\n1,< 18,minor\n2,>= 18,adult\n",
        "UNIQUE,age,band\nyoung,< 18,minor\nold,>= 18,adult\n",
        "U,age,band\n,< 18,minor\n,>= 18,adult\n",
        "Hit policy,Unique\nage,band\n< 18,minor\n>= 18,adult\n",
        "U\nage,band\n< 18,minor\n>= 18,adult\n",
    ],
)
def test_where_a_hit_policy_may_stand(text):
    rules = imported(text)
    assert "ESTRATEGIA unica" in str(rules)
    assert Engine(rules).run({"age": 30}).conclusions == {"band": "adult"}


def test_an_attribute_may_be_named_like_a_hit_policy():
    engine = Engine(imported("A,B,r\n0,0,no\n0,1,no\n1,0,no\n1,1,yes\n"))
    assert [engine.run({"A": a, "B": 1}).conclusions["r"] for a in (0, 1)] == ["no", "yes"]


@pytest.mark.parametrize("corner", ["U", "#"])
def test_allowed_values_are_declared(corner):
    text = f'{corner},tier,size,label\n,"gold, basic",>= 0,"high, low"\n1,gold,-,high\n2,basic,<10,low\n'
    engine = Engine(imported(text))
    assert engine.run({"tier": "basic", "size": 50}).conclusions == {}
    for facts in ({"tier": "tin", "size": 1}, {"tier": "basic", "size": -1}):
        with pytest.raises(RuleError):
            engine.run(facts)


def test_a_sum_of_no_rows_has_no_value():
    engine = Engine(imported("C+,IF n,THEN fee\n1,> 1,5\n2,> 2,-5\n"))
    assert [engine.run({"n": n, "fee": 9}).conclusions for n in (1, 2, 3)] == [{}, {"fee": 5}, {"fee": 0}]
    assert list(engine.run({}).undecided) == ["fee"]


@pytest.mark.parametrize("last", ["-,1", "otherwise,0"])
def test_a_sum_that_always_has_a_value_keeps_its_strategy(last):
    assert "STRATEGY sum" in str(imported(f"C+,IF n,THEN fee\n1,> 1,5\n2,{last}\n"))


@pytest.mark.parametrize("kind", ["xlsx", "xlsx with shared texts", "xls", "ods"])
@pytest.mark.parametrize(
    ("policy", "matched", "unmatched"),
    [("U", 10, 30), ("P", 10, 30), ("C", [10], [30]), ("C>", 10, 30), ("C+", 10, 30), ("C#", 1, 30)],
)
def test_the_underlined_output_is_the_default(kind, policy, matched, unmatched):
    allowed = [("10, 20, ", ""), ("30", "underline"), (", 40", "")]
    rows = [[policy, "n", "THEN fee"], ["", "", allowed], ["1", "1", "10"], ["2", "2", "20"]]
    engine = Engine(import_rules(with_runs(kind, rows)))
    assert [engine.run({"n": n}).conclusions for n in (1, 3)] == [{"fee": matched}, {"fee": unmatched}]


def test_an_underlined_default_with_a_rule_in_each_column():
    fees = [("high, ", ""), ("low", "underline")]
    rows = [["age", "", "< 25", "> 80"], ["THEN fee", fees, "high", "high"], ["U", "", "1", "2"]]
    assert Engine(import_rules(with_runs("xlsx", rows))).run({"age": 40}).conclusions == {"fee": "low"}


@pytest.mark.parametrize("kind", ["xlsx", "xlsx with shared texts", "xls", "ods"])
@pytest.mark.parametrize(
    ("cell", "words"),
    [
        ([("a", "underline"), (", b, ", ""), ("c", "underline")], "is not one value"),
        ([("a, b, ", ""), ("c", "strike")], "C2 is struck out"),
    ],
)
def test_unclear_marks_on_part_of_a_cell_are_refused(kind, cell, words):
    with pytest.raises(RuleError, match=words):
        import_rules(
            with_runs(kind, [["U", "n", "THEN r"], ["", "", cell], ["1", "1", "a"], ["2", "2", "b"]])
        )


def test_a_hit_policy_over_no_rows():
    assert not imported("O;IF;THEN\n").rules
