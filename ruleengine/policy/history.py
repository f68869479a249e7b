"""Finds a decision in the service's log, and replays it with the rules of that day."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

from ruleengine.batch.decision_log import Entry, entry_in, opened_log
from ruleengine.batch.rule_versions import FOLDER, fingerprint, has_fingerprint, kept_version
from ruleengine.data.cells import cell_text, plain_value
from ruleengine.engine.engine import Engine
from ruleengine.engine.result import Result
from ruleengine.language.ast import RuleSet
from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import by_door, msg
from ruleengine.language.values import fold


@dataclass(frozen=True)
class LoggedDecision:
    """`line` counts from 1. `ruleset` is the hash of the rules that decided."""

    log: str
    line: int
    time: str
    ruleset: str
    facts: dict[str, Any]
    conclusions: dict[str, Any]
    # `page` or `ask`, and None for a decision of `/run`.
    via: str | None

    @property
    def place(self) -> str:
        return msg("{log}, line {line}", log=self.log, line=self.line)

    def rules(self, given: RuleSet | None = None) -> RuleSet:
        """The rules that made it, from beside the log. `given` ones serve instead, if they are those."""
        if given is not None and has_fingerprint(given, self.ruleset):
            return given
        kept = kept_version(self.log, self.ruleset)
        if given is not None:
            raise RuleError(
                msg(
                    "this decision was made by ruleset {ruleset}, and these rules are {given}",
                    ruleset=self.ruleset,
                    given=fingerprint(given),
                ),
                place=self.place,
                hint=by_door(
                    python=msg("give the rules as they were then, or none"),
                    command=msg(
                        "give the rules as they were then, or add --any-ruleset to decide the same facts "
                        "with these"
                    )
                    if kept is None
                    else msg(
                        "give only the log to use the rules of that day, or add --any-ruleset to use these"
                    ),
                ),
            )
        if kept is None:
            raise RuleError(
                msg(
                    "this decision was made by ruleset {ruleset}, which is not in {folder} beside the log",
                    ruleset=self.ruleset,
                    folder=FOLDER,
                ),
                place=self.place,
                hint=msg("give the rules as they were then, before the log"),
            )
        return kept

    def replay(self, rules: RuleSet | None = None) -> Result:
        """The result, ready to be explained. It is an error if it is not the one that was logged."""
        result = Engine(self.rules(rules)).run(self.facts)
        if plain_value(result.conclusions) != self.conclusions:
            raise RuleError(
                msg("the logged facts do not give the logged conclusions"),
                place=self.place,
                hint=msg(
                    "unless the line was edited, explain it with the release of ruleengine that made it"
                ),
            )
        return result


def find_decisions(log: str | os.PathLike[str], where: Mapping[str, Any]) -> list[LoggedDecision]:
    """The logged decisions that have all of some values, the oldest first.

    Args:
        log: The file that `ruleengine serve --log` wrote.
        where: Facts or conclusions, by name. `time` matches by its start.

    Example:
        >>> import json
        >>> from pathlib import Path
        >>> from ruleengine.policy import find_decisions
        >>> entry = {"time": "2027-01-02", "ruleset": "a1", "facts": {"age": 22}, "conclusions": {"risk": "high"}}
        >>> _ = Path("log.jsonl").write_text(json.dumps(entry))
        >>> find_decisions("log.jsonl", {"risk": "high"})[0].facts
        {'age': 22}
    """
    wanted = {fold(name): cell_text(value).strip() for name, value in where.items()}
    # Most lines of a long log need no parsing.
    needles = [
        json.dumps(text, ensure_ascii=False)[1:-1].encode(errors="replace") for text in wanted.values()
    ]
    found = []
    with opened_log(log) as file:
        for number, line in enumerate(file, 1):
            entry = entry_in(line) if all(map(line.__contains__, needles)) else None
            if entry and all(_holds(entry, name, text) for name, text in wanted.items()):
                found.append(_decision(log, number, entry))
    return found


def decision_at(log: str | os.PathLike[str], line: int | None) -> LoggedDecision:
    """With no line, the log must hold just one decision."""
    with opened_log(log) as file:
        lines = list(islice(file, 2) if line is None else islice(file, max(line - 1, 0), max(line, 0)))
    if len(lines) != 1:
        raise RuleError(
            msg("it holds several decisions")
            if line is None
            else msg("there is no decision {line}", line=line),
            place=os.fspath(log),
            hint=msg("choose one with --where FIELD=VALUE, or a line with --row N, from 1"),
        )
    entry = entry_in(lines[0])
    if entry is None:
        raise RuleError(
            msg("this line is not a logged decision"),
            place=msg("{log}, line {line}", log=os.fspath(log), line=line or 1),
        )
    return _decision(log, line or 1, entry)


def _decision(log: str | os.PathLike[str], line: int, entry: Entry) -> LoggedDecision:
    time, ruleset = str(entry["time"]), str(entry["ruleset"])
    return LoggedDecision(
        os.fspath(log), line, time, ruleset, entry["facts"], entry["conclusions"], entry.get("via")
    )


def _holds(entry: Entry, name: str, text: str) -> bool:
    values = [value for key in ("facts", "conclusions") for value in _values_at(entry[key], name)]
    if not values and name in ("time", "ruleset", "via"):
        return str(entry.get(name, "")).startswith(text)
    return any(cell_text(value).strip() == text for value in values)


def _values_at(node: Any, path: str) -> Iterator[Any]:
    """A path goes through objects and lists."""
    if isinstance(node, list):
        for item in node:
            yield from _values_at(item, path)
    elif not path:
        yield node
    elif isinstance(node, dict):
        for key, value in node.items():
            if f"{path}.".startswith(f"{fold(key)}."):
                yield from _values_at(value, path[len(fold(key)) + 1 :])
