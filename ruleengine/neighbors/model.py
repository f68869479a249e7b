"""k-NN without scikit-learn: stored rows, and the settings that leave-one-out validation picks for them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ruleengine.data.table import Table
from ruleengine.distance.distance import Distance, Weights, as_distance, weights_by_column
from ruleengine.distance.index import Index
from ruleengine.distance.metrics import Space
from ruleengine.distance.search import Found
from ruleengine.distance.terms import Floats, Integers
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.neighbors.examples import Examples
from ruleengine.neighbors.relevance import MEASURES, sample_rows
from ruleengine.neighbors.voting import Tally, distance_weights, tally

# Validation leaves out at most this many rows, each in turn, and searches all the others.
MOST_VALIDATED_ROWS = 5000
# Bounds the memory that a search's lists and tallies take.
_CELLS_AT_ONCE = 2**22


class Trial(NamedTuple):
    """One setting, and its leave-one-out error: the share of wrong rows, or the mean absolute error."""

    metric: str
    attribute_weights: str | None
    weights: str
    n_neighbors: int
    error: float


@dataclass(frozen=True)
class Choices:
    """What validation may pick from. Earlier entries win ties."""

    distances: Sequence[Distance]
    counts: Sequence[int]
    votes: Sequence[str] = ("uniform",)
    attribute_weights: Sequence[str | Weights | None] = (None,)
    attributes_kept: int | None = None


@dataclass(frozen=True)
class Model:
    examples: Examples
    distance: Distance
    index: Index
    attribute_weights: Floats
    count: int
    vote: str
    trials: tuple[Trial, ...] = ()

    @property
    def space(self) -> Space:
        return self.distance.space

    def decide(self, table: Table) -> Iterator[Tally]:
        """The vote on rows that are encoded as the stored ones are, in parts."""
        points = self.space.points(table)
        size = max(256, _CELLS_AT_ONCE // (self.count + len(self.examples.problem.classes)))
        for first in range(0, max(1, len(points)), size):
            found = self.index.nearest(points[first : first + size], self.count)
            yield tally(found, self.count, self.examples.labels, self.examples.amounts, self.strengths(found))

    def winners(self, table: Table) -> Integers:
        return np.concatenate([part.winners for part in self.decide(table)])

    def strengths(self, found: Found) -> Floats:
        if self.vote == "uniform":
            return np.ones_like(found.totals)
        attributes = int(np.count_nonzero(self.space.terms.weights))
        return distance_weights(self.space.distances(found.totals), attributes)


def fit_model(examples: Examples, choices: Choices) -> Model:
    candidates = _candidates(examples, choices)
    options = (choices.distances, choices.counts, choices.votes, choices.attribute_weights)
    if examples.table.rows < 2 or all(len(option) == 1 for option in options):
        return next(candidates)[0]
    best, least, trials = None, np.inf, []
    for candidate, weighting in candidates:
        for model, error in _validated(candidate, choices):
            trials.append(Trial(model.distance.metric, weighting, model.vote, model.count, error))
            if best is None or error < least * (1 - 1e-9):
                best, least = model, error
    assert best is not None
    return replace(best, trials=tuple(trials))


def _candidates(examples: Examples, choices: Choices) -> Iterator[tuple[Model, str | None]]:
    examples = examples.with_table(choices.distances[0].conform(examples.table))
    weightings = [_weights(examples, way, choices.attributes_kept) for way in choices.attribute_weights]
    for distance in choices.distances:
        plain = distance.space_for(examples.table, examples.classes)
        points = plain.points(examples.table)
        for way, weights in zip(choices.attribute_weights, weightings, strict=True):
            space = plain.weighted(weights)
            index = Index(space.terms, points, examples.labels, examples.amounts)
            fitted = distance.with_space(space, examples.class_names)
            model = Model(examples, fitted, index, weights, choices.counts[0], choices.votes[0])
            yield model, way if way is None or isinstance(way, str) else "given"


def _weights(examples: Examples, way: str | Weights | None, kept: int | None) -> Floats:
    table = examples.table
    weights = np.ones(len(table.columns))
    if isinstance(way, str):
        scores = MEASURES[way](table, examples.classes)
        # If nothing tells the class, all attributes count alike.
        weights = scores / scores.max() if scores.any() else weights
    elif way is not None:
        weights = weights_by_column(way, table.names)
    if kept is not None:
        scores = MEASURES["mutual_information"](table, examples.classes) if way is None else weights
        weights[np.argsort(-scores, kind="stable")[kept:]] = 0
    return weights


def _validated(candidate: Model, choices: Choices) -> Iterator[tuple[Model, float]]:
    """Each count and vote, judged from one search."""
    examples, index = candidate.examples, candidate.index
    slots = np.flatnonzero(np.isin(index.stored.rows, sample_rows(len(index), MOST_VALIDATED_ROWS)))
    held_out = index.stored.rows[slots]
    counts = [count for count in choices.counts if count < len(index)] or choices.counts[:1]
    found = index.nearest(index.stored.points[slots], max(counts) + 1)
    for vote in choices.votes:
        strengths = replace(candidate, vote=vote).strengths(found)
        for count in counts:
            counted = tally(found, count, examples.labels, examples.amounts, strengths, held_out)
            if examples.problem.numeric:
                errors = np.abs(counted.means - examples.amounts[held_out])
            else:
                errors = counted.winners != examples.labels[held_out]
            yield replace(candidate, vote=vote, count=count), float(errors.mean())


def choices_for(
    n_neighbors: int | str = "cv",
    metric: str | Distance = "hvdm",
    weights: str = "uniform",
    attribute_weights: str | Weights | None = None,
    n_attributes: int | None = None,
    max_neighbors: int = 25,
) -> Choices:
    """The choices that k-NN's options leave open."""
    ways = [attribute_weights]
    if isinstance(attribute_weights, str):
        if attribute_weights not in (*MEASURES, "cv"):
            hint = msg("give {measures}, cv, or a number for each attribute", measures=", ".join(MEASURES))
            raise RuleError(
                msg(
                    "attribute_weights cannot be {attribute_weights}",
                    attribute_weights=repr(attribute_weights),
                ),
                hint=hint,
            )
        ways = [None, *MEASURES] if attribute_weights == "cv" else ways
    counts = range(1, max_neighbors + 1) if isinstance(n_neighbors, str) else [int(n_neighbors)]
    if not counts or counts[0] < 1:
        raise RuleError(msg("the number of neighbours must be 1 or more"))
    distances = [Distance("hvdm"), Distance("heom"), Distance("manhattan", scale=True), Distance("vdm")]
    return Choices(
        distances if isinstance(metric, str) and metric == "cv" else [as_distance(metric)],
        counts,
        ("uniform", "distance") if weights == "cv" else (weights,),
        ways,
        n_attributes,
    )
