"""A few texts that stand for all that an input can be given."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from copy import copy
from itertools import chain, count, islice, product
from typing import Any

from ruleengine.check.symbolic.variables import Flag, Variable
from ruleengine.engine.conversion import apparent_kind
from ruleengine.language.values import BOOLEAN_SPELLINGS, Language, fold

# Values that are equal in one kind and not in another.
LOOKALIKES = (*BOOLEAN_SPELLINGS, "1", "1.0", "01", "2", "02", "2024-01-15", "2024-01-15T10:00", "2024-01-16")


class Word:
    """Some text that no rule names. Each flag puts a fragment in it that `CONTIENE` seeks."""

    def __init__(self, stem: str, fragments: Iterable[str]) -> None:
        self.stem = stem
        # The word that this one matches, whatever its case.
        self.folded = self
        self.flags = {fragment: Flag() for fragment in fragments if fragment}
        self._joint = next(
            mark for mark in map(chr, count(ord("/"))) if not any(mark in f for f in self.flags)
        )

    def text(self, point: Callable[[Variable], Any]) -> str:
        fragments = [fragment for fragment, flag in self.flags.items() if point(flag)]
        closed = fragments and fragments[-1] != fragments[-1].strip()
        return self._joint.join([self.stem, *fragments, *[""] * bool(closed)])

    def spelled(self, stem: str) -> Word:
        twin = copy(self)
        twin.stem = stem
        return twin


def new_words(
    wanted: int, named: Iterable[Any], fragments: Collection[str], language: Language
) -> list[Word]:
    taken = {fold(word) for word in named if isinstance(word, str)}
    other = "otro" if language == "es" else "other"
    plain = (f"{stem}{n + 1}" if n else stem for stem in (other, "xx", "zz") for n in range(wanted + 9))
    stems = chain(plain, map(chr, range(0x4E00, 0x9FFF)))
    free = (s for s in stems if s not in taken and not any(f and f in s for f in fragments))
    return [Word(next(free), fragments) for _ in range(wanted)]


def representatives(sets: Sequence[Iterable[Any]], fragments: Collection[str], copies: int) -> list[str]:
    """Of the texts that no set or fragment tells apart, as in a long list of codes, only a few."""
    spellings: dict[str, dict[str, int]] = defaultdict(dict)
    places: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for position, texts in enumerate(sets):
        for text in texts:
            if isinstance(text, str):
                own = spellings[key := fold(text)]
                places[key].append((position, own.setdefault(text, len(own))))
    kept: list[str] = []
    seen: Counter[object] = Counter()
    for key, own in spellings.items():
        traits = key in BOOLEAN_SPELLINGS and key, apparent_kind(key), key.upper() == key
        seen[alike := (*places[key], *(fragment in key for fragment in fragments), traits)] += 1
        if seen[alike] <= copies:
            kept += own
    return kept


def respellings(texts: Sequence[str | Word], wanted: int) -> Iterator[str | Word]:
    """Other ways to type each text, which match it and yet differ from it when they are copied."""
    taken = set(texts)
    for text in texts if wanted else ():
        stem = text.stem if isinstance(text, Word) else text
        cases = ("".join(letters) for letters in product(*({c.upper(): 0, c.lower(): 0} for c in stem)))
        ways = dict.fromkeys((fold(stem).upper(), fold(stem), *islice(cases, 4 * wanted + len(texts[:8]))))
        others = (way for way in ways if way != stem and way not in taken and fold(way) == fold(stem))
        for way in islice(others, wanted):
            yield text.spelled(way) if isinstance(text, Word) else way
