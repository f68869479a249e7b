"""`ruleengine run`: decide one record or a table."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from contextlib import ExitStack

from ruleengine import progress
from ruleengine.api import load
from ruleengine.cli import options, output
from ruleengine.data.options import output_format
from ruleengine.data.records import TEXT_FORMATS, table_text
from ruleengine.engine.engine import Engine
from ruleengine.language.diagnostics import RuleError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("rules", metavar="RULES", help="the rule file")
    parser.add_argument(
        "given",
        metavar="DATA",
        nargs="*",
        help="a data file, - for standard input, or facts such as edad=22 uso=particular",
    )
    parser.add_argument("--details", action="store_true", help="add _fired and _missing to each row")
    parser.add_argument(
        "--probabilities", action="store_true", help="add a column such as P(riesgo=alto) for each class"
    )
    parser.add_argument(
        "--allow-missing", action="store_true", help="take an input with no column as not given"
    )
    parser.add_argument(
        "--rejects", metavar="FILE", help="write bad rows to FILE with their reasons, and go on"
    )
    options.add_output_options(parser)
    options.add_reading_options(parser)


def run(arguments: Namespace) -> int:
    format = output.chosen_format(arguments)
    engine = Engine(load(arguments.rules))
    arguments.given = options.with_items_as_facts(arguments.given, engine.plan)
    if options.are_facts(arguments.given):
        output.refuse_overwriting([arguments.output], [arguments.rules])
        _run_facts(engine, arguments, format)
    else:
        output.refuse_overwriting([arguments.output, arguments.rejects], [arguments.rules, *arguments.given])
        _run_file(engine, arguments, format)
    return 0


def _run_facts(engine: Engine, arguments: Namespace, format: str) -> None:
    from ruleengine.batch.record import decide_record

    if arguments.rejects:
        raise RuleError("--rejects is for a data file, not for facts")
    if not arguments.given and engine.plan.inputs:
        names = [attribute.name for attribute in engine.plan.inputs]
        raise RuleError(
            "there is nothing to decide",
            hint=f"give a data file, - for standard input, or name=value for {', '.join(names[:20])}",
        )
    facts = options.parse_facts(
        arguments.given, options.reading_options(arguments), engine.column_kinds, engine.rules.language
    )
    written = options.fact_texts(arguments.given) if format in TEXT_FORMATS else None
    decided = decide_record(engine, facts, written, arguments.details, arguments.probabilities)
    if format == "table":
        output.write_text(table_text(("attribute", "value"), decided.row.items()), arguments.output)
    else:
        output.write_records([decided.row], arguments, verbatim=decided.verbatim)
    output.note(*decided.notes)


def _run_file(engine: Engine, arguments: Namespace, format: str) -> None:
    from ruleengine.batch.file import RunOptions, decide_file
    from ruleengine.data.write import whole_file

    rejects_format = arguments.rejects and output_format(arguments.rejects)
    how = RunOptions(
        arguments.details, arguments.allow_missing, bool(arguments.rejects), arguments.probabilities
    )
    with ExitStack() as stack:
        # Opened first and put in place last, so a run that fails changes neither file.
        rejects = stack.enter_context(whole_file(arguments.rejects)) if arguments.rejects else None
        decided = stack.enter_context(
            decide_file(engine, arguments.given[0], options.reading_options(arguments), how)
        )
        reader = decided.reader
        if rejects:
            decided.write_rejects(rejects, rejects_format)
            rejects.flush()
        dialect = reader.dialect if output.file_path(arguments) else None
        if not output.file_path(arguments) and sys.stdout.isatty():
            # A bar would be drawn across the rows.
            stack.enter_context(progress.shown_by(None))
        output.write_chunks(decided.results(format, dialect), arguments, decided.verbatim(format), dialect)
    output.note(*decided.notes, decided.summary + (f" in {arguments.rejects}" if decided.rejected else ""))
