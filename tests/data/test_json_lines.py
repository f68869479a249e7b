"""Regular blocks of JSON Lines, which Polars reads, give what Python's parser does."""

import io
import json
import random
from decimal import Decimal

import polars as pl
import pytest

import ruleengine
from ruleengine.batch.file import RunOptions, decide_file
from ruleengine.data import source, spool
from ruleengine.data.formats import json_lines, json_regular
from ruleengine.data.options import ReadOptions
from ruleengine.data.write import write_stream
from tests.data.files import read

ENGINE = ruleengine.Engine(
    ruleengine.parse(
        "EACH line IN lines\nALWAYS line.amount = line.n * line.price\nALWAYS total = sum(line.amount)\n"
        "IF to.zone is north THEN far"
    )
)
PLAIN_TEXTS = ['""', '"a b"', '"ñ,}"', '"12"', '"null"', '"[{"']
SCALARS = [
    PLAIN_TEXTS,
    [*PLAIN_TEXTS, r'"\"q\":null"', r'"\ud83d\ude00\n"', r'"\u00f1\\"', '":"'],
    ["0", "-7", "123456789012345"],
    ["1", "9007199254740993"],
    ["2.0", "0.5", "-1.250"],
    ["2", "0.5", "-1.250"],
    ["2", "0.30000000000000004", "2.5e-3"],
    ["0.30000000000000004", "1e2", "3.0"],
    ["true", "false"],
]
ODD = ["null", "2", "2.0", '"x"', "true", "[]", "{}", "0.12345678901234567890", "1" * 25, "[null]"]


def maker(generator, depth):
    """A function that spells values of one random form."""
    shape = generator.random()
    if depth and shape < 0.2:
        item = maker(generator, depth - 1)
        return lambda: f"[{','.join(item() for _ in range(generator.randrange(3)))}]"
    if depth and shape < 0.4:
        return object_maker(generator, depth - 1, {})
    texts = generator.choice(SCALARS)
    return lambda: generator.choice(texts)


def object_maker(generator, depth, required, shuffles=False):
    keys = generator.sample(["a", "b", "año", "*", "c d"], generator.randint(1, 3))
    makers = list((required | {key: maker(generator, depth) for key in keys}).items())
    gaps = {key: generator.choice([None, None, "null", "absent"]) for key, _ in makers}
    comma, colon = generator.choice([(",", ":"), (", ", ": ")])
    escaped = generator.random() < 0.3

    def make():
        members = []
        for key, value in generator.sample(makers, len(makers)) if shuffles else makers:
            gap = gaps[key] if generator.random() < 0.3 else None
            if gap != "absent":
                is_odd = key not in required and generator.random() < 0.01
                text = generator.choice(ODD) if is_odd else gap or value()
                members.append(json.dumps(key, ensure_ascii=escaped) + colon + text)
        return f"{{{comma.join(members)}}}"

    return make


def random_lines(seed):
    generator = random.Random(seed)
    prices = generator.choice(SCALARS[4:6])
    item = object_maker(generator, 1, {"n": lambda: "2", "price": lambda: generator.choice(prices)})
    inputs = {
        "lines": lambda: f"[{','.join(item() for _ in range(generator.randrange(3)))}]",
        "to": object_maker(generator, 0, {"zone": lambda: generator.choice(['"north"', '"south"'])}),
    }
    is_flat = seed % 3 == 0
    record = object_maker(generator, 0 if is_flat else 2, {} if is_flat else inputs, seed % 5 == 0)
    return [record() for _ in range(12)]


def decided(text, formats):
    upload, results = source.Upload("t.jsonl", text.encode()), {}
    with decide_file(ENGINE, upload, ReadOptions(), RunOptions(allow_missing=True)) as result:
        for format in formats:
            write_stream(result.results(format), file := io.BytesIO(), format, None, result.verbatim(format))
            content = file.getvalue()
            results[format] = pl.read_parquet(content).to_dicts() if format == "parquet" else content.decode()
    return results


def assert_holds(after, before):
    """Conclusions join the objects, and nothing else changes."""
    assert type(after) is type(before)
    if isinstance(before, dict):
        assert [key for key in after if key != "amount"] == list(before)
        for key in before:
            assert_holds(after[key], before[key])
    elif isinstance(before, list):
        for pair in zip(after, before, strict=True):
            assert_holds(*pair)
    else:
        assert after == before


@pytest.mark.parametrize("seed", range(20))
def test_both_readers_agree_wherever_the_blocks_fall(seed, monkeypatch):
    lines, formats = random_lines(seed), ("jsonl", "csv", "parquet", "yaml")
    text = ("\n", "\r\n", "\n\n")[seed % 7 % 3].join(lines)
    monkeypatch.setattr(json_regular, "_LINES_SAMPLED", (2, 2, 4, 8))
    monkeypatch.setattr(spool, "_ROWS_WORTH_PARQUET", 3)
    whole = decided(text, formats)
    for line, result in zip(lines, whole["jsonl"].splitlines(), strict=True):
        before, after = (json.loads(each, parse_float=Decimal) for each in (line, result))
        assert after.keys() - {"total", "far", "_missing", "lines"} <= before.keys()
        for key in before:
            assert_holds(after[key], before[key])
    monkeypatch.setattr(source, "BLOCK_BYTES", len(text) // 4)
    assert decided(text, formats) == whole
    monkeypatch.setattr(json_lines, "read_regular", lambda *_: None)
    assert decided(text, formats) == whole


def test_most_of_those_files_are_regular():
    blocks = ("\n".join(random_lines(seed)).encode() for seed in range(30))
    assert sum(json_regular.read_regular(block, lambda *_: None) is not None for block in blocks) >= 15


@pytest.mark.parametrize(
    "bad",
    [
        '{"a": 1, "a": 2}',
        '{"b": null, "b": 2, "a": 1}',
        '{"a": 1, "c": [{"d": 1, "d": 2}]}',
        '{"a": 1,}',
        '{"a": 01}',
        '{"a": 1} {"a": 2}',
        r'{"a": 1, "t": "\x"}',
        "[1]",
    ],
)
@pytest.mark.parametrize(
    "usual", ['{"a": 1}\n', '{"b": null, "a": 1, "t": "x"}\n{"a": 1, "b": 2, "c": [{"d": 1}]}\n']
)
def test_a_bad_line_among_regular_ones_is_named(usual, bad, monkeypatch):
    monkeypatch.setattr(source, "BLOCK_BYTES", 1500)
    before = usual * 200 + "\n" + usual * 50
    with pytest.raises(ruleengine.RuleError, match=f"line {before.count(chr(10)) + 1}: "):
        read(f"{before}{bad}\n{usual * 50}", "t.jsonl")
