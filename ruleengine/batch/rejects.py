"""Bad rows, as they were written, with their places and reasons."""

from __future__ import annotations

import polars as pl

from ruleengine.data.document import Chunk, Document
from ruleengine.data.names import free_name
from ruleengine.data.passthrough import Passthrough


def rejected_rows(
    document: Document, passthrough: Passthrough, chunk: Chunk, errors: pl.Series, numbers: pl.Series
) -> pl.DataFrame:
    """`errors` and `numbers` have an entry for each row of the chunk, and give their columns' names."""
    rows = errors.is_not_null().arg_true()
    places = [] if document.unit == "row" else [f"_{document.unit}".replace(" ", "_")]
    added = [pl.Series(name, [chunk.positions[row] for row in rows], pl.Int64) for name in places]
    added += [errors[rows], numbers[rows].replace(0, None)]
    return passthrough.cells(chunk)[rows].hstack(
        [each.alias(free_name(each.name, document.schema)) for each in added]
    )
