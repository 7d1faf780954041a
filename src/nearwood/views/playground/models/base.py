"""What the playground asks of a model: to fit a scene, answer for places, and give its reasons."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.labels import encode_labels
from nearwood.runtime.threads import thread_count
from nearwood.views.playground.marks import Mark, bar
from nearwood.views.playground.scene import Place, Scene

Rows = NDArray[np.float64]
_MOST_BARS = 3


class Control(NamedTuple):
    """A slider, or a menu if its values are words. Its name is the estimator's parameter."""

    name: str
    title: str
    values: tuple[Any, ...]
    default: Any
    help: str
    #: It is used only when the task, or another control, has one of the listed values.
    when: Mapping[str, tuple[str, ...]] = {}


class Reasons(NamedTuple):
    """Why a model answers as it does at one place."""

    sentences: Sequence[str]
    marks: Sequence[Mark] = ()
    bars: Sequence[dict[str, Any]] = ()
    votes: Sequence[int] = ()


class Unfit(Exception):
    """These points and controls give no model. The message is a hint for the user."""


class Scale(NamedTuple):
    """Takes values to mean 0 and spread 1, or leaves them as they are."""

    centre: Any = 0.0
    spread: Any = 1.0

    @classmethod
    def of(cls, values: Rows, sizes: Any) -> "Scale":
        """A spread that is nothing beside the size of the view is taken as none."""
        spread = values.std(axis=0)
        return cls(values.mean(axis=0), np.where(spread > 1e-9 * np.asarray(sizes), spread, 1.0))

    def apply(self, values: Rows) -> Rows:
        return (values - self.centre) / self.spread

    def undo(self, values: Rows) -> Rows:
        return values * self.spread + self.centre


class Model(ABC):
    """One of the library's families, fitted to a scene's points or to some of them."""

    title: ClassVar[str]
    idea: ClassVar[dict[str, str]]  #: In a sentence or two, for each task.
    controls: ClassVar[tuple[Control, ...]]
    estimators: ClassVar[dict[str, str]]  #: The public class for each task.
    measures_distance: ClassVar[bool] = False  #: If not, scaling would change nothing.

    def __init__(self, scene: Scene, chosen: dict[str, Any], rows: Any = slice(None)) -> None:
        self.scene, self.chosen, self.threads = scene, chosen, thread_count(None)
        self.remark = ""
        X, y = scene.X[rows], scene.y[rows]
        self.is_scaled = scene.scaled and self.measures_distance
        sizes = [scene.view.size(axis) for axis in range(X.shape[1])]
        self.scale = Scale.of(X, sizes) if self.is_scaled else Scale()
        if not scene.is_regression:
            self.labels, y = encode_labels(y)  # The library is given only classes that occur.
        self.fit(self.scale.apply(X), y)

    @abstractmethod
    def fit(self, X: Rows, y: NDArray[Any]) -> None:
        """Call the library, with rows that are already scaled."""

    @abstractmethod
    def answers(self, X: Rows) -> NDArray[Any]:
        """For scaled rows: a number each in regression, else (rows, classes) of shares."""

    @abstractmethod
    def reasons(self, star: Place) -> Reasons:
        """Why the answer at the star is what it is."""

    def classify(self, X: Rows) -> tuple[NDArray[Any], Rows]:
        """Each scaled row's class, and a certainty from 0 (an even vote) to 1."""
        shares = self.answers(X)
        codes, n_classes = shares.argmax(axis=1), shares.shape[1]
        largest = shares[np.arange(len(codes)), codes]
        return self.labels[codes], (n_classes * largest - 1) / (n_classes - 1)

    def predict(self, X: Rows) -> NDArray[Any]:
        """A class or a number for each row, in the scene's own units."""
        X = self.scale.apply(X)
        return self.answers(X) if self.scene.is_regression else self.classify(X)[0]

    def marks(self) -> list[Mark]:
        """What is drawn wherever the star is."""
        return []

    def parameters(self) -> dict[str, Any]:
        """The arguments with which the public estimator is this same model."""
        facts = {**self.chosen, "task": self.scene.task}
        return {
            control.name: self.chosen[control.name]
            for control in self.controls
            if all(facts[name] in allowed for name, allowed in control.when.items())
        }

    def row_at(self, star: Place) -> Rows:
        """The star, as a table of one scaled row."""
        return self.scale.apply(self.scene.features_of([star]))

    def class_bars(self, shares: Rows, out_of: int | None = None) -> list[dict[str, Any]]:
        """A bar for each of the leading classes, with its share or its count `out_of` a total."""
        bars = []
        for code in np.argsort(-shares, kind="stable")[:_MOST_BARS]:
            label, text = int(self.labels[code]), f"{shares[code] * out_of:.0f}" if out_of else ""
            bars.append(bar(self.scene.classes[label], shares[code], label, text))
        return bars
