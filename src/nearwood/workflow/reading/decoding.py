"""Bytes in any encoding, as blocks of whole UTF-8 lines that end in a line feed."""

import codecs
import io
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import IO

import charset_normalizer
import numpy as np

from nearwood.errors import InputError
from nearwood.workflow.guesses import Guess, quoted
from nearwood.workflow.reading.limits import MAX_LINE_BYTES, require_within

BLOCK_BYTES = 1 << 22
# Unicode, and the Western and Thai code pages. A table has few words to go on, so each further
# page makes wrong guesses: beside cp949, "élevé" in UTF-8 comes out as Korean.
_CANDIDATES = [
    *("ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be"),
    *("cp1252", "cp874"),
]


@dataclass(frozen=True)
class Text:
    """An open text file, in pieces that end with a line unless that is overlong.

    `head` is a copy of the first piece.
    """

    origin: str
    head: bytes
    pieces: Iterator[bytes]
    guess: Guess

    def numbered_blocks(self) -> Iterator[tuple[int, bytes]]:
        """Each block of whole lines, after the number of its first."""
        line = 1
        for block in self.pieces:
            unended = len(block) - 1 - block.rfind(b"\n")
            where = f"{self.origin}, line {line}"
            require_within(unended, MAX_LINE_BYTES, where, "bytes", "Shorten it")
            yield line, block
            line += count_lines(block)


def count_lines(block: bytes) -> int:
    """How many line feeds it holds; ten times as fast as `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))


def open_text(start: bytes, stream: IO[bytes], origin: str, encoding: str | None) -> Text:
    """Decode a stream, of which `start` has been read already."""
    encoding = encoding or guess_encoding(start, origin)
    try:
        "".encode(encoding)  # Refuses codecs that are not for text, such as "hex".
    except (LookupError, ValueError):
        raise InputError(
            f"--encoding {quoted(encoding)} is unknown. Try utf-8, utf-16, cp1252 or cp874."
        ) from None
    encoding = codecs.lookup(encoding).name
    pieces = _decode(start, stream, origin, encoding)
    head = next(pieces, b"").removeprefix(codecs.BOM_UTF8)
    guess = Guess("file", f"Encoding: {encoding}", "--encoding")
    return Text(origin, head, chain([head], pieces), guess)


def guess_encoding(start: bytes, origin: str) -> str:
    """The encoding of a file that begins with these bytes."""
    end = len(start)
    while len(start) >= BLOCK_BYTES and end > 4 and start[end - 1] >= 0x30:
        end -= 4  # A sample that stops inside a character would rule out the right encoding.
    # A cell that says "charset=..." is no declaration.
    match = charset_normalizer.from_bytes(
        start[:end], cp_isolation=_CANDIDATES, preemptive_behaviour=False
    ).best()
    if match is None:
        raise InputError(
            f"Cannot tell how {origin} is encoded. If it is text, save it as UTF-8, or name its "
            "encoding: --encoding cp1250 (Central Europe), cp1251 (Cyrillic), cp1258 (Vietnamese)."
        )
    return "utf-8" if match.encoding == "ascii" else match.encoding


def _decode(chunk: bytes, stream: IO[bytes], origin: str, encoding: str) -> Iterator[bytes]:
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
    rest, line = b"", 1
    while chunk:
        following = stream.read(BLOCK_BYTES)
        try:
            block = rest + decoder.decode(chunk, final=not following).encode()
        except UnicodeError as error:
            line += chunk.count(b"\n", 0, getattr(error, "start", 0))
            raise InputError(
                f"{origin}, line {line} is not {encoding} text. Name the file's encoding, as in "
                "--encoding cp1252."
            ) from None
        if not following:  # DOS programs end a file with Ctrl-Z.
            block = block.removesuffix(b"\x1a").removesuffix(b"\n") + b"\n"
        end = block.rfind(b"\n") + 1 or (len(block) if len(block) > MAX_LINE_BYTES else 0)
        rest, chunk = block[end:], following
        line += count_lines(block)
        if end:
            yield block[:end]
