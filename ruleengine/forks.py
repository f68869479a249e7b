"""Keeps table work going in a forked process.

A fork leaves Polars' threads behind, and Polars then waits for them for ever. Such a process hands the call
to a fresh interpreter, which lasts as long as it does.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import wraps
from threading import Lock
from typing import Any, ParamSpec, TypeVar

Parameters = ParamSpec("Parameters")
Returned = TypeVar("Returned")


class _Process:
    threads_lost = False
    helper: Any = None
    lock = Lock()


def _after_fork() -> None:
    _Process.threads_lost, _Process.helper, _Process.lock = "polars" in sys.modules, None, Lock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def parent_never_ran_polars() -> None:
    """Polars starts its threads on first use, so a fork of a process that only imported it has lost none."""
    _Process.threads_lost = False


def fork_safe(function: Callable[Parameters, Returned]) -> Callable[Parameters, Returned]:
    """For a public function or method that uses Polars. What an estimator learns in the call is copied back to it."""

    @wraps(function)
    def call(*args: Parameters.args, **kwargs: Parameters.kwargs) -> Returned:
        if not _Process.threads_lost:
            return function(*args, **kwargs)
        outcome, error, estimator = _hand_over((call, args, kwargs))
        if error is not None:
            raise error
        if estimator is not None:
            vars(args[0]).update(vars(estimator))
        returned: Any = args[0] if estimator is not None and outcome is estimator else outcome
        return returned  # type: ignore[no-any-return]

    return call


def _hand_over(request: tuple[Any, ...]) -> Any:
    import pickle
    import subprocess

    message = pickle.dumps(request, pickle.HIGHEST_PROTOCOL)
    with _Process.lock:
        process = _Process.helper or subprocess.Popen(
            [sys.executable, "-c", f"import {__name__} as forks; forks.answer_calls()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )
        assert process.stdin and process.stdout
        # An interrupted exchange must not leave its answer for the next call.
        _Process.helper = None
        process.stdin.write(message)
        process.stdin.flush()
        answer = pickle.load(process.stdout)
        _Process.helper = process
    return answer


def answer_calls() -> None:
    import pickle

    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    answer: tuple[Any, Exception | None, Any]
    with suppress(EOFError, BrokenPipeError, KeyboardInterrupt):
        while True:
            function, args, kwargs = pickle.load(sys.stdin.buffer)
            try:
                is_method = bool(args) and hasattr(args[0], "get_params") and "." in function.__qualname__
                answer = function(*args, **kwargs), None, args[0] if is_method else None
            except Exception as error:
                answer = None, error, None
            answers.write(pickle.dumps(answer, pickle.HIGHEST_PROTOCOL))
            answers.flush()
