"""A decision table in a workbook, with the declarations under it."""

from __future__ import annotations

import io

from ruleengine.data.workbook import write_workbook
from ruleengine.export.faults import ExportError
from ruleengine.export.table import NumberCell, decision_table
from ruleengine.language.ast import RuleSet
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg


def to_xlsx(rules: RuleSet) -> bytes:
    table = decision_table(rules)
    rows = [table.header, *table.rows, [], *([line] for line in table.declarations)]
    file = io.BytesIO()
    sheet = "Reglas" if rules.language == "es" else "Rules"
    try:
        write_workbook(file, {sheet: (list(map(_cell, row)) for row in rows)})
    except RuleError as error:
        message = msg("these rules do not fit in a workbook: {message}", message=error.diagnostics[0].message)
        raise ExportError(message, hint=msg("export to markdown or yaml instead")) from None
    return file.getvalue()


def _cell(text: str) -> str | float | None:
    """A number that a spreadsheet would round stays text."""
    if isinstance(text, NumberCell) and len(text) <= 15 and "e" not in text:
        return float(text)
    return text or None
