"""Slips that need no proof: likely typos, and declarations that nothing uses."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from ruleengine.check.figures import is_learned
from ruleengine.check.reports import Finding
from ruleengine.engine.keys import is_slip
from ruleengine.language import ast
from ruleengine.language.diagnostics import Place
from ruleengine.language.messages import msg
from ruleengine.language.printer import print_condition
from ruleengine.language.values import fold
from ruleengine.plan.model import Attribute, Given, Plan


@dataclass(frozen=True)
class _Use:
    rule: str | None
    place: Place | None
    # Learners copy names and values from their data, so they make no typos.
    learned: bool


def lints(plan: Plan) -> list[Finding]:
    uses = _Uses(plan)
    return [
        *_values_read_as_inputs(plan, uses),
        *_mistyped_names(plan, uses),
        *_mistyped_values(uses),
        *_unused(plan, uses),
    ]


class _Uses:
    """Where rules and terms name each attribute and each of its values."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._lists = {fold(name.name): items for items in plan.lists for name in items.names}
        declarations = plan.rules.declarations
        named = (each.attribute.name for each in declarations if isinstance(each, ast.AttributeDeclaration))
        self.declared = set(map(plan.find, named))
        self.names: dict[Attribute, list[_Use]] = defaultdict(list)
        self.values: dict[Attribute, dict[str, list[_Use]]] = defaultdict(lambda: defaultdict(list))
        self.lone_values: list[tuple[Attribute, _Use, ast.OneOf]] = []
        for name, rule in zip(plan.rules.names, plan.rules.rules, strict=True):
            self._note(rule, name, learned=is_learned(rule))
        for declaration in declarations:
            if isinstance(declaration, ast.TermDeclaration):
                self._note(declaration, None, learned=False)

    def _note(self, statement: ast.Node, rule: str | None, *, learned: bool) -> None:
        for node in ast.walk(statement):
            if isinstance(node, ast.Attribute):
                self.names[self.attribute(node)].append(_Use(rule, node.place, learned))
            elif isinstance(node, ast.Or):
                self._note_lone_values(node, rule)
            elif isinstance(node, (ast.Compare, ast.OneOf, ast.Conclusion)):
                subject, *others = ast.children(node)
                for value in others if isinstance(subject, ast.Attribute) else ():
                    if isinstance(value, ast.Text) and isinstance(subject, ast.Attribute):
                        self.values[self.attribute(subject)][fold(value.value)].append(
                            _Use(rule, value.place, learned)
                        )

    def attribute(self, node: ast.Attribute) -> Attribute:
        """An item by itself stands for its list, and an attribute under a second name for that under the first."""
        plan, (first, dot, rest) = self._plan, node.name.partition(".")
        if items := self._lists.get(fold(first)):
            return plan.find(f"{items.names[0].name}{dot}{rest}") or items.attribute
        # A function's parameter is no attribute.
        return next(map(plan.by_name.__getitem__, plan.names.matches(node.name)), None) or Attribute(
            node.name, -1
        )

    def _note_lone_values(self, choice: ast.Or, rule: str | None) -> None:
        """In `provincia es Madrid O Barcelona`, Barcelona is read as a boolean input."""
        test = None
        for operand in choice.operands:
            parts = operand.operands if isinstance(operand, ast.And) else (operand,)
            if test and isinstance(lone := parts[0], ast.Attribute):
                meant = replace(test, values=(*test.values, ast.Text(lone.name)))
                self.lone_values.append((self.attribute(lone), _Use(rule, lone.place, False), meant))
            match parts[-1]:
                case ast.Compare(ast.Attribute() as subject, operator, ast.Text() as value):
                    test = ast.OneOf(subject, (value,), operator in ("!=", "is not"))
                case last if last is not operand or not isinstance(last, ast.Attribute):
                    test = None


def _values_read_as_inputs(plan: Plan, uses: _Uses) -> Iterator[Finding]:
    suspicious = Counter(attribute for attribute, _, _ in uses.lone_values)
    for attribute, use, meant in uses.lone_values:
        assert isinstance(meant.subject, ast.Attribute)
        subject = uses.attribute(meant.subject)
        is_value = bool(subject.vocabulary.matches(attribute.name))
        may_be_one = not subject.closed and suspicious[attribute] == len(uses.names[attribute])
        if attribute.given is Given.INPUT and attribute not in uses.declared and (is_value or may_be_one):
            hint = msg(
                "write {meant}, or declare the input", meant=print_condition(meant, plan.rules.language)
            )
            message = msg(
                "{attribute} is read as a true-or-false input, not as a value of {subject}",
                attribute=attribute.name,
                subject=subject.name,
            )
            yield _typo(message, use, attribute, hint)


def _typo(message: str, use: _Use, attribute: Attribute, hint: str) -> Finding:
    rules, places = (use.rule,) if use.rule else (), (use.place,) if use.place else ()
    return Finding("typo", message, rules, places, attribute.name, hint=hint)


def _slips(suspects: Iterable[str], words: Mapping[str, int]) -> Iterator[tuple[str, str]]:
    """Each likely typo, with the better-attested word that it is one edit from. In a tie the later is the typo."""
    rank = {word: (count, -position) for position, (word, count) in enumerate(words.items())}
    # Words that are one edit apart become equal once each loses at most one letter.
    by_remnant: dict[str, list[str]] = defaultdict(list)
    for word in words:
        for remnant in _remnants(word):
            by_remnant[remnant].append(word)
    letters = {word: re.sub(r"\d", "", word) for word in words}
    for suspect in suspects if len(set(letters.values())) > 1 else ():
        sharing = (word for remnant in _remnants(suspect) for word in by_remnant[remnant])
        near = (word for word in sharing if letters[word] != letters[suspect])
        better = [w for w in near if rank[w] > rank[suspect] and w[0] == suspect[0] and is_slip(w, suspect)]
        if better:
            yield suspect, max(better, key=rank.__getitem__)


def _remnants(word: str) -> list[str]:
    return [word[:at] + word[at + 1 :] for at in range(len(word) + 1)] if 0 < len(word) < 80 else []


def _is_suspect(uses: list[_Use]) -> bool:
    return len({use.rule for use in uses}) == 1 and not uses[0].learned


def _mistyped_names(plan: Plan, uses: _Uses) -> Iterator[Finding]:
    by_key = {fold(attribute.name): attribute for attribute in plan.attributes}
    counts = {key: len(uses.names[one]) + 1000 * (one in uses.declared) for key, one in by_key.items()}
    suspects = [
        key
        for key, one in by_key.items()
        if one not in uses.declared
        and not one.items
        and (not one.owner or one.owner.is_given)
        and _is_suspect(uses.names[one])
    ]
    for suspect, meant in _slips(() if plan.basket else suspects, counts):
        one, other = by_key[suspect], by_key[meant]
        # A name that one rule concludes and another reads is used twice, so a lone reader has mistyped it.
        if counts[suspect] == counts[meant] and other.given is Given.INPUT and one.given is not Given.INPUT:
            one, other = other, one
        hint = msg("did you mean {other}? If not, declare {name}", other=other.name, name=one.name)
        yield _typo(msg("{name} is named only here", name=one.name), uses.names[one][0], one, hint)


def _mistyped_values(uses: _Uses) -> Iterator[Finding]:
    for attribute, words in uses.values.items():
        listed = {fold(value): 1000 for value in attribute.listed if isinstance(value, str)}
        counts = Counter({word: len(own) for word, own in words.items()}) + Counter(listed)
        suspects = [word for word, own in words.items() if word not in listed and _is_suspect(own)]
        for suspect, meant in _slips(suspects, counts):
            word, other = attribute.vocabulary.spell(suspect), attribute.vocabulary.spell(meant)
            hint = msg(
                "did you mean {other}? If not, declare the values of {attribute}",
                other=other,
                attribute=attribute.name,
            )
            yield _typo(
                msg("{word} is a value of {attribute} only here", word=word, attribute=attribute.name),
                words[suspect][0],
                attribute,
                hint,
            )


def _unused(plan: Plan, uses: _Uses) -> Iterator[Finding]:
    # A file of declarations alone is there to be included, and each ruleset uses a part of it.
    files = {rule.place.file for rule in plan.rules.rules if rule.place}
    words = {word for own in uses.values.values() for word in own}
    for declaration in plan.rules.declarations if plan.rules.rules else ():
        if not (files and declaration.place and declaration.place.file not in files):
            for message, place, name in _unused_in(declaration, plan, uses, words):
                yield Finding(
                    "unused",
                    message,
                    (),
                    (place,) if place else (),
                    name,
                    hint=msg("remove it, or correct the name"),
                )


def _unused_in(
    declaration: ast.Declaration, plan: Plan, uses: _Uses, words: set[str]
) -> Iterator[tuple[str, Place | None, str | None]]:
    if isinstance(declaration, ast.TermDeclaration):
        read = {plan.find(node.name) for node in ast.walk(declaration) if isinstance(node, ast.Attribute)}
        own = {node.place for node in ast.walk(declaration) if node.place}
        key = fold(declaration.name)
        if not any(
            use.rule or use.place not in own for one in read if one for use in uses.values[one].get(key, ())
        ):
            yield (
                msg("no rule uses the term {term}", term=declaration.name),
                declaration.place,
                None,
            )
    elif isinstance(declaration, ast.QuestionDeclaration):
        asked = declaration.attribute
        if plan.find(asked.name) not in plan.inputs:
            yield (
                msg("{asked} has a question, but it is no input of the rules", asked=asked.name),
                asked.place,
                None,
            )
    elif isinstance(declaration, ast.HierarchyDeclaration):
        trees = (each for each in plan.rules.declarations if isinstance(each, ast.HierarchyDeclaration))
        key = fold(declaration.parent)
        if key not in words and not any(key in map(fold, tree.children) for tree in trees):
            yield msg("no rule uses the group {parent}", parent=declaration.parent), declaration.place, None
    elif not isinstance(declaration, (ast.RangeDistance, ast.TableDistance)):
        for node in ast.children(declaration):
            if isinstance(node, ast.Attribute) and (attribute := plan.find(node.name)):
                concluded = attribute.given is not Given.INPUT
                if isinstance(declaration, ast.StrategyDeclaration) and not (concluded or attribute.is_list):
                    yield (
                        msg("{attribute} has a strategy, but no rule concludes it", attribute=attribute.name),
                        node.place,
                        attribute.name,
                    )
                elif not (concluded or attribute.read or attribute.required or uses.names[attribute]):
                    yield (
                        msg("{attribute} is declared, but no rule uses it", attribute=attribute.name),
                        node.place,
                        attribute.name,
                    )
    elif not any(step.strategy is ast.Strategy.NEAREST for step in plan.steps):
        yield (
            msg("no strategy uses the distance of {attribute}", attribute=declaration.attribute.name),
            declaration.place,
            None,
        )
