"""`ruleengine lsp`: the language server, over standard input and output."""

from __future__ import annotations

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--stdio", action="store_true", help="the only transport; some editors pass this")


def run(arguments: argparse.Namespace) -> int:
    from ruleengine.lsp.server import make_server

    make_server().start_io()
    return 0
