"""Small files that stand for more than a stated limit are refused before they are built."""

import gzip
import io
import json
import zipfile

import pytest

from ruleengine import RuleError, parse
from ruleengine.data import source
from ruleengine.data.encode import build_table
from tests.data.files import read, workbook

# Its square is just past 200 million.
SIDE = 14_200
SPARSE = [{f"c{number}": 1} for number in range(SIDE)]
ARFF_HEADER = "@relation r\n" + "".join(f"@attribute c{number} numeric\n" for number in range(SIDE))
FILES = {
    "records.json": json.dumps(SPARSE),
    "columns.json": json.dumps({f"c{number}": {str(number): 1} for number in range(SIDE)}),
    "records.jsonl": "\n".join(map(json.dumps, SPARSE)),
    "sparse.arff": ARFF_HEADER + "@data\n" + "{0 1}\n" * SIDE,
    "wide.csv": ",".join(f"c{number}" for number in range(100_001)),
    "deep.json": '[{"a": ' + "[" * 51 + "1" + "]" * 51 + "}]",
    "deep.jsonl": '{"a": ' + "[" * 5000 + "]" * 5000 + "}",
    "deep.yaml": "- a: " + "[" * 51 + "1" + "]" * 51,
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_just_past_a_limit(name):
    with pytest.raises(RuleError, match="the limit of"):
        read(FILES[name], name)


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_line_just_past_the_limit(monkeypatch, end):
    monkeypatch.setattr(source, "BLOCK_BYTES", 50)
    monkeypatch.setattr(source, "MAX_LINE_BYTES", 200)
    assert read(end.join(["a", "x" * 198, *"y" * 300])).frame.height == 301
    with pytest.raises(RuleError, match="a line is longer"):
        read(end.join(["a", "x" * 201, "y"]))


@pytest.mark.parametrize(
    "rows",
    [
        b'<row r="600000"><c r="CZ600000"><v>1</v></c></row>',
        b'<row r="600000"><c s="0" r="CZ600000"><v>1</v></c><c r="DA600000" s="0"/></row>',
        b"<row>" + b"<c><v>1</v></c>" * 100 + b'</row><row r="600000"><c><v>1</v></c></row>',
    ],
    ids=["plain", "style first", "no references"],
)
def test_a_sheet_that_understates_its_extent(rows):
    with zipfile.ZipFile(io.BytesIO(workbook(s=[["a", "b"], [1, 2]]))) as book:
        parts = {name: book.read(name) for name in book.namelist()}
    with zipfile.ZipFile(file := io.BytesIO(), "w") as book:
        for name, part in parts.items():
            book.writestr(name, part.replace(b"</sheetData>", rows + b"</sheetData>"))
    with pytest.raises(RuleError, match="stray cell"):
        read(file.getvalue(), "t.xlsx")


@pytest.mark.parametrize("name", ["t.csv.gz", "t.json.gz", "t.parquet.gz"])
def test_a_packed_file_is_measured_before_it_is_held(monkeypatch, name):
    monkeypatch.setattr(source, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(RuleError, match="unpacks to more than"):
        read(gzip.compress(b"a,b\n" * 251), name)


def test_piled_accents():
    text = "x" + "\u0301\u0316" * 101
    with pytest.raises(RuleError, match="200 accents in a row"):
        build_table({"a": [text, "y"]})
    with pytest.raises(RuleError, match="200 accents in a row"):
        parse(f'SI a es "{text}" ENTONCES b es c')
    assert len(parse(f"# {'─' * 500}\nSI a > 1 ENTONCES b es c")) == 1


def test_records_too_wide_for_one_pattern_are_read():
    record = {f"c{number}": number for number in range(2500)}
    assert read(f"{json.dumps(record)}\n" * 2, "t.jsonl").frame.to_dicts() == [record] * 2
