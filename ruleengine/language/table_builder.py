"""Makes the declarations of tables as the grammar recognises them. A token arrives as its position."""

from __future__ import annotations

from ruleengine.language import ast
from ruleengine.language.diagnostics import Place
from ruleengine.language.expression_builder import ExpressionBuilder
from ruleengine.language.messages import msg
from ruleengine.language.table_cells import (
    BadCell,
    is_divider,
    looks_like_thousands,
    read_column,
    split_row,
    unquoted,
)
from ruleengine.language.values import Kind


class TableBuilder(ExpressionBuilder):
    def table_in_file(self, word: int, name: int, _: int, path: int) -> ast.TableDeclaration:
        return ast.TableDeclaration(self.name(name), (), self.name(path), place=self.since(word))

    def inline_table(self, word: int, name: int, _: int, lines: list[int]) -> ast.TableDeclaration:
        header, *body = lines
        names = self.read(lambda row: list(map(unquoted, split_row(row))), header) or []
        if not all(map(str.strip, names)):
            self.fault(
                msg("each column needs a name"),
                self.tokens.place(header),
                msg("the first row names the columns"),
            )
        self.refuse_repeated([(each, self.tokens.place(header)) for each in names], msg("the column"))
        rows = {}
        for token in body[1:] if body and is_divider(self.texts[body[0]]) else body:
            cells = split_row(self.texts[token])
            if len(cells) != len(names):
                hint = msg(
                    "give each column a cell, which may be empty; a cell with a bar in it takes quotes"
                )
                self.fault(
                    msg(
                        "the table has {columns} columns, and this row has {cells}",
                        columns=len(names),
                        cells=len(cells),
                    ),
                    self.tokens.place(token),
                    hint,
                )
                break
            rows[token] = cells
        columns = (self._column(each, position, rows) for position, each in enumerate(names))
        return ast.TableDeclaration(self.name(name), tuple(columns), place=self.since(word))

    def _column(self, name: str, position: int, rows: dict[int, list[str]]) -> ast.Column:
        def place_of(text: str) -> Place:
            token = next(token for token, cells in rows.items() if cells[position] == text)
            start = self.starts[token]
            for cell in rows[token][:position]:
                start = self.source.text.index("|", self.source.text.index(cell, start + 1) + len(cell))
            start = self.source.text.index(text, start + 1)
            return Place(self.source, start, start + len(text))

        cells = [each[position] for each in rows.values()]
        try:
            column = read_column(name, cells)
        except BadCell as error:
            self.fault(error.diagnostics[0].message, place_of(error.text), error.diagnostics[0].hint)
            return ast.Column(name, None, ())
        if column.kind is Kind.NUMBER:
            doubtful = next(filter(looks_like_thousands, cells), None)
            self.like_thousands += [place_of(doubtful)] if doubtful else []
        return column
