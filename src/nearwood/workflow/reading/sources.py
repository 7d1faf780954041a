"""Any source as batches of rows: open it, unpack it, and tell its format from its content."""

import bz2
import gzip
import io
import lzma
import os
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import polars as pl

from nearwood.errors import InputError
from nearwood.workflow.guesses import Guess, quoted
from nearwood.workflow.reading import decoding, limits
from nearwood.workflow.reading.arff import read_arff
from nearwood.workflow.reading.delimited import read_delimited
from nearwood.workflow.reading.joining import join
from nearwood.workflow.reading.json_lines import read_json
from nearwood.workflow.reading.libsvm import read_libsvm, read_whole_libsvm
from nearwood.workflow.reading.options import FORMATS, ReadOptions
from nearwood.workflow.reading.table import Table
from nearwood.workflow.reading.typed import read_frame, read_parquet

STANDARD_INPUT = "-"
_UNPACKERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_BINARY_STARTS = {
    "parquet": rb"PAR1[\x00-\x1f]",
    "xlsx": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "image": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|II\*\0|MM\0\*"
    rb"|BM....\0\0\0\0|P[1-6]\n[#\d]",
}
_TEXT_STARTS = {
    "arff": rb"(?i)(?:\s*+%.*+)*+\s*+@(?:relation|attribute)\s",
    "jsonl": rb'(?:\s*+(?:```|//|#).*+)*+\s*+(?:\[\s*+)?\{\s*+["}]',
    # An index has no leading zero, which sets most times of day apart.
    "libsvm": rb"(?:\s*+(?:#.*+|[-+.\d]++[ \t]*+\n))*+\s*+(?:[^\s:,;]++[ \t]++)?(?:qid:\d++ )?"
    rb"(?:(?:[1-9]\d*+|0):[-+.\deE]++[ \t]*+)++(?:#.*+)?\n",
}
_TEXT_READERS = {
    "csv": read_delimited,
    "jsonl": read_json,
    "arff": read_arff,
    "libsvm": read_libsvm,
}
#: The formats that each option has a meaning for.
_APPLIES_TO = {
    "encoding": tuple(_TEXT_READERS),
    "separator": ("csv",),
    "header": ("csv", "xlsx"),
    "skip_rows": ("csv", "xlsx"),
    "sheet": ("xlsx",),
}


def read_table(source: Any, options: ReadOptions | None = None) -> Table:
    """The whole of a path, a folder of images, "-" for standard input, or a data frame."""
    table = join(read_batches(source, options, whole=True))
    if table is None or not len(table) or not table.names:
        raise InputError(
            f"{table.origin if table is not None else source} has no rows of data. Check that it "
            "was saved or exported in full."
        )
    return table


def read_batches(
    source: Any, options: ReadOptions | None = None, *, whole: bool = False
) -> Iterator[Table]:
    """A few megabytes of rows at a time. `whole` applies the limits for keeping them all."""
    for table in _read_source(source, options or ReadOptions(), whole):
        _require_short_cells(table)
        yield table


def _read_source(source: Any, options: ReadOptions, whole: bool) -> Iterator[Table]:
    if isinstance(source, Table):
        yield source
        return
    if not isinstance(source, str | os.PathLike):
        _require_applicable(options, "a data frame")
        yield read_frame(source, options)
        return
    path = None if os.fspath(source) == STANDARD_INPUT else Path(source)
    origin = str(path or "Standard input")
    try:
        if path and path.is_dir():
            yield from _read_images(path, options)
            return
        with ExitStack() as stack:
            stream = stack.enter_context(path.open("rb")) if path else sys.stdin.buffer
            if whole and path:
                _require_small_file(path.stat().st_size, origin)
            yield from _read_stream(stream, path, origin, options, whole)
    except FileNotFoundError:
        raise InputError(f"There is no file {origin}. Check its name and folder.") from None
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        cause = getattr(error, "strerror", None) or error
        raise InputError(f"Cannot read {origin}: {cause}. Check the file.") from None


def _read_stream(
    stream: IO[bytes], path: Path | None, origin: str, options: ReadOptions, whole: bool
) -> Iterator[Table]:
    if options.format not in (None, *FORMATS):
        raise InputError(f"--format {quoted(options.format)} is not one of {', '.join(FORMATS)}.")
    start = stream.read(decoding.BLOCK_BYTES)
    for magic, unpack in _UNPACKERS.items():
        if re.match(magic, start):
            stream, path = unpack(io.BufferedReader(_Resumed(start, stream))), None
            start = stream.read(decoding.BLOCK_BYTES)
    form = options.format or _format_of(start, _BINARY_STARTS)
    if form == "image":
        if not path:
            raise InputError(f"{origin} is an image. Name its file or its folder instead.")
        yield from _read_images(path, options)
    elif form == "parquet":
        _require_applicable(options, form)
        source = path if path and path.is_file() else _read_rest(start, stream, origin)
        yield from read_parquet(source, origin, options, whole=whole)
    elif form == "xlsx":
        from nearwood.workflow.reading.workbooks import read_workbook

        _require_applicable(options, form)
        yield from read_workbook(_read_rest(start, stream, origin), origin, options)
    else:
        text = decoding.open_text(start, stream, origin, options.encoding)
        text = replace(text, pieces=_metered(text)) if whole else text
        yield from _read_text(text, options, whole)


def _read_text(text: decoding.Text, options: ReadOptions, whole: bool) -> Iterator[Table]:
    form = options.format or ("" if options.separator else _format_of(text.head, _TEXT_STARTS))
    form = form or "csv"
    _require_applicable(options, form)
    guesses = [text.guess]
    if form != "csv":
        guesses.append(Guess("file", f"Format: {form}", "--format"))
    read = read_whole_libsvm if whole and form == "libsvm" else _TEXT_READERS[form]
    for table in read(text, options):
        yield replace(table, guesses=(*guesses, *table.guesses))
        guesses = []


def _read_images(path: Path, options: ReadOptions) -> Iterator[Table]:
    from nearwood.workflow.reading.images import read_images

    _require_applicable(options, "images")
    return read_images(path, options)


def _format_of(start: bytes, patterns: dict[str, bytes]) -> str | None:
    return next((form for form, pattern in patterns.items() if re.match(pattern, start)), None)


def _require_applicable(options: ReadOptions, form: str) -> None:
    for name, forms in _APPLIES_TO.items():
        if getattr(options, name) is not None and form not in forms:
            raise InputError(f"--{name.replace('_', '-')} does not apply to {form}. Leave it out.")


def _require_small_file(size: int, origin: str) -> None:
    limits.require_within(size, limits.MAX_FILE_BYTES, origin, "bytes", "Use a sample of its rows")


def _metered(text: decoding.Text) -> Iterator[bytes]:
    """The pieces of a text whose size was not known: it came through a pipe or was packed."""
    size = 0
    for piece in text.pieces:
        size += len(piece)
        _require_small_file(size, text.origin)
        yield piece


def _read_rest(start: bytes, stream: IO[bytes], origin: str) -> bytes:
    parts, size = [start], len(start)
    while part := stream.read(decoding.BLOCK_BYTES):
        parts.append(part)
        size += len(part)
        limits.require_within(size, limits.MAX_UNPACKED_BYTES, origin, "bytes", "Save it as CSV")
    return b"".join(parts)


def _require_short_cells(table: Table) -> None:
    for cells in table.cells.get_columns():
        if cells.estimated_size() > limits.MAX_CELL_BYTES and cells.dtype == pl.String:
            lengths = cells.str.len_bytes().fill_null(0).to_numpy()
            line = table.lines[lengths.argmax()]
            cell = f"{table.origin}, {table.row_word} {line}, column {quoted(cells.name)}"
            limits.require_within(lengths.max(), limits.MAX_CELL_BYTES, cell, "bytes", "Shorten it")


class _Resumed(io.RawIOBase):
    """A stream with the bytes that were read from it put back, which a pipe cannot do itself."""

    def __init__(self, start: bytes, rest: IO[bytes]) -> None:
        self._start, self._rest = io.BytesIO(start), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._start.read(len(buffer)) or self._rest.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)
