import gzip
import io
from itertools import chain

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from ruleengine import RuleError
from ruleengine.data.formats.delimited import ragged_cells, raw_rows
from ruleengine.data.source import Source, Upload
from ruleengine.mine import frequent_itemsets, read_baskets

LISTS = [["pan", "leche"], ["leche", "té", "pan"], ["té"], ["pan", "té"], ["leche", "pan"]]
NAMES = ["pan", "leche", "té"]
TICKS = np.array([[name in basket for name in NAMES] for basket in LISTS])
PAIRS = [(number, item) for number, basket in enumerate(LISTS, 1) for item in basket]
PADDED = [basket + [None] * (3 - len(basket)) for basket in LISTS]
LINES = [",".join(basket) for basket in LISTS]


def counts(data, **options):
    return list(frequent_itemsets(read_baskets(data, **options), min_count=1))


def written(folder, text, name="cestas.csv"):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return folder / name


@pytest.mark.parametrize(
    ("data", "form"),
    [
        (tuple(map(set, LISTS)), "baskets"),
        ([[*basket, None, "", np.nan, basket[0]] for basket in LISTS], "baskets"),
        (list(map(np.array, LISTS)), "baskets"),
        (LINES, "baskets"),
        (dict(enumerate(LISTS)), "baskets"),
        (pd.Series(LISTS), "baskets"),
        (pd.Series(LINES), "baskets"),
        (pl.Series(LISTS), "baskets"),
        (pa.array(LISTS), "baskets"),
        (pd.DataFrame(PADDED), "baskets"),
        (pd.DataFrame({"cesta": LISTS}), "baskets"),
        (pd.read_csv(io.StringIO("".join(f'"{line}"\n' for line in LINES)), header=None), "baskets"),
        (pl.DataFrame({"pedido": range(5), "productos": LISTS}), "baskets"),
        (pl.DataFrame(PAIRS[::-1], ["order_id", "product"], orient="row"), "a long table"),
        (pd.DataFrame(PAIRS, columns=["Nº pedido", "Artículo"]).assign(precio=1.5), "a long table"),
        (pd.DataFrame(TICKS, columns=NAMES), "one-hot"),
        (pd.DataFrame(TICKS * 1, columns=NAMES).astype(pd.SparseDtype(int, 0)), "one-hot"),
        (pd.DataFrame(np.where(TICKS, 1, np.nan), columns=NAMES).astype(pd.SparseDtype(float)), "one-hot"),
        (pl.DataFrame(np.where(TICKS, 1, np.nan), NAMES).lazy(), "one-hot"),
        (pa.table(dict(zip(NAMES, TICKS.T, strict=True))), "one-hot"),
    ],
)
def test_python_forms(data, form):
    assert counts(data) == counts(iter(LISTS))
    assert frequent_itemsets(data, 0.5).summary.startswith(f"read as {form}")


@pytest.mark.parametrize(
    "matrix", [TICKS, TICKS.tolist(), sparse.csc_matrix(TICKS), sparse.coo_array(TICKS * 3)]
)
def test_the_items_of_a_matrix_are_its_columns(matrix):
    assert counts(matrix, item_names=NAMES) == counts(LISTS)
    assert counts(matrix)[0] == ({0}, 4)


@pytest.mark.parametrize("numbers", [[[3, 2], [2, 5]], [[-3, 2], [2, 5]], [[8412345678905, 2], [2, 5]]])
def test_whole_numbers_are_items_in_any_container(numbers):
    [[first, _], _], array = numbers, np.array(numbers)
    expected = {frozenset(items): 1 for items in ([first], [5], [first, 2], [2, 5])} | {frozenset([2]): 2}
    for data in (numbers, array, pl.Series(numbers), dict(enumerate(numbers))):
        assert dict(counts(data)) == expected
    assert dict(counts(pl.DataFrame(numbers, orient="row"), layout="baskets")) == expected
    assert array.tolist() == numbers


def test_stored_zeros_are_no_items_and_the_matrix_is_left_alone():
    matrix = sparse.csr_array(([1, 0, np.nan], [0, 1, 1], [0, 2, 3]))
    assert counts(matrix) == [({0}, 1)]
    assert matrix.nnz == 3


def test_nan_in_a_one_hot_column_is_absence():
    assert frequent_itemsets(pd.DataFrame({"a": [1, np.nan, 0, 1]}), 0.1).to_polars()[
        "support"
    ].to_list() == [0.5]


@pytest.mark.parametrize(
    "text",
    [
        "\n".join(LINES),
        "\r\n".join(LINES).replace(",", " ; ").encode("cp1252"),
        "\n".join(LINES).replace(",", "\t").encode("utf-16"),
        "\n".join(LINES).replace(",", " "),
        gzip.compress("\n".join(LINES).encode()),
        "\n".join(LINES).replace("leche,té", "Leche ,TÉ".replace("TÉ", "té")),
        "\n".join(f'"{line}"' for line in LINES),
        "products\n" + "\n".join(f'"{line}"' for line in LINES),
        "\n".join(f'"{basket}"' for basket in LISTS),
        "\n".join(line + "," * (2 - line.count(",")) for line in LINES),
        "Item 1,Item 2,Item 3\n" + "\n".join(line + "," * (2 - line.count(",")) for line in LINES),
        "# Exportado: hoy\n" + "\n".join(LINES),
        "Compras de enero\n\n" + "\n".join(LINES),
        "TID,items\n" + "\n".join(f'T{n},"{line}"' for n, line in enumerate(LINES)),
        "fecha,Transaction,Item\n" + "\n".join(f"01/02/2024,{n},{item}" for n, item in PAIRS),
        "pan,leche,té\n" + "\n".join(",".join(map(str, row)) for row in TICKS),
        "pan,leche,té\n" + "\n".join(",".join("x" * int(tick) for tick in row) for row in TICKS),
        ",pan,leche,té\n" + "\n".join(",".join(map(str, [n, *row * 1])) for n, row in enumerate(TICKS)),
    ],
)
def test_files_as_people_save_them(text, tmp_path):
    assert counts(written(tmp_path, text)) == counts(LISTS)


def test_workbooks_and_parquet(tmp_path):
    pd.DataFrame(PADDED).to_excel(tmp_path / "a.xlsx", header=False, index=False)
    pl.DataFrame({"items": LISTS}).write_parquet(tmp_path / "a.parquet")
    assert counts(tmp_path / "a.xlsx") == counts(tmp_path / "a.parquet") == counts(LISTS)


@pytest.mark.parametrize(
    ("text", "baskets"),
    [
        ("pan,pan,leche\nleche,\n", [["pan", "leche"], ["leche"]]),
        ("té,miel\nmiel\n", [["té", "miel"], ["miel"]]),
        ("a,b,c\na,b,c\n", [["a", "b", "c"]] * 2),
        ("b,a\nc,a\n", [["b", "a"], ["c", "a"]]),
        ("a\nb\n", [["a"], ["b"]]),
        ("a,b,c\n", [["a", "b", "c"]]),
        ("10,20\n30,40\n", [["10", "20"], ["30", "40"]]),
        ("whole milk,soda\nwhole milk\n", [["whole milk", "soda"], ["whole milk"]]),
        ("pedido,sku\n1,007\n1,7\n2,1.10\n", [["007", "7"], ["1.10"]]),
    ],
)
def test_small_files(text, baskets, tmp_path):
    assert counts(written(tmp_path, text)) == counts(baskets)


def test_layout_settles_a_file_that_could_be_two(tmp_path):
    path = written(tmp_path, "quien,que\n" + "\n".join(f"{n},{item}" for n, item in PAIRS))
    with pytest.raises(RuleError, match="could be long or table"):
        read_baskets(path)
    assert counts(path, layout="long") == counts(path, order_column="Quien") == counts(LISTS)
    assert ({"que es pan"}, 4) in counts(path, layout="table")
    assert ({"quien", "que"}, 1) in counts(path, layout="baskets")


def test_quantities_are_one_hot_only_when_asked():
    frame = pl.DataFrame(np.eye(4, dtype=int) * 3, list("abcd"))
    with pytest.raises(RuleError, match="could be one-hot or table"):
        read_baskets(frame)
    assert counts(frame, layout="one-hot") == counts([["a"], ["b"], ["c"], ["d"]])


def test_a_table_with_a_broken_row_is_not_taken_for_baskets(tmp_path):
    with pytest.raises(RuleError, match="line 3"):
        read_baskets(written(tmp_path, "color,talla\nrojo,S\nazul\nrojo,M\nazul,M\n"))


def test_cells_become_items_and_numbers_intervals():
    frame = pd.DataFrame({"edad": [20, 24, 25, 60, None], "socio": ["sí", "no", "Sí", None, "sí"], "k": 7})
    found = frequent_itemsets(read_baskets(frame, bins=2), min_count=2, max_length=1)
    assert list(found) == [
        ({"socio es sí"}, 3),
        ({'tramo_edad es "< 25"'}, 2),
        ({'tramo_edad es ">= 25"'}, 2),
    ]
    assert "column k: left out" in found.summary


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (7, {}, "not a table"),
        ([1, 2], {}, "must be a list of items"),
        ([[["a"]]], {}, "cannot be an item"),
        (["a,b", ["a"]], {}, "some baskets are text"),
        ({"T1": ["a", "b"], "T2": ["a", "c"]}, {}, "could be baskets or table"),
        ("nowhere.csv", {}, "cannot be read"),
        (TICKS, {"item_names": ["a"]}, "1 different item names are given for 3 columns"),
        (pl.DataFrame({"order": [1, None, 1], "item": ["a", "b", "c"]}), {}, "row 2: b has no order"),
        ("rulesets/jugar.csv", {"layout": "long"}, "order_column="),
        ("rulesets/jugar.csv", {"layout": "one-hot"}, "neither true nor false"),
    ],
)
def test_bad_input(data, options, message):
    with pytest.raises(RuleError, match=message):
        read_baskets(data, **options)


def test_the_bakery_is_a_long_table(public_data):
    singles = frequent_itemsets(public_data / "baskets" / "breadbasket.csv.gz", min_count=1, max_length=1)
    assert "9,531 baskets, 95 items" in singles.summary
    assert sum(count for _, count in singles) == 19640


@settings(max_examples=60)
@given(
    st.lists(st.sampled_from([*"ab,,  \n\n\r\t\x1c\xa0", "\r\n", "\nsep=;\n", '\n"c,\nd"\n'])),
    st.sampled_from(", \t"),
)
def test_blocks_of_cells_are_the_rows_read_one_by_one(pieces, separator):
    source = Source(Upload("b.txt", "".join(["x", *pieces]).encode()), "utf-8")
    rows = [cells for _, cells in raw_rows(source, separator)]
    [(cells, sizes), *more] = ragged_cells(source, separator)
    for part in more:
        cells, sizes = cells.append(part[0]), sizes.append(part[1])
    assert (cells.to_list(), sizes.to_list()) == (list(chain(*rows)), list(map(len, rows)))


def test_nan_in_a_list_column_is_no_item():
    assert list(frequent_itemsets(pl.Series([[1.5, float("nan")], [1.5]]), 0.1)) == [({"1.5"}, 2)]
