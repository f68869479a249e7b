"""Finding a column by the name that a user gives it."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from ruleengine.language.diagnostics import RuleError, did_you_mean
from ruleengine.language.values import fold

_NAMES_LISTED = 20


def find_column(names: Sequence[str], wanted: str) -> str:
    """The column spelled `wanted`, or else the one that differs from it only in case or accents."""
    if wanted in names:
        return wanted
    alike = [name for name in names if fold(name) == fold(wanted)]
    if len(alike) > 1:
        raise RuleError(f"{wanted} could be the column {' or '.join(alike)}", hint="rename one of them")
    if not alike:
        listed = ", ".join(names[:_NAMES_LISTED]) + (", …" if len(names) > _NAMES_LISTED else "")
        raise RuleError(
            f"there is no column {wanted}", hint=did_you_mean(wanted, names) or f"the columns are {listed}"
        )
    return alike[0]


def check_names(names: Sequence[str], place: str | None = None) -> None:
    seen = set()
    for name in names:
        if name in seen:
            raise RuleError(f"two columns are named {name}", place=place, hint="rename one of them")
        if name.startswith("^") and name.endswith("$"):
            # Polars takes such a name for a pattern.
            raise RuleError(f"a column cannot be named {name}", place=place, hint="drop the ^ or the $")
        seen.add(name)


def free_name(wanted: str, taken: Collection[str]) -> str:
    """`wanted`, with a number after it if it is taken."""
    name, number = wanted, 1
    while name in taken:
        number += 1
        name = f"{wanted}_{number}"
    return name
