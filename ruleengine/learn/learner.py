"""What every learner is without scikit-learn: options, and a way from a problem to a ruleset."""

from __future__ import annotations

import math
import sys
from collections.abc import Mapping, Sequence
from dataclasses import Field, dataclass, field, fields, replace
from functools import partial
from numbers import Integral, Real
from os import PathLike
from typing import Any, ClassVar, TypeVar, dataclass_transform

import numpy as np
from numpy.typing import NDArray

from ruleengine.data.table import Column
from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import join_messages, msg, setting
from ruleengine.language.parser import collector_paused
from ruleengine.language.values import Language
from ruleengine.learn.cutoff import ByClass, Cutoff, cutoff_for, with_cutoff
from ruleengine.learn.declarations import declare
from ruleengine.learn.figures import counted, strategy_of
from ruleengine.learn.formulas import check_magnitude
from ruleengine.learn.gaps import assuming_known, is_optional
from ruleengine.learn.keeping import Kept
from ruleengine.learn.problem import (
    Problem,
    class_factors,
    is_quantity,
    weigh_classes,
    without_serial_numbers,
)

Class = TypeVar("Class", bound=type)

# A tree holds a weight for each class at each node, so more would take many gigabytes.
MOST_CLASSES = 10_000


def option(
    default: Any,
    meaning: str,
    *,
    low: float = -math.inf,
    high: float = math.inf,
    choices: Sequence[object] = (),
) -> Any:
    """A learner's option. Its value is checked against its annotation, bounds (included) and choices."""
    return field(default=default, metadata={"meaning": meaning, "bounds": (low, high), "choices": choices})


@dataclass_transform(kw_only_default=True, eq_default=False)
def with_options(learner: Class) -> Class:
    """Gives a class the `__init__` that scikit-learn expects, from its annotated options."""
    dataclass(eq=False, repr=False, kw_only=True)(learner)
    return learner


@with_options
class Learner:
    """A subclass adds options and writes `_induce`."""

    classifies: ClassVar[bool] = True
    regresses: ClassVar[bool] = False
    # Whether it fits probabilities. Class weights then set a cut-off on those, and do not change the search.
    calibrated: ClassVar[bool] = False

    language: Language = option("es", "the language of the keywords", choices=("es", "en"))
    class_weight: Mapping[Any, float] | str | None = option(None, "balanced, or a weight for each class")
    positive: object = option(None, "the class that counts as the risk; by default the rarest")
    cost: ByClass | None = option(
        None, "the false alarms that missing a risk is worth, or a cost for each class"
    )
    min_recall: ByClass | None = option(
        None, "the share of the risks, or of a named class, that must be found"
    )
    keep: ast.RuleSet | str | PathLike[str] | None = option(None, "rules that stay and win, or their file")
    random_state: int | np.random.RandomState | None = option(
        1, "the seed of every shuffle", low=0, high=2**32 - 1
    )

    def _induce(self, problem: Problem) -> Sequence[ast.Rule] | ast.RuleSet:
        """Rules that decide every row; a `RuleSet` if they need a strategy or other declarations."""
        raise NotImplementedError

    @collector_paused()
    def learn(self, problem: Problem) -> ast.RuleSet:
        """The finished ruleset.

        :meta private:
        """
        check_options(self)
        _check_target(problem)
        if self.positive is not None:
            if (label := problem.class_named(self.positive)) is None:
                raise problem.no_such_class(self.positive)
            problem = replace(problem, positive=label)
        elif problem.classes:
            # Leaving rows out must not change which class is the risk.
            problem = replace(problem, positive=problem.risk())
        kept = None if self.keep is None else Kept(self.keep, problem)
        rest = without_serial_numbers(problem.take(kept.rest) if kept else problem)
        factors = class_factors(problem, self.class_weight)
        is_weighed = self.calibrated and len(set(factors)) > 1
        if is_weighed or self.cost is not None or self.min_recall is not None:
            caught = kept.caught if kept else np.zeros(len(problem.classes))
            cutoff = cutoff_for(problem, rest, factors, self.cost, self.min_recall, caught)
            rules = self._learn_with(cutoff, rest) if len(problem.classes) > 1 else self._learn(rest, factors)
        else:
            rules = self._learn(rest, factors)
        if kept and problem.numeric:
            from ruleengine.learn.regression.learner import as_default

            rules = as_default(rules, rest)
        return kept.before(rules) if kept else rules

    def _learn_with(self, cutoff: Cutoff, problem: Problem) -> ast.RuleSet:
        return with_cutoff(partial(self._learn, factors=cutoff.costs), problem, cutoff, self.language)

    def _learn(self, problem: Problem, factors: NDArray[np.float64]) -> ast.RuleSet:
        """The classes' factors may steer the search; figures count only the rows' own weights."""
        induced = self._induce(problem if self.calibrated else weigh_classes(problem, factors))
        draft = induced if isinstance(induced, ast.RuleSet) else ast.RuleSet(tuple(induced))
        first_match = strategy_of(draft, problem.target) is ast.Strategy.ORDER
        needed = {column.name for column in problem.table.columns if not is_optional(column)}
        rules = assuming_known(draft.rules, needed, first_match)
        # Saying so tells readers, and `check`, that the rules are meant to overlap.
        in_order = (ast.StrategyDeclaration(ast.Strategy.ORDER),) if len(rules) > 1 else ()
        declarations = declare(rules, draft.declarations or in_order, problem)
        return counted(ast.RuleSet(tuple(rules), tuple(declarations), self.language), problem)

    def takes_as_number(self, target: Column, numeric: bool | None = None) -> bool:
        """Whether to estimate a target or to tell its classes. None leaves it to the target's values.

        :meta private:
        """
        if numeric is None:
            numeric = is_quantity(target, in_doubt=self.regresses) or not self.classifies
        if numeric and not self.regresses:
            raise RuleError(
                msg("{target} is a quantity, and this algorithm tells classes", target=target.name),
                hint=msg(
                    "choose auto, m5 or oner; or take each number for a class with {task_setting}",
                    task_setting=setting("--task classes", "numeric=False"),
                ),
            )
        if not numeric and not self.classifies:
            raise RuleError(
                msg("this algorithm estimates numbers, and does not tell classes"), hint=msg("choose auto")
            )
        return numeric

    def _seed(self) -> int:
        if isinstance(self.random_state, np.random.RandomState):
            return int(self.random_state.randint(2**31))
        return int(
            np.random.default_rng().integers(2**31) if self.random_state is None else self.random_state
        )


@with_options
class LimitedLearner(Learner):
    max_rules: int | None = option(None, "the most rules, a default included", low=1)
    max_conditions: int | None = option(None, "the most tests in a rule", low=1)


@with_options
class MonotoneLearner(Learner):
    monotone: Mapping[str, int] | None = option(
        None, "1 or -1 for each input of which more must never lower, or never raise, the risk"
    )

    def _directions(self, problem: Problem) -> dict[str, int]:
        """`monotone`, checked, under the table's own names."""
        if not self.monotone:
            return {}
        if not isinstance(self.monotone, Mapping) or any(
            sign not in (1, 0, -1) for sign in self.monotone.values()
        ):
            raise RuleError(
                msg("monotone takes 1 or -1 for each input"), hint=msg('such as {{"debt": 1, "income": -1}}')
            )
        if len(problem.classes) > 2:
            raise RuleError(
                msg(
                    "monotone needs a number or two classes, and {target} has {count}",
                    target=problem.target,
                    count=len(problem.classes),
                )
            )
        columns = [problem.table.column(str(name)) for name in self.monotone]
        for column in columns:
            if column.nominal:
                raise RuleError(
                    msg("{column} is not a number or a date, so it cannot be monotone", column=column.name)
                )
        return {column.name: int(sign) for column, sign in zip(columns, self.monotone.values(), strict=True)}


def _check_target(problem: Problem) -> None:
    if problem.numeric:
        check_magnitude(problem.target, problem.y)
    if len(problem.classes) > MOST_CLASSES:
        raise RuleError(
            msg(
                "{target} has {count:,} classes, and at most {most_classes:,} can be learned",
                target=problem.target,
                count=len(problem.classes),
                most_classes=MOST_CLASSES,
            ),
            hint=msg("check that the target is the right column"),
        )


def check_options(owner: Any) -> None:
    """Refuses a bad option of any class made `with_options`."""
    for declared in fields(owner):
        _check(declared, getattr(owner, declared.name))


def _check(declared: Field[Any], value: object) -> None:
    kinds = str(declared.type).split(" | ")
    choices = declared.metadata.get("choices", ())
    low, high = declared.metadata.get("bounds", (-math.inf, math.inf))
    if value in choices or (value is None and "None" in kinds):
        return
    if isinstance(value, np.random.RandomState) and "np.random.RandomState" in kinds:
        return
    if "int" in kinds or "float" in kinds:
        kind, expected = (Real, msg("a number")) if "float" in kinds else (Integral, msg("a whole number"))
        is_usable = not isinstance(value, int) or (
            not isinstance(value, bool) and abs(value) <= sys.float_info.max
        )
        if isinstance(value, kind) and is_usable and low <= float(value) <= high:
            return
        if low > -math.inf:
            expected += (
                msg(" from {low} to {high}", low=low, high=high)
                if high < math.inf
                else msg(", {low} or more", low=low)
            )
        expected = join_messages(msg(" or "), [expected, *map(str, choices)])
    elif choices:
        expected = join_messages(msg(" or "), map(str, choices))
    elif "bool" in kinds and not isinstance(value, bool | np.bool_):
        expected = msg("true or false")
    else:
        return
    raise RuleError(
        msg(
            "{option} must be {expected}, not {value}",
            option=declared.name,
            expected=expected,
            value=repr(value),
        ),
        hint=declared.metadata.get("meaning"),
    )
