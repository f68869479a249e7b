"""`ruleengine plot KIND ... -o FILE`.

A kind's module in `cli/plots/` has `add_arguments(parser)` and `draw(arguments) -> Figure`.
One that can also be text has `describe(arguments) -> str`.
"""

from __future__ import annotations

import argparse
from importlib import import_module
from pathlib import Path

from ruleengine.cli.output import refuse_overwriting, write_text
from ruleengine.cli.parser import Parser
from ruleengine.language.diagnostics import RuleError, did_you_mean
from ruleengine.language.messages import msg

KINDS = {
    "graph": "which attributes and rules depend on which",
    "tree": "a ruleset as a decision tree",
    "roc": "a ruleset's ROC curves on a table",
    "calibration": "how often a ruleset's probabilities come true on a table",
    "confusion": "a ruleset's confusion matrix on a table",
    "associations": "association rules by support, confidence and lift",
    "association-graph": "association rules as a graph of items",
    "voronoi": "the cell that each row owns under 1-NN",
    "regions": "the regions that a nearest-neighbour model gives to each class",
    "reduction": "the rows that a reduction keeps and drops",
    "boxes": "rules as boxes over two attributes",
    "k": "leave-one-out accuracy for each number of neighbours",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    # Each kind has options of its own, so here no word is taken for an option.
    parser.prefix_chars = "\0"
    parser.add_argument("words", nargs="*")


def run(arguments: argparse.Namespace) -> int:
    words: list[str] = arguments.words
    if not words or words[0] in ("-h", "--help"):
        print(_usage())
        return 0
    kind, words = _kind_and_rest(words)

    module = import_module(f"ruleengine.cli.plots.{kind.replace('-', '_')}")
    parser = Parser(f"plot {kind}", f"draw {KINDS[kind]}")
    module.add_arguments(parser)
    has_text = hasattr(module, "describe")
    files = "a .png, .svg or .pdf file" + (", or .txt (default: text on standard output)" if has_text else "")
    parser.add_argument("-o", "--output", metavar="FILE", required=not has_text, help=files)
    chosen = parser.parse_intermixed_args(words)
    refuse_overwriting([chosen.output], _inputs(chosen))
    if has_text and (chosen.output in (None, "-") or Path(chosen.output).suffix.lower() == ".txt"):
        write_text(module.describe(chosen), chosen.output)
        return 0

    from ruleengine.plot.look import check_picture_path, save_figure

    check_picture_path(chosen.output)
    save_figure(module.draw(chosen), chosen.output)
    return 0


def _inputs(chosen: argparse.Namespace) -> list[str | None]:
    given = (getattr(chosen, name, None) for name in ("rules", "data", "taxonomy"))
    return [path for paths in given for path in (paths if isinstance(paths, list) else [paths])]


def _kind_and_rest(words: list[str]) -> tuple[str, list[str]]:
    first = words[0]
    if first in KINDS:
        return first, words[1:]
    if first.startswith("-") or Path(first).suffix or Path(first).is_file():
        return "graph", words
    raise RuleError(
        msg("there is no kind of plot or rule file called {first}", first=first),
        hint=did_you_mean(first, KINDS) or msg("see ruleengine plot --help"),
    )


def _usage() -> str:
    kinds = "\n".join(f"  {kind:<18} {shows}" for kind, shows in KINDS.items())
    return (
        f"usage: ruleengine plot KIND ... -o FILE\n\n{kinds}\n\n"
        "FILE is .png, .svg or .pdf. ruleengine plot RULES draws the graph.\n"
        "ruleengine plot KIND --help lists a kind's options."
    )
