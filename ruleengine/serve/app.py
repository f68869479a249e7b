"""The service's routes."""

from __future__ import annotations

import asyncio
import os
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager, suppress
from importlib import import_module
from importlib.resources import files
from typing import Any

from fastapi import FastAPI, Request, Response
from starlette.requests import ClientDisconnect

from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import language_read, msg, translated
from ruleengine.serve import answers
from ruleengine.serve.bodies import Refusal, decoded, described, encoded, json_response, read_body
from ruleengine.serve.file_routes import FileRoutes
from ruleengine.serve.guard import LOCAL_NAMES, Guard
from ruleengine.serve.language import InReadersLanguage
from ruleengine.serve.live import LiveRules, NoRules, Served
from ruleengine.serve.log import ServiceLog
from ruleengine.serve.openapi import openapi
from ruleengine.serve.queries import Answer, Keys, Query, query_in
from ruleengine.serve.workers import Workers

MOST_FACT_MEGABYTES = 8
# A small request is decided on the event loop, and a larger one in a thread. Past these bounds, a worker takes it.
QUICK_BYTES, QUICK_SECONDS = 1 << 14, 0.05
MOST_THREAD_BYTES, THREAD_SECONDS = 1 << 20, 0.5
TIME_LIMIT_SECONDS = 20.0

_MEDIA_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript"}
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def create_app(
    rules: str | os.PathLike[str] | None = None,
    *,
    log_file: str | None = None,
    keys: Collection[str] = (),
    token: str | None = None,
    hosts: Collection[str] | None = LOCAL_NAMES,
    time_limit: float = TIME_LIMIT_SECONDS,
    gate: bool = True,
) -> FastAPI:
    """The decision service and its page, as a FastAPI application.

    Args:
        rules: The path of the rule file, which is reloaded when it changes. With None, only the page is of use,
            to learn or write rules.
        log_file: A file to log each decision to.
        keys: Fields to log though no rule reads them.
        token: A secret that requests must send as `Authorization: Bearer TOKEN`.
        hosts: The names that the Host header may have; None allows any.
        time_limit: The seconds that slow work may take.
        gate: Whether to refuse rules that fail their test cases.

    Example:
        >>> from ruleengine.serve import create_app
        >>> "/run" in [route.path for route in create_app("rulesets/jugar.rules").routes]
        True
    """
    live = NoRules() if rules is None else LiveRules(rules, gate=gate, logged=bool(log_file))
    log, workers = ServiceLog(log_file, keys) if log_file else None, Workers(time_limit)
    service, files_on_page = _Service(live, log, workers, bool(token)), FileRoutes(live, log, workers)
    app = FastAPI(openapi_url=None, lifespan=service.lifespan)
    # These routes have no FastAPI models: the facts' shape changes with the rules, and the engine checks them.
    deciding = {
        "/run": service.run,
        "/explain": service.explain,
        "/how-to": service.how_to,
        "/ask": service.interview,
    }
    for path, route in deciding.items():
        app.add_route(path, _no_rules if rules is None else route, ["POST"])
    app.add_route("/rules", service.rules)
    app.add_route("/health", service.health)
    app.add_route("/openapi.json", service.schema)
    for topic, about_file in files_on_page.routes().items():
        app.add_route(f"/page/{topic}", about_file, ["POST"])
    app.add_route("/page/review", service.review, ["POST"])
    app.add_route("/page/{topic}", service.for_page, ["POST"])
    for path in service.page:
        app.add_route(path, service.page_file)
    app.add_exception_handler(Refusal, _refuse)
    app.add_exception_handler(ClientDisconnect, _refuse)
    app.add_middleware(Guard, hosts=hosts, token=token, public=set(service.page))
    app.add_middleware(InReadersLanguage, default=language_read())
    return app


async def _no_rules(request: Request) -> Response:
    raise Refusal(409, msg("no rules are in service"), msg("start it with ruleengine serve RULES"))


async def _refuse(request: Request, error: Exception) -> Response:
    return (
        error if isinstance(error, Refusal) else Refusal(400, msg("the request was cut short"))
    ).response()


class _Service:
    def __init__(
        self, live: LiveRules | NoRules, log: ServiceLog | None, workers: Workers, needs_token: bool
    ) -> None:
        self._live, self._service_log, self._workers, self._needs_token = live, log, workers, needs_token
        self._keys = log.keys if log else None
        self.page = {
            "/" if file.name == "index.html" else f"/{file.name}": (
                file.read_bytes(),
                _MEDIA_TYPES[extension],
            )
            for file in (files("ruleengine.serve") / "page").iterdir()
            if (extension := file.name.rpartition(".")[2]) in _MEDIA_TYPES
        }

    @asynccontextmanager
    async def lifespan(self, app: FastAPI) -> AsyncIterator[None]:
        with self._live.watching():
            yield
        self._workers.stop_idle()

    async def run(self, request: Request) -> Response:
        body = await read_body(request, MOST_FACT_MEGABYTES)
        served = self._live.current
        return await self._send(served, await self._decide(served, body))

    async def _send(self, served: Served, answer: Answer) -> Response:
        """Logs the decisions first, so that none is answered and then lost."""
        if self._service_log:
            await self._service_log.record(served, answer.lines)
        return json_response(answer.body)

    async def _decide(self, served: Served, body: bytes) -> Answer:
        with suppress(answers.TooSlow):
            if len(body) <= QUICK_BYTES:
                return answers.decide(served, body, self._keys, QUICK_SECONDS)
            if len(body) <= MOST_THREAD_BYTES:
                return await asyncio.to_thread(answers.decide, served, body, self._keys, THREAD_SECONDS)
        return await self._workers.run(answers.decide, served, body, self._keys)

    async def explain(self, request: Request) -> Response:
        query = request.query_params
        fields: dict[str, Any] = {
            "facts": decoded(await read_body(request, 1)),
            "why": query.get("why"),
            "lang": query.get("lang"),
        }
        if "why_not" in query:
            name, equals, value = query["why_not"].partition("=")
            fields["goal"] = {name: value if equals else True}
        return await self._ask_quickly("explain", query_in(fields, Query))

    async def how_to(self, request: Request) -> Response:
        return await self._ask_slowly("how-to", await read_body(request, MOST_FACT_MEGABYTES))

    async def interview(self, request: Request) -> Response:
        return await self._ask_slowly("ask", await read_body(request, 1), self._keys)

    async def rules(self, request: Request) -> Response:
        return await self._ask_quickly("rules", Query())

    async def review(self, request: Request) -> Response:
        # In a thread, or no decision would be answered while the checker first loads.
        review = (await asyncio.to_thread(import_module, "ruleengine.serve.review")).review
        query = query_in(decoded(await read_body(request, MOST_FACT_MEGABYTES)), Query)
        found = await self._workers.run(review, self._live.current, query, self._live.case_files())
        return json_response(encoded(found))

    async def for_page(self, request: Request) -> Response:
        topic = request.path_params["topic"]
        if topic not in answers.TOPICS:
            raise Refusal(404, msg("there is no such question"))
        body = await read_body(request, MOST_FACT_MEGABYTES)
        if topic in ("rules", "case", "explain", "report") and len(body) <= QUICK_BYTES:
            query = query_in(decoded(body), Query)
            if query.draft is None:
                return await self._ask_quickly(topic, query, self._keys)
        return await self._ask_slowly(topic, body, self._keys)

    async def _ask_quickly(self, topic: str, query: Query, keys: Keys = None) -> Response:
        served = self._live.current
        return await self._send(served, await asyncio.to_thread(answers.ask, served, topic, query, keys))

    async def _ask_slowly(self, topic: str, body: bytes, keys: Keys = None) -> Response:
        served = self._live.current
        return await self._send(served, await self._workers.run(answers.ask, served, topic, body, keys))

    async def health(self, request: Request) -> Response:
        served, faults = self._live.current, self._live.faults
        state = {
            "status": "stale" if faults else "ok",
            "ruleset": served.hash,
            "rules": len(served.engine.rules),
            "error": translated(RuleError(*faults)) if faults else None,
            "objections": list(map(described, faults)),
        }
        return json_response(encoded(state))

    async def schema(self, request: Request) -> Response:
        served = self._live.current
        return json_response(encoded(openapi(served, served.name, self._needs_token)))

    async def page_file(self, request: Request) -> Response:
        content, media_type = self.page[request.url.path]
        return Response(content, headers=_PAGE_HEADERS, media_type=media_type)
