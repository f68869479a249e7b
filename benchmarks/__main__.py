"""Runs the named suites, or all, each in a process of its own, and prints their figures."""

from __future__ import annotations

import argparse
import pkgutil
import sys
import time
from importlib import import_module
from multiprocessing import get_context

from benchmarks import suites
from benchmarks.publishing import publish


def measure(suite: str, sweeps: bool, write: bool) -> None:
    tables = getattr(import_module(f"benchmarks.suites.{suite}"), "sweeps" if sweeps else "run", None)
    if tables is None:
        return
    start = time.perf_counter()
    for figures in tables():
        print(figures, flush=True)
        if write:
            publish(suite, figures)
    print(f"{suite} took {time.perf_counter() - start:.0f} s\n", file=sys.stderr)


def main() -> None:
    known = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(known))
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--write", action="store_true", help="update docs/performance.md and the README")
    mode.add_argument("--sweeps", action="store_true", help="print the longer runs over sizes and shapes")
    arguments = parser.parse_args()
    if unknown := sorted(set(arguments.suites) - set(known)):
        parser.error(f"no such suite: {', '.join(unknown)}")
    failed = []
    for suite in arguments.suites or known:
        process = get_context("spawn").Process(
            target=import_module("benchmarks.__main__").measure,
            args=(suite, arguments.sweeps, arguments.write),
        )
        process.start()
        process.join()
        if process.exitcode:
            failed.append(suite)
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
