"""Slow work, each job in a process of its own, so that it can be stopped and holds up no request."""

from __future__ import annotations

import asyncio
import multiprocessing
import signal
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from time import monotonic
from typing import Any, TypeVar

from ruleengine.forks import parent_never_ran_polars
from ruleengine.language.messages import language_read, msg, read_in
from ruleengine.serve.messages import Refusal, refusing

Outcome = TypeVar("Outcome")
JOBS_AT_ONCE = 4
MOST_JOBS_WAITING = 16
_PRELOADED = ("serve.answers", "serve.review", "serve.tables", "engine.table.runner")


class Workers:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        # Windows cannot fork, and on macOS the system's libraries may crash in a fork.
        self._context: Any = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")
        self._context.set_forkserver_preload([f"ruleengine.{module}" for module in _PRELOADED])
        self._supervisors = ThreadPoolExecutor(JOBS_AT_ONCE)
        self._jobs = 0

    async def run(self, job: Callable[..., Outcome], *arguments: Any, patience: float = 1) -> Outcome:
        """The time limit counts from now, so it includes waiting for a turn. `patience` multiplies it."""
        if self._jobs >= JOBS_AT_ONCE + MOST_JOBS_WAITING:
            raise Refusal(503, msg("too many slow requests are under way"), msg("try again in a moment"))
        self._jobs += 1
        try:
            seconds = self._seconds * patience
            return await asyncio.get_running_loop().run_in_executor(
                self._supervisors,
                self._supervise,
                monotonic() + seconds,
                seconds,
                _for_reader,
                (language_read(), job, *arguments),
            )
        finally:
            self._jobs -= 1

    def _supervise(
        self, deadline: float, seconds: float, job: Callable[..., Outcome], arguments: tuple[Any, ...]
    ) -> Outcome:
        answers, sender = self._context.Pipe(duplex=False)
        with answers, tempfile.TemporaryDirectory(prefix="ruleengine-") as scratch:
            process = self._context.Process(target=_work, args=(sender, scratch, job, arguments), daemon=True)
            with sender:
                process.start()
            try:
                if not answers.poll(max(0.0, deadline - monotonic())):
                    raise Refusal(
                        504,
                        msg("this took over {seconds:g} seconds", seconds=seconds),
                        msg("the command line has no such limit"),
                    )
                outcome: Outcome | Refusal = answers.recv()
            except (EOFError, BrokenPipeError):  # Windows raises the second.
                raise Refusal(500, msg("the work stopped unexpectedly; the service's log says why")) from None
            finally:
                process.kill()
                process.join()
        if isinstance(outcome, Refusal):
            raise outcome
        return outcome


def _for_reader(language: str, job: Callable[..., Outcome], *arguments: Any) -> Outcome:
    with read_in(language, "page"), refusing():
        return job(*arguments)


def _work(sender: Connection, scratch: str, job: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    parent_never_ran_polars()
    # The supervisor removes this folder, even after a kill.
    tempfile.tempdir = scratch
    try:
        sender.send(job(*arguments))
    except Refusal as refusal:
        sender.send(refusal)
