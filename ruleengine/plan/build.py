"""Makes the plan of a ruleset, or raises every fault in it."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import TypeVar

from ruleengine.language import ast
from ruleengine.language.misleading.search import refuse_misleading
from ruleengine.language.parser import collector_paused
from ruleengine.language.values import YES_NO_WORDS, Kind, fold
from ruleengine.plan import model, traps, walks
from ruleengine.plan.binding import real_slots
from ruleengine.plan.declarations import scope_of
from ruleengine.plan.graph import components
from ruleengine.plan.kinds import Kinds
from ruleengine.plan.lowering import Lowering
from ruleengine.plan.model import Attribute, Branch, Cycle, Empty, Given, Plan, Step
from ruleengine.plan.nearness import nearness_of
from ruleengine.plan.strategies import STRATEGIES, ranked
from ruleengine.plan.walks import slots_in

Part = TypeVar("Part", bound=model.Condition | model.Expression)


@collector_paused()
def plan_of(rules: ast.RuleSet, kinds: Mapping[str, Kind] | None = None) -> Plan:
    """The plan to decide with. `kinds` settles, by name, kinds that the ruleset's use leaves open."""
    plan = make_plan(rules, kinds) if kinds else plan_as_written(rules)
    _refuse_misleading(rules)
    return plan


@collector_paused()
def make_plan(rules: ast.RuleSet, kinds: Mapping[str, Kind] | None = None) -> Plan:
    """A new plan at each call. Unlike `plan_of`, it accepts misleading rules, so that they can be opened and edited."""
    return _Planner(rules, kinds or {}).plan()


def plan_with_kinds(plan: Plan, kinds: Iterable[Kind], given_slots: Collection[int]) -> Plan:
    """The plan again, with these kinds for those of its open groups that have a given attribute."""
    named = {
        plan.slots[group.slots[0]].name: kind
        for group, kind in zip(plan.open_groups, kinds, strict=True)
        if not set(given_slots).isdisjoint(group.slots)
    }
    return plan_of(plan.rules, named)


plan_as_written = ast.once_per_ruleset(make_plan)
_refuse_misleading = ast.once_per_ruleset(refuse_misleading)


class _Planner:
    def __init__(self, rules: ast.RuleSet, kinds: Mapping[str, Kind]) -> None:
        self.scope = scope_of(rules)
        traps.check_declarations(self.scope)
        earlier_faults = len(self.scope.faults)
        self.kinds = Kinds(self.scope, kinds)
        if len(self.scope.faults) > earlier_faults:
            self.scope.raise_faults()
        self.slots = list(self.scope.attributes.values())
        self.lowering = Lowering(self.scope, self.slots)

    def plan(self) -> Plan:
        scope = self.scope
        for term in scope.terms.values():
            self.lowering.hidden.begin_term(term)
            self.lowering.term(term, negated=False)
        branches = self._branches()
        steps = {slot: self._step(self.slots[slot], own) for slot, own in branches.items()}
        self._describe_inputs([branch for own in branches.values() for branch in own])
        needs = {
            slot: dict.fromkeys(read for branch in own for read in branch.needs)
            for slot, own in branches.items()
        }
        first_concluded = {slot: position for position, slot in enumerate(steps)}
        ordered: list[Step | Cycle] = []
        for group in components(needs):
            members = [steps[slot] for slot in sorted(group, key=first_concluded.__getitem__)]
            cyclic = len(group) > 1 or (self.slots[group[0]].is_list and group[0] in needs[group[0]])
            deepest = max((self.slots[read].deepest for slot in group for read in needs[slot]), default=0)
            for member in members:
                self._describe_concluded(member, cyclic)
                member.attribute.deepest = deepest + len(members) * (
                    len(member.branches) if member.attribute.is_list and cyclic else 1
                )
            ordered.append(self._cycle(members) if cyclic else members[0])
        self.lowering.hidden.describe_aliases()
        self._add_snapshots(ordered)
        plan = Plan(
            scope.rules,
            tuple(self.slots),
            tuple(ordered),
            scope.basket,
            scope.names,
            scope.attributes,
            self.kinds.open_groups,
            {} if scope.basket else self.kinds.lone_words,
            self.kinds.instants(),
        )
        scope.raise_faults()
        for step in ordered:
            if isinstance(step, Step) and step.strategy is ast.Strategy.NEAREST:
                nearness_of(plan, step)
        return plan

    def _branches(self) -> dict[int, list[Branch]]:
        branches: dict[int, list[Branch]] = {}
        rules, position = self.scope.rules, 0
        for index, (name, rule) in enumerate(zip(rules.names, rules.rules, strict=True)):
            for conclusion in rule.conclusions:
                branch = self._branch(index, name, rule, conclusion, position)
                branches.setdefault(branch.slot, []).append(branch)
                position += 1
        return branches

    def _branch(
        self, index: int, name: str, rule: ast.Rule, conclusion: ast.Conclusion, position: int
    ) -> Branch:
        lowering, attribute = self.lowering, self.scope.concluded(conclusion)
        item, over = lowering.hidden.begin(name, rule, conclusion)
        condition, specificity = lowering.condition(rule.condition) if rule.condition else (model.ALWAYS, 0)
        makes = isinstance(conclusion.value, ast.NewItem)
        value, kind = (
            lowering.new_item(conclusion) if makes else lowering.conclusion(attribute, conclusion.value)
        )
        reads = needs = slots_in(condition)
        if not isinstance(value, model.Constant):
            reads = needs = tuple(dict.fromkeys(reads + slots_in(value)))
        branch = Branch(
            index,
            name,
            rule,
            conclusion,
            attribute.slot,
            condition,
            value,
            kind,
            reads,
            specificity,
            position,
        )
        if isinstance(rule.because, ast.Template):
            branch.because = lowering.hidden.reason(rule.because)
        has_lists = bool(self.scope.lists)
        if has_lists or len(self.slots) > len(self.scope.attributes):
            needs = real_slots(self.slots, (*reads, *([item.items.attribute.slot] if item else ())))
        branch.item, branch.over, branch.needs = item, over, needs
        if has_lists:
            lowering.hidden.binder.check_empty_cells(condition, rule.place, attribute.name)
        if over:
            lowering.hidden.binder.check_matches(
                branch, STRATEGIES[self.scope.strategy(attribute)].takes_matches
            )
        return branch

    def _own_slot(self, branch: Branch) -> int | None:
        """The slot by which a branch reads what it concludes, if it does."""
        if branch.item is None or branch.item is branch.item.items.names[0]:
            return branch.slot if branch.slot in branch.reads else None
        aliases = ((slot, self.slots[slot].stands_for) for slot in branch.reads)
        own = (branch.slot, branch.item)
        return next(
            (slot for slot, it in aliases if isinstance(it, model.Alias) and (it.slot, it.item) == own), None
        )

    def _step(self, attribute: Attribute, branches: list[Branch]) -> Step:
        ordinary: list[Branch] = []
        defaults: list[Branch] = []
        updates: list[Branch] = []
        for branch in branches:
            own = self._own_slot(branch)
            is_update = own is not None and not attribute.is_list and not attribute.items
            if attribute.slot in branch.needs and (
                self.scope.lists or own is None or len(self.slots) > len(self.scope.attributes)
            ):
                others = real_slots(self.slots, (slot for slot in branch.reads if slot != own))
                traps.check_reading_itself(self.scope, branch, attribute, attribute.slot in others)
            (updates if is_update else defaults if branch.source.default else ordinary).append(branch)
        strategy = self.scope.strategy(attribute)
        step = Step(
            attribute,
            strategy,
            ranked(ordinary, strategy),
            ranked(defaults, ast.Strategy.ORDER),
            tuple(updates),
        )
        kinds = {branch.kind for branch in branches}
        attribute.kind = attribute.kind or (kinds.pop() if len(kinds) == 1 else None)
        traps.check_step(self.scope, step)
        return step

    def _describe_inputs(self, branches: list[Branch]) -> None:
        for slot in {slot for branch in branches for slot in branch.needs}:
            self.slots[slot].read = True
        self.lowering.worded.update(real_slots(self.slots, self.lowering.worded))
        for attribute in self.scope.attributes.values():
            is_given = all(each.is_given for each in (attribute.owner, attribute.items) if each)
            attribute.needs_column = attribute.read and is_given and not self.scope.basket
            attribute.language = self.scope.rules.language
            if self.scope.basket:
                attribute.empty = Empty.FALSE
            elif ast.Role.OPTIONAL in attribute.roles:
                attribute.empty = Empty.NULL
            if attribute.slot not in self.scope.declared:
                attribute.yes_no = self._yes_and_no(attribute)
                attribute.indicator = attribute.kind is Kind.NUMBER
        self._keep_true_indicators(branches)

    def _keep_true_indicators(self, branches: list[Branch]) -> None:
        """A number is no indicator once some rule uses it as more than a zero or a one."""
        hidden = {slot for branch in branches for slot in branch.reads if slot >= len(self.scope.attributes)}
        indicators = {each.slot for each in self.slots if each.indicator}
        indicators.difference_update(real_slots(self.slots, hidden))
        for branch in branches:
            if branch.slot in indicators or not indicators.isdisjoint(branch.reads):
                indicators.difference_update(_measured_by(branch))
        for each in self.slots:
            each.indicator = each.slot in indicators

    def _yes_and_no(self, attribute: Attribute) -> tuple[str, str] | None:
        if attribute.slot in self.lowering.worded or attribute.kind is not Kind.TEXT:
            return None
        spellings = list(attribute.vocabulary)
        words = {YES_NO_WORDS.get(fold(spelling)): spelling for spelling in spellings}
        if not words or len(words) < len(spellings) or None in words:
            return None
        return words.get(False, "no"), words.get(True, "sí" if self.scope.rules.language == "es" else "yes")

    def _describe_concluded(self, step: Step, cyclic: bool) -> None:
        attribute = step.attribute
        only_updated = not step.ordinary and not step.defaults
        only_defaulted = not step.ordinary and not step.updates and attribute.read
        declared_observed = ast.Role.OBSERVED in attribute.roles
        if ast.Role.CALCULATED in attribute.roles:
            attribute.given = Given.IGNORED
        elif declared_observed or only_updated or only_defaulted or cyclic or self.scope.basket:
            attribute.given = Given.STANDS
        else:
            attribute.given = Given.CHECKED if attribute.read else Given.IGNORED
        observed = attribute.given is Given.STANDS
        attribute.needs_column &= only_updated and observed
        optional = ast.Role.OPTIONAL in attribute.roles
        if attribute.is_list:
            attribute.empty = (
                Empty.PENDING if declared_observed and not optional and not cyclic else Empty.LIST
            )
        elif self.scope.basket or (attribute.slot in self.scope.flags and (optional or not observed)):
            attribute.empty = Empty.FALSE
        else:
            attribute.empty = (
                Empty.PENDING if (observed or attribute.numeric) and not optional else Empty.NULL
            )

    def _cycle(self, members: list[Step]) -> Cycle:
        traps.check_cycle(self.scope, members, self.slots)
        inside = {member.attribute.slot for member in members}
        strategy = members[0].strategy
        branches = ranked([branch for member in members for branch in member.ordinary], strategy)
        branches += ranked([branch for member in members for branch in member.defaults], ast.Strategy.ORDER)
        valued: dict[int, None] = {}
        for branch in branches:
            operands = slots_in(branch.value)
            tests = (test for test in walks.tests_in(branch.condition) if not isinstance(test, model.Known))
            valued.update(dict.fromkeys((*(slot for test in tests for slot in slots_in(test)), *operands)))
            if waits := tuple(model.Known(slot, negated=False) for slot in operands if slot in inside):
                branch.condition = model.All((branch.condition, *waits))
        outside = tuple(slot for slot in valued if slot not in inside)
        return Cycle(tuple(member.attribute for member in members), strategy, branches, outside)

    def _add_snapshots(self, steps: list[Step | Cycle]) -> None:
        """The other conclusions of an updating rule share its condition, as it stood before the update."""
        updates_of: dict[int, dict[int, Branch]] = {}
        for step in steps:
            for update in step.updates if isinstance(step, Step) else ():
                if self._own_slot(update) in slots_in(update.condition):
                    updates_of.setdefault(update.rule, {}).setdefault(update.slot, update)
        for branch in (branch for step in steps if updates_of for branch in step.branches):
            for update in updates_of.get(branch.rule, {}).values():
                if update.slot == branch.slot:
                    continue
                if update.snapshot is None:
                    update.snapshot = len(self.slots)
                    self.slots.append(
                        replace(self.slots[update.slot], slot=update.snapshot, snapshot_of=update.slot)
                    )
                own = self._own_slot(update)
                assert own is not None
                before = (
                    update.snapshot
                    if own == update.slot or not update.item
                    else self.lowering.hidden.alias(update.snapshot, update.item)
                )
                branch.condition = _redirect(branch.condition, own, before)


def _measured_by(branch: Branch) -> list[int]:
    """The slots that a branch uses as more than a zero or a one."""
    measured = [branch.slot, *slots_in(branch.value)]
    for test in walks.tests_in(branch.condition):
        if isinstance(test, model.Member):
            if not set(test.values) <= {0, 1}:
                measured.append(test.slot)
        elif bound := walks.threshold(test):
            if not 0 <= bound[1] <= 1:
                measured.append(bound[0])
        elif isinstance(test, model.Compare):
            measured += slots_in(test)
    return measured


def _redirect(node: Part, old: int, new: int) -> Part:
    changes: dict[str, object] = {}
    if getattr(node, "slot", None) == old:
        changes["slot"] = new
    for name in ("left", "right", "fallback"):
        if hasattr(node, name):
            changes[name] = _redirect(getattr(node, name), old, new)
    for name in ("parts", "terms", "factors", "arguments"):
        if hasattr(node, name):
            changes[name] = tuple(_redirect(part, old, new) for part in getattr(node, name))
    return replace(node, **changes)  # type: ignore[arg-type]
