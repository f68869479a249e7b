"""The reductions by name, and what one does to accuracy."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ruleengine import progress
from ruleengine.data.folds import splits
from ruleengine.distance.distance import Distance
from ruleengine.distance.terms import Floats, Integers, Terms
from ruleengine.language.diagnostics import RuleError, did_you_mean
from ruleengine.neighbors import condensing, editing
from ruleengine.neighbors.drop import drop
from ruleengine.neighbors.examples import Examples
from ruleengine.neighbors.model import Choices, Model, fit_model
from ruleengine.neighbors.selective import snn

_FOR_ONE_NEIGHBOUR: dict[str, Callable[[Terms, Floats, Integers], Integers]] = {
    "cnn": condensing.cnn,
    "ib2": condensing.ib2,
    "rnn": condensing.rnn,
    "snn": snn,
}
_FOR_K_NEIGHBOURS: dict[str, Callable[[Terms, Floats, Integers, int], Integers]] = {
    "enn": editing.enn,
    "renn": editing.enn,
    "allknn": editing.all_knn,
    **{f"drop{variant}": partial(drop, variant=variant) for variant in range(1, 6)},
}
ALGORITHMS = (*_FOR_ONE_NEIGHBOUR, *_FOR_K_NEIGHBOURS)


@dataclass(frozen=True)
class Reduction:
    """`kept` has positions among the examples, and `distance` is the one that chose them."""

    examples: Examples
    kept: Integers
    distance: Distance


@dataclass(frozen=True)
class Reducer:
    algorithm: str
    distance: Distance
    count: int = 3

    def reduce(self, examples: Examples) -> Reduction:
        examples = examples.with_table(self.distance.conform(examples.table))
        kept, remaining = np.arange(examples.table.rows), examples
        while True:
            space = self.distance.space_for(remaining.table, remaining.labels)
            chosen = self._choose(space.terms, space.points(remaining.table), remaining.labels)
            # RENN fits the distance afresh each round, so that ENN on its result removes nothing.
            if self.algorithm != "renn" or len(chosen) in (0, len(kept)):
                return Reduction(
                    examples, kept[chosen], self.distance.with_space(space, examples.class_names)
                )
            kept, remaining = kept[chosen], remaining.take(chosen)

    def _choose(self, terms: Terms, points: Floats, labels: Integers) -> Integers:
        if self.algorithm in _FOR_ONE_NEIGHBOUR:
            return _FOR_ONE_NEIGHBOUR[self.algorithm](terms, points, labels)
        return _FOR_K_NEIGHBOURS[self.algorithm](terms, points, labels, self.count)


def make_reducer(algorithm: str, distance: Distance, count: int | None = None) -> Reducer:
    key = "".join(filter(str.isalnum, algorithm.lower()))
    if key not in ALGORITHMS:
        hint = did_you_mean(algorithm, ALGORITHMS) or f"choose among {', '.join(ALGORITHMS)}"
        raise RuleError(f"there is no reduction {algorithm}", hint=hint)
    if key in _FOR_ONE_NEIGHBOUR:
        if count not in (None, 1):
            raise RuleError(f"{key} works with one neighbour, not {count}", hint="leave the number out")
        return Reducer(key, distance, 1)
    if count is not None and count < 1:
        raise RuleError(f"the number of neighbours must be 1 or more, not {count}")
    return Reducer(key, distance, count or 3)


def reduced_model(examples: Examples, choices: Choices, algorithm: str) -> Model:
    """k-NN on the kept rows, with the distance of all rows. Unless given, k is the reduction's."""
    given = choices.counts[0] if len(choices.counts) == 1 else None
    reducer = make_reducer(algorithm, choices.distances[0], given if algorithm in _FOR_K_NEIGHBOURS else None)
    whole = fit_model(examples, replace(choices, counts=[given or reducer.count]))
    kept = replace(reducer, distance=whole.distance).reduce(whole.examples).kept
    if not len(kept):
        raise RuleError(f"{algorithm} keeps no row of this table", hint="leave the reduction out")
    reduced = fit_model(whole.examples.take(kept), Choices([whole.distance], [whole.count], [whole.vote]))
    return replace(whole, examples=reduced.examples, index=reduced.index)


@dataclass(frozen=True)
class Effect:
    """k-NN's accuracy on held-out rows: with all training rows, and with the kept ones.

    `after` measures with the distance of all training rows, and `alone` with that of the kept ones.
    """

    before: float
    after: float
    alone: float


def validate_reducer(reducer: Reducer, examples: Examples, folds: Integers, count: int) -> Effect:
    """Each fold is reduced afresh."""
    right = np.zeros(3)
    with progress.task("Validating", len(np.unique(folds))) as advance:
        for training, held_out in splits(folds):
            train, test = examples.take(training), examples.take(held_out)
            reduction = reducer.reduce(train)
            kept = train.take(reduction.kept)
            stages = [(train, reducer.distance), (kept, reduction.distance), (kept, reducer.distance)]
            for stage, (rows, distance) in enumerate(stages):
                if rows.table.rows:
                    model = fit_model(rows, Choices([distance], [count]))
                    right[stage] += np.count_nonzero(model.winners(test.table) == test.labels)
            advance(1)
    return Effect(*(right / len(folds)).tolist())
