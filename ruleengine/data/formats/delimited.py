"""Reads CSV and TSV. Polars parses blocks that are regular; the splitter here takes the others."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cache
from itertools import chain, islice

import polars as pl

from ruleengine.data.document import Chunk, Document, RawRow, kept_if_small, matches, searchable
from ruleengine.data.formats.separator import find_separator
from ruleengine.data.header import ROWS_SAMPLED, Header, find_header, with_body_only
from ruleengine.data.options import Dialect
from ruleengine.data.source import MAX_LINE_BYTES, Source
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg, setting

_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|\Z)")
_LINE_END = re.compile(rb"\r\n?|\n")
_HEADING = re.compile(r"[^,;|\t]*[^\W\d][^,;|\t]*")
_NOT_DATA = re.compile(r"sep=.|```\w*")


def read_delimited(source: Source, separator: str | None) -> Document:
    separator = separator or find_separator(source)
    header = find_header(list(islice(raw_rows(source, separator), ROWS_SAMPLED)), source.name, "line")
    has_mark = source.start(3).startswith((b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff"))
    document: Document = Document(
        source.name,
        "line",
        pl.Schema(dict.fromkeys(header.names, pl.String)),
        lambda: _chunks(source, separator, header, document),
        # Excel takes UTF-8 without a mark for the encoding that it wrote.
        Dialect(separator, byte_order_mark=has_mark or source.encoding != "utf-8"),
        only_text=True,
        point_expected=separator == "," and len(header.names) > 1,
        signs=cache(lambda: _signs(source, separator)),
    )
    document.chunks = kept_if_small(with_body_only(document, header))
    return document


def _signs(source: Source, separator: str) -> str:
    """Where commas separate cells, only a quoted one can hold a comma."""
    return source.signs_among('"?%').replace('"', ",") if separator == "," else source.signs_among(",?%")


def raw_rows(source: Source, separator: str | None) -> Iterator[RawRow]:
    """Each row that is not blank, however many cells it has."""
    splitter = _Splitter(source.name, separator or find_separator(source, ragged=True))
    for block in source.blocks(small=True):
        yield from splitter.rows(block.decode())
    splitter.finish()


def ragged_cells(source: Source, separator: str | None) -> Iterator[tuple[pl.Series, pl.Series]]:
    """The rows of `raw_rows` a block at a time: all their cells in one series, and how many each row has."""
    splitter = _Splitter(source.name, separator or find_separator(source, ragged=True))
    spaces, mark = r"\s\x1c-\x1f", f"\\x{{{ord(splitter.separator):x}}}"
    for block in source.blocks():
        text = searchable(block)
        if splitter.unfinished or matches(text, r'"|\r(?:[^\n]|\z)'):
            rows = [cells for _, cells in splitter.rows(block.decode())]
            yield (
                pl.Series(list(chain.from_iterable(rows)), dtype=pl.String),
                pl.Series(map(len, rows), dtype=pl.UInt32),
            )
            continue
        splitter.line += block.count(b"\n")
        lines = text.str.split("\n").explode().str.strip_suffix("\r")
        lines = lines.filter(~lines.str.contains(f"^(?:[{spaces}{mark}]*|{_NOT_DATA.pattern})$"))
        if len(lines):
            lists = (
                lines.str.extract_all(f"[^{spaces}]+")
                if splitter.separator == " "
                else lines.str.split(splitter.separator)
            )
            yield lists.explode(), lists.list.len()
    splitter.finish()


class _Splitter:
    """Splits text into rows as spreadsheets do: a quote counts only where it wraps a whole cell."""

    def __init__(self, name: str, separator: str, one_column: bool = False) -> None:
        self.name, self.separator = name, separator
        # In a table of one column, programs write a missing value as "" to tell it from a blank line.
        self._empty_row = '""' if one_column else None
        self.line = 1
        # The start of a row whose quoted cell goes on in the next block.
        self.unfinished = ""
        mark = re.escape(separator)
        spaces = "" if separator == " " else " *+"
        quoted = rf'{spaces}"((?:[^"]++|"")*+)(?:"{spaces}|(\Z))'
        self._cell = re.compile(rf"(?:{quoted}|([^{mark}\r\n]*+))({mark}|\r\n?|\n|\Z)")

    def rows(self, text: str) -> Iterator[RawRow]:
        if self.unfinished and '"' not in text and len(self.unfinished) <= MAX_LINE_BYTES:
            self.unfinished += text
            return
        text, self.unfinished = self.unfinished + text, ""
        start = 0
        while start < len(text):
            whole = _LINE.match(text, start)
            assert whole is not None
            line, end, lines = whole[1], whole.end(), 1
            if '"' not in line:
                cells = line.split() if self.separator == " " else line.split(self.separator)
            elif quoted := self._quoted_row(text, start):
                cells, end = quoted
                if end > whole.end():
                    lines = len(_LINE_END.findall(text[start:end].encode()))
            else:
                self.unfinished = text[start:]
                if len(self.unfinished) > MAX_LINE_BYTES:
                    self.finish()
                return
            if ("".join(cells).strip() or line == self._empty_row) and not _NOT_DATA.fullmatch(line):
                yield self.line, cells
            self.line += lines
            start = end

    def finish(self) -> None:
        if self.unfinished:
            raise RuleError(
                msg(
                    "a quote opens here and does not close within the limit of {max_line_bytes} MB",
                    max_line_bytes=MAX_LINE_BYTES >> 20,
                )
                if len(self.unfinished) > MAX_LINE_BYTES
                else msg("a quote opens here and never closes"),
                place=msg("{name}, line {line}", name=self.name, line=self.line),
                hint=msg('close it; a quote inside a quoted cell is written twice, as in "5"" pipe"'),
            )

    def _quoted_row(self, text: str, start: int) -> tuple[list[str], int] | None:
        cells = []
        for cell in self._cell.finditer(text, start):
            quoted, unclosed, bare, after = cell.groups()
            if unclosed is not None:
                break
            cells.append(bare if quoted is None else quoted.replace('""', '"'))
            if after != self.separator:
                return cells, cell.end()
        return None


def _chunks(source: Source, separator: str, header: Header, document: Document) -> Iterator[Chunk]:
    splitter = _Splitter(source.name, separator, len(header.names) == 1)
    empty = is_plain = True
    for block in source.blocks():
        block, splitter.unfinished = splitter.unfinished.encode() + block, ""
        block = _past_header(block, splitter, header)
        end = _closed_length(block)
        regular = _regular_chunk(block[:end], splitter, header.names) if end else None
        rows = list(splitter.rows((block if regular is None else block[end:]).decode()))
        if block and not (regular and isinstance(regular.positions, range) and b'"' not in block):
            is_plain = False
        for chunk in (regular, _ragged_chunk(rows, header, separator) if rows else None):
            if chunk is not None and chunk.positions:
                empty = False
                yield chunk
    splitter.finish()
    if empty:
        yield _ragged_chunk([], header, separator)
    elif is_plain:
        document.plain_lines = lambda: _lines(source, separator, header)


def _lines(source: Source, separator: str, header: Header) -> Iterator[pl.Series]:
    splitter = _Splitter(source.name, separator, len(header.names) == 1)
    for block in source.blocks():
        block, splitter.unfinished = splitter.unfinished.encode() + block, ""
        if block := _past_header(block, splitter, header):
            # No line has a quote, so each is one cell.
            try:
                yield _parsed(block, '"', ["line"], quote=None).to_series()
            except pl.exceptions.PolarsError:
                return  # The file has changed, which the count of lines will show.


def _past_header(block: bytes, splitter: _Splitter, header: Header) -> bytes:
    start = 0
    while start < len(block) and splitter.line <= header.position:
        line_end = _LINE_END.search(block, start)
        end = line_end.end() if line_end else len(block)
        list(splitter.rows(block[start:end].decode()))
        start = end
    return block[start:]


def _closed_length(block: bytes) -> int:
    """The bytes of the lines before a quote that is still open at the block's end."""
    end, quotes = len(block), block.count(b'"') if b'"' in block else 0
    while quotes % 2:
        start = block.rfind(b"\n", 0, block.rfind(b'"', 0, end)) + 1
        quotes -= block.count(b'"', start, end)
        end = start
    return end


def _regular_chunk(block: bytes, splitter: _Splitter, names: list[str]) -> Chunk | None:
    """The block's rows, if each has a cell for every column, and quotes only around whole cells."""
    separator = splitter.separator
    # In one column, `""` is a row and a blank line is none, and `sep=;` or a fence would pass for a cell.
    if separator == " " or (len(names) == 1 and matches(searchable(block), '""|sep=|```')):
        return None
    mark = f"\\x{ord(separator):02x}"
    has_quotes = b'"' in block
    if has_quotes:
        cell = f'(?:"(?:[^"\\r]|\\r\\n|"")*"|[^"{mark}\\r\\n]*)'
        if not matches(searchable(block), f"\\A(?:{cell}(?:[{mark}\\n]|\\r\\n))*{cell}\\z"):
            return None
    elif b"\r" in block and matches(searchable(block), r"\r(?:[^\n]|\z)"):
        return None
    try:
        cells = _parsed(block, separator, names)
    except pl.exceptions.PolarsError:
        return None
    if has_quotes and matches(searchable(block), '""'):
        cells = pl.DataFrame([series.replace("", None) for series in cells.get_columns()])
    spans_lines = has_quotes and block.count(b"\n", 0, -1) >= cells.height
    texts = cache(lambda: _row_texts(block, spans_lines))
    blank = _blank_lines(texts, cells, mark)
    if blank is None:
        return None
    first = splitter.line
    if spans_lines:
        lines = texts().str.count_matches("\n", literal=True).cast(pl.Int64)
        positions = first + lines.cum_sum() - lines
        splitter.line += int(lines.sum())
    else:
        splitter.line += cells.height
        if not len(blank):
            return Chunk(cells, range(first, splitter.line))
        positions = pl.int_range(first, splitter.line, eager=True)
    kept = positions.scatter(blank, None).is_not_null()
    return Chunk(cells.filter(kept), positions.filter(kept).to_list())


def _parsed(block: bytes, separator: str, names: list[str], quote: str | None = '"') -> pl.DataFrame:
    # Polars would take some first bytes for a packed file's, and the first line's width for the table's.
    padded = b"x" + separator.encode() * (len(names) - 1) + b"\n" + block
    schema = dict.fromkeys(names, pl.String)
    return pl.read_csv(padded, has_header=False, separator=separator, quote_char=quote, schema=schema).slice(
        1
    )


def _row_texts(block: bytes, spans_lines: bool) -> pl.Series:
    text = searchable(block).str
    return (text.extract_all(r'(?:[^"\n]|"[^"]*")+\n?|\n') if spans_lines else text.split("\n")).explode()


def _blank_lines(texts: Callable[[], pl.Series], cells: pl.DataFrame, mark: str) -> pl.Series | None:
    """The rows that hold nothing, or None if one is short. Either kind ends in an empty cell."""
    doubtful = (cells.to_series(-1).str.strip_chars().fill_null("") == "").arg_true()
    if not len(doubtful):
        return doubtful
    lines = texts().gather(doubtful)
    unquoted = lines.str.replace_all('"[^"]*"', "")
    blank = lines.str.contains(f'^(?:[\\s{mark}]|"\\s*"(?:{mark}|\\r|\\n|$))*$')
    short = unquoted.str.count_matches(mark) < cells.width - 1
    return None if (short & ~blank).any() else doubtful.filter(blank)


def _is_heading(cells: list[str]) -> bool:
    """A label alone, as above a section of rows. No value of it can be in the wrong column."""
    return not "".join(cells[1:]).strip() and bool(_HEADING.fullmatch(cells[0]))


def _ragged_chunk(rows: list[RawRow], header: Header, separator: str) -> Chunk:
    names, width = header.names, len(header.names)
    faults = {}
    for row, (_, cells) in enumerate(rows):
        if len(cells) < width:
            if not (header.labels_first and _is_heading(cells)):
                faults[row] = msg(
                    "the row has {count} of the header's {width} cells; give each missing value an "
                    "empty cell",
                    count=len(cells),
                    width=width,
                )
            cells += [""] * (width - len(cells))
        elif len(cells) > width:
            if "".join(cells[width:]).strip():
                faults[row] = msg(
                    "the row has {count} cells and the header {width}; put quotes around a cell "
                    "that holds {separator}, or give {separator_setting}",
                    count=len(cells),
                    width=width,
                    separator=repr(separator),
                    separator_setting=setting("--separator"),
                )
                # Nothing is lost if the row is set aside.
                cells[width - 1] = separator.join(cells[width - 1 :])
            del cells[width:]
    columns = zip(*(cells for _, cells in rows), strict=True) if rows else [()] * width
    series = [
        pl.Series(name, [cell or None for cell in column], pl.String)
        for name, column in zip(names, columns, strict=True)
    ]
    return Chunk(pl.DataFrame(series), [position for position, _ in rows], faults)
