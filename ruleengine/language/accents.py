"""Text without its case and accents. Use `values.fold`, which also refuses the long runs of accents that make this slow."""

from __future__ import annotations

import re
import unicodedata

MAX_ACCENTS_IN_A_ROW = 200
_ACCENTS = re.compile("(?<!n)\u0303|[\u0300-\u0302\u0304-\u036f]")


def without_accents(text: str) -> str:
    decomposed = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
    return _ACCENTS.sub("", decomposed)
