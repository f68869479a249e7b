"""One case of a data file, read as it would be with all the others."""

from __future__ import annotations

from typing import Any

from ruleengine.batch.gathering import Gathering
from ruleengine.batch.layout import Layout, open_tables
from ruleengine.data.options import ReadOptions
from ruleengine.data.read import refuse_placed, row_of
from ruleengine.data.source import Origin
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.plan.model import Plan

_CHOOSE = msg("choose one with --row N")


def read_case(
    plan: Plan, origin: Origin | None, number: int | None, reading: ReadOptions, layout: Layout
) -> dict[str, Any]:
    """The case in the row with this number, from 1; or, with no number, the only one."""
    tables = open_tables([plan], origin, reading, layout, allow_missing=True)
    reader = tables[0].reader
    document = reader.document
    if len(tables) == 1:
        if number is None and (rows := sum(chunk.cells.height for chunk in document.chunks())) != 1:
            raise RuleError(
                msg("{document} has {rows} rows", document=document.name, rows=rows), hint=_CHOOSE
            )
        return row_of(reader, 1 if number is None else number)
    gathering = Gathering(tables, layout.facts, 0, None)
    if number is None and gathering.count != 1:
        raise RuleError(
            msg("{document} has {count} cases", document=document.name, count=gathering.count), hint=_CHOOSE
        )
    for batch in gathering.batches():
        case = 0 if number is None else gathering.case_in(batch, number - document.first_number)
        if case is not None:
            if case in batch.places:
                refuse_placed([(batch.chunk.faults[case], batch.places[case])], None)
            return batch.given.row(case, named=True)
    raise RuleError(msg("no case has a row {number}", number=number), place=document.name)
