"""Pruning against the plain recursion that defines it, and against scikit-learn."""

import numpy as np
import pytest
import sklearn.tree
from numpy.testing import assert_allclose

import nearwood

random = np.random.default_rng(1)
X = random.normal(size=(400, 3)).astype(np.float32).astype(float)
y = np.sin(2 * X[:, 0]) + X[:, 1] + random.normal(size=400)


def least_cost(nodes, alpha, node=0):
    as_leaf = nodes.weight[node] / nodes.weight[0] * nodes.impurity[node] + alpha
    if nodes.left[node] < 0:
        return as_leaf
    return min(as_leaf, sum(least_cost(nodes, alpha, c[node]) for c in (nodes.left, nodes.right)))


@pytest.mark.parametrize("alpha", [0.001, 0.004, 0.02, 9.0])
@pytest.mark.parametrize(
    ("kind", "target"),
    [(nearwood.RandomForestRegressor, y), (nearwood.RandomForestClassifier, y > 0)],
)
def test_each_pruned_tree_has_the_least_cost(kind, target, alpha):
    whole, pruned = (
        kind(3, ccp_alpha=a, random_state=0).fit(X, target)._fitted for a in (0, alpha)
    )
    for tree in range(3):
        nodes = pruned.nodes(tree)
        leaves = nodes.left < 0
        cost = (nodes.weight * nodes.impurity)[leaves].sum() / nodes.weight[
            0
        ] + alpha * leaves.sum()
        assert cost == pytest.approx(least_cost(whole.nodes(tree), alpha))


def test_the_path_is_scikit_learns_and_each_alpha_gives_its_tree():
    ours = nearwood.DecisionTreeRegressor(min_samples_leaf=8, random_state=0)
    path = ours.cost_complexity_pruning_path(X, y)
    theirs = sklearn.tree.DecisionTreeRegressor(min_samples_leaf=8).cost_complexity_pruning_path(
        X, y
    )
    assert_allclose(path.ccp_alphas, theirs.ccp_alphas)
    assert_allclose(path.impurities, theirs.impurities)
    for alpha, impurity in zip(path.ccp_alphas, path.impurities, strict=True):
        errors = ours.set_params(ccp_alpha=alpha).fit(X, y).predict(X) - y
        assert np.mean(errors**2) == pytest.approx(impurity)
