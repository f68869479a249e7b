"""`ruleengine lsp`: the language server, over standard input and output."""

from __future__ import annotations

import argparse
import sys


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--stdio", action="store_true", help="the only transport; some editors pass this")


def run(arguments: argparse.Namespace) -> int:
    from ruleengine.lsp.server import make_server

    # The server closes its stream as it ends, and standard output must outlive it.
    with open(sys.stdout.fileno(), "wb", closefd=False) as stream:
        make_server().start_io(stdout=stream)
    return 0
