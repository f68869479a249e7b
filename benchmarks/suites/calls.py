"""Each public Python call on a tiny input, a usual one and ten times that."""

from __future__ import annotations

import json
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

import ruleengine
from benchmarks import growth, samples
from benchmarks.growth import Job
from benchmarks.harness import Figures
from ruleengine.data.source import Upload

RULES, ROWS, FEW_ROWS = (5, 100, 1000), (20, 10_000, 100_000), (20, 1000, 10_000)
FACTS = {"age": 41, "income": 30_500.0, "region": "Soria"}


def api(name: str) -> Any:
    module, _, member = name.rpartition(".")
    return getattr(import_module(f"ruleengine.{module}"), member)


def on_rules(call: Callable[[Any], object], given: Callable[[str], Any] = ruleengine.parse) -> Job:
    return Job("rules", RULES, lambda size: partial(call, given(samples.policy(size))))


def on_engine(call: Callable[[ruleengine.Engine], object]) -> Job:
    return on_rules(call, lambda text: ruleengine.Engine(ruleengine.parse(text)))


def on_rows(call: Callable[..., object], sizes: tuple[int, int, int] = ROWS, target: str = "segment") -> Job:
    def prepare(size: int) -> Callable[[], object]:
        table = samples.customers(size).drop_nulls(target)
        return partial(call, table.drop(target), table[target])

    return Job("rows", sizes, prepare)


def fitting(name: str, sizes: tuple[int, int, int] = ROWS, target: str = "segment") -> Job:
    return on_rows(lambda X, y: api(name)().fit(X, y).predict(X), sizes, target)


def on_baskets(call: Callable[[Any], object]) -> Job:
    return Job("baskets", ROWS, lambda size: partial(call, samples.baskets(size)))


def with_policy(call: Callable[..., object]) -> Job:
    rules = ruleengine.parse(samples.policy(100))
    return Job("rows", (20, 100_000, 1_000_000), lambda size: partial(call, rules, samples.customers(size)))


def sklearn_tree(size: int) -> Callable[[], object]:
    from sklearn.tree import DecisionTreeClassifier

    table = samples.customers(20_000)
    tree = DecisionTreeClassifier(max_leaf_nodes=size).fit(table[:, :4].to_numpy(), table["segment"])
    return partial(api("learn.from_tree"), tree)


def changed(rules: ruleengine.RuleSet) -> ruleengine.RuleSet:
    return ruleengine.RuleSet(rules.rules[1:], rules.declarations, rules.language)


def table_of_cases(size: int) -> Callable[[], object]:
    engine, table = ruleengine.Engine(ruleengine.parse(samples.policy(100))), samples.customers(size, 0)
    cases = table.with_columns(engine.run_table(table.drop("segment")))
    return partial(api("policy.run_cases"), engine, Upload("cases.csv", cases.write_csv().encode()))


def search_of_a_log(size: int) -> Callable[[], object]:
    folder = tempfile.TemporaryDirectory()
    entry = {"time": "2027-01-02T10:00:00Z", "ruleset": "a1", "conclusions": {"segment": "s0"}}
    with open(Path(folder.name, "log.jsonl"), "w", encoding="utf-8") as log:
        log.writelines(json.dumps(entry | {"facts": FACTS | {"id": f"P{n}"}}) + "\n" for n in range(size))
    return lambda: api("policy.find_decisions")(Path(folder.name, "log.jsonl"), {"id": f"P{size - 1}"})


def mined(baskets: list[list[str]]) -> Any:
    return api("mine.association_rules")(
        baskets, min_support=0.002 if len(baskets) > 20 else 0.1, min_confidence=0.5
    )


JOBS = {
    "`parse`": on_rules(ruleengine.parse, str),
    "`str(rules)`": on_rules(str),
    "`run`": on_engine(lambda engine: engine.run(FACTS).conclusions),
    "`why`": on_engine(lambda engine: str(engine.run(FACTS).why("segment"))),
    "`why_not`": on_engine(lambda engine: str(engine.run(FACTS).why_not("segment", "s0"))),
    "`trace.to_json`": on_engine(lambda engine: engine.run(FACTS).trace.to_json()),
    "`run_table`": with_policy(lambda rules, table: ruleengine.Engine(rules).run_table(table)),
    "`run_table`, details": with_policy(lambda rules, table: ruleengine.Engine(rules).run_table(table, True)),
    "`evaluate`": with_policy(lambda rules, table: api("evaluate.evaluate")(rules, table)),
    "`check`": on_rules(lambda rules: api("check.check")(rules)),
    "`diff`": on_rules(lambda rules: api("check.diff")(rules, changed(rules))),
    "`how_to`": on_rules(lambda rules: api("check.how_to")(rules, FACTS, {"segment": "s0"})),
    "`simplify`": replace(on_rules(lambda rules: api("check.simplify")(rules)), sizes=(5, 30, 300)),
    "`monotone`": on_rules(lambda rules: api("check.monotone")(rules, {"income": 1}, {"segment": "s0"})),
    "`ask`": on_engine(lambda engine: api("policy.ask")(engine, {"age": 41})),
    "`impact`": with_policy(lambda rules, table: api("policy.impact")(rules, changed(rules), table)),
    "`check_data`": with_policy(lambda rules, table: api("policy.check_data")(rules, table)),
    "`run_cases`, a table": Job("cases", FEW_ROWS, table_of_cases),
    "`find_decisions`": Job("lines", (20, 100_000, 1_000_000), search_of_a_log),
    "`export`, SQL": on_rules(lambda rules: api("export.export")(rules, "sql")),
    **{
        f"`{name}`": fitting(f"learn.{name}")
        for name in ("ZeroR", "OneR", "Irep", "Ripper", "AutoRules", "Id3", "C45", "Cba")
    },
    **{f"`{name}`": fitting(f"learn.{name}", FEW_ROWS) for name in ("Prism", "Part", "C45Rules", "Rise")},
    "`M5`": fitting("learn.M5", target="income"),
    "`from_tree`": Job("leaves", RULES, sklearn_tree),
    "`cross_validate`": on_rows(lambda X, y: api("evaluate.cross_validate")("c45", X, y, folds=5)),
    "`frequent_itemsets`": on_baskets(
        lambda baskets: api("mine.frequent_itemsets")(baskets, min_support=0.002).to_polars()
    ),
    "`association_rules`, `to_ruleset`": on_baskets(lambda baskets: mined(baskets).to_ruleset()),
    "`recommend`": Job(
        "baskets", ROWS, lambda size: partial(mined(samples.baskets(size)).recommend, ["item0", "item7"])
    ),
    "`KNN`": fitting("neighbors.KNN", FEW_ROWS),
    "`KNNRegressor`": fitting("neighbors.KNNRegressor", FEW_ROWS, "income"),
    "`KNNImputer`": on_rows(lambda X, y: api("neighbors.KNNImputer")().fit_transform(X), FEW_ROWS),
    **{
        f"`{name}`": on_rows(lambda X, y, name=name: api(f"neighbors.{name}")().fit_resample(X, y), FEW_ROWS)
        for name in ("CNN", "IB2", "RNN", "ENN", "RENN", "AllKNN", "SNN", "Drop")
    },
}


def sweeps() -> Iterator[Figures]:
    yield Figures(
        "Python calls at three sizes",
        "A synthetic table of customers with 5% of its cells missing and a noisy class, a first-match policy over it, "
        "and Zipf baskets. A learner's time is `fit` and then `predict`. Each call has a process of its own, warmed "
        "up; memory is that whole process's peak, and growth is from the usual size to ten times it. "
        "Times are the best of three; of two, for a call of over 0.3 s; and of one, for a call of over 2 s.",
        ["Call", *growth.HEADER],
        [growth.measure(__name__, name) for name in JOBS],
    )
