"""Reads a model's XML, with entities off."""

from __future__ import annotations

from xml.etree.ElementTree import Element

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import ParseError, fromstring

from ruleengine.data.source import Source
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg

MAX_BYTES = 64 * 2**20


def read_xml(source: Source) -> Element:
    """Tags lose their namespaces, which differ between the versions of a standard."""
    data = source.start(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        message = msg("it is larger than the limit of {size} MB", size=MAX_BYTES // 2**20)
        raise RuleError(message, place=source.name)
    try:
        root: Element = fromstring(data.lstrip(b" \t\r\n"), forbid_dtd=True)
    except DefusedXmlException:
        message = msg("it has a DOCTYPE, which a model has no use for")
        raise RuleError(message, place=source.name, hint=msg("remove the DOCTYPE")) from None
    except (ParseError, ValueError, LookupError) as error:
        raise RuleError(msg("it is not well-formed XML: {why}", why=str(error)), place=source.name) from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root
