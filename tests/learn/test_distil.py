import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import ruleengine
from ruleengine.learn import distil


def applicants(rows, seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame({"edad": random.integers(18, 80, rows), "zona": random.choice(list("nse"), rows)})
    return frame, np.where(
        (frame["edad"] < 30) | ((frame["zona"] == "s") & (frame["edad"] > 65)), "alto", "bajo"
    )


def test_rules_mimic_a_pipeline_in_its_own_columns_and_say_how_well():
    frame, labels = applicants(800, 0)
    encoder = make_column_transformer((OneHotEncoder(), ["zona"]), remainder="passthrough")
    model = make_pipeline(encoder, RandomForestClassifier(10, random_state=0)).fit(frame, labels)
    found = distil(model, frame, "riesgo", max_rules=6)
    new, _ = applicants(2000, 1)
    agreement = np.mean(ruleengine.Engine(found.rules).run_table(new)["riesgo"] == model.predict(new))
    assert len(found.rules) <= 6
    assert found.agreement == pytest.approx(agreement, abs=0.02)
    assert found.agreement > 0.97 > 0.8 > found.baseline
    assert (found.rows, list(found.by_class)) == (200, ["alto", "bajo"])


def test_a_model_that_no_rule_could_follow_agrees_by_chance_only():
    inputs = np.random.default_rng(0).random((400, 3))
    assert distil(lambda rows: (rows[:, 0] * 1e6).astype(int) % 2, inputs).agreement < 0.62


def test_a_regressor_is_scored_by_r2():
    inputs = np.random.default_rng(0).random((200, 2))
    found = distil(LinearRegression().fit(inputs, inputs @ [2, -3]), inputs, "y")
    assert "2 * x0 - 3 * x1" in str(found.rules)
    assert found.agreement > 0.99


@pytest.mark.parametrize(
    ("model", "rows", "message"),
    [
        ("forest", 50, "needs a fitted model"),
        (np.ones_like, 50, "one answer"),
        (lambda X: X[:, 0], 5, "at least"),
    ],
)
def test_mistakes_are_named(model, rows, message):
    with pytest.raises(ruleengine.RuleError, match=message):
        distil(model, np.ones((rows, 2)))
