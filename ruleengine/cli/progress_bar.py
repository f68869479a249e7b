"""Shows the outermost task that is under way as a bar on standard error."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from ruleengine import progress
from ruleengine.language.messages import translated


@contextmanager
def progress_bar(description: str, total: float | None) -> Iterator[progress.Advance]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    bars = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
    with bars, progress.shown_by(None):
        bar = bars.add_task(escape(translated(description)), total=total)
        yield lambda amount: bars.advance(bar, amount)
