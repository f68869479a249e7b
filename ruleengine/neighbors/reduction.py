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
from ruleengine.language.messages import msg
from ruleengine.neighbors import condensing, editing
from ruleengine.neighbors.drop import drop
from ruleengine.neighbors.examples import Examples
from ruleengine.neighbors.model import Choices, Model, fit_model
from ruleengine.neighbors.restoring import restore_accuracy, restore_consistency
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
_CONSISTENT = ("cnn", "rnn", "snn")
# These keep the insides of the classes, and what they drop is noise.
_EDITORS = ("enn", "renn", "allknn")


@dataclass(frozen=True)
class Reduction:
    """`kept` are positions among the examples, chosen with `distance`. `restored` counts those that were put back."""

    examples: Examples
    kept: Integers
    distance: Distance
    restored: int = 0


@dataclass(frozen=True)
class Reducer:
    """With `restore`, the kept rows must also do well under a distance that is fitted on them alone."""

    algorithm: str
    distance: Distance
    count: int = 3
    restore: bool = True

    def reduce(self, examples: Examples) -> Reduction:
        return self.restored(self._select(examples))

    def restored(self, reduction: Reduction) -> Reduction:
        if not self.restore or self.algorithm in _EDITORS or self.distance.is_fitted:
            return reduction
        given = reduction.examples, reduction.kept, self.distance, reduction.distance
        consistent = self.algorithm in _CONSISTENT
        kept = restore_consistency(*given) if consistent else restore_accuracy(*given, self.count)
        return replace(reduction, kept=kept, restored=len(kept) - len(reduction.kept))

    def _select(self, examples: Examples) -> Reduction:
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


def make_reducer(
    algorithm: str, distance: Distance, count: int | None = None, restore: bool = True
) -> Reducer:
    key = "".join(filter(str.isalnum, algorithm.lower()))
    if key not in ALGORITHMS:
        hint = did_you_mean(algorithm, ALGORITHMS) or msg(
            "choose among {algorithms}", algorithms=", ".join(ALGORITHMS)
        )
        raise RuleError(msg("there is no reduction {algorithm}", algorithm=algorithm), hint=hint)
    if key in _FOR_ONE_NEIGHBOUR:
        if count not in (None, 1):
            raise RuleError(
                msg("{key} works with one neighbour, not {count}", key=key, count=count),
                hint=msg("leave the number out"),
            )
        return Reducer(key, distance, 1, restore)
    if count is not None and count < 1:
        raise RuleError(msg("the number of neighbours must be 1 or more, not {count}", count=count))
    return Reducer(key, distance, count or 3, restore)


def reduced_model(examples: Examples, choices: Choices, algorithm: str) -> Model:
    """k-NN on the kept rows, with the distance of all rows. Unless given, k is the reduction's."""
    given = choices.counts[0] if len(choices.counts) == 1 else None
    reducer = make_reducer(algorithm, choices.distances[0], given if algorithm in _FOR_K_NEIGHBOURS else None)
    whole = fit_model(examples, replace(choices, counts=[given or reducer.count]))
    kept = replace(reducer, distance=whole.distance).reduce(whole.examples).kept
    if not len(kept):
        raise RuleError(
            msg("{algorithm} keeps no row of this table", algorithm=algorithm),
            hint=msg("leave the reduction out"),
        )
    reduced = fit_model(whole.examples.take(kept), Choices([whole.distance], [whole.count], [whole.vote]))
    return replace(whole, examples=reduced.examples, index=reduced.index)


def validate_reducer(
    reducer: Reducer, examples: Examples, folds: Integers, as_rules: bool
) -> tuple[float, float]:
    """k-NN's accuracy on held-out rows, with all training rows and with those kept. Each fold is reduced afresh.

    Rules are 1-NN by the distance that chose them, whereas kept rows get a distance of their own.
    """

    def right(rows: Examples, distance: Distance, test: Examples) -> int:
        if not rows.table.rows:
            return 0
        model = fit_model(rows, Choices([distance], [1 if as_rules else reducer.count]))
        return int(np.count_nonzero(model.winners(test.table) == test.labels))

    before = after = 0
    with progress.task(msg("Validating"), len(np.unique(folds))) as advance:
        for training, held_out in splits(folds):
            train, test = examples.take(training), examples.take(held_out)
            reduction = reducer.reduce(train)
            before += right(train, reducer.distance, test)
            after += right(
                train.take(reduction.kept), reduction.distance if as_rules else reducer.distance, test
            )
            advance(1)
    return before / len(folds), after / len(folds)
