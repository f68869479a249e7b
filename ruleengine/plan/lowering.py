"""Turns written conditions and expressions into the plan's: slots for names, no terms, no `NO`."""

from __future__ import annotations

from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError, did_you_mean
from ruleengine.language.functions import AS_DATE, FINISH, NEGATE, POWER, function_for
from ruleengine.language.values import YES_NO_WORDS, Kind, fold
from ruleengine.plan import model
from ruleengine.plan.kinds import is_yes_or_no
from ruleengine.plan.model import Attribute, Condition, Expression, Relation, Scalar
from ruleengine.plan.operators import MIRRORED, OPPOSITE, RELATION_OF
from ruleengine.plan.scope import KIND_OF_LITERAL, Scope, as_text, literal

MOST_NESTED_TERMS = 20
MOST_TESTS_IN_A_TERM = 10_000
MOST_LEVELS = 100

# A condition, with the number of comparisons that `especificidad` counts in it.
Counted = tuple[Condition, int]


def _join(parts: list[Counted], every: bool) -> Counted:
    if len(parts) == 1:
        return parts[0]
    conditions, counts = zip(*parts, strict=True)
    return (model.All(conditions), sum(counts)) if every else (model.AnyOf(conditions), min(counts))


def _within_limits(condition: Condition) -> bool:
    level, tests = [condition], 0
    for _ in range(MOST_LEVELS):
        joined = [node for node in level if isinstance(node, (model.All, model.AnyOf))]
        tests += len(level) - len(joined)
        if tests + sum(len(node.parts) for node in joined) > MOST_TESTS_IN_A_TERM:
            return False
        level = [part for node in joined for part in node.parts]
        if not level:
            return True
    return False


class Lowering:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._done: dict[tuple[int, bool], Counted] = {}
        self._open_terms: list[ast.TermDeclaration] = []
        # Slots that meet some text other than an unquoted yes or no.
        self.worded: set[int] = set()

    def condition(self, node: ast.Condition, negated: bool = False) -> Counted:
        key = (id(node), negated)
        if key not in self._done:
            self._done[key] = self._condition(node, negated)
        return self._done[key]

    def _condition(self, node: ast.Condition, negated: bool) -> Counted:
        if isinstance(node, ast.Compare):
            relation = RELATION_OF[node.operator]
            return self._compare(node.left, OPPOSITE[relation] if negated else relation, node.right)
        if isinstance(node, (ast.And, ast.Or)):
            parts = [self.condition(operand, negated) for operand in node.operands]
            return _join(parts, every=isinstance(node, ast.And) != negated)
        if isinstance(node, ast.Not):
            return self.condition(node.operand, not negated)
        if isinstance(node, ast.Between):
            low = self._compare(node.subject, "<" if negated else ">=", node.low)
            high = self._compare(node.subject, ">" if negated else "<=", node.high)
            return _join([low, high], every=not negated)[0], 1
        if isinstance(node, ast.OneOf):
            return self._one_of(node.subject, node.values, node.negated != negated)[0], 1
        if isinstance(node, ast.Attribute):
            return model.Member(self._scope.attribute(node).slot, (not negated,), False, (not negated,)), 1
        assert isinstance(node, ast.Unknown | ast.InfixTest) and isinstance(node.subject, ast.Attribute)
        slot = self._scope.attribute(node.subject).slot
        if isinstance(node, ast.Unknown):
            return model.Known(slot, negated=node.negated == negated), 1
        self.worded.add(slot)
        assert node.function == "contains" and isinstance(node.argument, ast.Text)
        text = node.argument.value
        # Spaces at the ends of a fragment count: " de " is a whole word.
        return model.Contains(slot, fold(f".{text}.")[1:-1], negated, text), 1

    def _compare(self, left: ast.Expression, relation: Relation, right: ast.Expression) -> Counted:
        if isinstance(left, ast.Value) and not isinstance(right, ast.Value):
            left, relation, right = right, MIRRORED[relation], left
        if relation in ("=", "!=") and isinstance(left, ast.Attribute) and isinstance(right, ast.Value):
            return self._one_of(left, (right,), relation == "!=")
        lowered, kind = self.expression(left)
        if kind is Kind.TEXT:
            self.worded.update(model.slots_in(lowered), model.slots_in(self.expression(right)[0]))
        return model.Compare(lowered, relation, self.expression(right)[0], kind, (left, right)), 1

    def _one_of(self, subject: ast.Expression, values: tuple[ast.Value, ...], negated: bool) -> Counted:
        if not isinstance(subject, ast.Attribute):
            return _join(
                [self._compare(subject, "!=" if negated else "=", value) for value in values], negated
            )
        attribute = self._scope.attribute(subject)
        parts: list[Counted] = []
        written: list[Scalar] = []
        members: list[Scalar] = []
        for value in values:
            term = self._scope.term(subject, value)
            # Within its own definition a term's name is a plain value.
            if term and self._open_terms[-1:] != [term]:
                parts.append(self.term(term, negated))
                continue
            below = self._below(attribute, value)
            written.append(self._value(attribute, value, must_be_listed=not below))
            members += (written[-1], *below)
        if members:
            parts.append(
                (model.Member(attribute.slot, tuple(dict.fromkeys(members)), negated, tuple(written)), 1)
            )
        return _join(parts, every=negated)

    def _below(self, attribute: Attribute, value: ast.Value) -> list[str]:
        if not (self._scope.hierarchy and attribute.kind is Kind.TEXT and isinstance(value, ast.Text)):
            return []
        return [
            spelling
            for word in self._scope.below(value.value)
            for spelling in attribute.vocabulary.learn(word)
        ]

    def term(self, term: ast.TermDeclaration, negated: bool) -> Counted:
        if term in self._open_terms:
            self._scope.fault(f"the term {term.name} is defined through itself", term.place)
            self._scope.raise_faults()
        if len(self._open_terms) < MOST_NESTED_TERMS:
            self._open_terms.append(term)
            condition, count = self.condition(term.condition, negated)
            self._open_terms.pop()
            if _within_limits(condition):
                return model.All((condition,), None if negated else term.name), count
        limits = f"{MOST_NESTED_TERMS} terms within each other, {MOST_TESTS_IN_A_TERM:,} tests or {MOST_LEVELS} levels"
        hint = "write the condition out with fewer terms"
        raise RuleError(f"the term {term.name} spells out to more than {limits}", place=term.place, hint=hint)

    def _value(self, attribute: Attribute, node: ast.Value, must_be_listed: bool = True) -> Scalar:
        value = literal(node)
        if attribute.kind is Kind.BOOLEAN and isinstance(node, ast.Text):
            value = YES_NO_WORDS[fold(node.value)]
        elif attribute.kind is Kind.TEXT or isinstance(node, ast.Text):
            if not is_yes_or_no(node):
                self.worded.add(attribute.slot)
            value, *others = attribute.vocabulary.learn(as_text(node))
            if others:
                choices = " or ".join([str(value), *others])
                self._scope.fault(f"{as_text(node)} could be {choices}", node.place, "spell it as declared")
        if must_be_listed and attribute.closed and value not in attribute.listed:
            declaration = self._scope.declared[attribute.slot]
            hint = did_you_mean(as_text(node), map(as_text, declaration.values))
            self._scope.fault(
                f"{as_text(node)} is not a value of {attribute.name}",
                node.place,
                hint or "add it to the list, or end the list in ... to allow any value",
                ("its values are listed here", declaration.place),
            )
        return value

    def conclusion(self, attribute: Attribute, node: ast.Expression) -> tuple[Expression, Kind]:
        if not isinstance(node, ast.Value):
            self.worded.add(attribute.slot)
            return self.expression(node)
        value = self._value(attribute, node)
        if isinstance(value, float):
            low, high = attribute.bounds or (value, value)
            if not low <= value <= high or (attribute.whole and value % 1):
                also = ("it is declared here", self._scope.declared[attribute.slot].place)
                self._scope.fault(
                    f"{as_text(node)} breaks the declaration of {attribute.name}", node.place, None, also
                )
        return model.Constant(value), attribute.kind or KIND_OF_LITERAL[type(node)]

    def expression(self, node: ast.Expression, finished: bool = True) -> tuple[Expression, Kind]:
        """An expression is finished unless it is a term or a factor of a larger one."""
        if isinstance(node, ast.Attribute):
            attribute = self._scope.attribute(node)
            return model.Read(attribute.slot), attribute.kind or Kind.TEXT
        if isinstance(node, ast.Value):
            return model.Constant(literal(node)), KIND_OF_LITERAL[type(node)]
        if isinstance(node, ast.Negate):
            return model.Apply(NEGATE, (self.expression(node.operand, finished)[0],)), Kind.NUMBER
        assert isinstance(node, ast.Call | ast.Arithmetic)
        lowered: Expression
        if isinstance(node, ast.Call):
            values = (each for each in node.arguments if isinstance(each, ast.Expression))
            arguments, kinds = zip(*map(self.expression, values), strict=True)
            function = function_for(node.function, len(arguments))
            lowered = model.Apply(function, arguments)
            if not function.inexact:
                return lowered, function.gives or kinds[0]
        elif node.operators[0] in "+-":
            return self._sum(node, finished)
        elif node.operators[0] == "^":
            lowered = model.Apply(
                POWER, tuple(self.expression(operand, finished=False)[0] for operand in node.operands)
            )
        else:
            factors = tuple(self.expression(operand, finished=False)[0] for operand in node.operands)
            lowered = model.Product(factors, (False, *(operator == "/" for operator in node.operators)))
        return model.Apply(FINISH, (lowered,)) if finished else lowered, Kind.NUMBER

    def _sum(self, node: ast.Arithmetic, finished: bool) -> tuple[Expression, Kind]:
        terms, kinds = zip(
            *(self.expression(operand, finished=False) for operand in node.operands), strict=True
        )
        subtracted = (False, *(operator == "-" for operator in node.operators))
        total = model.Sum(terms, subtracted, finished)
        if sum(
            -1 if minus else 1 for kind, minus in zip(kinds, subtracted, strict=True) if kind is Kind.DATE
        ):
            return model.Apply(AS_DATE, (total,)), Kind.DATE
        return total, Kind.NUMBER
