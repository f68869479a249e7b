"""The options that say what is learned, and from which columns."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ruleengine.data.names import find_column
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg

if TYPE_CHECKING:
    import polars as pl


def add_task_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--task",
        choices=("classes", "numbers"),
        help="whether a column of numbers names classes or is a quantity",
    )


def is_numeric(arguments: Namespace) -> bool | None:
    return None if arguments.task is None else bool(arguments.task == "numbers")


def add_ignore_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--ignore", metavar="COLUMNS", action="append", help="columns to leave out, such as id,fecha"
    )


def ignored_columns(names: Sequence[str], arguments: Namespace) -> list[str]:
    listed = (
        name for entry in arguments.ignore or () for name in ([entry] if entry in names else entry.split(","))
    )
    return list(dict.fromkeys(find_column(names, name.strip()) for name in listed))


def without_ignored(frame: pl.DataFrame, arguments: Namespace, target: str) -> pl.DataFrame:
    ignored = ignored_columns(frame.columns, arguments)
    if target in ignored:
        raise RuleError(
            msg("{target} is the target, so it cannot be ignored", target=target),
            hint=msg("name the target with --target"),
        )
    return frame.drop(ignored)
