"""A PMML rule set or tree as rules."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from xml.etree.ElementTree import Element

from ruleengine.importers.assembly import assemble
from ruleengine.importers.conditions import Test, both
from ruleengine.importers.pmml import trees
from ruleengine.importers.pmml.elements import number, required, unsupported
from ruleengine.importers.pmml.fields import Field, Fields
from ruleengine.importers.pmml.predicates import predicate_of
from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError, on_one_line
from ruleengine.language.messages import msg
from ruleengine.language.values import Kind, fold

MOST_TESTS_IN_ALL = 1_000_000
_NOT_MODELS = ("Header", "MiningBuildTask", "DataDictionary", "TransformationDictionary", "Extension")


def read_pmml(root: Element, name: str, on_note: Callable[[str], object]) -> ast.RuleSet:
    try:
        statements = _Model(root, on_note).statements()
    except RuleError as error:
        fault = error.diagnostics[0]
        message = on_one_line(fault.message)
        raise RuleError(message, place=name, hint=fault.hint) from None
    return assemble(enumerate(statements, 1), msg("rules from {source}", source=name), "es")


def _unwrapped(model: Element) -> Element:
    """The rule set inside a wrapper that only makes its answer null where the rules would have none."""
    segmentation = model.find("Segmentation[@multipleModelMethod='selectFirst']")
    inner = model.find("Segmentation/Segment/RuleSetModel")
    if segmentation is None or inner is None or (len(model), len(segmentation)) != (2, 1):
        return model
    guard = segmentation[0][0]
    rules = inner.findall("RuleSet/SimpleRule")
    guards = list(guard) if len(rules) > 1 and guard.get("booleanOperator") == "or" else [guard]
    bare = inner.find("RuleSet[@defaultScore]") is None and inner.find("RuleSet/CompoundRule") is None
    same = _shapes([model[0], *guards]) == _shapes([inner[0], *(part for rule in rules for part in rule)])
    return inner if bare and same else model


def _shapes(elements: list[Element]) -> list[object]:
    return [
        (each.tag, each.attrib, len(each), (each.text or "").strip())
        for top in elements
        for each in top.iter()
    ]


class _Model:
    def __init__(self, document: Element, on_note: Callable[[str], object]) -> None:
        models = [_unwrapped(child) for child in document if child.tag not in _NOT_MODELS]
        if len(models) != 1 or models[0].tag not in ("RuleSetModel", "TreeModel"):
            held = ", ".join(model.tag for model in models[:5]) or msg("no model")
            hint = msg(
                "give one RuleSetModel or TreeModel; for rules that this program exported, use their "
                "rule file"
            )
            raise RuleError(msg("it holds {held}, which cannot be written as rules", held=held), hint=hint)
        self._model, self._note = models[0], on_note
        self._fields = Fields(document, self._model)
        targets = [
            name
            for name, each in self._fields.mining.items()
            if each.get("usageType") in ("target", "predicted")
        ]
        if len(targets) > 1:
            raise unsupported(msg("a second target"))
        for target in self._model.iterfind("Targets/Target"):
            scale = number(target.get("rescaleFactor", "1")), number(target.get("rescaleConstant", "0"))
            if scale != (1, 0) or {"min", "max", "castInteger"} & set(target.attrib):
                raise unsupported(msg("a rescaled target"))
        kind = Kind.NUMBER if self._model.get("functionName") == "regression" else Kind.TEXT
        self._target = self._fields.find(targets[0]) if targets else Field("resultado", kind)
        self._declarations: list[ast.Declaration] = []
        self._optional = True
        self._tests = 0

    def statements(self) -> list[ast.Rule | ast.Declaration]:
        rules = list(self._tree() if self._model.tag == "TreeModel" else self._rule_set())
        if len({fold(rule.name or f"R{place}") for place, rule in enumerate(rules, 1)}) < len(rules):
            rules = [replace(rule, name=None) for rule in rules]
        for output in self._model.iterfind("Output/OutputField"):
            if output.get("feature") in ("transformedValue", "decision"):
                self._note(
                    msg(
                        "the output field {output} is left out; the rules give only {target}",
                        output=repr(output.get("name")),
                        target=repr(self._target.name),
                    )
                )
        optional = [ast.RoleDeclaration(ast.Role.OPTIONAL)] * self._optional
        return [*self._declarations, *optional, *self._fields.declarations(self._target), *rules]

    def _rule(self, test: Test, score: str, name: str | None = None, **figures: float) -> ast.Rule:
        value = self._target.value(score)
        conclusion = ast.Conclusion(
            ast.Attribute(self._target.name), value, "is" if isinstance(value, ast.Text) else "="
        )
        condition = None if isinstance(test, bool) else test
        self._tests += len(test.operands) if isinstance(test, ast.And | ast.Or) else 1
        if self._tests > MOST_TESTS_IN_ALL:
            raise RuleError(
                msg(
                    "its rules come to more than the limit of {most_tests:,} tests",
                    most_tests=MOST_TESTS_IN_ALL,
                )
            )
        name = name if name and fold(name) else None
        return ast.Rule(
            condition, (conclusion,), name, default=condition is None, figures=tuple(figures.items())
        )

    def _tree(self) -> Iterator[ast.Rule]:
        if self._model.get("missingValueStrategy") in ("weightedConfidence", "aggregateNodes"):
            self._note(
                msg(
                    "the tree blends its branches where a value is missing; the rules leave such rows "
                    "undecided"
                )
            )
            self._optional = False
        for test, node in trees.answers(self._model, self._fields):
            counts = {
                required(each, "value"): number(required(each, "recordCount"))
                for each in node.iterfind("ScoreDistribution")
            }
            score = node.get("score", max(counts, key=counts.__getitem__, default=None))
            if score is not None:
                total = sum(counts.values())
                figures = (
                    {"confidence": round(counts[score] / total, 4)} if total > 0 and score in counts else {}
                )
                yield self._rule(test, score, None, **figures)

    def _rule_set(self) -> Iterator[ast.Rule]:
        rule_set = self._model.find("RuleSet")
        method = self._model.find("RuleSet/RuleSelectionMethod")
        if rule_set is None or method is None:
            raise RuleError(msg("the model has no RuleSet with a RuleSelectionMethod"))
        criterion = required(method, "criterion")
        if criterion not in ("firstHit", "weightedMax", "weightedSum"):
            raise RuleError(msg("there is no rule selection method {criterion}", criterion=criterion))
        simple = list(self._simple_rules(rule_set))
        voting = criterion == "weightedSum"
        if criterion == "weightedMax":
            simple.sort(key=lambda each: -number(each[1].get("weight", "1")))
        if voting:
            self._declarations.append(ast.StrategyDeclaration(ast.Strategy.VOTE))
            self._note(
                msg(
                    "a tied vote goes to the value whose rule comes first; a PMML evaluator may choose "
                    "another"
                )
            )
        for test, element in simple:
            figures = {
                name: number(element.attrib[name])
                for name in ("confidence", "weight")
                if name in element.attrib
            }
            figures = {"weight": 1.0, **figures} if voting else figures
            rule = self._rule(test, required(element, "score"), element.get("id"), **figures)
            yield replace(rule, default=False) if voting else rule
            if test is True and not voting:
                return
        if "defaultScore" in rule_set.attrib and not any(test is True for test, _ in simple):
            confidence = number(rule_set.get("defaultConfidence", "1"))
            yield self._rule(
                True,
                rule_set.attrib["defaultScore"],
                None,
                **({} if confidence == 1 else {"confidence": confidence}),
            )

    def _simple_rules(self, rule_set: Element) -> Iterator[tuple[Test, Element]]:
        waiting: list[tuple[Test, Element, int]] = [(True, child, 0) for child in reversed(rule_set)]
        while waiting:
            outer, element, depth = waiting.pop()
            if element.tag not in ("SimpleRule", "CompoundRule"):
                continue
            if depth > trees.MOST_DEPTH:
                raise RuleError(
                    msg(
                        "rules are nested more than the limit of {most_depth} deep",
                        most_depth=trees.MOST_DEPTH,
                    )
                )
            test = both(outer, predicate_of(element, self._fields).true)
            if element.tag == "CompoundRule":
                waiting += [(test, child, depth + 1) for child in reversed(element)]
            elif test is not False:
                yield test, element
