"""Refuses rules that would silently do something else than they seem to."""

from __future__ import annotations

from collections.abc import Sequence

from ruleengine.language import ast
from ruleengine.language.diagnostics import did_you_mean
from ruleengine.language.keywords import spell
from ruleengine.language.messages import msg
from ruleengine.language.values import Kind, fold
from ruleengine.plan.binding import real_slots
from ruleengine.plan.graph import components
from ruleengine.plan.model import Attribute, Branch, Constant, Member, Step
from ruleengine.plan.scope import Scope
from ruleengine.plan.strategies import STRATEGIES
from ruleengine.plan.walks import tests_in


def check_declarations(scope: Scope) -> None:
    first_named: dict[str, ast.Rule] = {}
    for position, (name, rule) in enumerate(zip(scope.rules.names, scope.rules.rules, strict=True), 1):
        if (key := fold(name)) in first_named:
            earlier = first_named[key]
            by_place = rule.name is None or earlier.name is None
            hint = (
                msg(
                    "unnamed rules are R1, R2, … by their place, and this is rule {position}",
                    position=position,
                )
                if by_place
                else None
            )
            scope.fault(
                msg("two rules are named {name}", name=name),
                rule.place,
                hint or msg("rename one"),
                (msg("the other is here"), earlier.place),
            )
        first_named.setdefault(key, rule)

    children = {
        parent: {fold(child) for declaration in declarations for child in declaration.children}
        for parent, declarations in scope.hierarchy.items()
    }
    for group in components(children):
        if len(group) > 1 or group[0] in children[group[0]]:
            declaration = scope.hierarchy[min(group)][0]
            scope.fault(
                msg("{parent} is below itself in the hierarchy", parent=declaration.parent), declaration.place
            )

    concluded = [
        attribute.name for attribute in scope.attributes.values() if attribute.slot in scope.conclusions
    ]
    for choice in scope.strategies.values():
        for node in choice.attributes:
            if scope.attribute(node).slot not in scope.conclusions:
                others = (name for name in concluded if scope.attributes[name].slot not in scope.strategies)
                # A longer name that has this one among its words is no typo for it.
                others = (name for name in others if fold(node.name) not in fold(name).split())
                if hint := did_you_mean(node.name, others):
                    scope.fault(msg("no rule concludes {name}", name=node.name), node.place, hint)


def check_step(scope: Scope, step: Step) -> None:
    name = step.attribute.name
    always, default = spell("ALWAYS", scope.rules.language), spell("DEFAULT", scope.rules.language)
    pools = STRATEGIES[step.strategy].pools
    concluding: set[int] = set()
    for branch in step.ordinary + step.defaults:
        if branch.rule in concluding and (branch.source.default or not pools):
            scope.fault(
                msg("rule {rule} concludes {name} twice", rule=branch.name, name=name),
                branch.conclusion.place,
                msg("only one value can win"),
            )
        concluding.add(branch.rule)
    if not pools and step.strategy is not ast.Strategy.NEAREST:
        for branch in step.ordinary:
            if branch.source.condition is None and (other := _another_rule(step, branch)):
                scope.fault(
                    msg(
                        "rule {rule} always holds, and only one of the rules for {name} can win",
                        rule=branch.name,
                        name=name,
                    ),
                    branch.source.place,
                    msg("write {default} for the value to use when no other rule holds", default=default),
                    (
                        msg("rule {other} also concludes {name}", other=other.name, name=name),
                        other.source.place,
                    ),
                )
    if step.strategy in (ast.Strategy.RECENCY, ast.Strategy.NEAREST):
        for branch in (branch for branch in step.ordinary if branch.over):
            message = msg(
                "the strategy of {name} cannot rank the matches of rule {rule}",
                name=name,
                rule=branch.name,
            )
            scope.fault(message, branch.source.place, msg("give {name} another strategy", name=name))
    for branch in step.defaults if step.attribute.items else ():
        hint = msg("write {always}, or a condition for when to add the item", always=always)
        scope.fault(
            msg("the default {rule} cannot add an item to {name}", rule=branch.name, name=name),
            branch.source.place,
            hint,
        )
    if step.strategy is ast.Strategy.SUM and not step.attribute.items:
        for branch in step.defaults:
            if branch.value != Constant(0.0):
                scope.fault(
                    msg(
                        "the default for {name} counts only when no rule holds, so it is no base for the sum",
                        name=name,
                    ),
                    branch.source.place,
                    msg("write {always} for a base that the other rules add to", always=always),
                )
    for update in step.updates:
        if update.source.default:
            hint = msg("write {always} for an update that always applies", always=always)
            scope.fault(
                msg("the default {update} reads {name}, which it concludes", update=update.name, name=name),
                update.source.place,
                hint,
            )
        elif update.priority:
            hint = msg("updates apply one after another in file order, so move the rule instead")
            scope.fault(
                msg(
                    "rule {update} updates {name}, so a priority means nothing", update=update.name, name=name
                ),
                update.source.place,
                hint,
            )
    if step.attribute.kind is Kind.TEXT:
        _check_order_of_updates(scope, step)


def _another_rule(step: Step, branch: Branch) -> Branch | None:
    return next((other for other in step.ordinary if other.rule != branch.rule), None)


def _check_order_of_updates(scope: Scope, step: Step) -> None:
    if not step.updates or not all(isinstance(branch.value, Constant) for branch in step.branches):
        return
    available = {branch.value for branch in step.ordinary + step.defaults}
    first_to_conclude = {update.value: update for update in reversed(step.updates)}
    for update in step.updates:
        for test in tests_in(update.condition):
            if not isinstance(test, Member) or test.slot != update.slot or test.negated:
                continue
            for word in map(Constant, test.values):
                later = first_to_conclude.get(word, update)
                if word not in available and later.position > update.position:
                    scope.fault(
                        msg(
                            "rule {update} waits for {word}, which only the later rule {later} concludes",
                            update=update.name,
                            word=word.value,
                            later=later.name,
                        ),
                        update.source.place,
                        msg("updates apply once each, in file order, so put {later} first", later=later.name),
                        (msg("rule {later} is here", later=later.name), later.source.place),
                    )
        available.add(update.value)


def check_reading_itself(scope: Scope, branch: Branch, attribute: Attribute, through_others: bool) -> None:
    """`through_others` is whether it reads the attribute in an aggregate or a probability, or of another item."""
    hint = msg("conclude a new attribute, so that nothing depends on itself")
    if through_others or attribute.items or (attribute.owner and attribute.is_list):
        message = msg(
            "rule {rule} makes {attribute} depend on itself, through items or an aggregate",
            rule=branch.name,
            attribute=attribute.name,
        )
        scope.fault(message, branch.source.place, hint)
        scope.raise_faults()
    if branch.over:
        message = msg(
            "rule {rule} would update {attribute} once for each {item}",
            rule=branch.name,
            attribute=attribute.name,
            item=branch.over[-1].name,
        )
        scope.fault(
            message,
            branch.source.place,
            msg("update it once, with an aggregate such as suma (sum) or alguno (any)"),
        )


def check_cycle(scope: Scope, steps: list[Step], slots: Sequence[Attribute]) -> None:
    def refuse(reason: str, culprit: Step, hint: str) -> None:
        branch = (culprit.updates or culprit.branches)[0]
        scope.fault(
            msg("{reason} in the cycle {cycle}", reason=reason, cycle=_loop_from(culprit, steps)),
            branch.source.place,
            hint,
        )

    inside = {step.attribute.slot for step in steps}
    loosen = msg("conclude a new attribute, so that nothing depends on itself")
    for step in steps:
        attribute = step.attribute
        hidden = (slot for branch in step.branches for slot in branch.reads if slots[slot].stands_for)
        in_items = attribute.owner or attribute.items or any(branch.over for branch in step.branches)
        if in_items or inside.intersection(real_slots(slots, hidden)):
            refuse(
                msg("{attribute} depends on itself through items or an aggregate,", attribute=attribute.name),
                step,
                loosen,
            )
            scope.raise_faults()
        if step.updates:
            return refuse(
                msg(
                    "rule {rule} updates {attribute}",
                    rule=step.updates[0].name,
                    attribute=attribute.name,
                ),
                step,
                loosen,
            )
        if (
            attribute.kind is Kind.NUMBER
            and not attribute.is_list
            and ast.Role.OBSERVED not in attribute.roles
        ):
            observed = spell("OBSERVED", scope.rules.language)
            hint = msg(
                "{loosen}, or declare {observed} {attribute} if it is given as an input",
                loosen=loosen,
                observed=observed,
                attribute=attribute.name,
            )
            return refuse(
                msg("the number {attribute} depends on itself", attribute=attribute.name), step, hint
            )
        if not STRATEGIES[step.strategy].in_cycles:
            return refuse(
                msg(
                    "the strategy of {attribute} needs all its rules settled first, but it is",
                    attribute=attribute.name,
                ),
                step,
                loosen,
            )
        if step.strategy is not steps[0].strategy:
            names = msg("{attribute} and {other}", attribute=steps[0].attribute.name, other=attribute.name)
            return refuse(
                msg("{names} have different strategies", names=names), step, msg("give them one strategy")
            )
    return None


def _loop_from(start: Step, steps: list[Step]) -> str:
    """The shortest way from an attribute back to itself, each attribute reading the next."""
    by_slot = {step.attribute.slot: step for step in steps}
    paths = [[start]]
    reached = {start}
    for path in paths:
        for slot in dict.fromkeys(slot for branch in path[-1].branches for slot in branch.needs):
            step = by_slot.get(slot)
            if step is start and len(path) > 1:
                return " → ".join(visited.attribute.name for visited in (*path, start))
            if step and step not in reached:
                reached.add(step)
                paths.append([*path, step])
    return f"{start.attribute.name} → {start.attribute.name}"
