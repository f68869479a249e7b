"""What the fuzzers of imports share: a mutator that works on tokens, and the checks of what is imported."""

import random
import re
import sys
import tempfile
from collections import Counter, deque
from contextlib import suppress
from pathlib import Path

import atheris

import ruleengine
import ruleengine.importers.tables.reading
from ruleengine.data.source import Upload
from ruleengine.importers import import_rules
from ruleengine.language import ast

_TOKEN = re.compile(r'"[^"\n]*"|[0-9.]+|\w+|[<>!=*]+|.', re.DOTALL)


def changed(text, chance, words, separators):
    """The text with one token replaced, added or dropped; or with a whole cell or line replaced, moved or copied."""
    if chance.random() < 0.5:
        parts, new = _TOKEN.findall(text), chance.choice(words)
    else:
        separator = chance.choice(separators)
        parts = re.split(f"({separator})", text)
        at = 2 * chance.randrange(len(parts) // 2 + 1)
        if separator == "\n":
            parts[at] = chance.choice([*parts[::2], f"{parts[at]}\n{chance.choice(parts[::2])}"])
        else:
            parts[at] = chance.choice(words if chance.random() < 0.7 else parts[::2])
        return "".join(parts)
    at = chance.randrange(len(parts) + 1)
    parts[at : at + chance.choice((0, 1, 1, 1, 2))] = chance.choice([[new], [new], [" ", new, " "], []])
    return "".join(parts)


def run_on_its_own_values(engine, rules):
    """Records made of the values that the rules test. One may break a declaration, or be of the wrong kind."""
    values = {}
    for node in (node for rule in rules.rules if rule.condition for node in ast.walk(rule.condition)):
        if isinstance(node, ast.Compare | ast.OneOf | ast.Between):
            subject, *others = ast.children(node)
            if isinstance(subject, ast.Attribute):
                values.setdefault(subject.name, []).extend(
                    x.value for x in others if isinstance(x, ast.Value)
                )
    for record in ({}, *({name: own[at] for name, own in values.items() if own} for at in (0, -1))):
        with suppress(ruleengine.RuleError):
            engine.run(record)


def fuzz(samples, name, mutated, wrapped=bytes, run=run_on_its_own_values):
    """`mutated` changes a text at random, and `wrapped` makes the file. What is imported must load again and run."""
    counts, imported = Counter(), deque(maxlen=5000)

    def read(data):
        counts["tried"] += 1
        if counts["tried"] % 2000 == 0:
            print(
                f"{counts['imported']:,} of {counts['tried']:,} inputs were imported and run", file=sys.stderr
            )
        try:
            rules = import_rules(Upload(name, wrapped(data)))
        except ruleengine.RuleError:
            return
        counts["imported"] += 1
        imported.append(data)
        assert ruleengine.parse(str(rules)) == rules
        run(ruleengine.Engine(rules), rules)

    def mutate(data, most, seed):
        chance = random.Random(seed)
        # The corpus fills with inputs that each find a new error, and those seldom lead back to rules.
        if imported and chance.random() < 0.5:
            data = chance.choice(imported)
        if chance.random() < 0.2:
            return atheris.Mutate(data, most)
        return mutated(data.decode(errors="ignore"), chance).encode()[:most]

    with tempfile.TemporaryDirectory() as corpus:
        for number, sample in enumerate(samples):
            Path(corpus, str(number)).write_text(sample, encoding="utf-8")
        options = ["-max_len=2000", "-len_control=0", "-mutate_depth=2", "-timeout=20"]
        atheris.Setup([sys.argv[0], *options, *sys.argv[1:], corpus], read, custom_mutator=mutate)
        atheris.Fuzz()
