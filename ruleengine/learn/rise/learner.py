"""RISE as a learner."""

from __future__ import annotations

from ruleengine.distance.sketch import Sketch
from ruleengine.language import ast
from ruleengine.learn.learner import Learner, option, with_options
from ruleengine.learn.problem import Problem
from ruleengine.learn.rise.search import generalise
from ruleengine.learn.rise.writing import RuleSpace


@with_options
class RiseLearner(Learner):
    strict: bool = option(True, "whether to guard against noise; false gives the published algorithm")

    def _induce(self, problem: Problem) -> ast.RuleSet:
        writer = RuleSpace(problem)
        points = writer.space.points(problem.table)
        coordinates = Sketch(writer.space.terms, points).place(points)
        outlines, self.accuracies_ = generalise(
            writer.scales(), writer.seeds(), problem.weights, coordinates, self.strict
        )
        return writer.ruleset(outlines)
