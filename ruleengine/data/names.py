"""Finding a column by the name that a user gives it."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from ruleengine.language.diagnostics import RuleError, did_you_mean
from ruleengine.language.messages import join_messages, msg
from ruleengine.language.values import fold

_NAMES_LISTED = 20


def find_column(names: Sequence[str], wanted: str) -> str:
    """The column spelled `wanted`, or else the one that differs from it only in case or accents."""
    if wanted in names:
        return wanted
    alike = [name for name in names if fold(name) == fold(wanted)]
    if len(alike) > 1:
        raise RuleError(
            msg(
                "{wanted} could be the column {alike}", wanted=wanted, alike=join_messages(msg(" or "), alike)
            ),
            hint=msg("rename one of them"),
        )
    if not alike:
        listed = ", ".join(names[:_NAMES_LISTED]) + (", …" if len(names) > _NAMES_LISTED else "")
        raise RuleError(
            msg("there is no column {wanted}", wanted=wanted),
            hint=did_you_mean(wanted, names) or msg("the columns are {listed}", listed=listed),
        )
    return alike[0]


def check_names(names: Sequence[str], place: str | None = None) -> None:
    seen = set()
    for name in names:
        if name in seen:
            raise RuleError(
                msg("two columns are named {name}", name=name), place=place, hint=msg("rename one of them")
            )
        if name.startswith("^") and name.endswith("$"):
            # Polars takes such a name for a pattern.
            raise RuleError(
                msg("a column cannot be named {name}", name=name),
                place=place,
                hint=msg("drop the ^ or the $"),
            )
        seen.add(name)


def free_name(wanted: str, taken: Collection[str]) -> str:
    """`wanted`, with a number after it if it is taken."""
    name, number = wanted, 1
    while name in taken:
        number += 1
        name = f"{wanted}_{number}"
    return name
