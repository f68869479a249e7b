"""What `check` and `diff` give back, and how it reads."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from ruleengine.data.cells import cell_text, plain_value
from ruleengine.data.records import printable
from ruleengine.language.diagnostics import Place
from ruleengine.language.messages import code_of, join_messages, msg, translated
from ruleengine.plan.model import Branch

FindingKind = Literal[
    "typo",
    "impossible",
    "shadowed",
    "conflict",
    "split",
    "undefined",
    "gap",
    "reversal",
    "redundant",
    "unused",
    "undecided",
]
MOST_LISTED = 6
# The kinds and labels as they are read; in JSON they stay as they are.
LABELS = {
    label: label
    for label in (
        msg("typo"),
        msg("impossible"),
        msg("shadowed"),
        msg("conflict"),
        msg("split"),
        msg("undefined"),
        msg("gap"),
        msg("reversal"),
        msg("redundant"),
        msg("unused"),
        msg("undecided"),
        msg("changed"),
        msg("refused"),
        msg("see"),
        msg("example"),
        msg("hint"),
        msg("rules"),
        msg("also"),
        msg("note"),
    )
}


@dataclass(frozen=True)
class Finding:
    """One fault in a ruleset, as `check` and `monotone` report it.

    Attributes:
        kind: The kind of fault, such as "gap", "conflict" or "shadowed".
        message: The fault, in a sentence.
        rules: The names of the rules involved, the one at fault first.
        places: Where those rules are written.
        attribute: The attribute that it is about.
        example: Facts that show it.
        hint: What to do about it.
        counterpart: For a reversal, the example with more of the attribute.

    Example:
        >>> from ruleengine import parse
        >>> from ruleengine.check import check
        >>> [finding] = check(parse("IF age < 25 AND age > 30 THEN young"))
        >>> finding.kind, finding.rules
        ('impossible', ('R1',))
    """

    kind: FindingKind
    message: str
    rules: tuple[str, ...] = ()
    places: tuple[Place, ...] = field(default=(), repr=False)
    attribute: str | None = None
    example: dict[str, Any] | None = None
    hint: str | None = field(default=None, repr=False)
    counterpart: dict[str, Any] | None = field(default=None, repr=False)

    @property
    def code(self) -> str | None:
        """The message's stable code, which is the same in every language."""
        return code_of(self.message)

    def to_dict(self) -> dict[str, Any]:
        """The finding in plain values, as `check --format json` writes it.

        Example:
            >>> from ruleengine import parse
            >>> from ruleengine.check import check
            >>> check(parse("IF age < 25 THEN risk IS high"))[0].to_dict()["example"]
            {'age': 25}
        """
        return {
            "kind": self.kind,
            "code": self.code,
            "message": translated(self.message),
            "rules": list(self.rules),
            "attribute": self.attribute,
            "places": [{"file": at.file, "line": at.line, "column": at.column} for at in self.places],
            "example": plain_value(self.example),
            **({"counterpart": plain_value(self.counterpart)} if self.counterpart else {}),
            "hint": self.hint and translated(self.hint),
        }

    def __str__(self) -> str:
        start = f"{self.places[0]}: " if self.places else ""
        also = self.places[1:] if self.kind != "undecided" else ()
        return _block(
            msg("{start}{kind}: {message}", start=start, kind=LABELS[self.kind], message=self.message),
            see=listed(dict.fromkeys(f"{at.file}:{at.line}" for at in also)) if also else None,
            example=None if self.example is None else typed(self.example),
            hint=self.hint,
        )


@dataclass(frozen=True)
class Change:
    """One way in which two rulesets differ, as `diff` reports it.

    Attributes:
        kind: "changed", "refused" if only one side takes the input, or "undecided" if the proof did not finish.
        message: The difference, in a sentence.
        attribute: The conclusion that differs.
        example: Facts that show it.
        old: All that the old rules conclude for `example`.
        new: All that the new rules conclude for it.
        old_rules: The rules responsible on the old side.
        new_rules: The rules responsible on the new side.
        more: Whether the attribute changes in more ways than are listed.

    Example:
        >>> from ruleengine import parse
        >>> from ruleengine.check import diff
        >>> [change] = diff(parse("ALWAYS fee = 5"), parse("ALWAYS fee = 6"))
        >>> change.old, change.new
        ({'fee': 5}, {'fee': 6})
    """

    kind: Literal["changed", "refused", "undecided"]
    message: str
    attribute: str | None = None
    example: dict[str, Any] | None = None
    old: dict[str, Any] = field(default_factory=dict)
    new: dict[str, Any] = field(default_factory=dict)
    old_rules: tuple[str, ...] = ()
    new_rules: tuple[str, ...] = ()
    more: bool = False

    @property
    def code(self) -> str | None:
        """The message's stable code, which is the same in every language."""
        return code_of(self.message)

    def to_dict(self) -> dict[str, Any]:
        """The change in plain values, as `diff --format json` writes it.

        Example:
            >>> from ruleengine import parse
            >>> from ruleengine.check import diff
            >>> diff(parse("ALWAYS fee = 5"), parse("ALWAYS fee = 6"))[0].to_dict()["new"]
            {'fee': 6}
        """
        fields = {name: plain_value(value) for name, value in vars(self).items()}
        return fields | {"message": translated(self.message), "code": self.code}

    def __str__(self) -> str:
        others = [
            name for name in {**self.old, **self.new} if name != self.attribute and self.kind == "changed"
        ]
        effects = [
            msg(
                "{name} {old} → {new}",
                name=name,
                old=spoken(self.old.get(name)),
                new=spoken(self.new.get(name)),
            )
            for name in others
            if self.old.get(name) != self.new.get(name)
        ]
        sides = [
            msg("{names} ({side})", names=listed(names), side=side)
            for side, names in ((msg("old"), self.old_rules), (msg("new"), self.new_rules))
            if names
        ]
        return _block(
            msg("{kind}: {message}", kind=LABELS[self.kind], message=self.message),
            rules=join_messages("; ", sides),
            also=listed(effects),
            example=None if self.example is None else typed(self.example),
            note=msg("{attribute} changes in more ways than are listed", attribute=self.attribute)
            if self.more
            else None,
        )


def _block(title: str, **details: str | None) -> str:
    lines = [title, *("  " + LABELS[label] + ": " + text for label, text in details.items() if text)]
    return join_messages("\n", map(printable, lines))


def typed(facts: Mapping[str, Any]) -> str:
    """Facts as `ruleengine run` and `explain` take them: as words or, with items, as a JSON file's text."""
    if any(
        isinstance(value, list) and any(isinstance(item, dict) for item in value) for value in facts.values()
    ):
        return json.dumps(plain_value(dict(facts)), ensure_ascii=False)
    words = (f"{name}={'[]' if value == [] else cell_text(value)}" for name, value in facts.items())
    return " ".join(w if re.fullmatch(r"[\w=.,:/+-]+", w) else shlex.quote(w) for w in words) or msg(
        "(nothing given)"
    )


def spoken(value: object) -> str:
    if value is None:
        return msg("nothing")
    return f"[{cell_text(value)}]" if isinstance(value, list) else cell_text(value)


def listed(names: Iterable[str], joint: Literal["and", "or"] = "and") -> str:
    every: Sequence[str] = list(names)
    if len(every) > MOST_LISTED:
        every = [*every[: MOST_LISTED - 1], msg("{count:,} more", count=len(every) - MOST_LISTED + 1)]
    last = msg(" or ") if joint == "or" else msg(" and ")
    return join_messages(last, filter(None, [join_messages(", ", every[:-1]), *every[-1:]]))


def counted_items(count: int) -> str:
    return msg("{count:,} item", count=count) if count == 1 else msg("{count:,} items", count=count)


def finding(
    kind: FindingKind,
    message: str,
    branches: Sequence[Branch],
    example: dict[str, Any] | None = None,
    hint: str | None = None,
    attribute: str | None = None,
) -> Finding:
    """A finding about the rules of these branches."""
    rules = {branch.name: branch.source.place for branch in branches}
    return Finding(kind, message, tuple(rules), tuple(filter(None, rules.values())), attribute, example, hint)
