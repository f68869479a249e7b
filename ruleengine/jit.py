"""Inner loops that run as plain Python on small inputs and through Numba on large ones."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property
from pathlib import Path
from threading import RLock
from types import FunctionType
from typing import Any, Generic, ParamSpec, TypeVar
from zlib import crc32

Parameters = ParamSpec("Parameters")
Returned = TypeVar("Returned")

# Loading Numba and its cache costs about as much as this many interpreted steps.
STEPS_WORTH_LOADING_NUMBA = 200_000
# Once Numba is at work, one more kernel from its cache costs only this many.
STEPS_WORTH_ANOTHER_KERNEL = 5_000
# Compiling a kernel that is not in the cache costs this many for each of its lines.
STEPS_PER_COMPILED_LINE = 25_000

_building = RLock()


class Kernel(Generic[Parameters, Returned]):
    """A function in the subset of Python that Numba compiles. Kernels may call each other by name."""

    def __init__(self, function: Callable[Parameters, Returned], **options: Any) -> None:
        self.plain = function
        self._options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}
        self._dispatcher: Any = None
        self._inner_dispatcher: Any = None
        self._steps_asked = 0.0
        self._lines_recorded = 0

    def __call__(self, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Returned:
        return self.plain(*args, **kwargs)

    def sized(self, steps: float) -> Callable[Parameters, Returned]:
        """The form that finishes about `steps` inner steps soonest. Small calls add up, as they tend to go on."""
        return self.compiled if self._is_loaded() or self._is_worth_loading(steps) else self.plain

    def light(self, steps: float, **callees: Callable[..., Any]) -> Callable[Parameters, Returned]:
        """As `sized`, for a kernel that does a small part of its job and so may never repay its compiling.

        It stays plain until its own `steps`, added up over all runs, have cost as much as compiling it would.
        Until then it calls `callees`, which do the heavy part, in place of the kernels of those names.
        """
        if self._is_loaded() or (self._is_worth_loading(steps) and self._is_worth_compiling()):
            return self.compiled
        return self._with_globals(callees) if callees else self.plain

    @property
    def compiled(self) -> Callable[Parameters, Returned]:
        """The Numba form: cached on disk, and free of the GIL."""
        with _building:
            if self._dispatcher is None:
                njit, function = _numba().njit, self._for_numba()
                # Numba renews a cached kernel when its own file changes, but not when a callee's file does.
                function.__qualname__ += f"_{self._callees_stamp():x}"
                try:
                    self._dispatcher = njit(cache=True, **self._options)(function)
                except RuntimeError:  # Numba found no folder that it may write its cache to.
                    self._dispatcher = njit(**self._options)(function)
            return self._dispatcher  # type: ignore[no-any-return]

    def _is_loaded(self) -> bool:
        return self._dispatcher is not None and bool(self._dispatcher.overloads)

    def _is_worth_loading(self, steps: float) -> bool:
        self._steps_asked += float(steps)
        has_numba = _numba.cache_info().currsize
        return self._steps_asked > (STEPS_WORTH_ANOTHER_KERNEL if has_numba else STEPS_WORTH_LOADING_NUMBA)

    def _is_worth_compiling(self) -> bool:
        """Whether the steps of this run and earlier ones would have paid for compiling every line.

        A file beside Numba's cache holds a byte for each line paid for, so several processes can add to it at once.
        """
        spent = lines = min(int(self._steps_asked / max(STEPS_PER_COMPILED_LINE, 1)), self._lines)
        if folder := self.compiled.stats.cache_path:  # type: ignore[attr-defined]
            tally = Path(folder, f"{self.plain.__module__}.{self.plain.__name__}.steps")
            with suppress(OSError), tally.open("ab") as file:
                if file.tell() < self._lines:
                    file.write(b"." * (lines - self._lines_recorded))
                self._lines_recorded, spent = lines, max(lines, file.tell())
        return spent >= self._lines

    @cached_property
    def _lines(self) -> int:
        """Its own lines, and those of the callees that are not compiled anyway."""
        own = len({line for _, _, line in self.plain.__code__.co_lines()})
        return own + sum(callee._lines for callee in self._callees().values() if not callee._dispatcher)

    def _callees(self) -> dict[str, Kernel[..., Any]]:
        scope = self.plain.__globals__
        names = self.plain.__code__.co_names
        return {name: scope[name] for name in names if isinstance(scope.get(name), Kernel)}

    def _callees_stamp(self) -> int:
        """A checksum of the times at which the files of all kernels that this one reaches were changed."""
        stamps = []
        for callee in self._callees().values():
            with suppress(OSError):
                stamps += [Path(callee.plain.__code__.co_filename).stat().st_mtime, callee._callees_stamp()]
        return crc32(repr(stamps).encode())

    def _with_globals(self, replaced: dict[str, Any]) -> FunctionType:
        plain = self.plain
        return FunctionType(plain.__code__, plain.__globals__ | replaced, argdefs=plain.__defaults__)

    def _for_numba(self) -> FunctionType:
        return self._with_globals({name: callee._as_callee() for name, callee in self._callees().items()})

    def _as_callee(self) -> Any:
        """The form for other kernels. Unless Python calls it too, it needs no code to convert its arguments."""
        if self._dispatcher is None and self._inner_dispatcher is None:
            njit = _numba().njit(no_cpython_wrapper=True, **self._options)
            self._inner_dispatcher = njit(self._for_numba())
        return self._dispatcher or self._inner_dispatcher


def kernel(function: Callable[Parameters, Returned]) -> Kernel[Parameters, Returned]:
    return Kernel(function)


def inner_kernel(function: Callable[Parameters, Returned]) -> Kernel[Parameters, Returned]:
    """A kernel that allocates nothing, so that calls to it need not count references to its arrays."""
    # `_nrt` is private to Numba, so pyproject.toml admits only the versions that were tested.
    return Kernel(function, _nrt=False, forceinline=True)


def inlined_kernel(function: Callable[Parameters, Returned]) -> Kernel[Parameters, Returned]:
    """A kernel that is compiled as part of its caller, which is quicker to compile if it has only one."""
    return Kernel(function, inline="always")


@cache
def _numba() -> Any:
    import numba
    from numba.core import event

    class Announcer(event.Listener):  # type: ignore[misc]
        announced = False

        def on_start(self, started: Any) -> None:
            if not self.announced and started.data["dispatcher"].py_func.__module__.startswith("ruleengine."):
                self.announced = True
                print("ruleengine: compiling inner loops; later runs reuse them", file=sys.stderr)

        def on_end(self, ended: Any) -> None:
            pass

    event.register("numba:compile", Announcer())
    return numba
