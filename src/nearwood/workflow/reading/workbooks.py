"""Spreadsheets. A sheet is laid out as people lay out text, so it is read as a grid of text."""

import io
import re
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from functools import reduce

import fastexcel
import numpy as np
import polars as pl

from nearwood.errors import InputError
from nearwood.workflow.guesses import Guess, listed, quoted
from nearwood.workflow.reading.header import MOST_ROWS_ABOVE, expected_names
from nearwood.workflow.reading.layout import tables_of
from nearwood.workflow.reading.limits import MAX_UNPACKED_BYTES, require_size, require_within
from nearwood.workflow.reading.options import ReadOptions
from nearwood.workflow.reading.splitting import Grid
from nearwood.workflow.reading.table import Table
from nearwood.workflow.spellings.words import fold

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})([0-9]{1,7})"[^>]*(?<!/)>')


def read_workbook(data: bytes, origin: str, options: ReadOptions) -> Iterator[Table]:
    """The sheet that the user names, or has an expected column, or else is the largest."""
    try:
        if data.startswith(b"PK"):
            _require_modest(data, origin)
        workbook = fastexcel.read_excel(data)
        names = workbook.sheet_names
        if options.sheet is not None:
            names = [_find_sheet(names, options.sheet, origin)]
        sheets = ((name, _load(workbook, name, "string")) for name in names)
        expected = expected_names(options)
        name, texts = max(sheets, key=lambda sheet: _merit(sheet[1], expected))
        cells = _with_exact_numbers(texts, _load(workbook, name, "float"))
    except InputError:
        raise
    except (fastexcel.FastExcelError, zipfile.BadZipFile, RuntimeError, ValueError):
        raise InputError(
            f"{origin} is not a workbook that can be read. If it is a zip, unpack it; if it has a "
            "password or is damaged, save it again as plain .xlsx or CSV."
        ) from None
    lines = np.arange(1, len(cells) + 1)
    grid = Grid(cells, lines, np.full(len(cells), cells.width))[lines > (options.skip_rows or 0)]
    guess = Guess("file", f"Sheet: {quoted(name)} of {listed(workbook.sheet_names)}", "--sheet")
    for table in tables_of(iter([grid]), origin, options, (guess,), "row"):
        yield replace(table, decimal=table.decimal or ".")


def _require_modest(data: bytes, origin: str) -> None:
    """Refuse a workbook that unpacks to too much, or whose cells lie too far apart."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        size = sum(member.file_size for member in archive.infolist())
        require_within(size, MAX_UNPACKED_BYTES, origin, "bytes unpacked", "Save it as CSV")
        for name in archive.namelist():
            if "worksheets/" in name and name.endswith(".xml"):
                n_rows, last = 0, b""
                with archive.open(name) as sheet:
                    while found := _FILLED_CELL.findall(sheet.read(1 << 24)):
                        n_rows = int(found[-1][1])
                        last = max(last, *(letters.rjust(3) for letters in dict(found)))
                n_columns = reduce(lambda n, letter: 26 * n + letter - 64, last.strip(), 0)
                require_size(origin, n_rows, n_columns)


def _find_sheet(names: list[str], wanted: str, origin: str) -> str:
    by_key = {str(n): name for n, name in enumerate(names, 1)} | {fold(n): n for n in names}
    if fold(wanted) not in by_key:
        raise InputError(f"{origin} has no sheet {quoted(wanted)}. Its sheets are {listed(names)}.")
    return by_key[fold(wanted)]


def _load(workbook: fastexcel.ExcelReader, name: str, dtype: fastexcel.DType) -> pl.DataFrame:
    return workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype).to_polars()


def _merit(cells: pl.DataFrame, expected: set[str]) -> tuple[int, int]:
    top = {fold(cell) for row in cells.head(MOST_ROWS_ABOVE).rows() for cell in row if cell}
    return len(expected & top), sum(column.count() for column in cells)


def _with_exact_numbers(texts: pl.DataFrame, numbers: pl.DataFrame) -> pl.DataFrame:
    """Restore the digits that fastexcel rounds away when it writes a number as text."""
    columns = []
    for text, number in zip(texts, numbers, strict=True):
        rounded = (text.cast(pl.Float64, strict=False) != number).fill_null(False)
        columns.append(number.cast(pl.String).zip_with(rounded, text))
    return pl.DataFrame(columns)
