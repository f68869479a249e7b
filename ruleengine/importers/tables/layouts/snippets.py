"""The snippets of Drools' spreadsheets that are plain comparisons and setters. None is ever run."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import partial

from ruleengine.data.dates import date_readings
from ruleengine.importers.conditions import conclusion
from ruleengine.importers.feel.syntax import parse_feel
from ruleengine.importers.feel.translation import Feel
from ruleengine.importers.tables.fragments import split
from ruleengine.importers.tables.literals import unquoted
from ruleengine.importers.tables.sheet import QUOTED
from ruleengine.language import ast
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.language.values import fold

MOST_CHARACTERS = 100_000
_TYPE = r"(?:(\$?\w+) ?: ?)?(?:[a-z]\w*\.)*([A-Z]\w*)"
_PATTERN = re.compile(rf"(?s){_TYPE} ?(?:\((.*)\))?")
_FIELD = r"[^\W\d][\w.]*"
_PARAMETER = re.compile(r"\$(?:param\b|([1-9][0-9]?))")
_FOR_ALL = re.compile(r"(?s)forall ?\((\|\||&&|,)\) ?\{(.*)\}")
_SETTER = re.compile(r"(?s)(?:(\$?\w+)\.)?(?:set([A-Z]\w*) ?\((.*)\)|([a-z]\w*) ?=(?!=)(.*))")
_MODIFY = re.compile(r"(?s)modify ?\( ?(\$?\w+) ?\) ?\{(.*)\}")
_NUMBER = r"-?(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?"
_JAVA = re.compile(
    rf"""(?:new\ BigDecimal|BigDecimal\.valueOf)\("?({_NUMBER})"?\) | (?<![\w.])([0-9.]++)[LlDdFfB]\b
    | \b(?:get|is)([A-Z]\w*)\(\) | \$(?=\w) | ({QUOTED})""",
    re.VERBOSE,
)


class Snippets:
    """An attribute takes its field's name, after that of its type if two types have such a field."""

    def __init__(self, patterns: Iterable[str]) -> None:
        self._types: dict[str, str] = {}
        self._owners: dict[str, set[str]] = defaultdict(set)
        self._shared: set[str] = set()
        self.printed = False
        for pattern in sorted(patterns):
            self._bind(_PATTERN.fullmatch(pattern.removesuffix("...")))

    def _bind(self, pattern: re.Match[str] | None) -> None:
        if pattern and pattern[1]:
            variable = pattern[1].lstrip("$")
            self._types[variable] = pattern[2]

    def tell_fields_apart(self) -> bool:
        """After a first reading. If any field needs its type, the snippets must be read again."""
        self._shared = {field for field, owners in self._owners.items() if len(owners - {""}) > 1}
        return bool(self._shared)

    def tests(self, pattern: str, snippet: str, cell: str) -> list[ast.Condition]:
        if pattern and re.fullmatch(rf"{_FIELD} ?(?:[<>]=?|[=!]?=)?", snippet):
            # A bare field is compared with the cell, which Drools turns into the field's type.
            sign = "" if snippet[-1] in "<>=" else " =="
            text = unquoted(cell)
            typed = text in ("true", "false") or (text == cell and re.fullmatch(_NUMBER, text))
            code = f"{snippet}{sign} " + (text if typed else f'"{text}"')
        else:
            code = _filled_in(snippet, cell)
        whole = _PATTERN.fullmatch(pattern or code)
        if pattern and (whole is None or (whole[3] or "").strip()):
            raise RuleError(msg("its pattern {pattern:.80} is more than a type", pattern=pattern))
        if whole and not pattern and whole[3] is not None:
            self._bind(whole)
            code = whole[3]
        name = partial(self._name, whole[2] if whole and (pattern or whole[3] is not None) else "")
        tests: list[ast.Condition] = []
        for constraint in split(_plain(code), ","):
            # In `age > 18 && < 25`, the second test is about the same field.
            field = re.match(rf"({_FIELD}) ?[<>=!]", constraint)
            subject = name(field[1]) if field else None
            test = Feel(subject if isinstance(subject, ast.Attribute) else None, name).test(
                parse_feel(constraint, "expression")
            )
            tests += test.operands if isinstance(test, ast.And) else [test]
        return tests

    def settings(self, target: str, snippet: str, cell: str) -> dict[str, ast.Conclusion | None]:
        """What each attribute is set to, by its folded name."""
        if not snippet:
            raise RuleError(msg("it sets nothing"))
        results: dict[str, ast.Conclusion | None] = {}
        for statement in split(re.sub(r"\}\s*(?=\w)", "};", _filled_in(snippet, cell)), ";"):
            modify = _MODIFY.fullmatch(statement)
            for part in split(modify[2], "[,;]") if modify else [statement]:
                if setter := _SETTER.fullmatch(part):
                    results |= self._setting(setter[1] or (modify[1] if modify else target), setter)
                elif part.startswith("System.out.print"):
                    self.printed = True
                elif not re.fullmatch(r"update ?\( ?\$?\w+ ?\)", part):
                    raise RuleError(msg("{statement:.80} is no setter", statement=" ".join(part.split())))
        return results

    def _setting(self, variable: str, setter: re.Match[str]) -> dict[str, ast.Conclusion | None]:
        owner = self._types.get(variable.lstrip("$"), "")
        attribute = self._attribute(owner, _uncapitalised(setter[2] or setter[4]))
        code = _plain(setter[3] if setter[2] else setter[5]).strip()
        if code == "null":
            return {fold(attribute.name): None}
        value = Feel(name=partial(self._name, owner)).value(parse_feel(code, "expression"))
        if any(isinstance(node, ast.Arithmetic) and "/" in node.operators for node in ast.walk(value)):
            raise RuleError(msg("Java would drop the fraction if it divides whole numbers"))
        return {fold(attribute.name): conclusion(attribute, value)}

    def _name(self, owner: str, name: str) -> ast.Expression:
        variable, _, field = name.partition(".")
        if field and variable in self._types:
            return self._attribute(self._types[variable], field)
        if constant := re.fullmatch(r"(?:\w+\.)*[A-Z]\w*\.(\w+)|([A-Z][A-Z0-9_]+)", name):
            return ast.Text(constant[1] or constant[2])
        if " " in name or name in self._types or name == "this":
            raise RuleError(msg("{name} is no field", name=name))
        return self._attribute(owner, name.removeprefix("this."))

    def _attribute(self, owner: str, field: str) -> ast.Attribute:
        self._owners[field].add(owner)
        return ast.Attribute(f"{owner}_{field}" if owner and field in self._shared else field)


def _filled_in(snippet: str, cell: str) -> str:
    values = [value.strip().replace("\\,", ",") for value in re.split(r"(?<!\\),", cell)]
    if (snippet.count("$") + 1) * (len(cell) + len(snippet)) * (
        len(values) if "forall" in snippet else 1
    ) > MOST_CHARACTERS:
        raise RuleError(
            msg(
                "it comes to more than the limit of {most_characters:,} characters",
                most_characters=MOST_CHARACTERS,
            )
        )
    if each := _FOR_ALL.fullmatch(snippet):
        return f" {each[1]} ".join(
            re.sub(r"\$(?!\w)", value.replace("\\", r"\\"), each[2]) for value in values
        )

    def parameter(found: re.Match[str]) -> str:
        if found[1] and int(found[1]) > len(values):
            raise RuleError(msg("the cell has no value for {parameter}", parameter=found[0]))
        return values[int(found[1]) - 1] if found[1] else cell

    return _PARAMETER.sub(parameter, snippet)


def _plain(code: str) -> str:
    """Without Java's getters and suffixes. Drools turns text that is put in order into a number or a date."""

    def simpler(found: re.Match[str]) -> str:
        return found[1] or found[2] or (found[3] and _uncapitalised(found[3])) or found[4] or ""

    def ordered(found: re.Match[str]) -> str:
        if not found[1]:
            return found[0]
        text = unquoted(found[2])
        day, other = date_readings(text)
        if not re.fullmatch(_NUMBER, text) and (day is None or day != other):
            raise RuleError(msg("{text:.80} is neither a number nor a date", text=found[2]))
        return found[1] + (f'date("{day}")' if day else text)

    return re.sub(rf"([<>]=? ?)({QUOTED})|{QUOTED}", ordered, _JAVA.sub(simpler, code))


def _uncapitalised(name: str) -> str:
    """As JavaBeans name a property: `Fee` is `fee`, and `VAT` stays."""
    return name if name[:2].isupper() and len(name) > 1 else name[0].lower() + name[1:]
