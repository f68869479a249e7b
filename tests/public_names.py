"""The public classes and functions, and a runner for the examples in their docstrings."""

import doctest
import inspect
import shutil
from contextlib import chdir
from importlib import import_module
from pathlib import Path

ROOT = Path(__file__).parents[1]
# The manual shows these outside any package's `__all__`.
OTHERS = ("ruleengine.data.read.read_frame", "ruleengine.language.stored.json_schema")


def public_modules():
    files = {*ROOT.glob("ruleengine/**/__init__.py"), *ROOT.glob("ruleengine/plot/*.py")}
    return sorted(
        ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
        for file in files
        if "\n__all__ = " in file.read_text(encoding="utf-8")
    )


def public_names():
    """Each class and function once, by the first name that it goes by."""
    names = {}
    for module in map(import_module, public_modules()):
        for name in module.__all__:
            if callable(thing := getattr(module, name)):
                names.setdefault(thing, f"{module.__name__}.{name}")
    for thing, name in list(names.items()):
        for key, method in _public_methods(thing):
            names.setdefault(method, f"{name}.{key}")
    return [*names.values(), *OTHERS]


def _public_methods(thing):
    """Those that the project defines, unless they are marked to stay out of the reference."""
    for key in dir(thing) if isinstance(thing, type) else ():
        method = inspect.getattr_static(thing, key)
        method = getattr(method, "__func__", method)
        is_ours = inspect.isfunction(method) and method.__module__.startswith("ruleengine")
        if is_ours and key[0] != "_" and ":meta private:" not in (method.__doc__ or ""):
            yield key, method


def run_example(thing, folder):
    """Runs it in a folder that holds `rulesets/`, and gives the report of any failure."""
    shutil.copytree(ROOT / "rulesets", folder / "rulesets")
    example = doctest.DocTestParser().get_doctest(
        inspect.cleandoc(thing.__doc__ or ""), {}, thing.__name__, None, 0
    )
    report = []
    with chdir(folder):
        outcome = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS).run(example, out=report.append)
    return "".join(report) if outcome.attempted else "there is no example"
