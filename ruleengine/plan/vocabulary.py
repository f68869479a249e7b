"""The one spelling that stands for each name or text value, however it is typed."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ruleengine.language.values import fold, trim


class Vocabulary:
    def __init__(self) -> None:
        # Each spelling met so far, with the one that stands for it.
        self.exact: dict[str, str] = {}
        self._alike: dict[str, list[str]] = {}
        # Whether some declared spellings fold alike.
        self.has_twins = False

    def __iter__(self) -> Iterator[str]:
        return (spelling for spellings in self._alike.values() for spelling in spellings)

    def declare(self, text: str) -> str:
        """Adds a spelling that stays apart from other declared ones, even if they fold alike."""
        spelling = trim(text)
        if spelling not in self.exact:
            alike = self._alike.setdefault(fold(spelling), [])
            self.has_twins |= bool(alike)
            alike.append(spelling)
            self.exact[spelling] = spelling
        return spelling

    def matches(self, text: str) -> list[str]:
        """What text may stand for: several spellings only if declarations tell them apart."""
        found = self.exact.get(text) or self.exact.get(trim(text))
        return [found] if found is not None else self._alike.get(fold(text), [])

    def spell(self, text: str) -> str:
        """The spelling that stands for text, or the text itself if there is not just one."""
        matches = self.matches(text)
        return matches[0] if len(matches) == 1 else trim(text)

    def learn(self, text: str) -> list[str]:
        """As `matches`, but the first spelling of something new joins the vocabulary."""
        if text in self.exact:
            return [self.exact[text]]
        matches = self.matches(text) or [self.declare(text)]
        if len(matches) == 1:
            self.exact[text] = matches[0]
        return matches

    def tells_apart(self, text: str) -> bool:
        return len(self._alike.get(fold(text), ())) > 1


def matching_key(text: str, vocabularies: Iterable[Vocabulary]) -> str:
    """What makes two texts equal: they fold alike, unless a declaration tells them apart."""
    return f" {text}" if any(words.tells_apart(text) for words in vocabularies) else fold(text)
