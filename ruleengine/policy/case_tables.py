"""Test cases from a table: a row for each, with the expected values in the columns that the rules conclude."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from ruleengine.batch.columns import ERROR, FIRED
from ruleengine.check.cases import Case
from ruleengine.data.cells import cell_text
from ruleengine.data.options import ReadOptions, RuleKinds
from ruleengine.data.read import open_reader, refuse_faults
from ruleengine.data.source import Origin
from ruleengine.engine.engine import Engine
from ruleengine.engine.keys import is_slip, match_keys
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.values import Kind, fold
from ruleengine.plan.model import Given

ANYTHING = "*"
_GIVEN, _EXPECTED = ("_given", "_dado"), ("_expected", "_esperado")
_NAMES = ("name", "nombre", "case", "caso")


@dataclass
class _Columns:
    """The attribute of each column that is given, and of each that is expected."""

    given: dict[str, str] = field(default_factory=dict)
    expected: dict[str, str] = field(default_factory=dict)
    label: str | None = None


def read_case_table(engine: Engine, origin: Origin, reading: ReadOptions) -> list[Case]:
    def kinds(names: list[str]) -> RuleKinds:
        columns, found = _columns(engine, names), {}
        for column, name in (columns.given | columns.expected).items():
            attribute = engine.plan.find(name)
            is_text = attribute and not attribute.open_kind and not attribute.numeric
            # Numbers and dates stay text, with their marks settled, since a case may expect a bad one to be refused.
            found[column] = Kind.TEXT if is_text else None
        return RuleKinds(found, dict.fromkeys(found, str))

    reader = open_reader(origin, reading, kinds)
    document, cases = reader.document, []
    columns = _columns(engine, document.schema.names())
    if not columns.expected and not {FIRED, ERROR}.intersection(document.schema):
        names = ", ".join(attribute.name for attribute in engine.plan.concluded[:10])
        raise RuleError(
            "no column holds expected values",
            place=document.name,
            hint=f"add a column for something that the rules conclude: {names}",
        )
    for chunk in document.chunks():
        values = reader.convert(chunk)
        refuse_faults(document, values)
        rows = chunk.cells.with_columns(values.cells.get_columns()).iter_rows(named=True)
        for position, row in zip(chunk.positions, rows, strict=True):
            case = _case(columns, row, f"{document.unit} {position}")
            if not (case.expected or case.fired or case.error):
                raise RuleError("this case expects nothing", place=document.place(position))
            cases.append(case)
    if not cases:
        raise RuleError("it holds no test case", place=document.name)
    return cases


def _case(columns: _Columns, row: dict[str, Any], place: str) -> Case:
    label = cell_text(row[columns.label]).strip() if columns.label else ""
    expected = {name: row[column] for column, name in columns.expected.items()}
    return Case(
        f"{label} ({place})" if label else place,
        {name: row[column] for column, name in columns.given.items()},
        {name: value for name, value in expected.items() if cell_text(value).strip() != ANYTHING},
        fired=[name.strip() for name in cell_text(row.get(FIRED)).split(";") if name.strip()],
        error=cell_text(row.get(ERROR)).strip() or None,
    )


def _columns(engine: Engine, names: list[str]) -> _Columns:
    plan, columns, unread = engine.plan, _Columns(), []

    def stem(column: str, endings: tuple[str, ...]) -> str | None:
        start, mark, ending = column.rpartition("_")
        attribute = plan.find(start) if fold(mark + ending) in endings and not plan.find(column) else None
        return attribute.name if attribute else None

    given_apart = {stem(column, _GIVEN) for column in names}
    for column in names:
        attribute = plan.find(column)
        if name := stem(column, _EXPECTED):
            columns.expected[column] = name
        elif name := stem(column, _GIVEN):
            columns.given[column] = name
        elif attribute is None:
            unread.append(column)
        elif attribute.given is Given.INPUT or (
            attribute.given is Given.STANDS and attribute.name not in given_apart
        ):
            columns.given[column] = column
        else:
            columns.expected[column] = attribute.name
    for attribute in plan.concluded:
        slips = [column for column in unread if is_slip(fold(attribute.name), fold(column))]
        if slips and attribute.name not in columns.expected.values():
            raise RuleError(f"no rule concludes {slips[0]}", hint=f"did you mean {attribute.name}?")
    # This refuses a mistyped input.
    match_keys(plan, [*columns.given.values(), *unread])
    columns.given |= {column: column for column in unread if _is_read_inside(engine, column)}
    labels = [column for column in unread if not column.startswith("_") and column not in columns.given]
    columns.label = min(labels, key=lambda column: fold(column) not in _NAMES, default=None)
    return columns


def _is_read_inside(engine: Engine, column: str) -> bool:
    return any(fold(attribute.name).startswith(f"{fold(column)}.") for attribute in engine.plan.inputs)
