"""Turns written conditions and expressions into the plan's: slots for names, no terms, no `NO`."""

from __future__ import annotations

from functools import cache

from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError, did_you_mean
from ruleengine.language.functions import AS_DATE, FINISH, FUNCTIONS, NEGATE, POWER, function_for
from ruleengine.language.limits import MAX_DEPTH, MAX_OPERATIONS, too_large_call
from ruleengine.language.messages import join_messages, msg
from ruleengine.language.values import YES_NO_WORDS, Kind, fold
from ruleengine.plan import model, walks
from ruleengine.plan.hidden import HiddenSlots
from ruleengine.plan.kinds import is_yes_or_no, plain_test
from ruleengine.plan.model import Attribute, Condition, Expression, Relation, Scalar
from ruleengine.plan.operators import MIRRORED, OPPOSITE, RELATION_OF
from ruleengine.plan.scope import KIND_OF_LITERAL, Scope, as_text, fields_of, literal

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
    def __init__(self, scope: Scope, slots: list[Attribute]) -> None:
        self._scope = scope
        self.hidden = HiddenSlots(scope, slots, self)
        self._slots = slots
        # Inside a function of the ruleset's own: its arguments, by folded name.
        self._arguments: dict[str, tuple[Expression, Kind]] = {}
        self._has_lists = bool(scope.lists)
        # The conditions lowered so far: as they are written, and negated.
        self._done: tuple[dict[object, Counted], dict[object, Counted]] = {}, {}
        self._read = cache(model.Read)
        self._open_terms: list[ast.TermDeclaration] = []
        self._listed = cache(lambda attribute: set(attribute.listed))
        # Slots that rules use with some text other than an unquoted yes or no, so they take no booleans.
        self.worded: set[int] = set()

    def condition(self, node: ast.Condition, negated: bool = False) -> Counted:
        if self._has_lists:  # What a node means then depends on the items that are bound around it.
            return self._condition(node, negated)
        is_plain = not (self._open_terms or self._scope.faults)
        done, key = self._done[negated], (is_plain and plain_test(node)) or id(node)
        return done.get(key) or done.setdefault(key, self._condition(node, negated))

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
        if isinstance(node, (ast.Attribute, ast.Aggregate)):
            return model.Member(self.hidden.slot_of(node), (not negated,), False, (not negated,)), 1
        if isinstance(node, ast.Unknown):
            return model.Known(self.hidden.slot_of(node.subject), negated=node.negated == negated), 1
        return self._infix(node, negated), 1

    def _infix(self, node: ast.InfixTest, negated: bool) -> Condition:
        function, subject, argument = (
            FUNCTIONS[node.function],
            self.expression(node.subject)[0],
            node.argument,
        )
        # Spaces at the ends of a fragment count: " de " is a whole word.
        fragment = fold(f".{argument.value}.")[1:-1] if isinstance(argument, ast.Text) else None
        other = self.expression(argument)[0] if fragment is None else model.Constant(fragment, Kind.TEXT)
        self.worded.update(walks.slots_in(subject), walks.slots_in(other))
        if isinstance(subject, model.Read) and isinstance(argument, ast.Text) and fragment is not None:
            return model.Contains(subject.slot, fragment, negated, argument.value, function)
        as_value = ast.Call(node.function, (node.subject, argument))
        test, wanted = model.Apply(function, (subject, other)), model.Constant(not negated, Kind.BOOLEAN)
        return model.Compare(test, "=", wanted, Kind.BOOLEAN, (as_value, ast.Boolean(not negated)))

    def _compare(self, left: ast.Expression, relation: Relation, right: ast.Expression) -> Counted:
        if type(left) is ast.Attribute and type(right) is ast.Number and relation[0] in "<>":
            read, bound = (
                self._read(self.hidden.slot_of(left)),
                model.Constant(right.value + 0.0, Kind.NUMBER),
            )
            return model.Compare(read, relation, bound, Kind.NUMBER, (left, right)), 1
        if isinstance(left, ast.Value) and not isinstance(right, ast.Value):
            left, relation, right = right, MIRRORED[relation], left
        if relation in ("=", "!=") and isinstance(left, ast.Attribute) and isinstance(right, ast.Value):
            return self._one_of(left, (right,), relation == "!=")
        (lowered, kind), (other, _) = self.expression(left), self.expression(right)
        if kind is Kind.BOOLEAN and isinstance(right, ast.Text):
            other = model.Constant(YES_NO_WORDS[fold(right.value)], kind)
        tests: list[Counted] = [(model.Compare(lowered, relation, other, kind, (left, right)), 1)]
        if kind is Kind.TEXT:
            self.worded.update(walks.slots_in(lowered), walks.slots_in(other))
            self.hidden.share_code_width((*walks.slots_in(lowered), *walks.slots_in(other)))
            for word in self._scope.below(right.value) if isinstance(right, ast.Text) else ():
                below = model.Constant(word, kind)
                tests.append((model.Compare(lowered, relation, below, kind, (left, ast.Text(word))), 1))
        return _join(tests, every=relation == "!=")[0], 1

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
                with self.hidden.speaking_of(subject):
                    parts.append(self.term(term, negated))
                continue
            below = self._below(attribute, value)
            written.append(self._value(attribute, value, must_be_listed=not below))
            members += (written[-1], *below)
        if members:
            parts.append(
                (
                    model.Member(
                        self.hidden.slot_of(subject), tuple(dict.fromkeys(members)), negated, tuple(written)
                    ),
                    1,
                )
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
            self._scope.fault(msg("the term {term} is defined through itself", term=term.name), term.place)
            self._scope.raise_faults()
        if len(self._open_terms) < MOST_NESTED_TERMS:
            self._open_terms.append(term)
            condition, count = self.condition(term.condition, negated)
            self._open_terms.pop()
            if _within_limits(condition):
                return model.All((condition,), None if negated else term.name), count
        limits = msg(
            "{most_nested_terms} terms within each other, {most_tests_in_a_term:,} tests or "
            "{most_levels} levels",
            most_nested_terms=MOST_NESTED_TERMS,
            most_tests_in_a_term=MOST_TESTS_IN_A_TERM,
            most_levels=MOST_LEVELS,
        )
        hint = msg("write the condition out with fewer terms")
        raise RuleError(
            msg("the term {term} spells out to more than {limits}", term=term.name, limits=limits),
            place=term.place,
            hint=hint,
        )

    def _value(self, attribute: Attribute, node: ast.Value, must_be_listed: bool = True) -> Scalar:
        value = literal(node)
        if attribute.kind is Kind.BOOLEAN and isinstance(node, ast.Text):
            value = YES_NO_WORDS[fold(node.value)]
        elif attribute.kind is Kind.TEXT or isinstance(node, ast.Text):
            if attribute.slot not in self.worded and not is_yes_or_no(node):
                self.worded.add(attribute.slot)
            value, *others = attribute.vocabulary.learn(as_text(node))
            if others:
                choices = join_messages(msg(" or "), [str(value), *others])
                self._scope.fault(
                    msg("{value} could be {choices}", value=as_text(node), choices=choices),
                    node.place,
                    msg("spell it as declared"),
                )
        if must_be_listed and attribute.closed and value not in self._listed(attribute):
            declaration = self._scope.declared[attribute.slot]
            hint = did_you_mean(as_text(node), map(as_text, declaration.values))
            self._scope.fault(
                msg("{value} is not a value of {attribute}", value=as_text(node), attribute=attribute.name),
                node.place,
                hint or msg("add it to the list, or end the list in ... to allow any value"),
                (msg("its values are listed here"), declaration.place),
            )
        return value

    def conclusion(self, attribute: Attribute, node: ast.Expression) -> tuple[Expression, Kind]:
        if not isinstance(node, ast.Value):
            self.worded.add(attribute.slot)
            lowered, kind = self.expression(node)
            # Built text and a fallback pass the word on as it is spelled.
            self.worded.update(() if isinstance(lowered, model.Read) else walks.slots_in(lowered))
            return lowered, kind
        value = self._value(attribute, node)
        if isinstance(value, float):
            low, high = attribute.bounds or (value, value)
            if not low <= value <= high or (attribute.whole and value % 1):
                also = (msg("it is declared here"), self._scope.declared[attribute.slot].place)
                self._scope.fault(
                    msg(
                        "{value} breaks the declaration of {attribute}",
                        value=as_text(node),
                        attribute=attribute.name,
                    ),
                    node.place,
                    None,
                    also,
                )
        kind = attribute.kind or KIND_OF_LITERAL[type(node)]
        return model.Constant(value, kind), kind

    def new_item(self, conclusion: ast.Conclusion) -> tuple[Expression, Kind]:
        fields = [(self._scope.attribute(each.attribute), each.value) for each in fields_of(conclusion)]
        values = tuple(self.conclusion(attribute, value)[0] for attribute, value in fields)
        return model.NewItem(tuple(attribute.slot for attribute, _ in fields), values), Kind.NUMBER

    def expression(self, node: ast.Expression, finished: bool = True) -> tuple[Expression, Kind]:
        """An expression is finished unless it is a term or a factor of a larger one."""
        if isinstance(node, ast.Attribute) and self._arguments:
            return self._arguments[fold(node.name)]
        if isinstance(node, ast.Value):
            return model.Constant(literal(node), KIND_OF_LITERAL[type(node)]), KIND_OF_LITERAL[type(node)]
        if isinstance(node, (ast.Attribute, ast.Aggregate)) or (
            isinstance(node, ast.Call) and node.function in ("position", "probability")
        ):
            slot = self.hidden.slot_of(node)
            return self._read(slot), self._slots[slot].kind or Kind.TEXT
        if isinstance(node, ast.Negate):
            return model.Apply(NEGATE, (self.expression(node.operand, finished)[0],)), Kind.NUMBER
        if isinstance(node, ast.FunctionCall):
            return self._own_function(node)
        if isinstance(node, ast.Template):
            return self._template(node), Kind.TEXT
        assert not isinstance(node, ast.NewItem)
        lowered: Expression
        if isinstance(node, ast.Call):
            values = (each for each in node.arguments if isinstance(each, ast.Expression))
            arguments, kinds = zip(*map(self.expression, values), strict=True)
            if node.function == "if_missing":
                return self._if_missing(node, arguments[0], arguments[1]), kinds[0]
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

    def _if_missing(self, node: ast.Call, subject: Expression, fallback: Expression) -> Expression:
        if isinstance(subject, model.Read):
            return model.IfMissing(subject.slot, fallback)
        if not self._arguments or not isinstance(subject, model.Constant):
            hint = msg("give each attribute that may be missing a fallback of its own")
            self._scope.fault(
                msg("the first argument here must be an attribute or an aggregate"), node.place, hint
            )
        return subject

    def _template(self, node: ast.Template) -> Expression:
        parts = (
            (model.Constant(part, Kind.TEXT), None)
            if isinstance(part, str)
            else (self.expression(part.value)[0], part.decimals)
            for part in node.parts or ("",)
        )
        return model.Written(*zip(*parts, strict=True))

    def _own_function(self, node: ast.FunctionCall) -> tuple[Expression, Kind]:
        function, outer = self._scope.functions[fold(node.name)], self._arguments
        self._arguments = dict(
            zip(map(fold, function.parameters), [*map(self.expression, node.arguments)], strict=True)
        )
        result, self._arguments = self.expression(function.body), outer
        # An argument is copied to each use of its parameter, so the result may be far larger than the formula.
        level, operations = [result[0]], 0
        for _ in range(2 * MAX_DEPTH):  # Rounding can add a level to each written one.
            operations += len(level)
            if operations > MAX_OPERATIONS:
                break
            if not (level := [operand for part in level for operand in walks.operands(part)]):
                return result
        raise RuleError(too_large_call(node.place, too_deep=operations <= MAX_OPERATIONS))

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
