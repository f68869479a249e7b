"""Figures that count for something other than they say."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from functools import cached_property

from ruleengine.language import nodes
from ruleengine.language.diagnostics import Place, did_you_mean
from ruleengine.language.keywords import SPELLINGS, members
from ruleengine.language.layout import one_line
from ruleengine.language.messages import msg
from ruleengine.language.misleading.context import Context, Edit, Misreading, append, place_of
from ruleengine.language.values import fold

_KNOWN = set(members("FIGURE").values())
_READ = {nodes.Strategy.CONFIDENCE: ("confidence", "support"), nodes.Strategy.VOTE: ("weight", "confidence")}
_SYNONYMS = {
    **dict.fromkeys(("fc", "cf", "p", "conf", "prob", "certeza", "certidumbre", "certainty"), "confidence"),
    **dict.fromkeys(("probabilidad", "probability", "fiabilidad"), "confidence"),
    **dict.fromkeys(("w", "votos", "votes", "ponderacion"), "weight"),
    **dict.fromkeys(("sop", "sup", "supp"), "support"),
}
_SHARE = re.compile(r"\(\s*[pP]\s*=\s*([0-9.]+)\s*/\s*([0-9.]+)\s*=\s*([0-9]*(?:\.([0-9]+))?)\s*\)")


def find(context: Context) -> Iterator[Misreading]:
    if not any(rule.figures for rule in context.rules):
        return
    figures = _Figures(context)
    for rule in context.rules:
        if rule.figures and (problem := figures.problem(rule)):
            yield Misreading(problem[0], _notes(rule), problem[1], figures.edits(rule))


def _notes(rule: nodes.Rule) -> Place:
    place, last = place_of(rule), rule.conclusions[-1].place
    start = last.end if last else place.start
    text = place.source.text[start : place.end]
    return Place(place.source, place.end - len(text.lstrip()), place.end)


class _Figures:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._strategies = {
            name: each.strategy
            for each in context.declarations_of(nodes.StrategyDeclaration)
            for name in [fold(attribute.name) for attribute in each.attributes] or [""]
        }

    def _strategies_of(self, rule: nodes.Rule) -> set[nodes.Strategy | None]:
        names = () if rule.default else (fold(each.attribute.name) for each in rule.conclusions)
        return {self._strategies.get(name, self._strategies.get("")) for name in names}

    def problem(self, rule: nodes.Rule) -> tuple[str, str] | None:
        """A message and its hint."""
        words, figures = self._context.words, dict(rule.figures)
        if slip := self._slip(rule):
            name, meant = slip
            counted = self._absent(rule, meant)
            return (
                msg(
                    "{name} is not read as {figure}, which counts as {counted:g} here",
                    name=name,
                    figure=words[meant.upper()],
                    counted=counted,
                ),
                msg(
                    "write {figure} for it, or add {figure} = {counted:g} if {name} is only a note",
                    figure=words[meant.upper()],
                    counted=counted,
                    name=name,
                ),
            )
        if "confidence" not in figures:
            return None
        confidence = figures["confidence"]
        if confidence > 1:
            share = f"{confidence / 100:g}" if confidence <= 100 else msg("a share")
            return (
                msg("a confidence is at most 1, and this is {confidence:g}", confidence=confidence),
                msg(
                    "write {share} for a share of 1, or use {weight} or {priority} for a score",
                    share=share,
                    weight=words["WEIGHT"],
                    priority=words["PRIORITY"],
                ),
            )
        if wrong := _wrong_share(rule):
            return (
                msg("{hits}/{total} is not {share}", hits=wrong[1], total=wrong[2], share=wrong[3]),
                msg("write (P={fraction}) or (P={share})", fraction=f"{wrong[1]}/{wrong[2]}", share=wrong[3]),
            )
        return None

    def _slip(self, rule: nodes.Rule) -> tuple[str, str] | None:
        """A custom figure whose name looks like a typo for a standard one that is absent, and that standard one."""
        figures = dict(rule.figures)
        if figures.keys() <= _KNOWN:
            return None
        read = {figure for each in self._strategies_of(rule) if each in _READ for figure in _READ[each]}
        for name in (name for name in figures if name not in _KNOWN):
            for meant in sorted({*read, "confidence"} - figures.keys()):
                spellings = [each for each in SPELLINGS[meant.upper()] if abs(len(each) - len(name)) < 3]
                if did_you_mean(name, spellings) or (meant in read and _SYNONYMS.get(fold(name)) == meant):
                    return name, meant
        return None

    def _absent(self, rule: nodes.Rule, figure: str) -> float:
        return dict(rule.figures).get("confidence", 1.0) if figure == "weight" else float(figure != "support")

    def edits(self, rule: nodes.Rule) -> tuple[Edit, ...]:
        figures = dict(rule.figures)
        if slip := self._slip(rule):
            name = self._context.words[slip[1].upper()]
            value = self._context.printer.number(nodes.Number(self._absent(rule, slip[1])))
            return (append(rule, f" {self._context.words['WITH']} {name} = {value}"),)
        return self._rescaling if figures["confidence"] > 1 else (self._with(rule, figures),)

    @cached_property
    def _rescaling(self) -> tuple[Edit, ...]:
        """Divides confidences by one power of ten, so that they rank as before. Votes keep their weights."""
        rules = self._context.rules
        confidences = [dict(rule.figures).get("confidence", 1.0) for rule in rules]
        largest = max((each for each in confidences if each < math.inf), default=1.0)
        places = max(2, math.ceil(math.log10(max(largest, 1.0)))) + (math.inf in confidences)
        edits = []
        for rule, confidence in zip(rules, confidences, strict=True):
            strategies = self._strategies_of(rule)
            if confidence > 1 or nodes.Strategy.CONFIDENCE in strategies:
                figures = dict(rule.figures)
                if nodes.Strategy.VOTE in strategies:
                    figures.setdefault("weight", confidence)
                figures["confidence"] = min(1.0, float(Decimal(repr(confidence)).scaleb(-places)))
                edits.append(self._with(rule, figures))
        return tuple(edits)

    def _with(self, rule: nodes.Rule, figures: dict[str, float]) -> Edit:
        """Rewrites a rule's notes."""
        notes = self._context.printer.notes(replace(rule, figures=tuple(figures.items())))
        return Edit(_notes(rule), f" {one_line(notes)}")


def _wrong_share(rule: nodes.Rule) -> re.Match[str] | None:
    """A `(P=3/4=0.57)` whose two halves differ by more than the last digit."""
    place = place_of(rule)
    share = _SHARE.search(place.source.text, (rule.conclusions[-1].place or place).end, place.end)
    with suppress(ValueError, ZeroDivisionError):
        if share and float(share[3]) == dict(rule.figures)["confidence"]:
            gap = abs(float(share[1]) / float(share[2]) - float(share[3]))
            return share if gap >= 10.0 ** -max(1, len(share[4] or "")) else None
    return None
