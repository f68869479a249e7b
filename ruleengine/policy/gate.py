"""The reasons not to put an edit of the rules in service."""

from __future__ import annotations

from collections.abc import Iterable

from ruleengine.check.lints import lints
from ruleengine.check.reports import Finding
from ruleengine.data.source import Origin
from ruleengine.engine.engine import Engine
from ruleengine.language.ast import RuleSet
from ruleengine.language.diagnostics import Diagnostic, RuleError
from ruleengine.language.messages import join_messages, msg
from ruleengine.policy.testing import run_cases

MOST_FAILURES = 10


def objections(
    rules: RuleSet | Engine, cases: Iterable[Origin] = (), serving: RuleSet | Engine | None = None
) -> list[Diagnostic]:
    """Why rules should not go live: the test cases that fail, and new names that are likely typos.

    Args:
        rules: The edited ruleset or engine.
        cases: Files of test cases.
        serving: The rules now in service. A likely typo that they have too is no objection.

    Example:
        >>> from ruleengine import load
        >>> from ruleengine.policy import objections
        >>> objections(load("rulesets/jugar.rules"), ["rulesets/jugar.test.yaml"])
        []
    """
    engine = _engine(rules)
    typos = _typos(engine) if serving is not None else []
    known = {each.message for each in _typos(_engine(serving))} if typos and serving is not None else ()
    found = [
        Diagnostic(
            msg("a likely typo: {message}", message=each.message), next(iter(each.places), None), each.hint
        )
        for each in typos
        if each.message not in known
    ]
    try:
        failures = run_cases(engine, cases).failures
    except RuleError as error:
        return [*found, *error.diagnostics]
    found += [
        Diagnostic(
            msg(
                "the test case “{case}” fails: {faults}",
                case=verdict.case.name,
                faults=join_messages("; ", verdict.faults),
            ),
            file,
        )
        for file, verdict in failures[:MOST_FAILURES]
    ]
    if len(failures) > MOST_FAILURES:
        found.append(
            Diagnostic(
                msg("{count:,} test cases fail in all", count=len(failures)),
                hint=msg("ruleengine test lists them"),
            )
        )
    return found


def _engine(rules: RuleSet | Engine) -> Engine:
    return rules if isinstance(rules, Engine) else Engine(rules)


def _typos(engine: Engine) -> list[Finding]:
    return [finding for finding in lints(engine.plan) if finding.kind == "typo"]


def is_cut_short(old: bytes, new: bytes) -> bool:
    """Whether a file now ends at a place where it used to go on, as it does in the middle of a save."""
    old, new = (text.replace(b"\r\n", b"\n").rstrip() for text in (old, new))
    ending = b"\n".join(new.split(b"\n")[-2:])
    at = old.rfind(ending)
    lost = [line.strip() for line in old[at + len(ending) :].split(b"\n")] if at >= 0 else []
    statements = [line for line in lost if line and not line.startswith(b"#")]
    # Lines that were moved up are not lost.
    return len(new) < len(old) and bool(statements) and new.count(statements[-1]) < old.count(statements[-1])
