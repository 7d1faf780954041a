"""An estimator as a record: its class's public name, its parameters and what it learnt."""

from dataclasses import dataclass
from importlib import import_module
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.records import Record, require, require_shape
from nearwood.errors import InputError

_TWISTER_WORDS = 624


@dataclass(frozen=True, eq=False)
class SavedRandomState(Record):
    """The state of a RandomState that was passed as `random_state`."""

    words: NDArray[np.uint32]
    position: int

    def check(self) -> None:
        require_shape("a random state", self.words, _TWISTER_WORDS)
        require(0 <= self.position <= _TWISTER_WORDS, "a random state is out of range")

    def restore(self) -> np.random.RandomState:
        generator = np.random.RandomState(0)
        generator.set_state(("MT19937", self.words, self.position, 0, 0.0))
        return generator


@dataclass(frozen=True, eq=False)
class SavedEstimator(Record):
    """`model` is the fitted record; `attributes` are the estimator's own, such as `classes_`."""

    name: str
    parameters: dict[str, Any]
    model: Record
    attributes: dict[str, Any]

    @classmethod
    def of(
        cls, kind: type, parameters: dict[str, Any], model: Record, attributes: dict[str, Any]
    ) -> Self:
        if _public_class(kind.__name__) is not kind:
            raise InputError(
                f"Cannot save a {kind.__name__}: a model file holds no code, so only nearwood's "
                "own classes fit in one. Use pickle for a subclass."
            )
        if isinstance(generator := parameters.get("random_state"), np.random.RandomState):
            state: Any = generator.get_state()
            parameters = parameters | {"random_state": SavedRandomState(*state[1:3])}
        return cls(kind.__name__, parameters, model, attributes)

    def restore(self) -> Any:
        """The estimator, fitted."""
        kind = _public_class(self.name)
        require(hasattr(kind, "to_record"), f"there is no estimator {self.name[:50]!r}")
        estimator = kind(**self.parameters)
        if isinstance(generator := self.parameters.get("random_state"), SavedRandomState):
            estimator.random_state = generator.restore()
        estimator._check_parameters()
        taken = {*dir(kind), *self.parameters}
        require(taken.isdisjoint(self.attributes), "an attribute has a reserved name")
        vars(estimator).update(self.attributes)
        estimator._keep(self.model)
        estimator._check_loaded()
        return estimator


def _public_class(name: str) -> Any:
    package = import_module("nearwood")
    return getattr(package, name) if name in package.__all__ else None
