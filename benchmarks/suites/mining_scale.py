"""Apriori against its Python peers, and mining as the data grows."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas

from benchmarks import mining_peers as peers
from benchmarks.harness import ROOT, Figures, duration, race, times
from benchmarks.mining_large import baskets
from benchmarks.mining_peers import Case
from ruleengine import Engine, RuleError
from ruleengine.learn import Cba
from ruleengine.mine import association_rules, frequent_itemsets

# A peer is stopped once it has taken this many times our time, and at least a second.
PATIENCE = 11


def sweeps() -> Iterator[Figures]:
    if cases := peers.cases():
        yield apriori(cases)
    yield growth()
    yield shapes()


def apriori(cases: list[Case]) -> Figures:
    rows = []
    for case in cases:
        assert len(peers.ours(case, "all", "apriori")) == case.counts["all"], case
        [mine] = race(partial(peers.ours, case, "all", "apriori"), repeats=2)
        patience = max(1, PATIENCE * mine)
        row = [case, duration(mine)]
        for library, call in (
            ("mlxtend.frequent_patterns", partial(peers.mlxtend, case, True)),
            ("efficient_apriori", partial(peers.efficient_apriori, case)),
        ):
            trial = peers.within(patience, [library], call)
            assert trial.cut or trial.size == case.counts["all"], (case, library)
            row += [trial, ("over " if trial.cut else "") + times(trial.seconds / mine)]
        rows.append([*row, "10×"])
    return Figures(
        "Apriori",
        "From Python lists to each library's result; mlxtend runs with `low_memory`. A peer is stopped at"
        f" {PATIENCE} times our time, or a second; one that finishes must find as many sets.",
        ["baskets", "ruleengine", "mlxtend", "ratio", "efficient-apriori", "ratio", "target"],
        rows,
    )


def growth() -> Figures:
    rows = []
    for count in (100_000, 1_000_000, 10_000_000):
        command = ["/usr/bin/time", "-f", "%M", sys.executable, "-m", "benchmarks.mining_large", str(count)]
        done = subprocess.run(command, capture_output=True, text=True, check=True, cwd=ROOT)
        seconds, found = map(float, done.stdout.split())
        peak = f"{int(done.stderr.split()[-1]) * 1024 / 1e9:.2f} GB"
        target = "4 GB, linear time" if count == 10_000_000 else ""
        rows.append(
            [f"{count:,}", f"{found:,.0f}", duration(seconds), duration(seconds / count), peak, target]
        )
    return Figures(
        "Ten million baskets",
        "Made-up baskets of ten items out of 5,000, at support 0.0005, from Python lists to `to_polars()`."
        " The peak is the whole process's, the lists included.",
        ["baskets", "itemsets", "time", "per basket", "peak memory", "target"],
        rows,
    )


def shapes() -> Figures:
    def until_stopped(data: object) -> None:
        try:
            frequent_itemsets(data, min_count=1)
        except RuleError:
            return
        raise AssertionError("the search did not pass the limit")

    def jobs(rows: int) -> dict[str, partial[object]]:
        random = np.random.default_rng(0)
        numbers = random.random((rows, 500))
        wide = pandas.DataFrame(np.where(random.random(numbers.shape) < 0.3, np.nan, numbers)).add_prefix("c")
        codes = {
            "id": np.arange(rows),
            "zone": random.integers(10_000, size=rows),
            "kind": random.integers(3, size=rows),
        }
        texts = ("v" + pandas.DataFrame(codes).astype(str)).astype(object)
        classes = (numbers[:, 0] * 10).astype(int) * 10 + (numbers[:, 1] * 10).astype(int)
        bought = baskets(rows)
        found = association_rules(bought, 0.001, top=1000)
        engine = Engine(found.to_ruleset())
        return {
            "rules of 500 columns, 30% missing": partial(association_rules, wide, 0.035, 0.1),
            "rules of pandas objects: an identifier and 10,000 values": partial(
                association_rules, texts, min_count=2
            ),
            "CBA on 500 columns and 100 classes": partial(Cba(min_support=0.001).fit, wide, classes),
            "the top 100 rules by leverage, with no support": partial(
                association_rules, bought, top=100, by="leverage"
            ),
            "a tenth of the baskets through a cycle of 1,000 mined rules": partial(
                lambda: list(map(engine.run, bought[::10]))
            ),
            "recommendations for a hundredth of the baskets": partial(
                lambda: list(map(found.recommend, bought[::100]))
            ),
            "stopping a search that is too large": partial(until_stopped, wide),
        }

    small, large = jobs(3_000), jobs(30_000)
    rows = [[name, *map(duration, race(small[name], large[name], repeats=2))] for name in small]
    return Figures(
        "Mining awkward shapes", "Made-up data; best of two runs.", ["job", "3,000 rows", "30,000 rows"], rows
    )
