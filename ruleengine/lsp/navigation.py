"""Definitions, references and renaming, across every file that shares a name."""

from __future__ import annotations

import re
from pathlib import Path

from ruleengine.language import ast, literals
from ruleengine.language.builder import Include
from ruleengine.language.diagnostics import Place, RuleError, Source
from ruleengine.language.keywords import RESERVED_FOR_CALLS
from ruleengine.language.messages import msg
from ruleengine.language.printer import print_attribute, print_bracketed, print_name, print_value
from ruleengine.language.table_cells import spell_cell
from ruleengine.language.values import fold
from ruleengine.lsp.project import Analysis, Project, key_of
from ruleengine.lsp.symbols import Occurrence, Symbol


def occurrence_at(project: Project, path: Path, offset: int) -> Occurrence | None:
    return project.analysis(path).symbols.at(project.file(path).tokens.source, offset)


def definitions(project: Project, path: Path, offset: int) -> list[Place]:
    """An included file, or a table's; or where a name is declared, else concluded, else first used."""
    for statement in project.file(path).statements:
        place = statement.place
        if isinstance(statement, Include) and place and place.start <= offset <= place.end:
            return [Place(Source(str(path.parent / statement.path)), 0, 0)]
    found = occurrence_at(project, path, offset)
    if found is None:
        return []
    table = found.statement
    if (
        isinstance(table, ast.TableDeclaration)
        and table.file
        and table.place
        and found.place.end == table.place.end
    ):
        return [Place(Source(str(path.parent / table.file)), 0, 0)]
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
    raise RuleError(msg("only attributes, items, tables, functions and terms can be renamed"))


def rename(project: Project, path: Path, offset: int, typed: str) -> list[tuple[Place, str]]:
    project.forget_all()
    symbol = renamable(project, path, offset).symbol
    typed = typed.strip()
    name = literals.read_name(typed) if len(typed) > 1 and typed[0] == typed[-1] == '"' else typed
    if not name.strip():
        raise RuleError(msg("a name cannot be empty"))
    analyses = _sharing(project, path, symbol)
    item = None if symbol.word or symbol.function else analyses[0].symbols.split(symbol.attribute or "")[0]
    if item and fold(name).startswith(f"{fold(item)}."):
        name = name.partition(".")[2]
    renamed = _renamed(symbol, f"{item}.{name}" if item else name)
    for analysis in analyses:
        if not analysis.is_whole:
            raise RuleError(
                msg(
                    "fix the errors of {file} first, or some uses would be missed",
                    file=analysis.paths[0].name,
                )
            )
        taken = analysis.symbols.of(renamed)
        if taken and taken != analysis.symbols.of(symbol):
            raise RuleError(msg("the name {name} is already in use", name=name))
        if symbol.word is None and analysis.plan and fold(name) in analysis.plan.lone_words:
            raise RuleError(msg("{name} is already in use as a value", name=name))
    return [(each.place, _spelling(each, name, item, analyses[0])) for each in _distinct(analyses, symbol)]


def _renamed(symbol: Symbol, name: str) -> Symbol:
    if symbol.function is None:
        return Symbol(name) if symbol.word is None else Symbol(symbol.attribute, name)
    if symbol.attribute is not None:
        return symbol._replace(attribute=fold(name))
    if not ast.is_bare_value(name) or fold(name) in RESERVED_FOR_CALLS:
        raise RuleError(msg("a function's name is one word, and none of the language's own"))
    return Symbol(None, function=fold(name))


def _spelling(occurrence: Occurrence, name: str, item: str | None, analysis: Analysis) -> str:
    """`item` is the first part of the path whose rest is renamed."""
    place, statement, symbol = occurrence.place, occurrence.statement, occurrence.symbol
    text = place.source.text
    written = text[place.start : place.end]
    if isinstance(statement, ast.TableDeclaration) and item:
        if statement.file:
            raise RuleError(
                msg("this is a column of {file}, which renaming would not reach", file=statement.file)
            )
        return spell_cell(name, analysis.rules.language)
    in_path = text[place.start - 1 : place.start] == "." or bool(
        re.match(r"\.\S", text[place.end : place.end + 2])
    )
    braces = (each.place for each in ast.walk(statement) if isinstance(each, ast.Placeholder))
    within = next((each for each in braces if each and each.start <= place.start < each.end), None)
    if within and (within == place or not ast.is_bare_value(name)):
        if within == place or in_path or symbol.word or print_bracketed(name)[1] == '"':
            raise RuleError(
                msg(
                    "this name cannot be written into the text at {place}; edit that by hand first",
                    place=place,
                )
            )
        return print_bracketed(name)
    if symbol.word is not None and occurrence.use != "declares":
        return print_value(ast.Text(name, quoted=literals.is_quoted(written)))
    if symbol.function and symbol.attribute is None:
        return name
    if (literals.is_quoted(written) or written[0] == "[") and not in_path:
        head, rest = analysis.symbols.split(
            literals.read_path(written) if written[0] != "[" else literals.read_name(written)
        )
        if head:
            return print_bracketed(f"{head}.{name}" if item else f"{name}.{rest}")
    if (
        in_path
        or item
        or (occurrence.use == "declares" and not isinstance(statement, ast.AttributeDeclaration))
    ):
        return print_name(name)
    # A path is an attribute wherever it stands, and so must be what takes its place.
    sure = written[0] == "[" or ("." in written and not literals.is_quoted(written))
    return print_bracketed(name) if sure else print_attribute(name)
