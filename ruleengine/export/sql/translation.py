"""The core's nodes in SQL. Numbers and dates are doubles, and a condition that is false may be null."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, cached_property, reduce
from typing import assert_never

from ruleengine.core import make, nodes
from ruleengine.core.lowering import Core
from ruleengine.core.nodes import FALSE, TRUE, Condition, Node, Value
from ruleengine.export.faults import Inexpressible
from ruleengine.export.patterns import as_written, failure, first_match, unless_null
from ruleengine.export.sql.dialects import joined
from ruleengine.export.sql.items import ItemTranslator
from ruleengine.export.sql.query import Query, case, comment
from ruleengine.export.sql.terms import Primitives, Term, write
from ruleengine.export.sql.text import Texts
from ruleengine.export.sql.values import as_item, as_text, from_item, literal, no_items, typed
from ruleengine.export.templates import spelled_out
from ruleengine.language.arithmetic import add, tidy
from ruleengine.language.messages import msg
from ruleengine.language.values import Kind, fold
from ruleengine.plan.model import Branch
from ruleengine.plan.vocabulary import Vocabulary

# Past this depth of parentheses a condition becomes a column, since SQLite's parser has a small stack.
_MOST_NESTED = 4
# Columns are worked out for every row, so past this many formulas a definition keeps the rest inside its `CASE`.
_MOST_FORMULAS_APART = 30
# A longer first match is not written twice: its value is looked up by the winner's place.
_MOST_RULES_REPEATED = 50
_UPPER_BITS = "CASE WHEN ABS(item) < 1e290 THEN item * 536870913 - (item * 536870913 - item) ELSE item END"


class Translation(ItemTranslator):
    """A condition's text needs no parentheses beside AND and OR."""

    def __init__(self, core: Core, query: Query, texts: Texts) -> None:
        super().__init__(core, query, texts)
        self._primitives, self._fold = Primitives(query.dialect), cache(fold)
        self._nesting: dict[Node, int] = {}
        self._formulas = 0
        # Each result gets a column at once, so that what it is made of need not be kept.
        self.results: dict[Node, str] = {}

    def defined(self, name: str, body: Node) -> str:
        self._formulas = 0
        if isinstance(body, Condition):
            text = self.condition(body)
        elif self.home and body.is_list and not self._dialect.nests_lists:
            raise Inexpressible(msg("makes a list for each item"), body)
        elif isinstance(body, nodes.Formula):
            text = self._written[body] = self._formula(body, apart=True, about=name)
        else:
            text = self.typed(body)
        text = self._query.add(name, text) if self.home else self._query.short(name, text)
        if body in self.results:
            self.results[body] = self._query.add(name, text)
        return text

    @cached_property
    def _readers(self) -> Counter[object]:
        return Counter(need for reads in self.scheduled.values() for need in reads)

    def typed(self, node: Value) -> str:
        """A database takes the type of a `CASE` from its literals, which may be integers or decimals."""
        has_type = not node.numeric or isinstance(
            node, nodes.Read | nodes.Input | nodes.Formula | nodes.First
        )
        return self.value(node) if has_type else typed(self._dialect, self.value(node), node.kind)

    def _condition(self, node: Condition) -> str:
        match node:
            case nodes.All():
                return self._hoisted(node, node.parts, self._all(node.parts))
            case nodes.AnyOf():
                if test := unless_null(node):
                    return f"({self.condition(test)}) IS NOT FALSE"
                return self._hoisted(
                    node, node.parts, f"({joined(' OR ', [*map(self.condition, node.parts)])})"
                )
            case nodes.Compare():
                return self._compare(node)
            case nodes.Among():
                return self._among(node)
            case nodes.Missing(nodes.Spelled(text) | nodes.Folded(text)):
                return self.condition(make.missing(text))
            case nodes.Missing():
                return f"{self._texts.typed(self.value(node.value))} IS NULL"
            case nodes.Not(nodes.Missing(value)):
                return f"{self._texts.typed(self.value(value))} IS NOT NULL"
            case nodes.Not():
                return self._hoisted(
                    node, [node.condition], f"({self.condition(node.condition)}) IS NOT TRUE"
                )
            case nodes.Holds():
                return self.read(node.definition, node.at)
            case nodes.Truth():
                return "TRUE" if node.value else "FALSE"
            case nodes.Exists():
                found = self.matches(nodes.Arm(node.condition, make.number(1), node.over), self.value)
                return self._query.add(f"{self.about} test", f"{self._dialect('count', found)} > 0")
            case nodes.Has():
                items = self.value(node.items)
                with self.scope(self.home, inline=True):
                    return self._dialect("any", items, self.condition(node.test))
            case _:
                assert_never(node)

    def _hoisted(self, node: Node, parts: Sequence[Node], text: str) -> str:
        nesting = 1 + max([self._nesting.get(part, 0) for part in parts])
        if nesting > _MOST_NESTED and not self.inline:
            return self._query.add("test", text)
        self._nesting[node] = nesting
        return text

    def _all(self, parts: Sequence[Condition]) -> str:
        """Parts of the form "test, or its subject is null" share one `IS NOT FALSE`, which keeps the text short."""
        nullable, others = [], []
        for part in parts:
            if type(part) is nodes.AnyOf and (test := unless_null(part)):
                nullable.append(self.condition(test))
            else:
                others.append(self.condition(part))
        if nullable:
            tests = f"({joined(' AND ', nullable)})"
            if f"{tests} IS NOT TRUE" in others:
                others[others.index(f"{tests} IS NOT TRUE")] = f"{tests} IS NULL"
            else:
                others.insert(0, f"{tests} IS NOT FALSE")
        # A database may work out both sides of AND, but not a branch that it does not take.
        if isinstance(parts[0], nodes.Holds) and not nullable and len(others[-1]) > 300:
            return f"CASE WHEN {others[0]} THEN {joined(' AND ', others[1:])} END"
        return joined(" AND ", others)

    def _compare(self, node: nodes.Compare) -> str:
        dialect, left, right = self._dialect, self.value(node.left), node.right
        if node.left.is_list:
            sides = (left, self.value(right))
            lacks = (
                dialect("any", a, f"({dialect('has', b, 'item')}) IS NOT TRUE")
                for a, b in (sides, sides[::-1])
            )
            differs = f"({' OR '.join(lacks)}) IS {'NOT ' * (node.relation == '=')}TRUE"
            return f"{sides[0]} IS NOT NULL AND {sides[1]} IS NOT NULL AND {differs}"
        if isinstance(right, nodes.Constant) and right.numeric and not isinstance(node.left, nodes.First):
            bound = literal(dialect, right.value, right.kind, beside_double=True)
        else:
            bound = self.value(right)
        return f"{left} {'<>' if node.relation == '!=' else node.relation} {bound}"

    def _among(self, node: nodes.Among) -> str:
        subject, kind, values = self.value(node.subject), node.subject.kind, node.values
        if kind is Kind.BOOLEAN and len(values) == 1:
            return subject if values[0] != node.negated else f"NOT {subject}"
        if key := self._texts.key_for_tests(subject, values):
            subject, values = key, tuple(map(self._fold, values))
        listed = [literal(self._dialect, value, kind, beside_double=True) for value in values]
        if len(listed) == 1:
            return f"{subject} {'<>' if node.negated else '='} {listed[0]}"
        return f"{subject} {'NOT IN' if node.negated else 'IN'} ({', '.join(listed)})"

    def _value(self, node: Value) -> str:
        dialect = self._dialect
        match node:
            case nodes.Constant():
                if node.is_list:
                    return "NULL" if node.value is None else no_items(dialect, node.kind)
                return literal(dialect, node.value, node.kind)
            case nodes.Read():
                return self.read(node.definition, node.at)
            case nodes.Input():
                return self.item(self.stored[node.attribute.slot], self.home)
            case nodes.Sum() | nodes.Product() | nodes.Apply():
                self._formulas += node.numeric
                apart = node.numeric and self._formulas <= _MOST_FORMULAS_APART and not self._query.compact
                return self._formula(node, apart, f"{self.about} formula")
            case nodes.Choose(nodes.Missing(value), fallback, same) if same is value:
                return f"COALESCE({self.value(value)}, {self.value(fallback)})"
            case nodes.Choose():
                otherwise = "" if make.is_null(node.otherwise) else f" ELSE {self.value(node.otherwise)}"
                return f"CASE WHEN {self.condition(node.condition)} THEN {self.value(node.chosen)}{otherwise} END"
            case nodes.First():
                return self._first(node.conditions, [*map(str, range(len(node.conditions)))], node.branches)
            case nodes.Pick():
                return self._pick(node)
            case nodes.Pool():
                return self._pool_of_matches(node) if node.over_items else self._pool(node)
            case nodes.Spelled():
                return self._of_text(
                    node.text, lambda text: self._texts.spelled(text, self.key(text), node.vocabulary)
                )
            case nodes.Folded():
                return self._of_text(node.text, lambda text: self._folded(text, node.vocabularies))
            case nodes.Mixed():
                term = Term(as_text(dialect, "{0}", node.value.kind), Term.of(self.typed(node.value)))
                return self._write(term)
            case nodes.Length():
                return typed(dialect, dialect("count", self.value(node.items)), Kind.NUMBER)
            case nodes.Element():
                return from_item(dialect, "item", node.kind)
            case nodes.Written():
                return self.value(spelled_out(node))
            case nodes.Position():
                return self.position(node.at)
            case nodes.Nearest():
                raise Inexpressible(msg("is chosen by nearness"), node.nearness.branches[0])
            case nodes.Variable() | nodes.Final() | nodes.Appended():
                raise Inexpressible(msg("is part of a cycle"), node)
            case _:
                assert_never(node)

    def _of_text(self, node: Value, use: Callable[[str], str]) -> str:
        """Text that is worked out is trimmed, and named, since folding repeats it."""
        if isinstance(node, nodes.Read | nodes.Element):
            return use(self.value(node))
        text = f"TRIM({self.value(node)})"
        if self.inline:
            return self._dialect.let([{"built": text}], use(self._dialect.bound("built")))
        return use(self._query.add(f"{self.about} text", text))

    def _folded(self, text: str, vocabularies: Sequence[Vocabulary]) -> str:
        key = self.key(text)
        twins = {fold(word) for each in vocabularies for word in each if each.tells_apart(word)}
        apart = ", ".join(map(self._dialect.text, sorted(twins)))
        return f"CASE WHEN {key} IN ({apart}) THEN ' ' || {text} ELSE {key} END" if twins else key

    def _write(self, term: Term | float, in_columns: bool = False) -> str:
        in_columns = (in_columns or self._dialect.arithmetic_in_columns) and not self.inline
        return write(term, self._dialect, self._query if in_columns else None, self.about)

    def _formula(self, node: nodes.Sum | nodes.Product | nodes.Apply, apart: bool, about: str) -> str:
        text = self._write(self._term(node))
        if apart and not self.inline:
            return self._query.add(about, f"{comment(as_written(node)[:200])}\n    {text}")
        return text if node.kind is not Kind.BOOLEAN else f"({text})"

    def _term(self, node: Value) -> Term | float:
        if isinstance(node, nodes.Constant) and isinstance(node.value, float):
            return node.value
        if isinstance(node, nodes.Formula):
            return self._primitives.work_out(node, [*map(self._term, node.operands)])
        return Term.of(self.typed(node), repeatable=isinstance(node, nodes.Read | nodes.Constant))

    def _first(
        self, conditions: Sequence[Condition], values: Sequence[str], branches: Sequence[Branch | None]
    ) -> str:
        arms: list[str] = []
        for place, (condition, value) in enumerate(zip(conditions, values, strict=False)):
            branch = branches[place] if place < len(branches) else None
            remark = f" {comment(branch.name)}" if branch else ""
            if condition is TRUE:
                return case(arms, value + remark) if arms else value
            if condition is not FALSE:
                arms.append(f"WHEN {self.condition(condition)} THEN {value}{remark}")
        return case(arms)

    def _pick(self, node: nodes.Pick) -> str:
        values, first, place = [*map(self.value, node.values)], first_match(node), node.place
        if first and (
            len(values) <= _MOST_RULES_REPEATED
            or not isinstance(place, nodes.Read)
            or self._readers[place.definition] < 2
        ):
            return self._first(first.conditions, values, first.branches)
        places: dict[str, list[str]] = {}
        for at, value in enumerate(values):
            places.setdefault(value, []).append(str(at))
        winner = self._query.add(f"{self.about} place", self.value(place))
        return case(f"WHEN {winner} IN ({', '.join(own)}) THEN {value}" for value, own in places.items())

    def _pool_of_matches(self, node: nodes.Pool) -> str:
        dialect = self._dialect
        values = self.counted(
            node.arms,
            (lambda each: as_item(dialect, self.value(each), node.kind)) if node.is_list else self.element,
        )
        if node.pooling == "total":
            # The upper bits of the values add up exactly, and the rest is too small for its error to show.
            high, low, scale = (
                Term.of(dialect("total", values, each))
                for each in (_UPPER_BITS, f"item - {_UPPER_BITS}", "ABS(item)")
            )
            pooled = self._write(
                self._primitives.tidied(tidy(self._primitives.numbers, high + low, scale)), True
            )
        else:
            pooled = (
                dialect("index", values, "1") if node.pooling == "first" else dialect(node.pooling, values)
            )
        if node.pooling != "first" and any(arm.value.nullable for arm in node.arms):
            pooled = f"CASE WHEN NOT {dialect('any', values, 'item IS NULL')} THEN {pooled} END"
        return f"CASE WHEN {dialect('count', values)} > 0 THEN {pooled} ELSE {self.value(node.empty)} END"

    def element(self, node: Value) -> str:
        return self.typed(node) if node.numeric else typed(self._dialect, self.value(node), node.kind)

    def _pool(self, node: nodes.Pool) -> str:
        dialect, arms, numbers = self._dialect, node.arms, self._primitives.numbers
        held = [arm.value.value for arm in arms if isinstance(arm.value, nodes.Constant)]
        constants = [each for each in held if isinstance(each, float)]
        extreme = node.pooling in ("least", "greatest")
        if node.pooling == "first" or (extreme and len(constants) == len(arms)):
            order = (
                sorted(range(len(arms)), key=constants.__getitem__, reverse=node.pooling != "least")
                if extreme
                else range(len(arms))
            )
            conditions, values, _, branches = zip(
                *(arms[at] for at in order), nodes.Arm(TRUE, node.empty), strict=True
            )
            return self._first(conditions, [*map(self.value, values)], branches)

        def counted(arm: nodes.Arm, value: str, otherwise: str) -> str:
            text = (
                value
                if arm.condition is TRUE
                else f"CASE WHEN {self.condition(arm.condition)} THEN {value} ELSE {otherwise} END"
            )
            return (
                f"\n      {comment(arm.branch.name)}\n      {text}" if arm.branch and node.is_list else text
            )

        if node.pooling == "total":
            terms = [
                Term.of(
                    typed(dialect, counted(arm, self.value(arm.value), "0"), Kind.NUMBER), len(arms) > 200
                )
                for arm in arms
            ]
            total = self._write(self._primitives.tidied(add(numbers, terms, [False] * len(terms))), True)
            if node.empty.value == 0:
                return total
            if len(constants) == len(arms) and min(constants) > 0:
                return f"NULLIF({total}, 0)" if node.empty.nullable else total
            some = self.condition(make.any_of(*(arm.condition for arm in arms)))
            return f"CASE WHEN {some} THEN {total} ELSE {self.value(node.empty)} END"
        if extreme:
            beyond = dialect.number(float("inf" if node.pooling == "least" else "-inf"))
            terms = [Term.of(counted(arm, self.value(arm.value), beyond)) for arm in arms]
            best = reduce(numbers.smaller if node.pooling == "least" else numbers.larger, terms)
            pooled = f"NULLIF({self._write(best, True)}, {beyond})"
        else:
            items = (
                self.value(arm.value)
                if isinstance(arm.value, nodes.Constant)
                else self._query.add("item", self.typed(arm.value))
                for arm in arms
            )
            pooled = dialect.distinct(
                [
                    counted(arm, as_item(dialect, item, node.kind), "NULL")
                    for arm, item in zip(arms, items, strict=True)
                ]
            )
        pooled = pooled if node.empty.nullable else f"COALESCE({pooled}, {self.value(node.empty)})"
        fails = failure(node)
        return pooled if fails is FALSE else self.unless(self.condition(fails), pooled)
