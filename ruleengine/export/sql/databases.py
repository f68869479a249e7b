"""Where each database departs from the common dialect, and its limits."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import ClassVar

from ruleengine.export.faults import Inexpressible
from ruleengine.export.sql.dialects import NEW_LINE, Dialect, with_clause
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg

# From here on every float is whole, so adding it rounds a smaller one, with halves going to the even side.
_WHOLE = "4503599627370496e0"
_NEAREST = (
    f"CASE WHEN ABS({{0}}) < {_WHOLE} THEN SIGN({{0}}) * (ABS({{0}}) + {_WHOLE} - {_WHOLE}) ELSE {{0}} END"
)
_BOUND = re.compile(r"\bs\.(\w+)")
_STEPS_ANALYSED_AT_ONCE = 10
_STEPS_INLINED = 30
_AGGREGATES = {"least": "MIN", "greatest": "MAX"}
# SQLite's own JSON keeps only 15 digits of a real, and takes some text for JSON already.
_AS_JSON = (
    "CASE TYPEOF({0}) WHEN 'text' THEN JSON_QUOTE({0} || '') WHEN 'null' THEN 'null'"
    " ELSE REPLACE(QUOTE({0}), 'Inf', '9e999') END"
)


class _WithLambdas(Dialect):
    """A list of one record goes through a lambda per level. DuckDB binds nested lambdas in exponential time."""

    has_lambdas = True

    def rows(self, columns: Mapping[str, Sequence[str]]) -> str:
        fields = ([self("field", name, cell) for cell in cells] for name, cells in columns.items())
        return self(
            "list", ",".join(NEW_LINE + self("record", ", ".join(row)) for row in zip(*fields, strict=True))
        )

    def gathered(self, sources: Sequence[tuple[str, str, bool]], condition: str | None, value: str) -> str:
        for depth, (name, rows, is_table) in enumerate(
            reversed(sources or [("_once", self("list", "1"), True)])
        ):
            rows = rows if is_table else self("places", rows)
            rows = self("filter", rows, name, condition) if condition and not depth else rows
            value = ("FLATTEN({})" if depth else "{}").format(self("each", rows, name, value))
        return value

    def concatenated(self, lists: Sequence[str]) -> str:
        return f"FLATTEN({self('list', ', '.join(lists))})"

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
        text = NEW_LINE + self("list", records[0])
        for record in (*records[1:], body):
            text = self("then", text, NEW_LINE, record)
        return self("only", text)


class DuckDB(_WithLambdas):
    name, title, most_columns, most_steps, double_suffix = "duckdb", "DuckDB", 100_000, 900, "e0"
    renames_if_present = True
    accents = r"'[\x{{300}}-\x{{36f}}]'"
    own: ClassVar = {
        "row": "_table_row",
        "nearest": _NEAREST,
        "log": "LOG10({0})",
        "is_double": "TYPEOF({0}) IN ('DOUBLE', 'BIGINT', 'INTEGER', 'SMALLINT')",
        "stop": "ERROR({0})",
        "column_names": "SELECT column_name AS name FROM (DESCRIBE {0})",
        "composed": "NFC_NORMALIZE({0})",
        # TRIM and TRANSLATE build a table of their characters for every row, so patterns spare them.
        "trim": r"REGEXP_REPLACE({0}, '^[\t-\r\x1c-\x1f\x85\pZ]+|[\t-\r\x1c-\x1f\x85\pZ]+$', '', 'g')",
        "field": "{0} := {1}",
        "record": "STRUCT_PACK({0})",
        "then": "APPLY({0},{1}LAMBDA s: {2})",
        "only": "{0}[1]",
        "distinct": "NULLIF(APPLY([{0}], LAMBDA items: FILTER(items, LAMBDA item, n: LIST_POSITION(items, item) = n"
        " AND item IS NOT NULL))[1], [])",
        "any": "LEN(FILTER({0}, LAMBDA item: {1})) > 0",
        "map": "APPLY({0}, LAMBDA item: {1})",
        "has": "LIST_CONTAINS({0}, {1})",
        "write_datetime": "EPOCH_MS(CAST({0} * 1000 AS BIGINT))",
        "write_time": "CAST(EPOCH_MS(CAST({0} * 1000 AS BIGINT)) AS TIME)",
        "row_number": "ROW_NUMBER() OVER ()",
        "collect": "LIST({0} ORDER BY _n)",
        "places": "RANGE(1, COALESCE(LEN({0}), 0) + 1)",
        "index": "{0}[{1}]",
        "each": "APPLY({0}, LAMBDA {1}: {2})",
        "filter": "FILTER({0}, LAMBDA {1}: {2})",
        "total": "LIST_SUM(APPLY({0}, LAMBDA item: {1}))",
        "least": "LIST_MIN({0})",
        "greatest": "LIST_MAX({0})",
    }

    def is_ascii(self, text: str) -> str:
        return f"STRLEN({text}) = LENGTH({text})"

    def trimmed(self, text: str, spaces: str) -> str:
        is_clean = f"REGEXP_FULL_MATCH({text}, '[!-~À-ÿ]([ -~À-ÿ]*[!-~À-ÿ])?')"
        return f"CASE WHEN {is_clean} THEN {text} ELSE {super().trimmed(text, spaces)} END"

    def quick_folds(self, lowered: str) -> list[str]:
        # No capital is left, so one can stand for the ñ, which keeps its tilde.
        stripped = f"REPLACE(STRIP_ACCENTS(REPLACE({lowered}, 'ñ', 'N')), 'N', 'ñ')"
        return [f"WHEN REGEXP_FULL_MATCH({lowered}, '[ -~à-åç-ïñ-öù-ýÿ]*') THEN {stripped}"]

    def table_columns(self, table: str, step: str, renamed: Mapping[str, str]) -> tuple[str, str]:
        # DuckDB passes over the renaming of a column that is not there.
        renamings = ", ".join(
            f"{self.identifier(old)} AS {self.identifier(new)}" for old, new in renamed.items()
        )
        return f"_table_row.* RENAME ({renamings})" if renamed else "_table_row.*", step


class Spark(_WithLambdas):
    name, title, most_columns, most_steps, double_suffix = "spark", "Spark SQL", 100_000, 120, "D"
    arithmetic_in_columns, longest_repeated, instead = True, 100, msg("use ruleengine.spark.run")
    own: ClassVar = {
        "row": "STRUCT(_table_row.*)",
        "is_double": "TYPEOF({0}) IN ('double', 'bigint', 'int', 'smallint')",
        "stop": "RAISE_ERROR({0})",
        "column_names": "SELECT EXPLODE(JSON_OBJECT_KEYS(TO_JSON(STRUCT(*), MAP('ignoreNullFields', 'false')))) AS name"
        " FROM (SELECT * FROM {0} LIMIT 1)",
        "label_renamed": "(SELECT * EXCEPT ({1}, _join_key), CAST({1} AS STRING) AS {2} FROM (SELECT *, 1 AS _join_key"
        " FROM {0}) NATURAL LEFT JOIN (SELECT 1 AS _join_key, NULL AS {1} WHERE FALSE))",
        "nearest": "RINT({0})",
        "log": "LOG10({0})",
        "floor": f"CASE WHEN ABS({{0}}) < {_WHOLE} THEN CAST(FLOOR({{0}}) AS DOUBLE) ELSE {{0}} END",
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
        "count": "ARRAY_SIZE({0})",
        "write_datetime": "TIMESTAMP_NTZ '1970-01-01' + MAKE_DT_INTERVAL(0, 0, 0, ROUND({0}, 3))",
        "write_time": "DATE_FORMAT(TIMESTAMP_NTZ '1970-01-01' + MAKE_DT_INTERVAL(0, 0, 0, {0}), 'HH:mm:ss')",
        "row_number": "MONOTONICALLY_INCREASING_ID()",
        "collect": "TRANSFORM(ARRAY_SORT(COLLECT_LIST(STRUCT(_n, {0} AS cell))), item -> item.cell)",
        "places": "COALESCE(TRANSFORM({0}, (item, n) -> n + 1), ARRAY())",
        "index": "{0}[{1} - 1]",
        "each": "TRANSFORM({0}, {1} -> {2})",
        "filter": "FILTER({0}, {1} -> {2})",
        "total": "AGGREGATE({0}, 0D, (total, item) -> total + ({1}))",
        "least": "ARRAY_MIN({0})",
        "greatest": "ARRAY_MAX({0})",
    }

    # Spark puts the value of a setting or of an environment variable wherever it sees ${name}.
    def _identifier(self, name: str) -> str:
        if "${" in name:
            raise Inexpressible(msg("has a name with ${{ in it"), name)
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
            raise Inexpressible(msg("has text with a null character"), character)
        return self("character", str(ord(character)))


class Postgres(_WithoutNullCharacters):
    name, title, most_columns, most_steps = "postgres", "PostgreSQL", 1664, 900
    fence, overflow_is_error, joins_absent_columns, nests_lists = " OFFSET 0", True, False, False
    own: ClassVar = {
        "row": "_table_row",
        "character": "CHR({0})",
        "is_double": "PG_TYPEOF({0}) = ANY (CAST('{{float8,int8,int4,int2}}' AS REGTYPE[]))",
        # Plain SQL cannot raise an error, but a cast that fails quotes its text.
        "stop": "CAST({0} AS DOUBLE PRECISION)",
        "column_names": "SELECT JSON_OBJECT_KEYS(TO_JSON(_first)) AS name FROM (SELECT * FROM {0} LIMIT 1) AS _first",
        # A natural join puts the label first, where an alias can rename it.
        "label_renamed": "(SELECT _renamed.* FROM (SELECT NULL AS {1}) AS _if_absent,"
        " LATERAL (SELECT _joined.* FROM {0} AS _row,"
        " LATERAL (SELECT * FROM ((SELECT {1} WHERE FALSE) AS _label NATURAL RIGHT JOIN (SELECT _row.*) AS _cells)"
        " AS _joined ({2})) AS _joined) AS _renamed)",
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
        "no_items": "(ARRAY[{0}])[1:0]",
        "count": "CARDINALITY({0})",
        # A timestamp's own text follows the setting DateStyle.
        "iso_text": "(TO_JSON({0}) #>> '{{}}')",
        "write_datetime": "TIMESTAMP '1970-01-01' + ROUND({0} * 1000) * INTERVAL '1 millisecond'",
        "write_time": "TIME '00:00' + ROUND({0} * 1000) * INTERVAL '1 millisecond'",
        "row_number": "ROW_NUMBER() OVER ()",
        "collect": "ARRAY_AGG({0} ORDER BY _n)",
        "places": "GENERATE_SUBSCRIPTS({0}, 1) AS {1}",
        "index": "({0})[{1}]",
        "gathered": "ARRAY(SELECT {0}{1})",
        "total": "(SELECT SUM({1}) FROM UNNEST({0}) AS item)",
        **{
            name: f"(SELECT {function}(item) FROM UNNEST({{0}}) AS item)"
            for name, function in _AGGREGATES.items()
        },
    }

    def name_key(self, name: str) -> object:
        return name.encode()[:63].decode(errors="ignore")

    def _unquoted(self, name: str) -> str:
        return name.encode().lower().decode()

    def chain(self, steps: Mapping[str, str]) -> str:
        # PostgreSQL copies all the steps below each one that it inlines, so a long chain is stored.
        return with_clause(steps, "AS MATERIALIZED") if len(steps) > _STEPS_INLINED else super().chain(steps)

    def with_absent(self, table: str, columns: str, optional: Sequence[str], row: str) -> str:
        # A natural join would need the columns' types. A name is sought in the nearest scope that has it.
        groups = (optional[start : start + 1000] for start in range(0, len(optional), 1000))
        nulls = "".join(
            f"(SELECT {', '.join(f'NULL AS {name}' for name in group)}) AS _if_absent_{n}, "
            for n, group in enumerate(groups)
        )
        return f"SELECT _table.*\n  FROM {nulls}LATERAL (SELECT\n{columns}\n  FROM {table} AS _table_row) AS _table"

    def table_columns(self, table: str, step: str, renamed: Mapping[str, str]) -> tuple[str, str]:
        return "(_table_row).*", step


class SQLite(_WithoutNullCharacters):
    """A list is the text of a JSON array, and a date is ISO text."""

    name, title, most_columns, most_steps, fence = "sqlite", "SQLite", 2000, 900, " LIMIT -1 OFFSET 0"
    first_name_wins = True
    own: ClassVar = {
        # Some builds give a view a null rowid, which would match no row. A bad JSON path stops the query.
        "row": "COALESCE(_table_row._rowid_, JSON_EXTRACT('0', 'to read a view, export with its columns'))",
        "character": "CHAR({0})",
        "nearest": _NEAREST,
        "log": "LOG10({0})",
        "as_texts": "{0}",
        "is_digits": "{0} NOT GLOB '*[^0-9]*'",
        # A cast keeps only 15 digits.
        "digits": "NULLIF(QUOTE({0}), 'NULL')",
        "no_items": "'[]'",
        "count": "JSON_ARRAY_LENGTH({0})",
        "number_in": "CASE WHEN LTRIM(TRIM({0}), '+-') GLOB '[0-9]*' AND TRIM({0}) GLOB '*[0-9]' AND {0} NOT GLOB '*[eE]*'"
        " AND REPLACE({0}, ',', '.') = CAST(REPLACE({0}, ',', '.') AS REAL) AND NOT (LENGTH(TRIM({0}, ' +-')) < 8"
        " AND TRIM({0}, ' +-') GLOB '[1-9]*,???') THEN CAST(REPLACE({0}, ',', '.') AS REAL) END",
        "write_datetime": "REPLACE(STRFTIME('%Y-%m-%d %H:%M:%f', {0}, 'unixepoch'), '.000', '')",
        "write_time": "TIME({0}, 'unixepoch')",
        "row_number": "ROW_NUMBER() OVER ()",
        "collect": f"'[' || GROUP_CONCAT({_AS_JSON}) || ']'",
        "total": "(SELECT SUM({1}) FROM (SELECT value AS item FROM JSON_EACH({0})))",
        "places": "(SELECT key + 1 AS {1} FROM JSON_EACH({0}))",
        "index": "JSON_EXTRACT({0}, '$[' || ({1} - 1) || ']')",
        "gathered": f"(SELECT '[' || COALESCE(GROUP_CONCAT({_AS_JSON.format('v')}), '') || ']'"
        " FROM (SELECT {0} AS v{1} LIMIT -1 OFFSET 0))",
        **{
            name: f"(SELECT {function}(value) FROM JSON_EACH({{0}}))"
            for name, function in _AGGREGATES.items()
        },
        "is_double": "TYPEOF({0}) IN ('real', 'integer')",
        "stop": "JSON_EXTRACT('0', {0})",
        "read_number": "CAST({0} AS REAL)",
        "read_date": "CASE WHEN DATE({0}, '+0 days') = {0} THEN JULIANDAY({0}) - 2440587.5 END",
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

    def column_names(self, table: Sequence[str]) -> str:
        return f"SELECT name FROM PRAGMA_TABLE_INFO({', '.join(map(self.text, reversed(table)))})"

    def concatenated(self, lists: Sequence[str]) -> str:
        rows = ", ".join(f"({each} || '')" for each in lists)
        inner = "NULLIF(SUBSTR(column1, 2, LENGTH(column1) - 2), '')"
        return f"(SELECT '[' || COALESCE(GROUP_CONCAT({inner}), '') || ']' FROM (VALUES {rows}))"

    def distinct(self, items: Sequence[str]) -> str:
        rows = ",".join(f" ({position}, {item})" for position, item in enumerate(items))
        return self("firsts", f"VALUES{rows}")

    def table_columns(self, table: str, step: str, renamed: Mapping[str, str]) -> tuple[str, str]:
        return (
            "_table.*",
            f"{step} AS _step CROSS JOIN {table} AS _table ON _table._rowid_ = _step._table_row",
        )


def _surely_read_as(digits: str, value: float) -> bool:
    """SQLite rounds twice as it reads a number, and so can miss one that lies near the middle of two floats."""
    if len(digits) <= 12 and "e" not in digits and len(digits.partition(".")[2]) <= 4:
        return True
    return 1e-22 < abs(value) < 1e22 and abs(Fraction(digits) - Fraction(value)) < 0.49 * math.ulp(
        math.nextafter(value, 0)
    )


DIALECTS: dict[str, type[Dialect]] = {
    "duckdb": DuckDB,
    "sqlite": SQLite,
    "postgres": Postgres,
    "postgresql": Postgres,
    "spark": Spark,
}


def dialect_named(name: object) -> Dialect:
    if str(name).lower() not in DIALECTS:
        raise RuleError(
            msg("there is no SQL dialect {name}", name=name),
            hint=msg("choose duckdb, sqlite, postgres or spark"),
        )
    return DIALECTS[str(name).lower()]()
