"""A cell is read as what it says, or refused. It never becomes text that no case will match."""

import re

import pytest

import ruleengine
from ruleengine import Engine, RuleError
from tests.importers.files import imported, one_cell


@pytest.mark.parametrize(
    ("cells", "condition"),
    [
        (["in [18..65]", "en [18..65]", "? in [18..65]", "? between 18 and 65"], "x ENTRE 18 Y 65"),
        (["]1..5[", "(1..5)", "? > 1 and ? < 5", "$ > 1 && $ < 5"], "x > 1 AND x < 5"),
        (
            ['>= date("2026-07-01")', '>= @"2026-07-01"', '>= "2026-07-01"'],
            "x >= 2026-07-01",
        ),
        (['date("2016-10-01")', "2016-10-01 00:00:00"], "x = 2016-10-01"),
        (['[date("2024-01-01")..date("2024-02-01")]'], "x ENTRE 2024-01-01 Y 2024-02-01"),
        (['contains($, "AB")', 'contains(?, "AB")'], 'x CONTIENE "AB"'),
        (['not(contains(?, "AB"))', "no contiene AB", "does not contain AB"], 'NO x CONTIENE "AB"'),
        (['["a", "b"]', 'in ["a", "b"]', '"a","b"', "'a', 'b'", '"a" || "b"'], 'x EN ("a", "b")'),
        (['not("a", "b")', 'not in ["a", "b"]'], 'x NO EN ("a", "b")'),
        (["[1, 2, 3]", "in [1, 2, 3]", "in(1, 2, 3)"], "x EN (1, 2, 3)"),
        (["[1..2], [5..6]"], "x ENTRE 1 Y 2 OR x ENTRE 5 Y 6"),
        (["(1..2), (5..6)"], "x > 1 AND x < 2 OR x > 5 AND x < 6"),
        (["08:00-14:00", "[8:00..14:00]", "de 8:00 a 14:00"], "x ENTRE 08:00 Y 14:00"),
        (["22:00-06:00"], "x >= 22:00 OR x <= 06:00"),
        (["9:00, < 8:00"], "x = 09:00 OR x < 08:00"),
        (["starts with AB", "empieza por AB", 'starts with(?, "AB")'], 'x EMPIEZA POR "AB"'),
        (["termina en AB", 'ends with(?, "AB")'], 'x TERMINA EN "AB"'),
        (["[low..high]"], "x ENTRE low Y high"),
        (["> max(b, c)"], "x > max(b, c)"),
        (["mayor o igual que 18"], "x >= 18"),
        (["> $100", "> 100 $"], "x > 100"),
    ],
)
def test_the_cells_of_dmn_and_zen(cells, condition):
    wanted = str(ruleengine.parse(f"SI {condition} ENTONCES r es a"))
    assert [str(one_cell(cell)) for cell in cells] == [wanted] * len(cells)


LIKE_TESTS = """
    08:00-24:00 | antes de las 8:00 | 2024-01-31 18:00
    < time("08:00") | 18 - 25 años | de 18 a 25 años | entre 1 y 5 kg | 10kg-20kg | más de 3 años
    65+ años | 65 años o más | hasta 10 kg | over 3 years | norte, sur y este | 18 <= x < 25 | x > 3
    5< | 1.. | A..C | 18- | AB* | *AB | A?C | AB% | empieza por A, B
    len($) > 3 | ^AB | not gold | !gold | todos | All | any tier
    todos menos norte | != a, != b | "gold | [1..5 | idem | lunes a viernes | Mon-Fri | NO norte | N/A
    ? | +65 | > 5, < 10 | contiene a, b | 24-01-31 | >= "B" | ? in codes
"""


@pytest.mark.parametrize(
    "cell",
    [*re.split(r" \| |\n +", LIKE_TESTS.strip()), "(" * 200 + "?" + ")" * 200],
    ids=lambda cell: cell[:20],
)
def test_what_only_looks_like_a_test_is_refused(cell):
    with pytest.raises(RuleError, match=r"line 2: in column x, "):
        one_cell(cell)


@pytest.mark.parametrize(
    "cell",
    [
        "in progress",
        "en curso",
        "entre semana",
        "I+D",
        "Madrid (centro)",
        "A-1",
        "09:00",
        "C/ Mayor 3",
        "2B",
        "C++",
        "25 años",
    ],
)
def test_ordinary_text_stays_text(cell):
    assert Engine(one_cell(cell)).run({"x": cell}).conclusions == {"r": "a"}


@pytest.mark.parametrize(
    "cell", ["n/a", "NaN", "unos 30", "30 kg", "base + 10", "a", "10-20", 'f("x")', '"a" + b', "[1, 2]"]
)
def test_a_conclusion_that_is_no_plain_value_is_refused(cell):
    with pytest.raises(RuleError, match="line 3: in column THEN r"):
        imported(f'IF a;THEN r\n1;300\n2;"{cell.replace(chr(34), chr(34) * 2)}"\n')


def test_null_is_no_value():
    engine = Engine(imported("IF coupon;THEN off\nVIP;20\nnot(OLD);5\nnull;0\n-;null\n"))
    found = [engine.run({"coupon": coupon}) for coupon in ("VIP", "x", None, "OLD")]
    assert [(each.conclusions, each.undecided) for each in found] == [
        *(({"off": off}, {}) for off in (20, 5, 5)),
        ({}, {}),
    ]
    assert Engine(imported("IF c;THEN r\nnull;a\nnot(null);b\n")).run({}).conclusions == {"r": "a"}


def test_in_dmn_a_bare_name_is_a_variable():
    engine = Engine(
        imported("U,Home Town,Town,Base Fee,fee\n1,-,Home Town,>0,Base Fee * 2\n2,-,-,<=0,Base Fee\n")
    )
    assert engine.run({"Home Town": "Vigo", "Town": "Vigo", "Base Fee": 4}).conclusions == {"fee": 8}
    assert engine.run({"Home Town": "Vigo", "Town": "Lugo", "Base Fee": -1}).conclusions == {"fee": -1}


@pytest.mark.parametrize("cell", ["media (2)", "resto (zona)", "hora (local)", "22:30", "S.A."])
def test_a_conclusion_with_brackets_or_dots_stays_text(cell):
    assert Engine(imported(f"IF zona;THEN r\n1;{cell}\n")).run({"zona": 1}).conclusions == {"r": cell}
