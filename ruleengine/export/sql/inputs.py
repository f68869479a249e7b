"""The table's columns as the values of slots, with a test for each way in which a row can be invalid."""

from __future__ import annotations

from collections.abc import Callable

from ruleengine.engine.conversion import padded_codes
from ruleengine.export.sql.casts import Casts
from ruleengine.export.sql.cells import Cell, as_item, literal
from ruleengine.export.sql.databases import SQLite
from ruleengine.export.sql.query import Query
from ruleengine.export.sql.source import Source
from ruleengine.export.sql.text import Texts
from ruleengine.language.values import BOOLEAN_SPELLINGS, Kind, fold
from ruleengine.plan.model import Attribute, Empty, Given, Scalar

# Those spellings of "sí" that lowering may leave, in a database that only lowers ASCII.
_ACCENTED = {"sí": True, "sÍ": True, "si\u0301": True}


class Inputs:
    def __init__(self, query: Query, texts: Texts, source: Source) -> None:
        self._query, self._dialect, self._texts = query, query.dialect, texts
        self._loose, self._casts = source.loose, Casts(query, source)

    def read(self, attribute: Attribute, raw: str) -> tuple[Cell, list[str]]:
        def column(about: str, text: str) -> str:
            given = "given" if not about and attribute.given is not Given.INPUT else about
            return self._query.add(f"{attribute.name} {given}", text, late=True)

        if attribute.is_list:
            cell, faults = self._list(attribute, raw, column)
        else:
            cell, faults = self._scalar(attribute, raw, column, self._texts.key_of)
        if attribute.required:
            faults.append(f"{raw if attribute.is_list else cell.tested} IS NULL")
        return cell, faults

    def _scalar(
        self, attribute: Attribute, raw: str, column: Callable[[str, str], str], key_of: Callable[[str], str]
    ) -> tuple[Cell, list[str]]:
        pending = attribute.empty is Empty.PENDING
        if attribute.kind is Kind.BOOLEAN or attribute.yes_no:
            text = column("text", self._typed_text(attribute, raw))
            value = column("", self._truth(attribute, text))
            faults = [f"{value} IS NULL AND NOT ({self._casts.is_no_data(text)})"]
            cell = Cell(value, pending, words=attribute.yes_no)
        elif attribute.kind is Kind.TEXT:
            text = column("text", self._typed_text(attribute, raw))
            key = key_of(text)
            value = column("", self._texts.spelled(text, key, attribute.vocabulary))
            cell, words = Cell(value, pending, typed=text, key=key), attribute.vocabulary
            # A code that has lost its leading zero.
            lost = [code for code in padded_codes(words) if not words.matches(code)]
            faults = [f"{text} IN ({self._listed(attribute, tuple(lost))})"] if lost else []
        else:
            either = attribute.slot in self._loose
            is_date = attribute.kind is Kind.DATE
            cell = Cell(
                column("", self._casts.read(attribute, raw, either or not is_date, either or is_date)),
                pending,
            )
            faults = self._number_faults(attribute, raw, cell.value)
        if attribute.closed:
            faults.append(f"{cell.value} NOT IN ({self._listed(attribute, attribute.listed)})")
        return cell, faults

    def _listed(self, attribute: Attribute, values: tuple[Scalar, ...]) -> str:
        return ", ".join(literal(self._dialect, value, attribute.kind) for value in values)

    def _truth(self, attribute: Attribute, text: str) -> str:
        arms = []
        for truth in (True, False):
            words = [word for word, means in (BOOLEAN_SPELLINGS | _ACCENTED).items() if means is truth]
            value = literal(self._dialect, attribute.yes_no[truth] if attribute.yes_no else truth, None)
            arms.append(f"WHEN {text} IN ({', '.join(map(self._dialect.text, words))}) THEN {value}")
        return f"CASE {' '.join(arms)} END"

    def _typed_text(self, attribute: Attribute, raw: str) -> str:
        """Booleans and floats are spelled as the rules would spell them, where a rule could tell."""
        dialect, text = self._dialect, self._texts.trimmed(raw)
        if attribute.kind is Kind.BOOLEAN or attribute.yes_no:
            return dialect("lower", text)
        cast, kind, arms = dialect("as_text", raw), dialect("type", raw), []
        if attribute.slot in self._loose:
            number = self._casts.number_or_null(attribute, raw)
            spelled = (
                f"NULLIF(QUOTE({number}), 'NULL')"
                if isinstance(dialect, SQLite)
                else dialect("as_text", number)
            )
            text = f"COALESCE({spelled}, {text})"
        if not attribute.vocabulary.matches("?"):
            text = f"NULLIF({text}, '?')"
        words = {BOOLEAN_SPELLINGS.get(fold(word)): word for word in reversed(list(attribute.vocabulary))}
        arms += [
            f"WHEN {kind} = 'boolean' AND {cast} = '{str(truth).lower()}' THEN {dialect.text(words[truth])}"
            for truth in (True, False)
            if truth in words
        ]
        if any(word.lstrip("-").isdecimal() for word in attribute.vocabulary):
            codes = [
                word
                for word in (*attribute.vocabulary, *padded_codes(attribute.vocabulary))
                if word.isdecimal()
            ]
            written = tuple(f"{code}.0" for code in codes if not attribute.vocabulary.matches(f"{code}.0"))
            is_whole = f"{kind} IN ('double', 'float', 'real') AND {cast} LIKE '%.0'"
            is_whole += f" OR {cast} IN ({self._listed(attribute, written)})" if written else ""
            arms.append(f"WHEN {is_whole} THEN SUBSTR({cast}, 1, LENGTH({cast}) - 2)")
        return f"CASE {' '.join(arms)} ELSE {text} END" if arms else text

    def _number_faults(self, attribute: Attribute, raw: str, value: str) -> list[str]:
        dialect, faults = self._dialect, []
        if attribute.bounds:
            low, high = (literal(dialect, bound, attribute.kind, True) for bound in attribute.bounds)
            faults.append(f"{value} NOT BETWEEN {low} AND {high}")
        elif attribute.kind is Kind.NUMBER:
            # From here on, a float does not hold every whole number.
            digits = f"TRIM({dialect('as_text', raw)})"
            inexact = f"{dialect('as_text', dialect('as_whole', value))} <> {digits}"
            faults.append(
                f"CASE WHEN ABS({value}) < 9007199254740992 THEN FALSE WHEN ABS({value}) = {dialect('infinity')} THEN TRUE"
                f" WHEN {dialect('lower', digits)} LIKE '%e%' OR {digits} LIKE '%.%' THEN FALSE"
                f" WHEN ABS({value}) > 9e18 THEN TRUE ELSE {inexact} END"
            )
        if attribute.whole:
            faults.append(f"{value} <> {dialect('floor', value)}")
        return faults

    def _list(
        self, attribute: Attribute, raw: str, column: Callable[[str, str], str]
    ) -> tuple[Cell, list[str]]:
        """Each item goes by way of its text, so the column's own type of item does not matter."""
        dialect = self._dialect
        items = column("items", dialect("as_texts", raw))

        def inline(about: str, text: str) -> str:
            return "item" if about == "text" else text

        if attribute.kind in (Kind.TEXT, Kind.BOOLEAN):
            items = column("texts", dialect("map", items, self._typed_text(attribute, "item")))
        item, faults = self._scalar(attribute, "item", inline, self._texts.folded)
        converted = dialect("map", items, as_item(dialect, item.value, attribute.kind))
        value = column("", dialect("distinct", converted))
        return Cell(value, False), [dialect("any", items, fault) for fault in faults]
