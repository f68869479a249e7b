"""How each database spells names, values and the few operations that the rest is built from."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import cache
from itertools import groupby
from typing import ClassVar

import sqlglot
from sqlglot import exp

from ruleengine.language.diagnostics import RuleError

_NOT_A_CODE = r"^[+-]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][+-]?[0-9]+)?$", "^(0[0-9]+|[0-9]{16,})$"
# From here on every float is whole, so adding it rounds a smaller one, with halves going to the even side.
WHOLE = "4503599627370496e0"
_NEAREST = (
    f"CASE WHEN ABS({{0}}) < {WHOLE} THEN SIGN({{0}}) * (ABS({{0}}) + {WHOLE} - {WHOLE}) ELSE {{0}} END"
)
_LINE = "\n        "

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
    "list": "[{0}]",
}
_BOUND = re.compile(r"\bs\.(\w+)")
_STEPS_ANALYSED_AT_ONCE = 10
_STEPS_INLINED = 30
_SLOT = re.compile(r"\{(\d)\}")


class Unwritable(Exception):
    """Text that the database cannot hold. The message completes "rule R1 …"."""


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
    double_suffix: ClassVar[str] = ""
    # A longer piece of arithmetic that is used twice gets a name.
    longest_repeated: ClassVar[int] = 20
    # What to do with rules that pass its limits.
    instead: ClassVar[str] = "export to python"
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
            raise Unwritable("has a name with a null character")
        return self._generator.sql(exp.to_identifier(name, quoted=True))

    def name_key(self, name: str) -> object:
        """Names with one key are one name to the database."""
        return name.encode().lower()

    def table(self, name: str) -> str:
        """A name as SQL would have it, such as `sales.orders`; anything else is one name, taken as it is."""
        try:
            tokens = sqlglot.tokenize(name, self.name)
            table = sqlglot.parse_one(name, into=exp.Table, dialect=self.name)
            parts = table.parts
        except (sqlglot.errors.SqlglotError, RecursionError):
            tokens, parts = [], []
        named = [part for part in parts if isinstance(part, exp.Identifier)]
        if len(tokens) != 2 * len(named) - 1 or any(token.comments for token in tokens):
            return self.identifier(name)
        return ".".join(
            self.identifier(part.name if part.quoted else self._unquoted(part.name)) for part in named
        )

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

    def looks_numeric(self, text: str) -> str:
        number, code = (self("matches", text, self.text(pattern)) for pattern in _NOT_A_CODE)
        return f"{number} AND NOT {code}"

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
        return f"(WITH{_LINE}{f',{_LINE}'.join(steps)}{_LINE}SELECT {body} FROM s{len(levels)})"

    def distinct(self, items: Sequence[str]) -> str:
        """The list of those items that are not null, each once, in order; null if there is none."""
        return self("distinct", self("list", ",".join(items)))

    def with_absent(self, table: str, columns: str, optional: Sequence[str]) -> str:
        """A query for `columns` of the table `_table_row`, in which optional columns that it lacks are null."""
        nulls = ", ".join(f"NULL AS {name}" for name in optional)
        return (
            f"SELECT\n{columns}\n  FROM (SELECT {self('row')} AS _table_row, *, 1 AS _join_key FROM {table} AS _table_row) AS _table"
            f"\n  NATURAL LEFT JOIN (SELECT 1 AS _join_key, {nulls} WHERE FALSE) AS _if_absent"
        )

    def chain(self, steps: Mapping[str, str]) -> str:
        """The `WITH` clause for named queries, each of which reads the one before."""
        fence = self.fence and f"\n {self.fence}"
        queries = (query + fence * bool(position) for position, query in enumerate(steps.values()))
        return _with(dict(zip(steps, queries, strict=True)), "AS")

    def table_columns(self, table: str, step: str, renamed: Mapping[str, str]) -> tuple[str, str]:
        """What selects the table's own columns after the last step, and from where."""
        return "_table_row.*", step


class _WithLambdas(Dialect):
    """A list of one record goes through a lambda per level. DuckDB binds nested lambdas in exponential time."""

    def bound(self, name: str) -> str:
        return f"s.{name}"

    def let(self, levels: Sequence[Mapping[str, str]], body: str) -> str:
        records: list[str] = []
        needed = dict.fromkeys(_BOUND.findall(body))
        for level in range(len(levels) - 1, -1, -1):
            earlier = {name for values in levels[:level] for name in values}
            fields = {name: self.bound(name) for name in needed if name in earlier} | dict(levels[level])
            records.insert(0, self("record", ", ".join(self("field", *field) for field in fields.items())))
            needed = dict.fromkeys(_BOUND.findall(" ".join(fields.values())))
        text = _LINE + self("list", records[0])
        for record in (*records[1:], body):
            text = self("then", text, _LINE, record)
        return self("only", text)


class DuckDB(_WithLambdas):
    name, title, most_columns, most_steps, double_suffix = "duckdb", "DuckDB", 100_000, 900, "e0"
    accents = r"'[\x{{300}}-\x{{36f}}]'"
    own: ClassVar = {
        "row": "_table_row",
        "nearest": _NEAREST,
        "log": "LOG10({0})",
        "composed": "NFC_NORMALIZE({0})",
        "field": "{0} := {1}",
        "record": "STRUCT_PACK({0})",
        "then": "APPLY({0},{1}LAMBDA s: {2})",
        "only": "{0}[1]",
        "distinct": "NULLIF(APPLY([{0}], LAMBDA items: FILTER(items, LAMBDA item, n: LIST_POSITION(items, item) = n"
        " AND item IS NOT NULL))[1], [])",
        "any": "LEN(FILTER({0}, LAMBDA item: {1})) > 0",
        "map": "APPLY({0}, LAMBDA item: {1})",
        "has": "LIST_CONTAINS({0}, {1})",
    }

    def is_ascii(self, text: str) -> str:
        return f"STRLEN({text}) = LENGTH({text})"

    def table_columns(self, table: str, step: str, renamed: Mapping[str, str]) -> tuple[str, str]:
        # DuckDB passes over the renaming of a column that is not there.
        renamings = ", ".join(
            f"{self.identifier(old)} AS {self.identifier(new)}" for old, new in renamed.items()
        )
        return f"_table_row.* RENAME ({renamings})" if renamed else "_table_row.*", step


class Spark(_WithLambdas):
    name, title, most_columns, most_steps, double_suffix = "spark", "Spark SQL", 100_000, 120, "D"
    arithmetic_in_columns, longest_repeated, instead = True, 60, "use ruleengine.spark.run"
    own: ClassVar = {
        "row": "STRUCT(_table_row.*)",
        "nearest": "RINT({0})",
        "log": "LOG10({0})",
        "floor": f"CASE WHEN ABS({{0}}) < {WHOLE} THEN CAST(FLOOR({{0}}) AS DOUBLE) ELSE {{0}} END",
        "read_date": "CAST(UNIX_DATE(CAST({0} AS DATE)) AS DOUBLE)",
        "write_date": "DATE_FROM_UNIX_DATE(CAST({0} AS INT))",
        "field": "{1} AS {0}",
        "record": "STRUCT({0})",
        "then": "TRANSFORM({0},{1}s -> {2})",
        "only": "{0}[0]",
        "distinct": "NULLIF(ARRAY_DISTINCT(FILTER({0}, item -> item IS NOT NULL)), ARRAY())",
        "any": "EXISTS({0}, item -> {1})",
        "map": "TRANSFORM({0}, item -> {1})",
        "has": "ARRAY_CONTAINS({0}, {1})",
    }

    # Spark puts the value of a setting or of an environment variable wherever it sees ${name}.
    def _identifier(self, name: str) -> str:
        if "${" in name:
            raise Unwritable("has a name with ${ in it")
        return super()._identifier(name)

    def _quoted(self, text: str) -> str:
        return super()._quoted(text).replace("${", r"\u0024{")

    def _character(self, character: str) -> str:
        code = ord(character)
        return rf"'\u{code:04x}'" if code <= 0xFFFF else rf"'\U{code:08x}'"

    def _number(self, value: float, beside_double: bool = False) -> str:
        digits = super()._number(value, beside_double)
        return digits if beside_double or not digits.lstrip("-").isdigit() else f"{digits}D"

    def chain(self, steps: Mapping[str, str]) -> str:
        """Spark's analyser takes a few rounds a step and gives up after 100, but counts anew in a lateral query.

        The steps of each such group are nested, since Spark takes quadratic time over a long `WITH`.
        """
        if len(steps) <= _STEPS_ANALYSED_AT_ONCE:
            return super().chain(steps)
        listed, groups = list(steps.items()), {}
        for start in range(0, len(listed), _STEPS_ANALYSED_AT_ONCE):
            (name, text), *later = listed[start : start + _STEPS_ANALYSED_AT_ONCE]
            for following, query in later:
                text, name = f"{query.removesuffix(name)}(\n  {text}\n  ) AS {name}", following
            groups[name] = f"SELECT _steps.* FROM (SELECT 1), LATERAL (\n  {text}\n  ) AS _steps"
        return super().chain(groups)

    def name_key(self, name: str) -> object:
        return name.lower()

    def is_ascii(self, text: str) -> str:
        return f"OCTET_LENGTH({text}) = LENGTH({text})"


class _WithoutNullCharacters(Dialect):
    lowers_all_letters = False

    def _character(self, character: str) -> str:
        if character == "\0":
            raise Unwritable("has text with a null character")
        return self("character", str(ord(character)))


class Postgres(_WithoutNullCharacters):
    name, title, most_columns, most_steps = "postgres", "PostgreSQL", 1664, 2500
    fence, overflow_is_error = " OFFSET 0", True
    own: ClassVar = {
        "row": "_table_row",
        "character": "CHR({0})",
        "nearest": "ROUND({0})",
        "log": "LOG({0})",
        "type": "CAST(PG_TYPEOF({0}) AS TEXT)",
        # What LOWER does to other letters depends on the database's locale.
        "lower": 'LOWER({0} COLLATE "C")',
        "composed": "NORMALIZE({0})",
        "distinct": "(SELECT ARRAY_AGG(item ORDER BY n) FROM (SELECT item, MIN(n) AS n"
        " FROM UNNEST({0}) WITH ORDINALITY AS u (item, n) WHERE item IS NOT NULL GROUP BY item) AS firsts)",
        "any": "EXISTS (SELECT FROM UNNEST({0}) AS item WHERE {1})",
        "map": "ARRAY(SELECT {1} FROM UNNEST({0}) WITH ORDINALITY AS u (item, n) ORDER BY n)",
        "has": "{1} = ANY({0})",
    }

    def name_key(self, name: str) -> object:
        return name.encode()[:63].decode(errors="ignore")

    def _unquoted(self, name: str) -> str:
        return name.encode().lower().decode()

    def chain(self, steps: Mapping[str, str]) -> str:
        # PostgreSQL copies all the steps below each one that it inlines, so a long chain is stored.
        return _with(steps, "AS MATERIALIZED") if len(steps) > _STEPS_INLINED else super().chain(steps)

    def with_absent(self, table: str, columns: str, optional: Sequence[str]) -> str:
        # A natural join would need the columns' types. A name is sought in the nearest scope that has it.
        nulls = ", ".join(f"NULL AS {name}" for name in optional)
        return (
            f"SELECT _table.*\n  FROM (SELECT {nulls}) AS _if_absent, LATERAL (SELECT\n{columns}"
            f"\n  FROM {table} AS _table_row) AS _table"
        )

    def table_columns(self, table: str, step: str, renamed: Mapping[str, str]) -> tuple[str, str]:
        return "(_table_row).*", step


class SQLite(_WithoutNullCharacters):
    """A list is the text of a JSON array, and a date is ISO text."""

    name, title, most_columns, most_steps, fence = "sqlite", "SQLite", 2000, 900, " LIMIT -1 OFFSET 0"
    own: ClassVar = {
        # Some builds give a view a null rowid, which would match no row. A bad JSON path stops the query.
        "row": "COALESCE(_table_row._rowid_, JSON_EXTRACT('0', 'to read a view, export with its columns'))",
        "character": "CHAR({0})",
        "nearest": _NEAREST,
        "log": "LOG10({0})",
        "as_texts": "{0}",
        "read_number": "CASE WHEN {0} = CAST({0} AS REAL) THEN CAST({0} AS REAL) END",
        "read_date": "CASE WHEN DATE(SUBSTR(TRIM({0}), 1, 10), '+0 days') = SUBSTR(TRIM({0}), 1, 10)"
        " THEN JULIANDAY(SUBSTR(TRIM({0}), 1, 10)) - 2440587.5 END",
        "write_date": "DATE({0} + 2440587.5)",
        "infinity": "9e999",
        "defined": "({0})",
        "smaller": "MIN({0})",
        "larger": "MAX({0})",
        "plain_letters": "(WITH RECURSIVE letters (n, letter, done) AS (SELECT 1, SUBSTR({0}, 1, 1), '' UNION ALL"
        " SELECT n + 1, SUBSTR({0}, n + 1, 1), done || CASE WHEN INSTR({1}, letter) THEN SUBSTR({2},"
        " INSTR({1}, letter), 1) WHEN UNICODE(letter) BETWEEN 768 AND 879 THEN '' ELSE letter END"
        " FROM letters WHERE letter <> '') SELECT done FROM letters WHERE letter = '')",
        "firsts": "(SELECT '[' || GROUP_CONCAT(item) || ']' FROM (SELECT column2 AS item FROM ({0})"
        " WHERE item IS NOT NULL GROUP BY item ORDER BY MIN(column1)))",
        "distinct": "(SELECT '[' || GROUP_CONCAT(item) || ']' FROM (SELECT value AS item FROM JSON_EACH({0})"
        " WHERE item IS NOT NULL GROUP BY item ORDER BY MIN(key)))",
        "any": "EXISTS (SELECT 1 FROM (SELECT value AS item FROM JSON_EACH({0})) WHERE {1})",
        "map": "(SELECT JSON_GROUP_ARRAY('' || ({1})) FROM (SELECT value AS item FROM JSON_EACH({0})))",
        "has": "{1} IN (SELECT value FROM JSON_EACH({0}))",
    }

    def _number(self, value: float, beside_double: bool = False) -> str:
        digits = super()._number(value)
        if math.isinf(value) or _surely_read_as(digits, value):
            # Whole numbers would be divided as integers.
            return digits if beside_double or not digits.lstrip("-").isdigit() else f"{digits}.0"
        fraction, exponent = math.frexp(value)
        return f"({int(fraction * 2**53)} * POWER(2, -53) * POWER(2, {exponent - 1}) * 2 /* {digits} */)"

    def is_ascii(self, text: str) -> str:
        return f"{text} NOT GLOB '*[^ -~]*'"

    def looks_numeric(self, text: str) -> str:
        code = f"({text} GLOB '0?*' OR LENGTH({text}) > 15) AND {text} NOT GLOB '*[^0-9]*'"
        return f"({text} || '') = CAST({text} AS REAL) AND NOT ({code})"

    def distinct(self, items: Sequence[str]) -> str:
        rows = ",".join(f" ({position}, {item})" for position, item in enumerate(items))
        return self("firsts", f"VALUES{rows}")

    def table_columns(self, table: str, step: str, renamed: Mapping[str, str]) -> tuple[str, str]:
        return (
            "_table.*",
            f"{step} AS _step CROSS JOIN {table} AS _table ON _table._rowid_ = _step._table_row",
        )


def _with(steps: Mapping[str, str], joint: str) -> str:
    return "WITH " + ", ".join(f"{name} {joint} (\n  {query}\n)" for name, query in steps.items())


def _surely_read_as(digits: str, value: float) -> bool:
    """SQLite rounds twice as it reads a number, and so can miss one that lies near the middle of two floats."""
    if len(digits) <= 12 and "e" not in digits and len(digits.partition(".")[2]) <= 4:
        return True
    return 1e-22 < abs(value) < 1e22 and abs(Fraction(digits) - Fraction(value)) < 0.49 * math.ulp(
        math.nextafter(value, 0)
    )


@cache
def _translated(template: str, dialect: str) -> str:
    written = sqlglot.transpile(_SLOT.sub(r"_\1_", template), read="duckdb", write=dialect)[0]
    return re.sub(r"\b_(\d)_\b", r"{\1}", written)


def joined(operator: str, parts: Sequence[str], most: int = 60) -> str:
    """Parts joined by an associative operator, in groups, since databases limit the depth of a chain."""
    while len(parts) > most:
        parts = [f"({operator.join(parts[start : start + most])})" for start in range(0, len(parts), most)]
    return operator.join(parts)


DIALECTS: dict[str, type[Dialect]] = {
    "duckdb": DuckDB,
    "sqlite": SQLite,
    "postgres": Postgres,
    "postgresql": Postgres,
    "spark": Spark,
}


def dialect_named(name: object) -> Dialect:
    if str(name).lower() not in DIALECTS:
        raise RuleError(f"there is no SQL dialect {name}", hint="choose duckdb, sqlite, postgres or spark")
    return DIALECTS[str(name).lower()]()
