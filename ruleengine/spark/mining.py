"""Frequent itemsets and association rules of a Spark frame, with the counts of the local miner."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, types

from ruleengine.language.diagnostics import RuleError, did_you_mean
from ruleengine.spark.tasks import check_frame, collect, column

if TYPE_CHECKING:
    from ruleengine.mine import AssociationRules, Baskets, FrequentItemsets
    from ruleengine.spark.son import Found

# With a lower minimum count in a part, chance alone would make far too many candidates.
_LEAST_COUNT_IN_A_PART = 20
# Fewer baskets are mined sooner than Spark can make a second pass over them.
_LEAST_BASKETS_IN_A_PART = 100_000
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
    """As `ruleengine.mine.frequent_itemsets`, for a frame with a basket in each row.

    `items` names the array column, if there are several. `parts` is how many parts are mined apart.
    The frame is read up to three times, so cache one that is costly or random.
    """
    from ruleengine.mine import itemsets, thresholds
    from ruleengine.spark import son

    check_frame(frame, "ruleengine.mine for local data")
    thresholds.one_of("kind of itemset", kind, itemsets.KINDS)
    max_length = None if max_length is None else thresholds.whole("maximum length", max_length)
    most = thresholds.whole("limit", thresholds.LIMIT if limit is None else limit)
    parts = None if parts is None else thresholds.whole("number of parts", parts)
    if thresholds.least_count(1, min_support, min_count) is None:
        raise RuleError(
            "there is no minimum support", hint="give min_support (a share of the baskets) or min_count"
        )
    frame = frame.select(column(_items_column(frame, items)))
    baskets = frame.count()
    if baskets > _MOST_BASKETS:
        raise RuleError(f"there are over {_MOST_BASKETS:,} baskets", hint="mine a sample")
    least = thresholds.least_count(baskets, min_support, min_count) or 1
    support = Fraction(least, max(1, baskets))
    # Whether a set is closed or maximal shows one level further down.
    depth = max_length and max_length + (kind != "all")

    def mine(batches: Iterator[pa.RecordBatch]) -> Found:
        from ruleengine.spark.son import mine_part

        return mine_part(_baskets(batches), support, depth, most)

    # Dealing the rows out makes the parts alike, however the frame is sorted or skewed.
    found, uncertain = son.candidates(
        collect(frame.repartition(parts or _parts(frame, baskets, least)), mine)
    )

    def count(batches: Iterator[pa.RecordBatch]) -> Any:
        from ruleengine.spark.son import count_part

        return count_part(_baskets(batches), found, uncertain)

    counts = np.zeros(len(uncertain), np.int64)
    if len(uncertain):
        counts = sum(collect(frame.coalesce(parts or _parts(frame, baskets, baskets)), count), counts)
    mined = son.frequent(found, uncertain, counts, baskets, least)
    if len(mined.lattice) - 1 > most:
        raise thresholds.too_many_itemsets(len(mined.lattice) - 1, most)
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
    """As `ruleengine.mine.association_rules`, which takes the `filters` and makes the rules on the driver."""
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
        raise RuleError(f"there is no column {name}", hint=did_you_mean(str(name), frame.columns))
    if name is None and len(arrays) > 1:
        raise RuleError(f"the baskets could be in {' or '.join(arrays)}", hint="name the column with items=")
    name = name or next(iter(arrays), None)
    if name is None or name not in arrays or not isinstance(arrays[name].elementType, types.AtomicType):
        hint = 'for a row per item, use frame.groupBy("order").agg(functions.collect_set("item"))'
        raise RuleError(f"{name or 'no column'} holds {'no ' * bool(name)}arrays of items", hint=hint)
    return name


def _parts(frame: DataFrame, baskets: int, least: int) -> int:
    # Spark Connect does not tell how many cores there are.
    context = getattr(frame.sparkSession, "sparkContext", None)
    cores = min(context.defaultParallelism if context else 8, baskets // _LEAST_BASKETS_IN_A_PART)
    return max(1, min(max(cores, -(-baskets // _MOST_BASKETS_IN_A_PART)), least // _LEAST_COUNT_IN_A_PART))


def _baskets(batches: Iterator[pa.RecordBatch]) -> Baskets:
    from ruleengine.mine.arrays import offsets_of
    from ruleengine.mine.baskets import Baskets, from_lists

    lists = [batch.column(0) for batch in batches]
    if not lists:
        return from_lists([])
    sizes = np.concatenate([each.value_lengths().fill_null(0).to_numpy() for each in lists])
    coded = pa.chunked_array([each.flatten() for each in lists]).dictionary_encode("encode").combine_chunks()
    # The local reader tells which items are blank.
    distinct = from_lists([item] for item in coded.dictionary.to_pylist())
    codes = np.where(np.diff(distinct.offsets) > 0, distinct.offsets[:-1], -1)
    return Baskets(codes.tolist(), coded.indices.to_numpy(), offsets_of(sizes)).recoded(distinct.items, codes)
