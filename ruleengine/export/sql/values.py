"""The forms that a value takes in SQL: in a step, in a list, and in the result."""

from __future__ import annotations

from ruleengine.data.cells import cell_text
from ruleengine.export.faults import Inexpressible
from ruleengine.export.sql.databases import SQLite
from ruleengine.export.sql.dialects import Dialect
from ruleengine.language.messages import msg
from ruleengine.language.values import Kind, shown


def literal(dialect: Dialect, value: object, kind: Kind | None, beside_double: bool = False) -> str:
    """Among mixed kinds, every value is text."""
    if value is None:
        return typed(dialect, "NULL", kind)
    if isinstance(value, str):
        return dialect.text(value)
    if kind is None:
        return dialect.text(cell_text(shown(None, value)))
    if not isinstance(value, float):
        return "TRUE" if value else "FALSE"
    number = dialect.number(value, beside_double)
    return f"{number} /* {shown(kind, value)} */" if kind is not Kind.NUMBER else number


def typed(dialect: Dialect, value: str, kind: Kind | None) -> str:
    if kind is Kind.BOOLEAN:
        return f"CAST({value} AS BOOLEAN)"
    return dialect("as_text" if kind in (Kind.TEXT, None) else "as_number", value)


def outward(dialect: Dialect, value: str, kind: Kind | None) -> str:
    """A value as the query returns it, alone or in a list."""
    return dialect(f"write_{kind}", value) if kind in (Kind.DATE, Kind.DATETIME, Kind.TIME) else value


def as_text(dialect: Dialect, value: str, kind: Kind | None) -> str:
    """A column's value as the engine spells it in a column of mixed kinds."""
    if kind is Kind.BOOLEAN:
        return f"CASE WHEN {value} THEN 'true' WHEN NOT {value} THEN 'false' END"
    if kind is Kind.NUMBER:
        is_whole = f"ABS({value}) < 9e15 AND {value} = {dialect('floor', value)}"
        whole = dialect("as_text", dialect("as_whole", value))
        return f"CASE WHEN {is_whole} THEN {whole} ELSE {dialect('digits', value)} END"
    return value if kind is Kind.TEXT else dialect("as_text", outward(dialect, value, kind))


def as_item(dialect: Dialect, value: str, kind: Kind | None) -> str:
    """A value as `Dialect.distinct` takes it: in SQLite, as JSON text."""
    if not isinstance(dialect, SQLite):
        return outward(dialect, typed(dialect, value, kind), kind)
    if kind in (Kind.NUMBER, Kind.BOOLEAN):
        return as_text(dialect, value, kind)
    return f"NULLIF(JSON_QUOTE({outward(dialect, value, kind)}), 'null')"


def no_items(dialect: Dialect, kind: Kind | None) -> str:
    return dialect("no_items", as_item(dialect, "NULL", kind))


def from_item(dialect: Dialect, item: str, kind: Kind | None) -> str:
    if kind in (Kind.TIME, Kind.DATETIME):
        raise Inexpressible(msg("tests a list of times"))
    return dialect("read_date", item) if kind is Kind.DATE else item
