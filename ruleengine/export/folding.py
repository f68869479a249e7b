"""How the engine folds text, as tables of letters, for targets that have no Unicode functions."""

from __future__ import annotations

import re
import unicodedata
from functools import cache

from ruleengine.language.values import Kind, fold
from ruleengine.plan import model, walks

SPACES = "".join(each for each in map(chr, range(0x3001)) if each.isspace())
# Alphabets, spaces, punctuation, ligatures and wide forms.
_TYPED = (range(0x80, 0x2190), range(0x3000, 0x3001), range(0xFB00, 0xFB07), range(0xFF01, 0xFF5F))
_EDGE = r"[\s\u0085\u00a0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]+"
# As Java's regular expressions spell it.
OUTER_SPACES = f"^{_EDGE}|{_EDGE}$"
NUMBER_IN_SPACES = "^ *[+-]?(?![1-9][0-9]?[0-9]?,[0-9][0-9][0-9] *$)[0-9]+([.,][0-9]+)? *$"


def _fold_letter(letter: str) -> str:
    return fold(f".{letter}.")[1:-1]


@cache
def _foldings() -> dict[str, str]:
    letters = (chr(code) for codes in _TYPED for code in codes)
    return {letter: folded for letter in letters if (folded := _fold_letter(letter)) != letter}


def words_in(plan: model.Plan) -> tuple[str, bool]:
    """The words that rules compare given text with, and whether they also compare it with other given text."""
    words, any_word = [word for attribute in plan.attributes for word in attribute.vocabulary], False
    texts = {attribute.slot for attribute in plan.slots if attribute.kind is Kind.TEXT}
    for branch in (each for step in plan.steps for each in step.branches if not texts.isdisjoint(each.reads)):
        for test in walks.tests_in(branch.condition):
            if isinstance(test, model.Contains):
                words.append(test.written)
            any_word |= isinstance(test, model.Compare) and test.kind in (Kind.TEXT, Kind.BOOLEAN)
    return " ".join(words), any_word


def foldings(words: str, any_word: bool, lowered: bool) -> dict[str, str]:
    """The fold of each letter that could make text match `words`, or with `any_word` any other text.

    ASCII is left out, and so are all capitals if the text is `lowered` already.
    """
    keys = fold(words) + " "
    alphabet = set(keys)
    own = {form for letter in set(words) for form in letter + letter.upper() + letter.lower()}
    found = {}
    for letter, folded in (_foldings() | {each: _fold_letter(each) for each in sorted(own)}).items():
        if letter.isascii() or (lowered and letter != letter.lower()) or folded in (letter, ""):
            continue
        if len(folded) == 1:
            matters = any_word or folded in alphabet
        else:
            matters = letter in own or (_is_ligature(letter) and (any_word or folded in keys))
        if matters:
            found[letter] = folded
    return found


def compositions(words: str) -> dict[str, str]:
    """For letters that keep their marks when folded, such as ñ, kana and Hangul: each by its decomposed form."""
    parts = {unicodedata.normalize("NFD", letter): letter for letter in sorted({"ñ", *fold(words)})}
    return {typed: parts[typed] for typed in sorted(parts, key=len, reverse=True) if len(typed) > 1}


def replacements(words: str, any_word: bool) -> list[tuple[str, str]]:
    """Regular expressions that fold lowered text when each is replaced in turn."""
    typed: dict[str, str] = {}
    for letter, folded in foldings(words, any_word, lowered=True).items():
        typed[folded] = typed.get(folded, "") + letter
    return [
        *compositions(words).items(),
        (r"[\u0300-\u036f]", ""),
        *((f"[{typed[folded]}]", re.sub(r"[$\\]", r"\\\g<0>", folded)) for folded in sorted(typed)),
    ]


def _is_ligature(letter: str) -> bool:
    """Letters such as ß and ﬁ, as against symbols such as ™."""
    return (
        unicodedata.category(letter) in ("Ll", "Lu") and letter not in "ŉẚ" and _fold_letter(letter).isascii()
    )
