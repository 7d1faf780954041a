"""`tree_`: a fitted tree under the names that code written for scikit-learn reads."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_matrix, issparse

from nearwood.algorithms.matrices import Matrix, as_dense, from_scipy
from nearwood.algorithms.trees import LEAF, Forest, Nodes
from nearwood.algorithms.trees.dependence import partial_dependence
from nearwood.errors import InputError

UNDEFINED = -2


class TreeStructure:
    """The arrays of one tree, by node in preorder. They are read-only copies.

    A split of a category column has NaN for its `threshold`, and `categories[node]` lists the
    codes that go left.
    """

    def __init__(self, tree: Forest) -> None:
        self._tree, nodes = tree, tree.nodes()
        is_leaf = nodes.left == LEAF
        self.n_features, self.n_outputs = tree.n_features, tree.n_outputs
        self.n_classes = np.array(tree.n_classes or [1] * tree.n_outputs)
        self.max_n_classes = int(self.n_classes.max())
        self.node_count = self.capacity = len(nodes)
        self.n_leaves, self.max_depth = int(is_leaf.sum()), int(nodes.depth.max())
        self.children_left, self.children_right = nodes.left, nodes.right
        self.feature = np.where(is_leaf, UNDEFINED, nodes.feature)
        self.threshold = np.where(is_leaf, UNDEFINED, nodes.threshold)
        self.missing_go_to_left = nodes.missing_left.view(np.uint8)
        self.categories = nodes.categories
        self.impurity = nodes.impurity
        self.n_node_samples, self.weighted_n_node_samples = nodes.n_rows, nodes.weight
        self.value = np.zeros((len(nodes), self.n_outputs, self.max_n_classes))
        parts = np.split(nodes.value, self.n_classes.cumsum()[:-1], axis=1)
        for output, part in enumerate(parts):
            self.value[:, output, : part.shape[1]] = part
        self.nodes = nodes
        for array in vars(self).values():
            if isinstance(array, np.ndarray):
                array.flags.writeable = False  # A change would not reach the model.

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._tree,)

    def apply(self, X: Any) -> NDArray[np.int64]:
        """The leaf that each row reaches."""
        return self._tree.apply(_as_matrix(X))[:, 0]

    def predict(self, X: Any) -> NDArray[np.float64]:
        """The `value` of each row's leaf."""
        values = self.value[self.apply(X)]
        return values[:, 0] if self.n_outputs == 1 else values

    def decision_path(self, X: Any) -> Any:
        """A sparse matrix, rows by nodes, of the nodes that each row passes."""
        return paths_to(self.nodes, self.apply(X))

    def compute_node_depths(self) -> NDArray[np.int64]:
        """The number of nodes on the path to each node, itself included."""
        return self.nodes.depth + 1

    def compute_feature_importances(self, normalize: bool = True) -> NDArray[np.float64]:
        """Each feature's fall in impurity: as shares, or as it counts at the root."""
        loss = self.weighted_n_node_samples * self.impurity
        fall = (loss[0] - loss[self.children_left == LEAF].sum()) / self.weighted_n_node_samples[0]
        return self._tree.importances * (1 if normalize else fall)

    def compute_partial_dependence(self, X: Any, target_features: Any, out: NDArray) -> None:
        """Add to `out` the tree's mean first value, with these features fixed at each row of X."""
        grid, features = np.asarray(X, np.float64), np.asarray(target_features)
        fits = isinstance(out, np.ndarray) and out.dtype.kind == "f" and features.ndim == 1
        fits = fits and grid.shape == (*out.shape, len(features))
        if not (fits and np.isin(features, range(self.n_features)).all()):
            raise InputError(
                "Give out a float array with an entry for each row of X, and target_features a "
                f"position below {self.n_features} for each column."
            )
        place_of = np.full(self.n_features, -1)
        place_of[features.astype(np.intp)] = np.arange(len(features))
        out += partial_dependence(self.nodes, grid, place_of)


def _as_matrix(X: Any) -> Matrix:
    return from_scipy(X).ordered() if issparse(X) else as_dense(np.atleast_2d(X))


def paths_to(nodes: Nodes, leaves: NDArray[np.int64]) -> Any:
    """A sparse matrix with a row for each of `leaves`, and ones from the root down to it."""
    starts = np.append(0, np.cumsum(nodes.depth[leaves] + 1))
    passed, places = np.empty(starts[-1], np.int32), starts[1:] - 1
    while len(leaves):
        passed[places], climbing = leaves, leaves > 0
        leaves, places = nodes.parent[leaves[climbing]], places[climbing] - 1
    shape = len(starts) - 1, len(nodes)
    return csr_matrix((np.ones(len(passed), np.int64), passed, starts), shape=shape)
