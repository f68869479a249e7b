"""Bytes to text, for files as people save them."""

from __future__ import annotations

from contextlib import suppress

from ruleengine.language.diagnostics import RuleError


def decode(data: bytes, name: str) -> str:
    """The text of a file in UTF-8, UTF-16 or Windows-1252, without its byte-order mark."""
    # Valid UTF-8 needs no guess, and the detector takes longer to import than a run takes.
    with suppress(UnicodeDecodeError):
        return data.decode("utf-8-sig")
    return data.decode(detect_encoding(data, name)).removeprefix("\ufeff")


def detect_encoding(data: bytes, name: str) -> str:
    """The name of the codec that reads these bytes."""
    from charset_normalizer import from_bytes

    match = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
    if match is None:
        raise RuleError(
            "this is not text in UTF-8, UTF-16 or Windows-1252", place=name, hint="save it as UTF-8"
        )
    return match.encoding
