"""Spreads work over the cores. The threads end with each call, so a later fork loses none."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from itertools import chain, islice
from typing import TypeVar

# On a smaller table, starting threads costs more than they save.
ROWS_WORTH_THREADS = 1 << 17
_MOST_JOBS_AHEAD = 4

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")


def thread_count() -> int:
    """`RULEENGINE_THREADS`, or the cores that this process may use."""
    asked = os.environ.get("RULEENGINE_THREADS", "")
    if asked.isdecimal():
        return max(1, int(asked))
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_threads(
    work: Callable[[Job], Outcome], jobs: Iterable[Job], worthwhile: bool = True
) -> list[Outcome]:
    """`work` on each job, in order. It gains only if `work` releases the GIL."""
    jobs = list(jobs)
    workers = min(thread_count(), len(jobs))
    if workers < 2 or not worthwhile:
        return [work(job) for job in jobs]
    context = copy_context()  # It holds the language of messages.
    with ThreadPoolExecutor(workers) as pool:
        return list(pool.map(lambda job: context.copy().run(work, job), jobs))


def in_background(work: Callable[[], Outcome]) -> Future[Outcome]:
    pool = ThreadPoolExecutor(1)
    coming = pool.submit(copy_context().run, work)
    pool.shutdown(wait=False)
    return coming


def map_ahead(work: Callable[[Job], Outcome], jobs: Iterable[Job]) -> Iterator[Outcome]:
    """`map_threads` for a stream of large jobs, of which only a few are in memory at once."""
    jobs = iter(jobs)
    first, workers = list(islice(jobs, 2)), min(thread_count(), _MOST_JOBS_AHEAD)
    is_worthwhile = len(first) > 1 and workers > 1
    jobs = chain(iter(first), jobs)
    del first
    if not is_worthwhile:
        yield from map(work, jobs)
        return
    pool, context = ThreadPoolExecutor(workers), copy_context()
    coming: deque[Future[Outcome]] = deque()
    try:
        for job in jobs:
            coming.append(pool.submit(context.copy().run, work, job))
            if len(coming) > workers:
                yield coming.popleft().result()
        while coming:
            yield coming.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def one_ahead(items: Iterator[Outcome]) -> Iterator[Outcome]:
    """The same items. From the third on, each is made by another thread while the one before is in use."""
    yield from islice(items, 1)
    pool, context = ThreadPoolExecutor(1), copy_context()

    def following() -> list[Outcome]:
        return context.run(lambda: list(islice(items, 1)))

    try:
        coming = pool.submit(following)
        while made := coming.result():
            coming = pool.submit(following)
            yield made.pop()
    finally:
        # If this generator is abandoned, the collector may close it on the pool's own thread.
        pool.shutdown(wait=False)
