"""Fuzzes FEEL in a DMN model: only a RuleError may come out, and what is imported must load again and run.

python -m tests.fuzz.feel -max_total_time=600

An input is one expression, or a decision table: a hit policy, then a line for each rule, with `|` between its three cells.
"""

import random
import re

import atheris

with atheris.instrument_imports(include=["ruleengine.importers"]):
    import ruleengine.importers.dmn.reading  # noqa: F401
    from tests.fuzz.importing import changed, fuzz

from tests.importers.dmn_models import model, table
from tests.importers.test_dmn_peer import POLICIES, record, written

# As in `FORMS` of the test against Apache KIE, each capital stands for a random expression of a type.
FORMS = """N ** N ; -N ; ceiling(N, 1) ; round half up(N, 1) ; round down(N, -1) ; sqrt(N) ; log(N) ; exp(N)
; even(N) ; odd(N) ; 1e308 ; "\\u00e9"
; mean(L) ; min(L) ; sum(N, N) ; max(D, D) ; all([B, B]) ; any(L) ; append(L, N) ; flatten([L, [N]]) ; L[N] ; [N, N][N]
; string(N) ; string(decimal(N, 2)) ; string(B) ; string length(T) ; substring(T, 2, 1) ; substring(T, -1) ; contains(T, T)
; ends with(T, "x") ; substring after("a-b", "-") ; date(2024, N, N) ; date(D) ; (D - D).days ; D.weekday ; @"2024-01-31"
; time("10:00:00") ; date and time("2024-01-31T10:00:00").year ; duration("P2D") ; (D - D) / duration("P1D")
; N between N and N ; N in (U, U) ; N in L ; N in ]N..N[ ; {k: N, m: [k, T]} ; {f: function(x, y) x + y, r: f(N, N)}.r
; {f: function(x) x, r: f(x: B)}.r ; for i in 1..3 return i * N ; for x in lines return {k: x.kind, n: N} ; lines[B]
; lines[1] ; lines[price > N].kind ; sort(lines, function(x, y) x.price < y.price)[1].kind ; [{k: N}, {k: N}].k ; [T, T]
; if B then {k: N} else null ; floor(n: N) ; N instance of number ; [] ; [B, B] ; [D, null] ; N /* note */
""".replace("\n", " ").strip().split(" ; ")  # fmt: skip
_SIGNS = '( ) [ ] { } , . .. : + - * / ** < <= = != ? | " null true not and or in between if then else for return some'
_NAMES = 'every satisfies function item a b p s d lines marks price kind x 0 1 -1 2.5 "x" "X" ""'
WORDS = [*_SIGNS.split(), *_NAMES.split(), '" "', "\n"]
_OPERAND = re.compile(r'\b(?:[abpqstde]|marks|lines\.price|[0-9.]+)\b|"[^"]*"|\([^()]*\)')


def filled(form, chance):
    return re.sub(r"\b[NBTDLU]\b", lambda kind: written(chance, kind[0], chance.randrange(2)), form)


def mutated(text, chance):
    operands = list(_OPERAND.finditer(text))
    if not operands or chance.random() < 0.3:
        return changed(text, chance, WORDS, [r"[|,]", "\n"])
    old = chance.choice(operands)
    new = filled(chance.choice([*FORMS, *"NBTDL" * 10]), chance)
    return f"{text[: old.start()]}({new}){text[old.end() :]}"


def wrapped(data):
    feel = data.decode(errors="ignore")
    policy, *lines = feel.split("\n")
    if policy in (*POLICIES, "PRIORITY", "COLLECT", "COLLECT:COUNT"):
        rows = [[*line.split("|"), "-", "-"][:3] for line in lines]
        logic = table(
            policy, ["a", "s"], rows, values="2, 1, 0" * (policy == "PRIORITY"), default="0" * (len(rows) % 2)
        )
    else:
        logic = f" {feel}"
    return model({"result": logic}).encode()


def run(engine, rules):
    """These records have the model's types, so no run may fail."""
    for facts in RECORDS:
        engine.run(facts)


RECORDS = [{}, *(record(random.Random(seed)) for seed in range(3))]

if __name__ == "__main__":
    chance = random.Random(0)
    samples = [written(chance, "NBTDL"[at % 5], 2) for at in range(100)] + [
        filled(form, chance) for form in FORMS
    ]
    samples += (
        filled(f'{policy}\nU|"x"|1\nU|not("x", "z")|N\n? > b|-|2', chance)
        for policy in (*POLICIES, "PRIORITY", "COLLECT", "COLLECT:COUNT")
    )
    fuzz(samples, "fuzz.dmn", mutated, wrapped, run)
