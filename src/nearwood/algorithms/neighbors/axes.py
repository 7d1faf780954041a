"""Principal components of a sample: the directions in which a screen's bounds are tightest.

Nothing here need be accurate. Poor axes make a search slower, and never wrong.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.neighbors.leaves import GUIDE
from nearwood.runtime.jit import kernel
from nearwood.runtime.simd import Memory, lane_sum, load_first, splat
from nearwood.runtime.threads import blocks, each, single_threaded_blas

SKETCH = 128  # The components that stand in for the rows of a wide table.
_PROBES = 48
_LANES = 8


def crowding(sample: NDArray[Any]) -> float:
    """The usual squared distance to a nearest row, over the mean to all, in a sample.

    It rises with the number of dimensions that the rows really fill: about 0.2 for 8, and 0.5 for
    32. Near 1, all rows are about as far from each other, and no bound will rule one out.
    """
    nearest = np.empty(min(_PROBES, len(sample) // 2))
    mean = _probe(np.ascontiguousarray(sample, np.float64), nearest)
    nearest.sort()
    return float(nearest[len(nearest) // 2]) / (mean or 1.0)


@kernel
def _probe(sample: Memory, nearest: Memory) -> float:
    """Set each leading row's least squared distance to the rest; return the mean of them all."""
    (n_rows, width), few, total = sample.shape, len(nearest), 0.0
    for i in range(few):
        least = np.inf
        for other in range(few, n_rows):
            squares = splat(0.0, _LANES)
            for j in range(0, width, _LANES):
                gap = load_first(sample, i * width + j, width - j, _LANES)
                gap -= load_first(sample, other * width + j, width - j, _LANES)
                squares += gap * gap
            least, total = min(least, lane_sum(squares)), total + lane_sum(squares)
        nearest[i] = least
    return total / (few * (n_rows - few))


def principal_axes(sample: NDArray[np.float32], threads: int) -> NDArray[Any] | None:
    """GUIDE axes to cut leaves by, SKETCH if they can also rule out most rows, or else None."""
    with single_threaded_blas():
        is_narrow = sample.shape[1] <= 2 * SKETCH
        if crowding(sample[:: len(sample) // 256 + 1]) > (0.38 if is_narrow else 0.55):
            return None
        if is_narrow:
            return _strongest_first(sample)[:, :GUIDE]
        axes = _leading_subspace(sample[1::2] if len(sample) > 1024 else sample, threads)
        scores = _product(sample, axes, threads)
        nearest = _squared_distances(sample, threads).min(axis=1, keepdims=True)
        rules_out = np.mean(_squared_distances(scores, 1) <= nearest) < 1 / 24
        return (axes @ _strongest_first(scores))[:, : SKETCH if rules_out else GUIDE]


def _product(left: NDArray[Any], right: NDArray[Any], threads: int) -> NDArray[Any]:
    """left @ right, on our threads and not those of BLAS."""
    parts = blocks(len(left), max(64, -(-len(left) // threads)))
    return np.concatenate(each(lambda part: left[slice(*part)] @ right, parts, threads))


def _squared_distances(sample: NDArray[np.float32], threads: int) -> NDArray[np.float32]:
    """From a few of the rows to the others."""
    lengths, few = np.einsum("ij,ij->i", sample, sample), min(_PROBES, len(sample) // 2)
    return (
        lengths[:few, None] + lengths[few:] - 2 * _product(sample[few:], sample[:few].T, threads).T
    )


def _strongest_first(sample: NDArray[np.float32]) -> NDArray[Any]:
    return np.linalg.eigh((sample.T @ sample).astype(np.float64))[1][:, ::-1]


def _leading_subspace(sample: NDArray[np.float32], threads: int) -> NDArray[np.float32]:
    """Power iteration, starting from some of the rows."""
    axes = sample[:: max(1, len(sample) // SKETCH)][:SKETCH].T
    for _ in range(2):
        axes = _product(sample.T, _product(sample, axes, threads), threads).astype(np.float64)
        gram = axes.T @ axes
        gram += np.eye(len(gram)) * (1e-13 * gram.trace() + 1e-300)
        axes = (axes @ np.linalg.inv(np.linalg.cholesky(gram)).T).astype(np.float32)
    return axes
