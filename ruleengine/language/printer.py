"""Nodes to text that parses back to equal nodes. All but `print_ruleset` give one line."""

from __future__ import annotations

import math
import re
from functools import cache, lru_cache

from ruleengine.language import nodes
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
    return name if nodes.is_bare_value(name) and fold(name) not in _QUOTED_NAMES else quote(name)


def print_bracketed(name: str) -> str:
    """The spelling that means the attribute wherever it stands."""
    return f"[{name if all(map(nodes.is_bare_value, name.split(' '))) else quote(name)}]"


def print_value(value: nodes.Value, language: Language = "es") -> str:
    return printer(language).value(value)


def print_expression(expression: nodes.Expression, language: Language = "es") -> str:
    """An expression alone; text is shown as a value."""
    if isinstance(expression, nodes.Text):
        return print_value(expression, language)
    return printer(language).expression(expression)


def print_condition(condition: nodes.Condition, language: Language = "es") -> str:
    return printer(language).condition(condition)


def print_conclusion(conclusion: nodes.Conclusion, language: Language = "es") -> str:
    return printer(language).conclusion(conclusion)


def print_rule(rule: nodes.Rule, language: Language = "es") -> str:
    return one_line(printer(language).rule(rule))


def print_declaration(declaration: nodes.Declaration, language: Language = "es") -> str:
    return one_line(printer(language).declaration(declaration))


def print_ruleset(rules: nodes.Statements, language: Language | None = None) -> str:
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

    def number(self, number: nodes.Number) -> str:
        return spell_number(number.value, self.language)

    def value(self, value: nodes.Value) -> str:
        if isinstance(value, nodes.Text):
            return quote(value.value) if value.quoted else value.value
        if isinstance(value, nodes.Number):
            return self.number(value)
        if isinstance(value, nodes.Boolean):
            return self.words["TRUE" if value.value else "FALSE"]
        return value.value.isoformat()

    def expression(self, node: nodes.Expression, above: int = 0) -> str:
        """In parentheses, unless it binds tighter than the level `above`."""
        if isinstance(node, nodes.Attribute):
            return print_name(node.name)
        level = _ATOM
        if isinstance(node, nodes.Arithmetic):
            level = _LEVELS[node.operators[0]]
            later = _SIGNED - 1 if node.operators[0] == "^" else level
            text = self.expression(node.operands[0], level) + "".join(
                f" {operator} {self.expression(operand, later)}"
                for operator, operand in zip(node.operators, node.operands[1:], strict=True)
            )
        elif isinstance(node, nodes.Negate):
            level = _SIGNED
            literal = isinstance(node.operand, nodes.Number)
            text = "-" + self.expression(node.operand, _ATOM if literal else _SIGNED)
        elif isinstance(node, nodes.Call):
            text = f"{self.words[node.function.name]}({', '.join(map(self.expression, node.arguments))})"
        elif isinstance(node, nodes.Template):
            text = f"{self.words['TEXT_KIND']}({quote(''.join(map(self._template_part, node.parts)))})"
        elif isinstance(node, nodes.Text):
            raise RuleError(
                f"the text {quote(node.value)} stands where only an attribute, a number or a date can",
                hint="text goes on the right of is, = or !=, or in a list",
            )
        else:
            assert isinstance(node, nodes.Value)
            text = self.value(node)
            level = _SIGNED if text[0] == "-" else _ATOM
        return text if level > above else f"({text})"

    def _template_part(self, part: str | nodes.Placeholder) -> str:
        if isinstance(part, str):
            return part.replace("{", "{{").replace("}", "}}")
        value = part.value
        text = self.expression(value)
        if isinstance(value, nodes.Attribute) and text[0] == '"':
            text = print_bracketed(value.name)
        return f"{{{text}}}" if part.decimals is None else f"{{{text}:{part.decimals}}}"

    def _right_side(self, node: nodes.Expression) -> str:
        """After `es`, `=` or `!=`, where a lone name would be a value."""
        if isinstance(node, nodes.Text):
            return self.value(node)
        if isinstance(node, nodes.Attribute):
            return print_bracketed(node.name)
        return self.expression(node)

    def _range(self, low: nodes.Expression, high: nodes.Expression) -> str:
        return f"{self.words['BETWEEN']} {self.expression(low)} {self._range_and} {self.expression(high)}"

    # Conditions

    def condition(self, node: nodes.Condition) -> str:
        words = self.words
        if isinstance(node, nodes.Compare):
            ordering = node.operator[0] in "<>"
            right = self.expression(node.right) if ordering else self._right_side(node.right)
            return f"{self.expression(node.left)} {self._operators.get(node.operator, node.operator)} {right}"
        if isinstance(node, nodes.Attribute):
            return print_name(node.name)
        if isinstance(node, nodes.And | nodes.Or):
            joint = f" {words['AND' if isinstance(node, nodes.And) else 'OR']} "
            return joint.join(map(self._operand, node.operands))
        if isinstance(node, nodes.Not):
            operand = self.condition(node.operand)
            return f"{words['NO']} {operand if isinstance(node.operand, nodes.Attribute) else f'({operand})'}"
        assert not isinstance(node, nodes.InfixTest | nodes.Aggregate)
        subject = self.expression(node.subject)
        if isinstance(node, nodes.Between):
            return f"{subject} {self._range(node.low, node.high)}"
        if isinstance(node, nodes.OneOf):
            test = f"{words['NO']} {words['IN']}" if node.negated else words["IN"]
            return f"{subject} {test} ({', '.join(map(self.value, node.values))})"
        if isinstance(node, nodes.Unknown):
            return f"{subject} {self._operators['is not' if node.negated else 'is']} {words['UNKNOWN']}"
        return f"{subject} {words['CONTAINS']} {quote(node.text)}"

    def _operand(self, node: nodes.Condition) -> str:
        text = self.condition(node)
        return f"({text})" if isinstance(node, nodes.And | nodes.Or) else text

    def _condition_clause(self, opening: str, node: nodes.Condition) -> Clause:
        if not isinstance(node, nodes.And | nodes.Or):
            return [f"{opening} {self.condition(node)}"]
        joint = self.words["AND" if isinstance(node, nodes.And) else "OR"]
        return [
            f"{joint if position else opening} {self._operand(operand)}"
            for position, operand in enumerate(node.operands)
        ]

    # Statements

    def conclusion(self, node: nodes.Conclusion) -> str:
        name = print_name(node.attribute.name)
        if node.operator == "bare" and isinstance(node.value, nodes.Boolean):
            return name if node.value.value else f"{self.words['NO']} {name}"
        return f"{name} {'=' if node.operator == '=' else self.words['IS']} {self._right_side(node.value)}"

    def rule(self, rule: nodes.Rule) -> list[Clause]:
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
        return clauses + self.notes(rule)

    def notes(self, rule: nodes.Rule) -> list[Clause]:
        clauses = [[self.figures(rule)]] if rule.figures else []
        if rule.because is not None:
            reason = quote(rule.because) if isinstance(rule.because, str) else self.expression(rule.because)
            clauses.append([f"{self.words['BECAUSE']} {reason}"])
        return clauses

    def figures(self, rule: nodes.Rule) -> str:
        figures = []
        for name, value in rule.figures:
            label = self.words[name.upper()] if name in _KNOWN_FIGURES else print_name(name)
            if math.isinf(value):
                figures.append(f"{label} = {'-' * (value < 0)}{self.words['INFINITY']}")
            else:
                figures.append(f"{label} = {spell_number(value, self.language)}")
        return f"{self.words['WITH']} {', '.join(figures)}"

    def declaration(self, node: nodes.Declaration) -> list[Clause]:
        words = self.words
        match node:
            case nodes.StrategyDeclaration(strategy, attributes):
                text = f"{words['STRATEGY']} {words[strategy.name]}"
                if attributes:
                    text += f" {words['FOR']} {_names(attributes)}"
            case nodes.AttributeDeclaration():
                text = self._attribute(node)
            case nodes.RoleDeclaration(role, attributes):
                text = f"{words[role.name]} {_names(attributes) or '*'}"
            case nodes.TermDeclaration(name, condition):
                return [self._condition_clause(f"{words['TERM']} {print_name(name)}:", condition)]
            case nodes.HierarchyDeclaration(parent, children):
                text = f"{words['HIERARCHY']} {print_name(parent)}: ({', '.join(map(print_name, children))})"
            case nodes.BasketDeclaration():
                text = words["BASKET"]
            case nodes.RangeDistance(attribute, low, high):
                text = f"{words['DISTANCE']} {print_name(attribute.name)}: {self._range(low, high)}"
            case nodes.TableDistance(attribute, rows):
                table = ", ".join(self._row(*row) for row in rows)
                text = f"{words['DISTANCE']} {print_name(attribute.name)}: ({table})"
        return [[text]]

    def _attribute(self, node: nodes.AttributeDeclaration) -> str:
        about = [self.words[f"{node.kind.name}_KIND"]] if node.kind else []
        if node.bounds:
            about.append(self._range(*node.bounds))
        if node.values or node.open:
            about.append(f"({', '.join([*map(self.value, node.values), *['...'] * node.open])})")
        opening = f"{self.words['ATTRIBUTE']} {print_name(node.attribute.name)}{':' * bool(about)}"
        return " ".join([opening, *about, *(self.words[role.name] for role in node.roles)])

    def _row(self, value: nodes.Value | None, counts: tuple[float, ...]) -> str:
        label = self.words["UNKNOWN"] if value is None else self.value(value)
        return f"{label}: ({', '.join(spell_number(count, self.language) for count in counts)})"


def _names(attributes: tuple[nodes.Attribute, ...]) -> str:
    return ", ".join(print_name(attribute.name) for attribute in attributes)
