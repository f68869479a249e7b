"""Uploads and their results, kept in memory so that a file is sent once and decided once."""

from __future__ import annotations

from typing import Generic, TypeVar

Kept = TypeVar("Kept")


class Cache(Generic[Kept]):
    """When it is over its size, it drops the least recently used entries. The newest always stays."""

    def __init__(self, megabytes: int) -> None:
        self._room = megabytes << 20
        self._entries: dict[str, tuple[Kept, int]] = {}

    def get(self, key: str) -> Kept | None:
        if key not in self._entries:
            return None
        self._entries[key] = entry = self._entries.pop(key)
        return entry[0]

    def put(self, key: str, value: Kept, size: int) -> None:
        self._entries.pop(key, None)
        # Even an empty file takes room, or there could be any number of them.
        self._entries[key] = value, max(size, 1 << 20)
        while len(self._entries) > 1 and sum(size for _, size in self._entries.values()) > self._room:
            del self._entries[next(iter(self._entries))]
