"""`ruleengine import`: turn a decision table, DMN, PMML or Weka's printed model into rules."""

from __future__ import annotations

import argparse
from dataclasses import asdict

from ruleengine.cli.options import (
    add_language_option,
    add_output_file_option,
    add_reading_options,
    reading_options,
)
from ruleengine.cli.output import note, refuse_overwriting, write_text
from ruleengine.importers import import_rules
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file",
        metavar="FILE",
        help="a decision table (.xlsx, .xls, .ods or CSV), a DMN or PMML model, or a model that Weka printed",
    )
    parser.add_argument(
        "--target",
        action="append",
        default=[],
        metavar="COLUMN",
        help="a column of conclusions, or a DMN decision; may be repeated "
        "(default: those marked ENTONCES or THEN, else the last)",
    )
    add_output_file_option(parser, "save the rules as .rules, .json or .yaml")
    add_language_option(parser)
    add_reading_options(parser, of_data=False)


def run(arguments: argparse.Namespace) -> int:
    path = None if arguments.output == "-" else arguments.output
    refuse_overwriting([path], [arguments.file])
    options = asdict(reading_options(arguments))
    if options.pop("missing"):
        raise RuleError(
            msg("--missing is for data, not for rules"), hint=msg("write - for any value, or null for none")
        )
    rules = import_rules(
        arguments.file, target=arguments.target, language=arguments.lang, on_note=note, **options
    )
    if path is None:
        write_text(str(rules))
    else:
        rules.save(path)
    return 0
