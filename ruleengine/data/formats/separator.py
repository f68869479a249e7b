"""Finds what separates the cells of a text file."""

from __future__ import annotations

import re
from collections import Counter

from ruleengine.data.header import ROWS_SAMPLED
from ruleengine.data.numbers import number_pattern
from ruleengine.data.options import extension
from ruleengine.data.source import Source
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg, setting

_SEPARATORS = "\t;,|"
_SAMPLE_CHARACTERS = 2**18
_QUOTED = re.compile(r'"[^"]*"')


def find_separator(source: Source, *, ragged: bool = False) -> str:
    sample = ""
    for block in source.blocks(small=True):
        sample += block[: _SAMPLE_CHARACTERS - len(sample)].decode(errors="ignore")
        if len(sample) >= _SAMPLE_CHARACTERS or len(block) > _SAMPLE_CHARACTERS:
            break
    if stated := re.match(r"sep=([ -~\t])[\r\n]", sample):
        return stated[1]
    lines = [
        line
        for line in re.split(r"[\r\n]+", _QUOTED.sub("q", sample), maxsplit=ROWS_SAMPLED)[:ROWS_SAMPLED]
        if line.strip()
    ]
    usual = "\t" if extension(source.name) in (".tsv", ".tab") else ","
    scores = {mark: _score(mark, lines, ragged) for mark in _SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    if not scores[best][0]:
        if ragged and extension(source.name) == ".dat":
            return " "
        # One column, whose cells may hold decimal commas.
        return ";" if any("," in line for line in lines) and _one_column(lines) else usual
    rivals = [mark for mark in _SEPARATORS if mark != best and scores[mark] == scores[best]]
    if rivals and not ragged and best != "\t":
        raise RuleError(
            msg("cells could be separated by {best} or by {rivals}", best=repr(best), rivals=repr(rivals[0])),
            place=source.name,
            hint=msg("give {separator_setting}", separator_setting=setting("--separator")),
        )
    return best


def _score(mark: str, lines: list[str], ragged: bool) -> tuple[int, bool, int]:
    """The lines that `mark` splits alike, whether it splits no decimal number, and into how many cells."""
    counts = [line.count(mark) for line in lines]
    if ragged:
        return sum(map(bool, counts)), True, 0
    if not any(counts) or (mark == "," and _one_column(lines)):
        return 0, False, 0
    width, agreeing = max(Counter(filter(None, counts)).items(), key=lambda pair: pair[::-1])
    if not counts[0] and (agreeing < 2 or agreeing * 2 < len(lines) - counts.index(width)):
        return 0, False, 0
    in_numbers = mark == "," and all(
        re.search(r";\s*-?[\d.]+,\d|\d,\d+\s*;", line) for line in lines[counts.index(width) + 1 :] or [""]
    )
    return agreeing, not in_numbers, width


def _one_column(lines: list[str]) -> bool:
    return "," not in lines[0] and all(
        re.match(number_pattern(","), line.strip()) for line in lines[1:] if "," in line
    )
