"""Copies our own functions, classes and constants into an exported module, with all that they refer to."""

from __future__ import annotations

import ast
import inspect
import pickle
from collections.abc import Callable, Collection, Iterator
from functools import cache
from importlib import import_module
from typing import Any, cast

from ruleengine.export.python import english
from ruleengine.export.python.pruning import Assumptions, Pruner
from ruleengine.language import messages

_FUNCTIONS = (ast.FunctionDef, ast.Lambda)


@cache
def _top_level(module: str) -> dict[str, ast.stmt]:
    """The statement that binds each name of a module."""
    body = ast.parse(inspect.getsource(import_module(module))).body
    return {name: statement for statement in body for name in _bound_by(statement)}


def _bound_by(node: ast.AST) -> Iterator[str]:
    """The names that a piece of code binds in the scope that it stands in."""
    if isinstance(node, ast.FunctionDef | ast.ClassDef | ast.ExceptHandler) and node.name:
        yield node.name
    elif isinstance(node, ast.alias):
        yield node.asname or node.name
    elif isinstance(node, ast.arg):
        yield node.arg
    elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        yield node.id
    if not isinstance(node, (*_FUNCTIONS, ast.ClassDef)):
        for child in ast.iter_child_nodes(node):
            yield from _bound_by(child)


def _global_names(node: ast.AST, local: Collection[str] = ()) -> Iterator[ast.Name]:
    if isinstance(node, ast.Name) and node.id not in local:
        yield node
    children = list(ast.iter_child_nodes(node))
    if isinstance(node, _FUNCTIONS):
        local = {*local, *(name for child in children for name in _bound_by(child))}
    for child in children:
        is_field = isinstance(node, ast.ClassDef) and isinstance(child, ast.Assign | ast.AnnAssign)
        yield from _global_names(child, {*local, *_bound_by(child)} if is_field else local)


def _after_dots(code: ast.AST) -> set[str]:
    return {each.attr for each in ast.walk(code) if isinstance(each, ast.Attribute)}


class Stored:
    def __init__(self, **fields: Any) -> None:
        vars(self).update(fields)


class Copier:
    """A method is copied only once some copied code mentions its name.

    The classes in `stored` keep only their methods, as their objects are written out field by field.
    """

    def __init__(
        self, new_name: Callable[[str], str], assumptions: Assumptions, stored: Collection[type]
    ) -> None:
        self._new_name, self._assumptions, self._stored = new_name, assumptions, stored
        self._names = {("math", "nan"): "nan", ("math", "inf"): "inf"}
        self._imports = {"math": ["inf", "nan"]}
        self._statements: list[ast.stmt] = []
        self._classes: dict[str, ast.ClassDef] = {}
        self._methods_left: list[tuple[str, ast.ClassDef, ast.FunctionDef]] = []
        # Every name that follows a dot in the copied code.
        self.mentioned: set[str] = set()

    def name_of(self, thing: Any) -> str:
        """What a function or a class, ours or of the standard library, is called in the export."""
        return self._name(thing.__module__.lstrip("_"), thing.__name__)

    def _name(self, module: str, name: str) -> str:
        """Without a `module`, the name is itself that of a module."""
        if module == messages.__name__ and hasattr(english, name):
            module = english.__name__
        if (module, name) not in self._names:
            if module.partition(".")[0] == "ruleengine":
                self._copy(module, name, _top_level(module)[name])
            else:
                new = self._names[module, name] = self._new_name(name)
                self._imports.setdefault(module, []).append(name if new == name else f"{name} as {new}")
        return self._names[module, name]

    def _copy(self, module: str, name: str, original: ast.stmt) -> None:
        if isinstance(original, ast.Import | ast.ImportFrom):
            alias = next(each for each in original.names if (each.asname or each.name) == name)
            self._names[module, name] = self._name(getattr(original, "module", ""), alias.name)
            return
        for bound in _bound_by(original):
            if not isinstance(original, ast.Assign) or _top_level(module)[bound] is original:
                self._names[module, bound] = self._new_name(bound)
        statement = pickle.loads(pickle.dumps(original))  # Far quicker than a deep copy.
        if isinstance(statement, ast.FunctionDef | ast.ClassDef):
            statement.name = self._names[module, name]
        if isinstance(statement, ast.ClassDef):
            self._set_methods_aside(module, statement, getattr(import_module(module), name))
        self._statements.append(self._linked(module, statement))

    def _set_methods_aside(self, module: str, statement: ast.ClassDef, original: type) -> None:
        methods = [each for each in statement.body if isinstance(each, ast.FunctionDef)]
        statement.body = [each for each in statement.body if each not in methods]
        if original in self._stored:
            statement.body, statement.decorator_list = [], []
            statement.bases = [ast.Name(self.name_of(Stored), ast.Load())]
            methods = [
                m for m in methods if not m.decorator_list and (m.name == "__iter__" or m.name[:2] != "__")
            ]
        self._classes[statement.name] = statement
        self._methods_left += ((module, statement, method) for method in methods)

    def _linked(self, module: str, statement: ast.stmt) -> ast.stmt:
        statement = cast(ast.stmt, Pruner(module, self._assumptions).visit(statement))
        self.mentioned.update(_after_dots(statement))
        for each in list(_global_names(statement)):
            if each.id in _top_level(module):
                each.id = self._name(module, each.id)
        return statement

    def mention(self, source: str) -> None:
        """Notes the methods that other code of the module calls."""
        self.mentioned.update(_after_dots(ast.parse(source)))

    def add_methods(self) -> None:
        """Copies the methods whose names the copied code has mentioned so far."""
        while wanted := [
            entry
            for entry in self._methods_left
            if entry[2].name in self.mentioned or entry[2].name.startswith("__")
        ]:
            for module, owner, method in wanted:
                self._methods_left.remove((module, owner, method))
                owner.body.append(self._linked(module, method))

    def add_to_class(self, name: str, source: str) -> None:
        self._classes[name].body[:0] = ast.parse(source).body

    def imports(self) -> str:
        lines = [f"import {name}" for name in sorted(self._imports.get("", ()))]
        lines += (
            f"from {module} import {', '.join(sorted(names))}"
            for module, names in sorted(self._imports.items())
            if module
        )
        return "\n".join(lines)

    def source(self) -> str:
        """With a blank line before each function or class, or before the constants that lead up to it."""
        lines, apart = [], True
        for each in self._statements:
            text = ast.unparse(each).replace(":\n\n    def ", ":\n    def ")
            lines.append("\n" * apart + text + " pass" * text.endswith(":"))
            apart = isinstance(each, ast.FunctionDef | ast.ClassDef)
        return "\n".join(lines)
