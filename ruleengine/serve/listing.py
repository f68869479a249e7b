"""A decided file as the page shows it, from which any page of rows is cut without deciding again."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from ruleengine.batch.columns import ERROR, MISSING
from ruleengine.batch.decided_table import DecidedTable
from ruleengine.data.originals import exact_texts
from ruleengine.data.records import TEXT_FORMATS
from ruleengine.engine.engine import Engine
from ruleengine.language.diagnostics import RuleError
from ruleengine.policy.impact_report import Impact
from ruleengine.serve import changes
from ruleengine.serve.bodies import described
from ruleengine.serve.decided_upload import DecidedUpload
from ruleengine.serve.reading import sheet_names

ROWS_TO_A_PAGE = 50
MOST_LINES_OF_IMPACT = 12


@dataclass(frozen=True)
class Listing:
    """Each frame, except `rejects`, has a row for each decided row of the file."""

    # What is the same on every page: the columns, the notes, and the impact of a draft.
    about: dict[str, Any]
    # Each row's `number`, whether it is `undecided` or `changed`, and the `cause` of a change.
    marks: pl.DataFrame
    texts: pl.DataFrame
    # What the changed cells held before, under the names of `texts`; null where nothing changed.
    before: pl.DataFrame
    # The `number`, `place`, `key` and `reason` of each row that was set aside.
    rejects: pl.DataFrame

    @property
    def size(self) -> int:
        frames = (self.marks, self.texts, self.before, self.rejects)
        # Polars' estimate leaves out the 16 bytes by which each text is found.
        return sum(int(each.estimated_size()) + 16 * each.height * each.width for each in frames)

    def page(self, which: str, first: int) -> dict[str, Any]:
        marks = self.marks
        counts = {name: int(marks[name].sum()) for name in ("undecided", "changed")}
        counts |= {"all": marks.height, "rejected": self.rejects.height}
        first = min(first, max(0, counts[which] - 1))
        rows: list[dict[str, Any]]
        if which == "rejected":
            rows = self.rejects.slice(first, ROWS_TO_A_PAGE).to_dicts()
        else:
            chosen = range(marks.height) if which == "all" else marks[which].arg_true()
            rows = list(map(self._row, chosen[first : first + ROWS_TO_A_PAGE]))
        return self.about | {"first": first, "page_size": ROWS_TO_A_PAGE, "counts": counts, "rows": rows}

    def _row(self, at: int) -> dict[str, Any]:
        before = {each.name: each[at] for each in self.before if each[at] is not None}
        return self.marks.row(at, named=True) | {"cells": self.texts.row(at), "before": before}


def listing_of(decided: DecidedUpload, key: str | None, old: Engine | None) -> Listing:
    """The results are compared with those of the `old` rules or, if there are none, with the file's own."""
    table, texts = decided.main, []
    for results in table.results("table"):
        texts.append(pl.DataFrame([exact_texts(each).fill_null("") for each in results]))
    marks = pl.concat(
        own.filter(pl.col(ERROR).is_null()).select(
            number=table.number, undecided=pl.col(MISSING).list.len() > 0
        )
        for _, own in table.with_decisions()
    )
    about, found = _about(decided, results.schema, key), None
    if old:
        try:
            report = decided.impact_on(old, key)
            found = changes.from_rules(report, marks["number"], results.columns)
            about |= {"compared": "rules", "impact": _summary(report)}
        except RuleError as error:
            about["impact"] = {"faults": list(map(described, error.diagnostics))}
    found = found or changes.from_file(table, decided.answers)
    marks = marks.with_columns(changed=found.changed, cause=found.cause)
    return Listing(about, marks, pl.concat(texts), found.before, pl.concat(_set_aside(table, key)))


def _set_aside(table: DecidedTable, key: str | None) -> Iterator[pl.DataFrame]:
    for chunk, decided in table.with_decisions():
        bad = decided[ERROR].is_not_null().arg_true()
        yield decided[bad].select(
            number=table.number,
            place=pl.Series([chunk.positions[row] for row in bad], dtype=pl.Int64),
            key=exact_texts(chunk.cells[key].gather(bad)) if key else None,
            reason=ERROR,
        )


def _about(decided: DecidedUpload, schema: pl.Schema, key: str | None) -> dict[str, Any]:
    columns, reader = decided.main.columns, decided.reader
    roles = {own: "held" if name in decided.answers else "input" for name, own in columns.given.items()}
    roles |= dict.fromkeys([*columns.added, *columns.observed], "result")
    roles |= {MISSING: "missing", decided.main.number: "number"} | (
        {columns.given[key]: "key"} if key else {}
    )
    dialect = reader.dialect if reader.document.format in TEXT_FORMATS else None
    return {
        "columns": [
            {"name": name, "role": roles[name], "kind": _kind(dtype)} for name, dtype in schema.items()
        ],
        "inputs": [found.name for name in decided.names if (found := decided.plan.find(name))],
        # A text file's own cells are shown as written, so the results take its mark.
        "decimal": dialect and (reader.options.decimal or dialect.decimal),
        "unit": reader.document.unit,
        "notes": decided.notes,
        "sheets": sheet_names(decided.upload),
        "compared": "file" if decided.answers else None,
        # Rows of other sheets that belong to no case.
        "orphans": decided.orphans if decided.lists else 0,
    }


def _kind(dtype: pl.DataType) -> str:
    if dtype.is_numeric():
        return "number"
    return "boolean" if dtype == pl.Boolean else "list" if dtype.is_nested() or dtype == pl.Object else "text"


def _summary(report: Impact) -> dict[str, Any]:
    sections = [
        each | {"rows": each["rows"][:MOST_LINES_OF_IMPACT], "more": len(each["rows"][MOST_LINES_OF_IMPACT:])}
        for each in report.to_dict()["sections"]
    ]
    return {"rows": report.rows, "changed": report.changed, "sections": sections}
