"""`ruleengine test`: run the test cases beside a ruleset, or write some."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path
from textwrap import indent

from ruleengine.api import load
from ruleengine.check.cases import Judge, Verdict, cases_beside, cases_text, read_cases
from ruleengine.check.generation import generate
from ruleengine.check.reports import counted, listed
from ruleengine.cli import options, output, proofs
from ruleengine.data.options import ReadOptions
from ruleengine.data.records import printable
from ruleengine.engine.engine import Engine
from ruleengine.language.ast import RuleSet
from ruleengine.language.diagnostics import RuleError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("rules", metavar="RULES", help="the rule file")
    parser.add_argument(
        "cases", metavar="CASES", nargs="*", help="files of cases (default: NAME.test.yaml beside RULES)"
    )
    parser.add_argument(
        "--generate", action="store_true", help="write cases that fire each rule and sit on each threshold"
    )
    parser.add_argument("--format", choices=("text", "json"), default="text", help="sentences, or JSON")
    parser.add_argument("--decimal", metavar="MARK", help="the decimal mark in the cases: . or ,")
    parser.add_argument("--date-format", metavar="FORMAT", help="such as dd/mm/yyyy or mm/dd/yyyy")
    proofs.add_time_limit_option(parser)
    options.add_language_option(parser)
    options.add_output_file_option(
        parser, "write the report, or the generated cases, to FILE; - is standard output"
    )


def run(arguments: Namespace) -> int:
    rules = load(arguments.rules)
    paths = list(map(Path, arguments.cases)) or [cases_beside(arguments.rules)]
    if arguments.generate:
        return _generate(rules, arguments.output or str(paths[0]), arguments)
    output.refuse_overwriting([arguments.output], [arguments.rules, *map(str, paths)])
    if not arguments.cases and not paths[0].exists():
        raise RuleError(
            f"there is no {paths[0]}", hint="write the cases there, or start them with --generate"
        )
    judge = Judge(Engine(rules), arguments.lang)
    reading = ReadOptions(decimal=arguments.decimal, date_format=arguments.date_format)
    verdicts = [(path, verdict) for path in paths for verdict in judge.verdicts(read_cases(path), reading)]
    failures = [(path, verdict) for path, verdict in verdicts if verdict.faults]
    passed = len(verdicts) - len(failures)
    fired = {name for _, verdict in verdicts for name in verdict.fired}
    idle = [name for name in rules.names if name not in fired]
    if proofs.wants_json(arguments):
        failed = [
            {"file": str(p), "case": v.case.name, "faults": v.faults, "explanation": v.explanation}
            for p, v in failures
        ]
        proofs.write_json({"passed": passed, "failed": failed, "never_fired": idle}, arguments)
    else:
        output.write_text("".join(_failure(*failure) for failure in failures), arguments.output)
    output.note(
        f"{counted(len(verdicts), 'case')}: {passed:,} passed, {len(failures):,} failed",
        f"no case fired {', '.join(idle) if len(idle) <= 50 else listed(idle)}"
        if idle
        else "every rule fired",
    )
    return int(bool(failures))


def _failure(path: Path, verdict: Verdict) -> str:
    lines = [f"{path}: failed: {verdict.case.name}", *(f"  {fault}" for fault in verdict.faults)]
    return "\n".join(map(printable, [*lines, *indent(verdict.explanation, "    ").splitlines()])) + "\n\n"


def _generate(rules: RuleSet, path: str, arguments: Namespace) -> int:
    if path != "-" and Path(path).is_file():
        raise RuleError(
            f"{path} already exists", hint="name another file with -o, or use -o - to print the cases"
        )
    if not rules.rules:
        raise RuleError("there are no rules to write cases for", place=arguments.rules)
    generated = generate(rules, time_limit=arguments.time_limit)
    output.write_text(cases_text(generated.cases), path, "YAML")
    where = "" if path == "-" else f" to {path}"
    output.note(f"wrote {counted(len(generated.cases), 'case')}{where}, expecting what the rules now give")
    if generated.never:
        output.note(f"no input fires {listed(generated.never)}; ruleengine check tells why")
    if generated.undecided:
        remedy = "allow more time with --time-limit" if generated.out_of_time else "write those by hand"
        output.note(f"some cases for {listed(generated.undecided)} could not be worked out; {remedy}")
    return 0
