"""The impact of an edit, as data, as text and as files."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from html import escape
from itertools import chain
from pathlib import Path
from typing import IO, Any, NamedTuple

import polars as pl

from ruleengine.batch.columns import ERROR, ROW
from ruleengine.data.cells import cell_text, plain_value
from ruleengine.data.column_types import as_text
from ruleengine.data.options import extension, output_format
from ruleengine.data.records import printable, table_text
from ruleengine.data.write import path_beside, rows_with_header, whole_file, write_stream
from ruleengine.language.messages import msg
from ruleengine.policy.rows import Rows
from ruleengine.policy.tallies import Sums, Tally, tidy_total

MOST_VALUES_CROSSED, MOST_LETTERS_CROSSED = 8, 70
_STYLE = """
body { font: 10.5pt/1.45 system-ui, sans-serif; color: #1f2933; margin: 2rem }
h1 { font-size: 1.5rem; border-bottom: 3px solid #0b5c8e; padding-bottom: .4rem }
h2 { font-size: 1rem; color: #0b5c8e; margin: 1.6rem 0 .4rem; break-after: avoid }
table { border-collapse: collapse }
th, td { padding: .15rem .7rem; border-bottom: 1px solid #e1e5ea; text-align: left }
th { position: sticky; top: 0; background: #f4f6f8 }
.n { text-align: right; font-variant-numeric: tabular-nums; white-space: nowrap }
"""


class Section(NamedTuple):
    """One table of the summary. `kind` is what a program goes by, and `title` what a reader sees."""

    kind: str
    attribute: str | None
    title: str
    table: pl.DataFrame


class Impact:
    """Of the `rows` that were compared, `changed` get another result. Those `rejected` were set aside."""

    def __init__(
        self,
        rows: Rows,
        key: str | None,
        by: str | None,
        tallies: dict[str, Tally],
        by_cause: Sums,
        by_group: Sums,
        cases: Callable[[], Iterator[pl.DataFrame]],
    ) -> None:
        self.rows, self.rejected = rows.count - rows.rejected, rows.rejected
        self.changed = int(by_cause.frame["rows"].sum())
        self.notes, self.write_rejects = rows.notes, rows.write_rejects
        # Gives the changed cases in chunks, at least one, each with its key, old and new values, and cause.
        self.case_chunks = cases
        self._dialect, self._key, self._by = rows.reader.dialect, key, by
        self._tallies = {name: tally for name, tally in tallies.items() if tally.changed}
        self.sections = list(self._sections(by_cause, by_group)) if self.changed else []

    def cases(self) -> pl.DataFrame:
        return pl.concat(self.case_chunks())

    @property
    def headline(self) -> str:
        if self.rows == 1:
            return msg("the one row changes") if self.changed else msg("the one row does not change")
        return (
            msg("1 of {rows:,} rows changes", rows=self.rows)
            if self.changed == 1
            else msg("{changed:,} of {rows:,} rows change", changed=self.changed, rows=self.rows)
        )

    def _sections(self, by_cause: Sums, by_group: Sums) -> Iterator[Section]:
        yield Section("causes", None, "Changed rows, by cause", by_cause.commonest())
        if self._by:
            table = by_group.frame.sort("changed", "group", descending=[True, False])
            yield Section("groups", None, f"Changed rows, by {self._by}", table)
        for name, tally in self._tallies.items():
            yield from self._of_amount(name, tally) if tally.is_amount else self._of_class(name, tally)

    def _of_amount(self, name: str, tally: Tally) -> Iterator[Section]:
        whole = tally.by_cause.frame.drop("cause").sum()
        unused = [each for each in ("gained", "lost") if not whole[each].item()]

        def figures(sums: pl.DataFrame) -> pl.DataFrame:
            totals = [tidy_total(*pair) for pair in sums.select("total", "size").iter_rows()]
            moved = (sums["up"] + sums["down"]).replace(0, None)
            means = [
                None if each is None else round(each, 2) if abs(each) >= 10 else float(f"{each:.4g}")
                for each in pl.Series(totals) / moved
            ]
            table = sums.with_columns(total=pl.Series(totals), mean=pl.Series(means, dtype=pl.Float64))
            return table.drop("size", *unused, *["total"] * (not tally.adds_up))

        overall = figures(whole)
        if tally.adds_up:
            sums = {
                f"{side} sum": tidy_total(tally.totals[side], tally.totals["size"]) for side in ("old", "new")
            }
            overall = overall.with_columns(**{title: pl.lit(total) for title, total in sums.items()})
        title = f"Change in {name}" if tally.adds_up else f"Change in {name}, in days"
        yield Section("change", name, title, overall)
        if tally.by_cause.frame.height > 1:
            yield Section("causes", name, f"Change in {name}, by cause", figures(tally.by_cause.commonest()))
        if self._by:
            yield Section(
                "groups", name, f"Change in {name}, by {self._by}", figures(tally.by_group.commonest())
            )
        if tally.movers.height:
            labels = [*["key"] * bool(self._key), ROW, *["group"] * bool(self._by)]
            movers = tally.movers.select(*labels, "old", "new", "change", "cause")
            yield Section("movers", name, f"Largest changes in {name}", movers)

    def _of_class(self, name: str, tally: Tally) -> Iterator[Section]:
        pairs = _pairs(tally).drop("first")
        if (untold := tally.changed - pairs["rows"].sum()) > 0:
            pairs = pl.concat([pairs, pl.DataFrame({"old": "(others)", "new": "(others)", "rows": untold})])
        kept = [(old, old, rows) for old, rows in tally.kept.frame.iter_rows()]
        counts = {(old, new): rows for old, new, rows in (*pairs.iter_rows(), *kept)}
        values = sorted(
            {value for pair in counts for value in pair}, key=lambda value: (value.startswith("("), value)
        )
        if name == ERROR:
            yield Section("pairs", name, "Rows that only one version refuses", pairs)
        elif len(values) <= MOST_VALUES_CROSSED and sum(map(len, values)) <= MOST_LETTERS_CROSSED:
            crossed = {f"→ {new}": [counts.get((old, new), 0) for old in values] for new in values}
            yield Section(
                "crossed", name, f"Old against new {name}", pl.DataFrame({"old": values, **crossed})
            )
        else:
            yield Section("pairs", name, f"Old against new {name}", pairs)
        if tally.by_cause.frame.height > 1:
            yield Section("causes", name, f"Change in {name}, by cause", tally.by_cause.commonest())
        if self._by:
            yield Section(
                "groups", name, f"Change in {name}, by {self._by}", tally.pairs.commonest().drop("first")
            )

    def _header(self, table: pl.DataFrame) -> list[str]:
        return [{"key": self._key, "group": self._by, ROW: "row"}.get(name) or name for name in table.columns]

    def text(self, most: int | None = None) -> str:
        """The summary, with at most this many lines of each table."""
        blocks = []
        for section in self.sections:
            table = section.table
            shown = table if most is None or table.height <= most + 1 else table.head(most)
            more = f"… and {table.height - shown.height:,} more lines (--all shows them)\n"
            lines = table_text(self._header(table), shown.rows())
            blocks.append(f"{printable(section.title)}\n{lines}{more * (shown is not table)}\n")
        return "".join(blocks)

    def __str__(self) -> str:
        return self.text() + self.headline

    def to_dict(self) -> dict[str, Any]:
        """`changes` has each pair of old and new class, with the number of its first row."""
        classes = [(name, tally) for name, tally in self._tallies.items() if not tally.is_amount]
        sections = [
            {"kind": kind, "attribute": attribute, "title": title, "rows": plain_value(table.to_dicts())}
            for kind, attribute, title, table in self.sections
        ]
        return {
            "rows": self.rows,
            "changed": self.changed,
            "rejected": self.rejected,
            "changes": [
                {"attribute": name, **pair} for name, tally in classes for pair in _pairs(tally).to_dicts()
            ],
            "sections": sections,
        }

    def save(self, path: str | os.PathLike[str]) -> list[Path]:
        """Writes the summary and the changed cases, in the format of the extension, and gives the files' paths."""
        summary = summary_path(path)
        with whole_file(path) as file:
            self.write(file, "html" if extension(path) in (".html", ".htm") else output_format(path))
            if summary:
                with whole_file(summary) as other:
                    write_stream([self._as_one_table()], other, output_format(path), self._dialect)
        return [Path(path), *([summary] if summary else [])]

    def write(self, file: IO[bytes], format: str) -> None:
        """`html` and `xlsx` take the summary and the cases. A format of one table takes the cases."""
        if format == "html":
            file.writelines(piece.encode(errors="replace") for piece in self._html())
        elif format == "xlsx":
            from ruleengine.data.workbook import write_workbook

            write_workbook(
                file, {"summary": self._summary_rows(), "cases": rows_with_header(self.case_chunks())}
            )
        else:
            write_stream(self.case_chunks(), file, format, self._dialect)

    def _summary_rows(self) -> Iterator[Sequence[object]]:
        yield [self.headline]
        for section in self.sections:
            yield from ([], [section.title], self._header(section.table))
            yield from section.table.iter_rows()

    def _as_one_table(self) -> pl.DataFrame:
        tables = [
            pl.DataFrame({"section": "rows", "attribute": None, "rows": self.rows, "changed": self.changed})
        ]
        for kind, attribute, _, table in self.sections:
            if kind == "crossed":
                crossed = table.unpivot(index="old", variable_name="new", value_name="rows")
                table = crossed.with_columns(pl.col("new").str.strip_prefix("→ "))
            texts = [as_text(each) for each in table if each.name in ("old", "new")]
            tables.append(
                table.with_columns(*texts, section=pl.lit(kind), attribute=pl.lit(attribute, pl.String))
            )
        return pl.concat(tables, how="diagonal_relaxed")

    def _html(self) -> Iterator[str]:
        yield (
            '<!doctype html>\n<html lang="en"><head><meta charset="utf-8">'
            '<meta name="viewport" content="width=device-width, initial-scale=1">'
            f"<title>Impact of the edit</title><style>{_STYLE}</style></head>\n<body><h1>{self.headline}</h1>\n"
        )
        for section in self.sections:
            yield from _html_table(section.title, self._header(section.table), iter([section.table]))
        chunks = self.case_chunks()
        if self.changed and (first := next(chunks, None)) is not None:
            yield from _html_table("Changed cases", first.columns, chain([first], chunks))
        yield "</body></html>\n"


def summary_path(path: str | os.PathLike[str]) -> Path | None:
    """A file that holds one table has its summary beside it: `cambios.summary.csv` for `cambios.csv`."""
    return None if extension(path) in (".xlsx", ".html", ".htm") else Path(path_beside(path, "summary"))


def _pairs(tally: Tally) -> pl.DataFrame:
    pairs = tally.pairs.frame.group_by("old", "new").agg(pl.col("rows").sum(), pl.col("first").min())
    return pairs.sort("rows", "first", descending=[True, False])


def _html_table(title: str, header: Sequence[str], chunks: Iterator[pl.DataFrame]) -> Iterator[str]:
    yield f"<h2>{escape(title)}</h2>\n<table><tr>{''.join(f'<th>{escape(cell_text(name))}</th>' for name in header)}</tr>\n"
    for chunk in (each for each in chunks if each.height):
        cells = (
            ('<td class="n">' if each.dtype.is_numeric() else "<td>")
            + as_text(each).fill_null("").str.replace_many(["&", "<", ">"], ["&amp;", "&lt;", "&gt;"])
            for each in chunk
        )
        yield pl.select(pl.concat_str(pl.lit("<tr>"), *cells).str.join("\n")).item() + "\n"
    yield "</table>\n"
