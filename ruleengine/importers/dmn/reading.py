"""A DMN model as one ruleset."""

from __future__ import annotations

from collections.abc import Sequence
from xml.etree.ElementTree import Element

from ruleengine.data.source import Source
from ruleengine.importers.assembly import assemble
from ruleengine.importers.dmn.decisions import Decisions
from ruleengine.importers.dmn.declarations import declarations
from ruleengine.importers.dmn.model import Model, load_model, name_of
from ruleengine.importers.dmn.values import refusal
from ruleengine.language import ast
from ruleengine.language.diagnostics import Diagnostic, Place, RuleError, did_you_mean, on_one_line
from ruleengine.language.messages import msg, setting
from ruleengine.language.values import Language

_MOST_FAULTS_SHOWN = 20


def read_dmn(root: Element, source: Source, targets: Sequence[str], language: Language | None) -> ast.RuleSet:
    """`targets` are the decisions to import, with all that they require; by default, all."""
    try:
        model = load_model(root, source)
        decisions = Decisions(model)
        for element in _chosen(model, targets):
            decisions.decide(model, element)
        faults = {} if targets else _services(model)
        faults |= decisions.faults
        statements = [] if faults else [*declarations(decisions.draft), *decisions.draft.rules]
        if language == "es" and decisions.draft.writes_numbers_in_text:
            raise RuleError(
                msg("Spanish rules would write its numbers with a decimal comma"),
                hint=msg("leave the language out"),
            )
    except RuleError as error:
        fault = error.diagnostics[0]
        raise RuleError(on_one_line(fault.message), place=source.name, hint=fault.hint) from None
    if not faults:
        try:
            return assemble(enumerate(statements, 1), msg("rules from {source}", source=source.name), "en")
        except RuleError as error:
            # Each statement stands on a line of its own, so a fault of the rules leads to their decision.
            authors = dict(enumerate(decisions.authors, len(statements) - len(decisions.authors) + 1))
            for fault in error.diagnostics:
                if not isinstance(fault.place, Place) or fault.place.line not in authors:
                    raise
                why = msg("it cannot be written as rules: {why}", why=fault.message)
                faults.setdefault(authors[fault.place.line], RuleError(why))
    raise RuleError(*_diagnostics(faults, source.name))


def _chosen(model: Model, targets: Sequence[str]) -> list[Element]:
    decisions = [each for each in model.elements if each.tag == "decision"]
    names = list(map(name_of, decisions))
    if not decisions:
        raise RuleError(msg("the DMN model has no decision"))
    for name in targets:
        if name not in names:
            raise RuleError(msg("there is no decision {name}", name=name), hint=did_you_mean(name, names))
    return [each for each in decisions if not targets or name_of(each) in targets]


def _services(model: Model) -> dict[str, RuleError]:
    """A ruleset has one set of inputs, so it cannot also be a service that is given some of its decisions."""
    return {
        name_of(each): refusal(msg("a decision service that takes decisions as inputs"))
        for each in model.elements
        if each.tag == "decisionService" and each.find("inputDecision") is not None
    }


def _diagnostics(faults: dict[str, RuleError], place: str) -> list[Diagnostic]:
    shown = list(faults.items())[:_MOST_FAULTS_SHOWN]
    hint = msg("to import only some decisions, name each with {option}", option=setting("--target"))
    return [
        Diagnostic(
            on_one_line(msg("decision {name}: {fault}", name=name, fault=error.diagnostics[0].message)),
            place,
            hint if name == shown[-1][0] else None,
        )
        for name, error in shown
    ]
