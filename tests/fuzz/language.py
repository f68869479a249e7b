"""What the fuzzers of the rule language share: the checks on a text, and a mutator that works by tokens.

A text is refused with a `RuleError`, or else it prints, formats and saves back to the same rules. Those are refused
with a `RuleError`, or else they decide and explain some cases, with the same results before and after code is generated.
"""

import datetime
import random
import re
import sys
import tempfile
import zlib
from contextlib import contextmanager
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["ruleengine.language", "ruleengine.plan"]):
    from ruleengine import Engine, RuleError, translated

    # The parser imports these on first use, which would be too late for coverage.
    from ruleengine.language import habits, mistakes, references, stored, stored_writer  # noqa: F401
    from ruleengine.language.formatter import format_text
    from ruleengine.language.keywords import AGGREGATES, CALLED
    from ruleengine.language.parser import parse_ruleset
    from ruleengine.language.values import Kind, shown

ROOT = Path(__file__).parents[2]
_TOKEN = re.compile(r'"[^"\n{}]*"|[0-9][\w.:+-]*|[\w.]+|[<>!]=|\{\{|\}\}|[^ ]', re.DOTALL)
_VALUES = {
    Kind.NUMBER: [0, 1, -1, 2.5, 30, 1e300],
    Kind.TEXT: ["a", "sí", "08001", "12,5"],
    Kind.BOOLEAN: [True, False],
    Kind.DATE: [datetime.date(2024, 1, 31), datetime.date.max, datetime.date.min],
    Kind.TIME: [datetime.time(22, 30), datetime.time.min],
    Kind.DATETIME: [datetime.datetime(2024, 1, 31, 18), datetime.datetime(1999, 12, 31, 23, 59, 59)],
}
_FUNCTIONS = [*CALLED.items(), *dict.fromkeys(AGGREGATES).items()]
_LITERALS = ["0", "-1", "2.5", "1e300", "sí", '"x"', "falso", "22:30", "2024-01-31", "9999-12-31T23:59-12:00"]
_FORMS = [
    *(
        "({a} + {b})",
        "({a} - {b})",
        "({a} / {b})",
        "({a} ^ {b})",
        "-{a}",
        "{a} es {b}",
        "{a} < {b}",
        "{a} != [{b}]",
    ),
    *(
        "NO {a}",
        "({a} O {b})",
        "{a} EN ({b}, {c})",
        "{a} ENTRE {b} Y {c}",
        "{a} es desconocido",
        "{a} CONTIENE {b}",
    ),
    *(
        "suma({a} DONDE {b} > {c})",
        "probabilidad({a} es {b})",
        "si_falta({a}, {b}) es {c}",
        "alguno({a}) es {b}",
    ),
]
_RUNS_UNTIL_CODE_IS_GENERATED = 15


@contextmanager
def _perhaps_refused():
    try:
        yield
    except RuleError as error:
        assert str(error).encode() and translated(error, "es").encode()


def check(text):
    rules = engine = None
    with _perhaps_refused():
        rules = parse_ruleset(text)
    if rules is None:
        return
    choose = random.Random(zlib.crc32(text.encode()))
    assert parse_ruleset(str(rules)) == rules
    formatted = format_text(text)
    with _perhaps_refused():
        formatted = format_text(text, language=choose.choice(["es", "en"]))
    assert parse_ruleset(formatted) == rules
    assert format_text(formatted) == formatted
    assert stored.from_json(stored_writer.to_json(rules)) == rules
    assert choose.random() < 0.8 or stored.from_yaml(stored_writer.to_yaml(rules)) == rules
    with _perhaps_refused():
        engine = Engine(rules)
    if engine is None:
        return
    cases = [_case(engine.plan, None, choose) for _ in range(3)]
    first = [_decided(engine, case, explain=True) for case in cases]
    if choose.random() < 0.25:
        for _ in range(_RUNS_UNTIL_CODE_IS_GENERATED // len(cases)):
            assert [_decided(engine, case) for case in cases] == first, cases


def _case(plan, owner, choose):
    """Facts for a case, or for one item of the list `owner`. About one in ten is missing."""
    facts = {}
    for attribute in plan.givable(owner):
        if attribute.is_checked or choose.random() < 0.1:
            continue
        if attribute.items:
            value = [_case(plan, attribute.items, choose) for _ in range(choose.randint(0, 3))]
        else:
            named = [shown(attribute.kind, each) for each in (*attribute.listed, *attribute.vocabulary)]
            value = choose.choice(named if attribute.closed else named + _VALUES[attribute.kind or Kind.TEXT])
        if owner and not attribute.key:
            return value
        facts[attribute.own_name] = value
    return facts


def _decided(engine, case, explain=False):
    result = None
    with _perhaps_refused():
        result = engine.run(case)
    if result is None:
        return None
    if explain:
        str(result.why()).encode()
    return result.conclusions, result.undecided


def fuzz(seeds, tokens, texts_of=lambda text: [text], longest=800):
    """Mutates the `seeds` with the `tokens`, and checks the rule texts that `texts_of` makes of each input."""

    def mutate(data, max_size, seed):
        choose = random.Random(seed)
        how = choose.random()
        if how < 0.15:
            return atheris.Mutate(data, max_size)
        text = data.decode(errors="ignore")
        spans = [match.span() for match in _TOKEN.finditer(text)] or [(0, 0)]
        start, end = choose.choice(spans)
        if how < 0.25:
            text += "\n" * ("\n" in text) + choose.choice(seeds)
        elif how < 0.35:
            lines = text.splitlines(keepends=True) or [""]
            lines[choose.randrange(len(lines))] *= choose.choice([0, 2])
            text = "".join(lines)
        elif how < 0.55 and text[start:end].isalnum():
            text = text[:start] + _formula(choose, [*re.findall(r"[a-z][\w.]*", text), "a"]) + text[end:]
        else:
            # A token like the old one is the likeliest to get past the parser.
            own = [text[slice(*span)] for span in spans]
            alike = [each for each in (*own, *tokens) if _shape(each) == _shape(text[start:end])]
            new = choose.choice(choose.choice([alike, alike, own, tokens, [""]]))
            text = text[:start] + choose.choice([new, new, new, f"{text[start:end]} {new}"]) + text[end:]
        return text.encode()[:max_size]

    def read(data):
        for text in texts_of(data.decode(errors="replace")):
            check(text)

    with tempfile.TemporaryDirectory() as folder:
        corpus, dictionary = Path(folder, "corpus"), Path(folder, "tokens.dict")
        corpus.mkdir()
        for number, sample in enumerate(seeds):
            Path(corpus, str(number)).write_text(sample, encoding="utf-8")
        escaped = ("".join(f"\\x{byte:02x}" for byte in token.encode()) for token in tokens)
        dictionary.write_text("".join(f'"{token}"\n' for token in escaped), encoding="ascii")
        options = [f"-max_len={longest}", "-len_control=0", "-timeout=20", f"-dict={dictionary}"]
        atheris.Setup([sys.argv[0], *options, *sys.argv[1:], str(corpus)], read, custom_mutator=mutate)
        atheris.Fuzz()


def _formula(choose, names):
    """A well-formed expression or test, whose kinds may not fit."""
    a, b, c = (choose.choice(choose.choice([names, names, _LITERALS])) for _ in range(3))
    if choose.random() < 0.5:
        return choose.choice(_FORMS).format(a=a, b=b, c=c)
    name, function = choose.choice(_FUNCTIONS)
    return f"{name}({', '.join([a, b, c][: len(function.takes) if function else 1])})"


def _shape(token):
    first = token[:1]
    return first.isdigit(), first.isalpha() or first == '"', token.isupper(), token.endswith("(")
