"""Decision tables as people write them, and the tables that are exported for people."""

import io
from dataclasses import replace

import openpyxl
import pytest
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import ruleengine
from ruleengine import Engine, RuleError
from ruleengine.data.source import Upload
from ruleengine.export import export
from ruleengine.export.table import decision_table
from ruleengine.importers import import_rules
from ruleengine.language import ast, table_words
from ruleengine.language.values import fold
from tests.engine.strategies import BASIC, examples, rulesets
from tests.export.samples import CASES, RULESETS, awkward_rulesets, awkward_texts
from tests.importers.files import imported, one_cell, workbook


@pytest.mark.parametrize(
    ("cells", "condition"),
    [
        (["< 25", "<25", "menos de 25", "Under 25", "<\u00a025"], "x < 25"),
        (["≥ 65", "=> 65", "65+", "65 o más", "65 or more", "a partir de 65"], "x >= 65"),
        (
            ["18..24", "[18..24]", "18-24", "18 – 24", "de 18 a 24", "entre 18 y 24", "18 to 24"],
            "x ENTRE 18 Y 24",
        ),
        (["[18..25)", "[18, 25[", ">= 18 y < 25", ">=18 AND <25"], "x >= 18 AND x < 25"),
        (["4.505E+02", "4,505e2", "４５０．５"], "x = 450.5"),
        (["-5..-1", "-5 - -1"], "x ENTRE -5 Y -1"),
        (["< 18, > 65", "<18 o >65"], "x < 18 OR x > 65"),
        (["10-20%", "0,1..0,2"], "x ENTRE 0.1 Y 0.2"),
        (["> 1.200,50 €", "> $1,200.50"], "x > 1200.5"),
        (["norte, sur", "norte;sur", "norte o sur", "(norte, sur)", "norte\nsur"], "x EN (norte, sur)"),
        (["not(norte, sur)", "excepto norte, sur", "<> norte, sur"], "x NO EN (norte, sur)"),
        (["1, 2, 3", "1,2,3"], "x EN (1, 2, 3)"),
        (["Castilla y León"], 'x es "Castilla y León"'),
        (["no fumador"], 'x es "no fumador"'),
        (['"a, b"', "“a, b”"], 'x es "a, b"'),
        (["08001"], 'x es "08001"'),
        (["r"], 'x es "r"'),
        (["VERDADERO", "true"], "x es verdadero"),
        (["desconocido"], "x es desconocido"),
        (["contiene urgente"], 'x CONTIENE "urgente"'),
        ([">= 31/01/2024", ">= 2024-01-31", "desde 31 de enero de 2024"], "x >= 2024-01-31"),
        (["2024-01-01..2024-06-30", "1/1/2024 - 30/06/2024"], "x ENTRE 2024-01-01 Y 2024-06-30"),
        (["> ingresos * 0.4"], "x > ingresos * 0.4"),
        (["= [destino]"], "x = [destino]"),
    ],
)
def test_cells(cells, condition):
    wanted = ruleengine.parse(f"SI {condition} ENTONCES r es a")
    assert [str(one_cell(cell)) for cell in cells] == [str(wanted)] * len(cells)


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        ("< 1.250", "1.25 or 1250"),
        ("1,5", "one number or two"),
        ("> 01/02/2024", "date_format="),
        ("24..18", "is empty"),
        ("<", "nothing to compare"),
        ("< 25 años", "in column x"),
        ("#N/A", "error"),
    ],
)
def test_a_doubtful_cell_is_an_error_with_its_line(cell, words):
    with pytest.raises(RuleError, match=f"(?s)tabla.csv, line 2: .*{words}"):
        one_cell(cell)


def test_other_cells_or_options_settle_doubt():
    assert imported("x;r\n< 1.250;0,5\n") == ruleengine.parse("SI x < 1250 ENTONCES r = 0.5")
    assert one_cell("< 1.250", decimal=".") == ruleengine.parse("SI x < 1.25 ENTONCES r es a")
    assert "2024-01-02" in str(one_cell("> 01/02/2024", date_format="mm/dd/yyyy"))


def test_titles_declarations_and_special_columns():
    notes = []
    rules = imported(
        "Tarifa de 2024\n\nRegla;Prioridad;SI edad;ENTONCES prima;total;Notas\n"
        "joven;2;< 25;400;prima * 1.1;Más partes\nresto;;-;300;prima + 5;\nOPCIONAL edad\nFuente: ventas\n",
        on_note=notes.append,
    )
    assert rules == ruleengine.parse("""OPCIONAL edad
        REGLA joven PRIORIDAD 2: SI edad < 25 ENTONCES prima = 400 AND total = prima * 1.1 PORQUE "Más partes"
        REGLA resto: POR DEFECTO prima = 300 AND total = prima + 5""")
    assert [note.split(" is ")[0] for note in notes] == ["tabla.csv, line 1", "tabla.csv, line 7"]


def test_attributes_named_like_special_columns():
    rules = imported("condición,notas,prioridad,resultado\nnuevo,buenas,alta,beca\nviejo,-,-,nada\n")
    assert rules == ruleengine.parse("""
        SI condición es nuevo AND notas es buenas AND prioridad es alta ENTONCES resultado es beca
        SI condición es viejo ENTONCES resultado es nada""")


def test_a_word_among_numbers_gets_a_note():
    notes = []
    imported("SI a,ENTONCES prima\n1,300\n2,consultar\n", on_note=notes.append)
    assert notes == ['"prima" has numbers, but "consultar" is read as text']


def test_codes_that_look_like_numbers():
    engine = Engine(imported('cp,clase,r\n08001,1,a\n"28004, 28005",2B,b\n'))
    assert engine.run({"cp": "28005", "clase": "2b"}).conclusions == {"r": "b"}
    assert engine.run({"cp": "08001", "clase": 1}).conclusions == {"r": "a"}


def test_a_row_without_tests_always_adds_under_a_sum():
    rules = imported("C+,socio,puntos\n1,-,10\n2,sí,5\n")
    assert Engine(rules).run({"socio": True}).conclusions == {"puntos": 15}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("a,r\n-,x\n1,y\n", "line 2: this row tests nothing"),
        ("a,b,r\n1,2,\n3,4,x\n", "line 2: this row concludes nothing"),
        ("a,b,r\n1,2,x\n1,norte,sur,x\n", "line 3: x is in a column that has no name"),
        ("< 25,alto\n> 25,bajo\n", "not the name of a column"),
        ("a,r\n< 3,x\nrojo,y\n", r"tabla.csv:3:.*SI a es rojo"),
        ("a,r\n", "no rules"),
        ("SI a;SI;ENTONCES r\n1;b ENTONCES c SI d;x\n", "more than its part"),
        ('SI a;SI;ENTONCES r\n1;b ENTONCES c INCLUIR "x.rules" SI d;x\n', "only a file can include"),
        (f"a,r\n{'x' * 40_000},y\n", "limit"),
    ],
    ids=range(9),
)
def test_bad_tables(text, words):
    with pytest.raises(RuleError, match=f"(?s){words}"):
        imported(text)


def test_merged_cells_and_a_header_of_two_rows():
    rows = [
        ["Tarifa"],
        ["Condiciones", None, "Resultado"],
        ["zona", "edad", "tasa"],
        ["norte", "< 25", 1.125],
        [None, ">= 25", 0.5],
        ["sur", None, 2],
    ]
    rules = import_rules(workbook(rows, ["B2:D2", "B3:C3", "B5:B6"], corner=(2, 2)))
    assert rules == ruleengine.parse("""IF zona is norte AND edad < 25 THEN tasa = 1.125
        IF zona is norte AND edad >= 25 THEN tasa = 0.5
        IF zona is sur THEN tasa = 2""")


@pytest.mark.parametrize("cell", ["#REF!", "=norte"])
def test_a_cell_without_a_value_is_not_taken_for_any_value(cell):
    with pytest.raises(RuleError, match="cell A2"):
        import_rules(workbook([["zona", "edad", "r"], [cell, 1, "a"], ["sur", 2, "b"]]))


def meaning(rules):
    """A table keeps everything but the order of a rule's parts and the choice among equal spellings."""

    def test(node):
        if isinstance(node, ast.Not) and isinstance(node.operand, ast.Attribute):
            return ast.Compare(node.operand, "=", ast.Boolean(False))
        if isinstance(node, ast.Attribute):
            return ast.Compare(node, "=", ast.Boolean(True))
        if isinstance(node, ast.OneOf) and len(node.values) == 1:
            return ast.Compare(node.subject, "!=" if node.negated else "=", node.values[0])
        if isinstance(node, ast.Compare):
            # Zero equals minus zero, but their reprs differ.
            node = replace(node, right=ast.Number(0.0)) if node.right == ast.Number(0.0) else node
            return replace(node, operator={"is": "=", "is not": "!="}.get(node.operator, node.operator))
        return node

    def tests(node):
        return (
            [each for part in node.operands for each in tests(part)]
            if isinstance(node, ast.And)
            else [test(node)]
        )

    return rules.declarations, [
        (
            sorted(map(repr, tests(rule.condition))),
            sorted(repr((each.attribute, each.value)) for each in rule.conclusions),
            replace(rule, condition=None, conclusions=()),
        )
        for rule in rules.rules
    ]


def assert_reads_back(rules):
    assert meaning(import_rules(Upload("t.xlsx", export(rules, "xlsx")))) == meaning(rules), str(rules)


def test_the_workbook_reads_back_whole():
    for path in RULESETS.glob("*.rules"):
        assert_reads_back(ruleengine.load(path))
    for case in CASES:
        assert_reads_back(ruleengine.parse(case["rules"]))
    assert_reads_back(ruleengine.parse("SI a = 1e15 ENTONCES b = 2e15"))
    below_zero = ast.Compare(ast.Attribute("a"), "<", ast.Number(-0.0))
    assert_reads_back(
        ast.RuleSet((replace(ruleengine.parse("SI a ENTONCES b = 1").rules[0], condition=below_zero),))
    )
    for rules in examples(rulesets(BASIC), 20):
        assert_reads_back(rules)


SPECIAL = [
    *table_words.ANYTHING[1:],
    *table_words.BEFORE_A_VALUE,
    *table_words.OTHERWISE,
    "1..2",
    "=1+1",
    "a o b",
    "5",
    "si",
]
tricky = (
    awkward_texts | st.lists(st.sampled_from([*SPECIAL, "x"]), min_size=1, max_size=2).map(" ".join)
).filter(fold)


def test_awkward_words_read_back():
    for sample, words in examples(
        st.tuples(awkward_rulesets(), st.lists(tricky, min_size=1, max_size=12)), 25
    ):
        assert_words_read_back(sample, words)


def assert_words_read_back(sample, words):
    more = tuple(
        ast.Rule(
            ast.Compare(ast.Attribute(f"{word} in"), "is", ast.Text(word, quoted=True)),
            (ast.Conclusion(ast.Attribute(f"{word} out"), ast.Text(word, quoted=True)),),
            because=word,
        )
        for word in words
    )
    assert_reads_back(replace(sample[0], rules=sample[0].rules + more))


def test_no_cell_of_the_workbook_is_a_formula():
    rules = ruleengine.parse('REGLA "=1+1": SI a es "=A1" ENTONCES b = c * 2 AND d = 1.5')
    rows = list(openpyxl.load_workbook(io.BytesIO(export(rules, "xlsx"))).active.iter_rows())
    assert [(cell.value, cell.data_type) for cell in rows[1]] == [
        ('"=1+1"', "s"),
        ('"=A1"', "s"),
        ("= c * 2", "s"),
        (1.5, "n"),
    ]


def test_markdown_shows_every_cell_as_plain_text():
    words = [
        "a|b",
        "<b>x</b>",
        "*a*",
        "_a_ b_c",
        "[a](b)",
        "`a`",
        "&amp;",
        "a\\",
        "~~a~~",
        "![a](b)",
        "<http://a.b>",
    ]
    rules = ast.RuleSet(
        tuple(
            ast.Rule(
                ast.Compare(ast.Attribute(word), "<", ast.Number(1)),
                (ast.Conclusion(ast.Attribute("r"), ast.Text(word)),),
                word,
            )
            for word in words
        ),
        (ast.RoleDeclaration(ast.Role.OPTIONAL),),
    )
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(export(rules, "markdown"))
    cells = [token.children for token in tokens if token.type == "inline"]
    assert {part.type for cell in cells for part in cell} == {"text"}
    table = decision_table(rules)
    wanted = [cell for row in (table.header, *table.rows, table.declarations) for cell in row]
    assert ["".join(part.content for part in cell) for cell in cells] == wanted


def test_command(cli, tmp_path):
    table, saved = tmp_path / "t.csv", tmp_path / "t.rules"
    table.write_text("riesgo,edad\nalto,< 25\n")
    assert cli("import", table, "--target", "Riesgo", "--lang", "en") == (
        0,
        "IF edad < 25 THEN riesgo is alto\n",
        "",
    )
    assert cli("import", table, "--target", "riesgo", "-o", saved)[0] == 0
    assert ruleengine.load(saved) == ruleengine.parse("SI edad < 25 ENTONCES riesgo es alto")
    assert cli("import", table, "-o", table)[0] == cli("import", table, "--target", "riego2x")[0] == 2
    assert table.read_text() == "riesgo,edad\nalto,< 25\n"


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("SI a,ENTONCES vence\n1,31/12/2024\n2,45322\n", 3),
        ("SI alta,ENTONCES r\n45322,a\n> 2024-03-01,b\n", 2),
        ("SI alta,SI alta,ENTONCES r\n>= 2024-01-01,< 45322.5,a\n", 2),
        ("SI alta,ENTONCES r\n2024-01-01..45322,a\n> 2024-03-01,b\n", 2),
        ("SI alta,ENTONCES r\n< 45322,a\nATRIBUTO alta: fecha\n", 2),
    ],
)
def test_a_day_number_among_dates_is_named(text, line):
    with pytest.raises(RuleError, match=f"line {line}: in column .*45322.* day number of a spreadsheet"):
        imported(text)


def test_five_digits_are_a_number_away_from_dates():
    rules = imported("SI alta,SI sueldo,ENTONCES r\n> 2024-03-01,45322,a\n> [baja] - 36500,-,b\n")
    assert "sueldo = 45322" in str(rules)
