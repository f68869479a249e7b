"""Reads our own DMN and PMML exports back, from the copy of the rules that they carry.

Anyone can edit that copy, or the model around it. So the copy counts only if exporting it again gives this same model.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from xml.etree.ElementTree import Element

from ruleengine.importers.xml import parse_xml
from ruleengine.language.ast import RuleSet
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.language.parser import parse_ruleset
from ruleengine.plan.build import plan_of

_COPIES = {"definitions": "extensionElements/sourceRules", "PMML": "Header/Extension[@name='sourceRules']"}
# What an editor may add or change without changing a decision.
_REMARKS = {
    *("DMNDI", "extensionElements", "textAnnotation", "association", "description"),
    *("annotation", "annotationEntry", "Header", "Extension"),
}
_LAYOUT_ATTRIBUTES = {"label", "outputLabel", "preferredOrientation"}
# The elements whose text has a meaning.
_VALUES = {"text", "typeRef", "Constant", "Array", "key", "word"}


def exported_rules(root: Element, name: str, on_note: Callable[[str], object]) -> RuleSet | None:
    """The rules that the model was exported from, or None if it is no export or was edited since."""
    text = root.findtext(_COPIES[root.tag])
    if text is None:
        return None
    try:
        rules = plan_of(parse_ruleset(text, msg("rules from {source}", source=name))).rules
        if any(_same_logic(root, parse_xml(each.encode(), name)) for each in _exports(rules, root)):
            return rules
    except RuleError:
        pass
    on_note(msg("the model differs from the copy of the rules that it carries, so that copy is not used"))
    return None


def _exports(rules: RuleSet, root: Element) -> Iterator[str]:
    """The rules exported with each choice of options that could have given this model."""
    if root.tag == "PMML":
        from ruleengine.export.pmml import to_pmml

        if any(each.get("name", "").startswith("P(") for each in root.iter("OutputField")):
            yield to_pmml(rules, probabilities=True)
        yield to_pmml(rules)
    else:
        from ruleengine.export.dmn.dialects import DIALECTS
        from ruleengine.export.dmn.document import dmn_text

        # A few rules can stand for millions of cells, which a small file cannot have come from.
        cells = sum(1 for _ in root.iter("inputEntry"))
        for dialect in DIALECTS.values():
            if dialect.language == root.get("expressionLanguage"):
                yield dmn_text(rules, dialect(), None, most_cells=cells)


def _same_logic(model: Element, export: Element) -> bool:
    # An editor may put a DMN model's decisions and inputs in any order.
    is_ordered = export.tag == "PMML"
    waiting = [(_parts(model, is_ordered), _parts(export, is_ordered))]
    for found, written in waiting:
        if len(found) != len(written):
            return False
        for one, other in zip(found, written, strict=True):
            if one.tag != other.tag or not (one.attrib == other.attrib or _same_attributes(one, other)):
                return False
            if one.tag in _VALUES:
                if len(one) or one.text != other.text:
                    return False
            elif len(one) or len(other):
                waiting.append((_parts(one), _parts(other)))
    return True


def _parts(element: Element, is_ordered: bool = True) -> list[Element]:
    parts = [each for each in element if each.tag not in _REMARKS]
    return parts if is_ordered else sorted(parts, key=lambda each: each.get("name", ""))


def _same_attributes(found: Element, written: Element) -> bool:
    # Editors give every element an id. Those that the export wrote must stay, since requirements refer to them.
    ignored = _LAYOUT_ATTRIBUTES if "id" in written.attrib else {*_LAYOUT_ATTRIBUTES, "id"}
    return all(found.get(key) == written.get(key) for key in {*found.attrib, *written.attrib} - ignored)
