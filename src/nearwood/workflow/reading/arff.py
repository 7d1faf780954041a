"""Weka's ARFF: declared attributes, then rows that are dense or sparse."""

import re
from collections.abc import Iterator
from dataclasses import replace

from nearwood.errors import InputError
from nearwood.workflow.dataset import Kind
from nearwood.workflow.guesses import quoted
from nearwood.workflow.reading.decoding import Text
from nearwood.workflow.reading.limits import require_size
from nearwood.workflow.reading.options import ReadOptions
from nearwood.workflow.reading.splitting import Grid, grid_of, split_blocks
from nearwood.workflow.reading.table import Table, distinct_names

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(.+)", re.IGNORECASE)
_CELL = re.compile(rf"\s*+((?:[0-9]++ ++)?(?:{_QUOTED})(?=\s*,)|[^,]*+)\s*+,")
_DATA = re.compile(rb"^[ \t]*@data.*\n", re.IGNORECASE | re.MULTILINE)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\n"}


def read_arff(text: Text, options: ReadOptions) -> Iterator[Table]:
    """The batches of an ARFF file, whose target is by custom the last attribute."""
    data = _DATA.search(text.head)
    attributes = _attributes(text.head[: data.start()].decode(), text.origin) if data else []
    if not data or not attributes:
        raise InputError(f"{text.origin} needs @attribute lines and then @data to be ARFF.")
    require_size(text.origin, 1, len(attributes))
    written = [name for name, _ in attributes]
    names = distinct_names(written)
    nominal = {j: kind for j, (_, kind) in enumerate(attributes) if kind.startswith("{")}
    declared: dict[str, Kind] = {names[j]: "category" for j in nominal}
    # A sparse row leaves out zeros, and the first value of a nominal attribute.
    zeros = [_unquote(_cells(nominal.get(j, "{0}")[1:].rstrip("}"))[0]) for j in range(len(names))]
    for line, block in text.numbered_blocks():
        if line == 1:
            line, block = 1 + block.count(b"\n", 0, data.end()), block[data.end() :]
        for grid in _split(block, line, zeros, text.origin):
            if (wrong := grid.widths != len(names)).any():
                raise InputError(
                    f"{text.origin}, line {grid.lines[wrong.argmax()]} does not have one value for "
                    f"each of the {len(names)} attributes. Write ? for a missing one."
                )
            table = Table(grid.named(names), grid.lines, text.origin, options, declared=declared)
            yield replace(table, usual_target=names[-1], written=written)


def _attributes(header: str, origin: str) -> list[tuple[str, str]]:
    attributes = []
    for number, line in enumerate(map(str.strip, header.split("\n")), 1):
        if line.lower().startswith("@attribute"):
            match = _ATTRIBUTE.match(line)
            if not match or match[2].lower().startswith("relational"):
                raise InputError(
                    f"{origin}, line {number}: cannot read {quoted(line)}. An attribute needs a "
                    "name, and a type that is numeric, nominal, string or date."
                )
            attributes.append((_unquote(match[1]), match[2]))
    return attributes


def _split(block: bytes, first: int, zeros: list[str], origin: str) -> Iterator[Grid]:
    if not re.search(rb"""['"%{]""", block):
        for grid in split_blocks([block], ",", len(zeros), origin, first):
            yield grid[grid.cells.to_series().str.strip_chars().fill_null("").ne("").to_numpy()]
        return
    lines = enumerate(map(str.strip, block.decode().split("\n")), first)
    written = {number: line for number, line in lines if line and not line.startswith("%")}
    require_size(origin, len(written), len(zeros))
    yield grid_of([_row(line, zeros) for line in written.values()], written, len(zeros))


def _row(line: str, zeros: list[str]) -> list[str]:
    """A row's values; none, if it is malformed."""
    if not line.startswith("{"):
        return [_unquote(cell) for cell in _cells(line)]
    row = zeros.copy()
    for entry in filter(None, _cells(line[1:].removesuffix("}"))):
        index, _, value = entry.partition(" ")
        if not (index.isdecimal() and len(index) < 10 and int(index) < len(row)):
            return []
        row[int(index)] = _unquote(value.strip())
    return row


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in _CELL.findall(line + ",")]


def _unquote(cell: str) -> str:
    if len(cell) < 2 or cell[0] not in "'\"" or cell[-1] != cell[0]:
        return cell
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), cell[1:-1])
