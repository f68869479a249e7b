"""One step of a rule's growth, laid out as a textbook does."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from ruleengine.language import ast
from ruleengine.learn import steps
from ruleengine.learn.covering import kernels
from ruleengine.learn.covering.kernels import Floats, Integers, Rows
from ruleengine.learn.covering.space import Space, Test

# A column with more values shows only its best test, as a number does.
MOST_SHOWN_VALUES = 12


def candidate_lines(
    space: Space, body: Sequence[Test], rows: Rows, mass: Floats, offers: Integers, chosen: Test
) -> Iterator[steps.Line]:
    """Each candidate test with its confidence and coverage, after a survey of the rows."""
    so_far = ast.all_of(*map(space.condition, body)) if body else None
    yield ("",)
    in_play = np.count_nonzero(mass[rows])
    yield (f"  among the {in_play} rows where ", so_far) if so_far else (f"  among {in_play} rows",)
    yield (f"    {'confidence':>18}  coverage  test",)
    settled = {test.column for test in body if test.kind == kernels.EQUALS}
    for column in sorted(set(np.flatnonzero(offers).tolist()) - settled):
        for test in _shown_tests(space, column, offers[column], chosen):
            amounts = mass[space.passing(test, rows)]
            right, matched = amounts[amounts > 0].sum(), abs(amounts).sum()
            if matched:
                confidence = f"{steps.fraction(right, matched)} = {right / matched:.2f}"
                mark = "*" if test == chosen else " "
                yield (f"  {mark} {confidence:>18}  {steps.count(right):>8}  ", space.condition(test))


def _shown_tests(space: Space, column: int, offer: int, chosen: Test) -> list[Test]:
    if space.nominal[column] and space.sizes[column] <= MOST_SHOWN_VALUES:
        codes = [*range(space.sizes[column]), *([-1] if offer & kernels.MISSING else [])]
        return [Test(column, kernels.EQUALS, code) for code in codes]
    if column == chosen.column:
        return [chosen]
    return [space.surveyed(column).test] if space.best[column, kernels.POSITIVE] else []
