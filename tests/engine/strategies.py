"""Random rulesets that load, and records for them.

A name's first letter tells its kind: `n` number, `t` text, `b` boolean, `l` list. Numbers are halves and
divisors are powers of two, so all arithmetic is exact.
"""

import random

from hypothesis import strategies as st

import ruleengine

WORDS = ["rojo", "verde", "azul"]
NUMBERS = [-1, 0, 0.5, 1, 2, 3]
DOMAINS = {
    "n_x": NUMBERS,
    "n_y": NUMBERS,
    "n_divisor": [0, 1, 2, -2],
    "t_x": [*WORDS, "gris"],
    "t_y": WORDS,
    "b_x": [True, False],
    "b_y": [True, False],
}
RANKING = ["orden", "orden", "especificidad", "recencia", "confianza", "unica"]
STRATEGIES = {
    "n": [*RANKING, "voto", "maximo", "minimo", "suma", "suma"],
    "t": [*RANKING, "voto"],
    "b": [*RANKING, "voto"],
    "l": ["todas"],
}


class Writer:
    def __init__(self, chance, plain, cycles, without):
        self.chance, self.plain, self.without = chance, plain, without
        self.cyclic = cycles and chance.random() < 0.25
        kinds = chance.choice(["tb", "tbn", "l"]) if self.cyclic else "nnttbl"
        self.targets = [f"{chance.choice(kinds)}_{position}" for position in range(chance.randint(1, 4))]
        self.readable = list(DOMAINS)

    def pick(self, kinds):
        names = [name for name in self.readable if name[0] in kinds]
        concluded = [name for name in names if name not in DOMAINS]
        return self.chance.choice(concluded if concluded and self.chance.random() < 0.55 else names)

    def expression(self, depth=2):
        chance = self.chance
        if not depth or chance.random() < 0.3:
            return self.pick("n") if chance.random() < 0.7 else str(chance.choice(NUMBERS))
        first, second = self.expression(depth - 1), self.expression(0)
        forms = [
            "({} + {})",
            "({} - {})",
            "({} * 2)",
            "({} / n_divisor)",
            "max({}, {})",
            "abs({})",
            "suelo({})",
        ]
        return chance.choice(forms).format(first, second)

    def test(self):
        chance, name = self.chance, self.pick("ntbl")
        relation = chance.choice(["<", "<=", ">", ">=", "=", "!="])
        if not self.plain and chance.random() < 0.1:
            return f"{name} {chance.choice(['es', 'no es'])} desconocido"
        if name[0] == "b":
            return name
        if name[0] == "n":
            low, high = sorted(chance.sample(NUMBERS, 2))
            forms = [
                f"{relation} {low}",
                f"{relation} {high}",
                f"ENTRE {low} Y {high}",
                f"EN ({low}, {high})",
            ]
            return f"{name} {chance.choice([*forms, f'{relation} 0 + {self.expression()}'])}"
        word, other = chance.sample(WORDS, 2)
        forms = [
            f"es {word}",
            f"es {word}",
            f"no es {word}",
            f"EN ({word}, {other})",
            f"NO EN ({word}, {other})",
        ]
        if name[0] == "t":
            forms += [f"= [{self.pick('t')}]", 'CONTIENE "r"']
        return f"{name} {chance.choice(forms)}"

    def condition(self, depth=2):
        chance = self.chance
        if not depth or chance.random() < 0.4:
            return f"NO {self.test()}" if chance.random() < 0.2 else self.test()
        parts = [self.condition(depth - 1) for _ in range(chance.randint(2, 3))]
        return f"{'NO ' if chance.random() < 0.15 else ''}({chance.choice([' AND ', ' OR ']).join(parts)})"

    def conclusion(self, target):
        chance = self.chance
        if target[0] == "b":
            return target if chance.random() < 0.8 else f"NO {target}"
        if target[0] == "n":
            return f"{target} = {chance.choice(NUMBERS) if chance.random() < 0.6 else f'0 + {self.expression()}'}"
        return (
            f"{target} = [{self.pick('t')}]"
            if chance.random() < 0.15
            else f"{target} es {chance.choice(WORDS)}"
        )

    def rule(self, position, update):
        chance, target = self.chance, self.targets[position]
        others = [name for name in self.targets if name != target or name[0] == "l"]
        self.readable = [*DOMAINS, *(others if self.cyclic else self.targets[: position + update])]
        priority = f"PRIORIDAD {chance.randint(0, 2)}" if not update and chance.random() < 0.3 else ""
        conclusions = [self.conclusion(target)]
        condition = self.condition()
        if position + 1 < len(self.targets) and chance.random() < 0.3:
            conclusions.append(self.conclusion(chance.choice(self.targets[position + 1 :])))
        figures = ""
        if chance.random() < 0.5:
            figures = (
                f" CON confianza = {chance.choice([0.1, 0.2, 0.3])}, soporte = {chance.choice([0.1, 0.2])}"
            )
        header = f"REGLA r{chance.getrandbits(24):x} {priority}:"
        return f"{header} SI {condition} ENTONCES {' AND '.join(conclusions)}{figures}"

    def text(self):
        chance, lines, rules = self.chance, [], []
        kinds = {"n": "numero", "t": "texto", "b": "booleano", "l": "texto"}
        lines += [f"ATRIBUTO {name}: {kinds[name[0]]}" for name in [*DOMAINS, *self.targets]]
        shared = chance.choice([name for name in RANKING if name not in self.without])
        for position, target in enumerate(self.targets):
            strategy = chance.choice([name for name in STRATEGIES[target[0]] if name not in self.without])
            strategy = shared if self.cyclic and target[0] != "l" else strategy
            lines.append(f"ESTRATEGIA {strategy} PARA {target}")
            if self.cyclic and target[0] == "n":
                lines.append(f"OBSERVADO {target}")
            elif not self.plain and target[0] != "l" and chance.random() < 0.2:
                lines.append(f"{chance.choice(['OBSERVADO', 'CALCULADO'])} {target}")
            rules += [self.rule(position, False) for _ in range(chance.randint(0, 4))]
            if chance.random() < 0.5:
                self.readable = list(DOMAINS)
                rules.append(
                    f"POR DEFECTO {f'{target} = 0' if strategy == 'suma' else self.conclusion(target)}"
                )
            if not self.cyclic and target[0] != "l" and chance.random() < 0.5:
                rules += [self.rule(position, True) for _ in range(chance.randint(1, 3))]
        if not self.plain and chance.random() < 0.4:
            lines.append(f"OPCIONAL {chance.choice(['*', ', '.join(chance.sample(list(DOMAINS), 3))])}")
        chance.shuffle(rules)
        return "\n".join(lines + rules) + "\n"


def random_ruleset(seed, plain=False, cycles=True, without=()):
    """`plain` leaves out OPCIONAL, OBSERVADO and tests for desconocido; `without` names strategies."""
    chance = random.Random(seed)
    while True:
        writer = Writer(chance, plain, cycles, without)
        try:
            rules = ruleengine.parse(writer.text())
        except ruleengine.RuleError:
            continue
        if set(writer.targets) == {c.attribute.name for rule in rules.rules for c in rule.conclusions}:
            return rules


def random_records(rules, seed, count, given_conclusions=True):
    chance = random.Random(seed)
    targets = sorted({conclusion.attribute.name for rule in rules.rules for conclusion in rule.conclusions})
    values = {"n": NUMBERS, "t": WORDS, "b": [True, False], "l": [[word] for word in WORDS]}
    records = []
    for _ in range(count):
        gaps = chance.choice([0, 0, 0.15, 0.5])
        record = {
            name: None if chance.random() < gaps else chance.choice(own) for name, own in DOMAINS.items()
        }
        for name in targets if given_conclusions else ():
            record[name] = chance.choice(values[name[0]]) if chance.random() < 0.12 else None
        records.append(record)
    return records


seeds = st.integers(0, 2**32)


def rulesets(**options):
    return seeds.map(lambda seed: random_ruleset(seed, **options))
