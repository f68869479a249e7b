import re
import subprocess
import sys
from contextlib import ExitStack
from functools import partial

import httpx
import pytest


def _upload(client, name, content):
    return {"upload": client.post("/page/upload", params={"name": name}, content=content).json()["upload"]}


@pytest.fixture(scope="module")
def serve():
    """Starts the real service on a free loopback port, and gives a client for it."""
    with ExitStack() as stack:

        def start(*words):
            command = [sys.executable, "-m", "ruleengine", "serve", "--port", "0", *map(str, words)]
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
            stack.callback(process.terminate)
            url = re.search(r"http\S+", process.stderr.readline())[0]
            client = stack.enter_context(httpx.Client(base_url=url, timeout=60, trust_env=False))
            client.process, client.upload = process, partial(_upload, client)
            return client

        yield start
