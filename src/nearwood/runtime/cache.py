"""The disk cache of compiled kernels.

Numba's own cache misses an edit to a function that a kernel calls from another file, and two
processes that save at once can cross its index. Here each compiled signature is one file,
replaced atomically, that starts with a digest of its content and of every source it may depend
on. A stale or damaged file fails that digest and is compiled again.
"""

import hashlib
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult

from nearwood.runtime.cpu import CHECKS_BOUNDS, TARGET
from nearwood.runtime.files import write_atomically

_PACKAGE = Path(__file__).resolve().parents[1]
_ALGORITHMS = _PACKAGE / "algorithms"
_DIGEST_BYTES = 32
_TOOLS = repr((numba.__version__, llvmlite.__version__, int(numba.config.OPT))).encode()


def cache_folders() -> Iterator[Path]:
    """Where kernels are looked for, in order. They are saved in the first that can be written."""
    if numba.config.CACHE_DIR:
        yield Path(numba.config.CACHE_DIR, "nearwood")
        return
    yield _PACKAGE / "__pycache__" / "kernels"
    from platformdirs import user_cache_path

    installation = hashlib.sha256(bytes(_PACKAGE)).hexdigest()[:12]
    yield user_cache_path("nearwood", appauthor=False) / installation


def writable_folder() -> Path | None:
    """The folder that kernels are saved in, if there is one."""
    for folder in cache_folders():
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            if os.access(folder, os.W_OK):
                return folder
    return None


@cache
def _digest_of_files(folder: Path, pattern: str) -> bytes:
    digest = hashlib.sha256()
    for path in sorted(folder.glob(pattern)):
        digest.update(path.read_bytes())
    return digest.digest()


@cache
def _digest_of_sources(filename: str) -> bytes:
    """A digest of all that a kernel in this file may import; families do not import each other."""
    source = Path(filename).resolve()
    scopes = [(_PACKAGE / "runtime", "**/*.py"), (_ALGORITHMS, "*.py")]
    if _ALGORITHMS in source.parent.parents:
        scopes.append((_ALGORITHMS / source.relative_to(_ALGORITHMS).parts[0], "**/*.py"))
    elif not source.is_relative_to(_PACKAGE / "runtime") and source.parent != _ALGORITHMS:
        scopes += [(_ALGORITHMS, "**/*.py"), (source.parent, "*.py")]
    return b"".join(_digest_of_files(*scope) for scope in scopes)


class KernelCache(NullCache):
    """The cache of one kernel, in the shape that Numba's dispatcher expects."""

    def __init__(self, function: Callable[..., Any], on_miss: Callable[[], None]) -> None:
        self._function = function
        self._on_miss = on_miss
        # Read at import, so that it describes the code that is running.
        self._sources = _digest_of_sources(function.__code__.co_filename) + _TOOLS

    def load_overload(self, signature: Any, context: Any) -> Any:
        """The compiled kernel for these argument types, or None."""
        name = self._file_name(signature)
        for folder in cache_folders():
            try:
                content = (folder / name).read_bytes()
            except OSError:
                continue
            digest, payload = content[:_DIGEST_BYTES], content[_DIGEST_BYTES:]
            if digest == self._digest(name, payload):
                # Unlike Numba, load none of the compiler: it takes longer than most jobs.
                return CompileResult._rebuild(context, *serialize.loads(payload))
        self._on_miss()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Save a kernel if any folder allows it; otherwise the next process compiles again."""
        if compiled.library.has_dynamic_globals:
            raise TypeError(
                f"{self._function.__qualname__} holds an address; pass it as an argument"
            )
        name, payload = self._file_name(signature), serialize.dumps(compiled._reduce())
        if folder := writable_folder():
            with suppress(OSError), write_atomically(folder / name, durable=False) as file:
                file.write(self._digest(name, payload) + payload)

    def _file_name(self, signature: Any) -> str:
        function = self._function
        identity = function.__module__, function.__qualname__, str(signature)
        build = TARGET, CHECKS_BOUNDS, sys.version_info[:2]
        variant = hashlib.sha256(repr((identity, build)).encode()).hexdigest()
        return f"{function.__name__.strip('<>')}-{variant[:24]}.kernel"

    def _digest(self, name: str, payload: bytes) -> bytes:
        return hashlib.sha256(self._sources + name.encode() + payload).digest()
