"""What no rule reads comes out as it went in. Other libraries write each input and read each result."""

import csv
import io
import json
import re
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import ruleengine
from ruleengine.batch.file import RunOptions, decide_file
from ruleengine.data import document, source
from ruleengine.data.options import ReadOptions
from ruleengine.data.write import write_stream

ENGINE = ruleengine.Engine(ruleengine.parse("IF age < 25 THEN risk is high\nDEFAULT risk is low"))
FORMATS = ["csv", "tsv", "json", "jsonl", "yaml", "xlsx", "parquet", "arff"]

CODES = "+34600123456 1.10 1.1 12E3 042.0 08001 28004 -12345678901234567 0.1234567890123456789 2.0 2 -0 1,5"
WORDS = "=1+1 @a -x true no null NULL NA ? nan inf 2024-01-31 10:30 [1] #N/A"
texts = st.sampled_from([*CODES.split(), *WORDS.split()]) | st.text("añ€ ,;:'\"\\{%\n", min_size=1).filter(
    str.strip
)
integers = st.integers(-99, 99) | st.integers(-(2**63) + 1, 2**63 - 1) | st.just(9007199254740993)
floats = st.sampled_from([2.0, 0.5, 1.125, 0.1 + 0.2]) | st.floats(allow_nan=False, allow_infinity=False)
# Every format can hold a whole second.
moments = st.datetimes(datetime(1901, 1, 1), datetime(9999, 1, 1)).map(
    lambda each: each.replace(microsecond=0)
)
dates = moments.map(datetime.date)
times = moments.map(datetime.time)
durations = st.integers(0, 10**7).map(lambda seconds: timedelta(seconds=seconds))
scalars = [texts, integers, floats, st.booleans()]
nested = st.recursive(
    st.one_of(*scalars, st.none()),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("pq"), inner),
    max_leaves=4,
)
lines = st.lists(
    st.fixed_dictionaries({"sku": texts, "n": st.integers(0, 9), "at": st.lists(floats, max_size=2)}),
    max_size=2,
)
# openpyxl writes 16 digits.
sheet_cells = [
    texts,
    st.integers(-(10**14), 10**14),
    st.integers(-(10**9), 10**9).map(lambda n: n / 8 + 0.0625),
    st.booleans(),
    *(dates, moments, times, durations),
]
CELLS = {
    "csv": [texts, integers.map(str), floats.map(repr)],
    "json": [*scalars, st.one_of(scalars), integers | floats, nested, lines],
    "yaml": [*scalars, st.one_of(scalars), dates, moments, nested, lines],
    "xlsx": [*sheet_cells, st.one_of(sheet_cells)],
    "parquet": [*scalars, dates, moments, times, durations, st.decimals(-(10**20), 10**20, places=2), lines],
    "arff": [texts, floats, integers],
}
CELLS |= {"tsv": CELLS["csv"], "jsonl": CELLS["json"]}


def tables(format):
    column = st.sampled_from(CELLS[format]).flatmap(
        lambda cell: st.lists(cell | st.none(), min_size=3, max_size=3)
    )
    columns = st.lists(column.filter(lambda cells: cells != [None] * 3), min_size=4, max_size=4)
    return columns.map(
        lambda found: [{"age": 22, **dict(zip("abcd", row, strict=True))} for row in zip(*found, strict=True)]
    )


def written(records, format):
    file, names = io.BytesIO(), list(records[0])
    rows = [list(record.values()) for record in records]
    match format:
        case "csv" | "tsv":
            text = io.StringIO()
            csv.writer(text, delimiter="," if format == "csv" else "\t").writerows([names, *rows])
            return text.getvalue().encode()
        case "json":
            return json.dumps(records).encode()
        case "jsonl":
            return "\n".join(map(json.dumps, records)).encode()
        case "yaml":
            # Its text is all quoted, as the versions of YAML disagree on what `12E3` is.
            class Dumper(yaml.SafeDumper):
                pass

            Dumper.add_representer(
                str, lambda own, text: own.represent_scalar("tag:yaml.org,2002:str", text, '"')
            )
            return yaml.dump(records, Dumper=Dumper, sort_keys=False).encode()
        case "xlsx":
            book = openpyxl.Workbook()
            for row in [names, *rows]:
                book.active.append(row)
            for cell in (cell for row in book.active for cell in row if isinstance(cell.value, str)):
                cell.data_type = "s"
            book.save(file)
        case "parquet":
            pq.write_table(pa.Table.from_pylist(records), file)
        case "arff":
            is_text = {name: any(isinstance(record[name], str) for record in records) for name in names}
            header = [f"@attribute {name} {'string' if is_text[name] else 'numeric'}" for name in names]
            body = [",".join("?" if cell is None else repr(cell) for cell in row) for row in rows]
            return "\n".join(["@relation r", *header, "@data", *body]).encode()
    return file.getvalue()


def read_back(content, format):
    match format:
        case "csv" | "tsv":
            rows = csv.DictReader(
                io.StringIO(content.decode(), newline=""), delimiter="," if format == "csv" else "\t"
            )
            return [{name: cell or None for name, cell in row.items()} for row in rows]
        case "json":
            return json.loads(content, parse_float=float_if_exact)
        case "jsonl":
            return [json.loads(line, parse_float=float_if_exact) for line in content.splitlines()]
        case "yaml":
            loader = type("Loader", (yaml.SafeLoader,), {})
            loader.add_constructor("tag:yaml.org,2002:float", lambda _, node: float_if_exact(node.value))
            return yaml.load(content, loader)
        case "xlsx":
            names, *rows = openpyxl.load_workbook(io.BytesIO(content)).active
            assert "f" not in {cell.data_type for row in rows for cell in row}
            return [{name.value: cell.value for name, cell in zip(names, row, strict=True)} for row in rows]
        case "parquet":
            return pq.read_table(io.BytesIO(content)).to_pylist()
    header, body = content.decode().split("@data\n")
    types = dict(re.findall(r"^@attribute (\w+) (numeric)?", header, re.MULTILINE))

    def value(cell, numeric):
        if cell == "?":
            return None
        text = (
            re.sub(r"\\(.)", lambda found: found[1].replace("n", "\n"), cell[1:-1])
            if cell[0] == "'"
            else cell
        )
        return float(text) if numeric else text

    rows = (re.findall(r"'(?:[^'\\]|\\.)*'|[^,]+", line) for line in body.splitlines())
    return [dict(zip(types, map(value, row, types.values()), strict=True)) for row in rows]


def float_if_exact(text):
    return float(text) if Decimal(repr(float(text))) == Decimal(text) else Decimal(text)


def decided(content, given_as, format):
    upload = source.Upload(f"t.{given_as}", content)
    with decide_file(ENGINE, upload, ReadOptions(), RunOptions()) as result:
        dialect = result.reader.dialect
        write_stream(
            result.results(format, dialect), file := io.BytesIO(), format, dialect, result.verbatim(format)
        )
    return file.getvalue()


def is_number(value):
    return type(value) in (int, float, Decimal)


def same_value(before, after):
    """Of the same kind too. A column has one type of number, a date is its midnight, and a struct has every field."""
    if isinstance(before, list) and isinstance(after, list):
        return len(before) == len(after) and all(map(same_value, before, after))
    if isinstance(before, dict) and isinstance(after, dict):
        return before.keys() <= after.keys() and all(same_value(before.get(key), after[key]) for key in after)
    if is_number(before) and is_number(after):
        return before == after or Decimal(str(before)) == Decimal(str(after))
    if isinstance(before, date) and isinstance(after, date):
        return datetime.fromisoformat(str(before)) == datetime.fromisoformat(str(after))
    return type(before) is type(after) and before == after


def spelled_by(before, text):
    if isinstance(before, str):
        return text == before
    if isinstance(before, date | time):
        return same_value(before, (time if isinstance(before, time) else datetime).fromisoformat(text))
    if isinstance(before, timedelta):
        hours, minutes, seconds = map(int, text.split(":"))
        return before == timedelta(hours=hours, minutes=minutes, seconds=seconds)
    return same_value(before, json.loads(text, parse_float=float_if_exact))


def must_keep_type(value, column, format):
    """Whether the format has this value's type, for a cell among these."""
    kinds = {"number" if is_number(cell) else type(cell) for cell in column if cell is not None}
    is_short = all(
        abs(cell) < 10**15 and len(str(cell)) < 17 for cell in column if type(cell) in (int, Decimal)
    )
    is_flat = not isinstance(value, list | dict)
    return {
        "json": not isinstance(value, date | time | timedelta),
        "yaml": not isinstance(value, time | timedelta),
        "xlsx": is_flat and is_short,
        "parquet": len(kinds) == 1
        and is_short
        and (is_flat or all(map(are_lines, filter(None, column))))
        and value != {},
        "arff": kinds == {"number"} and is_short,
    }.get("json" if format == "jsonl" else format, False)


def are_lines(cell):
    return isinstance(cell, list) and all(isinstance(line, dict) and "sku" in line for line in cell)


@pytest.mark.parametrize("given_as", FORMATS)
@settings(max_examples=15, deadline=None, derandomize=True, database=None, phases=[Phase.generate])
@given(data=st.data())
def test_what_no_rule_reads_comes_out_as_it_went_in(given_as, data):
    records = data.draw(tables(given_as))
    content, from_text = written(records, given_as), given_as in ("csv", "tsv")
    with pytest.MonkeyPatch.context() as patch:
        if data.draw(st.booleans(), label="a chunk for each row"):
            patch.setattr(source, "BLOCK_BYTES", 1)
            patch.setattr(document, "CELLS_PER_CHUNK", 1)
        results = {format: read_back(decided(content, given_as, format), format) for format in FORMATS}
    for format, result in results.items():
        if format == given_as != "arff" or {format, given_as} == {"json", "jsonl"}:
            expected = [record | {"risk": "high"} for record in read_back(content, given_as)]
            assert repr(result) == repr(expected)
        for name in "abcd":
            column = [record[name] for record in records]
            for before, after in zip(column, (record[name] for record in result), strict=True):
                if format in ("csv", "tsv") and not from_text and after is not None:
                    assert not re.match(r"\s*[=@]|[-+][a-z]", after)
                    after = after[1:] if re.match(r"'\s*[-+=@]", after) and after != before else after
                if from_text and is_number(after):
                    assert before in (str(after), str(after).removesuffix(".0"), f"{after}.0"), format
                elif isinstance(after, str) and not must_keep_type(before, column, format):
                    assert spelled_by(before, after), format
                else:
                    assert same_value(before, after), format
