"""The engine beside ZEN and CLIPS; loading; and start-up."""

from __future__ import annotations

import compileall
import math
import random
import subprocess
import sys
import tracemalloc
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

import ruleengine
from benchmarks import engine_peers, policies, workloads
from benchmarks.harness import ROOT, Figures, duration, measure_process, race, times

WORKLOADS = {
    "list of 100 rules": workloads.first_match(100),
    "list of 1,000 rules": workloads.first_match(1000),
    "chain of 200 rules": workloads.chain(),
}


def engine_for(rules: list[workloads.Rule]) -> ruleengine.Engine:
    return ruleengine.Engine(ruleengine.parse(workloads.rule_text(rules)))


def each_takes(deciders: Sequence[Callable[[Any], object]], *cases: Sequence[Any]) -> list[float]:
    """The mean time for a case: with one list of cases for all the deciders, or with one for each."""
    pairs = list(zip(deciders, cycle(cases)))
    rounds = (lambda decide=decide, own=own: deque(map(decide, own), 0) for decide, own in pairs)
    return [spent / len(own) for spent, (_, own) in zip(race(*rounds, repeats=15), pairs, strict=True)]


def conclusions_and_details(engine: ruleengine.Engine) -> list[Callable[[Any], Any]]:
    run = engine.run
    return [lambda case: run(case).conclusions, lambda case: ((result := run(case)).fired, result.undecided)]


def records() -> Figures:
    inputs, rows, results = workloads.table(2000).to_dicts(), [], {}
    for (name, rules), target in zip(WORKLOADS.items(), ("10×", "12×", "10×"), strict=True):
        ours, detailed = conclusions_and_details(engine_for(rules))
        peers = [engine_peers.zen_policy(rules), engine_peers.clips_rules(rules)]
        for record in inputs:
            assert all(ours(record).items() <= peer(record).items() for peer in peers), (name, record)
        spent = [*each_takes([ours, detailed, peers[0]], inputs), *each_takes(peers[1:], inputs[:300])]
        rows.append([name, *map(duration, spent), times(spent[2] / spent[0]), target])
        zen, clips = (times(theirs / spent[0]) for theirs in spent[2:])
        results[name] = f"{duration(spent[0])}, {zen} as fast as ZEN and {clips} as fast as CLIPS"
    return Figures(
        "One record",
        "From a dictionary of 20 inputs to the conclusions, input checks included: the mean over 2,000 records, "
        "best of 15. ZEN runs a policy from a static loader, and CLIPS one template fact. All answers are compared. "
        "The lists have three or four tests a rule, with hits spread over their length; the chain is 10 attributes deep.",
        ["Rules", "ruleengine", "With `fired` and `undecided`", "ZEN", "CLIPS", "Against ZEN", "Target"],
        rows,
        headline=("Decide one record with 1,000 rules", results["list of 1,000 rules"]),
    )


def agrees(ours: Any, theirs: Any, names: dict[str, str]) -> bool:
    """ZEN works in decimals, and also gives its inputs back."""
    if isinstance(ours, dict):
        return all(agrees(value, theirs[names.get(name, name)], names) for name, value in ours.items())
    if isinstance(ours, list):
        return len(ours) == len(theirs) and all(map(partial(agrees, names=names), ours, theirs))
    return math.isclose(ours, theirs, rel_tol=1e-12) if isinstance(ours, float) else ours == theirs


def written_policies() -> Figures:
    rows = []
    for name, policy in {
        "`loan.rules`": policies.loan(2000),
        "`seguro.rules`": policies.insurance(2000),
        "an order, with one look-up": policies.order(500),
        "an order, with a look-up for each line": policies.order(500, by_line=True),
    }.items():
        ours, detailed = conclusions_and_details(ruleengine.Engine(ruleengine.parse(policy.rules)))
        zen, names = engine_peers.zen_decider(policy.blocks), policy.zen_names
        renamed = [{names.get(key, key): value for key, value in case.items()} for case in policy.cases]
        for case, same in zip(policy.cases, renamed, strict=True):
            assert agrees(ours(case), zen(same), names), (name, case)
        spent = each_takes([ours, detailed, zen], policy.cases, policy.cases, renamed)
        rows.append([name, *map(duration, spent), times(spent[2] / spent[0]), "5×"])
    return Figures(
        "One case of a written policy",
        "Measured as one record is, beside the same policy written for ZEN, which checks only the inputs' types. "
        "An order has ten lines, 40 discount rules for each, a table of 500 rows, a total and a count.",
        ["Policy", "ruleengine", "With `fired` and `undecided`", "ZEN", "Against ZEN", "Target"],
        rows,
    )


def explanations() -> Figures:
    policy, count = policies.insurance(4000), 1_000_000
    engine = ruleengine.Engine(ruleengine.parse(policy.rules))
    batches = (policy.cases[start : start + 500] for start in range(0, len(policy.cases), 500))

    def explain() -> list[str]:
        return [str(engine.run(case).why()) for case in next(batches)]

    explain()
    (why,) = race(explain, repeats=7)
    with TemporaryDirectory() as folder:
        data, result = Path(folder, "in.csv"), Path(folder, "out.csv")
        columns = pl.DataFrame(policy.cases).sample(count, with_replacement=True, seed=0)
        columns.select(pl.nth(at).shuffle(at) for at in range(columns.width)).write_csv(data)
        command = (
            sys.executable,
            "-m",
            "ruleengine",
            "run",
            ROOT / "rulesets/seguro.rules",
            data,
            "-o",
            result,
        )
        seconds, memory = measure_process(*command, "--reasons")
        assert pl.scan_csv(result).select(pl.col("_reasons").count()).collect().item() == count
    return Figures(
        "Explanations",
        "With `seguro.rules`. `why()` includes the decision and the text: the mean over 500 cases that the engine has not "
        "seen, after 500 others, best of 7. The file is decided by a whole process, once.",
        ["Work", "Time", "Target"],
        [
            ["`why()` for one case", duration(why / 500), "200 µs"],
            [
                "`run --reasons` on a CSV file of a million rows",
                f"{duration(seconds)}, {memory:.0f} MB",
                "60 s",
            ],
        ],
    )


def look_up(rows: int, by_range: bool) -> tuple[Callable[[Any], Any], list[Any]]:
    test = "x >= zone.low AND x < zone.high" if by_range else "code = zone.code"
    with TemporaryDirectory() as folder:
        lines = (f"k{row},{10 * row},{10 * row + 10},{row % 97}\n" for row in range(rows))
        Path(folder, "zones.csv").write_text("code,low,high,fee\n" + "".join(lines), encoding="utf-8")
        path = Path(folder, "zones.rules")
        path.write_text(f'TABLE zone FROM "zones.csv"\nIF {test} THEN fee = zone.fee', encoding="utf-8")
        run = ruleengine.Engine(ruleengine.load(path)).run
    wanted = random.Random(0).choices(range(rows), k=2000)
    cases = [{"x": 10 * row + 3} if by_range else {"code": f"k{row}"} for row in wanted]
    assert [run(case).conclusions["fee"] for case in cases] == [row % 97 for row in wanted]
    return run, cases


def join(items: int) -> tuple[Callable[[Any], Any], list[Any]]:
    text = "EACH bill IN bills\nEACH payment IN payments\n"
    text += "ALWAYS bill.paid = sum(payment.amount WHERE payment.bill = bill.id)"
    run = ruleengine.Engine(ruleengine.parse(text)).run
    payments = [{"bill": place // 2, "amount": 1.5} for place in range(2 * items)]
    case = {"bills": [{"id": place} for place in range(items)], "payments": payments}
    assert run(case).conclusions == {"bills": [{"paid": 3}] * items}
    return run, [case]


def searches() -> Figures:
    rows = []
    for name, make, sizes, target in (
        ("a look-up by key, in 500 and 500,000 rows", partial(look_up, by_range=False), (500, 500_000), "2×"),
        ("a look-up by range, in the same", partial(look_up, by_range=True), (500, 500_000), "2×"),
        (
            "a join on equality, of 1,000 and 10,000 bills with two payments each",
            join,
            (1000, 10_000),
            "linear",
        ),
    ):
        runs, cases = zip(*map(make, sizes), strict=True)
        small, large = each_takes(runs, *cases)
        rows.append([name, duration(small), duration(large), f"{large / small:.1f}×", target])
    return Figures(
        "Look-ups and joins for one case",
        "After loading, best of 15. The look-ups ask for 2,000 rows chosen at random.",
        ["Search", "Small", "Large", "Growth", "Target"],
        rows,
    )


def loading() -> Figures:
    inputs = workloads.table(50).to_dicts()
    texts = [workloads.rule_text(workloads.first_match(count)) for count in (1000, 10_000)]

    def load(text: str, records: int = 1) -> None:
        deque(map(ruleengine.Engine(ruleengine.parse(text)).run, inputs[:records]), 0)

    spent, peaks = (
        race(*(partial(load, text, records) for records in (1, 50) for text in texts), repeats=3),
        [],
    )
    for text in texts:
        tracemalloc.start()
        load(text)
        peaks.append(tracemalloc.get_traced_memory()[1] / 2**20)
        tracemalloc.stop()
    return Figures(
        "Loading",
        "From text to the first decision, and to the 50th, by when the rules run as generated code. Best of 3; "
        "memory is the peak that "
        "`tracemalloc` sees.",
        ["", "1,000 rules", "10,000 rules", "Growth", "Target"],
        [
            ["First decision", *map(duration, spent[:2]), f"{spent[1] / spent[0]:.1f}×", "at most 14×"],
            ["Generated code", *map(duration, spent[2:]), f"{spent[3] / spent[2]:.1f}×", "at most 14×"],
            ["Memory", *(f"{peak:.1f} MB" for peak in peaks), f"{peaks[1] / peaks[0]:.1f}×", "linear"],
        ],
    )


def start_up() -> Figures:
    compileall.compile_dir(Path(ruleengine.__file__).parent, quiet=1)
    program = Path(sys.executable).with_name("ruleengine")
    commands = {
        "ruleengine run rulesets/seguro.rules edad=22": [program, "run", "rulesets/seguro.rules", "edad=22"],
        'python -c "import pandas"': [sys.executable, "-c", "import pandas"],
    }
    spent = race(
        *(
            partial(subprocess.run, words, cwd=ROOT, check=True, capture_output=True)
            for words in commands.values()
        ),
        repeats=10,
    )
    return Figures(
        "Start-up",
        "Whole processes, best of 10. The target is to finish before pandas has loaded.",
        ["Command", "Time"],
        [[f"`{command}`", duration(each)] for command, each in zip(commands, spent, strict=True)],
    )


def run() -> Iterator[Figures]:
    yield records()
    yield written_policies()
    yield explanations()


def sweeps() -> Iterator[Figures]:
    yield searches()
    yield loading()
    yield start_up()
