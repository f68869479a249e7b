"""Definitions, references and renaming, across every file that shares a name."""

from __future__ import annotations

from pathlib import Path

from ruleengine.language import ast, literals
from ruleengine.language.builder import Include
from ruleengine.language.diagnostics import Place, RuleError, Source
from ruleengine.language.printer import print_bracketed, print_name, print_value
from ruleengine.language.values import fold
from ruleengine.lsp.project import Analysis, Project, key_of
from ruleengine.lsp.symbols import Occurrence, Symbol


def occurrence_at(project: Project, path: Path, offset: int) -> Occurrence | None:
    return project.analysis(path).symbols.at(project.file(path).tokens.source, offset)


def definitions(project: Project, path: Path, offset: int) -> list[Place]:
    """An included file; or where a name is declared, else concluded, else first used."""
    for statement in project.file(path).statements:
        place = statement.place
        if isinstance(statement, Include) and place and place.start <= offset <= place.end:
            return [Place(Source(str(path.parent / statement.path)), 0, 0)]
    found = occurrence_at(project, path, offset)
    if found is None:
        return []
    symbols = project.analysis(path).symbols
    defining = symbols.of(found.symbol, "declares") or symbols.of(found.symbol, "concludes")
    return [each.place for each in defining or symbols.of(found.symbol)[:1]]


def references(project: Project, path: Path, symbol: Symbol) -> list[Occurrence]:
    return _distinct(_sharing(project, path, symbol), symbol)


def _sharing(project: Project, path: Path, symbol: Symbol) -> list[Analysis]:
    """This file's ruleset, and those that include a file of it in which the symbol occurs, and so on."""
    sharing = [project.analysis(path)]
    others = [each for each in project.includers(path) if each is not sharing[0]]
    for analysis in sharing:
        touched = set(map(key_of, {each.place.file for each in analysis.symbols.of(symbol)}))
        sharing += [each for each in others if not touched.isdisjoint(each.paths)]
        others = [each for each in others if touched.isdisjoint(each.paths)]
    return sharing


def _distinct(analyses: list[Analysis], symbol: Symbol) -> list[Occurrence]:
    found = [each for analysis in analyses for each in analysis.symbols.of(symbol)]
    paths = {name: key_of(name) for name in {each.place.file for each in found}}
    return list({(paths[each.place.file], each.place.start): each for each in found}.values())


def renamable(project: Project, path: Path, offset: int) -> Occurrence:
    found = occurrence_at(project, path, offset)
    if found is not None:
        declared = project.analysis(path).symbols.of(found.symbol, "declares")
        if found.symbol.word is None or any(
            isinstance(each.statement, ast.TermDeclaration) for each in declared
        ):
            return found
    raise RuleError("only attributes and terms can be renamed")


def rename(project: Project, path: Path, offset: int, typed: str) -> list[tuple[Place, str]]:
    project.forget_all()
    symbol = renamable(project, path, offset).symbol
    typed = typed.strip()
    name = literals.read_name(typed) if len(typed) > 1 and typed[0] == typed[-1] == '"' else typed
    if not name.strip():
        raise RuleError("a name cannot be empty")
    analyses = _sharing(project, path, symbol)
    renamed = Symbol(name) if symbol.word is None else Symbol(symbol.attribute, name)
    for analysis in analyses:
        if not analysis.is_whole:
            raise RuleError(f"fix the errors of {analysis.paths[0].name} first, or some uses would be missed")
        taken = analysis.symbols.of(renamed)
        if taken and taken != analysis.symbols.of(symbol):
            raise RuleError(f"the name {name} is already in use")
        if symbol.word is None and analysis.plan and fold(name) in analysis.plan.lone_words:
            raise RuleError(f"{name} is already in use as a value")
    return [(each.place, _spelling(each, name)) for each in _distinct(analyses, symbol)]


def _spelling(occurrence: Occurrence, name: str) -> str:
    first = occurrence.place.source.text[occurrence.place.start]
    if occurrence.symbol.word is not None and occurrence.use != "declares":
        return print_value(ast.Text(name, quoted=literals.is_quoted(first)))
    return print_bracketed(name) if first == "[" else print_name(name)
