"""Random forests and extremely randomised trees."""

import warnings
from collections.abc import Callable
from typing import Any, ClassVar

from numpy.typing import ArrayLike

from nearwood.estimators.parameters import FLAG, one_of
from nearwood.estimators.trees.base import CLASS_RULES, VALUE_RULES, Classifying, Regressing
from nearwood.estimators.trees.ensemble import FOREST_RULES, Ensemble
from nearwood.estimators.trees.single import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    ExtraTreeClassifier,
    ExtraTreeRegressor,
)
from nearwood.estimators.trees.tools import Quantiles


class ForestClassifier(Classifying, Ensemble):
    """Base of the forests that classify."""

    _rules: ClassVar = FOREST_RULES | CLASS_RULES
    _rules["class_weight"] |= one_of("balanced_subsample")
    _balances_by_weight = True
    _out_of_bag_name = "oob_decision_function_"

    def _class_rules(self, n_outputs: int) -> list[Any]:
        if self.warm_start and isinstance(self.class_weight, str):
            warnings.warn(
                "With warm_start, each fit balances the classes of its own rows. If the rows "
                "change, give class_weight as a dict.",
                stacklevel=6,
            )
        if self.class_weight == "balanced_subsample":  # With a bootstrap, the grower sees to it.
            return [None if self.bootstrap else "balanced"] * n_outputs
        return super()._class_rules(n_outputs)

    def predict_proba(self, X: ArrayLike) -> Any:
        """The trees' mean class shares; with several outputs, a list of such arrays."""
        return self._predict_proba(X)


class ForestRegressor(Quantiles, Regressing, Ensemble):
    """Base of the forests that predict numbers."""

    _rules: ClassVar = FOREST_RULES | VALUE_RULES | {"quantiles": FLAG}
    _out_of_bag_name = "oob_prediction_"


class RandomForestClassifier(ForestClassifier):
    """The mean class shares of many trees, each grown on its own sample of the rows.

    The other parameters are those of `DecisionTreeClassifier`.

    Parameters
    ----------
    n_estimators : int
        The number of trees.
    bootstrap : bool
        Whether each tree draws its rows with replacement, in proportion to their weights.
    max_samples : int, float or None
        How many it draws: a number, a share of the total weight, or as many as there are rows.
    oob_score : bool or function
        Whether to score each row by the trees that did not draw it; or score(y, predictions).
    class_weight : dict, list of dicts, "balanced", "balanced_subsample" or None
        "balanced_subsample" balances the classes within each tree's sample.
    warm_start : bool
        Whether `fit` keeps the trees it has, and grows more until there are `n_estimators`.
    n_jobs : int or None
        The number of threads; None uses every core. It never changes the answer.
    verbose : int
        If not 0, `fit` shows a progress bar on stderr.

    Attributes
    ----------
    estimators_ : list of trees
    estimators_samples_ : list of arrays
        The rows that each tree drew.
    oob_score_, oob_decision_function_
        With `oob_score`. A row that every tree drew has NaN, and is left out of the score.
    classes_, n_classes_, feature_importances_, n_outputs_, n_features_in_, feature_names_in_

    Examples
    --------
    >>> X, y = [[1], [2], [3], [7], [8], [9]], [0, 0, 0, 1, 1, 1]
    >>> RandomForestClassifier(random_state=0).fit(X, y).predict([[0], [10]]).tolist()
    [0, 1]
    """

    _tree_class = DecisionTreeClassifier

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: bool | Callable[..., float] = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: ArrayLike | None = None,
    ) -> None:
        self._store(locals())


class RandomForestRegressor(ForestRegressor):
    """The mean prediction of many trees, each grown on its own sample of the rows.

    The parameters and attributes are those of `DecisionTreeRegressor` and `RandomForestClassifier`,
    with `oob_prediction_` in place of `oob_decision_function_`. With `quantiles=True`, `fit` also
    measures the out-of-bag errors that `predict_interval` and `predict_quantiles` need.

    Examples
    --------
    >>> X, y = [[x] for x in range(40)], [10] * 20 + [30] * 20
    >>> RandomForestRegressor(random_state=0).fit(X, y).predict([[0], [39]]).tolist()
    [10.0, 30.0]
    """

    _tree_class = DecisionTreeRegressor

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: bool | Callable[..., float] = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: ArrayLike | None = None,
        quantiles: bool = False,
    ) -> None:
        self._store(locals())


class ExtraTreesClassifier(ForestClassifier):
    """Like `RandomForestClassifier`, but with random thresholds and by default no bootstrap.

    Examples
    --------
    >>> ExtraTreesClassifier().fit([[1], [2], [8]], [0, 0, 1]).predict([[0], [9]]).tolist()
    [0, 1]
    """

    _tree_class = ExtraTreeClassifier

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = False,
        oob_score: bool | Callable[..., float] = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: ArrayLike | None = None,
    ) -> None:
        self._store(locals())


class ExtraTreesRegressor(ForestRegressor):
    """Like `RandomForestRegressor`, but with random thresholds and by default no bootstrap.

    Examples
    --------
    >>> ExtraTreesRegressor().fit([[1], [2], [8]], [3, 3, 7]).predict([[0], [9]]).tolist()
    [3.0, 7.0]
    """

    _tree_class = ExtraTreeRegressor

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = False,
        oob_score: bool | Callable[..., float] = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: ArrayLike | None = None,
        quantiles: bool = False,
    ) -> None:
        self._store(locals())
