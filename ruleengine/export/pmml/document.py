"""A ruleset as a RuleSetModel for one attribute, with derived fields for whatever else it needs."""

from __future__ import annotations

import re

from ruleengine.export.formulas.conditions import Conditions
from ruleengine.export.formulas.steps import Outcome, Steps, expressible_steps, given_attributes
from ruleengine.export.markup import PROLOGUE, Unwritable, element, escaped
from ruleengine.export.pmml.expressions import TYPES, Expressions, spelled, typed
from ruleengine.export.pmml.rule_set import TRUE, Predicates, fits_a_rule_set, rule_set
from ruleengine.language import ast
from ruleengine.language.ast import RuleSet
from ruleengine.language.printer import print_declaration
from ruleengine.language.values import Kind
from ruleengine.plan import model
from ruleengine.plan.build import plan_of
from ruleengine.plan.model import Attribute, Plan, Step

_REFERENCE = re.compile(r' (?:field|function)="(_[^"]*)"')


def to_pmml(rules: RuleSet) -> str:
    try:
        return PROLOGUE + "\n".join(_Document(plan_of(rules)).lines(_guard_note(rules))) + "\n"
    except Unwritable as fault:
        raise fault.error(rules, "PMML") from None


def _guard_note(rules: RuleSet) -> list[str]:
    """For a plain list of rules, the segment's guard says no more than these declarations, which `import` reads."""
    concluded = {each.attribute for rule in rules.rules for each in rule.conclusions}
    kept = [
        each
        for each in rules.declarations
        if isinstance(each, ast.AttributeDeclaration | ast.RoleDeclaration)
    ]
    strategies = {each.strategy for each in rules.declarations if isinstance(each, ast.StrategyDeclaration)}
    if len(concluded) != 1 or not strategies <= {ast.Strategy.ORDER, ast.Strategy.CONFIDENCE}:
        return []
    text = " ".join(print_declaration(each, "en") for each in kept)
    return [f'<Extension extender="ruleengine" name="declarations" value="{escaped(text)}"/>']


class _Document:
    def __init__(self, plan: Plan) -> None:
        self._syntax = syntax = Expressions()
        self._conditions = Conditions(plan, syntax)
        self._predicates = Predicates(self._conditions)
        steps = list(expressible_steps(plan, "PMML"))
        syntax.taken.update(attribute.name for attribute in plan.attributes)
        self._inputs = given_attributes(plan)
        faults = []
        self._fields: dict[Attribute, str] = {}
        for attribute in self._inputs:
            field = syntax.field(attribute.name)
            if attribute.kind is Kind.TEXT:
                # The note lets `import` read the field as the column itself.
                note = f'<Extension extender="ruleengine" name="respells" value="{escaped(attribute.name)}"/>'
                name = syntax.fresh("_spelled")
                syntax.definitions[name] = note + self._conditions.spelled(attribute, field), Kind.TEXT
                field = syntax.field(name)
            self._fields[attribute] = field
            self._conditions.bind(attribute, self._conditions.given(attribute, field))
            faults.append(self._conditions.faults(attribute, field))
        outcomes = {step: self._settle(step) for step in steps}
        faults += [outcome.clash for outcome in outcomes.values()]
        self._valid = syntax.define("valid", syntax.negation(syntax.any(*faults)))
        self._main = next(filter(fits_a_rule_set, reversed(steps)), None)
        self._outcome = outcomes.get(self._main) if self._main else None
        self._others = [step.attribute for step in steps if step is not self._main]
        self._target = self._main.attribute.name if self._main else syntax.fresh("valid")

    def _settle(self, step: Step) -> Outcome:
        steps, attribute = Steps(self._conditions), step.attribute
        outcome = steps.choose(step, self._fields.get(attribute))
        self._conditions.bind(attribute, outcome.slot)
        for branch in step.updates:
            self._conditions.bind(attribute, steps.update(attribute, branch).slot)
        return outcome

    def lines(self, guard_note: list[str]) -> list[str]:
        body = self._model(guard_note)
        fields = [*map(_input_field, self._inputs), self._target_field()]
        return element(
            'PMML xmlns="http://www.dmg.org/PMML-4_4" version="4.4"',
            [
                '<Header><Application name="ruleengine"/></Header>',
                *element("DataDictionary", fields),
                *self._transformations(body),
                *body,
            ],
        )

    def _target_field(self) -> str:
        kind = (self._main and self._main.attribute.kind) or Kind.BOOLEAN
        scores = [branch.value for branch in self._main.branches] if self._main else []
        values = [each.value for each in scores if isinstance(each, model.Constant)]
        listed = "".join(
            f'<Value value="{escaped(spelled(value, kind))}"/>'
            for value in ((False, True) if kind is Kind.BOOLEAN else dict.fromkeys(values))
        )
        name = escaped(self._target)
        return f'<DataField name="{name}" optype="categorical" dataType="{TYPES[kind]}">{listed}</DataField>'

    def _model(self, guard_note: list[str]) -> list[str]:
        predicate = TRUE
        if self._main and self._outcome:
            rules = self._predicates.rule_set(self._main, self._outcome)
            predicate = self._predicates.answers(self._main, self._outcome, self._valid)
        else:
            rules = rule_set(
                [f'<SimpleRule score="true">{self._predicates.of_formula(self._valid)}</SimpleRule>'], "false"
            )
        fields = [f'<MiningField name="{escaped(each.name)}"/>' for each in self._inputs]
        schema = element(
            "MiningSchema", [*fields, f'<MiningField name="{escaped(self._target)}" usageType="target"/>']
        )
        output = element("Output", list(map(self._output, self._others))) if self._others else []
        opening = 'RuleSetModel functionName="classification"'
        if predicate == TRUE:
            return element(opening, [*schema, *output, *rules])
        # A RuleSetModel cannot answer null, but a segment that does not apply does.
        segment = element("Segment", [predicate, *element(opening, [*schema, *rules])])
        segments = element('Segmentation multipleModelMethod="selectFirst"', segment)
        return element(
            'MiningModel functionName="classification"', [*guard_note, *schema, *output, *segments]
        )

    def _output(self, attribute: Attribute) -> str:
        syntax = self._syntax
        name = syntax.fresh(f"{attribute.name}_result") if attribute in self._inputs else attribute.name
        kind = Kind.TEXT if attribute.is_list else attribute.kind or Kind.TEXT
        value = self._conditions.slots[attribute.slot].value
        if kind is Kind.DATE:
            # JPMML cannot hand a date to Python.
            arithmetic, kind = self._conditions.arithmetic, Kind.TEXT
            value = arithmetic.to_date(arithmetic.to_days(value), kind)
        value = syntax.choose(self._valid, value, None)
        return f'<OutputField name="{escaped(name)}" {typed(kind)} feature="transformedValue">{value}</OutputField>'

    def _transformations(self, body: list[str]) -> list[str]:
        """The derived fields and functions that the model comes to read."""
        needed = set(_REFERENCE.findall("".join(body)))
        fields, functions = [], []
        for name, (formula, kind) in reversed(self._syntax.definitions.items()):
            if name in needed:
                needed.update(_REFERENCE.findall(formula))
                fields.append(f'<DerivedField name="{name}" {typed(kind)}>{formula}</DerivedField>')
        for name, (parameters, formula, kind) in reversed(self._syntax.functions.items()):
            if name in needed:
                needed.update(_REFERENCE.findall(formula))
                taken = typed({"_to_days": Kind.DATE, "_fold": Kind.TEXT}.get(name, Kind.NUMBER))
                declared = "".join(f'<ParameterField name="{each}" {taken}/>' for each in parameters)
                functions.append(
                    f'<DefineFunction name="{name}" {typed(kind)}>{declared}{formula}</DefineFunction>'
                )
        lines = [*reversed(functions), *reversed(fields)]
        return element("TransformationDictionary", lines) if lines else []


def _input_field(attribute: Attribute) -> str:
    kind = attribute.kind or Kind.TEXT
    blank = '<Value value="" property="missing"/>' * (kind is Kind.TEXT)
    return f'<DataField name="{escaped(attribute.name)}" {typed(kind)}>{blank}</DataField>'
