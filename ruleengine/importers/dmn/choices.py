"""Values that depend on tests."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ruleengine.importers.conditions import Test, both, either
from ruleengine.importers.dmn.draft import Draft
from ruleengine.importers.dmn.logic import Compatible, simplified
from ruleengine.importers.dmn.values import (
    Arm,
    Choice,
    Formula,
    Listed,
    Logic,
    Part,
    Record,
    Value,
    constant,
    described,
    misplaced,
)
from ruleengine.language import ast
from ruleengine.language.messages import msg
from ruleengine.language.values import Kind

_TRUE, _FALSE = Formula(ast.Boolean(True), Kind.BOOLEAN), Formula(ast.Boolean(False), Kind.BOOLEAN)


def choose(draft: Draft, given: Iterable[Arm]) -> Value:
    """The value of the first arm that holds. Of contexts it is chosen field by field, and of lists part by part."""
    arms: list[Arm] = []
    for arm in given:
        arms += [arm] * (arm.test is not False)
        if arm.test is True:
            break
    draft.spend(len(arms))
    values = [arm.value for arm in arms if arm.value is not None]
    if not values or arms[0].test is True:
        return arms[0].value if values else None
    shaped = next((each for each in values if isinstance(each, Record | Listed)), None)
    for value in values:
        if not isinstance(value, type(shaped) if shaped else Formula | Logic | Choice):
            raise misplaced(value, described(shaped) if shaped else msg("a single value"))
    if isinstance(shaped, Listed):
        return _chosen_list(draft, arms)
    if isinstance(shaped, Record):
        records = [arm.value if isinstance(arm.value, Record) else Record({}) for arm in arms]
        pairs = list(zip(arms, records, strict=True))
        fields = {
            name: choose(draft, (arm._replace(value=record.fields.get(name)) for arm, record in pairs))
            for name in dict.fromkeys(name for record in records for name in record.fields)
        }
        return Record(fields, arms[-1].test is True and all(record.certain for record in records))
    if len(arms) == 2 and arms[1].test is True and not arms[0].because:
        first, second = (constant(arm.value) for arm in arms)
        if isinstance(first, bool) and second is (not first):
            sides = arms[0].test, draft.fails(arms[0].test)
            return Logic(sides[not first], sides[first], total=True)
    return Choice(tuple(arms))


def _chosen_list(draft: Draft, arms: list[Arm]) -> Listed:
    parts: list[Part] = []
    present: list[Test] = []
    compatible = Compatible([arm.test for arm in arms], draft.decision)
    for row, (test, value, _) in enumerate(arms):
        if isinstance(value, Listed):
            beaten = [draft.fails(arms[other].test) for other in compatible.among(row, (1 << row) - 1)]
            draft.spend(len(beaten) * (1 + len(value.parts)))
            wins = both(test, *beaten)
            parts += (part._replace(where=both(wins, part.where)) for part in value.parts)
            present.append(both(wins, value.present))
    never_null = all(isinstance(arm.value, Listed) and arm.value.present is True for arm in arms)
    return Listed(tuple(parts), (never_null and arms[-1].test is True) or either(*present))


def flattened(draft: Draft, value: Value, under: Test = True, because: str | None = None) -> Iterator[Arm]:
    """Arms of formulas and nulls alone, of which one holds wherever `under` does."""
    draft.spend()
    if isinstance(value, Logic):
        false = Arm(True if value.total else value.false, _FALSE)
        value = Choice((Arm(value.true, _TRUE), false))
    if isinstance(value, Choice):
        for arm in value.arms:
            if (test := both(under, arm.test)) is not False:
                yield from flattened(draft, arm.value, test, arm.because or because)
            if arm.test is True:
                return
        yield Arm(under, None)
    elif value is None or isinstance(value, Formula):
        yield Arm(under, value, because)
    else:
        raise misplaced(value, msg("a single value"))


def outcomes(draft: Draft, value: Value) -> list[tuple[Test, Formula, str | None]]:
    """Conditions and formulas, the first that holds to win. None holds where the value is null."""
    arms = list(flattened(draft, value))
    compatible = Compatible([arm.test for arm in arms], draft.decision)
    found: list[tuple[Test, Formula, str | None]] = []
    # An arm that may hold and yet give null must keep the later ones from giving a value.
    not_null_by: dict[int, Test] = {}
    blocking = 0
    for row, (test, formula, because) in enumerate(arms):
        present = isinstance(formula, Formula) and formula.present
        if isinstance(formula, Formula):
            guards = [not_null_by[other] for other in compatible.among(row, blocking)]
            draft.spend(len(guards))
            if (condition := simplified(both(test, present, *guards))) is not False:
                found.append((condition, formula, because))
        if present is not True and simplified(both(test, draft.fails(present))) is not False:
            not_null_by[row] = either(draft.fails(test), present)
            blocking |= 1 << row
    return found
