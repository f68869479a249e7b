"""The table's columns as given values, with a test for each way in which a row can be invalid."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from ruleengine.engine.conversion import padded_codes
from ruleengine.export.folding import words_in
from ruleengine.export.sql.casts import Casts
from ruleengine.export.sql.query import Query
from ruleengine.export.sql.source import Source
from ruleengine.export.sql.text import Texts
from ruleengine.export.sql.values import as_item, literal, no_items
from ruleengine.language.values import BOOLEAN_SPELLINGS, Kind, fold
from ruleengine.plan.model import Attribute, Scalar

# With those spellings of "sí" that lowering may leave, in a database that only lowers ASCII.
_TRUTHS = BOOLEAN_SPELLINGS | {"sí": True, "sÍ": True, "si\u0301": True}


class Inputs:
    def __init__(self, query: Query, source: Source) -> None:
        self._query, self._dialect = query, query.dialect
        self._typed_by_cell, self._casts = source.typed_by_cell, Casts(query, source)
        groups = (group for group in source.plan.open_groups if Kind.DATETIME in group.kinds)
        self._instants = {
            slot: group for group in groups for slot in group.slots if slot in source.typed_by_cell
        }
        self.texts = Texts(query, *words_in(source.plan))

    def read(self, attribute: Attribute, cell: str, cells: Mapping[int, str]) -> tuple[str, list[str]]:
        """The cell's value, and the tests that it is invalid. `cells` are those of its row."""
        dialect, faults = self._dialect, list[str]()

        def column(about: str, text: str) -> str:
            return self._query.add(f"{attribute.name} {about}", text, deferred=True)

        is_text = attribute.kind in (Kind.TEXT, Kind.BOOLEAN)
        if attribute.is_list:
            # Each item goes by way of its text, so the column's own type of item does not matter.
            items = column("items", dialect("as_texts", cell))
            items = (
                column("texts", dialect("map", items, self._text(attribute, "item"))) if is_text else items
            )
            item = self._converted(attribute, "item", self.texts.folded("item"))
            listed = dialect(
                "distinct", column("values", dialect("map", items, as_item(dialect, item, attribute.kind)))
            )
            value = column(
                "",
                f"CASE WHEN {cell} IS NOT NULL THEN COALESCE({listed}, {no_items(dialect, attribute.kind)}) END",
            )
            faults += (dialect("any", items, fault) for fault in self._faults(attribute, "item", item))
        else:
            cell = column("text", self._text(attribute, cell)) if is_text else cell
            key = self.texts.key_of(cell) if attribute.kind is Kind.TEXT and not attribute.yes_no else ""
            value = column("", self._converted(attribute, cell, key))
            if key:
                self.texts.given[value] = cell, key, attribute.vocabulary
            faults += self._faults(attribute, cell, value)
            if attribute.kind is not Kind.TEXT and (group := self._instants.get(attribute.slot)):
                twin = next(
                    (cells.get(slot) for slot in group.slots if slot != attribute.slot and group.is_pair),
                    None,
                )
                value = column("", self._casts.with_clock(value, cell, twin))
        faults += [f"{self.texts.typed(value)} IS NULL"] * attribute.required
        return value, faults

    def _converted(self, attribute: Attribute, cell: str, key: str) -> str:
        if attribute.kind is Kind.BOOLEAN or attribute.yes_no:
            arms = (
                f"WHEN {cell} IN ({self._listed(attribute, (word for word in _TRUTHS if _TRUTHS[word] is truth))})"
                f" THEN {self._listed(attribute, [(attribute.yes_no or (False, True))[truth]])}"
                for truth in (True, False)
            )
            return f"CASE {' '.join(arms)} END"
        if attribute.kind is Kind.TEXT:
            return self.texts.spelled(cell, key, attribute.vocabulary)
        if attribute.kind in (Kind.TIME, Kind.DATETIME):
            return self._casts.read_clock(attribute, cell)
        either, is_date = attribute.slot in self._typed_by_cell, attribute.kind is Kind.DATE
        return self._casts.read(attribute, cell, numbers=either or not is_date, dates=either or is_date)

    def _listed(self, attribute: Attribute, values: Iterable[Scalar]) -> str:
        return ", ".join(literal(self._dialect, value, attribute.kind) for value in values)

    def _text(self, attribute: Attribute, cell: str) -> str:
        """Booleans and floats are spelled as the rules would spell them, where a rule could tell."""
        dialect, text, vocabulary = self._dialect, self.texts.trimmed(cell), attribute.vocabulary
        if attribute.kind is Kind.BOOLEAN or attribute.yes_no:
            return dialect("lower", text)
        cast, kind = dialect("as_text", cell), dialect("type", cell)
        if attribute.slot in self._typed_by_cell:
            text = f"COALESCE({dialect('digits', self._casts.number_or_null(attribute, cell))}, {text})"
        text = text if vocabulary.matches("?") else f"NULLIF({text}, '?')"
        words = {BOOLEAN_SPELLINGS.get(fold(word)): word for word in reversed(list(vocabulary))}
        arms = [
            f"WHEN {kind} = 'boolean' AND {cast} = '{str(truth).lower()}' THEN {dialect.text(words[truth])}"
            for truth in (True, False)
            if truth in words
        ]
        codes = [
            f"{word}.0" for word in (*vocabulary, *padded_codes(vocabulary)) if word.lstrip("-").isdecimal()
        ]
        if codes := [code for code in codes if not vocabulary.matches(code)]:
            arms.append(
                f"WHEN {cast} IN ({self._listed(attribute, codes)}) THEN SUBSTR({cast}, 1, LENGTH({cast}) - 2)"
            )
        return f"CASE {' '.join(arms)} ELSE {text} END" if arms else text

    def _faults(self, attribute: Attribute, cell: str, value: str) -> Iterable[str]:
        dialect, vocabulary = self._dialect, attribute.vocabulary
        if attribute.kind is Kind.BOOLEAN or attribute.yes_no:
            yield f"{value} IS NULL AND NOT ({self._casts.is_no_data(cell)})"
        elif attribute.bounds:
            low, high = (literal(dialect, each, attribute.kind, True) for each in attribute.bounds)
            yield f"{value} NOT BETWEEN {low} AND {high}"
        elif attribute.kind is Kind.NUMBER:
            yield self._casts.is_inexact(cell, value)
        elif lost_zeros := [code for code in padded_codes(vocabulary) if not vocabulary.matches(code)]:
            yield f"{cell} IN ({self._listed(attribute, lost_zeros)})"
        if attribute.code_width:
            yield f"LENGTH({cell}) < {attribute.code_width} AND {dialect('is_digits', cell)}"
        if attribute.whole:
            yield f"{value} <> {dialect('floor', value)}"
        if attribute.closed:
            yield f"{value} NOT IN ({self._listed(attribute, attribute.listed)})"
