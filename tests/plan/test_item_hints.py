import pytest

from ruleengine import Engine, RuleError, parse

EACH = "CADA línea EN líneas\n"
ZONES = "TABLA zona:\n| cp | portes |\n| 1 | 2 |\n"


@pytest.mark.parametrize(
    ("text", "offered", "mended"),
    [
        (
            EACH + "SIEMPRE t = suma(líneas.importe)",
            ["línea.importe"],
            EACH + "SIEMPRE t = suma(línea.importe)",
        ),
        (
            EACH + "SIEMPRE t = suma(importe)",
            ["suma(línea.importe)"],
            EACH + "SIEMPRE t = suma(línea.importe)",
        ),
        (
            EACH + "SI líneas.n > 1 ENTONCES línea.caro",
            ["línea.n"],
            EACH + "SI línea.n > 1 ENTONCES línea.caro",
        ),
        ("SIEMPRE t = suma(línea.importe)", [EACH.strip()], EACH + "SIEMPRE t = suma(línea.importe)"),
        ("SIEMPRE t = cuenta(líneas)", [EACH.strip(), "cuenta(línea)"], EACH + "SIEMPRE t = cuenta(línea)"),
        (
            "IF any(lines.n > 1) THEN big",
            ["EACH line IN lines", "line.n"],
            "EACH line IN lines IF any(line.n > 1) THEN big",
        ),
        (
            ZONES + "SI cp = zona.cp ENTONCES zona = zona.portes",
            ["zona_final"],
            ZONES + "SI cp = zona.cp ENTONCES zona_final = zona.portes",
        ),
    ],
)
def test_a_hint_about_items_works_when_followed(text, offered, mended):
    with pytest.raises(RuleError) as caught:
        Engine(parse(text))
    (fault,) = caught.value.diagnostics
    assert all(words in fault.hint and words in mended for words in offered)
    Engine(parse(mended))
