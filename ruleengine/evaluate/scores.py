"""What all scores share, and those of numbers. A figure that is undefined, such as 0/0, is NaN."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from ruleengine.data.cells import plain_value
from ruleengine.data.records import printable
from ruleengine.evaluate.report import records_text, rows_text
from ruleengine.language.messages import msg

Floats = NDArray[np.float64]
Codes = NDArray[np.intp]


@dataclass(frozen=True)
class RuleScores:
    """How one rule did on a table.

    Attributes:
        name: The rule's name.
        conclusion: Its conclusion, as text.
        matched: The rows that meet its condition.
        coverage: How many of those also meet its conclusion.
        support: The share of all rows that it covers.
        confidence: `coverage` as a share of `matched`.
        lift: Its confidence over the share of its class in all rows.
        decided: The rows whose value it gave.
        correct: How many of those were right.
        mae: For a number, the mean absolute error on those rows.

    Example:
        >>> import polars as pl
        >>> from ruleengine import load
        >>> from ruleengine.evaluate import evaluate
        >>> first = evaluate(load("rulesets/jugar.rules"), pl.read_csv("rulesets/jugar.csv")).rules[0]
        >>> first.name, first.decided, first.correct
        ('bochorno', 3, 3)
    """

    name: str
    conclusion: str
    matched: int
    coverage: int | None
    support: float
    confidence: float
    lift: float
    decided: int
    correct: int | None
    mae: float


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Scores:
    """`rows` have a label and `unlabelled` have none. `undecided` are those of `rows` that got no value."""

    target: str
    rows: int
    undecided: int
    unlabelled: int = 0
    rules: tuple[RuleScores, ...] = ()
    notes: tuple[str, ...] = ()
    # The scores of a rule that mean nothing for this kind of target.
    _UNUSED: ClassVar[tuple[str, ...]]

    def summary(self) -> dict[str, float]:
        raise NotImplementedError

    def _details(self) -> dict[str, Any]:
        return {}

    def rule_records(self) -> list[dict[str, Any]]:
        """A dictionary of scores for each rule.

        Example:
            >>> import polars as pl
            >>> from ruleengine import load
            >>> from ruleengine.evaluate import evaluate
            >>> scores = evaluate(load("rulesets/jugar.rules"), pl.read_csv("rulesets/jugar.csv"))
            >>> scores.rule_records()[0]["name"]
            'bochorno'
        """
        return [
            {name: value for name, value in asdict(rule).items() if name not in self._UNUSED}
            for rule in self.rules
        ]

    def to_dict(self) -> dict[str, Any]:
        """Everything as JSON can hold it, with None for NaN.

        Example:
            >>> import polars as pl
            >>> from ruleengine import load
            >>> from ruleengine.evaluate import evaluate
            >>> scores = evaluate(load("rulesets/jugar.rules"), pl.read_csv("rulesets/jugar.csv"))
            >>> scores.to_dict()["correct"]
            14
        """
        counts = {
            "target": self.target,
            "rows": self.rows,
            "undecided": self.undecided,
            "unlabelled": self.unlabelled,
        }
        rules = {"rules": self.rule_records()} if self.rules else {}
        plain = plain_value(counts | self.summary() | self._details() | rules)
        assert isinstance(plain, dict)
        return plain

    def heading(self, remark: str) -> str:
        """The first line of a report.

        :meta private:
        """
        unlabelled = f"; {self.unlabelled:,} more with no label, left out" if self.unlabelled else ""
        return msg(
            "{target}: {rows}{remark}{unlabelled}",
            target=printable(self.target),
            rows=rows_text(self.rows),
            remark=remark,
            unlabelled=unlabelled,
        )

    def _report(self, remark: str, on_undecided: str, *tables: str) -> str:
        opening = self.heading(f"{remark}, {self.undecided:,} undecided") + "\n"
        parts = [
            opening + f"{on_undecided}\n" * bool(self.undecided),
            records_text([self.summary()]),
            *tables,
        ]
        if self.rules:
            parts.append(records_text(self.rule_records()))
        return "\n".join(parts).rstrip("\n")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class NumberScores(Scores):
    """Scores for a numeric target. The errors are those of the rows that got a value.

    Attributes:
        target: The attribute that was scored.
        rows: The number of rows with a label.
        undecided: How many of those got no value.
        unlabelled: The number of rows with no label.
        rules: A `RuleScores` for each rule.
        notes: Remarks on the data.
        mae: The mean absolute error.
        rmse: The root mean squared error.
        r2: The share of the variance that is explained.

    Example:
        >>> import polars as pl
        >>> from ruleengine import parse
        >>> from ruleengine.evaluate import evaluate
        >>> evaluate(parse("ALWAYS price = 2 * size"), pl.DataFrame({"size": [1, 2], "price": [2.5, 3.5]})).mae
        0.5
    """

    mae: float
    rmse: float
    r2: float
    _UNUSED = ("confidence", "lift", "coverage", "correct")

    def summary(self) -> dict[str, float]:
        """The scores by name.

        Example:
            >>> import polars as pl
            >>> from ruleengine import parse
            >>> from ruleengine.evaluate import evaluate
            >>> evaluate(parse("ALWAYS price = 2 * size"), pl.DataFrame({"size": [1, 2], "price": [2.5, 3.5]})).summary()
            {'mae': 0.5, 'rmse': 0.5, 'r2': 0.0}
        """
        return {"mae": self.mae, "rmse": self.rmse, "r2": self.r2}

    def __repr__(self) -> str:
        return self._report(
            "", f"errors are over the {rows_text(self.rows - self.undecided)} that got a value"
        )


def score_numbers(target: str, truth: Floats, predicted: Floats) -> NumberScores:
    """NaN stands for no prediction."""
    decided = ~np.isnan(predicted)
    mae = rmse = r2 = math.nan
    if decided.any():
        errors = predicted[decided] - truth[decided]
        mae, rmse = float(np.abs(errors).mean()), math.sqrt((errors**2).mean())
        r2 = 1 - rmse**2 / float(truth[decided].var()) if np.ptp(truth[decided]) else math.nan
    return NumberScores(
        target=target, rows=len(truth), undecided=int((~decided).sum()), mae=mae, rmse=rmse, r2=r2
    )
