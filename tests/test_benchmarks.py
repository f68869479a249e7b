"""The benchmarks need their peers and much time, so only their use of the product is checked here."""

import ast
import pkgutil
from pathlib import Path

import pytest

FILES = sorted(Path(__file__).parents[1].glob("benchmarks/**/*.py"))


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_what_a_benchmark_imports_exists(file):
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("ruleengine"):
            for each in node.names:
                assert pkgutil.resolve_name(f"{node.module}.{each.name}") is not None
