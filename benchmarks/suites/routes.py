"""Each route of the service and of its page, at three sizes."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from uuid import uuid4

import httpx

from benchmarks import growth, policies, samples
from benchmarks.harness import Figures
from benchmarks.suites.calls import FACTS, FEW_ROWS, ROWS, RULES
from benchmarks.suites.service import listening

Requests = dict[str, Callable[[], httpx.Response]]
ORDERS = (2, 500, 5000)


def about_rules(client: httpx.Client, size: int) -> Requests:
    def post(path: str, body: object) -> Callable[[], httpx.Response]:
        return partial(client.post, path, json=body)

    return {
        "`/run`": post("/run", FACTS),
        "`/explain`": post("/explain", FACTS),
        "`/how-to`": post("/how-to", {"facts": FACTS, "goal": {"segment": "s0"}}),
        "`/ask`": post("/ask", {"facts": {"age": 41}}),
        "`/rules`": partial(client.get, "/rules"),
        "a letter": post("/page/report", {"facts": FACTS}),
        "a decision table": post("/page/decision-table", {}),
        "a case under a draft": post("/page/explain", {"facts": FACTS, "draft": _edited(size)}),
        "the review of a draft": post("/page/review", {"draft": _edited(size)}),
    }


def about_list(client: httpx.Client, rows: int) -> Requests:
    return {"`/run`, a list": partial(client.post, "/run", json=samples.customers(rows).to_dicts())}


def about_orders(client: httpx.Client, count: int) -> Requests:
    return {"`/run`, orders of ten lines": partial(client.post, "/run", json=policies.order(count).cases)}


def about_file(client: httpx.Client, rows: int) -> Requests:
    content = samples.customers(rows).write_csv().encode()

    def upload() -> dict[str, str]:
        # Under a new name each time, since the service keeps what it has decided.
        return client.post("/page/upload", params={"name": f"{uuid4()}.csv"}, content=content).json()

    def post(topic: str, **more: object) -> Callable[[], httpx.Response]:
        return partial(client.post, f"/page/{topic}", json=sent | more)

    sent = upload()
    return {
        "an upload": lambda: client.post("/page/table", json=upload()),
        "its impact under a draft": lambda: client.post(
            "/page/table", json=upload() | {"draft": _edited(100)}
        ),
        "a page of its rows": post("table", first_row=rows // 2),
        "the case in its last row": post("row", number=rows),
        "its download as CSV": post("download"),
        "its download for Excel": post("download", format="xlsx"),
        "learning from it": post("learn", target="segment"),
        "a score on it": post("score", target="segment"),
    }


def _edited(size: int) -> str:
    return samples.policy(size).replace("income > ", "income >= 1", 1)


def sweeps() -> Iterator[Figures]:
    groups = [
        ("rules", RULES, samples.policy, about_rules),
        ("rows", FEW_ROWS, lambda _: samples.policy(100), about_list),
        ("orders", ORDERS, lambda _: policies.order(1).rules, about_orders),
        ("rows", ROWS, lambda _: samples.policy(100), about_file),
    ]
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "policy.rules")
        for unit, sizes, text, requests in groups:
            measured: dict[str, list[tuple[float, float]]] = {}
            for size in sizes:
                path.write_text(text(size), encoding="utf-8")
                with listening("ruleengine", "serve", path) as (client, process):
                    for name, request in requests(client, size).items():
                        request().raise_for_status()
                        figures = growth.best_time(request), growth.peak_megabytes(process)
                        measured.setdefault(name, []).append(figures)
            rows += [[name, *growth.cells(unit, sizes, own)] for name, own in measured.items()]
    yield Figures(
        "HTTP routes at three sizes",
        "One request at a time over loopback, the client's own time included, after one to warm up. Files and lists "
        "meet 100 rules. Memory is the server's peak, without the processes that do slow work.",
        ["Route", *growth.HEADER],
        rows,
    )
