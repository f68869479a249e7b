"""Fuzzes the rule parser and the plan: `python -m tests.fuzz.rules -max_total_time=600`.

Only a `RuleError` may come out, and what parses must print and format back to itself.
"""

import random
import re
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["ruleengine"]):
    import ruleengine

    # The parser imports this on first use, too late for coverage.
    from ruleengine.language import mistakes  # noqa: F401
    from ruleengine.language.formatter import format_text
    from ruleengine.language.keywords import CALLED, PHRASES, SPELLINGS
    from ruleengine.language.parser import parse_ruleset

ROOT = Path(__file__).parents[2]
SAMPLES = [*ROOT.glob("rulesets/*.rules"), *ROOT.glob("tests/language/fixtures/*.rules")]
STATEMENTS = [line + "\n" for path in SAMPLES for line in format_text(path.read_text("utf-8")).splitlines()]
WORDS = [
    *(spelling for spellings in SPELLINGS.values() for spelling in spellings),
    *[
        "a",
        "b",
        "c",
        "a",
        "b",
        "c",
        "[a]",
        '"a"',
        "''",
        "si",
        "no",
        "0",
        "1",
        "-1",
        "2.5",
        "1e308",
        "1e-320",
        "2024-01-31",
        "9999-12-31",
    ],
    *["(", ")", ",", ":", "<", "<=", "=", "!=", "+", "-", "*", "/", "^", "...", "#"],
    *(f"{name}(" for name in (*CALLED, "cuenta", "suma", "alguno", "f", "NUEVO i")),
    *(" ".join(phrase.words) for phrases in PHRASES.values() for phrase in phrases),
    *["i.a", 'i."a b"', "t.a", "15%", "22:30", "2024-01-31T18:00Z", ".", "\nR1:", "(P=0.5)", "|", "{", "}"],
    *['texto("{a:2} {{")', "CADA i EN l", "FUNCION f(a) = a", "TABLA t:\n| a | b |\n| 1 | x |\n"],
    *("\n", "ENTONCES a = a + 1", "ENTONCES b es c", "ESTRATEGIA todas", "ESTRATEGIA cercania"),
]


def mutate(data, max_size, seed):
    """Mostly by words and statements, since few changes to bytes get past the parser."""
    choose = random.Random(seed)
    if choose.random() < 0.2:
        return atheris.Mutate(data, max_size)
    words = re.findall(r"\w+|\n|[^\w ]+", data.decode(errors="ignore"))
    at = choose.randint(0, len(words))
    if choose.random() < 0.2:
        words.append("\n" + choose.choice(STATEMENTS))
    else:
        words[at : at + choose.choice((0, 1, 1, 2))] = [choose.choice(choose.choice((WORDS, words or WORDS)))]
    return " ".join(words).replace(" . ", ".").encode()[:max_size]


def read(data):
    text = data.decode(errors="replace")
    try:
        rules = parse_ruleset(text)
    except ruleengine.RuleError as error:
        assert str(error).encode()
        return
    assert parse_ruleset(str(rules)) == rules
    formatted = format_text(text)
    assert format_text(formatted) == formatted
    try:
        ruleengine.parse(text)
    except ruleengine.RuleError as error:
        assert str(error).encode()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as corpus:
        for number in range(len(STATEMENTS)):
            Path(corpus, str(number)).write_text("".join(STATEMENTS[number : number + 3]), encoding="utf-8")
        atheris.Setup([*sys.argv, "-max_len=600", "-timeout=20", corpus], read, custom_mutator=mutate)
        atheris.Fuzz()
