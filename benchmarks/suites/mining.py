"""Frequent itemsets and rules against pyfim and rusket."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from statistics import geometric_mean

import numpy as np
import polars as pl

from benchmarks import mining_peers as peers
from benchmarks.harness import Figures, duration, race, times
from benchmarks.mining_peers import Case
from ruleengine.mine import frequent_itemsets

PEER_SECONDS = 2
ALGORITHMS = ("eclat", "fpgrowth")
SIDES = ("antecedents", "consequents")


def run() -> Iterator[Figures]:
    if cases := peers.cases():
        yield all_itemsets(cases[1::2])


def sweeps() -> Iterator[Figures]:
    if cases := peers.cases():
        check_counts(cases)
        yield condensed_itemsets(cases[1::2])
        yield rules(next(case for case in cases if case.file.startswith("retail")))
        yield algorithms(cases[1::2])


def check_counts(cases: list[Case]) -> None:
    for case in cases:
        found = {
            kind: frequent_itemsets(case.baskets, min_count=case.min_count, kind=kind)
            for kind in list(case.counts)[:3]
        }
        counts = {kind: len(sets) for kind, sets in found.items()} | {"rules": found["all"].count_rules(0.8)}
        assert counts == case.counts, case


def check_against_pyfim(case: Case, kind: str) -> None:
    """pyfim leaves out the sets of items that are in every basket."""
    mine, found = peers.ours(case, kind), peers.pyfim(case, "fpgrowth", kind)
    mine = mine.filter(pl.col("count") < len(case.baskets))
    found = [pair for pair in found if pair[1] < len(case.baskets)]
    ours = peers.our_fingerprints(mine["itemsets"]) + mine["count"].to_numpy().astype(np.uint64)
    theirs = peers.their_fingerprints([items for items, _ in found], mine["itemsets"].dtype.inner)
    theirs += np.array([count for _, count in found], np.uint64)
    assert np.array_equal(np.sort(ours), np.sort(theirs)), (case, kind)


def all_itemsets(cases: list[Case]) -> Figures:
    rows, ratios = [], []
    for case in cases:
        check_against_pyfim(case, "all")
        calls = [partial(peers.pyfim, case, name) for name in ALGORITHMS]
        mine, *theirs = race(partial(peers.ours, case), *calls, repeats=3)
        apart = [
            peers.within(PEER_SECONDS, ["rusket", "pandas"], partial(peers.rusket, case, name), 2)
            for name in ALGORITHMS
        ]
        finished = [trial for trial in apart if not trial.cut]
        assert all(trial.size == case.counts["all"] for trial in finished), case
        ratios.append(min(*theirs, *(trial.seconds for trial in finished)) / mine)
        rows.append(
            [
                case,
                f"{case.counts['all']:,}",
                *map(duration, (mine, *theirs)),
                *apart,
                times(ratios[-1]),
                "1×",
            ]
        )
    rows.append(["geometric mean", *[""] * 6, times(geometric_mean(ratios)), "2×"])
    return Figures(
        "Frequent itemsets",
        "From Python lists of baskets to `to_polars()`, and each peer's own result, at a minimum count."
        " Best of three runs, and of two for rusket. Every set and count is compared with pyfim's, and the"
        " number of sets with rusket's.",
        [
            "baskets",
            "itemsets",
            "ruleengine",
            "pyfim eclat",
            "pyfim fpgrowth",
            "rusket eclat",
            "rusket fpgrowth",
            "against the best",
            "target",
        ],
        rows,
        headline=(
            "Mine frequent itemsets",
            f"{times(geometric_mean(ratios))} as fast as the faster of pyfim and rusket",
        ),
    )


def condensed_itemsets(cases: list[Case]) -> Figures:
    rows = []
    for case in cases:
        for kind in ("closed", "maximal"):
            check_against_pyfim(case, kind)
            calls = [partial(peers.pyfim, case, name, kind) for name in ALGORITHMS]
            repeats = 9 if case.counts["closed"] < 10_000 else 2
            mine, *theirs = race(partial(peers.ours, case, kind), *calls, repeats=repeats)
            rows.append(
                [
                    case,
                    kind,
                    f"{case.counts[kind]:,}",
                    *map(duration, (mine, *theirs)),
                    times(min(theirs) / mine),
                    "1×",
                ]
            )
    return Figures(
        "Closed and maximal itemsets",
        "As above; best of two runs, or of nine for the quickest file.",
        [
            "baskets",
            "kind",
            "itemsets",
            "ruleengine",
            "pyfim eclat",
            "pyfim fpgrowth",
            "against the best",
            "target",
        ],
        rows,
    )


def rules(retail: Case) -> Figures:
    case = Case(retail.file, 10, {})
    found, itemsets = peers.our_rules(case), peers.rusket(case, "fpgrowth")
    [mine] = race(partial(peers.our_rules, case), repeats=3)
    results = []
    [theirs] = race(lambda: results.append(peers.rusket_rules(case, itemsets)), repeats=1)

    left, right = (peers.our_fingerprints(found[side]) for side in SIDES)
    their_left, their_right = (
        peers.their_fingerprints(results[0][side].tolist(), pl.Int64) for side in SIDES
    )
    their_rules = their_left + 3 * their_right
    shared = np.isin(left + 3 * right, their_rules)
    assert shared.sum() == len(their_rules)
    assert (found.filter(~shared)["confidence"] == 0.8).all()
    return Figures(
        "Association rules",
        "Confidence 0.8. Our time runs from lists of baskets to a sorted Polars frame; rusket's is for its"
        " rules alone, from itemsets already mined. Those that rusket lacks have exactly that confidence.",
        ["baskets", "rules", "rusket's rules", "ruleengine", "rusket", "ratio", "target"],
        [
            [
                case,
                f"{len(found):,}",
                f"{len(their_rules):,}",
                duration(mine),
                duration(theirs),
                times(theirs / mine),
                "10×",
            ]
        ],
    )


def algorithms(cases: list[Case]) -> Figures:
    names = ("auto", "eclat", "fpgrowth", "td-fpgrowth", "apriori")
    rows = []
    for case in cases:
        frames = [peers.ours(case, "all", name) for name in names]
        assert all(frame.equals(frames[0]) for frame in frames), case
        rows.append(
            [
                case,
                *map(duration, race(*(partial(peers.ours, case, "all", name) for name in names), repeats=3)),
            ]
        )
    return Figures(
        "The four miners",
        "From lists to `to_polars()`, best of three runs; their frames are identical.",
        ["baskets", *names],
        rows,
    )
