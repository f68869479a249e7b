"""Each verb of the command line, at three sizes."""

from __future__ import annotations

import compileall
import sys
import tempfile
from collections.abc import Iterator
from contextlib import chdir
from pathlib import Path

import ruleengine
from benchmarks import growth, samples
from benchmarks.harness import Figures, measure_process
from benchmarks.suites.calls import FACTS, FEW_ROWS, ROWS, RULES

PROGRAM = Path(sys.executable).with_name("ruleengine")
TYPED = " ".join(f"{name}={value}" for name, value in FACTS.items())
LARGE = (20, 100_000, 1_000_000)
# Later commands read what earlier ones wrote.
COMMANDS = {
    "run, facts": ("rules", RULES, f"run {{}}.rules {TYPED}"),
    "run, CSV": ("rows", LARGE, "run 100.rules {}.csv -o out.csv"),
    "run, Excel": ("rows", ROWS, "run 100.rules {}.csv -o out.xlsx"),
    "explain": ("rules", RULES, f"explain {{}}.rules {TYPED}"),
    "explain --row": ("rows", LARGE, "explain 100.rules {0}.csv --row {0}"),
    "explain --how-to": ("rules", RULES, f"explain {{}}.rules {TYPED} --how-to segment=s0"),
    "learn": ("rows", ROWS, "learn {}.csv"),
    "evaluate": ("rows", LARGE, "evaluate 100.rules {}.csv"),
    "mine": ("baskets", ROWS, "mine {0}.txt --min-support 0.01 --min-confidence 0.5 -o mined{0}.rules"),
    "recommend": ("baskets", ROWS, "recommend mined{}.rules item0 item7"),
    "reduce": ("rows", FEW_ROWS, "reduce {}.csv"),
    "impute": ("rows", FEW_ROWS, "impute {}.csv"),
    "check": ("rules", RULES, "check {}.rules"),
    "diff": ("rules", RULES, "diff {0}.rules {0}.edited.rules"),
    "test --generate": ("rules", RULES, "test {}.rules --generate"),
    "test": ("rules", RULES, "test {}.rules"),
    "fmt": ("rules", RULES, "fmt {}.rules --check"),
    "export": ("rules", RULES, "export {0}.rules -o {0}.xlsx"),
    "import": ("rules", RULES, "import {}.xlsx"),
    "plot": ("rules", RULES, "plot {}.rules -o graph.png"),
}


def write_inputs() -> None:
    for size in RULES:
        Path(f"{size}.rules").write_text(samples.policy(size), encoding="utf-8")
        Path(f"{size}.edited.rules").write_text(
            samples.policy(size).replace("income > ", "income >= ", 1), encoding="utf-8"
        )
    for size in {*ROWS, *FEW_ROWS, *LARGE}:
        samples.customers(size).write_csv(f"{size}.csv")
    for size in ROWS:
        Path(f"{size}.txt").write_text("".join(",".join(basket) + "\n" for basket in samples.baskets(size)))


def commands() -> Figures:
    compileall.compile_dir(Path(ruleengine.__file__).parent, quiet=1)
    rows = []
    for name, (unit, sizes, words) in COMMANDS.items():
        if unit != "rules":  # Fills Numba's cache.
            measure_process(PROGRAM, *words.format(sizes[1]).split())
        measured = [measure_process(PROGRAM, *words.format(size).split(), findings=True) for size in sizes]
        rows.append([f"`{name}`", *growth.cells(unit, sizes, measured)])
    method = (
        "Whole processes, start-up included, on the inputs of the Python calls as files; one run each. In 20 baskets "
        "every itemset passes the 1% support, so the tiny case of `mine` and `recommend` has by far the most rules."
    )
    return Figures("Commands at three sizes", method, ["Command", *growth.HEADER], rows)


def sweeps() -> Iterator[Figures]:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        write_inputs()
        yield commands()
