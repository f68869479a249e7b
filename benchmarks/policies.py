"""Policies as people write them, each for ruleengine and for ZEN, with seeded cases."""

from __future__ import annotations

import json
import random
from datetime import date, timedelta
from typing import Any, NamedTuple

from benchmarks.engine_peers import zen_block, zen_model, zen_table
from benchmarks.harness import ROOT


class Policy(NamedTuple):
    rules: str
    blocks: list[dict[str, Any]]
    cases: list[dict[str, Any]]
    # ZEN's names are in ASCII, without spaces.
    zen_names: dict[str, str]


def _formula(key: str, value: str) -> dict[str, Any]:
    return zen_block("expression", key, {"key": key, "value": value})


def _first(key: str, arms: dict[str, str]) -> dict[str, Any]:
    listed = [
        {"id": f"{key}-{at}", "condition": test, "value": value}
        for at, (test, value) in enumerate(arms.items())
    ]
    return zen_block("match", key, {"key": key, "arms": listed})


def _every(key: str, arms: dict[str, str]) -> dict[str, Any]:
    listed = ", ".join(f'{test} ? "{value}" : null' for test, value in arms.items())
    return _formula(key, f"filter([{listed}], # != null)")


def _inputs(case: dict[str, Any], names: dict[str, str]) -> dict[str, Any]:
    kinds = {bool: "boolean", int: "number", float: "number", str: "string"}
    return zen_model(None, {names.get(name, name): kinds[type(value)] for name, value in case.items()})


def loan(count: int) -> Policy:
    """Dates come as ISO text, as they do in JSON."""
    chance = random.Random(0)
    cases = [
        {
            "born": str(date(1945, 1, 1) + timedelta(chance.randrange(23_500))),
            "applied": str(date(2026, 1, 1) + timedelta(chance.randrange(90))),
            "income": chance.randrange(900, 9000),
            "debts": chance.randrange(0, 900),
            "amount": chance.randrange(10, 600) * 100,
            "months": chance.randrange(1, 11) * 12,
            "score": chance.randrange(540, 851),
            "employment": chance.choice(
                ["permanent"] * 4 + ["temporary", "freelance", "retired", "unemployed"]
            ),
        }
        for _ in range(count)
    ]
    rate = (
        "6.5 + (score >= 580 and score <= 669 ? 2.5 : 0) + (score >= 780 ? -1 : 0) + (months > 60 ? 0.75 : 0)"
        ' + (employment in ["temporary", "freelance"] ? 0.5 : 0)'
    )
    reasons = {
        "age < 18": "under age",
        "score < 580": "low credit score",
        'employment == "unemployed"': "no regular income",
        "debts + instalment > income * 0.4": "payments too high",
    }
    blocks = [
        _inputs(cases[0], {}),
        _formula("age", 'd(applied).diff(d(born), "year")'),
        _formula("rate", rate),
        _formula("instalment", "round(amount * (1 + rate / 100 * months / 12) / months, 2)"),
        _every("reasons", reasons),
        _first(
            "decision",
            {"len(reasons) > 0": '"decline"', "amount > 50000 or age >= 75": '"refer"', "": '"approve"'},
        ),
    ]
    return Policy((ROOT / "rulesets/loan.rules").read_text(encoding="utf-8"), blocks, cases, {})


def insurance(count: int) -> Policy:
    chance = random.Random(0)
    cases = [
        {
            "edad": (age := chance.randrange(17, 85)),
            "años de carné": chance.randrange(max(1, age - 17)),
            "siniestros": chance.choice([0, 0, 0, 0, 0, 1, 1, 2, 4]),
            "puntos": chance.choice([15, 15, 15, 12, 12, 8, 4, 0]),
            "alcoholemia": chance.random() < 0.03,
            "vehículo": chance.choice(["utilitario", "berlina", "todoterreno", "deportivo", "furgoneta"]),
            "potencia": chance.randrange(60, 280),
            "valor": chance.randrange(30, 1000) * 100,
            "uso": chance.choice(["particular", "particular", "profesional"]),
            "zona": chance.choice(["rural", "urbana", "metropolitana"]),
            "kilómetros": chance.randrange(2, 40) * 1000,
            "garaje": chance.random() < 0.5,
            "cobertura": chance.choice(["terceros", "ampliada", "todo riesgo"]),
        }
        for _ in range(count)
    ]
    names = {"años de carné": "carne", "vehículo": "vehiculo", "kilómetros": "km"}
    names |= {"decisión": "decision", "bonificación": "bonificacion"}
    reasons = {
        "edad < 18": "menor de edad",
        "puntos == 0": "carné sin puntos",
        "alcoholemia": "sanción por alcoholemia",
        "siniestros > 3": "demasiados siniestros",
        "edad < 25 and potencia > 250": "potencia excesiva",
    }
    risk = {
        "(edad < 25 and carne < 2) or siniestros >= 2 or puntos < 6": '"alto"',
        "edad < 25 or carne < 3 or siniestros == 1 or edad >= 75": '"medio"',
        "": '"bajo"',
    }
    decision = {
        "len(motivos) > 0": '"rechazar"',
        'valor > 90000 or (riesgo == "alto" and cobertura == "todo riesgo")': '"revisar"',
        "": '"aceptar"',
    }
    bonus = {
        "siniestros == 0 and carne >= 10": "20",
        "siniestros == 0 and carne >= 5": "10",
        "km < 8000": "5",
        "": "0",
    }
    premium = (
        '((cobertura == "terceros" ? 260 : cobertura == "ampliada" ? 320 + valor * 0.002 : 380 + valor * 0.015)'
        ' * (riesgo == "alto" ? 1.8 : riesgo == "medio" ? 1.3 : 1)'
        ' * (vehiculo == "deportivo" or potencia > 200 ? 1.25 : 1) * (uso == "profesional" ? 1.2 : 1)'
        ' + (vehiculo in ["todoterreno", "furgoneta"] ? 35 : 0) + (zona == "metropolitana" and not garaje ? 60 : 0)'
        ' + (km > 30000 ? 45 : 0) - (zona == "rural" ? 20 : 0)) * (1 - bonificacion / 100)'
    )
    blocks = [
        _inputs(cases[0], names),
        _every("motivos", reasons),
        _first("riesgo", risk),
        _first("decision", decision),
        _first("bonificacion", bonus),
        _formula("bruta", premium),
        _formula("prima", "min([bruta, 2500])"),
        _every("avisos", {"bruta > 2500": "prima limitada", "edad >= 75": "pedir certificado médico"}),
        _formula("total", 'decision != "rechazar" ? round(prima * 1.08, 2) : null'),
    ]
    return Policy((ROOT / "rulesets/seguro.rules").read_text(encoding="utf-8"), blocks, cases, names)


def order(count: int, rows: int = 500, by_line: bool = False) -> Policy:
    """Ten lines with 40 discount rules each, a total, a count, and a look-up for the order or for each line."""
    chance = random.Random(0)
    discounts = [
        (f"f{family}", least, (12 - step * 3 + family) / 100)
        for family in range(10)
        for step, least in enumerate((50, 20, 10, 5))
    ]
    rates = {f"k{row}": chance.choice([0.04, 0.1, 0.21]) for row in range(rows)}
    owner = "line." if by_line else ""
    rules = [
        "EACH line IN lines\nTABLE tax:\n| code | rate |",
        *(f"| {code} | {rate} |" for code, rate in rates.items()),
        f"\nIF {owner}code = tax.code THEN {owner}vat = tax.rate",
        *(
            f"IF line.family is {f} AND line.quantity >= {least} THEN line.discount = {off}"
            for f, least, off in discounts
        ),
        "DEFAULT line.discount = 0",
        "ALWAYS line.amount = line.quantity * line.price * (1 - line.discount)",
        "ALWAYS total = sum(line.amount) AND discounted = count(line.discount > 0)",
    ]

    def coded(wanted: bool) -> dict[str, str]:
        return {"code": f"k{chance.randrange(rows)}"} if wanted else {}

    def line() -> dict[str, Any]:
        sold = {"quantity": chance.randrange(1, 60), "price": chance.randrange(100, 9000) / 100}
        return {"family": f"f{chance.randrange(10)}", **sold, **coded(by_line)}

    cases = [{"lines": [line() for _ in range(10)], **coded(not by_line)} for _ in range(count)]
    code = {"code": "string"}
    by_family = [[json.dumps(family), f">= {least}", str(off)] for family, least, off in discounts]
    blocks = [
        zen_model(None, {"lines": "line", **({} if by_line else code)}),
        zen_model(
            "line", {"family": "string", "quantity": "number", "price": "number", **(code if by_line else {})}
        ),
        zen_table(
            [f"{owner}code", f"{owner}vat"], [[json.dumps(code), str(rate)] for code, rate in rates.items()]
        ),
        zen_table(["line.family", "line.quantity", "line.discount"], [*by_family, ["", "", "0"]]),
        _formula("line.amount", "line.quantity * line.price * (1 - line.discount)"),
        _formula("total", "sum(map(lines, #.amount))"),
        _formula("discounted", "count(lines, #.discount > 0)"),
    ]
    return Policy("\n".join(rules), blocks, cases, {})
