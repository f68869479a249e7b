"""Syntax trees of every shape that can be written. Their names and kinds need not make sense."""

import math

from hypothesis import strategies as st

from ruleengine.language import ast
from ruleengine.language.keywords import READINGS, members
from ruleengine.language.values import Kind, fold


def tuples(elements, min_size=1, max_size=3):
    return st.lists(elements, min_size=min_size, max_size=max_size).map(tuple)


keywords = st.sampled_from(sorted(READINGS)).flatmap(lambda word: st.sampled_from([word, word.upper()]))
awkward_text = st.text("an1 _\"'“”«»[]#\\\n\t,()\u0301\u0303ñ\u212b\u00a0²", max_size=5)
names = st.one_of(keywords, st.sampled_from(["a", "edad", "sí", "08001"]), awkward_text, st.text(max_size=6))
floats = st.one_of(
    st.floats(allow_nan=False, allow_infinity=False),
    st.integers(-99_999, 99_999).map(lambda thousandths: thousandths / 1000),
)

attributes = st.builds(ast.Attribute, names)
numbers = st.builds(ast.Number, floats)
dates = st.builds(ast.Date, st.dates())
booleans = st.builds(ast.Boolean, st.booleans())
texts = st.builds(ast.Text, names, st.booleans())
values = st.one_of(numbers, texts, booleans, dates)


def _operations(operands):
    def chain(operators):
        count = len(operators) + 1
        return st.builds(ast.Arithmetic, tuples(operands, count, count), st.just(operators))

    operators = st.one_of(tuples(st.sampled_from("+-")), tuples(st.sampled_from("*/")), st.just(("^",)))
    return st.one_of(
        operators.flatmap(chain),
        st.builds(ast.Negate, operands),
        st.builds(ast.Call, st.sampled_from(ast.Function), tuples(operands)),
    )


expressions = st.recursive(st.one_of(attributes, numbers, booleans, dates), _operations, max_leaves=6)
tests = st.one_of(
    attributes,
    st.builds(ast.Compare, expressions, st.sampled_from(["<", "<=", ">", ">="]), expressions),
    st.builds(ast.Compare, expressions, st.sampled_from(["=", "!=", "is", "is not"]), texts | expressions),
    st.builds(ast.Between, expressions, expressions, expressions),
    st.builds(ast.OneOf, expressions, tuples(values), st.booleans()),
    st.builds(ast.Unknown, attributes, st.booleans()),
    st.builds(ast.Contains, attributes, names),
)
conditions = st.recursive(
    tests,
    lambda inner: st.one_of(
        st.builds(ast.Not, inner), st.builds(ast.And, tuples(inner, 2)), st.builds(ast.Or, tuples(inner, 2))
    ),
    max_leaves=5,
)
conclusions = st.one_of(
    st.builds(ast.Conclusion, attributes, texts | expressions, st.sampled_from(["is", "="])),
    st.builds(ast.Conclusion, attributes, booleans, st.just("bare")),
)

_KNOWN_FIGURES = members("FIGURE")
figures = st.dictionaries(
    st.one_of(st.sampled_from(sorted(_KNOWN_FIGURES)), names).map(
        lambda name: _KNOWN_FIGURES.get(fold(name), name)
    ),
    floats | st.sampled_from([math.inf, -math.inf]),
    max_size=3,
).map(lambda found: tuple(found.items()))
_rule_fields = {
    "conclusions": tuples(conclusions),
    "name": st.none() | names,
    "priority": st.integers(-3, 3),
    "figures": figures,
    "because": st.none() | names,
}
rules = st.one_of(
    st.builds(ast.Rule, conditions, **_rule_fields),
    st.builds(ast.Rule, st.none(), default=st.booleans(), **_rule_fields),
)

roles = st.sampled_from(ast.Role)
bound = numbers | dates
declarations = st.one_of(
    st.builds(ast.StrategyDeclaration, st.sampled_from(ast.Strategy), tuples(attributes, 0)),
    st.builds(
        ast.AttributeDeclaration,
        attributes,
        st.none() | st.sampled_from(list(Kind)[:5]),
        st.none() | st.tuples(bound, bound),
        tuples(values, 0),
        st.booleans(),
        tuples(roles, 0, 2),
    ),
    st.builds(ast.RoleDeclaration, roles, tuples(attributes, 0)),
    st.builds(ast.TermDeclaration, names, conditions),
    st.builds(ast.HierarchyDeclaration, names, tuples(names)),
    st.just(ast.BasketDeclaration()),
    st.builds(ast.RangeDistance, attributes, bound, bound),
    st.builds(ast.TableDistance, attributes, tuples(st.tuples(st.none() | values, tuples(floats)))),
)
rulesets = st.builds(ast.RuleSet, tuples(rules, 0), tuples(declarations, 0), st.sampled_from(["es", "en"]))
