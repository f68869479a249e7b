import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ruleengine
from ruleengine.language import ast
from ruleengine.learn import C45, Part
from ruleengine.learn.trees import to_tree
from ruleengine.learn.trees.from_rules import Fork
from tests.engine.phrases import Scope, conditions, pick
from tests.engine.strategies import BASIC, DOMAINS, KINDS, random_records
from tests.trees.tables import RULESETS, held, random_table, seeds, strange_rows


def as_rules(tree, declarations):
    """A rule for each leaf. The ones that conclude nothing conclude a flag instead."""
    rules, path = [], []
    for depth, branch, node, _ in tree.walk():
        path[max(0, depth - 1) :] = [branch.condition] if branch else []
        if not isinstance(node, Fork):
            conclusion = node.conclusion or ast.Conclusion(ast.Attribute("nada"), ast.Boolean(True), "bare")
            rules.append(ast.Rule(ast.all_of(*path) if path else None, (conclusion,), default=not path))
    return ast.RuleSet(tuple(rules), declarations)


def leaf_values(tree, declarations, frame):
    """What each row's leaf concludes; a row that reaches no leaf gives "?"."""
    kinds = tuple(entry for entry in declarations if isinstance(entry, ast.AttributeDeclaration))
    rules = as_rules(tree, (*kinds, ast.RoleDeclaration(ast.Role.OPTIONAL)))
    reached = held(rules, frame)
    assert reached.sum(axis=0).max() <= 1
    values = [
        None if rule.conclusions[0].attribute.name == "nada" else rule.conclusions[0].value.value
        for rule in rules.rules
    ]
    return [values[column.argmax()] if column.any() else "?" for column in reached.T]


@st.composite
def decision_lists(draw):
    lines = [f"ATRIBUTO {name}: {KINDS[name[0]]}" for name in DOMAINS]
    lines += [
        pick(draw, ["", "OPCIONAL *", "OPCIONAL n_x, t_x"]),
        f"ESTRATEGIA {pick(draw, ['orden', 'especificidad'])}",
    ]
    scope = Scope(BASIC, tuple(DOMAINS))
    lines += [
        f"REGLA r{n} PRIORIDAD {pick(draw, '01')}: "
        f"SI {draw(conditions(scope, 1 + n % 2))} ENTONCES z es {pick(draw, 'pqr')}"
        for n in range(3)
    ]
    return ruleengine.parse("\n".join([*lines, pick(draw, ["", "POR DEFECTO z es p"])]))


@settings(max_examples=30)
@given(decision_lists(), seeds)
def test_a_row_that_reaches_a_leaf_gets_what_the_engine_gives(rules, seed):
    frame = pl.DataFrame(
        random_records(rules, seed, 60, given_conclusions=False), strict=False, infer_schema_length=None
    )
    frame = frame.filter(pl.col("n_divisor").ne_missing(0))
    decided = ruleengine.Engine(rules).run_table(frame)["z"].to_list()
    pending = [
        attribute.name for attribute in ruleengine.Engine(rules).plan.inputs if attribute.empty == "pending"
    ]
    for row, leaf, value in zip(
        frame.to_dicts(), leaf_values(to_tree(rules), rules.declarations, frame), decided, strict=True
    ):
        # The tree takes inputs that are not optional as given; without one, the engine may be in doubt.
        lacks_input = any(row[name] is None for name in pending)
        assert leaf == value or (lacks_input and (leaf == "?" or value is None))


@pytest.mark.parametrize("learner", [C45, Part])
@settings(max_examples=10)
@given(seed=seeds)
def test_the_tree_of_learned_rules_predicts_as_they_do(learner, seed):
    model, rows = learner().fit(*random_table(seed, rows=100)), strange_rows(seed + 1)
    tree = to_tree(model.rules_)
    assert leaf_values(tree, model.rules_.declarations, rows) == model.predict(rows).tolist()
    if learner is C45:
        assert len(as_rules(tree, ())) <= len(model.rules_)


def test_the_textbook_rules_give_the_textbook_tree():
    assert str(to_tree(ruleengine.load(RULESETS / "jugar.rules"))).splitlines() == [
        "jugar",
        "├─ ambiente es soleado",
        "│  ├─ humedad es alta  →  jugar es no",
        "│  └─ humedad es normal  →  jugar es sí",
        "├─ ambiente es nublado  →  jugar es sí",
        "└─ ambiente es lluvioso",
        "   ├─ viento es verdadero  →  jugar es no",
        "   └─ viento es falso  →  jugar es sí",
    ]


def test_a_rule_in_doubt_leaves_its_cases_undecided():
    rules = ruleengine.parse(
        "SI x > 1 ENTONCES z es a SI x es desconocido ENTONCES z es b POR DEFECTO z es c"
    )
    assert ruleengine.Engine(rules).run({}).conclusions == {}
    assert "└─ x es desconocido  →  sin conclusión" in str(to_tree(rules))


def test_a_list_is_asked_what_it_holds():
    text = "ESTRATEGIA todas PARA l SI a ENTONCES l es p SI b ENTONCES l es q "
    rules = ruleengine.parse(
        text + "SI l es desconocido ENTONCES z es w SI l no es p ENTONCES z es x POR DEFECTO z es y"
    )
    frame = pl.DataFrame({"a": [True, True, False, False], "b": [True, False, True, False]})
    leaves = as_rules(to_tree(rules, "z"), ()).rules
    again = ast.RuleSet((*rules.rules[:2], *leaves), rules.declarations)
    assert ruleengine.Engine(again).run_table(frame)["z"].to_list() == ["y", "y", "x", "w"]


def test_cases_that_cannot_occur_get_no_branch():
    rules = ruleengine.parse(
        "ATRIBUTO n: entero ENTRE 0 Y 9 SI n <= 4 ENTONCES z es a SI n >= 5 AND n < 20 ENTONCES z es b"
    )
    assert str(to_tree(rules)) == "z\n├─ n <= 4  →  z es a\n└─ n >= 5  →  z es b"


def test_complete_leaves_out_missing_values_and_depth_cuts():
    rules = ruleengine.parse("OPTIONAL * IF d < 2024-01-31 AND x > 1 THEN z is a DEFAULT z is b")
    assert "unknown" in str(to_tree(rules))
    assert (
        str(to_tree(rules, complete=True, max_depth=1))
        == "z\n├─ d < 2024-01-31  →  …\n└─ d >= 2024-01-31  →  z is b"
    )


def test_a_tree_deeper_than_the_recursion_limit():
    rules = ruleengine.parse("\n".join(f"SI b{n} ENTONCES z = {n}" for n in range(1100)))
    assert max(visit.depth for visit in to_tree(rules).walk()) == 1100


def test_an_exponential_tree_is_refused_but_its_top_is_not():
    rules = ruleengine.parse("\n".join(f"SI a{n} AND b{n} ENTONCES z = {n}" for n in range(30)))
    with pytest.raises(ruleengine.RuleError, match="too large"):
        to_tree(rules)
    assert np.max([visit.depth for visit in to_tree(rules, max_depth=4).walk()]) == 4


@pytest.mark.parametrize(
    ("text", "target", "message"),
    [
        ("ESTRATEGIA voto SI a ENTONCES z es p", None, "its strategy is vote"),
        ("POR DEFECTO z = 1 SI a ENTONCES z = z + 1", "z", "rule R2 updates it"),
        ("SI a ENTONCES b SI b ENTONCES a", "a", "cycle"),
        ("SI a ENTONCES b", "c", "no rule concludes c"),
    ],
)
def test_rules_that_are_no_list_are_refused(text, target, message):
    with pytest.raises(ruleengine.RuleError, match=message):
        to_tree(ruleengine.parse(text), target)
