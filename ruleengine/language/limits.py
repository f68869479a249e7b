"""Limits that hold for a ruleset in any form."""

from ruleengine.language.diagnostics import Diagnostic, Place
from ruleengine.language.messages import msg

MAX_DEPTH = 64
MAX_FAULTS = 20
# Of one call of a ruleset's own function, once the calls in it are replaced by their formulas.
MAX_OPERATIONS = 20_000
MAX_PRIORITY = 10**9
TOO_DEEP = (
    msg("this is nested more than {max_depth} levels deep", max_depth=MAX_DEPTH),
    msg("conclude a part of it in a rule of its own, and use that conclusion here"),
)


def too_large_call(place: Place | None, too_deep: bool) -> Diagnostic:
    if too_deep:
        return Diagnostic(TOO_DEEP[0], place, TOO_DEEP[1])
    message = msg(
        "this call spells out to more than {most_in_a_call:,} operations", most_in_a_call=MAX_OPERATIONS
    )
    return Diagnostic(message, place, msg("conclude some of its arguments as attributes"))
