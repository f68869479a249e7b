"""Syntax trees of every shape that can be written. Their names and kinds need not make sense."""

import math
from datetime import timedelta, timezone

from hypothesis import strategies as st

from ruleengine.language import ast
from ruleengine.language.functions import FUNCTIONS
from ruleengine.language.keywords import AGGREGATES, CALLED, PHRASES, READINGS, members
from ruleengine.language.values import Kind, fold


def tuples(elements, min_size=1, max_size=3):
    return st.lists(elements, min_size=min_size, max_size=max_size).map(tuple)


_INFIX = [name for name, row in FUNCTIONS.items() if row.infix]
_CALLED = [row for row in FUNCTIONS.values() if not row.infix and not row.takes_test]
_WORDS = {
    *READINGS,
    *CALLED,
    *AGGREGATES,
    *(word for own in PHRASES.values() for each in own for word in each.words),
}


def named(strategy):
    """Hypothesis spells out a strategy's parts in its name, which for these would take megabytes."""

    @st.composite
    def opaque(draw):
        return draw(strategy)

    return opaque()


keywords = st.sampled_from(sorted(_WORDS)).flatmap(lambda word: st.sampled_from([word, word.upper()]))
awkward_text = st.text("an1 _\"'“”«»[]#\\\n\t,(){}|.:%*\u0301\u0303ñ\u212b\u00a0²", max_size=5)
names = st.one_of(keywords, st.sampled_from(["a", "edad", "sí", "08001"]), awkward_text, st.text(max_size=6))
names = named(names)
floats = st.one_of(
    st.floats(allow_nan=False, allow_infinity=False),
    st.integers(-99_999, 99_999).map(lambda thousandths: thousandths / 1000),
)

attributes = st.builds(ast.Attribute, names | tuples(names, 2).map(".".join))
numbers = st.builds(ast.Number, floats)
dates = st.builds(ast.Date, st.dates())
booleans = st.builds(ast.Boolean, st.booleans())
texts = st.builds(ast.Text, names, st.booleans())
quoted_texts = st.builds(ast.Text, names, st.just(True))
offsets = st.integers(-720, 840).map(lambda minutes: timezone(timedelta(minutes=minutes)))
moments = st.builds(ast.Time, st.times()) | st.builds(
    ast.Instant, st.datetimes(timezones=st.none() | offsets)
)
values = st.one_of(numbers, texts, booleans, dates, moments)


# Every ruleset declares these, so that it can call the one and add to the other.
FUNCTION = ast.FunctionDeclaration("doble", ("x y",), ast.Negate(ast.Attribute("x y")))
ITEM = ast.EachDeclaration("y", ast.Attribute("avisos"))


def _operations(operands):
    def chain(operators):
        count = len(operators) + 1
        return st.builds(ast.Arithmetic, tuples(operands, count, count), st.just(operators))

    def call(row):
        arguments = [operands | quoted_texts if place in row.text_arguments else operands for place in (0, 1)]
        return st.builds(ast.Call, st.just(row.name), st.tuples(*arguments))

    operators = st.one_of(tuples(st.sampled_from("+-")), tuples(st.sampled_from("*/")), st.just(("^",)))
    return st.one_of(
        operators.flatmap(chain),
        st.builds(ast.Negate, operands),
        st.sampled_from(_CALLED).flatmap(call),
        st.builds(ast.FunctionCall, st.just(FUNCTION.name), st.tuples(operands)),
    )


formulas = st.recursive(st.one_of(attributes, numbers, booleans, dates, moments), _operations, max_leaves=6)
formulas = named(formulas)
_filters = (
    attributes
    | st.builds(ast.Compare, formulas, st.just("is"), texts)
    | st.builds(ast.Or, tuples(attributes, 2))
)
quantifiers = st.builds(ast.Aggregate, st.sampled_from(ast.QUANTIFIERS), _filters, st.none() | _filters)
aggregates = st.one_of(
    quantifiers,
    st.builds(ast.Aggregate, st.just(ast.Reduction.COUNT), _filters | quantifiers),
    st.builds(
        ast.Aggregate,
        st.sampled_from(["sum", "min", "max", "mean"]).map(ast.Reduction),
        formulas,
        st.none() | _filters,
    ),
)
_placeholders = st.builds(ast.Placeholder, formulas | aggregates, st.none() | st.integers(0, 9))
templates = st.lists(st.tuples(names, _placeholders), max_size=2).flatmap(
    lambda pairs: names.map(lambda last: ast.Template(tuple(filter(None, [*sum(pairs, ()), last]))))
)
expressions = st.one_of(
    formulas,
    formulas,
    aggregates,
    templates,
    st.builds(ast.Call, st.just("probability"), st.tuples(_filters)),
)
expressions = named(expressions)
tests = st.one_of(
    attributes,
    st.builds(ast.Compare, expressions, st.sampled_from(["<", "<=", ">", ">="]), expressions),
    st.builds(ast.Compare, expressions, st.sampled_from(["=", "!=", "is", "is not"]), texts | expressions),
    st.builds(ast.Between, expressions, expressions, expressions),
    st.builds(ast.OneOf, expressions, tuples(values), st.booleans()),
    quantifiers,
    st.builds(ast.Unknown, attributes | aggregates, st.booleans()),
    st.builds(ast.InfixTest, st.sampled_from(_INFIX), expressions, quoted_texts | attributes),
)
conditions = st.recursive(
    named(tests),
    lambda inner: st.one_of(
        st.builds(ast.Not, inner), st.builds(ast.And, tuples(inner, 2)), st.builds(ast.Or, tuples(inner, 2))
    ),
    max_leaves=5,
)
conclusions = st.one_of(
    st.builds(ast.Conclusion, attributes, texts | expressions, st.sampled_from(["is", "="])),
    st.builds(ast.Conclusion, attributes, booleans, st.just("bare")),
    st.lists(
        st.builds(ast.Field, names, texts | expressions),
        min_size=1,
        max_size=2,
        unique_by=lambda each: fold(each.name),
    ).map(lambda fields: ast.Conclusion(ast.Attribute(ITEM.item), ast.NewItem(tuple(fields)), "new")),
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
    "because": st.none() | names | templates,
}
rules = st.one_of(
    st.builds(ast.Rule, conditions, **_rule_fields),
    st.builds(ast.Rule, st.none(), default=st.booleans(), **_rule_fields),
)

roles = st.sampled_from(ast.Role)
bound = numbers | dates
_words = names.filter(str.strip)
_CELLS = {
    Kind.NUMBER: floats.map(lambda number: number + 0.0),
    Kind.TEXT: _words | st.sampled_from(["*", "-", "1,5", "15%", "no", "22:30"]),
    Kind.BOOLEAN: st.booleans(),
    Kind.DATE: st.dates(),
    Kind.TIME: st.times(),
    Kind.DATETIME: st.datetimes(),
}


@st.composite
def tables(draw):
    height, columns = draw(st.integers(0, 3)), []
    for name in draw(st.lists(_words, min_size=1, max_size=3, unique_by=fold)):
        kind = draw(st.sampled_from(list(_CELLS)))
        cells = draw(tuples(st.none() | _CELLS[kind], height, height))
        columns.append(ast.Column(name, kind if any(cell is not None for cell in cells) else None, cells))
    return ast.TableDeclaration(draw(names), tuple(columns))


declarations = st.one_of(
    tables(),
    st.builds(ast.EachDeclaration, names, attributes),
    st.builds(ast.StrategyDeclaration, st.sampled_from(ast.Strategy), tuples(attributes, 0)),
    st.builds(
        ast.AttributeDeclaration,
        attributes,
        st.none() | st.sampled_from(Kind),
        st.none() | st.tuples(bound | moments, bound | moments),
        tuples(values, 0),
        st.booleans(),
        tuples(roles, 0, 2),
    ),
    st.builds(ast.RoleDeclaration, roles, tuples(attributes, 0)),
    st.builds(ast.TermDeclaration, names, conditions),
    st.builds(ast.HierarchyDeclaration, names, tuples(names)),
    st.builds(ast.QuestionDeclaration, attributes, names),
    st.just(ast.BasketDeclaration()),
    st.builds(ast.RangeDistance, attributes, bound, bound),
    st.builds(ast.TableDistance, attributes, tuples(st.tuples(st.none() | values, tuples(floats)))),
)
rulesets = st.builds(
    ast.RuleSet,
    tuples(rules, 0),
    tuples(declarations, 0).map(lambda own: (*own, FUNCTION, ITEM)),
    st.sampled_from(["es", "en"]),
)
