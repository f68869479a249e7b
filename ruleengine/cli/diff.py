"""`ruleengine diff`: prove that two rulesets agree, or show what changes."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from functools import partial
from itertools import groupby

from ruleengine.api import load
from ruleengine.check import diff
from ruleengine.check.reports import counted
from ruleengine.cli import options, output, proofs
from ruleengine.data.records import printable, table_text
from ruleengine.engine.engine import Engine
from ruleengine.language.ast import RuleSet


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("old", metavar="OLD", help="the rules before the edit")
    parser.add_argument("new", metavar="NEW", help="the rules after it")
    proofs.add_report_options(parser, "count the rows of this table that change instead")


def run(arguments: Namespace) -> int:
    output.refuse_overwriting([arguments.output], [arguments.old, arguments.new, arguments.data or "-"])
    old, new = load(arguments.old), load(arguments.new)
    return _count(old, new, arguments) if arguments.data else _prove(old, new, arguments)


def _prove(old: RuleSet, new: RuleSet, arguments: Namespace) -> int:
    changes = diff(old, new, time_limit=arguments.time_limit)
    if proofs.wants_json(arguments):
        proofs.write_json([change.to_dict() for change in changes], arguments)
    else:
        groups = groupby(changes, lambda change: (change.kind, change.attribute))
        blocks = (proofs.shown(list(own), printable(f"for {name}"), arguments) for (_, name), own in groups)
        output.write_text("".join(f"{block}\n\n" for own in blocks for block in own), arguments.output)
    undecided = sum(change.kind == "undecided" for change in changes)
    tally = f"{counted(len(changes) - undecided, 'kind')} of change" + f", {undecided:,} undecided" * bool(
        undecided
    )
    output.note(tally if changes else "the two rulesets always agree")
    return int(bool(changes))


def _count(old: RuleSet, new: RuleSet, arguments: Namespace) -> int:
    from ruleengine.check.tables import kinds_for_both, shifts

    engines = Engine(old), Engine(new)
    frame = options.load_data(arguments, partial(kinds_for_both, *engines)).frame
    changed, found = shifts(*engines, frame, allow_missing=arguments.allow_missing)
    if proofs.wants_json(arguments):
        changes = [asdict(shift) | {"first": shift.first + 1} for shift in found]
        proofs.write_json({"rows": frame.height, "changed": changed, "changes": changes}, arguments)
    else:
        rows: list[tuple[object, ...]] = []
        for name, group in groupby(found, lambda shift: shift.attribute):
            own = list(group)
            most = len(own) if arguments.all else proofs.MOST_SHOWN
            rows += [
                (name, each.old or "(nothing)", each.new or "(nothing)", each.rows, each.first + 1)
                for each in own[:most]
            ]
            if rest := own[most:]:
                rows.append(
                    (name, "(others)", "(others)", sum(s.rows for s in rest), min(s.first for s in rest) + 1)
                )
        text = table_text(("attribute", "old", "new", "rows", "first row"), rows) if rows else ""
        output.write_text(text, arguments.output)
    output.note(f"{changed:,} of {counted(frame.height, 'row')} {'changes' if changed == 1 else 'change'}")
    return int(bool(changed))
