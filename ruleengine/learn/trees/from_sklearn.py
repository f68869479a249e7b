"""A fitted scikit-learn tree as rules that predict exactly what it does."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from ruleengine.data.table import Column, Table
from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.values import Kind, Language, fold, trim
from ruleengine.learn.declarations import declare
from ruleengine.learn.figures import class_figures, number_figures
from ruleengine.learn.problem import Problem
from ruleengine.learn.targets import encode_labels
from ruleengine.learn.trees.paths import Path, Span, conditions_of, extended, writer


def from_tree(
    tree: Any, feature_names: Iterable[str] | None = None, target: str = "clase", *, language: Language = "es"
) -> ast.RuleSet:
    """A rule for each leaf of a fitted scikit-learn classification or regression tree.

    Inputs are named by `feature_names`, else as the tree's were, else `x0`, `x1`, …
    """
    nodes = getattr(tree, "tree_", None)
    if not hasattr(nodes, "children_left"):
        raise RuleError(
            f"from_tree needs a fitted scikit-learn tree, and this {type(tree).__name__} is not one",
            hint="fit a DecisionTreeClassifier or a DecisionTreeRegressor; for a forest, see estimators_",
        )
    if tree.n_outputs_ != 1:
        raise RuleError(f"the tree has {tree.n_outputs_} targets", hint="fit one tree for each target")
    if language not in ("es", "en"):
        raise RuleError(f"language must be es or en, not {language!r}")
    names = _input_names(tree, feature_names, target)
    labels, classes, class_of = (
        encode_labels(tree.classes_, declared=True) if is_classifier(tree) else ((), (), ())
    )
    if len(labels) != len(class_of):
        raise RuleError(
            "the tree has a blank class, or two that differ only in spaces", hint="clean the labels"
        )
    table = Table(tuple(Column(name, Kind.NUMBER, np.empty(0)) for name in names), 0)
    problem = Problem(table, trim(target), np.empty(0), classes, np.empty(0))
    rules = _leaf_rules(tree.tree_, problem)
    return ast.RuleSet(
        tuple(rules), tuple(declare(rules, (ast.RoleDeclaration(ast.Role.OPTIONAL),), problem)), language
    )


def _input_names(tree: Any, feature_names: Iterable[str] | None, target: str) -> list[str]:
    if feature_names is None:
        feature_names = getattr(tree, "feature_names_in_", (f"x{n}" for n in range(tree.n_features_in_)))
    names = [trim(str(name)) for name in feature_names]
    if len(names) != tree.n_features_in_:
        raise RuleError(f"the tree has {tree.n_features_in_} inputs, but feature_names has {len(names)}")
    if not all((*names, target.strip())):
        raise RuleError("an input or the target has a blank name")
    name, times = Counter(names).most_common(1)[0]
    if times > 1:
        raise RuleError(f"more than one input is named {name}")
    if fold(target) in map(fold, names):
        raise RuleError(f"the target {target} is named like an input", hint="give another name as target")
    return names


def _leaf_rules(nodes: Any, problem: Problem) -> list[ast.Rule]:
    lefts, rights, features = (
        nodes.children_left.tolist(),
        nodes.children_right.tolist(),
        nodes.feature.tolist(),
    )
    cuts, unknown_left = _float64_cuts(nodes.threshold), nodes.missing_go_to_left.astype(bool).tolist()
    weights, values = nodes.weighted_n_node_samples.tolist(), nodes.value[:, 0]
    outcomes = (values[:, 0] if problem.numeric else values.argmax(axis=1)).tolist()
    purity = values.max(axis=1).tolist()
    write = writer(problem.conditions)
    rules = []
    waiting: list[tuple[int, Path]] = [(0, {})]
    while waiting:
        node, path = waiting.pop()
        if lefts[node] >= 0:
            above, below = (
                Span(low=cuts[node], unknown=not unknown_left[node]),
                Span(high=cuts[node], unknown=unknown_left[node]),
            )
            waiting.append((rights[node], extended(path, features[node], above, write)))
            waiting.append((lefts[node], extended(path, features[node], below, write)))
            continue
        if problem.numeric:
            figures = number_figures(weights[node], weights[0])
        else:
            figures = class_figures(weights[node], weights[node] * purity[node], weights[0])
        rules.append(problem.rule(conditions_of(path), outcomes[node], figures))
    return rules


def _float64_cuts(thresholds: Any) -> list[float]:
    """The largest inputs that pass each threshold once the tree has rounded them to float32."""
    nearest = thresholds.astype(np.float32)
    passing = np.where(nearest > thresholds, np.nextafter(nearest, np.float32(-math.inf)), nearest)
    middle = (passing.astype(np.float64) + np.nextafter(passing, np.float32(math.inf))) / 2
    cuts: list[float] = np.where(
        middle.astype(np.float32) == passing, middle, np.nextafter(middle, -math.inf)
    ).tolist()
    return cuts
