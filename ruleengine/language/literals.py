"""How names, text, numbers and dates are written: reading each, and spelling it so that it reads back."""

from __future__ import annotations

import math
import re
import unicodedata
from contextlib import suppress
from datetime import date, datetime, time
from decimal import Decimal

from ruleengine.language.diagnostics import RuleError
from ruleengine.language.lexer import NAME, QUOTES
from ruleengine.language.messages import join_messages, msg
from ruleengine.language.values import Language

_LONGEST_NUMBER = 400
_DIGITS = "[0-9]+(?:_[0-9]+)*"
_NUMBER = re.compile(rf"(?:{_DIGITS}(?:\.{_DIGITS})?|\.{_DIGITS})(?:[eE][-+]?[0-9]+)?")
_LIKE_THOUSANDS = re.compile(r"[1-9][0-9]{0,2}\.[0-9]{3}")
_DASHES = str.maketrans("‐‑–−", "----")
_SPACES = str.maketrans("\u00a0\u2007\u202f", "   ")
_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)")
_ESCAPED = {"n": "\n", "r": "\r", "t": "\t"} | {sign: sign for sign in "\\\"'“”„«»‘’"}
_ESCAPES = {"\n": "\\n", "\r": "\\r", "\t": "\\t", "\\": "\\\\", '"': '\\"'}
_SURROGATE = "[\ud800-\udfff]"


def read_name(token: str) -> str:
    """What a word, quoted text or a name in brackets says."""
    if not token.isascii():
        token = unicodedata.normalize("NFC", token).translate(_SPACES)
    if token[0] == "[":
        inner = token[1:-1].strip()
        quoted = len(inner) > 1 and inner[0] + inner[-1] in ('""', "''", "“”", "«»", "‘’")
        name = read_name(inner) if quoted else inner
    else:
        name = _ESCAPE.sub(_unescape, token[1:-1]) if is_quoted(token) else token
    if not name.isascii() and re.search(_SURROGATE, name):
        raise RuleError(msg("this text holds half of a character"), hint=msg("write the character itself"))
    return name


def read_path(token: str) -> str:
    return ".".join(read_name(part).strip() for part in re.findall(NAME, token))


def is_quoted(token: str) -> bool:
    return token[0] in QUOTES


def _unescape(match: re.Match[str]) -> str:
    code = match[1]
    if code in _ESCAPED:
        return _ESCAPED[code]
    if len(code) > 1 and int(code[1:], 16) <= 0x10FFFF:
        return chr(int(code[1:], 16))
    raise RuleError(msg("\\{code} is not an escape", code=code), hint=msg("write \\\\ for a backslash"))


def quote(text: str) -> str:
    """Text in quotes, with an escape for whatever cannot be seen or would not read back."""
    normal = unicodedata.is_normalized("NFC", text)
    if normal and text.isprintable() and '"' not in text and "\\" not in text:
        return f'"{text}"'
    written = ['"']
    for character in text:
        # A mark would merge with the letter that ends an escape.
        merges = len(written[-1]) > 1 and unicodedata.combining(character)
        if character in _ESCAPES:
            written.append(_ESCAPES[character])
        elif character.isprintable() and (normal or character.isascii()) and not merges:
            written.append(character)
        else:
            code = ord(character)
            written.append(f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}")
    return "".join(written) + '"'


def read_number(token: str) -> float:
    if token[-1:] == "%":
        # Moving the point gives the float that 0.007 does, where dividing 0.7 by 100 would not.
        return float(Decimal(repr(read_number(token[:-1].rstrip()))).scaleb(-2))
    if len(token) > _LONGEST_NUMBER:
        raise RuleError(
            msg("this number has too many digits"), hint=msg("write it with an exponent, as 1.5e-20")
        )
    token = token if token.isascii() else token.translate(_DASHES)
    if not _NUMBER.fullmatch(token):
        raise _bad_number(token)
    number = float(token)
    if math.isinf(number):
        raise RuleError(msg("this number is too large"), hint=msg("numbers reach about 1.8e308"))
    if number == 0 and re.match(r"[0._]*[1-9]", token):
        raise RuleError(
            msg("this number is too small to tell from 0"), hint=msg("numbers reach down to 5e-324")
        )
    if number >= 2**53:
        digits = token.replace("_", "").lstrip("0")
        if digits.isdigit() and digits != str(int(number)):
            raise RuleError(
                msg("{token} has too many digits to be held exactly", token=token),
                hint=msg(
                    'if it is a code, write it as text: "{token}"; if it is an amount, write {number}',
                    token=token,
                    number=repr(number),
                ),
            )
    return number


def _bad_number(token: str) -> RuleError:
    if not re.fullmatch("[0-9.,]+", token):
        return RuleError(
            msg("{token} is neither a number nor a name", token=token),
            hint=msg(
                'a number takes no unit, and text that starts with a digit takes quotes: "{token}"',
                token=token,
            ),
        )
    marks = re.sub("[0-9]", "", token)
    plain = re.sub("[.,]", "", token)
    if len(set(marks)) == 2:
        whole, _, decimals = token.rpartition(marks[-1])
        choices = [f"{re.sub('[.,]', '', whole)}.{decimals}"]
    else:
        choices = [token.replace(",", ".")] if marks == "," else []
        if re.fullmatch("[1-9][0-9]{0,2}(?:[.,][0-9]{3})+", token):
            choices.append(plain)
    if "," not in token:
        hint = (
            msg("write {plain}", plain=plain)
            if choices
            else msg('if it is text, write "{token}"', token=token)
        )
        return RuleError(msg("{token} has more than one decimal point", token=token), hint=hint)
    apart = msg("{token} for separate values", token=token.replace(",", ", "))
    return RuleError(
        msg("{token} has a comma between digits", token=token),
        hint=msg(
            "write {choices} for one number, or {apart}",
            choices=join_messages(msg(" or "), choices),
            apart=apart,
        )
        if choices
        else msg("write {apart}", apart=apart),
    )


def looks_like_thousands(token: str) -> bool:
    """Whether a Spanish reader would take the point for a thousands mark."""
    token = token[:-1].rstrip() if token[-1:] == "%" else token
    return token[-4:-3] == "." and bool(_LIKE_THOUSANDS.fullmatch(token))


def thousands_error(token: str) -> RuleError:
    decimal = spell_number(float(token.translate(_DASHES).rstrip("%").rstrip()), "es") + "%" * token.endswith(
        "%"
    )
    return RuleError(
        msg("{token} can be read in two ways in a Spanish file", token=token),
        hint=msg(
            "write {token} if the point marks thousands, or {decimal} if decimals",
            token=token.replace(".", ""),
            decimal=decimal,
        ),
    )


def spell_number(number: float, language: Language) -> str:
    """The shortest spelling that reads back as the same float."""
    number = float(number)
    if not math.isfinite(number):
        raise RuleError(msg("a rule cannot hold the number {number}", number=number))
    if number % 1 == 0 and abs(number) < 1e16:
        return str(int(number))
    text = repr(number)
    if "e-" in text and abs(number) >= 1e-7:
        digits, _, exponent = text.lstrip("-").partition("e-")
        text = f"{'-' * (number < 0)}0.{'0' * (int(exponent) - 1)}{digits.replace('.', '')}"
    return text + "0" if language == "es" and looks_like_thousands(text.lstrip("-")) else text


def read_date(token: str) -> date:
    token = token.translate(_DASHES)
    first, month, last = re.split("[-/]", token)
    year, day = (first, last) if len(first) == 4 else (last, first)
    iso = f"{year}-{month:0>2}-{day:0>2}"
    try:
        value = date.fromisoformat(iso)
    except ValueError:
        raise RuleError(
            msg("{token} is not a date", token=token), hint=msg("write year, month and day, as 2024-01-31")
        ) from None
    if token != iso:
        raise RuleError(
            msg("{token} is not how a date is written", token=token),
            hint=msg(
                "write year, month and day, as {iso}; for arithmetic, put spaces around the signs", iso=iso
            ),
        )
    return value


def read_time(token: str) -> time:
    with suppress(ValueError):
        # Python would take an offset of +05:77 for +06:17.
        if not re.search(":[6-9][0-9]$", token):
            return time.fromisoformat("0" * (token[1] == ":") + token)
    raise RuleError(
        msg("{token} is not a time of day", token=token), hint=msg("write one from 00:00 to 23:59")
    )


def read_instant(token: str) -> datetime:
    clock = read_time(token[11:])
    return datetime.combine(read_date(token[:10]), clock)


def spell_moment(moment: date | time) -> str:
    """A date, a time or an instant, with seconds only if it has some."""
    if isinstance(moment, datetime | time):
        whole_minute = not (moment.second or moment.microsecond)
        return moment.isoformat(timespec="minutes" if whole_minute else "auto").replace("+00:00", "Z")
    return moment.isoformat()
