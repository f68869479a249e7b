"""`ruleengine run`: decide one record or a table."""

from __future__ import annotations

import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING

from ruleengine import progress
from ruleengine.cli import options, output
from ruleengine.data.options import output_format
from ruleengine.data.records import TEXT_FORMATS, printable, table_text
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg

if TYPE_CHECKING:
    import polars as pl

    from ruleengine.data.source import Source
    from ruleengine.engine.engine import Engine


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
        "--reasons", action="store_true", help="add _reasons: why each rule that fired did so"
    )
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
    options.add_layout_options(parser)
    options.add_reading_options(parser)


def run(arguments: Namespace) -> int:
    format = output.chosen_format(arguments)
    source = _read_ahead(arguments)
    # Imported only now, while the file is being parsed.
    from ruleengine.api import load
    from ruleengine.engine.engine import Engine

    engine = Engine(load(arguments.rules))
    arguments.given = options.with_items_as_facts(arguments.given, engine.plan)
    if arguments.key and not any(items.is_given for items in engine.plan.lists):
        raise RuleError(msg("--key ties the items of a list to their case, and these rules take no list"))
    if options.are_facts(arguments.given) and not arguments.list:
        output.refuse_overwriting([arguments.output], [arguments.rules])
        _run_facts(engine, arguments, format)
    else:
        _run_file(engine, arguments, format, source)
    return 0


def _read_ahead(arguments: Namespace) -> Source | None:
    if len(arguments.given) != 1 or not os.path.isfile(arguments.given[0]):
        return None
    from ruleengine.data.read import read_ahead

    # A fault in the rules is told before one in the file, which is found again when it is opened.
    with suppress(RuleError):
        return read_ahead(arguments.given[0], options.reading_options(arguments))
    return None


def _run_facts(engine: Engine, arguments: Namespace, format: str) -> None:
    from ruleengine.batch.record import decide_record

    if arguments.rejects:
        raise RuleError(msg("--rejects is for a data file, not for facts"))
    if not arguments.given and engine.plan.inputs:
        names = [attribute.name for attribute in engine.plan.inputs if not attribute.owner]
        raise RuleError(
            msg("there is nothing to decide"),
            hint=msg(
                "give a data file, - for standard input, or name=value for {names}",
                names=", ".join(names[:20]),
            ),
        )
    facts = options.parse_facts(
        arguments.given, options.reading_options(arguments), engine.column_kinds, engine.rules.language
    )
    written = options.fact_texts(arguments.given) if format in TEXT_FORMATS else None
    decided = decide_record(
        engine, facts, written, arguments.details, arguments.probabilities, arguments.reasons
    )
    if format == "table":
        output.write_text(table_text(("attribute", "value"), decided.row.items()), arguments.output)
    else:
        output.write_records([decided.row], arguments, verbatim=decided.verbatim)
    output.note(*decided.notes)


def _run_file(engine: Engine, arguments: Namespace, format: str, source: Source | None) -> None:
    from ruleengine.batch.file import RunOptions, decide_file
    from ruleengine.data.write import path_beside, whole_file, write_tables

    path, rejects = output.file_path(arguments), arguments.rejects
    rejects_format = rejects and output_format(rejects)
    origin, layout = options.file_and_layout(arguments.given, arguments, engine)
    inputs = [arguments.rules, origin, *options.list_files(arguments).values()]
    output.refuse_overwriting([path, rejects], inputs)
    one_table = not path and format != "table"
    how = RunOptions(
        arguments.details,
        arguments.allow_missing,
        bool(rejects),
        arguments.probabilities,
        one_table,
        arguments.reasons,
    )
    with ExitStack() as stack:
        # Opened first and put in place last, so a run that fails changes no file.
        bad_rows = stack.enter_context(whole_file(rejects)) if rejects else None
        reading = options.reading_options(arguments)
        decided = stack.enter_context(decide_file(engine, source or origin, reading, how, layout))
        lists = decided.lists
        beside = {
            own: [path_beside(own, name) for name in lists if its_format != "xlsx"]
            for own, its_format in ((path, format), (rejects, rejects_format))
            if own
        }
        output.refuse_overwriting([*beside, *(each for own in beside.values() for each in own)], inputs)
        if bad_rows:
            others = {name: table.rejects(rejects_format) for name, table in lists.items()}
            write_tables(
                bad_rows, rejects, rejects_format, decided.main.rejects(rejects_format), others, stack
            )
        if path:
            others = {name: table.output(format, table.reader.dialect) for name, table in lists.items()}
            main = decided.main.output(format, decided.reader.dialect)
            write_tables(stack.enter_context(whole_file(path)), path, format, main, others, stack)
        else:
            if sys.stdout.isatty():
                # A bar would be drawn across the rows.
                stack.enter_context(progress.shown_by(None))
            if format == "table" and any(items.columns is None for items in engine.plan.lists):
                _show_unfolded(decided.results(format))
            else:
                main = decided.main.output(format, None)
                output.write_chunks(main.chunks, arguments, main.verbatim)
            for name, table in () if one_table else lists.items():
                output.write_text(f"\n{printable(name)}\n")
                output.write_chunks(table.results(format), arguments, table.verbatim(format))
    wrote = (
        msg("the rows of {name} are in {path}", name=name, path=own)
        for name, own in zip(lists, beside.get(path, ()), strict=False)
    )
    where = (
        msg(" in {names}", names=", ".join([rejects, *beside[rejects]]))
        if decided.rejected or decided.orphans
        else ""
    )
    output.note(*decided.notes, *wrote, decided.summary + where)


def _show_unfolded(chunks: Iterable[pl.DataFrame]) -> None:
    from ruleengine.batch.unfolding import unfolded_text

    first = 1
    for chunk in chunks:
        for text in unfolded_text(chunk, first):
            output.write_text(text)
        first += chunk.height
