"""Reads a model's XML, with entities off."""

from __future__ import annotations

import io
from typing import IO
from xml.etree.ElementTree import Element, ParseError, fromstring

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from ruleengine.data.source import Source
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg

MAX_BYTES = 64 * 2**20
# By the outer element: those in which DMN and PMML allow elements of other namespaces.
_OPEN_TO_OTHERS = {
    "definitions": {"extensionElements", "description"},
    "PMML": {"Extension", "Annotation", "row"},
}


def read_xml(source: Source) -> Element:
    data = source.start(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        message = msg("it is larger than the limit of {size} MB", size=MAX_BYTES // 2**20)
        raise RuleError(message, place=source.name)
    return parse_xml(data, source.name)


def parse_xml(data: bytes, name: str) -> Element:
    try:
        root = parse_without_doctype(data.lstrip(b" \t\r\n"))
    except DefusedXmlException:
        message = msg("it has a DOCTYPE, which a model has no use for")
        raise RuleError(message, place=name, hint=msg("remove the DOCTYPE")) from None
    except (ParseError, ValueError, LookupError) as error:
        raise RuleError(msg("it is not well-formed XML: {why}", why=str(error)), place=name) from None
    _drop_namespaces(root, name)
    return root


def refuse_doctype(file: IO[bytes]) -> None:
    """A DOCTYPE can only stand before the first element, so the slow, guarded parser reads no further than that."""
    next(iterparse(file, ("start",), forbid_dtd=True))


def parse_without_doctype(data: bytes) -> Element:
    refuse_doctype(io.BytesIO(data))
    return fromstring(data)


def _drop_namespaces(root: Element, name: str) -> None:
    """They differ between the versions of a standard.

    Other tools would not show an element of a foreign namespace, so it must not pass for one of the standard's.
    """
    own, _, root.tag = root.tag.rpartition("}")
    waiting = [root] if root.tag in _OPEN_TO_OTHERS else []
    for parent in waiting:
        is_open = parent.tag in _OPEN_TO_OTHERS[root.tag]
        for element in parent:
            namespace, _, element.tag = element.tag.rpartition("}")
            if is_open or element.tag == "DMNDI":
                continue
            if namespace != own:
                message = msg("its element {tag:.80} is in another namespace than the model", tag=element.tag)
                raise RuleError(message, place=name)
            if len(element):
                waiting.append(element)
