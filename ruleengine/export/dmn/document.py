"""Decisions as a DMN file."""

from __future__ import annotations

from functools import cache

from ruleengine.export.dmn.decisions import Decision, Decisions
from ruleengine.export.dmn.dialects import DIALECTS, Dialect, names_in
from ruleengine.export.dmn.tables import Row
from ruleengine.export.faults import ExportError, check_table_size
from ruleengine.export.markup import PROLOGUE, Unwritable, content, element, escaped
from ruleengine.language.ast import RuleSet
from ruleengine.language.diagnostics import RuleError, did_you_mean
from ruleengine.language.values import Kind
from ruleengine.plan.build import plan_of

_TYPES = {Kind.NUMBER: "number", Kind.TEXT: "string", Kind.BOOLEAN: "boolean", Kind.DATE: "date"}


def to_dmn(rules: RuleSet, *, dialect: str = "feel", decision: str | None = None) -> str:
    """`decision` names the only one to write; what it reads then becomes its input."""
    if not isinstance(dialect, str) or dialect not in DIALECTS:
        raise RuleError(f"there is no DMN dialect {dialect}", hint="choose feel or spiff")
    syntax = DIALECTS[dialect]()
    found = Decisions(plan_of(rules), syntax)
    names = [each.name for each in found.decisions]
    if decision is not None and decision not in names:
        hint = did_you_mean(str(decision), names) or f"the decisions are {', '.join(names)}"
        raise RuleError(f"there is no decision {decision}", hint=hint)
    if decision is None and len(names) > 1 and not syntax.standard:
        raise ExportError(
            f"these rules make {len(names)} decisions, and SpiffWorkflow reads one from a file",
            hint=f"export each with --decision, and run them in this order: {', '.join(names)}",
        )
    try:
        return PROLOGUE + "\n".join(_Document(found, syntax, decision).lines) + "\n"
    except Unwritable as fault:
        raise fault.error(rules, "DMN") from None


class _Document:
    def __init__(self, found: Decisions, dialect: Dialect, only: str | None) -> None:
        self._dialect = dialect
        self._whole = cache(dialect.whole)
        chosen = [each for each in found.decisions if only in (None, each.name)]
        inputs = {name: (each.name, _TYPES[each.kind or Kind.TEXT]) for each, name in found.inputs.items()}
        inputs |= {
            each.name: (each.name, _type(each)) for each in found.decisions if only not in (None, each.name)
        }
        self._sorts = dict.fromkeys(inputs, "Input") | {each.name: "Decision" for each in chosen}
        self._sorts |= dict.fromkeys(dialect.functions if dialect.standard else (), "Knowledge")
        # SpiffWorkflow finds a decision by its id, so that is the name wherever XML allows.
        self._ids = {
            name: name if name.isascii() else f"id.{number}" for number, name in enumerate(self._sorts)
        }
        self._needed: set[str] = set()
        decisions = [line for each in chosen for line in self._decision(each)]
        functions = [self._function(name) for name in reversed(dialect.functions) if name in self._needed]
        given = [
            f'<inputData id="{self._ids[name]}" name="{name}" label="{escaped(label)}">'
            f'<variable name="{name}" typeRef="{kind}"/></inputData>'
            for name, (label, kind) in inputs.items()
            if name in self._needed
        ]
        opening = (
            'definitions xmlns="https://www.omg.org/spec/DMN/20191111/MODEL/" id="rules.model" name="rules" '
            f'namespace="urn:ruleengine:rules" exporter="ruleengine" expressionLanguage="{dialect.language}"'
        )
        self.lines = element(opening, [*given, *decisions, *(line for each in functions for line in each)])

    def _requirements(self, formulas: set[str]) -> list[str]:
        names = sorted(names_in(" ".join(formulas)) & self._sorts.keys())
        self._needed.update(names)
        lines = []
        for name in names:
            sort = self._sorts[name]
            tag = "knowledgeRequirement" if sort == "Knowledge" else "informationRequirement"
            lines.append(f'<{tag}><required{sort} href="#{self._ids[name]}"/></{tag}>')
        return sorted(lines, key=lambda line: line[1])

    def _function(self, name: str) -> list[str]:
        parameters, body, _ = self._dialect.functions[name]
        declared = "".join(f'<formalParameter name="{each}"/>' for each in parameters)
        literal = f"<literalExpression><text>{content(body)}</text></literalExpression>"
        logic = f"<encapsulatedLogic>{declared}{literal}</encapsulatedLogic>"
        lines = [f'<variable name="{name}"/>', logic, *self._requirements({body})]
        return element(f'businessKnowledgeModel id="{self._ids[name]}" name="{name}"', lines)

    def _decision(self, decision: Decision) -> list[str]:
        table, name, own = decision.table, decision.name, self._ids[decision.name]
        columns = list(dict.fromkeys(column for row in table.rows for column in row.cells))
        check_table_size(len(table.rows), len(columns))
        formulas = {self._whole(column.formula) for column in columns}
        formulas |= {
            self._whole(text)
            for text in {text for row in table.rows for text in (row.value, *row.cells.values())}
        }
        lines = [
            f'<input id="{own}.i{number}" label="{escaped(column.label)}"><inputExpression typeRef="{_TYPES[column.kind]}">'
            f"<text>{content(self._whole(column.formula))}</text></inputExpression></input>"
            for number, column in enumerate(columns)
        ]
        output = _TYPES[decision.kind] if table.policy == "COLLECT" else _type(decision)
        # A lone output takes the decision's name and type, but SpiffWorkflow needs them said.
        named = "" if self._dialect.standard else f' name="{name}" typeRef="{output}"'
        lines.append(f'<output id="{own}.o"{named}/>')
        text = cache(lambda formula: content(self._whole(formula)))
        for number, row in enumerate(table.rows):
            rule = f"{own}.r{number}"
            entries = [
                f'<inputEntry id="{rule}.{place}"><text>{text(row.cells.get(column, "-"))}</text></inputEntry>'
                for place, column in enumerate(columns)
            ]
            result = f'<outputEntry id="{rule}.o"><text>{text(row.value)}</text></outputEntry>'
            lines.append(f'<rule id="{rule}">{_description(row)}{"".join(entries)}{result}</rule>')
        aggregation = f' aggregation="{table.aggregation}"' if table.aggregation else ""
        label = f' label="{escaped(decision.attribute.name)}"' if decision.attribute else ""
        return element(
            f'decision id="{own}" name="{name}"{label}',
            [
                f'<variable name="{name}" typeRef="{_type(decision)}"/>',
                *self._requirements(formulas),
                *element(f'decisionTable id="{own}.table" hitPolicy="{table.policy}"{aggregation}', lines),
            ],
        )


def _type(decision: Decision) -> str:
    return "Any" if decision.is_list else _TYPES[decision.kind]


def _description(row: Row) -> str:
    if row.branch is None:
        return ""
    because = row.branch.source.because
    return f"<description>{escaped(row.branch.name + (f': {because}' if because else ''))}</description>"
