"""The lines of each learner's model, as tests and a class."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg

MOST_DEPTH = 500
# A line's number and its text.
Line = tuple[int, str]

_AMOUNT = r"[0-9]+(?:\.[0-9]+)?(?:E-?[0-9]+)?"
_COUNTS = rf" \(({_AMOUNT})(?:/({_AMOUNT}))?\)"
_TEST = re.compile(r"(.+?) (<=|>=|!=|<|>|=) (.*)")


class Test(NamedTuple):
    """The operators `?` and `not ?` say that the value is missing, and that it is not."""

    attribute: str
    operator: str
    value: str


class Leaf(NamedTuple):
    tests: tuple[Test, ...]
    # None where Id3 had no rows for a branch.
    label: str | None
    # The rows that it covers, and those of them that it gets wrong.
    covered: float = 0
    wrong: float = 0
    target: str | None = None


def unreadable(line: Line, learner: str) -> RuleError:
    text = "".join(each if each.isprintable() else " " for each in line[1][:200])
    hint = msg("save the model as Weka printed it, whole")
    return RuleError(
        msg("`{text}` is no part of a {learner} model", text=text, learner=learner),
        place=msg("line {line}", line=line[0]),
        hint=hint,
    )


def _test(text: str, line: Line, learner: str) -> Test:
    found = _TEST.fullmatch(text)
    if not found or (found[2][0] in "<>" and not re.fullmatch(f"-?{_AMOUNT}", found[3])):
        raise unreadable(line, learner)
    return Test(*found.groups())


def _counted(text: str) -> tuple[str, str, float, float] | None:
    """What stands before the class, the class, and its counts."""
    head, bracket, counts = text.rpartition(" (")
    before, colon, label = head.rpartition(": ")
    found = re.fullmatch(_COUNTS, bracket + counts)
    return (before, label, float(found[1]), float(found[2] or 0)) if found and colon else None


def jrip(lines: list[Line]) -> Iterator[Leaf]:
    tests: tuple[Test, ...] = ()
    for line in lines:
        before, arrow, after = line[1].rpartition("=> ")
        target, equals, result = after.partition("=")
        counted = _counted(f": {result}")
        if not (arrow and equals and counted) or before[:1] + before[-2:] not in ("", "() "):
            raise unreadable(line, "JRip")
        tests = tuple(_test(part, line, "JRip") for part in before[1:-2].split(") and (")) if before else ()
        yield Leaf(tests, *counted[1:], target)
    if tests:
        raise RuleError(
            msg("the model ends before its default rule"),
            place=msg("line {line}", line=lines[-1][0]),
            hint=msg("save all of it"),
        )


def part(lines: list[Line]) -> Iterator[Leaf]:
    tests: list[Test] = []
    for line in lines:
        if line[1].endswith(" AND"):
            tests.append(_test(line[1].removesuffix(" AND"), line, "PART"))
        elif counted := _counted(line[1]):
            yield Leaf((*tests, _test(counted[0], line, "PART")) if counted[0] or tests else (), *counted[1:])
            tests = []
        else:
            raise unreadable(line, "PART")
    if tests:
        raise unreadable(lines[-1], "PART")


def tree(lines: list[Line], learner: str) -> Iterator[Leaf]:
    """J48 gives each leaf its counts, and Id3 does not."""
    path: list[Test] = []
    at_leaf = True
    for line in lines:
        text = line[1].lstrip("| ")
        depth = line[1].count("|", 0, len(line[1]) - len(text))
        if depth > MOST_DEPTH:
            raise RuleError(
                msg("the tree has more than the limit of {most_depth} levels", most_depth=MOST_DEPTH),
                place=msg("line {line}", line=line[0]),
            )
        if depth > len(path) or (not at_leaf and depth < len(path)):
            raise unreadable(line, learner)
        del path[depth:]
        before, colon, label = text.rpartition(": ")
        leaf = _counted(text) if learner == "J48" else (before, label, 0, 0) if colon else None
        at_leaf = leaf is not None
        if leaf is None:
            path.append(_test(text, line, learner))
            continue
        tests = (*path, _test(leaf[0], line, learner)) if leaf[0] or len(lines) > 1 else ()
        yield Leaf(tests, None if (learner, leaf[1]) == ("Id3", "null") else leaf[1], leaf[2], leaf[3])
    if not at_leaf:
        raise unreadable(lines[-1], learner)


def prism(lines: list[Line]) -> Iterator[Leaf]:
    tests: list[Test] = []
    for line in lines:
        word, _, text = line[1].partition(" ")
        before, then, label = text.rpartition(" then ")
        if word != ("and" if tests else "If"):
            raise unreadable(line, "Prism")
        if before != "true" or tests:
            tests.append(_test(before if then else text, line, "Prism"))
        if then:
            yield Leaf(tuple(tests), label)
            tests = []
    if tests:
        raise unreadable(lines[-1], "Prism")


def one_r(lines: list[Line]) -> Iterator[Leaf]:
    """The branch for a missing value comes first, since the others would be in doubt for such a row."""
    (_, heading), *branches = lines
    if not heading.endswith(":") or not branches:
        raise unreadable(lines[0], "OneR")
    attribute, leaves = heading[:-1], list[Leaf]()
    # A nominal value may look like a bound too, but then the last does not repeat the one before it.
    bounds = [text.rpartition("->")[0].strip() for _, text in branches if not text.startswith("?")]
    numeric = len(bounds) > 1 and bounds[-2].startswith("< ") and bounds[-1] == f">={bounds[-2][1:]}"
    for line in branches:
        value, arrow, label = map(str.strip, line[1].rpartition("->"))
        if not (arrow and value and label):
            raise unreadable(line, "OneR")
        if value in ("?", "not ?"):
            test = Test(attribute, value, "")
        else:
            test = (
                _test(f"x {value}", line, "OneR")._replace(attribute=attribute)
                if numeric
                else Test(attribute, "=", value)
            )
        leaves.append(Leaf((test,), label))
    yield from sorted(leaves, key=lambda leaf: leaf.tests[0].operator != "?")
