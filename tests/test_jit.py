"""When kernels are compiled, and that compiling changes no result."""

import numpy as np
import pytest

from ruleengine import jit
from ruleengine.learn import C45, AutoRules, AutoRulesRegressor, OneR, Part, Ripper
from ruleengine.learn.sorting import stable_order
from tests.trees.tables import random_table


def doubled(number):
    return 2 * number


def test_a_light_kernel_is_compiled_once_several_runs_have_spent_as_much(tmp_path, monkeypatch):
    monkeypatch.setattr("numba.config.CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(jit, "STEPS_PER_COMPILED_LINE", jit.STEPS_WORTH_LOADING_NUMBA + 1)
    # A new kernel remembers as little as a new process does.
    runs = [jit.kernel(doubled).light(jit.STEPS_PER_COMPILED_LINE) for _ in range(3)]
    assert [run is doubled for run in runs] == [True, False, False]
    assert [run(4) for run in runs] == [8, 8, 8]


@pytest.mark.parametrize("learner", [OneR, Ripper, C45, Part, AutoRules, AutoRulesRegressor])
def test_plain_partly_compiled_and_compiled_kernels_learn_the_same_rules(learner, monkeypatch):
    inputs, labels = random_table(3, rows=150)
    target = labels.rank() + 9 * inputs["x"].fill_null(0) if learner is AutoRulesRegressor else labels
    monkeypatch.setattr(jit.Kernel, "_is_loaded", lambda self: False)
    learned = set()
    for loads, compiles in [(False, False), (True, False), (True, True)]:
        monkeypatch.setattr(jit.Kernel, "_is_worth_loading", lambda self, steps, answer=loads: answer)
        monkeypatch.setattr(jit.Kernel, "_is_worth_compiling", lambda self, answer=compiles: answer)
        learned.add(str(learner().fit(inputs, target).rules_))
    assert len(learned) == 1


@pytest.mark.parametrize("count", [0, 1, 2, 7, 8, 33])
def test_the_sort_for_kernels_is_stable(count):
    keys = np.random.default_rng(count).integers(5, size=count).astype(float)
    assert stable_order(keys).tolist() == np.argsort(keys, kind="stable").tolist()
