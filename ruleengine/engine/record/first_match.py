"""The search for the first condition that holds: by a switch on one value, by masks, or one by one."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

from ruleengine.core import make, nodes
from ruleengine.core.nodes import FALSE, TRUE, Condition, Value
from ruleengine.engine.record.expressions import null_source
from ruleengine.engine.record.module import bare
from ruleengine.engine.record.survivors import masked, survivors
from ruleengine.engine.record.writer import Writer

# Python nests each `elif` in the one before, and limits nesting.
_MOST_IN_A_CHAIN = 100
FEWEST_WORTH_A_SWITCH, _MOST_IN_A_SWITCH, _MOST_IN_A_CASE = 12, 300, 16

# Conditions by their places, in order.
Candidates = dict[int, Condition]


def _wanted(condition: Condition) -> dict[Value, nodes.Among]:
    """The values that must be among some constants for the condition to hold."""
    parts = condition.parts if isinstance(condition, nodes.All) else (condition,)
    return {
        part.subject: part
        for part in parts
        if isinstance(part, nodes.Among) and not part.negated and isinstance(part.subject, nodes.Read)
    }


def _cases(candidates: Candidates) -> tuple[Value, dict[Any, Candidates]] | None:
    """A value that nearly all test, and for each constant what is then left to try; for None, with any other."""
    if not FEWEST_WORTH_A_SWITCH <= len(candidates) <= _MOST_IN_A_SWITCH:
        return None
    wanted = {place: _wanted(condition) for place, condition in candidates.items()}
    for subject, count in Counter(value for own in wanted.values() for value in own).most_common(1):
        constants = [each for own in wanted.values() if subject in own for each in own[subject].values]
        cases: dict[Any, Candidates] = {constant: {} for constant in (*constants, None)}
        if len(constants) + (len(candidates) - count) * len(cases) > 3 * len(candidates):
            return None
        for place, condition in candidates.items():
            if test := wanted[place].get(subject):
                parts = condition.parts if isinstance(condition, nodes.All) else ()
                condition = make.all_of(*(part for part in parts if part is not test))
            for constant in test.values if test else cases:
                cases[constant][place] = condition
        if max(map(len, cases.values())) <= _MOST_IN_A_CASE:
            return subject, cases
    return None


class FirstMatch:
    """Assigns the place to `target`; and, given a name and a pick by that place, that value too."""

    def __init__(
        self, code: Writer, target: str, node: nodes.First, picked: tuple[str, nodes.Pick] | None = None
    ) -> None:
        self._code, self._target, self._node, self._picked = code, target, node, picked

    def write(self) -> None:
        code, target, conditions = self._code, self._target, self._node.conditions
        candidates = {place: each for place, each in enumerate(conditions) if each is not FALSE}
        if code.module.is_tuned and (switch := _cases(candidates)):
            subject, cases = switch
            numbers, number = {constant: at for at, constant in enumerate(cases)}, code.module.name("case")
            code.lines.add(
                f"{number} = {code.module.ref(numbers)}.get({code.value(subject)}, {numbers[None]})"
            )
            self._switch(number, 0, list(cases.values()))
        elif blocks := masked(code, conditions, first_only=True):
            code.lines.add(f"{target} = nan")
            for block in blocks:
                with (
                    code.lines.block(f"if {target} is nan") if block.start else ExitStack(),
                    survivors(code, block) as place,
                ):
                    code.lines.add(f"{target} = {place}", "break")
            if self._picked:
                name, pick = self._picked
                code.lines.add(f"{name} = {code.pick(pick, target, target, self._node.nullable)}")
        else:
            self._chain(candidates)

    def _switch(self, number: str, start: int, cases: Sequence[Candidates]) -> None:
        if len(cases) == 1:
            self._chain(cases[0])
            return
        half = len(cases) // 2
        with self._code.lines.block(f"if {number} < {start + half}"):
            self._switch(number, start, cases[:half])
        with self._code.lines.block("else"):
            self._switch(number, start + half, cases[half:])

    def _chain(self, candidates: Candidates) -> None:
        code, branches, word = self._code, self._node.branches, "if"
        is_long = len(candidates) > _MOST_IN_A_CHAIN
        with code.lines.block("while True") if is_long else ExitStack():
            for place, condition in (*candidates.items(), (None, TRUE)):
                remark = code.remark(branches[place]) if branches and place is not None else ""
                is_last = condition is TRUE
                header = "else" if is_last else f"{word} {bare(code.condition(condition))}"
                with ExitStack() if is_last and word == "if" else code.lines.block(header, remark):
                    code.lines.add(*self._assignments(place), *["break"] * is_long)
                if is_last:
                    break
                word = "if" if is_long else "elif"

    def _assignments(self, place: int | None) -> list[str]:
        lines = [f"{self._target} = {'nan' if place is None else place}"]
        if self._picked:
            name, pick = self._picked
            value = null_source(pick) if place is None else bare(self._code.value(pick.values[place]))
            lines.append(f"{name} = {value}")
        return lines
