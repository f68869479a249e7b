"""The service beside an empty FastAPI handler, and under reloads. The load comes from Debian's wrk."""

from __future__ import annotations

import json
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from signal import SIGINT

import httpx
from fastapi import FastAPI

import ruleengine
from benchmarks import workloads
from benchmarks.harness import ROOT, Figures

RELOADS = 100
empty = FastAPI()


@empty.post("/run")
async def nothing() -> None:
    pass


@contextmanager
def listening(*command: object) -> Iterator[tuple[httpx.Client, int]]:
    """Runs a server's command with a free loopback port after it, and gives a client and the process's number."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    words = [sys.executable, "-m", *map(str, command), "--port", str(port)]
    with (
        subprocess.Popen(words, cwd=ROOT, stderr=subprocess.DEVNULL) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=120, trust_env=False) as client,
    ):
        try:
            for _ in range(600):
                with socket.socket() as attempt:
                    if not attempt.connect_ex(("127.0.0.1", port)):
                        break
                time.sleep(0.1)
            client.get("/health")
            yield client, server.pid
        finally:
            server.terminate()


def load(client: httpx.Client, script: Path, seconds: int) -> subprocess.Popen[str]:
    command = ["wrk", "-t1", "-c16", f"-d{seconds}s", "-s", script, client.base_url.join("/run")]
    return subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True)


def outcome(wrk: subprocess.Popen[str]) -> tuple[float, int, int]:
    """Requests a second, requests answered, and requests lost or refused."""
    text = wrk.communicate()[0]
    faults = " ".join(re.findall(r"(?:Socket errors|Non-2xx or 3xx responses):(.*)", text))
    rate, answered = (
        re.findall(pattern, text)[0] for pattern in (r"Requests/sec:\s*(\S+)", r"(\d+) requests in")
    )
    return float(rate), int(answered), sum(map(int, re.findall(r"\d+", faults)))


def run() -> Iterator[Figures]:
    text, records = workloads.rule_text(workloads.first_match(1000)), workloads.table(200).to_dicts()
    with tempfile.TemporaryDirectory() as folder:
        rules, script = Path(folder, "list.rules"), Path(folder, "post.lua")
        rules.write_text(text)
        bodies = ", ".join(f"[[{json.dumps(record)}]]" for record in records)
        script.write_text(
            f"local bodies, sent = {{{bodies}}}, 0\nrequest = function() sent = sent + 1\n"
            'return wrk.format("POST", nil, {["Content-Type"] = "application/json"}, bodies[sent % #bodies + 1]) end'
        )
        with (
            listening("ruleengine", "serve", rules) as (ours, _),
            listening("uvicorn", f"{__name__}:empty", "--log-level", "warning", "--no-proxy-headers") as (
                theirs,
                _,
            ),
        ):
            engine = ruleengine.Engine(ruleengine.parse(text))
            assert all(
                ours.post("/run", json=r).json()["conclusions"] == engine.run(r).conclusions for r in records
            )
            rounds = [[outcome(load(client, script, 3)) for client in (ours, theirs)] for _ in range(3)]
            assert not any(lost for both in rounds for _, _, lost in both)
            served, baseline = (max(rate for rate, _, _ in own) for own in zip(*rounds, strict=True))

            wrk, deadline = load(ours, script, 300), time.monotonic() + 290
            for edit in range(RELOADS):
                rules.write_text(f"{text}SIEMPRE edit = {edit}\n")
                while ours.post("/run", json=records[0]).json()["conclusions"].get("edit") != edit:
                    assert time.monotonic() < deadline
                    time.sleep(0.02)
            wrk.send_signal(SIGINT)
            _, answered, lost = outcome(wrk)
    yield Figures(
        "The service",
        "`POST /run` with 1,000 rules and 200 records of 20 inputs, beside a FastAPI handler that reads and answers "
        "nothing. Each is one uvicorn process; `wrk` keeps 16 loopback connections busy, best of three runs of 3 s. "
        "The reloads rewrite the rule file in place under that load, each waiting until the edit is served.",
        ["", "Measured", "Target"],
        [
            ["Empty handler", f"{baseline:,.0f} requests a second", ""],
            ["`/run`", f"{served:,.0f} requests a second ({int(100 * served / baseline)}%)", "80%"],
            [f"During {RELOADS} reloads", f"{lost} of {answered + lost:,} requests lost", "none"],
        ],
    )
