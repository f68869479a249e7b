"""Named columns, each worked out from earlier ones, packed into as few steps as they allow."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache

from ruleengine.export.faults import ExportError
from ruleengine.export.sql.dialects import Dialect
from ruleengine.language.messages import msg

_NAME = re.compile(r"(?<!\w)_\w+", re.ASCII)
_TAKEN = (
    "_table_row",
    "_rowid_",
    "_join_key",
    "_table",
    "_step",
    "_steps",
    "_if_absent",
    "_metadata",
    "_n",
    "_key",
    "_case",
    "_items",
    "_once",
    *(f"_i{n}" for n in range(100)),
)
# Steps pass on all their columns until this many are no longer needed.
_MOST_UNUSED = 100
_LONGEST_INLINE = 120


@dataclass(eq=False)
class _Column:
    name: str
    text: str
    needs: list[_Column]
    step: int
    deferred: bool = False
    users: list[_Column] = field(default_factory=list)


class Query:
    """A `compact` query uses fewer steps, and is harder to read."""

    def __init__(self, dialect: Dialect, compact: bool) -> None:
        self.dialect, self.compact = dialect, compact
        self._columns: dict[str, _Column] = {}
        self._widths: Counter[int] = Counter()
        self._uses = dict.fromkeys(_TAKEN, 1)
        self.constant = cache(lambda about, text: self._add(about, dialect.text(text)))
        # Makes a column into one with a value for each item, where the text is about items.
        self.hoist: Callable[[str, Callable[[str], str]], str] = lambda text, store: store(text)
        # Queries that come before the steps.
        self.tables: dict[str, str] = {}

    def _new_name(self, about: str) -> str:
        letters = unicodedata.normalize("NFKD", about).encode("ascii", "ignore").decode().lower()
        stem = name = "_" + ("_".join(re.findall("[a-z0-9]+", letters))[-40:].lstrip("_") or "value")
        while name in self._uses:
            self._uses[stem] += 1
            name = f"{stem}_{self._uses[stem]}"
        self._uses[name] = 1
        return name

    def source(self, about: str, text: str, name: str | None = None) -> str:
        """A column of the first step, which reads the table. Without a text, it is one that a join adds."""
        name = name or self._new_name(about)
        self._columns[name] = _Column(name, text, [], 0)
        return name

    def add(self, about: str, text: str, deferred: bool = False) -> str:
        """The name of a column that holds this expression. A `deferred` one is put off until it is needed."""
        return self.hoist(text, lambda whole: self._add(about, whole, deferred))

    def has(self, name: str) -> bool:
        return name in self._columns

    def table(self, about: str, rows: str) -> str:
        """The name of constant rows: those of a query, or an array where lambdas cannot hold queries."""
        if self.dialect.has_lambdas:
            return self._add(about, rows)
        self.tables[name := self._new_name(about)] = rows
        return name

    def _add(self, about: str, text: str, deferred: bool = False) -> str:
        if text in self._columns:
            return text
        name, needs = self._new_name(about), self._named_in(text)
        step = 1 + max((column.step for column in needs), default=-1)
        # Were all attributes settled at once, their working columns would together pass the limit.
        while not deferred and self._widths[step] >= self.dialect.most_columns // 8:
            step += 1
        self._widths[step] += not deferred
        self._columns[name] = _Column(name, text, needs, step, deferred)
        return name

    def short(self, about: str, text: str) -> str:
        """A column, or the expression itself if it is short and steps are to be saved."""
        inline = (
            self.compact and len(text) <= _LONGEST_INLINE and "\n" not in text and text not in self._columns
        )
        return f"({text})" if inline else self.add(about, text)

    def _named_in(self, text: str) -> list[_Column]:
        # A user's text that looks like a name at worst keeps a column that nothing reads.
        return [self._columns[name] for name in dict.fromkeys(_NAME.findall(text)) if name in self._columns]

    def steps(self, final: str) -> list[list[str]]:
        """The select list of each step, for a last `SELECT` with this text."""
        end = _Column("", final, self._named_in(final), 0)
        end.step = 1 + max((column.step for column in end.needs), default=0)
        by_step: list[list[_Column]] = [[] for _ in range(end.step)]
        for column in (end, *reversed(self._columns.values())):
            if column is end or column.users:
                for needed in column.needs:
                    needed.users.append(column)
                if column.deferred:
                    column.step = min(user.step for user in column.users) - 1
                if column is not end:
                    by_step[column.step].append(column)
        self._refuse_beyond(len(by_step), self.dialect.most_steps, msg("steps, one after another"))
        return list(self._select_lists(by_step))

    def _select_lists(self, by_step: list[list[_Column]]) -> Iterable[list[str]]:
        last_read: list[list[str]] = [[] for _ in range(len(by_step) + 1)]
        live: dict[str, None] = {}
        unused = 0
        for step, columns in enumerate(by_step):
            for name in last_read[step]:
                del live[name]
            unused += len(last_read[step])
            width = len(live) + len(columns)
            self._refuse_beyond(width, self.dialect.most_columns, msg("columns at once"))
            kept = ["*"] if step else []
            if unused > max(_MOST_UNUSED, len(live) // 2) or width + unused > self.dialect.most_columns:
                kept, unused = [", ".join(live)] if live else [], 0
            for column in reversed(columns):
                live[column.name] = None
                last_read[max(user.step for user in column.users)].append(column.name)
            yield kept + [f"{column.text} AS {column.name}" for column in reversed(columns) if column.text]

    def _refuse_beyond(self, needed: int, most: int, what: str) -> None:
        if needed > most:
            raise ExportError(
                msg(
                    "these rules need {needed:,} {what}, and {title} takes {most:,}",
                    needed=needed,
                    what=what,
                    title=self.dialect.title,
                    most=most,
                ),
                hint=msg("split the rules into several files, or {instead}", instead=self.dialect.instead),
            )


def case(arms: Iterable[str], otherwise: str | None = None) -> str:
    """A `CASE` with a line for each arm."""
    lines = [*arms, *([f"ELSE {otherwise}"] if otherwise else ())]
    return "CASE\n      " + "\n      ".join(lines) + "\n    END"


def comment(text: str) -> str:
    """A remark up to the end of its line, with nothing in it that a database or its client would act on."""
    if not text.isalnum():
        text = "".join(each if each.isprintable() and each not in "\\$;'\"`" else " " for each in text)
    return f"-- {text}"
