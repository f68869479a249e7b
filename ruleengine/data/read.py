"""Opens a data file of any format, and reads all of it or one row."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import field, replace

import polars as pl

from ruleengine.data.document import Chunk, Document, RawRow
from ruleengine.data.number_columns import read_numbers
from ruleengine.data.numbers import CODE
from ruleengine.data.options import FORMAT_OF_EXTENSION, Dialect, ReadOptions, extension
from ruleengine.data.passthrough import Passthrough
from ruleengine.data.reader import Kinds, Reader, faults_in
from ruleengine.data.source import Origin, Source
from ruleengine.data.survey import present
from ruleengine.language.diagnostics import Diagnostic, RuleError
from ruleengine.language.messages import by_door, join_messages, msg, setting
from ruleengine.structs import dataclass
from ruleengine.threads import in_background

__all__ = [
    "Kinds",
    "Loaded",
    "ReadOptions",
    "format_of",
    "iter_rows",
    "open_reader",
    "read_frame",
    "row_of",
]

FAULTS_SHOWN = 5
# The chunks of a longer file are seldom kept, so it would be parsed for nothing.
_MOST_BYTES_READ_AHEAD = 16 * 2**20
_MOST_STRAY_WORDS = 5
_MOST_NUMBERED_CLASSES = 20
_DEFAULTS = ReadOptions()
_BINARY_STARTS = {b"PAR1": "parquet", b"PK\x03\x04": "xlsx", b"\xd0\xcf\x11\xe0": "xlsx"}
_TEXT_STARTS = {
    "arff": r"(?i)(?:\s|%.*\n)*+@relation",
    "jsonl": r"\s*\{.*\}[ \t\r]*\n\s*\{",
    "json": r"\s*(?:\{|\[\s*[\[{\]])",
    "yaml": r"(?:\s|#.*\n)*+(?:---|- |\w[\w ]*: [^,;\t\n]*(?:\n\w[\w ]*: |\s*\Z))",
}


@dataclass(frozen=True)
class Loaded:
    """A whole file: `frame` holds its values, and `written` the same cells as the file has them."""

    frame: pl.DataFrame
    written: pl.DataFrame
    notes: tuple[str, ...]
    reader: Reader = field(repr=False)
    positions: list[Sequence[int]] = field(repr=False)
    # After `for_format`, the columns that its writer must not adjust.
    verbatim: Sequence[str] = ()

    @property
    def dialect(self) -> Dialect | None:
        return self.reader.dialect

    def for_format(self, format: str) -> Loaded:
        """A copy whose `written` cells are ready to be written in this format."""
        passthrough = Passthrough(self.reader, format)
        written = pl.concat(map(passthrough.cells, self.reader.document.chunks()))
        return replace(self, written=written, verbatim=passthrough.verbatim)

    def with_classes_in(self, name: str) -> Loaded:
        """Keeps a column of classes as text if it has classes that are one number, such as 1.1 and 1.10."""
        from ruleengine.data.encode import are_rivals

        values, written = self.frame[name], self.written[name]
        if not (values.dtype.is_float() and written.dtype == pl.String):
            return self
        texts = written.str.strip_chars().set(values.is_null(), None)
        uses = pl.DataFrame({"value": values, "text": texts}).filter(values % 1 != 0).group_by(pl.all()).len()
        if not any(map(are_rivals, uses.group_by("value").agg("len")["len"].to_list())):
            return self
        return replace(self, frame=self.frame.with_columns(texts))

    def refuse_stray_words(self, names: Iterable[str]) -> None:
        """Refuses a numeric column with a few words in it, which would make each number a class."""
        for name in filter(self.reader.mostly_numbers.__contains__, names):
            texts = self.frame[name]
            values = read_numbers(texts, lambda: ".")
            is_word = ~values.is_finite().fill_null(False) & present(texts, among_figures=True).is_not_null()
            words = texts.filter(is_word).unique(maintain_order=True)
            is_quantity = (values % 1 != 0).any() or values.n_unique() > _MOST_NUMBERED_CLASSES
            if is_quantity and 0 < len(words) <= _MOST_STRAY_WORDS and not texts.str.contains(CODE).any():
                dropping = msg(
                    "correct it; or add {missing_setting} with that text if it means no data, or drop the column",
                    missing_setting=setting("--missing"),
                )
                raise RuleError(
                    msg(
                        '"{word}" in column {name} is not a number, as the others are',
                        word=words[0][:60],
                        name=name,
                    ),
                    place=self.place(is_word.arg_true()[0]),
                    hint=by_door(
                        python=dropping,
                        command=msg(
                            "correct it; or add {missing_setting} with that text if it means no data, or "
                            "--ignore the column",
                            missing_setting=setting("--missing"),
                        ),
                        page=dropping,
                    ),
                )

    def place(self, row: int) -> str:
        """Where the user finds the row with this index."""
        for positions in self.positions:
            if row < len(positions):
                return self.reader.document.place(positions[row])
            row -= len(positions)
        raise IndexError(row)


def open_reader(origin: Origin, options: ReadOptions = _DEFAULTS, kinds: Kinds | None = None) -> Reader:
    return reader_of(Source(origin, options.encoding), options, kinds)


def read_ahead(path: str, options: ReadOptions) -> Source:
    """Starts to parse a small CSV file on another core, while the caller gets the rules ready."""
    source = Source(path, options.encoding)
    if not source.gzipped and source.size < _MOST_BYTES_READ_AHEAD and format_of(source) in ("csv", "tsv"):
        from ruleengine.data.formats.delimited import read_delimited

        def parsed() -> Document:
            document = read_delimited(source, options.separator)
            deque(document.chunks(), maxlen=0)
            document.signs()
            if lines := document.plain_lines:
                pieces = in_background(lambda: list(lines()))
                document.plain_lines = lambda: iter(pieces.result())
            return document

        source.parsed = in_background(parsed)
    return source


def reader_of(
    source: Source, options: ReadOptions, kinds: Kinds | None, other_sheets: Sequence[str] = ()
) -> Reader:
    """A workbook's table is sought outside the `other_sheets`."""
    format = format_of(source)
    document = _open_document(format, source, options, kinds, other_sheets)
    document.format = format
    return Reader(document, options, kinds)


def read_frame(origin: Origin, options: ReadOptions = _DEFAULTS, kinds: Kinds | None = None) -> Loaded:
    """Reads a whole data file. The result's `frame` is a Polars frame of its values.

    Args:
        origin: The file's path.
        options: How to read it.
        kinds: The kinds of some columns. If it is given, only those are converted.

    Example:
        >>> from ruleengine.data.read import read_frame
        >>> read_frame("rulesets/jugar.csv").frame.shape
        (14, 5)
    """
    source = Source(origin, options.encoding)
    source.check_fits_in_memory()
    reader = reader_of(source, options, kinds)
    chunks = list(reader.document.chunks())
    reader.document.chunks = lambda: iter(chunks)
    frames = []
    for chunk in chunks:
        values = reader.convert(chunk)
        refuse_faults(reader.document, values)
        frames.append(chunk.cells.with_columns(values.cells.get_columns()))
    written = pl.concat(chunk.cells for chunk in chunks)
    return Loaded(pl.concat(frames), written, reader.notes, reader, [chunk.positions for chunk in chunks])


def row_of(reader: Reader, number: int) -> dict[str, object]:
    """The row with this number, from 1, read as it would be with all the others."""
    last = reader.document.first_number - 1
    for chunk in reader.document.chunks():
        row = number - 1 - last
        if 0 <= row < chunk.cells.height:
            alone = chunk.slice(row, row + 1)
            values = reader.convert(alone)
            refuse_faults(reader.document, values)
            return alone.cells.with_columns(values.cells.get_columns()).row(0, named=True)
        last += chunk.cells.height
    raise RuleError(
        msg("there is no row {number}", number=number),
        place=reader.document.name,
        hint=msg("its rows go from 1 to {last}", last=last) if last else msg("it has no rows"),
    )


def iter_rows(source: Source, options: ReadOptions = _DEFAULTS) -> Iterator[RawRow] | None:
    """The rows of a text file or a sheet, header and all, as written. None for a format with named columns."""
    match format_of(source):
        case "xlsx":
            from ruleengine.data.formats.excel import sheet_rows

            return iter(sheet_rows(source, options.sheet))
        case "csv" | "tsv":
            from ruleengine.data.formats.delimited import raw_rows

            return raw_rows(source, options.separator)
    return None


def refuse_faults(document: Document, chunk: Chunk, hint: str | None = None) -> None:
    rows = sorted(chunk.faults)[: FAULTS_SHOWN + 1]
    refuse_placed([(chunk.faults[row], document.place(chunk.positions[row])) for row in rows], hint)


def refuse_placed(faults: Sequence[tuple[str, str]], hint: str | None) -> None:
    """Raises for the first few of these reasons, each with its place."""
    if len(faults) > FAULTS_SHOWN:
        hint = join_messages("; ", filter(None, [msg("more rows after this one are bad too"), hint]))
    if shown := faults[:FAULTS_SHOWN]:
        raise RuleError(*(Diagnostic(*fault) for fault in shown[:-1]), Diagnostic(*shown[-1], hint))


def _open_document(
    format: str, source: Source, options: ReadOptions, kinds: Kinds | None, other_sheets: Sequence[str]
) -> Document:
    def inputs(names: list[str]) -> list[str]:
        with faults_in(source.name):
            read = kinds(names) if callable(kinds) else kinds or {}
        return [name for name in names if name in read]

    match format:
        case "xlsx":
            from ruleengine.data.formats.excel import read_excel

            return read_excel(source, options.sheet, other_sheets)
        case "parquet":
            from ruleengine.data.formats.parquet import read_parquet

            return read_parquet(source)
        case "arff":
            from ruleengine.data.formats.arff import read_arff

            return read_arff(source)
        case "json":
            from ruleengine.data.formats.json import read_json

            return read_json(source, inputs)
        case "jsonl":
            from ruleengine.data.formats.json_lines import read_json_lines

            return read_json_lines(source, for_rules=kinds is not None)
        case "yaml":
            from ruleengine.data.formats.yaml import read_yaml

            return read_yaml(source, inputs)
        case _:
            from ruleengine.data.formats.delimited import read_delimited

            return source.parsed.result() if source.parsed else read_delimited(source, options.separator)


def format_of(source: Source) -> str:
    """By the extension. The first bytes decide if it has none, or if they show a binary format or JSON Lines."""
    if extension(source.name) == ".rules":
        raise RuleError(
            msg("a .rules file holds rules, not data"),
            place=source.name,
            hint=msg("give a table, such as a .csv file"),
        )
    start = source.start(2**16)
    named = FORMAT_OF_EXTENSION.get(extension(source.name))
    if start[:4] in _BINARY_STARTS and (b"\0" in start or named is None):
        return _BINARY_STARTS[start[:4]]
    if named not in (None, "json", "jsonl"):
        return named
    text = start.replace(b"\0", b"").decode("ascii", "ignore")
    for format, pattern in _TEXT_STARTS.items():
        if (named is None or format.startswith("json")) and re.match(pattern, text):
            # A first line too long to see whole still starts a file of JSON Lines.
            return "jsonl" if named == "jsonl" and re.match(r'\s*\{ *"', text) else format
    return named or "csv"
