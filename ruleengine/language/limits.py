"""Limits that hold for a ruleset in any form."""

MAX_DEPTH = 64
MAX_FAULTS = 20
MAX_PRIORITY = 10**9
TOO_DEEP = (
    f"this is nested more than {MAX_DEPTH} levels deep",
    "conclude a part of it in a rule of its own, and use that conclusion here",
)
