"""The saved model: how to read a file, prepare its columns, and answer for each row."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.records import Record, require
from nearwood.errors import InputError
from nearwood.runtime.cores import thread_count
from nearwood.runtime.threads import blocks
from nearwood.workflow import families
from nearwood.workflow.answers import Answers
from nearwood.workflow.calibration import Interval, Readout
from nearwood.workflow.columns import Schema
from nearwood.workflow.dataset import Dataset
from nearwood.workflow.features import Features
from nearwood.workflow.metrics import METRICS

_BATCH_ROWS = 50_000  # Bounds the memory of the prepared columns.


@dataclass(frozen=True, eq=False, repr=False)
class Pipeline(Record):
    """A model with all its preparation, as `nearwood.train` returns it.

    Its methods take a path or a pandas or polars frame, whose columns are matched by name.

    Attributes
    ----------
    schema : each column's kind, the target and its classes.
    features : the preparation of the model's columns, and where each came from.
    family : "bayes", "tree", "forest", "neighbors" or "svm".
    model : that family's fitted record.
    readout : turns the model's outputs into answers.
    interval : for regression, the range around a prediction.
    metric : the name of the metric that chose the model.
    summary : the comparison, as `nearwood train --json` prints it.
    lines : for a model that keeps training rows, the line that each stood on.
    """

    schema: Schema
    features: Features
    family: str
    model: Record
    readout: Readout
    interval: Interval | None
    metric: str
    summary: dict[str, Any]
    lines: NDArray[np.int64]

    @property
    def classes_(self) -> NDArray[Any]:
        """The labels, in the order of the columns of `predict_proba`."""
        return self.schema.labels(np.arange(len(self.schema.classes)))

    def predict(self, source: Any, *, n_jobs: int | None = None) -> NDArray[Any]:
        """Each row's label, of the type that the training table had, or its number."""
        predictions = self._ask(source, n_jobs).predictions
        return self.schema.labels(predictions) if self.schema.classes else predictions

    def predict_proba(self, source: Any, *, n_jobs: int | None = None) -> NDArray[Any]:
        """(n_rows, n_classes): the probability of each of `classes_`."""
        probabilities = self._ask(source, n_jobs).probabilities
        if probabilities is None:
            raise InputError("This model predicts a number, not a class. Use predict_interval.")
        return probabilities

    def predict_interval(self, source: Any, *, n_jobs: int | None = None) -> NDArray[Any]:
        """(n_rows, 2): a low and a high end, between which 90% of the true values fall."""
        interval = self._ask(source, n_jobs).interval
        if interval is None:
            raise InputError("This model predicts a class, not a number. Use predict_proba.")
        return interval

    def answer(self, dataset: Dataset, threads: int = 1) -> Answers:
        """Class codes with probabilities, or numbers with intervals, for rows already typed."""
        family = families.family_named(self.family)
        outputs = [
            family.outputs(self.model, self.features.transform(dataset[start:stop]), threads)
            for start, stop in blocks(len(dataset), _BATCH_ROWS)
        ]
        if not outputs:
            n_classes = len(self.schema.classes)
            outputs = [np.empty((0, n_classes) if n_classes else 0)]
        answers = self.readout.answers(np.concatenate(outputs))
        if self.interval is None:
            return answers
        return answers._replace(interval=self.interval.around(answers.predictions))

    def _ask(self, source: Any, n_jobs: int | None) -> Answers:
        return self.answer(self.schema.read(source), thread_count(n_jobs))

    def __repr__(self) -> str:
        label = families.family_named(self.family).label
        return f"<nearwood model: {label} that predicts {self.schema.target.name!r}>"

    def check(self) -> None:
        n_classes = len(self.schema.classes)
        require(self.family in families.NAMES, "its model is of an unknown family")
        family = families.family_named(self.family)
        require(family.n_classes(self.model) == n_classes, "its model does not fit its target")
        require((self.interval is None) == (n_classes > 0), "its interval is wrong")
        metric = METRICS.get(self.metric)
        require(metric and metric.task == self.schema.task, "its metric is unknown")
        require(self.lines.ndim == 1, "its lines are of the wrong shape")
        texts = [column.name for column in self.schema.columns if column.kind == "text"]
        self.features.check_against(self.schema.features, texts)
