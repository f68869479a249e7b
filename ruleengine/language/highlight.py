"""A Pygments lexer that reads words as the parser does, so that a name is never coloured as a keyword."""

from __future__ import annotations

import re
from collections.abc import Iterator
from html import escape
from typing import Any

from pygments import highlight, token
from pygments.formatters.html import HtmlFormatter
from pygments.lexer import Lexer

from ruleengine.language.automaton import terminals_of
from ruleengine.language.diagnostics import Source
from ruleengine.language.lexer import COMMENT, END, PATTERNS, STRAY, Tokens

_AROUND_COMMENTS = re.compile(f"({COMMENT.pattern})")
_STYLES = {
    **dict.fromkeys(PATTERNS, token.Operator),
    "WORD": token.Name,
    "BRACKETED": token.Name.Variable,
    "STRING": token.String,
    "NUMBER": token.Number,
    **dict.fromkeys(("PATH", "LABEL"), token.Name),
    **dict.fromkeys(("DATE", "TIME", "INSTANT"), token.Literal.Date),
    "ROW": token.String,
    "KIND": token.Keyword.Type,
    STRAY: token.Error,
    **dict.fromkeys(("TRUE", "FALSE", "UNKNOWN", "INFINITY", "STRATEGY_NAME"), token.Keyword.Constant),
    **dict.fromkeys(("OPEN", "CLOSE", "COMMA", "COLON", "ELLIPSIS", "STOP", "NOTE"), token.Punctuation),
}


class RulesLexer(Lexer):
    name = "ruleengine"
    aliases = ["rules", "ruleengine"]  # noqa: RUF012
    filenames = ["*.rules"]  # noqa: RUF012

    def get_tokens_unprocessed(self, text: str) -> Iterator[tuple[int, Any, str]]:
        tokens = Tokens(Source("<text>", text))
        offset = 0
        terminals = terminals_of(tokens)
        for position, terminal in enumerate(terminals):
            space = text[offset : tokens.starts[position]]
            for piece in filter(None, _AROUND_COMMENTS.split(space) if "#" in space else (space,)):
                yield offset, token.Comment.Single if piece[0] == "#" else token.Whitespace, piece
                offset += len(piece)
            if terminal != END:
                called = terminal == "WORD" and terminals[position + 1] == "OPEN"
                yield (
                    offset,
                    token.Name.Builtin if called else _STYLES.get(terminal, token.Keyword),
                    tokens.texts[position],
                )
                offset = tokens.ends[position]


def rules_html(text: str, remark: str) -> str:
    """Rules in colour for a notebook, with any remark below them."""
    code = highlight(text, RulesLexer(), HtmlFormatter(noclasses=True, nowrap=True))
    return f"<pre>{code}</pre>" + (f"<p>{escape(remark)}</p>" if remark else "")
