"""`ruleengine export`: write rules in another language or format."""

from __future__ import annotations

import argparse
import sys

from ruleengine import Engine, RuleError, RuleSet, load
from ruleengine.atomic import replacing
from ruleengine.cli.options import add_output_file_option, add_reading_options, load_data
from ruleengine.cli.output import refuse_overwriting
from ruleengine.export.targets import TARGETS, export, target_for_file
from ruleengine.language.file_names import refuse_misnamed
from ruleengine.language.messages import msg

_GENERIC_ENDINGS = {"schema": [".json"], "pmml": [".xml"], "dmn": [".xml"]}
_TARGET_OPTIONS = ("dialect", "table", "decision", "probabilities", "key")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("rules", nargs="?", metavar="RULES", help="the rule file; --to schema needs none")
    parser.add_argument("--to", choices=TARGETS, help="the target (default: by the extension of -o)")
    add_output_file_option(parser, "write to FILE instead of standard output")
    sql = parser.add_argument_group("for --to sql")
    sql.add_argument(
        "--dialect", help="duckdb (the default), sqlite, postgres or spark; for dmn, feel or spiff"
    )
    sql.add_argument("--table", metavar="NAME", help="the table or view to read (default: data)")
    sql.add_argument("--data", metavar="FILE", help="a data file with the same columns as the table")
    parser.add_argument(
        "--probabilities",
        action="store_true",
        default=None,
        help="for sql and pmml: add the probability of each class",
    )
    sql.add_argument(
        "--list", action="append", metavar="LIST=TABLE", help="the table with the items of a list"
    )
    sql.add_argument("--key", metavar="COLUMN", help="the column that links each item to its case")
    dmn = parser.add_argument_group("for --to dmn")
    dmn.add_argument("--decision", metavar="NAME", help="write only this decision")
    add_reading_options(parser)


def run(arguments: argparse.Namespace) -> int:
    path = None if arguments.output == "-" else arguments.output
    target = _target(arguments.to, path)
    if arguments.rules is None and target != "schema":
        raise RuleError(
            msg("there are no rules to export"),
            hint=msg("write ruleengine export RULES --to {target}", target=target),
        )
    if target == "xlsx" and path is None and sys.stdout.isatty():
        raise RuleError(msg("a workbook cannot be shown in a terminal"), hint=msg("add -o FILE.xlsx"))
    refuse_overwriting([path], [name for name in (arguments.rules, arguments.data) if name])
    options = {
        name: value for name in _TARGET_OPTIONS if (value := getattr(arguments, name, None)) is not None
    }
    if arguments.list:
        options["lists"] = dict(pair.partition("=")[::2] for pair in arguments.list)
    rules = load(arguments.rules) if arguments.rules else RuleSet()
    if arguments.data:
        if target != "sql":
            raise RuleError(
                msg("the export to {target} has no use for --data", target=target), hint=msg("leave it out")
            )
        options["columns"] = load_data(arguments, Engine(rules).column_kinds).frame
    exported = export(rules, target, **options)
    content = exported.encode() if isinstance(exported, str) else exported
    if path is None:
        sys.stdout.buffer.write(content)
    else:
        with replacing(path) as scratch:
            scratch.write_bytes(content)
    return 0


def _target(asked: str | None, path: str | None) -> str:
    named = target_for_file(path or "")
    if asked and named and asked != named and {asked, named} != {"json", "schema"}:
        raise RuleError(
            msg("--to {asked} disagrees with the name {path}", asked=asked, path=path),
            hint=msg("change one, or leave --to out"),
        )
    target = asked or named
    if target is None:
        raise RuleError(
            msg("no target is given"), hint=msg("add --to and one of {targets}", targets=", ".join(TARGETS))
        )
    if path:
        refuse_misnamed(
            path,
            msg("the export to {target}", target=target),
            [*TARGETS[target].extensions, *_GENERIC_ENDINGS.get(target, ())],
        )
    return target
