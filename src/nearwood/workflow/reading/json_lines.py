"""JSON Lines, and a JSON document that is or holds a list of objects.

Nested objects become columns named "outer.inner".
"""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from nearwood.errors import InputError
from nearwood.workflow.guesses import Guess, listed, quoted
from nearwood.workflow.reading.decoding import Text
from nearwood.workflow.reading.header import expected_names
from nearwood.workflow.reading.limits import MAX_UNPACKED_BYTES, require_size, require_within
from nearwood.workflow.reading.options import ReadOptions
from nearwood.workflow.reading.table import Table
from nearwood.workflow.reading.typed import typed_table
from nearwood.workflow.spellings.words import fold

_REMARK = re.compile(rb"\n(?:```|//|#).*")  # A comment, or the fence round a pasted snippet.
_FIX = 'Give one object a line, such as {"size": 3, "label": "cat"}.'


def read_json(text: Text, options: ReadOptions) -> Iterator[Table]:
    """The batches of a JSON file. A key that an object lacks is an empty cell."""
    first, _, others = _without_remarks(text.head).strip().partition(b"\n")
    if not (first.startswith(b"{") and first.rstrip(b", \t").endswith(b"}") and others):
        yield _read_document(text, options)
        return
    for line, block in text.numbered_blocks():
        written = enumerate(_without_remarks(block).split(b"\n"), line)
        rows = {number: row for number, row in written if row.strip()}
        frame = _read_flat(list(rows.values()), text.origin)
        if frame is None:
            objects = {number: _parse(row, text.origin, number) for number, row in rows.items()}
            frame = _frame_of(objects, text.origin, "line")
        table = typed_table(frame, 1, text.origin, options)
        yield replace(table, lines=np.array([*rows], np.int64), row_word="line", absent="missing")


def _without_remarks(block: bytes | bytearray) -> bytes:
    return _REMARK.sub(b"\n", b"\n" + block)[1:]


def _read_flat(rows: list[bytes], origin: str) -> pl.DataFrame | None:
    """Read with polars, unless there is nesting or anything that it refuses, such as NaN."""
    block = b"\n".join(rows)
    if block.count(b"{") != len(rows) or block.count(b"[") > 0:
        return None
    try:
        schema = pl.scan_ndjson(block, infer_schema_length=None).collect_schema()
        require_size(origin, len(rows), len(schema))
        frame = pl.read_ndjson(block, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    return frame if len(frame) == len(rows) else None


def _read_document(text: Text, options: ReadOptions) -> Table:
    data = bytearray()
    for piece in text.pieces:
        data += piece
        require_within(len(data), MAX_UNPACKED_BYTES, text.origin, "bytes", "Use JSON Lines")
    rows = _parse(_without_remarks(data), text.origin, 1)
    guesses: tuple[Guess, ...] = ()
    if isinstance(rows, dict) and (key := _key_of_rows(rows, text.origin, options)) is not None:
        rows, guesses = _flatten(rows)[key], (Guess("file", f"Rows: the list {quoted(key)}"),)
    objects = dict(enumerate(rows if isinstance(rows, list) else [rows], 1))
    table = typed_table(_frame_of(objects, text.origin, "row"), 1, text.origin, options)
    return replace(table, guesses=guesses, absent="missing")


def _key_of_rows(wrapper: dict[str, Any], origin: str, options: ReadOptions) -> str | None:
    """Where an object such as {"data": [...]} holds the rows; None if it is a row itself."""
    expected, flat = expected_names(options), _flatten(wrapper)

    def n_expected(row: dict[str, Any]) -> int:
        return len(expected.intersection(map(fold, _flatten(row))))

    merits = {
        key: n_expected(value[0])
        for key, value in flat.items()
        if isinstance(value, list) and value and isinstance(value[0], dict)
    }
    most = max(merits.values(), default=0)
    best = [key for key, merit in merits.items() if merit == most]
    if not best or n_expected(wrapper) > most:
        return None
    if len(best) > 1:
        raise InputError(
            f"{origin} holds several lists that could be the rows: "
            f"{listed(list(map(quoted, best)))}. Save the one that you want as a file of its own."
        )
    return best[0]


def _parse(data: bytes, origin: str, line: int) -> Any:
    try:
        return json.loads(data.decode().rstrip().removesuffix(","), strict=False)
    except (ValueError, RecursionError) as error:
        line += getattr(error, "lineno", 1) - 1
        cause = getattr(error, "msg", "it is too deep or too long")
        raise InputError(f"{origin}, line {line} is not JSON: {cause}. {_FIX}") from None


def _frame_of(objects: dict[int, Any], origin: str, row_word: str) -> pl.DataFrame:
    rows = []
    for number, item in objects.items():
        if not isinstance(item, dict):
            raise InputError(f"{origin}, {row_word} {number} is not a JSON object. {_FIX}")
        rows.append(_flatten(item))
    names = dict.fromkeys(name for row in rows for name in row)
    require_size(origin, len(rows), len(names))
    return pl.DataFrame([_column(name, [row.get(name) for row in rows]) for name in names])


def _flatten(item: dict[str, Any]) -> dict[str, Any]:
    flat, pending = {}, list(item.items())[::-1]
    while pending:
        name, value = pending.pop()
        if isinstance(value, dict):
            pending += [(f"{name}.{key}", inner) for key, inner in value.items()][::-1]
        else:
            flat[name] = value
    return flat


def _column(name: str, values: list[Any]) -> pl.Series:
    def whole(text: object) -> str:  # JSON can spell half of a surrogate pair; UTF-8 cannot.
        spelled = " ".join(map(str, text)) if isinstance(text, list) else str(text)
        return spelled.encode(errors="replace").decode()

    cells = pl.Series(whole(name), [None if v is None else whole(v) for v in values], pl.String)
    types = set(map(type, values)) - {type(None)}
    if types == {bool}:
        return cells == "True"
    if types == {int} and (integers := cells.cast(pl.Int64, strict=False)).count() == cells.count():
        return integers
    return cells.cast(pl.Float64) if float in types and types <= {int, float} else cells
