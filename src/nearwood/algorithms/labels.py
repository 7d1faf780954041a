"""Class labels as codes from 0, and the weight of each class."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.errors import InputError

_WIDEST_COUNTED_RANGE = 1 << 16


def encode_labels(labels: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.int32]]:
    """The sorted classes, and each label's position among them."""
    if labels.dtype.kind in "iub":
        lowest, highest = int(labels.min()), int(labels.max())
        if highest - lowest < _WIDEST_COUNTED_RANGE and max(-lowest, highest) < 2**31:
            # Counting needs no sort, which would cost more than some whole fits.
            codes = labels.astype(np.int32)
            if lowest:
                codes -= lowest
            present = (
                np.bincount(codes) > 0
                if highest - lowest > 1
                else np.ones(highest - lowest + 1, bool)
            )
            if not present.all():
                codes = (np.cumsum(present, dtype=np.int32) - 1).take(codes)
            return (np.flatnonzero(present) + lowest).astype(labels.dtype), codes
    if labels.dtype.kind == "O":
        items = labels.tolist()
        classes = np.array(sorted(set(items)), object)
        code_of = {label: code for code, label in enumerate(classes)}
        return classes, np.fromiter(map(code_of.__getitem__, items), np.int32, len(items))
    classes = np.unique(labels)
    return classes, np.searchsorted(classes, labels).astype(np.int32)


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
