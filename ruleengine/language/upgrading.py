"""Edits misleading rules so that they spell out the meaning that they have."""

from __future__ import annotations

import os
from collections import defaultdict
from pathlib import Path

from ruleengine.language.diagnostics import RuleError
from ruleengine.language.files import read_ruleset
from ruleengine.language.limits import MAX_FAULTS
from ruleengine.language.misleading.context import Edit, Misreading
from ruleengine.language.misleading.search import misreadings

# Each round mends at least one misreading of every rule. What is left then is for the author.
_MAX_ROUNDS = 20


def upgraded(path: Path, texts: dict[Path, str]) -> dict[Path, str]:
    """`texts`, which stand in for files by their resolved paths, with this ruleset's changed files put in."""
    texts = dict(texts)
    for _ in range(_MAX_ROUNDS):
        found = misreadings(read_ruleset(path, unsaved=texts, read_table=lambda _: ()))
        if not found:
            return texts
        by_file: defaultdict[str, list[Edit]] = defaultdict(list)
        for edit in _compatible_edits(found):
            by_file[edit.place.file].append(edit)
        for name, edits in by_file.items():
            texts[Path(os.path.realpath(name))] = _edited(edits)
    raise RuleError(*(each.diagnostic for each in found[:MAX_FAULTS]))


def _compatible_edits(found: list[Misreading]) -> list[Edit]:
    """A misreading whose edits touch an earlier one's waits for the next round."""
    chosen: dict[object, Edit] = {}
    touched: set[tuple[str, int]] = set()
    for edits in {id(each.edits): each.edits for each in found}.values():
        offsets = {(place.file, offset) for place, _ in edits for offset in range(place.start, place.end + 1)}
        if touched.isdisjoint(offsets):
            touched |= offsets
            for edit in edits:
                # A declaration ends its line, and is needed once.
                chosen.setdefault(edit.text if edit.text.endswith("\n") else id(edit), edit)
    return list(chosen.values())


def _edited(edits: list[Edit]) -> str:
    text = edits[0].place.source.text
    pieces: list[str] = []
    done = 0
    for place, replacement in sorted(edits, key=lambda edit: edit.place.start):
        pieces += text[done : place.start], replacement
        done = place.end
    return "".join(pieces) + text[done:]
