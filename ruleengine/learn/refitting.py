"""Renews the weights, points and figures of a ruleset from a table, and keeps its conditions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ruleengine.data.encode import build_table
from ruleengine.data.frames import to_polars
from ruleengine.data.names import find_column
from ruleengine.engine.engine import Engine
from ruleengine.engine.table.inspection import Inspection
from ruleengine.forks import fork_safe
from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import join_messages, msg
from ruleengine.language.values import Kind
from ruleengine.learn.figures import concluded_classes, recounted
from ruleengine.learn.problem import Problem, is_quantity, pose_table
from ruleengine.learn.regression.refitting import refit_numbers
from ruleengine.learn.reweighing import with_points, with_weights
from ruleengine.plan.classes import classes_of, stated_probabilities
from ruleengine.plan.model import Attribute, Plan, Step


@fork_safe
def refit(
    rules: ast.RuleSet,
    data: Any,
    target: str | None = None,
    *,
    weight: str | None = None,
    numeric: bool | None = None,
) -> ast.RuleSet:
    """The rules with the same conditions, and their weights, points, coefficients and figures fitted to new rows.

    A cut-off stays where it is.

    Args:
        rules: Rules that were learned, edited or written by hand.
        data: A data frame.
        target: The column of labels; by default, the last that the rules conclude.
        weight: A column of row weights.
        numeric: Whether a target of numbers is a quantity, or names classes. By default its values decide.

    Example:
        >>> import polars as pl
        >>> from ruleengine import parse
        >>> from ruleengine.learn import refit
        >>> rows = pl.DataFrame({"age": [20, 22, 40], "risk": ["high", "low", "low"]})
        >>> "confidence = 0.5" in str(refit(parse("IF age < 25 THEN risk IS high DEFAULT risk IS low"), rows))
        True
    """
    engine, frame = Engine(rules), to_polars(data)
    column, step = labelled_step(engine.plan, frame.columns, target)
    concluded = [name for name in frame.columns if engine.plan.find(name) in engine.plan.concluded]
    read = [name for name in engine.column_kinds(frame.columns) if name not in concluded]
    weights = [] if weight is None else [find_column(frame.columns, weight)]
    others = read or [name for name in frame.columns if name not in concluded][:1]
    table = build_table(frame.select(*dict.fromkeys([*others, *weights, column])))
    if numeric is None:
        is_estimated = not classes_of(step) or (
            not step.attribute.listed and is_quantity(table.column(column))
        )
        numeric = step.attribute.kind is Kind.NUMBER and is_estimated
    problem = replace(pose_table(table, column, numeric, weight), target=step.attribute.name)
    if problem.numeric:
        return refit_numbers(rules, problem)
    if max(concluded_classes(rules, problem)) < 0:
        raise RuleError(msg("the rules conclude none of the values in the column {column}", column=column))
    return _refit_classes(engine, step, problem)


def labelled_step(plan: Plan, columns: Sequence[str], target: str | None) -> tuple[str, Step]:
    """The column of labels, and the step that concludes it."""
    steps = {
        step.attribute: step for step in plan.steps if isinstance(step, Step) and not step.attribute.is_list
    }
    named = columns if target is None else [find_column(columns, target)]
    found = [(name, steps[own]) for name in named if (own := plan.find(name)) and own in steps]
    if not found:
        names = join_messages(msg(" or "), [attribute.name for attribute in list(steps)[:12]]) or msg(
            "nothing that can be fitted"
        )
        problem = (
            msg("the table has no column of labels")
            if target is None
            else msg("no rule concludes {target}", target=target)
        )
        raise RuleError(problem, hint=msg("the rules conclude {names}", names=names))
    # A file that `run` wrote also has columns for the steps on the way.
    return max(reversed(found), key=lambda entry: not entry[1].attribute.read)


def _refit_classes(engine: Engine, step: Step, problem: Problem) -> ast.RuleSet:
    """Refits the learned rules on the rows that none of the author's rules decides."""
    rules, plan = engine.rules, engine.plan
    run = engine.inspect_table(problem.table.to_polars(), probabilities=False)
    model = _estimating(plan, step)
    if model is step:
        lowest = min((branch.priority for branch in step.ordinary), default=0)
        kept = [b.rule for b in step.ordinary if step.strategy is ast.Strategy.VOTE and b.priority > lowest]
    else:
        estimates = {model.attribute.slot, *stated_probabilities(plan, step).values()}
        first = next((n for n, b in enumerate(step.ordinary) if _reaches(plan, b.reads, estimates)), 0)
        kept = [branch.rule for branch in step.ordinary[:first]]
    rows = ~np.isin(run.winner(problem.target), kept) & ~run.undecided(problem.target)
    if not rows.any():
        raise RuleError(
            msg("the rules decide no row of this table by their weights"),
            hint=msg("check it for blank columns"),
        )
    rest = replace(problem.take(rows), target=model.attribute.name)
    if model.strategy is ast.Strategy.SUM:
        rules = with_points(rules, _held(run, model, rows, kept), rest, *_scale(engine, step, model, problem))
    elif model.strategy is ast.Strategy.VOTE:
        rules = with_weights(rules, _held(run, model, rows, kept), rest)
    if model is not step and model.strategy is not ast.Strategy.SUM:
        rules = recounted(rules, rest)
    return recounted(rules, problem, left_alone=kept)


def _estimating(plan: Plan, step: Step) -> Step:
    """The step whose sum or classes the target's stated probabilities come from; else the target's own."""
    steps = {each.attribute.slot: each for each in plan.steps if isinstance(each, Step)}
    for slot in stated_probabilities(plan, step).values():
        for branch in steps[slot].branches:
            for node in ast.walk(branch.conclusion.value):
                source = plan.find(node.name) if isinstance(node, ast.Attribute) else None
                if source and source.slot in steps:
                    return steps[source.slot]
    return step


def _reaches(plan: Plan, reads: Sequence[int], slots: set[int]) -> bool:
    waiting = list(reads)
    for slot in waiting:
        steps = (step for step in plan.steps if plan.slots[slot] in step.attributes)
        waiting += {read for step in steps for branch in step.branches for read in branch.reads} - {*waiting}
    return not slots.isdisjoint(waiting)


def _held(
    run: Inspection, step: Step, rows: NDArray[np.bool_], kept: list[int]
) -> dict[int, NDArray[np.bool_]]:
    return {
        rule: run.held(rule)[rows] for rule in sorted({branch.rule for branch in step.ordinary} - {*kept})
    }


def _scale(engine: Engine, step: Step, points: Step, problem: Problem) -> tuple[int, float, float]:
    """The class whose probability a scorecard states, and its log-odds at 0 points and for each point."""
    plan = engine.plan
    value, slot = next(iter(stated_probabilities(plan, step).items()))
    stated: Attribute = plan.slots[slot]
    label = problem.class_named(value)
    run = engine.run_table(problem.table.to_polars()).select(points.attribute.name, stated.name).drop_nulls()
    totals, probabilities = run.unique().to_numpy().astype(np.float64).T
    usable = (probabilities > 1e-9) & (probabilities < 1 - 1e-9)
    odds = np.log(probabilities[usable] / (1 - probabilities[usable]))
    if label is not None and len(problem.classes) == 2 and len(odds) > 1:
        slope, at_zero = np.polyfit(totals[usable], odds, 1)
        if slope and np.allclose(at_zero + slope * totals[usable], odds, atol=1e-4):
            return label, float(at_zero), float(slope)
    raise RuleError(
        msg("{attribute} cannot be fitted to this table", attribute=points.attribute.name),
        hint=msg(
            "it needs rows of two classes with different points, and each point must change the "
            "log-odds alike"
        ),
    )
