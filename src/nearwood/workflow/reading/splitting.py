"""Blocks of delimited text, split into cells.

A cell is quoted only if a quote both opens and closes it. Any other quote is plain text, so a
stray one cannot swallow the rows below it. Regular blocks, which are nearly all, go to polars;
`split_rows` states the rule in full, and reads the others.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearwood.workflow.reading.decoding import BLOCK_BYTES, count_lines
from nearwood.workflow.reading.limits import MAX_CELL_BYTES, require_size

_QUOTE, _LINE_FEED = b'"\n'
_WIDE = 4000  # So many columns take about as long to set up as a block does to split.


@dataclass(frozen=True)
class Grid:
    """Rows of text cells, with each row's line and how many cells were written on it."""

    cells: pl.DataFrame
    lines: NDArray[np.int64]
    widths: NDArray[np.int64]

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, rows: NDArray[np.bool_]) -> "Grid":
        """The rows picked by a mask."""
        if rows.all():
            return self
        return Grid(self.cells.filter(rows), self.lines[rows], self.widths[rows])

    def named(self, names: list[str]) -> pl.DataFrame:
        """The first columns, under these names."""
        fits = self.cells.width == len(names)
        cells = self.cells.clone() if fits else pl.DataFrame(self.cells.get_columns()[: len(names)])
        cells.columns = names[: cells.width]
        return cells


class Row(NamedTuple):
    """A row's cells, how many lines it took, and the position in the text that follows it."""

    cells: list[str]
    n_lines: int
    end: int


def split_blocks(
    blocks: Iterable[bytes], separator: str, width: int, origin: str, line: int = 1
) -> Iterator[Grid]:
    """Grids at least `width` cells wide. A longer row keeps one extra cell that has text."""
    rest = b""
    for block in _gathered(blocks, width // _WIDE * BLOCK_BYTES):
        block = rest + block
        grid, used = _split_regular(block, separator, width, line) or _split_irregular(
            block, separator, width, origin, line, margin=MAX_CELL_BYTES
        )
        line, rest = line + count_lines(block[:used]), block[used:]
        if len(grid):
            yield grid
    if rest:
        yield _split_irregular(rest, separator, width, origin, line, margin=0)[0]


def split_rows(text: str, separator: str) -> Iterator[Row]:
    """Each row of a text that ends in a line feed."""
    start = 0
    while start < len(text):
        end = text.index("\n", start) + 1
        line = text[start : end - 1]
        row = _quoted_row(text, start, separator) if '"' in line else None
        if row is None or (separator == "\t" and _spans_whole_rows(text[start : row.end], row)):
            row = Row(line.split(separator), 1, end)
        yield row
        start = row.end


def grid_of(rows: Sequence[Sequence[str | None]], lines: Iterable[int], width: int) -> Grid:
    """Lists of cells, cut or padded to one width."""
    padded = [[*row[:width], *[None] * (width - len(row))] for row in rows]
    columns = zip(*padded, strict=True) if rows else [()] * width
    cells = [pl.Series(str(j), column, pl.String) for j, column in enumerate(columns)]
    widths = np.fromiter(map(len, rows), np.int64, len(rows))
    return Grid(pl.DataFrame(cells), np.fromiter(lines, np.int64, len(rows)), widths)


def _gathered(blocks: Iterable[bytes], size: int) -> Iterator[bytes]:
    """Blocks joined to at least this size, as each grid has a cost for each of its columns."""
    pending = b""
    for block in blocks:
        if len(pending := pending + block) >= size:
            yield pending
            pending = b""
    if pending:
        yield pending


@cache
def _cell_pattern(separator: str) -> re.Pattern[str]:
    ends = re.escape(separator) + "\n"
    pad = "" if separator == " " else " *+"
    doubled, escaped = r'"((?:[^"]++|"")*+)"', r'"((?:[^"\\\n]++|\\.)*+)"'
    return re.compile(f"(?:{pad}(?:{doubled}|{escaped}){pad}|([^{ends}]*+))([{ends}])")


def _quoted_row(text: str, start: int, separator: str) -> Row:
    cells = []
    for match in _cell_pattern(separator).finditer(text, start):
        doubled, escaped, plain, end = match.groups()
        if plain is None:
            plain = escaped.replace('\\"', '"') if doubled is None else doubled.replace('""', '"')
        cells.append(plain)
        if end == "\n":
            break
    return Row(cells, text.count("\n", start, match.end()), match.end())


def _spans_whole_rows(written: str, row: Row) -> bool:
    """Whether quotes in tab-separated text hold lines that are rows in their own right."""
    first, *others = written.split("\n")[:-1]
    tabs = first.count("\t")
    return bool(others) and tabs > 0 and others[-1].count("\t") == tabs >= len(row.cells) - 1


def _split_irregular(
    block: bytes, separator: str, width: int, origin: str, line: int, margin: int
) -> tuple[Grid, int]:
    """Split all but the last `margin` characters, whose quotes may close in the next block."""
    text, used = block.decode(), 0
    rows, lines = [], []
    for cells, n_lines, end in split_rows(text, separator):
        if used >= len(text) - margin:
            break
        if len(cells) > width:
            cells[width:] = [cell for cell in cells[width:] if cell.strip()][:1]
        if cells != [""]:
            rows.append(cells)
            lines.append(line)
        used, line = end, line + n_lines
    require_size(origin, len(rows), width)
    return grid_of(rows, lines, width + 1), len(text[:used].encode())


def _split_regular(block: bytes, separator: str, width: int, line: int) -> tuple[Grid, int] | None:
    """Split a block with polars, unless it has stray quotes or overlong rows."""
    data, mark = np.frombuffer(block, np.uint8), ord(separator)
    breaks, marks = np.flatnonzero(data == _LINE_FEED), np.flatnonzero(data == mark)
    quotes = np.flatnonzero(data == _QUOTE)
    last_lines = np.flatnonzero(quotes.searchsorted(breaks) % 2 == 0)
    if not len(last_lines) or (separator == "\t" and len(last_lines) < len(breaks)):
        return None
    ends = breaks[last_lines]
    used = int(ends[-1]) + 1
    quotes = quotes[quotes < used]
    borders = [mark, _LINE_FEED, _QUOTE]  # Before the block's first byte comes its last: a break.
    if not (
        np.isin(data[quotes[::2] - 1], borders).all()
        and np.isin(data[quotes[1::2] + 1], borders).all()
    ):
        return None
    quoted_marks = np.cumsum(np.diff(marks.searchsorted(quotes))[::2])
    quoted_before = np.append(0, quoted_marks)[quotes.searchsorted(ends) // 2]
    widths = np.diff(marks.searchsorted(ends) - quoted_before, prepend=0) + 1
    # Padding mostly empty lines to the full width could take far more memory than the text.
    if widths.max() > width or len(ends) * width > 4 * used:
        return None
    cells = pl.read_csv(
        b"\n" + block[:used],  # polars would unpack a block that happens to start as gzip does.
        has_header=False,
        separator=separator,
        schema={str(j): pl.String for j in range(width)},
        missing_columns="insert",
    )
    return Grid(cells[1:], line + np.append(0, last_lines[:-1] + 1), widths), used
