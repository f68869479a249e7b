"""Rulesets as a Python module that needs only the standard library.

The module holds the rules as text, and the source of our own parser and record engine to run them.
"""

from __future__ import annotations

import json
import re
import zlib
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from ruleengine_grammar import tables

from ruleengine.language.ast import RuleSet
from ruleengine.plan.graph import components

# With all that they import as they load. The parser asks for the last only if the rules are edited wrongly.
_ROOTS = ("ruleengine.language.parser", "ruleengine.engine.engine", "ruleengine.language.mistakes")
_OWN_IMPORT = re.compile(r"^from (ruleengine[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_MODULE = '''\
"""{count}, exported by ruleengine. This module needs Python 3.11 or later, and nothing else.

`decide(facts)` gives the conclusions. What runs is the text of `RULES`.
"""

import sys
import types

__all__ = ["RULES", "RuleError", "decide"]

RULES = {rules}


def decide(facts):
    """The conclusions for a mapping or a dataclass, or for a list of items if the rules are about baskets.

    An undecided attribute is left out. Facts that the rules cannot take raise `RuleError`, a `ValueError`.
    """
    return _engine.run(facts).conclusions


# The rest is ruleengine's own parser and engine, under a name that no other version of them has.

_PACKAGE = "{package}"
_SOURCES = {{
{sources}}}


def _load(name):
    module = sys.modules.get(name)
    if module is None:
        module = sys.modules[name] = types.ModuleType(name)
        module.__path__ = []
        exec(compile(_SOURCES[name], f"<{{name}}>", "exec", dont_inherit=True), vars(module))
    return module


_modules = {{name.removeprefix(f"{{_PACKAGE}}."): _load(name) for name in _SOURCES}}
RuleError = _modules["language.diagnostics"].RuleError
_engine = _modules["engine.engine"].Engine(_modules["language.parser"].parse_ruleset(RULES, "RULES"))
'''


def to_python(rules: RuleSet) -> str:
    package, sources = _bundle()
    count = f"{len(rules):,} rule{'s' * (len(rules) != 1)}"
    return _MODULE.format(count=count, rules=_literal(str(rules)), package=package, sources=sources)


def _literal(text: str) -> str:
    """A string over several lines that shows the text as it is, so far as Python would read that back."""
    escaped = text.replace("\\", "\\\\").replace("'''", "\\'\\'\\'")
    if not escaped.replace("\n", "").isprintable():
        escaped = "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in escaped)
    return f"'''\\\n{escaped}\\\n'''" if escaped and escaped[-1] != "\n" else f"'''\\\n{escaped}'''"


@cache
def _bundle() -> tuple[str, str]:
    """The private package's name, and the entries of its modules, each after those that it imports."""
    sources = {"ruleengine_grammar": _grammar_source()}
    needs: dict[str, list[str]] = {"ruleengine_grammar": []}
    waiting = list(_ROOTS)
    for name in waiting:
        if name not in sources:
            sources[name] = _source(name)
            needs[name] = [name.rpartition(".")[0]] * ("." in name)
            for parent, names in _OWN_IMPORT.findall(sources[name]):
                children = re.findall(r"(\w+)(?: as \w+)?", names) if _is_package(parent) else []
                needs[name] += [f"{parent}.{child}" for child in children] or [parent]
            waiting += needs[name]
    package = f"_ruleengine_{zlib.crc32(''.join(sources.values()).encode()):08x}"

    def private(text: str, before: str) -> str:
        text = re.sub(rf"^({before})ruleengine_grammar\b", r"\1ruleengine.grammar", text, flags=re.MULTILINE)
        return re.sub(rf"^({before})ruleengine\b", rf"\1{package}", text, flags=re.MULTILINE)

    return package, "".join(
        f'    "{private(name, "")}": {_literal(private(sources[name], " *from "))},\n'
        for group in components(needs)
        for name in group
    )


def _grammar_source() -> str:
    stored = json.dumps(tables(), separators=(",", ":"))
    return f"import json\nfrom functools import cache\n\ntables = cache(lambda: json.loads({stored!r}))\n"


def _is_package(name: str) -> bool:
    return name != "ruleengine_grammar" and _path(name).name == "__init__.py"


def _path(name: str) -> Path:
    spec = find_spec(name)
    assert spec and spec.origin
    return Path(spec.origin)


def _source(name: str) -> str:
    """Packages are left empty, since they import what the bundle does not need."""
    return "" if _is_package(name) else _path(name).read_text(encoding="utf-8")
