"""A module for people to read: names follow the rules' own, and constants are written out."""

from __future__ import annotations

import builtins
import keyword
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum
from typing import Any

from ruleengine.engine.record.module import Module
from ruleengine.export.python.copying import Copier
from ruleengine.export.python.pruning import Assumptions
from ruleengine.language import ast
from ruleengine.language.diagnostics import Place
from ruleengine.language.values import Kind, Tagged, shown
from ruleengine.plan import model
from ruleengine.plan.nearness import Nearness, RangeScale, TableScale
from ruleengine.plan.vocabulary import Vocabulary

# The classes whose objects are written out. A field is written if the code mentions it and, where a list is given, is in it.
_STORED: dict[type, tuple[str, ...] | None] = {
    **dict.fromkeys((model.Attribute, model.OpenGroup, Vocabulary, Nearness, RangeScale, TableScale)),
    model.Plan: ("attributes", "basket", "by_name", "inputs", "lone_words", "names", "rules"),
    model.ItemList: ("attribute", "names"),
    model.ItemName: ("name",),
    model.Branch: ("name", "source"),
    ast.RuleSet: ("language",),
    ast.Rule: ("place",),
    ast.Text: ("value", "place"),
}
_RESERVED = {
    *dir(builtins), *keyword.kwlist, "nan", "inf", "given", "asked", "conclusions", "found", "item", "offers",
    "RULES", "decide", "probabilities", "_decider",
}  # fmt: skip
_MADE_FIRST: dict[type, int] = {Vocabulary: 0, model.Attribute: 1}
_LONGEST_NAME, _WIDTH = 48, 100


def printable(text: str) -> str:
    """With an escape for each character that could end a line, or hide or reorder what follows it."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _identifier(about: str) -> str:
    # Python reads identifiers in this normal form, so two that differ only before it would be one.
    letters = unicodedata.normalize("NFKC", about[:_LONGEST_NAME])
    words = "".join(c if c.isalnum() and f"_{c}".isidentifier() else " " for c in letters).split()
    name = unicodedata.normalize("NFKC", "_".join(words))
    return name if name.isidentifier() else f"value_{name}".rstrip("_")


class ReadableModule(Module):
    is_tuned = False

    def __init__(self, assumptions: Assumptions) -> None:
        super().__init__()
        self._globals = set(_RESERVED)
        self._locals: set[str] = set()
        self._past_locals: set[str] = set()
        self._uses: Counter[str] = Counter()
        self.copier = Copier(self._unique, assumptions, _STORED)
        # Constants by their source; stored objects by their names; and statements that call generated functions.
        self._constants: dict[str, str] = {}
        self._stored: dict[str, Any] = {}
        self._computed: dict[str, str] = {}

    def _unique(self, base: str, is_local: bool = False) -> str:
        name = base
        while name in self._globals or name in self._locals or (not is_local and name in self._past_locals):
            self._uses[base] += 1
            name = f"{base}_{self._uses[base] + 1}"
        (self._locals if is_local else self._globals).add(name)
        return name

    def name(self, about: str) -> str:
        return self._unique(_identifier(about), is_local=True)

    def global_name(self, about: str) -> str:
        return self._unique(_identifier(about))

    @contextmanager
    def own_locals(self) -> Iterator[None]:
        """Around the writing of a function, whose local names the next can then use again."""
        yield
        self._past_locals |= self._locals
        self._locals, self._uses = set(), Counter()

    def remark(self, about: str) -> str:
        return f"  # {printable(about)}"

    def constant(self, value: Any, kind: Kind | None) -> str:
        if kind in (Kind.DATE, Kind.TIME, Kind.DATETIME) and isinstance(value, float):
            return self._named(repr(value), f"{kind} {shown(kind, value)}")
        return self.ref(value)

    def ref(self, thing: Any, about: str = "") -> str:
        if isinstance(thing, list | dict | tuple | frozenset) and about:
            source = self._literal(thing)
            is_short = isinstance(thing, frozenset | tuple) and len(source) < _WIDTH
            return source if is_short else self._named(source, about)
        source = self._literal(thing)
        return f"({source})" if source[0] == "-" else source

    def computed(self, source: str, about: str) -> str:
        if source not in self._computed:
            self._computed[source] = self.global_name(about.upper())
        return self._computed[source]

    def _named(self, source: str, about: str) -> str:
        if source not in self._constants:
            self._constants[source] = self.global_name(about.upper())
        return self._constants[source]

    def _literal(self, thing: Any, name_of: Callable[[Any], str] | None = None) -> str:
        if isinstance(thing, Enum):
            return f"{self.copier.name_of(type(thing))}.{thing.name}"
        if thing is None or isinstance(thing, str | int | float):
            return repr(thing)
        if isinstance(thing, Place):
            return "None"
        if type(thing) in _STORED:
            return (name_of or self._stored_name)(thing)
        if isinstance(thing, Tagged):
            return f"{self.copier.name_of(Tagged)}{self._literal((thing.kind, thing.held))}"
        if callable(thing):
            return self.copier.name_of(thing)
        if isinstance(thing, dict):
            pairs = (f"{self._literal(key)}: {self._literal(each, name_of)}" for key, each in thing.items())
            return _enclosed("{}", [*pairs])
        parts = [self._literal(each, name_of) for each in thing]
        if isinstance(thing, set | frozenset):
            return _enclosed("{}", sorted(parts)) if parts else "frozenset()"
        if isinstance(thing, tuple):
            return f"({parts[0]},)" if len(parts) == 1 else _enclosed("()", parts)
        return _enclosed("[]", parts)

    def _stored_name(self, thing: Any) -> str:
        if id(thing) not in self._names:
            kind = self.copier.name_of(type(thing))
            name = self._names[id(thing)] = self.global_name(f"{kind} {getattr(thing, 'name', '')}".upper())
            self._stored[name] = thing
        return self._names[id(thing)]

    def _fields(self, thing: Any) -> dict[str, Any]:
        names = _STORED[type(thing)] or [name for name in dir(thing) if not name.startswith("__")]
        found = {name: getattr(thing, name) for name in names if name in self.copier.mentioned}
        return {name: value for name, value in found.items() if not callable(value)}

    def _in_line(self, thing: Any) -> str:
        """An object that only its holder refers to needs no name."""
        if id(thing) in self._names or isinstance(thing, model.Attribute | model.ItemList):
            return self._stored_name(thing)
        fields = (
            f"{name}={self._literal(each, self._in_line)}" for name, each in self._fields(thing).items()
        )
        return self.copier.name_of(type(thing)) + _enclosed("()", [*fields])

    def data(self) -> str:
        """The statements that make the constants and stored objects. Ask for it once all code is written."""
        before = None
        written: dict[str, dict[str, str]] = {}
        # Objects bring classes, whose methods mention more fields, which bring more objects.
        while before != (before := (len(self.copier.mentioned), len(self._stored), written)):
            self.copier.add_methods()
            written = {
                name: {
                    field: self._literal(each, self._in_line) for field, each in self._fields(thing).items()
                }
                for name, thing in list(self._stored.items())
            }
        self._share_fields({name: own for name, own in written.items() if self._is_attribute(name)})
        made, later = [], []
        # Only attributes and their lists refer to each other.
        for name in sorted(written, key=lambda name: _MADE_FIRST.get(type(self._stored[name]), 2)):
            own = written[name]
            for field in ("owner", "items") if self._is_attribute(name) else ():
                if own.get(field, "None") != "None":
                    later.append(f"{name}.{field} = {own.pop(field)}")
            fields = _enclosed("()", [f"{field}={source}" for field, source in own.items()])
            made.append(f"{name} = {self.copier.name_of(type(self._stored[name]))}{fields}")
        constants = [f"{name} = {source}" for source, name in (self._constants | self._computed).items()]
        return "\n".join([*made, *later, *constants])

    def _is_attribute(self, name: str) -> bool:
        return isinstance(self._stored[name], model.Attribute)

    def _share_fields(self, attributes: dict[str, dict[str, str]]) -> None:
        """A field that is false or empty becomes a default of the class, and is left out of each object."""
        blanks: dict[str, str] = {}
        for own in attributes.values():
            for field, source in list(own.items()):
                if (
                    source in ("None", "False", "()", "''", "0")
                    and blanks.setdefault(field, source) == source
                ):
                    del own[field]
        for blank in sorted(set(blanks.values())):
            fields = " = ".join(field for field, source in blanks.items() if source == blank)
            self.copier.add_to_class(self.copier.name_of(model.Attribute), f"{fields} = {blank}")


def _enclosed(brackets: str, parts: list[str]) -> str:
    """On one line if that is short, and else on as many as it takes."""
    lines = [""]
    for part in parts:
        if lines[-1] and len(lines[-1]) + len(part) > _WIDTH:
            lines.append("")
        lines[-1] += f"{part}, "
    if len(lines) == 1:
        return f"{brackets[0]}{lines[0][:-2]}{brackets[1]}"
    inside = "".join(f"\n{line.rstrip()}" for line in lines).replace("\n", "\n    ")
    return f"{brackets[0]}{inside}\n{brackets[1]}"
