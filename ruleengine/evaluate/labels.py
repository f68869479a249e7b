"""Which column holds a ruleset's labels, what the rules may see, and which class each label is."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from ruleengine.data.encode import factorize
from ruleengine.data.frames import to_series
from ruleengine.data.names import find_column
from ruleengine.engine.conversion import convert
from ruleengine.engine.faults import RowError
from ruleengine.evaluate.class_scores import check_class_count
from ruleengine.evaluate.scores import Codes, Floats
from ruleengine.language.diagnostics import RuleError, did_you_mean
from ruleengine.language.messages import join_messages, msg, setting
from ruleengine.language.values import YES_NO_WORDS, Kind, fold, shown
from ruleengine.plan.model import Attribute, Given, Plan


def concluded_attribute(plan: Plan, name: str | None) -> Attribute:
    """The attribute of that name or, with no name, the only one that the rules conclude."""
    names = [attribute.name for attribute in plan.concluded]
    listed = msg("the rules conclude {names}", names=", ".join(names[:20]))
    if not names:
        raise RuleError(msg("there are no rules to score"))
    if name is None and len(names) > 1:
        raise RuleError(
            msg("say which conclusion to score"),
            hint=msg(
                "{listed}; name one with {conclusion_setting}",
                listed=listed,
                conclusion_setting=setting("--conclusion"),
            ),
        )
    attribute = plan.concluded[0] if name is None else plan.find(name)
    if attribute is None or attribute not in plan.concluded:
        raise RuleError(
            msg("no rule concludes {name}", name=name), hint=did_you_mean(name or "", names) or listed
        )
    if attribute.is_list:
        raise RuleError(
            msg("{attribute} is a list, and only a single value can be scored", attribute=attribute.name)
        )
    return attribute


def labelled_attribute(
    plan: Plan, columns: Sequence[str], target: str | None, conclusion: str | None
) -> tuple[str, Attribute]:
    """The column of labels, and the attribute that it is compared with."""
    wanted = plan.concluded if conclusion is None else (concluded_attribute(plan, conclusion),)
    if target is not None:
        column = find_column(columns, target)
    elif named := [name for name in columns if plan.find(name) in wanted]:
        column = ([name for name in named if not getattr(plan.find(name), "is_list", False)] or named)[-1]
    else:
        names = (
            join_messages(msg(" or "), [attribute.name for attribute in wanted[:20]])
            or concluded_attribute(plan, None).name
        )
        raise RuleError(
            msg("the table has no column {names} to compare the conclusions with", names=names),
            hint=msg(
                "name the column that holds the right answers with {target_setting}",
                target_setting=setting("--target"),
            ),
        )
    own = plan.find(column)
    attribute = concluded_attribute(plan, column if own in wanted else conclusion)
    if own is not None and own is not attribute and own in plan.inputs:
        raise RuleError(
            msg("the rules read {column}, so it cannot be their label", column=column),
            hint=msg("name the column that holds the right values of {attribute}", attribute=attribute.name),
        )
    return column, attribute


def hidden_columns(plan: Plan, names: Sequence[str], attribute: Attribute, column: str | None) -> list[str]:
    """The labels, and any other column that the rules are meant to work out."""

    def is_answer(own: Attribute | None) -> bool:
        if own is attribute:
            # If the labels are in another column, this one holds the starting value of an attribute that is only updated.
            return column is None or not attribute.needs_column
        return own is not None and own.given is Given.CHECKED

    return [name for name in names if name == column or is_answer(plan.find(name))]


def without_answers(
    plan: Plan, frame: pl.DataFrame, attribute: Attribute, column: str | None
) -> tuple[pl.DataFrame, list[str]]:
    """The table that the rules may see, in which the attribute is blank; and notes."""
    hidden = hidden_columns(plan, frame.columns, attribute, column)
    notes = [
        msg("column {name} is left out, since the rules work it out", name=name)
        for name in hidden
        if name != column
    ]
    kept = [series for series in frame.get_columns() if series.name not in hidden]
    if not any(plan.find(series.name) is attribute for series in kept):
        kept.append(pl.repeat(None, frame.height, eager=True).alias(attribute.name))
    return pl.DataFrame(kept), notes


def label_numbers(attribute: Attribute, labels: pl.Series) -> Floats:
    """NaN for a row with no label."""
    if labels.dtype.is_numeric() and not labels.cast(pl.Float64).is_infinite().any():
        return np.asarray(labels.cast(pl.Float64).to_numpy())
    distinct, codes = _distinct(labels)
    return np.array([*_converted(attribute, distinct, codes), None], np.float64).take(codes)


class Classes:
    """The classes met so far, in declared order and then as they come. Spellings match as in the engine."""

    def __init__(self, attribute: Attribute) -> None:
        self._attribute = attribute
        self._positions: dict[Any, int] = {}
        self.labels: list[Any] = []
        for value in attribute.listed:
            self.position(value)

    def position(self, held: Any) -> int:
        """The class of a value as a run holds it, or -1 for none."""
        if held is None:
            return -1
        vocabulary = self._attribute.vocabulary
        key = fold(held) if isinstance(held, str) and not vocabulary.tells_apart(held) else held
        if key not in self._positions:
            self._positions[key] = len(self.labels)
            self.labels.append(shown(self._attribute.kind, held))
        return self._positions[key]

    def positions(self, cells: pl.Series) -> Codes:
        distinct, codes = _distinct(cells)
        check_class_count(self._attribute.name, len(distinct))
        values = _converted(self._attribute, distinct, codes)
        return np.array([*map(self.position, values), -1], np.intp).take(codes)


def _distinct(cells: pl.Series) -> tuple[list[Any], NDArray[np.integer]]:
    """The distinct cells as they appear, and each row's position in them; -1 if it has none."""
    if cells.dtype.is_nested():
        raise RuleError(
            msg(
                "column {column} holds several values in a cell, so it cannot be the label", column=cells.name
            )
        )
    if cells.dtype == pl.String or not cells.count():
        ((codes, spellings),) = factorize([cells.cast(pl.String)])
        return spellings, codes
    distinct = cells.drop_nulls().unique(maintain_order=True)
    places = pl.int_range(len(distinct), eager=True)
    return distinct.to_list(), cells.replace_strict(
        distinct, places, default=-1, return_dtype=pl.Int64
    ).to_numpy()


def _converted(attribute: Attribute, distinct: list[Any], codes: NDArray[np.integer]) -> list[Any]:
    """The distinct cells as a run would hold them."""
    # A label that breaks the attribute's declaration is one more answer that the rules get wrong.
    lenient = replace(
        attribute, closed=False, bounds=None, whole=False, roles=frozenset(), yes_no=_yes_no(attribute)
    )
    values = []
    for position, cell in enumerate(distinct):
        try:
            values.append(_held(lenient, cell))
        except RuleError as error:
            fault = error.diagnostics[0]
            raise RowError(
                int(np.argmax(codes == position)),
                msg("the label {message}", message=fault.message),
                fault.hint,
            ) from None
    return values


def _held(attribute: Attribute, cell: Any) -> Any:
    if attribute.yes_no:
        try:
            return convert(attribute, cell)
        except RuleError:
            attribute = replace(attribute, yes_no=None)
    return convert(attribute, cell)


def _yes_no(attribute: Attribute) -> tuple[str, str] | None:
    """The words for no and yes, if the rules use no others: then labels may be `N` and `S`, or 0 and 1."""
    words = {YES_NO_WORDS.get(fold(word)): word for word in attribute.vocabulary}
    if (
        attribute.kind is not Kind.TEXT
        or None in words
        or len(words) != len(list(attribute.vocabulary))
        or not words
    ):
        return attribute.yes_no
    return words.get(False, "no"), words.get(True, "sí")


def given_labels(labels: Any, rows: int, name: str) -> pl.Series:
    series = to_series(labels, name)
    if len(series) != rows:
        raise RuleError(msg("there are {rows} rows, but {count} labels", rows=rows, count=len(series)))
    return series
