"""Class labels as codes from 0, and the weight of each class."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.matrices import kernel_ready
from nearwood.errors import InputError
from nearwood.runtime.jit import kernel
from nearwood.runtime.simd import at, pointer

_WIDEST_COUNTED_RANGE = 1 << 16
_MANY_LABELS = 2048  # Below this, NumPy is too quick to pay for compiling a kernel.
_MOST_HASHED, _HASH_BITS = 1024, 12
_MIXER = 0x2545F4914F6CDD1D
_TALLIES = 8


def encode_labels(labels: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.int32]]:
    """The sorted classes, and each label's position among them.

    Sorting the labels would cost more than some whole fits, so only the classes are sorted.
    """
    kind = labels.dtype.kind
    if kind in "iub" and (found := _encode_by_range(labels)):
        return found
    if kind == "O":
        items = labels.tolist()
        classes = np.array(sorted(set(items)), object)
        code_of = {label: code for code, label in enumerate(classes)}
        return classes, np.fromiter(map(code_of.__getitem__, items), np.int32, len(items))
    hashable = kind in "iufUS" and labels.itemsize % 4 == 0 and len(labels) >= _MANY_LABELS
    if hashable and (found := _encode_by_hash(labels)):
        return found
    classes = np.unique(labels)
    return classes, np.searchsorted(classes, labels).astype(np.int32)


def _encode_by_range(labels: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.int32]] | None:
    """Codes for whole numbers that lie close together."""
    lowest, highest = int(labels[labels.argmin()]), int(labels[labels.argmax()])
    if highest - lowest >= _WIDEST_COUNTED_RANGE or max(-lowest, highest) >= 2**31:
        return None
    codes, span = labels.astype(np.int32), highest - lowest + 1
    if lowest:
        codes -= lowest
    classes = np.arange(lowest, highest + 1)
    # The two ends are known to occur, and a sample usually shows that the rest do too.
    if span > 2 and np.count_nonzero(np.bincount(codes[:: 1 + len(codes) // (32 * span)])) < span:
        few = len(codes) < _MANY_LABELS
        present = (np.bincount(codes) if few else class_totals(codes, span)) > 0
        if not present.all():
            classes, codes = classes[present], (np.cumsum(present, dtype=np.int32) - 1).take(codes)
    return classes.astype(labels.dtype), codes


def _encode_by_hash(labels: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.int32]] | None:
    """Codes for labels of a fixed size, such as text, if the classes are few."""
    words = kernel_ready(labels, labels.dtype).view(np.uint32).reshape(len(labels), -1)
    firsts, slots = np.empty(_MOST_HASHED, np.int64), np.full(1 << _HASH_BITS, -1, np.int32)
    codes = np.empty(len(labels), np.int32)
    n_found = _number_distinct(words, slots, firsts, codes)
    if n_found < 0:
        return None
    classes, ranks = np.unique(labels[firsts[:n_found]], return_inverse=True)
    return classes, ranks.astype(np.int32).take(codes)


@kernel
def _number_distinct(words: NDArray, slots: NDArray, firsts: NDArray, codes: NDArray) -> int:
    """Number the distinct rows as they appear, noting each one's first; -1 if they are too many."""
    n_found, width = 0, words.shape[1]
    for i in range(len(words)):
        label, digest = at(words, i * width), 0
        for j in range(width):
            digest = digest * 1_000_003 + label[j]
        slot = (digest * _MIXER >> 64 - _HASH_BITS) & len(slots) - 1
        while slots[slot] >= 0:
            known, differs = at(words, firsts[slots[slot]] * width), False
            for j in range(width):
                differs |= known[j] != label[j]
            if not differs:
                break
            slot = (slot + 1) & len(slots) - 1
        if slots[slot] < 0:
            if n_found == len(firsts):
                return -1
            slots[slot], firsts[n_found] = n_found, i
            n_found += 1
        codes[i] = slots[slot]
    return n_found


def class_totals(
    codes: NDArray[np.int32], n_classes: int, weights: NDArray[np.float64] | None = None
) -> NDArray[np.float64]:
    """The weight of each class's rows. It also proves that every code is in range."""
    tallies = np.zeros(n_classes * _TALLIES)
    if not _tally(codes, tallies):
        raise InputError(f"y must hold class codes from 0 to {n_classes - 1}.")
    if weights is not None:
        tallies[:n_classes] = np.bincount(codes, weights, n_classes)
    return tallies[:n_classes]


@kernel
def _tally(codes: NDArray, totals: NDArray) -> bool:
    """Count into several tallies in turn, so that a run of one class need not wait on itself."""
    n_classes, tallies = len(totals) // _TALLIES, pointer(totals)
    for i in range(len(codes)):
        if not 0 <= codes[i] < n_classes:
            return False
        tallies[i % _TALLIES * n_classes + codes[i]] += 1
    for i in range(n_classes, len(totals)):
        tallies[i % n_classes] += tallies[i]
    return True


def class_weights(
    rule: str | Mapping[Any, float] | None,
    classes: NDArray[Any],
    codes: NDArray[np.int32],
    weights: NDArray[np.float64] | None = None,
) -> NDArray[np.float64]:
    """A weight for each class: all 1 for None, by label from a mapping, or "balanced".

    Balanced weights give every class the same total: total / (n_classes * the class's total).
    """
    if rule is None:
        return np.ones(len(classes))
    if isinstance(rule, str):
        totals = np.bincount(codes, weights, len(classes))
        present = totals > 0
        return present * totals.sum() / (present.sum() * np.where(present, totals, 1))
    labels = classes.tolist()
    unweighted = [label for label in labels if label not in rule]
    # A fold may lack a class, so a spare key is a mistake only if some class then has no weight.
    if unweighted and len(labels) - len(unweighted) != len(rule):
        raise InputError(
            f"The classes, {unweighted}, are not in class_weight, whose keys {list(rule)} include "
            "one that is no class. Key it by the labels as y spells them."
        )
    found = np.array([rule.get(label, 1.0) for label in labels], np.float64)
    if not np.all(np.isfinite(found) & (found >= 0)):
        raise InputError(f"class_weight must hold finite numbers of 0 or more, not {dict(rule)}.")
    return found
