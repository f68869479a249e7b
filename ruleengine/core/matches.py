"""Lowers a rule's conclusion to contenders. A rule that names other items has a match for each of them."""

from __future__ import annotations

from dataclasses import replace

from ruleengine.core import make, nodes
from ruleengine.core.evaluation import column_of
from ruleengine.core.joins import search_for
from ruleengine.core.make import all_of, any_of, exists, negation, only_if
from ruleengine.core.nodes import FALSE, Arm, Condition
from ruleengine.core.reader import Contender, Reader, Way
from ruleengine.plan.model import Branch


def _on_way(branch: Branch, way: Way) -> Contender:
    contender = replace(way.reader.contender(branch), over=way.over, way=way)
    if way.pending:
        contender.holds, contender.may_hold = FALSE, all_of(way.applies, contender.may_hold)
    return contender


def contenders_for(reader: Reader, branch: Branch, each_match: bool) -> list[Contender]:
    """With `each_match`, every match counts by itself. Otherwise one contender stands for them all."""
    if not branch.over:
        return [reader.contender(branch)]
    reader = reader.about(branch.item)
    parts = [_on_way(branch, way) for way in reader.ways(branch.over)]
    return parts if each_match else [_together(reader, parts)]


def _together(reader: Reader, parts: list[Contender]) -> Contender:
    """Its value is that of its first match, and cannot be worked out if a match in doubt would give another."""
    real, name = parts[0], parts[0].branch.name
    nothing = make.null(real.value)
    value = reader.named(
        f"{name} value", make.pool("first", [Arm(real.holds, real.value, real.over)], nothing)
    )
    holds = reader.flag(f"{name} holds", real.anywhere if real.value.nullable else make.present(value))
    may_hold, doubtful = holds, [part for part in parts if part.may_hold is not part.holds]
    if doubtful:
        doubt = reader.flag(
            f"{name} in doubt", any_of(*(exists(part.over, part.in_doubt) for part in doubtful))
        )
        may_hold = reader.flag(f"{name} may hold", any_of(holds, doubt))
        likeliest = make.pool(
            "first", (Arm(part.may_hold, part.value, part.over) for part in doubtful), nothing
        )
        value = reader.named(f"{name} first value", make.choose(holds, value, only_if(doubt, likeliest)))
        rivals = (
            exists(part.over, all_of(part.in_doubt, make.differs(part.value, value))) for part in doubtful
        )
        value = only_if(negation(all_of(doubt, any_of(*rivals))), value)
    value = reader.named(f"{name} agreed value", only_if(negation(exists(real.over, real.unworkable)), value))
    return Contender(real.branch, holds, may_hold, value, reader, parts=parts)


def disagreeing(contender: Contender) -> Condition:
    """For a contender that stands for a rule's matches: two that hold give different values."""
    real = contender.parts[0]
    if len(real.over) == 1 and isinstance(table := real.over[0].items, nodes.TableRows):
        search = search_for(real.over[0], (), real.holds)
        if search and search.keys and search.waived is FALSE:
            keys = set(zip(*(column_of(table, link.own) for link in search.keys), strict=True))
            if len(keys) == table.count:
                return FALSE
    return exists(real.over, all_of(real.holds, make.compare(real.value, "!=", contender.value)))
