"""A decision table's rows as rules."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import replace

from ruleengine.data.dates import day_number_fault
from ruleengine.data.options import ReadOptions
from ruleengine.importers.cells import Cells, parse_fragment
from ruleengine.importers.checked import checked
from ruleengine.importers.header import Column, Header, Use, find_header
from ruleengine.importers.literals import QUOTED, Literals, unquoted
from ruleengine.importers.sheets import Sheet
from ruleengine.language import ast, table_words
from ruleengine.language.diagnostics import Diagnostic, RuleError
from ruleengine.language.keywords import SPELLINGS, spell
from ruleengine.language.literals import quote
from ruleengine.language.parser import MAX_FAULTS, parse_ruleset
from ruleengine.language.values import Kind, fold
from ruleengine.plan.strategies import STRATEGIES

MAX_CELL_CHARACTERS = 32_767
_DECLARING = {
    fold(word)
    for keyword in [
        "STRATEGY",
        "ATTRIBUTE",
        "TERM",
        "HIERARCHY",
        "BASKET",
        "DISTANCE",
        "OPTIONAL",
        "REQUIRED",
        "OBSERVED",
        "CALCULATED",
    ]
    for word in SPELLINGS[keyword]
}
_SPACES = re.compile(rf"{QUOTED}|(\s+)")
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff"))


def read_table(
    sheet: Sheet, targets: Sequence[str], options: ReadOptions, on_note: Callable[[str], object]
) -> ast.RuleSet:
    sheet = _tidied(sheet)
    header = find_header(sheet, targets)
    literals = Literals(options, sheet.is_workbook)
    reading = _Reading(sheet, header, literals)
    if literals.in_doubt:
        literals.settle()
        reading = _Reading(sheet, header, literals)
    if reading.faults:
        raise RuleError(*reading.faults)
    if not reading.rules and any(column.attribute for column in header.columns.values()):
        raise RuleError(
            "the table has no rules", place=sheet.name, hint="give each rule a row under the header"
        )
    statements = sorted([*reading.declarations, *reading.rules.items()], key=lambda each: each[0])
    rules = checked(statements, sheet.name, header.language)
    if header.guessed:
        concluded = next(column.title for column in header.columns.values() if column.use is Use.CONCLUSION)
        on_note(f"the conclusion is the last column, {quote(concluded)}; choose others with --target")
    for note in reading.notes:
        on_note(note)
    return rules


def _tidied(sheet: Sheet) -> Sheet:
    tidy = {"": ""}
    for number, cells in sheet.rows:
        for cell in cells:
            if cell not in tidy:
                if len(cell) > MAX_CELL_CHARACTERS:
                    message = f"a cell has more than the limit of {MAX_CELL_CHARACTERS:,} characters"
                    raise RuleError(message, place=sheet.place(number))
                text = unicodedata.normalize("NFC", cell).translate(_INVISIBLE).strip()
                if re.search("[０-９]", text) and not any(map(str.isalpha, text)) and text[0] != '"':
                    text = unicodedata.normalize("NFKC", text)
                tidy[cell] = _SPACES.sub(
                    lambda found: ("\n" if "\n" in found[1] else " ") if found[1] else found[0], text
                )
    rows = ((number, [tidy[cell] for cell in cells]) for number, cells in sheet.rows)
    return replace(sheet, rows=[row for row in rows if any(row[1])])


class _Reading:
    def __init__(self, sheet: Sheet, header: Header, literals: Literals) -> None:
        self._sheet, self._header = sheet, header
        names = [column.attribute for column in header.columns.values() if column.attribute]
        self._cells = Cells(literals, names, header.language)
        self._tests: dict[tuple[int, str], list[ast.Condition]] = {}
        self._conclusions: dict[tuple[int, str], tuple[ast.Conclusion, ...]] = {}
        # Rows that test nothing, and do not say whether they are defaults.
        self._open: list[int] = []
        self.rules: dict[int, ast.Rule] = {}
        self.declarations: list[tuple[int, ast.Declaration]] = []
        self.faults: list[Diagnostic] = []
        self.notes: list[str] = []
        if header.strategy:
            self.declarations.append((sheet.rows[header.start][0], ast.StrategyDeclaration(header.strategy)))
        self._read_rows()
        self._settle_open_rows()
        self._refuse_day_numbers()
        self._note_words_among_numbers()

    def _read_rows(self) -> None:
        rows, header = self._sheet.rows, self._header
        last = max((index for index, (_, cells) in enumerate(rows) if sum(map(bool, cells)) > 1), default=0)
        for index, (number, cells) in enumerate(rows):
            if header.start <= index < header.stop or cells == rows[header.stop - 1][1]:
                continue
            filled = [position for position, cell in enumerate(cells) if cell]
            column = header.columns.get(filled[0])
            use = column.use if column and index >= header.stop else None
            try:
                if len(filled) == 1 and use is not Use.CONCLUSION and self._declare(number, cells[filled[0]]):
                    continue
                aside = (
                    len(filled) == 1 and use is not Use.CONCLUSION and (use is not Use.TEST or index > last)
                )
                if index < header.start or aside:
                    self.notes.append(f"{self._sheet.place(number)} is not a rule, and is left out")
                else:
                    self.rules[number] = self._rule(number, cells, filled)
            except RuleError as error:
                fault = error.diagnostics[0]
                self._fault(number, fault.message, fault.hint)
                if len(self.faults) == MAX_FAULTS:
                    return

    def _fault(self, number: int, message: str, hint: str | None) -> None:
        printable = "".join(each if each.isprintable() else " " for each in message)
        self.faults.append(Diagnostic(printable, self._sheet.place(number), hint))

    def _declare(self, number: int, cell: str) -> bool:
        keyword = cell.split()[0]
        if fold(keyword) not in _DECLARING:
            return False
        try:
            rules = parse_ruleset(cell)
        except RuleError:
            # A title may start with such a word too.
            if keyword.isupper() and not cell.isupper():
                raise
            return False
        if rules.rules:
            raise RuleError("this cell holds a rule beside its declaration", hint="give each rule a row")
        self.declarations += [(number, each) for each in rules.declarations]
        return True

    def _rule(self, number: int, cells: list[str], filled: list[int]) -> ast.Rule:
        tests: list[ast.Condition] = []
        conclusions: list[ast.Conclusion] = []
        rule, said = ast.Rule(None, ()), ""
        for position in filled:
            cell, column = cells[position], self._header.columns.get(position)
            if cell in table_words.DASHES:
                continue
            if column is None:
                hint = "name the column in the header; in a CSV file, put a cell that holds the separator in quotes"
                raise RuleError(f"{cell} is in a column that has no name", hint=hint)
            key = position, cell
            try:
                if column.use is Use.CONCLUSION:
                    if key not in self._conclusions:
                        self._conclusions[key] = self._conclude(column, cell)
                    conclusions += self._conclusions[key]
                elif column.use is not Use.TEST:
                    rule = self._annotated(rule, column.use, cell)
                elif key in self._tests:
                    tests += self._tests[key]
                elif (word := fold(cell)) in table_words.OTHERWISE + table_words.ALWAYS:
                    if column.attribute is None or word in table_words.OTHERWISE:
                        said = word
                    else:
                        tests += self._test(column, cell)
                elif word not in table_words.ANYTHING:
                    tests += self._tests.setdefault(key, self._test(column, cell))
            except RuleError as error:
                fault = error.diagnostics[0]
                raise RuleError(f"in column {column.title}, {fault.message}", hint=fault.hint) from None
        if not conclusions:
            raise RuleError("this row concludes nothing", hint="fill in its conclusion, or delete the row")
        if said and tests:
            hint = "write - to match any value, or put the word in quotes if it is a value"
            raise RuleError(f"{said} stands in a row that has other tests", hint=hint)
        if not tests and not said:
            self._open.append(number)
        condition = ast.all_of(*tests) if tests else None
        default = said in table_words.OTHERWISE
        return ast.Rule(
            condition, tuple(conclusions), rule.name, rule.priority, default, rule.figures, rule.because
        )

    def _fragment(self, before: str, cell: str, after: str = "") -> ast.Rule:
        return parse_fragment(before, cell, after, self._header.language)

    def _word(self, keyword: str) -> str:
        return spell(keyword, self._header.language)

    def _test(self, column: Column, cell: str) -> list[ast.Condition]:
        if column.attribute is not None:
            return self._cells.tests(ast.Attribute(column.attribute), cell)
        condition = self._fragment(self._word("IF"), cell, f"{self._word('THEN')} x").condition
        assert condition is not None
        return list(condition.operands) if isinstance(condition, ast.And) else [condition]

    def _conclude(self, column: Column, cell: str) -> tuple[ast.Conclusion, ...]:
        if column.attribute is not None:
            return (self._cells.conclusion(ast.Attribute(column.attribute), cell),)
        rule = self._fragment(self._word("ALWAYS"), cell)
        if rule.figures or rule.because is not None:
            raise RuleError(
                "there is more than conclusions", hint="give figures and reasons their own columns"
            )
        return rule.conclusions

    def _annotated(self, rule: ast.Rule, use: Use, cell: str) -> ast.Rule:
        if use is Use.NAME:
            return replace(rule, name=unquoted(cell))
        if use is Use.REASON:
            assert not isinstance(rule.because, ast.Template)
            return replace(rule, because=" ".join([*filter(None, [rule.because]), unquoted(cell)]))
        if use is Use.FIGURES:
            return replace(rule, figures=self._fragment(f"{self._word('ALWAYS')} x WITH", cell).figures)
        if not re.fullmatch("[-+]?[0-9]{1,10}", cell):
            hint = f"if the column is an attribute, start its name with {self._word('IF')} or {self._word('THEN')}"
            raise RuleError(f"{cell} is not a whole number", hint=hint)
        return replace(rule, priority=int(cell))

    def _refuse_day_numbers(self) -> None:
        """A date whose cell has lost its format is saved as a number, such as 45322."""
        dated = {
            fold(each.attribute.name)
            for _, each in self.declarations
            if isinstance(each, ast.AttributeDeclaration) and each.kind is Kind.DATE
        }
        suspects = {}
        for (position, cell), parts in (self._tests | self._conclusions).items():
            name = fold(self._header.columns[position].attribute or "")
            nodes = [node for part in parts for node in ast.walk(part)]
            if name and any(isinstance(node, ast.Date) for node in nodes):
                dated.add(name)
            if "[" not in cell and not any(isinstance(node, ast.Arithmetic) for node in nodes):
                suspects[position, cell] = name
        faults = {
            (position, cell): f"in column {self._header.columns[position].title}, {word} {fault}"
            for (position, cell), name in suspects.items()
            if name in dated
            for word in re.findall(r"[0-9]+(?:[.,][0-9]+)?", cell)
            if (fault := day_number_fault(word))
        }
        for number, cells in self._sheet.rows if faults else ():
            for key in enumerate(cells):
                if key in faults and number in self.rules and len(self.faults) < MAX_FAULTS:
                    self._fault(number, faults[key], None)

    def _note_words_among_numbers(self) -> None:
        """Rules may conclude both, but `n/a` or `unos 30` in a column of prices is likelier a slip."""
        values = [
            (position, each.value) for (position, _), found in self._conclusions.items() for each in found
        ]
        numeric = {position for position, value in values if isinstance(value, ast.Number)}
        words = {position: value.value for position, value in values if isinstance(value, ast.Text)}
        for position in sorted(numeric & words.keys()):
            if name := self._header.columns[position].attribute:
                self.notes.append(f"{quote(name)} has numbers, but {quote(words[position])} is read as text")

    def _settle_open_rows(self) -> None:
        """Such a row is the default where one rule wins, and always holds where all have a say."""
        strategies = {
            fold(attribute.name): each.strategy
            for _, each in self.declarations
            if isinstance(each, ast.StrategyDeclaration)
            for attribute in each.attributes or [ast.Attribute("")]
        }
        rows: dict[str, list[int]] = {}
        for number, rule in self.rules.items():
            for conclusion in rule.conclusions:
                rows.setdefault(fold(conclusion.attribute.name), []).append(number)
        for number in self._open:
            rule = self.rules.get(number, ast.Rule(None, ()))
            for conclusion in rule.conclusions:
                name = fold(conclusion.attribute.name)
                strategy = strategies.get(name, strategies.get("", ast.Strategy.ORDER))
                read = {
                    fold(node.name) for node in ast.walk(conclusion.value) if isinstance(node, ast.Attribute)
                }
                if STRATEGIES[strategy].pools or name in read or len(rows[name]) == 1:
                    continue
                self.rules[number] = replace(rule, default=True)
                if rows[name][-1] != number and len(self.faults) < MAX_FAULTS:
                    hint = f"move it to the end, or write {self._word('DEFAULT')} in one of its tests"
                    self._fault(number, "this row tests nothing, so it hides the rows after it", hint)
                    break
