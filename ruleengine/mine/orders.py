"""A long table: which columns name an order and its items, and which rows are purchases."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from ruleengine.data.column_types import as_text
from ruleengine.data.names import find_column
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg, setting
from ruleengine.language.values import Language, fold

_NUMBERED = r"(?:id|n|no|num|numero|number|nr|cod|codigo|code)"
ORDERS = (
    "order|transaction|invoice|ticket|receipt|basket|cart|bill"
    "|pedido|transaccion|factura|albaran|cesta|compra|venta"
)
ITEMS = "items?|products?|productos?|articulos?|articles?"


def _numbered(words: str) -> str:
    return rf"{_NUMBERED}?(?:del?)?(?:{words}){_NUMBERED}?"


# Each list goes from the surest name to the least sure. Names are matched in folded letters alone.
ORDER_NAMES = [_numbered(ORDERS), "tid|id"]
_ITEM_NAMES = [
    rf"(?:nombre(?:del?)?)?(?:{ITEMS})(?:name|description)?",
    "description|descripcion",
    _numbered(f"{ITEMS}|sku|stock"),
]
CUSTOMER_NAME = _numbered("customer|client|member|user|household|cliente|socio|usuario|hogar")
_DATE_NAME = (
    rf"(?:{ORDERS}|purchase|sale)?(?:date|datetime|timestamp|day)|(?:fecha|dia)(?:del?)?(?:{ORDERS})?"
)
_SHOP_NAME = _numbered("shop|store|branch|till|register|terminal|tienda|sucursal|caja|tpv")
_UNITS = "quantity|qty|units|cantidad|cant|unidades|uds"
_QUANTITY_NAME = rf"(?:{ITEMS}|{ORDERS})?(?:{_UNITS})(?:sold|ordered|vendidas?|pedidas?)?"
_NOTHING_BOUGHT = r"^[-−–(]\s*[0-9.,]|[0-9]\s*-$|^\+?(?:0+(?:[.,]0*)?|[.,]0+)(?:\s*\p{L}+\.?)?$"
# A few orders run past midnight, or have a customer mistyped.
_SHARE_OF_STRAY_ORDERS = 0.02


@dataclass(frozen=True)
class LayoutOptions:
    """The options of `read_baskets` that say how the data is laid out."""

    layout: str = "auto"
    order_columns: tuple[str, ...] = ()
    item_column: str | None = None
    bins: int = 4
    language: Language = "es"

    def long_columns(self, names: Sequence[str]) -> tuple[list[str], str] | None:
        """The columns that name an order, and that of the item, if they are given or named so."""
        if self.layout not in ("auto", "long"):
            return None
        order = _given(names, self.order_columns) or _order_names(names)
        item = find_column(names, self.item_column) if self.item_column else named(names, _ITEM_NAMES)
        if self.layout == "long" and len(names) == 2:
            order = order or [names[item == names[0]]]
            item = item or names[order == [names[0]]]
        if order and item and item not in order:
            return order, item
        if self.layout == "long":
            raise RuleError(
                msg("cannot tell the order and the item among the columns {names}", names=", ".join(names)),
                hint=msg(
                    "name them with {order_column_setting} and {item_column_setting}",
                    order_column_setting=setting("--order-column"),
                    item_column_setting=setting("--item-column"),
                ),
            )
        return None


def _given(names: Sequence[str], wanted: Sequence[str]) -> list[str]:
    known = set(map(fold, names))
    parts = (part for each in wanted for part in ([each] if fold(each) in known else each.split(",")))
    return list(dict.fromkeys(find_column(names, part) for part in parts))


def _order_names(names: Sequence[str]) -> list[str]:
    """An order's number, or else a customer's visit. A bare `id` may only number the rows."""
    number, identifier = (named(names, [pattern]) for pattern in ORDER_NAMES)
    customer, date = named(names, [CUSTOMER_NAME]), named(names, [_DATE_NAME])
    if number:
        return [number]
    return [customer, date] if customer and date and not identifier else [identifier] if identifier else []


def order_keys(frame: pl.DataFrame, names: list[str], item: pl.Series, guessed: bool) -> pl.DataFrame:
    """The columns that together name each row's order."""
    keys = pl.DataFrame([_key(frame[name]) for name in names])
    if not guessed or len(names) > 1 or keys.n_unique() == keys.height:
        return keys
    # Each shop and till numbers its own tickets.
    for name in frame.columns:
        if re.fullmatch(_SHOP_NAME, letters(name)) and name != item.name and _split_orders(keys, frame[name]):
            if re.search("order|pedido|cart|basket|cesta", letters(names[0])):
                raise _one_order_or_several(names[0], name)
            keys = keys.with_columns(_key(frame[name]))
    for pattern in (CUSTOMER_NAME, _DATE_NAME):
        if (other := named(frame.columns, [pattern])) and other != item.name:
            values = _without_time(frame[other]) if pattern == _DATE_NAME else frame[other]
            if (split := _split_orders(keys, values)) and split > _SHARE_OF_STRAY_ORDERS * keys.n_unique():
                raise _one_order_or_several(",".join(keys.columns), other)
    return keys


def _key(column: pl.Series) -> pl.Series:
    if column.dtype.is_numeric():
        return column
    texts = as_text(column).str.strip_chars().replace("", None)
    return texts.str.normalize("NFKC") if texts.str.contains("[０-９]").any() else texts


def _without_time(dates: pl.Series) -> pl.Series:
    return as_text(dates).str.replace(r"[ T]+[0-9]{1,2}:[0-9]{2}.*$", "")


def _split_orders(keys: pl.DataFrame, other: pl.Series) -> int:
    """How many more orders there would be, if this column helped to name them."""
    both = keys.with_columns(_key(other)).drop_nulls().unique()
    return both.height - both.select(keys.columns).n_unique() if both.height else 0


def _one_order_or_several(order: str, other: str) -> RuleError:
    return RuleError(
        msg(
            "the same {order} comes with more than one {other}, so it could be one basket or several",
            order=order,
            other=other,
        ),
        hint=msg(
            "give {one} for one, or {several} for several",
            one=setting(f"--order-column {order}"),
            several=setting(f"--order-column {order},{other}", f"order_column={[order, other]}"),
        ),
    )


def purchases(frame: pl.DataFrame, keys: pl.DataFrame, item: pl.Series) -> tuple[pl.Series, list[str]]:
    """The list of items that each order bought, and notes. An order that bought nothing is left out."""
    if item.dtype.is_nested():
        raise RuleError(
            msg("column {item} holds several items in a cell", item=item.name),
            hint=msg("give that column alone"),
        )
    for key in keys:
        if orphans := (key.is_null() & item.is_not_null()).arg_true().head(1).to_list():
            raise RuleError(
                msg("{item} has no {key}", item=item[orphans[0]], key=key.name),
                place=msg("row {orphans}", orphans=orphans[0] + 1),
                hint=msg("give each row its {key}, or drop those that have none", key=key.name),
            )
    order = [f"key {place}" for place in range(keys.width)]
    rows = keys.rename(dict(zip(keys.columns, order, strict=True))).with_columns(item=item)
    notes = []
    quantity = named(
        [name for name in frame.columns if name not in (item.name, *keys.columns)], [_QUANTITY_NAME]
    )
    if quantity and (amounts := _amounts(frame[quantity])).le(0).any():
        # A negative line cancels an earlier line for the same item in its order.
        net = pl.col("amount").sum().over(*order, "item").round(9)
        rows = rows.with_columns(amount=amounts).filter(
            pl.col("amount").is_null() | ((pl.col("amount") > 0) & (net > 0))
        )
        left = frame.height - rows.height
        notes.append(
            msg(
                "{left:,} rows left out as no purchase: {quantity} comes to zero or less",
                left=left,
                quantity=quantity,
            )
            if left != 1
            else msg(
                "{left:,} row left out as no purchase: {quantity} comes to zero or less",
                left=left,
                quantity=quantity,
            )
        )
    return rows.drop_nulls(order).group_by(order).agg("item")["item"], notes


def _amounts(column: pl.Series) -> pl.Series:
    """Quantities as numbers. Text that is not a plain number, such as `2 kg` or `1.250`, gives 1 if it is above zero."""
    if column.dtype.is_numeric():
        return column.cast(pl.Float64).fill_nan(None)
    texts = _key(column)
    if texts.str.contains(r"^[-+]?[0-9]+(?:[.,][0-9]{1,2})?$").all():
        return texts.str.replace(",", ".").cast(pl.Float64)
    return (~texts.str.contains(_NOTHING_BOUGHT)).cast(pl.Float64)


def named(names: Sequence[str], patterns: Sequence[str]) -> str | None:
    return next(
        (name for pattern in patterns for name in names if re.fullmatch(pattern, letters(name))), None
    )


def letters(name: str) -> str:
    return re.sub("[^a-zñ]", "", fold(name))
