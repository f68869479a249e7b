"""A ruleset as a DMN file."""

from __future__ import annotations

from dataclasses import replace
from functools import cache

from ruleengine.core import nodes
from ruleengine.core.lowering import Core
from ruleengine.core.steps import SettledStep
from ruleengine.export.dmn.dialects import DIALECTS, Feel
from ruleengine.export.dmn.tables import Column, Row, Table, Tables
from ruleengine.export.faults import (
    MOST_CELLS,
    ExportError,
    check_cell_count,
    lowered,
    refuse_copies_of_open_kind,
)
from ruleengine.export.formulas.syntax import Named
from ruleengine.export.markup import Lines, content, document, element, escaped
from ruleengine.export.patterns import Output, reported
from ruleengine.language import ast
from ruleengine.language.ast import RuleSet
from ruleengine.language.diagnostics import RuleError, did_you_mean
from ruleengine.language.messages import msg, setting
from ruleengine.language.values import Kind, fold
from ruleengine.plan.build import plan_of
from ruleengine.plan.model import Attribute

_TYPES = {Kind.TEXT: "string", Kind.BOOLEAN: "boolean", Kind.DATE: "date"}


def to_dmn(rules: RuleSet, *, dialect: str = "feel", decision: str | None = None) -> str:
    """The rules as a DMN document.

    Args:
        rules: The ruleset.
        dialect: "feel" for standard expressions, or "spiff" for SpiffWorkflow's.
        decision: The only conclusion to write; by default, all.

    Example:
        >>> from ruleengine import parse
        >>> from ruleengine.export.dmn import to_dmn
        >>> "decisionTable" in to_dmn(parse("IF age < 25 THEN risk IS high DEFAULT risk IS low"))
        True
    """
    if not isinstance(dialect, str) or dialect not in DIALECTS:
        raise RuleError(
            msg("there is no DMN dialect {dialect}", dialect=dialect), hint=msg("choose feel or spiff")
        )
    return dmn_text(rules, DIALECTS[dialect](), decision)


def dmn_text(rules: RuleSet, syntax: Feel, decision: str | None, most_cells: int = MOST_CELLS) -> str:
    """`most_cells` limits the tests in all its tables together."""
    rules = _without_unread_columns(rules)
    plan = plan_of(rules)
    refuse_copies_of_open_kind(plan, "DMN")
    with lowered(plan, "DMN", {each.slot for each in plan.accepted if each.is_checked}) as core:
        inputs, results = names_of(core, syntax)
        if decision is not None and decision not in results:
            hint = did_you_mean(str(decision), results) or msg(
                "the decisions are {results}", results=", ".join(results)
            )
            raise RuleError(msg("there is no decision {decision}", decision=decision), hint=hint)
        if decision is None and len(results) > 1 and not syntax.standard:
            raise ExportError(
                msg(
                    "these rules make {count} decisions, and SpiffWorkflow reads one from a file",
                    count=len(results),
                ),
                hint=msg(
                    "export each with {decision}: {results}",
                    decision=setting("--decision"),
                    results=", ".join(results),
                ),
            )
        chosen = {name: each for name, each in results.items() if decision in (None, name)}
        lines = _Document(core, syntax, inputs, chosen).lines(most_cells)
        # One decision of several must not give the others' rules away.
        if len(chosen) == len(results):
            copy = f'<sourceRules xmlns="urn:ruleengine:source">{content(str(rules))}</sourceRules>'
            lines = [f"<extensionElements>{copy}</extensionElements>", *lines]
        opening = (
            'definitions xmlns="https://www.omg.org/spec/DMN/20191111/MODEL/" id="rules.model" name="rules" '
            f'namespace="urn:ruleengine:rules" exporter="ruleengine" expressionLanguage="{syntax.language}"'
        )
        return document(element(opening, lines))


def _without_unread_columns(rules: RuleSet) -> RuleSet:
    """The file carries a copy of the rules, which must not give away the other columns of their tables."""
    if not any(isinstance(each, ast.TableDeclaration) for each in rules.declarations):
        return rules
    walked = (node for each in (*rules.rules, *rules.declarations) for node in ast.walk(each))
    read = {fold(node.name.partition(".")[2]) for node in walked if isinstance(node, ast.Attribute)}
    declarations = tuple(
        replace(each, columns=tuple(c for c in each.columns if fold(c.name) in read) or _rows_alone(each))
        if isinstance(each, ast.TableDeclaration)
        else each
        for each in rules.declarations
    )
    return replace(rules, declarations=declarations)


def _rows_alone(table: ast.TableDeclaration) -> tuple[ast.Column, ...]:
    """A table needs some column, even if rules only count its rows."""
    return (ast.Column("n", Kind.NUMBER, (1.0,) * len(table.columns[0].cells)),)


def names_of(core: Core, syntax: Feel) -> tuple[dict[Attribute, str], dict[str, Output]]:
    """The name of each input, within the case or its item; and the conclusion that each decision holds."""
    inputs, results = {}, {}
    for each in core.plan.accepted:
        if not each.is_checked and all(items.is_given for items in (each.owner, each.items) if items):
            inputs[each] = (
                syntax.fresh(syntax.name_for(each.name)) if not each.owner else syntax.name_for(each.own_name)
            )
    for attribute, value, frame in reported(core.report):
        assert attribute
        name = syntax.fresh(syntax.name_for(attribute.name + "_result" * (attribute in inputs and not frame)))
        results[name] = Output(
            attribute, core.cells[attribute.slot].value if attribute.slot in core.step_of else value, frame
        )
    return inputs, results


class _Document:
    def __init__(
        self, core: Core, syntax: Feel, inputs: dict[Attribute, str], results: dict[str, Output]
    ) -> None:
        self._syntax, self._inputs, self._results = syntax, inputs, results
        self._formulas = formulas = Tables(core, syntax, inputs)
        flat = {
            name: each.attribute.slot for name, each in results.items() if each.attribute and not each.frame
        }
        doubts = {
            syntax.fresh(f"{name}_undecided"): core.cells[slot].undecided
            for name, slot in flat.items()
            if syntax.standard
        }
        invalid = formulas.translate(
            [*(node for each in results.values() for node in each.needs(core)), *doubts.values()]
        )
        self._wanted = list(results)
        for name, doubt in doubts.items():
            if reasons := [each for each in (invalid, formulas.condition(doubt)) if each != syntax.false]:
                syntax.named[name] = Named(syntax.join("or", reasons), Kind.BOOLEAN)
                self._wanted.append(name)
        for name, (_, final, frame) in results.items():
            formula = formulas.outward(final, frame)
            formula = formula if invalid == syntax.false else syntax("if", invalid, syntax.null, formula)
            syntax.named[name] = Named(formula, final.kind or Kind.TEXT, final.is_list or bool(frame))
            if not syntax.standard:
                settled = core.step_of.get(flat.get(name, -1))
                formulas.tables[name] = self._lone_table(
                    settled.choice.offered if isinstance(settled, SettledStep) else None, formula
                )
        self._whole = cache(lambda formula: content(syntax.whole(formula)))

    def _lone_table(self, offered: nodes.Value | None, final: str) -> Table:
        """The rules as rows, after one for the cases whose answer is not simply that of the first to hold."""
        syntax, formulas = self._syntax, self._formulas
        table = None
        if isinstance(offered, nodes.Read) and offered.definition in formulas.stored:
            body = offered.definition.body
            table = formulas.table(body) if isinstance(body, nodes.Pick) else None
        if table is None or offered is None:
            return Table([Row({}, final)])
        overruled = Column("overruled", syntax("!=", final, formulas.value(offered)), Kind.BOOLEAN)
        first = [Row({overruled: syntax.true}, final)] * (final != formulas.value(offered))
        return Table([*first, *table.rows, *[Row({}, syntax.null)] * offered.nullable])

    def lines(self, most_cells: int) -> Lines:
        syntax, results = self._syntax, self._wanted
        named = syntax.needed(results)
        used = {name for each in named.values() for name in syntax.names_in(each.formula)}
        named = named if syntax.standard else {name: named[name] for name in results}
        tables = {name: table for name, table in self._formulas.tables.items() if name in named}
        check_cell_count(sum(len(each.rows) * len(each.columns) for each in tables.values()), most_cells)
        given = {name: each for each, name in self._inputs.items() if name in used and not each.owner}
        self._element_types = dict.fromkeys(given, "Input")
        self._element_types |= {
            name: "Knowledge" if each.parameters else "Decision" for name, each in named.items()
        }
        # SpiffWorkflow finds a decision by its id, so that is the name wherever XML allows.
        self._ids = {
            name: name if name.isascii() else f"id.{number}"
            for number, name in enumerate(self._element_types)
        }
        lines = [
            line
            for name, each in given.items()
            if each.items
            for line in self._item_type("itemDefinition", f"{name}_list", each)
        ]
        lines += (
            f'<inputData id="{self._ids[name]}" name="{name}" label="{escaped(each.name)}">'
            f'<variable name="{name}" typeRef="{f"{name}_list" if each.items else _given_type(each.kind)}"/></inputData>'
            for name, each in given.items()
        )
        labels = {
            name: f' label="{escaped(each.attribute.name)}"'
            for name, each in self._results.items()
            if each.attribute
        }
        for name, each in sorted(named.items(), key=lambda item: bool(item[1].parameters)):
            opening = f'id="{self._ids[name]}" name="{name}"'
            needs = self._requirements(each.formula if syntax.standard else " ".join(used - {name}))
            if each.parameters:
                declared = "".join(f'<formalParameter name="{parameter}"/>' for parameter in each.parameters)
                logic = f"<encapsulatedLogic>{declared}{self._literal(each.formula)}</encapsulatedLogic>"
                lines += element(
                    f"businessKnowledgeModel {opening}", [f'<variable name="{name}"/>', logic, *needs]
                )
            else:
                kind = "Any" if each.is_list else (_given_type if name in labels else _type)(each.kind)
                table = tables.get(name)
                body = self._table(name, table, kind) if table else [self._literal(each.formula)]
                lines += element(
                    f"decision {opening}{labels.get(name, '')}",
                    [f'<variable name="{name}" typeRef="{kind}"/>', *needs, *body],
                )
        return lines

    def _item_type(self, tag: str, name: str, attribute: Attribute) -> Lines:
        """The type of a list of items, or of one of their fields."""
        fields = {
            each: own
            for each, own in self._inputs.items()
            if attribute.items and each.owner is attribute.items
        }
        plain = next((each for each in fields if not each.key), None if attribute.items else attribute)
        inner = [line for each, own in fields.items() for line in self._item_type("itemComponent", own, each)]
        if plain or not inner:
            inner = [f"<typeRef>{_given_type(plain.kind) if plain else 'Any'}</typeRef>"]
        return element(f'{tag} name="{name}"' + ' isCollection="true"' * bool(attribute.items), inner)

    def _literal(self, formula: str) -> str:
        return f"<literalExpression><text>{content(formula)}</text></literalExpression>"

    def _requirements(self, formula: str) -> list[str]:
        lines = []
        for name in self._syntax.names_in(formula) & self._element_types.keys():
            tag = (
                "knowledgeRequirement"
                if self._element_types[name] == "Knowledge"
                else "informationRequirement"
            )
            lines.append(f'<{tag}><required{self._element_types[name]} href="#{self._ids[name]}"/></{tag}>')
        return sorted(lines)

    def _table(self, name: str, table: Table, kind: str) -> Lines:
        own, text = self._ids[name], self._whole
        columns = table.columns
        lines = [
            f'<input id="{own}.i{number}" label="{escaped(column.label)}"><inputExpression typeRef="{_type(column.kind)}">'
            f"<text>{text(column.formula)}</text></inputExpression></input>"
            for number, column in enumerate(columns)
        ]
        # A lone output takes the decision's name and type, but SpiffWorkflow needs them said.
        lines.append(
            f'<output id="{own}.o"' + f' name="{name}" typeRef="{kind}"' * (not self._syntax.standard) + "/>"
        )
        place = {column: at for at, column in enumerate(columns)}
        dashes = [f'{at}"><text>-</text></inputEntry>' for at in place.values()]
        for number, (cells, value, branch) in enumerate(table.rows):
            rule, because = f"{own}.r{number}", branch and branch.source.because
            about = (
                f"<description>{escaped(branch.name + f': {because}' * bool(because))}</description>"
                if branch
                else ""
            )
            # Most cells are dashes, so a row starts as a copy of one that has nothing else.
            entries = dashes.copy()
            for column, cell in cells.items():
                entries[place[column]] = f'{place[column]}"><text>{text(cell)}</text></inputEntry>'
            tests = f'<inputEntry id="{rule}.'.join(["", *entries])
            result = f'<outputEntry id="{rule}.o"><text>{text(value)}</text></outputEntry>'
            lines.append(f'<rule id="{rule}">{about}{tests}{result}</rule>')
        aggregation = f' aggregation="{table.aggregation}"' if table.aggregation else ""
        return element(f'decisionTable id="{own}.table" hitPolicy="{table.policy}"{aggregation}', lines)


def _given_type(kind: Kind | None) -> str:
    """Inside the model, a time or an instant is a number."""
    return "time" if kind is Kind.TIME else "date and time" if kind is Kind.DATETIME else _type(kind)


def _type(kind: Kind | None) -> str:
    return _TYPES.get(kind or Kind.TEXT, "number")
