"""Text in SQL: trimmed, folded as the engine folds it, and respelled as the rules spell it."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache, cached_property

from ruleengine.export.letters import SPACES, foldings
from ruleengine.export.sql.query import Query, comment
from ruleengine.export.sql.terms import Term, write
from ruleengine.language.values import fold
from ruleengine.plan.vocabulary import Vocabulary


class Texts:
    """`words` are what given text is compared with; with `any_word` it is also compared with other text."""

    def __init__(self, query: Query, words: Iterable[str], any_word: bool, in_columns: bool = True) -> None:
        self._in_columns = in_columns
        self._query, self._dialect = query, query.dialect
        self._words, self._any_word = "\n".join(words), any_word
        self.key_of = cache(self._key_of)

    @cached_property
    def _spaces(self) -> str:
        return self._query.add("spaces", self._noted("what text is trimmed of", SPACES))

    @cached_property
    def _letters(self) -> tuple[str, str, dict[str, str]]:
        """Columns with the letters that can fold into the words, and with their folds; and longer folds."""
        found = foldings(self._words, self._any_word, self._dialect.lowers_all_letters)
        single = {letter: folded for letter, folded in found.items() if len(folded) == 1}
        longer = {letter: folded for letter, folded in found.items() if len(folded) > 1}
        typed = sorted(single, key=single.__getitem__)
        if not self._in_columns:
            return (
                self._dialect.text("".join(typed)),
                self._dialect.text("".join(map(single.__getitem__, typed))),
                longer,
            )
        return (
            self._query.add(
                "typed letters", self._noted("text is matched with each of these letters", "".join(typed))
            ),
            self._query.add(
                "plain letters",
                self._noted("read as the one in its place here", "".join(map(single.__getitem__, typed))),
            ),
            longer,
        )

    def _noted(self, remark: str, text: str) -> str:
        return f"{comment(remark)}\n    {self._dialect.text(text)}"

    def trimmed(self, given: str) -> str:
        """A cell of any type as text without outer spaces; null if blank."""
        return self._dialect.trimmed(self._dialect("as_text", given), self._spaces)

    def folded(self, text: str) -> str:
        dialect, (typed, plain, longer) = self._dialect, self._letters
        lowered = dialect("lower", text)
        term = Term.of(lowered)
        for old, new in ({"n\u0303": "ñ"} | longer).items():
            term = Term(
                "REPLACE({0}, {1}, {2})", term, Term.of(dialect.text(old)), Term.of(dialect.text(new))
            )
        term = Term(f"TRIM({dialect.plain_letters()})", term, Term.of(typed), Term.of(plain))
        arms = [f"WHEN {dialect.is_ascii(text)} THEN {lowered}", *dialect.quick_folds(lowered)]
        return f"CASE {' '.join(arms)} ELSE {write(term, dialect)} END"

    def _key_of(self, column: str) -> str:
        return self._query.add(f"{column} key", self.folded(column), late=True)

    def spelled(self, text: str, key: str, vocabulary: Vocabulary) -> str:
        """Trimmed text, whose fold is `key`, in the spelling that stands for it."""
        literal = self._dialect.text
        arms = [
            f"WHEN {literal(fold(word))} THEN {literal(word)}"
            for word in vocabulary
            if not vocabulary.tells_apart(word)
        ]
        return f"CASE {key} {' '.join(arms)} ELSE {text} END" if arms else text
