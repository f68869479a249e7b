"""Editing: removes the rows that their neighbours misclassify."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ruleengine.distance.index import Index
from ruleengine.distance.terms import Floats, Integers, Terms
from ruleengine.jit import inner_kernel, kernel


@inner_kernel
def majority(lists: Integers, row: int, size: int, count: int, skipped: int, labels: Integers) -> int:
    """The class of the first `count` in a row's list but `skipped`; the nearest on a tie, -1 for none."""
    end = min(count, size)
    for rank in range(end):
        if lists[row, rank] == skipped:
            end = min(count + 1, size)
    winner, most = -1, 0
    for rank in range(end):
        if lists[row, rank] != skipped:
            label, votes = labels[lists[row, rank]], 0
            for other in range(rank, end):
                votes += labels[lists[row, other]] == label and lists[row, other] != skipped
            if votes > most:
                winner, most = label, votes
    return winner


@kernel
def _judge(lists: Integers, count: int, labels: Integers, wrong: NDArray[np.bool_]) -> None:
    for row in range(len(lists)):
        winner = majority(lists, row, lists.shape[1], count, row, labels)
        wrong[row] = winner >= 0 and winner != labels[row]


def misclassified(lists: Integers, count: int, labels: Integers) -> NDArray[np.bool_]:
    """Which rows lose the vote of their `count` nearest others. A row's list may hold the row itself."""
    wrong = np.empty(len(lists), np.bool_)
    _judge.sized(len(lists) * (count + 2) ** 2)(lists, count, labels, wrong)
    return wrong


def enn(terms: Terms, points: Floats, labels: Integers, count: int) -> Integers:
    lists = Index(terms, points).nearest_to_stored(count + 1).rows
    return np.flatnonzero(~misclassified(lists, count, labels))


def all_knn(terms: Terms, points: Floats, labels: Integers, count: int) -> Integers:
    lists = Index(terms, points).nearest_to_stored(count + 1).rows
    wrong = np.zeros(len(points), np.bool_)
    for voters in range(1, min(count, len(points)) + 1):
        wrong |= misclassified(lists, voters, labels)
    return np.flatnonzero(~wrong)
