"""Refuses to write a file under the extension of another format."""

from __future__ import annotations

import os
from collections.abc import Sequence

from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import join_messages, msg

# The endings that promise a format. Any other, such as .txt or .out, promises none.
_PROMISES = """
    .csv .tsv .tab .xlsx .xlsm .xlsb .xls .ods .parquet .pq .arff .json .jsonl .ndjson .yaml .yml .toml
    .feather .arrow .avro .orc .db .sqlite .pkl .rules .sql .py .js .dmn .pmml .xml .html .htm
    .pdf .png .svg .jpg .jpeg .gif .doc .docx .odt .rtf .pptx .gz .zip .bz2 .xz .zst .7z .tar
""".split()  # noqa: SIM905


def refuse_misnamed(path: str | os.PathLike[str], content: str, endings: Sequence[str]) -> None:
    """`endings` are those that suit the `content`."""
    name = os.fspath(path)
    ending = os.path.splitext(name)[1].lower()
    if ending in _PROMISES and ending not in endings:
        raise RuleError(
            msg("{content} cannot be written as a {ending} file", content=content, ending=ending),
            place=name,
            hint=msg("end its name in {endings}", endings=join_messages(msg(" or "), endings)),
        )
