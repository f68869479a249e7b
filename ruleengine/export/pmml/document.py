"""A ruleset as a RuleSetModel for one attribute, with derived fields for whatever else it needs."""

from __future__ import annotations

from dataclasses import replace

from ruleengine.core import nodes
from ruleengine.core.lowering import Core
from ruleengine.core.steps import SettledStep
from ruleengine.export.faults import Inexpressible, lowered, refuse_copies_of_open_kind
from ruleengine.export.markup import Lines, content, document, element, escaped, indented
from ruleengine.export.patterns import probabilities_in
from ruleengine.export.pmml.expressions import Expressions, PmmlTranslation, spelled, typed
from ruleengine.export.pmml.rule_set import Predicates, fits_a_rule_set, rule_set
from ruleengine.language import ast
from ruleengine.language.messages import msg
from ruleengine.language.values import Kind
from ruleengine.plan.build import plan_of


def to_pmml(rules: ast.RuleSet, *, probabilities: bool = False) -> str:
    """The rules as a PMML 4.4 document.

    Args:
        rules: The ruleset.
        probabilities: Whether to add the probability of each class.

    Example:
        >>> from ruleengine import parse
        >>> from ruleengine.export.pmml import to_pmml
        >>> "<PMML" in to_pmml(parse("IF age < 25 THEN risk IS high DEFAULT risk IS low"))
        True
    """
    if any(rule.because for rule in rules.rules):
        # The document carries a copy of the rules. Their reasons decide nothing, and may not be meant for its readers.
        rules = replace(rules, rules=tuple(replace(rule, because=None) for rule in rules.rules))
    plan = plan_of(rules)
    refuse_copies_of_open_kind(plan, "PMML")
    with lowered(plan, "PMML", {each.slot for each in plan.accepted if each.is_checked}) as core:
        return document(_Document(core, probabilities).lines())


class _Document:
    def __init__(self, core: Core, probabilities: bool) -> None:
        self._core, plan = core, core.plan
        for each in plan.attributes:
            if each.items or each.kind in (Kind.TIME, Kind.DATETIME):
                what = msg("a list of items or a table") if each.items else msg("a time")
                raise Inexpressible(
                    msg("uses {attribute}, {what}", attribute=each.name, what=what),
                    each,
                    msg("dmn, sql or python"),
                )
        self._syntax = syntax = Expressions()
        syntax.taken.update(each.name for each in plan.attributes)
        self._inputs = [each for each in plan.accepted if not each.is_checked]
        self._formulas = PmmlTranslation(
            core, syntax, {each: syntax.field(each.name) for each in self._inputs}
        )
        self._outputs = {
            syntax.fresh(f"{each.name}_result") if each in self._inputs else each.name: core.cells[
                each.slot
            ].value
            for each in plan.concluded
        } | ({name: each.value for name, each in probabilities_in(core).items()} if probabilities else {})
        self._invalid = self._formulas.translate(list(self._outputs.values()))
        steps = (each for each in reversed(core.steps) if isinstance(each, SettledStep))
        self._main = next(
            (each for each in steps if fits_a_rule_set(each) and each.step.attribute not in self._inputs),
            None,
        )
        self._target = self._main.step.attribute.name if self._main else syntax.fresh("valid")

    def lines(self) -> Lines:
        body, fields = self._model(), []
        for each in self._inputs:
            blank = '<Value value="" property="missing"/>' * (each.kind is Kind.TEXT)
            fields.append(
                f'<DataField name="{escaped(each.name)}" {typed(each.kind or Kind.TEXT)}>{blank}</DataField>'
            )
        kind = (self._main and self._main.step.attribute.kind) or Kind.BOOLEAN
        scores = (each.value for each in self._main.contenders) if self._main else ()
        values = (
            (False, True)
            if kind is Kind.BOOLEAN
            else dict.fromkeys(each.value for each in scores if isinstance(each, nodes.Constant))
        )
        listed = "".join(f'<Value value="{spelled(value, kind)}"/>' for value in values)
        types = typed(kind).replace("continuous", "categorical")
        fields.append(f'<DataField name="{escaped(self._target)}" {types}>{listed}</DataField>')
        functions, derived = [], []
        for name, (formula, kind, is_list, parameters) in self._syntax.needed(indented(body)).items():
            opening = f'name="{name}" {typed(Kind.TEXT if is_list else kind)}'
            if parameters:
                declared = "".join(
                    f'<ParameterField name="{each}" {typed(own)}/>' for each, own in parameters.items()
                )
                functions.append(f"<DefineFunction {opening}>{declared}{formula}</DefineFunction>")
            else:
                derived.append(f"<DerivedField {opening}>{formula}</DerivedField>")
        # `import` reads the rules back from this copy.
        copy = f'<Extension extender="ruleengine" name="sourceRules">{content(str(self._core.plan.rules))}</Extension>'
        header = f'<Header>{copy}<Application name="ruleengine"/></Header>'
        transformations = (
            element("TransformationDictionary", functions + derived) if functions or derived else []
        )
        return element(
            'PMML xmlns="http://www.dmg.org/PMML-4_4" version="4.4"',
            [header, *element("DataDictionary", fields), *transformations, *body],
        )

    def _model(self) -> Lines:
        syntax, main, predicates, guard = self._syntax, self._main, Predicates(self._formulas), None
        if main:
            final = self._outputs.pop(self._target)
            is_flag = final.kind is Kind.BOOLEAN and not main.contest.default
            rules = predicates.rule_set(main, "false" if is_flag else None)
            if final.nullable or self._invalid != syntax.false:
                guard = predicates.of_formula(
                    self._if_valid(self._formulas.value(final)), final.kind, 'operator="isNotMissing"'
                )
        else:
            valid = predicates.of_formula(self._invalid, Kind.BOOLEAN, 'operator="equal" value="false"')
            rules = rule_set([f'<SimpleRule score="true">{valid}</SimpleRule>'], "false")
        fields = [f'<MiningField name="{escaped(each.name)}"/>' for each in self._inputs]
        schema = element(
            "MiningSchema", [*fields, f'<MiningField name="{escaped(self._target)}" usageType="target"/>']
        )
        output = (
            element("Output", [self._output(*each) for each in self._outputs.items()])
            if self._outputs
            else []
        )
        opening = 'RuleSetModel functionName="classification"'
        if guard is None:
            return element(opening, [*schema, *output, *rules])
        # A RuleSetModel cannot answer null, but a segment that does not apply does.
        segment = element("Segment", [guard, *element(opening, [*schema, *rules])])
        segments = element('Segmentation multipleModelMethod="selectFirst"', segment)
        return element('MiningModel functionName="classification"', [*schema, *output, *segments])

    def _if_valid(self, formula: str) -> str:
        syntax = self._syntax
        return formula if self._invalid == syntax.false else syntax("if", self._invalid, syntax.null, formula)

    def _output(self, name: str, value: nodes.Value) -> str:
        kind = Kind.TEXT if value.is_list or value.kind is Kind.DATE else value.kind or Kind.TEXT
        formula = self._formulas.value(value)
        if value.kind is Kind.DATE and not value.is_list:
            # JPMML cannot hand a date to Python.
            formula = self._formulas.arithmetic.to_date(self._formulas.term(value), kind).text
        opening = f'name="{escaped(name)}" {typed(kind)} feature="transformedValue"'
        return f"<OutputField {opening}>{self._if_valid(formula)}</OutputField>"
