import asyncio
import os
import signal
import tempfile
import time

import pytest

from ruleengine.serve import workers as module
from ruleengine.serve.bodies import Refusal
from ruleengine.serve.workers import Workers


@pytest.fixture
def workers():
    made = Workers(60)
    yield made
    made.stop_idle()


def is_running(process):
    try:
        os.kill(process, 0)
    except ProcessLookupError:
        return False
    return True


def test_a_worker_is_used_again_until_it_has_been_idle(workers, monkeypatch):
    async def story():
        first, folder = await workers.run(os.getpid), await workers.run(tempfile.gettempdir)
        monkeypatch.setattr(module, "IDLE_SECONDS", 0)
        assert await workers.run(os.getpid) == first != os.getpid()
        async with asyncio.timeout(30):
            while os.path.exists(folder):
                await asyncio.sleep(0.01)
        assert not is_running(first)

    asyncio.run(story())


@pytest.mark.parametrize(
    ("job", "patience", "status"), [((time.sleep, 60), 0.001, 504), ((os._exit, 1), 1, 500)]
)
def test_a_job_that_overruns_or_crashes_takes_only_its_own_worker_along(workers, job, patience, status):
    async def story():
        first = await workers.run(os.getpid)
        with pytest.raises(Refusal) as refusal:
            await workers.run(*job, patience=patience)
        assert refusal.value.status == status
        assert not is_running(first)
        assert await workers.run(abs, -3) == 3

    asyncio.run(story())


def test_a_worker_that_was_killed_while_idle_fails_no_request(workers):
    async def story():
        first = await workers.run(os.getpid)
        os.kill(first, signal.SIGKILL)
        while is_running(first):
            await asyncio.sleep(0.01)
        await asyncio.sleep(0.1)
        assert await workers.run(os.getpid) != first

    asyncio.run(story())


def test_requests_past_the_queue_are_refused_at_once(workers, monkeypatch):
    monkeypatch.setattr(module, "MOST_JOBS_WAITING", 1)

    async def story():
        return await asyncio.gather(*(workers.run(abs, -n) for n in range(6)), return_exceptions=True)

    *answers, refusal = asyncio.run(story())
    assert (answers, refusal.status) == ([0, 1, 2, 3, 4], 503)
