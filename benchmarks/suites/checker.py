"""`check`, `diff`, `simplify` and `how_to`, on hand-written, generated and learned rules."""

from __future__ import annotations

import random
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

import ruleengine
from benchmarks import samples, workloads
from benchmarks.harness import PUBLIC_DATA, ROOT, Figures, duration, measure_process, race
from ruleengine.check import check, diff, how_to, simplify
from ruleengine.data.encode import build_table
from ruleengine.data.read import read_frame
from ruleengine.language.ast import RuleSet
from ruleengine.learn.problem import pose_table
from ruleengine.learn.registry import make_learner
from ruleengine.mine import association_rules

Answer = TypeVar("Answer")
INSURANCE = ROOT / "rulesets" / "seguro.rules"
TABLES = ("credit-a", "hypothyroid", "kr-vs-kp", "vehicle", "nursery", "letter")


def run() -> Iterator[Figures]:
    yield _thousand_rules()


def sweeps() -> Iterator[Figures]:
    yield _insurance()
    yield _mined()
    if (PUBLIC_DATA / "tables").is_dir():
        yield _learned()


def _timed(call: Callable[..., Answer], *arguments: object) -> tuple[float, Answer]:
    start = time.perf_counter()
    answer = call(*arguments)
    return time.perf_counter() - start, answer


def _verdict(seconds: float, target: float) -> str:
    return f"under {duration(target)}: {'met' if seconds < target else 'missed'}"


def _tally(reports: list) -> str:
    counts = Counter(report.kind for report in reports)
    return ", ".join(f"{count:,} {kind}" for kind, count in counts.items()) or "none"


def _insurance() -> Figures:
    text = INSURANCE.read_text(encoding="utf-8")
    edited = text.replace("edad < 25", "edad < 26").replace("prima * 1.2\n", "prima * 1.15\n")
    reworded = text.replace("siniestros >= 2", "siniestros > 1").replace("prima * 1.8", "prima + prima * 0.8")
    assert text not in (edited, reworded)
    parse = ruleengine.parse
    kinds = ruleengine.Engine(parse(text)).column_kinds
    facts = read_frame(INSURANCE.with_suffix(".csv"), kinds=kinds).frame.row(0, named=True)
    calls = {
        "`check`": lambda: _tally(check(parse(text))),
        "`diff`, two edits": lambda: _tally(diff(parse(text), parse(edited))),
        "`diff`, two rewordings": lambda: _tally(diff(parse(text), parse(reworded))),
        "`how_to`, a premium of 260": lambda: f"{len(how_to(parse(text), facts, {'prima': 260}))} changes",
    }
    rows = [
        (name, call(), duration(seconds), _verdict(seconds, 1) if "how_to" not in name else "")
        for (name, call), seconds in zip(calls.items(), race(*calls.values(), repeats=3), strict=True)
    ]
    with tempfile.TemporaryDirectory() as folder:
        (other := Path(folder, "reworded.rules")).write_text(reworded, encoding="utf-8")
        for words in (("check", INSURANCE), ("diff", INSURANCE, other)):
            seconds = min(measure_process(sys.executable, "-m", "ruleengine", *words)[0] for _ in range(3))
            rows.append((f"`ruleengine {words[0]}`", "none", duration(seconds), _verdict(seconds, 1)))
    method = "`rulesets/seguro.rules`, parsing included; best of three. Commands include Python's start-up."
    return Figures("Proofs on the insurance ruleset", method, ("Call", "Reports", "Time", "Target"), rows)


def _arithmetic(count: int) -> str:
    chance, lines = random.Random(0), []
    for _ in range(count - 1):
        first, second, third = chance.sample(workloads.NUMBERS, 3)
        low = chance.randrange(20, 250)
        test = f"{first} + 2 * {second} ENTRE {low} Y {low + 5}"
        word = f"{chance.choice(workloads.TEXTS)} es {chance.choice(workloads.WORDS)}"
        lines.append(f"SI {test} AND {word} ENTONCES price = {third} * {chance.randint(2, 9)}")
    return "\n".join(["ESTRATEGIA orden", *lines, "POR DEFECTO price = 0"])


def _scorecard(count: int) -> str:
    chance = random.Random(0)
    lines = workloads.rule_text(workloads.first_match(count + 1)[:-1]).splitlines()
    points = (f"{line.partition(' out ')[0]} points = {chance.randint(1, 20)}" for line in lines)
    return "\n".join(["ESTRATEGIA suma", *points])


def _with_edits(rules: RuleSet) -> RuleSet:
    """Three rules dropped, and three pairs of neighbours swapped."""
    chance, edited = random.Random(0), list(rules.rules)
    for _ in range(min(3, len(edited) // 4)):
        at = chance.randrange(len(edited) - 2)
        edited[at : at + 2] = edited[at + 1], edited[at]
        del edited[chance.choice([at for at, rule in enumerate(edited) if not rule.default])]
    return replace(rules, rules=tuple(edited))


def _row(name: str, rules: RuleSet) -> tuple[object, ...]:
    checking, findings = _timed(check, rules)
    comparing, changes = _timed(diff, rules, _with_edits(rules))
    verdict = _verdict(max(checking, comparing), 30)
    return (
        name,
        f"{len(rules):,}",
        duration(checking),
        _tally(findings),
        duration(comparing),
        _tally(changes),
        verdict,
    )


_HEADER = ("Ruleset", "Rules", "`check`", "Findings", "`diff`", "Changes", "Target")


def _thousand_rules() -> Figures:
    texts = {
        "decision list, order not declared": workloads.rule_text(workloads.first_match(1000)),
        "chain 50 deep": "ESTRATEGIA orden\n" + workloads.rule_text(workloads.chain(50, 20)),
        "arithmetic in every rule": _arithmetic(1000),
        "scorecard": _scorecard(1000),
    }
    rows = [_row(name, ruleengine.parse(text)) for name, text in texts.items()]
    method = (
        "Seeded random rules, one run. `diff` is against a copy with three rules dropped and three swapped."
    )
    return Figures("Proofs on 1,000 rules", method, _HEADER, rows)


def _mined() -> Figures:
    found = association_rules(samples.baskets(5000, 30), min_support=0.005, min_confidence=0.5)
    rules = found.head(112).to_ruleset()
    checking, findings = _timed(check, rules)
    shortening, shorter = _timed(simplify, rules)
    rows = [
        ("`check`", _tally(findings), duration(checking), _verdict(checking, 2)),
        ("`simplify`", f"{len(shorter)} rules", duration(shortening), _verdict(shortening, 2)),
    ]
    method = f"The {len(rules)} most confident rules of 5,000 Zipf baskets over 30 items; one run."
    return Figures("Proofs on mined rules", method, ("Call", "Result", "Time", "Target"), rows)


def _learned() -> Figures:
    rows = []
    for table in TABLES:
        problem = pose_table(build_table(read_frame(PUBLIC_DATA / "tables" / f"{table}.arff").frame))
        for algorithm, title in (("part", "PART"), ("c45", "C4.5"), ("auto", "AutoRules")):
            rules = make_learner(algorithm).learn(problem)
            shortening = "not run"
            if len(rules) < 500:
                seconds, shorter = _timed(simplify, rules)
                shortening = f"{len(shorter):,} rules in {duration(seconds)}"
            rows.append((*_row(f"{title} on {table}", rules), shortening))
    method = "What PART, C4.5 and AutoRules learn from public tables, timed as above. `simplify` runs under 500 rules."
    return Figures("Proofs on learned rules", method, (*_HEADER, "`simplify`"), rows)
