"""What a learner is given: encoded inputs, a target and a weight for each row."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ruleengine.data.identifiers import is_serial_number
from ruleengine.data.table import Column, Table
from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError, did_you_mean
from ruleengine.language.messages import msg
from ruleengine.language.values import BOOLEAN_SPELLINGS, Kind, fold, shown
from ruleengine.learn.conditions import Conditions, literal

Figures = tuple[tuple[str, float], ...]

# A column of whole numbers with more values than this is taken for a quantity.
MOST_NUMBERED_CLASSES = 20
# Two classes are about even if each has this share of the rows.
EVEN_SHARE = 0.4


@dataclass(frozen=True)
class Problem:
    """Every row has a target and a positive weight.

    `y` holds int32 positions in `classes`, or float64 numbers if there are no classes. Classes are
    those that occur, in declared order, else in order of first appearance.
    """

    table: Table
    target: str
    y: NDArray[Any]
    classes: tuple[ast.Value, ...]
    weights: NDArray[np.float64]
    positive: int | None = None

    @property
    def numeric(self) -> bool:
        return not self.classes

    @cached_property
    def conditions(self) -> Conditions:
        return Conditions(self.table)

    def class_weights(self) -> NDArray[np.float64]:
        return np.bincount(self.y, self.weights, len(self.classes)).astype(np.float64)

    def weights_as_rows(self) -> NDArray[np.float64]:
        """The weights as counts of rows. Light ones, such as shares of 1, are scaled up to a mean of 1."""
        return self.weights / min(1.0, float(self.weights.mean()))

    def risk(self) -> int:
        """The class named as `positive`, else the rarest; but of a yes and a no that are about even, the yes."""
        if self.positive is not None:
            return self.positive
        shares = self.class_weights() / self.weights.sum()
        truths = [BOOLEAN_SPELLINGS.get(fold(str(shown(None, value.value)))) for value in self.classes]
        if len(truths) == 2 and set(truths) == {True, False} and shares.min() >= EVEN_SHARE:
            return truths.index(True)
        return int(shares.argmin())

    def class_named(self, label: object) -> int | None:
        labels = [shown(None, value.value) for value in self.classes]
        found = [n for n, known in enumerate(labels) if known == label]
        found = found or [
            n for n, known in enumerate(labels) if fold(str(known)) == fold(str(shown(None, label)))
        ]
        truth = BOOLEAN_SPELLINGS.get(fold(str(shown(None, label))))
        truths = [BOOLEAN_SPELLINGS.get(fold(str(known))) for known in labels]
        if not found and truth is not None and set(truths) == {True, False}:
            return truths.index(truth)
        return found[0] if found else None

    def no_such_class(self, label: object, purpose: str = "") -> RuleError:
        labels = [str(shown(None, value.value)) for value in self.classes]
        hint = did_you_mean(str(label), labels) or msg(
            "its classes are {labels}", labels=", ".join(labels[:12])
        )
        return RuleError(
            msg("{target} has no class {label}{purpose}", target=self.target, label=label, purpose=purpose),
            hint=hint,
        )

    def emphasis(self) -> NDArray[np.float64]:
        """Each row's share of a sample: half the sample goes by weight, and half is divided equally among the classes."""
        totals = self.class_weights()
        shares: NDArray[np.float64] = (1 / totals.sum() + 1 / (len(totals) * totals[self.y])) / 2
        return self.weights * shares

    @cached_property
    def _class_conclusions(self) -> list[ast.Conclusion]:
        return [self.conclusion(value) for value in self.classes]

    def conclusion(self, outcome: float | ast.Expression) -> ast.Conclusion:
        """The target given a class by its position, a number, or a formula."""
        if not isinstance(outcome, ast.Node):
            if self.classes:
                return self._class_conclusions[int(outcome)]
            outcome = ast.Number(float(outcome))
        is_word = isinstance(outcome, ast.Text | ast.Boolean)
        return ast.Conclusion(ast.Attribute(self.target), outcome, "is" if is_word else "=")

    def rule(
        self, tests: Iterable[ast.Condition], outcome: float | ast.Expression, figures: Figures = ()
    ) -> ast.Rule:
        """The rule that joins some tests with AND; with none, a default."""
        parts = [part for test in tests for part in (test.operands if isinstance(test, ast.And) else (test,))]
        condition = ast.all_of(*parts) if parts else None
        return ast.Rule(condition, (self.conclusion(outcome),), default=not parts, figures=figures)

    def take(self, rows: NDArray[Any]) -> Problem:
        """The problem on some rows, given as positions or a mask. Classes keep their positions."""
        return replace(self, table=self.table.take(rows), y=self.y[rows], weights=self.weights[rows])


def pose(
    inputs: Table,
    target: str,
    y: NDArray[Any],
    classes: tuple[ast.Value, ...] | None,
    weights: NDArray[np.float64] | None = None,
) -> Problem:
    """A checked problem, less the rows with no weight or no target (-1, or NaN if `classes` is None)."""
    if not inputs.rows:
        raise RuleError(msg("the table has no rows to learn from"))
    if len(y) != inputs.rows:
        raise RuleError(
            msg(
                "inconsistent numbers of samples: {rows} rows, but {count} values of {target}",
                rows=inputs.rows,
                count=len(y),
                target=target,
            )
        )
    for column in inputs.columns:
        if fold(column.name) == fold(target):
            raise RuleError(
                msg(
                    "the target {target} is named like the input column {column}",
                    target=target,
                    column=column.name,
                ),
                hint=msg("leave that column out of the inputs, or rename one of the two"),
            )
    if classes is None and np.isinf(y).any():
        raise RuleError(msg("the target {target} holds infinity", target=target))
    usable = ~np.isnan(y) if classes is None else y >= 0
    if not usable.any():
        raise RuleError(msg("no row has a value for the target {target}", target=target))
    if weights is not None:
        usable &= weights > 0
        if not usable.any():
            raise RuleError(msg("every row's weight is zero"), hint=msg("give some row a positive weight"))
    problem = Problem(inputs, target, y, classes or (), np.ones(len(y)) if weights is None else weights)
    if not usable.all():
        problem = problem.take(usable)
    if all(column.missing.all() for column in problem.table.columns):
        raise RuleError(
            msg("there is no attribute to learn {target} from", target=target),
            hint=msg("the table needs a column with values beside the target"),
        )
    return problem if classes is None else _without_absent_classes(problem)


def pose_table(
    table: Table, target: str | None = None, numeric: bool | None = False, weight: str | None = None
) -> Problem:
    """The problem of telling one column, by default the last, from the others.

    `numeric` says whether a column of numbers is a quantity or names classes; None leaves it to its values.
    """
    column = table.columns[-1] if target is None else table.column(target)
    inputs, weights = table.without(column.name), None
    if weight is not None:
        if table.column(weight) is column:
            raise RuleError(msg("{column} cannot be both the target and the weight", column=column.name))
        inputs, weights = inputs.without(weight), _row_weights(inputs.column(weight))
    if is_quantity(column) if numeric is None else numeric:
        if column.kind not in (Kind.NUMBER, Kind.INTEGER):
            raise RuleError(
                msg("the target {column} is not a number", column=column.name),
                hint=msg("choose a learner of classes"),
            )
        return pose(inputs, column.name, column.values, None, weights)
    if column.nominal:
        classes = tuple(literal(column, code) for code in range(len(column.categories)))
        return pose(inputs, column.name, column.values, classes, weights)
    values, first, codes = np.unique(column.values, return_index=True, return_inverse=True)
    order = np.argsort(first[np.isfinite(values)])
    position = np.full(len(values), -1, np.int32)
    position[np.flatnonzero(np.isfinite(values))[order]] = np.arange(len(order))
    classes = tuple(literal(column, value) for value in values[np.isfinite(values)][order])
    return pose(inputs, column.name, position[codes], classes, weights)


def is_quantity(column: Column, in_doubt: bool = True) -> bool:
    """Whether a target is a number to estimate, and not numbered classes such as 0 and 1.

    A few whole numbers that seldom repeat could be either, and give `in_doubt`.
    """
    if column.kind not in (Kind.NUMBER, Kind.INTEGER):
        return False
    known = column.values[np.isfinite(column.values)]
    distinct = np.unique(known)
    seldom_repeated = len(distinct) > max(2, len(known) / 2)
    return (
        bool((distinct % 1).any()) or len(distinct) > MOST_NUMBERED_CLASSES or (seldom_repeated and in_doubt)
    )


def without_serial_numbers(problem: Problem) -> Problem:
    """New rows get new numbers, so a rule on one would misjudge them. A table's only column stays."""
    table = problem.table
    kept = tuple(column for column in table.columns if not is_serial_number(column))
    if len(kept) == len(table.columns) or all(column.missing.all() for column in kept):
        return problem
    return replace(problem, table=replace(table, columns=kept))


def class_factors(problem: Problem, class_weight: Mapping[Any, float] | str | None) -> NDArray[np.float64]:
    """How much a row of each class counts for."""
    if class_weight is None:
        return np.ones(len(problem.classes))
    if problem.numeric:
        raise RuleError(msg("class weights need classes, and {target} is a number", target=problem.target))
    if isinstance(class_weight, Mapping):
        factors = _named_factors(problem, class_weight)
    elif class_weight == "balanced":
        totals = problem.class_weights()
        factors = totals.sum() / (np.count_nonzero(totals) * np.where(totals > 0, totals, 1))
    else:
        raise RuleError(
            msg("class_weight cannot be {class_weight}", class_weight=repr(class_weight)),
            hint=msg('give "balanced" or a weight for each class'),
        )
    if not factors[problem.y].any():
        raise RuleError(msg("every class's weight is zero"))
    return factors


def weigh_classes(problem: Problem, factors: NDArray[np.float64]) -> Problem:
    """The problem with each row's weight multiplied by its class's."""
    if (factors == 1).all():
        return problem
    weighed = replace(problem, weights=problem.weights * factors[problem.y])
    return weighed if factors.all() else weighed.take(weighed.weights > 0)


def _row_weights(column: Column) -> NDArray[np.float64]:
    if column.kind is not Kind.NUMBER or (column.values < 0).any():
        raise RuleError(msg("the weights in {column} must be numbers, 0 or more", column=column.name))
    return np.where(column.missing, 0.0, column.values)


def _named_factors(problem: Problem, class_weight: Mapping[Any, float]) -> NDArray[np.float64]:
    factors = np.ones(len(problem.classes))
    unknown = []
    for label, factor in class_weight.items():
        if not isinstance(factor, int | float | np.number) or not 0 <= factor < np.inf:
            raise RuleError(msg("the weight of class {label} must be a number, 0 or more", label=label))
        if (found := problem.class_named(label)) is None:
            unknown.append(label)
        else:
            factors[found] = factor
    # A fold of a cross-validation may lack a class, so an unknown name is a typo only if a class goes unnamed.
    if unknown and len(class_weight) - len(unknown) < len(factors):
        raise problem.no_such_class(unknown[0], msg(" to give a weight to"))
    return factors


def _without_absent_classes(problem: Problem) -> Problem:
    present = np.bincount(problem.y, minlength=len(problem.classes)) > 0
    classes = tuple(value for value, occurs in zip(problem.classes, present, strict=True) if occurs)
    return replace(problem, y=(np.cumsum(present, dtype=np.int32) - 1)[problem.y], classes=classes)
