"""The meaning of a structured case: spell it out, and run the flat reference.

Each attribute of each item becomes a flat one (`lineas[2].n_x`), each rule is copied for each item or match, and
each aggregate becomes a hidden attribute. A pending list has one *stand-in* item, about which nothing is decided.
"""

from dataclasses import dataclass, fields, is_dataclass, replace

from ruleengine.language import ast
from tests.engine import reference_values as values
from tests.engine.reference import MAYBE, NO, YES, Part, Reference, evaluate, reads

STAND_IN = "[?]"


@dataclass(frozen=True)
class Member:
    """One item of a case."""

    path: str
    place: int | None
    data: object


def rewritten(node, change):
    """The tree with each node replaced by what `change` gives for it, if that is not None."""
    if isinstance(node, tuple):
        return tuple(rewritten(each, change) for each in node)
    if not is_dataclass(node):
        return node
    inner = (field.name for field in fields(node) if field.name != "place")
    return change(node) or replace(node, **{name: rewritten(getattr(node, name), change) for name in inner})


def fetch(data, path):
    for key in filter(None, path.split(".")):
        data = None if data is None else data.get(key)
    return data


class SpelledOut(Reference):
    """`made` has the lists of new items; without it they are pending."""

    def __init__(self, rules, case, made):
        self.rules, self.case = rules, case | made
        self.tables = {d.name: d for d in rules.declarations if isinstance(d, ast.TableDeclaration)}
        self.functions = {d.name: d for d in rules.declarations if isinstance(d, ast.FunctionDeclaration)}
        self.sources = {name: name for name in self.tables}
        self.sources |= {
            d.item: d.source.name for d in rules.declarations if isinstance(d, ast.EachDeclaration)
        }
        # For each flat name, the name that declarations know it by.
        self.declared_as, self.facts, self.aggregates = {}, {}, {}
        # The most that each copy's condition can come to, and the copies that add an item to each list.
        self.at_most, self.additions, self.copies = {}, {}, []
        conclusions = [
            (n, r, c) for n, r in zip(rules.names, rules.rules, strict=True) for c in r.conclusions
        ]
        for position, (name, rule, conclusion) in enumerate(conclusions):
            self.copy(name, rule, conclusion, position)
        super().__init__(rules, self.facts, self.copies)

    # Items

    def item_of(self, name):
        head = name.partition(".")[0]
        return head if head in self.sources else None

    def chain(self, item):
        """The item, after those that contain it."""
        source = self.sources[item]
        return [*(self.chain(self.item_of(source)) if "." in source and self.item_of(source) else ()), item]

    def items_in(self, node):
        """The items named outside aggregates, in order."""
        if isinstance(node, ast.Attribute):
            return list(filter(None, [self.item_of(node.name)]))
        if node is None or isinstance(node, ast.Aggregate):
            return []
        return [item for child in ast.children(node) for item in self.items_in(child)]

    def members(self, item, bound):
        source = self.sources[item]
        if source in self.tables:
            columns = self.tables[source].columns
            cells = zip(*(column.cells for column in columns), strict=True)
            path, data = (
                source,
                [{c.name: cell for c, cell in zip(columns, row, strict=True)} for row in cells],
            )
        else:
            path, data = self.locate(source, bound)
        is_input = source not in new_lists(self.rules)
        if data is None and (STAND_IN in path or not (is_input and super().has("optional", source))):
            return [Member(path + STAND_IN, None, None)]
        return [Member(f"{path}[{place}]", place, each) for place, each in enumerate(data or (), 1)]

    def locate(self, name, bound):
        """The flat name, and what the case gives for it."""
        if item := self.item_of(name):
            return bound[item].path + name.removeprefix(item), fetch(
                bound[item].data, name.removeprefix(item)
            )
        return name, fetch(self.case, name)

    def bindings(self, items, bound):
        """Each way to bind these items, and those that contain them, where they are not bound yet."""
        ways = [bound]
        for item in dict.fromkeys(each for one in items for each in self.chain(one) if each not in bound):
            ways = [way | {item: member} for way in ways for member in self.members(item, way)]
        return ways

    # Spelling out

    def copy(self, name, rule, conclusion, position):
        is_new = conclusion.operator == "new"
        own = [] if is_new else self.items_in(conclusion.attribute)
        for bound in filter(is_real, self.bindings(own, {})):
            target = ast.Attribute("+") if is_new else self.flat(conclusion.attribute, bound)
            # Matches go in the order in which their lists are first named, and by tables last.
            named = self.items_in(rule.condition) + self.items_in(conclusion.value)
            matches = self.bindings(sorted(named, key=lambda item: self.sources[item] in self.tables), bound)
            for match in matches:
                flat_rule = replace(rule, condition=self.flat(rule.condition, match))
                part = Part(
                    name, flat_rule, ast.Conclusion(target, self.flat(conclusion.value, match)), position
                )
                self.at_most[part] = YES if is_real(match) else MAYBE
                (self.additions.setdefault(conclusion.attribute.name, []) if is_new else self.copies).append(
                    part
                )
            if not matches and not is_new:
                # The attribute is still one that rules conclude, and perhaps a flag.
                value = conclusion.value if isinstance(conclusion.value, ast.Value) else ast.Number(0)
                self.copies.append(
                    Part(name, replace(rule, condition=None), ast.Conclusion(target, value), position)
                )
                self.at_most[self.copies[-1]] = NO

    def flat(self, node, bound):
        def change(node):
            if isinstance(node, ast.Attribute):
                name, self.facts[name] = self.locate(node.name, bound)
                item = self.item_of(node.name)
                first = item and next(
                    each for each in self.sources if self.sources[each] == self.sources[item]
                )
                self.declared_as[name] = first + node.name.removeprefix(item) if item else name
                return ast.Attribute(name)
            if isinstance(node, ast.Aggregate):
                return self.hidden(node, bound)
            if isinstance(node, ast.FunctionCall):
                return self.flat(self.inlined(node), bound)
            if isinstance(node, ast.Call) and node.function == "position":
                member = bound[node.arguments[0].name]
                return ast.Number(member.place) if member.place else ast.Attribute(member.path)
            return None

        return rewritten(node, change)

    def inlined(self, call):
        function = self.functions[call.name]
        arguments = dict(zip(function.parameters, call.arguments, strict=True))

        def change(node):
            return ast.Call("itself", (arguments[node.name],)) if isinstance(node, ast.Attribute) else None

        return ast.Call("itself", (rewritten(function.body, change),))

    def hidden(self, node, bound):
        """The attribute that stands for an aggregate."""
        argument, terms = node.argument, []
        is_lone = isinstance(argument, ast.Attribute)
        if node.reduction == "count" and is_lone and self.strategy(self.flat_name(argument, bound)) == "all":
            reduction, terms = "length", [(None, self.flat(argument, bound))]
        else:
            free = [item for item in self.items_in(argument) + self.items_in(node.where) if item not in bound]
            item = max(free or self.items_in(argument), key=lambda item: len(self.chain(item)))
            outside = {name: member for name, member in bound.items() if name != item}
            counts_items = node.reduction == "count" and is_lone and argument.name == item
            reduction = node.reduction
            for way in self.bindings([item], outside):
                if way[item].place:
                    terms.append(
                        (self.flat(node.where, way), None if counts_items else self.flat(argument, way))
                    )
                else:
                    # Nothing rules a pending list's items out of an aggregate.
                    terms.append((ast.Attribute(way[item].path),) * 2)
        name = ast.Attribute(f"#{len(self.aggregates)}")
        self.aggregates[name.name] = reduction, terms
        self.copies.append(Part(None, ast.Rule(None, ()), ast.Conclusion(name, tuple(terms)), 0))
        return name

    def flat_name(self, attribute, bound):
        item = self.item_of(attribute.name)
        return self.flat(attribute, bound).name if item is None or item in bound else ""

    # What the flat reference must know

    def has(self, role, name):
        declared = self.declared_as.get(name, name)
        return (role == "optional" and self.item_of(declared) in self.tables) or super().has(role, declared)

    def strategy(self, name):
        return super().strategy(self.declared_as.get(name, name))

    def weigh(self, part):
        state, value = super().weigh(part)
        return min(state, self.at_most[part]), value

    def settle(self, name):
        if STAND_IN in name:
            self.give_up(name)
        elif name not in self.aggregates:
            super().settle(name)
        elif name not in self.settled:
            self.settled.add(name)
            value = self.reduced(*self.aggregates[name])
            if value is Ellipsis:
                self.give_up(name)
            else:
                self.values[name] = value

    def view(self, node):
        for name in sorted(reads(node)):
            self.settle(name)
        return {name: self.look(name) for name in reads(node)}

    def reduced(self, reduction, terms):
        """An aggregate's value: None if it has none, and `...` if it is undecided."""
        view = self.view(tuple(terms))
        if reduction == "length":
            members = evaluate(terms[0][1], view)
            return ... if members is None else float(len(members))
        kept = [
            (self.truth(where, view), argument)
            for where, argument in terms
            if not (isinstance(argument, ast.Attribute) and view[argument.name][:2] == (None, False))
        ]
        if reduction in ("count", "any", "none", "all"):
            flip = (lambda state: YES - state) if reduction == "all" else (lambda state: state)
            states = [min(state, flip(self.truth(argument, view))) for state, argument in kept]
            if reduction == "count":
                return ... if MAYBE in states else float(states.count(YES))
            return ... if max(states, default=NO) == MAYBE else (YES in states) == (reduction == "any")
        parts = [
            evaluate(argument, view) if state == YES else None for state, argument in kept if state != NO
        ]
        if None in parts:
            return ...
        if reduction == "sum":
            return values.total_of_items(parts)
        if reduction == "mean":
            return values.finished(values.total_of_items(parts) / len(parts)) if parts else None
        return (min if reduction == "min" else max)(parts, default=None)

    # Results

    def new_items(self, item):
        """None if the list is undecided."""
        items = []
        for part in sorted(self.additions.get(item, ()), key=lambda part: -part.rule.priority):
            view = self.view((part.rule.condition, part.value))
            state = min(self.truth(part.rule.condition, view), self.at_most[part])
            if state != NO:
                items.append({field.name: evaluate(field.value, view) for field in part.value.fields})
                if state == MAYBE or None in items[-1].values():
                    return None
        return items

    def nested(self, bound, undecided):
        """The conclusions about the innermost bound item, or about the case."""
        owner = next(reversed(bound), None)
        targets = {
            c.attribute.name: c.operator == "new" for rule in self.rules.rules for c in rule.conclusions
        }
        found = dict(bound[owner].data) if targets.get(owner) else {}
        for target in (name for name in targets if self.item_of(name) == owner and not targets[name]):
            name, _ = self.locate(target, bound)
            if name in self.undecided:
                undecided.add(name)
            elif name in self.conclusions:
                found[target.removeprefix(f"{owner}.")] = self.conclusions[name]
        chains = [self.chain(item) for item in map(self.item_of, targets) if item]
        for item in {chain[len(bound)] for chain in chains if chain[:-1][: len(bound)] == list(bound)}:
            members = self.members(item, bound)
            if members and members[0].place is None:
                undecided.add(members[0].path.removesuffix(STAND_IN))
            elif members:
                key = self.sources[item].removeprefix(f"{owner}.")
                found[key] = [self.nested(bound | {item: member}, undecided) for member in members]
        return found


def is_real(bound):
    return all(member.place for member in bound.values())


def new_lists(rules):
    """For each list that rules fill, the name of its items."""
    made = {c.attribute.name for rule in rules.rules for c in rule.conclusions if c.operator == "new"}
    return {
        d.source.name: d.item
        for d in rules.declarations
        if isinstance(d, ast.EachDeclaration) and d.item in made
    }


def decide(rules, case):
    """The conclusions, and the names of what is undecided. Each pass can settle one more list of new items."""
    run = SpelledOut(rules, case, {})
    for _ in new_lists(rules):
        run = SpelledOut(rules, case, {name: run.new_items(item) for name, item in new_lists(rules).items()})
    undecided = set()
    return run.nested({}, undecided), undecided
