"""What trees and forests offer beyond fitting and predicting, as mixins of a TreeModel."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from nearwood.algorithms.matrices import Matrix
from nearwood.algorithms.trees import shapley
from nearwood.algorithms.trees.permutation import permutation_importances
from nearwood.algorithms.trees.quantiles import fit_errors
from nearwood.errors import InputError, ParameterError
from nearwood.estimators.parameters import SEED, draw_seed, real, whole
from nearwood.estimators.trees.base import TreeModel
from nearwood.estimators.trees.fine_splits import FineForest
from nearwood.estimators.validation import check_label_columns, check_targets


class Explaining(TreeModel):
    """SHAP values, for any tree or forest."""

    def shap_values(self, X: ArrayLike) -> NDArray[np.float64]:
        """Each feature's exact share of each answer, as the shap package's TreeExplainer gives it.

        The shape is (rows, features) for one number, else (rows, features, classes or outputs).
        Added up over features, with `expected_value_`, they give `predict_proba` or `predict`.
        """
        shares = shapley.shap_values(*self._route(X), self._threads)
        return shares[:, :, 0] if self._gives_one_number else shares

    @cached_property
    def expected_value_(self) -> Any:
        """The mean answer on the training rows, from which `shap_values` start."""
        mean = shapley.expected_value(self._fitted)
        return float(mean[0]) if self._gives_one_number else mean

    @property
    def _gives_one_number(self) -> bool:
        return not self._fitted.n_classes and self._fitted.n_outputs == 1


class Permuting(TreeModel):
    """Out-of-bag permutation importance, for a forest."""

    def oob_permutation_importance(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        groups: Sequence[Sequence[int]] | None = None,
        n_repeats: int = 3,
        random_state: Any = 0,
    ) -> NDArray[np.float64]:
        """How far the out-of-bag accuracy or R2 falls when each column is shuffled.

        X and y are the training rows, in their order. `groups` lists the positions of columns to
        shuffle as one, such as the one-hot columns of a category; there is then a fall for each.
        """
        forest, table = self._route(X)
        if not (whole(1).accepts(n_repeats) and SEED.accepts(random_state)):
            raise ParameterError("n_repeats must be an int of 1 or more, and random_state a seed.")
        is_column = whole(0, forest.n_features - 1).accepts
        listed = () if groups is None else groups
        if not all(np.iterable(g) and all(map(is_column, g)) for g in listed):
            raise ParameterError(f"groups must be lists of positions below {forest.n_features}.")
        if forest.n_classes:
            classes, targets = check_label_columns(self, y, len(table))
            known = self.classes_ if len(forest.n_classes) > 1 else [self.classes_]
            if len(classes) != len(known) or not all(map(np.array_equal, classes, known)):
                raise InputError("y has other classes than in fitting. Pass the training rows.")
        else:
            targets = check_targets(self, y, len(table), several=True)  # type: ignore[assignment]
        options = {
            "n_repeats": n_repeats,
            "seed": draw_seed(random_state),
            "threads": self._threads,
        }
        return permutation_importances(forest, table, targets, groups=groups, **options)


class Quantiles(TreeModel):
    """Quantiles and intervals, for a regression forest fitted with `quantiles=True`."""

    def predict_quantiles(self, X: ArrayLike, quantiles: ArrayLike = (0.05, 0.5, 0.95)) -> NDArray:
        """The values that these shares of targets fall below: (rows, [outputs,] quantiles)."""
        (forest, table), levels = self._route(X), np.asarray(quantiles)
        errors = vars(self).get("_errors")
        if errors is None:
            raise InputError("This forest has not measured its errors. Fit it with quantiles=True.")
        if levels.ndim > 1 or not all(map(real(0, 1, "[]").accepts, levels.ravel().tolist())):
            raise ParameterError(f"quantiles must be numbers from 0 to 1, not {quantiles!r}.")
        means = forest.predict_proba(table, self._threads)
        found = means[:, :, None] + errors.quantiles(table, levels.ravel(), self._threads)
        return found.reshape(*means.shape[: 1 + (means.shape[1] > 1)], *levels.shape)

    def predict_interval(self, X: ArrayLike, coverage: float = 0.9) -> NDArray[np.float64]:
        """The low and high ends between which this share of targets falls: (rows, [outputs,] 2)."""
        if not real(0, 1, "()").accepts(coverage):
            raise ParameterError(
                f"coverage must lie between 0 and 1, such as 0.9, not {coverage!r}."
            )
        return self.predict_quantiles(X, [(1 - coverage) / 2, (1 + coverage) / 2])

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.quantiles and not self.bootstrap:
            raise ParameterError("quantiles=True needs out-of-bag rows. Set bootstrap=True.")

    def _use_out_of_bag(self, given: Any, X: Matrix, y: NDArray[Any], weights: Any) -> None:
        self._errors = None
        if self.quantiles:
            forest, table = self._route(given, X)
            self._errors = fit_errors(forest, table, y, weights=weights, threads=self._threads)
        super()._use_out_of_bag(given, X, y, weights)

    def _keep_trees(self, grown: FineForest) -> None:
        if grown.remainders is not None or vars(self).get("_remainders") is not None:
            self._errors = None  # Their sizes were learnt on the ranks of the earlier trees.
        super()._keep_trees(grown)
