"""Python source as it is being written. No text of the user's enters it: names and constants are passed by reference."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from threading import RLock
from typing import Any

from ruleengine.language.values import Kind


class Module:
    """The functions written so far, and the objects that they name. The Python export overrides the naming."""

    # Whether the code has masks, caches and other shortcuts, which are quick but say nothing to a reader.
    is_tuned = True

    def __init__(self) -> None:
        self.functions: list[str] = []
        self.objects: dict[str, Any] = {"nan": math.nan, "inf": math.inf}
        # Helpers by what they do, so that each is written once.
        self.helpers: dict[object, str] = {}
        # Some functions are written only when a run first needs them, perhaps on several threads.
        self.lock = RLock()
        self._names: dict[int, str] = {}
        self._numbers = count()

    def name(self, about: str) -> str:
        """A new local identifier. `about` may be the user's text."""
        return f"v{next(self._numbers)}"

    def global_name(self, about: str) -> str:
        return self.name(about)

    def remark(self, about: str) -> str:
        """A comment for the end of a line."""
        return ""

    def ref(self, thing: Any, about: str = "") -> str:
        """An expression for an object."""
        if thing is None or type(thing) in (bool, float) or (type(thing) is int and thing < 1 << 60):
            return f"({thing!r})" if str(thing)[0] == "-" else repr(thing)
        if id(thing) not in self._names:
            name = self._names[id(thing)] = self.name(about)
            self.objects[name] = thing
        return self._names[id(thing)]

    def constant(self, value: Any, kind: Kind | None) -> str:
        return self.ref(value)

    def computed(self, source: str, about: str) -> str:
        """A name for what an expression gives, once, from the functions and objects that there are so far."""
        if source not in self.helpers:
            self.helpers[source] = self.name(about)
            self.functions.append(f"{self.helpers[source]} = {source}")
        return self.helpers[source]

    def build(self, name: str) -> Any:
        """Compiles the functions written since the last time, and gives one of them."""
        source = "\n".join(self.functions)
        self.functions.clear()
        exec(compile(source, "<rules>", "exec"), self.objects)
        return self.objects[name]


class Lines:
    """The body of one function."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._margin = "\n    "

    def add(self, *lines: str) -> None:
        self._lines += (self._margin + line.replace("\n", self._margin) if line else "\n" for line in lines)

    @contextmanager
    def block(self, header: str, remark: str = "") -> Iterator[None]:
        self.add(f"{header}:{remark}")
        margin, before = self._margin, len(self._lines)
        self._margin += "    "
        yield
        if len(self._lines) == before:
            self.add("pass")
        self._margin = margin

    def function(self, name: str, parameters: list[str]) -> str:
        return "".join([f"def {name}({', '.join(parameters)}):", *self._lines, "\n"])


def bare(source: str) -> str:
    """The source without parentheses that enclose all of it, unless it needs them."""
    if source[0] != "(" or source[-1] != ")" or source == "()" or source[1] == "\n" or ":=" in source:
        return source
    depth = 0
    for character in source[:-1]:
        depth += (character == "(") - (character == ")")
        if not depth:
            return source
    return source[1:-1]
