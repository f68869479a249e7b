import random
import re
import unicodedata
from datetime import date, timedelta

import polars as pl
import pytest

import ruleengine
from ruleengine import Engine, RuleError
from ruleengine.export import ExportError, export
from ruleengine.language.values import fold
from tests.engine.strategies import ALL, examples, random_records, rulesets
from tests.export import samples
from tests.export.sql_checks import DTYPES, assert_agrees, frame_of


def test_pitfalls(database):
    rules = """
        OPCIONAL edad
        SIEMPRE cuota = total / meses
        SI NO (edad > 25) ENTONCES tramo es joven
        POR DEFECTO tramo es otro
        SI NO (años > 25) ENTONCES grupo es joven
        POR DEFECTO grupo es otro
        SI ciudad es Ávila ENTONCES amurallada
        SI order es "L'Alcora" ENTONCES cerámica
        POR DEFECTO prima = 300
        SI order es "${java.home}" ENTONCES literal
    """
    records = [
        {"total": 7, "meses": 2, "edad": None, "años": None, "ciudad": "AVILA", "order": "L'Alcora"},
        {"total": 7, "meses": 0, "edad": 20, "años": 30, "ciudad": "Soria", "order": "${java.home}"},
    ]
    assert assert_agrees(database, rules, records) == [
        {"cuota": 3.5, "tramo": "otro", "amurallada": True, "cerámica": True, "prima": 300},
        {"tramo": "joven", "grupo": "otro", "prima": 300, "literal": True},
    ]


@pytest.mark.parametrize("case", samples.CASES, ids=lambda case: case["name"])
def test_language_cases(quick_database, case):
    rules = ruleengine.parse(case["rules"])
    engine = Engine(rules)
    if not samples.is_expressible(engine.plan):
        with pytest.raises(ExportError, match=r"(?s)rule .* cannot express.*export to python"):
            export(rules, "sql", dialect=quick_database.dialect)
        return
    for run in case["runs"]:
        spelled = {engine.plan.names.spell(name): value for name, value in run["given"].items()}
        fault = fault_in(engine, run["given"])
        if "could be a value or the input" in fault:
            with pytest.raises(RuleError, match="could be a value or the input"):
                export(rules, "sql", columns=list(run["given"]))
            continue
        # Such a cell stops the query.
        if re.search("is not a number|is not a date|could be|day number", fault):
            continue
        absent = {each.name: None for each in engine.plan.inputs if each.needs_column or each.required}
        frame = frame_of([absent | spelled])
        [answer] = assert_agrees(
            quick_database, rules, frame, **({"columns": frame} if engine.plan.open_groups else {})
        )
        assert answer.keys() == run.get("expect", {}).keys()


def fault_in(engine, facts):
    try:
        engine.run(facts)
    except RuleError as error:
        return str(error)
    return ""


def test_random_rulesets(database):
    count = 1 if database.dialect == "spark" else 25
    features = ALL - {"cycles", "baskets", "cercania"}
    for seed, rules in enumerate(examples(rulesets(features), count * samples.EFFORT)):
        frame = frame_of(random_records(rules, seed, 60))
        frame = frame.cast({name: DTYPES[name[0]] for name in frame.columns})
        assert_agrees(database, rules, frame, **({"columns": frame.columns} if seed % 3 == 2 else {}))


def test_awkward_names_words_and_thresholds(database):
    for sample in examples(samples.awkward_rulesets(), 4 if database.dialect == "spark" else 40):
        assert_agrees(database, *sample)


def test_every_awkward_word_is_a_name_and_a_value(database):
    words = samples.AWKWARD
    quoted = [ruleengine.language.literals.quote(word) for word in words]
    rules = "".join(f"REGLA {word}: SI {word} es {word} ENTONCES dicho es {word}\n" for word in quoted)
    records = [{word: word if row != at else "otra" for at, word in enumerate(words)} for row in range(3)]
    assert assert_agrees(database, f"ESTRATEGIA todas\n{rules}", records)[0] == {"dicho": words[1:]}


def test_text_matches_however_it_is_typed(database):
    words = [
        "Ávila",
        "año",
        "ano",
        "Straße",
        "pingüino",
        "Łódź",
        "ΟΔΟΣ",
        "Йошкар-Ола",
        "İzmir",
        "oficina",
        "1º B",
        "Đà Nẵng",
        "서울",
        "ながの",
    ]
    forms = [
        str.upper,
        str.lower,
        str.title,
        "\u00a0{}\r\n".format,
        lambda word: word.replace("fi", "ﬁ"),
        "{}s".format,
    ]
    typed = [
        unicodedata.normalize(kind, form(word)) for word in words for form in forms for kind in ("NFC", "NFD")
    ]
    rules = "ATRIBUTO gen: (AA, Aa, aa, ...)\nSI gen es Aa ENTONCES mixto\nSI a = [b] ENTONCES igual\n"
    rules += 'SI a CONTIENE "ÑO" ENTONCES eñe\n' + "".join(
        f'SI a es "{word}" ENTONCES x es "{word}"\n' for word in words
    )
    genes = ["AA", " Aa", "aa", "aA", "", None]
    records = [{"a": a, "b": typed[at - 1], "gen": genes[at % 6]} for at, a in enumerate([*typed, " "])]
    assert sum("x" in answer for answer in assert_agrees(database, rules, records)) == len(words) * 10


def test_every_latin_letter_and_every_space(quick_database):
    letters = [letter for letter in map(chr, range(0xC0, 0x100)) if letter.isalpha()]
    records = [{"a": f"x{letter}", "b": f"x{other}"} for letter in letters for other in {fold(letter), "n"}]
    edges = [each for each in map(chr, range(1, 0x3001)) if each.isspace()] + ["\x08", "\u200b"]
    records += [{"a": f"{each}x y{each}", "b": "x y"} for each in edges]
    assert_agrees(quick_database, "ATRIBUTO a: texto\nSI a = [b] ENTONCES igual", records)


def test_arithmetic_is_the_engines_to_the_last_bit(database):
    chance = random.Random(0)
    edges = [
        0.0,
        0.1,
        0.2,
        1.1,
        2.5,
        -2.5,
        2.675,
        100.0,
        100.1,
        999.999999999999,
        1e-7,
        99999999999999.9,
        1e200,
        None,
    ]
    pairs = [(a, b) for a in edges for b in edges]
    pairs += [
        (round(chance.uniform(-1, 1) * 10 ** chance.randint(-3, 15), chance.randint(0, 9)), chance.random())
        for _ in range(300)
    ]
    formulas = [
        *(
            "a + b",
            "a - b + 0.3",
            "a * b",
            "a / b",
            "(a - b) * 3",
            "-a ^ 2",
            "raiz(a)",
            "redondear(a)",
            "redondear(a, 2)",
        ),
        *(
            "redondear(b, max(min(a, 3), -3))",
            "max(a, b, 1)",
            "suelo(a) + techo(b)",
            "abs(a) / 0",
            "2 ^ suelo(a)",
            "a + 1 / 0",
        ),
    ]
    rules = "".join(f"SIEMPRE r{at} = {formula}\n" for at, formula in enumerate(formulas))
    rules += "SI a * 3 <= 3.3 ENTONCES poco\nSI a / b > 1 ENTONCES razón es alta\nPOR DEFECTO razón es baja"
    assert_agrees(database, rules, [{"a": a, "b": b} for a, b in pairs])


def test_dates(database):
    rules = """
        ATRIBUTO alta: fecha
        ESTRATEGIA todas PARA hitos
        SIEMPRE vence = alta + plazo AND edad = años(alta, 2024-02-29) AND clave = año(alta) * 100 + mes(alta) + dia(alta)
        SI alta >= 2024-01-31 ENTONCES reciente AND hitos = alta + 1 AND hitos = 2024-02-01
        SI hoy <= caducidad ENTONCES vigente
        SI plazo > 20 ENTONCES nota = alta + 1
        SI plazo > 10 ENTONCES nota = plazo / 8
        POR DEFECTO nota es nada
    """
    days = [date(2024, 1, 31) + timedelta(step) for step in (-9000, -367, -1, 0, 29, 30)]
    records = [
        {"alta": day, "plazo": [30.5, 16, 12, 1e9, -1, 0][at], "hoy": day, "caducidad": days[2]}
        for at, day in enumerate(days)
    ]
    assert_agrees(
        database,
        rules,
        frame_of(records).with_columns(
            plazo=pl.Series([30.5, 16, 12, 1e9, -1, 0], strict=False, dtype=pl.Float64)
        ),
    )


def test_an_invalid_row_has_no_conclusions(database):
    rules = """
        ESTRATEGIA unica
        ATRIBUTO n: entero ENTRE 0 Y 9 OBLIGATORIO
        ATRIBUTO uso: (casa, obra)
        SI n > 5 ENTONCES nivel es alto
        SI n > 7 ENTONCES nivel es extremo
        SI nivel es alto AND uso es obra AND seguro es sí AND x > 0 ENTONCES visita
        POR DEFECTO cuota = 1
    """
    good = {"n": 6.0, "uso": "OBRA", "seguro": "S", "nivel": "Alto", "x": 1.0}
    changes = [
        {"n": 8.0},
        {"n": 6.5},
        {"n": -1.0},
        {"n": None},
        {"uso": "ocio"},
        {"seguro": "a veces"},
        {"nivel": "bajo"},
        {"x": float("inf")},
    ]
    answers = assert_agrees(
        database, rules, [good, good | {"x": float("nan")}, *(good | change for change in changes)]
    )
    assert answers == [
        {"nivel": "alto", "visita": True, "cuota": 1},
        {"nivel": "alto", "cuota": 1},
        *[{}] * len(changes),
    ]


def test_functions(database):
    pairs = ((7.5, "Ávila Sur"), (-2.0, "s"), (0.0, None), (None, ""))
    answers = assert_agrees(
        database, samples.FUNCTIONS, [{"x": x, "t": t, "d": date(2024, 1, 31)} for x, t in pairs]
    )
    assert (answers[0]["parte"], answers[0]["sur"], answers[1].get("log")) == ("vil", True, None)


@pytest.mark.parametrize("algorithm", ["auto", "ripper", "scorecard"])
def test_probabilities(quick_database, algorithm):
    rules, frame = samples.learned(algorithm), samples.training_table().drop("class").head(40)
    quick_database.load("t", frame)
    options = {"dialect": quick_database.dialect, "table": "t", "columns": frame, "probabilities": True}
    names, rows = quick_database.rows(export(rules, "sql", **options))
    for record, row in zip(frame.rows(named=True), rows, strict=True):
        assert {
            name: cell for name, cell in zip(names, row, strict=True) if name.startswith("P(class=")
        } == samples.chances(rules, record)


def test_a_pricing_policy(database):
    frame = samples.numbered(pl.read_csv(samples.RULESETS / "seguro.csv"))
    assert any(
        "total" in row
        for row in assert_agrees(database, ruleengine.load(samples.RULESETS / "seguro.rules"), frame)
    )


@pytest.mark.parametrize("algorithm", [name for name in samples.CLASSIFIERS if name != "rise"])
def test_learned_rules(quick_database, algorithm):
    frame = samples.numbered(samples.training_table())
    assert all(assert_agrees(quick_database, samples.learned(algorithm), frame, columns=frame.columns))


def test_a_label_is_renamed_when_the_columns_are_known(database):
    rules, frame = ruleengine.parse("SI Edad > 1 ENTONCES clase es b"), frame_of([{"EDAD": 2, "Clase": "a"}])
    database.load("t", frame)
    query = export(rules, "sql", dialect=database.dialect, table="t", columns=frame.columns)
    assert database.rows(query) == (["#", "EDAD", "Clase_given", "clase"], [(0, 2, "a", "b")])


def test_kinds_that_the_rules_leave_open(quick_database):
    rules = "SI a = [b] ENTONCES igual"
    for pairs in (
        [("Ávila", "avila"), ("007", "7")],
        [(1, 1.0), (2, 2.5)],
        [(date(2024, 1, 1),) * 2, (None, None)],
    ):
        assert assert_agrees(quick_database, rules, [{"a": a, "b": b} for a, b in pairs]) == [
            {"igual": True},
            {},
        ]
    rules, frame = ruleengine.parse("SIEMPRE fin = inicio + 1"), frame_of([{"inicio": date(2024, 2, 28)}])
    assert "Taken for numbers, since nothing declares their kind: inicio" in export(rules, "sql")
    [answer] = assert_agrees(quick_database, rules, frame, columns={"#": None, "inicio": "date"})
    assert str(answer["fin"]) == "2024-02-29"


def test_baskets_need_no_column_for_an_item(quick_database):
    rules = "CESTA\nSI pan AND NO vino ENTONCES leche\nSI leche ENTONCES galletas"
    answers = assert_agrees(
        quick_database, rules, [{"pan": 1, "leche": 0}, {"pan": 0, "leche": 1}, {"pan": None}]
    )
    assert answers == [{"leche": True, "galletas": True}, {"galletas": True}, {}]


def test_given_lists(database):
    rules = """
        ESTRATEGIA todas PARA avisos, tallas
        OBSERVADO avisos
        SI x > 1 ENTONCES avisos es Revisión AND tallas = 1 AND tallas = x / 4
        SI avisos es revisión ENTONCES cita
        SI avisos no es revisión ENTONCES libre
        SI avisos CONTIENE "VISI" AND tallas = 0.5 ENTONCES justo
        SI avisos es desconocido ENTONCES vacío
    """
    lists = [None, [], [" REVISION", None], ["otro"]]
    sizes = [None, [0.5, 1.0, 1.0], [0.5], []]
    records = [
        {"x": x, "avisos": given, "tallas": own} for x in (0, 2, None) for given in lists for own in sizes
    ]
    assert_agrees(database, rules, records)


def test_cells_of_another_type_than_the_rules_have(quick_database):
    rules = 'SI cp es "8001" ENTONCES a\nATRIBUTO socio: (sí, no, quizá)\nSI socio es sí ENTONCES b\nSI hot > 0.5 ENTONCES c'
    record = {"cp": 8001.0, "socio": "SI" if quick_database.dialect == "sqlite" else True, "hot": True}
    assert assert_agrees(quick_database, rules, [record]) == [{"a": True, "b": True, "c": True}]
