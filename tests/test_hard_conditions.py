"""Forks, signals, shared and missing caches: each ends cleanly, with earlier files intact."""

import os
import signal
import subprocess
import sys
import time

FORKED = """
import multiprocessing, numpy, pandas, ruleengine
from ruleengine.evaluate import evaluate
from ruleengine.learn import OneR
from ruleengine.mine import association_rules
from ruleengine.neighbors import CNN, KNN

engine = ruleengine.Engine(ruleengine.parse("SI n > 2 ENTONCES k es a POR DEFECTO k es b"))
table = pandas.DataFrame({"n": numpy.arange(300_000) % 7, "t": ["x", None, "z"] * 100_000})
X, y = table[:40], ["a" if n > 2 else "b" for n in table.n[:40]]

def work(_):
    model = OneR()
    assert model.fit(X, y) is model
    try:
        engine.run_table({"n": ["x"]})
    except ruleengine.RowError as error:
        refusal = str(error)
    rules = association_rules([["a", "b"], ["a"]], min_count=1)
    return (
        engine.run_table(table, details=True)["k"].value_counts().to_dict(),
        model.predict(X).tolist(),
        KNN(1).fit(X, y).predict(X).tolist(),
        CNN().fit_resample(X, y)[0].index.tolist(),
        rules.to_pandas()["confidence"].tolist(),
        rules.to_polars().height,
        evaluate(engine.rules, X.assign(k=y)).correct,
        refusal,
    )

expected = work(0)
with multiprocessing.get_context("fork").Pool(1) as pool:
    assert pool.map_async(work, range(2)).get(100) == [expected] * 2
"""
KERNEL = """
from ruleengine.jit import kernel

@kernel
def total(count):
    return count * (count - 1) // 2

print(total.compiled(100))
"""


def test_a_process_can_fork_after_a_parallel_run():
    subprocess.run([sys.executable, "-c", FORKED], check=True, timeout=200)


def test_processes_that_start_at_once_share_a_cache_or_do_without(tmp_path):
    (tmp_path / "job.py").write_text(KERNEL)
    # A file where each cache folder would go, since root may write to a read-only folder.
    (tmp_path / "__pycache__").touch()
    nowhere = str(tmp_path / "__pycache__" / "cache")
    caches = [str(tmp_path / "shared"), str(tmp_path / "shared"), nowhere]
    runs = [
        subprocess.Popen(
            [sys.executable, tmp_path / "job.py"],
            stdout=subprocess.PIPE,
            env=os.environ | {"NUMBA_CACHE_DIR": cache, "HOME": nowhere, "XDG_CACHE_HOME": nowhere},
        )
        for cache in caches
    ]
    assert [run.communicate()[0] for run in runs] == [b"4950\n"] * 3
    assert len(list(tmp_path.rglob("*.nbi"))) == 1


def test_ctrl_c_leaves_the_earlier_result(tmp_path):
    rules, result = tmp_path / "a.rules", tmp_path / "out.csv"
    rules.write_text("SI n > 2 ENTONCES k")
    result.write_text("earlier")
    command = [sys.executable, "-m", "ruleengine", "run", rules, "-", "-o", result]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as run:
        # More than a pipe holds, so the command is under way once this is written.
        run.stdin.write(b"n\n" + b"1\n" * 200_000)
        run.stdin.flush()
        time.sleep(0.1)
        run.send_signal(signal.SIGINT)
        assert (run.communicate()[1], run.returncode) == (b"interrupted\n", 130)
    assert (result.read_text(), len(list(tmp_path.iterdir()))) == ("earlier", 2)
