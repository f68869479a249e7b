"""Tables and views of rules that the learners' tests share."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from ruleengine.data.read import read_frame
from ruleengine.language import ast
from ruleengine.language.printer import print_rule

JUGAR = Path(__file__).parents[2] / "rulesets" / "jugar.csv"


def jugar():
    frame = pd.read_csv(JUGAR)
    return frame.drop(columns="jugar"), frame["jugar"]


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
