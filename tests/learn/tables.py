"""Tables and views of rules that the learners' tests share."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

from ruleengine.data.read import read_frame
from ruleengine.language import ast
from ruleengine.language.printer import print_rule

JUGAR = Path(__file__).parents[2] / "rulesets" / "jugar.csv"


def jugar():
    frame = pd.read_csv(JUGAR)
    return frame.drop(columns="jugar"), frame["jugar"]


def loans(rows, seed=0, odds=-3.3):
    """Applications, whether each defaulted, and its true chance of that."""
    random = np.random.default_rng(seed)
    debt, income = random.integers(0, 100, rows), random.integers(10, 90, rows) * 100
    home = random.choice(["own", "rent", "family"], rows)
    chances = 1 / (1 + np.exp(-(odds + (debt - 50) / 30 - (income - 5000) / 4000 + (home == "rent") - 0.3)))
    X = pl.DataFrame({"debt": debt, "income": income, "home": home, "noise": random.random(rows).round(3)})
    return X, pl.Series("default", np.where(random.random(rows) < chances, "yes", "no")), chances


def public(folder, name):
    frame = read_frame(folder / "tables" / f"{name}.arff").frame
    return frame[:, :-1], frame[:, -1]


def bare(model):
    """Each rule on one line, without its figures."""
    return [" ".join(print_rule(replace(rule, figures=()), "es").split()) for rule in model.rules_.rules]


def conditions_of(rule):
    if isinstance(rule.condition, ast.And):
        return rule.condition.operands
    return () if rule.condition is None else (rule.condition,)
