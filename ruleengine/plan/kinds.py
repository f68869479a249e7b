"""Works out each attribute's kind from its declaration and its uses."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import field

from ruleengine.language import ast
from ruleengine.language.diagnostics import Place, did_you_mean
from ruleengine.language.functions import ANY_KIND, CLOCK, ORDERED, function_for
from ruleengine.language.messages import join_messages, msg
from ruleengine.language.values import YES_NO_WORDS, Kind, fold, held_as_number
from ruleengine.plan.model import Attribute, Instants, ItemList, OpenGroup
from ruleengine.plan.scope import KIND_OF_LITERAL, Scope, as_text, attributes_in, fields_of
from ruleengine.plan.strategies import STRATEGIES
from ruleengine.structs import dataclass

# Where several kinds remain, the first in this order is the default.
_ANY = ANY_KIND
_ADDABLE = (Kind.NUMBER, Kind.DATE)
_YES_OR_NO = (Kind.TEXT, Kind.BOOLEAN)
_NOUNS = {
    Kind.NUMBER: msg("a number"),
    Kind.DATE: msg("a date"),
    Kind.TEXT: msg("text"),
    Kind.BOOLEAN: msg("true or false"),
    Kind.DATETIME: msg("an instant"),
    Kind.TIME: msg("a time of day"),
}


@dataclass(eq=False, slots=True)
class _Variable:
    """The kinds still possible for some attributes and expressions, and the use that last narrowed them."""

    kinds: tuple[Kind, ...]
    place: Place | None = None
    name: str | None = None
    word: ast.Text | None = None
    merged_into: _Variable | None = field(default=None, repr=False)

    def root(self) -> _Variable:
        root = self
        while root.merged_into:
            root = root.merged_into
        if root is not self:
            self.merged_into = root
        return root


def _noun(kinds: tuple[Kind, ...]) -> str:
    return join_messages(
        msg(" or "), [_NOUNS[kind] for kind in (kinds[:1] if kinds == _YES_OR_NO else _commonest(kinds))]
    )


def _commonest(kinds: tuple[Kind, ...]) -> tuple[Kind, ...]:
    return tuple(kind for kind in kinds if kind not in CLOCK) or kinds


def is_yes_or_no(node: ast.Expression) -> bool:
    return isinstance(node, ast.Text) and not node.quoted and fold(node.value) in YES_NO_WORDS


def plain_test(node: ast.Condition, any_number: bool = False) -> tuple[object, ...] | None:
    """What a test of an attribute against a word says, wherever it stands; with `any_number`, also against a bound."""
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
        self._sums: list[tuple[ast.Arithmetic, list[_Variable], _Variable]] = []
        self._valued: set[int] = set()
        self._seen: set[object] = set()
        self._instants: list[tuple[_Variable, float]] = []
        # Inside a function of the ruleset's own: its arguments, by folded name.
        self._arguments: dict[str, _Variable] = {}
        self.lone_words: dict[str, ast.Text] = {}
        self.open_groups: tuple[OpenGroup, ...] = ()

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
            if isinstance(rule.because, ast.Template):
                self._expression(rule.because)
        self._settle(given)

    def _declared(self, attribute: Attribute) -> _Variable:
        if attribute.kind:
            return _Variable(
                (attribute.kind,), self._scope.declared.get(attribute.slot, attribute).place, attribute.name
            )
        return _Variable((Kind.BOOLEAN,) if self._scope.basket else _ANY, attribute.place, attribute.name)

    def _unify(self, first: _Variable, second: _Variable, place: Place | None) -> _Variable:
        first, second = first.root(), second.root()
        if first is second:
            return first
        if second.name and not first.name:
            first, second = second, first
        shared = first.kinds
        if shared != second.kinds:
            shared = tuple(kind for kind in shared if kind in second.kinds)
        if not shared:
            self._disagree(first, second, place)
            return first
        if shared != first.kinds:
            first.kinds, first.place, first.word = shared, place, second.word
        second.merged_into = first
        return first

    def _need(self, variable: _Variable, kinds: tuple[Kind, ...], place: Place | None) -> _Variable:
        return self._unify(variable, _Variable(kinds), place)

    def _disagree(self, first: _Variable, second: _Variable, place: Place | None) -> None:
        hint = None
        if word := second.word or first.word:
            terms = [term.name for term in self._scope.terms.values()]
            hint = did_you_mean(word.value, terms) or (
                msg(
                    "{word} is read as text; write [{word}] for an attribute, or define it as a term",
                    word=word.value,
                )
            )
        elif self._scope.basket:
            hint = msg("in a basket ruleset every attribute is an item")
        elif {first.kinds, second.kinds} == {(Kind.TEXT,), (Kind.NUMBER,)}:
            hint = msg("to compare text with digits, put them in quotes")
        if first.name:
            message = msg(
                "{first} is used as {kinds} here, but it is {kinds2}",
                first=first.name,
                kinds=_noun(second.kinds),
                kinds2=_noun(first.kinds),
            )
            self._scope.fault(
                message, place, hint, (msg("this makes it {kinds}", kinds=_noun(first.kinds)), first.place)
            )
        else:
            self._scope.fault(
                msg("this mixes {kinds} with {kinds2}", kinds=_noun(first.kinds), kinds2=_noun(second.kinds)),
                place,
                hint,
            )

    def _read(self, node: ast.Attribute, lists_too: bool = False) -> _Variable:
        if self._arguments:
            return self._arguments[fold(node.name)]
        attribute = self._scope.attribute(node)
        if attribute.items:
            self._refuse_as_value(node, attribute.items)
            return _Variable(_ANY)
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
            msg("{node} is {what}, not a value", node=node.name, what=what),
            node.place,
            msg("name {part}, as in {example}", part=part, example=example),
        )

    def _aggregate(self, node: ast.Aggregate) -> _Variable:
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
            return _Variable((Kind.NUMBER if counts else Kind.BOOLEAN,))
        extreme = node.reduction in (ast.Reduction.MIN, ast.Reduction.MAX)
        return self._need(self._value(argument), ORDERED if extreme else (Kind.NUMBER,), argument.place)

    def _value(self, node: ast.Expression | ast.Condition) -> _Variable:
        if not isinstance(node, ast.Expression):
            self._scope.fault(
                msg("this takes a value, not a test"), node.place, msg("to count, use cuenta (count)")
            )
            self._scope.raise_faults()
        assert isinstance(node, ast.Expression)
        return self._expression(node)

    def _own_function(self, node: ast.FunctionCall) -> _Variable:
        function, outer = self._scope.functions[fold(node.name)], self._arguments
        self._arguments = dict(
            zip(map(fold, function.parameters), [*map(self._expression, node.arguments)], strict=True)
        )
        result, self._arguments = self._expression(function.body), outer
        return result

    def _expression(self, node: ast.Expression) -> _Variable:
        if isinstance(node, ast.Attribute):
            return self._read(node)
        if isinstance(node, ast.Text):
            return _Variable(_YES_OR_NO if is_yes_or_no(node) else (Kind.TEXT,), word=node)
        if isinstance(node, ast.Instant):
            self._instants.append((_Variable((Kind.DATETIME,)), held_as_number(node.value)))
            return self._instants[-1][0]
        if isinstance(node, ast.Value):
            return _Variable((KIND_OF_LITERAL[type(node)],))
        if isinstance(node, ast.Call):
            return self._call(node)
        if isinstance(node, ast.Aggregate):
            return self._aggregate(node)
        if isinstance(node, ast.FunctionCall):
            return self._own_function(node)
        if isinstance(node, ast.Template):
            for part in node.parts:
                if isinstance(part, ast.Placeholder) and part.decimals is not None:
                    self._need(self._expression(part.value), (Kind.NUMBER,), part.place or node.place)
                elif isinstance(part, ast.Placeholder) and isinstance(part.value, ast.Attribute):
                    self._read(part.value, lists_too=True)
                elif isinstance(part, ast.Placeholder):
                    self._expression(part.value)
            return _Variable((Kind.TEXT,))
        if isinstance(node, ast.Arithmetic) and node.operators[0] in "+-":
            terms = [self._need(self._expression(term), _ADDABLE, term.place) for term in node.operands]
            self._sums.append((node, terms, _Variable(_ADDABLE)))
            return self._sums[-1][2]
        assert isinstance(node, ast.Arithmetic | ast.Negate)
        for operand in node.operands if isinstance(node, ast.Arithmetic) else (node.operand,):
            self._need(self._expression(operand), (Kind.NUMBER,), operand.place)
        return _Variable((Kind.NUMBER,))

    def _call(self, node: ast.Call) -> _Variable:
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
            return _Variable((Kind.NUMBER,))
        alike = _Variable(next((kinds for kinds in function.takes.values() if len(kinds) > 1), _ANY))
        for place, argument in enumerate(node.arguments):
            kinds = function.kinds_at(place)
            self._unify(self._value(argument), alike if len(kinds) > 1 else _Variable(kinds), argument.place)
        return _Variable((function.gives,)) if function.gives else alike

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
                self._need(text, (Kind.TEXT,), node.place)
        elif isinstance(node, (ast.Attribute, ast.Aggregate)):
            self._need(self._expression(node), (Kind.BOOLEAN,), node.place)
        elif isinstance(node.subject, ast.Aggregate):
            self._expression(node.subject)

    def _order(self, place: Place | None, first: ast.Expression, *others: ast.Expression) -> None:
        variables = [self._expression(other) for other in others]
        shared = self._expression(first)
        for variable in variables:
            shared = self._unify(shared, variable, place)
        # A table's codes, such as postcodes, have the order of text.
        read = (self._scope.attribute(each) for side in (first, *others) for each in attributes_in(side))
        in_codes = shared.kinds == (Kind.TEXT,) and any(
            each.owner in self._scope.lists.tables for each in read
        )
        if shared.kinds != (Kind.NUMBER,) and not in_codes:
            self._need(shared, ORDERED, place)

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
                self._unify(self._read(subject, lists_too=True), wanted, place)
        else:
            self._unify(self._expression(subject), self._expression(value), place)

    def _value_for(
        self, attribute: Attribute, value: ast.Expression, operator: str | None
    ) -> _Variable | None:
        """The kind of what stands after the operator, or None if that is ambiguous."""
        if attribute.listed and isinstance(value, ast.Value) and attribute.vocabulary.matches(as_text(value)):
            return _Variable((Kind.TEXT,))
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
                    allowed=_noun(allowed),
                ),
                place,
                hint,
            )
        elif allowed:
            self._unify(self._variables[attribute.slot], self._need(value, allowed, place), place)
        elif attribute.read or attribute.kind or self._scope.basket or self._is_given(attribute):
            self._unify(self._variables[attribute.slot], value, place)
        else:
            # No rule reads it, so each conclusion may have a kind of its own.
            return
        self._valued.add(attribute.slot)

    def _is_given(self, attribute: Attribute) -> bool:
        return attribute.required or ast.Role.OBSERVED in attribute.roles

    def _settle(self, given: Mapping[str, Kind]) -> None:
        self._narrow_sums()
        groups: dict[_Variable, list[Attribute]] = {}
        for attribute in self._scope.attributes.values():
            variable = self._variables[attribute.slot].root()
            attribute.open_kind = len(variable.kinds) > 1 and variable.kinds != _YES_OR_NO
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
                self._narrow_sums()
                variable.kinds = variable.kinds[:1]
        self._narrow_sums()
        for attribute in self._scope.attributes.values():
            if (
                attribute.slot in self._valued
                or attribute.slot not in self._scope.conclusions
                or attribute.read
            ):
                attribute.kind = self._variables[attribute.slot].root().kinds[0]

    def _open_group(self, members: list[Attribute], kinds: tuple[Kind, ...]) -> OpenGroup:
        """A lone timestamp is taken for its day, as there is no other to compare it with."""
        given = sum(3 if each.owner else each.slot not in self._scope.conclusions for each in members)
        kinds = tuple(
            kind for kind in kinds if kind is not Kind.DATETIME or given > 1 or Kind.DATE not in kinds
        )
        kinds = tuple(kind for kind in kinds if kind is not Kind.TIME or Kind.TEXT not in kinds)
        return OpenGroup(tuple(member.slot for member in members), kinds, is_pair=given == 2)

    def instants(self) -> tuple[Instants, ...]:
        groups: dict[_Variable, list[int]] = {}
        for attribute in self._scope.attributes.values():
            if attribute.kind is Kind.DATETIME:
                groups.setdefault(self._variables[attribute.slot].root(), []).append(attribute.slot)
        return tuple(
            Instants(
                tuple(slots), tuple({value: None for own, value in self._instants if own.root() is root})
            )
            for root, slots in groups.items()
        )

    def _narrow_sums(self) -> None:
        """A sum is a date if it adds one date more than it subtracts, and a number if they cancel."""
        while self._sums:
            narrowed = [self._narrow_sum(*entry) for entry in self._sums]
            self._sums = [
                entry for entry in self._sums if any(len(v.root().kinds) > 1 for v in (*entry[1], entry[2]))
            ]
            if not any(narrowed):
                return

    def _narrow_sum(self, node: ast.Arithmetic, terms: list[_Variable], result: _Variable) -> bool:
        weights: dict[_Variable, int] = {}
        for variable, sign in zip((*terms, result), ("+", *node.operators, "-"), strict=True):
            weights[variable.root()] = weights.get(variable.root(), 0) + (1 if sign == "+" else -1)
        dates = sum(weight for variable, weight in weights.items() if variable.kinds == (Kind.DATE,))
        unsettled = {variable: weight for variable, weight in weights.items() if variable.kinds == _ADDABLE}
        least = dates + sum(weight for weight in unsettled.values() if weight < 0)
        most = dates + sum(weight for weight in unsettled.values() if weight > 0)
        if not least <= 0 <= most:
            hint = msg("a date plus or minus days is a date, and a date minus a date is a number of days")
            self._scope.fault(msg("the dates and numbers in this sum do not fit its use"), node.place, hint)
            return False
        narrowed = False
        for variable, weight in unsettled.items():
            rest_least, rest_most = least - min(weight, 0), most - max(weight, 0)
            fits = tuple(
                kind
                for kind, own in zip(_ADDABLE, (0, weight), strict=True)
                if rest_least <= -own <= rest_most
            )
            if len(fits) == 1:
                variable.kinds, variable.place, narrowed = fits, node.place, True
        return narrowed


def sure_spellings(rules: ast.RuleSet, word: ast.Text) -> str:
    verb = "es" if rules.language == "es" else "is"
    return msg(
        'write [{word}] for the attribute, or {verb} "{word}" for the value', word=word.value, verb=verb
    )
