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
from ruleengine.engine.keys import is_slip
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.language.values import Kind, fold
from ruleengine.plan.model import Given, ItemList, Plan

ANYTHING = "*"
_GIVEN, _EXPECTED = ("_given", "_dado"), ("_expected", "_esperado")
_NAMES = ("name", "nombre", "case", "caso")


@dataclass
class _Columns:
    """The attribute of each column that is given, and of each that is expected."""

    given: dict[str, str] = field(default_factory=dict)
    expected: dict[str, str] = field(default_factory=dict)
    label: str | None = None
    # The columns of objects, and of lists with those lists.
    nested: dict[str, ItemList | None] = field(default_factory=dict)


def read_case_table(engine: Engine, origin: Origin, reading: ReadOptions) -> list[Case]:
    def kinds(names: list[str]) -> RuleKinds:
        columns, found = _columns(engine, names), {}
        for column, name in (columns.given | columns.expected).items():
            attribute = engine.plan.find(name)
            is_text = attribute and not attribute.open_kind and not attribute.numeric
            # Numbers and dates stay text, with their marks settled, since a case may expect a bad one to be refused.
            found[column] = Kind.TEXT if is_text else None
        own = RuleKinds(found, dict.fromkeys(found, str))
        own.nested = {column: {} for column in columns.nested}
        return own

    reader = open_reader(origin, reading, kinds)
    document, cases = reader.document, []
    columns = _columns(engine, document.schema.names())
    if not (columns.expected or any(columns.nested.values())) and not {FIRED, ERROR}.intersection(
        document.schema
    ):
        names = ", ".join(attribute.name for attribute in engine.plan.concluded[:10])
        raise RuleError(
            msg("no column holds expected values"),
            place=document.name,
            hint=msg("add a column for something that the rules conclude: {names}", names=names),
        )
    for chunk in document.chunks():
        values = reader.convert(chunk)
        refuse_faults(document, values)
        rows = chunk.cells.with_columns(values.cells.get_columns()).iter_rows(named=True)
        for position, row in zip(chunk.positions, rows, strict=True):
            case = _case(engine.plan, columns, row, f"{document.unit} {position}")
            if not (case.expected or case.fired or case.error):
                raise RuleError(msg("this case expects nothing"), place=document.place(position))
            cases.append(case)
    if not cases:
        raise RuleError(msg("it holds no test case"), place=document.name)
    return cases


def _case(plan: Plan, columns: _Columns, row: dict[str, Any], place: str) -> Case:
    label = cell_text(row[columns.label]).strip() if columns.label else ""
    expected = {name: row[column] for column, name in columns.expected.items()}
    given = {name: row[column] for column, name in columns.given.items()}
    for column, items in columns.nested.items():
        if items and column in columns.given:
            given[columns.given[column]], inside = _split_items(plan, items, row[column])
            expected = ({items.attribute.name: inside} if inside else {}) | expected
    return Case(
        msg("{label} ({place})", label=label, place=place) if label else place,
        given,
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
            raise RuleError(
                msg("no rule concludes {name}", name=slips[0]),
                hint=msg("did you mean {attribute}?", attribute=attribute.name),
            )
    # This refuses a mistyped input.
    read = engine.column_kinds([*columns.given.values(), *unread])
    columns.nested = {column: None for column in unread if column in read.nested}
    columns.given |= {column: column for column in columns.nested}
    for column, name in (columns.given | columns.expected).items():
        if (found := plan.find(name)) and found.items:
            columns.nested[column] = found.items
    labels = [column for column in unread if not column.startswith("_") and column not in columns.given]
    columns.label = min(labels, key=lambda column: fold(column) not in _NAMES, default=None)
    return columns


def _split_items(plan: Plan, items: ItemList, cell: Any) -> tuple[Any, Any]:
    """What a list gives, and what it expects: an item holds both, as in the result of a run."""
    if not (isinstance(cell, list) and all(isinstance(item, dict) for item in cell)):
        return cell, None
    givens, expectations = [], []
    for item in cell:
        given, expected = {}, dict[str, Any]()
        for key, value in item.items():
            start, mark, ending = key.rpartition("_")
            found = plan.find(f"{items.names[0].name}.{key}")
            if not found:
                given[start if fold(mark + ending) in _GIVEN else key] = value
            elif found.items and found.items.is_given:
                given[key], inner = _split_items(plan, found.items, value)
                expected |= {key: inner} if inner else {}
            elif found.given is Given.INPUT or (
                found.given is Given.STANDS and not any(key + each in item for each in _GIVEN)
            ):
                given[key] = value
            elif value != ANYTHING:
                expected[key] = value
        givens.append(given)
        expectations.append(expected)
    return givens, expectations if any(expectations) else None
