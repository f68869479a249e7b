"""What the result of a case holds."""

from __future__ import annotations

from ruleengine.plan.model import Attribute, Plan


def outermost(attribute: Attribute) -> Attribute:
    """The attribute itself or, for one of items, the list of the case that holds them."""
    return outermost(attribute.owner.attribute) if attribute.owner else attribute


def outcomes(plan: Plan) -> list[Attribute]:
    """What a result holds, in the order in which it is settled. A list stands for all that is concluded of its items."""
    last_first = dict.fromkeys(outermost(each) for each in reversed(plan.concluded) if not each.stands_for)
    return list(reversed(last_first))
