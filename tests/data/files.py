"""Small files for the readers' tests."""

import io

import xlsxwriter

from ruleengine.data.options import output_format
from ruleengine.data.read import ReadOptions, read_frame
from ruleengine.data.source import Upload
from ruleengine.data.write import write_file, write_stream


def read(content, name="t.csv", kinds=None, **options):
    data = content.encode() if isinstance(content, str) else content
    return read_frame(Upload(name, data), ReadOptions(**options), kinds)


def columns(content, name="t.csv", kinds=None, **options):
    return read(content, name, kinds, **options).frame.to_dict(as_series=False)


def frame_bytes(frame, format, dialect=None, verbatim=()):
    write_stream([frame], file := io.BytesIO(), format, dialect, verbatim)
    return file.getvalue()


def write_frame(frame, path):
    write_file([frame], path, output_format(path))


def workbook(**sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True, "default_date_format": "dd/mm/yyyy"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return file.getvalue()
