"""Which rule of the new version each old one became, and what was edited in it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher

from ruleengine.language import ast
from ruleengine.language.keywords import spell
from ruleengine.language.values import Language, fold

_WEIGHTS = ("weight", "confidence")


@dataclass(frozen=True)
class RulePair:
    """A rule's place in each version. The edits are named, and include those to the declarations that it uses."""

    name: str
    old: int | None
    new: int | None
    # Those that can change whether it fires, and those that can change what it then gives.
    edits: frozenset[str]
    edits_of_value: frozenset[str]


def rule_pairs(old: ast.RuleSet, new: ast.RuleSet, weighed: bool) -> list[RulePair]:
    """With `weighed`, some strategy reads the figures of rules."""
    twin = _twins(old, new)
    old_names, new_names = old.names, new.names
    redefined = _redefined(old, new)
    pairs = []
    for at, rule in enumerate(new.rules):
        name = new_names[at]
        if at not in twin:
            pairs.append(RulePair(name, None, at, frozenset([f"{name} (added)"]), frozenset()))
            continue
        before = old.rules[twin[at]]
        reweighed = weighed and any(
            dict(before.figures).get(n) != dict(rule.figures).get(n) for n in _WEIGHTS
        )
        of_value = {
            *_used(rule.conclusions, redefined),
            *[name] * (before.conclusions != rule.conclusions or reweighed),
        }
        of_test = {*_used((rule.condition,), redefined), *[name] * (_gist(before) != _gist(rule))}
        pairs.append(RulePair(name, twin[at], at, frozenset(of_test | of_value), frozenset(of_value)))
    for at in sorted(set(range(len(old))) - set(twin.values())):
        name = f"{old_names[at]} (removed)"
        pairs.append(RulePair(name, at, None, frozenset([name]), frozenset()))
    return pairs


def _gist(rule: ast.Rule) -> tuple[object, ...]:
    return rule.condition, rule.conclusions, rule.priority, rule.default


def _subject(rule: ast.Rule) -> tuple[object, ...]:
    return rule.default, *(fold(each.attribute.name) for each in rule.conclusions)


def _twins(old: ast.RuleSet, new: ast.RuleSet) -> dict[int, int]:
    """New places to old ones: by name, then by text, then by having the same position and attributes."""
    twin: dict[int, int] = {}
    for key in (lambda rule: rule.name and fold(rule.name), _gist):
        taken, free = set(twin.values()), defaultdict(list)
        for at, rule in enumerate(old.rules):
            if at not in taken and key(rule):
                free[key(rule)].append(at)
        for at, rule in enumerate(new.rules):
            if at not in twin and free.get(key(rule)):
                twin[at] = free[key(rule)].pop(0)
    taken = set(twin.values())
    before = [at if at in taken else _subject(rule) for at, rule in enumerate(old.rules)]
    after = [twin.get(at, _subject(rule)) for at, rule in enumerate(new.rules)]
    for start, new_start, size in SequenceMatcher(None, before, after).get_matching_blocks():
        twin |= {new_start + step: start + step for step in range(size)}
    return twin


def _redefined(old: ast.RuleSet, new: ast.RuleSet) -> dict[str, str]:
    """The terms, groups, functions and tables that differ, by their folded names."""
    differing = [each for each in new.declarations if each not in old.declarations]
    differing += [each for each in old.declarations if each not in new.declarations]
    return dict(label for each in differing for label in _labels(each, new.language))


def _labels(declaration: ast.Declaration, language: Language) -> Iterator[tuple[str, str]]:
    keywords = {
        ast.TermDeclaration: "TERM",
        ast.FunctionDeclaration: "FUNCTION",
        ast.TableDeclaration: "TABLE",
    }
    if isinstance(declaration, ast.HierarchyDeclaration):
        yield fold(declaration.parent), f"{spell('HIERARCHY', language)} {declaration.parent}"
    elif isinstance(declaration, ast.TermDeclaration | ast.FunctionDeclaration | ast.TableDeclaration):
        yield fold(declaration.name), f"{spell(keywords[type(declaration)], language)} {declaration.name}"


def _used(roots: tuple[ast.Node | None, ...], redefined: dict[str, str]) -> Iterator[str]:
    for node in (node for root in roots if root and redefined for node in ast.walk(root)):
        match node:
            case ast.Text(word) | ast.FunctionCall(word) if fold(word) in redefined:
                yield redefined[fold(word)]
            case ast.Attribute(name) if "." in name and fold(name.partition(".")[0]) in redefined:
                yield redefined[fold(name.partition(".")[0])]
