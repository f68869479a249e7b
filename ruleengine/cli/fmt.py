"""`ruleengine fmt`: lay out rule files in place."""

from __future__ import annotations

import argparse
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ruleengine.atomic import replacing
from ruleengine.cli.output import note
from ruleengine.language.decoding import decode
from ruleengine.language.diagnostics import Diagnostic, RuleError
from ruleengine.language.files import read_rule_text, read_ruleset
from ruleengine.language.formatter import format_text, rewrite_text
from ruleengine.language.messages import msg
from ruleengine.language.misleading.search import misreadings
from ruleengine.language.parser import parse_ruleset
from ruleengine.language.saving import STORED_FORMS
from ruleengine.language.upgrading import upgraded

if TYPE_CHECKING:
    from ruleengine.lsp.project import Project


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "rules", nargs="+", metavar="RULES", help="rule files, folders of them, or - for standard input"
    )
    parser.add_argument("--check", action="store_true", help="change nothing; exit 1 if a file would change")
    parser.add_argument("--lang", choices=("es", "en"), help="turn the keywords into Spanish or English")
    edits = parser.add_mutually_exclusive_group()
    edits.add_argument(
        "--simplify", action="store_true", help="also drop the rules and tests that change no result"
    )
    edits.add_argument(
        "--upgrade", action="store_true", help="also spell out what rules that are refused as misleading mean"
    )
    parser.add_argument(
        "--ignore-probabilities",
        action="store_true",
        help="with --simplify, let probabilities change, which makes learned rules much shorter",
    )


def run(arguments: argparse.Namespace) -> int:
    if arguments.rules == ["-"]:
        return _filter(arguments)
    changes: dict[Path, str] = {}
    faults: list[Diagnostic] = []
    paths = _paths(arguments.rules)
    as_text = [path for path in paths if not _is_stored(path)]
    upgrades = _upgrades(as_text, arguments.rules) if arguments.upgrade else {}
    for path in paths:
        try:
            text = read_rule_text(path)
            formatted = (
                _upgraded_stored(text, path, arguments)
                if _is_stored(path)
                else _ended_as(text, _formatted(upgrades.get(path.resolve(), text), path, arguments))
            )
            if formatted != text:
                changes[path] = formatted
        except RuleError as error:
            faults += error.diagnostics
    if faults:
        raise RuleError(*faults)
    for path, formatted in changes.items():
        if not arguments.check:
            with replacing(path) as scratch:
                scratch.write_bytes(formatted.encode())
        note(msg("would change {path}", path=path) if arguments.check else msg("changed {path}", path=path))
    return int(arguments.check and bool(changes))


def _paths(names: list[str]) -> list[Path]:
    paths = []
    for path in map(Path, names):
        found = sorted(path.rglob("*.rules")) if path.is_dir() else [path]
        if not found:
            raise RuleError(msg("this folder holds no .rules file"), place=str(path))
        paths += found
    return paths


def _is_stored(path: Path) -> bool:
    return path.suffix.lower() in STORED_FORMS


def _upgraded_stored(text: str, path: Path, arguments: argparse.Namespace) -> str:
    """Rules in JSON or YAML are upgraded by way of their text. With nothing to upgrade, the file stays as it is."""
    from ruleengine.language.stored_writer import to_json, to_yaml

    save_as_text = msg("load the file and save it as .rules")
    if not arguments.upgrade or arguments.lang:
        raise RuleError(msg("only rules written as text can be laid out"), place=str(path), hint=save_as_text)
    rules = read_ruleset(path)
    if not misreadings(rules):
        return text
    write = to_json if STORED_FORMS[path.suffix.lower()] == "json" else to_yaml
    if text.count("#") > write(rules).count("#"):
        raise RuleError(
            msg("the upgrade would drop this file's comments"), place=str(path), hint=save_as_text
        )
    stand_in = path.resolve().with_name(f"{path.name} (as rules)")
    new = parse_ruleset(upgraded(stand_in, {stand_in: str(rules)})[stand_in], stand_in.name)
    return _ended_as(text, write(replace(new, language=rules.language)))


def _formatted(text: str, path: Path, arguments: argparse.Namespace) -> str:
    if arguments.simplify:
        from ruleengine import load
        from ruleengine.check import simplify

        _refuse_included(path, arguments.rules)
        shorter = simplify(load(path), probabilities=not arguments.ignore_probabilities)
        if not arguments.ignore_probabilities and any(rule.figures for rule in shorter.rules):
            note(
                msg(
                    "{path}: the probabilities are kept; with --ignore-probabilities the rules may get shorter",
                    path=path,
                )
            )
        return rewrite_text(text, path, shorter, arguments.lang)
    return format_text(text, str(path), arguments.lang)


def _ended_as(original: str, formatted: str) -> str:
    return formatted.replace("\n", "\r\n") if "\r\n" in original else formatted


def _project(names: list[str]) -> Project:
    from ruleengine.lsp.project import Project

    project = Project()
    project.folders = [*(Path(name).resolve() for name in names if Path(name).is_dir()), Path.cwd()]
    project.folders.sort(key=lambda folder: len(folder.parts))
    return project


def _upgrades(paths: list[Path], names: list[str]) -> dict[Path, str]:
    """The new text of each file that needs it. An included file is judged with the file that includes it."""
    project, named = _project(names), dict.fromkeys(path.resolve() for path in paths)
    for path in named:
        project.find_root(path)
    texts: dict[Path, str] = {}
    for root in dict.fromkeys(map(project.root, named)):
        texts = upgraded(root, texts)
    if others := [str(path) for path in texts if path not in named]:
        raise RuleError(
            msg("the upgrade also changes {others}", others=", ".join(others)),
            hint=msg("name all the ruleset's files, or their folder"),
        )
    return texts


def _refuse_included(path: Path, names: list[str]) -> None:
    """A rule that is redundant in its own file may matter beside the rules of a file that includes it."""
    real = path.resolve()
    for includer in _project(names).includers(real):
        if real in includer.paths[1:]:
            raise RuleError(
                msg(
                    "{includer} includes this file, so it cannot be simplified on its own",
                    includer=includer.paths[0].name,
                ),
                place=str(path),
                hint=msg("save the whole ruleset as one file, and simplify that"),
            )


def _filter(arguments: argparse.Namespace) -> int:
    if arguments.simplify:
        raise RuleError(msg("--simplify needs a file"), hint=msg("save the rules, and give the file's name"))
    text = decode(sys.stdin.buffer.read(), "<stdin>")
    path = Path("<stdin>")
    source = upgraded(path, {path.resolve(): text})[path.resolve()] if arguments.upgrade else text
    formatted = _ended_as(text, _formatted(source, path, arguments))
    if arguments.check:
        return int(formatted != text)
    sys.stdout.buffer.write(formatted.encode())
    return 0
