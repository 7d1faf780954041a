"""How mixed is a group of labels, and how much does a question unmix it?

With p_c the share of the group that belongs to class c:

    gini    = 1 - sum p_c^2           the chance that two random draws disagree
    entropy = sum p_c log2(1 / p_c)   the bits needed to name a random draw's class

Both are 0 when the group is of one class, and largest when the shares are equal.
"""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

Impurity = Callable[[ArrayLike], float]


def class_shares(labels: ArrayLike) -> NDArray:
    """The fraction of the labels in each class.

    >>> class_shares(["no", "yes", "yes", "yes"]).tolist()
    [0.25, 0.75]
    """
    _, counts = np.unique(labels, return_counts=True)
    return counts / counts.sum()


def gini(shares: ArrayLike) -> float:
    """The Gini impurity of a group with these class shares.

    >>> gini([0.4, 0.6])
    0.48
    """
    return float(1 - np.square(check_shares(shares)).sum())


def entropy(shares: ArrayLike) -> float:
    """The entropy, in bits, of a group with these class shares.

    >>> entropy([0.5, 0.5]), entropy([1, 0])
    (1.0, 0.0)
    """
    shares = check_shares(shares)
    shares = shares[shares > 0]  # A class that never occurs costs no bits.
    return float((shares * np.log2(1 / shares)).sum())


def information_gain(
    labels: ArrayLike, groups: Sequence[ArrayLike], impurity: Impurity = entropy
) -> float:
    """The impurity of the labels, less the size-weighted impurity of the groups they split into.

    >>> information_gain(["a", "a", "b", "b"], [["a", "a"], ["b", "b"]])
    1.0
    >>> information_gain(["a", "a", "b", "b"], [["a", "b"], ["a", "b"]], gini)
    0.0
    """
    if sum(np.size(group) for group in groups) != np.size(labels):
        raise ValueError("The groups must hold each of the labels once.")
    after = sum(
        np.size(group) * impurity(class_shares(group)) for group in groups if np.size(group)
    )
    return impurity(class_shares(labels)) - after / np.size(labels)


def check_shares(shares: ArrayLike) -> NDArray:
    """Refuse counts given for shares; allow for shares rounded by hand, such as 0.33."""
    shares = np.asarray(shares, dtype=float)
    if not (abs(shares.sum() - 1) < 0.02 and shares.min() >= 0):
        raise ValueError(f"Shares add up to 1; got {shares}. Divide counts by their total.")
    return shares
