"""Who may ask: the Host header, the page's own origin, and the token."""

from __future__ import annotations

import hmac
import ipaddress
from collections.abc import Collection

from starlette.types import ASGIApp, Receive, Scope, Send

from ruleengine.language.messages import msg
from ruleengine.serve.bodies import Refusal

LOCAL_NAMES = ("localhost", "127.0.0.1", "::1")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard:
    """With `hosts` None any name will do. `public` paths hold nothing of the rules, and need no token."""

    def __init__(
        self, app: ASGIApp, hosts: Collection[str] | None, token: str | None, public: Collection[str]
    ) -> None:
        self._app, self._public = app, public
        self._hosts = (
            None
            if hosts is None
            else {(f"[{host}]" if ":" in host else host).lower().encode() for host in hosts}
        )
        self._authorization = None if token is None else token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(dict(scope["headers"]), scope["path"]) if scope["type"] == "http" else None
        await (refusal.response() if refusal else self._app)(scope, receive, send)

    def _refusal(self, headers: dict[bytes, bytes], path: str) -> Refusal | None:
        host = headers.get(b"host", b"").lower()
        name, colon, port = host.rpartition(b":")
        if self._hosts is not None and (name if colon and port.isdigit() else host) not in self._hosts:
            return Refusal(
                400, msg("the service does not go by that host name"), msg("start it with --allow-host NAME")
            )
        # A browser lets any site post here, though not read the answer.
        if b"origin" in headers and headers[b"origin"].lower().partition(b"://")[2] != host:
            return Refusal(403, msg("requests from other sites are refused"))
        if self._authorization is not None and path not in self._public:
            scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
            if scheme.lower() != b"bearer" or not hmac.compare_digest(token, self._authorization):
                return Refusal(
                    401,
                    msg("this needs the service's token"),
                    msg("send the header Authorization: Bearer TOKEN"),
                )
        return None
