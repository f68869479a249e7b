"""The language of each request's messages."""

from __future__ import annotations

import re
from functools import lru_cache
from urllib.parse import parse_qs

from starlette.types import ASGIApp, Receive, Scope, Send

from ruleengine.language.messages import language_among, read_in

_RANGE = re.compile(r"([A-Za-z-]+)\s*(?:;\s*q=([01](?:\.\d*)?))?")


class InReadersLanguage:
    """`?lang=` chooses, else Accept-Language, else `default`."""

    def __init__(self, app: ASGIApp, default: str) -> None:
        self._app, self._default = app, default

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        accepted = dict(scope.get("headers", ())).get(b"accept-language", b"")
        with read_in(_language(scope.get("query_string", b""), accepted, self._default), "page"):
            await self._app(scope, receive, send)


@lru_cache(64)
def _language(query: bytes, accepted: bytes, default: str) -> str:
    weights = {name: float(weight or 1) for name, weight in _RANGE.findall(accepted.decode("latin-1"))}
    preferred = sorted((name for name in weights if weights[name]), key=lambda name: -weights[name])
    return language_among([*parse_qs(query.decode("latin-1")).get("lang", ()), *preferred], default)
