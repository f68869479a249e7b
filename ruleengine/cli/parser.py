"""An argument parser whose mistakes read like every other fault."""

from __future__ import annotations

import re
from argparse import ArgumentParser
from collections.abc import Sequence
from itertools import pairwise
from typing import NoReturn

from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import LANGUAGES, msg


class Parser(ArgumentParser):
    def __init__(self, command: str, job: str) -> None:
        # A command where --lang means more adds it again, with its own help.
        super().__init__(
            f"ruleengine {command}", description=job, allow_abbrev=False, conflict_handler="resolve"
        )
        self.add_argument(
            "--lang", choices=("es", "en"), help="the language of messages (default: the locale's)"
        )

    def error(self, message: str) -> NoReturn:
        raise RuleError(_as_message(message), hint=msg("see {prog} --help", prog=self.prog))


def language_asked(words: Sequence[str]) -> str | None:
    """Found before the words are parsed, since a mistake among them is told in that language."""
    asked = [
        after if word == "--lang" else word.removeprefix("--lang=")
        for word, after in pairwise([*words, ""])
        if word.partition("=")[0] == "--lang"
    ]
    return asked[-1] if asked and asked[-1] in LANGUAGES else None


def _as_message(text: str) -> str:
    """argparse hands over only its finished English."""
    if found := re.fullmatch(r"argument (\S+): (.*)", text, re.DOTALL):
        return msg("argument {name}: {reason}", name=found[1], reason=_as_message(found[2]))
    if found := re.fullmatch("unrecognized arguments: (.*)", text):
        return msg("unrecognized arguments: {words}", words=found[1])
    if found := re.fullmatch("the following arguments are required: (.*)", text):
        return msg("the following arguments are required: {names}", names=found[1])
    if found := re.fullmatch(r"invalid choice: (.*) \(choose from (.*)\)", text):
        return msg("invalid choice: {value} (choose from {choices})", value=found[1], choices=found[2])
    if found := re.fullmatch(r"invalid (\S+) value: (.*)", text):
        return msg("invalid {kind} value: {value}", kind=found[1], value=found[2])
    if found := re.fullmatch("not allowed with argument (.*)", text):
        return msg("not allowed with argument {name}", name=found[1])
    return msg("expected one argument") if text == "expected one argument" else text
