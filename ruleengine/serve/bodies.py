"""Reads the bodies of requests, and writes those of answers and refusals."""

from __future__ import annotations

import asyncio
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from ruleengine.language.diagnostics import Diagnostic, Place, RuleError
from ruleengine.language.messages import code_of, msg, translated, translated_within

BODY_SECONDS = 30

_encoder = json.JSONEncoder(separators=(",", ":"), default=str)


def encoded(content: Any) -> bytes:
    return _encoder.encode(content).encode()


def worded(content: Any) -> bytes:
    """Like `encoded`, with each message translated into the language of the request."""
    return encoded(translated_within(content))


def json_response(body: bytes, status: int = 200) -> Response:
    return Response(body, status, media_type="application/json")


class Refusal(Exception):
    """An answer other than 200. Each fault has a `code` and a `message`, and perhaps a `hint` and an `attribute`."""

    def __init__(self, status: int, message: str | list[dict[str, Any]], hint: str | None = None) -> None:
        super().__init__(status, message, hint)
        self.status = status
        self.faults = (
            [{"code": code_of(message), "message": message, "hint": hint}]
            if isinstance(message, str)
            else message
        )

    @classmethod
    def of(cls, error: RuleError, **more: Any) -> Refusal:
        return cls(422, [described(fault) | more for fault in error.diagnostics])

    def response(self) -> Response:
        response = json_response(worded({"detail": self.faults}), self.status)
        if self.status == 401:
            response.headers["WWW-Authenticate"] = "Bearer"
        return response


@contextmanager
def refusing() -> Iterator[None]:
    try:
        yield
    except RuleError as error:
        raise Refusal.of(error) from None


def described(fault: Diagnostic) -> dict[str, Any]:
    parts = {
        "attribute": getattr(fault, "attribute", None),
        "code": fault.code,
        "message": translated(fault.message),
        "hint": fault.hint and translated(fault.hint),
    }
    if isinstance(fault.place, Place):
        return parts | {
            "line": fault.place.line,
            "column": fault.place.column,
            "excerpt": fault.place.excerpt(),
        }
    return parts | ({"place": translated(fault.place)} if fault.place else {})


async def read_body(request: Request, most_megabytes: int) -> bytes:
    most = most_megabytes << 20
    chunks, size = [], int(request.headers.get("content-length", 0))
    if size <= most:
        size = 0
        try:
            async with asyncio.timeout(BODY_SECONDS):
                async for chunk in request.stream():
                    chunks.append(chunk)
                    if (size := size + len(chunk)) > most:
                        break
        except TimeoutError:
            raise Refusal(
                408, msg("the body took over {body_seconds} seconds to arrive", body_seconds=BODY_SECONDS)
            ) from None
    if size > most:
        raise Refusal(
            413,
            msg("the body is over {most_megabytes} MB", most_megabytes=most_megabytes),
            msg("send fewer records, or use ruleengine run"),
        )
    return b"".join(chunks)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entries = dict(pairs)
    if len(entries) < len(pairs):
        seen: set[str] = set()
        for name, _ in pairs:
            if name in seen:
                raise Refusal(
                    422,
                    [described(Diagnostic(msg("{name} is given twice", name=name))) | {"attribute": name}],
                )
            seen.add(name)
    return entries


_decoder = json.JSONDecoder(object_pairs_hook=_object)


def decoded(body: bytes) -> Any:
    try:
        return _decoder.decode(body.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        reason = msg("it is nested too deeply") if isinstance(error, RecursionError) else error
        raise Refusal(
            422,
            msg("the body is not JSON: {reason}", reason=reason),
            msg('send facts such as {{"edad": 22}}, in UTF-8'),
        ) from None
