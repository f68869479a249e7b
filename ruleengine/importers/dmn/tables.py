"""A decision table under its hit policy."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from xml.etree.ElementTree import Element

from ruleengine.importers.conditions import Test, both, either, listed_values
from ruleengine.importers.dmn.choices import choose
from ruleengine.importers.dmn.expressions import Expressions, Scope
from ruleengine.importers.dmn.logic import Compatible, simplified
from ruleengine.importers.dmn.model import name_of, text_of
from ruleengine.importers.dmn.types import Type, Types
from ruleengine.importers.dmn.values import (
    Arm,
    Choice,
    Formula,
    Listed,
    Part,
    Record,
    Value,
    constant,
    refusal,
)
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg

_LISTING = ("COLLECT", "RULE ORDER", "OUTPUT ORDER")
_POLICIES = ("UNIQUE", "ANY", "FIRST", "PRIORITY", *_LISTING)


class Table:
    def __init__(
        self,
        element: Element,
        scope: Scope,
        expressions: Expressions,
        types: Types,
        type_of: Callable[[Element | None], Type],
    ) -> None:
        self._element, self._scope, self._expressions, self._types = element, scope, expressions, types
        self._draft, self._type_of = expressions.draft, type_of
        self._outputs = element.findall("output")
        self._subjects = [self._subject(each) for each in element.findall("input")]
        self._limits = [text_of(each.find("inputValues")) for each in element.findall("input")]
        self._cells: dict[tuple[int, str], Test] = {}
        self._results: dict[tuple[int, str], Value] = {}
        if not self._outputs or len({name_of(each) for each in self._outputs}) < len(self._outputs):
            raise RuleError(msg("its table needs outputs, each with a name of its own"))

    def _subject(self, column: Element) -> Value:
        formula = column.find("inputExpression")
        value = self._expressions.evaluate(text_of(formula), self._scope)
        if isinstance(value, Formula) and value.kind is None:
            return self._types.conformed(value, self._type_of(formula))
        return self._expressions.writer.store(value) if isinstance(value, Choice) else value

    def value(self) -> Value:
        policy, aggregation = self._element.get("hitPolicy", "UNIQUE"), self._element.get("aggregation")
        if policy not in _POLICIES or aggregation not in (None, "SUM", "MIN", "MAX", "COUNT"):
            raise refusal(msg("the hit policy {name}", name=f"{policy} {aggregation or ''}".strip()))
        rows = [self._row(rule, at) for at, rule in enumerate(self._element.findall("rule"), 1)]
        rows = [row for row in rows if row.test is not False]
        default = self._result([text_of(each.find("defaultOutputEntry")) for each in self._outputs], True)
        if policy in ("PRIORITY", "OUTPUT ORDER"):
            rows = self._by_output(rows)
        if policy in _LISTING:
            return self._collected(rows, aggregation if policy == "COLLECT" else None, default)
        if policy in ("UNIQUE", "ANY"):
            rows = self._exclusive(rows, policy == "ANY")
        return choose(self._draft, [*rows, Arm(True, default)])

    def _row(self, rule: Element, at: int) -> Arm:
        cells, results = (list(map(text_of, rule.findall(tag))) for tag in ("inputEntry", "outputEntry"))
        if (len(cells), len(results)) != (len(self._subjects), len(self._outputs)):
            raise RuleError(msg("row {row} of its table does not have a cell for each column", row=at))
        notes = (rule.findtext("description") or "", *map(text_of, rule.findall("annotationEntry")))
        because = "; ".join(" ".join(each.split()) for each in notes if each.strip())
        test = simplified(both(*(self._cell(column, cell) for column, cell in enumerate(cells))))
        return Arm(test, self._result(results, False), because or None)

    def _cell(self, column: int, written: str) -> Test:
        """A value outside the column's allowed ones matches no row, not even with a dash."""
        if (column, written) not in self._cells:
            subject, limit, passes = self._subjects[column], self._limits[column], self._expressions.passes
            test, allowed = (passes(subject, each, self._scope).true for each in (written, limit))
            if allowed is not True and isinstance(subject, Formula):
                if self._types.always_passes(subject, limit):
                    allowed = either(subject.present, passes(None, limit, self._scope).true)
                elif values := listed_values(test):
                    each_allowed = (
                        passes(Formula(each, subject.kind), limit, self._scope) for each in values
                    )
                    allowed = all(constant(each) is True for each in each_allowed) or allowed
            self._cells[column, written] = both(test, allowed)
        return self._cells[column, written]

    def _result(self, cells: list[str], is_default: bool) -> Value:
        for column, (output, written) in enumerate(zip(self._outputs, cells, strict=True)):
            if (column, written) not in self._results:
                value = None if written.strip() == "-" else self._expressions.evaluate(written, self._scope)
                if len(cells) > 1 and not isinstance(value, Listed):
                    value = self._types.conformed(
                        value, self._type_of(output).element or self._type_of(output)
                    )
                limit = text_of(output.find("outputValues"))
                self._results[column, written] = self._types.allowed(value, (limit,) * bool(limit.strip()))
        values = [self._results[each] for each in enumerate(cells)]
        if len(values) == 1 or (is_default and not any(values)):
            return values[0]
        return Record(dict(zip(map(name_of, self._outputs), values, strict=True)), certain=True)

    def _columns(self, result: Value) -> list[Value]:
        return (
            list(result.fields.values())
            if len(self._outputs) > 1 and isinstance(result, Record)
            else [result]
        )

    def _by_output(self, rows: list[Arm]) -> list[Arm]:
        """In the order that the outputs' allowed values are listed in, from the leftmost output on."""
        orders: dict[int, list[object]] = {}
        for column, output in enumerate(self._outputs):
            if written := text_of(output.find("outputValues")).strip() or "".join(
                self._type_of(output).allowed[-1:]
            ):
                values = self._expressions.evaluate(f"[{written}\n]", self._scope)
                orders[column] = [constant(part.value) for part in self._expressions.lists.of(values).parts]

        def rank(row: Arm) -> list[int]:
            values = list(map(constant, self._columns(row.value)))
            if not orders or any(
                values[at] is None or values[at] not in order for at, order in orders.items()
            ):
                raise refusal(msg("ranking outputs that are not among listed values"))
            return [order.index(values[at]) for at, order in orders.items()]

        return sorted(rows, key=rank)

    def _same(self, one: Arm, other: Arm) -> Test:
        pairs = zip(self._columns(one.value), self._columns(other.value), strict=True)
        return both(*(a is b or self._expressions.operators.equal(a, b).true for a, b in pairs))

    def _pairs(self, rows: list[Arm]) -> list[tuple[int, int]]:
        """The places of every two rows that may both match."""
        compatible, pairs = Compatible([row.test for row in rows], self._draft.decision), []
        for at in range(len(rows)):
            for other in compatible.among(at, (1 << at) - 1):
                self._draft.spend(20)
                pairs.append((other, at))
        return pairs

    def _exclusive(self, rows: list[Arm], may_agree: bool) -> list[Arm]:
        """Where two rows match that the policy does not allow together, neither counts, and nor does the default."""
        fails = cache(lambda at: self._draft.fails(rows[at].test))
        guards: list[list[Test]] = [[] for _ in rows]
        for first, second in self._pairs(rows):
            agree = may_agree and self._same(rows[first], rows[second])
            if agree is not True:
                guards[first].append(either(fails(second), agree))
                guards[second].append(either(fails(first), agree))
        guarded = list(zip(rows, guards, strict=True))
        alone = (row._replace(test=simplified(both(row.test, *own))) if own else row for row, own in guarded)
        return [*alone, *(Arm(row.test, None) for row, own in guarded if own)]

    def _collected(self, rows: list[Arm], aggregation: str | None, default: Value) -> Value:
        lists = self._expressions.lists
        hits = Listed(tuple(Part((), *row) for row in rows))
        if aggregation and len(self._outputs) > 1:
            raise refusal(msg("an aggregation of several outputs"))
        if aggregation == "COUNT" and any(
            self._same(rows[a], rows[b]) is not False for a, b in self._pairs(rows)
        ):
            raise refusal(msg("counting outputs that may repeat, on which DMN's engines differ,"))
        result = (
            lists.count(hits)
            if aggregation == "COUNT"
            else lists.total(aggregation.lower(), hits)
            if aggregation
            else hits
        )
        if default is None:
            return result
        missed = self._draft.fails(either(*(row.test for row in rows)))
        if aggregation:
            return choose(self._draft, [Arm(missed, default), Arm(True, result)])
        return Listed((*hits.parts, Part((), missed, default)))
