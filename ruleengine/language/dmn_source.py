"""A DMN export carries the rules that it was made from, with a digest that tells whether it was edited since."""

from __future__ import annotations

import hashlib
import json
from xml.etree.ElementTree import Element

NAMESPACE = "urn:ruleengine:source"
TAG = "sourceRules"
_MEANINGFUL = ("name", "typeRef", "hitPolicy", "aggregation", "isCollection", "href", "expressionLanguage")
_WITHOUT_MEANING = ("DMNDI", "extensionElements", "textAnnotation", "association")


def digest(root: Element, rules: str) -> str:
    """Of the rules and of the model's logic. An editor may add diagrams, ids and notes without changing it."""
    parts: list[object] = [rules]
    for top in root:
        if top.tag.rpartition("}")[2] not in _WITHOUT_MEANING:
            for each in top.iter():
                tag = each.tag.rpartition("}")[2]
                said = [each.get(name) for name in _MEANINGFUL]
                if tag in ("text", "typeRef") or any(said):
                    parts.append((tag, (each.text or "").strip(), said))
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()
