"""Where results go, and in what form. Polars is not imported until a frame is written."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING

from ruleengine.data.options import FORMAT_OF_EXTENSION, Dialect, extension, output_format
from ruleengine.data.records import Record, printable, records_text
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.file_names import refuse_misnamed
from ruleengine.language.messages import msg, translated

if TYPE_CHECKING:
    from pathlib import Path

    import polars as pl

_ENDINGS = {
    "text": [".txt"],
    "JSON": [".json"],
    "HTML": [".html", ".htm"],
    "YAML": [".yaml", ".yml"],
    "rules": [".rules"],
    "JUnit": [".xml"],
}


def note(*lines: str) -> None:
    sys.stdout.flush()
    for line in lines:
        print("\n".join(map(printable, translated(line).split("\n"))), file=sys.stderr)


def chosen_format(arguments: Namespace) -> str:
    path, asked = file_path(arguments), arguments.format
    if path is None:
        return str(asked or ("table" if sys.stdout.isatty() else "csv"))
    named = FORMAT_OF_EXTENSION.get(extension(path))
    if asked and named and asked != named:
        raise RuleError(
            msg("--format {asked} disagrees with the name {path}", asked=asked, path=path),
            hint=msg("leave --format out"),
        )
    if asked and not named:
        refuse_misnamed(
            path.removesuffix(".gz"), f"--format {asked}", [".txt" if asked == "table" else f".{asked}"]
        )
    return str(asked or (output_format(path) if extension(path) else "csv"))


def refuse_overwriting(outputs: Sequence[str | None], inputs: Sequence[str | None]) -> None:
    """Refuses an output that would overwrite an input, an included rule file or another output."""
    read = [path for path in inputs if path and path != "-"]
    written = [path for path in outputs if path and path not in ("-", os.devnull)]
    if any(map(_is_rule_file, written)):
        read += [included for path in filter(_is_rule_file, read) for included in _included_by(path)]
    taken = set(map(_identity, read))
    for path in written:
        if _identity(path) in taken:
            raise RuleError(
                msg("this command already uses {path}", path=path), hint=msg("write to another file")
            )
        taken.add(_identity(path))


def _is_rule_file(path: str) -> bool:
    return extension(path) == ".rules" and os.path.isfile(path)


def _included_by(path: str) -> list[str]:
    from ruleengine.language.files import read_ruleset

    files: list[Path] = []
    read_ruleset(path, files_read=files, read_table=lambda _: ())
    return list(map(str, files))


def _identity(path: str) -> object:
    """Equal for two names of one file, as `Datos.csv` and `datos.csv` are on Windows and macOS."""
    if not os.path.isfile(path):
        return os.path.realpath(path)
    status = os.stat(path)
    return (status.st_dev, status.st_ino) if status.st_ino else os.path.realpath(path)


def write_text(text: str, path: str | None = None, form: str = "text") -> None:
    """A file whose name says another `form` is refused."""
    if path is None or path == "-":
        sys.stdout.flush()
        sys.stdout.buffer.write(text.encode())
        return
    import gzip

    from ruleengine.atomic import replacing

    packed = path.lower().endswith(".gz")
    refuse_misnamed(path[:-3] if packed else path, form, _ENDINGS[form])
    with replacing(path) as scratch:
        scratch.write_bytes(gzip.compress(text.encode(), mtime=0) if packed else text.encode())


def write_records(
    records: Sequence[Record],
    arguments: Namespace,
    names: Sequence[str] | None = None,
    verbatim: Collection[str] = (),
) -> None:
    if names is None:
        names = list({name: None for record in records for name in record})
    if file_path(arguments) is None:
        write_text(records_text(records, names, chosen_format(arguments), verbatim))
        return
    from ruleengine.data.frames import to_polars

    frame = to_polars({name: [record.get(name) for record in records] for name in names})
    write_table(frame, arguments, verbatim)


def write_table(
    frame: pl.DataFrame, arguments: Namespace, verbatim: Collection[str] = (), dialect: Dialect | None = None
) -> None:
    """`verbatim` names the columns that hold a user's own cells, which CSV never escapes."""
    write_chunks([frame], arguments, verbatim, dialect)


def write_chunks(
    chunks: Iterable[pl.DataFrame],
    arguments: Namespace,
    verbatim: Collection[str] = (),
    dialect: Dialect | None = None,
) -> None:
    """One table that comes in parts. A file follows `dialect`; a pipe always gets plain CSV."""
    from ruleengine.data.write import write_file, write_stream

    path, format = file_path(arguments), chosen_format(arguments)
    if path is None:
        sys.stdout.flush()
        write_stream(chunks, sys.stdout.buffer, format, verbatim=verbatim)
        sys.stdout.buffer.flush()
    else:
        write_file(chunks, path, format, dialect, verbatim)


def file_path(arguments: Namespace) -> str | None:
    return None if arguments.output in (None, "-") else str(arguments.output)
