"""A few representative texts, which between them cover every way that an input can pass or fail its tests."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from copy import copy
from itertools import chain, count, islice, product
from typing import Any

from ruleengine.check.symbolic.variables import Flag, Variable
from ruleengine.engine.conversion import apparent_kind
from ruleengine.language.arithmetic import FLOATS
from ruleengine.language.functions import Function
from ruleengine.language.values import BOOLEAN_SPELLINGS, Language, fold

# Values that are equal in one kind and not in another.
LOOKALIKES = (*BOOLEAN_SPELLINGS, "1", "1.0", "01", "2", "02", "2024-01-15", "2024-01-15T10:00", "2024-01-16")


# A test such as `CONTIENE`, and the text that it seeks.
Fragment = tuple[Function, str]


class Word:
    """Some text that no rule names. Its variables put fragments in it, before it and after it."""

    def __init__(self, stem: str, fragments: Collection[Fragment]) -> None:
        self.stem = stem
        # The word that this one matches, whatever its case.
        self.folded = self
        self._joint = joint = next(
            m for m in map(chr, count(ord("/"))) if not any(m in f for _, f in fragments)
        )
        self._sought = fragments
        inside, starts, ends = (dict[str, None]() for _ in range(3))
        for test, text in (fragment for fragment in fragments if fragment[1]):
            anywhere, first = _passes(test, joint + text + joint, text), _passes(test, text + joint, text)
            (inside if anywhere else starts if first else ends)[text] = None
        self._flags = {text: Flag() for text in inside}
        self._start, self._end = Variable(list(starts)), Variable(list(ends))

    def passes(self, test: Function, text: str) -> list[tuple[Variable, int]] | None:
        """The cells of its variables that each make it pass; None if it was not made for this test."""
        if (test, text) not in self._sought:
            return None
        joint = self._joint
        ways: list[tuple[Variable, int]] = [
            (flag, Flag.YES) for own, flag in self._flags.items() if _passes(test, joint + own + joint, text)
        ]
        return ways + [
            (
                variable,
                sum(
                    2 << at for at, own in enumerate(variable.choices) if _passes(test, f"{a}{own}{z}", text)
                ),
            )
            for variable, a, z in ((self._start, "", joint), (self._end, joint, ""))
        ]

    def text(self, point: Callable[[Variable], Any]) -> str:
        start, end = (point(variable) if variable.choices else None for variable in (self._start, self._end))
        inside = [fragment for fragment, flag in self._flags.items() if point(flag)]
        # The last fragment must neither lose its spaces, nor pass for an ending.
        closed = inside and (inside[-1] != inside[-1].strip() or self._end.choices)
        return self._joint.join(
            [*filter(None, [start]), self.stem, *inside, *[end or ""] * bool(end or closed)]
        )

    def spelled(self, stem: str) -> Word:
        twin = copy(self)
        twin.stem = stem
        return twin


def _passes(test: Function, text: str, sought: str) -> bool:
    return bool(test.apply(FLOATS, text, sought))


def new_words(
    wanted: int, named: Iterable[Any], fragments: Collection[Fragment], language: Language
) -> list[Word]:
    taken = {fold(word) for word in named if isinstance(word, str)}
    other = "otro" if language == "es" else "other"
    plain = (f"{stem}{n + 1}" if n else stem for stem in (other, "xx", "zz") for n in range(wanted + 9))
    stems = chain(plain, map(chr, range(0x4E00, 0x9FFF)))
    free = (s for s in stems if s not in taken and not any(f and f in s for _, f in fragments))
    return [Word(next(free), fragments) for _ in range(wanted)]


def representatives(
    sets: Sequence[Iterable[Any]], fragments: Collection[Fragment], copies: float
) -> list[str]:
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
        seen[alike := (*places[key], *(_passes(test, key, text) for test, text in fragments), traits)] += 1
        if seen[alike] <= copies:
            kept += own
    return kept


def neighbours(codes: Iterable[str]) -> Iterator[str]:
    """Texts that come just before and just after each code."""
    for code in codes:
        if code.isdecimal():
            near = (str(int(code) + step).zfill(len(code)) for step in (-1, 1))
            yield from (each for each in near if each.isdecimal() and len(each) == len(code))
        else:
            yield from filter(None, (code[:-1], f"{code}0"))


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
