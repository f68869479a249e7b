"""Dataclasses that are quick to define, for the modules that every run imports.

The standard decorator compiles up to six methods for each class as it is imported, which would be a third of a short
run. This one compiles only `__init__`, and only for the classes that are used.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from dataclasses import MISSING, FrozenInstanceError, field, fields
from operator import attrgetter
from typing import Any, NoReturn, TypeVar, dataclass_transform

T = TypeVar("T")


@dataclass_transform(field_specifiers=(field,))
def dataclass(
    *, frozen: bool = False, slots: bool = False, eq: bool = True, repr: bool = True, kw_only: bool = False
) -> Callable[[type[T]], type[T]]:
    """As `dataclasses.dataclass` with these options. The class must not define the methods that they stand for."""

    def define(cls: type[T]) -> type[T]:
        cls.__doc__ = cls.__doc__ or cls.__name__  # Without one, a signature would be worked out for it.
        made: Any = dataclasses.dataclass(init=False, repr=False, eq=False, slots=slots, kw_only=kw_only)(cls)
        made.__init__ = _InitOnFirstUse(made, frozen)
        if repr:
            made.__repr__ = _repr
        if eq:
            _compare_by_fields(made, frozen)
        if frozen:
            made.__setattr__ = made.__delattr__ = _refuse_change
        if frozen and slots:
            made.__getstate__, made.__setstate__ = _get_state, _set_state
        return made  # type: ignore[no-any-return]

    return define


class _InitOnFirstUse:
    def __init__(self, cls: Any, frozen: bool) -> None:
        self._cls, self._frozen = cls, frozen

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        self._cls.__init__ = compiled = _compile_init(self._cls, self._frozen)
        return compiled.__get__(instance, owner)


def _compile_init(cls: Any, frozen: bool) -> Any:
    scope: dict[str, Any] = {"MISSING": MISSING, "__name__": cls.__module__}
    positional, named, body = ["self"], ["*"], ["pass"]
    for each in fields(cls):
        name = value = each.name
        scope[f"default_{name}"], scope[f"make_{name}"] = each.default, each.default_factory
        has_factory = each.default_factory is not MISSING
        if has_factory:
            value = f"make_{name}() if {name} is MISSING else {name}" if each.init else f"make_{name}()"
        elif not each.init:
            value = f"default_{name}"
        has_default = has_factory or each.default is not MISSING
        if each.init:
            (named if each.kw_only else positional).append(name + f"=default_{name}" * has_default)
        elif not has_default:
            continue
        # A slot's own setter is the quickest way past the `__setattr__` that refuses changes.
        scope[f"set_{name}"] = getattr(getattr(cls, name, None), "__set__", None)
        if not frozen:
            body.append(f"self.{name} = {value}")
        elif scope[f"set_{name}"]:
            body.append(f"set_{name}(self, {value})")
        else:
            body.append(f"self.__dict__[{name!r}] = {value}")
    if hasattr(cls, "__post_init__"):
        body.append("self.__post_init__()")
    exec(f"def __init__({', '.join(positional + named * (len(named) > 1))}): {'; '.join(body)}", scope)
    scope["__init__"].__qualname__ = f"{cls.__qualname__}.__init__"
    return scope["__init__"]


def _compare_by_fields(cls: Any, hashable: bool) -> None:
    names = [each.name for each in fields(cls) if each.compare]
    compared: Any = attrgetter(*names) if names else lambda _: ()

    def equals(self: Any, other: Any) -> Any:
        if type(self) is not type(other):
            return NotImplemented
        return self is other or compared(self) == compared(other)

    cls.__eq__, cls.__hash__ = equals, (lambda self: hash(compared(self))) if hashable else None


def _repr(self: Any) -> str:
    shown = (f"{each.name}={getattr(self, each.name)!r}" for each in fields(self) if each.repr)
    return f"{type(self).__qualname__}({', '.join(shown)})"


def _refuse_change(self: Any, name: str, value: Any = None) -> NoReturn:
    raise FrozenInstanceError(name)


def _get_state(self: Any) -> list[Any]:
    return [getattr(self, each.name) for each in fields(self)]


def _set_state(self: Any, state: list[Any]) -> None:
    for each, value in zip(fields(self), state, strict=True):
        object.__setattr__(self, each.name, value)
