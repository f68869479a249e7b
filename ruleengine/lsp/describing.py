"""What hovering over a name shows, and a file's outline."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from lsprotocol.types import SymbolKind

from ruleengine.language import ast
from ruleengine.language.builder import Include
from ruleengine.language.diagnostics import Place
from ruleengine.language.functions import FUNCTIONS
from ruleengine.language.keywords import AGGREGATES, CALLED, spell
from ruleengine.language.lexer import Tokens
from ruleengine.language.manual import aggregate_row, function_rows
from ruleengine.language.parser import ParsedFile
from ruleengine.language.printer import print_conclusion, print_declaration, print_name
from ruleengine.language.values import Kind, Language, fold
from ruleengine.lsp.project import Analysis
from ruleengine.lsp.symbols import Occurrence, Symbol

_LISTED_RULES = 12
_LINE = 300


class Heading(NamedTuple):
    name: str
    detail: str
    kind: SymbolKind
    place: Place


def describe(analysis: Analysis, symbol: Symbol, language: Language) -> str:
    """Markdown, in which all of the author's text is code and so stays text."""
    occurrences = analysis.symbols.of(symbol)
    if symbol.function is not None:
        function = analysis.symbols.functions.get(symbol.function)
        return _code(print_declaration(function, language)) if function else "No function has this name"
    if symbol.word is None:
        title = f"{_code(symbol.attribute or '')}: {_kind(analysis, symbol.attribute or '', occurrences)}"
    else:
        title = _code(symbol.word) + (f", said of {_code(symbol.attribute)}" if symbol.attribute else "")
    declarations = dict.fromkeys(
        _declaration(each.statement, language)
        for each in occurrences
        if not isinstance(each.statement, ast.Rule)
    )
    paragraphs = [title, *(_code(each) for each in list(declarations)[:_LISTED_RULES])]
    for use, words in (("concludes", "Concluded by"), ("reads", "Read by")):
        if users := _rule_names([each for each in occurrences if each.use == use]):
            paragraphs.append(f"{words} {users}")
        elif symbol.word is None:
            paragraphs.append(f"{words} no rule")
    return "\n\n".join(paragraphs)


def describe_word(tokens: Tokens, offset: int, language: Language) -> tuple[Place, str] | None:
    """For the name of a function, a test or an aggregate of the language."""
    token = bisect_left(tokens.ends, offset)
    word = fold(tokens.texts[token])
    if tokens.starts[token] > offset or not word:
        return None
    phrase = tokens.phrase_at(token) if tokens.kinds[token] == "INFIX" else None
    called = tokens.texts[token + 1] == "("
    function = FUNCTIONS[phrase.meaning] if phrase else CALLED.get(word) if called else None
    rows = list(function_rows(function, language)) if function else []
    if called and word in AGGREGATES:
        rows.append(aggregate_row(ast.Reduction(AGGREGATES[word]), language))
    return (tokens.place(token), "\n\n".join(f"`{form}`: {doc}" for form, doc in rows)) if rows else None


def _declaration(declaration: ast.Declaration, language: Language) -> str:
    """A table is shown by its size, and not by its rows."""
    if not isinstance(declaration, ast.TableDeclaration):
        return print_declaration(declaration, language)
    names = ", ".join(column.name for column in declaration.columns)
    rows = len(declaration.columns[0].cells) if declaration.columns else 0
    about = declaration.file or f"{rows:,} row{'s' * (rows != 1)} of {names}"
    return f"{spell('TABLE', language)} {print_name(declaration.name)}: {about}"


def _kind(analysis: Analysis, name: str, occurrences: list[Occurrence]) -> str:
    table, column = analysis.symbols.split(name)
    for statement in (each.statement for each in occurrences if each.use == "declares"):
        if isinstance(statement, ast.EachDeclaration):
            return f"an item of {_code(statement.source.name)}"
        if isinstance(statement, ast.TableDeclaration):
            kinds = (each.kind or "empty" for each in statement.columns if fold(each.name) == fold(column))
            return f"a column of {next(kinds)}" if table else "a row of its table"
    attribute = analysis.plan.find(name) if analysis.plan else None
    if attribute is None:
        return "its kind is unknown until the errors are fixed"
    if attribute.open_kind:
        return "the given values decide its kind"
    kind = Kind.INTEGER if attribute.whole else attribute.kind or "mixed kinds"
    return f"list of {kind}" if attribute.is_list else kind


def _rule_names(occurrences: list[Occurrence]) -> str:
    names = list(dict.fromkeys(each.rule for each in occurrences if each.rule is not None))
    more = f" and {len(names) - _LISTED_RULES} more" if len(names) > _LISTED_RULES else ""
    return ", ".join(map(_code, names[:_LISTED_RULES])) + more


def _code(text: str) -> str:
    text = " ".join(text[:_LINE].split()) + "…" * (len(text) > _LINE)
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text or not text else f"`{text}`"


def outline(analysis: Analysis, file: ParsedFile) -> Iterator[Heading]:
    names = dict(zip(map(id, analysis.rules.rules), analysis.rules.names, strict=True))
    language = file.language
    for statement in file.statements:
        assert statement.place is not None
        if isinstance(statement, ast.Rule):
            detail = " AND ".join(print_conclusion(each, language) for each in statement.conclusions)
            name = names[id(statement)]
            yield Heading(
                name.strip() or print_name(name), detail[:_LINE], SymbolKind.Function, statement.place
            )
        elif isinstance(statement, Include):
            yield Heading(
                f"{spell('INCLUDE', language)} {statement.path}", "", SymbolKind.File, statement.place
            )
        else:
            name, _, detail = _declaration(statement, language)[:_LINE].partition(": ")
            is_attribute = isinstance(statement, ast.AttributeDeclaration)
            kind = SymbolKind.Variable if is_attribute else SymbolKind.Constant
            yield Heading(name, detail, kind, statement.place)
