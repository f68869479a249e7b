import io
import json
import random
from itertools import product
from pathlib import Path

import pytest

import ruleengine
from ruleengine.check import check
from ruleengine.policy import ask

RULESETS = Path(__file__).parents[2] / "rulesets"


def interviewed(engine, case, goal=()):
    answers = {}
    while (turn := ask(engine, answers, goal)).question:
        answers[turn.question.name] = case.get(turn.question.name)
    return answers, turn.result


def goal_of(result):
    return "undecided" if "g" in result.undecided else result.conclusions.get("g")


def random_rules(chance):
    def condition():
        tests = (
            chance.choice(["{}", "NO {}"]).format(name)
            for name in chance.sample("abcde", chance.randint(1, 3))
        )
        return chance.choice([" Y ", " Y ", " O "]).join(tests)

    rules = [f"SI {condition()} ENTONCES g es {chance.choice(['uno', 'dos'])}" for _ in range(3)]
    optional = chance.choice(["", "", "OPCIONAL *\n"])
    return optional + "\n".join([*rules, "POR DEFECTO g es tres"])


@pytest.mark.parametrize("seed", range(25))
def test_it_ends_with_the_whole_cases_decision_and_asks_nothing_once_that_is_fixed(seed):
    chance = random.Random(seed)
    engine = ruleengine.Engine(ruleengine.parse(random_rules(chance)))
    for _ in range(4):
        case = {name: chance.choice([True, False, True, False, None]) for name in "abcde"}
        answers, result = interviewed(engine, case)
        assert goal_of(result) == goal_of(engine.run(case))
        for count in range(len(answers)):
            known = dict(list(answers.items())[:count])
            rest = [name for name in "abcde" if name not in known]
            endings = product([True, False, None], repeat=len(rest))
            assert (
                len({goal_of(engine.run(known | dict(zip(rest, each, strict=True)))) for each in endings}) > 1
            )


def test_the_most_decisive_input_comes_first():
    engine = ruleengine.Engine(ruleengine.load(RULESETS / "jugar.rules"))
    assert list(interviewed(engine, {"ambiente": "nublado"})[0]) == ["ambiente"]
    assert list(interviewed(engine, {"ambiente": "soleado", "humedad": "alta"})[0]) == ["ambiente", "humedad"]


def test_it_stops_when_no_answer_could_settle_the_goal():
    engine = ruleengine.Engine(ruleengine.parse("SIEMPRE total = a * b + c\nSI d ENTONCES otro"))
    assert interviewed(engine, {}, "total")[0] == {"a": None}


def test_optional_inputs_that_matter_only_together_are_asked():
    text = "OPCIONAL *\nESTRATEGIA todas\nSIEMPRE g es base\nSI a > 3 Y b es rojo ENTONCES g es extra"
    _, result = interviewed(ruleengine.Engine(ruleengine.parse(text)), {"a": 4, "b": "rojo"})
    assert result.conclusions == {"g": ["base", "extra"]}


def test_the_command_line(cli, tmp_path, monkeypatch):
    rules = tmp_path / "a.rules"
    rules.write_text(
        'PREGUNTA Edad: "¿Qué edad tiene?"\nOBLIGATORIO residente\nSI NO residente ENTONCES ayuda es denegada\n'
        "SI ingresos < 9000 O edad >= 65 ENTONCES ayuda es concedida\nPOR DEFECTO ayuda es denegada",
        "utf-8",
    )
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO("sí\nNo sé\n70\n".encode()), "cp1252"))
    status, out, err = cli("ask", rules)
    assert (status, "¿Qué edad tiene? No sé" in err, "porque ingresos es 70" in out) == (0, True, True)
    typed = io.StringIO("quizá\n\nno\n")
    typed.isatty = lambda: True
    monkeypatch.setattr("sys.stdin", typed)
    status, out, err = cli("ask", rules)
    assert (err.count("¿residente?"), "needs an answer" in err, "denegada" in out) == (3, True, True)
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO()))
    assert "the answers ended" in cli("ask", rules, "residente=sí")[2]


@pytest.mark.parametrize("ending", [".rules", ".json", ".yaml"])
def test_a_question_is_saved_and_a_stray_one_is_found(tmp_path, ending):
    rules = ruleengine.parse('QUESTION age: "How \\"old\\"?" QUESTION agee: "?" IF age > 3 THEN question')
    rules.save(path := tmp_path / f"a{ending}")
    assert ruleengine.load(path) == rules
    assert ending != ".json" or json.loads(path.read_text())["version"] == 2
    assert ask(rules).question.text == 'How "old"?'
    assert [each.message for each in check(rules)] == ["agee has a question, but it is no input of the rules"]


def test_a_list_of_items_is_one_question():
    text = """CADA línea EN líneas
    SI línea.cantidad >= 10 Y cliente.tipo es mayorista ENTONCES línea.descuento = 10%
    POR DEFECTO línea.descuento = 0
    SIEMPRE total = suma(línea.cantidad * (1 - línea.descuento))"""
    engine = ruleengine.Engine(ruleengine.parse(text))
    assert ask(engine).question.about["fields"] == ["cantidad"]
    assert list(interviewed(engine, {"líneas": [{"cantidad": 2}]})[0]) == ["líneas"]
    _, result = interviewed(engine, {"líneas": [{"cantidad": 10}], "cliente.tipo": "mayorista"})
    assert result.conclusions["total"] == 9
