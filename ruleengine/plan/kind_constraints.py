"""Narrows the kinds that attributes and expressions may have, and reports uses that disagree."""

from __future__ import annotations

from dataclasses import field

from ruleengine.language import ast
from ruleengine.language.diagnostics import Place, did_you_mean
from ruleengine.language.functions import CLOCK
from ruleengine.language.messages import join_messages, msg
from ruleengine.language.table_cells import kind_of_cell
from ruleengine.language.values import Kind
from ruleengine.plan.scope import Scope
from ruleengine.structs import dataclass

# Where several kinds remain, the first is the default.
ADDABLE = (Kind.NUMBER, Kind.DATE)
YES_OR_NO = (Kind.TEXT, Kind.BOOLEAN)
_NOUNS = {
    Kind.NUMBER: msg("a number"),
    Kind.DATE: msg("a date"),
    Kind.TEXT: msg("text"),
    Kind.BOOLEAN: msg("true or false"),
    Kind.DATETIME: msg("an instant"),
    Kind.TIME: msg("a time of day"),
}


@dataclass(eq=False, slots=True)
class Variable:
    """The kinds still possible for some attributes and expressions, and the use that last narrowed them."""

    kinds: tuple[Kind, ...]
    place: Place | None = None
    name: str | None = None
    word: ast.Text | None = None
    merged_into: Variable | None = field(default=None, repr=False)

    def root(self) -> Variable:
        root = self
        while root.merged_into:
            root = root.merged_into
        if root is not self:
            self.merged_into = root
        return root


def kinds_in_words(kinds: tuple[Kind, ...]) -> str:
    return join_messages(
        msg(" or "), [_NOUNS[kind] for kind in (kinds[:1] if kinds == YES_OR_NO else _commonest(kinds))]
    )


def _commonest(kinds: tuple[Kind, ...]) -> tuple[Kind, ...]:
    return tuple(kind for kind in kinds if kind not in CLOCK) or kinds


class Constraints:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        # Each sum whose kinds are not settled yet, with its terms and its result.
        self._sums: list[tuple[ast.Arithmetic, list[Variable], Variable]] = []

    def unify(self, first: Variable, second: Variable, place: Place | None) -> Variable:
        first, second = first.root(), second.root()
        if first is second:
            return first
        if second.name and not first.name:
            first, second = second, first
        shared = first.kinds
        if shared != second.kinds:
            shared = tuple(kind for kind in shared if kind in second.kinds)
        if not shared:
            self._disagree(first, second, place)
            return first
        if shared != first.kinds:
            first.kinds, first.place, first.word = shared, place, second.word
        second.merged_into = first
        return first

    def need(self, variable: Variable, kinds: tuple[Kind, ...], place: Place | None) -> Variable:
        return self.unify(variable, Variable(kinds), place)

    def _disagree(self, first: Variable, second: Variable, place: Place | None) -> None:
        hint = None
        if word := second.word or first.word:
            terms = [term.name for term in self._scope.terms.values()]
            hint = did_you_mean(word.value, terms) or (
                msg(
                    "{word} is read as text; write [{word}] for an attribute, or define it as a term",
                    word=word.value,
                )
            )
        elif cell := self._stray_cell(first.name, second.kinds):
            hint = msg("the cell {cell} makes its whole column text", cell=cell)
        elif self._scope.basket:
            hint = msg("in a basket ruleset every attribute is an item")
        elif {first.kinds, second.kinds} == {(Kind.TEXT,), (Kind.NUMBER,)}:
            hint = msg("to compare text with digits, put them in quotes")
        if first.name:
            message = msg(
                "{name} is used as {used} here, but it is {known}",
                name=first.name,
                used=kinds_in_words(second.kinds),
                known=kinds_in_words(first.kinds),
            )
            self._scope.fault(
                message,
                place,
                hint,
                (msg("this makes it {kinds}", kinds=kinds_in_words(first.kinds)), first.place),
            )
        else:
            self._scope.fault(
                msg(
                    "this mixes {one} with {other}",
                    one=kinds_in_words(first.kinds),
                    other=kinds_in_words(second.kinds),
                ),
                place,
                hint,
            )

    def _stray_cell(self, name: str | None, wanted: tuple[Kind, ...]) -> str | None:
        """The cell that makes text of a table's column, if others are of a wanted kind."""
        attribute = self._scope.attributes.get(name or "")
        if not (attribute and attribute.owner and attribute.owner.columns):
            return None
        cells = attribute.owner.columns[attribute.slot]
        fits = {cell: kind_of_cell(cell) in wanted for cell in set(cells) if isinstance(cell, str)}
        return (
            next((str(cell) for cell in cells if fits.get(str(cell)) is False), None)
            if any(fits.values())
            else None
        )

    def sum_of(self, node: ast.Arithmetic, terms: list[Variable]) -> Variable:
        self._sums.append((node, terms, Variable(ADDABLE)))
        return self._sums[-1][2]

    def narrow_sums(self) -> None:
        """A sum is a date if it adds one date more than it subtracts, and a number if they cancel."""
        while self._sums:
            narrowed = [self._narrow_sum(*entry) for entry in self._sums]
            self._sums = [
                entry for entry in self._sums if any(len(v.root().kinds) > 1 for v in (*entry[1], entry[2]))
            ]
            if not any(narrowed):
                return

    def _narrow_sum(self, node: ast.Arithmetic, terms: list[Variable], result: Variable) -> bool:
        weights: dict[Variable, int] = {}
        for variable, sign in zip((*terms, result), ("+", *node.operators, "-"), strict=True):
            weights[variable.root()] = weights.get(variable.root(), 0) + (1 if sign == "+" else -1)
        dates = sum(weight for variable, weight in weights.items() if variable.kinds == (Kind.DATE,))
        unsettled = {variable: weight for variable, weight in weights.items() if variable.kinds == ADDABLE}
        least = dates + sum(weight for weight in unsettled.values() if weight < 0)
        most = dates + sum(weight for weight in unsettled.values() if weight > 0)
        if not least <= 0 <= most:
            hint = msg("a date plus or minus days is a date, and a date minus a date is a number of days")
            self._scope.fault(msg("the dates and numbers in this sum do not fit its use"), node.place, hint)
            return False
        narrowed = False
        for variable, weight in unsettled.items():
            rest_least, rest_most = least - min(weight, 0), most - max(weight, 0)
            fits = tuple(
                kind
                for kind, own in zip(ADDABLE, (0, weight), strict=True)
                if rest_least <= -own <= rest_most
            )
            if len(fits) == 1:
                variable.kinds, variable.place, narrowed = fits, node.place, True
        return narrowed
