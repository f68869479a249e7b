"""`ruleengine serve`: decisions over HTTP, with a page that explains them."""

from __future__ import annotations

import logging
import os
import socket
from argparse import ArgumentParser, Namespace

from ruleengine.cli.output import note, refuse_overwriting
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.file_names import refuse_misnamed
from ruleengine.language.messages import msg


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "rules",
        metavar="RULES",
        nargs="?",
        help="the rule file, whose saved edits take effect if its tests pass; with none, the page learns rules from a table",
    )
    parser.add_argument(
        "--no-gate",
        action="store_true",
        help="serve any rules that load, whatever their test cases and typos",
    )
    parser.add_argument(
        "--port", type=int, default=8000, metavar="N", help="default: 8000; 0 takes a free one"
    )
    parser.add_argument(
        "--host", default="127.0.0.1", help="the address to listen on; any but loopback needs a token"
    )
    parser.add_argument(
        "--token", help="what requests must send as a bearer token (default: $RULEENGINE_TOKEN)"
    )
    parser.add_argument(
        "--allow-host",
        metavar="NAME",
        action="append",
        default=[],
        help="a name that the Host header may give",
    )
    parser.add_argument(
        "--log",
        metavar="FILE",
        help="append each decision as a line of JSON, and keep the rules that made it",
    )
    parser.add_argument(
        "--key",
        metavar="FIELD",
        action="append",
        default=[],
        help="a field to log though no rule reads it, such as an order's number",
    )
    parser.add_argument(
        "--time-limit",
        type=float,
        metavar="SECONDS",
        help="for a how-to or an upload (default: 20)",
    )


def run(arguments: Namespace) -> int:
    import uvicorn

    from ruleengine.serve.app import TIME_LIMIT_SECONDS, create_app
    from ruleengine.serve.guard import LOCAL_NAMES, is_loopback

    host, token = arguments.host, arguments.token or os.environ.get("RULEENGINE_TOKEN") or None
    time_limit = TIME_LIMIT_SECONDS if arguments.time_limit is None else arguments.time_limit
    if not 0 <= arguments.port < 1 << 16 or not 0 < time_limit < 1e6:
        raise RuleError(
            msg("--port goes from 0 to 65535, and --time-limit must be a positive number of seconds")
        )
    if not is_loopback(host) and token is None:
        raise RuleError(
            msg("listening on {host} needs a token", host=host),
            hint=msg("set RULEENGINE_TOKEN, or add --token"),
        )
    if arguments.key and not arguments.log:
        raise RuleError(msg("--key names a field to log"), hint=msg("add --log FILE"))
    if arguments.log and arguments.rules is None:
        raise RuleError(msg("--log records the decisions of rules in service"), hint=msg("name a rule file"))
    if arguments.log:
        refuse_misnamed(arguments.log, msg("the log"), [".jsonl", ".ndjson"])
    refuse_overwriting([arguments.log], [arguments.rules])
    hosts = [*LOCAL_NAMES, host, *arguments.allow_host] if is_loopback(host) or arguments.allow_host else None
    app = create_app(
        arguments.rules,
        log_file=arguments.log,
        keys=arguments.key,
        token=token,
        hosts=hosts,
        time_limit=time_limit,
        gate=not arguments.no_gate,
    )
    try:
        listener = socket.create_server(
            (host, arguments.port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise RuleError(
            msg("cannot listen: {reason}", reason=error.strerror),
            hint=msg("choose another --port or --host"),
        ) from None
    # Connections inherit this. asyncio sets it only on sockets that name their protocol, and each answer would wait.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    logging.basicConfig(format="%(asctime)s %(message)s", level=logging.INFO)
    address = f"[{host}]" if ":" in host else host
    note(
        msg(
            "serving {rules} at http://{address}:{port}/",
            rules=arguments.rules or msg("the page"),
            address=address,
            port=listener.getsockname()[1],
        )
    )
    uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none", proxy_headers=False)).run([listener])
    return 0
