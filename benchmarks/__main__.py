"""Runs the named suites, or all, each in a process of its own, and prints their figures."""

from __future__ import annotations

import argparse
import pkgutil
import re
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context

from benchmarks import suites
from benchmarks.harness import ROOT

PAGE = ROOT / "docs" / "performance.md"


def measure(suite: str) -> str:
    tables = []
    for figures in import_module(f"benchmarks.suites.{suite}").run():
        print(figures, flush=True)
        tables.append(str(figures))
    return "\n".join(tables)


def publish(suite: str, tables: str) -> None:
    opening, closing = f"<!-- {suite} -->\n", f"<!-- /{suite} -->\n"
    section = re.compile(f"{opening}.*?{closing}", re.DOTALL)
    page = PAGE.read_text(encoding="utf-8")
    if not section.search(page):
        page += f"\n{opening}{closing}"
    PAGE.write_text(section.sub(lambda _: opening + tables + closing, page), encoding="utf-8")


def main() -> None:
    known = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(known))
    parser.add_argument("--write", action="store_true", help="put the figures in docs/performance.md")
    arguments = parser.parse_args()
    for suite in arguments.suites or known:
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            tables = process.submit(import_module("benchmarks.__main__").measure, suite).result()
        if arguments.write:
            publish(suite, tables)


if __name__ == "__main__":
    main()
