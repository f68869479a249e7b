"""Tells what kind of file holds the rules, and imports it."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from ruleengine.data.options import ReadOptions, extension
from ruleengine.data.source import Origin, Source
from ruleengine.importers.weka.text import is_weka_model, read_weka
from ruleengine.language.ast import RuleSet
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg, setting
from ruleengine.language.parser import collector_paused
from ruleengine.language.values import Language

_XML_START = re.compile(r"\s*<(?:[?!]|(?:\w+:)?(?:PMML|definitions)\b)")
_BYTES_SAMPLED = 2**17


def import_rules(
    file: Origin,
    *,
    target: str | Sequence[str] = (),
    language: Language | None = None,
    sheet: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    date_format: str | None = None,
    encoding: str | None = None,
    on_note: Callable[[str], object] = lambda note: None,
) -> RuleSet:
    r"""The rules of a decision table, a DMN model, a PMML rule set or tree, or Weka's printed model.

    Args:
        file: The file to import.
        target: The columns that a table concludes, where its header does not say; the only decisions to take from
            a DMN model; or the class of Weka's model.
        language: The language of the keywords, "es" or "en".
        sheet: The sheet of a workbook.
        separator: The character between the cells of a CSV file.
        decimal: The decimal mark.
        date_format: How dates are written.
        encoding: The encoding of a text file.
        on_note: Called with each remark on how the file was understood.

    Example:
        >>> from pathlib import Path
        >>> from ruleengine import Engine
        >>> from ruleengine.importers import import_rules
        >>> _ = Path("risk.csv").write_text("age,risk\n< 25,high\n>= 25,low\n")
        >>> Engine(import_rules("risk.csv")).run({"age": 22}).conclusions
        {'risk': 'high'}
    """
    if language not in (None, "es", "en"):
        raise RuleError(
            msg("there are no keywords in {language}", language=language), hint=msg("choose es or en")
        )
    options = ReadOptions(separator, decimal, date_format, sheet, encoding)
    source = Source(file, encoding)
    source.check_fits_in_memory()
    targets = [target] if isinstance(target, str) else list(target)
    with collector_paused():
        start = source.start(_BYTES_SAMPLED)
        # Whatever the encoding, the signs that tell the kind of file are ASCII.
        sample = start.replace(b"\0", b"").decode("ascii", "ignore")
        if extension(source.name) in (".pmml", ".dmn", ".xml") or _XML_START.match(sample):
            rules = _read_model(source, targets, language, on_note)
        elif not start.startswith((b"PK\x03", b"\xd0\xcf")) and is_weka_model(sample):
            rules = read_weka(source, targets, on_note)
        else:
            from ruleengine.importers.tables.reading import read_tables

            rules = read_tables(source, targets, options, on_note)
    return replace(rules, language=language) if language else rules


def _read_model(
    source: Source, targets: list[str], language: Language | None, on_note: Callable[[str], object]
) -> RuleSet:
    from ruleengine.importers.exported import exported_rules
    from ruleengine.importers.xml import read_xml

    root = read_xml(source)
    if root.tag not in ("definitions", "PMML"):
        raise RuleError(
            msg("it is not PMML or DMN: its outer element is {tag}", tag=root.tag),
            place=source.name,
            hint=msg("give PMML, DMN, Excel or CSV"),
        )
    if targets and root.tag == "PMML":
        raise RuleError(
            msg("a PMML model names its own target"),
            place=source.name,
            hint=msg("leave {target_setting} out", target_setting=setting("--target")),
        )
    if (rules := exported_rules(root, source.name, on_note)) is not None:
        if targets:
            raise RuleError(msg("an export of rules is imported whole"), place=source.name)
        return rules
    if root.tag == "PMML":
        from ruleengine.importers.pmml.model import read_pmml

        return read_pmml(root, source.name, on_note)
    from ruleengine.importers.dmn.reading import read_dmn

    return read_dmn(root, source, targets, language)
