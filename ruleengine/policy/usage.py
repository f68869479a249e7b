"""How rules fare on real rows: where each held and fired, the rows left open, and the drift of learned ones."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import IO, Any

import numpy as np

from ruleengine.batch.layout import PLAIN, Layout
from ruleengine.check.figures import is_learned
from ruleengine.check.prover import needing_conclusions
from ruleengine.data.options import ReadOptions
from ruleengine.engine.engine import Engine
from ruleengine.language.ast import RuleSet
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg, setting
from ruleengine.policy.causes import Array
from ruleengine.policy.drift import Drift, Moved, NewValue
from ruleengine.policy.rows import Rows

_DEFAULTS = ReadOptions()


@dataclass(frozen=True)
class RuleUse:
    """Counts of rows. A rule loses where it holds and does not fire."""

    rule: str
    held: int
    fired: int
    lost: int


@dataclass(frozen=True)
class OpenRows:
    """The rows, counted from 1, where an attribute is undecided or else no rule holds for it."""

    attribute: str
    undecided: bool
    rows: Array


@dataclass(frozen=True)
class Usage:
    """`moved` is None unless some rule has a learner's figures. `labelled` tells whether confidence was compared."""

    rows: int
    rejected: int
    rules: list[RuleUse]
    open: list[OpenRows]
    moved: list[Moved] | None
    new_values: list[NewValue]
    labelled: bool
    notes: list[str]
    write_rejects: Callable[[IO[bytes], str], None]

    def to_dict(self) -> dict[str, Any]:
        return {
            "rows": self.rows,
            "rejected": self.rejected,
            "rules": list(map(asdict, self.rules)),
            "open": [asdict(each) | {"rows": each.rows.tolist()} for each in self.open],
            "moved": self.moved and list(map(asdict, self.moved)),
            "new_values": list(map(asdict, self.new_values)),
        }


def check_data(
    rules: RuleSet | Engine,
    data: Any,
    *,
    target: str | None = None,
    reading: ReadOptions = _DEFAULTS,
    allow_missing: bool = False,
    set_aside: bool = False,
    layout: Layout = PLAIN,
) -> Usage:
    """Runs the rules on real rows, and reports unused rules, open rows, new values and learned figures that moved.

    Args:
        rules: A ruleset or an engine.
        data: A data file, the service's log or a data frame.
        target: The column of labels, if it is not named like the conclusion.
        reading: How to read a file.
        allow_missing: Whether an input may go without a column, and so be missing in every row.
        set_aside: Whether to leave a bad row out instead of raising.
        layout: Which rows of which files make up a case, for rules about lists.

    Example:
        >>> import polars as pl
        >>> from ruleengine import parse
        >>> from ruleengine.policy import check_data
        >>> usage = check_data(parse("IF age < 25 THEN risk IS high DEFAULT risk IS low"), pl.DataFrame({"age": [30, 40]}))
        >>> [use.fired for use in usage.rules]
        [0, 2]
    """
    engine = rules if isinstance(rules, Engine) else Engine(rules)
    plan, rows = engine.plan, Rows([engine], data, reading, allow_missing, set_aside, layout)
    drift = Drift(engine, rows, target) if any(map(is_learned, plan.rules.rules)) else None
    if target is not None and drift is None:
        raise RuleError(
            msg("these rules have no learned figures to compare labels with"),
            hint=msg("leave {target_setting} out", target_setting=setting("--target")),
        )
    counts = np.zeros((len(plan.rules), 3), np.int64)
    needing = {step.attribute for step in needing_conclusions(plan)}
    gaps: dict[tuple[str, bool], list[Array]] = defaultdict(list)
    for part in rows.parts():
        run, errors = rows.inspect(engine, part, held=True)
        rows.reject(part, errors, drift.note_values(part) if drift else None)
        if drift:
            drift.add(part, run, errors)
        for rule, own in enumerate(counts):
            held, fired = run.held(rule), run.fired(rule)
            own += [np.count_nonzero(each) for each in (held, fired, held & ~fired)]
        numbers = part.numbers.filter(errors.is_null()).to_numpy()
        for attribute in (
            each for each in plan.concluded if not (each.owner or each.items or each.stands_for)
        ):
            undecided = run.undecided(attribute.name)
            if attribute in needing:
                gaps[attribute.name, False].append(numbers[(run.winner(attribute.name) < 0) & ~undecided])
            gaps[attribute.name, True].append(numbers[undecided])
    found = (OpenRows(*key, np.concatenate(numbers)) for key, numbers in gaps.items())
    return Usage(
        rows.count - rows.rejected,
        rows.rejected,
        [RuleUse(name, *own) for name, own in zip(plan.rules.names, counts.tolist(), strict=True)],
        [each for each in found if len(each.rows)],
        drift.moved() if drift else None,
        drift.new_values if drift else [],
        bool(drift and drift.has_labels),
        rows.notes,
        rows.write_rejects,
    )
