"""Says in the author's words why the grammar stopped, and finds where to go on."""

from __future__ import annotations

import re
import unicodedata
from operator import methodcaller

from ruleengine.language import automaton
from ruleengine.language.diagnostics import Diagnostic, Place, did_you_mean
from ruleengine.language.functions import FUNCTIONS
from ruleengine.language.habits import phrasing_hint, quoting_hint
from ruleengine.language.keywords import GROUPS, SPANISH, SPELLINGS, spell, spell_function
from ruleengine.language.lexer import END, QUOTES, STRAY, Tokens, readings
from ruleengine.language.messages import changed, join_messages, msg
from ruleengine.language.values import Language, fold

_STATEMENTS = {
    *("IF", "ALWAYS", "BY", "DEFAULT", "RULE", "INCLUDE", "STRATEGY", "ATTRIBUTE", "ROLE"),
    *("TERM", "HIERARCHY", "BASKET", "DISTANCE", "EACH", "TABLE", "FUNCTION", "QUESTION"),
}
_SIGNS = {"CLOSE": "`)`", "COLON": "`:`", "OPEN": "`(`", "COMMA": "`,`", "EQUALS": "`=`"}
_OTHERWISE = msg("write what holds otherwise as a rule of its own, after {{DEFAULT}}")
_STRAY_HINTS = {
    "&": msg("write {form}", form="AND"),
    "|": msg("write OR between tests; a table's row starts and ends with |"),
    "!": msg("write != for a difference, or {{NO}} before a condition"),
    "%": msg("a percentage is written 15%, and a remainder {{REMAINDER}}(a, b)"),
    ";": msg("rules need no mark between them; join conclusions with AND, and values with commas"),
    "{": msg('lists and groups go in parentheses, and built text reads {{TEXT_KIND}}("… {{{{name}}}} …")'),
    "$": msg("write the amount alone, with no currency"),
    "€": msg("write the amount alone, with no currency"),
    "\0": msg("this may not be a text file; save it as UTF-8"),
}


def diagnose(tokens: Tokens, opening: int, stuck: int, english: bool) -> tuple[Diagnostic, int | None]:
    """The fault at the token `stuck` of the statement that starts at `opening`, and the next statement."""
    first_word = fold(tokens.texts[opening])
    if automaton.starts_statement(tokens, opening, 1):
        english = first_word not in SPANISH
    resume = _next_statement(tokens, opening, stuck)
    # The next rule's first word may have been taken for the value that this one lacks.
    if resume is not None and resume < stuck:
        stuck = resume
    elif stuck > opening and _is_then_as_name(tokens, opening, stuck - 1):
        stuck -= 1
    elif tokens.kinds[stuck - 1] == "COMMA" and automaton.trace(tokens, opening, stuck)[1] == {"THEN"}:
        stuck -= 1  # Only ENTONCES may follow this comma, which more likely joins two tests.
    mistake = _Mistake(tokens, opening, stuck, "en" if english else "es")
    return mistake.diagnostic(cut_short=stuck == resume or tokens.kinds[stuck] == END), resume


def _is_then_as_name(tokens: Tokens, opening: int, token: int) -> bool:
    if fold(tokens.texts[token]) not in map(fold, SPELLINGS["THEN"]):
        return False
    return "WORD" in automaton.trace(tokens, opening, token)[1]


def _next_statement(tokens: Tokens, opening: int, stuck: int) -> int | None:
    for position in range(max(opening + 1, stuck - 2), len(tokens.kinds)):
        if tokens.kinds[position] == END:
            break
        if tokens.opens_line(position) and automaton.starts_statement(
            tokens, position, max(2, stuck - position + 1)
        ):
            return position
    return None


class _Mistake:
    def __init__(self, tokens: Tokens, opening: int, stuck: int, language: Language) -> None:
        self.tokens, self.opening, self.stuck, self.language = tokens, opening, stuck, language
        self.read, self.expected = automaton.trace(tokens, opening, stuck)
        self.found = tokens.texts[stuck]
        self.found_as = set(readings(tokens.kinds[stuck]))
        self.previous = tokens.texts[stuck - 1] if self.read else ""
        self.previous_as = self.read[-1] if self.read else None

    def diagnostic(self, cut_short: bool) -> Diagnostic:
        place = self.tokens.place(self.stuck)
        if STRAY in self.found_as:
            return self._stray(place)
        if cut_short and self.read:
            end = self.tokens.ends[self.stuck - 1]
            message = msg(
                "expected {wanted} after {previous}", wanted=self._wanted(), previous=_shown(self.previous)
            )
            place = Place(place.source, end, end + 1)
            return Diagnostic(message, place, self._words(self._shape_hint()), self._unclosed())
        hint = (
            phrasing_hint(self.tokens, self.opening, self.stuck, self.read, self.language)
            or self._slip_hint()
            or self._list_hint()
            or self._words(self._habit_hint() or self._lacking_then_hint())
            or self._quoting_hint()
            or self._words(self._shape_hint())
        )
        message = msg("expected {wanted}, but found {found}", wanted=self._wanted(), found=_shown(self.found))
        return Diagnostic(message, place, hint, self._unclosed())

    def _words(self, template: str | None) -> str | None:
        """A hint with its `{KEYWORDS}` in the file's language."""
        words = {name: spell(name, self.language) for name in SPELLINGS}
        words |= {name.upper(): spell_function(name, self.language) for name in FUNCTIONS}
        return template and changed(template, methodcaller("format_map", words))

    def _stray(self, place: Place) -> Diagnostic:
        sign = self.found[0]
        if sign in QUOTES:
            hint = msg('close it on its line with the same kind of quote; a name like O\'Neill goes in "…"')
            return Diagnostic(msg("this quote is never closed"), place, hint)
        if sign == "[":
            return Diagnostic(msg("this bracket holds no name"), place, msg("write an attribute as [name]"))
        shown = (
            f"`{sign}`" if sign.isprintable() else f"U+{ord(sign):04X} {unicodedata.name(sign, '')}".strip()
        )
        hint = _STRAY_HINTS.get(sign, msg("if it is part of a name or a value, put that in quotes"))
        if sign == ";" and self._unclosed_at():
            hint = msg("separate values with commas")
        return Diagnostic(msg("{shown} has no meaning here", shown=shown), place, self._words(hint))

    def _spellings(self, terminal: str) -> list[str]:
        keywords = GROUPS.get(terminal, [terminal] if terminal in SPELLINGS else [])
        return [spell(keyword, self.language) for keyword in keywords]

    def _unclosed_at(self) -> list[int]:
        opened = []
        for token, terminal in enumerate(self.read, self.opening):
            if terminal in ("OPEN", "NOTE"):
                opened.append(token)
            elif terminal == "CLOSE":
                opened.pop()
        return opened

    def _unclosed(self) -> tuple[tuple[str, Place], ...]:
        opened = self._unclosed_at()
        if not opened or "CLOSE" not in self.expected:
            return ()
        return ((msg("this parenthesis is still open"), self.tokens.place(opened[-1])),)

    def _wanted(self) -> str:
        expected = self.expected
        if "WORD" in expected:
            if "DATE" not in expected:
                return msg("a name")
            return msg("a condition") if "NO" in expected else msg("a value")
        if self.previous_as == "COLON" and "KIND" in expected:
            return msg("a kind or a list of values")
        if END in expected:
            return msg("the next rule or declaration") if self.read else msg("a rule or a declaration")
        for terminal, words in (
            ("STRATEGY_NAME", msg("a strategy")),
            ("STRING", msg("text in quotes")),
            ("NUMBER", msg("a number or a date") if "DATE" in expected else msg("a number")),
            ("ALWAYS", "{IF}, {ALWAYS}" + msg(" or ") + "{DEFAULT}"),
            ("THEN", "{THEN}"),
            ("CLOSE", "`,`" + msg(" or ") + "`)`" if "COMMA" in expected else "`)`"),
            ("AND", "AND"),
            ("ROW", msg("a row such as | a | b |")),
            ("BETWEEN", msg("{{IS}}, {{IN}}, {{BETWEEN}} or another test")),
        ):
            if terminal in expected:
                return self._words(words) or words
        choices = [
            _SIGNS.get(terminal) or "".join(self._spellings(terminal)) for terminal in sorted(expected)
        ]
        return join_messages(msg(" or "), filter(None, choices)) or msg("something else")

    def _slip_hint(self) -> str | None:
        """A keyword that could stand here, and that the word is close to."""
        if "WORD" not in self.found_as or "WORD" in self.expected or len(self.found) > 30:
            return None
        if len(self.found_as) > 1:
            return None
        choices = [
            word
            for terminal in sorted(self.expected - {"NOT", "COMPARISON"})
            for word in self._spellings(terminal)
        ]
        hint = did_you_mean(self.found, choices)
        if hint is None and "STRATEGY_NAME" in self.expected:
            return msg(
                "the strategies are {spellings}", spellings=", ".join(self._spellings("STRATEGY_NAME"))
            )
        if hint is None and self.previous_as == "COLON" and "KIND" in self.expected:
            return msg(
                "the kinds are {spellings}; a list is written (a, b, c)",
                spellings=", ".join(self._spellings("KIND")),
            )
        return hint

    def _list_hint(self) -> str | None:
        if self.previous_as != "IN" or "OPEN" not in self.expected:
            return None
        hints = self._words(msg("a list goes in parentheses: a {{IN}} (b, c)")), self._quoting_hint()
        return join_messages("; ", filter(None, hints))

    def _habit_hint(self) -> str | None:
        """For what people bring from prose, mathematics and other languages."""
        found, previous = self.found_as, self.previous_as
        concluding = END in self.expected and not {"THEN", "ALWAYS", "DEFAULT", "BY"}.isdisjoint(self.read)
        words = " ".join(map(fold, self.tokens.texts[self.stuck : self.stuck + 4])).removeprefix(", ")
        if re.match(r"(?:else|sino|otherwise|si no|en otro caso|en caso contrario)\b", words):
            return _OTHERWISE
        if previous == "EQUALS" and "ORDERING" in found:
            return msg("write >= or <= to compare, and {{THEN}} before a conclusion")
        if previous == "MINUS" and self.found == ">":
            return msg("write {{THEN}} before a conclusion")
        if self.found in ("x", "X") and "STAR" in self.expected and self._precedes_operand():
            return msg("write * to multiply")
        if previous == "STAR" and "STAR" in found:
            return msg("write ^ for a power")
        if (previous in ("SLASH", None) and "SLASH" in found) or (
            found == {"SLASH"} and END in self.expected
        ):
            return msg("a comment starts with #")
        if previous == "IS" and found & {"ORDERING", "EQUALS"}:
            return msg("write the sign alone, without {{IS}}")
        if previous in ("AND", "OR") and found & {"ORDERING", "EQUALS", "DIFFERS"}:
            return msg("name the attribute again in each test, or write a {{BETWEEN}} 1 AND 5")
        if concluding and "OR" in found:
            return msg("a rule concludes all that it lists; join conclusions with AND")
        if concluding and "COMMA" in found:
            return msg("join conclusions with AND")
        if concluding and found & {"ORDERING", "DIFFERS", "NO"}:
            return msg("a conclusion gives a value, as in a = 1, a {{IS}} b, a or {{NO}} a")
        if "ORDERING" in found and "ORDERING" in self.read[-3:]:
            return msg("compare two things at a time: 1 < a AND a < 5, or a {{BETWEEN}} 1 AND 5")
        if "COMMA" in found and self.expected & {"THEN", "OR"}:
            return msg("join tests with AND or OR; for one of several values, write a {{IN}} (b, c)")
        if "CLOSE" in found and "CLOSE" not in self.expected and "WORD" not in self.expected:
            return msg("no parenthesis is open here")
        if "COLON" in self.expected and found & {"KIND", "OPEN", "IF"}:
            return msg("put a colon after the name")
        if "BECAUSE" in self.read[-2:]:
            return msg('it reads: {{BECAUSE}} "the reason"')
        if fold(self.found) in ("que", "than"):
            return msg("compare with signs: <, <=, > or >=")
        return self._structure_hint()

    def _structure_hint(self) -> str | None:
        found, previous = self.found_as, self.previous_as
        following = set(readings(self.tokens.kinds[min(self.stuck + 1, len(self.tokens.kinds) - 1)]))
        if "ROW" in found:
            return (
                msg("write OR between tests")
                if self.found == "||" or not self.tokens.opens_line(self.stuck)
                else msg("rows follow {{TABLE}} name:")
            )
        if "FOR" in found and "EACH" in following:
            return msg(
                "declare the list once, as in {{EACH}} item {{IN}} items; a rule that names item.a is "
                "then for each"
            )
        if "WHERE" in found or ("IF" in found and "WHERE" in self.expected):
            return msg("a filter goes inside its aggregate: {{SUM}}(item.a {{WHERE}} item.b > 0)")
        if "BRACKETED" in found and previous in ("WORD", "PATH") and not self.tokens.space_before(self.stuck):
            return msg("declare {{EACH}} item {{IN}} items, and pick one with {{POSITION}}(item) = 1")
        if "STOP" in found:
            return msg("a full stop only ends a rule; a path such as a.b has no spaces")
        if "CLOSE" in found and self.read[-2:] == ["WORD", "OPEN"]:
            return msg("a function takes arguments; there is no clock, so today's date is an input")
        if previous == "NUMBER" and self.previous.endswith("%") and found & {"NUMBER", "OPEN"}:
            return msg("write * after a percentage, or {{REMAINDER}}(a, b) for a remainder")
        if previous == "NUMBER" and self.previous.endswith("%") and fold(self.found) in ("de", "del", "of"):
            return msg("write * after a percentage: 15% * a")
        if previous == "NEW" or (previous == "WORD" and fold(self.previous) in map(fold, SPELLINGS["NEW"])):
            return msg("a new item reads: {{NEW}} item(a = 1, b = c)")
        if self.read[-2:] == ["IS", "WORD"] and fold(self.previous) == "no" and self.found.isalnum():
            return msg('write no es {found} to deny it, or es "no {found}" for that value', found=self.found)
        if previous == "STANDS":
            return msg("write a {{IS}} b for a value, or a {{IS}} {{UNKNOWN}} for a missing one")
        return None

    def _precedes_operand(self) -> bool:
        """Whether an operand comes next, and not the rest of a test or conclusion about `x`."""
        if self.tokens.opens_line(self.stuck) or self.tokens.kinds[self.stuck + 1] == END:
            return False
        following = set(readings(self.tokens.kinds[self.stuck + 1]))
        return not self.tokens.opens_line(self.stuck + 1) and following in ({"NUMBER"}, {"WORD"}, {"OPEN"})

    def _quoting_hint(self) -> str | None:
        return quoting_hint(self.tokens, self.opening, self.stuck, self.language)

    def _lacking_then_hint(self) -> str | None:
        if self.read[:2] == ["IF", "NO"] and self.opening:
            return None
        return msg("put {{THEN}} before the conclusion") if self._lacks_then() else None

    def _lacks_then(self) -> bool:
        if "THEN" not in self.expected:
            return False
        for kind in self.tokens.kinds[self.stuck : self.stuck + 200]:
            terminals = readings(kind)
            if "THEN" in terminals or not _STATEMENTS.isdisjoint(terminals):
                return "THEN" not in terminals
        return True

    def _shape_hint(self) -> str | None:
        """How the statement in hand is written."""
        if not self.read or END in self.expected:
            return msg("a rule starts with {{IF}}, {{ALWAYS}}, {{DEFAULT}} or {{RULE}}, and a comment with #")
        if self.read[:2] == ["IF", "NO"] and self.opening and self._lacks_then():
            return _OTHERWISE + msg("; or put {{THEN}} before the conclusion")
        if "NEW" in self.read[-2:] or ("NEW" in self.read and self._unclosed_at()):
            return msg("a new item reads: {{NEW}} item(a = 1, b = c)")
        if "WITH" in self.read:
            return msg("figures read: {{WITH}} {{CONFIDENCE}} = 0.9, {{SUPPORT}} = 0.1")
        if "IF" in self.read:
            return msg("a rule reads: {{IF}} a > 1 AND b {{IS}} c {{THEN}} d {{IS}} e")
        return {
            "RULE": msg("a named rule reads: {{RULE}} name {{PRIORITY}} 1: {{IF}} a > 1 {{THEN}} b"),
            "ALWAYS": msg("it reads: {{ALWAYS}} a = b + 1"),
            "BY": msg("it reads: {{DEFAULT}} a {{IS}} b"),
            "DEFAULT": msg("it reads: {{DEFAULT}} a {{IS}} b"),
            "INCLUDE": msg('it reads: {{INCLUDE}} "other.rules"'),
            "STRATEGY": msg("it reads: {{STRATEGY}} {{ORDER}}, or {{STRATEGY}} {{SUM}} {{FOR}} a, b"),
            "ATTRIBUTE": msg(
                "it reads: {{ATTRIBUTE}} a: {{NUMBER_KIND}} {{BETWEEN}} 1 AND 5, or {{ATTRIBUTE}} a: (b, c)"
            ),
            "ROLE": msg("it reads: {{OPTIONAL}} a, b, or {{OPTIONAL}} *"),
            "TERM": msg("it reads: {{TERM}} name: a < 25"),
            "HIERARCHY": msg("it reads: {{HIERARCHY}} parent: (a, b)"),
            "DISTANCE": msg(
                "it reads: {{DISTANCE}} a: {{BETWEEN}} 1 AND 5, or {{DISTANCE}} a: (b: (1, 2), c: (3, 0))"
            ),
            "QUESTION": msg('it reads: {{QUESTION}} a: "How much is a?"'),
            "EACH": msg("it reads: {{EACH}} item {{IN}} items"),
            "TABLE": msg(
                'it reads: {{TABLE}} name {{FROM}} "file.csv", or {{TABLE}} name: with rows such as | '
                "a | b | below"
            ),
            "FUNCTION": msg("it reads: {{FUNCTION}} name(a, b) = a * b"),
        }.get(self.read[0])


def _shown(text: str) -> str:
    return f"`{text if len(text) <= 40 else text[:40] + '…'}`"
