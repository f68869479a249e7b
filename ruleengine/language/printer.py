"""Nodes to text that parses back to equal nodes. All but `print_ruleset` give one line."""

from __future__ import annotations

import math
import re
from functools import cache, lru_cache

from ruleengine.language import nodes
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.functions import FUNCTIONS
from ruleengine.language.keywords import (
    BEFORE_PARENTHESES,
    GROUPS,
    PHRASES,
    READINGS,
    SPELLINGS,
    spell,
    spell_function,
)
from ruleengine.language.layout import Clause, lay_out, one_line
from ruleengine.language.literals import quote, spell_moment, spell_number
from ruleengine.language.messages import msg
from ruleengine.language.table_cells import aligned, spell_cell
from ruleengine.language.values import Language, fold

# As names, these would be misread or would puzzle a reader; other keywords are plain enough where they stand.
_CONFUSING = {
    *("IF", "THEN", "NO", "IS", "IN", "BETWEEN", "PRIORITY", "TRUE", "FALSE", "UNKNOWN"),
    *("AND", "OR"),
}
_QUOTED_NAMES = {
    word for word, terminals in READINGS.items() if not _CONFUSING.isdisjoint(terminals) and len(word) > 1
}
_QUOTED_NAMES |= {word for word, phrases in PHRASES.items() if any(len(each.words) == 1 for each in phrases)}
_AGGREGATES = dict(zip(nodes.Reduction, GROUPS["AGGREGATE"], strict=True))
_LEVELS = {"+": 1, "-": 1, "*": 2, "/": 2, "^": 4}
_SIGNED, _ATOM = 3, 5
_KNOWN_FIGURES = {keyword.lower() for keyword in GROUPS["FIGURE"]}


@lru_cache(maxsize=4096)
def print_name(name: str) -> str:
    """A name as it stands at the start of a test; both languages quote the same names."""
    return name if nodes.is_bare_value(name) and fold(name) not in _QUOTED_NAMES else quote(name)


@lru_cache(maxsize=4096)
def print_attribute(name: str) -> str:
    """As `print_name`, but a name that reads as a path is written as one."""
    return print_path(name) or print_name(name)


def print_path(name: str) -> str | None:
    parts = name.split(".")
    if len(parts) == 1 or not all(part[:1].isalpha() and part == part.strip() for part in parts):
        return None
    written = [part if nodes.is_bare_value(part) else quote(part) for part in parts]
    return ".".join(written) if written[0] == parts[0] else None


def print_bracketed(name: str) -> str:
    """The spelling that means the attribute wherever it stands."""
    return print_path(name) or _in_brackets(name)


def _in_brackets(name: str) -> str:
    return f"[{name if all(map(nodes.is_bare_value, re.split('[ .]', name))) else quote(name)}]"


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
    # Whether a table that was read from a file is written as that file's name, and not as its rows.
    names_files = False

    def __init__(self, language: Language) -> None:
        if language not in ("es", "en"):
            raise RuleError(
                msg("there are no keywords in {language}", language=language), hint=msg("choose es or en")
            )
        self.language = language
        self.words = words = {keyword: spell(keyword, language) for keyword in SPELLINGS}
        is_not = (
            f"{words['NO'].lower()} {words['IS']}" if language == "es" else f"{words['IS']} {words['NOT']}"
        )
        self._operators = {"is": words["IS"], "is not": is_not}
        self._range_and = SPELLINGS["AND"][2] if language == "es" else words["AND"]

    # Values and expressions

    def attribute(self, name: str) -> str:
        return print_attribute(name)

    def number(self, number: nodes.Number) -> str:
        return spell_number(number.value, self.language)

    def value(self, value: nodes.Value) -> str:
        if isinstance(value, nodes.Text):
            return quote(value.value) if value.quoted else value.value
        if isinstance(value, nodes.Number):
            return self.number(value)
        if isinstance(value, nodes.Boolean):
            return self.words["TRUE" if value.value else "FALSE"]
        return spell_moment(value.value)

    def expression(self, node: nodes.Expression, above: int = 0) -> str:
        """In parentheses, unless it binds tighter than the level `above`."""
        if isinstance(node, nodes.Attribute):
            return self.attribute(node.name)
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
        elif isinstance(node, nodes.Call | nodes.FunctionCall | nodes.Aggregate):
            text = self._call(node)
        elif isinstance(node, nodes.NewItem):
            raise RuleError(msg("a new item is no value"), hint=msg("conclude it on its own"))
        elif isinstance(node, nodes.Template):
            text = f"{self.words['TEXT_KIND']}({quote(''.join(map(self._template_part, node.parts)))})"
        elif isinstance(node, nodes.Text):
            raise RuleError(
                msg(
                    "the text {text} stands where only an attribute, a number or a date can",
                    text=quote(node.value),
                ),
                hint=msg("text goes on the right of is, = or !=, or in a list"),
            )
        else:
            text = self.value(node)
            level = _SIGNED if text[0] == "-" else _ATOM
        return text if level > above else f"({text})"

    def _call(self, node: nodes.Call | nodes.FunctionCall | nodes.Aggregate) -> str:
        if isinstance(node, nodes.FunctionCall):
            return f"{node.name}({', '.join(map(self.expression, node.arguments))})"
        if isinstance(node, nodes.Aggregate):
            where = f" {self.words['WHERE']} {self.condition(node.where)}" if node.where else ""
            return f"{self.words[_AGGREGATES[node.reduction]]}({self._argument(node.argument)}{where})"
        texts = FUNCTIONS[node.function].text_arguments
        arguments = (self._argument(each, place in texts) for place, each in enumerate(node.arguments))
        return f"{spell_function(node.function, self.language)}({', '.join(arguments)})"

    def _argument(self, node: nodes.Expression | nodes.Condition, takes_text: bool = False) -> str:
        if not isinstance(node, nodes.Expression):
            return self.condition(node)
        if takes_text and isinstance(node, nodes.Text):
            return quote(node.value)
        text = self.expression(node)
        return self._right_side(node) if takes_text and text[0] == '"' else text

    def _text_side(self, node: nodes.Expression) -> str:
        return quote(node.value) if isinstance(node, nodes.Text) else self._right_side(node)

    def _template_part(self, part: str | nodes.Placeholder) -> str:
        if isinstance(part, str):
            return part.replace("{", "{{").replace("}", "}}")
        text = _in_braces(self.language).expression(part.value)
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
            return self.attribute(node.name)
        if isinstance(node, nodes.Aggregate):
            return self._call(node)
        if isinstance(node, nodes.And | nodes.Or):
            joint = f" {words['AND' if isinstance(node, nodes.And) else 'OR']} "
            return joint.join(map(self._operand, node.operands))
        if isinstance(node, nodes.Not):
            operand = self.condition(node.operand)
            whole = isinstance(node.operand, nodes.Attribute | nodes.Aggregate)
            return f"{words['NO']} {operand if whole else f'({operand})'}"
        subject = self.expression(node.subject)
        if isinstance(node, nodes.Between):
            return f"{subject} {self._range(node.low, node.high)}"
        if isinstance(node, nodes.OneOf):
            test = f"{words['NO']} {words['IN']}" if node.negated else words["IN"]
            return f"{subject} {test} ({', '.join(map(self.value, node.values))})"
        if isinstance(node, nodes.Unknown):
            return f"{subject} {self._operators['is not' if node.negated else 'is']} {words['UNKNOWN']}"
        return f"{subject} {spell_function(node.function, self.language)} {self._text_side(node.argument)}"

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
        if isinstance(node.value, nodes.NewItem):
            item = node.attribute.name
            name = quote(item) if fold(item) in BEFORE_PARENTHESES else print_name(item)
            is_plain = [each.name for each in node.value.fields] == [""]
            fields = (
                ("" if is_plain else f"{print_name(each.name)} = ") + self._right_side(each.value)
                for each in node.value.fields
            )
            return f"{self.words['NEW']} {name}({', '.join(fields)})"
        name = print_attribute(node.attribute.name)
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
            case nodes.QuestionDeclaration(attribute, wording):
                text = f"{words['QUESTION']} {print_attribute(attribute.name)}: {quote(wording)}"
            case nodes.BasketDeclaration():
                text = words["BASKET"]
            case nodes.RangeDistance(attribute, low, high):
                text = f"{words['DISTANCE']} {print_attribute(attribute.name)}: {self._range(low, high)}"
            case nodes.TableDistance(attribute, rows):
                table = ", ".join(self._row(*row) for row in rows)
                text = f"{words['DISTANCE']} {print_attribute(attribute.name)}: ({table})"
            case nodes.EachDeclaration(item, source):
                text = f"{words['EACH']} {print_name(item)} {words['IN']} {print_attribute(source.name)}"
            case nodes.FunctionDeclaration(name, parameters, body):
                head = f"{words['FUNCTION']} {name}({', '.join(map(print_name, parameters))})"
                return [[head, f"= {self.expression(body)}"]]
            case nodes.TableDeclaration(name, columns, file):
                text = f"{words['TABLE']} {print_name(name)}"
                if file is None or (columns and not self.names_files):
                    return [[f"{text}:"], self.rows(node)]
                text += f" {words['FROM']} {quote(file)}"
        return [[text]]

    def rows(self, table: nodes.TableDeclaration) -> list[str]:
        def spelled(column: nodes.Column) -> list[str]:
            spellings = {cell: spell_cell(cell, self.language) for cell in set(column.cells)}
            return [spell_cell(column.name, self.language), *map(spellings.__getitem__, column.cells)]

        return aligned(list(zip(*map(spelled, table.columns), strict=True)))

    def _attribute(self, node: nodes.AttributeDeclaration) -> str:
        about = [self.words[f"{node.kind.name}_KIND"]] if node.kind else []
        if node.bounds:
            about.append(self._range(*node.bounds))
        if node.values or node.open:
            about.append(f"({', '.join([*map(self.value, node.values), *['...'] * node.open])})")
        opening = f"{self.words['ATTRIBUTE']} {print_attribute(node.attribute.name)}{':' * bool(about)}"
        return " ".join([opening, *about, *(self.words[role.name] for role in node.roles)])

    def _row(self, value: nodes.Value | None, counts: tuple[float, ...]) -> str:
        label = self.words["UNKNOWN"] if value is None else self.value(value)
        return f"{label}: ({', '.join(spell_number(count, self.language) for count in counts)})"


class _InBraces(Printer):
    """Inside quoted text, a name in brackets reads better than one in escaped quotes."""

    def attribute(self, name: str) -> str:
        text = print_attribute(name)
        return _in_brackets(name) if '"' in text else text


_in_braces = cache(_InBraces)


def _names(attributes: tuple[nodes.Attribute, ...]) -> str:
    return ", ".join(print_attribute(attribute.name) for attribute in attributes)
