"""Bytes in any encoding, as blocks of whole UTF-8 lines that end in a line feed."""

import codecs
import io
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

import charset_normalizer

from nearwood.errors import InputError
from nearwood.workflow.guesses import Guess, quoted
from nearwood.workflow.reading.limits import MAX_LINE_BYTES, require_within

BLOCK_BYTES = 1 << 22
# Unicode and the Windows code pages. A table has too few words to tell the Latin pages apart, so
# only the commonest is offered: with cp1250 beside it, "São Paulo" comes out as "Săo Paulo".
_CANDIDATES = [
    *("ascii", "utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be"),
    *("cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256"),
    *("cp874", "cp932", "cp949", "cp950", "gb18030"),
]
_MOST_MESS = 0.2  # charset-normalizer's own limit.


@dataclass(frozen=True)
class Text:
    """An open text file. `head` is a copy of its first block."""

    origin: str
    head: bytes
    blocks: Iterator[bytes]
    guess: Guess

    def numbered_blocks(self) -> Iterator[tuple[int, bytes]]:
        """Each block, after the number of its first line."""
        line = 1
        for block in self.blocks:
            yield line, block
            line += block.count(b"\n")


def open_text(start: bytes, stream: IO[bytes], origin: str, encoding: str | None) -> Text:
    """Decode a stream, of which `start` has been read already."""
    encoding = encoding or _guess_encoding(start, origin)
    try:
        "".encode(encoding)  # Refuses codecs that are not for text, such as "hex".
    except (LookupError, ValueError):
        raise InputError(
            f"--encoding {quoted(encoding)} is unknown. Try utf-8, utf-16, cp1252 or cp874."
        ) from None
    encoding = codecs.lookup(encoding).name
    blocks = _decode(start, stream, origin, encoding)
    head = next(blocks, b"").removeprefix(codecs.BOM_UTF8)

    def all_blocks() -> Iterator[bytes]:
        yield head
        yield from blocks

    return Text(origin, head, all_blocks(), Guess("file", f"Encoding: {encoding}", "--encoding"))


def _guess_encoding(start: bytes, origin: str) -> str:
    end = len(start)
    while len(start) >= BLOCK_BYTES and end > 4 and start[end - 1] >= 0x30:
        end -= 4  # A sample that stops inside a character would rule out the right encoding.
    # Its measure of mess is made for prose: a column of "élevé" or "£5" fails it even in UTF-8.
    # Nor is a cell that says "charset=..." a declaration.
    matches = charset_normalizer.from_bytes(
        start[:end], threshold=math.inf, cp_isolation=_CANDIDATES, preemptive_behaviour=False
    )
    match = min(matches, key=_doubt, default=None)
    if match is None or _doubt(match)[0] > _MOST_MESS:
        raise InputError(
            f"Cannot tell how {origin} is encoded. If it is text, save it as UTF-8, or name its "
            "encoding: --encoding cp1252 (Western), cp1250 (Central European), cp1258 (Vietnamese)."
        )
    if match.encoding == "ascii":
        return "utf-8"
    return "cp1252" if "cp1252" in match.could_be_from_charset else match.encoding


def _doubt(match: charset_normalizer.CharsetMatch) -> tuple[float, bool]:
    """UTF-8 and byte-order marks never fit by chance. A tie goes to the commonest code page."""
    if match.bom or match.encoding == "utf_8":
        return -1, False
    if match.encoding == "ascii":  # With NULs, it may be UTF-16.
        return min(match.chaos, _MOST_MESS) if b"\0" in match.raw else -1, False
    return round(match.chaos, 2), "cp1252" not in match.could_be_from_charset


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
        end = block.rfind(b"\n") + 1
        rest, chunk = block[end:], following
        line += block.count(b"\n")
        require_within(len(rest), MAX_LINE_BYTES, f"{origin}, line {line}", "bytes", "Shorten it")
        if end:
            yield block[:end]
