"""Long tables as shops keep them, and matrices of quantities."""

import io

import numpy as np
import polars as pl
import pytest

from ruleengine import RuleError
from ruleengine.data.source import Upload
from ruleengine.mine import read_baskets

VISITS = "Member_number,Date,itemDescription\n1,21-07-2025,tea\n1,21-07-2025,milk\n2,21-07-2025,oil\n1,23-07-2025,rice\n"


def baskets(data, **options):
    found = read_baskets(Upload("t.csv", data.encode()) if isinstance(data, str) else data, **options)
    parts = np.split(found.codes, found.offsets[1:-1])
    return sorted(" ".join(sorted({str(found.items[code]) for code in part})) for part in parts)


@pytest.mark.parametrize("order", [None, "Member_number,Date", ["member_number", "Date"]])
def test_a_customer_and_a_date_name_a_basket(order):
    assert baskets(VISITS, order_column=order) == ["milk tea", "oil", "rice"]
    assert baskets(pl.read_csv(io.StringIO(VISITS)), order_column=order) == ["milk tea", "oil", "rice"]


def test_the_option_may_be_repeated(cli, tmp_path):
    (tmp_path / "v.csv").write_text(VISITS)
    notes = cli("mine", tmp_path / "v.csv", "--order-column", "Member_number", "--order-column", "Date")[2]
    assert "orders in Member_number and Date, items in itemDescription): 3 baskets" in notes


def test_each_shop_numbers_its_own_tickets():
    text = "tienda,ticket,producto\nA,1,pan\nA,１,sal\nB,1,miel\n"
    assert baskets(text) == ["miel", "pan sal"]
    assert baskets(text, order_column="ticket") == ["miel pan sal"]


@pytest.mark.parametrize("names", ["fecha,ticket", "cliente,ticket", "tienda,pedido"])
def test_a_number_that_may_have_been_used_again_is_asked_about(names):
    with pytest.raises(RuleError, match="one basket or several"):
        baskets(f"{names},producto\n2024-01-01,1,pan\n2024-01-01,1,sal\n2024-01-02,1,miel\n")


@pytest.mark.parametrize(("zero", "back"), [("0", "-2"), ("0,0", "-1,5"), ("0 kg", "(2)"), ("0", "2-")])
def test_returns_and_zeros_are_no_purchases(zero, back):
    text = f"InvoiceNo;Description;Quantity\n1;lamp;2\n1;bulb;\n2;lamp;1\n2;bulb;{zero}\nC3;lamp;{back}\n"
    assert baskets(text) == ["bulb lamp", "lamp"]


def test_a_voided_line_cancels_its_purchase():
    frame = pl.DataFrame({"ticket": [1] * 4, "item": ["a", "a", "b", "b"], "qty": [1, -1, 3, -1]})
    assert baskets(frame) == ["b"]


@pytest.mark.parametrize(
    "data",
    [
        "pan,leche,miel\n2,1,0\n0,0,3\n1,4,0\n",
        "cliente,pan,leche,miel\nAna,2,1,\nEva,,,0.5\nLuz,1,4,\n",
        np.array([[2, 1, 0], [0, 0, 3], [1, 4, 0]]),
    ],
)
def test_quantities_are_not_cut_into_intervals(data):
    with pytest.raises(RuleError, match='layout="one-hot"'):
        baskets(data)
    assert baskets(data, layout="one-hot") in (["leche pan", "leche pan", "miel"], ["0 1", "0 1", "2"])
