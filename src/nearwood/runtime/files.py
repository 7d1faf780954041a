"""Writing a file so that a crash or a full disk leaves the old one whole."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


@contextmanager
def write_atomically(path: Path, *, durable: bool = True) -> Iterator[BinaryIO]:
    """Yield a new file that takes the place of `path` only once it is complete.

    `durable` waits for the disk, so that the file also survives a power cut.
    """
    if path.exists() and not path.is_file():  # A pipe or a device cannot be replaced.
        with path.open("wb") as file:
            yield file
        return
    path = path.resolve()  # Write through a link, not over it.
    draft = path.with_name(f".{path.name[:50]}.{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            with suppress(OSError):
                draft.chmod(stat.S_IMODE(path.stat().st_mode))
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        draft.replace(path)
    except OSError as fault:
        if fault.errno == errno.ENOSPC or fault.filename == str(draft):
            fault.filename = str(path)  # A write names no file, and the draft is not the user's.
        raise
    finally:
        draft.unlink(missing_ok=True)
