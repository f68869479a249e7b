"""The work on an uploaded file: its listing, its downloads, and the case in one of its rows."""

from __future__ import annotations

import io
from functools import partial
from typing import Any

from ruleengine.batch.one_case import read_case
from ruleengine.data.cells import plain_value
from ruleengine.data.options import Dialect
from ruleengine.data.records import TEXT_FORMATS
from ruleengine.data.source import Upload
from ruleengine.data.write import write_stream
from ruleengine.engine.engine import Engine
from ruleengine.serve.decided_upload import DecidedUpload
from ruleengine.serve.form import in_form
from ruleengine.serve.listing import Listing, listing_of
from ruleengine.serve.live import Served
from ruleengine.serve.log import lines_for
from ruleengine.serve.queries import FileQuery, Keys, rules_for
from ruleengine.serve.reading import with_options

_SPREADSHEET = {"es": Dialect(";", ",", byte_order_mark=True), "en": Dialect(byte_order_mark=True)}


def _decided(served: Served, query: FileQuery, upload: Upload) -> DecidedUpload:
    return with_options(upload, query, partial(DecidedUpload, rules_for(query, served).engine, upload))


def _old_rules(served: Served, query: FileQuery) -> Engine | None:
    return served.engine if query.draft is not None and len(served.engine.rules) else None


def decide(served: Served, query: FileQuery, upload: Upload, keys: Keys) -> tuple[Listing, bytes]:
    """Also gives the lines for the log."""
    decided = _decided(served, query, upload)
    listing = listing_of(decided, decided.key(keys), _old_rules(served, query))
    if keys is None or query.draft is not None:
        return listing, b""
    return listing, lines_for(served.engine, keys, decided.decisions(served.hash))


def download(served: Served, query: FileQuery, upload: Upload) -> bytes:
    """The results, the rows set aside or the changed cases. CSV made of another format suits the page's language."""
    decided, format, file = _decided(served, query, upload), query.format, io.BytesIO()
    dialect = decided.reader.dialect
    if format == "csv" and decided.reader.document.format not in TEXT_FORMATS:
        dialect = _SPREADSHEET[query.lang or "en"]
    if query.rows == "changed" and (old := _old_rules(served, query)):
        report = decided.impact_on(old, decided.key(None))
        if format == "xlsx":
            report.write(file, format)
        else:
            write_stream(report.case_chunks(), file, format, dialect)
    else:
        table = decided.main
        output = table.rejects(format) if query.rows == "rejected" else table.output(format, dialect)
        write_stream(output.chunks, file, format, dialect, output.verbatim)
    return file.getvalue()


def case(served: Served, query: FileQuery, upload: Upload) -> dict[str, Any]:
    """What the rules read of the case in the row with the query's `number`."""
    plan = rules_for(query, served).engine.plan
    facts = with_options(
        upload,
        query,
        lambda reading: read_case(plan, upload, query.number, reading.options, reading.layout),
    )
    return {"facts": plain_value(in_form(plan, facts, only_inputs=True))}
