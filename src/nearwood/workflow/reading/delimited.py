"""Delimited text: find the separator, split the lines, and lay the cells out as a table."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain, islice

from nearwood.errors import InputError
from nearwood.workflow.guesses import Guess, quoted
from nearwood.workflow.reading.decoding import Text
from nearwood.workflow.reading.header import expected_names
from nearwood.workflow.reading.layout import SAMPLE_ROWS, tables_of
from nearwood.workflow.reading.limits import require_size
from nearwood.workflow.reading.options import ReadOptions
from nearwood.workflow.reading.splitting import split_blocks, split_rows
from nearwood.workflow.reading.table import Table
from nearwood.workflow.spellings.words import fold

NO_SEPARATOR = "\x1f"
# In order of preference: commas are common inside cells, and tabs are not.
_USUAL = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ","}
SEPARATORS = _USUAL | {"space": " ", "none": NO_SEPARATOR}
_EXCEL_HINT = re.compile(rb'"?sep=([^\n"])"?[,;]*(?=\n)', re.IGNORECASE)


def read_delimited(text: Text, options: ReadOptions) -> Iterator[Table]:
    """The batches of a CSV file or any of its relatives."""
    blocks = (block for _, block in text.numbered_blocks())
    head = next(blocks)
    given = options.separator and _named_separator(options.separator)
    if hint := _EXCEL_HINT.match(head):
        head, given = head[hint.end() :], given or hint[1].decode()
    if options.skip_rows:
        *skipped, head = head.split(b"\n", options.skip_rows)
        head = b"\n" * len(skipped) + head
    separator = given or _find_separator(head, options)
    mend = _mender(head, separator)
    rows = _sample(head, separator)
    width = max(map(len, rows), default=1)
    require_size(text.origin, 1, width)
    grids = split_blocks(map(mend, chain([head], blocks)), separator, width, text.origin)
    name = {mark: name for name, mark in SEPARATORS.items()}.get(separator, quoted(separator))
    guesses = (Guess("file", f"Separator: {name}", "--separator"),)
    for table in tables_of(grids, text.origin, options, guesses):
        # Where commas part the cells, a comma inside one marks thousands unless shown otherwise.
        yield replace(table, decimal=".") if separator == "," and not table.decimal else table


def _named_separator(name: str) -> str:
    separator = SEPARATORS.get(name.lower(), "\t" if name == "\\t" else name)
    if len(separator.encode(errors="replace")) != 1 or separator in '"\n\r':
        raise InputError(
            f"--separator {quoted(name)} is not one character or one of {', '.join(SEPARATORS)}."
        )
    return separator


def _mender(head: bytes, separator: str) -> Callable[[bytes], bytes]:
    """What removes the padding from a block: runs of spaces, or a spreadsheet's commas."""
    if separator == " ":
        return lambda block: b"\n".join(b" ".join(line.split()) for line in block.split(b"\n"))
    if separator == ";" and re.match(rb"[^\n]*,\n", head):
        return lambda block: b"\n".join(line.rstrip(b",") for line in block.split(b"\n"))
    return lambda block: block


def _sample(head: bytes, separator: str) -> list[list[str]]:
    end = head.find(b"\n", 1 << 19) + 1 or len(head)
    rows = split_rows(_mender(head, separator)(head[:end]).decode(), separator)
    filled = (row.cells for row in rows if any(map(str.strip, row.cells)))
    return list(islice(filled, SAMPLE_ROWS))


def _find_separator(head: bytes, options: ReadOptions) -> str:
    """The separator that splits the most rows into the same number of cells."""
    samples = {separator: _sample(head, separator) for separator in _USUAL.values()}
    expected = expected_names(options)

    def names_columns(rows: list[list[str]]) -> bool:
        return any(len(row) > 1 and expected & set(map(fold, row)) for row in rows[:30])

    def merit(separator: str) -> tuple[bool, int]:
        rows = samples[separator]
        return names_columns(rows[:1]), _n_alike(rows)

    best = max(samples, key=merit)
    rows = samples[best]
    if rows and len(rows[0]) == 1 and fold(rows[0][0]) in expected and not names_columns(rows):
        return NO_SEPARATOR
    if any(merit(best)):
        return best
    rows = _sample(head, " ")
    numeric = any(re.fullmatch(r"[-+.\d]+", cell) for row in rows[-1:] for cell in row)
    steady = _n_alike(rows) >= 0.9 * len(rows) and (numeric or len(rows) >= 10)
    return " " if steady else NO_SEPARATOR


def _n_alike(rows: list[list[str]]) -> int:
    """How many rows have the usual number of cells; 0 if the rows do not look like a table."""
    widths = [len(row) for row in rows]
    counts = Counter(width for width in widths if width > 1)
    if not counts:
        return 0
    usual = max(counts, key=lambda width: (counts[width], width))
    below_title = widths[widths.index(usual) :]
    n_split = sum(width > 1 for width in below_title)
    is_table = counts[usual] >= 0.7 * len(below_title) or n_split >= 0.95 * len(below_title)
    return counts[usual] if is_table and 3 * len(below_title) >= len(widths) else 0
