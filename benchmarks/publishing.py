"""Writes measured figures into docs/performance.md and the README."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path

from benchmarks.harness import ROOT, Figures

_HEADLINES = re.compile(r"(?<=\| Job \| Result \|\n\|---\|---\|\n)(?:\|.*\n)*")


def publish(suite: str, figures: Figures, root: Path = ROOT) -> None:
    page, readme = root / "docs" / "performance.md", root / "README.md"
    page.write_text(_with_table(page.read_text(encoding="utf-8"), suite, figures), encoding="utf-8")
    if figures.headline:
        readme.write_text(_with_row(readme.read_text(encoding="utf-8"), *figures.headline), encoding="utf-8")


def _with_table(page: str, suite: str, figures: Figures) -> str:
    """Replaces the section that has the table's heading, or adds one at the end."""
    stored = replace(figures, title=f"{figures.title} (`{suite}`)", rows=figures.rows[figures.stored_rows])
    section = re.compile(rf"^### {re.escape(stored.title)}\n.*?(?=\n#|\Z)", re.DOTALL | re.MULTILINE)
    return section.sub(lambda _: str(stored), page) if section.search(page) else f"{page}\n{stored}"


def _with_row(readme: str, job: str, result: str) -> str:
    def updated(table: re.Match[str]) -> str:
        results = dict(line[2:-2].split(" | ") for line in table[0].splitlines()) | {job: result}
        return "".join(f"| {name} | {text} |\n" for name, text in results.items())

    return _HEADLINES.sub(updated, readme)
