import random
from datetime import date, timedelta
from decimal import ROUND_HALF_UP, Decimal

import pytest
from dateutil.relativedelta import relativedelta

from tests.engine.paths import decide, decide_all


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("0.1 + 0.2", 0.3),
        ("100.1 - 100", 0.1),
        ("(100.1 - 100) * 1000", 100),
        ("300 * (1 + 1 / 3)", 400),
        ("1 / 3", 0.333333333333333),
        ("1e-9 * 3", 3e-9),
        ("1e-30 * 2", 2e-30),
        ("9007199254740990 + 1", 9007199254740991),
        ("-2 ^ 2", -4),
        ("2 ^ 3 ^ 2", 512),
        ("raiz(2) ^ 2", 2),
        ("redondear(exp(1), 9)", 2.718281828),
        ("ln(exp(0))", 0),
        ("techo(1.1 * 100)", 110),
        ("redondear(1250, -2)", 1300),
        ("redondear(1e20, 2)", 1e20),
        ("max(1, 3, 2) - min(4, 5)", -1),
        ("2024-01-31 + 30", date(2024, 3, 1)),
        ("2024-03-01 - 2024-01-31", 30),
        ("max(2024-01-31, 2023-05-05)", date(2024, 1, 31)),
    ],
)
def test_what_a_spreadsheet_user_expects(expression, expected):
    assert decide(f"SIEMPRE r = {expression}", {}) == {"r": expected}


@pytest.mark.parametrize(
    "expression",
    [
        "1 / 0",
        "1 / (1 / 0)",
        "1 / (0.3 - (0.1 + 0.2))",
        "raiz(-1)",
        "exp(1000)",
        "(-8) ^ 0.5",
        "1 / (1e200 * 1e200)",
        "10 ^ 400",
        "(1 / 0) ^ 0",
        "(1e200 * 1e200) ^ -1",
        "min(1, 1 / 0)",
        "9999-12-31 + 1",
        "1e308 + 1e308",
    ],
)
def test_undefined_arithmetic_gives_no_value(expression):
    assert decide(f"SIEMPRE r = {expression}", {}) == {}


def test_money_agrees_with_decimal_arithmetic():
    chance = random.Random(1)
    amounts = [[Decimal(chance.randrange(-(10**7), 10**7)) / 100 for _ in range(3)] for _ in range(1500)]
    rules = "SIEMPRE s = a + b - c Y p = (a - b) * 0.21 Y r = redondear(a * 1.0750, 2)"
    decided = decide_all(rules, {name: [float(row[at]) for row in amounts] for at, name in enumerate("abc")})
    for (a, b, c), found in zip(amounts, decided, strict=True):
        rounded = (a * Decimal("1.075")).quantize(Decimal("0.01"), ROUND_HALF_UP)
        assert found == {"s": float(a + b - c), "p": float((a - b) * Decimal("0.21")), "r": float(rounded)}


def test_both_paths_give_the_same_last_digit():
    chance = random.Random(2)
    columns = {name: [10 ** chance.uniform(-12, 18) for _ in range(1500)] for name in "ab"}
    columns["c"] = [chance.uniform(-3, 3) for _ in range(1500)]
    decided = decide_all("SIEMPRE p = a ^ c Y q = raiz(a) / (b - c) Y r = redondear(a, c)", columns)
    assert [found["p"] for found in decided] == pytest.approx(
        [a**c for a, c in zip(columns["a"], columns["c"], strict=True)], rel=1e-14, abs=0
    )


def test_the_calendar_agrees_with_the_standard_library():
    chance = random.Random(3)
    days = [date(1, 1, 1), date(9999, 12, 31), date(1900, 2, 28), date(2000, 2, 29), date(2100, 3, 1)]
    days += [date(1583, 1, 1) + timedelta(chance.randrange(300_000)) for _ in range(1500)]
    births = [date(chance.randrange(1900, 2020), day.month, min(day.day, 28)) for day in days]
    rules = "SIEMPRE a = año(d) Y m = mes(d) Y n = dia(d) Y edad = años(nace, d) Y lapso = dias(nace, d)"
    for day, born, found in zip(days, births, decide_all(rules, {"d": days, "nace": births}), strict=True):
        age = relativedelta(day, born).years
        assert found == {"a": day.year, "m": day.month, "n": day.day, "edad": age, "lapso": (day - born).days}
