"""`diff --data` against one `run` of the same file."""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

import ruleengine
from benchmarks import workloads
from benchmarks.harness import ROOT, Figures, duration, measure_process

EDITS = {"edad < 25": "edad < 27", "prima * 1.2\n": "prima * 1.25\n", "valor > 90000": "valor > 80000"}


def policies(rows: int) -> pl.DataFrame:
    chance = np.random.default_rng(0)
    bounds = {"edad": (17, 90), "años de carné": (0, 30), "siniestros": (0, 3), "puntos": (0, 16)}
    bounds |= {"potencia": (60, 300), "valor": (5000, 99000), "kilómetros": (1000, 50000)}
    words = {
        "alcoholemia": ["sí", *["no"] * 30],
        "vehículo": ["utilitario", "berlina", "deportivo", "furgoneta"],
        "uso": ["particular", "profesional"],
        "zona": ["rural", "urbana", "metropolitana"],
        "garaje": ["sí", "no"],
        "cobertura": ["terceros", "ampliada", "todo riesgo"],
    }
    columns = {name: pl.Series(chance.integers(*span, rows)) for name, span in bounds.items()}
    columns |= {
        name: pl.Series(own).gather(chance.integers(0, len(own), rows)) for name, own in words.items()
    }
    return pl.DataFrame(columns)


def _race(folder: Path, title: str, old: str, new: str, table: pl.DataFrame) -> list[str]:
    before, after, data, changes = (folder / name for name in ("a.rules", "b.rules", "in.csv", "changes.csv"))
    before.write_text(old, encoding="utf-8")
    after.write_text(new, encoding="utf-8")
    table.with_row_index("id").write_csv(data)
    program = (sys.executable, "-m", "ruleengine")
    run = (*program, "run", after, data, "-o", folder / "out.csv")
    diff = (*program, "diff", before, after, "--data", data, "--key", "id", "-o", changes)
    turns = [(measure_process(*run), measure_process(*diff, findings=True)) for _ in range(3)]
    (once, its_memory), (ours, our_memory) = map(min, zip(*turns, strict=True))
    first, second = (ruleengine.Engine(ruleengine.parse(text)).run_table(table) for text in (old, new))
    changed = first.to_struct().ne_missing(second.to_struct()).arg_true()
    assert pl.read_csv(changes, columns=["id"])["id"].to_list() == changed.to_list()
    return [
        f"{title}, {table.height:,} rows",
        f"{len(changed) / table.height:.0%}",
        f"{duration(ours)}, {our_memory:.0f} MB",
        f"{duration(once)}, {its_memory:.0f} MB",
        f"{ours / once:.2f}×",
        "at most 2.5×",
    ]


def run() -> Iterator[Figures]:
    old = new = (ROOT / "rulesets" / "seguro.rules").read_text(encoding="utf-8")
    for edit in EDITS.items():
        new = new.replace(*edit)
    listed = workloads.rule_text(workloads.first_match(1000))
    shorter = "\n".join(line for at, line in enumerate(listed.split("\n")) if at % 10 != 5)
    with tempfile.TemporaryDirectory() as folder:
        lines = [
            _race(Path(folder), "`seguro.rules` with three edits", old, new, policies(rows))
            for rows in (10**6, 3 * 10**6)
        ]
        lines.append(_race(Path(folder), "1,000 rules less a tenth", listed, shorter, workloads.table(10**6)))
    yield Figures(
        "The impact of an edit",
        "`diff --data --key -o changes.csv` against one `run -o` of the same CSV file, as whole processes, best of "
        "three. The changed rows are compared with those of two `run_table` calls.",
        ["Edit", "Rows changed", "`diff --data`", "`run`", "Time", "Target"],
        lines,
    )
