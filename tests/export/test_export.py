import json
import sqlite3

import duckdb
import jsonschema
import pytest
import yaml

import ruleengine
from ruleengine import RuleError
from ruleengine.export import ExportError, export
from tests.export import samples

RULES = 'SI edad < 25 ENTONCES riesgo es "no"\nSI edad < 30 ENTONCES riesgo es "09"\nPOR DEFECTO riesgo es "null"\n'


@pytest.fixture
def rule_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "r.rules").write_text(RULES)
    return tmp_path / "r.rules"


@pytest.mark.parametrize("form", ["json", "yaml"])
def test_stored_forms_read_back_and_meet_the_schema(cli, rule_file, form):
    schema = json.loads(cli("export", "--to", "schema")[1])
    for source in (rule_file, samples.RULESETS / "seguro.rules"):
        assert cli("export", source, "-o", f"r.{form}")[0] == 0
        assert ruleengine.load(f"r.{form}") == ruleengine.load(source)
        document = yaml.safe_load(rule_file.with_suffix(f".{form}").read_text(encoding="utf-8"))
        jsonschema.validate(document, schema)
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(document | {"rules": [{"if": 1}]}, schema)


def test_a_data_file_tells_the_columns(cli, rule_file):
    rule_file.with_name("d.csv").write_text("EDAD;riesgo\n22;bajo\n")
    _, query, _ = cli(
        "export", rule_file, "--to", "sql", "--dialect", "sqlite", "--table", "v", "--data", "d.csv"
    )
    database = sqlite3.connect(":memory:")
    database.execute("CREATE VIEW v AS SELECT 22 AS EDAD, 'bajo' AS riesgo")
    cursor = database.execute(query)
    assert ([column[0] for column in cursor.description], cursor.fetchall()) == (
        ["EDAD", "riesgo_given", "riesgo"],
        [(22, "bajo", "no")],
    )
    with pytest.raises(sqlite3.Error, match="to read a view"):
        database.execute(export(ruleengine.parse(RULES), "sql", dialect="sqlite", table="v"))


def test_in_sqlite_a_label_never_passes_for_the_conclusion():
    database = sqlite3.connect(":memory:")
    database.executescript("CREATE TABLE data (n, Clase); INSERT INTO data VALUES (2, 'label')")
    query = export(ruleengine.parse("SI n > 1 ENTONCES clase es predicted"), "sql", dialect="sqlite")
    result = database.execute(query)
    assert [column[0] for column in result.description] == ["clase", "n", "Clase:1"]
    database.execute(f"CREATE TABLE stored AS {query}")
    assert database.execute('SELECT clase, "clase:1" FROM stored').fetchall() == [("predicted", "label")]


def test_sqlite_does_not_take_an_absent_column_for_text():
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE data (x)")
    with pytest.raises(sqlite3.Error, match="no such column"):
        database.execute(export(ruleengine.parse(RULES), "sql", dialect="sqlite"))


@pytest.mark.parametrize(
    ("table", "created"),
    [
        ("ventas.t", "ventas.t"),
        ('ventas."a.b"', 'ventas."a.b"'),
        ("order", '"order"'),
        ("a b; --", '"a b; --"'),
        ("data", "data"),
    ],
)
def test_a_table_name_stays_a_name(table, created):
    database = duckdb.connect()
    database.execute(f"CREATE SCHEMA ventas; CREATE TABLE {created} AS SELECT 27 AS edad, 'x' AS riesgo")
    result = database.sql(export(ruleengine.parse(RULES), "sql", table=table))
    assert (result.columns, result.fetchall()) == (["edad", "riesgo_given", "riesgo"], [(27, "x", "09")])


@pytest.mark.parametrize(
    ("rules", "dialect", "words"),
    [
        ("SI a ENTONCES b\nREGLA vuelta: SI b ENTONCES a", "duckdb", "rule R1 is part of a cycle"),
        (
            "ESTRATEGIA cercania REGLA una: SI t es a ENTONCES r es b DISTANCIA t: (a: (1, 0), c: (0, 1))",
            "spark",
            "rule una is chosen by nearness",
        ),
        (
            'SI a ENTONCES b\nSI a ENTONCES c es "x\\u0000y"',
            "postgres",
            "rule R2 has text with a null character",
        ),
        ('SI "${a}" ENTONCES b', "spark", "rule R1 has a name with"),
        (
            "ATRIBUTO ab: numero\nATRIBUTO AB: numero\nSI ab < 1 AND AB < 2 ENTONCES c",
            "sqlite",
            "rule R1 tells AB from ab",
        ),
    ],
)
def test_what_sql_cannot_express_is_named(rules, dialect, words):
    with pytest.raises(ExportError, match=words) as refusal:
        export(ruleengine.parse(rules), "sql", dialect=dialect)
    assert refusal.value.diagnostics[0].hint == "export to python instead"


@pytest.mark.parametrize(
    ("target", "options", "words"),
    [
        ("slq", {}, "there is no export to slq"),
        ("python", {"table": "t"}, "has no option table"),
        ("sql", {"dialect": "oracle"}, "no SQL dialect oracle"),
        ("sql", {"table": ""}, "needs a name"),
        ("sql", {"columns": "edad"}, "columns cannot be str"),
        ("sql", {"columns": ["edda"]}, "edad is not given, but edda is"),
        ("sql", {"columns": {"edad": "float"}}, "there is no kind float"),
    ],
)
def test_bad_options(target, options, words):
    with pytest.raises(RuleError, match=words):
        export(ruleengine.parse(RULES), target, **options)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["r.rules"], "no target is given"),
        (["--to", "sql"], "no rules to export"),
        (["r.rules", "--to", "sql", "-o", "r.py"], "disagrees"),
        (["r.rules", "--to", "sql", "-o", "r.rules"], "cannot be written as"),
        (["r.rules", "-o", "r.py", "--dialect", "sqlite"], "no option dialect"),
    ],
)
def test_command_line_mistakes_write_nothing(cli, rule_file, words, message):
    status, out, err = cli("export", *words)
    assert (status, out, message in err) == (2, "", True), err
    assert [path.read_text() for path in rule_file.parent.iterdir()] == [RULES]


@pytest.mark.parametrize("target", ["dmn", "markdown", "xlsx"])
def test_a_table_of_too_many_cells_is_refused(target):
    rules = ruleengine.parse("".join(f"SI x{at} > 1 ENTONCES a\n" for at in range(3200)))
    with pytest.raises(RuleError, match="cells, and the limit is 10,000,000"):
        export(rules, target)


def test_a_table_that_lacks_an_input_is_told_to_add_it():
    with pytest.raises(RuleError, match=r"no column for edad\s+hint: add what it lacks"):
        export(ruleengine.parse(RULES), "sql", columns=["ciudad"])
