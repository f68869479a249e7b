"""Small decision tables, as files of each kind."""

import io

import openpyxl
import xlsxwriter
import xlwt
from odf import style, table, text
from odf.opendocument import OpenDocumentSpreadsheet
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Border, Side
from openpyxl.utils import coordinate_to_tuple, range_boundaries

from ruleengine.data.source import Upload
from ruleengine.importers import import_rules


def imported(text, **options):
    return import_rules(Upload("tabla.csv", text.encode()), **options)


def one_cell(cell, **options):
    return imported(f'x\tr\n"{cell.replace(chr(34), chr(34) * 2)}"\ta\n', separator="\t", **options)


def workbook(rows, merged=(), corner=(1, 1), double=(), hidden=()):
    """`double` lists cells, each with the side that has a double line."""
    book = openpyxl.Workbook()
    for down, row in enumerate(rows):
        for across, value in enumerate(row):
            book.active.cell(corner[0] + down, corner[1] + across, value)
    for cell, side in double:
        book.active[cell].border = Border(**{side: Side("double")})
    for cells in merged:
        book.active.merge_cells(cells)
    for row in hidden:
        book.active.row_dimensions[row].hidden = True
    return _saved(book, "tabla.xlsx")


def old_workbook(rows, merged=(), double=(), hidden=()):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Hoja1")
    for spot, value, side, (down, across) in _cells(rows, merged, double):
        look = xlwt.easyxf(f"borders: {side} double" if side else "")
        look.num_format_str = "dd/mm/yyyy" if hasattr(value, "year") else "general"
        if down * across:
            sheet.write_merge(spot[0] - 1, spot[0] + down - 2, spot[1] - 1, spot[1] + across - 2, value, look)
    for row in hidden:
        sheet.row(row - 1).hidden = True
    return _saved(book, "tabla.xls")


def open_document(rows, merged=(), double=(), hidden=()):
    book, sheet = OpenDocumentSpreadsheet(), table.Table(name="Hoja1")
    for side in ("left", "right", "top", "bottom"):
        look = style.Style(name=side, family="table-cell")
        look.addElement(style.TableCellProperties(**{f"border{side}": "2.5pt double-thin #000000"}))
        book.automaticstyles.addElement(look)
    lines = [
        table.TableRow(visibility="collapse" if n + 1 in hidden else "visible") for n in range(len(rows))
    ]
    for spot, value, side, (down, across) in _cells(rows, merged, double):
        options = {"stylename": side} if side else {}
        if isinstance(value, int | float):
            options |= {"valuetype": "float", "value": value}
        elif hasattr(value, "year"):
            options |= {"valuetype": "date", "datevalue": value.isoformat()}
        cell = table.CoveredTableCell()
        if down * across:
            cell = table.TableCell(numberrowsspanned=down, numbercolumnsspanned=across, **options)
        if value is not None:
            cell.addElement(
                text.P(text=str(value).replace(".", ",") if isinstance(value, float) else str(value))
            )
        lines[spot[0] - 1].addElement(cell)
    # LibreOffice ends a sheet with runs of empty cells.
    lines.append(table.TableRow(numberrowsrepeated=1_048_000))
    for line in lines:
        line.addElement(table.TableCell(numbercolumnsrepeated=1_000))
        sheet.addElement(line)
    book.spreadsheet.addElement(sheet)
    return _saved(book, "tabla.ods")


def with_runs(kind, rows):
    """A cell is text, or a list of its stretches, each with "underline", "strike" or no mark."""
    cells = [(down, across, cell) for down, row in enumerate(rows) for across, cell in enumerate(row) if cell]
    if kind == "xlsx":
        fonts = {"": InlineFont(), "underline": InlineFont(u="single"), "strike": InlineFont(strike=True)}

        def rich(runs):
            return CellRichText(*(TextBlock(fonts[mark], words) for words, mark in runs))

        return workbook([[rich(cell) if isinstance(cell, list) else cell for cell in row] for row in rows])
    if kind == "xls":
        book = xlwt.Workbook()
        sheet = book.add_sheet("Hoja1")
        fonts = {"": "bold off", "underline": "underline single", "strike": "struck_out on"}
        for down, across, cell in cells:
            if isinstance(cell, list):
                sheet.write_rich_text(
                    down, across, [(words, xlwt.easyfont(fonts[mark])) for words, mark in cell]
                )
            else:
                sheet.write(down, across, cell)
        return _saved(book, "tabla.xls")
    if kind == "ods":
        book, sheet = OpenDocumentSpreadsheet(), table.Table(name="Hoja1")
        for mark, line in (("underline", "textunderlinestyle"), ("strike", "textlinethroughstyle")):
            book.automaticstyles.addElement(look := style.Style(name=mark, family="text"))
            look.addElement(style.TextProperties(**{line: "solid"}))
        for row in rows:
            sheet.addElement(line := table.TableRow())
            for cell in row:
                line.addElement(holder := table.TableCell())
                holder.addElement(paragraph := text.P())
                for words, mark in cell if isinstance(cell, list) else [(cell, "")]:
                    paragraph.addElement(
                        text.Span(stylename=mark, text=words)
                    ) if mark else paragraph.addText(words)
        book.spreadsheet.addElement(sheet)
        return _saved(book, "tabla.ods")
    # As Excel itself stores texts.
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        sheet = book.add_worksheet()
        fonts = {
            "underline": book.add_format({"underline": 1}),
            "strike": book.add_format({"font_strikeout": True}),
        }
        for down, across, cell in cells:
            if isinstance(cell, list):
                sheet.write_rich_string(
                    down, across, *filter(None, (x for words, mark in cell for x in (fonts.get(mark), words)))
                )
            else:
                sheet.write_string(down, across, cell)
    return Upload("tabla.xlsx", file.getvalue())


def _cells(rows, merged, double):
    """Each cell's row and column, value, double side, and the rows and columns that it spans."""
    sides = {coordinate_to_tuple(cell): side for cell, side in double}
    spans = {}
    for left, top, right, bottom in map(range_boundaries, merged):
        spans |= {
            (row, column): (0, 0) for row in range(top, bottom + 1) for column in range(left, right + 1)
        }
        spans[top, left] = bottom + 1 - top, right + 1 - left
    for row, values in enumerate(rows, 1):
        for column, value in enumerate(values, 1):
            yield (row, column), value, sides.get((row, column)), spans.get((row, column), (1, 1))


def _saved(book, name):
    file = io.BytesIO()
    book.save(file)
    return Upload(name, file.getvalue())
