"""The decorators that turn Python functions into machine code.

Compiled code trusts its input, fills arrays that its caller made, and neither allocates nor
raises. It therefore needs no reference counting, and runs without the interpreter's lock.
"""

import sys
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numba import njit

from nearwood.runtime.cache import KernelCache
from nearwood.runtime.compiler import HelperCompiler, KernelCompiler, collector_paused
from nearwood.runtime.interrupts import safe_interrupts

Compiled = Callable[..., Any]
ZERO: Any = np.int64(0)  # A literal 0 is another type, for which callees would compile again.

_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_HELPER_OPTIONS = _OPTIONS | {"no_cpython_wrapper": True, "pipeline_class": HelperCompiler}


def kernel(function: Callable[..., Any]) -> Compiled:
    """Compile a function that Python calls, on first use, and keep the result on disk."""
    dispatcher = njit(nogil=True, pipeline_class=KernelCompiler, **_OPTIONS)(
        _name_by_closure(function)
    )
    dispatcher._cache = KernelCache(function, announce_compiling)
    dispatcher.compile = safe_interrupts()(collector_paused()(dispatcher.compile))
    return dispatcher


def inlined(function: Callable[..., Any]) -> Compiled:
    """Compile a function into each kernel that calls it."""
    return njit(forceinline=True, **_HELPER_OPTIONS)(_name_by_closure(function))


def subroutine(function: Callable[..., Any]) -> Compiled:
    """Compile a function that only kernels call, and that is too large to copy into each."""
    return njit(**_HELPER_OPTIONS)(_name_by_closure(function))


@cache
def announce_compiling() -> None:
    """Explain the wait, once in a process."""
    print("nearwood: compiling for this processor (first use only)...", file=sys.stderr, flush=True)


def _name_by_closure(function: Callable[..., Any]) -> Callable[..., Any]:
    """Tell apart the functions that one factory makes: the cache and the linker go by name."""
    if cells := function.__closure__:
        function.__qualname__ += f"[{','.join(_describe(cell.cell_contents) for cell in cells)}]"
    return function


def _describe(value: Any) -> str:
    """Text that identifies a captured value in every process."""
    if isinstance(value, tuple):
        return f"({','.join(map(_describe, value))})"
    value = getattr(value, "py_func", value)
    if code := getattr(value, "__code__", None):
        return f"{value.__module__}.{value.__qualname__}:{code.co_firstlineno}"
    text = repr(value)
    if " at 0x" in text or "..." in text:
        raise TypeError(f"a kernel cannot capture {text}: pass it as an argument")
    return text
