"""Naive Bayes: each class's bell curves, and how they weigh the star."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms import bayes
from nearwood.views.playground.marks import Mark, mark
from nearwood.views.playground.models.base import Control, Model, Reasons, Rows
from nearwood.views.playground.scene import Place

_BELL_HEIGHT = 0.2  # Of the view, for the tallest curve.


class Bayes(Model):
    title = "Naive Bayes"
    idea: ClassVar = {
        "classification": "Fits a bell curve to each class along each axis. At any place, it "
        "multiplies a class's two heights by its share of the points, and the largest wins.",
        "regression": "Bayes' rule chooses among classes. Switch to Classes to see it work.",
    }
    estimators: ClassVar = {"classification": "GaussianNB"}
    controls = (
        Control(
            "var_smoothing",
            "Blur",
            (1e-9, 0.001, 0.01, 0.03, 0.1, 0.3, 1, 3, 10),
            1e-9,
            "var_smoothing: widens every bell curve by this share of the larger axis's variance",
            {"task": ("classification",)},
        ),
    )

    def fit(self, X: Rows, y: NDArray[Any]) -> None:
        settings = bayes.Settings("gaussian", var_smoothing=float(self.chosen["var_smoothing"]))
        self.fitted = bayes.fit(X, y, settings, threads=1)

    def answers(self, X: Rows) -> NDArray[Any]:
        return self.fitted.probabilities(X, threads=self.threads)

    def reasons(self, star: Place) -> Reasons:
        row = self.row_at(star)
        prior, parts = self.fitted.evidence(row)
        shares = self.answers(row)[0]
        sentences = ["Share of points × both bell heights:"]
        for code in np.argsort(-shares, kind="stable")[:2]:
            heights = " × ".join(f"{height:.2g}" for height in np.exp(parts[:, code]))
            name = self.scene.classes[self.labels[code]]
            product = np.exp(prior[code] + parts[:, code].sum())
            sentences.append(f"{name}: {np.exp(prior[code]):.2f} × {heights} = {product:.2g}")
        return Reasons(
            sentences, [*self._bells(0, star), *self._bells(1, star)], self.class_bars(shares)
        )

    def _bells(self, axis: int, star: Place) -> list[Mark]:
        """The curves along one edge of the view, and a line from the star to that edge."""
        assert self.fitted.moments is not None
        view, means, variances = (
            self.scene.view,
            self.fitted.moments.means,
            self.fitted.curves.variances,
        )
        edge, rise = view.span(1 - axis)[0], _BELL_HEIGHT * view.size(1 - axis)
        spreads = np.sqrt(variances[:, axis]).clip(view.size(axis) / 500)  # Else too thin to see.
        order = slice(None, None, -1 if axis else 1)
        marks = [mark("line", np.array([star[order], (star[axis], edge)])[:, order], opacity=0.5)]
        steps = np.linspace(-4, 4, 65)
        for label, mean, spread in zip(self.labels.tolist(), means[:, axis], spreads, strict=True):
            heights = rise * spreads.min() / spread * np.exp(-(steps**2) / 2)
            curve = np.column_stack([mean + spread * steps, edge + heights])[:, order]
            marks += [mark("area", curve, label, opacity=0.35), mark("line", curve, label, 1.8)]
        return marks
