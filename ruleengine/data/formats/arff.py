"""Weka's ARFF, and KEEL's dialect of it: dense and sparse rows, quoting, and dates."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from functools import cache
from typing import IO, Any

import polars as pl

from ruleengine.data.document import MAX_CELLS, MAX_COLUMNS, Chunk, Document, of_one_chunk
from ruleengine.data.frames import to_series
from ruleengine.data.names import check_names
from ruleengine.data.originals import exact_number, exact_texts
from ruleengine.data.shapes import in_own_type
from ruleengine.data.source import Source
from ruleengine.language.diagnostics import RuleError, did_you_mean
from ruleengine.language.messages import msg

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_TOKEN = re.compile(rf"""{_QUOTED}|[{{}},]|%.*|[^\s,{{}}%'"][^\s,{{}}%]*|['"]""")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|.)")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t"}
_NEEDS_QUOTES = r"""[\s,{}%'"\\]|^\??$"""
# A row that commas alone split: its quotes, if any, are single and wrap whole cells with no comma.
_SIMPLE_CELL = r"""[ \t]*(?:[^\s,{}%'"]+|'[^',\\]*')[ \t]*"""
_SIMPLE_ROW = f"^{_SIMPLE_CELL}(?:,{_SIMPLE_CELL})*$"
_JAVA_FIELD = re.compile(r"'([^']*)'|([A-Za-z])\2*|%")
_JAVA_FIELDS = {"yy": "%y", "y": "%Y", "MMM": "%b", "MMMM": "%B", "M": "%m", "d": "%d", "H": "%H", "h": "%I"}
_JAVA_FIELDS |= {"m": "%M", "s": "%S", "S": "%f", "a": "%p", "Z": "%z", "X": "%z", "E": "%a", "EEEE": "%A"}


class _Fault(Exception):
    """What is wrong with one line."""


@dataclass(frozen=True)
class _Attribute:
    name: str
    type: str
    values: tuple[str, ...] = ()
    date_pattern: str | None = None

    @property
    def zero(self) -> str:
        """The cell that a sparse row leaves out."""
        if self.type == "date":
            return _quote(
                datetime(1970, 1, 1).strftime((self.date_pattern or "%Y-%m-%d").replace("%z", "+0000"))
            )
        return "0" if self.type == "numeric" else _quote(self.values[0]) if self.values else "?"


def read_arff(source: Source) -> Document:
    lines = source.text().replace("\r\n", "\n").replace("\r", "\n").split("\n")
    attributes, header_lines, roles = _header(lines, source.name)
    body = pl.DataFrame({"line": pl.Series(lines[header_lines:], dtype=pl.String).str.strip_chars()})
    body = body.with_row_index("position", header_lines + 1).filter(~pl.col("line").str.contains("^%|^$"))
    if roles:
        body = body.with_columns(pl.col("line").str.replace_all("<null>", "?", literal=True))
    if body.height * len(attributes) > MAX_CELLS:
        raise RuleError(
            msg("the table has more than the limit of {max_cells:,} cells", max_cells=MAX_CELLS),
            place=source.name,
        )
    faults: dict[int, str] = {}
    tokens = _tokens_by_column(body["line"], attributes, faults)
    columns = [_column(attribute, cells, faults) for attribute, cells in zip(attributes, tokens, strict=True)]

    @cache
    def originals(format: str) -> dict[str, list[Any]]:
        again = _tokens_by_column(body["line"], attributes, {})
        found = (_originals(*column) for column in zip(attributes, again, columns, strict=True))
        return {series.name: cells for series, cells in zip(columns, found, strict=True) if cells}

    chunk = Chunk(pl.DataFrame(columns), body["position"].to_list(), faults, originals)
    document = of_one_chunk(source.name, "line", chunk, typed=True)
    document.target = next(iter(roles.get("@output", ())), None)
    if document.target and "@input" in roles:
        used = (*roles["@input"], document.target)
        document.ignored = tuple(each.name for each in attributes if each.name not in used)
    return document


def _header(lines: list[str], name: str) -> tuple[list[_Attribute], int, dict[str, list[str]]]:
    """The attributes, the number of lines before the rows, and the names after KEEL's `@inputs` and `@outputs`."""
    attributes: list[_Attribute] = []
    roles: dict[str, list[str]] = {}
    for number, line in enumerate(lines, 1):
        try:
            tokens = [] if line.lstrip().lower().startswith("@relation") else _tokens(line)
            if not tokens:
                continue
            if tokens[0].lower() == "@data" and attributes:
                if tokens[1:]:
                    raise _Fault(msg("rows start on the line after @data"))
                check_names([attribute.name for attribute in attributes], name)
                return attributes, number, roles
            if (role := tokens[0].lower().removesuffix("s")) in ("@input", "@output"):
                roles[role] = [_unquote(token) for token in _cells(tokens[1:])]
                continue
            if tokens[0].lower() != "@attribute":
                raise _Fault(
                    msg("expected @attribute or @data, and found {word}", word=tokens[0][:40])
                    if attributes
                    else msg("expected @attribute, and found {word}", word=tokens[0][:40])
                )
            if len(attributes) == MAX_COLUMNS:
                raise _Fault(
                    msg("there are more than the limit of {max_columns:,} columns", max_columns=MAX_COLUMNS)
                )
            attributes.append(_attribute(tokens[1:]))
        except _Fault as fault:
            raise RuleError(
                str(fault), place=msg("{name}, line {number}", name=name, number=number)
            ) from None
    raise RuleError(
        msg("there is no @data line"),
        place=name,
        hint=msg("ARFF has @attribute lines, then @data and the rows"),
    )


def _attribute(tokens: list[str]) -> _Attribute:
    if len(tokens) < 2:
        raise _Fault(msg("an attribute needs a name and a type"))
    name, type = _unquote(tokens[0]), tokens[1].lower()
    if type == "{":
        if tokens[-1] != "}":
            raise _Fault(msg("the values of {name} do not end with }}", name=name))
        return _Attribute(name, "nominal", tuple(dict.fromkeys(map(_unquote, _cells(tokens[2:-1])))))
    # KEEL puts a range after the type.
    if type.partition("[")[0] in ("numeric", "real", "integer"):
        return _Attribute(name, "numeric")
    if type == "string":
        return _Attribute(name, type)
    if type == "date":
        pattern = _JAVA_FIELD.sub(_directive, _unquote(tokens[2])) if tokens[2:] else None
        return _Attribute(name, type, date_pattern=pattern)
    raise _Fault(
        msg(
            "{name} has the type {type}; types are numeric, string, date and {{a list of values}}",
            name=name,
            type=tokens[1],
        )
    )


def _directive(field: re.Match[str]) -> str:
    """A field of Java's date pattern, as `strptime` spells it."""
    if not field[2]:
        return (field[0] if field[1] is None else field[1] or "'").replace("%", "%%")
    directive = _JAVA_FIELDS.get(field[0]) or _JAVA_FIELDS.get(field[2])
    if directive is None:
        raise _Fault(msg("{field} is not supported in a date format", field=field[0]))
    return directive


def _tokens(line: str) -> list[str]:
    tokens = []
    for token in _TOKEN.finditer(line):
        if token[0] in ("'", '"'):
            raise _Fault(msg("a quote opens here and never closes"))
        if not token[0].startswith("%"):
            tokens.append(token[0])
    return tokens


def _cells(tokens: list[str]) -> list[str]:
    if "{" in tokens or "}" in tokens:
        raise _Fault(msg("a brace is out of place; put quotes around a value that holds one"))
    return [token for token in tokens if token != ","]


def _row(line: str, zeros: list[str]) -> list[str]:
    tokens = _tokens(line)
    if len(tokens) > 3 and tokens[-3] == "{" and tokens[-1] == "}":
        if tokens[-2] not in ("1", "1.0"):
            raise _Fault(msg("weights of rows are not supported; repeat the row instead"))
        del tokens[-3:]
        if tokens[-1] == ",":
            del tokens[-1]
    if tokens[:1] != ["{"]:
        cells = _cells(tokens)
        if len(cells) != len(zeros):
            raise _Fault(
                msg(
                    "the row has {count} values, and there are {attributes} attributes",
                    count=len(cells),
                    attributes=len(zeros),
                )
            )
        return cells
    pairs = _cells(tokens[1:-1])
    if tokens[-1] != "}" or len(pairs) % 2:
        raise _Fault(msg("a sparse row is written {{index value, index value}}"))
    cells = zeros.copy()
    for index, value in zip(pairs[::2], pairs[1::2], strict=True):
        if not re.fullmatch("[0-9]{1,9}", index) or int(index) >= len(cells):
            raise _Fault(
                msg(
                    "{index} is not an attribute's index; they go from 0 to {count}",
                    index=index[:40],
                    count=len(cells) - 1,
                )
            )
        cells[int(index)] = value
    return cells


def _tokens_by_column(
    lines: pl.Series, attributes: list[_Attribute], faults: dict[int, str]
) -> Iterator[pl.Series]:
    """Each column's cells, still in their quotes."""
    width = len(attributes)
    simple = lines.str.contains(_SIMPLE_ROW) & (lines.str.count_matches(",", literal=True) == width - 1)
    cells = lines.filter(simple).str.split(",").explode().drop_nulls().str.strip_chars(" \t")
    others = (~simple).arg_true()
    zeros = [attribute.zero for attribute in attributes]
    parts, pending = [cells], []
    for row, line in zip(others.to_list(), lines.gather(others).to_list(), strict=True):
        try:
            pending += _row(line, zeros)
        except _Fault as fault:
            faults[row] = str(fault)
            pending += ["?"] * width
    cells = pl.concat([*parts, pl.Series(pending, dtype=pl.String)], rechunk=True)
    starts = pl.concat([simple.arg_true(), others]).arg_sort().cast(pl.Int64) * width
    return (cells.gather(starts + column) for column in range(width))


def _column(attribute: _Attribute, tokens: pl.Series, faults: dict[int, str]) -> pl.Series:
    name = attribute.name
    if attribute.type == "numeric":
        values = tokens.str.strip_chars("'\"").cast(pl.Float64, strict=False).fill_nan(None)
        wanted = msg("a number")
    else:
        distinct = [token for token in tokens.unique().to_list() if token != "?"]
        texts = list(map(_unquote, distinct))
        if attribute.type == "date":
            moments = (_date(text, attribute.date_pattern) for text in texts)
            meanings = pl.Series(
                [each and each.replace(tzinfo=None) for each in moments], dtype=pl.Datetime("us")
            )
            if (meanings == meanings.dt.truncate("1d")).all():
                meanings = meanings.dt.date()
            wanted = msg("a date in the declared format")
        else:
            meanings = pl.Series(texts, dtype=pl.String)
            if attribute.type == "nominal":
                meanings = meanings.cast(pl.Enum(attribute.values), strict=False)
            wanted = msg("one of its declared values")
        codes = tokens.cast(pl.Enum(distinct), strict=False).to_physical()
        values = meanings.gather(codes.cast(pl.UInt32))
    if values.null_count():
        for row in (
            values.is_null() & ~tokens.is_in(["?", "NaN"] if attribute.type == "numeric" else ["?"])
        ).arg_true():
            text = _unquote(tokens[row])[:60]
            close = did_you_mean(text, attribute.values) if len(faults) < 5 else None
            faults.setdefault(
                row,
                msg('"{text}" in column {name} is not {wanted}', text=text, name=name, wanted=wanted)
                + (f"; {close}" if close else ""),
            )
    return values.alias(name)


def _originals(attribute: _Attribute, tokens: pl.Series, values: pl.Series) -> list[Any] | None:
    """Where the values lack something: the digits of a long number, or the zone of a date."""
    if attribute.type == "numeric" and (tokens.str.len_bytes() > 15).any():
        pairs = zip(tokens, values.is_finite(), values, strict=True)
        return [exact_number(_unquote(token)) if finite else value for token, finite, value in pairs]
    if attribute.type == "date" and tokens.str.contains(r":.*[Z+-]").any():
        return [_date(_unquote(token), attribute.date_pattern) for token in tokens]
    return None


def _date(text: str, pattern: str | None) -> datetime | None:
    try:
        return datetime.strptime(text, pattern) if pattern else datetime.fromisoformat(text)
    except (ValueError, re.error):
        return None


def _unquote(token: str) -> str:
    if token[0] not in "'\"":
        return token
    text = _ESCAPE.sub(
        lambda escape: chr(int(escape[1][1:], 16)) if escape[1][1:] else _ESCAPED.get(escape[1], escape[1]),
        token[1:-1],
    )
    # Java writes a character past 16 bits as two escapes.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace") if "\\u" in token else text


def _quote(text: str) -> str:
    if not re.search(_NEEDS_QUOTES, text):
        return text
    text = re.sub(r"['\\]", r"\\\g<0>", text)
    for letter, character in _ESCAPED.items():
        text = text.replace(character, f"\\{letter}")
    return f"'{text}'"


def write_arff(chunks: Iterable[pl.DataFrame], file: IO[bytes], verbatim: Collection[str]) -> None:
    """The header lists each column's values, so the table is held whole."""
    frame = pl.concat(chunks)
    header = ["@relation data", ""]
    columns: list[pl.Series] = []
    for series in frame.get_columns():
        if series.dtype == pl.Object:
            typed = in_own_type(series)
            series = exact_texts(series) if typed.dtype.is_nested() else typed
        texts = exact_texts(to_series(series, series.name))
        if series.dtype == pl.Null or (series.dtype.is_numeric() and _are_doubles(series, texts)):
            type = "numeric"
        elif series.dtype == pl.Date:
            type = "date yyyy-MM-dd"
        elif series.dtype == pl.Datetime and _are_plain_moments(series):
            java, fraction = (".SSS", "%.3f") if series.dt.millisecond().max() else ("", "")
            type = f"date 'yyyy-MM-dd HH:mm:ss{java}'"
            texts = series.dt.strftime(f"'%Y-%m-%d %H:%M:%S{fraction}'")
        else:
            declared = series.dtype.categories if isinstance(series.dtype, pl.Enum) else texts
            quoted = {value: _quote(value) for value in declared.drop_nulls().unique(maintain_order=True)}
            is_string = not quoted or (series.name in verbatim and series.dtype == pl.String)
            type = "string" if is_string else "{" + ",".join(quoted.values()) + "}"
            texts = texts.replace(quoted)
        header.append(f"@attribute {_quote(series.name)} {type}")
        columns.append(texts.fill_null("?").alias(str(len(columns))))
    rows = pl.DataFrame(columns).write_csv(include_header=False, quote_style="never")
    file.write("\n".join([*header, "", "@data", rows]).encode())


def _are_doubles(numbers: pl.Series, texts: pl.Series) -> bool:
    """Programs read ARFF's numbers as doubles, so a column that one would round is written as text."""
    long = () if numbers.dtype.is_float() else texts.filter(texts.str.len_bytes() > 15)
    return all(Decimal(repr(float(text))) == Decimal(text) for text in long)


def _are_plain_moments(moments: pl.Series) -> bool:
    """ARFF's dates end at the millisecond, and keep no zone."""
    return not getattr(moments.dtype, "time_zone", None) and (moments.dt.nanosecond() % 10**6 == 0).all()
