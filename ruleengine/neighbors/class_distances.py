"""How far each row is from the nearest row of another class."""

from __future__ import annotations

import numpy as np

from ruleengine.distance.index import Index
from ruleengine.distance.terms import Floats, Integers, Terms


def enemy_totals(terms: Terms, points: Floats, labels: Integers) -> Floats:
    """Infinite where there is one class. Two halves of the classes search each other, then are halved."""
    totals = np.full(len(points), np.inf)
    pending = [np.arange(len(points))]
    while pending:
        rows = pending.pop()
        classes = np.unique(labels[rows])
        if len(classes) > 1:
            lower = labels[rows] < classes[len(classes) // 2]
            for asking, stored in ((rows[lower], rows[~lower]), (rows[~lower], rows[lower])):
                found = Index(terms, points[stored]).nearest(points[asking], 1)
                totals[asking] = np.minimum(totals[asking], found.totals[:, 0])
                pending.append(asking)
    return totals
