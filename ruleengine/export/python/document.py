"""Puts the exported module together: the rules, the generated function, and the input checks that it needs."""

from __future__ import annotations

import textwrap
from dataclasses import replace

from ruleengine.core.graph import schedule, walk
from ruleengine.core.lowering import Core
from ruleengine.core.nodes import Typed
from ruleengine.data import dates
from ruleengine.engine import conversion, keys
from ruleengine.engine.record import fields
from ruleengine.engine.record.ordering import nodes_of
from ruleengine.export.python import decider
from ruleengine.export.python.function import ExportedFunction, classified
from ruleengine.export.python.open_kinds import MOST_OPEN_TERMS, given_terms, plans_for_kinds, summed_groups
from ruleengine.export.python.pruning import Assumptions
from ruleengine.export.python.readable import ReadableModule, printable
from ruleengine.language import diagnostics, values
from ruleengine.language.ast import RuleSet
from ruleengine.language.values import Kind
from ruleengine.plan.build import plan_of
from ruleengine.plan.model import Plan

_MODULE = '''\
"""{count}, exported by ruleengine. This module needs Python 3.11 or later, and nothing else.

`decide(facts)` gives the conclusions. The code was generated from `RULES`: to change them, export again.
"""

{imports}

__all__ = {public}

RULES = {rules}


def decide(facts):
    """The conclusions for a mapping or a dataclass, or for a list of items if the rules are about baskets.

    An undecided attribute is left out. Facts that the rules cannot take raise `RuleError`, a `ValueError`.
    """
    return _decider.run(facts)
{probabilities}

# The rules. A missing number is `nan`, which fails every comparison; any other missing value is `None`.
# Dates are days since 1970. A `winner` is a rule's place among those for its attribute, from 0. An attribute is
# `blocked` where a rule that cannot be checked, for lack of a value, could change it.
{note}

{functions}

# How facts are read and checked: the parts of ruleengine's own source that these rules need.
{copied}


# What the checks know of the attributes, and the rules' constants.

{data}
_decider = {decider}
'''
_PROBABILITIES = '''

def probabilities(facts, name):
    """The probability of each class of an attribute; empty if it has no value, or if doubt leaves them open."""
    return _decider.probabilities(facts, name, {names})
'''


def to_python(rules: RuleSet) -> str:
    """The source of a Python module that runs the rules, and needs only the standard library.

    Args:
        rules: The ruleset.

    Example:
        >>> from ruleengine import parse
        >>> from ruleengine.export.python import to_python
        >>> "def " in to_python(parse("IF age < 25 THEN young"))
        True
    """
    written = plan_of(rules)
    plan, *others = plans_for_kinds(written)
    core = Core(plan)
    module = ReadableModule(_assumptions(core, written))
    ref = module.ref
    ref(diagnostics.RuleError)
    made = [ref(decider.Decider), ref(plan)]
    module.copier.mention("_decider.run, _decider.probabilities" if classified(plan) else "_decider.run")
    module.copier.add_methods()

    bodies: dict[str, str] = {}
    variants = []
    for each in (plan, *others):
        with module.own_locals():
            function = ExportedFunction(core if each is plan else Core(each), module, plan)
        body = function.source("", [])
        if body not in bodies:
            bodies[body] = module.global_name("conclude with dates" if bodies else "conclude")
            module.functions.insert(len(bodies) - 1, function.source(bodies[body], ["given", "asked"]))
        kinds = {slot: each.slots[slot].kind for group in summed_groups(written) for slot in group.slots}
        variants.append(f"\n    ({ref(kinds)}, {bodies[body]}),")
    made += [f"[{''.join(variants)}\n]", *[ref(written.open_groups)] * bool(written.open_groups)]

    if plan.lists:
        module.copier.mention("matches.counted, matches.index, index.find")
    names = tuple(each.name for each in classified(plan))
    return _MODULE.format(
        count=f"{len(rules):,} rule{'s' * (len(rules) != 1)}",
        public=["RULES", "RuleError", "decide", *["probabilities"] * bool(names)],
        rules=_text_block(str(rules)),
        probabilities=_PROBABILITIES.format(names=ref(names)) if names else "",
        note=_note_on_kinds(written),
        functions="\n\n".join(module.functions),
        decider=f"{made[0]}({', '.join(made[1:])})",
        data=module.data(),
        copied=module.copier.source(),
        imports=module.copier.imports(),
    )


def _assumptions(core: Core, written: Plan) -> Assumptions:
    """The facts about these rules that let branches of the copied code be dropped."""
    plan = core.plan
    givable = [each for each in plan.attributes if each.is_givable]
    givable += (
        replace(plan.slots[slot], kind=kind)
        for group in written.open_groups
        for slot in group.slots
        for kind in group.kinds
    )
    flat = (
        {}
        if plan.lists
        else {"owner": False, "self.lists": False, "place in self.lists": False, "path": False}
    )
    if fields.Fields(plan).is_flat:
        flat["self._is_object"] = False
    fixed_kinds = {} if written.open_groups else {"self.groups": False, "kinds": False}
    used = walk(*core.outputs, *(node for step in schedule(core.outputs) for node in nodes_of(step)))
    kinds = {each.kind for each in (*givable, *plan.slots)} | {
        node.kind for node in used if isinstance(node, Typed)
    }
    return {
        values.__name__: {}
        if kinds & {Kind.DATETIME, Kind.TIME}
        else {"kind in (Kind.DATETIME, Kind.TIME)": False},
        conversion.__name__: {"attribute": givable},
        keys.__name__: {"plan": [plan], "attribute": plan.attributes, "every_column": False, **flat},
        fields.__name__: {"basket": plan.basket, "self._plan.basket": plan.basket, **flat, **fixed_kinds},
        decider.__name__: {"attribute": givable, **fixed_kinds},
        dates.__name__: {"date_format": False},
        # A fault has no place in a file here.
        diagnostics.__name__: {"isinstance(self.place, Place)": False},
    }


def _note_on_kinds(plan: Plan) -> str:
    terms = given_terms(plan)
    if len(terms) <= MOST_OPEN_TERMS:
        return ""
    kinds = ", ".join(f"{a.name} ({a.kind})" for a in (plan.slots[group.slots[0]] for group in terms))
    note = f"The rules add or subtract attributes whose kinds they leave open. They are taken as: {printable(kinds)}."
    return "".join(f"# {line}\n" for line in textwrap.wrap(note, 110))


def _text_block(text: str) -> str:
    """A string over several lines that shows the text as it is, so far as Python would read that back."""
    lines = text.replace("\\", "\\\\").replace("'''", "\\'\\'\\'").split("\n")
    return "'''\\\n" + "\n".join(map(printable, lines)) + ("\\\n'''" if lines[-1] else "'''")
