"""Adds to a result the given values that rules keep, such as those of observed attributes."""

from __future__ import annotations

from collections.abc import Container
from typing import Any

import polars as pl

from ruleengine.batch.columns import ERROR, MISSING
from ruleengine.data.column_types import as_text
from ruleengine.data.nested import python_values
from ruleengine.data.originals import objects
from ruleengine.data.shapes import in_type
from ruleengine.engine.engine import Engine
from ruleengine.engine.keys import objects_in
from ruleengine.language.values import BOOLEAN_SPELLINGS, fold
from ruleengine.plan.model import Given
from ruleengine.plan.outcomes import outermost


def with_standing_values(engine: Engine, given: pl.DataFrame, decisions: pl.DataFrame) -> pl.DataFrame:
    decisions = _with_nested_standing(engine, given, decisions)
    standing = {
        name: attribute.name
        for name in given.columns
        if (attribute := engine.plan.find(name))
        and attribute.given is Given.STANDS
        and attribute.name in decisions
    }
    if not standing:
        return decisions
    waiting = ((decisions[MISSING].list.len() > 0) & decisions[ERROR].is_null()).arg_true()
    inspection = engine.inspect_table(given[waiting], allow_missing=True) if len(waiting) else None
    columns = []
    for name, attribute_name in standing.items():
        concluded = decisions[attribute_name]
        values = as_type(given[name], concluded.dtype)
        if inspection is not None:
            rows = pl.int_range(len(values), eager=True)
            values = values.gather(rows.scatter(waiting.filter(inspection.undecided(attribute_name)), None))
        columns.append(concluded.zip_with(concluded.is_not_null(), values))
    return decisions.with_columns(columns)


def _with_nested_standing(engine: Engine, given: pl.DataFrame, decisions: pl.DataFrame) -> pl.DataFrame:
    """Adds the given values inside objects and items. They are rare, so each record is looked at by itself."""
    plan = engine.plan
    flat = set(map(plan.find, given.columns)) if plan.lists or objects_in(plan, None) else None
    standing = (each for each in plan.concluded if each.given is Given.STANDS and flat and each not in flat)
    names = {outermost(each).name for each in standing if each.owner or "." in each.name} & {
        *decisions.columns
    }
    if not names:
        return decisions
    cells = {name: python_values(decisions[name], plain=False) for name in names}
    for row, (record, error) in enumerate(zip(given.iter_rows(named=True), decisions[ERROR], strict=True)):
        if error is None:
            result = engine.run(record)
            facts, undecided = result.facts, result.undecided
            for name, own in cells.items():
                own[row] = _filled(own[row], facts.get(name), name, undecided)
    return decisions.with_columns(
        in_type(objects(name, own), decisions[name].dtype) for name, own in cells.items()
    )


def _filled(concluded: Any, final: Any, path: str, undecided: Container[str]) -> Any:
    if concluded is None:
        return None if path in undecided or final == [] else final
    if not (isinstance(concluded, list) and concluded and isinstance(concluded[0], dict)):
        return concluded
    return [
        {
            key: _filled(
                value, own.get(key) if isinstance(own, dict) else None, f"{path}[{at}].{key}", undecided
            )
            for key, value in item.items()
        }
        for at, (item, own) in enumerate(zip(concluded, final, strict=True), 1)
    ]


def as_type(cells: pl.Series, dtype: pl.DataType) -> pl.Series:
    if cells.dtype == dtype:
        return cells
    texts = as_text(cells).str.strip_chars()
    if dtype == pl.Boolean:
        truths = {text: BOOLEAN_SPELLINGS.get(fold(text)) for text in texts.drop_nulls().unique()}
        return texts.replace_strict(truths, default=None, return_dtype=dtype)
    if dtype == pl.List:
        return texts.str.split(";").list.eval(pl.element().str.strip_chars()).cast(dtype, strict=False)
    return (
        texts.str.head(10).str.to_date("%Y-%m-%d", strict=False)
        if dtype == pl.Date
        else texts.cast(dtype, strict=False)
    )
