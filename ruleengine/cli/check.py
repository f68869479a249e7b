"""`ruleengine check`: prove rules consistent and complete, or see how they fare on real rows."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from itertools import groupby

from ruleengine.api import load
from ruleengine.check import Finding, check, monotone
from ruleengine.check.lists import crosses_items
from ruleengine.check.monotonicity import probability_named, targets, ways
from ruleengine.check.reports import LABELS, counted_items
from ruleengine.cli import output, proofs
from ruleengine.data.records import printable
from ruleengine.engine.engine import Engine
from ruleengine.language.ast import RuleSet
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import counted, join_messages, msg, translated


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("rules", metavar="RULES", help="the rule file")
    proofs.add_report_options(
        parser, "count how each rule fares on these rows instead, and how far learned ones drift"
    )
    parser.add_argument(
        "--monotone",
        action="append",
        metavar="ATTRIBUTE=+1|-1",
        help="prove instead that more of this input never lowers (+1) or raises (-1) the target; repeatable",
    )
    parser.add_argument(
        "--target",
        metavar="NAME[=CLASS]",
        help="the number, class or P(NAME=CLASS) that --monotone watches (default: each final conclusion); "
        "with --data, the column of labels",
    )


def run(arguments: Namespace) -> int:
    output.refuse_overwriting(
        [arguments.output, arguments.rejects], [arguments.rules, *proofs.data_files(arguments)]
    )
    proofs.refuse_without_data(arguments, "rejects", "list", "key")
    rules = load(arguments.rules)
    if not (rules.rules or rules.declarations):
        raise RuleError(msg("there are no rules to check"), place=arguments.rules)
    if arguments.monotone and arguments.data:
        raise RuleError(msg("--monotone is a proof over all records, so it takes no --data"))
    if arguments.monotone:
        return _prove_monotone(rules, arguments)
    if arguments.data:
        from ruleengine.cli import check_data

        return check_data.run(rules, arguments)
    if arguments.target:
        raise RuleError(msg("--target goes with --monotone or --data"))
    return _report(rules, check(rules, time_limit=arguments.time_limit, items=arguments.items), arguments)


def _prove_monotone(rules: RuleSet, arguments: Namespace) -> int:
    plan, directions = Engine(rules).plan, {}
    for words in arguments.monotone:
        name, _, way = words.rpartition("=")
        if not name or way.strip() not in ("+1", "1", "-1"):
            raise RuleError(msg("--monotone takes ATTRIBUTE=+1 or ATTRIBUTE=-1, not {words}", words=words))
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
            for block in proofs.shown(own, msg("of kind {kind}", kind=LABELS[kind]), arguments)
        ]
        output.write_text("".join(f"{translated(block)}\n\n" for block in blocks), arguments.output)
    tally = join_messages(", ", (f"{len(own):,} " + LABELS[kind] for kind, own in by_kind.items()))
    verdict = (
        msg("{count} ({tally})", count=counted(len(findings), msg("finding"), msg("findings")), tally=tally)
        if findings
        else msg("no findings")
    )
    if crosses_items(Engine(rules).plan) and not arguments.monotone:
        verdict += msg(" in lists of up to {items}", items=counted_items(arguments.items))
    output.note(
        msg(
            "{rules}: {count}, {verdict}",
            rules=arguments.rules,
            count=counted(len(rules), msg("rule"), msg("rules")),
            verdict=verdict,
        )
    )
    return int(bool(findings))
