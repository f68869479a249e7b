"""`ruleengine check`: prove rules consistent and complete, or see how they fare on real rows."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from dataclasses import asdict, astuple
from itertools import groupby

from ruleengine.api import load
from ruleengine.check import Finding, check, monotone
from ruleengine.check.monotony import probability_named, targets, ways
from ruleengine.check.reports import counted, listed
from ruleengine.cli import options, output, proofs
from ruleengine.data.records import printable, table_text
from ruleengine.engine.engine import Engine
from ruleengine.engine.faults import RowError
from ruleengine.language.ast import RuleSet
from ruleengine.language.diagnostics import RuleError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("rules", metavar="RULES", help="the rule file")
    proofs.add_report_options(parser, "count where each rule held, fired and lost on these rows instead")
    parser.add_argument(
        "--monotone",
        action="append",
        metavar="ATTRIBUTE=+1|-1",
        help="prove instead that more of this input never lowers (+1) or raises (-1) the target; repeatable",
    )
    parser.add_argument(
        "--target",
        metavar="NAME[=CLASS]",
        help="the number, class or P(NAME=CLASS) that --monotone watches (default: each final conclusion)",
    )


def run(arguments: Namespace) -> int:
    output.refuse_overwriting([arguments.output], [arguments.rules, arguments.data or "-"])
    rules = load(arguments.rules)
    if not (rules.rules or rules.declarations):
        raise RuleError("there are no rules to check", place=arguments.rules)
    if arguments.monotone and arguments.data:
        raise RuleError("--monotone is a proof over all records, so it takes no --data")
    if arguments.monotone:
        return _prove_monotone(rules, arguments)
    if arguments.target:
        raise RuleError("--target goes with --monotone")
    if arguments.data:
        return _count(rules, arguments)
    return _report(rules, check(rules, time_limit=arguments.time_limit), arguments)


def _prove_monotone(rules: RuleSet, arguments: Namespace) -> int:
    plan, directions = Engine(rules).plan, {}
    for words in arguments.monotone:
        name, _, way = words.rpartition("=")
        if not name or way.strip() not in ("+1", "1", "-1"):
            raise RuleError(f"--monotone takes ATTRIBUTE=+1 or ATTRIBUTE=-1, not {words}")
        directions[name] = int(way)
    target = arguments.target
    # A name may have an equals sign in it, as `P(riesgo=alto)` does.
    if target and "=" in target and not (plan.find(target) or probability_named(plan, target)):
        target = dict([target.split("=", 1)])
    findings = monotone(rules, directions, target, time_limit=arguments.time_limit)
    failed = {finding.attribute for finding in findings}
    for name, way in ways(plan, directions).items():
        for each in targets(plan, target) if name not in failed else ():
            output.note(printable(f"proven: {each.claim(name, way)}"))
    return _report(rules, findings, arguments)


def _report(rules: RuleSet, findings: list[Finding], arguments: Namespace) -> int:
    by_kind = {kind: list(own) for kind, own in groupby(findings, lambda finding: finding.kind)}
    if proofs.wants_json(arguments):
        proofs.write_json([finding.to_dict() for finding in findings], arguments)
    else:
        blocks = [
            block
            for kind, own in by_kind.items()
            for block in proofs.shown(own, f"of kind {kind}", arguments)
        ]
        output.write_text("".join(f"{block}\n\n" for block in blocks), arguments.output)
    tally = ", ".join(f"{len(own):,} {kind}" for kind, own in by_kind.items())
    verdict = f"{counted(len(findings), 'finding')} ({tally})" if findings else "no findings"
    output.note(f"{arguments.rules}: {counted(len(rules), 'rule')}, {verdict}")
    return int(bool(findings))


def _count(rules: RuleSet, arguments: Namespace) -> int:
    from ruleengine.check.tables import usage

    engine = Engine(rules)
    loaded = options.load_data(arguments, engine.column_kinds)
    try:
        uses, gaps = usage(engine, loaded.frame, allow_missing=arguments.allow_missing)
    except RowError as error:
        raise RuleError(error.reason, place=loaded.place(error.row), hint=error.hint) from None
    if proofs.wants_json(arguments):
        open_rows = [asdict(gap) | {"rows": [row + 1 for row in gap.rows]} for gap in gaps]
        proofs.write_json(
            {"rows": loaded.frame.height, "rules": list(map(asdict, uses)), "open": open_rows}, arguments
        )
    else:
        lines = [table_text(("rule", "held", "fired", "lost"), map(astuple, uses))]
        alike: dict[tuple[bool, tuple[int, ...]], list[str]] = {}
        for gap in gaps:
            alike.setdefault((gap.undecided, tuple(gap.rows)), []).append(gap.attribute)
        for (undecided, rows), names in alike.items():
            numbers = [str(row + 1) for row in rows]
            which = f"row{'s' * (len(rows) > 1)} {', '.join(numbers) if arguments.all else listed(numbers)}"
            lines.append(
                printable(f"{'undecided' if undecided else 'no rule holds'} for {listed(names)}: {which}")
            )
        output.write_text("\n".join(lines).rstrip() + "\n", arguments.output)
    idle, left = sum(not use.fired for use in uses), len({row for gap in gaps for row in gap.rows})
    output.note(
        f"{counted(loaded.frame.height, 'row')}, {left:,} left open; {counted(idle, 'rule')} never fired"
    )
    return int(bool(gaps))
