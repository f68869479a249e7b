"""The tree learners and their options, without scikit-learn."""

from __future__ import annotations

from typing import ClassVar

from ruleengine.language import ast
from ruleengine.learn import steps
from ruleengine.learn.learner import LimitedLearner, option, with_options
from ruleengine.learn.problem import Problem
from ruleengine.learn.trees.growing import grow
from ruleengine.learn.trees.leaves import leaf_rules
from ruleengine.learn.trees.model_tree import model_tree_rules
from ruleengine.learn.trees.partial import part_rules
from ruleengine.learn.trees.pruning import prune
from ruleengine.learn.trees.shown_steps import SplitReport
from ruleengine.learn.trees.simplify import simplified_rules
from ruleengine.learn.trees.splitter import Splitter
from ruleengine.learn.trees.tree import Tree, collapse, limit_leaves


class _TreeLearner(LimitedLearner):
    def _leaf_rules(self, tree: Tree, splitter: Splitter, problem: Problem) -> list[ast.Rule]:
        if self.max_rules is not None:
            limit_leaves(tree, self.max_rules)
        # Figures ignore class weights, which the problem's weights already hold.
        return leaf_rules(tree, splitter, problem, counted=self.class_weight is None)


@with_options
class _Pruned(_TreeLearner):
    min_leaf: float = option(2, "the least weight of two branches of a split", low=1)
    confidence: float = option(0.25, "lower values prune more", low=1e-6, high=0.5)


class Id3Learner(_TreeLearner):
    def _induce(self, problem: Problem) -> list[ast.Rule]:
        splitter = Splitter(problem, 0, self.max_rules)
        tree = grow(splitter, self.max_conditions, SplitReport(problem, splitter))
        return self._leaf_rules(tree, splitter, problem)


@with_options
class C45Learner(_Pruned):
    prune: bool = option(True, "whether to prune the tree")

    def _induce(self, problem: Problem) -> list[ast.Rule]:
        splitter = Splitter(problem, self.min_leaf, self.max_rules)
        tree = grow(splitter, self.max_conditions, SplitReport(problem, splitter))
        grown = tree.leaf_count() if steps.wanted() else 0
        collapse(tree)
        if self.prune:
            prune(tree, splitter, self.confidence)
        if steps.wanted():
            steps.tell((f"Leaves: {grown} grown, {tree.leaf_count()} after pruning",))
        return self._leaf_rules(tree, splitter, problem)


class C45RulesLearner(_Pruned):
    def _induce(self, problem: Problem) -> list[ast.Rule]:
        splitter = Splitter(problem, self.min_leaf)
        tree = grow(splitter, self.max_conditions, SplitReport(problem, splitter))
        collapse(tree)
        return simplified_rules(tree, splitter, problem, float(self.confidence), self.max_rules, self._seed())


class PartLearner(_Pruned):
    def _induce(self, problem: Problem) -> list[ast.Rule]:
        splitter = Splitter(problem, self.min_leaf, trees=1 + problem.table.rows // 100)
        return part_rules(splitter, problem, float(self.confidence), self.max_rules, self.max_conditions)


@with_options
class M5Learner(LimitedLearner):
    classifies: ClassVar[bool] = False
    regresses: ClassVar[bool] = True

    min_leaf: float = option(4, "the least weight of a leaf", low=1)
    max_terms: int = option(5, "the most attributes in a formula; 0 gives plain numbers", low=0)

    def _induce(self, problem: Problem) -> list[ast.Rule]:
        return model_tree_rules(problem, self.min_leaf, self.max_terms, self.max_rules, self.max_conditions)
