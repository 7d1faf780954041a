"""Single decision trees."""

from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone
from sklearn.utils import Bunch
from sklearn.utils.metadata_routing import UNUSED

from nearwood.algorithms import trees
from nearwood.estimators.trees.base import (
    CLASS_RULES,
    GROWTH_RULES,
    VALUE_RULES,
    Classifying,
    Regressing,
)
from nearwood.estimators.trees.structure import TreeStructure, paths_to
from nearwood.estimators.trees.tools import Explaining
from nearwood.estimators.undo import undone_on_failure


class SingleTree(Explaining):
    """Base of the four single trees. Input is checked even with `check_input=False`."""

    __metadata_request__fit: ClassVar = {"check_input": UNUSED}
    __metadata_request__predict: ClassVar = {"check_input": UNUSED}

    @undone_on_failure
    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: Any = None, check_input: bool = True
    ) -> Self:
        """Grow the tree on an array, a sparse matrix or a data frame."""
        table, targets, weights = self._check_training_set(X, y, sample_weight)
        settings = self._settings(splitter=self.splitter)
        self.max_features_ = settings.count_features(table.shape[1])
        self._keep_trees(self._grow(X, table, targets, settings, weights=weights))
        return self

    def predict(self, X: ArrayLike, check_input: bool = True) -> NDArray[Any]:
        """The class or value of each row's leaf."""
        return self._predict(X)

    def apply(self, X: ArrayLike, check_input: bool = True) -> NDArray[np.int64]:
        """The number, in `tree_`, of the leaf that each row reaches."""
        forest, table = self._route(X)
        return forest.apply(table, self._threads)[:, 0]

    def decision_path(self, X: ArrayLike, check_input: bool = True) -> Any:
        """A sparse matrix, rows by nodes, of the nodes that each row passes."""
        return paths_to(self.tree_.nodes, self.apply(X))

    def cost_complexity_pruning_path(
        self, X: ArrayLike, y: ArrayLike, sample_weight: Any = None
    ) -> Bunch:
        """The `ccp_alphas` at which the full tree shrinks, and its leaves' `impurities` at each."""
        full = clone(self).set_params(ccp_alpha=0.0).fit(X, y, sample_weight)
        alphas, impurities = trees.pruning_path(full._model.nodes())
        return Bunch(ccp_alphas=alphas, impurities=impurities)

    @cached_property
    def tree_(self) -> TreeStructure:
        """The tree as arrays."""
        return TreeStructure(self._fitted)

    def get_depth(self) -> int:
        """The most splits that a row can pass."""
        return self.tree_.max_depth

    def get_n_leaves(self) -> int:
        """The number of leaves."""
        return (len(self._fitted.codes) + 1) // 2


class DecisionTreeClassifier(Classifying, SingleTree):
    """A tree of questions about one feature each, whose leaves give classes.

    Features may be missing, and a data frame's category and text columns split as subsets.

    Parameters
    ----------
    criterion : {"gini", "entropy", "log_loss"}
        The impurity that each split lowers most. The last two are the same.
    splitter : {"best", "random"}
        Try every threshold of each drawn feature, or one at random.
    max_depth, max_leaf_nodes : int or None
        Limits on the tree's size. With the second, the best splits are made first.
    min_samples_split, min_samples_leaf : int or float
        The fewest rows in a node that is split, and in a leaf. A float is a share of all rows.
    min_weight_fraction_leaf : float
        The least share of the total weight in a leaf.
    max_features : int, float, "sqrt", "log2" or None
        How many features each node draws; None means all.
    min_impurity_decrease : float
        The least fall in impurity, times the node's share of the weight, that is worth a split.
    random_state : int, RandomState or None
        Decides the features drawn, and so the choice among equally good splits.
    class_weight : dict, list of dicts, "balanced" or None
        Multiplies each row's weight. A list has a dict for each output.
    ccp_alpha : float
        The price of a leaf in cost-complexity pruning.
    monotonic_cst : array of -1, 0 and 1, or None
        For each feature, whether the second of two classes may only fall, or only rise, with it.

    Attributes
    ----------
    classes_, n_classes_ : array and int, or one of each for each output
    feature_importances_ : array of shape (n_features,)
    tree_ : TreeStructure
    max_features_, n_outputs_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> tree = DecisionTreeClassifier().fit([[1], [2], [8], [9]], ["low", "low", "high", "high"])
    >>> tree.predict([[4], [6]]).tolist(), float(tree.tree_.threshold[0])
    (['low', 'high'], 5.0)
    """

    _rules: ClassVar = GROWTH_RULES | CLASS_RULES
    __metadata_request__predict_proba: ClassVar = {"check_input": UNUSED}

    def __init__(
        self,
        *,
        criterion: str = "gini",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        random_state: Any = None,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        monotonic_cst: ArrayLike | None = None,
    ) -> None:
        self._store(locals())

    def predict_proba(self, X: ArrayLike, check_input: bool = True) -> Any:
        """The class shares in each row's leaf; with several outputs, a list of such arrays."""
        return self._predict_proba(X)


class DecisionTreeRegressor(Regressing, SingleTree):
    """A tree of questions about one feature each, whose leaves give numbers.

    The other parameters and attributes are those of `DecisionTreeClassifier`.

    Parameters
    ----------
    criterion : {"squared_error", "absolute_error", "poisson"}
        The loss that each split lowers most. Under absolute error a leaf gives its median.
    monotonic_cst : array of -1, 0 and 1, or None
        For each feature, whether the prediction may only fall, or only rise, with it.

    Examples
    --------
    >>> tree = DecisionTreeRegressor(max_depth=1).fit([[1], [2], [8], [9]], [10, 12, 30, 34])
    >>> tree.predict([[0], [10]]).tolist()
    [11.0, 32.0]
    """

    _rules: ClassVar = GROWTH_RULES | VALUE_RULES

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        random_state: Any = None,
        ccp_alpha: float = 0.0,
        monotonic_cst: ArrayLike | None = None,
    ) -> None:
        self._store(locals())


class ExtraTreeClassifier(DecisionTreeClassifier):
    """A `DecisionTreeClassifier` that by default draws few features, and its thresholds at random.

    Examples
    --------
    >>> ExtraTreeClassifier().fit([[1], [2], [8]], [0, 0, 1]).predict([[0], [9]]).tolist()
    [0, 1]
    """

    def __init__(
        self,
        *,
        criterion: str = "gini",
        splitter: str = "random",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        random_state: Any = None,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        monotonic_cst: ArrayLike | None = None,
    ) -> None:
        self._store(locals())


class ExtraTreeRegressor(DecisionTreeRegressor):
    """A `DecisionTreeRegressor` that by default draws its thresholds at random.

    Examples
    --------
    >>> ExtraTreeRegressor().fit([[1], [2], [8]], [3, 3, 7]).predict([[0], [9]]).tolist()
    [3.0, 7.0]
    """

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        splitter: str = "random",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        random_state: Any = None,
        ccp_alpha: float = 0.0,
        monotonic_cst: ArrayLike | None = None,
    ) -> None:
        self._store(locals())
