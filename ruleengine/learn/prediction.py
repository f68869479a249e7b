"""An answer for every row: the engine's own or, where a row has a gap, the mean of its answers on filled copies."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ruleengine.data.table import Table
from ruleengine.engine.conversion import convert
from ruleengine.engine.engine import Engine
from ruleengine.engine.keys import match_keys
from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.values import Kind, shown
from ruleengine.learn.declarations import values_named
from ruleengine.learn.donors import Donors, donor_sample
from ruleengine.learn.figures import strategy_of
from ruleengine.learn.probabilities import class_probabilities
from ruleengine.learn.problem import Problem
from ruleengine.plan.model import Attribute

Floats = NDArray[np.float64]

# Rows are filled this many at a time, which bounds the memory that their copies take.
_ROWS_AT_ONCE = 2000
_DTYPES = {Kind.NUMBER: pl.Float64, Kind.DATE: pl.Date, Kind.BOOLEAN: pl.Boolean}

_engine_of = ast.once_per_ruleset(Engine)


@dataclass(frozen=True)
class Predictor:
    """Runs learned rules. `sample` holds some training rows, in the columns that the rules read."""

    rules: ast.RuleSet
    target: str
    classes: tuple[ast.Value, ...]
    sample: Table

    @staticmethod
    def of(rules: ast.RuleSet, problem: Problem) -> Predictor:
        return Predictor(
            rules, problem.target, problem.classes, donor_sample(problem, values_named(rules.rules))
        )

    @property
    def engine(self) -> Engine:
        return _engine_of(self.rules)

    def numbers(self, frame: pl.DataFrame) -> Floats:
        return self._answers(frame, self._numbers, self._numbers)[:, 0]

    def probabilities(self, frame: pl.DataFrame) -> Floats:
        """A column for each of `classes`."""
        return self._answers(frame, self._probabilities, self._probabilities)

    def positions(self, frame: pl.DataFrame) -> NDArray[np.intp]:
        """Each row's class, as its position in `classes`."""
        found = self._answers(frame, self._positions, self._probabilities, self._likeliest)[:, 0]
        if (found < 0).any():
            raise RuleError(f"no rule concludes {self.target} for row {np.argmin(found) + 1}")
        return found.astype(np.intp)

    def _answers(
        self,
        frame: pl.DataFrame,
        answer: Callable[[pl.DataFrame], NDArray[Any]],
        averaged: Callable[[pl.DataFrame], Floats],
        from_mean: Callable[[Floats], NDArray[Any]] = np.asarray,
    ) -> NDArray[Any]:
        """Each function gives a line for each row."""
        inputs = match_keys(self.engine.plan, frame.columns, every_column=True)
        inputs = {
            name: attribute for name, attribute in inputs.items() if attribute.name in self.sample.names
        }
        gaps = {
            name: lacking
            for name, attribute in inputs.items()
            if (lacking := _gaps(frame[name], attribute)) is not None and lacking.any()
        }
        if not gaps:
            return answer(frame)
        frame = frame.with_columns(pl.when(~lacking).then(name).alias(name) for name, lacking in gaps.items())
        answers = answer(frame)
        rows = pl.select(pl.any_horizontal(*gaps.values())).to_series().arg_true().to_numpy()
        open_rows = pl.DataFrame(
            [_as_read(frame[name][rows], attribute) for name, attribute in inputs.items()]
        )
        open_cells = pl.DataFrame({inputs[name].name: lacking[rows] for name, lacking in gaps.items()})
        donors = Donors(self.sample, averaged)
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            part = slice(start, start + _ROWS_AT_ONCE)
            answers[rows[part]] = from_mean(donors.mean_answers(open_rows[part], open_cells[part]))
        return answers

    def _numbers(self, frame: pl.DataFrame) -> Floats:
        return np.array(self.engine.run_table(frame)[self.target].to_numpy(), np.float64)[:, None]

    def _positions(self, frame: pl.DataFrame) -> NDArray[np.intp]:
        winners = self.engine.inspect_table(frame, held=False).winner(self.target)
        return np.array([*self._rule_classes(), -1]).take(winners)[:, None]

    def _probabilities(self, frame: pl.DataFrame) -> Floats:
        votes = strategy_of(self.rules, self.target) is ast.Strategy.VOTE
        inspection = self.engine.inspect_table(frame, held=votes)
        winners, held = inspection.winner(self.target), inspection.held if votes else None
        return class_probabilities(
            self.rules.rules, self._rule_classes(), len(self.classes), winners, held
        ).by_row()

    def _likeliest(self, probabilities: Floats) -> NDArray[np.intp]:
        return probabilities.argmax(axis=1)[:, None]

    def _rule_classes(self) -> list[int]:
        position = {value: code for code, value in enumerate(self.classes)}
        return [position[rule.conclusions[0].value] for rule in self.rules.rules]  # type: ignore[index]


def _gaps(cells: pl.Series, attribute: Attribute) -> pl.Series | None:
    """The cells that the rules cannot decide on: those that a closed list lacks, and blanks unless optional."""
    needed = ast.Role.OPTIONAL not in attribute.roles
    if not (needed or attribute.closed):
        return None
    if cells.dtype.is_float() and not attribute.closed:
        return cells.is_nan().fill_null(True)
    if attribute.numeric and cells.dtype != pl.String:
        return cells.is_null()
    if not attribute.closed:
        return (cells.cast(pl.String).str.strip_chars() == "").fill_null(True)
    unusable = []
    for value in cells.drop_nulls().unique():
        try:
            unusable += [value] if convert(attribute, value) is None and needed else []
        except RuleError:
            unusable.append(value)
    if not unusable:
        return cells.is_null() if needed else None
    return cells.is_in(pl.Series(unusable, dtype=cells.dtype).implode()).fill_null(needed)


def _as_read(cells: pl.Series, attribute: Attribute) -> pl.Series:
    """The values that the engine reads in these cells, in the type of the training column."""
    dtype = _DTYPES.get(attribute.kind or Kind.TEXT, pl.String)
    if cells.dtype == pl.Null or (dtype == pl.Float64 and (cells.dtype.is_integer() or cells.dtype == dtype)):
        return cells.cast(dtype).alias(attribute.name)
    distinct = cells.drop_nulls().unique()
    read = [shown(attribute.kind, convert(attribute, cell)) for cell in distinct]
    values = pl.Series(read, dtype=dtype, strict=False)
    return cells.replace_strict(distinct, values, default=None, return_dtype=dtype).alias(attribute.name)
