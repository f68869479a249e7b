"""An argument parser whose mistakes read like every other fault."""

from __future__ import annotations

from argparse import ArgumentParser
from typing import NoReturn

from ruleengine.language.diagnostics import RuleError


class Parser(ArgumentParser):
    def __init__(self, command: str, job: str) -> None:
        super().__init__(f"ruleengine {command}", description=job, allow_abbrev=False)

    def error(self, message: str) -> NoReturn:
        raise RuleError(message, hint=f"see {self.prog} --help")
