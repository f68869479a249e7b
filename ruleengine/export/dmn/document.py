"""A ruleset as a DMN file."""

from __future__ import annotations

from functools import cache

from ruleengine.core import nodes
from ruleengine.core.lowering import Core
from ruleengine.core.steps import SettledStep
from ruleengine.export.dmn.dialects import DIALECTS, Feel
from ruleengine.export.dmn.tables import Column, Row, Table, Tables
from ruleengine.export.faults import ExportError, lowered
from ruleengine.export.formulas.syntax import Named
from ruleengine.export.markup import PROLOGUE, content, element, escaped
from ruleengine.language.ast import RuleSet
from ruleengine.language.diagnostics import RuleError, did_you_mean
from ruleengine.language.values import Kind
from ruleengine.plan.build import plan_of
from ruleengine.plan.model import Attribute, Plan

_TYPES = {Kind.TEXT: "string", Kind.BOOLEAN: "boolean", Kind.DATE: "date"}


def to_dmn(rules: RuleSet, *, dialect: str = "feel", decision: str | None = None) -> str:
    """`decision` names the only conclusion to write."""
    if not isinstance(dialect, str) or dialect not in DIALECTS:
        raise RuleError(f"there is no DMN dialect {dialect}", hint="choose feel or spiff")
    plan, syntax = plan_of(rules), DIALECTS[dialect]()
    inputs, results = names_of(plan, syntax)
    names = list(results.values())
    if decision is not None and decision not in names:
        hint = did_you_mean(str(decision), names) or f"the decisions are {', '.join(names)}"
        raise RuleError(f"there is no decision {decision}", hint=hint)
    if decision is None and len(names) > 1 and not syntax.standard:
        raise ExportError(
            f"these rules make {len(names)} decisions, and SpiffWorkflow reads one from a file",
            hint=f"export each with --decision: {', '.join(names)}",
        )
    with lowered(plan, "DMN", {each.slot for each in plan.accepted if each.is_checked}) as core:
        chosen = {each: name for each, name in results.items() if decision in (None, name)}
        return PROLOGUE + "\n".join(_Document(core, syntax, inputs, chosen).lines()) + "\n"


def names_of(plan: Plan, syntax: Feel) -> tuple[dict[Attribute, str], dict[Attribute, str]]:
    """The names of the inputs, and of the decisions that hold the conclusions."""
    inputs = {each: syntax.fresh(syntax.name_for(each.name)) for each in plan.accepted if not each.is_checked}
    return inputs, {
        each: syntax.fresh(syntax.name_for(each.name + "_result" * (each in inputs)))
        for each in plan.concluded
    }


class _Document:
    def __init__(
        self, core: Core, syntax: Feel, inputs: dict[Attribute, str], results: dict[Attribute, str]
    ) -> None:
        self._syntax, self._inputs, self._results = syntax, inputs, results
        self._formulas = formulas = Tables(core, syntax, inputs)
        cells = {name: core.cells[each.slot] for each, name in results.items()}
        doubts = {
            syntax.fresh(f"{name}_undecided"): cell.undecided
            for name, cell in cells.items()
            if syntax.standard
        }
        invalid = formulas.translate([*(cell.value for cell in cells.values()), *doubts.values()])
        self._wanted = list(cells)
        for name, doubt in doubts.items():
            if reasons := [each for each in (invalid, formulas.condition(doubt)) if each != syntax.false]:
                syntax.named[name] = Named(syntax.join("or", reasons), Kind.BOOLEAN)
                self._wanted.append(name)
        for attribute, name in results.items():
            final, settled = core.cells[attribute.slot].value, core.step_of[attribute.slot]
            formula = formulas.value(final)
            formula = formula if invalid == syntax.false else syntax("if", invalid, syntax.null, formula)
            syntax.named[name] = Named(formula, final.kind or Kind.TEXT, final.is_list)
            if not syntax.standard and isinstance(settled, SettledStep):
                formulas.tables[name] = self._lone_table(settled.choice.offered, formula)
        self._whole = cache(lambda formula: content(syntax.whole(formula)))

    def _lone_table(self, offered: nodes.Value, final: str) -> Table:
        """The rules as rows, after one for the cases whose answer is not simply that of the first to hold."""
        syntax, formulas = self._syntax, self._formulas
        table = None
        if isinstance(offered, nodes.Read) and offered.definition in formulas.written:
            body = offered.definition.body
            table = formulas.table(body) if isinstance(body, nodes.Pick) else None
        if table is None:
            return Table([Row({}, final)])
        overruled = Column("overruled", syntax("!=", final, formulas.value(offered)), Kind.BOOLEAN)
        first = [Row({overruled: syntax.true}, final)] * (final != formulas.value(offered))
        return Table([*first, *table.rows, *[Row({}, syntax.null)] * offered.nullable])

    def lines(self) -> list[str]:
        syntax, results = self._syntax, self._wanted
        named = syntax.needed(results)
        used = syntax.names_in(" ".join(each.formula for each in named.values()))
        named = named if syntax.standard else {name: named[name] for name in results}
        self._sorts = {name: "Input" for name in self._inputs.values() if name in used}
        self._sorts |= {name: "Knowledge" if each.parameters else "Decision" for name, each in named.items()}
        # SpiffWorkflow finds a decision by its id, so that is the name wherever XML allows.
        self._ids = {
            name: name if name.isascii() else f"id.{number}" for number, name in enumerate(self._sorts)
        }
        lines = [
            f'<inputData id="{self._ids[name]}" name="{name}" label="{escaped(each.name)}">'
            f'<variable name="{name}" typeRef="{_type(each.kind)}"/></inputData>'
            for each, name in self._inputs.items()
            if name in used
        ]
        labels = {name: f' label="{escaped(each.name)}"' for each, name in self._results.items()}
        for name, each in sorted(named.items(), key=lambda item: bool(item[1].parameters)):
            opening, needs = (
                f'id="{self._ids[name]}" name="{name}"',
                self._requirements(each.formula if syntax.standard else " ".join(used - {name})),
            )
            if each.parameters:
                declared = "".join(f'<formalParameter name="{parameter}"/>' for parameter in each.parameters)
                logic = f"<encapsulatedLogic>{declared}{self._literal(each.formula)}</encapsulatedLogic>"
                lines += element(
                    f"businessKnowledgeModel {opening}", [f'<variable name="{name}"/>', logic, *needs]
                )
            else:
                kind = "Any" if each.is_list else _type(each.kind)
                table = self._formulas.tables.get(name)
                body = self._table(name, table, kind) if table else [self._literal(each.formula)]
                lines += element(
                    f"decision {opening}{labels.get(name, '')}",
                    [f'<variable name="{name}" typeRef="{kind}"/>', *needs, *body],
                )
        opening = (
            'definitions xmlns="https://www.omg.org/spec/DMN/20191111/MODEL/" id="rules.model" name="rules" '
            f'namespace="urn:ruleengine:rules" exporter="ruleengine" expressionLanguage="{syntax.language}"'
        )
        return element(opening, lines)

    def _literal(self, formula: str) -> str:
        return f"<literalExpression><text>{content(formula)}</text></literalExpression>"

    def _requirements(self, formula: str) -> list[str]:
        lines = []
        for name in self._syntax.names_in(formula) & self._sorts.keys():
            tag = "knowledgeRequirement" if self._sorts[name] == "Knowledge" else "informationRequirement"
            lines.append(f'<{tag}><required{self._sorts[name]} href="#{self._ids[name]}"/></{tag}>')
        return sorted(lines)

    def _table(self, name: str, table: Table, kind: str) -> list[str]:
        own, text = self._ids[name], self._whole
        columns = list(dict.fromkeys(column for row in table.rows for column in row.cells))
        lines = [
            f'<input id="{own}.i{number}" label="{escaped(column.label)}"><inputExpression typeRef="{_type(column.kind)}">'
            f"<text>{text(column.formula)}</text></inputExpression></input>"
            for number, column in enumerate(columns)
        ]
        # A lone output takes the decision's name and type, but SpiffWorkflow needs them said.
        lines.append(
            f'<output id="{own}.o"' + f' name="{name}" typeRef="{kind}"' * (not self._syntax.standard) + "/>"
        )
        for number, (cells, value, branch) in enumerate(table.rows):
            rule, because = f"{own}.r{number}", branch and branch.source.because
            about = (
                f"<description>{escaped(branch.name + f': {because}' * bool(because))}</description>"
                if branch
                else ""
            )
            entries = [
                f'<inputEntry id="{rule}.{at}"><text>{text(cells.get(column, "-"))}</text></inputEntry>'
                for at, column in enumerate(columns)
            ]
            result = f'<outputEntry id="{rule}.o"><text>{text(value)}</text></outputEntry>'
            lines.append(f'<rule id="{rule}">{about}{"".join(entries)}{result}</rule>')
        aggregation = f' aggregation="{table.aggregation}"' if table.aggregation else ""
        return element(f'decisionTable id="{own}.table" hitPolicy="{table.policy}"{aggregation}', lines)


def _type(kind: Kind | None) -> str:
    return _TYPES.get(kind or Kind.TEXT, "number")
