"""How far each row is from the nearest row of another class."""

from __future__ import annotations

import numpy as np

from ruleengine.distance.index import Index
from ruleengine.distance.terms import Floats, Integers, Terms


def other_class_totals(terms: Terms, points: Floats, labels: Integers) -> Floats:
    """Each row's total to the nearest row of another class; infinite if there is one class.

    The classes are split in two halves, each half searches the other, and then each half is split in turn.
    """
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
