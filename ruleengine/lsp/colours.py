"""Semantic tokens: the colour of each word and literal, as the parser reads it."""

from __future__ import annotations

from lsprotocol.types import SemanticTokensLegend
from pygls.workspace import PositionCodec
from pygments import token

from ruleengine.language.highlight import RulesLexer

_TYPES = {
    token.Keyword: "keyword",
    token.Keyword.Type: "type",
    token.Keyword.Constant: "enumMember",
    token.Name: "variable",
    token.Name.Variable: "variable",
    token.Name.Builtin: "function",
    token.String: "string",
    token.Number: "number",
    token.Literal.Date: "number",
    token.Operator: "operator",
    token.Comment.Single: "comment",
}
LEGEND = SemanticTokensLegend(list(dict.fromkeys(_TYPES.values())), [])
_NUMBERS = {style: LEGEND.token_types.index(name) for style, name in _TYPES.items()}


def semantic_tokens(text: str, codec: PositionCodec) -> list[int]:
    """Five numbers a token, with its line and column counted from the token before."""
    data: list[int] = []
    lines = columns = 0
    for _, style, piece in RulesLexer().get_tokens_unprocessed(text):
        if "\n" in piece:
            lines, columns, piece = lines + piece.count("\n"), 0, piece.rpartition("\n")[2]
        width = len(piece) if piece.isascii() else codec.client_num_units(piece)
        if style in _NUMBERS:
            data += (lines, columns, width, _NUMBERS[style], 0)
            lines = columns = 0
        columns += width
    return data
