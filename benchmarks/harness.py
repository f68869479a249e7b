"""What every suite shares: timing, memory, and the table that it reports."""

from __future__ import annotations

import gc
import math
import os
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ruleengine import jit

# Times are those of a user whose cache is complete, so no kernel waits to be compiled.
jit.STEPS_PER_COMPILED_LINE = 0

ROOT = Path(__file__).parents[1]
PUBLIC_DATA = Path(os.environ.get("RULEENGINE_DATA", ROOT.parent / "shared" / "data"))


@dataclass(frozen=True)
class Figures:
    """One table of measurements, with its method."""

    title: str
    method: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    # The rows that docs/performance.md keeps. All are printed.
    stored_rows: slice = field(default_factory=lambda: slice(None))
    # A row of the README's table: the job and its result.
    headline: tuple[str, str] | None = None

    def __str__(self) -> str:
        lines = [self.header, ["---"] * len(self.header), *self.rows]
        table = "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
        return f"### {self.title}\n\n{self.method}\n\n{table}\n"


def race(*contenders: Callable[[], object], repeats: int = 5) -> list[float]:
    """Each contender's best time in seconds. They take turns, so a slow spell hits all alike."""
    best = [math.inf] * len(contenders)
    for _ in range(repeats):
        for position, contender in enumerate(contenders):
            gc.collect()
            start = time.perf_counter()
            contender()
            best[position] = min(best[position], time.perf_counter() - start)
    return best


def measure_process(*command: object, findings: bool = False) -> tuple[float, float]:
    """Seconds and peak megabytes of a command, which must succeed, or with `findings` may exit with 1.

    GNU time stands in between because a direct child inherits this process's peak on Linux.
    """
    start = time.perf_counter()
    done = subprocess.run(
        ["/usr/bin/time", "-f", "%M", *map(str, command)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    elapsed = time.perf_counter() - start
    if done.returncode > findings or b"Traceback" in done.stderr:
        raise RuntimeError(done.stderr.decode())
    return elapsed, int(done.stderr.split()[-1]) / 1024


def duration(seconds: float) -> str:
    for unit, size in (("s", 1.0), ("ms", 1e-3)):
        if seconds >= size:
            return f"{float(f'{seconds / size:.3g}'):g} {unit}"
    return f"{float(f'{seconds * 1e6:.3g}'):g} µs"


def times(ratio: float) -> str:
    """A ratio, rounded down so that a near miss never reads as a target met."""
    return f"{math.floor(ratio * 10) / 10:.1f}×" if ratio >= 1 else f"{math.floor(ratio * 100) / 100:.2f}×"
