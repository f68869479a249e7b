import subprocess
import sys
from pathlib import Path

import pytest

from ruleengine.cli.main import VERBS

RULESETS = Path(__file__).parents[2] / "rulesets"


def modules_loaded_by(*words):
    program = (
        "import sys; from ruleengine.cli.main import main; assert not main(sys.argv[1:]); print(*sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", program, *words], capture_output=True, text=True, check=True)
    return set(done.stdout.split())


@pytest.mark.parametrize("verb", VERBS)
def test_every_verb_has_help(cli, verb):
    status, out, _ = cli(verb, "--help")
    assert status == 0
    assert out.startswith(f"usage: ruleengine {verb}")


def test_a_mistyped_verb_gets_a_hint(cli):
    assert cli("explian") == (2, "", "error: there is no command explian\nhint: did you mean explain?\n")


def test_a_missing_extra_says_how_to_install_it():
    program = "import sys; sys.modules['pygls'] = None; from ruleengine.cli.main import main; sys.exit(main(['lsp']))"
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, stdin=subprocess.DEVNULL
    )
    assert done.returncode == 2
    assert 'pip install ".[lsp]"' in done.stderr


def test_small_jobs_load_nothing_heavy():
    heavy = {"numba", "sklearn", "z3", "pandas"}
    assert not modules_loaded_by("run", RULESETS / "seguro.rules", "edad=22") & {
        *heavy,
        "numpy",
        "polars",
        "pydantic",
    }
    assert not modules_loaded_by("run", RULESETS / "seguro.rules", RULESETS / "seguro.csv") & heavy
    assert "numba" not in modules_loaded_by("learn", RULESETS / "jugar.csv")


@pytest.mark.parametrize(
    ("error", "said"), [(MemoryError(), "not enough memory"), (KeyError("x"), "Traceback")]
)
def test_a_crash_does_not_exit_as_findings_do(cli, monkeypatch, error, said):
    def crash(arguments):
        raise error

    monkeypatch.setattr("ruleengine.cli.run.run", crash)
    status, _, err = cli("run", "r.rules")
    assert (status, said in err) == (70, True)
