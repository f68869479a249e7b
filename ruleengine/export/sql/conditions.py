"""Conditions and expressions in SQL, whose null stands for doubt."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import Any

from ruleengine.engine.record.conditions import formula
from ruleengine.export.sql.cells import Cell, literal, outward
from ruleengine.export.sql.dialects import joined
from ruleengine.export.sql.query import Query
from ruleengine.export.sql.terms import Primitives, Term, write
from ruleengine.export.sql.text import Texts
from ruleengine.language.values import Kind, fold
from ruleengine.plan import model
from ruleengine.plan.model import Attribute, Condition, Expression, slots_in
from ruleengine.plan.operators import OPERATIONS, add

# Past this depth of parentheses a condition becomes a column, since SQLite's parser has a small stack.
_MOST_NESTED = 4
# SQL's LEAST and GREATEST pass over nulls, and these operations are built on them.
_BLIND_TO_NULL = ("min", "max", "round")

# A condition as a test that it holds, which may be null where it fails; and as one that is null only in doubt.
Forms = tuple[str, str]


class Conditions:
    def __init__(self, query: Query, texts: Texts, slots: Sequence[Attribute]) -> None:
        self._query, self._dialect, self._texts, self._slots = query, query.dialect, texts, slots
        self.cells: dict[int, Cell] = {}
        self.primitives = Primitives(query.dialect)
        self._fold = cache(fold)

    def forms(self, condition: Condition, depth: int = 0) -> Forms:
        """Both are safe beside AND."""
        if isinstance(condition, model.Member):
            return self._of_slot(condition.slot, self._member(condition))
        if isinstance(condition, model.Compare):
            return self._compare(condition)
        if isinstance(condition, model.Contains):
            return self._of_slot(condition.slot, self._contains(condition))
        if isinstance(condition, model.Known):
            cell = self.cells[condition.slot]
            test = f"{cell.tested} IS {'' if condition.negated else 'NOT '}NULL"
            return (f"CASE WHEN NOT ({cell.undecided}) THEN {test} END" if cell.undecided else test,) * 2
        if len(condition.parts) == 1:
            return self.forms(condition.parts[0], depth)
        if not condition.parts:
            return "TRUE", "TRUE"
        every, hoists = isinstance(condition, model.All), depth >= _MOST_NESTED
        parts = [self.forms(part, 0 if hoists else depth + 1) for part in condition.parts]
        holds, exact = (joined(" AND " if every else " OR ", texts) for texts in zip(*parts, strict=True))
        if hoists:
            return (self._query.add("test", exact),) * 2
        return (holds, exact) if every and not depth else (f"({holds})", f"({exact})")

    def _of_slot(self, slot: int, test: str) -> Forms:
        present = None if self._slots[slot].is_list else self.cells[slot].present
        return test, f"({test} AND {present})" if present else test

    def _in_list(self, slot: int, test: str, negated: bool) -> str:
        cell = self.cells[slot]
        found = f"({self._dialect('any', cell.value, test)}) IS {'NOT ' if negated else ''}TRUE"
        return f"CASE WHEN NOT ({cell.doubt}) THEN {found} END" if cell.doubt else found

    def _member(self, test: model.Member) -> str:
        attribute, cell, dialect = self._slots[test.slot], self.cells[test.slot], self._dialect
        if cell.key and cell.typed and not any(attribute.vocabulary.tells_apart(str(v)) for v in test.values):
            return _among(cell.key, [dialect.text(self._fold(str(v))) for v in test.values], test.negated)
        values = [literal(dialect, value, attribute.kind, True) for value in test.values]
        if attribute.is_list:
            items = [outward(dialect, value, attribute.kind) for value in values]
            return self._in_list(test.slot, _among("item", items, False), test.negated)
        if attribute.kind is Kind.BOOLEAN and len(values) == 1:
            return cell.value if test.values[0] != test.negated else f"NOT {cell.value}"
        return _among(cell.value, values, test.negated)

    def _contains(self, test: model.Contains) -> str:
        cell, dialect = self.cells[test.slot], self._dialect
        is_list = self._slots[test.slot].is_list
        if cell.words is not None:
            words = [dialect.text(word) for word in cell.words if test.text in fold(word)]
            subject = "item" if is_list else cell.value
            found = _among(subject, words, False) if words else f"{subject} <> {subject}"
        else:
            key = self._texts.folded("item") if is_list else cell.key or self._texts.key_of(cell.value)
            found = dialect("contains", key, dialect.text(test.text))
        if is_list:
            return self._in_list(test.slot, found, test.negated)
        return f"NOT ({found})" if test.negated else found

    def _compare(self, test: model.Compare) -> Forms:
        relation = "<>" if test.relation == "!=" else test.relation
        if isinstance(test.left, model.Read) and isinstance(test.right, model.Constant):
            bound = literal(self._dialect, test.right.value, test.kind, True)
            return self._of_slot(test.left.slot, f"{self.cells[test.left.slot].value} {relation} {bound}")
        read = slots_in(test)
        left, right = (
            self._text_key(side, read) if test.kind is Kind.TEXT else self.value(side, test.kind)
            for side in (test.left, test.right)
        )
        holds = f"{left} {relation} {right}"
        present = [each for slot in read if (each := self.cells[slot].present)]
        return holds, f"({joined(' AND ', [holds, *present])})" if present else holds

    def _text_key(self, side: Expression, read: tuple[int, ...]) -> str:
        if not isinstance(side, model.Read):
            assert isinstance(side, model.Constant)
            return self._dialect.text(fold(str(side.value)))
        cell = self.cells[side.slot]
        key = cell.key or self._texts.key_of(cell.value)
        vocabularies = [self._slots[slot].vocabulary for slot in read]
        apart = {fold(word): None for words in vocabularies for word in words if words.tells_apart(word)}
        if not apart:
            return key
        is_apart = _among(key, list(map(self._dialect.text, apart)), False)
        return f"CASE WHEN {is_apart} THEN ' ' || {cell.value} ELSE {key} END"

    def value(self, expression: Expression, kind: Kind | None) -> str:
        """Null if it cannot be worked out. It is safe beside a comparison."""
        if isinstance(expression, model.Constant):
            return literal(self._dialect, expression.value, kind)
        if isinstance(expression, model.Read):
            return self.cells[expression.slot].value
        query = self._query if self._dialect.arithmetic_in_columns else None
        return write(self._term(expression), self._dialect, query)

    def _term(self, expression: Expression) -> Any:
        primitives = self.primitives
        if isinstance(expression, model.Read):
            return Term.of(self.cells[expression.slot].value, repeatable=True)
        if isinstance(expression, model.Constant):
            return expression.value
        parts = [self._term(operand) for operand in model.operands(expression)]
        if Term not in map(type, parts):
            constant = formula(expression)(())
            return Term.of(primitives.null) if constant is None or constant - constant else constant
        if isinstance(expression, model.Sum):
            return primitives.tidied(
                add(primitives.numbers, parts, expression.subtracted, expression.finished)
            )
        if isinstance(expression, model.Product):
            total = parts[0]
            for factor, divides in zip(parts[1:], expression.divided[1:], strict=True):
                total = primitives.product(total, factor, divides)
            return total
        arguments = list(parts)
        if expression.operation == "round" and isinstance(parts[-1], Term) and len(parts) > 1:
            # Null digits would pass for the least there can be, which PostgreSQL cannot scale by.
            arguments[1] = Term("COALESCE({0}, 0)", parts[1])
        applied = OPERATIONS[expression.operation].apply(primitives.numbers, *arguments)
        if expression.operation == "finish":
            return primitives.tidied(applied)
        if expression.operation in _BLIND_TO_NULL and len(parts) > 1:
            for part in parts if expression.operation != "round" else parts[1:]:
                if isinstance(part, Term):
                    applied = applied + 0.0 * part
        return applied

    def may_doubt(self, condition: Condition) -> bool:
        """Whether its arithmetic alone can leave it in doubt."""
        return any(
            isinstance(test, model.Compare) and (model.operands(test.left) or model.operands(test.right))
            for test in model.tests_in(condition)
        )


def _among(subject: str, values: Sequence[str], negated: bool) -> str:
    if len(values) == 1:
        return f"{subject} {'<>' if negated else '='} {values[0]}"
    return f"{subject} {'NOT IN' if negated else 'IN'} ({', '.join(values)})"
