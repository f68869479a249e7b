"""The page's routes about a file. Their modules load Polars, so they are imported on first use."""

from __future__ import annotations

import asyncio
import hashlib
from collections.abc import Awaitable, Callable
from importlib import import_module
from typing import TYPE_CHECKING

from starlette.requests import Request
from starlette.responses import Response

from ruleengine.data.source import Upload
from ruleengine.language.messages import language_read, msg
from ruleengine.serve.bodies import Refusal, decoded, encoded, json_response, read_body, worded
from ruleengine.serve.cache import Cache
from ruleengine.serve.live import LiveRules, NoRules, Served
from ruleengine.serve.log import ServiceLog
from ruleengine.serve.queries import FileQuery, query_in
from ruleengine.serve.workers import Workers

if TYPE_CHECKING:
    from ruleengine.serve.listing import Listing

MOST_UPLOAD_MEGABYTES = 32
KEPT_UPLOAD_MEGABYTES, KEPT_RESULT_MEGABYTES = 128, 384
# Writing a workbook and learning are given this many times the usual time limit.
PATIENCE = 10


class FileRoutes:
    def __init__(self, live: LiveRules | NoRules, log: ServiceLog | None, workers: Workers) -> None:
        self._live, self._service_log, self._workers = live, log, workers
        self._uploads: Cache[Upload] = Cache(KEPT_UPLOAD_MEGABYTES)
        self._listings: Cache[Listing] = Cache(KEPT_RESULT_MEGABYTES)

    def routes(self) -> dict[str, Callable[[Request], Awaitable[Response]]]:
        learning = dict.fromkeys(("columns", "learn", "score"), self._learning)
        return {
            "upload": self._upload,
            "table": self._table,
            "row": self._row,
            "download": self._download,
            **learning,
        }

    async def _upload(self, request: Request) -> Response:
        """A file's key is a hash of its name and content, so only someone who has it can ask about it."""
        upload = Upload(request.query_params.get("name", ""), await read_body(request, MOST_UPLOAD_MEGABYTES))
        key = await asyncio.to_thread(_hash, encoded(upload.name), upload.data)
        self._uploads.put(key, upload, len(upload.data))
        return json_response(encoded({"upload": key}))

    async def _query(
        self, request: Request, module: str = "ruleengine.serve.tables"
    ) -> tuple[Served, FileQuery, Upload]:
        query = query_in(decoded(await read_body(request, 8)), FileQuery)
        # In a thread, or no decision would be answered while these first load.
        await asyncio.to_thread(import_module, module)
        if (upload := self._uploads.get(query.upload)) is None:
            raise Refusal(410, msg("the service no longer holds that file"), msg("send it again"))
        return self._live.current, query, upload

    async def _listing(self, served: Served, query: FileQuery, upload: Upload) -> Listing:
        table = _hash(encoded([query.upload, sorted(query.reading.items()), served.hash, query.draft]))
        # A listing is worded in one language, but its decisions are logged once for both.
        key = f"{table} {language_read()}"
        if (listing := self._listings.get(key)) is None:
            from ruleengine.serve.tables import decide

            keys = self._service_log.keys if self._service_log else None
            listing, lines = await self._workers.run(decide, served, query, upload, keys)
            if self._service_log:
                await self._service_log.record(served, lines, table)
            self._listings.put(key, listing, listing.size)
        return listing

    async def _table(self, request: Request) -> Response:
        served, query, upload = await self._query(request)
        listing = await self._listing(served, query, upload)
        return json_response(worded(await asyncio.to_thread(listing.page, query.rows, query.first_row)))

    async def _row(self, request: Request) -> Response:
        asked = await self._query(request)
        from ruleengine.serve.tables import case

        return json_response(worded(await self._workers.run(case, *asked)))

    async def _download(self, request: Request) -> Response:
        asked = await self._query(request)
        from ruleengine.serve.tables import download

        # Making the listing logs the decisions, which must come before their download.
        await self._listing(*asked)
        file = await self._workers.run(download, *asked, patience=PATIENCE)
        return Response(file, media_type="application/octet-stream")

    async def _learning(self, request: Request) -> Response:
        asked = await self._query(request, "ruleengine.serve.learning")
        from ruleengine.serve.learning import TOPICS

        job = TOPICS[request.url.path.rpartition("/")[2]]
        answer = await self._workers.run(job, *asked, patience=PATIENCE)
        return json_response(worded(answer))


def _hash(*parts: bytes) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()
