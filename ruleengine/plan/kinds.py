"""Works out each attribute's kind from its declaration and its uses."""

from __future__ import annotations

from collections.abc import Mapping

from ruleengine.language import ast
from ruleengine.language.diagnostics import Place
from ruleengine.language.functions import ANY_KIND, ORDERED, function_for
from ruleengine.language.messages import join_messages, msg
from ruleengine.language.values import YES_NO_WORDS, Kind, fold, held_as_number
from ruleengine.plan.kind_constraints import ADDABLE, YES_OR_NO, Constraints, Variable, kinds_in_words
from ruleengine.plan.model import Attribute, Instants, ItemList, OpenGroup
from ruleengine.plan.scope import KIND_OF_LITERAL, Scope, as_text, attributes_in, fields_of
from ruleengine.plan.strategies import STRATEGIES


def is_yes_or_no(node: ast.Expression) -> bool:
    return isinstance(node, ast.Text) and not node.quoted and fold(node.value) in YES_NO_WORDS


def plain_test(node: ast.Condition, any_number: bool = False) -> tuple[object, ...] | None:
    """A key that is equal for equal tests of an attribute against a word, so that each is worked out once.

    With `any_number`, all tests of one attribute against a numeric bound share a key too.
    """
    if type(node) is not ast.Compare or type(node.left) is not ast.Attribute:
        return None
    if node.operator[0] in "<>":
        return (node.left.name,) if any_number and type(node.right) is ast.Number else None
    word = node.right
    return (node.left.name, node.operator, word.value, word.quoted) if type(word) is ast.Text else None


class Kinds:
    """Sets `kind` on the scope's attributes. `given` settles kinds that use leaves open, by name."""

    def __init__(self, scope: Scope, given: Mapping[str, Kind]) -> None:
        self._scope = scope
        self._variables = {
            attribute.slot: self._declared(attribute) for attribute in scope.attributes.values()
        }
        self._constraints = Constraints(scope)
        # The slots whose values some rule uses, and not only whether they have one.
        self._valued: set[int] = set()
        self._seen: set[object] = set()
        self._instants: list[tuple[Variable, float]] = []
        # Inside a function of the ruleset's own: its arguments, by folded name.
        self._arguments: dict[str, Variable] = {}
        self.lone_words: dict[str, ast.Text] = {}
        self.open_groups: tuple[OpenGroup, ...] = ()

        for rule in scope.rules.rules:
            if isinstance(rule.because, ast.Template):
                self._expression(rule.because)
        # What a built reason shows needs one kind, as if a rule read it.
        self._in_reasons = set(self._valued)
        for term in scope.terms.values():
            self._condition(term.condition, term)
        for rule in scope.rules.rules:
            if rule.condition:
                self._condition(rule.condition, None)
            for conclusion in rule.conclusions:
                for each in (
                    fields_of(conclusion) if isinstance(conclusion.value, ast.NewItem) else (conclusion,)
                ):
                    self._conclusion(each)
        self._settle(given)

    def _declared(self, attribute: Attribute) -> Variable:
        if attribute.kind:
            return Variable(
                (attribute.kind,), self._scope.declared.get(attribute.slot, attribute).place, attribute.name
            )
        return Variable((Kind.BOOLEAN,) if self._scope.basket else ANY_KIND, attribute.place, attribute.name)

    def _read(self, node: ast.Attribute, lists_too: bool = False) -> Variable:
        if self._arguments:
            return self._arguments[fold(node.name)]
        attribute = self._scope.attribute(node)
        if attribute.items:
            self._refuse_as_value(node, attribute.items)
            return Variable(ANY_KIND)
        if attribute.is_list and not lists_too:
            hint = msg("a list can only be tested for the values that it holds")
            self._scope.fault(msg("{attribute} is a list", attribute=attribute.name), node.place, hint)
        self._valued.add(attribute.slot)
        return self._variables[attribute.slot]

    def _refuse_as_value(self, node: ast.Attribute, items: ItemList) -> None:
        columns = self._scope.lists.tables.get(items)
        example = (
            f"{items.names[0].name}.{next(iter(columns.values())).name}" if columns else items.names[0].name
        )
        what, part = (
            (msg("a table"), msg("a column")) if columns else (msg("a list of items"), msg("its item"))
        )
        self._scope.fault(
            msg("{name} is {what}, not a value", name=node.name, what=what),
            node.place,
            msg("name {part}, as in {example}", part=part, example=example),
        )

    def _aggregate(self, node: ast.Aggregate) -> Variable:
        argument = node.argument
        if node.where:
            self._condition(node.where, None)
        if node.reduction in ast.QUANTIFIERS or node.reduction is ast.Reduction.COUNT:
            counts = node.reduction is ast.Reduction.COUNT
            if not (counts and self._scope.counted_whole(argument)):
                if not isinstance(argument, ast.Condition):
                    self._scope.fault(msg("this takes an item or a test, not a value"), argument.place)
                    self._scope.raise_faults()
                assert isinstance(argument, ast.Condition)
                self._condition(argument, None)
            return Variable((Kind.NUMBER if counts else Kind.BOOLEAN,))
        extreme = node.reduction in (ast.Reduction.MIN, ast.Reduction.MAX)
        return self._constraints.need(
            self._value(argument), ORDERED if extreme else (Kind.NUMBER,), argument.place
        )

    def _value(self, node: ast.Expression | ast.Condition) -> Variable:
        if not isinstance(node, ast.Expression):
            self._scope.fault(
                msg("this takes a value, not a test"), node.place, msg("to count, use cuenta (count)")
            )
            self._scope.raise_faults()
        assert isinstance(node, ast.Expression)
        return self._expression(node)

    def _own_function(self, node: ast.FunctionCall) -> Variable:
        function, outer = self._scope.functions[fold(node.name)], self._arguments
        self._arguments = dict(
            zip(map(fold, function.parameters), [*map(self._expression, node.arguments)], strict=True)
        )
        result, self._arguments = self._expression(function.body), outer
        return result

    def _expression(self, node: ast.Expression) -> Variable:
        if isinstance(node, ast.Attribute):
            return self._read(node)
        if isinstance(node, ast.Text):
            return Variable(YES_OR_NO if is_yes_or_no(node) else (Kind.TEXT,), word=node)
        if isinstance(node, ast.Instant):
            self._instants.append((Variable((Kind.DATETIME,)), held_as_number(node.value)))
            return self._instants[-1][0]
        if isinstance(node, ast.Value):
            return Variable((KIND_OF_LITERAL[type(node)],))
        if isinstance(node, ast.Call):
            return self._call(node)
        if isinstance(node, ast.Aggregate):
            return self._aggregate(node)
        if isinstance(node, ast.FunctionCall):
            return self._own_function(node)
        if isinstance(node, ast.Template):
            for part in node.parts:
                if isinstance(part, ast.Placeholder) and part.decimals is not None:
                    self._constraints.need(
                        self._expression(part.value), (Kind.NUMBER,), part.place or node.place
                    )
                elif isinstance(part, ast.Placeholder) and isinstance(part.value, ast.Attribute):
                    self._read(part.value, lists_too=True)
                elif isinstance(part, ast.Placeholder):
                    self._expression(part.value)
            return Variable((Kind.TEXT,))
        if isinstance(node, ast.Arithmetic) and node.operators[0] in "+-":
            terms = [
                self._constraints.need(self._expression(term), ADDABLE, term.place) for term in node.operands
            ]
            return self._constraints.sum_of(node, terms)
        assert isinstance(node, ast.Arithmetic | ast.Negate)
        for operand in node.operands if isinstance(node, ast.Arithmetic) else (node.operand,):
            self._constraints.need(self._expression(operand), (Kind.NUMBER,), operand.place)
        return Variable((Kind.NUMBER,))

    def _call(self, node: ast.Call) -> Variable:
        count = len(node.arguments)
        function = function_for(node.function, count)
        if not function.accepts(count):
            most = len(function.takes)
            counts = {most - function.optional, most, len((function.overload or function).takes)}
            takes = join_messages(msg(" or "), [*map(str, sorted(counts)), *[msg("more")] * function.repeats])
            self._scope.fault(
                msg("this function takes 1 argument, not {count}", count=count)
                if takes == "1"
                else msg("this function takes {takes} arguments, not {count}", takes=takes, count=count),
                node.place,
            )
            self._scope.raise_faults()
        if function.takes_test and isinstance(node.arguments[0], ast.Condition):
            self._condition(node.arguments[0], None)
        if function.takes_test or function.name == "position":
            return Variable((Kind.NUMBER,))
        alike = Variable(next((kinds for kinds in function.takes.values() if len(kinds) > 1), ANY_KIND))
        for place, argument in enumerate(node.arguments):
            kinds = function.kinds_at(place)
            self._constraints.unify(
                self._value(argument), alike if len(kinds) > 1 else Variable(kinds), argument.place
            )
        return Variable((function.gives,)) if function.gives else alike

    def _condition(self, node: ast.Condition, term: ast.TermDeclaration | None) -> None:
        # Learners share one node among many rules, and people repeat their tests.
        key = (term is None and not self._scope.faults and plain_test(node, any_number=True)) or id(node)
        if key in self._seen:
            return
        self._seen.add(key)
        if isinstance(node, ast.Compare):
            if node.operator[0] in "<>":
                self._order(node.place, node.left, node.right)
            else:
                self._equate(node.left, node.right, term, node.operator, node.place)
        elif isinstance(node, (ast.And, ast.Or)):
            for operand in node.operands:
                self._condition(operand, term)
        elif isinstance(node, ast.Not):
            self._condition(node.operand, term)
        elif isinstance(node, ast.Between):
            self._order(node.place, node.subject, node.low, node.high)
        elif isinstance(node, ast.OneOf):
            for value in node.values:
                self._equate(node.subject, value, term, None, value.place or node.place)
        elif isinstance(node, ast.InfixTest):
            plain = isinstance(node.subject, ast.Attribute) and isinstance(node.argument, ast.Text)
            for side in node.subject, node.argument:
                text = self._read(side, plain) if isinstance(side, ast.Attribute) else self._expression(side)
                self._constraints.need(text, (Kind.TEXT,), node.place)
        elif isinstance(node, (ast.Attribute, ast.Aggregate)):
            self._constraints.need(self._expression(node), (Kind.BOOLEAN,), node.place)
        elif isinstance(node.subject, ast.Aggregate):
            self._expression(node.subject)

    def _order(self, place: Place | None, first: ast.Expression, *others: ast.Expression) -> None:
        variables = [self._expression(other) for other in others]
        shared = self._expression(first)
        for variable in variables:
            shared = self._constraints.unify(shared, variable, place)
        # A table's codes, such as postcodes, have the order of text.
        read = (self._scope.attribute(each) for side in (first, *others) for each in attributes_in(side))
        in_codes = shared.kinds == (Kind.TEXT,) and any(
            each.owner in self._scope.lists.tables for each in read
        )
        if shared.kinds != (Kind.NUMBER,) and not in_codes:
            self._constraints.need(shared, ORDERED, place)

    def _equate(
        self,
        subject: ast.Expression,
        value: ast.Expression,
        within: ast.TermDeclaration | None,
        operator: str | None,
        place: Place | None,
    ) -> None:
        term = self._scope.term(subject, value)
        if term and term != within:
            return
        if isinstance(subject, ast.Attribute) and isinstance(value, ast.Value):
            if wanted := self._value_for(self._scope.attribute(subject), value, operator):
                self._constraints.unify(self._read(subject, lists_too=True), wanted, place)
        else:
            self._constraints.unify(self._expression(subject), self._expression(value), place)

    def _value_for(
        self, attribute: Attribute, value: ast.Expression, operator: str | None
    ) -> Variable | None:
        """The kind of what stands after the operator, or None if that is ambiguous."""
        if attribute.listed and isinstance(value, ast.Value) and attribute.vocabulary.matches(as_text(value)):
            return Variable((Kind.TEXT,))
        if isinstance(value, ast.Text) and operator and not (value.quoted and operator.startswith("is")):
            key = fold(value.value)
            names = self._scope.names.matches(value.value)
            if key not in self._scope.in_hierarchy and names != [attribute.name]:
                if names:
                    self._scope.fault(
                        msg("{value} could be a value or the attribute", value=value.value),
                        value.place,
                        sure_spellings(self._scope.rules, value),
                    )
                    return None
                if value.quoted or key not in YES_NO_WORDS:
                    self.lone_words.setdefault(key, value)
        return self._expression(value)

    def _conclusion(self, conclusion: ast.Conclusion) -> None:
        attribute = self._scope.attribute(conclusion.attribute)
        value = self._value_for(attribute, conclusion.value, conclusion.operator)
        if value is None:
            return
        place = conclusion.place
        allowed = (
            None
            if attribute.slot in self._scope.fields
            else STRATEGIES[self._scope.strategy(attribute)].kinds
        )
        if allowed and not set(allowed) & set(value.root().kinds):
            hint = msg("give each attribute its own strategy")
            self._scope.fault(
                msg(
                    "the strategy of {attribute} needs {allowed}",
                    attribute=attribute.name,
                    allowed=kinds_in_words(allowed),
                ),
                place,
                hint,
            )
        elif allowed:
            self._constraints.unify(
                self._variables[attribute.slot], self._constraints.need(value, allowed, place), place
            )
        elif self._has_one_kind(attribute):
            self._constraints.unify(self._variables[attribute.slot], value, place)
        else:
            # No rule reads it, so each conclusion may have a kind of its own.
            return
        self._valued.add(attribute.slot)

    def _has_one_kind(self, attribute: Attribute) -> bool:
        is_read = attribute.read or attribute.slot in self._in_reasons
        is_given = attribute.required or ast.Role.OBSERVED in attribute.roles
        return bool(is_read or is_given or attribute.kind or self._scope.basket)

    def _settle(self, given: Mapping[str, Kind]) -> None:
        self._constraints.narrow_sums()
        groups: dict[Variable, list[Attribute]] = {}
        for attribute in self._scope.attributes.values():
            variable = self._variables[attribute.slot].root()
            attribute.open_kind = len(variable.kinds) > 1 and variable.kinds != YES_OR_NO
            if attribute.open_kind and attribute.slot in self._valued:
                groups.setdefault(variable, []).append(attribute)
            elif attribute.open_kind:
                variable.kinds = (Kind.TEXT,)
        self.open_groups = tuple(
            self._open_group(members, variable.kinds) for variable, members in groups.items()
        )
        for variable, members in groups.items():
            for member in members:
                if given.get(member.name) in variable.kinds:
                    variable.kinds = (given[member.name],)
        # Inputs take their default first; what rules conclude from them then follows.
        for variable, members in groups.items():
            if any(member.slot not in self._scope.conclusions for member in members):
                self._constraints.narrow_sums()
                variable.kinds = variable.kinds[:1]
        self._constraints.narrow_sums()
        for attribute in self._scope.attributes.values():
            if (
                attribute.slot in self._valued
                or attribute.slot not in self._scope.conclusions
                or attribute.read
            ):
                attribute.kind = self._variables[attribute.slot].root().kinds[0]

    def _open_group(self, members: list[Attribute], kinds: tuple[Kind, ...]) -> OpenGroup:
        """A timestamp counts as a date unless there is another given value to compare it with."""
        # An attribute of items stands for many values.
        given = sum(3 if each.owner else each.slot not in self._scope.conclusions for each in members)
        kinds = tuple(
            kind for kind in kinds if kind is not Kind.DATETIME or given > 1 or Kind.DATE not in kinds
        )
        kinds = tuple(kind for kind in kinds if kind is not Kind.TIME or Kind.TEXT not in kinds)
        return OpenGroup(tuple(member.slot for member in members), kinds, is_pair=given == 2)

    def instants(self) -> tuple[Instants, ...]:
        groups: dict[Variable, list[int]] = {}
        for attribute in self._scope.attributes.values():
            if attribute.kind is Kind.DATETIME:
                groups.setdefault(self._variables[attribute.slot].root(), []).append(attribute.slot)
        return tuple(
            Instants(
                tuple(slots), tuple({value: None for own, value in self._instants if own.root() is root})
            )
            for root, slots in groups.items()
        )


def sure_spellings(rules: ast.RuleSet, word: ast.Text) -> str:
    verb = "es" if rules.language == "es" else "is"
    return msg(
        'write [{word}] for the attribute, or {verb} "{word}" for the value', word=word.value, verb=verb
    )
