"""Fits the peers on a table, in whichever Python has them, and prints each one's seconds and probabilities.

They need versions that the project does not, so this file imports nothing of it.
"""

from __future__ import annotations

import json
import sys
import time
import warnings

import numpy as np
import pandas as pd


def ebm(X, y):
    from interpret.glassbox import ExplainableBoostingClassifier

    return ExplainableBoostingClassifier(interactions=0, outer_bags=1, n_jobs=1).fit(X, y)


def rulefit(X, y):
    from imodels import RuleFitClassifier

    return RuleFitClassifier(random_state=0).fit(X, y)


def optbinning(X, y):
    from optbinning import BinningProcess, Scorecard
    from sklearn.linear_model import LogisticRegression

    return Scorecard(BinningProcess(list(X.columns)), LogisticRegression()).fit(X, y)


PEERS = {"EBM": ebm, "RuleFit": rulefit, "optbinning": optbinning}


def fit_folds(peer: str, path: str, folds: int) -> list[tuple[float, list[float]]]:
    """The table's last column is true for the rarer class. Row i is in fold i mod 3."""
    frame = pd.read_csv(path, keep_default_na=False, na_values=[""])
    X, y = frame.iloc[:, :-1], frame.iloc[:, -1].to_numpy().astype(int)
    X = X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), object))
    if peer == "RuleFit":
        X = pd.get_dummies(X, dtype=float).pipe(lambda numbers: numbers.fillna(numbers.median()))
    results = []
    for fold in range(folds):
        held_out = np.arange(len(y)) % 3 == fold
        start = time.perf_counter()
        model = PEERS[peer](X[~held_out], y[~held_out])
        results.append((time.perf_counter() - start, model.predict_proba(X[held_out])[:, 1].tolist()))
    return results


if __name__ == "__main__":
    # Some peers reset the filters as they load.
    warnings.showwarning = lambda *_, **__: None
    for line in sys.stdin:
        print(json.dumps(fit_folds(*json.loads(line))), flush=True)
