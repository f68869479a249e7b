"""Options that several verbs share. Polars is not imported until a file is read."""

from __future__ import annotations

import os
import re
from argparse import SUPPRESS, ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

from ruleengine.cli.output import note
from ruleengine.cli.targets import ignored_columns
from ruleengine.data.cells import from_json_text
from ruleengine.data.names import find_column
from ruleengine.data.options import FORMAT_OF_EXTENSION, ReadOptions, extension
from ruleengine.language.diagnostics import RuleError, did_you_mean
from ruleengine.language.messages import join_messages, msg
from ruleengine.language.values import Kind, Language, fold

if TYPE_CHECKING:
    from ruleengine.batch.layout import Layout
    from ruleengine.data.read import Kinds, Loaded
    from ruleengine.engine.engine import Engine
    from ruleengine.plan.model import Plan

_MARKS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "point": ".", "dot": "."}


def add_reading_options(parser: ArgumentParser, *, of_data: bool = True) -> None:
    """A table of rules has no missing data, so without `of_data` the help leaves `--missing` out."""
    group = parser.add_argument_group("reading data (each is worked out from the file unless given)")
    group.add_argument("--separator", metavar="CHAR", help="what separates cells, such as ';' or tab")
    group.add_argument("--decimal", metavar="MARK", help="the decimal mark: . or ,")
    group.add_argument("--date-format", metavar="FORMAT", help="such as dd/mm/yyyy or mm/dd/yyyy")
    group.add_argument("--sheet", metavar="NAME", help="the workbook's sheet, by name or number from 1")
    group.add_argument("--encoding", metavar="NAME", help="the text encoding, such as utf-8 or cp1252")
    about = "another cell that means no data, such as 999" if of_data else SUPPRESS
    group.add_argument("--missing", metavar="MARK", action="append", help=about)


def reading_options(arguments: Namespace) -> ReadOptions:
    return ReadOptions(
        separator=_MARKS.get(arguments.separator, arguments.separator),
        decimal=_MARKS.get(arguments.decimal, arguments.decimal),
        date_format=arguments.date_format,
        sheet=arguments.sheet,
        encoding=arguments.encoding,
        missing=tuple(mark.strip() for mark in arguments.missing or ()),
    )


def add_layout_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("cases whose lists are rows of tables")
    group.add_argument(
        "--list", metavar="NAME=FILE", action="append", help="the table of one list's items; repeatable"
    )
    group.add_argument(
        "--key",
        metavar="[LIST=]COLUMN",
        action="append",
        help="the column that names each case, and ties rows to it; repeat it for a key of several columns",
    )


def list_files(arguments: Namespace) -> dict[str, str]:
    files: dict[str, str] = {}
    for words in arguments.list or ():
        name, _, path = words.partition("=")
        if not (name and path):
            raise RuleError(
                msg("--list {words} does not name a list and its file", words=words),
                hint=msg("write --list NAME=FILE"),
            )
        if fold(name) in map(fold, files):
            raise RuleError(msg("the list {name} is given twice", name=name))
        files[name] = path
    return files


def layout(arguments: Namespace, facts: Mapping[str, object] | None = None) -> Layout:
    from ruleengine.batch.layout import Layout

    keys: dict[str, list[str]] = {}
    for words in arguments.key or ():
        name, _, column = words.rpartition("=")
        keys.setdefault(name, []).append(column)
    return Layout(list_files(arguments), keys.pop("", []), keys, facts or {})


def file_and_layout(words: Sequence[str], arguments: Namespace, engine: Engine) -> tuple[str | None, Layout]:
    """The words are the file of the cases; or facts, perhaps none, that go with `--list`."""
    if not are_facts(words):
        return words[0], layout(arguments)
    facts = parse_facts(
        words, reading_options(arguments), partial(_kinds_of_some, engine.plan), engine.rules.language
    )
    return None, layout(arguments, facts)


def _kinds_of_some(plan: Plan, names: list[str]) -> dict[str, Kind | None]:
    note_unknown(names, plan)
    return {name: None if found.open_kind else found.kind for name in names if (found := plan.find(name))}


def load_data(arguments: Namespace, kinds: Kinds | None = None) -> Loaded:
    """Reads `arguments.data`, and prints the reader's notes."""
    from ruleengine.data.read import read_frame

    loaded = read_frame(arguments.data, reading_options(arguments), kinds)
    if kinds is None and "task" in arguments:
        loaded = _for_learning(loaded, arguments)
    note(*loaded.notes)
    return loaded


def _for_learning(loaded: Loaded, arguments: Namespace) -> Loaded:
    """The file may say what to predict and what to ignore, which then fills those arguments."""
    document = loaded.reader.document
    arguments.target = arguments.target or document.target
    target = target_column(arguments, loaded.frame.columns)
    if ignored := [name for name in document.ignored if fold(name) != fold(target)]:
        note(msg("not learned from, as the file says: {ignored}", ignored=", ".join(ignored)))
        arguments.ignore = [*(arguments.ignore or ()), *ignored]
    unchecked = [*ignored_columns(loaded.frame.columns, arguments), *[target] * (arguments.task == "classes")]
    loaded.refuse_stray_words(name for name in loaded.frame.columns if name not in unchecked)
    return loaded.with_classes_in(target) if arguments.task == "classes" else loaded


def add_target_option(parser: ArgumentParser) -> None:
    parser.add_argument("--target", metavar="COLUMN", help="the column to predict (default: the last)")


def target_column(arguments: Namespace, names: Sequence[str]) -> str:
    return names[-1] if arguments.target is None else find_column(names, arguments.target)


def add_output_file_option(parser: ArgumentParser, help: str) -> None:
    parser.add_argument("-o", "--output", metavar="FILE", help=help)


def add_output_options(parser: ArgumentParser) -> None:
    add_output_file_option(parser, "write to FILE, in the format of its extension")
    parser.add_argument(
        "--format",
        choices=("table", "csv", "json", "jsonl"),
        help="the form of the result (default: a table on a terminal, CSV in a pipe)",
    )


def add_language_option(parser: ArgumentParser) -> None:
    parser.add_argument("--lang", choices=("es", "en"), help="the language of keywords and explanations")


def are_facts(words: Sequence[str]) -> bool:
    """Whether the words are `name=value` facts, and not a data file, whose path may hold `=` too."""
    if len(words) != 1:
        return True
    word = words[0]
    is_path = os.path.exists(word) or (
        extension(word) in FORMAT_OF_EXTENSION and os.sep in word.split("=")[0]
    )
    return "=" in word and not is_path


def basket_items(words: Sequence[str], plan: Plan) -> list[str]:
    """Commas separate items, unless they are part of one's name. A note names those that no rule knows."""
    parts = (part.strip() for word in words for part in ([word] if plan.find(word) else word.split(",")))
    items = list(dict.fromkeys(filter(None, parts)))
    note_unknown(items, plan)
    return items


def note_unknown(names: Iterable[str], plan: Plan) -> None:
    for name in names:
        if plan.find(name) is None:
            note(
                join_messages(
                    "; ",
                    filter(None, [msg("no rule names {name}", name=name), did_you_mean(name, plan.names)]),
                )
            )


def names_data_file(word: str) -> bool:
    return word == "-" or extension(word) in FORMAT_OF_EXTENSION


def with_items_as_facts(words: list[str], plan: Plan) -> list[str]:
    """For rules about baskets, `pan leche` stands for `pan=true leche=true`."""
    is_file = len(words) == 1 and os.path.exists(words[0]) and not os.path.isdir(words[0])
    if not plan.basket or is_file or any("=" in word or names_data_file(word) for word in words):
        return words
    return [f"{item}=true" for item in basket_items(words, plan)]


def fact_texts(words: Sequence[str]) -> dict[str, str]:
    texts: dict[str, str] = {}
    for word in words:
        name, equals, value = (part.strip() for part in word.partition("="))
        if not equals or not name:
            raise RuleError(
                msg("{word} is not a fact", word=word),
                hint=msg('give one data file, or facts such as edad=22 "tipo de uso=muy intenso"'),
            )
        if name in texts:
            raise RuleError(msg("{name} is given twice", name=name))
        if re.search("[\ud800-\udfff]", word):
            raise RuleError(
                msg("the fact {word} is not valid text", word=ascii(word)),
                hint=msg("set the terminal to UTF-8"),
            )
        texts[name] = value
    return texts


def parse_facts(
    words: Sequence[str],
    options: ReadOptions | None = None,
    column_kinds: Callable[[list[str]], Mapping[str, Kind | None]] | None = None,
    language: Language = "en",
) -> dict[str, object]:
    """Values stay text for the engine. Given the kinds, numbers and dates are read as in files."""
    from ruleengine.data.facts import read_fact

    texts = fact_texts(words)
    kinds = column_kinds(list(texts)) if column_kinds else {}
    return {
        name: from_json_text(text)
        if name in getattr(kinds, "nested", ()) and text
        else read_fact(text, kinds.get(name, Kind.TEXT), options or ReadOptions(), language)
        for name, text in texts.items()
    }
