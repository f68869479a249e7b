"""Finds the model in what Weka printed, and writes it as rules."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from ruleengine.data.source import Source
from ruleengine.importers.assembly import assemble
from ruleengine.importers.conditions import both, conclusion, equality, negation, tightened
from ruleengine.importers.weka import models
from ruleengine.importers.weka.models import Leaf, Line, Test
from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.literals import read_number
from ruleengine.language.messages import msg, setting
from ruleengine.language.values import fold

MAX_BYTES = 32 * 2**20
MOST_TESTS = 1_000_000
_TITLES = {
    "JRIP rules:": "JRip",
    "PART decision list": "PART",
    "J48 pruned tree": "J48",
    "J48 unpruned tree": "J48",
    "Prism rules": "Prism",
    "Id3": "Id3",
}
_READERS: dict[str, Callable[[list[Line]], Iterator[Leaf]]] = {
    "JRip": models.jrip,
    "PART": models.part,
    "J48": partial(models.tree, learner="J48"),
    "Id3": partial(models.tree, learner="Id3"),
    "Prism": models.prism,
    "OneR": models.one_r,
}
_MODEL_SECTION = "=== Classifier model"
_ONE_R_END = re.compile(r"\([0-9]+/[0-9]+ instances correct\)")
_TOTAL = re.compile(r"Number of (?:Rules|Leaves)\s*:\s*([0-9]{1,9})")
_END = re.compile(r"Number of (?:Rules|Leaves)\s*:|Size of the tree|Time taken to |=== .* ===$")
_OTHER_LEARNERS = re.compile(
    r"(?:REPTree|RandomTree|Decision Stump|Decision Table:|Logistic model tree|Naive Bayes Classifier|Apriori"
    r"|FURIA rules:|NNGE classifier|RandomForest|M5 (?:un)?pruned .*|ZeroR predicts class value: .*)$"
    r"|(?:AdaBoostM1: Base classifiers|All the base classifiers|Bagging with [0-9]+ iterations)"
)
# A model that was copied without its title.
_UNTITLED = {
    "JRip": re.compile(r"\([^\t]{1,2000}\) => [^=]{1,200}=.{1,200} \([0-9.]+/[0-9.]+\)"),
    "J48": re.compile(r"(?:\| +)+[^|]{1,400} \([0-9.]+(?:/[0-9.]+)?\)"),
}


def _lines(text: str) -> list[Line]:
    lines = enumerate(re.split(r"\r\n?|\n", text.replace("\u00a0", " ")), 1)
    return [(number, line.strip()) for number, line in lines if line.strip() and not line.startswith("```")]


def is_weka_model(start: str) -> bool:
    return any(
        text in _TITLES
        or text.startswith((_MODEL_SECTION, "=== Run information"))
        or _ONE_R_END.fullmatch(text)
        or (number < 5 and _OTHER_LEARNERS.match(text))
        or any(pattern.fullmatch(text) for pattern in _UNTITLED.values())
        for number, text in _lines(start)
    ) or bool(re.match(r"\s*[^\n,;]{1,200}:\s*\n\t[^\n\t]{1,200}\t-> ", start))


def read_weka(source: Source, targets: Sequence[str], on_note: Callable[[str], object]) -> ast.RuleSet:
    try:
        if len(source.start(MAX_BYTES + 1)) > MAX_BYTES:
            raise RuleError(msg("it is larger than the limit of {max_bytes} MB", max_bytes=MAX_BYTES >> 20))
        learner, leaves = _model(_lines(source.text()))
        target = _target(leaves, targets, on_note)
        statements = _Writer(leaves, target).statements(learner)
    except RuleError as error:
        fault = error.diagnostics[0]
        place = (
            msg("{source}, {place}", source=source.name, place=fault.place)
            if str(fault.place).startswith("line ")
            else source.name
        )
        raise RuleError(replace(fault, place=place)) from None
    return assemble(enumerate(statements, 1), msg("rules from {source}", source=source.name), "es")


def _model(lines: list[Line]) -> tuple[str, list[Leaf]]:
    learner, start = _start(lines)
    stop = next(
        (
            at
            for at in range(start, len(lines))
            if _END.match(lines[at][1]) or _ONE_R_END.fullmatch(lines[at][1])
        ),
        len(lines),
    )
    body = [line for line in lines[start:stop] if line[1].strip("=-")]
    if not body:
        raise RuleError(msg("the {learner} model has no rules", learner=learner))
    leaves, size = [], 0
    for leaf in _READERS[learner](body):
        leaves.append(leaf)
        if (size := size + len(leaf.tests) + 1) > MOST_TESTS:
            raise RuleError(
                msg("its rules come to more than the limit of {most_tests:,} tests", most_tests=MOST_TESTS)
            )
    total = _TOTAL.fullmatch(lines[stop][1]) if stop < len(lines) else None
    if total and int(total[1]) != len(leaves):
        message = msg(
            "the model counts {total} rules or leaves, and has {count}", total=total[1], count=len(leaves)
        )
        raise RuleError(
            message,
            place=msg("line {line}", line=lines[stop][0]),
            hint=msg("if you edited it, delete this line"),
        )
    return learner, leaves


def _start(lines: list[Line]) -> tuple[str, int]:
    """The learner, and the index of its model's first line."""
    texts = [text for _, text in lines]
    hint = msg("JRip, PART, J48, Id3, OneR and Prism can be imported, one model to a file")
    titles = [at for at, text in enumerate(texts) if text in _TITLES]
    ends = [at for at, text in enumerate(texts) if _ONE_R_END.fullmatch(text)]
    if len(titles) + len(ends) > 1:
        raise RuleError(msg("it holds several models, as an ensemble or the folds of a test do"), hint=hint)
    if other := next(filter(None, map(_OTHER_LEARNERS.match, texts)), None):
        raise RuleError(msg("this model of Weka's is not supported: {title:.80}", title=other[0]), hint=hint)
    section = next((at + 1 for at, text in enumerate(texts) if text.startswith(_MODEL_SECTION)), 0)
    if titles:
        # A classifier around the model may filter its data or weigh its answers.
        if section and titles[0] != section:
            raise RuleError(
                msg(
                    "the model is inside another of Weka's, {title:.80}",
                    title=repr(texts[min(section, len(texts) - 1)]),
                ),
                hint=hint,
            )
        return _TITLES[texts[titles[0]]], titles[0] + 1
    branch = next((at for at, text in enumerate(texts) if "-> " in text and texts[at - 1].endswith(":")), 0)
    if branch and (not section or branch == section + 1):
        return "OneR", branch - 1
    for learner, pattern in _UNTITLED.items():
        if not section and any(map(pattern.fullmatch, texts)):
            return learner, 0
    found = (
        msg("this model of Weka's is not supported: {title:.80}", title=repr(texts[section]))
        if 0 < section < len(texts)
        else None
    )
    raise RuleError(found or msg("there is no model in what Weka printed"), hint=hint)


def _target(leaves: list[Leaf], targets: Sequence[str], on_note: Callable[[str], object]) -> str:
    named = {leaf.target for leaf in leaves if leaf.target}
    tested = {fold(test.attribute) for leaf in leaves for test in leaf.tests}
    if len(targets) > 1 or len(named) > 1:
        raise RuleError(msg("a model of Weka's has one class"))
    target = next(iter((*targets, *named)), "predicted class" if "class" in tested else "class")
    if fold(target) in tested:
        raise RuleError(
            msg("the model tests {target}, so that cannot be its class", target=target),
            hint=msg("give {target_setting} another name", target_setting=setting("--target")),
        )
    if not targets and not named:
        on_note(
            msg(
                'the model does not name its class, so the rules conclude "{target}"; name it with '
                "{target_setting}",
                target=target,
                target_setting=setting("--target"),
            )
        )
    return target


class _Writer:
    def __init__(self, leaves: list[Leaf], target: str) -> None:
        self._leaves, self._target = leaves, ast.Attribute(target)
        self._values: dict[str, dict[str, None]] = defaultdict(dict)
        self._values[target] = dict.fromkeys(leaf.label for leaf in leaves if leaf.label is not None)
        self._tests = dict.fromkeys(test for leaf in leaves for test in leaf.tests)
        for test in self._tests:
            if test.operator in ("=", "!="):
                self._values[test.attribute][test.value] = None
        self._booleans = {
            name for name, values in self._values.items() if set(map(fold, values)) <= {"true", "false"}
        }

    def statements(self, learner: str) -> list[ast.Rule | ast.Declaration]:
        # JRip takes a test on a missing value as failed. J48 and PART blend their branches, which rules cannot.
        statements: list[ast.Rule | ast.Declaration] = [ast.RoleDeclaration(ast.Role.OPTIONAL)] * (
            learner == "JRip"
        )
        for name, values in self._values.items():
            # To Weka, `hid` and `hId` are two values.
            if len(set(map(fold, values))) < len(values):
                listed = tuple(self._value(name, value) for value in values)
                statements.append(ast.AttributeDeclaration(ast.Attribute(name), values=listed, open=True))
        conditions = {test: self._condition(test) for test in self._tests}
        for leaf in self._leaves:
            test = tightened(both(*map(conditions.__getitem__, leaf.tests)))
            if leaf.label is None:
                continue
            right = round(1 - leaf.wrong / leaf.covered, 4) if leaf.covered > 0 else -1
            statements.append(
                ast.Rule(
                    None if isinstance(test, bool) else test,
                    (conclusion(self._target, self._value(self._target.name, leaf.label)),),
                    default=test is True,
                    figures=(("confidence", right),) * (0 <= right <= 1),
                )
            )
            if test is True:
                break
        return statements

    def _value(self, attribute: str, text: str) -> ast.Value:
        if attribute in self._booleans and attribute != self._target.name:
            return ast.Boolean(fold(text) == "true")
        # The data may have a column of that name, which the model does not show.
        return ast.Text(text, quoted=True)

    def _condition(self, test: Test) -> ast.Condition:
        subject = ast.Attribute(test.attribute)
        operator: Any = test.operator
        if operator in ("?", "not ?"):
            return ast.Unknown(subject, negated=operator != "?")
        if operator[0] in "<>":
            size = read_number(test.value.lstrip("-"))
            return ast.Compare(subject, operator, ast.Number(0.0 - size if test.value[0] == "-" else size))
        same = equality(subject, self._value(test.attribute, test.value))
        return same if operator == "=" else negation(same)
