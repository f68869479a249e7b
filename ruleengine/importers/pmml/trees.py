"""A PMML tree as conditions that exclude each other, each with the node that answers."""

from __future__ import annotations

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from ruleengine.importers.conditions import Test, both, either, listed_values, tightened
from ruleengine.importers.pmml.elements import unsupported
from ruleengine.importers.pmml.fields import Fields
from ruleengine.importers.pmml.predicates import Truth, predicate_of
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg

MOST_DEPTH = 500
MOST_BRANCHES = 2_000


def answers(model: Element, fields: Fields) -> Iterator[tuple[Test, Element]]:
    on_missing = model.get("missingValueStrategy", "none")
    falls_back = model.get("noTrueChildStrategy") == "returnLastPrediction"
    root = model.find("Node")
    if root is None:
        raise RuleError(msg("the tree has no Node"))
    waiting: list[tuple[Test, Element, int, bool]] = [(predicate_of(root, fields).true, root, 0, False)]
    while waiting:
        path, node, depth, stops = waiting.pop()
        children = [] if stops else node.findall("Node")
        if path is False:
            continue
        if not children:
            if any(child.tag in ("Regression", "DecisionTree") for child in node):
                raise unsupported(msg("a model inside a node"))
            if (test := tightened(path)) is not False:
                yield test, node
            continue
        if depth == MOST_DEPTH or len(children) > MOST_BRANCHES:
            raise RuleError(
                msg(
                    "the tree passes the limit of {most_depth} levels, or of {most_branches:,} "
                    "branches at a node",
                    most_depth=MOST_DEPTH,
                    most_branches=MOST_BRANCHES,
                )
            )
        entries, none, unknown = _split(
            [predicate_of(child, fields) for child in children], on_missing == "none"
        )
        if on_missing == "defaultChild":
            ids = [child.get("id", "") for child in children]
            if node.get("defaultChild") in ids:
                place = ids.index(node.attrib["defaultChild"])
                entries[place] = either(entries[place], unknown)
        stays = either(falls_back and none, on_missing == "lastPrediction" and unknown)
        waiting.append((both(path, stays), node, depth, True))
        waiting += [
            (both(path, entry), child, depth + 1, False)
            for entry, child in zip(entries[::-1], children[::-1], strict=True)
        ]


def _split(truths: list[Truth], unknown_is_false: bool) -> tuple[list[Test], Test, Test]:
    """When each child is entered, when none is, and when the choice stops at an unknown predicate."""
    entries: list[Test] = []
    passed: list[Test] = []
    unknowns: list[Test] = []
    for place, truth in enumerate(truths):
        needed = []
        for earlier, skipped in zip(truths, passed, strict=False):
            if not _unknown_together(earlier, truth):
                needed.append(skipped)
            elif not _disjoint(earlier.true, truth.true):
                needed.append(earlier.false)
        entries.append(both(*needed, truth.true))
        if not unknown_is_false and not (place and _unknown_together(truths[0], truth)):
            unknowns.append(both(*passed, truth.unknown))
        passed.append(truth.untrue if unknown_is_false else truth.false)
    none = both(*passed)
    if all(_unknown_together(truths[0], truth) for truth in truths):
        covered = len(truths) > 1 and truths[0].false == truths[1].true
        none = either(
            not covered and both(*(truth.false for truth in truths)), unknown_is_false and truths[0].unknown
        )
    return entries, none, either(*unknowns)


def _unknown_together(first: Truth, second: Truth) -> bool:
    """As are two tests of one field, or two lists of surrogates on the same fields."""
    return not isinstance(first.unknown, bool) and first.unknown == second.unknown


def _disjoint(first: Test, second: Test) -> bool:
    these, those = ({each.value for each in listed_values(test)} for test in (first, second))
    return bool(these and those) and these.isdisjoint(those)
