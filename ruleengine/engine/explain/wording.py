"""Values, facts and tests in the words of one language."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from datetime import date, time
from itertools import groupby
from typing import Any

from ruleengine.engine.explain.events import Test, Weighed
from ruleengine.engine.explain.phrases import PHRASES
from ruleengine.language.arithmetic import FLOATS, rounded
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.functions import FUNCTIONS
from ruleengine.language.messages import msg
from ruleengine.language.values import Language, fold, plain_number, written
from ruleengine.plan.operators import OPPOSITE

MOST_VALUES_NAMED = 8
SMALLEST_AMOUNT = 100
ROUNDED = "≈"
_OPPOSITES: dict[str, str] = dict([*OPPOSITE.items(), ("known", "unknown"), ("unknown", "known")])


class Wording:
    def __init__(self, language: Language) -> None:
        if language not in ("es", "en"):
            raise RuleError(msg('explanations are in "es" or "en", not {language}', language=repr(language)))
        self.language = language

    def say(self, phrase: str, *parts: object) -> str:
        return PHRASES[phrase][self.language == "en"].format(*parts)

    def join(self, parts: Iterable[str], word: str = "and") -> str:
        *first, last = list(parts) or [""]
        if not first:
            return last
        link = self.say(word)
        # Spanish changes y and o before their own sound.
        if link == "y" and fold(last).startswith(("i", "hi")) and not fold(last).startswith(("hie", "hia")):
            link = "e"
        elif link == "o" and fold(last).startswith(("o", "ho")):
            link = "u"
        return f"{', '.join(first)} {link} {last}"

    def value(self, value: Any, exact: bool = False) -> str:
        """A long fraction is rounded, and marked so."""
        if isinstance(value, str):
            return value
        if isinstance(value, bool):
            return self.say("true" if value else "false")
        if isinstance(value, float):
            near = _to_cents(value) if abs(value) >= SMALLEST_AMOUNT else float(f"{value:.6g}")
            if exact or near == value:
                return written(plain_number(value), self.language)
            return f"{ROUNDED}{written(plain_number(near), self.language)}"
        if isinstance(value, dict):
            return ", ".join(f"{name} = {self.value(each)}" for name, each in value.items())
        if isinstance(value, list) and len(value) > MOST_VALUES_NAMED:
            return self.some([*map(self.value, value)])
        return self.join(map(self.value, value)) if isinstance(value, list) else str(value)

    def amount(self, value: Any) -> str:
        """A value that stands alone, where a large one is probably money."""
        if isinstance(value, float) and abs(value) >= SMALLEST_AMOUNT and value % 1:
            text = written(value, self.language, 2)
            return text if round(value, 2) == value else f"{ROUNDED}{text}"
        return self.value(value)

    def rule(self, name: str) -> str:
        """Quotes keep a name that is a word or a phrase from running into the sentence."""
        return name if name.removeprefix("R").isdecimal() else self.say("quoted", name)

    def rule_in(self, event: Weighed) -> str:
        """The rule, with the match that the event is about."""
        match = self.match(event.items, event.rows)
        return self.say("rule with", self.rule(event.rule), match) if match else self.rule(event.rule)

    def match(self, items: Sequence[str], rows: Sequence[tuple[str, int]]) -> str:
        return self.join([*items, *(self.say("row", place, table) for table, place in rows)])

    def some(self, texts: Sequence[str], word: str = "and") -> str:
        if len(texts) <= MOST_VALUES_NAMED:
            return self.join(texts, word)
        return f"{', '.join(texts[:MOST_VALUES_NAMED])} {self.say('other rules', len(texts) - MOST_VALUES_NAMED)}"

    def percent(self, share: float) -> str:
        return self.say("percent", self.value(round(100.0 * share, 1)))

    def score(self, score: float) -> str:
        return self.value(float(f"{score:.4g}") if score % 1 else score)

    def fact(self, name: str, value: Any, exact: bool = False) -> str:
        if value is None:
            return self.say("absent", name)
        if isinstance(value, bool):
            return self.say("is true" if value else "is false", name)
        if isinstance(value, list):
            return self.say("includes", name, self.value(value)) if value else self.say("is empty", name)
        return self.say("is", name, self.value(value, exact))

    def facts(self, seen: dict[str, Any]) -> str:
        return self.join(self.fact(name, value) for name, value in seen.items())

    def tests(self, tests: Sequence[Test], demanded: bool = True) -> str:
        """Neighbouring tests of one subject share a clause: `edad es 22 (al menos 18 y menos de 25)`.

        A failed test that nobody `demanded` is told by what holds, so that it does not read as a shortfall.
        """
        if not demanded:
            tests = [self._opposite(test) if test.state == "fails" else test for test in tests]
        grouped = groupby(tests, lambda test: (test.subject, test.state, test.absence, test.term))
        return self.join(dict.fromkeys(self._clause(list(alike)) for _, alike in grouped))

    def _opposite(self, test: Test) -> Test:
        own = test.relation
        relation = _OPPOSITES.get(own) or (own[4:] if own.startswith("not ") else f"not {own}")
        return Test(
            test.subject,
            test.value,
            relation,
            test.wanted,
            "holds",
            test.seen,
            test.against,
            test.absence,
            gap=test.gap,
        )

    def _clause(self, tests: list[Test]) -> str:
        first = tests[0]
        if first.absence == "undefined":
            return self.say("undefined", first.subject if first.value is None else first.against)
        if first.absence:
            lacking = dict.fromkeys(
                name for test in tests for name, value in test.seen.items() if value is None
            )
            return self.join(self.say(first.absence, name) for name in lacking)
        if isinstance(first.value, list):
            return self.join(dict.fromkeys(map(self._list_clause, tests)))
        # Rounding must not carry a value onto its limit.
        is_close = any(are_close(test.value, test.wanted) for test in tests)
        fact = self.fact(first.subject, first.value, is_close)
        asked = self._all_asked(tests)
        if first.term:
            asked = f"{first.term}: {asked}" if asked else first.term
        if not asked:
            return fact
        gaps = [f"; {self.say('gap', self.score(test.gap))}" for test in tests if test.gap]
        return (
            f"{fact} ({asked if first.state == 'holds' else self.say('asks for', asked)}{''.join(gaps[:1])})"
        )

    def _all_asked(self, tests: list[Test]) -> str:
        ways: list[list[str]] = []
        for test in tests:
            if test.alternative or not ways:
                ways.append([])
            ways[-1].append(self._asked(test))
        each = (self.join(dict.fromkeys(filter(None, way))) for way in ways)
        return self.join(dict.fromkeys(filter(None, each)), "or")

    def _list_clause(self, test: Test) -> str:
        if test.relation not in ("in", "not in"):
            fact, asked = self.fact(test.subject, test.value), self._asked(test)
            return f"{fact} ({self.say('asks for', asked)})" if asked and test.state == "fails" else fact
        if (test.relation == "in") == (test.state == "holds"):
            return self.fact(
                test.subject, [value for value in test.value if value in test.wanted] or test.value
            )
        return self.say("does not include", test.subject, self._choices(test.wanted, "or"))

    def _choices(self, values: list[Any], word: str) -> str:
        named = [self.value(value, exact=True) for value in values[:MOST_VALUES_NAMED]]
        return f"{', '.join(named)}, …" if len(values) > MOST_VALUES_NAMED else self.join(named, word)

    def _asked(self, test: Test) -> str:
        """What the test asks for, unless the fact alone says it."""
        if test.relation in ("known", "unknown"):
            return "" if test.state == "holds" or test.value == [] else self.say(test.relation)
        if test.relation in ("in", "not in"):
            met = test.state == "holds" and test.relation == "in"
            if isinstance(test.value, bool) or (met and test.value in test.wanted):
                return ""
            choices = self._choices(test.wanted, "or" if test.relation == "in" else "and")
            return self.say("kind of" if met else test.relation, choices)
        if test.relation == "=" and test.state == "holds" and not test.against:
            return ""
        wanted = self.value(test.wanted, not test.against or are_close(test.value, test.wanted))
        if function := FUNCTIONS.get(test.relation.removeprefix("not ")):
            assert function.wording
            phrase = function.wording[2 * test.relation.startswith("not ") + (self.language == "en")]
            return phrase.format(self.say("quoted", wanted))
        dated = isinstance(test.value, (date, time)) and test.relation[0] in "<>"
        phrase = f"date {test.relation}" if dated else test.relation
        return self.say(phrase, self.say("which is", test.against, wanted) if test.against else wanted)


def _to_cents(value: float) -> float:
    """As rules round. That is slow, and differs from Python's way only beside a half."""
    if abs(value) < 1e9 and abs(value * 100 % 1 - 0.5) > 0.001:
        return round(value * 100) / 100
    return float(rounded(FLOATS, value, 2.0)) if abs(value) < 1e15 else value


def are_close(value: Any, wanted: Any) -> bool:
    limits = wanted if isinstance(wanted, list) else [wanted]
    numbers = [each for each in limits if isinstance(each, (int, float))]
    return isinstance(value, (int, float)) and any(abs(value - each) <= 0.01 for each in numbers)
