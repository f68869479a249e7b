"""What a slot holds in SQL, and the forms that a value takes there."""

from __future__ import annotations

from dataclasses import dataclass

from ruleengine.data.cells import cell_text
from ruleengine.export.sql.databases import SQLite
from ruleengine.export.sql.dialects import Dialect
from ruleengine.language.values import Kind, from_days, shown
from ruleengine.plan.model import Scalar


@dataclass(frozen=True)
class Cell:
    """`value` is a column, null if there is no value or the list is empty. Dates are days, as doubles.

    A null value is undecided where that test holds; otherwise it is pending or simply absent.
    """

    value: str
    pending: bool
    undecided: str | None = None
    # For given text: the columns that hold it as typed, but trimmed, and folded. Tests need no more.
    typed: str | None = None
    key: str | None = None
    # For concluded text: all that it can be, if that is known.
    words: tuple[str, ...] | None = None
    # It has a value unless it is undecided.
    total: bool = False
    # For a list that is pending unless it is given: a test for rows that give it, though it may be empty.
    empty_list: str | None = None

    @property
    def tested(self) -> str:
        """A column that is null just where the value is."""
        return self.typed or self.value

    @property
    def doubt(self) -> str | None:
        """A test of whether tests on it are in doubt, unless they never are."""
        if self.total and not self.undecided:
            return None
        if self.empty_list:
            return f"({self.value} IS NULL AND NOT {self.empty_list})"
        return f"{self.tested} IS NULL" if self.pending or self.total else self.undecided

    @property
    def present(self) -> str | None:
        """A test that fails where it is absent, unless it never is."""
        if self.pending or self.total:
            return None
        return (
            f"({self.tested} IS NOT NULL OR {self.undecided})"
            if self.undecided
            else f"{self.tested} IS NOT NULL"
        )


def literal(dialect: Dialect, value: Scalar, kind: Kind | None, beside_double: bool = False) -> str:
    if isinstance(value, str):
        return dialect.text(value)
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    number = dialect.number(value, beside_double)
    return f"{number} /* {from_days(value)} */" if kind is Kind.DATE else number


def typed(dialect: Dialect, value: str, kind: Kind | None) -> str:
    """With the type of its slot, which a database cannot always tell from literals and nulls."""
    if kind is Kind.BOOLEAN:
        return value
    return dialect("as_number" if kind in (Kind.NUMBER, Kind.DATE) else "as_text", value)


def outward(dialect: Dialect, value: str, kind: Kind | None) -> str:
    """A slot's value as the query returns it, alone or in a list."""
    return dialect("write_date", value) if kind is Kind.DATE else value


def constant_text(value: Scalar, kind: Kind) -> str:
    return cell_text(shown(kind, value))


def as_text(dialect: Dialect, value: str, kind: Kind | None) -> str:
    """A column's value as the engine spells it in a column of mixed kinds."""
    if kind is Kind.BOOLEAN:
        return f"CASE WHEN {value} THEN 'true' WHEN NOT {value} THEN 'false' END"
    if kind is Kind.NUMBER:
        whole = dialect("as_text", dialect("as_whole", value))
        # SQLite's cast keeps only 15 digits.
        exact = (
            f"NULLIF(QUOTE({value}), 'NULL')" if isinstance(dialect, SQLite) else dialect("as_text", value)
        )
        return f"CASE WHEN ABS({value}) < 9e15 AND {value} = {dialect('floor', value)} THEN {whole} ELSE {exact} END"
    return dialect("as_text", outward(dialect, value, kind)) if kind is Kind.DATE else value


def as_item(dialect: Dialect, value: str, kind: Kind | None) -> str:
    """A value as `Dialect.distinct` takes it: in SQLite, as JSON text."""
    if not isinstance(dialect, SQLite):
        return outward(dialect, typed(dialect, value, kind), kind)
    if kind in (Kind.NUMBER, Kind.BOOLEAN):
        return as_text(dialect, value, kind)
    return f"NULLIF(JSON_QUOTE({outward(dialect, value, kind)}), 'null')"
