"""Building conditions, some of which may be constant."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

from ruleengine.language import ast
from ruleengine.plan.operators import OPPOSITE

Test = ast.Condition | bool
_OPPOSITE_QUANTIFIER = {ast.Reduction.ANY: ast.Reduction.NONE, ast.Reduction.NONE: ast.Reduction.ANY}


def both(*tests: Test) -> Test:
    return _joined(tests, ast.And, False)


def either(*tests: Test) -> Test:
    return _joined(tests, ast.Or, True)


def _joined(tests: tuple[Test, ...], node: type[ast.And | ast.Or], decisive: bool) -> Test:
    if any(test is decisive for test in tests):
        return decisive
    flat = (part for test in tests for part in (test.operands if isinstance(test, node) else (test,)))
    parts = tuple(dict.fromkeys(part for part in flat if not isinstance(part, bool)))
    return node(parts) if len(parts) > 1 else parts[0] if parts else not decisive


def equality(subject: ast.Expression, value: ast.Expression) -> ast.Condition:
    if isinstance(subject, ast.Attribute) and isinstance(value, ast.Text) and not value.value.strip():
        return ast.Unknown(subject)
    worded = isinstance(subject, ast.Attribute) and isinstance(value, ast.Text | ast.Boolean)
    return ast.Compare(subject, "is" if worded else "=", value)


def conclusion(subject: ast.Attribute, value: ast.Expression) -> ast.Conclusion:
    if isinstance(value, ast.Boolean):
        return ast.Conclusion(subject, value, "bare")
    return ast.Conclusion(subject, value, "is" if isinstance(value, ast.Text) else "=")


def within(
    subject: ast.Expression, low: ast.Expression, high: ast.Expression, brackets: str
) -> list[ast.Condition]:
    """An end is part of the range if its bracket is square and faces inward."""
    if brackets == "[]":
        return [ast.Between(subject, low, high)]
    return [
        ast.Compare(subject, ">=" if brackets[0] == "[" else ">", low),
        ast.Compare(subject, "<=" if brackets[1] == "]" else "<", high),
    ]


def any_value(tests: list[ast.Condition]) -> ast.Condition:
    """Any of these tests, as one list if each is a value of the same subject."""
    subjects = {
        test.left if isinstance(test, ast.Compare) and listed_values(test) else None for test in tests
    }
    if len(tests) > 1 and len(subjects) == 1 and (subject := subjects.pop()):
        return ast.OneOf(subject, tuple(value for test in tests for value in listed_values(test)))
    return ast.any_of(*tests)


def negation(test: ast.Condition) -> ast.Condition:
    if isinstance(test, ast.OneOf | ast.Unknown):
        return replace(test, negated=not test.negated)
    if isinstance(test, ast.Compare) and test.operator in ("is", "="):
        return replace(test, operator="is not" if test.operator == "is" else "!=")
    return test.operand if isinstance(test, ast.Not) else ast.Not(test)


def opposite(test: ast.Condition) -> ast.Condition:
    match test:
        case ast.Compare(operator="<" | "<=" | ">" | ">=" as operator):
            return replace(test, operator=OPPOSITE[operator])
        case ast.Compare(operator="is not" | "!=" as operator):
            return replace(test, operator="is" if operator == "is not" else "=")
        case ast.Aggregate(reduction) if reduction in _OPPOSITE_QUANTIFIER:
            return replace(test, reduction=_OPPOSITE_QUANTIFIER[reduction])
    return negation(test)


def needs(node: ast.Node) -> Iterator[ast.Attribute]:
    """The attributes without which a test does not hold."""
    if isinstance(node, ast.Attribute):
        yield node
    elif not isinstance(node, ast.Aggregate | ast.Unknown) and getattr(node, "function", "") != "position":
        for child in ast.children(node):
            yield from needs(child)


def failing(test: Test, is_optional: Callable[[ast.Attribute], bool]) -> Test:
    """Holds exactly where the test does not, as when an optional attribute is absent."""
    if isinstance(test, bool):
        return not test
    if isinstance(test, ast.Not) and isinstance(test.operand, ast.And | ast.Or):
        test = (ast.Or if isinstance(test.operand, ast.And) else ast.And)(
            tuple(map(negation, test.operand.operands))
        )
    if isinstance(test, ast.And | ast.Or):
        join = either if isinstance(test, ast.And) else both
        return join(*(failing(part, is_optional) for part in test.operands))
    return either(opposite(test), *(ast.Unknown(each) for each in needs(test) if is_optional(each)))


def listed_values(test: Test) -> tuple[ast.Value, ...]:
    """The values that pass a test of equality or a list. Other tests have none."""
    if isinstance(test, ast.OneOf) and not test.negated:
        return test.values
    if isinstance(test, ast.Compare) and test.operator in ("is", "=") and isinstance(test.right, ast.Value):
        return (test.right,)
    return ()


def tightened(path: Test) -> Test:
    """Only the tightest bound on each side of each attribute, and the values that all its lists share."""
    kept: dict[object, ast.Condition] = {}
    ranks: dict[object, tuple[float, bool]] = {}
    for test in path.operands if isinstance(path, ast.And) else ():
        if isinstance(test, ast.Compare) and test.operator[0] in "<>" and isinstance(test.right, ast.Number):
            side = test.left, test.operator[0]
            rank = test.right.value * (1 if test.operator[0] == ">" else -1), len(test.operator) == 1
            if side not in ranks or rank > ranks[side]:
                kept[side], ranks[side] = test, rank
        elif isinstance(test, ast.OneOf) and not test.negated:
            earlier = kept.get(test.subject)
            shared = set(earlier.values if isinstance(earlier, ast.OneOf) else test.values)
            if shared.isdisjoint(test.values):
                return False
            kept[test.subject] = replace(test, values=tuple(filter(shared.__contains__, test.values)))
        else:
            kept[test] = test
    return both(*kept.values()) if kept else path
