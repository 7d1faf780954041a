"""Converting a long X or y on the estimator's threads: for a quick model, much of the work."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.labels import encode_labels
from nearwood.algorithms.matrices import MAX_LENGTH, Dense, as_dense
from nearwood.runtime.threads import blocks, each, thread_count

_BLOCK_CELLS = 1 << 17
_LEAST_LABELS = 4 * _BLOCK_CELLS


def as_dense_on_threads(table: NDArray[Any], estimator: Any) -> Dense:
    """`as_dense`, which must copy a frame's columns and whole numbers."""
    if table.size < 2 * _BLOCK_CELLS or max(table.shape) > MAX_LENGTH:
        return as_dense(table)
    dtype = as_dense(table[:1]).dtype
    if table.dtype == dtype and table.flags.c_contiguous:
        return as_dense(table)
    dense: Any = np.empty(table.shape, dtype)
    step = max(64, _BLOCK_CELLS // table.shape[1])
    each(lambda part: np.copyto(dense[part], table[part]), _parts(table, step), _threads(estimator))
    return dense


def encode_on_threads(labels: NDArray[Any], estimator: Any) -> tuple[NDArray, NDArray[np.int32]]:
    """`encode_labels`. Each block is numbered by itself, and again if it lacked a class."""
    if len(labels) < _LEAST_LABELS or labels.dtype.hasobject or _threads(estimator) == 1:
        return encode_labels(labels)
    codes, parts, threads = np.empty(len(labels), np.int32), _parts(labels), _threads(estimator)

    def encode(part: slice) -> Any:
        found, codes[part] = encode_labels(labels[part])
        return found

    class_lists = each(encode, parts, threads)
    classes = np.unique(np.concatenate(class_lists))

    def renumber(i: int) -> None:
        codes[parts[i]] = classes.searchsorted(class_lists[i]).take(codes[parts[i]])

    each(renumber, [i for i, found in enumerate(class_lists) if len(found) < len(classes)], threads)
    return classes, codes


def decode_on_threads(codes: NDArray[np.int64], classes: NDArray[Any], estimator: Any) -> NDArray:
    """classes[codes], for codes that are in range."""
    if len(codes) < _LEAST_LABELS or classes.dtype.hasobject:
        return classes.take(codes)
    labels = np.empty(len(codes), classes.dtype)

    def decode(part: slice) -> None:
        classes.take(codes[part], out=labels[part], mode="clip")  # Else NumPy takes a copy.

    each(decode, _parts(codes), _threads(estimator))
    return labels


def _parts(array: NDArray[Any], step: int = _BLOCK_CELLS) -> list[slice]:
    return [slice(*block) for block in blocks(len(array), step)]


def _threads(estimator: Any) -> int:
    return thread_count(getattr(estimator, "n_jobs", None))
