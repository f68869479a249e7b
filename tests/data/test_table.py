import subprocess
import sys
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from ruleengine import RuleError
from ruleengine.data.encode import build_table, encode_like
from ruleengine.data.folds import splits, stratified_folds
from ruleengine.data.frames import to_polars

ROWS = [(1.5, "b"), (None, "a"), (3, None)]
COLUMNS = {"x0": [1.5, float("nan"), 3], "x1": ["b", "a", None]}


@pytest.mark.parametrize(
    "data",
    [
        ROWS,
        COLUMNS,
        [dict(zip(COLUMNS, row, strict=True)) for row in ROWS],
        np.array(ROWS, dtype=object),
        np.array([["1.5", "b"], ["?", "a"], ["3", ""]]),
        pd.DataFrame(ROWS, index=[7, 3, 3]),
        pd.DataFrame(COLUMNS, dtype=object),
        pd.DataFrame(COLUMNS).convert_dtypes(),
        pd.DataFrame(COLUMNS).convert_dtypes(dtype_backend="pyarrow"),
        pd.DataFrame({"x0": [Decimal("1.5"), "?", np.int8(3)], "x1": ["b", "a", pd.NA]}),
        pl.DataFrame(COLUMNS),
        pl.DataFrame(COLUMNS).lazy().cast({"x1": pl.Categorical}),
        pa.table(COLUMNS),
    ],
    ids=lambda data: type(data).__name__,
)
def test_every_kind_of_table_is_encoded_alike(data):
    table = build_table(data)
    assert table.names == ("x0", "x1")
    np.testing.assert_array_equal(table.columns[0].values, [1.5, np.nan, 3])
    assert (table.columns[1].categories, table.columns[1].values.tolist()) == (("b", "a"), [0, 1, -1])


def test_pandas_needs_no_pyarrow():
    program = """
import sys; sys.modules["pyarrow"] = None
import pandas as pd
from ruleengine.data.frames import to_polars
frame = pd.DataFrame({"t": ["a", None], "n": pd.array([1, None]), "c": pd.Categorical([None, "b"])})
assert to_polars(frame).rows() == [("a", 1, None), (None, None, "b")]
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_a_moment_keeps_its_local_day():
    moments = pd.to_datetime(["2024-01-01 00:30", None]).tz_localize("Europe/Madrid")
    assert build_table(pd.DataFrame({"d": moments})).to_polars()["d"].to_list() == [date(2024, 1, 1), None]


@pytest.mark.parametrize(
    ("cells", "categories"),
    [
        (["soleado ", "Soleado", "Soleado", "SOLEADO"], ("Soleado",)),
        (["Sí", "si", "NO", "no", " "], ("Sí", "no")),
        (["camión", "camio\u0301n", "año", "ano"], ("camión", "año", "ano")),
        (["AA", "Aa", "aa", "aa "], ("AA", "Aa", "aa")),
        (["AaBb", "aabb"], ("AaBb", "aabb")),
        (pd.Categorical(["Rojo", "rojo"], ["rojo", "azul", "Rojo"]), ("rojo", "azul", "Rojo")),
        (pd.Categorical([2, 1]), ("1", "2")),
        ([False, None, True], (False, True)),
    ],
)
def test_spellings_merge_unless_they_mean_something(cells, categories):
    assert build_table({"a": cells}).columns[0].categories == categories


@pytest.mark.parametrize("odd", ["CÁDIZ", "cÁDIZ", "Cadiz", "Ｃádiz", "cádiz "])
def test_of_equally_common_spellings_the_plainest_is_kept(odd):
    for cells in ([odd, "Cádiz"], ["Cádiz", odd]):
        assert list(build_table({"a": cells}).columns[0].categories) == ["Cádiz"]


def test_a_merge_is_noted():
    notes = build_table({"cielo": ["Soleado", "soleado "]}).notes
    assert notes == ('column cielo: "soleado " read as "Soleado"',)


def test_new_data_takes_the_fitted_codes():
    table = build_table({"n": [1, 2], "color": ["rojo", "azul"], "ok": [True, False]})
    new = encode_like(table, {"ok": ["no", "1", None], "COLOR": ["Azul", "lila", None], "n": ["3", "?", "4"]})
    assert new.column("color").values.tolist() == [1, table.column("color").unseen, -1]
    assert new.take([0, 2]).to_polars().rows() == [(3, "azul", False), (4, None, None)]
    with pytest.raises(RuleError, match="did you mean colr"):
        encode_like(table, {"n": [1], "colr": ["a"], "ok": [True]})
    with pytest.raises(RuleError, match='row 1: n is a number, and "x" is not'):
        encode_like(table, [["x", "rojo", True]])


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"Edad": [1], "EDAD": [2]}, "Edad and EDAD"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "two columns are named a"),
        ({"a": [1, float("inf")]}, "row 2: a is infinite"),
        ({"a": [1], "b": [1, 2]}, "b has 2 cells"),
        ([[1, 2], [3]], "row 2 has 1"),
        (np.zeros(3), "2 dimensions"),
        ("datos.csv", "not a table"),
    ],
)
def test_a_bad_table_is_refused(data, message):
    with pytest.raises(RuleError, match=message):
        build_table(data)


def test_the_callers_array_is_left_alone():
    array = np.ma.MaskedArray([[1.0], [2.0]], [[False], [True]])
    assert to_polars(array).rows() == [(1,), (None,)]
    assert array.data.tolist() == [[1], [2]]


def test_folds_are_even_seeded_and_blind_to_spelling():
    labels = np.random.default_rng(0).choice(3, 103, p=[0.7, 0.25, 0.05])
    folds = stratified_folds(labels, 10, seed=1)
    for rows in (labels >= 0, labels == 0, labels == 1, labels == 2):
        assert np.ptp(np.bincount(folds[rows], minlength=10)) <= 1
    assert (folds == stratified_folds(np.array(["z", "a", "m"])[labels], 10, seed=1)).all()
    assert (folds != stratified_folds(labels, 10, seed=2)).any()
    assert all(sorted([*train, *test]) == list(range(103)) for train, test in splits(folds))
    with pytest.raises(RuleError, match="cannot fill"):
        stratified_folds([1, 2], 3)
