"""A decision table, once its layout is known and before its cells are read."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from enum import Enum, auto

from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.language.values import Kind, Language, fold


class Purpose(Enum):
    NAME = auto()
    PRIORITY = auto()
    TEST = auto()
    CONCLUSION = auto()
    FIGURES = auto()
    REASON = auto()


class Policy(Enum):
    """What happens where several rows match. DMN's hit policies have their letters."""

    UNIQUE = "U"
    ANY = "A"
    FIRST = "F"
    PRIORITY = "P"
    COLLECT = "C"
    RULE_ORDER = "R"
    OUTPUT_ORDER = "O"
    SUM = "C+"
    MINIMUM = "C<"
    MAXIMUM = "C>"
    COUNT = "C#"
    # The table does not say: the first row wins over those that conclude any of the same attributes.
    UNSTATED = "unsaid"
    # The rows are rules of the rule language, and each attribute is settled by itself.
    RULES = "rules"
    # Every row that matches is carried out, so the last one to set an attribute wins.
    LAST = "last"


_POLICIES = {
    **{policy.value.lower(): policy for policy in Policy if policy.value.isupper()},
    **{policy.name.lower().replace("_", ""): policy for policy in list(Policy)[:7]},
    **{f"collect{word}": Policy.SUM for word in ("sum", "+")},
    **{f"collect{word}": Policy.MINIMUM for word in ("min", "<")},
    **{f"collect{word}": Policy.MAXIMUM for word in ("max", ">")},
    **{f"collect{word}": Policy.COUNT for word in ("count", "#")},
}
KINDS = {
    **dict.fromkeys(("string", "text", "texto"), Kind.TEXT),
    **dict.fromkeys(("number", "double", "numero"), Kind.NUMBER),
    **dict.fromkeys(("integer", "long", "entero"), Kind.INTEGER),
    **dict.fromkeys(("boolean", "booleano"), Kind.BOOLEAN),
    **dict.fromkeys(("date", "fecha"), Kind.DATE),
}
HIT_POLICY = re.compile(r"(?i)hit ?policy ?[:=]? ?(.*)")


def policy_named(text: str) -> Policy | None:
    """By its letter or its name, perhaps after the words `hit policy`."""
    labelled = HIT_POLICY.fullmatch(text)
    word = re.sub(r"[ _()-]", "", labelled[1] if labelled else text)
    return None if len(word) == 1 and word.islower() and not labelled else _POLICIES.get(fold(word))


def unread_layout(layout: str, place: str, hint: str | None = None) -> RuleError:
    hint = hint or msg(
        "give each attribute a column and each rule a row, and start the conclusions' names with THEN"
    )
    return RuleError(msg("this layout is not supported: {layout}", layout=layout), place=place, hint=hint)


@dataclass(frozen=True)
class Column:
    """A test or a conclusion with no attribute holds text in the rule language."""

    title: str
    purpose: Purpose
    attribute: str | None = None


@dataclass(frozen=True)
class Row:
    """One rule's cells that are not empty. A cell with no column stands under no heading."""

    number: int
    place: str
    cells: list[tuple[Column | None, str]]


@dataclass
class Table:
    # The number of its header's row.
    number: int
    columns: list[Column]
    rows: list[Row]
    language: Language
    policy: Policy = Policy.UNSTATED
    allowed_values: Row | None = None
    # What is underlined among each output's allowed values. In DMN that is its value where no row matches.
    defaults: dict[Column, str] = field(default_factory=dict)
    kinds: dict[Column, Kind] = field(default_factory=dict)
    declarations: list[tuple[int, ast.Declaration]] = field(default_factory=list)
    # The declarations of functions and items, as text. A cell that uses one cannot be parsed without them.
    named: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # The decimal mark, where the tool that the table is for knows only one.
    decimal: str | None = None


@dataclass(frozen=True)
class RowRule:
    """A row as a rule. It may conclude nothing, where it says that its attributes have no value."""

    number: int
    place: str
    rule: ast.Rule
    # The attributes that it sets to null, folded.
    nulls: frozenset[str] = frozenset()
    # Its tests are all empty or dashes, with no word such as DEFAULT or ALWAYS.
    is_blank: bool = False

    @property
    def concluded(self) -> set[str]:
        return {fold(each.attribute.name) for each in self.rule.conclusions}

    @property
    def updated(self) -> set[str]:
        """The attributes whose new value the row works out from their old one."""
        return {
            name
            for each in self.rule.conclusions
            if (name := fold(each.attribute.name)) in read_by(each.value)
        }


def read_by(node: ast.Node) -> set[str]:
    """The folded names of the attributes in it."""
    return {fold(each.name) for each in ast.walk(node) if isinstance(each, ast.Attribute)}


@dataclass
class Decision:
    """A table whose cells are read."""

    number: int
    row_rules: list[RowRule]
    policy: Policy
    declarations: list[tuple[int, ast.Declaration]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    # What it concludes where no row matches.
    default: tuple[ast.Conclusion, ...] = ()
