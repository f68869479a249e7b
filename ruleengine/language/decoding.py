"""Bytes to text, for files as people save them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg

if TYPE_CHECKING:
    from charset_normalizer import CharsetMatch


def decode(data: bytes, name: str) -> str:
    """The text of a file in UTF-8, UTF-16 or Windows-1252, without its byte-order mark."""
    return str(detect(data, name))


def detect(data: bytes, name: str) -> CharsetMatch:
    from charset_normalizer import from_bytes

    # With no chunk to judge by its looks, the first of these that reads every byte is chosen.
    match = from_bytes(
        data, steps=1, chunk_size=0, cp_isolation=["utf_8", "utf_16", "cp1252"], preemptive_behaviour=False
    ).best()
    if match is None:
        raise RuleError(
            msg("this is not text in UTF-8, UTF-16 or Windows-1252"), place=name, hint=msg("save it as UTF-8")
        )
    return match
