"""The example rulesets give, on their sample data, what was worked out from their text."""

import json
from pathlib import Path

import pytest

RULESETS = Path(__file__).parents[1] / "rulesets"


@pytest.mark.parametrize(
    ("name", "attribute", "expected"),
    [
        (
            "seguro",
            "decisión",
            ["aceptar", "aceptar", "aceptar", "rechazar", "revisar", "aceptar", "rechazar", None],
        ),
        # The first is (380 + 22000 * 0.015) * 0.8 * 1.08; the fifth is capped at 2500.
        ("seguro", "total", [613.44, 570.24, 664.59, None, 2700, 274.75, None, None]),
        (
            "jugar",
            "jugar",
            ["no", "no", "sí", "sí", "sí", "no", "sí", "no", "sí", "sí", "sí", "sí", "sí", "no"],
        ),
        (
            "animales",
            "especie",
            ["guepardo", "tigre", "jirafa", "cebra", "avestruz", "pingüino", "albatros", "sin identificar"],
        ),
        ("loan", "decision", ["approve", "decline", "refer", "decline", None]),
        ("loan", "rate", [5.5, 9.5, 7.75, 6.5, 6.5]),
        ("loan", "age", [40, 26, 56, 17, 33]),
        # The third is 532.40 of goods, 52.26 of tax, and 18 + 31 * 1.2 to the Canaries.
        ("pedido", "total", [80.18, 467.56, 639.86, 42.4]),
        ("pedido", "estado", ["listo", "listo", "retenido", "retenido"]),
        # The second is 18000 * 20% + 28000 * 35% + 10000 * 45% for one member, and 4000 * 20% for another.
        ("hogar", "impuesto", [5000, 18700, 400, None]),
        ("hogar", "prestación", [1800, 0, 0, None]),
        ("card", "action", ["allow", "allow", "block", "call"]),
    ],
)
def test_sample_data(cli, name, attribute, expected):
    (data,) = (path for path in RULESETS.glob(f"{name}.*") if path.suffix in (".csv", ".json"))
    status, out, _ = cli("run", RULESETS / f"{name}.rules", data, "--format", "json")
    assert status == 0
    assert [row.get(attribute) for row in json.loads(out)] == expected
