"""`ruleengine test`: run the test cases beside a ruleset, or write some."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from ruleengine.api import load
from ruleengine.check.cases import cases_text
from ruleengine.check.generation import generate
from ruleengine.check.reports import listed
from ruleengine.cli import options, output, proofs
from ruleengine.language.ast import RuleSet
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import counted, msg
from ruleengine.policy.testing import case_file_names, case_files, run_cases


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("rules", metavar="RULES", help="the rule file")
    parser.add_argument(
        "cases",
        metavar="CASES",
        nargs="*",
        help="YAML files or tables of cases (default: NAME.test.yaml, .csv and .xlsx beside RULES)",
    )
    parser.add_argument(
        "--generate", action="store_true", help="write cases that fire each rule and sit on each threshold"
    )
    parser.add_argument(
        "--format", choices=("text", "json", "junit"), default="text", help="sentences, JSON, or JUnit's XML"
    )
    parser.add_argument("--junit", metavar="FILE", help="also write a JUnit report to FILE, for CI")
    proofs.add_time_limit_option(parser)
    options.add_language_option(parser)
    options.add_output_file_option(
        parser, "write the report, or the generated cases, to FILE; - is standard output"
    )
    options.add_reading_options(parser)


def run(arguments: Namespace) -> int:
    rules, usual = load(arguments.rules), str(case_file_names(arguments.rules)[0])
    if arguments.generate:
        return _generate(rules, arguments.output or [*arguments.cases, usual][0], arguments)
    paths = arguments.cases or list(map(str, case_files(arguments.rules)))
    output.refuse_overwriting([arguments.output, arguments.junit], [arguments.rules, *paths])
    if not paths:
        raise RuleError(
            msg("there is no {usual}", usual=usual),
            hint=msg("write the cases there, or start them with --generate"),
        )
    report = run_cases(rules, paths, reading=options.reading_options(arguments), lang=arguments.lang)
    if arguments.junit:
        output.write_text(report.to_junit(), arguments.junit, "JUnit")
    if arguments.format == "junit" or (arguments.output or "").lower().endswith(".xml"):
        output.write_text(report.to_junit(), arguments.output, "JUnit")
    elif proofs.wants_json(arguments):
        proofs.write_json(report.to_dict(), arguments)
    else:
        output.write_text(str(report), arguments.output)
    passed, failed, idle = report.passed, len(report.failures), report.never_fired
    output.note(
        msg(
            "{cases}: {passed:,} passed, {failed:,} failed",
            cases=counted(passed + failed, msg("case"), msg("cases")),
            passed=passed,
            failed=failed,
        ),
        msg("no case fired {idle}", idle=", ".join(idle) if len(idle) <= 50 else listed(idle))
        if idle
        else msg("every rule fired"),
    )
    return int(bool(failed))


def _generate(rules: RuleSet, path: str, arguments: Namespace) -> int:
    if path != "-" and Path(path).is_file():
        raise RuleError(
            msg("{path} already exists", path=path),
            hint=msg("name another file with -o, or use -o - to print the cases"),
        )
    if not rules.rules:
        raise RuleError(msg("there are no rules to write cases for"), place=arguments.rules)
    generated = generate(rules, time_limit=arguments.time_limit)
    output.write_text(cases_text(generated.cases), path, "YAML")
    where = "" if path == "-" else msg(" to {path}", path=path)
    output.note(
        msg(
            "wrote {count}{where}, expecting what the rules now give",
            count=counted(len(generated.cases), msg("case"), msg("cases")),
            where=where,
        )
    )
    if generated.never:
        output.note(msg("no input fires {never}; ruleengine check tells why", never=listed(generated.never)))
    if generated.undecided:
        remedy = (
            msg("allow more time with --time-limit") if generated.out_of_time else msg("write those by hand")
        )
        output.note(
            msg(
                "some cases for {undecided} could not be worked out; {remedy}",
                undecided=listed(generated.undecided),
                remedy=remedy,
            )
        )
    return 0
