"""A ruleset as a decision table: a rule per row, with the cells that `ruleengine import` reads."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

from ruleengine.export.faults import check_cell_count
from ruleengine.language import ast
from ruleengine.language.keywords import spell_function
from ruleengine.language.literals import quote, spell_number
from ruleengine.language.printer import print_declaration, print_name, printer
from ruleengine.language.table_words import is_plain
from ruleengine.language.values import Language, fold

# A column's keyword, and its attribute if it has one.
Heading = tuple[str, str | None]
_ORDER = ("RULE", "PRIORITY", "IF", "THEN", "WITH", "BECAUSE")


class NumberCell(str):
    """A cell that is just a number."""


@dataclass(frozen=True)
class DecisionTable:
    header: list[str]
    rows: list[list[str]]
    declarations: list[str]


def decision_table(rules: ast.RuleSet) -> DecisionTable:
    writer = _Cells(rules.language)
    rows = [writer.row(rule) for rule in rules.rules]
    used = dict.fromkeys([("RULE", None), *(heading for row in rows for heading in row)])
    headings = sorted(used if rows else [*used, ("THEN", None)], key=_place)
    check_cell_count(len(rows) * len(headings))
    header = [
        writer.words[keyword] + ("" if name is None else f" {_name(name)}") for keyword, name in headings
    ]
    blanks = [(heading, "-" if heading[0] == "IF" else "") for heading in headings]
    return DecisionTable(
        header,
        [[row.get(heading, blank) for heading, blank in blanks] for row in rows],
        [print_declaration(each, rules.language) for each in rules.declarations],
    )


def _place(heading: Heading) -> tuple[int, bool]:
    return _ORDER.index(heading[0]), heading[1] is None


@lru_cache(maxsize=4096)
def _reads_bare(text: str) -> bool:
    return quote(text)[1:-1] == text == " ".join(text.split()) and bool(fold(text)) and is_plain(fold(text))


def _name(name: str) -> str:
    return name if _reads_bare(name) else print_name(name)


def _prose(text: str) -> str:
    """A rule's name or reason, in quotes only where the cell would otherwise say something else."""
    bare = text[:1].isalnum() and text == " ".join(text.split()) and quote(text)[1:-1] == text
    return text if bare else quote(text)


def _needs_whole_conclusion(conclusion: ast.Conclusion) -> bool:
    """A cell under an attribute's name cannot hold a new item, or a call of the ruleset's own function."""
    value = conclusion.value
    return not isinstance(value, ast.Value) and any(
        isinstance(each, ast.NewItem | ast.FunctionCall) for each in ast.walk(value)
    )


class _Cells:
    def __init__(self, language: Language) -> None:
        self._printer = printer(language)
        self.words = self._printer.words
        self._is_not = "no es" if language == "es" else "is not"

    def row(self, rule: ast.Rule) -> dict[Heading, str]:
        row: dict[Heading, str] = {}
        if rule.name is not None:
            row["RULE", None] = _prose(rule.name)
        if rule.priority:
            row["PRIORITY", None] = NumberCell(rule.priority)
        if rule.condition is None:
            row["IF", None] = self.words["DEFAULT" if rule.default else "ALWAYS"]
        else:
            self._add_condition(rule.condition, row)
        repeats = len({fold(each.attribute.name) for each in rule.conclusions}) < len(rule.conclusions)
        if repeats or any(map(_needs_whole_conclusion, rule.conclusions)):
            row["THEN", None] = " AND ".join(map(self._printer.conclusion, rule.conclusions))
        else:
            for conclusion in rule.conclusions:
                row["THEN", conclusion.attribute.name] = self._conclusion(conclusion)
        if rule.figures:
            row["WITH", None] = self._printer.figures(rule).partition(" ")[2]
        if isinstance(rule.because, str):
            row["BECAUSE", None] = _prose(rule.because)
        return row

    def _add_condition(self, condition: ast.Condition, row: dict[Heading, str]) -> None:
        others = []
        for test in condition.operands if isinstance(condition, ast.And) else (condition,):
            name, cell = self._test(test) or (None, "")
            earlier = row.get(("IF", name))
            if name is not None and earlier is None:
                row["IF", name] = cell
            elif name is not None and earlier and earlier[0] in "<>" and cell[0] in "<>":
                row["IF", name] = f"{earlier} AND {cell}"
            else:
                others.append(test)
        if others:
            row["IF", None] = self._printer.condition(ast.all_of(*others))

    def _test(self, test: ast.Condition) -> tuple[str, str] | None:
        """The attribute and the cell, for a test that has a short form."""
        match test:
            case ast.Compare(ast.Attribute(name), operator, value) if isinstance(value, ast.Value):
                cell = self._value(value)
                if operator in ("is", "="):
                    return name, cell
                return name, f"{self._is_not if operator == 'is not' else operator} {cell}"
            case ast.Attribute(name):
                return name, self.words["TRUE"]
            case ast.Not(ast.Attribute(name)):
                return name, self.words["FALSE"]
            case ast.Between(ast.Attribute(name), ast.Number() | ast.Date() as low, high):
                if isinstance(high, ast.Number | ast.Date) and type(low) is type(high):
                    ordered = not high.value < low.value  # type: ignore[operator]
                    return (name, f"{self._value(low)}..{self._value(high)}") if ordered else None
            case ast.OneOf(ast.Attribute(name), values, negated):
                return name, f"{self._is_not} " * negated + ", ".join(map(self._value, values))
            case ast.Unknown(ast.Attribute(name), negated):
                return name, f"{self._is_not} " * negated + self.words["UNKNOWN"]
            case ast.InfixTest("contains", ast.Attribute(name), ast.Text(text)):
                return name, f"{spell_function('contains', self._printer.language).lower()} {quote(text)}"
        return None

    def _conclusion(self, conclusion: ast.Conclusion) -> str:
        value = conclusion.value
        if isinstance(value, ast.Value):
            return self._value(value)
        whole = self._printer.conclusion(ast.Conclusion(ast.Attribute("x"), conclusion.value, "="))
        return whole.removeprefix("x ")

    def _value(self, value: ast.Value) -> str:
        if isinstance(value, ast.Number):
            # The Spanish spelling never looks like thousands, whoever reads it.
            digits = spell_number(value.value, "es")
            # Sixteen digits alone would be read as a code.
            return NumberCell(digits + ".0" * (digits.isdigit() and len(digits) > 15))
        if isinstance(value, ast.Text):
            quotes_matter = value.quoted and ast.is_bare_value(value.value)
            return value.value if _reads_bare(value.value) and not quotes_matter else quote(value.value)
        return self._printer.value(value)
