"""Every public class, function and method describes its parameters, and has an example that does what it shows."""

import inspect
import re
from pkgutil import resolve_name

import pytest

from tests.public_names import ROOT, public_modules, public_names, run_example

NAMES = public_names()


def parameters_of(thing):
    if isinstance(thing, type) and (
        issubclass(thing, dict | Warning) or ":meta private:" in (thing.__init__.__doc__ or "")
    ):
        return set()
    return {name for name in inspect.signature(thing).parameters if name != "self" and name[0] != "_"}


@pytest.mark.parametrize("name", NAMES)
def test_parameters_are_described(name):
    thing = resolve_name(name)
    text = inspect.cleandoc(thing.__doc__ or "").partition("\nExample:")[0]
    described = set(re.findall(r"^    \**(\w+): \S", text, re.MULTILINE))
    assert parameters_of(thing) - described == set()
    if "\nArgs:" in text:
        assert described - parameters_of(thing) == set()


# Spark's examples run beside its other tests, which have a session.
@pytest.mark.parametrize("name", [name for name in NAMES if not name.startswith("ruleengine.spark.")])
def test_the_example_does_what_it_shows(name, tmp_path):
    report = run_example(resolve_name(name), tmp_path)
    assert not report, report


def test_all_that_the_manual_imports_is_public():
    public = set(map(resolve_name, NAMES))
    manual = "".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs").glob("*.md"))
    for module, names in re.findall(r"from (ruleengine[\w.]*) import ([\w, ]+)", manual):
        for name in names.split(", "):
            thing = resolve_name(f"{module}.{name}")
            assert inspect.ismodule(thing) or thing in public, f"{module}.{name}"


def test_the_reference_has_every_public_module():
    reference = (ROOT / "docs" / "reference.rst").read_text(encoding="utf-8")
    assert sorted(re.findall(r"automodule:: (\S+)", reference)) == public_modules()
