"""Makes rules decide as their table does where several rows match.

In a table a row wins or loses as a whole, while rules settle each attribute by itself.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace

from ruleengine.importers.conditions import failing
from ruleengine.importers.overlap import Overlaps, value_key
from ruleengine.importers.tables.model import Decision, Policy, RowRule, read_by
from ruleengine.importers.tables.totals import adding, counting, defaults_as_updates, may_start_from_zero
from ruleengine.language import ast
from ruleengine.language.ast import Strategy
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import changed, msg
from ruleengine.language.values import fold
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
    policy, row_rules, declarations = decision.policy, decision.row_rules, list(decision.declarations)
    if not row_rules:
        return decision
    outputs = {
        fold(each.attribute.name): each.attribute
        for row_rule in row_rules
        for each in row_rule.rule.conclusions
    }
    if strategy := _STRATEGIES.get(policy):
        declared = ast.StrategyDeclaration(strategy, () if alone else tuple(outputs.values()))
        declarations.insert(0, (decision.number, declared))
    stated = _Stated([each for _, each in declarations])
    if policy in (Policy.PRIORITY, Policy.OUTPUT_ORDER):
        row_rules = _by_output(row_rules, stated)
    if strategy is Strategy.ALL or policy is Policy.COUNT:
        _refuse_lossy_lists(row_rules)
    if policy is Policy.COUNT:
        row_rules = list(map(counting, row_rules))
    if policy is Policy.LAST:
        row_rules = _last_first(row_rules)
    row_rules = _with_defaults(row_rules, stated)
    if decision.default and all(row_rule.rule.condition for row_rule in row_rules):
        default = ast.Rule(None, decision.default, default=True)
        row_rules = [*row_rules, RowRule(decision.number, row_rules[-1].place, default)]
        outputs |= {fold(each.attribute.name): each.attribute for each in decision.default}
    row_rules = [
        row_rule for row_rule in _with_guards(row_rules, policy, stated) if row_rule.rule.conclusions
    ]
    if policy is Policy.COUNT:
        row_rules = defaults_as_updates(row_rules, lambda output: ast.Compare(output, "=", ast.Number(0)))
    if policy is Policy.SUM and not may_start_from_zero(row_rules, outputs):
        row_rules = defaults_as_updates(list(map(adding, row_rules)), ast.Unknown)
        roles = (ast.Role.OPTIONAL, ast.Role.CALCULATED)
        declarations[:1] = [
            (decision.number, ast.RoleDeclaration(role, tuple(outputs.values()))) for role in roles
        ]
    return replace(decision, row_rules=row_rules, declarations=declarations)


class _Stated:
    """What the declarations say, by folded names. The empty name stands for every attribute."""

    def __init__(self, declarations: list[ast.Declaration]) -> None:
        self._strategies: dict[str, Strategy] = {}
        self._optional: set[str] = set()
        self.ranks: dict[str, dict[object, int]] = {}
        for each in declarations:
            if isinstance(each, ast.AttributeDeclaration):
                name = fold(each.attribute.name)
                self._optional |= {name} if ast.Role.OPTIONAL in each.roles else set()
                self.ranks[name] = {value_key(value): rank for rank, value in enumerate(each.values)}
            elif isinstance(each, ast.StrategyDeclaration | ast.RoleDeclaration):
                names = [fold(attribute.name) for attribute in each.attributes] or [""]
                if isinstance(each, ast.StrategyDeclaration):
                    self._strategies |= dict.fromkeys(names, each.strategy)
                elif each.role is ast.Role.OPTIONAL:
                    self._optional.update(names)

    def is_optional(self, attribute: ast.Attribute) -> bool:
        return not self._optional.isdisjoint(("", fold(attribute.name)))

    def strategy(self, name: str) -> Strategy:
        return self._strategies.get(name, self._strategies.get("", Strategy.ORDER))


def _by_output(row_rules: list[RowRule], stated: _Stated) -> list[RowRule]:
    """In the order that the allowed values of the outputs are listed in, from the leftmost output on."""
    names = dict.fromkeys(
        fold(each.attribute.name) for row_rule in row_rules for each in row_rule.rule.conclusions
    )
    ranked = [name for name in names if stated.ranks.get(name)]

    def rank(row_rule: RowRule) -> tuple[list[int], bool]:
        values = {fold(each.attribute.name): each.value for each in row_rule.rule.conclusions}
        if not ranked or not all(isinstance(values.get(name), ast.Value) for name in ranked):
            raise RuleError(
                msg(
                    "the hit policy ranks rows by their outputs, and this row's are not among any "
                    "allowed values"
                ),
                place=row_rule.place,
                hint=msg(
                    "list each output's values, the first to win first, in a row with no number under "
                    "the names"
                ),
            )
        return [stated.ranks[name].get(value_key(values[name]), 0) for name in ranked], row_rule.is_blank  # type: ignore[arg-type]

    return sorted(row_rules, key=rank)


def _refuse_lossy_lists(row_rules: list[RowRule]) -> None:
    """DMN collects a result for every row that matches, and a list of the rule language holds each value once."""
    overlaps = Overlaps([row_rule.rule.condition for row_rule in row_rules], row_rules[0].place)
    outputs = set().union(*(row_rule.concluded for row_rule in row_rules))
    giving: dict[object, int] = defaultdict(int)
    for row, row_rule in enumerate(row_rules):
        hint = msg(
            "write C+ to add the values up; for lists of distinct values, put STRATEGY all in place of "
            "the hit policy"
        )
        if row_rule.concluded != outputs:
            raise RuleError(
                msg("the hit policy would collect this row's null, which a list cannot hold"),
                place=row_rule.place,
                hint=hint,
            )
        for each in row_rule.rule.conclusions:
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
                        other=changed(row_rules[other].place, _last_part),
                    ),
                    place=row_rule.place,
                    hint=hint,
                )
            giving[key] |= 1 << row


def _last_part(place: str) -> str:
    return place.rpartition(", ")[2]


def _last_first(row_rules: list[RowRule]) -> list[RowRule]:
    """The rows that set a value, from the last to the first; then those that change one, in their order."""
    setting, changing, changed = [], [], set[str]()
    for row_rule in row_rules:
        updated = row_rule.updated
        if late := (row_rule.concluded | row_rule.nulls) - updated & changed:
            hint = msg("put the rows that set it before those that change it")
            raise RuleError(
                msg("this row sets {attribute} after an earlier row has changed it", attribute=min(late)),
                place=row_rule.place,
                hint=hint,
            )
        changed |= updated
        changes = tuple(each for each in row_rule.rule.conclusions if fold(each.attribute.name) in updated)
        sets = tuple(each for each in row_rule.rule.conclusions if each not in changes)
        if sets or row_rule.nulls:
            setting.append(replace(row_rule, rule=replace(row_rule.rule, conclusions=sets)))
        if changes:
            name = None if sets or row_rule.nulls else row_rule.rule.name
            changing.append(
                replace(
                    row_rule, rule=replace(row_rule.rule, conclusions=changes, name=name), nulls=frozenset()
                )
            )
    return [*reversed(setting), *changing]


def _with_defaults(row_rules: list[RowRule], stated: _Stated) -> list[RowRule]:
    """A row with no tests is the default where one rule wins, and always holds where every rule counts."""
    rows: dict[str, list[int]] = defaultdict(list)
    for row, row_rule in enumerate(row_rules):
        for name in (row_rule.concluded | row_rule.nulls) - row_rule.updated:
            rows[name].append(row)
    settled = list(row_rules)
    for row, row_rule in enumerate(row_rules):
        for name in (row_rule.concluded | row_rule.nulls) - row_rule.updated if row_rule.is_blank else ():
            if STRATEGIES[stated.strategy(name)].pools or len(rows[name]) == 1:
                continue
            if rows[name][-1] != row:
                raise _hides_the_rest(row_rule)
            settled[row] = replace(row_rule, rule=replace(row_rule.rule, default=True))
    return settled


def _hides_the_rest(row_rule: RowRule) -> RuleError:
    hint = msg("move it to where it is tried last, or write DEFAULT or POR DEFECTO in one of its tests")
    return RuleError(
        msg("this row tests nothing, so it hides the rows that it wins over"), place=row_rule.place, hint=hint
    )


def _with_guards(row_rules: list[RowRule], policy: Policy, stated: _Stated) -> list[RowRule]:
    """A row that wins may leave an attribute without a value. Each row that it beats then tests that it fails."""
    if len({frozenset(row_rule.concluded) for row_rule in row_rules}) < 2:
        return row_rules
    overlaps = Overlaps([row_rule.rule.condition for row_rule in row_rules], row_rules[0].place)
    outputs = frozenset().union(*(row_rule.concluded for row_rule in row_rules))
    # The rows so far, by the attributes that they conclude and those that they keep later rows from concluding.
    earlier: dict[tuple[frozenset[str], frozenset[str]], int] = defaultdict(int)
    beaten_by: dict[int, list[int]] = {}
    added = 0
    for row in sorted(
        range(len(row_rules)), key=lambda row: (row_rules[row].rule.default, -row_rules[row].rule.priority)
    ):
        row_rule = row_rules[row]
        own = frozenset(row_rule.concluded)
        strategies = {stated.strategy(name) for name in own | row_rule.nulls}
        if not strategies <= {Strategy.ORDER, Strategy.UNIQUE} or (
            row_rule.updated and policy not in _ONE_ROW_WINS
        ):
            continue
        rivals = sum(rows for (given, claimed), rows in earlier.items() if claimed & own and not own <= given)
        # Under `unica` no two rows are meant to match.
        if Strategy.UNIQUE not in strategies or row_rule.rule.default or row_rule.is_blank:
            beaten_by[row] = list(overlaps.among(row, rivals))
            added += len(beaten_by[row])
            if added > MOST_ADDED_TESTS:
                message = msg(
                    "its rows with no value would add more than the limit of {most_added_tests:,} tests",
                    most_added_tests=MOST_ADDED_TESTS,
                )
                raise RuleError(
                    message, place=row_rule.place, hint=msg("fill in every conclusion, or split the table")
                )
        claimed = (
            outputs
            if policy in _ONE_ROW_WINS
            else row_rule.nulls | own
            if policy is Policy.UNSTATED
            else row_rule.nulls
        )
        if claimed:
            earlier[own, claimed] |= 1 << row
    return [
        _guarded(row_rule, [row_rules[other] for other in beaten_by.get(row, ())], policy, stated)
        for row, row_rule in enumerate(row_rules)
    ]


def _guarded(row_rule: RowRule, winners: list[RowRule], policy: Policy, stated: _Stated) -> RowRule:
    rule = row_rule.rule
    tests = list(
        rule.condition.operands if isinstance(rule.condition, ast.And) else filter(None, [rule.condition])
    )
    count = len(tests)
    for winner in winners:
        if winner.rule.condition is None:
            raise _hides_the_rest(winner)
        if (
            policy in (Policy.LAST, Policy.RULES)
            and not row_rule.concluded <= winner.nulls | winner.concluded
        ):
            hint = msg("give each attribute a row of its own")
            raise RuleError(
                msg("another row's null overrides only part of this row"), place=row_rule.place, hint=hint
            )
        # A row that tests what this one concludes comes after it in the chain.
        if not read_by(winner.rule.condition) & row_rule.concluded:
            fails = failing(winner.rule.condition, stated.is_optional)
            assert not isinstance(fails, bool)
            tests.append(fails)
    if len(tests) == count:
        return row_rule
    if rule.default and any(stated.strategy(name) is Strategy.UNIQUE for name in row_rule.concluded):
        # It is no default any more, and must still give way to every other row.
        rule = replace(rule, priority=rule.priority - 1)
    return replace(row_rule, rule=replace(rule, condition=ast.all_of(*dict.fromkeys(tests)), default=False))
