"""What the four forests share: fitting, warm starts, out-of-bag scores and their member trees."""

import warnings
from collections.abc import Iterator
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import hstack
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.validation import check_is_fitted

from nearwood.algorithms.matrices import Matrix
from nearwood.algorithms.scores import accuracy, r2
from nearwood.errors import InputError, ParameterError
from nearwood.estimators.parameters import FLAG, FUNCTION, JOBS, NONE, VERBOSE, share, whole
from nearwood.estimators.trees.base import GROWTH_RULES
from nearwood.estimators.trees.fine_splits import FineForest
from nearwood.estimators.trees.structure import paths_to
from nearwood.estimators.trees.tools import Explaining, Permuting
from nearwood.estimators.undo import undone_on_failure
from nearwood.runtime.progress import ProgressBar

FOREST_RULES = GROWTH_RULES | {
    "n_estimators": whole(1),
    "bootstrap": FLAG,
    "oob_score": FLAG | FUNCTION,
    "n_jobs": JOBS,
    "verbose": VERBOSE,
    "warm_start": FLAG,
    "max_samples": NONE | whole(1) | share(0, np.inf, "()"),
}


class Ensemble(Explaining, Permuting):
    """Base of the four forests."""

    _tree_class: ClassVar[Any]
    _out_of_bag_name: ClassVar[str]
    estimator_params = ("criterion", *(name for name in GROWTH_RULES if name != "splitter"))

    @undone_on_failure
    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: Any = None) -> Self:
        """Grow the trees on an array, a sparse matrix or a data frame."""
        before = dict(vars(self))
        table, targets, weights = self._check_training_set(X, y, sample_weight)
        if targets.shape[1:] == (1,):
            message = "A column-vector y was passed when a 1d array was expected. Use ravel()."
            warnings.warn(message, DataConversionWarning, stacklevel=3)
        kept = self._trees_to_keep(before)
        self._keep_trees(self._extend(kept, X, table, targets, weights))
        self._n_rows = len(table)
        self._use_out_of_bag(X, table, targets, weights)
        return self

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if not self.bootstrap and self.max_samples is not None:
            raise ParameterError(
                "`max_sample` cannot be set if `bootstrap=False`. Either switch to "
                "`bootstrap=True` or set `max_sample=None`."
            )
        if not self.bootstrap and self.oob_score:
            raise ParameterError("Out of bag estimation only available if bootstrap=True. Set it.")

    def _trees_to_keep(self, before: dict[str, Any]) -> FineForest | None:
        if not self.warm_start or "_model" not in before:
            return None
        if len(self) > self.n_estimators:
            raise ParameterError(
                f"n_estimators={self.n_estimators} is fewer than the {len(self)} trees that "
                "warm_start keeps. Raise it, or turn warm_start off."
            )
        if _vocabulary(before) != _vocabulary(self.__dict__):
            raise InputError(
                "warm_start needs the columns, categories and classes of the first fit, and these "
                "differ. Pass data that has them all, or turn warm_start off."
            )
        return self._trees

    def _extend(
        self, kept: FineForest | None, given: Any, X: Matrix, y: NDArray, weights: Any
    ) -> FineForest:
        numbers = range(kept.forest.n_trees if kept else 0, self.n_estimators)
        if kept and not numbers:
            message = "Warm-start fitting without increasing n_estimators does not fit new trees."
            warnings.warn(message, stacklevel=4)
            return kept
        settings = self._settings(
            n_trees=self.n_estimators,
            splitter=self.estimator.splitter,
            bootstrap=self.bootstrap,
            max_samples=self.max_samples,
            balance_each_sample=vars(self).get("class_weight") == "balanced_subsample",
        )
        on_tree = ProgressBar("Growing trees", len(numbers)).advance if self.verbose else None
        grown = self._grow(given, X, y, settings, weights=weights, numbers=numbers, on_tree=on_tree)
        return FineForest.joined([kept, grown]) if kept else grown

    def _use_out_of_bag(self, given: Any, X: Matrix, y: NDArray[Any], weights: Any) -> None:
        for name in ("oob_score_", self._out_of_bag_name):
            self.__dict__.pop(name, None)
        if not self.oob_score:
            return
        forest, X = self._route(given, X)
        if len(forest.n_classes) > 1 and set(forest.n_classes) != {2}:
            raise InputError(
                "The type of target cannot be used to compute OOB estimates: with several "
                "outputs, each must have two classes. Set oob_score=False."
            )
        means = forest.predict_out_of_bag(X, self._threads)
        scored = ~np.isnan(means[:, 0])
        if not scored.all():
            message = (
                "Some inputs do not have OOB scores, as every tree drew them. Grow more trees."
            )
            warnings.warn(message, stacklevel=4)
        score = self.oob_score if callable(self.oob_score) else accuracy if forest.n_classes else r2
        predicted = forest.decide(means[scored])
        truth = y[scored].reshape(predicted.shape)
        self.oob_score_ = score(truth, predicted) if scored.any() else np.nan
        if len(forest.n_classes) > 1:
            means = np.stack(forest.by_output(means), axis=-1)
        setattr(self, self._out_of_bag_name, means if forest.n_classes else forest.decide(means))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The class with the highest mean share, or the mean of the trees' values."""
        return self._predict(X)

    def apply(self, X: ArrayLike) -> NDArray[np.int64]:
        """The leaf that each row reaches in each tree: rows by trees."""
        forest, table = self._route(X)
        return forest.apply(table, self._threads)

    def decision_path(self, X: ArrayLike) -> tuple[Any, NDArray[np.int64]]:
        """A sparse matrix, rows by nodes, of those passed; and where each tree's nodes begin."""
        columns = enumerate(self.apply(X).T)
        paths = [paths_to(self._model.nodes(tree), leaves) for tree, leaves in columns]
        return hstack(paths, format="csr"), self._model.starts.copy()

    @property
    def estimator(self) -> Any:
        """An unfitted tree of the kind that this forest holds."""
        return self._tree_class()

    @property
    def estimator_(self) -> Any:
        """The same, once the forest is fitted."""
        check_is_fitted(self)
        return self.estimator

    @property
    def estimators_(self) -> list[Any]:
        """The trees. Their classes are positions in `classes_`. Assign a list to replace them."""
        return list(self._members)

    @estimators_.setter
    def estimators_(self, members: list[Any]) -> None:
        # Joining them to one of the present trees checks that they are of its kind.
        joined = FineForest.joined([self._trees.take(range(1)), *(tree._trees for tree in members)])
        self._keep_trees(joined.take(range(1, joined.forest.n_trees)))

    @cached_property
    def _members(self) -> list[Any]:
        return [self._member(number) for number in range(self._fitted.n_trees)]

    def _member(self, number: int) -> Any:
        forest, state = self._model, vars(self)
        parameters = {name: state[name] for name in self.estimator_params}
        tree = self._tree_class(**parameters | {"random_state": int(forest.seeds[number])})
        shared = ["n_features_in_", "n_outputs_", "n_classes_", "_blurred"]
        shared += ["_layout", "feature_names_in_"] if "_layout" in state else []
        vars(tree).update((name, state[name]) for name in shared if name in state)
        if classes := [np.arange(float(count)) for count in forest.n_classes]:
            tree.classes_ = classes if len(classes) > 1 else classes[0]
        tree.max_features_ = tree._settings().count_features(forest.n_features)
        tree._keep_trees(self._trees.take(range(number, number + 1)))
        return tree

    @property
    def estimators_samples_(self) -> list[NDArray[np.int32]]:
        """The rows that each tree drew, rising, and repeated as often as they were drawn."""
        forest = self._fitted
        if forest.bag is None:
            return [np.arange(self._n_rows, dtype=np.int32) for _ in range(forest.n_trees)]
        rows = np.arange(forest.bag.n_rows, dtype=np.int32)
        return [rows.repeat(forest.in_bag(tree)) for tree in range(forest.n_trees)]

    def __len__(self) -> int:
        return self._fitted.n_trees

    def __bool__(self) -> bool:
        return True  # Even unfitted, when there is no length to go by.

    def __getitem__(self, index: Any) -> Any:
        return self._members[index]

    def __iter__(self) -> Iterator[Any]:
        return iter(self._members)


def _vocabulary(state: dict[str, Any]) -> list[Any]:
    """What the numbers in a fitted forest's trees stand for."""
    layout, classes = state.get("_layout"), state.get("classes_", [])
    names = list(state.get("feature_names_in_", ()))
    return [layout and layout.levels, names, [np.asarray(part).tolist() for part in classes]]
