"""Runs the test cases of the DMN Technology Compatibility Kit on imported models."""

import math
from datetime import date
from xml.etree import ElementTree

from ruleengine import Engine
from ruleengine.importers import import_rules

_XSI = "{http://www.w3.org/2001/XMLSchema-instance}"
_READERS = {
    "decimal": float,
    "double": float,
    "boolean": lambda text: text == "true",
    "date": date.fromisoformat,
}


def value_of(node):
    if (elements := node.find("{*}list")) is not None:
        return [value_of(each) for each in elements]
    if components := node.findall("{*}component"):
        return {each.get("name"): value_of(each) for each in components}
    value = node.find("{*}value")
    if value is None or value.get(f"{_XSI}nil") == "true":
        return None
    return _READERS.get(value.get(f"{_XSI}type", "").partition(":")[2], str)(value.text or "")


def result_of(conclusions, name):
    """A decision as DMN shapes it: the paths below it are its parts."""
    if name in conclusions:
        return conclusions[name]
    return {
        key[len(name) + 1 :]: result_of(conclusions, key) for key in conclusions if key.startswith(f"{name}.")
    } or None


def _flat(value, path=""):
    if not isinstance(value, dict):
        return {} if value in (None, []) else {path: value}
    return {key: leaf for name, each in value.items() for key, leaf in _flat(each, f"{path}.{name}").items()}


def agree(found, expected):
    """Numbers agree to the kit's own tolerance."""
    if isinstance(expected, dict) and isinstance(found, dict):
        found, expected = _flat(found), _flat(expected)
        return found.keys() == expected.keys() and all(agree(found[key], expected[key]) for key in found)
    if isinstance(expected, list) and isinstance(found, list | None):
        return len(found or []) == len(expected) and all(map(agree, found or [], expected))
    if type(expected) in (int, float) and type(found) in (int, float):
        return math.isclose(found, expected, rel_tol=0, abs_tol=1e-8)
    return found == expected and isinstance(found, bool) == isinstance(expected, bool)


def cases_of(folder):
    for path in sorted(folder.glob("*-test-*.xml")):
        for case in ElementTree.parse(path).findall("{*}testCase"):
            inputs = {each.get("name"): value_of(each) for each in case.findall("{*}inputNode")}
            yield (
                inputs,
                {
                    each.get("name"): value_of(each.find("{*}expected"))
                    for each in case.findall("{*}resultNode")
                },
            )


def failures(folder):
    engine = Engine(import_rules(folder / f"{folder.name}.dmn"))
    return [
        (name, inputs, found, expected)
        for inputs, results in cases_of(folder)
        for conclusions in [engine.run(inputs).conclusions]
        for name, expected in results.items()
        if not agree(found := result_of(conclusions, name), expected)
    ]
