"""The syntax of items, tables, functions, built text and times, and the phrasings that people type."""

import json
import pickle
from datetime import UTC, date, datetime, time

import polars as pl
import pytest

from ruleengine.data.rule_tables import read_table
from ruleengine.language import ast, stored, stored_writer
from ruleengine.language.ast import Attribute, Column, Number, Text
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.files import read_ruleset
from ruleengine.language.formatter import format_text
from ruleengine.language.parser import parse_ruleset
from ruleengine.language.values import Kind

a, b = Attribute("a"), Attribute("b")


def fault_of(text):
    with pytest.raises(RuleError) as caught:
        parse_ruleset(text)
    return caught.value.diagnostics[0]


@pytest.mark.parametrize(
    ("text", "node"),
    [
        ('línea."precio unitario"', Attribute("línea.precio unitario")),
        ('"a.b"', Text("a.b")),
        ("0.7%", Number(0.007)),
        ("-15 %", Number(-0.15)),
        ("9:05", ast.Time(time(9, 5))),
        ("2024-01-31 18:00Z", ast.Instant(datetime(2024, 1, 31, 18, tzinfo=UTC))),
        ("min(a)", ast.Aggregate(ast.Reduction.MIN, a)),
        ("min(a, b)", ast.Call("min", (a, b))),
        ("Cuenta(a DONDE NO b)", ast.Aggregate(ast.Reduction.COUNT, a, ast.Not(b))),
        ('si_falta("a", "b")', ast.Call("if_missing", (a, Text("b", quoted=True)))),
        ("si_falta(a, b)", ast.Call("if_missing", (a, b))),
        ("probabilidad(a es sí)", ast.Call("probability", (ast.Compare(a, "is", Text("sí")),))),
        (
            'texto("{{{a:2}}} {22:30}")',
            ast.Template(("{", ast.Placeholder(a, 2), "} ", ast.Placeholder(ast.Time(time(22, 30))))),
        ),
        (r'texto("{\"a}\"}")', ast.Template((ast.Placeholder(Attribute("a}")),))),
    ],
)
def test_what_a_value_is_read_as(text, node):
    assert parse_ruleset(f"SIEMPRE x = {text}").rules[0].conclusions[0].value == node


@pytest.mark.parametrize(
    ("written", "printed"),
    [
        ("R1: Si a, entonces b.", "REGLA R1: SI a ENTONCES b"),
        ("1: Si a entonces b = 5. 2: Siempre c.#", "REGLA 1: SI a ENTONCES b = 5\nREGLA 2: SIEMPRE c"),
        (
            "SI a es mayor o igual que 1 e b es como mucho 2 u c ENTONCES d",
            "SI (a >= 1 AND b <= 2) OR c ENTONCES d",
        ),
        ("SI a no es menor que b Y a es distinto de c ENTONCES d", "SI NO (a < b) AND a != c ENTONCES d"),
        (
            "SI a no está entre 1 y 5 Y b está en (c, e) ENTONCES d",
            "SI NO (a ENTRE 1 Y 5) AND b EN (c, e) ENTONCES d",
        ),
        ("IF a is not in (b) OR c is at least 15% THEN d", "IF a NOT IN (b) OR c >= 0.15 THEN d"),
        ("IF a is between -1 and b THEN d", "IF a BETWEEN -1 AND b THEN d"),
        ("IF a is greater than or equal to 1 OR a is not equal to 0 THEN d", "IF a >= 1 OR a != 0 THEN d"),
        (
            "SI a no termina en 08 O a contiene b.c ENTONCES d",
            'SI NO (a TERMINA EN "08") OR a CONTIENE b.c ENTONCES d',
        ),
        ("cada i en l siempre nueva i(p = 1, q es r)", "CADA i EN l\n\nSIEMPRE NUEVO i(p = 1, q = r)"),
        ('SIEMPRE a = texto("{[b c] * 2}")', 'SIEMPRE a = texto("{[b c] * 2}")'),
        # Each of these has the reading that it had before the words in it meant anything.
        ("SI tipo es mayor o igual ENTONCES d", "SI tipo es mayor OR igual ENTONCES d"),
        ("SIEMPRE nivel es media (P=0.75)", "SIEMPRE nivel es media CON confianza = 0.75"),
        (
            "SI (p = 1) Y termina en (a) Y está entre 1 y e ENTONCES d",
            "SI p = 1 AND termina EN (a) AND está ENTRE 1 Y e ENTONCES d",
        ),
        ("SIEMPRE nuevo\nSI (a = 1) ENTONCES d", "SIEMPRE nuevo\nSI a = 1 ENTONCES d"),
        (
            "IF no in (1) AND lang is en THEN a is ends WITH x = 1",
            'IF "no" IN (1) AND lang is en THEN a is ends WITH x = 1',
        ),
        ("SI a es entre - 1 y b ENTONCES d", 'SI a es "entre" - 1 AND b ENTONCES d'),
        ("SI a contiene true ENTONCES cuenta = suma + e", 'SI a CONTIENE "true" ENTONCES cuenta = suma + e'),
    ],
)
def test_what_people_write_is_printed_in_the_usual_form(written, printed):
    assert str(parse_ruleset(written)) == printed + "\n"


# The wrong part, what the hint offers in its place, and the rule around it.
@pytest.mark.parametrize(
    ("wrong", "offered", "around"),
    [
        (", FC=0.4", "CON confianza = 0.4", "REGLA 1: Si p o q Entonces z {}"),
        ("(certeza 90)", "CON confianza = 90%", "SI nota > 5 ENTONCES aprobado {}"),
        ("(FC = 0.8)", "CON confianza = 0.8", "SI a ENTONCES b es alto {}"),
        ("CF=0.3", "WITH confidence = 0.3", "IF a THEN b {}"),
        ("edad mayor 18", "edad > 18", "SI {} ENTONCES b"),
        ("edad es mayor o igual 18", "edad >= 18", "SI {} ENTONCES b"),
        ("edad no es mayor de 18", "NO (edad > 18)", "SI {} ENTONCES b"),
        ("age is not over 18", "NOT (age > 18)", "IF {} THEN b"),
        ("mayor de edad", '"mayor de edad"', "SI a es {} ENTONCES b"),
        ("número de hijos a cargo", '"número de hijos a cargo"', "SI {} > 2 ENTONCES b"),
        ("número de líneas", "cuenta(item)", "SI {} > 2 ENTONCES b"),
        ("años en empresa", '"años en empresa"', "SI {} > 2 ENTONCES b"),
        ("nivel de riesgo", '"nivel de riesgo"', "SI a ENTONCES {} es alto"),
        ("talla (cm)", '"talla (cm)"', "SI {} > 3 ENTONCES b"),
        ("es no fumador", "no es fumador", "SI a {} ENTONCES b"),
        ("1. Si", "1: SI", "{} a entonces b"),
        ("R1 Si", "R1: SI", "{} a entonces b"),
        (", sino", "POR DEFECTO", "SI a ENTONCES b {} c"),
        ("SI NO", "POR DEFECTO", "SI a ENTONCES b {} c es d"),
        ('a termina con "x"', 'a TERMINA EN "text"', "SI {} ENTONCES b"),
        ("PARA CADA línea EN líneas", "CADA item EN items", "{}"),
        ("suma(l.a) DONDE l.b", "suma(item.a DONDE item.b > 0)", "SIEMPRE t = {}"),
        ("media(a, b)", "(a + b) / 2", "SIEMPRE t = {}"),
        ("base - 21%", "base * (1 - 21%)", "SIEMPRE t = {}"),
        ("10 % 3", "resto(a, b)", "SIEMPRE t = {}"),
        ("{b:.2f}", "{b:2}", 'SIEMPRE t = texto("{}")'),
        ("texto(b)", 'texto("{b}")', "SIEMPRE t = {}"),
        ("", "CADA aviso EN avisos", "{} SIEMPRE NUEVO aviso(a = 1)"),
        ("TABLA t", "TABLA t:", "{}\n| a |"),
    ],
)
def test_a_hint_works_when_followed(wrong, offered, around):
    assert offered in fault_of(around.format(wrong)).hint
    parse_ruleset(around.format(offered))


@pytest.mark.parametrize(
    ("marked", "words"),
    [
        ("FUNCION f(x) = x + ›y", "reads only its arguments"),
        ("›FUNCION f(x) = g(x) FUNCION g(x) = f(x)", "calls itself"),
        ("›FUNCION Raíz(x) = x", "a word of the language"),
        ("FUNCION f(x) = x ›FUNCION F(x) = 2", "defined twice"),
        ("FUNCION f(x, ›X) = x", "given twice"),
        ("FUNCION neto(x) = x SIEMPRE a = ›neto(1, 2)", "takes 1 argument, not 2"),
        ('FUNCION neto(x) = x SIEMPRE a = texto("{›netto(1)}")', "did you mean neto?"),
        (
            "›FUNCION f0(x) = f1(x) "
            + " ".join(f"FUNCION f{n}(x) = f{n + 1}(x)" for n in range(1, 8))
            + " FUNCION f8(x) = x",
            "8 functions",
        ),
        ('SIEMPRE a = texto("{b ›c}")', "takes brackets"),
        ('SIEMPRE a = texto(›"{b")', "come in pairs"),
        ('SIEMPRE a = texto("{›1.250}")', "two ways"),
        ("SI ›suma(a) ENTONCES b", "a condition is needed"),
        ("SI h > ›24:00 ENTONCES b", "not a time"),
        ("SIEMPRE b = 1›.SIEMPRE c", "before a space"),
        ("TABLA t:\n| a | b |\n›| 1 |", "2 columns"),
        ("TABLA t:\n| a | ›b\n", "end each row with |"),
        ("TABLA t:\n›| a | A |", "given twice"),
        ("TABLA t:\n| a | b |\n| '*' | ›* |", "match nothing"),
        ("TABLA t:\n| a | b |\n| | ›1.250 |", "two ways"),
        ("TABLA t:\n| a |\n| ›1,250 |", "comma between digits"),
        ("TABLA t:\n| a |\n| ›31/01/2024 |", "2024-01-31"),
        ("TABLA t:\n| a |\n| ›2024-01-31 09:00 |\n| 2024-01-31 09:00Z |", "no offset"),
        ('›TABLA t DESDE "t.csv"', "only a file can"),
    ],
)
def test_a_mistake_is_named_at_its_place(marked, words):
    fault = fault_of(marked.replace("›", ""))
    assert words in str(fault)
    assert fault.place.start == marked.index("›")


ROWS = [
    ["cp", "n", "tipo", "día", "hora", "cuándo", "activo", "nada", "nombre"],
    ["08001", "12,5", "19%", "2024-01-31", "9:30", "2024-01-31 18:00", "sí", "", "uno"],
    ["28004", "", "7%", "2024-02-01", "22:00", "2024-02-01", "no", "", "2"],
]
COLUMNS = (
    Column("cp", Kind.TEXT, ("08001", "28004")),
    Column("n", Kind.NUMBER, (12.5, None)),
    Column("tipo", Kind.NUMBER, (0.19, 0.07)),
    Column("día", Kind.DATE, (date(2024, 1, 31), date(2024, 2, 1))),
    Column("hora", Kind.TIME, (time(9, 30), time(22))),
    Column("cuándo", Kind.DATETIME, (datetime(2024, 1, 31, 18), datetime(2024, 2, 1))),
    Column("activo", Kind.BOOLEAN, (True, False)),
    Column("nada", None, (None, None)),
    Column("nombre", Kind.TEXT, ("uno", "2")),
)


def load(path, **options):
    return read_ruleset(path, read_table=read_table, **options)


def test_a_table_reads_the_same_inline_and_from_a_file_and_every_saved_form_holds_its_rows(tmp_path):
    inline = parse_ruleset("TABLA t:\n" + "".join(f"|{'|'.join(row)}|\n" for row in ROWS))
    assert inline.declarations[0].columns == COLUMNS
    (tmp_path / "t.csv").write_text("".join(";".join(row) + "\n" for row in ROWS), encoding="cp1252")
    pl.DataFrame({column.name: column.cells for column in COLUMNS}).write_parquet(tmp_path / "t.parquet")
    for name in ("t.csv", "t.parquet"):
        (tmp_path / "a.rules").write_text(f'TABLA t DESDE "{name}"\n')
        files = []
        rules = load(tmp_path / "a.rules", files_read=files)
        assert (rules, hash(rules), files[1:]) == (inline, hash(inline), [tmp_path / name])
        (tmp_path / name).unlink()
        assert pickle.loads(pickle.dumps(rules)) == inline
        for saved in ("b.rules", "b.json", "b.yaml"):
            rules.save(tmp_path / saved)
            assert load(tmp_path / saved) == inline


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (None, "no such file"),
        ("a,b\nx,1\n*,2\n", "line 3: column a: a cell with *"),
        ("a\n" + "1\n" * 16_000_000, "at most"),
    ],
    ids=["missing", "star", "large"],
)
def test_a_bad_table_file_is_refused(tmp_path, content, words):
    if content:
        (tmp_path / "t.csv").write_text(content)
    (tmp_path / "a.rules").write_text('TABLA t DESDE "t.csv"')
    with pytest.raises(RuleError) as refusal:
        load(tmp_path / "a.rules")
    assert words in str(refusal.value)


def test_formatting_lines_up_a_table_and_keeps_what_is_written():
    text = 'table t:\n|a|b|\n|-|:-:|\n|1.250|"x|y"| # one\n|7 %||\ntable u from "u.csv" always x = 15 %.'
    assert format_text(text, language="es").splitlines() == [
        "TABLA t:",
        "| a      | b     |",
        "|--------|-------|",
        '| 1.2500 | "x|y" |  # one',
        "| 7 %    |       |",
        'TABLA u DESDE "u.csv"',
        "SIEMPRE x = 15%",
    ]


@pytest.mark.parametrize(
    ("text", "version"),
    [
        ('R1: SI a.b es al menos 5% Y c CONTIENE "x" ENTONCES d = min(a, 1) CON time = 1, kind = 2', 1),
        ("SIEMPRE d = min(a)", 2),
        ("SIEMPRE d = 1 + ln(a)", 2),
        ("SI c CONTIENE [x] ENTONCES d", 2),
        ('SIEMPRE d PORQUE texto("x")', 2),
        ("SI h EN (9:00) ENTONCES d", 2),
        ("ATRIBUTO h: hora", 2),
        ("CADA a EN b", 2),
        ("FUNCION abs2(x) = x", 2),
    ],
)
def test_only_what_is_new_is_stored_as_version_2(text, version):
    assert json.loads(stored_writer.to_json(parse_ruleset(text)))["version"] == version


@pytest.mark.parametrize("rows", ['[["x"]]', "[[true]]", "[[1, 2]]", "[[1e999]]", "[[9007199254740993]]"])
def test_a_stored_cell_must_be_of_its_column_s_kind(rows):
    table = f'{{"table": "t", "columns": [{{"name": "a", "kind": "number"}}], "rows": {rows}}}'
    with pytest.raises(RuleError, match=r"cannot hold|needs 1 cells"):
        stored.from_json(f'{{"version": 2, "rules": [], "declarations": [{table}]}}')
