"""Proofs cover the ends of the calendar, fractions of a second and offsets."""

import itertools
import random
from datetime import date, datetime, time, timedelta, timezone

import pytest

from ruleengine import Engine, parse
from ruleengine.check import check, diff, how_to, monotone, simplify
from tests.check import brute

KINDS = "ATTRIBUTE d: date\nATTRIBUTE t: time\nATTRIBUTE i: datetime\nATTRIBUTE j: datetime\n"
MADRID = timezone(timedelta(hours=1))


def rule(condition):
    return parse(f"{KINDS}IF {condition} THEN z = 1\nDEFAULT z = 0")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("d + 30 > 2024-01-31", "d > 2024-01-01"),
        ("add_months(d, 1) > d", "d >= 0001-01-01"),
        ("t > 09:59:59", "t >= 10:00"),
        ("i > 2024-01-31T09:59:59", "i >= 2024-01-31T10:00"),
        ("i > 2024-01-31T09:59:59Z", "i >= 2024-01-31T10:00Z"),
        ("minutes(i, j) > 0", "minutes(i, j) * 60 >= 1"),
        ("i >= 2024-01-31T00:00Z", "i >= 2024-01-31T00:00Z AND date(i) >= 2024-01-31"),
        ("i = [j]", "i = [j] AND time(i) = time(j)"),
        ("i > 2024-01-31T10:00Z", "i > 2024-01-31T10:00"),
    ],
)
def test_a_change_is_shown_with_an_example(old, new):
    changes = diff(rule(old), rule(new))
    assert changes
    for change in changes:
        assert brute.results(rule(old), [change.example]) != brute.results(rule(new), [change.example])


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("i > 2024-01-31T10:00+01:00", "i > 2024-01-31T09:00Z"),
        ("i >= 2024-01-31T00:00", "i >= 2024-01-31T00:00 AND date(i) >= 2024-01-31"),
        ("t > 09:59:59.999", "t >= 10:00"),
        ("hours(i, j) > 1", "minutes(i, j) > 60"),
    ],
)
def test_what_is_the_same_is_still_proven(old, new):
    assert diff(rule(old), rule(new)) == []


@pytest.mark.parametrize(
    ("rules", "fails"),
    [
        ("ALWAYS due = d + 30", False),
        ("ALWAYS due = d + term", False),
        ("IF n > 0 AND d + 30 > 2024-01-01 THEN x = 1 / n\nDEFAULT x = 0", False),
        ("IF d + 30 > 2024-01-01 THEN x = 1 / n\nDEFAULT x = 0", True),
        ("ALWAYS due = d + 1000000000", True),
    ],
)
def test_the_ends_of_the_calendar_are_no_finding_and_hide_none(rules, fails):
    findings = check(parse(f"ATTRIBUTE d: date\nATTRIBUTE term: number\n{rules}"))
    assert any(finding.kind == "undefined" for finding in findings) == fails


def test_a_test_that_matters_only_at_the_end_of_the_calendar_stays():
    rules = parse("ATTRIBUTE d: date\nIF d + 1 > d AND x > 0 THEN z")
    last = {"d": date.max, "x": 1}
    assert brute.results(simplify(rules), [last]) == brute.results(rules, [last]) == [({}, {"z"})]


@pytest.mark.parametrize(
    ("condition", "facts"),
    [
        ("t > 09:59:59 AND t < 10:00", {"t": time(9, 59, 59, 500_000)}),
        ("i > 2024-01-31T10:00Z AND date(i) < 2024-01-31", {"i": "2024-01-30T23:30-11:00"}),
        ("i < j AND date(i) > date(j)", {"i": "2024-01-31T00:10+01:00", "j": "2024-01-30T23:30Z"}),
    ],
)
def test_a_rule_that_needs_a_fraction_or_an_offset_is_not_dead(condition, facts):
    assert Engine(rule(condition)).run(facts).conclusions == {"z": 1}
    assert {finding.kind for finding in check(rule(condition))} <= {"unused"}
    assert Engine(simplify(rule(condition))).run(facts).conclusions == {"z": 1}


def test_a_gap_of_under_a_second_is_found():
    [finding] = check(parse("IF t <= 09:59:59 THEN z IS early\nIF t >= 10:00 THEN z IS late"))
    assert time(9, 59, 59) < finding.example["t"] < time(10)


@pytest.mark.parametrize(
    ("condition", "start", "advised"),
    [
        ("t > 10:00", time(9), time(10, 0, 1)),
        ("t > 09:59:59 AND t < 10:00", time(9), time(9, 59, 59, 1000)),
        ("i > 2024-01-31T10:00", datetime(2024, 1, 31), datetime(2024, 1, 31, 10, 0, 1)),
        (
            "i >= 2024-01-31T10:00Z",
            datetime(2024, 1, 31, tzinfo=MADRID),
            datetime(2024, 1, 31, 11, tzinfo=MADRID),
        ),
        (
            "time(i) >= 10:00",
            datetime(2024, 1, 31, 9, tzinfo=MADRID),
            datetime(2024, 1, 31, 10, tzinfo=MADRID),
        ),
    ],
)
def test_advice_keeps_the_offset_and_prefers_whole_seconds(condition, start, advised):
    name = "t" if isinstance(start, time) else "i"
    advice = how_to(rule(condition), {name: start}, {"z": 1})
    assert (repr(advice), advice.proven) == (repr({name: advised}), True)


def test_a_reversal_keeps_the_offset():
    [finding] = monotone(rule("i < 2024-01-31T10:00Z"), {"i": 1}, "z")
    assert finding.example["i"] < datetime(2024, 1, 31, 11, tzinfo=MADRID) <= finding.counterpart["i"]


def clock_test(chance, zone):
    relation = chance.choice(["<", "<=", ">", ">="])
    return chance.choice(
        [
            f"i {relation} 2024-01-31T{chance.choice(['00:00', '09:59:59', '10:00'])}{zone}",
            f"i {relation} [j]",
            f"time({chance.choice('ij')}) {relation} {chance.choice(['09:59:59', '10:00'])}",
            f"date({chance.choice('ij')}) {relation} 2024-01-31",
            f"hours(i, j) {relation} {chance.choice([0, 1])}",
            f"d + {chance.choice([0, 1, 30])} {relation} 2024-01-31",
        ]
    )


@pytest.mark.filterwarnings("ignore:the time limit")
@pytest.mark.parametrize("seed", range(12))
def test_no_fraction_offset_or_last_day_contradicts_a_proof(seed):
    chance, zone = random.Random(seed), ["", "Z", "+01:00"][seed % 3]
    lines = [f"IF {clock_test(chance, zone)} AND {clock_test(chance, zone)} THEN z = 1" for _ in range(3)]
    rules = parse("\n".join([KINDS, *lines, "DEFAULT z = 0"]))
    clocks = ["2024-01-30T23:59:59.5", "2024-01-31T09:59:59", "2024-01-31T09:59:59.5", "2024-01-31T10:00"]
    every = [
        {"i": i + first, "j": j + second, "d": d}
        for i, j, d in itertools.product(clocks, clocks, [date(2024, 1, 1), date(2024, 2, 1), date.max])
        for first, second in [("", ""), *itertools.product(["Z", "+01:00", "-11:00"], repeat=2)]
    ]
    assert not brute.disagree(rules, simplify(rules, time_limit=2), every)
    engine = Engine(rules)
    fired = {name for facts in every if (result := brute.run(engine, facts)) for name in result.fired}
    dead = (each for each in check(rules, time_limit=2) if each.kind in ("impossible", "shadowed"))
    assert not fired & {each.rules[0] for each in dead}
    shorter = parse("\n".join([KINDS, *lines[1:], "DEFAULT z = 0"]))
    assert diff(rules, shorter, time_limit=2) or not brute.disagree(rules, shorter, every)
