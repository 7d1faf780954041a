"""What all estimators share: checked parameters, one fitted record, and saving."""

from abc import ABC
from functools import cache, cached_property
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from nearwood.algorithms.records import require
from nearwood.errors import ParameterError
from nearwood.estimators.parameters import Rule
from nearwood.estimators.saved import SavedEstimator

_IMMUTABLE = frozenset({type(None), bool, int, float, str})


class Estimator(BaseEstimator, ABC):
    """Base of every estimator.

    `fit` calls `_check_parameters`, passes its input through `validation`, and ends with `_keep`.
    A fitted attribute is a plain attribute, a property that reads `_fitted`, or, if it is dear to
    build, a `cached_property`, which a new fit forgets and a model file leaves out.
    """

    #: A rule for each parameter. Rules for parameters that a subclass lacks are passed over.
    _rules: ClassVar[dict[str, Rule]] = {}

    @classmethod
    @cache
    def _get_param_names(cls) -> list[str]:
        """scikit-learn would inspect the constructor anew in each clone, get and set."""
        return super()._get_param_names()

    def __sklearn_clone__(self) -> Self:
        """A constructor of ours only stores its arguments, so plain ones need no copy or check."""
        state, kind = vars(self), type(self)
        is_ours = kind.__module__.startswith("nearwood.")
        is_bare = sorted(state) == kind._get_param_names()
        if is_ours and is_bare and _IMMUTABLE.issuperset(map(type, state.values())):
            return kind(**state)
        return super().__sklearn_clone__()

    def _store(self, parameters: dict[str, Any]) -> None:
        """Keep the arguments of `__init__`, given as its `locals()`."""
        self.__dict__.update((name, value) for name, value in parameters.items() if name != "self")

    def _check_parameters(self) -> None:
        values = vars(self)
        for name, rule in self._rules.items():
            if name in values and not rule.accepts(values[name]):
                raise ParameterError(
                    f"The {name!r} parameter of {type(self).__name__} must be "
                    f"{rule.description}. Got {values[name]!r} instead."
                )

    def _keep(self, model: Any) -> None:
        """Take a newly fitted record, and forget what was built from the last one."""
        for name in self._built_on_demand():
            self.__dict__.pop(name, None)
        self._model = model

    @property
    def _fitted(self) -> Any:
        """The fitted record."""
        try:
            return self._model
        except AttributeError:
            raise NotFittedError(
                f"This {type(self).__name__} instance is not fitted yet. Call 'fit' first."
            ) from None

    def _check_loaded(self) -> None:
        """Require that the attributes in a model file agree with its record."""
        if (classes := getattr(self, "classes_", None)) is not None:
            counts = np.atleast_1d(self._model.n_classes)
            shapes = list(map(np.shape, classes if isinstance(classes, list) else [classes]))
            require(shapes == [(n,) for n in counts], "its labels do not match its classes")
        if "n_outputs_" in vars(self):
            require(self.n_outputs_ == self._model.n_outputs, "it has the wrong number of outputs")

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def to_record(self) -> SavedEstimator:
        """This estimator as `nearwood.save` writes it."""
        model, parameters = self._fitted, self.get_params(deep=False)
        left_out = {*parameters, *self._built_on_demand(), "_model", "_metadata_request"}
        attributes = {name: value for name, value in vars(self).items() if name not in left_out}
        return SavedEstimator.of(type(self), parameters, model, attributes)

    @classmethod
    @cache
    def _built_on_demand(cls) -> tuple[str, ...]:
        return tuple(n for n in dir(cls) if isinstance(getattr(cls, n, None), cached_property))
