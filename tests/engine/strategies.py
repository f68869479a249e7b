"""Random flat rulesets that load, and records for them. `phrases.py` tells how names show their kinds.

`rulesets(features)` is a Hypothesis strategy. Tests that batch take `examples(rulesets(features), count)`.
"""

import random
import re
from dataclasses import replace
from datetime import date, datetime, time
from itertools import count as counting

from hypothesis import given, reject
from hypothesis import strategies as st

import ruleengine
from ruleengine.language import ast
from tests.engine import phrases
from tests.engine.phrases import NUMBERS, WORDS, Scope, conclusions, conditions, kind_of, one_in, pick

RANKING = ["orden", "especificidad", "recencia", "confianza", "unica"]
CHOOSING = ["orden", *RANKING, "voto", "voto", "cercania"]
STRATEGIES = {
    "n": [*CHOOSING, "maximo", "minimo", "suma", "suma"],
    "d": [*CHOOSING, "maximo", "minimo"],
    "t": CHOOSING,
    "b": CHOOSING,
    "m": ["orden", *RANKING, "voto"],
    "l": ["todas"],
}
# Each strategy but `orden` is a feature too, by its name.
ALL = frozenset(
    {name for names in STRATEGIES.values() for name in names} - {"orden"}
    | {
        "cycles",
        "baskets",
        "roles",  # OPCIONAL, OBSERVADO and CALCULADO
        "unknown",  # `es desconocido`, and with "functions" `si_falta`
        "weights",  # votes that are negative or zero
        "mixed",  # conclusions of several kinds, and inputs whose kind is left open
        "dates",
        "times",
        "functions",  # all of the registry
        "inexact",  # tenths, thirds, roots and powers
    }
)
# Numbers are halves and divisors are powers of two, so all arithmetic is exact.
BASIC = ALL - {"cercania", "baskets", "weights", "mixed", "dates", "times", "functions", "inexact"}

VALUES = {
    "n": NUMBERS,
    "t": WORDS,
    "b": [True, False],
    "l": [[word] for word in WORDS],
    "d": [date.fromisoformat(text) for text in phrases.DATES],
    "i": [datetime.fromisoformat(text) for text in phrases.INSTANTS],
    "h": [time.fromisoformat(text) for text in phrases.TIMES],
    "o": ["2", "2.0", "rojo", "2024-01-31", "02"],
    "m": WORDS,
}
# Every record has these inputs.
DOMAINS = {
    "n_x": NUMBERS,
    "n_y": NUMBERS,
    "n_divisor": [0, 1, 2, -2],
    "t_x": [*WORDS, "gris"],
    "t_y": WORDS,
    "b_x": [True, False],
    "b_y": [True, False],
}
FURTHER_INPUTS = {
    "inexact": ("n_tenths",),
    "dates": ("d_x", "d_y"),
    "times": ("i_x", "h_x"),
    "functions": ("t_code",),
    "mixed": ("o_x",),
}
KINDS = {
    "n": "numero",
    "t": "texto",
    "b": "booleano",
    "l": "texto",
    "d": "fecha",
    "i": "instante",
    "h": "hora",
}
DISTANCES = {
    "n_x": "ENTRE -1 Y 3",
    "n_y": "ENTRE 0 Y 2",
    "t_x": "(rojo: (1, 3), verde: (2, 0), azul: (1, 1), desconocido: (0, 4))",
    "t_y": "(rojo: (1, 0), verde: (0, 1), azul: (3, 1))",
}

seeds = st.integers(0, 2**32)
# Hypothesis then reports a failing ruleset as its text, and not as its whole tree.
ast.RuleSet._repr_pretty_ = lambda rules, printer, cycle: printer.text(f'parse("""\n{rules}""")')


def values_of(name):
    special = {"n_tenths": phrases.FRACTIONS, "t_code": ["12", "2.5", "r2"], **DOMAINS}
    return special.get(name.rpartition(".")[2]) or VALUES[kind_of(name)]


@st.composite
def scopes(draw, features):
    """Each ruleset has only some of the further kinds, or its rules would seldom meet."""
    features -= {
        name for name in FURTHER_INPUTS if name in features and not one_in(draw, 2 + (name == "times"))
    }
    further = [name for feature, names in FURTHER_INPUTS.items() if feature in features for name in names]
    return Scope(features, (*DOMAINS, *further))


@st.composite
def boxes(draw, scope):
    """A condition that `cercania` takes."""
    tests = []
    for name in draw(st.lists(st.sampled_from(list(DISTANCES)), min_size=1, max_size=3, unique=True)):
        low, high = phrases.two_in_order(draw, scope, kind_of(name))
        bounds = [f"<= {low}", f">= {high}", f"= {low}", f"ENTRE {low} Y {high}"]
        words = [
            f"es {low}",
            f"es {high}",
            *["es desconocido"] * (name == "t_x" and "unknown" in scope.features),
        ]
        tests.append(f"{name} {pick(draw, bounds if kind_of(name) == 'n' else words)}")
    return " AND ".join(tests)


@st.composite
def notes(draw, scope, strategy):
    if strategy == "voto" and "weights" in scope.features and not one_in(draw, 4):
        return f" CON peso = {pick(draw, [1, 0, -1, 2, -0.3, 0.1, 0.2, 0.3])}"
    if strategy in ("voto", "confianza") and not one_in(draw, 4):
        return f" CON confianza = {pick(draw, [0.1, 0.2, 0.3])}, soporte = {pick(draw, [0.1, 0.2])}"
    return ""


def priority(draw):
    level = pick(draw, [0, 0, 0, 0, 0, 1, 1, 2, -1])
    return f"REGLA PRIORIDAD {level}: " if level else ""


@st.composite
def rules_for(draw, scope, target, strategy, later=(), updates=True):
    """One rule that concludes the target, and perhaps one of the `later` targets too."""
    forms = ["ordinary"] * 5 + ["default"] + ["update"] * 2 * (updates and kind_of(target) not in "lm")
    form = pick(draw, forms)
    if form == "default":
        return f"POR DEFECTO {f'{target} = 0' if strategy == 'suma' else draw(conclusions(scope, target))}"
    if form == "update":
        scope = replace(scope, concluded=(*scope.concluded, target))
        condition = draw(conditions(scope, 1))
        if target not in condition:
            condition = f"{draw(phrases.tests(scope, target))} {pick(draw, ['OR', 'AND'])} {condition}"
    else:
        condition = draw(boxes(scope) if strategy == "cercania" else conditions(scope))
    then = draw(conclusions(scope, target))
    if later and one_in(draw, 4):
        then += f" AND {draw(conclusions(scope, pick(draw, later)))}"
    header = priority(draw) if form == "ordinary" else ""
    return f"{header}SI {condition} ENTONCES {then}{draw(notes(scope, strategy))}"


def strategy_for(draw, features, names):
    return pick(draw, [name for name in names if name == "orden" or name in features])


def targets_of(draw, kinds):
    return [
        f"{kind}_{place}"
        for place, kind in enumerate(draw(st.lists(st.sampled_from(kinds), min_size=1, max_size=4)))
    ]


@st.composite
def chains(draw, scope):
    """Declarations and rules in which each attribute reads only those before it."""
    features = scope.features
    kinds = "ntbnt" + "l" * ("todas" in features) + "d" * ("dates" in features) + "m" * ("mixed" in features)
    strategies = {name: strategy_for(draw, features, STRATEGIES[name[0]]) for name in targets_of(draw, kinds)}
    targets, declarations, rules = tuple(strategies), [], []
    for place, (target, strategy) in enumerate(strategies.items()):
        declarations += [f"ESTRATEGIA {strategy} PARA {target}"] * (strategy != "orden")
        if "roles" in features and target[0] not in "lm" and one_in(draw, 5):
            declarations.append(f"{pick(draw, ['OBSERVADO', 'CALCULADO'])} {target}")
        later = tuple(name for name in targets[place + 1 :] if strategies[name] != "cercania")
        own = rules_for(replace(scope, concluded=targets[:place]), target, strategy, later)
        rules += draw(st.lists(own, min_size=1, max_size=5))
    if "cercania" in strategies.values():
        declarations += [f"DISTANCIA {name}: {distance}" for name, distance in DISTANCES.items()]
    return declarations, rules


@st.composite
def cycles(draw, scope):
    """Declarations and rules in which any attribute may read any other."""
    kinds = (
        "b" if "basket" in scope.features else pick(draw, ["tb", "tbn", *"l" * ("todas" in scope.features)])
    )
    strategy = "todas" if kinds == "l" else strategy_for(draw, scope.features, RANKING)
    targets, rules = targets_of(draw, kinds), []
    for target in targets:
        others = tuple(name for name in targets if name != target or kinds == "l")
        own = rules_for(replace(scope, concluded=others), target, strategy, updates=False)
        rules += draw(st.lists(own, min_size=1, max_size=3))
    observed = [f"OBSERVADO {name}" for name in targets if name[0] == "n"]
    return [f"ESTRATEGIA {strategy} PARA {', '.join(targets)}", *observed], rules


def names_in(text):
    return list(dict.fromkeys(re.findall(r"\b(?:\w+\.)*[a-z]_\w+", text)))


def loaded(lines):
    """Random rules now and then fall into a trap that loading refuses."""
    try:
        return ruleengine.parse("\n".join(lines) + "\n")
    except ruleengine.RuleError:
        reject()


@st.composite
def rulesets(draw, features=ALL):
    shape = pick(
        draw, ["chain"] * 7 + ["cycle"] * 2 * ("cycles" in features) + ["basket"] * ("baskets" in features)
    )
    if shape == "basket":
        declarations, rules = draw(cycles(Scope(features - {"unknown"} | {"basket"}, ("b_x", "b_y"))))
        return loaded(["CESTA", *declarations, *draw(st.permutations(rules))])
    declarations, rules = draw((chains if shape == "chain" else cycles)(draw(scopes(features))))
    names = names_in(" ".join(declarations + rules))
    inputs = [name for name in names if not name[-1].isdigit()]
    if "roles" in features and inputs and one_in(draw, 3):
        optional = draw(st.lists(st.sampled_from(inputs), max_size=3, unique=True))
        declarations.append(f"OPCIONAL {', '.join(optional) or '*'}")
    kinds = [f"ATRIBUTO {name}: {KINDS[name[0]]}" for name in names if name[0] in KINDS]
    return loaded([*kinds, *declarations, *draw(st.permutations(rules))])


def examples(strategy, count, seed=0):
    """The same `count` values on every run and machine, of full size from the first."""
    found, chance = [], random.Random(seed)

    @given(strategy)
    def collect(value):
        found.append(value)

    for tries in counting():
        if len(found) == count:
            return found
        assert tries < 20 * (count + 5), "the strategy rejects nearly all that it draws"
        collect.hypothesis.fuzz_one_input(chance.randbytes(8000))


def random_records(rules, seed, count, given_conclusions=True):
    """A column depends only on its name and the seed, so a failing record stays while the rules shrink."""
    named = {node.name for rule in rules.rules for node in ast.walk(rule) if isinstance(node, ast.Attribute)}
    targets = {conclusion.attribute.name for rule in rules.rules for conclusion in rule.conclusions}
    is_basket = ast.BasketDeclaration() in rules.declarations
    inputs = dict.fromkeys([*(("b_x", "b_y") if is_basket else DOMAINS), *sorted(named - targets)])
    gaps = random.Random(seed).choices([0, 0, 0.15, 0.5], k=count)
    records = [{} for _ in gaps]
    for name in [*inputs, *(sorted(targets) if given_conclusions else ())]:
        chance, values = random.Random(f"{seed} {name}"), values_of(name)
        for record, share in zip(records, gaps, strict=True):
            record[name] = (
                None if chance.random() < (0.88 if name in targets else share) else chance.choice(values)
            )
    return records
