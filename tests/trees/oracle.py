"""Plain float64 NumPy answers to what a tree should be, by trying everything."""

from itertools import combinations

import numpy as np

from nearwood.algorithms.trees import LEAF

CLASS_CRITERIA = ("gini", "entropy")


def weighted_median(y, w):
    order = np.argsort(y)
    y, reached = y[order], np.cumsum(w[order])
    low = np.searchsorted(reached, reached[-1] / 2 * (1 - 1e-14))
    return (y[low] + y[np.searchsorted(reached, reached[-1] / 2 * (1 + 1e-14))]) / 2


def loss(criterion, y, w):
    """Weight times impurity, as the mean over the columns of y."""
    if y.ndim == 2:
        return np.mean([loss(criterion, column, w) for column in y.T])
    if criterion in CLASS_CRITERIA:
        shares = np.bincount(y, w) / w.sum()
        shares = shares[shares > 0]
        return w.sum() * (1 - shares @ shares if criterion == "gini" else -shares @ np.log2(shares))
    if criterion == "absolute_error":
        return w @ np.abs(y - weighted_median(y, w))
    mean = np.average(y, weights=w)
    if criterion == "squared_error":
        return w @ (y - mean) ** 2
    return w @ (y * np.log(np.where(y > 0, y, mean) / mean)) if mean > 0 else np.inf


def possible_sides(x, is_category):
    """Every way to send rows left by one column."""
    missing = np.isnan(x)
    if is_category:
        x = np.where(missing, -1, x)
        levels = np.unique(x)
        for size in range(1, len(levels) // 2 + 1):
            yield from (np.isin(x, subset) for subset in combinations(levels, size))
        return
    for threshold in np.unique(x[~missing]):
        yield x <= threshold
        if missing.any():
            yield (x <= threshold) | missing


def least_loss(criterion, X, y, w, n_levels=None, least_rows=1, least_weight=0, allows=None):
    """The loss after the best split that the limits allow; infinite if there is none."""
    losses = [
        loss(criterion, y[left], w[left]) + loss(criterion, y[~left], w[~left])
        for j, x in enumerate(X.T)
        for left in possible_sides(x, n_levels is not None and n_levels[j])
        if least_rows <= left.sum() <= len(y) - least_rows
        and min(w[left].sum(), w[~left].sum()) >= least_weight
        and (allows is None or allows(j, left))
    ]
    return min(losses, default=np.inf)


def rows_by_node(nodes, X):
    """The rows that pass each node."""
    rows = {0: np.arange(len(X))}
    for node in np.flatnonzero(nodes.left != LEAF):
        x = X[rows[node], nodes.feature[node]].astype(np.float64)
        subset = nodes.categories.get(node)
        left = x <= nodes.threshold[node] if subset is None else np.isin(x, subset)
        left = np.where(np.isnan(x), nodes.missing_left[node], left)
        rows[nodes.left[node]], rows[nodes.right[node]] = rows[node][left], rows[node][~left]
    return rows


def leaves_of(nodes, X):
    found = np.empty(len(X), int)
    for node, rows in sorted(rows_by_node(nodes, X).items()):
        found[rows] = node
    return found


def assert_describes(nodes, criterion, X, y, w):
    """Each node's counts, value and impurity are those of the rows that reach it."""
    for node, rows in rows_by_node(nodes, X).items():
        assert nodes.n_rows[node] == len(rows) > 0
        np.testing.assert_allclose(nodes.weight[node], w[rows].sum())
        expected = loss(criterion, y[rows], w[rows]) / w[rows].sum()
        assert abs(nodes.impurity[node] - expected) <= 1e-9 * (1 + expected)
        value = []
        for column in y.reshape(len(y), -1).T:
            if criterion in CLASS_CRITERIA:
                value += list(np.bincount(column[rows], w[rows], column.max() + 1) / w[rows].sum())
            elif criterion == "absolute_error":
                value.append(weighted_median(column[rows], w[rows]))
            else:
                value.append(np.average(column[rows], weights=w[rows]))
        np.testing.assert_allclose(nodes.value[node], value, atol=1e-9)


def assert_best(nodes, criterion, X, y, w, max_depth=None, **limits):
    """Each split is the best there is, and no leaf above `max_depth` could have been split."""
    for node, rows in rows_by_node(nodes, X).items():
        if nodes.depth[node] == max_depth or (y[rows] == y[rows[0]]).all():
            assert nodes.left[node] == LEAF
            continue
        best = least_loss(criterion, X[rows], y[rows], w[rows], **limits)
        children = [nodes.left[node], nodes.right[node]]
        found = np.inf if LEAF in children else nodes.weight[children] @ nodes.impurity[children]
        np.testing.assert_allclose(found, best, rtol=1e-9, atol=1e-9, err_msg=f"node {node}")
