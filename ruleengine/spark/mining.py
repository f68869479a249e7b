"""Frequent itemsets and association rules of a Spark frame, with the counts of the local miner."""

from __future__ import annotations

from collections.abc import Iterable
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, functions, types

from ruleengine.language.diagnostics import RuleError, did_you_mean
from ruleengine.language.messages import join_messages, msg
from ruleengine.spark.tasks import Batches, check_frame, collect, quoted

if TYPE_CHECKING:
    from ruleengine.mine import AssociationRules, Baskets, FrequentItemsets
    from ruleengine.mine.mining import Mined
    from ruleengine.spark.son import Found

# With a lower minimum count in a part, chance alone would make far too many candidates.
_LEAST_COUNT_IN_A_PART = 20
# This much data fits on a driver of Spark's default size, which mines it faster than Spark can shuffle it.
_MOST_BYTES_GATHERED = 100_000_000
_MOST_BASKETS_IN_A_PART = 5_000_000
_MOST_BASKETS = 2**31 - 1


def frequent_itemsets(
    frame: DataFrame,
    min_support: float | None = None,
    *,
    min_count: int | None = None,
    items: str | None = None,
    kind: str = "all",
    max_length: int | None = None,
    parts: int | None = None,
    limit: int | None = None,
) -> FrequentItemsets:
    """As `ruleengine.mine.frequent_itemsets`, for a Spark frame with a basket in each row.

    Args:
        frame: It is read up to three times, so cache one that is costly or random.
        min_support: The least share of baskets that hold a set.
        min_count: The same as a number of baskets.
        items: The array column, if there are several.
        kind: "all", "closed" or "maximal".
        max_length: The most items in a set.
        parts: How many parts the executors mine apart. By default, small data is mined on the driver.
        limit: A search that passes this many sets stops with a `RuleError`.

    Example:
        >>> from pyspark.sql import SparkSession
        >>> from ruleengine.spark import frequent_itemsets
        >>> frame = SparkSession.builder.getOrCreate().sql("SELECT array('bread', 'milk')")
        >>> len(frequent_itemsets(frame, min_count=1))
        3
    """
    from ruleengine.mine import itemsets, thresholds

    check_frame(frame, msg("ruleengine.mine for local data"))
    thresholds.one_of(msg("kind of itemset"), kind, itemsets.KINDS)
    max_length = None if max_length is None else thresholds.whole(msg("maximum length"), max_length)
    most = thresholds.whole(msg("limit"), thresholds.LIMIT if limit is None else limit)
    parts = None if parts is None else thresholds.whole(msg("number of parts"), parts)
    if thresholds.least_count(1, min_support, min_count) is None:
        raise RuleError(
            msg("there is no minimum support"),
            hint=msg("give min_support (a share of the baskets) or min_count"),
        )
    frame = frame.select(quoted(_items_column(frame, items)))
    rows, size = _rows_and_bytes(frame)
    if rows > _MOST_BASKETS:
        raise RuleError(
            msg("there are over {most_baskets:,} baskets", most_baskets=_MOST_BASKETS),
            hint=msg("mine a sample"),
        )
    least = thresholds.least_count(rows, min_support, min_count) or 1
    if parts is None and size <= _MOST_BYTES_GATHERED:
        gathered = _baskets(frame.toArrow().to_batches())
        return itemsets.frequent_itemsets(
            gathered, min_count=least, kind=kind, max_length=max_length, limit=most
        )
    # To tell whether a set is closed or maximal, its supersets with one more item are needed.
    mined = _mined_in_parts(frame, rows, least, max_length and max_length + (kind != "all"), parts, most)
    return itemsets.select(mined, kind, max_length, [])


def association_rules(
    frame: DataFrame,
    min_support: float | None = None,
    min_confidence: float | None = None,
    *,
    min_count: int | None = None,
    items: str | None = None,
    max_length: int | None = None,
    parts: int | None = None,
    limit: int | None = None,
    **filters: Any,
) -> AssociationRules:
    """As `ruleengine.mine.association_rules`, for a Spark frame with a basket in each row.

    Args:
        frame: It is read up to three times, so cache one that is costly or random.
        min_support: The least share of baskets that hold all of a rule's items.
        min_confidence: The least confidence; 0.8 by default.
        min_count: The minimum support as a number of baskets.
        items: The array column, if there are several.
        max_length: The most items in a rule.
        parts: How many parts the executors mine apart. By default, small data is mined on the driver.
        limit: A search that passes this many itemsets or rules stops with a `RuleError`.
        **filters: The other options of `ruleengine.mine.association_rules`, which makes the rules on the driver.

    Example:
        >>> from pyspark.sql import SparkSession
        >>> from ruleengine.spark import association_rules
        >>> frame = SparkSession.builder.getOrCreate().sql("SELECT array('bread', 'milk')")
        >>> len(association_rules(frame, min_count=1))
        2
    """
    from ruleengine import mine

    sets = frequent_itemsets(
        frame, min_support, min_count=min_count, items=items, max_length=max_length, parts=parts, limit=limit
    )
    if limit is not None:
        filters["limit"] = limit
    return mine.association_rules(sets, None, min_confidence, **filters)


def _items_column(frame: DataFrame, name: str | None) -> str:
    arrays = {
        field.name: field.dataType for field in frame.schema if isinstance(field.dataType, types.ArrayType)
    }
    if name is not None and name not in frame.columns:
        raise RuleError(
            msg("there is no column {name}", name=name), hint=did_you_mean(str(name), frame.columns)
        )
    if name is None and len(arrays) > 1:
        raise RuleError(
            msg("the baskets could be in {arrays}", arrays=join_messages(msg(" or "), arrays)),
            hint=msg("name the column with items="),
        )
    name = name or next(iter(arrays), None)
    if name is None or name not in arrays or not isinstance(arrays[name].elementType, types.AtomicType):
        hint = msg('for a row per item, use frame.groupBy("order").agg(functions.collect_set("item"))')
        raise RuleError(
            msg("{name} holds no arrays of items", name=name)
            if name
            else msg("no column holds arrays of items"),
            hint=hint,
        )
    return name


def _rows_and_bytes(frame: DataFrame) -> tuple[int, int]:
    """The bytes are about those that the baskets take in Arrow."""
    [field] = frame.schema
    arrays = functions.col(quoted(field.name))
    size = 8 * functions.array_size(arrays)
    assert isinstance(field.dataType, types.ArrayType)
    if isinstance(field.dataType.elementType, types.StringType | types.BinaryType):
        size += functions.octet_length(functions.concat_ws("", arrays.cast("array<string>")))
    [(rows, total)] = frame.select(functions.count("*"), functions.sum(size)).collect()
    return rows, 4 * rows + (total or 0)


def _mined_in_parts(
    frame: DataFrame, rows: int, least: int, depth: int | None, parts: int | None, limit: int
) -> Mined:
    from ruleengine.mine.thresholds import too_many_itemsets
    from ruleengine.spark import son

    support = Fraction(least, max(1, rows))
    roomy = max(_cores(frame), -(-rows // _MOST_BASKETS_IN_A_PART))

    def mine(batches: Batches) -> Found:
        from ruleengine.spark.son import mine_part

        return mine_part(_baskets(batches), support, depth, limit)

    # Dealing the rows out makes the parts alike, however the frame is sorted or skewed.
    dealt = frame.repartition(parts or max(1, min(roomy, least // _LEAST_COUNT_IN_A_PART)))
    found, uncertain = son.candidates(collect(dealt, mine))
    items, sets = found.items, son.members(found, uncertain)

    def count(batches: Batches) -> Any:
        from ruleengine.spark.son import count_part

        return count_part(_baskets(batches), items, sets)

    counts = np.zeros(len(uncertain), np.int64)
    if len(uncertain):
        counts = sum(collect(frame.coalesce(parts or roomy), count), counts)
    mined = son.frequent(found, uncertain, counts, rows, least)
    if len(mined.lattice) - 1 > limit:
        raise too_many_itemsets(len(mined.lattice) - 1, limit)
    return mined


def _cores(frame: DataFrame) -> int:
    # Spark Connect does not tell how many cores there are.
    context = getattr(frame.sparkSession, "sparkContext", None)
    return int(context.defaultParallelism) if context else 8


def _baskets(batches: Iterable[pa.RecordBatch]) -> Baskets:
    from ruleengine.mine.arrays import offsets_of
    from ruleengine.mine.baskets import Baskets, without_blanks
    from ruleengine.spark.son import FORM

    lists = [batch.column(0) for batch in batches] or [pa.array([], pa.list_(pa.string()))]
    sizes = np.concatenate([each.value_lengths().fill_null(0).to_numpy() for each in lists])
    cells = pa.chunked_array([each.flatten() for each in lists])
    coded = cells.dictionary_encode("encode").combine_chunks()
    return without_blanks(
        Baskets(coded.dictionary.to_pylist(), coded.indices.to_numpy(), offsets_of(sizes), FORM)
    )
