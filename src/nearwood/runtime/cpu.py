"""The processor that kernels are compiled for: the host, unless NUMBA_CPU_NAME says otherwise."""

from numba import config
from numba.core.registry import cpu_target

TARGET: tuple[str, str, str] = cpu_target.target_context.codegen().magic_tuple()
_TRIPLE, _, _FEATURES = TARGET


def has_feature(name: str) -> bool:
    """Whether the processor has a feature, by LLVM's name for it, such as "avx2" or "dotprod"."""
    return f"+{name}" in _FEATURES.split(",")


HAS_AVX512 = has_feature("avx512bw")
HAS_AVX2 = has_feature("avx2")
HAS_NEON = _TRIPLE.startswith(("aarch64", "arm64"))
REGISTER_BYTES = 64 if HAS_AVX512 else 32 if HAS_AVX2 else 16
CHECKS_BOUNDS = bool(config.BOUNDSCHECK)
