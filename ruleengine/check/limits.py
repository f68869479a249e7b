"""The time that a call may take, and what is raised when a question stays open."""

from __future__ import annotations

import math
from time import monotonic

from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg, setting

OUT_OF_TIME = msg("the time limit was reached")
TOO_HARD = msg("the solver could not settle it in its share of the time")
MORE_TIME = msg("allow more time with {time_limit_setting}", time_limit_setting=setting("--time-limit"))


class Undecided(RuleError):
    """Raised when neither an example nor a proof was found.

    Args:
        reason: Why the search stopped.
        hint: What to do about it.

    Example:
        >>> from ruleengine import RuleError
        >>> from ruleengine.check import Undecided
        >>> isinstance(Undecided("the time ran out"), RuleError)
        True
    """

    def __init__(self, reason: str, hint: str | None = None) -> None:
        super().__init__(reason, hint=hint)
        self.reason, self.hint = reason, hint

    def __reduce__(self) -> tuple[type[Undecided], tuple[str, str | None]]:
        return Undecided, (self.reason, self.hint)


class Clock:
    """The time left for a call. `patience` limits each question to the solver, so that a hard one leaves time."""

    def __init__(self, seconds: float | None, patience: float | None = None) -> None:
        if seconds is not None and not (isinstance(seconds, (int, float)) and seconds > 0):
            raise RuleError(
                msg(
                    "the time limit must be a number of seconds above 0, not {seconds}", seconds=repr(seconds)
                )
            )
        limit = math.inf if seconds is None else seconds
        self.patience = patience or max(limit / 4, 1.0)
        self._end = monotonic() + limit

    @property
    def left(self) -> float:
        return self._end - monotonic()

    def tick(self) -> None:
        if monotonic() >= self._end:
            raise Undecided(OUT_OF_TIME, MORE_TIME)
