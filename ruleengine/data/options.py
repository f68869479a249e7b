"""The options for reading a data file, and the format that its name stands for."""

from __future__ import annotations

import codecs
import os
from collections.abc import Callable

from ruleengine.language.diagnostics import RuleError
from ruleengine.language.messages import msg
from ruleengine.language.values import Kind
from ruleengine.structs import dataclass

FORMAT_OF_EXTENSION = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".xlsx": "xlsx",
    ".parquet": "parquet",
    ".pq": "parquet",
    ".arff": "arff",
    ".json": "json",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".yaml": "yaml",
    ".yml": "yaml",
}


@dataclass(frozen=True)
class ReadOptions:
    """Whatever is None is worked out from the file."""

    separator: str | None = None
    decimal: str | None = None
    date_format: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    # Cells that stand for no data, besides the usual ones.
    missing: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        separator = self.separator
        if separator is not None and (len(separator.encode()) != 1 or separator in '"\r\n'):
            raise RuleError(
                msg("{separator} cannot separate cells", separator=repr(separator)),
                hint=msg("give one character, such as ; or tab"),
            )
        if self.decimal not in (None, ".", ","):
            raise RuleError(
                msg("{decimal} is not a decimal mark", decimal=repr(self.decimal)), hint=msg("give . or ,")
            )
        if self.date_format is not None:
            from ruleengine.data.dates import strptime_pattern

            strptime_pattern(self.date_format)
        if self.encoding is not None:
            try:
                "".encode(codecs.lookup(self.encoding).name)
            except (LookupError, ValueError):
                raise RuleError(
                    msg("there is no encoding {encoding}", encoding=self.encoding),
                    hint=msg("usual ones are utf-8, utf-16 and cp1252"),
                ) from None


class RuleKinds(dict[str, Kind | None]):
    """The kinds of the columns that rules read; None where each row's own values decide.

    `readers` has the engine's reading of one value of each column, which raises `RuleError` for a bad one.
    """

    def __init__(self, kinds: dict[str, Kind | None], readers: dict[str, Callable[[str], object]]) -> None:
        super().__init__(kinds)
        self.readers = readers
        # The columns of objects or of lists of items, each with the kinds of the folded paths inside.
        self.nested: dict[str, dict[str, Kind | None]] = {}


@dataclass(frozen=True)
class Dialect:
    """How a CSV file or a sheet was written, so that a result opens in the same way."""

    separator: str = ","
    decimal: str = "."
    byte_order_mark: bool = False
    sheet: str | None = None


def extension(path: str | os.PathLike[str]) -> str:
    """The extension that tells the format: `.csv` for `Datos.CSV.gz`."""
    return os.path.splitext(os.fspath(path).lower().removesuffix(".gz"))[1]


def output_format(path: str | os.PathLike[str]) -> str:
    found = extension(path)
    if found not in FORMAT_OF_EXTENSION:
        raise RuleError(
            msg("cannot tell which format to write {path} in", path=os.fspath(path)),
            hint=msg("end its name in .csv, .tsv, .xlsx, .parquet, .arff, .json, .jsonl or .yaml"),
        )
    return FORMAT_OF_EXTENSION[found]
