"""An answer for every row: the engine's own or, where a row has a gap, the mean of its answers on filled copies."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ruleengine.data.table import Table
from ruleengine.engine.conversion import convert
from ruleengine.engine.engine import Engine
from ruleengine.engine.keys import match_keys
from ruleengine.engine.table.inspection import Inspection
from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.language.values import Kind, shown
from ruleengine.learn.declarations import values_named
from ruleengine.learn.donors import Donors, donor_sample
from ruleengine.learn.problem import Problem
from ruleengine.plan.classes import classes_of
from ruleengine.plan.model import Attribute, Constant, Cycle, Scalar, Step
from ruleengine.plan.scope import literal

Floats = NDArray[np.float64]

# Rows are filled this many at a time, which bounds the memory that their copies take.
_ROWS_AT_ONCE = 2000
_TIE = 1e-12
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
        averaged = cache(lambda: self._probabilities if self._concludes_the_likeliest() else self._decisions)
        found = self._answers(frame, self._positions, lambda rows: averaged()(rows), _greatest)[:, 0]
        if (found < 0).any():
            raise RuleError(
                msg(
                    "no rule concludes {target} for row {row}",
                    target=self.target,
                    row=np.argmin(found) + 1,
                )
            )
        return found.astype(np.intp)

    def sensitivities(self) -> dict[str, float]:
        """For each input that the rules read, how far shuffling it moves the answers on the sample."""
        answer, frame = self._probabilities if self.classes else self._numbers, self.sample.to_polars()
        if not frame.width:
            return {}
        answers, order = answer(frame), np.random.default_rng(0).permutation(frame.height)
        shuffled = {cells.name: answer(frame.with_columns(cells[order])) for cells in frame}
        return {name: float(np.nansum(abs(moved - answers))) for name, moved in shuffled.items()}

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
        return self._concluded(self.engine.inspect_table(frame, held=False, probabilities=False))[:, None]

    def _concluded(self, run: Inspection) -> NDArray[np.intp]:
        labels, of_rule = self._labels(), np.full(len(self.rules) + 1, -1)
        for branch in self._step().branches:
            if isinstance(branch.value, Constant):
                of_rule[branch.rule] = labels.get(branch.value.value, -1)
        return of_rule.take(run.winner(self.target))

    def _probabilities(self, frame: pl.DataFrame) -> Floats:
        run = self.engine.inspect_table(frame, held=False, probabilities=[self.target])
        theirs, labels = run.probabilities(self.target)[1], self._labels()
        ours = np.zeros((frame.height, len(self.classes)))
        for place, value in enumerate(classes_of(self._step())):
            if value in labels:
                ours[:, labels[value]] = theirs[:, place]
        # Where classes tie, `argmax` must pick the one that the rules conclude.
        rows, concluded = np.arange(frame.height), self._concluded(run)
        lead = (ours[rows, concluded][:, None] - ours > -_TIE).all(axis=1) & (
            ours.argmax(axis=1) != concluded
        )
        ours[rows[lead], concluded[lead]] += _TIE
        # The rules may know a class that training lacked, as the other of two booleans.
        return ours if theirs.shape[1] <= len(labels) else ours / ours.sum(axis=1, keepdims=True)

    def _decisions(self, frame: pl.DataFrame) -> Floats:
        return np.asarray((self._positions(frame) == np.arange(len(self.classes))).astype(np.float64))

    def _concludes_the_likeliest(self) -> bool:
        """A cut-off or class weights may have the rules conclude a class that is not the likeliest."""
        frame = self.sample.to_polars()
        return bool((_greatest(self._probabilities(frame)) == self._positions(frame)).all())

    def _step(self) -> Step | Cycle:
        plan = self.engine.plan
        return next(step for step in plan.steps if plan.find(self.target) in step.attributes)

    def _labels(self) -> dict[Scalar, int]:
        """The position of each class, by the value that a run holds for it."""
        spell = self._step().attributes[0].vocabulary.spell
        held = (spell(each.value) if isinstance(each, ast.Text) else literal(each) for each in self.classes)
        return {value: position for position, value in enumerate(held)}


def _greatest(shares: Floats) -> NDArray[np.intp]:
    return np.where(np.isnan(shares[:, 0]), -1, shares.argmax(axis=1))[:, None]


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
