"""Random rulesets whose inputs are few enough to try them all, and what the engine makes of each."""

import contextlib
import itertools
import random
from dataclasses import replace
from pprint import pformat

import ruleengine
from ruleengine.language.ast import RuleSet
from ruleengine.plan.classes import with_classes
from ruleengine.plan.model import Given

WORDS = ["rojo", "verde", "azul"]
DOMAINS = {"x": [0, 1, 2, 3], "y": [-1, 0, 1], "color": WORDS, "b": [False, True]}
# What people type where a ruleset leaves kinds and spellings open.
SPELLINGS = ["Ávila", "AVILA", "Lugo", "lugo", "yes", "Y", "1", "1.0", "01", 2, True, "2024-01-01", None]
TYPED = {"p": SPELLINGS, "q": SPELLINGS, "vip": [False, True]}
DECLARATIONS = """
ATRIBUTO x: entero ENTRE 0 Y 3
ATRIBUTO y: entero ENTRE -1 Y 1
ATRIBUTO color: (rojo, verde, azul)
ATRIBUTO b: booleano
"""
RANKING = ["orden", None, None, "especificidad", "recencia", "confianza", "unica", "voto"]
STRATEGIES = {"n": [*RANKING, "maximo", "minimo", "suma"], "t": RANKING, "f": [None], "l": ["todas"]}


def random_test(chance, readable):
    name = chance.choice(readable)
    if chance.random() < 0.05:
        return f"{name} {chance.choice(['es', 'no es'])} desconocido"
    if name[0] in "bf":
        return chance.choice([name, f"NO {name}"])
    if name[0] in "xyn":
        subject = chance.choice([name] * 6 + [f"{name} + y", f"{name} / y", f"{name} * x"])
        relation = chance.choice(["<", "<=", ">", ">=", "=", "!="])
        return chance.choice([f"{subject} {relation} {chance.randint(0, 3)}"] * 5 + [f"{name} ENTRE 1 Y 2"])
    word, other = chance.sample(WORDS, 2)
    return f"{name} {chance.choice([f'es {word}', f'es {word}', f'no es {word}', f'EN ({word}, {other})'])}"


def _conclusion(chance, target):
    if target[0] == "n":
        return f"{target} = {chance.choice([1, 2, 3, 1, 2, 'x + 1', '2 / y'])}"
    return target if target[0] == "f" else f"{target} es {chance.choice(WORDS)}"


def _text(chance, calculated):
    targets = [f"{chance.choice('tttnnfl')}{position}" for position in range(chance.randint(1, 3))]
    lines = [DECLARATIONS, chance.choice(["", "", "OPCIONAL *", "OPCIONAL x", "OBLIGATORIO x, y, color, b"])]
    for position, target in enumerate(targets):
        if calculated:
            lines.append(f"CALCULADO {target}")
        if strategy := chance.choice(STRATEGIES[target[0]]):
            lines.append(f"ESTRATEGIA {strategy} PARA {target}")
        for _ in range(chance.randint(1, 4)):
            update = target[0] == "n" and chance.random() < 0.2
            readable = [*DOMAINS, *targets[: position + update] * 2]
            tests = [random_test(chance, readable) for _ in range(chance.choice([1, 1, 2, 2, 3]))]
            if update and chance.random() < 0.5:
                tests.append(random_test(chance, [target]))
            condition = chance.choice([" AND ", " AND ", " OR "]).join(tests)
            conclusions = [
                f"{target} = {chance.choice([f'{target} + 1', 1])}" if update else _conclusion(chance, target)
            ]
            if targets[position + 1 :] and chance.random() < 0.25:
                conclusions.append(_conclusion(chance, chance.choice(targets[position + 1 :])))
            priority = f"PRIORIDAD {chance.randint(0, 1)}" if not update and chance.random() < 0.2 else ""
            figures = f"CON confianza = {chance.choice([0.5, 0.25])}" if chance.random() < 0.3 else ""
            lines.append(
                f"REGLA r{len(lines)} {priority}: SI {condition} "
                f"ENTONCES {' AND '.join(conclusions)} {figures}"
            )
        if target[0] != "f" and strategy != "suma" and chance.random() < 0.5:
            lines.append(f"REGLA r{len(lines)}: POR DEFECTO {_conclusion(chance, target)}")
    return "\n".join(lines)


def small_ruleset(seed, calculated=True):
    """Unless its conclusions are `calculated`, a record can give them values too."""
    chance = random.Random(seed)
    while True:
        try:
            rules = ruleengine.parse(_text(chance, calculated))
        except ruleengine.RuleError:
            continue
        if all(each.given is not Given.STANDS for each in ruleengine.Engine(rules).plan.concluded):
            return rules


def loose_ruleset(seed):
    """One that compares and copies inputs whose kinds and spellings follow from its other rules."""
    chance = random.Random(seed)

    def test():
        name, word = chance.choice("pq"), chance.choice(["Ávila", "avila", "yes", '"yes"', '"01"', "Lugo", 1])
        named = f"{name} {chance.choice(['is', 'is not'])} {word}"
        return chance.choice(["vip", "NOT vip", "p = [q]", "p = [q]", "p != [q]", named, named])

    def conclusion():
        return f"z {chance.choice(['= [p]', '= [p]', '= [q]', 'is Ávila', 'is central', '= 2'])}"

    while True:
        lines = [
            chance.choice(["", "", "ATTRIBUTE p: text", "ATTRIBUTE p: (Ávila, avila, ...)"]),
            "OPTIONAL *",
        ]
        lines.append(f"STRATEGY {chance.choice(['order', 'order', 'all', 'vote'])}")
        for number in range(chance.randint(1, 3)):
            tests = chance.choice([" AND ", " OR "]).join(test() for _ in range(chance.randint(1, 2)))
            lines.append(f"RULE r{number}: IF {tests} THEN {conclusion()}")
        lines += [f"RULE last: DEFAULT {conclusion()}"] * (chance.random() < 0.8)
        with contextlib.suppress(ruleengine.RuleError):
            return ruleengine.parse("\n".join(lines))


def typed_records():
    return [dict(zip(TYPED, values, strict=True)) for values in itertools.product(*TYPED.values())]


def overriding_records(rules, seed):
    """Some records that also give values to what the rules conclude."""
    chance, values = random.Random(seed), {"n": [0, 1, 2, 3], "t": WORDS, "f": [True, False], "l": WORDS}
    names = [attribute.name for attribute in ruleengine.Engine(rules).plan.concluded]
    return [
        facts | {name: chance.choice(values[name[0]]) for name in names if chance.random() < 0.5}
        for facts in chance.choices(records(rules), k=500)
    ]


def disagree(old, new, every_record):
    """Whether the new rules conclude anything else, to the letter, for a record that both accept."""
    pairs = zip(results(old, every_record), results(new, every_record), strict=True)
    return any(
        before and after and repr(before) != repr(after) and pformat(before[0]) != pformat(after[0])
        for before, after in pairs
    )


def without(rules, name):
    """The ruleset less one rule, or None if that does not load or turns a conclusion into an input."""
    return loadable(rules, [rule for rule in rules.rules if rule.name != name])


def loadable(rules, statements):
    edited = RuleSet(tuple(statements), rules.declarations)
    try:
        inputs = ruleengine.Engine(edited).plan.inputs
    except ruleengine.RuleError:
        return None
    return edited if all(each.name in (*DOMAINS, *TYPED) for each in inputs) else None


def mutated(rules, seed):
    """The ruleset with two rules swapped, one dropped, or one given another's condition."""
    chance, statements = random.Random(seed), list(rules.rules)
    one, other = (chance.randrange(len(statements)) for _ in range(2))
    match chance.randrange(3):
        case 0:
            statements[one], statements[other] = statements[other], statements[one]
        case 1:
            del statements[one]
        case 2 if statements[one].condition and statements[other].condition:
            statements[one] = replace(statements[one], condition=statements[other].condition)
    return loadable(rules, statements) or rules


def records(rules, complete=False):
    plan = ruleengine.Engine(rules).plan
    choices = [
        own + [None] * (not complete and not plan.find(name).required) for name, own in DOMAINS.items()
    ]
    return [dict(zip(DOMAINS, values, strict=True)) for values in itertools.product(*choices)]


def run(engine, facts):
    try:
        return engine.run(facts)
    except ruleengine.RuleError:
        return None


def _probabilities(rules, every_record, other):
    """Those between 0 and 1, of each attribute that has classes in the other rules too."""
    engine = ruleengine.Engine(rules)
    names = {*with_classes(engine.plan, True)} & {*with_classes(ruleengine.Engine(other).plan, True)}
    runs = (run(engine, facts) for facts in every_record if names)
    return [
        result
        and {(name, one): p for name in names for one, p in result.probabilities(name).items() if 0 < p < 1}
        for result in runs
    ]


def same_probabilities(old, new, every_record):
    return _probabilities(old, every_record, new) == _probabilities(new, every_record, old)


def results(rules, every_record):
    engine = ruleengine.Engine(rules)
    runs = (run(engine, facts) for facts in every_record)
    return [result and (result.conclusions, set(result.undecided)) for result in runs]
