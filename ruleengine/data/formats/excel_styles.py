"""The number formats of a workbook, which say whether a number is a date, a time or a code with zeros."""

from __future__ import annotations

import re
import zipfile
from dataclasses import dataclass
from enum import Enum, auto

from defusedxml.ElementTree import fromstring

# Zeros alone, or with the hyphen of a long postcode, perhaps after a locale.
_PADDING = re.compile(r"(?:\[\$-\w+\])?(0(?:(?:\\?-)?0){1,19})(?:;@)?")
_LITERALS = re.compile(r'"[^"]*"|[\\_*].|\[(?![hms]+\])[^\]]*\]|general|am/pm|a/p')


class Shows(Enum):
    NUMBER = auto()
    DATE = auto()
    TIME = auto()
    DURATION = auto()


# By their numbers in ECMA-376, part 1, section 18.8.30.
_BUILT_IN = (
    dict.fromkeys((14, 15, 16, 17, 22), Shows.DATE)
    | dict.fromkeys((18, 19, 20, 21, 45, 47), Shows.TIME)
    | {46: Shows.DURATION}
)


@dataclass(frozen=True)
class Style:
    # A code, or the number of a built-in format. 0 is General.
    number_format: str | int = 0
    shows: Shows = Shows.NUMBER
    # The zeros and hyphens that pad a whole number.
    mask: str | None = None

    def padded(self, number: int) -> str:
        """The digits fill the mask from the right, and any more go before it."""
        mask = self.mask or ""
        digits = list(str(number).zfill(mask.count("0")))
        filled = [digits.pop() if mark == "0" else mark for mark in reversed(mask)]
        return "".join([*digits, *reversed(filled)])


def styles_of(archive: zipfile.ZipFile) -> list[Style]:
    """In the order in which cells number them."""
    if "xl/styles.xml" not in archive.namelist():
        return []
    styles = fromstring(archive.read("xl/styles.xml"))
    codes = {each.get("numFmtId"): each.get("formatCode") for each in styles.iterfind("{*}numFmts/{*}numFmt")}
    numbers = (style.get("numFmtId", "0") for style in styles.iterfind("{*}cellXfs/{*}xf"))
    return [_style(codes.get(number) or int(number)) for number in numbers]


def _style(code: str | int) -> Style:
    if isinstance(code, int):
        return Style(code, _BUILT_IN.get(code, Shows.NUMBER))
    if code.lower() == "general":
        return Style()
    if padding := _PADDING.fullmatch(code):
        return Style(code, mask=padding[1].replace("\\", ""))
    fields = _LITERALS.sub("", code.lower()).partition(";")[0]
    if "[" in fields:
        return Style(code, Shows.DURATION)
    # An `m` is minutes only beside hours or seconds.
    if re.search("[hs]", fields) and not re.search("[dy]", fields):
        return Style(code, Shows.TIME)
    return Style(code, Shows.DATE if re.search("[dmy]", fields) else Shows.NUMBER)
