"""Text in SQL: trimmed, folded as the engine folds it, and respelled as the rules spell it."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache

from ruleengine.export.folding import SPACES, compositions, foldings
from ruleengine.export.sql.query import Query
from ruleengine.export.sql.terms import Term, write
from ruleengine.language.values import fold
from ruleengine.plan.vocabulary import Vocabulary


class Texts:
    """`words` are what given text is compared with; with `any_word` it is also compared with other text."""

    def __init__(self, query: Query, words: str, any_word: bool, in_columns: bool = True) -> None:
        self._query, self._dialect, self._in_columns = query, query.dialect, in_columns
        letters = foldings(words, any_word, self._dialect.lowers_all_letters)
        self._single = dict(
            sorted((each for each in letters.items() if len(each[1]) == 1), key=lambda each: each[1])
        )
        self._longer = compositions(words) | {
            letter: folded for letter, folded in letters.items() if len(folded) > 1
        }
        self.key_of = cache(lambda column: query.add(f"{column} key", self.folded(column), deferred=True))
        # For the column of a given text: the columns that hold it as typed and as folded, and its vocabulary.
        self.given: dict[str, tuple[str, str, Vocabulary]] = {}

    def typed(self, column: str) -> str:
        """A column that is null just where this one is."""
        return self.given[column][0] if column in self.given else column

    def key_for_tests(self, column: str, words: Iterable[object]) -> str | None:
        if column not in self.given or any(self.given[column][2].tells_apart(str(word)) for word in words):
            return None
        return self.given[column][1]

    def _constant(self, about: str, text: str) -> str:
        return self._query.constant(about, text) if self._in_columns else self._dialect.text(text)

    def trimmed(self, given: str) -> str:
        """A cell of any type as text without outer spaces; null if blank."""
        return self._dialect.trimmed(self._dialect("as_text", given), self._constant("spaces", SPACES))

    def folded(self, text: str) -> str:
        dialect, lowered = self._dialect, self._dialect("lower", text)
        typed = self._constant("typed letters", "".join(self._single))
        plain = self._constant("plain letters", "".join(self._single.values()))
        term = Term.of(lowered)
        for pair in self._longer.items():
            term = Term("REPLACE({0}, {1}, {2})", term, *(Term.of(dialect.text(each)) for each in pair))
        term = Term(f"TRIM({dialect.plain_letters()})", term, Term.of(typed), Term.of(plain))
        arms = [f"WHEN {dialect.is_ascii(text)} THEN {lowered}", *dialect.quick_folds(lowered)]
        return f"CASE {' '.join(arms)} ELSE {write(term, dialect)} END"

    def spelled(self, text: str, key: str, vocabulary: Vocabulary) -> str:
        """Trimmed text, whose fold is `key`, in the spelling that stands for it."""
        literal = self._dialect.text
        arms = [
            f"WHEN {literal(fold(word))} THEN {literal(word)}"
            for word in vocabulary
            if not vocabulary.tells_apart(word)
        ]
        return f"CASE {key} {' '.join(arms)} ELSE {text} END" if arms else text
