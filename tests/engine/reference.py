"""A slow, plain interpreter, written from the language reference and sharing nothing with the engine.

It reads the syntax tree, and takes rulesets as `strategies.py` makes them: lower-case names, no terms or
hierarchies, and numbers that arithmetic keeps exact, so that fractions can stand in for rounding.
"""

import operator
from dataclasses import fields, is_dataclass
from fractions import Fraction
from itertools import compress, product
from math import floor

from ruleengine.language import ast

NO, MAYBE, YES = range(3)
RELATIONS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "is": operator.eq,
    "!=": operator.ne,
    "is not": operator.ne,
}
OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
FUNCTIONS = {"min": min, "max": max, "abs": abs, "floor": floor}


class Refused(Exception):
    """The run is an error."""


def reads(node):
    if isinstance(node, ast.Attribute):
        return {node.name}
    if isinstance(node, tuple):
        return set().union(*map(reads, node))
    if is_dataclass(node):
        return reads(tuple(getattr(node, field.name) for field in fields(node) if field.name != "place"))
    return set()


def comparisons(node, negated=False):
    if isinstance(node, ast.Not):
        return comparisons(node.operand, not negated)
    if isinstance(node, ast.And | ast.Or):
        counts = [comparisons(operand, negated) for operand in node.operands]
        return sum(counts) if isinstance(node, ast.And) != negated else min(counts)
    return 0 if node is None else 1


class Part:
    """One conclusion of a rule."""

    def __init__(self, name, rule, conclusion, position):
        self.name, self.rule, self.position = name, rule, position
        self.target, self.value = conclusion.attribute.name, conclusion.value
        self.reads = reads(rule.condition) | reads(conclusion.value)
        self.figures = dict(rule.figures)


class Reference:
    def __init__(self, rules, facts):
        self.rules = rules
        conclusions = [
            (n, r, c) for n, r in zip(rules.names, rules.rules, strict=True) for c in r.conclusions
        ]
        self.parts = [Part(*conclusion, position) for position, conclusion in enumerate(conclusions)]
        self.given = {
            name: Fraction(value) if type(value) in (int, float) else value
            for name, value in facts.items()
            if value is not None
        }
        self.targets = list(dict.fromkeys(part.target for part in self.parts))
        self.values, self.depth, self.before_update, self.could_be = {}, {}, {}, {}
        self.pending, self.undecided, self.settled = set(), set(), set()
        self.concluded, self.fired = set(), []
        for name in self.targets:
            self.settle(name)
        self.conclusions = {name: plain(self.values[name]) for name in self.concluded - self.undecided}
        self.fired = [part for part in self.fired if part.target not in self.undecided]

    def has(self, role, name):
        declared = (
            d for d in self.rules.declarations if isinstance(d, ast.RoleDeclaration) and d.role == role
        )
        return any(not d.attributes or name in reads(d.attributes) for d in declared)

    def strategy(self, name):
        choices = (d for d in self.rules.declarations if isinstance(d, ast.StrategyDeclaration))
        return next((d.strategy for d in choices if name in reads(d.attributes)), "order")

    def own(self, name):
        return [part for part in self.parts if part.target == name]

    def upstream(self, name):
        found = [name]
        for each in found:
            found += {read for part in self.own(each) for read in part.reads} - set(found)
        return set(found)

    def number(self, node, view):
        """None if it cannot be worked out."""
        if isinstance(node, ast.Attribute):
            return view[node.name][0]
        if isinstance(node, ast.Value):
            return Fraction(node.value) if isinstance(node, ast.Number) else node.value
        inner = (
            node.arguments
            if isinstance(node, ast.Call)
            else getattr(node, "operands", None) or [node.operand]
        )
        operands = [self.number(operand, view) for operand in inner]
        if None in operands:
            return None
        if isinstance(node, ast.Call):
            return Fraction(FUNCTIONS[node.function](*operands))
        if isinstance(node, ast.Negate):
            return -operands[0]
        total = operands[0]
        for symbol, operand in zip(node.operators, operands[1:], strict=True):
            if symbol == "/" and operand == 0:
                return None
            total = OPERATORS[symbol](total, operand)
        return total

    def truth(self, node, view, negated=False):
        if node is None:
            return YES
        if isinstance(node, ast.Not):
            return self.truth(node.operand, view, not negated)
        if isinstance(node, ast.And | ast.Or):
            combine = min if isinstance(node, ast.And) != negated else max
            return combine(self.truth(operand, view, negated) for operand in node.operands)
        if isinstance(node, ast.Between):
            ends = ast.Compare(node.subject, ">=", node.low), ast.Compare(node.subject, "<=", node.high)
            return self.truth(ast.And(ends), view, negated)
        if len(names := reads(node)) == 1 and (name := names.pop()) in self.could_be:
            # An undecided list: the test is in doubt only if the lists that it could be disagree.
            lists, self.could_be = self.could_be, {}
            outcomes = {self.truth(node, {name: (each, False, False)}, negated) for each in lists[name]}
            self.could_be = lists
            return outcomes.pop() if len(outcomes) == 1 else MAYBE
        if isinstance(node, ast.Unknown):
            value, _, undecided = view[node.subject.name]
            return MAYBE if undecided else YES * ((value in (None, [])) == (node.negated == negated))
        lacking = [view[name][1] for name in reads(node) if view[name][0] is None]
        if lacking:
            return MAYBE if all(lacking) else NO
        if isinstance(node, ast.Attribute):
            return YES * (view[node.name][0] != negated)
        if isinstance(node, ast.InfixTest):
            return YES * ((node.argument.value in view[node.subject.name][0]) != negated)
        left = self.number(node.subject if isinstance(node, ast.OneOf) else node.left, view)
        if isinstance(node, ast.OneOf):
            held = left if isinstance(left, list) else [left]
            return YES * (any(self.number(v, view) in held for v in node.values) == (node.negated == negated))
        right = self.number(node.right, view)
        if left is None or right is None:
            return MAYBE
        if isinstance(left, list):
            left, right = right in left, True
        return YES * (RELATIONS[node.operator](left, right) != negated)

    def look(self, name):
        return self.values.get(name), name in self.pending, name in self.undecided

    def weigh(self, part):
        view = {name: self.look(name) for name in part.reads}
        earlier = {n: seen for n, seen in self.before_update.get(part.name, {}).items() if n != part.target}
        return self.truth(part.rule.condition, view | earlier), self.number(part.value, view)

    def utmost_depth(self, name):
        """Each firing in a cycle may go one deeper."""
        group = {other for other in self.upstream(name) if name in self.upstream(other)}
        parts = [part for other in group for part in self.own(other)]
        inner = {read for part in parts for read in part.reads}
        in_turns = self.strategy(name) == "all" and group & inner
        firings = len(group) * (len(self.own(name)) if in_turns else bool(parts))
        return firings + max(map(self.utmost_depth, inner - group), default=0)

    def rank(self, part, utmost=False):
        depths = [
            (self.utmost_depth(name) if utmost else 0) if name in self.undecided else self.depth.get(name, 0)
            for name in part.reads
        ]
        merit = {
            "specificity": comparisons(part.rule.condition),
            "recency": max(depths, default=0),
            "confidence": (part.figures.get("confidence", 1), part.figures.get("support", 0)),
        }.get(self.strategy(part.target), 0)
        return not part.rule.default, part.rule.priority, 0 if part.rule.default else merit, -part.position

    def fire(self, part):
        deepest = max((self.depth.get(n, 0) for n in part.reads - {part.target} - self.undecided), default=0)
        self.depth[part.target] = max(self.depth.get(part.target, 0), 1 + deepest)
        self.fired.append(part)
        self.concluded.add(part.target)
        self.pending.discard(part.target)

    def give_up(self, name):
        self.values.pop(name, None)
        self.undecided.add(name)
        self.pending.add(name)

    def leave_empty(self, name, observed):
        own, optional = self.own(name), self.has("optional", name)
        if self.strategy(name) == "all":
            self.values[name] = []
        elif own and all(part.value == ast.Boolean(True) for part in own) and (optional or not observed):
            self.values[name] = False
        elif (observed or name.startswith("n")) and not optional:
            self.pending.add(name)

    def settle(self, name):
        if name in self.settled:
            return
        group = {other for other in self.upstream(name) if name in self.upstream(other)}
        self.settled |= group
        for read in sorted(self.upstream(name) - group):
            self.settle(read)
        own = self.own(name)
        if len(group) > 1 or (self.strategy(name) == "all" and any(name in part.reads for part in own)):
            return self.settle_cycle(group)
        updates = [part for part in own if name in part.reads]
        choices = [part for part in own if name not in part.reads]
        is_read = any(name in part.reads for part in self.parts)
        only_defaults = all(part.rule.default for part in own) and is_read
        observed = not choices or only_defaults or self.has("observed", name)
        calculated = own and self.has("calculated", name)
        observed = observed and not calculated
        given = self.given.get(name) if observed or (is_read and not calculated) else None
        value, winners = (None, []) if observed and given is not None else self.choose(name, choices)
        if value is not None:
            self.values[name] = value
            self.concluded.add(name)
            for winner in winners:
                self.fire(winner)
        elif given is not None:
            self.values[name] = given
        elif winners is None:
            self.give_up(name)
            if self.strategy(name) == "all" and (not observed or self.has("optional", name) or only_defaults):
                self.could_be[name] = self.possible_lists(choices)
        else:
            self.leave_empty(name, observed)
        self.update(name, updates)
        if None not in (value, given) and name not in self.undecided and given != self.values[name]:
            raise Refused

    def ways(self, parts):
        """For each way that the rules in doubt could go, those that then count, in rank order."""
        states = {part: self.weigh(part)[0] for part in sorted(parts, key=self.rank, reverse=True)}
        for goes in product(*({NO: [0], MAYBE: [0, 1], YES: [1]}[state] for state in states.values())):
            holding = list(compress(states, goes))
            yield [part for part in holding if not part.rule.default] or holding[:1]

    def possible_lists(self, parts):
        """A value that cannot be worked out could be any of the words, or another."""
        words = {part: self.weigh(part)[1] for part in parts}
        return [
            [words[part] or word for part in holding]
            for holding in self.ways(parts)
            for word in ("rojo", "verde", "azul", "?")
        ]

    def vote(self, holding):
        """The value that wins, and its first rule."""
        top = [part for part in holding if part.rule.priority == holding[0].rule.priority]
        value = {part: self.weigh(part)[1] for part in top}

        def votes(part):
            allies = [other.figures for other in top if value[other] == value[part]]
            return sum(Fraction(str(ally.get("weight", ally.get("confidence", 1)))) for ally in allies)

        winner = max(top, key=votes, default=None)
        return None if None in value.values() else value.get(winner), winner

    def update(self, name, updates):
        for part in updates:
            self.before_update.setdefault(part.name, {}).setdefault(name, self.look(name))
            state, value = self.weigh(part)
            if state == YES and value is not None and name not in self.undecided:
                self.values[name] = value
                self.fire(part)
            elif state != NO:
                self.give_up(name)

    def choose(self, name, parts):
        """The value and the parts that fire; (None, None) if undecided, and (None, []) if nothing holds."""
        strategy = self.strategy(name)
        weighed = {part: self.weigh(part) for part in sorted(parts, key=self.rank, reverse=True)}
        holding = [part for part in weighed if weighed[part][0] == YES]
        doubtful = [part for part in weighed if weighed[part][0] == MAYBE]
        if not holding:
            return (None, None) if doubtful else (Fraction(0) if strategy == "sum" else None, [])
        holding = [part for part in holding if not part.rule.default] or holding[:1]
        value = {part: weighed[part][1] for part in weighed}
        top = [part for part in holding if part.rule.priority == holding[0].rule.priority]
        if strategy == "vote":
            outcomes = {self.vote(way)[0] for way in self.ways(parts)}
            return (
                (None, None)
                if None in outcomes or len(outcomes) > 1
                else (outcomes.pop(), [self.vote(holding)[1]])
            )
        if strategy not in ("maximum", "minimum", "sum", "all"):
            winner = holding[0]
            rivals = [part for part in holding + doubtful if self.rank(part, True) > self.rank(winner)]
            if value[winner] is None or any(value[rival] != value[winner] for rival in rivals):
                return None, None
            if strategy == "unique" and any(value[part] not in (None, value[winner]) for part in top):
                raise Refused
            return value[winner], [winner]
        if doubtful or any(value[part] is None for part in holding):
            return None, None
        if strategy == "sum":
            return sum(value[part] for part in holding), holding
        if strategy == "all":
            distinct = list(dict.fromkeys(value[part] for part in holding))
            return distinct, [next(part for part in holding if value[part] == each) for each in distinct]
        winner = (min if strategy == "minimum" else max)(top, key=value.get)
        return value[winner], [winner]

    def settle_cycle(self, group):
        parts = [part for part in self.parts if part.target in group]
        lists = self.strategy(parts[0].target) == "all"
        waits = any(name in self.pending for part in parts for name in valued(part) - group)
        for name in group:
            if name in self.given and not self.has("calculated", name):
                self.values[name] = self.given[name]
            elif waits:
                self.give_up(name)
            elif lists:
                self.values[name] = []
        while able := [part for part in parts if self.can_act(part, group, lists)]:
            part = max(able, key=self.rank)
            state, value = self.weigh(part)
            if state == MAYBE or value is None:
                self.give_up(part.target)
                continue
            ties = [o for o in able if (o.target, o.rule.priority) == (part.target, part.rule.priority)]
            rivals = [self.weigh(other) for other in ties if not other.rule.default]
            if self.strategy(part.target) == "unique" and any(
                s == YES and v not in (None, value) for s, v in rivals
            ):
                raise Refused
            self.values[part.target] = [*self.values[part.target], value] if lists else value
            self.fire(part)
        for name in group - set(self.values) - self.undecided:
            self.leave_empty(name, observed=not self.has("calculated", name))

    def can_act(self, part, group, lists):
        state, value = self.weigh(part)
        held = self.values.get(part.target)
        operands = reads(part.value) & group
        if state == NO or part.target in self.undecided or operands - set(self.values) - self.undecided:
            return False
        return value not in held and not (part.rule.default and held) if lists else held is None


def valued(part):
    """What a part reads for its value, and not only to ask whether it has one."""

    def names(node):
        if isinstance(node, ast.And | ast.Or):
            return set().union(*map(names, node.operands))
        if isinstance(node, ast.Not):
            return names(node.operand)
        return set() if isinstance(node, ast.Unknown) else reads(node)

    return names(part.rule.condition) | reads(part.value)


def plain(value):
    if isinstance(value, list):
        return [plain(element) for element in value]
    return float(value) if isinstance(value, Fraction) else value
