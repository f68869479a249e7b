"""Kept rows as rules, which `cercania` runs as 1-NN."""

from __future__ import annotations

import numpy as np

from ruleengine.distance.terms import GAP
from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.language.values import Language
from ruleengine.learn.learner import Learner
from ruleengine.learn.problem import Problem
from ruleengine.learn.rise.writing import RuleSpace
from ruleengine.neighbors.reduction import Reduction


class _KeptRows(Learner):
    reduction: Reduction

    def _induce(self, problem: Problem) -> ast.RuleSet:
        space = self.reduction.distance.space
        terms = space.terms
        with np.errstate(divide="ignore"):
            spans = 1 / np.where(
                terms.kinds == GAP, terms.scales * terms.root(terms.weights), terms.weights > 0
            )
        writer = RuleSpace(problem, spans[np.isin(space.schema.names, problem.table.names)])
        return writer.ruleset(writer.seeds().take(self.reduction.kept))


def kept_as_rules(reduction: Reduction, language: Language = "es") -> ast.RuleSet:
    """One rule for each kept row. Numbers keep their scales, and value tables count all training rows."""
    if not len(reduction.kept):
        raise RuleError(msg("no row was kept, so there are no rules to write"))
    learner = _KeptRows(language=language)
    learner.reduction = reduction
    return learner.learn(reduction.examples.problem)
