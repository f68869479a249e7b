"""The decision tree that gives an attribute the same value as its rules do."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ruleengine.core.lowering import Core
from ruleengine.core.settled import Settled
from ruleengine.core.steps import SettledStep
from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg, setting
from ruleengine.language.printer import print_conclusion, print_condition
from ruleengine.language.values import Language
from ruleengine.learn.trees.cells import (
    MISSING,
    Axis,
    Joined,
    Logic,
    Space,
    Within,
    literal,
    narrowed,
    tests_of,
)
from ruleengine.plan import model
from ruleengine.plan.build import plan_of

MOST_NODES = 20_000
_MOST_VISITS = 3_000_000
_NO_VALUE = {"es": "sin conclusión", "en": "no conclusion"}


@dataclass(frozen=True, eq=False)
class Leaf:
    """Without a conclusion, no rule decides these cases or, if `cut`, the tree goes on below."""

    conclusion: ast.Conclusion | None = None
    cut: bool = False


_UNDECIDED = Leaf()


@dataclass(frozen=True, eq=False)
class Fork:
    """A question about an attribute, or whether a test holds. At most one branch's condition holds."""

    subject: ast.Attribute | ast.Condition
    branches: tuple[Branch, ...] = field(repr=False)


class Branch(NamedTuple):
    """`values` are those of the text or boolean values that the rules name which meet the condition."""

    condition: ast.Condition
    values: tuple[ast.Value, ...]
    node: Fork | Leaf


class Visit(NamedTuple):
    depth: int
    branch: Branch | None
    node: Fork | Leaf
    is_last: bool


@dataclass(frozen=True)
class DecisionTree:
    target: str
    root: Fork | Leaf
    language: Language

    def walk(self) -> Iterator[Visit]:
        """Each node before its children, with the branch that leads to it."""
        waiting = [Visit(0, None, self.root, True)]
        while waiting:
            yield (visit := waiting.pop())
            for place, branch in enumerate(visit.node.branches[::-1] if isinstance(visit.node, Fork) else ()):
                waiting.append(Visit(visit.depth + 1, branch, branch.node, is_last=not place))

    def leaf_text(self, leaf: Leaf) -> str:
        if leaf.conclusion is None:
            return "…" if leaf.cut else _NO_VALUE[self.language]
        return print_conclusion(leaf.conclusion, self.language)

    def __str__(self) -> str:
        lines: list[str] = []
        margins: list[str] = []
        for depth, branch, node, is_last in self.walk():
            if branch is None:
                lines.append(self.leaf_text(node) if isinstance(node, Leaf) else self.target)
                continue
            del margins[depth - 1 :]
            outcome = f"  →  {self.leaf_text(node)}" if isinstance(node, Leaf) else ""
            test = print_condition(branch.condition, self.language)
            lines.append(f"{''.join(margins)}{'└─' if is_last else '├─'} {test}{outcome}")
            margins.append("   " if is_last else "│  ")
        return "\n".join(lines)


class _Entry(NamedTuple):
    """A rule that may still decide. One that is not `sure` can only leave the attribute undecided."""

    logic: Logic
    leaf: Leaf
    sure: bool
    axes: frozenset[Axis]


@dataclass
class _Open:
    """A fork whose branches are being built."""

    axis: Axis
    domains: dict[Axis, int]
    entries: list[_Entry]
    waiting: list[int]
    built: dict[Fork | Leaf, int] = field(default_factory=dict)


class TreeTooLarge(RuleError):
    pass


def to_tree(
    rules: ast.RuleSet, target: str | None = None, *, max_depth: int | None = None, complete: bool = False
) -> DecisionTree:
    """The rules for one attribute as a decision tree. `str` gives it as text.

    Args:
        rules: The ruleset.
        target: The attribute; by default, the one that most rules conclude.
        max_depth: The most levels to show.
        complete: Whether to leave out the cases in which an input is missing.

    Example:
        >>> from ruleengine import parse
        >>> from ruleengine.learn.trees import to_tree
        >>> print(to_tree(parse("IF age < 25 THEN risk IS high DEFAULT risk IS low"), complete=True))
        risk
        ├─ age < 25  →  risk is high
        └─ age >= 25  →  risk is low
    """
    if max_depth is not None and max_depth < 1:
        raise RuleError(msg("the depth must be 1 or more, not {max_depth}", max_depth=max_depth))
    plan = plan_of(rules)
    core = Core(plan, [attribute.slot for attribute in plan.inputs] if complete else ())
    settled = _settled(core, target)
    attribute = settled.step.attribute
    space = Space(core, (each.branch.condition for each in settled.contenders))
    leaves: dict[model.Expression, Leaf] = {}
    entries = []
    for contender in settled.contenders:
        branch = contender.branch
        leaf = leaves.setdefault(branch.value, Leaf(_conclusion(branch, attribute)))
        sure = possible = narrowed(space.logic(branch.condition, doubtful=False), {})
        if contender.may_hold is not contender.holds:
            possible = narrowed(space.logic(branch.condition, doubtful=True), {})
        axes = frozenset(test.axis for logic in (sure, possible) for test in tests_of(logic))
        entries.append(_Entry(sure, leaf, True, axes))
        if possible != sure:
            entries.append(_Entry(possible, leaf, False, axes))
    return DecisionTree(attribute.name, _build(space, entries, max_depth), rules.language)


def _settled(core: Core, target: str | None) -> SettledStep:
    if not core.steps:
        raise RuleError(msg("there are no rules to make a tree of"))
    if target is None:
        settled = max(core.steps, key=lambda each: (_obstacle(each) is None, len(each.step.branches)))
    else:
        settled = core.step_of[core.concluded(target).slot]
    if obstacle := _obstacle(settled):
        raise RuleError(
            msg(
                "no tree can show {target}: {obstacle}",
                target=target or settled.step.attributes[0].name,
                obstacle=obstacle,
            ),
            hint=msg("a tree needs an attribute whose first matching rule decides it"),
        )
    assert isinstance(settled, SettledStep)
    return settled


def _obstacle(settled: Settled) -> str | None:
    if not isinstance(settled, SettledStep):
        return msg("it is part of a cycle")
    if matching := next((branch for branch in settled.step.branches if branch.over), None):
        return msg(
            "rule {rule} looks through every {items}", rule=matching.name, items=matching.over[-1].name
        )
    if settled.step.attribute.items:
        return msg("it is a list of new items")
    if settled.choice.winner is not settled.contest.first_holding:
        return msg("its strategy is {strategy}", strategy=settled.step.strategy)
    return msg("rule {rule} updates it", rule=settled.updates[0][0].branch.name) if settled.updates else None


def _conclusion(branch: model.Branch, attribute: model.Attribute) -> ast.Conclusion:
    value = (
        literal(branch.value.value, branch.kind)
        if isinstance(branch.value, model.Constant)
        else branch.conclusion.value
    )
    return ast.Conclusion(ast.Attribute(attribute.name), value, branch.conclusion.operator)


def _build(space: Space, entries: list[_Entry], deepest: int | None) -> Fork | Leaf:
    opened: list[_Open] = []
    forks: dict[object, Fork] = {}
    domains: dict[Axis, int] = {}
    visits = 0
    for _ in range(MOST_NODES):
        visits += len(entries)
        if visits > _MOST_VISITS:
            break
        entries = _survivors(entries, domains, opened[-1].axis if opened else None)
        node: Fork | Leaf | None = _outcome(entries) or (Leaf(cut=True) if len(opened) == deepest else None)
        if node is None:
            axis, parts = _question(entries, domains)
            opened.append(_Open(axis, domains, entries, parts[::-1]))
        while node is not None:
            if not opened:
                return node
            fork = opened[-1]
            # Branches that end alike become one.
            fork.built[node] = fork.built.get(node, 0) | fork.waiting.pop()
            node = None if fork.waiting else _closed(opened.pop(), space, forks)
        fork = opened[-1]
        entries, domains = fork.entries, {**fork.domains, fork.axis: fork.waiting[-1]}
    raise TreeTooLarge(
        msg("the tree of these rules is too large to build"),
        hint=msg("show only its top, with {max_depth_setting}", max_depth_setting=setting("--max-depth")),
    )


def _survivors(entries: list[_Entry], domains: dict[Axis, int], asked: Axis | None) -> list[_Entry]:
    """The rules that are still possible after an answer on one axis, up to the first that is certain."""
    survivors = []
    for entry in entries:
        if asked in entry.axes:
            entry = _Entry(narrowed(entry.logic, domains), *entry[1:])
        if entry.logic is not False:
            survivors.append(entry)
        if entry.logic is True and entry.sure:
            break
    return survivors


def _outcome(entries: list[_Entry]) -> Leaf | None:
    """The leaf, if no answer to any question could change it."""
    if not any(entry.sure for entry in entries):
        return _UNDECIDED
    last = entries[-1]
    if not (last.logic is True and last.sure):
        return None
    if all(entry.leaf is last.leaf for entry in entries):
        return last.leaf
    return _UNDECIDED if all(entry.logic is True for entry in entries) else None


def _question(entries: list[_Entry], domains: dict[Axis, int]) -> tuple[Axis, list[int]]:
    """An axis and its cells by branch: one that parts the rules cleanly, else the first rule's test."""
    asking = [entry.logic for entry in entries if entry.logic is not True]
    for axis in _demands(asking[0]) if len(asking) > 1 else ():
        domain = domains.get(axis, axis.domain)
        groups = _disjoint((_demands(logic).get(axis, domain) & domain for logic in asking), domain)
        if len(groups) > 1:
            return axis, _in_order([*groups, domain & ~sum(groups)])
    axis, cells = next(tests_of(asking[0]))
    parts = [domains.get(axis, axis.domain)]
    concerned = (entry.logic for entry in entries if axis in entry.axes)
    others = (test.cells for logic in concerned for test in tests_of(logic) if test.axis is axis)
    for divider in set(others) if axis.many_way else (cells,):
        parts = [piece for part in parts for piece in (part & divider, part & ~divider) if piece]
    return axis, _in_order(parts)


def _demands(logic: Logic) -> dict[Axis, int]:
    """The cells outside which a condition cannot hold."""
    parts = logic.parts if isinstance(logic, Joined) and logic.every else (logic,)
    return {part.axis: part.cells for part in parts if isinstance(part, Within)}


def _disjoint(sets: Iterable[int], domain: int) -> list[int]:
    """The unions of the sets that overlap."""
    groups: list[int] = []
    covered = 0
    for cells in sets:
        if cells & covered:
            cells |= sum(group for group in groups if group & cells)
            groups = [group for group in groups if not group & cells]
        if cells == domain:
            return [domain]
        groups.append(cells)
        covered |= cells
    return groups


def _in_order(parts: list[int]) -> list[int]:
    return sorted(filter(None, parts), key=_place)


def _place(cells: int) -> tuple[bool, int]:
    known = cells & ~MISSING
    return not known, known & -known


def _closed(fork: _Open, space: Space, forks: dict[object, Fork]) -> Fork | Leaf:
    """The finished node. Equal subtrees are one object, so that their branches can be told to be alike."""
    if len(fork.built) == 1:
        return next(iter(fork.built))
    domain = fork.domains.get(fork.axis, fork.axis.domain)
    branches = tuple(
        Branch(space.condition(fork.axis, cells, domain), fork.axis.values(cells), node)
        for node, cells in fork.built.items()
    )
    return forks.setdefault(branches, Fork(fork.axis.subject, branches))
