"""Random rulesets about objects, lists and tables, and nested cases for them.

`structured_rulesets(features)` is a Hypothesis strategy; `strategies.examples` takes a batch of it.
"""

import random
import re
from dataclasses import dataclass, replace

import polars as pl
from hypothesis import strategies as st

from ruleengine.language import ast
from tests.engine import phrases
from tests.engine.phrases import (
    RELATIONS,
    WORDS,
    Scope,
    conclusions,
    conditions,
    expressions,
    kind_of,
    one_in,
    pick,
)
from tests.engine.strategies import (
    ALL,
    KINDS,
    STRATEGIES,
    loaded,
    names_in,
    notes,
    priority,
    rules_for,
    strategy_for,
    values_of,
)

STRUCTURE = frozenset(
    {"paths", "lists", "nested lists", "second names", "plain lists", "tables", "new items"}
    | {"aggregates", "matches", "own functions", "built text"}
)
# The manual gives no depth to an aggregate, so `recencia` stays with the flat rulesets.
STRUCTURED = (ALL | STRUCTURE) - {"cycles", "baskets", "cercania", "recencia", "mixed", "times"}
POOLING = ("suma", "todas", "maximo", "minimo")


@dataclass(frozen=True)
class Item:
    feature: str
    source: str
    fields: tuple
    # Itself, after the items that contain it.
    chain: tuple


ITEMS = {
    "linea": Item("lists", "lineas", ("n_x", "n_y", "t_x", "b_x"), ("linea",)),
    "pago": Item("lists", "pagos", ("n_x", "t_x", "b_x"), ("pago",)),
    "otra": Item("second names", "lineas", ("n_x", "n_y", "t_x", "b_x"), ("otra",)),
    "lote": Item("nested lists", "linea.lotes", ("n_x", "t_x", "b_x"), ("linea", "lote")),
    "n_nota": Item("plain lists", "notas", (), ("n_nota",)),
    # Its columns `n_to` and `t_any` have empty cells, so only `links` tests them.
    "fila": Item("tables", "", ("n_from", "n_value", "t_key"), ("fila",)),
    "cargo": Item("new items", "cargos", ("n_x", "t_x"), ("cargo",)),
}
CASE_INPUTS = ("n_x", "n_divisor", "t_x", "b_x")
PATHS = ("cliente.n_x", "cliente.casa.t_x")
OWN_FUNCTIONS = {
    "neto": "FUNCION neto(precio, rebaja) = redondear(precio * (1 - rebaja), 1)",
    "parte": "FUNCION parte(precio, entre) = neto(precio, 0.5) / entre",
}


@dataclass(frozen=True)
class ItemScope(Scope):
    # The items that the ruleset has, those that the phrase may name, and all attributes concluded so far.
    items: tuple = ()
    bound: tuple = ()
    earlier: tuple = ()
    aggregates_left: int = 2

    def attributes_of(self, item):
        owner = "linea" if item == "otra" else item
        concluded = [name.rpartition(".")[2] for name in self.earlier if name.startswith(f"{owner}.")]
        return tuple(f"{item}.{field}" for field in (*ITEMS[item].fields, *concluded * 2)) or (item,)

    def within(self, item):
        added = tuple(name for name in ITEMS[item].chain if name not in self.bound)
        names = tuple(name for each in added for name in self.attributes_of(each))
        return replace(self, bound=self.bound + added, inputs=self.inputs + names * 2)

    def has_aggregates(self):
        return "aggregates" in self.features and self.aggregates_left and self.items

    def compound_values(self, kind):
        found = []
        if kind == "n":
            found += [totals(self)] * 3 if self.has_aggregates() else []
            found += [own_calls(self)] * ("own functions" in self.features)
            found += [st.just(f"posicion({item})") for item in self.bound[-1:]]
            found += [st.just(f"cuenta({name})") for name in self.names("l")[:1]]
        return found

    def compound_tests(self):
        return [aggregate_tests(self)] if self.has_aggregates() else []


def attribute_of(draw, scope, item, kinds):
    names = [name for name in scope.attributes_of(item) if kind_of(name) in kinds]
    return pick(draw, names or scope.attributes_of(item))


@st.composite
def links(draw, scope, item):
    """A test of the item against something outside it, in the forms that a join or a look-up takes."""
    own = attribute_of(draw, scope, item, "nt")
    number, text, same = (
        pick(draw, [name for name in scope.names(kind) if not name.startswith(item)])
        for kind in ("n", "t", kind_of(own))
    )
    forms = [f"{own} = [{same}]", f"{same} = [{own}]"]
    if kind_of(own) == "n":
        forms.append(f"{own} {pick(draw, RELATIONS[:4])} {number}")
    if item == "fila":
        forms += [
            f"{number} ENTRE fila.n_from Y fila.n_value",
            f"{number} >= fila.n_from AND {number} < si_falta(fila.n_to, 1000)",
            f"{number} > fila.n_from AND (fila.n_to es desconocido OR {number} <= fila.n_to)",
            f"{text} = si_falta(fila.t_any, [{text}])",
            f"{text} = fila.t_key AND {number} >= fila.n_from",
        ]
    return f"({pick(draw, forms)})"


@st.composite
def item_conditions(draw, scope, item, depth=1):
    """Every test depends on the item."""
    form = pick(draw, ["test", "test", "link", "link", *[" AND ", " OR "] * depth])
    if form == "link" or (form == "test" and item == "fila" and not one_in(draw, 4)):
        return draw(links(scope, item))
    if form == "test":
        test = draw(phrases.tests(scope, attribute_of(draw, scope, item, "ntbdl")))
        return f"NO {test}" if one_in(draw, 6) else test
    return f"({form.join(draw(st.lists(item_conditions(scope, item, 0), min_size=2, max_size=2)))})"


@st.composite
def item_values(draw, scope, item, kind="n"):
    name = attribute_of(draw, scope, item, kind)
    if kind == "n" and one_in(draw, 3):
        return f"({name} {pick(draw, '*+-')} {draw(expressions(scope, 'n', 1))})"
    return name


def ranging(draw, scope):
    """The item of an aggregate, and the scope inside it. The rule's own item starts afresh."""
    afresh = [item for item in scope.bound[-1:] if ITEMS[item].chain == scope.bound]
    item = pick(draw, [item for item in scope.items if item not in scope.bound] + afresh or scope.bound)
    # An update may not read its own attribute through an aggregate.
    concluded = tuple(name for name in scope.concluded if name in scope.earlier)
    return item, replace(scope.within(item), concluded=concluded, aggregates_left=scope.aggregates_left - 1)


def where(draw, scope, item):
    form = pick(draw, ["", "item", "item", "item and other"])
    tests = [draw(item_conditions(scope, item))] if form else []
    tests += [draw(conditions(scope, 0))] if "other" in form else []
    return f" DONDE {' AND '.join(tests)}" if tests else ""


@st.composite
def totals(draw, scope, fallback=True):
    item, inner = ranging(draw, scope)
    function = pick(draw, ["suma", "suma", "cuenta", "cuenta", "min", "max", "media"])
    if function == "cuenta":
        argument = draw(item_conditions(inner, item)) if one_in(draw, 2) else item
    else:
        argument = draw(item_values(inner, item))
    total = f"{function}({argument}{where(draw, inner, item)})"
    needs_fallback = fallback and function not in ("suma", "cuenta") and not one_in(draw, 4)
    return f"si_falta({total}, {pick(draw, phrases.NUMBERS)})" if needs_fallback else total


@st.composite
def aggregate_tests(draw, scope):
    if one_in(draw, 3):
        left = pick(draw, [*scope.names("n"), "1", "2"])
        return f"{draw(totals(scope, fallback=False))} {pick(draw, RELATIONS)} {phrases.as_value(left)}"
    item, inner = ranging(draw, scope)
    function = pick(draw, ["alguno", "todos", "ninguno"])
    return f"{function}({draw(item_conditions(inner, item))}{where(draw, inner, item) if one_in(draw, 2) else ''})"


@st.composite
def own_calls(draw, scope):
    return f"{pick(draw, list(OWN_FUNCTIONS))}({draw(expressions(scope, 'n', 1))}, {draw(expressions(scope, 'n', 0))})"


@st.composite
def templates(draw, scope):
    number = draw(expressions(scope, "n", 1)).replace('"', "'")
    return f'texto("{{{pick(draw, scope.names("td"))}}}: {{{number}{pick(draw, ["", ":2", ":0"])}}}")'


def matching(draw, scope):
    """Further items for a rule to name, the scope with them, and a condition on each."""
    free = [item for item in scope.items if item not in scope.bound]
    items = draw(st.lists(st.sampled_from(free), min_size=1, max_size=2, unique=True))
    inner, tests = replace(scope, aggregates_left=1), []
    for item in items:
        inner = inner.within(item)
        tests.append(draw(item_conditions(inner, item)))
    tests += [draw(conditions(scope, 0))] if one_in(draw, 3) else []
    return items, inner, " AND ".join(tests)


def can_match(scope):
    return "matches" in scope.features and set(scope.items) - set(scope.bound)


@st.composite
def structured_rules(draw, scope, target, strategy):
    kind = kind_of(target)
    forms = ["plain"] * 3 + ["matches"] * 3 * bool(can_match(scope) and strategy != "voto" and kind in "ntl")
    forms += ["total"] * 2 * bool(kind == "n" and scope.has_aggregates())
    forms += ["text"] * ("built text" in scope.features and kind in "tl")
    form = pick(draw, forms)
    if form == "plain":
        # A new item has no given value for an update to start from.
        return draw(rules_for(scope, target, strategy, updates=not target.startswith("cargo.")))
    if form == "matches":
        items, inner, condition = matching(draw, scope)
        item, letter = pick(draw, items), "n" if kind == "n" else "t"
        if strategy in POOLING and one_in(draw, 3):
            then = draw(conclusions(inner, target))
        elif item == "n_nota" and letter == "t":
            then = f'{target} = texto("{{n_nota}}")'
        else:
            then = f"{target} = {phrases.as_value(draw(item_values(inner, item, letter)))}"
    else:
        condition = draw(conditions(scope, 1))
        then = f"{target} = {draw(totals(scope) if form == 'total' else templates(scope))}"
    return f"{priority(draw)}SI {condition} ENTONCES {then}{draw(notes(scope, strategy))}"


@st.composite
def new_item_rules(draw, scope):
    if can_match(scope) and not one_in(draw, 3):
        _, scope, condition = matching(draw, scope)
    else:
        condition = draw(conditions(scope, 1))
    number = phrases.as_value(draw(expressions(scope, "n", 1)))
    text = pick(draw, ['"rojo"', '"azul"', f"[{pick(draw, scope.names('t'))}]"])
    return f"{priority(draw)}SI {condition} ENTONCES NUEVO cargo(n_x = {number}, t_x = {text})"


@st.composite
def tables(draw):
    numbers = phrases.NUMBERS
    columns = {
        "t_key": WORDS,
        "n_from": numbers,
        "n_value": numbers,
        "n_to": [*numbers, "", ""],
        "t_any": [*WORDS, ""],
    }
    rows = st.tuples(*map(st.sampled_from, columns.values()))
    # The first row gives each column its kind.
    lines = [columns, ("rojo", 0, 1, 1, "rojo"), *draw(st.lists(rows, max_size=7))]
    return "\n".join(["TABLA fila:", *(f"| {' | '.join(map(str, line))} |" for line in lines)])


@st.composite
def item_scopes(draw, features):
    """Each ruleset has only some of the items and features, or its rules would seldom meet."""
    rare = ("paths", "own functions", "built text", "functions", "inexact", "dates")
    features -= {name for name in rare if name in features and not one_in(draw, 3)}
    usable = [name for name, item in ITEMS.items() if item.feature in features and name != "cargo"]
    chosen = draw(st.lists(st.sampled_from(usable), min_size=1, max_size=3, unique=True)) if usable else []
    items = tuple(dict.fromkeys(["linea"] * bool({"otra", "lote"} & set(chosen)) + chosen))
    inputs = CASE_INPUTS + PATHS * ("paths" in features) + ("d_x",) * ("dates" in features)
    return ItemScope(features, inputs, items=items)


def declarations_for(draw, scope, text):
    """Those that the rules in the text need."""
    words = set(re.findall(r"\w+", text))
    items = [item for item in ITEMS if item in words or (item == "linea" and words & {"otra", "lote"})]
    lines = [draw(tables()) if item == "fila" else f"CADA {item} EN {ITEMS[item].source}" for item in items]
    lines += OWN_FUNCTIONS.values() if words & set(OWN_FUNCTIONS) else ()
    names = [name for name in names_in(text.replace("otra.", "linea.")) if not name.startswith("fila.")]
    names = [name for name in names if not re.fullmatch(r"cargo\.._x", name)]
    lines += [f"ATRIBUTO {name}: {KINDS[kind_of(name)]}" for name in names]
    inputs = [name for name in names if not name[-1].isdigit() and name != "n_nota"]
    inputs += dict.fromkeys(ITEMS[item].source for item in items if item not in ("fila", "cargo"))
    if "roles" in scope.features and inputs and one_in(draw, 3):
        optional = draw(st.lists(st.sampled_from(inputs), min_size=1, max_size=3, unique=True))
        lines.append(f"OPCIONAL {', '.join(optional)}")
    return lines


@st.composite
def structured_rulesets(draw, features=STRUCTURED):
    scope, strategies, rules = draw(item_scopes(features)), [], []
    kinds = "nnntb" + "l" * ("todas" in features) + "+" * ("new items" in features)
    for place, kind in enumerate(draw(st.lists(st.sampled_from(kinds), min_size=1, max_size=4))):
        if kind == "+":
            if "cargo" not in scope.items:
                rules += draw(st.lists(new_item_rules(scope), min_size=1, max_size=3))
                scope = replace(scope, items=(*scope.items, "cargo"))
            continue
        owners = [item for item in scope.items if item in ("linea", "pago", "lote", "cargo")]
        owner = pick(draw, ["", "", *owners, *["cliente"] * ("paths" in scope.features)])
        target = f"{owner}.{kind}_{place}".lstrip(".")
        strategy = strategy_for(draw, features, STRATEGIES[kind])
        strategies += [f"ESTRATEGIA {strategy} PARA {target}"] * (strategy != "orden")
        own = structured_rules(scope.within(owner) if owner in ITEMS else scope, target, strategy)
        rules += draw(st.lists(own, min_size=1, max_size=3))
        concluded = scope.concluded + (target,) * (owner not in ITEMS)
        scope = replace(scope, earlier=(*scope.earlier, target), concluded=concluded)
    declarations = declarations_for(draw, scope, " ".join(rules))
    return loaded([*declarations, *strategies, *draw(st.permutations(rules))])


def case_schema(rules):
    """The Polars types of the cases that `random_cases` makes. Each case and item has a key that no rule reads."""
    types = {"n": pl.Float64, "t": pl.String, "b": pl.Boolean, "d": pl.Date}
    declared = [d.attribute.name for d in rules.declarations if isinstance(d, ast.AttributeDeclaration)]
    lists = {
        d.source.name: d.item
        for d in rules.declarations
        if isinstance(d, ast.EachDeclaration) and d.item not in ("otra", "cargo")
    }
    # An attribute that only updates conclude is an input too.
    chosen = {
        c.attribute.name
        for rule in rules.rules
        for c in rule.conclusions
        if c.attribute not in [*ast.walk(c.value), *ast.walk(rule.condition or c.value)]
    }
    names = [name for name in declared if name not in chosen and name != "n_nota"]

    def fields(prefix):
        found = {"id": pl.Int64}
        for name in (name for name in [*names, *lists] if name.startswith(prefix)):
            key, _, rest = name.removeprefix(prefix).partition(".")
            if name in lists and not rest:
                found[key] = pl.List(pl.Float64 if key == "notas" else pl.Struct(fields(f"{lists[name]}.")))
            elif not rest:
                found[key] = types[key[0]]
            elif key not in ITEMS:
                found[key] = pl.Struct(fields(f"{prefix}{key}."))
        return found

    return fields("")


def random_cases(rules, seed, count, gaps=(0, 0, 0.1, 0.3)):
    """Cases with gaps, and with lists that are empty, null or absent.

    Each case takes its share of gaps from `gaps`. Values stay while the rules shrink, or if `gaps` changes.
    """

    def value(path, dtype, gaps):
        chance = random.Random(f"{seed} {path}")
        if path.endswith(".id"):
            return chance.randrange(100)
        if "." in path and chance.random() < gaps * (
            0 if path.endswith("]") else 0.6 if dtype.is_nested() else 1
        ):
            return None
        if isinstance(dtype, pl.List):
            return [
                value(f"{path}[{place}]", dtype.inner, gaps)
                for place in range(chance.choice([0, 1, 2, 2, 3, 3]))
            ]
        if isinstance(dtype, pl.Struct):
            record = {field.name: value(f"{path}.{field.name}", field.dtype, gaps) for field in dtype.fields}
            keeps_nulls = chance.random() < 0.5
            return {key: each for key, each in record.items() if each is not None or keeps_nulls}
        return chance.choice(values_of("n_nota" if path.endswith("]") else path))

    schema, shares = pl.Struct(case_schema(rules)), random.Random(seed).choices(gaps, k=count)
    return [value(str(number), schema, share) for number, share in enumerate(shares)]
