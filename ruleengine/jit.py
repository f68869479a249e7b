"""Inner loops that run as plain Python on small inputs and through Numba on large ones."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import cache
from threading import RLock
from types import FunctionType
from typing import Any, Generic, ParamSpec, TypeVar

Parameters = ParamSpec("Parameters")
Returned = TypeVar("Returned")

# Loading Numba and its cache costs about as much as this many interpreted steps.
STEPS_WORTH_COMPILING = 200_000
# Once Numba is at work, one more kernel from its cache costs only this many.
STEPS_WORTH_ANOTHER_KERNEL = 5_000

_building = RLock()


class Kernel(Generic[Parameters, Returned]):
    """A function in the subset of Python that Numba compiles. Kernels may call each other by name."""

    def __init__(self, function: Callable[Parameters, Returned], **options: Any) -> None:
        self.plain = function
        self._options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}
        self._dispatcher: Callable[Parameters, Returned] | None = None
        self._steps_asked = 0.0

    def __call__(self, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Returned:
        return self.plain(*args, **kwargs)

    def sized(self, steps: float) -> Callable[Parameters, Returned]:
        """The form that finishes about `steps` inner steps soonest. Small calls add up, as they tend to go on."""
        if self._dispatcher is not None and self._dispatcher.overloads:  # type: ignore[attr-defined]
            return self.compiled
        self._steps_asked += float(steps)
        worthwhile = STEPS_WORTH_ANOTHER_KERNEL if _numba.cache_info().currsize else STEPS_WORTH_COMPILING
        return self.compiled if self._steps_asked > worthwhile else self.plain

    @property
    def compiled(self) -> Callable[Parameters, Returned]:
        """The Numba form: cached on disk, and free of the GIL."""
        with _building:
            if self._dispatcher is None:
                scope = dict(self.plain.__globals__)
                code = self.plain.__code__
                twin = FunctionType(code, scope, argdefs=self.plain.__defaults__)
                self._dispatcher = _dispatcher_for(twin, self._options)
                callees = {name: scope[name] for name in code.co_names if isinstance(scope.get(name), Kernel)}
                scope.update({name: callee.compiled for name, callee in callees.items()})
            return self._dispatcher


def kernel(function: Callable[Parameters, Returned]) -> Kernel[Parameters, Returned]:
    return Kernel(function)


def inner_kernel(function: Callable[Parameters, Returned]) -> Kernel[Parameters, Returned]:
    """A kernel that allocates nothing, so that calls to it need not count references to its arrays."""
    # `_nrt` is private to Numba, so pyproject.toml admits only the versions that were tested.
    return Kernel(function, _nrt=False, forceinline=True)


def inlined_kernel(function: Callable[Parameters, Returned]) -> Kernel[Parameters, Returned]:
    """A kernel that is compiled as part of its caller, which is quicker to compile if it has only one."""
    return Kernel(function, inline="always")


def _dispatcher_for(function: FunctionType, options: dict[str, Any]) -> Any:
    njit = _numba().njit
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:  # Numba found no folder that it may write its cache to.
        return njit(**options)(function)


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
