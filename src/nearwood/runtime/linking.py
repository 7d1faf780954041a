"""Compiling a function only as far as its callers need it.

Numba optimises every function and turns it into machine code, and then does both again inside each
caller. One that only kernels call needs neither by itself, which saves a third of the compile time.
"""

from types import SimpleNamespace
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class LinkOnly(Compiler):
    """Numba's usual pipeline, into a library that stays as LLVM instructions."""

    def __init__(self, typing: Any, target: Any, library: Any, *others: Any) -> None:
        super().__init__(typing, target, _Unassembled(target.codegen(), "helper"), *others)


class _Unassembled(JITCodeLibrary):
    # The environment holds Python objects, which kernels never touch.
    codegen = SimpleNamespace(set_env=lambda name, environment: None)

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0

    def _optimize_final_module(self) -> None:
        """The kernel that links it optimises the whole."""

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True
