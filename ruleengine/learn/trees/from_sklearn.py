"""A fitted scikit-learn tree, forest or boosted model as rules that predict exactly what it does."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn import ensemble
from sklearn.base import is_classifier
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.utils import get_tags

from ruleengine.data.table import Column, Table
from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.language.values import Kind, Language, fold, plain_number, shown, trim
from ruleengine.learn.declarations import declare
from ruleengine.learn.figures import class_figures, number_figures
from ruleengine.learn.problem import Problem
from ruleengine.learn.targets import encode_labels
from ruleengine.learn.trees.paths import writer
from ruleengine.learn.trees.sklearn_leaves import histogram_leaves, tree_leaves
from ruleengine.plan.classes import probability_label

_FORESTS = (
    *(ensemble.RandomForestClassifier, ensemble.RandomForestRegressor),
    *(ensemble.ExtraTreesClassifier, ensemble.ExtraTreesRegressor),
)
_BOOSTED = (ensemble.GradientBoostingClassifier, ensemble.GradientBoostingRegressor)
_HISTOGRAM = (ensemble.HistGradientBoostingClassifier, ensemble.HistGradientBoostingRegressor)
# A forest gives each of its trees a seed drawn below 2**31, and people choose small ones.
_LARGEST_CHOSEN_SEED = 2**17

# A tree's leaves, each with its conditions and what it adds.
_Addends = list[tuple[list[ast.Condition], float]]


def from_tree(
    tree: Any,
    feature_names: Iterable[str] | None = None,
    target: str = "clase",
    *,
    language: Language = "es",
    member: int | None = None,
) -> ast.RuleSet:
    """A rule for each leaf of a fitted scikit-learn tree, forest or boosted model.

    Args:
        tree: The fitted model.
        feature_names: The inputs' names. By default, those that the model was fitted with, else `x0`, `x1` and so on.
        target: The name of the attribute that the rules conclude.
        language: The language of the keywords, "es" or "en".
        member: The position of one tree of a forest, to take it alone.

    Example:
        >>> from ruleengine import Engine
        >>> from ruleengine.learn import from_tree
        >>> from sklearn.tree import DecisionTreeClassifier
        >>> tree = DecisionTreeClassifier().fit([[20], [40]], ["high", "low"])
        >>> Engine(from_tree(tree, ["age"], "risk")).run({"age": 22}).conclusions
        {'risk': 'high'}
    """
    _check_model(tree, member)
    if language not in ("es", "en"):
        raise RuleError(msg("language must be es or en, not {language}", language=repr(language)))
    converter = _Converter(tree, _input_names(tree, feature_names, target), trim(target))
    draft = converter.ruleset(member)
    own = (*draft.declarations, *[ast.RoleDeclaration(ast.Role.OPTIONAL)] * converter.takes_gaps)
    return ast.RuleSet(draft.rules, tuple(declare(draft.rules, own, converter.problem)), language)


def _check_model(model: Any, member: int | None) -> None:
    is_ensemble = isinstance(model, (*_FORESTS, *_BOOSTED, *_HISTOGRAM)) or (
        isinstance(model, ensemble.AdaBoostClassifier)
        and hasattr(getattr(model, "estimators_", [0])[0], "tree_")
    )
    is_tree = hasattr(getattr(model, "tree_", None), "children_left")
    if not (is_tree or (is_ensemble and hasattr(model, "n_features_in_"))):
        raise RuleError(
            msg(
                "from_tree needs a fitted scikit-learn tree, forest or boosted model, and this {name} "
                "is not one",
                name=type(model).__name__,
            ),
            hint=msg("distil(model, X) gives rules that come close to any fitted model"),
        )
    if getattr(model, "n_outputs_", 1) != 1:
        raise RuleError(
            msg("the tree has {n_outputs} targets", n_outputs=model.n_outputs_),
            hint=msg("fit one tree for each target"),
        )
    if is_tree and _has_numbered_classes(model):
        raise RuleError(
            msg(
                "this tree seems to come from a forest, which alone knows its classes and the names of "
                "its inputs"
            ),
            hint=msg(
                "write from_tree(forest, member=0); or, for a tree of your own, fit it on integer labels"
            ),
        )
    if member is not None and not (isinstance(model, _FORESTS) and member in range(len(model.estimators_))):
        raise RuleError(
            msg("this {name} has no member {member}", name=type(model).__name__, member=repr(member)),
            hint=msg("a forest's count from 0"),
        )


def _has_numbered_classes(tree: Any) -> bool:
    """Whether a tree looks like a forest's, which sees the classes as 0.0, 1.0, …"""
    return bool(
        is_classifier(tree)
        and tree.classes_.dtype.kind == "f"
        and (tree.classes_ == np.arange(len(tree.classes_))).all()
        and not hasattr(tree, "feature_names_in_")
        and isinstance(tree.random_state, int)
        and tree.random_state > _LARGEST_CHOSEN_SEED
    )


def _input_names(tree: Any, feature_names: Iterable[str] | None, target: str) -> list[str]:
    if feature_names is None:
        feature_names = getattr(tree, "feature_names_in_", (f"x{n}" for n in range(tree.n_features_in_)))
    names = [trim(str(name)) for name in feature_names]
    if len(names) != tree.n_features_in_:
        raise RuleError(
            msg(
                "the tree has {n_features_in} inputs, but feature_names has {count}",
                n_features_in=tree.n_features_in_,
                count=len(names),
            )
        )
    if not all((*names, target.strip())):
        raise RuleError(msg("an input or the target has a blank name"))
    name, times = Counter(names).most_common(1)[0]
    if times > 1:
        raise RuleError(msg("more than one input is named {name}", name=name))
    if fold(target) in map(fold, names):
        raise RuleError(
            msg("the target {target} is named like an input", target=target),
            hint=msg("give another name as target"),
        )
    return names


class _Converter:
    def __init__(self, model: Any, names: Sequence[str], target: str) -> None:
        labels, classes, class_of = (
            encode_labels(model.classes_, declared=True) if is_classifier(model) else ((), (), ())
        )
        if len(labels) != len(class_of):
            raise RuleError(
                msg("the tree has a blank class, or two that differ only in spaces"),
                hint=msg("clean the labels"),
            )
        self._model, self._categories = model, _categories(model)
        columns = (
            Column(name, Kind.TEXT, np.empty(0, np.int32), self._categories[position])
            if position in self._categories
            else Column(name, Kind.NUMBER, np.empty(0))
            for position, name in enumerate(names)
        )
        self.problem = Problem(Table(tuple(columns), 0), target, np.empty(0), classes, np.empty(0))
        self.takes_gaps = hasattr(model, "tree_") or bool(get_tags(model).input_tags.allow_nan)
        self._write = writer(self.problem.conditions)

    def ruleset(self, member: int | None) -> ast.RuleSet:
        model = self._model
        if hasattr(model, "tree_") or member is not None:
            return ast.RuleSet(
                tuple(self._one_tree((model if member is None else model.estimators_[member]).tree_))
            )
        if isinstance(model, _FORESTS):
            if self.problem.classes:
                return self._mean_shares()
            return self._sum(self._addends(tree, tree.tree_.value[:, 0, 0] / len(model)) for tree in model)
        if isinstance(model, ensemble.AdaBoostClassifier):
            return self._votes(self._adaptive_votes())
        stages = self._histogram_stages() if isinstance(model, _HISTOGRAM) else self._gradient_stages()
        if not self.problem.classes:
            return self._sum((stage[0] for stage in stages), as_logarithm=model.loss in ("poisson", "gamma"))
        return self._votes(_as_votes(stages))

    def _one_tree(self, nodes: Any) -> Iterator[ast.Rule]:
        weights, values = nodes.weighted_n_node_samples.tolist(), nodes.value[:, 0]
        outcomes = (values[:, 0] if self.problem.numeric else values.argmax(axis=1)).tolist()
        purity = values.max(axis=1).tolist()
        for tests, node in tree_leaves(nodes, self._write, self.takes_gaps):
            if self.problem.numeric:
                figures = number_figures(weights[node], weights[0])
            else:
                figures = class_figures(weights[node], weights[node] * purity[node], weights[0])
            yield self.problem.rule(tests, outcomes[node], figures)

    def _addends(self, tree: Any, values: Any) -> _Addends:
        return [
            (tests, values.item(node))
            for tests, node in tree_leaves(tree.tree_, self._write, self.takes_gaps)
        ]

    def _always(self, tests: list[ast.Condition], outcome: float | ast.Expression) -> ast.Rule:
        return replace(self.problem.rule(tests, outcome), default=False)

    def _mean_shares(self) -> ast.RuleSet:
        """Each leaf adds to the classes' probabilities, and the likeliest class wins; the first, in a tie."""
        problem, forest = self.problem, self._model
        labels = (shown(None, value.value) for value in problem.classes)
        probabilities = [ast.Attribute(probability_label(problem.target, label)) for label in labels]
        rules = []
        seen: set[ast.Attribute] = set()
        for tree in forest:
            shares = (tree.tree_.value[:, 0] / len(forest)).tolist()
            for tests, node in tree_leaves(tree.tree_, self._write, self.takes_gaps):
                own = [
                    (probability, share)
                    for probability, share in zip(probabilities, shares[node], strict=True)
                    if share
                ]
                added = tuple(
                    ast.Conclusion(probability, ast.Number(share), "=") for probability, share in own
                )
                rules.append(replace(self._always(tests, 0), conclusions=added))
                seen.update(dict(own))
        rules += [
            ast.Rule(None, (ast.Conclusion(one, ast.Number(0.0), "="),))
            for one in probabilities
            if one not in seen
        ]
        for code, probability in enumerate(probabilities):
            rules.append(
                problem.rule(
                    [ast.Compare(probability, ">=", other) for other in probabilities[code + 1 :]], code
                )
            )
        return ast.RuleSet(
            tuple(rules),
            (
                ast.StrategyDeclaration(ast.Strategy.ORDER),
                ast.StrategyDeclaration(ast.Strategy.SUM, tuple(probabilities)),
                ast.RoleDeclaration(ast.Role.CALCULATED, tuple(probabilities)),
            ),
        )

    def _gradient_stages(self) -> list[list[_Addends]]:
        """The starting scores and then each round's trees, with one for each score."""
        model = self._model
        if not (model.init_ == "zero" or isinstance(model.init_, DummyClassifier | DummyRegressor)):
            raise RuleError(
                msg("this model starts from another model, which is no tree"),
                hint=msg("fit it without init="),
            )
        # Exponential loss works on half the log odds.
        scale = 2.0 if model.loss == "exponential" else 1.0
        start = model._raw_predict_init(np.zeros((1, model.n_features_in_), np.float32))[0] * scale
        rounds = (
            [self._addends(tree, tree.tree_.value[:, 0, 0] * model.learning_rate * scale) for tree in trees]
            for trees in model.estimators_
        )
        return [[[([], score)] for score in start.tolist()], *rounds]

    def _histogram_stages(self) -> list[list[_Addends]]:
        model, positions = self._model, range(self._model.n_features_in_)
        # Its trees see the categories first.
        inputs = sorted(positions, key=lambda position: position not in self._categories)
        values = [len(self._categories.get(position, ())) for position in positions]
        rounds = (
            [
                [
                    (tests, tree.nodes["value"].item(node))
                    for tests, node in histogram_leaves(tree, self._write, inputs, values)
                ]
                for tree in trees
            ]
            for trees in model._predictors
        )
        return [[[([], score)] for score in model._baseline_prediction[0].tolist()], *rounds]

    def _adaptive_votes(self) -> Iterator[tuple[int, list[ast.Condition], float]]:
        model, count = self._model, len(self.problem.classes)
        # On this scale the votes give AdaBoost's own probabilities.
        weights = model.estimator_weights_ / model.estimator_weights_.sum() * count / max(1, count - 1) ** 2
        for tree, weight in zip(model.estimators_, weights.tolist(), strict=False):
            for tests, code in self._addends(tree, tree.tree_.value[:, 0].argmax(axis=1)):
                yield int(code), tests, weight

    def _sum(self, trees: Iterable[_Addends], as_logarithm: bool = False) -> ast.RuleSet:
        rules = [self._always(tests, value) for leaves in trees for tests, value in leaves]
        declarations: list[ast.Declaration] = [ast.StrategyDeclaration(ast.Strategy.SUM)]
        if as_logarithm:
            target = (ast.Attribute(self.problem.target),)
            rules.append(self._always([], ast.Arithmetic((ast.Number(math.e), *target), ("^",))))
            declarations.append(ast.RoleDeclaration(ast.Role.CALCULATED, target))
        return ast.RuleSet(tuple(rules), tuple(declarations))

    def _votes(self, votes: Iterable[tuple[int, list[ast.Condition], float]]) -> ast.RuleSet:
        """The first rule breaks a tie, so the rules go by class."""
        rules = (
            replace(self._always(tests, code), figures=(("weight", weight),))
            for code, tests, weight in sorted(votes, key=lambda vote: vote[0])
        )
        return ast.RuleSet(tuple(rules), (ast.StrategyDeclaration(ast.Strategy.VOTE),))


def _as_votes(stages: list[list[_Addends]]) -> Iterator[tuple[int, list[ast.Condition], float]]:
    """Scores as votes, none of which is negative. Only the differences between the classes count."""
    if len(stages[0]) == 1:
        yield from ((int(value > 0), tests, abs(value)) for (leaves,) in stages for tests, value in leaves)
        return
    starts = np.zeros(len(stages[0]))
    for stage in stages:
        for code, leaves in enumerate(stage):
            least = min(value for _, value in leaves)
            starts[code] += least
            yield from ((code, tests, value - least) for tests, value in leaves if value > least)
    yield from ((code, [], start) for code, start in enumerate((starts - starts.min()).tolist()))


def _categories(model: Any) -> dict[int, tuple[str, ...]]:
    """The values of each input that histogram boosting takes as categories, in the order of its codes."""
    if getattr(model, "is_categorical_", None) is None:
        return {}
    known = model._preprocessor.named_transformers_["encoder"].categories_
    return {
        position: tuple(
            trim(str(plain_number(value) if isinstance(value, float) else value))
            for value in values.tolist()
            if value is not None and value == value
        )
        for position, values in zip(np.flatnonzero(model.is_categorical_).tolist(), known, strict=True)
    }
