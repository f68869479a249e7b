"""The options and output that `check`, `diff` and `test` share."""

from __future__ import annotations

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import IO

from ruleengine.check.lists import MOST_ITEMS
from ruleengine.cli import options, output
from ruleengine.data.cells import plain_value
from ruleengine.data.options import output_format
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg, translated_within

MOST_SHOWN = 10


def add_time_limit_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--time-limit",
        type=float,
        default=60,
        metavar="SECONDS",
        help="leave what is still open after this long undecided (default: 60)",
    )


def add_report_options(parser: ArgumentParser, data_help: str) -> None:
    parser.add_argument("--data", metavar="FILE", help=data_help)
    parser.add_argument("--rejects", metavar="FILE", help="with --data, write bad rows to FILE, and go on")
    parser.add_argument(
        "--allow-missing", action="store_true", help="take an input with no column as not given"
    )
    parser.add_argument(
        "--all", action="store_true", help=f"show everything, not just {MOST_SHOWN} of each sort"
    )
    parser.add_argument("--format", choices=("text", "json"), default="text", help="sentences, or JSON")
    parser.add_argument(
        "--items",
        type=int,
        default=MOST_ITEMS,
        metavar="N",
        help=f"search lists of up to N items (default: {MOST_ITEMS})",
    )
    add_time_limit_option(parser)
    options.add_output_file_option(parser, "write the report to FILE")
    options.add_layout_options(parser)
    options.add_reading_options(parser)


def data_files(arguments: Namespace) -> list[str | None]:
    return [arguments.data, *options.list_files(arguments).values()]


def refuse_without_data(arguments: Namespace, *names: str) -> None:
    for name in names:
        if getattr(arguments, name) and not arguments.data:
            raise RuleError(msg("--{name} goes with --data", name=name))


@contextmanager
def rejects_written(write: Callable[[IO[bytes], str], None], arguments: Namespace) -> Iterator[None]:
    """The file is put in place last, so a report that cannot be written changes neither."""
    from ruleengine.data.write import whole_file

    if not arguments.rejects:
        yield
        return
    with whole_file(arguments.rejects) as file:
        write(file, output_format(arguments.rejects))
        file.flush()
        yield


def wants_json(arguments: Namespace) -> bool:
    return bool(arguments.format == "json" or (arguments.output or "").lower().endswith(".json"))


def write_json(document: object, arguments: Namespace) -> None:
    output.write_text(
        json.dumps(plain_value(translated_within(document)), ensure_ascii=False, indent=2) + "\n",
        arguments.output,
        "JSON",
    )


def shown(lines: Sequence[object], sort: str, arguments: Namespace) -> list[str]:
    """The first few of one sort, and how many more there are."""
    if arguments.all or len(lines) <= MOST_SHOWN + 1:
        return list(map(str, lines))
    return [
        *map(str, lines[:MOST_SHOWN]),
        msg("… and {count:,} more {sort} (--all shows them)", count=len(lines) - MOST_SHOWN, sort=sort),
    ]
