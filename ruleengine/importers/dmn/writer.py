"""Writes the rules that conclude a value, and gives the value that then reads it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice, pairwise

from ruleengine.importers.conditions import Test, both, conclusion
from ruleengine.importers.dmn.choices import flattened, outcomes
from ruleengine.importers.dmn.draft import Draft
from ruleengine.importers.dmn.logic import known, simplified
from ruleengine.importers.dmn.values import (
    Arm,
    Choice,
    Duration,
    Formula,
    Function,
    Listed,
    Logic,
    Part,
    Record,
    Value,
    constant,
    described,
    listed,
    misplaced,
    refusal,
)
from ruleengine.language import ast
from ruleengine.language.messages import msg
from ruleengine.language.values import Kind, fold

# In a helper list, whose items may get attributes, a plain value is this field.
_VALUE = "value"
_MOST_NODES_IN_LINE = 200


class Writer:
    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self._published: dict[str, Value] = {}
        self._stored: dict[Value, Value] = {}

    def publish(self, name: str, value: Value) -> Value:
        """Makes the value a conclusion of that name."""
        self.draft.spend()
        if name not in self._published:
            self.draft.claim(name)
            self._published[name] = self._publish(name, value)
        return self._published[name]

    def _publish(self, name: str, value: Value) -> Value:
        if isinstance(value, Function):
            return value
        if isinstance(value, Record):
            rules, fields, starts = self.draft.rules, {}, [len(self.draft.rules)]
            for field, each in value.fields.items():
                fields[field] = self.publish(f"{name}.{field}", each)
                starts.append(len(rules))
            rules[starts[0] :] = _merged([rules[a:b] for a, b in pairwise(starts)])
            return replace(value, fields=fields)
        if isinstance(value, Listed):
            if _are_distinct(value):
                self.pool(name, ast.Strategy.ALL, value.parts)
            else:
                self.add_items(name, value, plain_field="")
            # Later decisions read what the list was made from, so that they add no helper attributes to its items.
            return value
        stored = self.conclude(name, value)
        if isinstance(stored, Formula) and isinstance(stored.kind, Duration):
            raise refusal(msg("a duration as a result"))
        return value if constant(value) is not None else stored

    def conclude(self, name: str, value: Value) -> Value:
        attribute, found = ast.Attribute(name), outcomes(self.draft, value)
        kind = self._kind([formula for _, formula, _ in found])
        for test, formula, because in found:
            default = test is True and len(found) > 1
            self._add(test, conclusion(attribute, _kept_whole(formula)), because, default)
        results = dict.fromkeys(formula.expression for _, formula, _ in found)
        if len(constants := tuple(each for each in results if isinstance(each, ast.Value))) == len(results):
            self.draft.constants[self.draft.own_name(name)] = constants
        total = any(test is True for test, _, _ in found)
        if not total:
            self.draft.optional[self.draft.own_name(name)] = None
        if kind is Kind.BOOLEAN:
            # An attribute that is only ever true would read as false where it is null.
            may_be_false = any(constant(formula) is False for _, formula, _ in found)
            return Logic(attribute, may_be_false and ast.Not(attribute), total)
        return Formula(attribute, kind, total or known(attribute)) if found else None

    def _kind(self, formulas: Sequence[Formula]) -> Kind | Duration | None:
        typed = {each.kind: each for each in formulas if each.kind}
        if len(typed) > 1:
            raise misplaced(typed.popitem()[1], described(typed.popitem()[1]))
        if len(formulas) > 1 and Kind.BOOLEAN in typed and not all(each.kind for each in formulas):
            raise misplaced(None, msg("a boolean"))
        return next(iter(typed), None)

    def _add(self, test: Test, result: ast.Conclusion, because: str | None, default: bool = False) -> None:
        if test is not False:
            condition = None if test is True else test
            self.draft.rules.append(ast.Rule(condition, (result,), default=default, because=because))

    def store(self, value: Value, about: str = "part", matched: Sequence[str] = ()) -> Value:
        """A helper attribute for a single value. At most one of the `matched` items may give it one."""
        if value not in self._stored:
            self._stored[value] = self.conclude(self.helper([value], about, matched), value)
        return self._stored[value]

    def of_item(self, value: Value, item: str) -> Value:
        """The value as an attribute of the item, unless it is a formula about it."""
        if isinstance(value, Formula) and item in self.draft.items_bound_by(value.expression):
            return value
        depending = Choice((Arm(_any_place(item), value),))
        return self.conclude(self.helper([depending], "part"), value)

    def helper(self, values: Iterable[Value], about: str, matched: Sequence[str] = ()) -> str:
        """A new name, below the item that the values depend on."""
        items = [each for each in self.items_of(*values) if each not in matched]
        if not items:
            return self.draft.helper(about)
        if set(items) != set(self.draft.lineage(items[-1])):
            raise refusal(msg("a conditional value for each pair of items"))
        self._allow_conclusions(self.draft.items[items[-1]].first)
        return f"{items[-1]}.{self.draft.helper(about)}"

    def _allow_conclusions(self, item: str) -> None:
        """Nothing can be concluded about a table's rows, so they become new items."""
        if table := self.draft.tables.pop(item, None):
            source = self.draft.fresh(f"{item}s")
            for each in self.draft.items.values():
                each.source = source if each.first == item else each.source
            for row in zip(*(column.cells for column in table.columns), strict=True):
                cells = zip(table.columns, row, strict=True)
                fields = tuple(ast.Field(column.name, _LITERALS[column.kind](cell)) for column, cell in cells)
                self._add(True, ast.Conclusion(ast.Attribute(item), ast.NewItem(fields), "new"), None)

    def items_of(self, *values: Value) -> list[str]:
        nodes = (node for value in values for node in self.nodes_of(value)) if self.draft.items else ()
        return list(dict.fromkeys(item for node in nodes for item in self.draft.items_in(node)))

    def nodes_of(self, value: Value) -> Iterator[ast.Node]:
        for test, formula, _ in flattened(self.draft, value):
            nodes = (test, formula.expression, formula.present) if isinstance(formula, Formula) else (test,)
            yield from (node for node in nodes if not isinstance(node, bool))

    def short(self, value: Value) -> Value:
        """A long formula gets an attribute, so that each use does not spell it out again."""
        if isinstance(value, Formula | Logic):
            sides = (
                (value.true, value.false) if isinstance(value, Logic) else (value.expression, value.present)
            )
            for side in sides:
                size = (
                    0
                    if isinstance(side, bool)
                    else len(list(islice(ast.walk(side), _MOST_NODES_IN_LINE + 1)))
                )
                self.draft.spend(size // 8)
                if size > _MOST_NODES_IN_LINE:
                    return self.store(value)
        return value

    def named(self, value: Value, name: str) -> Value:
        """A context's entry keeps its name in a helper attribute, unless it is simpler to spell it out."""
        if not isinstance(value, Formula | Logic | Choice) or constant(value) is not None:
            return value
        formulas = [arm.value for arm in flattened(self.draft, value) if isinstance(arm.value, Formula)]
        lone = isinstance(value, Formula) and isinstance(value.expression, ast.Attribute)
        if lone or self.items_of(value) or any(map(_has_outer_spaces, formulas)):
            return value
        return self.store(value, name)

    def formula(self, value: Value) -> Formula | None:
        value = self.store(value) if isinstance(value, Choice) else value
        if value is None or isinstance(value, Formula):
            return value
        raise misplaced(value, msg("a number, text or date"))

    def pool(self, name: str, strategy: ast.Strategy, parts: Iterable[Part]) -> Formula:
        """A rule for each part, under a strategy in which every rule counts."""
        attribute, formulas = ast.Attribute(name), []
        for part in parts:
            if formula := self.formula(part.value):
                formulas.append(formula)
                # A list cannot hold null, so there an element that is null leaves it undecided.
                present = strategy is ast.Strategy.ALL or formula.present
                test = self._matching(part, both(part.where, present), formula.expression)
                self._add(test, conclusion(attribute, _kept_whole(formula)), part.because)
        self.draft.strategies[name] = strategy
        if strategy in (ast.Strategy.SUM, ast.Strategy.ALL):
            return Formula(attribute, self._kind(formulas))
        self.draft.optional[self.draft.own_name(name)] = None
        return Formula(attribute, self._kind(formulas), known(attribute))

    def about(self, item: str, test: Test) -> Test:
        """The language refuses a test of items if one of its branches names none."""
        ors = () if isinstance(test, bool) else (each for each in ast.walk(test) if isinstance(each, ast.Or))
        if all(item in self.draft.items_bound_by(branch) for each in ors for branch in each.operands):
            return test
        return both(_any_place(item), test)

    def _matching(self, part: Part, test: Test, value: ast.Node) -> Test:
        """A rule matches the items that it names, and goes through them in the order that it names them."""
        test = simplified(test)
        named = [*self.draft.items_bound_by(test), *self.draft.items_bound_by(value)]
        # It would go through a table's rows last.
        for item in part.items[:-1]:
            self._allow_conclusions(self.draft.items[item].first)
        plain = all(self.about(item, test) is test for item in part.items)
        if plain and tuple(each for each in dict.fromkeys(named) if each in part.items) == part.items:
            return test
        return both(*map(_any_place, part.items), test)

    def add_items(self, name: str, elements: Listed, plain_field: str = _VALUE) -> Listed:
        """A new item for each element. A field that turns out null leaves the list undecided."""
        item = self.draft.item_of(name)
        columns: dict[tuple[str, ...], list[Formula]] = {}
        for part in elements.parts:
            fields = {path: self._field(each) for path, each in _leaves(part.value, ()) if each is not None}
            if not fields:
                raise refusal(msg("null or an empty context in a list"))
            for path, formula in fields.items():
                columns.setdefault(path, []).append(formula)
            new = ast.NewItem(
                tuple(
                    ast.Field(".".join(path) or plain_field, _kept_whole(each))
                    for path, each in fields.items()
                )
            )
            if not set(self.draft.items_in(new) + self.draft.items_in(part.where)) <= set(part.items):
                raise refusal(msg("a new list for each item of another"))
            test = self._matching(part, part.where, new)
            self._add(test, ast.Conclusion(ast.Attribute(item), new, "new"), part.because)
        if () in columns and len(columns) > 1:
            raise refusal(msg("a list of both contexts and plain values"))
        if not columns:
            return elements
        read: dict[tuple[str, ...], Value] = {}
        for path, formulas in columns.items():
            attribute = ast.Attribute(".".join((item, *(path or (plain_field,)))).removesuffix("."))
            if not (total := len(formulas) == len(elements.parts)):
                self.draft.optional[attribute.name] = None
            read[path] = reading(attribute, self._kind(formulas), total)
        return Listed((Part((item,), True, _nested(read)),), elements.present)

    def _field(self, value: Value) -> Formula:
        if isinstance(known_value := constant(value), bool):
            return Formula(ast.Boolean(known_value), Kind.BOOLEAN)
        if isinstance(value, Logic | Choice):
            value = self.store(value)
        if isinstance(value, Logic) and isinstance(value.true, ast.Attribute) and value.false is not False:
            return Formula(value.true, Kind.BOOLEAN)
        if not isinstance(value, Formula) or isinstance(value.kind, Duration):
            raise refusal(msg("{value} inside a list that is a result", value=described(value)))
        return value

    def table(self, rows: list[dict[str, Value]]) -> Listed:
        """A relation of constants is a table, and any other a list of contexts."""
        columns, table = [], self.draft.fresh(self.draft.decision.replace(" ", "_") + "_row")
        for name in rows[0] if rows else ():
            cells = tuple(constant(row[name]) for row in rows)
            kinds = {getattr(row[name], "kind", Kind.BOOLEAN) for row in rows}
            blank = any(
                cell is None or (isinstance(cell, str) and cell.strip() != (cell or None)) for cell in cells
            )
            if len(kinds) > 1 or blank or "." in name or (kind := kinds.pop()) not in _LITERALS:
                break
            columns.append(ast.Column(name, kind, cells))  # type: ignore[arg-type]
        if not columns or len(columns) < len(rows[0]):
            return listed(*(Record(row, certain=True) for row in rows))
        self.draft.add_table(ast.TableDeclaration(table, tuple(columns)))
        fields = {
            each.name: reading(ast.Attribute(f"{table}.{each.name}"), each.kind, True) for each in columns
        }
        return Listed((Part((table,), True, Record(fields, certain=True)),))


_LITERALS: dict[object, type] = {
    Kind.NUMBER: ast.Number,
    Kind.TEXT: ast.Text,
    Kind.BOOLEAN: ast.Boolean,
    Kind.DATE: ast.Date,
}


def position(item: str) -> ast.Expression:
    return ast.Call("position", (ast.Attribute(item),))


def _any_place(item: str) -> ast.Condition:
    """A test that holds for every item. It only makes a rule go through them."""
    return ast.Compare(position(item), ">", ast.Number(0))


def reading(attribute: ast.Attribute, kind: Kind | Duration | None, total: bool) -> Value:
    if kind is Kind.BOOLEAN:
        return Logic(attribute, ast.Not(attribute), total)
    return Formula(attribute, kind, total or known(attribute))


def _leaves(value: Value, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Value]]:
    if isinstance(value, Record):
        for name, each in value.fields.items():
            yield from _leaves(each, (*path, name))
    else:
        yield path, value


def _nested(leaves: dict[tuple[str, ...], Value]) -> Value:
    if () in leaves:
        return leaves[()]
    heads = dict.fromkeys(path[0] for path in leaves)
    return Record(
        {
            head: _nested({path[1:]: each for path, each in leaves.items() if path[0] == head})
            for head in heads
        }
    )


def _has_outer_spaces(formula: Formula) -> bool:
    text = formula.expression
    parts = (
        text.parts if isinstance(text, ast.Template) else [text.value] if isinstance(text, ast.Text) else [""]
    )
    first, last = parts[0], parts[-1]
    return (isinstance(first, str) and first[:1].isspace()) or (isinstance(last, str) and last[-1:].isspace())


def _kept_whole(formula: Formula) -> ast.Expression:
    """The expression, unless it is a text with outer spaces, which a conclusion would drop."""
    if _has_outer_spaces(formula):
        raise refusal(msg("a text that starts or ends with a space"))
    return formula.expression


def _are_distinct(elements: Listed) -> bool:
    """Whether they are plain values that cannot repeat, as those of the strategy `todas` must be."""
    seen: set[object] = set()
    shapes: set[object] = set()
    for part in elements.parts:
        if part.items or not isinstance(part.value, Formula) or isinstance(part.value.kind, Duration):
            return False
        text, key = part.value.expression, constant(part.value)
        if isinstance(text, ast.Template) and isinstance(text.parts[-1], str):
            # Texts that start alike and end differently.
            shapes.add(text.parts[:-1])
            key = text.parts[-1]
        else:
            shapes.add(part.value.kind)
        if key is None or (key := fold(key) if isinstance(key, str) else key) in seen or key == "":
            return False
        seen.add(key)
    return len(shapes) == 1


def _merged(columns: list[list[ast.Rule]]) -> list[ast.Rule]:
    """Fields whose rules have the same conditions share them, as in the rows of a table."""
    merged: list[list[ast.Rule]] = []
    for rules in columns:
        heads = [replace(rule, conclusions=()) for rule in rules]
        last = merged[-1] if merged else []
        plain = all(each.operator != "new" for rule in (*rules, *last) for each in rule.conclusions)
        if plain and len(rules) > 1 and heads == [replace(rule, conclusions=()) for rule in last]:
            pairs = zip(merged.pop(), rules, strict=True)
            rules = [replace(a, conclusions=a.conclusions + b.conclusions) for a, b in pairs]
        merged.append(rules)
    return [rule for rules in merged for rule in rules]
