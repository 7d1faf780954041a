"""Rows of cells as lines whose columns align in a terminal."""

import unicodedata
from collections.abc import Sequence

from nearwood.views.plain import printable

_WIDEST_CELL = 44


def aligned(rows: Sequence[Sequence[str]], right: Sequence[int] = ()) -> list[str]:
    """Rows as indented lines. Empty columns vanish, and all but the last are kept narrow."""
    n_columns = max(map(len, rows))
    lines = [""] * len(rows)
    for j in range(n_columns):
        cells = [printable(" ".join(row[j].splitlines())) if j < len(row) else "" for row in rows]
        if j < n_columns - 1:
            most = 2 * _WIDEST_CELL if j == 0 else _WIDEST_CELL
            cells = [cell if len(cell) <= most else f"{cell[: most - 3]}..." for cell in cells]
        if width := max(map(_width, cells)):
            for i, cell in enumerate(cells):
                gap = " " * (width - _width(cell))
                lines[i] += f"  {gap}{cell}" if j in right else f"  {cell}{gap}"
    return [line.rstrip() for line in lines]


def _width(text: str) -> int:
    """In a terminal, where a Thai vowel mark takes no room and a Chinese character double."""
    spaced = (letter for letter in text if unicodedata.category(letter) != "Mn")
    return sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in spaced)
