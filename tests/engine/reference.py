"""A slow, plain interpreter, written from the language reference and sharing nothing with the engine.

It reads the syntax tree, and takes rulesets as `strategies.py` makes them: lower-case names that show their
kinds, and no terms or hierarchies.
"""

import math
import operator
from dataclasses import fields, is_dataclass
from datetime import date
from fractions import Fraction
from itertools import combinations

from ruleengine.language import ast
from tests.engine import reference_values as values
from tests.engine.phrases import kind_of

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
OPERATORS = {"*": operator.mul, "/": operator.truediv, "^": math.pow}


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


def is_sum(node):
    return isinstance(node, ast.Arithmetic) and node.operators[0] in "+-"


def is_fallback(node):
    return isinstance(node, ast.Call) and node.function == "if_missing"


def lacking(node, view):
    """For each value that a phrase needs and lacks, whether it is pending."""
    if isinstance(node, ast.Attribute):
        value, pending, _ = view[node.name]
        return [pending] if value is None else []
    if is_fallback(node):
        value, _, undecided = view[node.arguments[0].name]
        return [True] if undecided else lacking(node.arguments[1], view) if value is None else []
    return [pending for child in ast.children(node) for pending in lacking(child, view)]


def evaluate(node, view):
    """A finished expression, or None if it cannot be worked out."""
    try:
        return None if lacking(node, view) else finish(node, view)
    except (ArithmeticError, ValueError):
        return None


def finish(node, view):
    if isinstance(node, ast.Attribute | ast.Value) or is_fallback(node):
        return unrounded(node, view)[0]
    return values.finished(*unrounded(node, view))


def unrounded(node, view):
    """The value, and if it is a sum its largest term."""
    if isinstance(node, ast.Attribute):
        return view[node.name][0], 0.0
    if isinstance(node, ast.Value):
        return float(node.value) if isinstance(node, ast.Number) else node.value, 0.0
    if is_fallback(node):
        return finish(node.arguments[view[node.arguments[0].name][0] is None], view), 0.0
    if isinstance(node, ast.Call):
        value = values.FUNCTIONS[node.function](*(finish(argument, view) for argument in node.arguments))
        return float(value) if type(value) is int else value, 0.0
    if isinstance(node, ast.Template):
        return "".join(
            part if isinstance(part, str) else values.spelled(finish(part.value, view), part.decimals)
            for part in node.parts
        ), 0.0
    if isinstance(node, ast.Negate):
        return -factor(node.operand, view), 0.0
    if not is_sum(node):
        result = factor(node.operands[0], view)
        for symbol, operand in zip(node.operators, node.operands[1:], strict=True):
            result = OPERATORS[symbol](result, factor(operand, view))
        return result, 0.0
    first, *rest = (factor(operand, view) for operand in node.operands)
    rest = [term if symbol == "+" else -term for symbol, term in zip(node.operators, rest, strict=True)]
    if isinstance(first, date):
        return values.shifted(first, sum(rest)), 0.0
    return sum(rest, first), max(map(abs, [first, *rest]))


def factor(node, view):
    value, largest = unrounded(node, view)
    return values.without_noise(value, largest) if largest else value


def distance(condition, view, scales):
    """For `cercania`: the sum of the squared gaps."""
    squares = Fraction(0)
    for test in condition.operands if isinstance(condition, ast.And) else [condition]:
        (name,) = reads(test)
        scale, value = scales[name], view[name][0]
        if isinstance(scale, ast.TableDistance):
            rows = {
                word and word.value: [Fraction(n) / Fraction(sum(row)) for n in row]
                for word, row in scale.rows
            }
            own = rows[None if isinstance(test, ast.Unknown) else test.right.value]
            squares += sum(abs(a - b) for a, b in zip(own, rows.get(value, [0] * len(own)), strict=True)) ** 2
        elif value is not None:
            low, high = (test.low, test.high) if isinstance(test, ast.Between) else (test.right, test.right)
            sign = getattr(test, "operator", "=")
            below = 0 if sign == "<=" else Fraction(low.value) - Fraction(value)
            above = 0 if sign == ">=" else Fraction(value) - Fraction(high.value)
            squares += (max(below, above, 0) / Fraction(scale.high.value - scale.low.value)) ** 2
    return squares


def same(one, other):
    """True is not the number 1."""
    return type(one) is type(other) and one == other


class Part:
    """One conclusion of a rule."""

    def __init__(self, name, rule, conclusion, position):
        self.name, self.rule, self.position = name, rule, position
        self.target, self.value = conclusion.attribute.name, conclusion.value
        self.reads = reads(rule.condition) | reads(conclusion.value)
        self.figures = dict(rule.figures)


class Reference:
    def __init__(self, rules, facts, parts=None):
        self.rules = rules
        conclusions = [
            (n, r, c) for n, r in zip(rules.names, rules.rules, strict=True) for c in r.conclusions
        ]
        written = [Part(*conclusion, position) for position, conclusion in enumerate(conclusions)]
        self.parts = written if parts is None else parts
        self.is_basket = ast.BasketDeclaration() in rules.declarations
        self.given = {
            name: float(value) if type(value) is int else value
            for name, value in facts.items()
            if value is not None and (value or not self.is_basket)
        }
        self.targets = list(dict.fromkeys(part.target for part in self.parts))
        self.values, self.depth, self.before_update, self.could_be = {}, {}, {}, {}
        self.pending, self.undecided, self.settled = set(), set(), set()
        self.concluded, self.fired = set(), []
        for name in self.targets:
            self.settle(name)
        self.conclusions = {name: self.values[name] for name in self.concluded - self.undecided}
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
        if lacks := lacking(node, view):
            return MAYBE if all(lacks) else NO
        if isinstance(node, ast.Attribute):
            return YES * (view[node.name][0] != negated)
        left, right, *others = (evaluate(operand, view) for operand in ast.children(node))
        if left is None or right is None:
            return MAYBE
        if isinstance(node, ast.InfixTest):
            return YES * (values.FUNCTIONS[node.function](left, right) != negated)
        if isinstance(node, ast.OneOf):
            held = left if isinstance(left, list) else [left]
            return YES * (any(value in held for value in [right, *others]) == (node.negated == negated))
        if any(name.startswith("o_") for name in reads(node)):
            left, right = values.as_they_read(left, right)
        if isinstance(left, list):
            left, right = right in left, True
        return YES * (RELATIONS[node.operator](left, right) != negated)

    def look(self, name):
        return (
            self.values.get(name, False if self.is_basket else None),
            name in self.pending,
            name in self.undecided,
        )

    def weigh(self, part):
        view = {name: self.look(name) for name in part.reads}
        earlier = {n: seen for n, seen in self.before_update.get(part.name, {}).items() if n != part.target}
        return self.truth(part.rule.condition, view | earlier), evaluate(part.value, view)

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
        elif (observed or kind_of(name) in "nd") and not optional and not self.is_basket:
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
        observed = not choices or only_defaults or self.has("observed", name) or self.is_basket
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

    def ways(self, parts, most=math.inf):
        """For each way that the rules in doubt could go, those that then count, in rank order."""
        states = {part: self.weigh(part)[0] for part in sorted(parts, key=self.rank, reverse=True)}
        doubtful = [part for part in states if states[part] == MAYBE]
        for count in range(min(most, len(doubtful)) + 1):
            for chosen in combinations(doubtful, count):
                holding = [part for part in states if states[part] == YES or part in chosen]
                yield [part for part in holding if not part.rule.default] or holding[:1]

    def possible_lists(self, parts):
        """A value that cannot be worked out could be any word. One rule in doubt is enough to tip a test."""
        words = {part: self.weigh(part)[1] for part in parts}
        return [
            [words[part] or word for part in holding]
            for holding in self.ways(parts, most=1)
            for word in ("rojo", "verde", "azul", "?")
        ]

    def vote(self, holding):
        """The value that wins, and its first rule."""
        top = [part for part in holding if part.rule.priority == holding[0].rule.priority]
        value = {part: self.weigh(part)[1] for part in top}

        def votes(part):
            allies = [other.figures for other in top if same(value[other], value[part])]
            return sum(Fraction(str(ally.get("weight", ally.get("confidence", 1)))) for ally in allies)

        winner = max(top, key=votes, default=None)
        return None if None in value.values() else value.get(winner), winner

    def nearest(self, parts):
        top = [part for part in parts if part.rule.priority == max(other.rule.priority for other in parts)]
        view = {name: self.look(name) for part in top for name in reads(part.rule.condition)}
        if any(pending for _, pending, _ in view.values()):
            return None, None
        kinds = ast.RangeDistance | ast.TableDistance
        scales = {d.attribute.name: d for d in self.rules.declarations if isinstance(d, kinds)}
        distances = {part: distance(part.rule.condition, view, scales) for part in top}
        winner = min(top, key=distances.get)
        if any(0 < far - distances[winner] < 1e-12 for far in distances.values()):
            raise values.Unspecified
        value = self.weigh(winner)[1]
        return (None, None) if value is None else (value, [winner])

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
        if strategy == "nearest" and (ordinary := [part for part in parts if not part.rule.default]):
            return self.nearest(ordinary)
        weighed = {part: self.weigh(part) for part in sorted(parts, key=self.rank, reverse=True)}
        holding = [part for part in weighed if weighed[part][0] == YES]
        doubtful = [part for part in weighed if weighed[part][0] == MAYBE]
        if not holding:
            return (None, None) if doubtful else (0.0 if strategy == "sum" else None, [])
        holding = [part for part in holding if not part.rule.default] or holding[:1]
        value = {part: weighed[part][1] for part in weighed}
        top = [part for part in holding if part.rule.priority == holding[0].rule.priority]
        if strategy == "vote":
            first, *others = (self.vote(way)[0] for way in self.ways(parts))
            is_decided = first is not None and all(same(first, other) for other in others)
            return (first, [self.vote(holding)[1]]) if is_decided else (None, None)
        if strategy not in ("maximum", "minimum", "sum", "all"):
            winner = holding[0]
            rivals = [part for part in holding + doubtful if self.rank(part, True) > self.rank(winner)]
            if value[winner] is None or not all(same(value[rival], value[winner]) for rival in rivals):
                return None, None
            # The matches of one rule are copies with one position, and must agree.
            others = [
                p
                for p in holding + doubtful
                if p.position == winner.position and not same(value[p], value[winner])
            ]
            if any(other in doubtful or value[other] is None for other in others):
                return None, None
            if others:
                raise Refused
            if strategy == "unique" and any(
                value[p] is not None and not same(value[p], value[winner]) for p in top
            ):
                raise Refused
            return value[winner], [winner]
        if doubtful or any(value[part] is None for part in holding):
            return None, None
        if strategy == "sum":
            return values.total([value[part] for part in holding]), holding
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
        if isinstance(node, ast.Attribute):
            return {node.name}
        if node is None or isinstance(node, ast.Unknown):
            return set()
        return set().union(*map(names, node.arguments[1:] if is_fallback(node) else ast.children(node)))

    return names(part.rule.condition) | names(part.value)
