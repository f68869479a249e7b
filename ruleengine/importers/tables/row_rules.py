"""Reads the cells of a table's rows."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace

from ruleengine.data.dates import day_number_fault
from ruleengine.data.options import ReadOptions
from ruleengine.importers.conditions import conclusion, listed_values
from ruleengine.importers.tables.allowed import allowed_values
from ruleengine.importers.tables.cells import Cells, is_null
from ruleengine.importers.tables.fragments import parse_fragment
from ruleengine.importers.tables.literals import Literals, unquoted
from ruleengine.importers.tables.model import Column, Decision, Policy, Purpose, Row, RowRule, Table
from ruleengine.importers.tables.sheet import QUOTED
from ruleengine.language import ast, table_words
from ruleengine.language.diagnostics import Diagnostic, RuleError, on_one_line
from ruleengine.language.keywords import spell
from ruleengine.language.limits import MAX_FAULTS
from ruleengine.language.literals import quote
from ruleengine.language.messages import msg
from ruleengine.language.values import Kind, fold

# The third part tells a workbook's number from the same digits as text.
_Key = tuple[Column, str, type]
_NO_NUMBERS = ("nan", "na", "inf", "infinity", "infinito")
_NULL = re.compile(rf'(?i)(?<=.){QUOTED}|(\bnull\b|^""$)|{QUOTED}')


def read_rows(table: Table, attributes: Collection[str], options: ReadOptions) -> Decision:
    """`attributes` are those of all the sheet's tables."""
    literals = Literals(replace(options, decimal=options.decimal or table.decimal))
    for column, kind in table.kinds.items():
        if kind is Kind.TEXT and column.attribute:
            literals.take_as_text(column.attribute)
    reading = _Reading(table, attributes, literals)
    if literals.is_ambiguous:
        literals.settle()
        reading = _Reading(table, attributes, literals)
    if reading.faults:
        raise RuleError(*reading.faults[:MAX_FAULTS])
    return reading.decision


class _Reading:
    def __init__(self, table: Table, attributes: Collection[str], literals: Literals) -> None:
        self._table, self._attributes = table, set(map(fold, attributes))
        self._has_hit_policy = table.policy not in (Policy.UNSTATED, Policy.RULES)
        self._cells = Cells(literals, attributes, table.language, self._has_hit_policy)
        self._tests: dict[_Key, list[ast.Condition]] = {}
        self._conclusions: dict[_Key, tuple[ast.Conclusion, ...]] = {}
        self._first_rows: dict[_Key, Row] = {}
        self.decision = Decision(table.number, [], table.policy, list(table.declarations), list(table.notes))
        self.faults: list[Diagnostic] = []
        self._nullable = self._tested_for_null()
        self._declare()
        for row in table.rows:
            if len(self.faults) < MAX_FAULTS:
                with self._faults_of(row):
                    self.decision.row_rules.append(self._row_rule(row))
        self._refuse_day_numbers()
        self._refuse_text_among_numbers()
        self._refuse_joined_values()

    @contextmanager
    def _faults_of(self, row: Row) -> Iterator[None]:
        try:
            yield
        except RuleError as error:
            self._fault(row, error.diagnostics[0].message, error.diagnostics[0].hint)

    def _fault(self, row: Row, message: str, hint: str | None) -> None:
        self.faults.append(Diagnostic(on_one_line(message), row.place, hint))

    def _tested_for_null(self) -> dict[str, None]:
        return {
            column.attribute: None
            for row in self._table.rows
            for column, cell in row.cells
            if column and column.purpose is Purpose.TEST and column.attribute and any(_NULL.findall(cell))
        }

    def _declare(self) -> None:
        table = self._table
        declared = {
            column.attribute: ast.AttributeDeclaration(ast.Attribute(column.attribute), kind)
            for column, kind in table.kinds.items()
            if column.attribute
        }
        for column, cell in table.allowed_values.cells if table.allowed_values else ():
            assert table.allowed_values is not None
            if column and column.attribute and fold(cell) not in table_words.ANYTHING:
                with self._faults_of(table.allowed_values), _in_column(column):
                    subject = ast.Attribute(column.attribute)
                    if default := self._default(subject, cell, table.defaults.get(column)):
                        self.decision.default += (conclusion(subject, default),)
                    # A default that stands alone does not limit the other values.
                    if not default or table.defaults[column] != cell:
                        declared[column.attribute] = allowed_values(subject, self._cells.tests(subject, cell))
        counted = table.policy is Policy.COUNT
        outputs = {column.attribute for column in table.columns if column.purpose is Purpose.CONCLUSION}
        summed = counted or table.policy is Policy.SUM
        statements: list[ast.Declaration] = [
            each for name, each in declared.items() if not (summed and name in outputs)
        ]
        # A table that tests for null expects the attribute to be absent at times.
        if self._nullable:
            statements.append(
                ast.RoleDeclaration(ast.Role.OPTIONAL, tuple(map(ast.Attribute, self._nullable)))
            )
        self.decision.declarations += [(table.number, each) for each in statements]

    def _default(self, subject: ast.Attribute, cell: str, underlined: str | None) -> ast.Value | None:
        """A list or a range that is underlined from end to end only has that style."""
        if not underlined:
            return None
        values = listed_values(ast.all_of(*self._cells.tests(subject, underlined)))
        if len(values) != 1 and underlined != cell:
            raise RuleError(
                msg("the underlined text {text:.80} is not one value", text=underlined),
                hint=msg("underline only the value that applies where no row matches"),
            )
        return values[0] if len(values) == 1 else None

    def _row_rule(self, row: Row) -> RowRule:
        tests: list[ast.Condition] = []
        conclusions: list[ast.Conclusion] = []
        rule, said, nulls = ast.Rule(None, ()), "", set()
        for column, cell in row.cells:
            concludes = column is not None and column.purpose is Purpose.CONCLUSION
            if column and concludes and column.attribute and self._is_no_value(cell):
                nulls.add(fold(column.attribute))
                continue
            if cell in table_words.DASHES:
                continue
            if column is None:
                hint = msg(
                    "name the column in the header; in a CSV file, put a cell that holds the separator "
                    "in quotes"
                )
                raise RuleError(msg("{cell} is in a column that has no name", cell=cell), hint=hint)
            key = column, cell, type(cell)
            self._first_rows.setdefault(key, row)
            with _in_column(column):
                if concludes:
                    if key not in self._conclusions:
                        self._conclusions[key] = self._conclude(column, cell)
                    conclusions += self._conclusions[key]
                elif column.purpose is not Purpose.TEST:
                    rule = self._annotated(rule, column.purpose, cell)
                elif key in self._tests:
                    tests += self._tests[key]
                elif (word := fold(cell)) in table_words.OTHERWISE or (
                    word in table_words.ALWAYS and column.attribute is None
                ):
                    said = word
                elif word not in table_words.ANYTHING:
                    tests += self._tests.setdefault(key, self._test(column, cell))
        if not conclusions and not nulls:
            hint = msg("fill in its conclusion, write null for no value, or delete the row")
            raise RuleError(msg("this row concludes nothing"), hint=hint)
        if said and tests:
            hint = msg("write - to match any value, or put the word in quotes if it is a value")
            raise RuleError(msg("{word} stands in a row that has other tests", word=said), hint=hint)
        condition = ast.all_of(*dict.fromkeys(tests) if self._has_hit_policy else tests) if tests else None
        rule = replace(
            rule, condition=condition, conclusions=tuple(conclusions), default=said in table_words.OTHERWISE
        )
        return RowRule(row.number, row.place, rule, frozenset(nulls), is_blank=not tests and not said)

    def _is_no_value(self, cell: str) -> bool:
        return is_null(cell) or cell == '""' or (self._has_hit_policy and cell in table_words.DASHES)

    def _fragment(self, before: str, cell: str, after: str = "") -> ast.Rule:
        return parse_fragment(before, cell, after, self._table.language, self._table.named)

    def _word(self, keyword: str) -> str:
        return spell(keyword, self._table.language)

    def _test(self, column: Column, cell: str) -> list[ast.Condition]:
        if column.attribute is None:
            condition = self._fragment(self._word("IF"), cell, f"{self._word('THEN')} x").condition
            assert condition is not None
            return list(condition.operands) if isinstance(condition, ast.And) else [condition]
        subject = ast.Attribute(column.attribute)
        tests = self._cells.tests(subject, cell)
        match tests:
            case [ast.OneOf(negated=True) | ast.Compare(operator="is not" | "!=") as other]:
                # Null differs from every value.
                return [ast.Or((other, ast.Unknown(subject)))] if subject.name in self._nullable else tests
        return tests

    def _conclude(self, column: Column, cell: str) -> tuple[ast.Conclusion, ...]:
        if column.attribute is not None:
            subject = ast.Attribute(column.attribute)
            value = self._cells.concluded(subject, cell)
            if self._table.kinds.get(column) is Kind.TEXT and isinstance(value, ast.Value):
                value = value if isinstance(value, ast.Text) else ast.Text(str(cell))
            return (conclusion(subject, value),)
        rule = self._fragment(self._word("ALWAYS"), cell)
        if rule.figures or rule.because is not None:
            raise RuleError(
                msg("there is more than conclusions"), hint=msg("give figures and reasons their own columns")
            )
        return rule.conclusions

    def _annotated(self, rule: ast.Rule, purpose: Purpose, cell: str) -> ast.Rule:
        if purpose is Purpose.NAME:
            return replace(rule, name=str(unquoted(cell)))
        if purpose is Purpose.REASON:
            return replace(
                rule, because=f"{rule.because} {unquoted(cell)}" if rule.because else str(unquoted(cell))
            )
        if purpose is Purpose.FIGURES:
            return replace(rule, figures=self._fragment(f"{self._word('ALWAYS')} x WITH", cell).figures)
        if not re.fullmatch("[-+]?[0-9]{1,10}", cell):
            hint = msg(
                "if the column is an attribute, start its name with {if_word} or {then_word}",
                if_word=self._word("IF"),
                then_word=self._word("THEN"),
            )
            raise RuleError(msg("{cell} is not a whole number", cell=cell), hint=hint)
        return replace(rule, priority=int(cell))

    def _refuse_day_numbers(self) -> None:
        """A date whose cell has lost its format is saved as a number, such as 45322."""
        dated = {
            fold(each.attribute.name)
            for _, each in self.decision.declarations
            if isinstance(each, ast.AttributeDeclaration) and each.kind is Kind.DATE
        }
        suspects = {}
        for key, parts in (self._tests | self._conclusions).items():
            name = fold(key[0].attribute or "")
            nodes = [node for part in parts for node in ast.walk(part)]
            if name and any(isinstance(node, ast.Date) for node in nodes):
                dated.add(name)
            if "[" not in key[1] and not any(isinstance(node, ast.Arithmetic) for node in nodes):
                suspects[key] = name
        for key, name in suspects.items():
            for word in re.findall(r"[0-9]+(?:[.,][0-9]+)?", key[1]) if name in dated else ():
                if fault := day_number_fault(word):
                    self._fault(
                        self._first_rows[key],
                        msg("in column {title}, {word} {fault}", title=key[0].title, word=word, fault=fault),
                        None,
                    )

    def _refuse_joined_values(self) -> None:
        """Beside `norte` and `sur`, `norte y sur` or `norte/sur` may be a list."""
        texts = {
            key: [node.value for test in tests for node in ast.walk(test) if isinstance(node, ast.Text)]
            for key, tests in self._tests.items()
            if key[0].attribute and self._table.policy is not Policy.RULES
        }
        known = {(key[0], fold(text)) for key, values in texts.items() for text in values}
        for key, values in texts.items():
            for text in values if unquoted(key[1]) == key[1] and '"' not in key[1] else ():
                parts = re.split(r" (?:y|e|and|&|\+) | ?/ ?", text)
                if len(parts) > 1 and any((key[0], fold(part)) in known for part in parts):
                    hint = msg(
                        "write {parts:.200} for any of them, or {text:.200} for one value",
                        parts=", ".join(parts),
                        text=quote(text),
                    )
                    message = msg(
                        "in column {title}, {text:.200} could be one value or several",
                        title=key[0].title,
                        text=text,
                    )
                    self._fault(self._first_rows[key], message, hint)

    def _refuse_text_among_numbers(self) -> None:
        """Among numbers a plain word may be meant, but `n/a`, `unos 30` or a column's name is likely a mistake."""
        values = {key: found[0].value for key, found in self._conclusions.items() if key[0].attribute}
        numeric = {key[0] for key, value in values.items() if isinstance(value, ast.Number | ast.Arithmetic)}
        noted = set()
        for key, value in values.items():
            column, cell, _ = key
            if (
                column not in numeric
                or not isinstance(value, ast.Text)
                or value.value != cell
                or not fold(cell)
            ):
                continue
            if re.fullmatch("[0-9]+[A-Za-z]?", cell):
                continue
            word = fold(cell)
            if not table_words.is_plain(word) or word in self._attributes or word in _NO_NUMBERS:
                hint = msg(
                    "write a number, null for no value, = before a formula, or {cell:.200} for text",
                    cell=quote(cell),
                )
                self._fault(
                    self._first_rows[key],
                    msg("in column {title}, {cell:.200} stands among numbers", title=column.title, cell=cell),
                    hint,
                )
            elif column not in noted:
                noted.add(column)
                self.decision.notes.append(
                    msg(
                        "{attribute} has numbers, but {cell} is read as text",
                        attribute=quote(column.attribute or ""),
                        cell=quote(cell),
                    )
                )


@contextmanager
def _in_column(column: Column) -> Iterator[None]:
    try:
        yield
    except RuleError as error:
        fault = error.diagnostics[0]
        raise RuleError(
            msg("in column {title}, {message}", title=column.title, message=fault.message), hint=fault.hint
        ) from None
