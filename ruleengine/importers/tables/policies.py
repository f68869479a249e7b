"""Makes rules decide as their table does where several rows match.

In a table a row wins or loses as a whole, while rules settle each attribute by itself.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import replace

from ruleengine.importers.conditions import conclusion, negation
from ruleengine.importers.tables.model import Decision, Entry, Policy
from ruleengine.importers.tables.overlap import Overlaps, value_key
from ruleengine.language import ast
from ruleengine.language.ast import Strategy
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import changed, msg
from ruleengine.language.values import fold
from ruleengine.plan.operators import OPPOSITE
from ruleengine.plan.strategies import STRATEGIES

MOST_ADDED_TESTS = 500_000
_STRATEGIES = {
    **dict.fromkeys((Policy.FIRST, Policy.PRIORITY), Strategy.ORDER),
    **dict.fromkeys((Policy.UNIQUE, Policy.ANY), Strategy.UNIQUE),
    **dict.fromkeys((Policy.COLLECT, Policy.RULE_ORDER, Policy.OUTPUT_ORDER), Strategy.ALL),
    **dict.fromkeys((Policy.SUM, Policy.COUNT), Strategy.SUM),
    Policy.MINIMUM: Strategy.MINIMUM,
    Policy.MAXIMUM: Strategy.MAXIMUM,
}
_ONE_ROW_WINS = (Policy.FIRST, Policy.PRIORITY, Policy.UNIQUE, Policy.ANY)


def apply_policy(decision: Decision, alone: bool) -> Decision:
    """A table that is not `alone` on its sheet sets the strategy of its own attributes only."""
    policy, entries, declarations = decision.policy, decision.entries, list(decision.declarations)
    outputs = {
        fold(each.attribute.name): each.attribute for entry in entries for each in entry.rule.conclusions
    }
    if strategy := _STRATEGIES.get(policy):
        declared = ast.StrategyDeclaration(strategy, () if alone else tuple(outputs.values()))
        declarations.insert(0, (decision.number, declared))
    stated = _Stated([each for _, each in declarations])
    if policy in (Policy.PRIORITY, Policy.OUTPUT_ORDER):
        entries = _by_output(entries, stated)
    if strategy is Strategy.ALL or policy is Policy.COUNT:
        _refuse_lossy_lists(entries)
    if policy is Policy.COUNT:
        entries = list(map(_counting, entries))
    if policy is Policy.LAST:
        entries = _last_first(entries)
    entries = _with_defaults(entries, stated)
    if decision.default and all(entry.rule.condition for entry in entries):
        default = ast.Rule(None, decision.default, default=True)
        entries = [*entries, Entry(decision.number, entries[-1].place, default)]
        outputs |= {fold(each.attribute.name): each.attribute for each in decision.default}
    entries = [entry for entry in _with_guards(entries, policy, stated) if entry.rule.conclusions]
    if policy is Policy.COUNT:
        entries = _defaults_as_updates(entries, lambda output: ast.Compare(output, "=", ast.Number(0)))
    if policy is Policy.SUM and not _may_start_from_zero(entries, outputs):
        entries = _defaults_as_updates(list(map(_adding, entries)), ast.Unknown)
        roles = (ast.Role.OPTIONAL, ast.Role.CALCULATED)
        declarations[:1] = [
            (decision.number, ast.RoleDeclaration(role, tuple(outputs.values()))) for role in roles
        ]
    return replace(decision, entries=entries, declarations=declarations)


class _Stated:
    """What the declarations say, by folded names. The empty name stands for every attribute."""

    def __init__(self, declarations: list[ast.Declaration]) -> None:
        self._strategies: dict[str, Strategy] = {}
        self.optional: set[str] = set()
        self.ranks: dict[str, dict[object, int]] = {}
        for each in declarations:
            if isinstance(each, ast.AttributeDeclaration):
                name = fold(each.attribute.name)
                self.optional |= {name} if ast.Role.OPTIONAL in each.roles else set()
                self.ranks[name] = {value_key(value): rank for rank, value in enumerate(each.values)}
            elif isinstance(each, ast.StrategyDeclaration | ast.RoleDeclaration):
                names = [fold(attribute.name) for attribute in each.attributes] or [""]
                if isinstance(each, ast.StrategyDeclaration):
                    self._strategies |= dict.fromkeys(names, each.strategy)
                elif each.role is ast.Role.OPTIONAL:
                    self.optional.update(names)

    def strategy(self, name: str) -> Strategy:
        return self._strategies.get(name, self._strategies.get("", Strategy.ORDER))


def _read_by(*nodes: ast.Node | None) -> set[str]:
    return {
        fold(each.name)
        for node in nodes
        if node
        for each in ast.walk(node)
        if isinstance(each, ast.Attribute)
    }


def _updated(entry: Entry) -> set[str]:
    """The attributes whose new value the row works out from their old one."""
    return {
        name for each in entry.rule.conclusions if (name := fold(each.attribute.name)) in _read_by(each.value)
    }


def _by_output(entries: list[Entry], stated: _Stated) -> list[Entry]:
    """In the order that the allowed values of the outputs are listed in, from the leftmost output on."""
    names = dict.fromkeys(fold(each.attribute.name) for entry in entries for each in entry.rule.conclusions)
    ranked = [name for name in names if stated.ranks.get(name)]

    def rank(entry: Entry) -> tuple[list[int], bool]:
        values = {fold(each.attribute.name): each.value for each in entry.rule.conclusions}
        if not ranked or not all(isinstance(values.get(name), ast.Value) for name in ranked):
            raise RuleError(
                msg(
                    "the hit policy ranks rows by their outputs, and this row's are not among any "
                    "allowed values"
                ),
                place=entry.place,
                hint=msg(
                    "list each output's values, the first to win first, in a row with no number under "
                    "the names"
                ),
            )
        return [stated.ranks[name].get(value_key(values[name]), 0) for name in ranked], entry.open  # type: ignore[arg-type]

    return sorted(entries, key=rank)


def _refuse_lossy_lists(entries: list[Entry]) -> None:
    """DMN collects a result for every row that matches, and a list of the rule language holds each value once."""
    overlaps = Overlaps([entry.rule.condition for entry in entries], entries[0].place)
    outputs = set().union(*(entry.concluded for entry in entries))
    giving: dict[object, int] = defaultdict(int)
    for row, entry in enumerate(entries):
        hint = msg(
            "write C+ to add the values up; for lists of distinct values, put STRATEGY all in place of "
            "the hit policy"
        )
        if entry.concluded != outputs:
            raise RuleError(
                msg("the hit policy would collect this row's null, which a list cannot hold"),
                place=entry.place,
                hint=hint,
            )
        for each in entry.rule.conclusions:
            name = fold(each.attribute.name)
            # A formula may come to any value.
            key = name, value_key(each.value) if isinstance(each.value, ast.Value) else None
            same = (1 << row) - 1 if key[1] is None else giving[key] | giving[name, None]
            for other in overlaps.among(row, same):
                raise RuleError(
                    msg(
                        "the hit policy would collect the same {attribute} twice, from this row and "
                        "from {other}, and a list holds each value once",
                        attribute=each.attribute.name,
                        other=changed(entries[other].place, _last_part),
                    ),
                    place=entry.place,
                    hint=hint,
                )
            giving[key] |= 1 << row


def _last_part(place: str) -> str:
    return place.rpartition(", ")[2]


def _counting(entry: Entry) -> Entry:
    ones = tuple(conclusion(each.attribute, ast.Number(1)) for each in entry.rule.conclusions)
    return replace(entry, rule=replace(entry.rule, conclusions=ones))


def _may_start_from_zero(entries: list[Entry], outputs: Collection[str]) -> bool:
    """Where no row matches, the strategy `suma` gives 0, and DMN's sum its default or else no value."""
    settled = {
        fold(each.attribute.name)
        for entry in entries
        for each in entry.rule.conclusions
        if (each.value == ast.Number(0) if entry.rule.default else entry.rule.condition is None)
        or isinstance(each.value, ast.Boolean)
    }
    return settled.issuperset(outputs)


def _adding(entry: Entry) -> Entry:
    """The row as an update, which adds its values to those of the rows before it."""
    if entry.rule.default:
        return entry
    updated, conclusions = _updated(entry), []
    for each in entry.rule.conclusions:
        if not isinstance(each.value, ast.Boolean) and fold(each.attribute.name) not in updated:
            so_far = ast.Call("if_missing", (each.attribute, ast.Number(0)))
            each = conclusion(each.attribute, ast.Arithmetic((so_far, each.value), ("+",)))
        conclusions.append(each)
    return replace(entry, rule=replace(entry.rule, conclusions=tuple(conclusions), priority=0))


def _defaults_as_updates(
    entries: list[Entry], no_match: Callable[[ast.Attribute], ast.Condition]
) -> list[Entry]:
    """A total has no default rule, so its default is a last update, for when no row has matched."""
    updates = [
        replace(entry, rule=ast.Rule(no_match(each.attribute), (each,), because=entry.rule.because))
        for entry in entries
        if entry.rule.default
        for each in entry.rule.conclusions
    ]
    return [*(entry for entry in entries if not entry.rule.default), *updates]


def _last_first(entries: list[Entry]) -> list[Entry]:
    """The rows that set a value, from the last to the first; then those that change one, in their order."""
    setting, changing, changed = [], [], set[str]()
    for entry in entries:
        updated = _updated(entry)
        if late := (entry.concluded | entry.nulls) - updated & changed:
            hint = msg("put the rows that set it before those that change it")
            raise RuleError(
                msg("this row sets {attribute} after an earlier row has changed it", attribute=min(late)),
                place=entry.place,
                hint=hint,
            )
        changed |= updated
        changes = tuple(each for each in entry.rule.conclusions if fold(each.attribute.name) in updated)
        sets = tuple(each for each in entry.rule.conclusions if each not in changes)
        if sets or entry.nulls:
            setting.append(replace(entry, rule=replace(entry.rule, conclusions=sets)))
        if changes:
            name = None if sets or entry.nulls else entry.rule.name
            changing.append(
                replace(entry, rule=replace(entry.rule, conclusions=changes, name=name), nulls=frozenset())
            )
    return [*reversed(setting), *changing]


def _with_defaults(entries: list[Entry], stated: _Stated) -> list[Entry]:
    """A row with no tests is the default where one rule wins, and always holds where every rule counts."""
    rows: dict[str, list[int]] = defaultdict(list)
    for row, entry in enumerate(entries):
        for name in (entry.concluded | entry.nulls) - _updated(entry):
            rows[name].append(row)
    settled = list(entries)
    for row, entry in enumerate(entries):
        for name in (entry.concluded | entry.nulls) - _updated(entry) if entry.open else ():
            if STRATEGIES[stated.strategy(name)].pools or len(rows[name]) == 1:
                continue
            if rows[name][-1] != row:
                raise _hides_the_rest(entry)
            settled[row] = replace(entry, rule=replace(entry.rule, default=True))
    return settled


def _hides_the_rest(entry: Entry) -> RuleError:
    hint = msg("move it to where it is tried last, or write DEFAULT or POR DEFECTO in one of its tests")
    return RuleError(
        msg("this row tests nothing, so it hides the rows that it wins over"), place=entry.place, hint=hint
    )


def _with_guards(entries: list[Entry], policy: Policy, stated: _Stated) -> list[Entry]:
    """A row that wins may leave an attribute without a value. Each row that it beats then tests that it fails."""
    if len({frozenset(entry.concluded) for entry in entries}) < 2:
        return entries
    overlaps = Overlaps([entry.rule.condition for entry in entries], entries[0].place)
    outputs = frozenset().union(*(entry.concluded for entry in entries))
    # The rows so far, by the attributes that they conclude and those that they keep later rows from concluding.
    earlier: dict[tuple[frozenset[str], frozenset[str]], int] = defaultdict(int)
    guarded, added = list(entries), 0
    for row in sorted(
        range(len(entries)), key=lambda row: (entries[row].rule.default, -entries[row].rule.priority)
    ):
        entry = entries[row]
        own = frozenset(entry.concluded)
        strategies = {stated.strategy(name) for name in own | entry.nulls}
        if not strategies <= {Strategy.ORDER, Strategy.UNIQUE} or (
            _updated(entry) and policy not in _ONE_ROW_WINS
        ):
            continue
        rivals = sum(rows for (given, claimed), rows in earlier.items() if claimed & own and not own <= given)
        # Under `unica` no two rows are meant to match.
        if Strategy.UNIQUE not in strategies or entry.rule.default or entry.open:
            winners = [entries[other] for other in overlaps.among(row, rivals)]
            guarded[row] = _guarded(entry, winners, policy, stated)
            added += len(winners)
            if added > MOST_ADDED_TESTS:
                message = msg(
                    "its rows with no value would add more than the limit of {most_added_tests:,} tests",
                    most_added_tests=MOST_ADDED_TESTS,
                )
                raise RuleError(
                    message, place=entry.place, hint=msg("fill in every conclusion, or split the table")
                )
        claimed = (
            outputs
            if policy in _ONE_ROW_WINS
            else entry.nulls | own
            if policy is Policy.UNSAID
            else entry.nulls
        )
        if claimed:
            earlier[own, claimed] |= 1 << row
    return guarded


def _guarded(entry: Entry, winners: list[Entry], policy: Policy, stated: _Stated) -> Entry:
    rule = entry.rule
    tests = list(
        rule.condition.operands if isinstance(rule.condition, ast.And) else filter(None, [rule.condition])
    )
    count = len(tests)
    for winner in winners:
        if winner.rule.condition is None:
            raise _hides_the_rest(winner)
        if policy in (Policy.LAST, Policy.RULES) and not entry.concluded <= winner.nulls | winner.concluded:
            hint = msg("give each attribute a row of its own")
            raise RuleError(
                msg("another row's null overrides only part of this row"), place=entry.place, hint=hint
            )
        # A row that tests what this one concludes comes after it in the chain.
        if not _read_by(winner.rule.condition) & entry.concluded:
            tests.append(_failing(winner.rule.condition, stated))
    if len(tests) == count:
        return entry
    if rule.default and any(stated.strategy(name) is Strategy.UNIQUE for name in entry.concluded):
        # It is no default any more, and must still give way to every other row.
        rule = replace(rule, priority=rule.priority - 1)
    return replace(entry, rule=replace(rule, condition=ast.all_of(*dict.fromkeys(tests)), default=False))


def _failing(test: ast.Condition, stated: _Stated) -> ast.Condition:
    """Holds exactly where the test does not, as when an optional attribute is absent."""
    match test:
        case ast.And(parts):
            return ast.Or(tuple(_failing(part, stated) for part in parts))
        case ast.Or(parts):
            return ast.And(tuple(_failing(part, stated) for part in parts))
        case ast.Not(ast.And(parts)):
            return _failing(ast.Or(tuple(map(negation, parts))), stated)
        case ast.Not(ast.Or(parts)):
            return _failing(ast.And(tuple(map(negation, parts))), stated)
        case ast.Unknown():
            return negation(test)
        case ast.Compare(operator="<" | "<=" | ">" | ">=" as operator):
            opposite: ast.Condition = replace(test, operator=OPPOSITE[operator])
        case _:
            opposite = negation(test)
    read = dict.fromkeys(node for node in ast.walk(test) if isinstance(node, ast.Attribute))
    return ast.any_of(
        opposite, *(ast.Unknown(each) for each in read if {"", fold(each.name)} & stated.optional)
    )
