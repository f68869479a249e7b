"""What one cell of a decision table tests or concludes.

People word their tests, and write numbers and dates as their country does, so those forms are read here. A cell
with a call, a `?` or other code in it goes to the grammar of FEEL. Text that only looks like a test is refused.
"""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from ruleengine.data.dates import day_number_fault
from ruleengine.importers.conditions import any_value, equality, listed_values, negation, within
from ruleengine.importers.feel.syntax import parse_feel
from ruleengine.importers.feel.translation import Feel
from ruleengine.importers.overlap import span_of
from ruleengine.importers.tables.fragments import parse_fragment, split, without_quoted
from ruleengine.importers.tables.literals import Literals, stored_number, unquoted
from ruleengine.importers.tables.model import read_by
from ruleengine.language import ast, table_words
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.literals import quote
from ruleengine.language.messages import msg
from ruleengine.language.values import Language, fold

_ACCENTED = str.maketrans({"a": "[aá]", "e": "[eé]"})


def _words(words: Iterable[str]) -> str:
    ordered = sorted(words, key=len, reverse=True)
    return "|".join(re.escape(word).translate(_ACCENTED) + r"(?!\w)" * word[-1].isalpha() for word in ordered)


_BEFORE = re.compile(rf"(?is)({_words(table_words.BEFORE_A_VALUE)}) ?(.*)")
_AFTER = re.compile(rf"(?is)(.+?) ?({_words(table_words.AFTER_A_VALUE)})")
_CONTAINS = re.compile(rf"(?is)(?:{_words(table_words.CONTAINS)}|({_words(table_words.LACKS)})) (.+)")
_STARTS_OR_ENDS = re.compile(
    r"(?is)(?:(empieza por|comienza por|starts with|begins with)|termina en|ends with) (.+)"
)
_NEGATED = re.compile(r"(?is)(?:not|no|no en|not in) ?\((.+)\)|not (null)")
_LISTED = re.compile(r"(?is)(?:en ?|in ?)?\((.+)\)")
_INTERVAL = re.compile(r"(?i)(?:(?:in|en) ?)?([\[(\]]) ?(.+?) ?(?:\.\.|; ?|, ) ?(.+?) ?([\])\[])")
_RANGE_OPENING = re.compile(r"(?i)(?:entre|between|desde|del|de|from) ")
_RANGE_JOINT = re.compile(r"(?i)\.{2,3}|…|[-–—]| (?:a|al|to|y|and|hasta) ")
_AND = " (?:y|and|&|&&) "
_OR = r"\|\||[;|\n]|, | (?:o|u|or) (?!m[aá]s$|menos$|more$|less$|fewer$|over$|under$|igual\b|equal\b)|(?<![0-9]),|,(?![0-9])"
_LIST = re.compile(r"\[(?:[-0-9.]*|(?>[^\]\"]*?(?:,|\.\.))[^\]]*)\]")
_LONGEST_RANGE = 100

_CALENDAR = (
    "lun(?:es)?|mar(?:tes|zo|ch)?|mi[eé](?:rcoles)?|jue(?:ves)?|vie(?:rnes)?|s[aá]b(?:ado)?|dom(?:ingo)?"
    "|(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?|ene(?:ro)?|jan(?:uary)?|feb(?:rero|ruary)?"
    "|a[bp]r(?:il)?|mayo?|ju[nl](?:io|e|y)?|ago(?:sto)?|aug(?:ust)?|(?:sept?|oct|nov|d[ie]c)(?:i?embre|ember|ubre|ober)?"
)
_CALL = r"[^\W\d]\("
_CODE = re.compile(
    rf'{_CALL}|(?<![\w?$])[?$](?! ?[0-9.])(?<![0-9] [$])|@"|^(?:(?:not )?in ?)?[\[\]]|^\(.*\.\.'
)
_LIKE_A_TEST = re.compile(
    rf"""(?ix) [<>=≤≥≠*?"“”〃…\[\]] | \.\. | && | ^[!~^] | ^% | [^\W\d]%$
    | ^(?:{_words(table_words.DOUBTFUL_OPENINGS)})\ | ^(?:{_words(table_words.DOUBTFUL)})$
    # A range or a bound with a unit, or with a time of day.
    | ^(?:(?:de|del|entre|in|en)\ )?[€$£]?[0-9][0-9.,:]*\ ?[a-zñ€$£%°º]{{0,8}}\.?\ ?(?:[-–—]|\ (?:a|al|to|y|and|hasta)\ )
      \ ?[€$£]?[0-9][0-9.,:]*(?:\ ?[^\W\d]|\ ?[€$£%°+]|(?<=:[0-9]{{2}}))
    | ^(?:{_words(table_words.BEFORE_A_VALUE)})(?:\ las?|\ el|\ los)?\ ?[-€$£]?[0-9]
    | ^(?:menor|mayor|less|greater|more|inferior|superior|menores|mayores)\ .*[0-9]
    | ^[0-9][^+]{{0,30}}(?:{_words(table_words.AFTER_A_VALUE)})(?:\ |$) | ^\+\ ?(?:de\ )?[0-9]+\ ?[^\W\d]
    | ^(?:de|del|entre)\ [0-9].*\ (?:a|al|y|hasta)\ | ^(?:más|mas|menos|more|less)$ | ^[0-9.,]+\ ?[-–]$
    # A run of days or months, and a keyword before a value.
    | ^(?:de\ )?(?:{_CALENDAR})\ ?(?:[-–]|\ (?:a|to)\ )\ ?(?:{_CALENDAR})$ | ^(?-i:(?:NO|IN|EN)\ [a-z])
    # A date with a time of day.
    | [0-9]{{2}}[\ T][0-9]{{1,2}}:[0-9]{{2}}
    """
)


def is_null(cell: str) -> bool:
    return cell.lower() == table_words.NULL


@contextmanager
def _or_text(text: str) -> Iterator[None]:
    try:
        yield
    except RuleError as error:
        message = error.diagnostics[0].message
        message = (
            message if text[:50] in message else msg("{text:.200}: {message}", text=text, message=message)
        )
        raise RuleError(
            message, hint=msg("if it is plain text, write {text:.200}", text=quote(text))
        ) from None


class Cells:
    """Where `names_are_variables`, as in DMN, a cell that names an attribute stands for its value."""

    def __init__(
        self, literals: Literals, attributes: Iterable[str], language: Language, names_are_variables: bool
    ) -> None:
        self._literals = literals
        self._attributes = set(map(fold, attributes))
        self._language = language
        self._names_are_variables = names_are_variables

    def tests(self, subject: ast.Attribute, cell: str) -> list[ast.Condition]:
        """The tests that must all hold."""
        if number := stored_number(cell):
            return [self._equality(subject, number)]
        if ranged := self._range(subject, cell):
            return ranged
        negated, listed = _NEGATED.fullmatch(cell), _LISTED.fullmatch(cell)
        if negated and len(split(cell, f"{_OR}|{_AND}")) == 1:
            return [negation(self._alternatives(subject, (negated[1] or negated[2]).strip()))]
        before = _BEFORE.fullmatch(cell)
        differs = before and table_words.BEFORE_A_VALUE.get(fold(before[1])) in ("!=", "is not")
        # In `!= a, != b` each part has its own sign.
        if before and differs and before[2] and not re.search("!=|<>|≠", without_quoted(before[2])):
            return [negation(self._alternatives(subject, before[2]))]
        whole = listed and ".." not in without_quoted(cell) and len(split(cell, f"{_OR}|{_AND}")) == 1
        found = self._alternatives(subject, listed[1].strip() if listed and whole else cell)
        return list(found.operands) if isinstance(found, ast.And) else [found]

    def _alternatives(self, subject: ast.Attribute, text: str) -> ast.Condition:
        if "\n" not in text and self._literals.is_one_value(text):
            parts = [text]
        else:
            parts = text.split(",") if re.fullmatch("[0-9]+(?:,[0-9]+)+", text) else split(text, _OR)
        if not parts:
            raise RuleError(
                msg("{text} tests nothing", text=text),
                hint=msg("write - for any value, or put text in quotes"),
            )
        if len(parts) > 1 and any(part.startswith(("!=", "<>", "≠")) for part in parts):
            raise RuleError(
                msg("{text} could need any of its tests, or all", text=text),
                hint=msg("write not(a, b) for none of them"),
            )
        last = without_quoted(parts[-1])
        if len(parts) > 1 and re.match(r"[\w\" ]+ (?:y|e|and) ", last) and not re.search("[0-9]", last):
            hint = msg(
                "put a comma between its values, or write {quoted:.200} for one", quoted=quote(parts[-1])
            )
            raise RuleError(msg("{text:.200} could be one value or two", text=parts[-1]), hint=hint)
        tests = [self._alternative(subject, part) for part in parts]
        if (_CONTAINS.fullmatch(parts[0]) or _STARTS_OR_ENDS.fullmatch(parts[0])) and any(
            map(listed_values, tests)
        ):
            hint = msg("repeat the word before each text, or put the whole text in quotes")
            raise RuleError(
                msg("{text:.200} does not say which of its parts are looked for", text=text), hint=hint
            )
        spans = sorted(filter(None, map(span_of, tests)))
        if (
            len(tests) == len(spans) == 2
            and spans[0][0] == -spans[1][1] == -math.inf
            and spans[1][0] < spans[0][1]
        ):
            raise RuleError(
                msg("{text:.200} holds for every value", text=text),
                hint=msg("for a range, join its ends with and"),
            )
        return any_value(tests)

    def _alternative(self, subject: ast.Attribute, text: str) -> ast.Condition:
        if ranged := self._range(subject, text):
            return ast.all_of(*ranged)
        if self._is_code(text):
            with _or_text(text):
                return Feel(subject, lone_name=self._word).test(parse_feel(text, "tests"), subject)
        parts = split(text, _AND)
        if len(parts) > 1:
            bounds = [self._comparison(subject, part) for part in parts]
            if all(bounds):
                return ast.And(tuple(filter(None, bounds)))
        if contained := _CONTAINS.fullmatch(text):
            test = ast.contains(subject, unquoted(contained[2]))
            return ast.Not(test) if contained[1] else test
        if edge := _STARTS_OR_ENDS.fullmatch(text):
            function = "starts_with" if edge[1] else "ends_with"
            return ast.InfixTest(function, subject, ast.Text(unquoted(edge[2]), quoted=True))
        return self._comparison(subject, text) or self._match(subject, text)

    def _is_code(self, text: str) -> bool:
        """Whether the text is FEEL. A comparison with a formula of the rule language is not, even with a call in it."""
        if len(text) == 1 or unquoted(text) != text or not _CODE.search(without_quoted(text)):
            return False
        if (before := _BEFORE.fullmatch(text)) and '"' not in text:
            with suppress(RuleError):
                self._expression(f"({before[2]})")
                return False
        return True

    def _match(self, subject: ast.Attribute, text: str) -> ast.Condition:
        """The test that a cell with one value makes."""
        if fold(text) in table_words.UNKNOWN or is_null(text):
            return ast.Unknown(subject)
        if re.fullmatch(r"\+ ?[0-9]+", text):
            hint = msg(
                "write {number}+ for that number or more, or {quoted:.200} for a code",
                number=text[1:].strip(),
                quoted=quote(text),
            )
            raise RuleError(msg("{text:.200} could be a number, a bound or a code", text=text), hint=hint)
        value = self._value(text, subject)
        if not isinstance(value, ast.Text) or unquoted(text) != text:
            return self._equality(subject, value)
        if _LIKE_A_TEST.search(text) or text.count("(") != text.count(")"):
            raise RuleError(
                msg("{text:.200} looks like a test, but not one that can be read", text=text),
                hint=msg(
                    "write it as 18..25, < 25, not(a), contains a or -, with no unit or "
                    "wildcard; if it is plain text, write {text:.200}",
                    text=quote(text),
                ),
            )
        return self._equality(subject, value)

    def _equality(self, subject: ast.Attribute, value: ast.Expression) -> ast.Condition:
        return equality(
            subject, self._literals.as_code(subject.name, value) if isinstance(value, ast.Value) else value
        )

    def _word(self, name: str) -> ast.Expression:
        return ast.Attribute(name) if fold(name) in self._attributes else ast.Text(name)

    def _value(self, text: str, subject: ast.Attribute) -> ast.Expression:
        value = self._literals.value(text)
        if isinstance(value, ast.Text) and value.value == text and fold(text) in self._attributes:
            variable = self._names_are_variables and fold(text) != fold(subject.name)
            return ast.Attribute(text) if variable else ast.Text(text, quoted=True)
        return value

    def _comparison(self, subject: ast.Attribute, text: str) -> ast.Condition | None:
        after = _AFTER.fullmatch(text) if len(text) <= _LONGEST_RANGE else None
        if after and (bound := self._literals.bound(subject.name, after[1])):
            return ast.Compare(subject, table_words.AFTER_A_VALUE[fold(after[2])], bound)
        before = _BEFORE.fullmatch(text)
        operator = table_words.BEFORE_A_VALUE.get(fold(before[1])) if before else None
        if before is None or operator is None:
            return None
        in_words, rest = before[1][0].isalpha(), before[2]
        if not rest:
            if in_words:
                return None
            raise RuleError(
                msg("{text} has nothing to compare with", text=text),
                hint=msg("add a value, as in {text} 25", text=text),
            )
        if operator[0] in "<>":
            if bound := self._literals.bound(subject.name, rest):
                return ast.Compare(subject, operator, bound)
            if fold(rest) in self._attributes:
                return ast.Compare(subject, operator, ast.Attribute(rest))
            if unquoted(rest) != rest and not in_words:
                if bound := self._literals.ordered(unquoted(rest)):
                    return ast.Compare(subject, operator, bound)
                raise RuleError(
                    msg("{text:.200} puts text in order", text=text),
                    hint=msg("compare numbers or dates, or list the values"),
                )
            return None if in_words else ast.Compare(subject, operator, self._expression(f"({rest})"))
        formula = self._formula(rest)
        test = ast.Compare(subject, "=", formula) if formula else self._match(subject, rest)
        return test if operator in ("=", "is") else negation(test)

    def _range(self, subject: ast.Attribute, text: str) -> list[ast.Condition] | None:
        if len(text) > _LONGEST_RANGE or not re.search("[0-9]", text):
            return None
        if interval := _INTERVAL.fullmatch(text):
            brackets = interval[1] + interval[4]
            # `(1, 5)` is a list, as in the rule language. In FEEL, so is `[1, 5]`.
            listing = brackets == "()" or (
                brackets == "[]" and (self._names_are_variables or text[0].isalpha())
            )
            if listing and ".." not in text:
                return None
            ends = [(interval[2], interval[3])]
        elif "," not in text and self._literals.ordered(text):
            return None
        else:
            brackets = "[]"
            worded = _RANGE_OPENING.match(text)
            text = text[worded.end() :] if worded else text
            ends = [
                (text[: joint.start()].strip(), text[joint.end() :].strip())
                for joint in _RANGE_JOINT.finditer(text)
                if worded or joint[0].strip().lower() not in ("y", "and")
            ]
        for first, last in ends:
            low = self._literals.bound(
                subject.name, first + "%" * (last.endswith("%") and not first.endswith("%"))
            )
            high = self._literals.bound(subject.name, last) if low else None
            if isinstance(low, ast.Time) and isinstance(high, ast.Time) and high.value < low.value:
                # It runs past midnight.
                after, before = brackets[0] == "[", brackets[1] == "]"
                since = ast.Compare(subject, ">=" if after else ">", low)
                return [ast.Or((since, ast.Compare(subject, "<=" if before else "<", high)))]
            if low and high and type(low) is type(high):
                if high.value < low.value and not self._literals.may_change:  # type: ignore[operator]
                    hint = msg("put the lower end first; if it is a code, put it in quotes")
                    raise RuleError(
                        msg("the range from {first} to {last} is empty", first=first, last=last), hint=hint
                    )
                return within(subject, low, high, brackets)
            for end in (first, last) if low and high else ():
                if fault := day_number_fault(end):
                    raise RuleError(msg("{end} {fault}", end=end, fault=fault))
        return None

    def concluded(self, subject: ast.Attribute, cell: str) -> ast.Expression:
        if number := stored_number(cell):
            return number
        if cell.startswith(("=", "'=")):
            text = cell.partition("=")[2].strip()
            if fold(text) in self._attributes:
                return ast.Attribute(text)
            return self._literals.ordered(text) or self._expression(text)
        value = self._value(" ".join(cell.split("\n")), subject)
        if not isinstance(value, ast.Text) or value.value != cell:
            return value
        if formula := self._formula(cell):
            return formula
        if re.match(r'(?:date and time|[a-z]\w*)\(.*\)$|@?"|\[.*\]$|\{|if (?>.*? then ).* else |:+=', cell):
            with _or_text(cell):
                return Feel().value(parse_feel(cell, "expression"))
        return value

    def _expression(self, text: str) -> ast.Expression:
        rule = parse_fragment(
            "ALWAYS x =" if self._language == "en" else "SIEMPRE x =", text, "", self._language
        )
        if replace(rule, conclusions=()) != ast.Rule(None, ()) or len(rule.conclusions) > 1:
            raise RuleError(msg("{text} is more than one formula", text=text))
        return rule.conclusions[0].value

    def _formula(self, text: str) -> ast.Expression | None:
        """Text is arithmetic if it multiplies, brackets a name, or names only the table's own columns."""
        if not re.search(r"[-+*/^(\[]", text) or unquoted(text) != text or _LIST.fullmatch(text):
            return None
        # `resto (zona)` is a word with a remark, though the language has a function of that name.
        if re.fullmatch(r"\w+ \([\w ]+\)", text):
            return None
        multiplies = re.search(r"[\w)\]] ?\*{1,2} ?[\w(\[]", text)
        formula = self._arithmetic(text)
        if formula is None:
            return self._expression(text) if multiplies else None
        names = read_by(formula)
        if multiplies or (names and (names <= self._attributes or "[" in text)):
            return formula
        if re.search(r"\S [-+/] [0-9.]+$|^[0-9.]+ [+/] ", text) or (
            names & self._attributes and " + " in text
        ):
            hint = msg(
                "write = {text:.200} for a formula, or {quoted:.200} for text", text=text, quoted=quote(text)
            )
            raise RuleError(msg("{text:.200} could be a formula or text", text=text), hint=hint)
        return None

    def _arithmetic(self, text: str) -> ast.Expression | None:
        """In the rule language, or else in FEEL, whose names may hold spaces."""
        with suppress(RuleError):
            # The rule language would take a text in quotes for a name, where FEEL joins texts.
            if not (self._names_are_variables and '"' in text):
                return self._expression(text)
        with suppress(RuleError):
            formula = Feel().value(parse_feel(text, "expression"))
            names = read_by(formula)
            if names and (names <= self._attributes or self._names_are_variables):
                return formula
        return None
