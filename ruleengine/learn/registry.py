"""The learners by their command-line names."""

from __future__ import annotations

from dataclasses import fields
from importlib import import_module
from typing import TYPE_CHECKING, Any

from ruleengine.language.diagnostics import RuleError, did_you_mean
from ruleengine.language.messages import msg

if TYPE_CHECKING:
    from ruleengine.learn.learner import Learner

# Each names a module under `ruleengine.learn` and a `Learner` in it.
ALGORITHMS = {
    "auto": "auto.learner:AutoLearner",
    "scorecard": "scorecard:ScorecardLearner",
    "zeror": "baselines:ZeroRLearner",
    "oner": "baselines:OneRLearner",
    "prism": "covering.learners:PrismLearner",
    "irep": "covering.learners:IrepLearner",
    "ripper": "covering.learners:RipperLearner",
    "id3": "trees.learners:Id3Learner",
    "c45": "trees.learners:C45Learner",
    "c45rules": "trees.learners:C45RulesLearner",
    "part": "trees.learners:PartLearner",
    "m5": "trees.learners:M5Learner",
    "cba": "cba:CbaLearner",
    "rise": "rise.learner:RiseLearner",
}
_OTHER_NAMES = {"autorules": "auto", "jrip": "ripper", "j48": "c45", "1r": "oner", "0r": "zeror"}


def learner_class(algorithm: str) -> type[Learner]:
    key = "".join(filter(str.isalnum, algorithm.lower()))
    path = ALGORITHMS.get(_OTHER_NAMES.get(key, key))
    if path is None:
        hint = did_you_mean(algorithm, ALGORITHMS) or msg(
            "choose among {algorithms}", algorithms=", ".join(ALGORITHMS)
        )
        raise RuleError(msg("there is no algorithm {algorithm}", algorithm=algorithm), hint=hint)
    module, _, name = path.partition(":")
    found: type[Learner] = getattr(import_module(f"ruleengine.learn.{module}"), name)
    return found


def make_learner(algorithm: str, **options: Any) -> Learner:
    from ruleengine.learn.learner import check_options

    learner = learner_class(algorithm)
    names = [declared.name for declared in fields(learner)]
    for name in options:
        if name not in names:
            hint = did_you_mean(name, names) or msg("its options are {names}", names=", ".join(names))
            raise RuleError(
                msg("{algorithm} has no option {name}", algorithm=algorithm, name=name), hint=hint
            )
    made = learner(**options)
    check_options(made)
    return made
