"""Hints for phrasings that people bring from prose and from courses. Each gives a spelling that parses."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ruleengine.language import automaton
from ruleengine.language.diagnostics import Source
from ruleengine.language.keywords import PHRASES, spell, spell_function
from ruleengine.language.lexer import END, Tokens, readings
from ruleengine.language.literals import quote
from ruleengine.language.messages import msg
from ruleengine.language.values import Language, fold

_CERTAINTY = re.compile(
    r"(?i)(?:[,(\[]|\b(?:con|with)\b|\b(?=fc|cf))\s*"
    r"(?:(?:fc|cf|p|cert\w+|conf\w*|prob\w*)\s*(?:[=:]|de|of)?\s*|(?<=\()(?=0?[.,][0-9]+\s*\)))"
    r"(-?[0-9]*[.,]?[0-9]+) ?(%?)\s*[)\]]?\.?\s*(?:#.*)?$"
)
_SIGN_OF_WORD = {
    **dict.fromkeys(("mayor", "mayores", "mas", "superior", "supera", "encima", "greater", "more"), ">"),
    **dict.fromkeys(("over", "above", "exceeds", "bigger", "older", "after", "posterior"), ">"),
    **dict.fromkeys(("menor", "menores", "menos", "inferior", "debajo", "less", "fewer", "under"), "<"),
    **dict.fromkeys(("below", "younger", "before", "anterior"), "<"),
    **dict.fromkeys(("igual", "equal", "equals", "vale"), "="),
    **dict.fromkeys(("distinto", "distinta", "diferente", "different"), "!="),
}
_FILLERS = {"es", "is", "esta", "son", "por", "de", "del", "a", "al", "que", "than", "to", "from", "o", "or"}
_AGGREGATE_OF_WORD = {
    **dict.fromkeys(("numero", "cantidad", "number", "count"), ("COUNT", "item")),
    **dict.fromkeys(("suma", "total", "sum"), ("SUM", "item.a")),
    **dict.fromkeys(("media", "promedio", "mean", "average"), ("MEAN", "item.a")),
    **dict.fromkeys(("algun", "alguna", "alguno", "some", "any", "existe"), ("ANY_ITEM", "item.a > 0")),
    **dict.fromkeys(("ningun", "ninguna", "ninguno", "none"), ("NONE_ITEM", "item.a > 0")),
    **dict.fromkeys(("todos", "todas", "cada", "all", "every", "each"), ("ALL_ITEM", "item.a > 0")),
}
_LONGEST_NAME = 8
_LONGEST_STATEMENT = 2_000


def certainty_hint(text: str, language: Language) -> str | None:
    """For text that ends as `, FC=0.4` or `(certeza 90)` do."""
    found = _CERTAINTY.search(text[-200:])
    if found is None:
        return None
    number = found[1].replace(",", ".")
    percent = "%" * bool(found[2] or abs(float(number)) > 1)
    return msg(
        "write the certainty as {with_} {confidence} = {number}{percent}",
        with_=spell("WITH", language),
        confidence=spell("CONFIDENCE", language),
        number=number,
        percent=percent,
    )


def phrasing_hint(
    tokens: Tokens, opening: int, stuck: int, read: Sequence[str], language: Language
) -> str | None:
    """For the statement at `opening`, which was `read` as far as the token `stuck`."""
    after = tokens.source.text[tokens.starts[stuck] : tokens.ends[stuck] + 200].partition("\n")[0]
    line = tokens.source.text[tokens.starts[max(opening, stuck - 3)] : tokens.starts[stuck]] + after
    concluded = not {"THEN", "ALWAYS", "DEFAULT", "BY"}.isdisjoint(read)
    return (
        _label(tokens, opening, stuck, language)
        or (certainty_hint(line, language) if concluded else None)
        or (None if concluded else _comparison(tokens, opening, stuck))
        or _infix_test(tokens, stuck, language)
        or _table(tokens, opening, stuck, read, language)
        or (_run_on(tokens.texts[stuck - 1]) if read and read[-1] == "PATH" else None)
    )


def _label(tokens: Tokens, opening: int, stuck: int, language: Language) -> str | None:
    """For `1. Si`, `R1) Si` and `Regla 1 - Si`."""
    start = tokens.starts[stuck if tokens.opens_line(stuck) else opening]
    found = re.match(
        r"(?i)(?:regla |rule )?\(?(\w*[0-9]|\w+(?= ?[.)])) ?[.)–—-]* +(?:si|if)\b",
        tokens.source.text[start : start + 80],
    )
    return found and msg(
        "put a colon after a rule's name: {name}: {if_} …", name=found[1], if_=spell("IF", language)
    )


def _comparison(tokens: Tokens, opening: int, stuck: int) -> str | None:
    """For `edad mayor 18` and `age is over 18`."""
    first = stuck
    while first > opening + 2 and fold(tokens.texts[first - 1]) in _FILLERS | _SIGN_OF_WORD.keys():
        first -= 1
    last = stuck
    while fold(tokens.texts[last]) in _FILLERS | _SIGN_OF_WORD.keys():
        last += 1
    signs = "".join(_SIGN_OF_WORD.get(fold(word), "") for word in tokens.texts[first:last])
    signs = {"=>": ">=", "=<": "<="}.get(signs, signs)
    if signs in ("<", "<=", ">", ">=", "=", "!=") and tokens.kinds[last] in (
        "NUMBER",
        "DATE",
        "TIME",
        "INSTANT",
    ):
        words = [fold(word) for word in tokens.texts[first - 2 : first]]
        if words[-1:] in (["no"], ["not"]) and first > opening + 2:
            subject = tokens.texts[first - 2 - (words[0] == "is")]
            return msg(
                "write {no} ({subject} {sign} {value})",
                no=tokens.texts[first - 1].upper(),
                subject=subject,
                sign=signs,
                value=tokens.texts[last],
            )
        return msg(
            "write {subject} {sign} {value}",
            subject=tokens.texts[first - 1],
            sign=signs,
            value=tokens.texts[last],
        )
    return None


def _infix_test(tokens: Tokens, stuck: int, language: Language) -> str | None:
    """For `termina con`, whose first word starts a test."""
    phrase = next(
        (each for each in PHRASES.get(fold(tokens.texts[stuck]), ()) if each.terminal == "INFIX"), None
    )
    return phrase and msg(
        'a test of text reads: a {meaning} "text"', meaning=spell_function(phrase.meaning, language)
    )


def _table(tokens: Tokens, opening: int, stuck: int, read: Sequence[str], language: Language) -> str | None:
    if read and read[-1] == "ROW" and not tokens.opens_line(stuck):
        return msg("end each row with |")
    if list(read) == ["TABLE", "WORD"] and tokens.kinds[stuck] == "ROW":
        return msg(
            "put a colon after the name: {table} {name}:",
            table=spell("TABLE", language),
            name=tokens.texts[opening + 1],
        )
    return None


def _run_on(path: str) -> str | None:
    """For `… ENTONCES b.SI c`."""
    is_opener = fold(path.rpartition(".")[2]) in ("si", "if", "siempre", "always", "por", "default")
    return msg("put a space after the full stop") if is_opener else None


def quoting_hint(tokens: Tokens, opening: int, stuck: int, language: Language) -> str | None:
    """Finds the words around `stuck` that, in quotes, let the statement go on."""
    text, start = tokens.source.text, tokens.starts[opening]
    if tokens.starts[stuck] - start > _LONGEST_STATEMENT:
        return None
    for first in range(stuck - 1, max(opening, stuck - 4), -1):
        for last in range(stuck, min(first + _LONGEST_NAME, len(tokens.kinds))):
            if not all(_is_part_of_a_name(tokens, token, token > first) for token in range(first, last + 1)):
                break
            name = " ".join(tokens.texts[first : last + 1])
            rest = text[tokens.ends[last] : tokens.ends[min(last + 6, len(tokens.kinds) - 1)]]
            mended = Tokens(Source("", f"{text[start : tokens.starts[first]]}{quote(name)}{rest}"))
            ahead = min(
                first - opening + (3 if fold(tokens.texts[last + 1]) in ("es", "is") else 4),
                mended.kinds.index(END) + 1,
            )
            if automaton.starts_statement(mended, 0, ahead):
                hint = msg("a name or value of several words takes quotes, as in {name}", name=quote(name))
                return hint + _aggregate(tokens, first, language)
    return None


def _is_part_of_a_name(tokens: Tokens, token: int, later: bool) -> bool:
    word = tokens.texts[token]
    return (
        word[:1].isalnum()
        and {"THEN", "IS"}.isdisjoint(readings(tokens.kinds[token]))
        and word not in ("AND", "OR")
        and not (later and tokens.opens_line(token))
    )


def _aggregate(tokens: Tokens, first: int, language: Language) -> str:
    """`número de líneas` may be a name, or a count of items."""
    found = _AGGREGATE_OF_WORD.get(fold(tokens.texts[first]))
    if found is None:
        return ""
    each = msg("{each} item {in_} items", each=spell("EACH", language), in_=spell("IN", language))
    return msg(
        "; for the items of a list, declare {each}, and write {aggregate}({argument})",
        each=each,
        aggregate=spell(found[0], language),
        argument=found[1],
    )
