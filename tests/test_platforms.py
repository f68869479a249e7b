"""What Windows, macOS and other versions of our libraries do, as far as Linux can stand in for them."""

import asyncio
import errno
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from ruleengine import atomic
from ruleengine.batch.decision_log import DecisionLog
from ruleengine.jit import inner_kernel
from ruleengine.serve.workers import Workers

RULES = "SI año < 2020 ENTONCES señal es 'Ω → sí'\nPOR DEFECTO señal es no\n"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("r.rules").write_text(RULES, encoding="utf-8")
    Path("d.csv").write_text("año\n2019\n2021\n", encoding="utf-8")


def on_a_code_page(*words, typed=b""):
    """Streams are in Windows-1252, and opening a file in the system's encoding is an error."""
    command = [sys.executable, "-X", "warn_default_encoding", "-m", "ruleengine", *words]
    done = subprocess.run(
        command, input=typed, capture_output=True, env=os.environ | {"PYTHONIOENCODING": "cp1252"}
    )
    said = (done.stdout + done.stderr).decode()
    assert not [
        line for line in said.splitlines() if "EncodingWarning" in line and "site-packages" not in line
    ]
    return done.returncode, said


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        (["run", "r.rules", "d.csv"], 0, "Ω → sí"),
        (["explain", "r.rules", "año=2019"], 0, "Ω → sí"),
        (["ask", "r.rules"], 0, "¿año?"),
        (["run", "Ω.rules", "año=1"], 2, "Ω.rules"),
    ],
)
def test_pipes_get_utf8_whatever_the_code_page(folder, words, status, said):
    outcome = on_a_code_page(*words, typed=b"2019\r\n")
    assert (outcome[0], said in outcome[1]) == (status, True), outcome[1]


@pytest.mark.parametrize(("platform", "status"), [("win32", 141), ("linux", 2)])
def test_windows_calls_a_closed_pipe_an_invalid_argument(cli, monkeypatch, platform, status):
    def fail(_):
        raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr("ruleengine.cli.main._dispatch", fail)
    with monkeypatch.context() as patch:
        patch.setattr(os, "dup2", lambda *_: None)
        patch.setattr(sys, "platform", platform)
        assert cli("run")[0] == status


def test_a_read_only_file_is_refused_before_a_scratch_file_is_made(cli, folder, monkeypatch):
    Path("out.csv").write_text("earlier")
    monkeypatch.setattr(os, "access", lambda *_: False)  # Nothing is read-only to root.
    status, _, err = cli("run", "r.rules", "d.csv", "-o", "out.csv")
    assert (status, "out.csv" in err, Path("out.csv").read_text()) == (2, True, "earlier")
    assert sorted(os.listdir()) == ["d.csv", "out.csv", "r.rules"]


@pytest.mark.skipif(sys.platform != "linux", reason="looks into /proc")
@pytest.mark.parametrize("name", ["out.csv", "out.csv.gz", "out.parquet", "out.xlsx"])
def test_a_file_is_closed_before_it_is_renamed(cli, folder, monkeypatch, name):
    """Windows renames no open file."""
    held, replace = [], Path.replace

    def watched(scratch, target):
        held.append(str(scratch) in {os.path.realpath(each) for each in Path("/proc/self/fd").iterdir()})
        return replace(scratch, target)

    monkeypatch.setattr(Path, "replace", watched)
    assert (cli("run", "r.rules", "d.csv", "-o", name)[0], held) == (0, [False])


@pytest.mark.parametrize("supported", [True, False])
def test_macos_is_asked_to_empty_the_drives_cache(tmp_path, monkeypatch, supported):
    fcntl = pytest.importorskip("fcntl")
    log, calls = DecisionLog(tmp_path / "log.jsonl"), []
    log.append(b"{}\n")

    def control(_, command):
        if not supported:
            raise OSError(errno.ENOTSUP, "Operation not supported")
        calls.append(command)

    monkeypatch.setattr(atomic.sys, "platform", "darwin")
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", "full", raising=False)
    monkeypatch.setattr(fcntl, "fcntl", control)
    monkeypatch.setattr(os, "fsync", lambda _: calls.append("plain"))
    log.append(b"{}\n")
    assert calls == ["full" if supported else "plain"]


def test_slow_jobs_run_in_a_fresh_interpreter_on_macos(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "platform", "darwin")
        workers = Workers(120)
    # A forked worker would be the child of a server of forks.
    assert asyncio.run(workers.run(os.getppid)) == os.getpid()
    workers.stop_idle()


def test_numba_still_takes_the_private_option_that_inner_kernels_use():
    from numba.core.errors import NumbaError

    def total(cells):
        return cells.copy().sum()

    assert inner_kernel(lambda cells: cells[0]).compiled(np.ones(1)) == 1
    with pytest.raises((NumbaError, RuntimeError), match="NRT"):
        inner_kernel(total).compiled(np.ones(1))
