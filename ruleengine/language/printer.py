"""Nodes to text that parses back to equal nodes. All but `print_ruleset` give one line."""

from __future__ import annotations

import math
import re
from functools import cache, lru_cache

from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.keywords import GROUPS, READINGS, SPELLINGS, spell
from ruleengine.language.layout import Clause, lay_out, one_line
from ruleengine.language.literals import quote, spell_number
from ruleengine.language.values import Language, fold

# As names, these would be misread or would puzzle a reader; other keywords are plain enough where they stand.
_LOUD = {
    *("IF", "THEN", "NO", "IS", "IN", "BETWEEN", "CONTAINS", "PRIORITY", "TRUE", "FALSE", "UNKNOWN"),
    *("AND", "OR"),
}
_QUOTED_NAMES = {word for word, terminals in READINGS.items() if not _LOUD.isdisjoint(terminals)} - {"y", "o"}
_LEVELS = {"+": 1, "-": 1, "*": 2, "/": 2, "^": 4}
_SIGNED, _ATOM = 3, 5
_KNOWN_FIGURES = {keyword.lower() for keyword in GROUPS["FIGURE"]}


@lru_cache(maxsize=4096)
def print_name(name: str, language: Language = "es") -> str:
    """A name as it stands at the start of a test; both languages quote the same names."""
    return name if ast.is_bare_value(name) and fold(name) not in _QUOTED_NAMES else quote(name)


def print_bracketed(name: str) -> str:
    """The spelling that means the attribute wherever it stands."""
    return f"[{name if all(map(ast.is_bare_value, name.split(' '))) else quote(name)}]"


def print_value(value: ast.Value, language: Language = "es") -> str:
    return printer(language).value(value)


def print_expression(expression: ast.Expression, language: Language = "es") -> str:
    """An expression alone; text is shown as a value."""
    if isinstance(expression, ast.Text):
        return print_value(expression, language)
    return printer(language).expression(expression)


def print_condition(condition: ast.Condition, language: Language = "es") -> str:
    return printer(language).condition(condition)


def print_conclusion(conclusion: ast.Conclusion, language: Language = "es") -> str:
    return printer(language).conclusion(conclusion)


def print_rule(rule: ast.Rule, language: Language = "es") -> str:
    return one_line(printer(language).rule(rule))


def print_declaration(declaration: ast.Declaration, language: Language = "es") -> str:
    return one_line(printer(language).declaration(declaration))


def print_ruleset(rules: ast.RuleSet, language: Language | None = None) -> str:
    """The text of a file: declarations, then rules, with long ones wrapped and set apart."""
    writer = printer(language or rules.language)
    declarations = "".join(f"{lay_out(writer.declaration(each))}\n" for each in rules.declarations)
    lines = [declarations]
    apart = bool(declarations)
    for rule in rules.rules:
        text = lay_out(writer.rule(rule))
        wrapped = "\n" in text
        lines.append(f"\n{text}\n" if apart or (wrapped and len(lines) > 1) else f"{text}\n")
        apart = wrapped
    return "".join(lines)


@cache
def printer(language: Language) -> Printer:
    return Printer(language)


class Printer:
    def __init__(self, language: Language) -> None:
        if language not in ("es", "en"):
            raise RuleError(f"there are no keywords in {language}", hint="choose es or en")
        self.language = language
        self.words = words = {keyword: spell(keyword, language) for keyword in SPELLINGS}
        is_not = (
            f"{words['NO'].lower()} {words['IS']}" if language == "es" else f"{words['IS']} {words['NOT']}"
        )
        self._operators = {"is": words["IS"], "is not": is_not}
        self._range_and = SPELLINGS["AND"][2] if language == "es" else words["AND"]

    # Values and expressions

    def number(self, number: ast.Number) -> str:
        return spell_number(number.value, self.language)

    def value(self, value: ast.Value) -> str:
        if isinstance(value, ast.Text):
            return quote(value.value) if value.quoted else value.value
        if isinstance(value, ast.Number):
            return self.number(value)
        if isinstance(value, ast.Boolean):
            return self.words["TRUE" if value.value else "FALSE"]
        return value.value.isoformat()

    def expression(self, node: ast.Expression, above: int = 0) -> str:
        """In parentheses, unless it binds tighter than the level `above`."""
        if isinstance(node, ast.Attribute):
            return print_name(node.name)
        level = _ATOM
        if isinstance(node, ast.Arithmetic):
            level = _LEVELS[node.operators[0]]
            later = _SIGNED - 1 if node.operators[0] == "^" else level
            text = self.expression(node.operands[0], level) + "".join(
                f" {operator} {self.expression(operand, later)}"
                for operator, operand in zip(node.operators, node.operands[1:], strict=True)
            )
        elif isinstance(node, ast.Negate):
            level = _SIGNED
            literal = isinstance(node.operand, ast.Number)
            text = "-" + self.expression(node.operand, _ATOM if literal else _SIGNED)
        elif isinstance(node, ast.Call):
            text = f"{self.words[node.function.name]}({', '.join(map(self.expression, node.arguments))})"
        elif isinstance(node, ast.Text):
            raise RuleError(
                f"the text {quote(node.value)} stands where only an attribute, a number or a date can",
                hint="text goes on the right of is, = or !=, or in a list",
            )
        else:
            text = self.value(node)
            level = _SIGNED if text[0] == "-" else _ATOM
        return text if level > above else f"({text})"

    def _right_side(self, node: ast.Expression) -> str:
        """After `es`, `=` or `!=`, where a lone name would be a value."""
        if isinstance(node, ast.Text):
            return self.value(node)
        if isinstance(node, ast.Attribute):
            return print_bracketed(node.name)
        return self.expression(node)

    def _range(self, low: ast.Expression, high: ast.Expression) -> str:
        return f"{self.words['BETWEEN']} {self.expression(low)} {self._range_and} {self.expression(high)}"

    # Conditions

    def condition(self, node: ast.Condition) -> str:
        words = self.words
        if isinstance(node, ast.Compare):
            ordering = node.operator[0] in "<>"
            right = self.expression(node.right) if ordering else self._right_side(node.right)
            return f"{self.expression(node.left)} {self._operators.get(node.operator, node.operator)} {right}"
        if isinstance(node, ast.Attribute):
            return print_name(node.name)
        if isinstance(node, ast.And | ast.Or):
            joint = f" {words['AND' if isinstance(node, ast.And) else 'OR']} "
            return joint.join(map(self._operand, node.operands))
        if isinstance(node, ast.Not):
            operand = self.condition(node.operand)
            return f"{words['NO']} {operand if isinstance(node.operand, ast.Attribute) else f'({operand})'}"
        subject = self.expression(node.subject)
        if isinstance(node, ast.Between):
            return f"{subject} {self._range(node.low, node.high)}"
        if isinstance(node, ast.OneOf):
            test = f"{words['NO']} {words['IN']}" if node.negated else words["IN"]
            return f"{subject} {test} ({', '.join(map(self.value, node.values))})"
        if isinstance(node, ast.Unknown):
            return f"{subject} {self._operators['is not' if node.negated else 'is']} {words['UNKNOWN']}"
        return f"{subject} {words['CONTAINS']} {quote(node.text)}"

    def _operand(self, node: ast.Condition) -> str:
        text = self.condition(node)
        return f"({text})" if isinstance(node, ast.And | ast.Or) else text

    def _condition_clause(self, opening: str, node: ast.Condition) -> Clause:
        if not isinstance(node, ast.And | ast.Or):
            return [f"{opening} {self.condition(node)}"]
        joint = self.words["AND" if isinstance(node, ast.And) else "OR"]
        return [
            f"{joint if position else opening} {self._operand(operand)}"
            for position, operand in enumerate(node.operands)
        ]

    # Statements

    def conclusion(self, node: ast.Conclusion) -> str:
        name = print_name(node.attribute.name)
        if node.operator == "bare" and isinstance(node.value, ast.Boolean):
            return name if node.value.value else f"{self.words['NO']} {name}"
        return f"{name} {'=' if node.operator == '=' else self.words['IS']} {self._right_side(node.value)}"

    def rule(self, rule: ast.Rule) -> list[Clause]:
        words = self.words
        clauses = []
        if rule.name is not None or rule.priority:
            header = [words["RULE"]]
            if rule.name is not None:
                header.append(rule.name if re.fullmatch("[0-9]+", rule.name) else print_name(rule.name))
            if rule.priority:
                header.append(f"{words['PRIORITY']} {rule.priority}")
            clauses.append([" ".join(header) + ":"])
        if rule.condition is None:
            opening = words["DEFAULT" if rule.default else "ALWAYS"]
        else:
            clauses.append(self._condition_clause(words["IF"], rule.condition))
            opening = words["THEN"]
        clauses.append(
            [
                f"{words['AND'] if position else opening} {self.conclusion(each)}"
                for position, each in enumerate(rule.conclusions)
            ]
        )
        if rule.figures:
            clauses.append([self.figures(rule)])
        if rule.because is not None:
            clauses.append([f"{words['BECAUSE']} {quote(rule.because)}"])
        return clauses

    def figures(self, rule: ast.Rule) -> str:
        figures = []
        for name, value in rule.figures:
            label = self.words[name.upper()] if name in _KNOWN_FIGURES else print_name(name)
            if math.isinf(value):
                figures.append(f"{label} = {'-' * (value < 0)}{self.words['INFINITY']}")
            else:
                figures.append(f"{label} = {spell_number(value, self.language)}")
        return f"{self.words['WITH']} {', '.join(figures)}"

    def declaration(self, node: ast.Declaration) -> list[Clause]:
        words = self.words
        match node:
            case ast.StrategyDeclaration(strategy, attributes):
                text = f"{words['STRATEGY']} {words[strategy.name]}"
                if attributes:
                    text += f" {words['FOR']} {_names(attributes)}"
            case ast.AttributeDeclaration():
                text = self._attribute(node)
            case ast.RoleDeclaration(role, attributes):
                text = f"{words[role.name]} {_names(attributes) or '*'}"
            case ast.TermDeclaration(name, condition):
                return [self._condition_clause(f"{words['TERM']} {print_name(name)}:", condition)]
            case ast.HierarchyDeclaration(parent, children):
                text = f"{words['HIERARCHY']} {print_name(parent)}: ({', '.join(map(print_name, children))})"
            case ast.BasketDeclaration():
                text = words["BASKET"]
            case ast.RangeDistance(attribute, low, high):
                text = f"{words['DISTANCE']} {print_name(attribute.name)}: {self._range(low, high)}"
            case ast.TableDistance(attribute, rows):
                table = ", ".join(self._row(*row) for row in rows)
                text = f"{words['DISTANCE']} {print_name(attribute.name)}: ({table})"
        return [[text]]

    def _attribute(self, node: ast.AttributeDeclaration) -> str:
        about = [self.words[f"{node.kind.name}_KIND"]] if node.kind else []
        if node.bounds:
            about.append(self._range(*node.bounds))
        if node.values or node.open:
            about.append(f"({', '.join([*map(self.value, node.values), *['...'] * node.open])})")
        opening = f"{self.words['ATTRIBUTE']} {print_name(node.attribute.name)}{':' * bool(about)}"
        return " ".join([opening, *about, *(self.words[role.name] for role in node.roles)])

    def _row(self, value: ast.Value | None, counts: tuple[float, ...]) -> str:
        label = self.words["UNKNOWN"] if value is None else self.value(value)
        return f"{label}: ({', '.join(spell_number(count, self.language) for count in counts)})"


def _names(attributes: tuple[ast.Attribute, ...]) -> str:
    return ", ".join(print_name(attribute.name) for attribute in attributes)
