"""Learns rules from an uploaded table, and scores any draft on the rows that the learner did not see."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from ruleengine.data.cells import plain_value
from ruleengine.data.encode import build_table
from ruleengine.data.folds import stratified_folds
from ruleengine.data.read import Loaded, open_reader, read_frame
from ruleengine.data.source import Upload
from ruleengine.engine.engine import Engine
from ruleengine.engine.faults import RowError
from ruleengine.evaluate import ClassScores, evaluate
from ruleengine.evaluate.labels import concluded_attribute, without_answers
from ruleengine.evaluate.rulesets import Run
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.learn.problem import is_quantity, pose_table
from ruleengine.plan.model import Attribute
from ruleengine.serve.live import Served
from ruleengine.serve.queries import FileQuery, rules_for
from ruleengine.serve.reading import Reading, refuse_large_table, sheet_names, with_options

# One row in this many is held out.
FOLDS = 4
FEWEST_ROWS = 8
MOST_CLASSES = 100
MOST_POINTS = 300


class _Split(NamedTuple):
    """The numbers, from 0, of the rows that have a target. The same file and target always split alike."""

    loaded: Loaded
    numeric: bool
    training: pl.Series
    held_out: pl.Series


def _load(query: FileQuery, upload: Upload) -> Loaded:
    def load(reading: Reading) -> Loaded:
        # A packed file can hold far more than fits in memory, so its rows are counted first.
        rows = 0
        for chunk in open_reader(upload, reading.options, {}).document.chunks():
            rows += chunk.cells.height
            refuse_large_table(rows, chunk.cells.width, msg("learn from it with ruleengine learn"))
        return read_frame(upload, reading.options)

    return with_options(upload, query, load)


def _split(query: FileQuery, upload: Upload) -> _Split:
    loaded, target = _load(query, upload), query.target
    if target not in loaded.frame:
        raise RuleError(msg("the table has no column {name}", name=target))
    loaded = loaded.with_classes_in(target)
    loaded.refuse_stray_words([target])
    column = build_table(loaded.frame.select(target)).columns[0]
    rows = np.flatnonzero(column.values >= 0 if column.nominal else np.isfinite(column.values))
    if len(rows) < FEWEST_ROWS:
        raise RuleError(
            msg("learning takes {count} rows that have a value for {name}", count=FEWEST_ROWS, name=target)
        )
    numeric, values = is_quantity(column, in_doubt=True), column.values[rows]
    if numeric:
        strata = values.argsort(kind="stable").argsort() // FOLDS
    else:
        classes, strata = np.unique(values, return_inverse=True)
        if len(classes) > MOST_CLASSES:
            raise RuleError(
                msg("{name} has too many different values to tell apart", name=target),
                hint=msg("choose a column of classes or of amounts"),
            )
    held = stratified_folds(strata, FOLDS, 1) == 0
    return _Split(loaded, numeric, pl.Series(rows[~held]), pl.Series(rows[held]))


def columns(served: Served, query: FileQuery, upload: Upload) -> dict[str, Any]:
    loaded = _load(query, upload)
    names = loaded.frame.columns
    return {
        "columns": names,
        "target": loaded.reader.document.target or names[-1],
        "rows": loaded.frame.height,
        "notes": loaded.notes,
        "sheets": sheet_names(upload),
    }


def learn(served: Served, query: FileQuery, upload: Upload) -> dict[str, Any]:
    from ruleengine.learn.registry import make_learner
    from ruleengine.learn.review import column_notes

    split, target = _split(query, upload), query.target
    frame = split.loaded.frame[split.training].drop({*query.ignored} - {target}, strict=False)
    table = build_table(frame)
    problem = pose_table(table, target, split.numeric)
    rules = make_learner("auto", language=query.lang or "es", max_rules=query.most_rules).learn(problem)
    return {"text": str(rules), "notes": [*table.notes, *column_notes(problem)]}


def score(served: Served, query: FileQuery, upload: Upload) -> dict[str, Any]:
    """`score` is the accuracy or the mean error, and `baseline` that of always giving the usual value."""
    split, target, engine = _split(query, upload), query.target, rules_for(query, served).engine
    frame = split.loaded.frame

    def scored(rows: pl.Series) -> Any:
        try:
            return evaluate(engine.rules, frame[rows], target, conclusion=target, numeric=split.numeric)
        except RowError as error:
            raise RuleError(
                error.reason, place=split.loaded.place(rows[error.row]), hint=error.hint
            ) from None

    held, seen = scored(split.held_out), scored(split.training)
    answer = {
        "numeric": split.numeric,
        "rows": held.rows,
        "seen_rows": seen.rows,
        "undecided": held.undecided,
    }
    if isinstance(held, ClassScores):
        usual, rows = seen.classes[int(seen.class_rows.argmax())], held.class_rows.tolist()
        classes = [
            {"name": name, "rows": count, "found": found}
            for name, count, found in zip(held.classes, rows, held.confusion.diagonal().tolist(), strict=True)
            if count
        ]
        baseline = sum(each["rows"] for each in classes if each["name"] == usual) / held.rows
        figures = {"score": held.accuracy, "seen": seen.accuracy, "usual": usual, "classes": classes}
    else:
        truth = frame[target].cast(pl.Float64)
        usual = truth.gather(split.training).to_numpy().mean()
        baseline = np.abs(truth.gather(split.held_out).to_numpy() - usual).mean()
        sample = split.held_out.gather_every(-(-len(split.held_out) // MOST_POINTS))
        estimates = Run(engine, *_inputs(engine, frame[sample], target)).values
        points = pl.DataFrame({"real": truth.gather(sample), "estimated": estimates}).drop_nulls().rows()
        figures = {"score": held.mae, "seen": seen.mae, "usual": usual, "points": points}
    return {name: plain_value(value) for name, value in (answer | figures | {"baseline": baseline}).items()}


def _inputs(engine: Engine, frame: pl.DataFrame, target: str) -> tuple[pl.DataFrame, Attribute]:
    attribute = concluded_attribute(engine.plan, target)
    return without_answers(engine.plan, frame, attribute, target)[0], attribute


TOPICS: dict[str, Callable[[Served, FileQuery, Upload], dict[str, Any]]] = {
    "columns": columns,
    "learn": learn,
    "score": score,
}
