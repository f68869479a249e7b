"""Limits that hold for a ruleset in any form."""

from ruleengine.language.messages import msg

MAX_DEPTH = 64
MAX_FAULTS = 20
MAX_PRIORITY = 10**9
TOO_DEEP = (
    msg("this is nested more than {max_depth} levels deep", max_depth=MAX_DEPTH),
    msg("conclude a part of it in a rule of its own, and use that conclusion here"),
)
