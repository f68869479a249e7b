"""Settles each attribute in SQL: its rules' choice, what is given for it, and its updates."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace

from ruleengine.export.faults import ExportError, inexpressible
from ruleengine.export.sql.cells import Cell, as_text, constant_text, outward, typed
from ruleengine.export.sql.conditions import Conditions
from ruleengine.export.sql.dialects import Unwritable, joined
from ruleengine.export.sql.inputs import Inputs
from ruleengine.export.sql.query import Query, case, comment
from ruleengine.export.sql.source import Source
from ruleengine.export.sql.strategies import Arm, Chooser
from ruleengine.export.sql.terms import Term, write
from ruleengine.export.sql.text import Texts
from ruleengine.language.printer import print_conclusion
from ruleengine.language.values import Kind
from ruleengine.plan import model
from ruleengine.plan.model import Attribute, Branch, Constant, Empty, Given, Plan, Step

_FAULTS_IN_A_COLUMN = 100
# Columns are worked out for every row, so beyond this many the arithmetic stays under its rule's condition.
_MOST_VALUES_APART = 30


class Attributes:
    """`raw` has the column of each slot that the table may give."""

    def __init__(self, plan: Plan, query: Query, raw: Mapping[int, str], source: Source) -> None:
        self._plan, self._query, self._dialect, self._raw = plan, query, query.dialect, raw
        self._texts = _texts_for(plan, query, raw)
        self._inputs = Inputs(query, self._texts, source)
        self._source, self._read = source, dict[int, str]()
        self._conditions = Conditions(query, self._texts, plan.slots)
        self._cells = self._conditions.cells
        self._has_snapshots = len(plan.slots) > len(plan.by_name)
        self._faults: list[str] = []
        self._copies: dict[tuple[str, int], str] = {}

    def conclusions(self) -> dict[str, str]:
        """What the query returns for each concluded attribute."""
        for attribute in self._plan.attributes:
            if attribute.given is Given.INPUT and (attribute.read or attribute.required):
                with self._naming(attribute):
                    self._cells[attribute.slot] = self._input(attribute)
        concluded = {}
        for step in self._plan.steps:
            assert isinstance(step, Step)
            attribute = step.attribute
            with self._naming(attribute):
                self._dialect.identifier(attribute.name)
                value = self._settle(step)
            concluded[attribute.name] = value if attribute.is_list else self._outward(attribute, value)
        if not self._faults:
            return concluded
        valid = self._validity()
        return {name: f"CASE WHEN {valid} THEN {value} END" for name, value in concluded.items()}

    def _outward(self, attribute: Attribute, value: str) -> str:
        """A copy of unknown kind is the cell itself, whatever its type."""
        slots = [slot for slot in self._source.copied.get(attribute.slot, ()) if slot in self._read]
        # In PostgreSQL an absent column is text, which does not mix with other types.
        if not slots or (
            not self._dialect.joins_absent_columns and self._source.optional.intersection(slots)
        ):
            return outward(self._dialect, value, attribute.kind)
        return f"CASE {value} {' '.join(f'WHEN {self._read[slot]} THEN {self._raw[slot]}' for slot in slots)} END"

    def _validity(self) -> str:
        faults, size = self._faults, _FAULTS_IN_A_COLUMN
        while True:
            groups = [faults[start : start + size] for start in range(0, len(faults), size)]
            valid = [
                self._query.add("valid", case((f"WHEN {f} THEN FALSE" for f in own), "TRUE"))
                for own in groups
            ]
            if len(valid) == 1:
                return valid[0]
            faults = [f"NOT {each}" for each in valid]

    @contextmanager
    def _naming(self, attribute: Attribute) -> Iterator[None]:
        try:
            yield
        except Unwritable as fault:
            raise unwritable(self._plan, attribute, self._dialect.title, fault) from None

    def _column(self, attribute: Attribute, about: str, text: str) -> str:
        return self._query.add(f"{attribute.name} {about}", text)

    def _given(self, attribute: Attribute) -> tuple[Cell | None, list[str]]:
        if attribute.slot not in self._raw:
            return None, []
        cell, faults = self._inputs.read(attribute, self._raw[attribute.slot])
        if not attribute.is_list:
            self._read[attribute.slot] = cell.value
        if self._plan.basket and not attribute.is_list:
            cell = replace(
                cell, value=self._query.add(attribute.name, f"NULLIF({cell.value}, FALSE)", late=True)
            )
        return cell, faults

    def _input(self, attribute: Attribute) -> Cell:
        cell, faults = self._given(attribute)
        assert cell is not None
        self._faults += faults
        return self._filled(attribute, cell)

    def _filled(self, attribute: Attribute, cell: Cell) -> Cell:
        """With false for no value, where the attribute reads so."""
        if attribute.empty is not Empty.FALSE:
            return cell
        value = f"COALESCE({cell.value}, FALSE)"
        value = f"CASE WHEN NOT ({cell.undecided}) THEN {value} END" if cell.undecided else value
        return replace(cell, value=self._query.short(attribute.name, value), total=True)

    def _arm(self, branch: Branch, apart: bool = False) -> Arm:
        """With `apart`, a value that takes arithmetic gets a column of its own."""
        try:
            holds, exact = self._conditions.forms(branch.condition)
            value = self._value(branch)
        except Unwritable as fault:
            raise inexpressible(self._dialect.title, branch, str(fault)) from None
        remark = branch.name
        if model.operands(branch.value):
            remark += f": {print_conclusion(branch.conclusion, self._plan.rules.language)}"
            if apart:
                value = self._column(
                    self._plan.slots[branch.slot], f"by {branch.name}", f"{comment(remark)}\n    {value}"
                )
        constant = isinstance(branch.value, Constant)
        doubtful = any(
            self._cells[slot].doubt for slot in self._tested(branch)
        ) or self._conditions.may_doubt(branch.condition)
        return Arm(branch, holds, exact, doubtful, value, constant, remark)

    def _tested(self, branch: Branch) -> tuple[int, ...]:
        plain = isinstance(branch.value, Constant) and not self._has_snapshots
        return branch.reads if plain else model.slots_in(branch.condition)

    def _value(self, branch: Branch) -> str:
        attribute, dialect = self._plan.slots[branch.slot], self._dialect
        if attribute.kind is None and isinstance(branch.value, Constant):
            return dialect.text(constant_text(branch.value.value, branch.kind))
        value = self._conditions.value(branch.value, branch.kind)
        if isinstance(branch.value, model.Read) and branch.kind is Kind.TEXT:
            if (value, branch.slot) not in self._copies:
                key = self._cells[branch.value.slot].key or self._texts.key_of(value)
                spelled = self._texts.spelled(value, key, attribute.vocabulary)
                self._copies[value, branch.slot] = self._column(attribute, "copied", spelled)
            return self._copies[value, branch.slot]
        if attribute.kind is None:
            query = self._query if dialect.arithmetic_in_columns else None
            return write(
                Term(as_text(dialect, "{0}", branch.kind), Term.of(typed(dialect, value, branch.kind))),
                dialect,
                query,
            )
        return value

    def _sure(self, arms: list[Arm]) -> str | None:
        """A test for the usual rows, where nothing that the rules read is in doubt."""
        if len(arms) < 4 or not all(
            a.constant and not self._conditions.may_doubt(a.branch.condition) for a in arms
        ):
            return None
        read = dict.fromkeys(slot for arm in arms for slot in self._tested(arm.branch))
        doubts = [doubt for slot in read if (doubt := self._cells[slot].doubt)]
        return f"NOT ({joined(' OR ', doubts)})" if doubts else None

    def _settle(self, step: Step) -> str:
        """Gives the concluded value, which is null where a given one stands."""
        attribute = step.attribute
        branches = step.ordinary + step.defaults[:1]
        computed = sum(bool(model.operands(branch.value)) for branch in branches)
        apart = computed <= _MOST_VALUES_APART and any(branch.source.condition for branch in branches)
        arms = [self._arm(branch, apart) for branch in branches]
        chooser = Chooser(self._query, self._conditions.primitives, attribute, arms, self._sure(arms))
        choice = chooser.choose(step.strategy)
        given, faults = self._given(attribute)
        value, undecided, clash = choice.value, choice.blocked, choice.fault
        concluded = self._column(attribute, "concluded", value)
        pending = attribute.empty is Empty.PENDING
        if given:
            # A list that is given may be empty.
            absent = f"{self._raw[attribute.slot] if attribute.is_list else given.value} IS NULL"
            undecided = undecided and f"({undecided} AND {absent})"
            if attribute.given is Given.STANDS:
                concluded = self._column(attribute, "concluded", f"CASE WHEN {absent} THEN {concluded} END")
                value = f"CASE WHEN {absent} THEN {value} ELSE {given.value} END"
                clash = clash and f"{clash} AND {absent}"
            else:
                value = f"COALESCE({value}, {given.value})"
            value = self._query.short(attribute.name, value)
        words = None
        if not given and attribute.kind is Kind.TEXT and all(arm.constant for arm in arms):
            words = tuple(
                dict.fromkeys(
                    str(arm.branch.value.value) for arm in arms if isinstance(arm.branch.value, Constant)
                )
            )
        cell = Cell(value, pending, undecided, words=words)
        if attribute.is_list and pending and given:
            cell = replace(cell, empty_list=f"{self._raw[attribute.slot]} IS NOT NULL")
        self._cells[attribute.slot] = self._filled(attribute, cell)
        if step.updates:
            concluded = self._update(step, concluded)
        if given and attribute.given is Given.CHECKED:
            faults.append(f"{choice.value} IS NOT NULL AND {self._differs(attribute, given)}")
        faults += [clash] if clash else []
        if faults:
            self._faults.append(self._column(attribute, "invalid", joined(" OR ", faults)))
        return concluded

    def _differs(self, attribute: Attribute, given: Cell) -> str:
        final = self._cells[attribute.slot].value
        if not attribute.is_list:
            return f"{given.value} <> {final}"
        lacks = (
            self._dialect("any", first, f"({self._dialect('has', second, 'item')}) IS NOT TRUE")
            for first, second in ((given.value, final), (final, given.value))
        )
        return f"{self._raw[attribute.slot]} IS NOT NULL AND ({' OR '.join(lacks)})"

    def _update(self, step: Step, concluded: str) -> str:
        attribute, start = step.attribute, self._cells[step.attribute.slot]
        touched = "FALSE"
        for branch in step.updates:
            before = self._cells[attribute.slot]
            if branch.snapshot is not None:
                self._cells[branch.snapshot] = before
            arm = self._arm(branch)
            # A value that reads the attribute is null by itself once that is undecided.
            free = not before.undecided or attribute.slot in model.slots_in(branch.value)
            applies = arm.holds if free else f"{arm.holds} AND NOT ({before.undecided})"
            arms = [arm.when(arm.value, applies), f"WHEN NOT ({arm.exact}) THEN {before.value}"]
            value = self._column(attribute, "", typed(self._dialect, case(arms), attribute.kind))
            # Once an update holds or is in doubt, the attribute has a value or is undecided.
            touched = self._column(
                attribute, "updated", f"{touched} OR ({arm.exact}) IS NOT FALSE".removeprefix("FALSE OR ")
            )
            was = f"({touched} OR {start.undecided})" if start.undecided else touched
            self._cells[attribute.slot] = Cell(
                value, start.pending, f"({value} IS NULL AND {was})", total=start.total
            )
        return self._column(attribute, "concluded", f"CASE WHEN {touched} THEN {value} ELSE {concluded} END")


def unwritable(plan: Plan, attribute: Attribute, title: str, fault: Unwritable) -> Exception:
    """Names the first rule that concludes or reads the attribute."""
    branches = (branch for step in plan.steps for branch in step.branches)
    for branch in branches:
        if attribute.slot == branch.slot or attribute.slot in branch.reads:
            return inexpressible(title, branch, str(fault))
    return ExportError(
        f"a declaration {fault}, which {title} cannot express",
        place=attribute.place,
        hint="export to python instead",
    )


def _texts_for(plan: Plan, query: Query, raw: Mapping[int, str]) -> Texts:
    words: list[str] = []
    respelled, any_word = set(raw), False
    for branch in (branch for step in plan.steps for branch in step.branches):
        if isinstance(branch.value, model.Read):
            respelled.update((branch.slot, branch.value.slot))
        for test in model.tests_in(branch.condition):
            if isinstance(test, model.Contains):
                words.append(test.written)
                respelled.add(test.slot)
            elif isinstance(test, model.Compare) and test.kind is Kind.TEXT:
                any_word = True
                respelled.update(model.slots_in(test))
    words += (word for slot in sorted(respelled) for word in plan.slots[slot].vocabulary)
    return Texts(query, words, any_word)
