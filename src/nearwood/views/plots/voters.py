"""A nearest-neighbour model that a picture fits for itself, to show what K does."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.neighbors import model as neighbors
from nearwood.errors import InputError
from nearwood.runtime.cores import thread_count
from nearwood.views.plots.sample import Sample
from nearwood.workflow.preparation import Preparation, fit_features


class Voters:
    """A sample's rows, prepared as `train` prepares them; or else in their own units."""

    def __init__(self, sample: Sample, scale: bool) -> None:
        if not sample.data.X.shape[1]:
            raise InputError("This picture needs columns of numbers or categories, and has none.")
        scaling = fit_features(sample.data, Preparation(scaled=True), {}).scaling
        assert scaling is not None
        self._scaling = scaling if scale else replace(scaling, scales=np.ones_like(scaling.scales))
        self.note = "Columns put on one scale" if scale else "Columns in their own units"
        self.model = neighbors.fit(
            self._scaling.apply(sample.data.X), sample.y, neighbors.Settings()
        )

    def nearest(self, sample: Sample | None, k: int) -> Any:
        """The k nearest to each row. With no sample: to each training row, but for itself."""
        X = None if sample is None else self._scaling.apply(sample.data.X)
        return self.model.kneighbors(X, k, threads=thread_count())

    def vote(self, sample: Sample | None, ks: Sequence[int]) -> NDArray[Any]:
        """The answer for each K and row."""
        return self.model.vote_each(self.nearest(sample, max(ks)), ks)
