"""Lists an estimator's options in its docstring, from the fields that declare them."""

from __future__ import annotations

import inspect
from dataclasses import Field, fields
from typing import Any, TypeVar

Estimator = TypeVar("Estimator", bound=type)


def documenting_options(estimator: Estimator) -> Estimator:
    """Adds the `Args` section before the `Example`, with the most specific options first."""
    summary, heading, example = inspect.cleandoc(estimator.__doc__ or "").partition("Example:")
    options = "".join(f"    {each.name}: {_described(each)}\n" for each in reversed(fields(estimator)))
    estimator.__doc__ = f"{summary}Args:\n{options}\n{heading}{example}"
    return estimator


def _described(option: Field[Any]) -> str:
    meaning, choices = option.metadata["meaning"], option.metadata["choices"]
    among = f" Choices: {', '.join(map(repr, choices))}." if choices else ""
    return f"{meaning}.{among} Default: `{option.default!r}`."
