"""A quick score for rules just learned: that of the same learner on rows that it did not see."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ruleengine import progress
from ruleengine.data.cells import cell_text
from ruleengine.data.folds import splits, target_folds
from ruleengine.data.records import printable
from ruleengine.evaluate.class_scores import MOST_CLASSES, ClassScores, Probabilities, score_classes
from ruleengine.evaluate.scores import score_numbers
from ruleengine.language.messages import msg
from ruleengine.language.values import shown
from ruleengine.learn import steps
from ruleengine.learn.learner import Learner
from ruleengine.learn.prediction import Predictor
from ruleengine.learn.problem import Problem

FOLDS = 5
# Folds are tried until this many rows are scored.
ENOUGH_ROWS = 3000
FEWEST_ROWS = 10
MOST_LISTED_CLASSES = 10


def held_out_report(learner: Learner, problem: Problem) -> list[str]:
    """Lines that give the score beside the baseline's, and each class's recall."""
    if len(problem.y) < FEWEST_ROWS:
        return [msg("too few rows for a held-out score")]
    if len(problem.classes) > MOST_CLASSES:
        return [msg("too many classes for a held-out score")]
    truths, probabilities, guesses = [], [], []
    answers: list[NDArray[Any]] = []
    with steps.hushed(), progress.task(msg("Scoring on held-out rows")) as advance:
        for training, held_out in splits(target_folds(problem.y, problem.numeric, FOLDS, 1)):
            seen, frame = problem.take(training), problem.table.take(held_out).to_polars()
            with progress.shown_by(None):
                predictor = Predictor.of(learner.learn(seen), seen)
            truths.append(problem.y[held_out])
            answers.append(predictor.numbers(frame) if problem.numeric else predictor.positions(frame))
            probabilities += [] if problem.numeric else [predictor.probabilities(frame)]
            guesses.append(np.full(frame.height, seen.y.mean()))
            advance(1)
            if sum(map(len, truths)) >= ENOUGH_ROWS:
                break
    truth, answer = np.concatenate(truths), np.concatenate(answers)
    opening = msg("on {count:,} held-out rows:", count=len(truth))
    if problem.numeric:
        ours, mean = (score_numbers(problem.target, truth, own) for own in (answer, np.concatenate(guesses)))
        return [
            msg(
                "{opening} MAE {mae:.4g} (always the mean: {baseline:.4g}), R² {r2:.3f}",
                opening=opening,
                mae=ours.mae,
                baseline=mean.mae,
                r2=ours.r2,
            )
        ]
    labels = [shown(None, value.value) for value in problem.classes]
    by_row = Probabilities(np.concatenate(probabilities), np.arange(len(truth)))
    return _class_lines(opening, score_classes(problem.target, labels, truth.astype(np.intp), answer, by_row))


def _class_lines(opening: str, scores: ClassScores) -> list[str]:
    names, rows = [printable(cell_text(label)) for label in scores.classes], scores.class_rows.tolist()
    commonest = int(np.argmax(rows))
    area = msg(", ROC area {roc_area:.3f}", roc_area=scores.roc_area) if np.count_nonzero(rows) > 1 else ""
    baseline = msg(
        "always {label}: {share}", label=names[commonest], share=_percent(rows[commonest], scores.rows)
    )
    lines = [
        msg(
            "{opening} accuracy {accuracy} ({baseline}){area}",
            opening=opening,
            accuracy=_percent(scores.correct, scores.rows),
            baseline=baseline,
            area=area,
        )
    ]
    worst_first = [at for at in np.argsort(scores.recall, kind="stable").tolist() if rows[at]]
    for at in worst_first[:MOST_LISTED_CLASSES]:
        found = int(scores.confusion[at, at])
        lines.append(
            msg(
                "  recall of {label}: {recall} ({found:,} of {rows:,})",
                label=names[at],
                recall=_percent(found, rows[at]),
                found=found,
                rows=rows[at],
            )
        )
    if more := len(worst_first[MOST_LISTED_CLASSES:]):
        lines.append(msg("  and {more} more, none of them lower", more=more))
    return lines


def _percent(part: int, whole: int) -> str:
    return f"{min(round(100 * part / whole, 1), 100 if part == whole else 99.9):g}%"
