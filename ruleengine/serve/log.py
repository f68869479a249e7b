"""What the service writes to its log, and when a decision may be answered."""

from __future__ import annotations

import asyncio
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from ruleengine.batch.decision_log import DecisionLog, log_lines
from ruleengine.engine.engine import Engine
from ruleengine.language.ast import RuleSet
from ruleengine.language.messages import msg
from ruleengine.language.values import fold
from ruleengine.plan.model import Attribute, Plan
from ruleengine.serve.bodies import Refusal
from ruleengine.serve.live import Served, logger

Decisions = Iterable[tuple[Mapping[str, Any], Mapping[str, Any]]]
_TABLES_REMEMBERED = 1000


def lines_for(engine: Engine, keys: Collection[str], decisions: Decisions) -> bytes:
    """The log's lines for pairs of facts and answer. They hold only the facts that rules read, and the `keys`."""
    kept = _logged_fields(engine.plan, tuple(keys))
    try:
        return log_lines((kept.of(facts), answer) for facts, answer in decisions)
    except RecursionError:
        raise Refusal(422, msg("the facts are nested too deeply to log")) from None


class _LoggedFields:
    """Picks what the log may hold from a record, and from the objects and items inside it."""

    def __init__(self, plan: Plan, keys: Collection[str]) -> None:
        self._whole, lists = set(map(fold, keys)), set[str]()
        for attribute in (each for each in plan.attributes if each.is_givable):
            plain = attribute.items is None or not any(each.key for each in plan.givable(attribute.items))
            (self._whole if plain else lists).add(fold(_path(attribute)))
        paths = (path.split(".") for path in self._whole | lists)
        self._containers = lists | {".".join(parts[:end]) for parts in paths for end in range(1, len(parts))}

    def of(self, value: Any, prefix: str = "") -> Any:
        if isinstance(value, list):
            return [self.of(item, prefix) for item in value]
        if not isinstance(value, Mapping):
            return value
        kept = {}
        for key, inner in value.items():
            if (path := prefix + fold(key)) in self._whole:
                kept[key] = inner
            elif path in self._containers:
                kept[key] = self.of(inner, f"{path}.")
        return kept


_logged_fields = lru_cache(maxsize=1)(_LoggedFields)


def _path(attribute: Attribute) -> str:
    """Where a record has it, such as `líneas.precio`."""
    return f"{_path(attribute.owner.attribute)}.{attribute.key}" if attribute.owner else attribute.name


@dataclass
class _Batch:
    lines: list[bytes] = field(default_factory=list)
    versions: dict[str, RuleSet] = field(default_factory=dict)
    written: asyncio.Task[None] | None = None


class ServiceLog:
    """Requests that come while the disk is busy share its next write."""

    def __init__(self, path: str, keys: Collection[str]) -> None:
        self.keys = tuple([keys] if isinstance(keys, str) else keys)
        self._log, self._disk = DecisionLog(path), asyncio.Lock()
        self._waiting = _Batch()
        self._tables: dict[str, None] = {}

    async def record(self, served: Served, lines: bytes, table: str | None = None) -> None:
        """Returns once the lines are on the disk. A `table` that is decided again is logged only once."""
        if not lines or table in self._tables:
            return
        batch = self._waiting
        batch.lines.append(lines)
        batch.versions[served.hash] = served.engine.rules
        batch.written = batch.written or asyncio.create_task(self._write(batch))
        try:
            await asyncio.shield(batch.written)
        except OSError as error:
            logger.error("a decision could not be logged: %s", error)
            raise Refusal(507, msg("the decision could not be logged, so it is withheld")) from None
        if table:
            self._tables = dict.fromkeys([*self._tables, table][-_TABLES_REMEMBERED:])

    async def _write(self, batch: _Batch) -> None:
        async with self._disk:
            self._waiting = _Batch()
            await asyncio.to_thread(self._log.append, b"".join(batch.lines), batch.versions.values())
