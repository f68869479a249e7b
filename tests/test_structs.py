"""The quick decorator makes the same classes as the standard one."""

import copy
import dataclasses
import inspect
import itertools
from dataclasses import field

import pytest

from ruleengine import structs


def define(decorator, options):
    @decorator(**options)
    class Base:
        place: int = field(default=0, compare=False, repr=False, kw_only=True)

    @decorator(**options)
    class Child(Base):
        name: str
        size: float = 1.5
        parts: tuple = field(default_factory=tuple)
        double: float = field(init=False)
        notes: list = field(default_factory=list, init=False, compare=False)

        def __post_init__(self):
            object.__setattr__(self, "double", self.size * 2)

    return Base, Child


def outcome(action):
    try:
        return action()
    except (TypeError, AttributeError) as error:
        return type(error)


def behaviour(Base, Child):
    one = Child(name="a", place=3)
    return [
        [(each.name, each.kind) for each in inspect.signature(Child).parameters.values()],
        repr(one).partition(" at 0x")[0],
        dataclasses.astuple(copy.deepcopy(one)),
        dataclasses.astuple(dataclasses.replace(one, size=2, parts=(1,))),
        [one == Child(name="a"), one == Child(name="b"), one == Base(), Base() == Base(place=1)],
        one.notes is Child(name="a").notes,
        outcome(lambda: len({one, Child(name="a"), Child(name="b")})),
        outcome(lambda: Child("a", 2).double),
        outcome(Child),
        outcome(lambda: setattr(one, "size", 4)),
        outcome(lambda: delattr(one, "name")),
    ]


@pytest.mark.parametrize("values", list(itertools.product([False, True], repeat=5)))
def test_classes_behave_as_standard_dataclasses(values):
    options = dict(zip(["frozen", "slots", "eq", "repr", "kw_only"], values, strict=True))
    assert behaviour(*define(structs.dataclass, options)) == behaviour(
        *define(dataclasses.dataclass, options)
    )
