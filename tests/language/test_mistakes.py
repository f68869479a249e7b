import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ruleengine.language.automaton import TERMINALS
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.keywords import READINGS, SPELLINGS
from ruleengine.language.limits import MAX_FAULTS
from ruleengine.language.parser import parse_file, parse_ruleset


def faults(text):
    with pytest.raises(RuleError) as caught:
        parse_ruleset(text)
    return caught.value.diagnostics


# The mark › stands before the place of the fault.
@pytest.mark.parametrize(
    ("marked", "words"),
    [
        ("SI edad <›", "expected a value after `<`"),
        ("SI a > 1 ›ENTONCE b", "did you mean ENTONCES?"),
        ("IF a > 1 ›b is c", "expected THEN"),
        ("SI a ENTONCES b es›\nSI c ENTONCES d", "expected a value after `es`"),
        ("SI a > ›ENTONCES c", "expected a value, but found `ENTONCES`"),
        ("SI (a > 1 ›ENTONCES b", "this parenthesis is still open"),
        ("SI a > 1›) ENTONCES b", "no parenthesis is open"),
        ("SI a ›&& b ENTONCES c", "write AND"),
        ("SI a > 1 AND ›< 5 ENTONCES b", "name the attribute again"),
        ("SI 1 < a ›< 5 ENTONCES b", "two things at a time"),
        ("SI a es muy ›alto ENTONCES b", '"muy alto"'),
        ("SI a es ›coche-cama ENTONCES b", 'write "coche-cama"'),
        ("SI a ENTONCES b = ›redondar(x, 2)", "did you mean redondear?"),
        ("SI a ENTONCES b›, c", "join conclusions with AND"),
        ("SI a ENTONCES b ›SINO c", "POR DEFECTO"),
        ("SI a ENTONCES b = c ›% 2", "resto(a, b)"),
        ("SI a ENTONCES b es ›desconocido", 'write "desconocido"'),
        ("SI a ENTONCES b = ›(c > 1)", "this is a condition"),
        ("SI a = 1 OR ›2 ENTONCES b", "a whole test"),
        ('SI a es ›"x ENTONCES b', "never closed"),
        ('SI a es ›"c:\\datos" ENTONCES b', "\\d is not an escape"),
        ('SI a es ›"\\ud800" ENTONCES b', "half of a character"),
        ("SI a ›\u202e> 1 ENTONCES b", "U+202E"),
        ("SI base <= ›20.200 ENTONCES b", "write 20200 if the point marks thousands, or 20.2"),
        ("SIEMPRE b = ›3.125", "3.1250"),
        ("SIEMPRE b = min(a * ›0,15, 50)", "write 0.15"),
        ("SI a ENTONCES oficina es ›007", 'write "007" for a code, which keeps its zeros, or 7'),
        ("SIEMPRE b = redondear(a›; 2)", "separate values with commas"),
        ("SIEMPRE b = (a + 1)›;", "rules need no mark between them"),
        ("SIEMPRE total = precio ›x 1.21", "write * to multiply"),
        ("SI talla es doble ›X ENTONCES b", '"doble X"'),
        ("ALWAYS b = ›1,000", "1000"),
        ("SIEMPRE b = ›1.234,5", "write 1234.5"),
        ("SIEMPRE b = ›25kg", "no unit"),
        ("SIEMPRE b = ›9007199254740993", "too many digits"),
        ("SIEMPRE b = ›1e999", "too large"),
        ("SIEMPRE b = ›1e-999", "too small"),
        ("SIEMPRE b = ›31/01/2024", "2024-01-31"),
        ("SIEMPRE b = ›2024-02-30", "not a date"),
        ("SIEMPRE b CON peso = 1, ›weight = 2", "already has"),
        ("REGLA r PRIORIDAD ›1.5: SIEMPRE b", "whole number"),
        ("REGLA r ›SI a ENTONCES b", "colon"),
        ("ESTRATEGIA ›especifidad", "did you mean especificidad?"),
        ("ATRIBUTO a: ›decimal", "numero, entero, texto, booleano, fecha"),
        ("›// nota", "a comment starts with #"),
        ('›INCLUIR "a.rules"', "only a file can include"),
    ],
)
def test_a_mistake_is_named_at_its_place(marked, words):
    (fault,) = faults(marked.replace("›", ""))
    assert fault.place.start == marked.index("›")
    assert words in str(fault)


def test_how_a_fault_is_shown():
    (fault,) = faults("# a\r\n\r\nSI\t名 > 1 ENTONCE b\r\n")
    assert str(fault).splitlines() == [
        "<text>:3:10: expected ENTONCES, but found `ENTONCE`",
        " 3 | SI 名 > 1 ENTONCE b",
        "   |           ^^^^^^^",
        "hint: did you mean ENTONCES?",
    ]


def test_a_long_line_is_cut_around_the_place_and_controls_are_not_echoed():
    (fault,) = faults(f"SI {'a + ' * 5000}\x1b{' + a' * 5000} > 1 ENTONCES b")
    _, line, mark, _ = str(fault).splitlines()
    assert len(line) < 130
    assert line[mark.index("^")] == "\ufffd"


def test_every_broken_statement_is_reported_and_the_rest_are_read():
    text = (
        "SI a >\nSI b ENTONCES c\nREGLA r:\nSI (d\n  AND e\nENTONCES f\nSIEMPRE g = 1,5\nATRIBUTO h: x\nCESTA"
    )
    file = parse_file(text, "a.rules")
    assert [fault.place.line for fault in file.faults] == [1, 6, 7, 8]
    assert [statement.place.line for statement in file.statements] == [2, 7, 9]
    assert len(faults("SI a >\n" * 1000)) == MAX_FAULTS


WORDS = [
    *sorted(READINGS),
    *[
        "a",
        "1",
        "2024-01-01",
        "'b'",
        "[c]",
        "(",
        ")",
        ",",
        ":",
        "<",
        "=",
        "!=",
        "+",
        "-",
        "*",
        "/",
        "^",
        "...",
        "{",
        '"',
    ],
    "\n",
]
SPELLED = {spelling.upper() for spellings in SPELLINGS.values() for spelling in spellings}
TOKEN_NAMES = re.compile(rf"\b({'|'.join(set(TERMINALS) - SPELLED - {'$END'} | {'NUMBER', 'DATE'})})\b|\$END")
OPENINGS = ["", "SI a", "SI a ENTONCES b", "REGLA", "ATRIBUTO a:", "DISTANCIA a: (", "SIEMPRE a (P="]


@settings(max_examples=400)
@given(st.sampled_from(OPENINGS), st.lists(st.sampled_from(WORDS), max_size=6))
def test_no_message_names_a_token_of_the_grammar(opening, words):
    for fault in parse_file(" ".join([opening, *words]), "a.rules").faults:
        assert not TOKEN_NAMES.search(str(fault))
        assert "something else" not in fault.message
