"""Slow work, done in other processes, so that it can be stopped and holds up no request."""

from __future__ import annotations

import asyncio
import multiprocessing
import signal
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from time import monotonic
from typing import Any, TypeVar

from ruleengine.forks import parent_never_ran_polars
from ruleengine.language.messages import language_read, msg, read_in
from ruleengine.serve.bodies import Refusal, refusing

Outcome = TypeVar("Outcome")
JOBS_AT_ONCE = 4
MOST_JOBS_WAITING = 16
# A worker is kept for later jobs, since it has the libraries and the rules loaded. Ending it frees its memory.
IDLE_SECONDS = 120
_PRELOADED = ("serve.answers", "serve.review", "serve.tables", "engine.table.runner")


class _Worker:
    """A process that does one job after another."""

    def __init__(self, context: Any) -> None:
        # Removed from here, since a process that is killed cannot tidy up.
        self._folder = tempfile.TemporaryDirectory(prefix="ruleengine-")
        self._pipe, other_end = context.Pipe()
        self.process = context.Process(target=_work, args=(other_end, self._folder.name), daemon=True)
        with other_end:
            self.process.start()

    def do(self, job: tuple[Any, ...], deadline: float) -> Any:
        self._pipe.send(job)
        if not self._pipe.poll(max(0.0, deadline - monotonic())):
            raise TimeoutError
        return self._pipe.recv()

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self._pipe.close()
        self._folder.cleanup()


class Workers:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        # Windows cannot fork, and on macOS the system's libraries may crash in a fork.
        self._context: Any = multiprocessing.get_context("forkserver" if sys.platform == "linux" else "spawn")
        self._context.set_forkserver_preload([f"ruleengine.{module}" for module in _PRELOADED])
        self._supervisors = ThreadPoolExecutor(JOBS_AT_ONCE)
        self._jobs = 0
        # The last one was used most recently. Threads share this list through single `pop` and `append` calls.
        self._idle: list[_Worker] = []
        self._retirement: asyncio.TimerHandle | None = None

    async def run(self, job: Callable[..., Outcome], *arguments: Any, patience: float = 1) -> Outcome:
        """The time limit counts from now, so it includes waiting for a turn. `patience` multiplies it."""
        if self._jobs >= JOBS_AT_ONCE + MOST_JOBS_WAITING:
            raise Refusal(503, msg("too many slow requests are under way"), msg("try again in a moment"))
        loop, seconds = asyncio.get_running_loop(), self._seconds * patience
        self._jobs += 1
        try:
            outcome: Outcome | Refusal = await loop.run_in_executor(
                self._supervisors, self._supervise, (language_read(), job, arguments), monotonic() + seconds
            )
        except TimeoutError:
            raise Refusal(
                504,
                msg("this took over {seconds:g} seconds", seconds=seconds),
                msg("the command line has no such limit"),
            ) from None
        except (EOFError, ConnectionError):
            raise Refusal(500, msg("the work stopped unexpectedly; the service's log says why")) from None
        finally:
            self._jobs -= 1
            if self._retirement:
                self._retirement.cancel()
            self._retirement = loop.call_later(IDLE_SECONDS, loop.run_in_executor, None, self.stop_idle)
        if isinstance(outcome, Refusal):
            raise outcome
        return outcome

    def stop_idle(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().stop()

    def _take(self) -> _Worker:
        with suppress(IndexError):
            while not (worker := self._idle.pop()).process.is_alive():
                worker.stop()
            return worker
        return _Worker(self._context)

    def _supervise(self, job: tuple[Any, ...], deadline: float) -> Any:
        worker = self._take()
        try:
            outcome = worker.do(job, deadline)
        except BaseException:
            worker.stop()
            raise
        self._idle.append(worker)
        return outcome


def _work(pipe: Connection, folder: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    parent_never_ran_polars()
    tempfile.tempdir = folder
    with suppress(EOFError, ConnectionError):  # The service has ended.
        while True:
            pipe.send(_outcome(*pipe.recv()))


def _outcome(language: str, job: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    try:
        with read_in(language, "page"), refusing():
            return job(*arguments)
    except Refusal as refusal:
        return refusal
