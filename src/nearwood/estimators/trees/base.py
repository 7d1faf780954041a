"""What trees and forests share: parameters to settings, targets to codes, and predictions back."""

from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse
from sklearn.base import MultiOutputMixin
from sklearn.utils.validation import check_is_fitted

from nearwood.algorithms import trees
from nearwood.algorithms.labels import class_weights
from nearwood.algorithms.matrices import Matrix
from nearwood.errors import InputError, ParameterError
from nearwood.estimators.base import Estimator
from nearwood.estimators.parameters import (
    ARRAY,
    DICT,
    NONE,
    SEED,
    Rule,
    draw_seed,
    instance_of,
    one_of,
    real,
    share,
    whole,
)
from nearwood.estimators.scoring import Classifier, Regressor
from nearwood.estimators.trees.exact_cells import merged_columns
from nearwood.estimators.trees.fine_splits import Cuts, FineForest, cuts_between, rank
from nearwood.estimators.validation import (
    check_features,
    check_label_columns,
    check_targets,
    check_weights,
    fitted_levels,
)
from nearwood.precision import blurred_columns
from nearwood.runtime.threads import thread_count

GROWTH_RULES: dict[str, Rule] = {
    "splitter": one_of("best", "random"),
    "max_depth": NONE | whole(1),
    "min_samples_split": whole(2) | share(),
    "min_samples_leaf": whole(1) | share(ends="()"),
    "min_weight_fraction_leaf": real(0, 0.5, "[]"),
    "max_features": NONE | one_of("sqrt", "log2") | whole(1) | share(),
    "max_leaf_nodes": NONE | whole(2),
    "min_impurity_decrease": real(0),
    "ccp_alpha": real(0),
    "monotonic_cst": NONE | ARRAY,
    "random_state": SEED,
}
CLASS_RULES: dict[str, Rule] = {
    "criterion": one_of("gini", "entropy", "log_loss"),
    "class_weight": NONE | one_of("balanced") | DICT | instance_of(list, "a list of dicts"),
}
VALUE_RULES = {"criterion": one_of("squared_error", "absolute_error", "poisson", "friedman_mse")}

_SYNONYMS = {"log_loss": "entropy", "friedman_mse": "squared_error"}
_SAME_IN_SETTINGS = [
    name for name in GROWTH_RULES if name not in ("splitter", "monotonic_cst", "random_state")
]


class TreeModel(MultiOutputMixin, Estimator):
    """Base of every tree and forest. The fitted record is a `trees.Forest`.

    Rows reach it through `_route`, which knows of any splits finer than float64.
    """

    def _settings(self, **others: Any) -> trees.Settings:
        directions = self.monotonic_cst
        return trees.Settings(
            criterion=str(_SYNONYMS.get(self.criterion, self.criterion)),
            monotonic=None if directions is None else tuple(np.ravel(directions).tolist()),
            seed=draw_seed(self.random_state),
            **{name: getattr(self, name) for name in _SAME_IN_SETTINGS},
            **others,
        )

    def _check_training_set(self, X: Any, y: Any, weights: Any) -> tuple[Matrix, NDArray, Any]:
        """X, the targets as the grower takes them, and each row's weight or None."""
        self._check_parameters()
        if issparse(y):
            raise ParameterError(
                "A sparse multilabel-indicator for y is not supported. Pass y.toarray()."
            )
        X = check_features(self, X, fitting=True, sparse=True, categories=True)
        y, weights = self._check_targets(y, len(X), check_weights(weights, len(X)))
        self.n_outputs_ = y.size // len(y)
        self._blurred = blurred_columns(X)  # Only the data shows what an export to float32 loses.
        return X, y, weights

    def _grow(
        self, given: Any, X: Matrix, y: NDArray, settings: trees.Settings, **options: Any
    ) -> FineForest:
        """Trees for the checked table X, at the precision of the one that was `given`."""
        has_layout = "_layout" in vars(self)
        merged = merged_columns(given, X, has_layout)
        cuts = {column: cuts_between(values) for column, values in merged.items()}
        options |= {"n_levels": fitted_levels(self), "threads": self._threads}
        forest = trees.fit(rank(given, X, cuts, has_layout), y, settings, **options)
        return FineForest.from_ranks(forest, cuts)

    def _keep_trees(self, grown: FineForest) -> None:
        self._keep(grown.forest)
        self._remainders = grown.remainders

    @property
    def _trees(self) -> FineForest:
        return FineForest(self._fitted, vars(self).get("_remainders"))

    @cached_property
    def _for_ranks(self) -> tuple[trees.Forest, Cuts]:
        return self._trees.to_ranks()

    def _route(self, given: Any, X: Matrix | None = None) -> tuple[trees.Forest, Matrix]:
        """The forest, and some rows as it takes them. X is those rows, if checked already."""
        X = check_features(self, given, sparse=True) if X is None else X
        if self.__dict__.get("_remainders") is None:
            return self._model, X
        forest, cuts = self._for_ranks
        return forest, rank(given, X, cuts, "_layout" in vars(self))

    def _check_loaded(self) -> None:
        super()._check_loaded()
        self._trees.check()

    @property
    def _threads(self) -> int:
        return thread_count(self.__dict__.get("n_jobs"))

    @property
    def feature_importances_(self) -> NDArray[np.float64]:
        """Each feature's share of the fall in impurity."""
        check_is_fitted(self)
        return self._model.importances.copy()

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.allow_nan = True
        return tags


class Classifying(Classifier):
    """The targets and predictions of a TreeModel that classifies."""

    _balances_by_weight: ClassVar[bool] = False

    def _check_targets(self, y: Any, n_rows: int, weights: Any) -> tuple[NDArray[np.int32], Any]:
        classes, codes = check_label_columns(self, y, n_rows)
        self.classes_: Any = classes if len(classes) > 1 else classes[0]
        counts = [len(labels) for labels in classes]
        self.n_classes_ = np.array(counts) if len(classes) > 1 else counts[0]
        given, columns = weights if self._balances_by_weight else None, codes.reshape(n_rows, -1).T
        for rule, labels, column in zip(
            self._class_rules(len(classes)), classes, columns, strict=True
        ):
            if rule is not None:
                factors = class_weights(rule, labels, column, given).take(column)
                weights = factors if weights is None else weights * factors
        return codes, weights

    def _class_rules(self, n_outputs: int) -> list[Any]:
        """`class_weight` for each output."""
        rule = self.class_weight
        if rule is None or isinstance(rule, str) or (n_outputs == 1 and isinstance(rule, dict)):
            return [rule] * n_outputs
        if not (isinstance(rule, list) and all(isinstance(part, dict) for part in rule)):
            raise InputError("For multi-output, class_weight should be a list of dicts, or a word.")
        if len(rule) != n_outputs:
            raise InputError(
                "The number of elements in class_weight should match number of outputs, "
                f"which is {n_outputs}."
            )
        return rule

    def _predict(self, X: ArrayLike) -> NDArray[Any]:
        forest, X = self._route(X)
        codes = forest.predict(X, self._threads)
        if codes.ndim == 1:
            return self.classes_.take(codes)
        return np.column_stack(
            [c.take(column) for c, column in zip(self.classes_, codes.T, strict=True)]
        )

    def _predict_proba(self, X: ArrayLike) -> Any:
        forest, X = self._route(X)
        shares = forest.predict_proba(X, self._threads)
        return shares if self.n_outputs_ == 1 else forest.by_output(shares)

    def predict_log_proba(self, X: ArrayLike) -> Any:
        """The logarithms of `predict_proba`."""
        shares = self._predict_proba(X)
        with np.errstate(divide="ignore"):
            return np.log(shares) if self.n_outputs_ == 1 else [np.log(part) for part in shares]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags


class Regressing(Regressor):
    """The targets and predictions of a TreeModel that predicts numbers."""

    class_weight = None  # No parameter, but scikit-learn's regressors have the attribute.

    def _check_targets(self, y: Any, n_rows: int, weights: Any) -> tuple[NDArray[np.float64], Any]:
        return check_targets(self, y, n_rows, several=True), weights

    def _predict(self, X: ArrayLike) -> NDArray[np.float64]:
        forest, X = self._route(X)
        return forest.predict(X, self._threads)
