"""Lists of items, tables, new items and built text, in databases and in DMN engines."""

import json
import random
from dataclasses import replace
from functools import partial

import polars as pl
import pytest
import yaml

import ruleengine
from ruleengine import Engine, RuleError
from ruleengine.core.lowering import Core
from ruleengine.engine.conversion import apparent_kind, as_read, kind_for
from ruleengine.export import ExportError, export
from ruleengine.export.dmn.dialects import DIALECTS
from ruleengine.export.dmn.document import names_of
from ruleengine.export.patterns import reported
from ruleengine.importers import import_rules
from ruleengine.language import ast
from ruleengine.language.values import Kind
from tests.engine.strategies import examples
from tests.engine.structured_strategies import STRUCTURED, random_cases, structured_rulesets
from tests.export import evaluators
from tests.export.samples import EFFORT, RULESETS, TESTS, is_expressible
from tests.export.sql_checks import in_form

CASES = [
    case
    for case in yaml.safe_load((TESTS / "engine" / "structure.yaml").read_text(encoding="utf-8"))
    if "runs" in case
]
TYPES = {Kind.NUMBER: pl.Float64, Kind.TEXT: pl.String, Kind.BOOLEAN: pl.Boolean, Kind.DATE: pl.Date}
TYPES |= {Kind.TIME: pl.Time, Kind.DATETIME: pl.Datetime("us")}


def found(data, path):
    """What a case or an item has at a path, as one key or as nested objects."""
    if not isinstance(data, dict):
        return None
    head, dot, rest = path.partition(".")
    return data[path] if path in data else found(data.get(head), rest) if dot else None


def typed(plan, data, owner=None, keep_checked=True):
    """By attribute, each in its own type. A list is a list of such items."""
    values = {}
    for each in plan.accepted:
        if (
            each.owner is owner
            and (not each.items or each.items.is_given)
            and (keep_checked or not each.is_checked)
        ):
            value = found(data, each.own_name) if each.key or not owner else data
            if each.items:
                values[each] = value and [typed(plan, item, each.items, keep_checked) for item in value]
            else:
                values[each] = (
                    value
                    if (isinstance(value, str) and each.kind is Kind.TEXT) or value is None
                    else as_read(each, value)
                )
    return values


def named(values, name_of, leaf=lambda value: value):
    if any(each.owner and not each.key and not each.items for each in values):
        return leaf(*values.values())
    return {
        name_of(each): value and [named(item, name_of, leaf) for item in value] if each.items else leaf(value)
        for each, value in values.items()
    }


def expected(engine, values):
    """By name, each conclusion; for items, a list with that of each."""
    outputs = list(reported(Core(engine.plan).report))
    try:
        result = engine.run(named(values, lambda each: each.own_name))
    except RuleError:
        return {each.attribute.name: None for each in outputs}

    def within(data, frames, attribute):
        if not frames:
            return data.get(attribute.own_name)
        items = frames[0].items.attribute
        if not items.owner and items.name in result.undecided:
            return None
        return [within(item, frames[1:], attribute) for item in data.get(items.own_name, [])]

    return {
        each.name: within(result.conclusions, frame.chain if frame else (), each)
        for each, _, frame in outputs
    }


def is_same(got, value, attribute, is_model=False):
    """A model also gives what the engine's conclusions leave out: an unraised flag, an empty list, and what stands."""
    if isinstance(got, list) and isinstance(value, list) and len(got) == len(value):
        return all(is_same(each, other, attribute, is_model) for each, other in zip(got, value, strict=True))
    left_out = (
        attribute.given == "stands"
        or (got is False and attribute.empty == "false")
        or (got == [] and attribute.is_list)
    )
    # The engine does not say whether a list inside an item is empty or undecided.
    is_inner = got is None and value == [] and attribute.owner and attribute.owner.attribute.owner
    return got == value or is_inner or (value is None and is_model and left_out)


def assert_database_agrees(database, rules, cases):
    engine, tables = Engine(rules), {}
    plan, rows = engine.plan, [typed(engine.plan, case) for case in cases]
    lists = [each.attribute for each in plan.lists if each.is_given]
    # A case without rows has an empty list.
    rows = [row | {each: row[each] or [] for each in lists} for row in rows]

    def load(name, owner, records):
        own = [each for each in plan.accepted if each.owner is owner and not each.items]
        schema = {"id": pl.Int64} | {
            each.own_name: pl.List(TYPES[each.kind]) if each.is_list else TYPES[each.kind] for each in own
        }
        database.load(
            name,
            pl.DataFrame([[at, *(row[each] for each in own)] for at, row in records], schema, orient="row"),
        )

    load("t", None, list(enumerate(rows)))
    for place, each in enumerate(lists):
        tables[each.name] = f"items{place}"
        load(f"items{place}", each.items, [(at, item) for at, row in enumerate(rows) for item in row[each]])
    names, answers = database.rows(
        export(rules, "sql", dialect=database.dialect, table="t", lists=tables, key="id")
    )
    for row, answer in zip(rows, sorted(answers, key=lambda answer: answer[names.index("id")]), strict=True):
        for name, value in expected(engine, row).items():
            attribute = plan.by_name[name]
            got = answer[
                names.index(name)
                if database.dialect == "sqlite"
                else len(names) - 1 - names[::-1].index(name)
            ]
            for _ in range(database.dialect == "sqlite" and bool(attribute.owner or attribute.is_list)):
                got = got and json.loads(got)
                got = got and [
                    json.loads(each) if each and attribute.owner and attribute.is_list else each
                    for each in got
                ]
            assert is_same(got, in_form(value, attribute, database), attribute), (
                f"{name}\n{named(row, lambda each: each.own_name)}\n{rules}"
            )


def sql_takes(database, plan):
    lists_in_items = any(
        each.attribute.owner for each in plan.lists if each.is_given or database.dialect == "postgres"
    )
    list_for_each = any(each.owner and each.is_list for each in plan.concluded)
    return (
        is_expressible(plan) and not lists_in_items and not (list_for_each and database.dialect == "postgres")
    )


def check_database(database, rules, cases):
    if sql_takes(database, Engine(rules).plan):
        return assert_database_agrees(database, rules, cases)
    with pytest.raises(ExportError, match="cannot express"):
        export(rules, "sql", dialect=database.dialect, key="id")


def rules_and_cases(case):
    return declared(
        ruleengine.parse(case["rules"]), [run["given"] for run in case["runs"] if "error" not in run]
    )


def declared(rules, cases):
    """Kinds that the rules leave open are declared, since a table or a model has one type for each."""
    plan, kinds = Engine(rules).plan, []

    def values(attribute):
        holders = (
            [item for items in values(attribute.owner.attribute) for item in items or ()]
            if attribute.owner
            else cases
        )
        return [
            found(each, attribute.own_name) if attribute.key or not attribute.owner else each
            for each in holders
        ]

    for group in plan.open_groups:
        members = [plan.slots[slot] for slot in group.slots if plan.slots[slot] in plan.accepted]
        kind = kind_for(group, {apparent_kind(value) for each in members for value in values(each)})
        kinds += [ast.AttributeDeclaration(ast.Attribute(each.name), kind) for each in members]
    return replace(rules, declarations=(*rules.declarations, *kinds)), cases


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_cases_in_sql(quick_database, case):
    check_database(quick_database, *rules_and_cases(case))


@pytest.mark.xdist_group("spark")
@pytest.mark.parametrize("words", ["a look-up is a rule", "new items keep"])
def test_cases_in_spark(spark, words):
    check_database(spark, *rules_and_cases(next(case for case in CASES if words in case["name"])))


def test_random_rulesets_in_sql(database):
    # Spark takes many seconds to plan each.
    count = EFFORT - 1 if database.dialect == "spark" else 12 * EFFORT
    if not count:
        pytest.skip("set EXPORT_EFFORT above 1")
    for seed, rules in enumerate(examples(structured_rulesets(STRUCTURED), count)):
        check_database(database, rules, random_cases(rules, seed, 12))


@pytest.fixture(scope="module", params=["spiff", "feel"])
def decide(request):
    def in_spiff(rules, names, records):
        tables = {
            name: evaluators.spiff_table(export(rules, "dmn", dialect="spiff", decision=name))
            for name in names
        }
        return [
            {name: evaluators.spiff_decides(table, record)[name] for name, table in tables.items()}
            for record in records
        ]

    def in_kie(kie, rules, names, records):
        document = export(rules, "dmn")
        assert kie.errors(document) == [], str(rules)
        return [kie.decide(document, record) for record in records]

    return in_spiff if request.param == "spiff" else partial(in_kie, request.getfixturevalue("kie"))


def assert_model_agrees(decide, rules, cases):
    engine = Engine(rules)
    inputs, results = names_of(Core(engine.plan), DIALECTS["feel"]())
    rows = [typed(engine.plan, case, keep_checked=False) for case in cases]
    for row, answer in zip(
        rows, decide(rules, results, [named(row, inputs.get, evaluators.plain) for row in rows]), strict=True
    ):
        wanted = expected(engine, row)
        for name, (attribute, *_) in results.items():
            got, value = evaluators.plain(answer[name]), evaluators.plain(wanted[attribute.name])
            assert is_same(got, value, attribute, is_model=True), (
                f"{name}: {got} != {value}\n{named(row, inputs.get)}\n{rules}"
            )


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_cases_in_dmn(decide, case):
    assert_model_agrees(decide, *rules_and_cases(case))


def test_random_rulesets_in_dmn(decide):
    for seed, rules in enumerate(examples(structured_rulesets(STRUCTURED), 3 * EFFORT)):
        assert_model_agrees(decide, rules, random_cases(rules, seed, 4))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_a_workbook_reads_back(case, tmp_path):
    rules, cases = rules_and_cases(case)
    (tmp_path / "rules.xlsx").write_bytes(export(rules, "xlsx"))
    back = import_rules(tmp_path / "rules.xlsx")
    assert back.declarations == rules.declarations
    assert [Engine(back).run(each).conclusions for each in cases] == [
        Engine(rules).run(each).conclusions for each in cases
    ]


def example(name):
    cases = json.loads((RULESETS / f"{name}.json").read_text(encoding="utf-8"))
    return declared(
        ruleengine.load(RULESETS / f"{name}.rules"), cases if isinstance(cases, list) else [cases]
    )


@pytest.mark.parametrize("name", ["pedido", "hogar", "card"])
def test_examples_in_sql(quick_database, name):
    assert_database_agrees(quick_database, *example(name))


@pytest.mark.parametrize("name", ["pedido", "hogar", "card"])
def test_examples_in_dmn(decide, name):
    rules, cases = example(name)
    assert_model_agrees(decide, rules, cases[:2])


ORDER = "CADA línea EN líneas REGLA cuenta: SIEMPRE total = suma(línea.precio)"


def test_a_thousand_prices_add_up_to_the_cent(quick_database):
    chance = random.Random(0)
    cases = [{"líneas": [{"precio": chance.randrange(80_000) / 100} for _ in range(1000)]} for _ in range(3)]
    assert_database_agrees(quick_database, ruleengine.parse(ORDER), cases)


def test_pmml_refuses_items_by_name():
    with pytest.raises(ExportError, match="líneas, a list of items or a table, which PMML cannot"):
        export(ruleengine.parse(ORDER), "pmml")


@pytest.mark.parametrize(
    ("options", "words"), [({}, "add key="), ({"key": "id", "lists": {"lienas": "t"}}, "líneas")]
)
def test_sql_needs_to_know_where_the_items_are(options, words):
    with pytest.raises(RuleError, match=words):
        export(ruleengine.parse(ORDER), "sql", **options)
