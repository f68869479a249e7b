"""Names, values and the few operations that the rest is built from, as most databases spell them."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import groupby
from typing import ClassVar

import sqlglot
from sqlglot import exp

from ruleengine.export.faults import Inexpressible
from ruleengine.language.messages import msg

NEW_LINE = "\n        "

# Written for DuckDB. sqlglot translates them, unless a dialect has its own because the meaning would change.
_PORTABLE = {
    "as_number": "CAST({0} AS DOUBLE)",
    "as_text": "CAST({0} AS TEXT)",
    "as_whole": "CAST({0} AS BIGINT)",
    "as_texts": "CAST({0} AS TEXT[])",
    "read_number": "NULLIF(CAST({0} AS DOUBLE), CAST('NaN' AS DOUBLE))",
    "read_date": "CAST(CAST({0} AS DATE) - DATE '1970-01-01' AS DOUBLE)",
    "write_date": "DATE '1970-01-01' + CAST({0} AS INTEGER)",
    "type": "LOWER(TYPEOF({0}))",
    "infinity": "CAST('Infinity' AS DOUBLE)",
    "defined": "NULLIF({0}, CAST('NaN' AS DOUBLE))",
    "floor": "FLOOR({0})",
    "smaller": "LEAST({0})",
    "larger": "GREATEST({0})",
    "lower": "LOWER({0})",
    "trim": "TRIM({0}, {1})",
    "composed": "{0}",
    "contains": "STRPOS({0}, {1}) > 0",
    "matches": "REGEXP_MATCHES({0}, {1})",
    "plain_letters": "REGEXP_REPLACE(TRANSLATE({0}, {1}, {2}), {3}, '', 'g')",
    "without": "REGEXP_REPLACE({0}, {1}, '', 'g')",
    "digits": "CAST({0} AS TEXT)",
    "is_digits": "REGEXP_MATCHES({0}, '^[0-9]+([.]0)?$')",
    "iso_text": "CAST({0} AS TEXT)",
    "number_in": "CASE WHEN REGEXP_MATCHES({0}, '^ *[+-]?[0-9]+([.,][0-9]+)? *$')"
    " AND NOT REGEXP_MATCHES({0}, '^ *[+-]?[1-9][0-9]?[0-9]?,[0-9][0-9][0-9] *$')"
    " THEN CAST(REPLACE({0}, ',', '.') AS DOUBLE) END",
    "list": "[{0}]",
    "no_items": "[]",
    "count": "ARRAY_LENGTH({0})",
}
_SLOT = re.compile(r"\{(\d)\}")


class Dialect:
    """`own` holds templates verbatim. In those about lists, `item` is each of the list's values."""

    name: ClassVar[str]
    title: ClassVar[str]
    own: ClassVar[Mapping[str, str]]
    most_columns: ClassVar[int]
    most_steps: ClassVar[int]
    # Keeps the planner from copying a step's expressions into each use, which grows exponentially.
    fence: ClassVar[str] = ""
    lowers_all_letters: ClassVar[bool] = True
    overflow_is_error: ClassVar[bool] = False
    # Arithmetic names its values in columns, rather than through `let`.
    arithmetic_in_columns: ClassVar[bool] = False
    # Whether `with_absent` reads the table through a subquery named `_table`.
    joins_absent_columns: ClassVar[bool] = True
    double_suffix: ClassVar[str] = ""
    # A longer piece of arithmetic that is used twice gets a name.
    longest_repeated: ClassVar[int] = 20
    # Whether a query can rename a column that the table may lack.
    renames_if_present: ClassVar[bool] = False
    # Whether a repeated name selects the first such column, instead of being an error.
    first_name_wins: ClassVar[bool] = False
    has_lambdas: ClassVar[bool] = False
    nests_lists: ClassVar[bool] = True
    # What to do with rules that pass its limits.
    instead: ClassVar[str] = msg("export to python")
    # A pattern for combining accents, as it stands in a template.
    accents: ClassVar[str] = r"'[\u0300-\u036f]'"

    def __init__(self) -> None:
        self._generator = sqlglot.Dialect.get_or_raise(self.name).generator()
        self.identifier = cache(self._identifier)
        self.text = cache(self._text)
        self.number = cache(self._number)

    def __call__(self, operation: str, *arguments: str) -> str:
        return self.template(operation).format(*arguments)

    def template(self, operation: str) -> str:
        return self.own.get(operation) or _translated(_PORTABLE[operation], self.name)

    def _identifier(self, name: str) -> str:
        if "\0" in name:
            raise Inexpressible(msg("has a name with a null character"), name)
        return self._generator.sql(exp.to_identifier(name, quoted=True))

    def name_key(self, name: str) -> object:
        """Names with one key are one name to the database."""
        return name.encode().lower()

    def table(self, name: str) -> list[str]:
        """The parts of a name as SQL would have it, such as `sales.orders`; anything else is one name."""
        try:
            tokens = sqlglot.tokenize(name, self.name)
            table = sqlglot.parse_one(name, into=exp.Table, dialect=self.name)
            parts = table.parts
        except (sqlglot.errors.SqlglotError, RecursionError):
            tokens, parts = [], []
        named = [part for part in parts if isinstance(part, exp.Identifier)]
        if len(tokens) != 2 * len(named) - 1 or any(token.comments for token in tokens):
            return [name]
        return [part.name if part.quoted else self._unquoted(part.name) for part in named]

    def column_names(self, table: Sequence[str]) -> str:
        """A query for the `name` of each of the table's columns."""
        return self("column_names", ".".join(map(self.identifier, table)))

    def _unquoted(self, name: str) -> str:
        return name

    def _text(self, text: str) -> str:
        if text.isprintable():
            return self._quoted(text)
        pieces = [
            piece
            for printable, run in groupby(text, str.isprintable)
            for piece in ([self._quoted("".join(run))] if printable else map(self._character, run))
        ]
        return f"({joined(' || ', pieces)})"

    def _quoted(self, text: str) -> str:
        return f"'{self._generator.escape_str(text)}'"

    def _character(self, character: str) -> str:
        return f"CHR({ord(character)})"

    def _number(self, value: float, beside_double: bool = False) -> str:
        """A literal that reads back as this very float. Beside a double, a short decimal needs no type."""
        if math.isinf(value):
            return self("infinity") if value > 0 else f"-{self('infinity')}"
        if value % 1 == 0 and abs(value) < 2**31:
            return str(int(value))
        digits = (
            f"{value:.0e}".replace("+", "")
            if abs(value) > 1e9 and float(f"{value:.0e}") == value
            else repr(value)
        )
        return (
            digits if "e" in digits or (beside_double and len(digits) <= 15) else digits + self.double_suffix
        )

    def is_ascii(self, text: str) -> str:
        return self("matches", text, "'^[ -~]*$'")

    def trimmed(self, text: str, spaces: str) -> str:
        """Composed text without the `spaces` around it; null if it is blank."""
        return self("composed", f"NULLIF({self('trim', text, spaces)}, '')")

    def quick_folds(self, lowered: str) -> list[str]:
        """Arms of a `CASE` that fold some lowered text sooner than `plain_letters` does."""
        return []

    def plain_letters(self) -> str:
        """A template that translates {0} from the letters {1} to {2}, and drops combining accents."""
        return self("plain_letters", "{0}", "{1}", "{2}", self.accents)

    def bound(self, name: str) -> str:
        """How an expression refers to a value that `let` binds."""
        return name

    def let(self, levels: Sequence[Mapping[str, str]], body: str) -> str:
        """One expression that works out named values once each, level by level, and then its body."""
        steps = []
        for level, values in enumerate(levels, 1):
            columns = ", ".join(f"{value} AS {name}" for name, value in values.items())
            select = f"*, {columns} FROM s{level - 1}" if level > 1 else columns
            steps.append(f"s{level} AS (SELECT {select}{self.fence})")
        return f"(WITH{NEW_LINE}{f',{NEW_LINE}'.join(steps)}{NEW_LINE}SELECT {body} FROM s{len(levels)})"

    def distinct(self, items: Sequence[str]) -> str:
        """The list of those items that are not null, each once, in order; null if there is none."""
        return self("distinct", self("list", ",".join(items)))

    def rows(self, columns: Mapping[str, Sequence[str]]) -> str:
        rows = ",".join(f"\n    ({', '.join(row)})" for row in zip(*columns.values(), strict=True))
        named = ", ".join(f"column{place} AS {name}" for place, name in enumerate(columns, 1))
        return f"SELECT {named} FROM (VALUES{rows}\n  ) AS _rows"

    def gathered(self, sources: Sequence[tuple[str, str, bool]], condition: str | None, value: str) -> str:
        """A value for each combination of rows. A source is a variable, its array, and whether that is a table."""
        tables = ", ".join(
            f"{rows} AS {name}" if is_table else self("places", rows, name)
            for name, rows, is_table in sources
        )
        order = ", ".join(name + ".n" * is_table for name, _, is_table in sources)
        clauses = {"FROM": tables, "WHERE": condition, "ORDER BY": order}
        return self(
            "gathered", value, "".join(f"{NEW_LINE}{word} {text}" for word, text in clauses.items() if text)
        )

    def concatenated(self, lists: Sequence[str]) -> str:
        return f"({joined(' || ', lists)})"

    def with_absent(self, table: str, columns: str, optional: Sequence[str], row: str) -> str:
        """A query for `columns` of the table `_table_row`, in which optional columns that it lacks are null."""
        nulls = ", ".join(f"NULL AS {name}" for name in optional)
        return (
            f"SELECT\n{columns}"
            f"\n  FROM (SELECT {row} AS _table_row, *, 1 AS _join_key FROM {table} AS _table_row) AS _table"
            f"\n  NATURAL LEFT JOIN (SELECT 1 AS _join_key, {nulls} WHERE FALSE) AS _if_absent"
        )

    def chain(self, steps: Mapping[str, str]) -> str:
        """The `WITH` clause for named queries, each of which reads the one before."""
        fence = self.fence and f"\n {self.fence}"
        queries = (query + fence * bool(position) for position, query in enumerate(steps.values()))
        return with_clause(dict(zip(steps, queries, strict=True)), "AS")

    def table_columns(self, table: str, step: str, renamed: Mapping[str, str]) -> tuple[str, str]:
        """What selects the table's own columns after the last step, and from where."""
        return "_table_row.*", step


def with_clause(steps: Mapping[str, str], joint: str) -> str:
    return "WITH " + ", ".join(f"{name} {joint} (\n  {query}\n)" for name, query in steps.items())


@cache
def _translated(template: str, dialect: str) -> str:
    written = sqlglot.transpile(_SLOT.sub(r"_\1_", template), read="duckdb", write=dialect)[0]
    return re.sub(r"\b_(\d)_\b", r"{\1}", written)


def joined(operator: str, parts: Sequence[str], most: int = 60) -> str:
    """Parts joined by an associative operator, in groups, since databases limit the depth of a chain."""
    while len(parts) > most:
        parts = [f"({operator.join(parts[start : start + most])})" for start in range(0, len(parts), most)]
    return operator.join(parts)
