"""`ruleengine diff`: prove that two rulesets agree, or show what changes."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from itertools import groupby

from ruleengine.api import load
from ruleengine.check import diff
from ruleengine.cli import options, output, proofs
from ruleengine.data.options import FORMAT_OF_EXTENSION, extension
from ruleengine.data.records import printable
from ruleengine.language.ast import RuleSet
from ruleengine.language.messages import counted, msg, translated


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD", help="the rules before the edit")
    parser.add_argument("new", metavar="NEW", help="the rules after it")
    proofs.add_report_options(parser, "report instead which cases of this table or log change, and why")
    parser.add_argument("--by", metavar="COLUMN", help="with --data, a column that splits the counts")
    parser.add_argument("--ignore-probabilities", action="store_true", help="compare only the conclusions")


def run(arguments: Namespace) -> int:
    output.refuse_overwriting(
        [arguments.output, arguments.rejects], [arguments.old, arguments.new, *proofs.data_files(arguments)]
    )
    proofs.refuse_without_data(arguments, "key", "list", "by", "rejects")
    old, new = load(arguments.old), load(arguments.new)
    return _count(old, new, arguments) if arguments.data else _prove(old, new, arguments)


def _prove(old: RuleSet, new: RuleSet, arguments: Namespace) -> int:
    changes = diff(
        old,
        new,
        probabilities=not arguments.ignore_probabilities,
        time_limit=arguments.time_limit,
        items=arguments.items,
    )
    if proofs.wants_json(arguments):
        proofs.write_json([change.to_dict() for change in changes], arguments)
    else:
        groups = groupby(changes, lambda change: (change.kind, change.attribute))
        blocks = (
            proofs.shown(list(own), printable(msg("for {name}", name=name)), arguments)
            for (_, name), own in groups
        )
        output.write_text(
            "".join(f"{translated(block)}\n\n" for own in blocks for block in own), arguments.output
        )
    undecided = sum(change.kind == "undecided" for change in changes)
    tally = msg(
        "{count} of change", count=counted(len(changes) - undecided, msg("kind"), msg("kinds"))
    ) + msg(", {undecided:,} undecided", undecided=undecided) * bool(undecided)
    output.note(tally if changes else msg("the two rulesets always agree"))
    return int(bool(changes))


def _count(old: RuleSet, new: RuleSet, arguments: Namespace) -> int:
    from ruleengine.policy.comparing import impact
    from ruleengine.policy.impact_report import summary_path

    path = output.file_path(arguments)
    saves = not proofs.wants_json(arguments) and extension(path or "") in (
        *FORMAT_OF_EXTENSION,
        ".html",
        ".htm",
    )
    if path and saves and (summary := summary_path(path)):
        output.refuse_overwriting(
            [str(summary), arguments.rejects], [arguments.old, arguments.new, *proofs.data_files(arguments)]
        )
    layout = options.layout(arguments)
    found = impact(
        old,
        new,
        arguments.data,
        key=next(iter(layout.key), None),
        layout=layout,
        by=arguments.by,
        reading=options.reading_options(arguments),
        allow_missing=arguments.allow_missing,
        set_aside=bool(arguments.rejects),
        keep_cases=saves,
    )
    with proofs.rejects_written(found.write_rejects, arguments):
        written = found.save(path) if path and saves else []
        if proofs.wants_json(arguments):
            proofs.write_json(found.to_dict(), arguments)
        else:
            output.write_text(
                found.text(None if arguments.all else proofs.MOST_SHOWN), None if saves else path
            )
    output.note(*found.notes, *(msg("wrote {path}", path=each) for each in written))
    if found.rejected:
        output.note(
            msg(
                "rows set aside in {rejects}: {rejected:,}",
                rejects=arguments.rejects,
                rejected=found.rejected,
            )
        )
    output.note(found.headline)
    return int(bool(found.changed))
