"""What a user should know about a table before trusting its rules, and how the rules fit it."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ruleengine.data.identifiers import FEWEST_IDENTIFIED_ROWS, holds_distinct_whole_numbers, is_identifier
from ruleengine.data.table import Column
from ruleengine.language import ast
from ruleengine.learn.prediction import Predictor
from ruleengine.learn.problem import Problem, without_serial_numbers

# A column that fails to give the target away on this many rows needs no further look.
_SCREENED_ROWS = 2000


def column_notes(problem: Problem) -> Iterator[str]:
    """A note for each column that names the rows, or that alone tells the target."""
    screen = problem.take(np.arange(0, problem.table.rows, 1 + problem.table.rows // _SCREENED_ROWS))
    used = without_serial_numbers(problem).table.names
    for column, sample in zip(problem.table.columns, screen.table.columns, strict=True):
        if column.name not in used:
            yield f"{column.name} looks like an identifier, so no rule tests it"
        elif is_identifier(column) or (holds_distinct_whole_numbers(sample) and _counts_rows(column)):
            yield f"{column.name} looks like an identifier; --ignore leaves it out"
        elif _tells(sample, screen, fewest_repeats=1) and _tells(column, problem, fewest_repeats=3):
            yield (
                f"{column.name} alone gives {problem.target} away; if it is not known "
                "when the decision is made, leave it out with --ignore"
            )


def training_fit(rules: ast.RuleSet, problem: Problem) -> str:
    """How the rules, run by the engine, do on the rows that they were learned from."""
    predictor, frame, rows = Predictor.of(rules, problem), problem.table.to_polars(), problem.table.rows
    if problem.numeric:
        errors = predictor.numbers(frame) - problem.y
        absolute, squared = abs(errors).mean(), (errors**2).mean()
        return f"training error: MAE {absolute:.4g}, RMSE {squared**0.5:.4g} on {rows} rows"
    right = np.count_nonzero(predictor.positions(frame) == problem.y)
    percent = min(round(100 * right / rows, 1), 100 if right == rows else 99.9)
    return f"training accuracy: {percent:g}% ({right} of {rows} rows)"


def _counts_rows(column: Column) -> bool:
    """Whether whole numbers never repeat, and rise with the rows or leave few gaps."""
    values = column.values
    is_dense = np.ptp(values) < 1.25 * len(values) or (np.diff(values) > 0).all()
    return bool(is_dense) and holds_distinct_whole_numbers(column)


def _tells(column: Column, problem: Problem, fewest_repeats: int) -> bool:
    """Whether each value of text, or each of a few runs of numbers, holds one value of the target."""
    y = problem.y
    if len(y) < FEWEST_IDENTIFIED_ROWS or y.min() == y.max():
        return False
    if problem.numeric and not column.nominal:
        known = column.values[~column.missing]
        if len(known) < 0.9 * len(y) or not np.ptp(known) or not np.ptp(y[~column.missing]):
            return False
        return bool(abs(np.corrcoef(known, y[~column.missing])[0, 1]) > 0.9999)
    values = np.nan_to_num(column.values, nan=np.inf)
    order = np.argsort(values, kind="stable")
    next_value, next_target = values[order][1:] != values[order][:-1], np.diff(y[order]) != 0
    if (next_target & ~next_value).any():
        return False
    runs = 1 + int(np.count_nonzero(next_value if column.nominal else next_target))
    return runs * fewest_repeats <= len(y) and (column.nominal or runs <= len(problem.classes) + 1)
