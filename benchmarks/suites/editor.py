"""How long an author waits: for the parser, and for the language server through a real client."""

from __future__ import annotations

import asyncio
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from lsprotocol import types as lsp
from pytest_lsp import client_capabilities, make_test_lsp_client

import ruleengine
from benchmarks.harness import Figures, duration, race
from ruleengine.language import stored, stored_writer
from ruleengine.language.formatter import format_text
from ruleengine.language.parser import parse_ruleset

TARGET_SECONDS = 0.2
TYPED = "SI n1 > 5 AND t2 es v3 ENTONCES clase es c1"

# One line of each kind of rule, by its number, after the lines that it needs.
FEATURES = {
    "rows of a table": (
        "SI cp = t.cp ENTONCES p = t.precio\nTABLA t:\n| cp | precio |\n",
        "| 0{n} | {n},5 |",
    ),
    "built text": ("", 'SI a > {n} ENTONCES m = texto("Cuota {n}: {{a * 2:2}} de {{b}}")'),
    "own functions": ("", "FUNCION f{n}(x, w) = redondear(x / w + {n}, 2) SIEMPRE v{n} = f{n}(a, b)"),
    "tests in words": ("", "Si edad es mayor o igual que {n} y zona está en (a{n}, b), entonces r es v{n}."),
    "aggregates": ("CADA i EN l\n", "SI i.a > {n} ENTONCES i.d{n} = i.a / suma(i.c DONDE i.a < {n})"),
    "new items": (
        "CADA i EN l\nCADA v EN avisos\n",
        "SI i.a{n} > 0 ENTONCES NUEVO v(c = x{n}, n = posicion(i))",
    ),
    "probabilities": ("", "SI a > {n} ENTONCES c{n} es x SIEMPRE p{n} = probabilidad(c{n} es x)"),
}


def policy(size: int) -> str:
    choose = random.Random(size)

    def test(attribute: int) -> str:
        if attribute < 10:
            return f"n{attribute} {choose.choice('<>')} {choose.uniform(0, 100):.2f}"
        return f"t{attribute - 10} es v{choose.randrange(9)}"

    return "".join(
        f"SI {' AND '.join(map(test, choose.sample(range(20), 4)))} ENTONCES clase es c{rule % 5}\n"
        for rule in range(size)
    )


async def waits(path: Path, text: str) -> dict[str, list[float]]:
    """Seconds from each message to its answer."""
    client = make_test_lsp_client()
    await client.start_io(sys.executable, "-m", "ruleengine", "lsp")
    await client.initialize_session(lsp.InitializeParams(client_capabilities("visual-studio-code")))
    uri = path.as_uri()
    document = lsp.TextDocumentIdentifier(uri)
    client.text_document_did_open(lsp.DidOpenTextDocumentParams(lsp.TextDocumentItem(uri, "rules", 0, text)))
    await client.wait_for_notification(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
    middle = text.index("\n", len(text) // 2) + 1
    line = text.count("\n", 0, middle)
    found: dict[str, list[float]] = {}
    for length in range(1, len(TYPED) + 1):
        edited = lsp.TextDocumentContentChangeWholeDocument(
            f"{text[:middle]}{TYPED[:length]}\n{text[middle:]}"
        )
        start = time.perf_counter()
        client.text_document_did_change(
            lsp.DidChangeTextDocumentParams(lsp.VersionedTextDocumentIdentifier(length, uri), [edited])
        )
        await client.wait_for_notification(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        state = "broken" if client.diagnostics[uri] else "sound"
        found.setdefault(f"diagnostics, when the file is {state}", []).append(time.perf_counter() - start)
        if length % 4 == 0:
            position = lsp.Position(line, length)
            start = time.perf_counter()
            await client.text_document_completion_async(lsp.CompletionParams(document, position))
            found.setdefault("completion after an edit", []).append(time.perf_counter() - start)
            start = time.perf_counter()
            await client.text_document_semantic_tokens_full_async(lsp.SemanticTokensParams(document))
            found.setdefault("colours of the whole file", []).append(time.perf_counter() - start)
    assert not client.diagnostics[uri]
    await client.shutdown_session()
    await client.stop()
    return found


def sweeps() -> Iterator[Figures]:
    with tempfile.TemporaryDirectory() as folder:
        found = asyncio.run(waits(Path(folder, "policy.rules"), policy(1_000)))
    rows = []
    for name, seconds in sorted(found.items()):
        target = f"{duration(TARGET_SECONDS)}: {'met' if max(seconds) <= TARGET_SECONDS else 'missed'}"
        timings = duration(statistics.median(seconds)), duration(max(seconds))
        rows.append([name, len(seconds), *timings, target if name.startswith("diagnostics") else ""])
    yield Figures(
        "The language server",
        "A rule is typed, key by key, into the middle of a file of 1,000 rules with four tests each. "
        "Each time runs from a message of pytest-lsp's client to the answer of the server's own process.",
        ["Wait for", "Times", "Median", "Slowest", "Target for the slowest"],
        rows,
    )

    columns = []
    for size in (100, 1_000, 10_000):
        text = policy(size)
        rules = parse_ruleset(text)
        jobs = {
            "parse": partial(parse_ruleset, text),
            "print": partial(str, rules),
            "format": partial(format_text, text),
            "write JSON": partial(stored_writer.to_json, rules),
            "read JSON": partial(stored.from_json, stored_writer.to_json(rules)),
            "write YAML": partial(stored_writer.to_yaml, rules),
            "read YAML": partial(stored.from_yaml, stored_writer.to_yaml(rules)),
        }
        columns.append(race(*jobs.values(), repeats=3))
    yield Figures(
        "Reading and writing rules",
        "Syntax alone, without the checks of names and kinds, on rules of four tests. Best of three.",
        ["Job", "100 rules", "1,000 rules", "10,000 rules", "Growth of the last step"],
        [
            [job, *map(duration, seconds), f"{seconds[2] / seconds[1]:.1f}×"]
            for job, *seconds in zip(jobs, *columns, strict=True)
        ],
    )
    yield _loading()


def _loading() -> Figures:
    rows = []
    for name, (opening, line) in FEATURES.items():
        texts = (opening + "\n".join(line.format(n=n) for n in range(size)) for size in (50, 500, 5_000))
        seconds = race(*(partial(ruleengine.parse, text) for text in texts), repeats=3)
        rows.append([name, *map(duration, seconds), f"{seconds[2] / seconds[1]:.1f}×"])
    return Figures(
        "Loading each kind of rule",
        "`ruleengine.parse`, with the checks of names and kinds. Best of three.",
        ["Kind", "50 lines", "500 lines", "5,000 lines", "Growth of the last step"],
        rows,
    )
