"""Inputs that get no answer: gaps, and arithmetic that cannot be worked out."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from ruleengine.check.outcome import Outcome
from ruleengine.check.prover import Prover
from ruleengine.check.reports import Finding, finding
from ruleengine.check.symbolic.logic import FALSE
from ruleengine.language.ast import Reduction
from ruleengine.language.functions import FUNCTIONS
from ruleengine.language.keywords import spell
from ruleengine.language.messages import msg
from ruleengine.language.printer import print_name
from ruleengine.plan.model import Aggregate, Step

_NEEDING_ITEMS = (Reduction.MIN, Reduction.MAX, Reduction.MEAN)


def gap(prover: Prover, step: Step) -> Iterator[Finding]:
    values, attribute = prover.values, step.attribute
    cell = prover.runs.cells[attribute.slot]
    if cell.concluded.opposite is FALSE:
        return
    needs = (prover.plan.slots[slot] for branch in step.branches for slot in branch.needs)
    reads = dict.fromkeys(each.slot for each in needs if each is not attribute and not each.owner)
    fed = values.all(prover.all_known, *(prover.runs.cells[slot].known for slot in reads))
    # An update that finds no value leaves the attribute undecided, which is a gap too.
    excused = values.any(cell.concluded, values.all(cell.undecided, prover.any_broken))
    uncovered = values.unless(cell.exists, excused)

    def shows(outcome: Outcome) -> bool:
        return outcome.lacks(attribute)

    default, optional = (spell(word, prover.plan.rules.language) for word in ("DEFAULT", "OPTIONAL"))
    hint = msg(
        "add a rule or a {default}; if it may lack a value, declare {optional} {attribute}",
        default=default,
        optional=optional,
        attribute=print_name(attribute.name),
    )
    message = msg("some inputs get no conclusion for {attribute}", attribute=attribute.name)
    example = prover.example(values.all(fed, uncovered), shows)
    if example is None:
        example = prover.example(values.all(prover.all_known, uncovered), shows, last_bit=True)
        if example is None:
            return
        outcome = prover.run(example)
        lacking = [prover.plan.slots[slot] for slot in reads if not outcome.has_value(slot)]
        if lacking:
            message += msg(", as {lacking} has none", lacking=lacking[0].name)
            hint = msg("see that {lacking} gets a value; or else {hint}", lacking=lacking[0].name, hint=hint)
    first = min(step.branches, key=lambda branch: branch.position).source.place
    yield Finding("gap", message, (), (first,) if first else (), attribute.name, example, hint)


def undefined(prover: Prover, rule: int) -> Iterator[Finding]:
    values, runs = prover.values, prover.runs
    for branch in runs.branches_of[rule]:
        if (broken := runs.symbolic[branch].broken) is FALSE:
            continue
        attribute = prover.plan.slots[branch.slot]
        # Nearly every date formula fails for the year 9999. That is no finding, unless it fails for all samples.
        dates = filter(prover.finder.sampled, values.dates_in_calendar)
        formula = values.all(broken, runs.cells[branch.slot].undecided, runs.is_unopposed(branch), *dates)
        example = prover.example(formula, partial(Outcome.cannot_work_out, branch=branch), last_bit=True)
        if example is not None:
            message = msg(
                "the arithmetic of rule {branch} can fail, which leaves {attribute} undecided",
                branch=branch.name,
                attribute=attribute.name,
            )
            hint = msg(
                "test first for a divisor of zero or a negative root, or declare bounds that rule it out"
            )
            hidden = (prover.plan.slots[slot].stands_for for slot in branch.reads)
            if any(isinstance(each, Aggregate) and each.reduction in _NEEDING_ITEMS for each in hidden):
                fallback = FUNCTIONS["if_missing"]
                name = fallback.spanish if prover.plan.rules.language == "es" else fallback.english
                hint = msg(
                    "the least, greatest or mean of no items has no value, so wrap it in {name}; or "
                    "else {hint}",
                    name=name,
                    hint=hint,
                )
            yield finding("undefined", message, [branch], example, hint, attribute.name)
            return
