"""Looking at a path before anything is written there."""

from pathlib import Path

from nearwood.errors import InputError


def require_a_place(path: Path, flag: str) -> None:
    """Refuse a path at which no file can stand."""
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"Cannot write {path}. Give {flag} a file's name in a folder that exists.")


def opening_of(path: Path, n_bytes: int) -> bytes:
    """A file's first bytes, which tell who wrote it; none where there is no plain file to lose."""
    if not path.is_file():
        return b""
    with path.open("rb") as file:
        return file.read(n_bytes)
