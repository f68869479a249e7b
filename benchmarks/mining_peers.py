"""The basket files, and each miner as a call from Python lists to its own finished result."""

from __future__ import annotations

import csv
import gc
import gzip
import multiprocessing
import resource
import time
from collections.abc import Sized
from dataclasses import dataclass
from functools import cache, partial
from importlib import import_module
from itertools import chain
from typing import Any

import numpy as np
import polars as pl

from benchmarks.harness import PUBLIC_DATA, duration
from ruleengine.mine import association_rules, frequent_itemsets

FOLDER = PUBLIC_DATA / "baskets"
_PEER_MEMORY = 12 * 2**30


@dataclass(frozen=True)
class Case:
    file: str
    min_count: int
    counts: dict[str, int]

    def __str__(self) -> str:
        return f"{self.file.partition('.')[0]} at {self.min_count:,}"

    @property
    def baskets(self) -> list[list[Any]]:
        return _baskets(self.file)

    @property
    def support(self) -> float:
        """Half a basket under the count, so that no peer rounds it the wrong way."""
        return (self.min_count - 0.5) / len(self.baskets)


def cases() -> list[Case]:
    """For each file, its higher threshold and then its lower one."""
    if not FOLDER.is_dir():
        return []
    with open(FOLDER / "counts.tsv", encoding="utf-8") as file:
        rows = list(csv.reader(file, delimiter="\t"))[1:]
    kinds = ("all", "closed", "maximal", "rules")
    return [
        Case(name, int(least), dict(zip(kinds, map(int, rest), strict=True))) for name, least, *rest in rows
    ]


@cache
def _baskets(name: str) -> list[list[Any]]:
    with gzip.open(FOLDER / name, "rt", encoding="utf-8") as file:
        split = (
            (lambda line: map(str.strip, line.split(",")))
            if ".csv" in name
            else lambda line: map(int, line.split())
        )
        baskets = [list(split(line)) for line in file]
    # Peers that make many objects should not pay for the collector's walks over these.
    gc.freeze()
    return baskets


def ours(case: Case, kind: str = "all", algorithm: str = "auto") -> Any:
    return frequent_itemsets(
        case.baskets, min_count=case.min_count, kind=kind, algorithm=algorithm
    ).to_polars()


def our_rules(case: Case) -> Any:
    return association_rules(case.baskets, min_count=case.min_count, min_confidence=0.8).to_polars()


def pyfim(case: Case, algorithm: str, kind: str = "all") -> Any:
    import fim

    target = {"all": "s", "closed": "c", "maximal": "m"}[kind]
    return getattr(fim, algorithm)(case.baskets, target=target, supp=-case.min_count)


def rusket(case: Case, algorithm: str) -> Any:
    import rusket

    return getattr(rusket, algorithm)(rusket.from_transactions(case.baskets), min_support=case.support)


def rusket_rules(case: Case, itemsets: Any) -> Any:
    import rusket

    return rusket.association_rules(itemsets, num_itemsets=len(case.baskets), min_threshold=0.8)


def mlxtend(case: Case, low_memory: bool) -> Any:
    import pandas
    from mlxtend.frequent_patterns import apriori
    from mlxtend.preprocessing import TransactionEncoder

    ticks = pandas.DataFrame(TransactionEncoder().fit_transform(case.baskets))
    return apriori(ticks, case.support, low_memory=low_memory)


def efficient_apriori(case: Case) -> Any:
    from efficient_apriori import itemsets_from_transactions

    levels, _ = itemsets_from_transactions(case.baskets, case.support, max_length=100)
    return [itemset for level in levels.values() for itemset in level]


def fingerprints(items: pl.Series, sizes: Any) -> Any:
    """A hash for each of some sets whose items follow one another, whatever their order within a set."""
    return np.add.reduceat(
        items.hash().to_numpy(), np.cumsum(sizes, dtype=np.int64) - np.asarray(sizes, np.int64)
    )


def our_fingerprints(sets: pl.Series) -> Any:
    return fingerprints(sets.explode(), sets.list.len().to_numpy())


def their_fingerprints(sets: list[Any], dtype: Any) -> Any:
    return fingerprints(pl.Series(list(chain.from_iterable(sets))).cast(dtype), list(map(len, sets)))


@dataclass(frozen=True)
class Trial:
    """A peer's best time and the size of its result; or how long it had run when it was `cut`."""

    seconds: float
    size: int | None = None
    cut: str = ""

    def __str__(self) -> str:
        return f"{self.cut} {duration(self.seconds)}".strip()


def within(seconds: float, libraries: list[str], call: partial[Sized], repeats: int = 1) -> Trial:
    """Runs a peer in a process of its own, which is stopped past the time or the memory."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    process = multiprocessing.get_context("spawn").Process(
        target=_time, args=(libraries, call, repeats, sender)
    )
    process.start()
    sender.close()
    trials: list[Trial] = []
    try:
        receiver.recv()
        while len(trials) < repeats and not any(trial.cut for trial in trials) and receiver.poll(seconds):
            trials.append(receiver.recv())
    finally:
        process.kill()
        process.join()
    return min(trials, key=lambda trial: trial.seconds, default=Trial(seconds, cut="over"))


def _time(libraries: list[str], call: partial[Sized], repeats: int, sender: Any) -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (_PEER_MEMORY, _PEER_MEMORY))
    for library in libraries:
        import_module(library)
    sender.send(len(call.args[0].baskets))
    for _ in range(repeats):
        start = time.perf_counter()
        try:
            size = len(call())
            sender.send(Trial(time.perf_counter() - start, size))
        except MemoryError:
            sender.send(Trial(time.perf_counter() - start, cut="out of 12 GB after"))
