import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

from ruleengine.cli.main import main

# Messages follow the locale, here and in the processes that tests start.
os.environ["LANGUAGE"] = "en"

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# Hypothesis also draws constants from whichever of our modules are loaded, so examples would depend on earlier tests.
pytest.MonkeyPatch().setattr(providers, "is_local_module_file", lambda path: False)


@pytest.fixture(scope="session")
def public_data():
    """The folder of public data sets that sits beside the project, where there is one."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not beside the project")
    return folder


@pytest.fixture
def cli(capfd):
    """Runs the command line in this process, and gives (status, stdout, stderr)."""

    def call(*words):
        try:
            status = main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code
        return (status, *capfd.readouterr())

    return call


def pytest_make_parametrize_id(val, argname):
    """Packed bytes hold the time, and every worker must collect the same names."""
    return argname if isinstance(val, bytes) else None
