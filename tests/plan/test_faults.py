import random

import pytest

import ruleengine
from ruleengine import RuleError
from ruleengine.plan.graph import components


def faults(text):
    with pytest.raises(RuleError) as refusal:
        ruleengine.parse(text)
    return refusal.value.diagnostics


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("SI e es b ENTONCES e es c SI e es a ENTONCES e es b", "only the later rule R2"),
        ("POR DEFECTO n = n + 1", "SIEMPRE"),
        ("ALWAYS n = 1 IF a THEN n = 2", "DEFAULT"),
        ("SI a ENTONCES k es x Y k es z", "twice"),
        ("SI a ENTONCES b REGLA R1: SI c ENTONCES d", "by their place"),
        ("ESTRATEGIA voto SI a ENTONCES b SI b ENTONCES a", "b → a → b"),
        ("ESTRATEGIA unica PARA a SI a ENTONCES b SI b ENTONCES a", "different strategies"),
        ("SI a ENTONCES b SI b ENTONCES a SI a ENTONCES NO a", "updates a"),
        ("ESTRATEGIA suma SI a ENTONCES k es alto", "needs a number"),
        ("ESTRATEGIA suma PARA puntso SI a ENTONCES puntos = 1", "did you mean puntos"),
        ("ESTRATEGIA suma ESTRATEGIA voto", "two strategies"),
        ("ESTRATEGIA todas PARA l SI a ENTONCES l = 1 SI l > 0 ENTONCES b", "l is a list"),
        ("ATRIBUTO n: numero ATRIBUTO n: texto", "declared twice"),
        ("ATRIBUTO n: numero ENTRE 5 Y 1", "lower one first"),
        ("ATRIBUTO n: entero ENTRE 1 Y 5 SIEMPRE n = 9", "breaks the declaration"),
        ("ATRIBUTO g: (AA, aa) SI g es Aa ENTONCES p", "could be AA or aa"),
        ("OPCIONAL n OBLIGATORIO n", "both optional and required"),
        ("TERMINO joven: edad < 25 SI edad es jovne ENTONCES p", "did you mean joven"),
        ("TERMINO a: n es b TERMINO b: n es a", "through itself"),
        ("JERARQUIA a: (b) JERARQUIA b: (a)", "below itself"),
        ("SIEMPRE n = abs(1, 2)", "takes 1 argument, not 2"),
        ("SIEMPRE n = 2024-01-01 + 2024-01-02", "date plus or minus days"),
        ("SIEMPRE n = año(5)", "mixes"),
        ("CESTA SI pan > 2 ENTONCES leche", "every attribute is an item"),
        ("ESTRATEGIA cercania SI peso > 2 ENTONCES k es a", "DISTANCIA peso"),
    ],
)
def test_a_fault_has_a_place_and_says_what_to_do(text, words):
    fault = faults(text)[0]
    assert words in str(fault)
    assert fault.place.line == 1


def test_kinds_that_disagree_show_both_places():
    (fault,) = faults("SI edad < 25 ENTONCES a\nSI edad es mayor ENTONCES b")
    assert (fault.place.line, fault.related[0][1].line) == (2, 1)


def test_several_faults_come_in_one_pass_in_file_order():
    text = "ATRIBUTO c: (rojo, azul)\nSI c es roja ENTONCES a\nSIEMPRE n = 1\nSI c es azull ENTONCES n = 2"
    assert [fault.place.line for fault in faults(text)] == [2, 3, 4]


def test_terms_that_double_at_each_level_are_refused():
    terms = [f"TERMINO t{n + 1}: x es t{n} O x es t{n}" for n in range(200)]
    for order in (terms, terms[::-1]):
        assert "fewer terms" in str(faults("\n".join(["TERMINO t0: x > 0", *order]))[0])


@pytest.mark.parametrize("seed", range(30))
def test_components_are_what_reaches_itself_in_order(seed):
    chance = random.Random(seed)
    needs = {vertex: chance.sample(range(14), chance.randint(0, 2)) for vertex in range(12)}
    reach = {vertex: {vertex} for vertex in needs}
    for _ in needs:
        reach = {v: reach[v].union(*(reach.get(needed, ()) for needed in needs[v])) for v in needs}
    done = set()
    for group in components(needs):
        assert set(group) == {other for other in reach[group[0]] if group[0] in reach[other]}
        done |= set(group)
        assert reach[group[0]] <= done
    assert done == set(needs)
