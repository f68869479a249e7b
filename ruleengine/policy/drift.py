"""Whether learned rules still match, and are still right, as often as the figures in their file say."""

from __future__ import annotations

from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
import polars as pl

from ruleengine.check.figures import is_learned
from ruleengine.data.column_types import as_text
from ruleengine.data.names import find_column
from ruleengine.data.survey import present
from ruleengine.engine.conversion import convert
from ruleengine.engine.engine import Engine
from ruleengine.engine.table.inspection import Inspection
from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg, setting
from ruleengine.language.values import Kind
from ruleengine.plan.model import Attribute, Branch, Constant, Cycle, Empty
from ruleengine.policy.causes import Array
from ruleengine.policy.rows import Part, Rows

# For all figures together. It is strict, as a learner picks the rules whose figures were lucky.
FALSE_ALARMS = 0.01
MOST_NEW_VALUES = 1000


@dataclass(frozen=True)
class Moved:
    """A rule's share of all rows (`coverage`), or of its rows that have its class. `chance` is the p-value."""

    rule: str
    figure: Literal["coverage", "confidence"]
    learned: float
    now: float
    rows: int
    chance: float


@dataclass(frozen=True)
class NewValue:
    """A value that the attribute's declaration does not list. None is an empty cell, which the rules do not allow for."""

    attribute: str
    value: str | None
    rows: int


class Drift:
    """Counts the learned rules on new rows as their learner counted them on its own."""

    def __init__(self, engine: Engine, rows: Rows, target: str | None) -> None:
        self._engine, self._rows, plan = engine, rows, engine.plan
        self._branches: dict[int, list[Branch]] = defaultdict(list)
        for branch in (each for step in plan.steps for each in step.branches if is_learned(each.source)):
            self._branches[branch.rule].append(branch)
        self._columns = {attribute: name for name in rows.names if (attribute := plan.find(name))}
        targets = {plan.slots[branch.slot] for own in self._branches.values() for branch in own}
        if target is not None:
            if len(targets) != 1:
                raise RuleError(
                    msg(
                        "{target_setting} names the labels of learned rules that conclude one attribute",
                        target_setting=setting("--target"),
                    )
                )
            self._columns[next(iter(targets))] = find_column(rows.names, target)
        self._targets = [each for each in plan.concluded if each in targets and each in self._columns]
        # By rule: the rows that it matches, those of them that have a label, and those that it gets right.
        self._counts = np.zeros((len(plan.rules), 3), np.int64)
        self._total = 0
        self._values: Counter[tuple[str, str | None]] = Counter()
        chains = plan.basket or any(isinstance(step, Cycle) for step in plan.steps)
        self._unchained = Engine(_unchained(plan.rules)) if chains else None

    @property
    def has_labels(self) -> bool:
        return bool(self._targets)

    @property
    def new_values(self) -> list[NewValue]:
        return [NewValue(*key, rows) for key, rows in self._values.most_common()]

    def note_values(self, part: Part) -> pl.Series:
        """Gives the rows that have a value outside a closed list."""
        plan, outside = self._engine.plan, pl.repeat(False, part.given.height, eager=True)
        for attribute in dict.fromkeys((*plan.inputs, *self._targets)):
            if attribute not in self._columns or plan.basket or attribute.is_list:
                continue
            cells, is_text = part.given[self._columns[attribute]], attribute.kind is Kind.TEXT
            words = (
                present(as_text(cells), among_figures=not is_text)
                if is_text or cells.dtype == pl.String
                else cells
            )
            if attribute not in self._targets and attribute.empty is Empty.PENDING and words.null_count():
                self._values[attribute.name, None] += (words.is_null() & part.faults.is_null()).sum()  # type: ignore[assignment]
            if is_text and attribute.listed:
                new = {
                    word: rows
                    for word, rows in words.alias("").drop_nulls().value_counts().iter_rows()
                    if _reading(attribute, word) not in attribute.listed
                }
                self._values.update({(attribute.name, word): rows for word, rows in new.items()})
                if attribute.closed:
                    outside |= words.is_in(list(new)).fill_null(False)
        self._values = +Counter(dict(self._values.most_common(MOST_NEW_VALUES)))
        return outside

    def add(self, part: Part, run: Inspection, errors: pl.Series) -> None:
        plan, sound = self._engine.plan, part.given.filter(errors.is_null())
        matches = (
            self._rows.inspect(self._unchained, replace(part, faults=errors), True)[0]
            if self._unchained
            else run
        )
        labels = {each.slot: _Labels(each, sound[self._columns[each]], plan.basket) for each in self._targets}
        self._total += run.rows
        for rule, branches in self._branches.items():
            matched = run.fired(rule) if branches[0].source.default else matches.held(rule)
            self._counts[rule, 0] += np.count_nonzero(matched)
            if all(each.slot in labels and isinstance(each.value, Constant) for each in branches):
                labelled = right = matched
                for each in branches:
                    assert isinstance(each.value, Constant)
                    labelled = labelled & labels[each.slot].known
                    right = right & labels[each.slot].are(each.value.value)
                self._counts[rule, 1:] += np.count_nonzero(labelled), np.count_nonzero(right)

    def moved(self) -> list[Moved]:
        """By Fisher's exact test of the learned counts against the new ones, with Holm's correction."""
        from scipy.stats import hypergeom

        figures = {rule: dict(own[0].source.figures) for rule, own in sorted(self._branches.items())}
        # The largest rule's figures lose least to rounding.
        largest = max(figures.values(), key=lambda own: own["coverage"] * bool(own.get("support")))
        learned_on = round(largest["coverage"] / largest["support"]) if largest.get("support") else 0
        tests: list[tuple[int, Any, int, int, int, int]] = []
        for rule, own in figures.items():
            matched, labelled, right = self._counts[rule].tolist()
            if own.get("confidence", 1) > 0:
                before = round(own["coverage"] / own.get("confidence", 1))
                if learned_on and self._total:
                    tests.append(
                        (rule, "coverage", min(before, learned_on), learned_on, matched, self._total)
                    )
                if "confidence" in own and before and labelled:
                    tests.append((rule, "confidence", round(own["coverage"]), before, right, labelled))
        if not tests:
            return []
        then, of_then, now, of_now = np.array([test[2:] for test in tests]).T
        draws = hypergeom(of_then + of_now, then + now, of_now)
        chances = np.minimum(1, 2 * np.minimum(draws.cdf(now), draws.sf(now - 1)))
        order = chances.argsort(kind="stable")
        passes = np.logical_and.accumulate(chances[order] * np.arange(len(tests), 0, -1) < FALSE_ALARMS)
        names = self._engine.rules.names
        return [
            Moved(names[rule], figure, before / of_before, after / of_after, of_after, float(chances[at]))
            for at in order[passes].tolist()
            for rule, figure, before, of_before, after, of_after in [tests[at]]
        ]


class _Labels:
    def __init__(self, attribute: Attribute, cells: pl.Series, basket: bool) -> None:
        words = present(as_text(cells))
        distinct = words.drop_nulls().unique().to_list()
        self._readings = [*(_reading(attribute, word) for word in distinct), None]
        self._codes = words.replace_strict(
            distinct, range(len(distinct)), default=-1, return_dtype=pl.Int64
        ).to_numpy()
        self.known = (self._codes >= 0) | basket
        self._found: dict[Any, Array] = {}

    def are(self, value: Any) -> Array:
        if value not in self._found:
            hits = [value in each if isinstance(each, tuple) else each == value for each in self._readings]
            self._found[value] = np.array(hits)[self._codes]
        return self._found[value]


def _reading(attribute: Attribute, word: str) -> Any:
    with suppress(RuleError):
        return convert(attribute, word)
    return None


def _unchained(rules: ast.RuleSet) -> ast.RuleSet:
    """Mined rules feed each other, but their figures count only what a row was given."""
    flag = (ast.Conclusion(ast.Attribute("(matched)"), ast.Boolean(True)),)
    alone = (
        ast.Rule(rule.condition, flag if rule.condition else rule.conclusions, default=rule.default)
        if is_learned(rule)
        else rule
        for rule in rules.rules
    )
    return replace(rules, rules=tuple(alone))
