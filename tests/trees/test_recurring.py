"""PART learns the same rules whether it remembers nodes or scores each anew."""

import numpy as np
import polars as pl
import pytest

from ruleengine.learn import Part
from ruleengine.learn.trees import partial, recurring


def noisy_table(seed, classes, digits, gaps, rows=700):
    random = np.random.default_rng(seed)
    cells = random.normal(size=(5, rows)).round(digits)
    zone = random.choice(["a", "b", "c"], rows)
    score = cells[0] + cells[1] * cells[2] + (zone == "a") + random.normal(size=rows)
    cells[:2][random.random((2, rows)) < gaps] = np.nan
    columns = {f"x{number}": column for number, column in enumerate(cells)}
    inputs = pl.DataFrame(columns | {"zone": zone, "floor": random.integers(4, size=rows)})
    return inputs, score.argsort().argsort() * classes // rows


@pytest.mark.parametrize(
    ("classes", "digits", "gaps", "weighted"),
    [(30, 9, 0, False), (12, 2, 0, False), (12, 2, 0.02, False), (20, 2, 0.2, True), (5, 9, 0, True)],
)
def test_remembering_nodes_changes_no_rule(classes, digits, gaps, weighted, monkeypatch):
    inputs, labels = noisy_table(classes, classes, digits, gaps)
    weights = np.random.default_rng(0).uniform(0.3, 2, len(labels)) if weighted else None
    anew = Part().fit(inputs, labels, weights).rules_
    memories = []

    def eager_memory(inputs, rows, class_count, rows_per_rule):
        memories.append(recurring.memory_for(inputs, rows, class_count, 0))
        return memories[-1]

    monkeypatch.setattr(recurring, "FEWEST_ROWS", 40)
    monkeypatch.setattr(partial, "_RULES_TO_JUDGE", 1)
    monkeypatch.setattr(partial, "memory_for", eager_memory)
    assert Part().fit(inputs, labels, weights).rules_ == anew
    assert memories[0].nodes.turns.max() > 10
