"""The text of `texto("…{e:2}")`: splitting it at its braces."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from ruleengine.language.diagnostics import RuleError
from ruleengine.language.lexer import PATTERNS, QUOTES
from ruleengine.language.messages import msg

MAX_DECIMALS = 9
_BRACES = rf"\{{\{{|\}}\}}|\{{(?:{PATTERNS['STRING']}|{PATTERNS['BRACKETED']}|[^{{}}\[{QUOTES}])*+\}}|[{{}}]"


class Braced(NamedTuple):
    """`text` is as it was written, braces and all."""

    text: str
    expression: str
    decimals: int | None


def split_template(text: str) -> Iterator[str | Braced]:
    """Plain text, which is never empty nor twice in a row, and what stands in braces."""
    plain, done = [], 0
    for match in re.finditer(_BRACES, text):
        plain.append(text[done : match.start()])
        done = match.end()
        if match[0] in ("{{", "}}"):
            plain.append(match[0][0])
            continue
        if not match[0][1:-1].strip():
            raise RuleError(
                msg("braces come in pairs, around an expression"),
                hint=msg("write {{name}}, or {{{{ and }}}} for the signs"),
            )
        yield from filter(None, ["".join(plain)])
        plain = []
        yield _braced(match[0])
    yield from filter(None, ["".join(plain) + text[done:]])


def _braced(text: str) -> Braced:
    expression, colon, after = text[1:-1].rpartition(":")
    if colon and re.fullmatch(" *[0-9] *", after):
        return Braced(text, expression, int(after))
    if colon and re.fullmatch("[.,0-9]*[fd%]?", after) and not expression[-1:].isdigit():
        raise RuleError(
            msg("after the colon come the decimals, from 0 to {max_decimals}", max_decimals=MAX_DECIMALS),
            hint=msg("write {{{expression}:2}}", expression=expression),
        )
    return Braced(text, text[1:-1], None)
