"""Lays out a rule file as the printer would, and keeps its comments, includes and numbers as written."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import replace
from difflib import SequenceMatcher
from pathlib import Path

from ruleengine.language import ast, literals
from ruleengine.language.automaton import trace
from ruleengine.language.builder import Include, Statement
from ruleengine.language.diagnostics import RuleError, Source
from ruleengine.language.layout import Clause, lay_out
from ruleengine.language.lexer import COMMENT, Tokens, readings
from ruleengine.language.messages import msg
from ruleengine.language.misleading.search import misreadings
from ruleengine.language.parser import ParsedFile, parse_file, parse_ruleset, ruleset_of
from ruleengine.language.printer import Printer
from ruleengine.language.table_cells import aligned, is_divider, looks_like_thousands, split_row
from ruleengine.language.values import Kind, Language

_PLAIN_NUMBER = re.compile(r"-?[0-9][0-9_.]*([eE][-+]?[0-9]+)?%?")


def format_text(text: str, name: str = "<text>", language: Language | None = None) -> str:
    """The text laid out, with its keywords in `language` or else in its own."""
    file = _parse(text, name)
    formatted = _Formatter(file, language).write({})
    if _parse(formatted, name).statements != file.statements:
        raise RuleError(
            msg("laying out this file would change its rules, so it is left as it is"), place=name
        )
    return formatted


def rewrite_text(text: str, path: Path, rules: ast.RuleSet, language: Language | None = None) -> str:
    """The text laid out and edited to hold `rules`, each of which goes where its `place` says."""
    file = _parse(text, str(path))
    slots: dict[int, list[Statement]] = {
        _span(each)[0]: [] for each in file.statements if not isinstance(each, Include)
    }
    for statements in (rules.declarations, rules.rules):
        slot = next(iter(slots.values()), [])
        for statement in statements:
            if statement.place is None:
                slot.append(statement)
            elif statement.place.file == str(path):
                slot = slots.get(statement.place.start, slot)
                slot.append(statement)
    edited = _Formatter(file, language).write(slots)
    tables = {
        Path(each.place.file).parent / each.file: each.columns
        for each in rules.declarations
        if isinstance(each, ast.TableDeclaration) and each.file is not None and each.place
    }
    if parse_ruleset(edited, str(path), path.parent, read_table=lambda file: tables.get(file, ())) != rules:
        raise RuleError(
            msg("the change reaches into an included file, so this one is left as it is"),
            place=str(path),
            hint=msg("save the whole ruleset as one file, and change that"),
        )
    return format_text(edited, str(path))


def _parse(text: str, name: str) -> ParsedFile:
    file = parse_file(text, name)
    if file.faults:
        raise RuleError(*file.faults)
    return file


def _span(node: ast.Node) -> tuple[int, int]:
    assert node.place is not None
    return node.place.start, node.place.end


class _Formatter(Printer):
    names_files = True

    def __init__(self, file: ParsedFile, language: Language | None) -> None:
        super().__init__(language or file.language)
        self.file = file
        self.tokens = file.tokens
        self.text = file.tokens.source.text
        rules = ruleset_of((each for each in file.statements if not isinstance(each, Include)), file.language)
        in_doubt = [each for each in misreadings(rules) if each.keep_as_written]
        if in_doubt and self.language != file.language:
            # Left as written, these would make a file of two languages.
            raise RuleError(*(each.diagnostic for each in in_doubt))
        self._in_doubt = [each.place.start for each in in_doubt]

    def write(self, replacements: Mapping[int, Sequence[Statement]]) -> str:
        lines: list[str] = []
        end, apart, line_is_open = 0, False, False
        for statement in self.file.statements:
            start, stop = _span(statement)
            versions = replacements.get(start, [statement])
            texts = [self._statement(each, statement if n == 0 else None) for n, each in enumerate(versions)]
            wrapped = isinstance(statement, ast.Rule) and any("\n" in each for each in texts)
            _add_gap(lines, self.text[end:start], line_is_open, apart or wrapped)
            lines += texts or [comment for _, comment, _ in self._inner_comments(statement)]
            end, apart, line_is_open = stop, wrapped, bool(texts)
        _add_gap(lines, self.text[end:], line_is_open, apart=False)
        return "\n".join(lines).strip("\n") + "\n" * any(lines)

    def number(self, number: ast.Number) -> str:
        place = number.place
        written = place.source.text[place.start : place.end] if place else ""
        written = re.sub(r"\s%", "%", written) if written[-1:] == "%" else written
        misread = self.language == "es" and literals.looks_like_thousands(written.lstrip("-"))
        if _PLAIN_NUMBER.fullmatch(written) and not misread and _reads_as(written, number.value):
            return written
        return super().number(number)

    def rows(self, table: ast.TableDeclaration) -> list[str]:
        """The cells stay as they are written, but for a number that the new language would misread."""
        if table.place is None or table.place.file != self.tokens.source.name:
            return super().rows(table)
        first, stop = (bisect_left(self.tokens.starts, offset) for offset in _span(table))
        lines = self.tokens.texts[first + 3 : stop]
        rows = [None if n == 1 and is_divider(line) else split_row(line) for n, line in enumerate(lines)]
        numeric = [self.language == "es" and column.kind is Kind.NUMBER for column in table.columns]
        for row in filter(None, rows[1:]):
            for position, cell in enumerate(row):
                if numeric[position] and looks_like_thousands(cell):
                    row[position] = re.sub(r"\.[0-9]+", r"\g<0>0", cell)
        return aligned(rows)

    def figures(self, rule: ast.Rule) -> str:
        """As the printer's, but for the textbook's `(P=3/4=0.75)`, which says more than its value."""
        names = [name for name, _ in rule.figures]
        share = self._share(rule) if "confidence" in names else None
        if share is None:
            return super().figures(rule)
        at = names.index("confidence")
        before, after = (
            Printer.figures(self, replace(rule, figures=some)) if some else ""
            for some in (rule.figures[:at], rule.figures[at + 1 :])
        )
        return f"{before} {share} {after}".strip()

    def _share(self, rule: ast.Rule) -> str | None:
        last = rule.conclusions[-1].place
        if rule.place is None or last is None or last.file != self.tokens.source.name:
            return None
        first, stop = (bisect_left(self.tokens.starts, offset) for offset in (last.end, rule.place.end))
        note = next((at for at in range(first, stop) if "NOTE" in readings(self.tokens.kinds[at])), None)
        if note is None:
            return None
        share = self.tokens.texts[note + 3 : self.tokens.texts.index(")", note)]
        numbers = [literals.read_number(each) for each in share[::2]]
        value = numbers[0] / numbers[1] if len(numbers) == 2 else numbers[-1]
        return f"(P={''.join(share)})" if value == dict(rule.figures)["confidence"] else None

    def _clauses(self, statement: Statement) -> list[Clause]:
        if isinstance(statement, Include):
            return [[f"{self.words['INCLUDE']} {literals.quote(statement.path)}"]]
        return self.rule(statement) if isinstance(statement, ast.Rule) else self.declaration(statement)

    def _statement(self, statement: Statement, original: Statement | None) -> str:
        """The statement's text, with the comments that stood inside `original`."""
        if statement is original:
            start, end = _span(statement)
            if bisect_left(self._in_doubt, start) < bisect_left(self._in_doubt, end):
                return self.text[start:end]
        comments = self._inner_comments(original) if original else []
        text = lay_out(self._clauses(statement), apart=bool(comments))
        if not original or not comments:
            return text
        printed = Tokens(Source("", text))
        count = bisect_left(printed.starts, len(text))
        first, stop = (bisect_left(self.tokens.starts, offset) for offset in _span(original))
        anchors = _match(_keys(self.tokens, first, stop), _keys(printed, 0, count))
        following: dict[int, list[tuple[str, bool]]] = {}
        # Two roles at the start of a line would read as `OPCIONAL a`, so only the last may go there.
        roles = len(statement.roles) if isinstance(statement, ast.AttributeDeclaration) else 0
        for token, comment, own_line in comments:
            anchor = anchors[token - first]
            following.setdefault(anchor if anchor < count - 1 - roles else count - 2, []).append(
                (comment, own_line)
            )
        pieces = []
        for token in range(count):
            space = printed.space_before(token)
            if token - 1 in following:
                space = space if "\n" in space else "\n  "
                for position, (comment, own_line) in enumerate(following[token - 1]):
                    pieces.append(f"{space if own_line or position else '  '}{comment}")
            pieces += [space, printed.texts[token]]
        return "".join(pieces)

    def _inner_comments(self, statement: Statement) -> list[tuple[int, str, bool]]:
        """Each comment with the token that it follows, and whether it has a line to itself."""
        start, end = _span(statement)
        if self.text.find("#", start, end) < 0:
            return []
        comments = []
        for token in range(bisect_left(self.tokens.starts, start), bisect_left(self.tokens.starts, end) - 1):
            space = self.tokens.space_before(token + 1)
            for comment in COMMENT.finditer(space):
                comments.append((token, comment[0].rstrip(), "\n" in space[: comment.start()]))
        return comments


def _reads_as(written: str, value: float) -> bool:
    try:
        return literals.read_number(written.lstrip("-")) * (-1 if written[0] == "-" else 1) == value
    except ValueError:
        return False


def _add_gap(lines: list[str], gap: str, line_is_open: bool, apart: bool) -> None:
    """The comments and blank lines between two statements; `apart` asks for at least one blank line."""
    first, *others = gap.split("\n")
    comments = [comment.rstrip() for comment in COMMENT.findall(first)]
    if comments and line_is_open:
        lines[-1] += f"  {comments.pop(0)}"
    for position, line in enumerate(others, 1):
        found = [comment.rstrip() for comment in COMMENT.findall(line)]
        comments += found or [""] * (position < len(others))
    if apart and line_is_open and "" not in comments:
        comments.insert(0, "")
    for line in comments:
        if line or (lines and lines[-1]):
            lines.append(line)


def _keys(tokens: Tokens, first: int, stop: int) -> list[str]:
    """What each token of a statement is, however it is spelled."""
    terminals = trace(tokens, first, stop)[0]
    return [
        f'"{literals.read_name(text)}' if terminal in ("WORD", "STRING", "BRACKETED") else terminal
        for terminal, text in zip(terminals, tokens.texts[first:stop], strict=False)
    ]


def _match(old: list[str], new: list[str]) -> list[int]:
    """For each old token, the last new one that does not come after it."""
    if old == new:
        return list(range(len(old)))
    anchors: list[int] = []
    for change, old_start, old_stop, new_start, new_stop in SequenceMatcher(None, old, new).get_opcodes():
        same = change == "equal"
        anchors += range(new_start, new_stop) if same else [max(new_stop - 1, 0)] * (old_stop - old_start)
    return anchors
