"""JSON Lines, and a JSON array of objects. Nested objects become columns named "outer.inner"."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from nearwood.errors import InputError
from nearwood.workflow.reading.decoding import Text
from nearwood.workflow.reading.limits import MAX_UNPACKED_BYTES, require_size, require_within
from nearwood.workflow.reading.options import ReadOptions
from nearwood.workflow.reading.table import Table
from nearwood.workflow.reading.typed import typed_table

_REMARK = re.compile(rb"\n(?:```|//|#).*")  # A comment, or the fence round a pasted snippet.
_FIX = 'Give one object a line, such as {"size": 3, "label": "cat"}.'


def read_json(text: Text, options: ReadOptions) -> Iterator[Table]:
    """The batches of a JSON file. A key that an object lacks is an empty cell."""
    text = replace(text, blocks=(_REMARK.sub(b"\n", b"\n" + block)[1:] for block in text.blocks))
    is_array = _REMARK.sub(b"", b"\n" + text.head).lstrip().startswith(b"[")
    for lines, frame in _read_array(text) if is_array else _read_lines(text):
        table = typed_table(frame, 1, text.origin, options)
        row_word = "row" if is_array else "line"
        yield replace(table, lines=np.array(lines, np.int64), row_word=row_word, absent="missing")


def _read_lines(text: Text) -> Iterator[tuple[list[int], pl.DataFrame]]:
    for first, block in text.numbered_blocks():
        rows = {n: row for n, row in enumerate(block.split(b"\n"), first) if row.strip()}
        frame = _read_flat(list(rows.values()), text.origin)
        if frame is None:
            objects = {n: _parse(row, text.origin, n) for n, row in rows.items()}
            frame = _frame_of(objects, text.origin, "line")
        yield list(rows), frame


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


def _read_array(text: Text) -> Iterator[tuple[list[int], pl.DataFrame]]:
    data = bytearray()
    for block in text.blocks:
        data += block
        require_within(len(data), MAX_UNPACKED_BYTES, text.origin, "bytes", "Use JSON Lines")
    objects = dict(enumerate(_parse(data, text.origin, 1), 1))
    yield list(objects), _frame_of(objects, text.origin, "row")


def _parse(data: bytes | bytearray, origin: str, line: int) -> Any:
    try:
        return json.loads(data.decode().strip().removesuffix(","), strict=False)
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
            flat[name] = " ".join(map(str, value)) if isinstance(value, list) else value
    return flat


def _column(name: str, values: list[Any]) -> pl.Series:
    def whole(text: object) -> str:  # JSON can spell half of a surrogate pair; UTF-8 cannot.
        return str(text).encode(errors="replace").decode()

    cells = pl.Series(whole(name), [None if v is None else whole(v) for v in values], pl.String)
    types = set(map(type, values)) - {type(None)}
    if types == {bool}:
        return cells == "True"
    if types == {int} and (integers := cells.cast(pl.Int64, strict=False)).count() == cells.count():
        return integers
    return cells.cast(pl.Float64) if float in types and types <= {int, float} else cells
