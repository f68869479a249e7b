"""A given value that stands is no conclusion, but it is final, and a result shows it."""

from __future__ import annotations

import polars as pl

from ruleengine.batch.columns import ERROR, MISSING
from ruleengine.data.frames import as_text
from ruleengine.engine.engine import Engine
from ruleengine.language.values import BOOLEAN_SPELLINGS, fold
from ruleengine.plan.model import Given


def with_standing_values(engine: Engine, given: pl.DataFrame, decisions: pl.DataFrame) -> pl.DataFrame:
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
