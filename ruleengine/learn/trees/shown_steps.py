"""The steps of growing a tree, as `ruleengine learn --steps` shows them."""

from __future__ import annotations

import numpy as np

from ruleengine.language import ast
from ruleengine.learn import steps
from ruleengine.learn.problem import Problem
from ruleengine.learn.trees.paths import Path, conditions_of, extended, writer
from ruleengine.learn.trees.split_kernels import Floats
from ruleengine.learn.trees.splitter import Splitter
from ruleengine.learn.trees.tree import ATTRIBUTE, CUT, Tree

_ATTRIBUTES_SHOWN = 10


def where(path: Path) -> steps.Line:
    return ("Where ", ast.all_of(*conditions_of(path))) if path else ("All rows",)


def entropy(sizes: Floats) -> float:
    shares = sizes[sizes > 0] / sizes.sum()
    return float(-(shares * np.log2(shares)).sum())


class SplitReport:
    def __init__(self, problem: Problem, splitter: Splitter) -> None:
        self._names, self._splitter = problem.table.names, splitter
        self._write = writer(problem.conditions)
        self._paths: dict[int, Path] = {0: {}}

    def tell_split(self, node: int, fork: Tree, first_child: int) -> None:
        """Tells the merits from the splitter's last search, which was at this node and gave `fork`."""
        if not steps.wanted():
            return
        path, counts = self._paths.pop(node), fork.counts[0]
        chosen, cut = fork.tests.item(0, ATTRIBUTE), fork.tests.item(0, CUT)
        steps.tell((*where(path), f": {steps.count(counts.sum())} rows, entropy {entropy(counts):.3f}"))
        for attribute, gain, ratio in sorted(self._splitter.merits(), key=lambda merit: -merit[1])[
            :_ATTRIBUTES_SHOWN
        ]:
            by_ratio = f", gain ratio {ratio:.3f}" if self._splitter.inputs.least else ""
            steps.tell((f"  {self._names[attribute]}: gain {gain:.3f}{by_ratio}",))
        steps.tell((f"  split on {self._names[chosen]}",), ("",))
        for child, code in enumerate(fork.codes[1:].tolist(), first_child):
            test = self._splitter.test(chosen, cut, code)
            self._paths[child] = extended(path, chosen, test, self._write)
