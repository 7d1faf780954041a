"""Answering for a file of any length, a batch at a time, and keeping score on the way."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearwood.errors import InputError
from nearwood.workflow.answers import Answers, prior_of
from nearwood.workflow.columns import Schema
from nearwood.workflow.columns.census import is_named_as_id
from nearwood.workflow.dataset import NEW_CLASS, Dataset
from nearwood.workflow.guesses import Guess, counted, listed
from nearwood.workflow.metrics import METRICS, Metric, Sums, Truth
from nearwood.workflow.reading import ReadOptions, Table, read_batches
from nearwood.workflow.rules import Rules
from nearwood.workflow.sheet import write_sheet

_BATCH_CELLS = 2_000_000  # Of features, or of probabilities.
_MOST_HELD = 1_000_000  # Probabilities held for a metric that cannot be added up by batches.
_MOST_GUESSES = 20
_SUMMED = {"classification": ("accuracy", "balanced_accuracy"), "regression": ("r2", "mae", "rmse")}


class Model(Protocol):
    """What answering needs of a model."""

    @property
    def schema(self) -> Schema: ...

    @property
    def metric(self) -> str: ...

    def answer(self, dataset: Dataset, threads: int) -> Answers: ...


@dataclass
class Scorecard:
    """Running scores on the rows that have a target."""

    n_classes: int
    summed: list[Metric]
    held_for: Metric | None
    n_rows: int = 0
    n_new_labels: int = 0
    _prior: NDArray[np.float64] | None = None
    _sums: dict[str, Sums] = field(default_factory=dict)
    _held: list[tuple[NDArray[Any], ...]] = field(default_factory=list)
    _n_held: int = 0

    def add(self, y: NDArray[Any], answers: Answers) -> None:
        """Count some more rows."""
        self.n_rows += len(y)
        predictions, shares, _ = answers
        if self.held_for and shares is not None and self._n_held * self.n_classes < _MOST_HELD:
            self._held.append((y, predictions, shares))
            self._n_held += len(y)
        if self.n_classes:  # Labels that are new count as one more class, never predicted.
            self.n_new_labels += int(np.sum(y == NEW_CLASS))
            y = np.where(y == NEW_CLASS, self.n_classes, y)
        if self._prior is None:
            self._prior = prior_of(y, self.n_classes and self.n_classes + 1)
        truth = Truth(y, np.zeros(len(y), np.intp), self._prior)
        for metric in self.summed:
            self._sums[metric.name] = self._sums.get(metric.name, 0) + metric.tally(truth, answers)

    def scores(self) -> dict[str, float]:
        """Each score that these rows can tell, under its label."""
        scores = {m.label: float(m.score(self._sums[m.name][0])) for m in self.summed}
        if self.held_for and self._held:
            y, predictions, probabilities = map(np.concatenate, zip(*self._held, strict=True))
            scope = f" (first {self._n_held:,} rows)" if self._n_held < self.n_rows else ""
            score = self.held_for.of(y, Answers(predictions, probabilities))
            scores[self.held_for.label + scope] = score
        return {label: score for label, score in scores.items() if not np.isnan(score)}


class Predictor:
    """Turns a source into CSV, and remembers what the user should hear about it."""

    def __init__(self, model: Model, copy: Sequence[str], threads: int) -> None:
        self.model, self.schema, self.copy, self.threads = model, model.schema, copy, threads
        self.n_rows = 0
        self.unseen: Counter[str] = Counter()
        self._guesses: list[Guess] = []
        self._n_unshown = 0
        self._copied: list[str] | None = None
        self._present: set[str] = set()
        summed = _SUMMED[self.schema.task]
        self.scorecard = Scorecard(
            len(self.schema.classes),
            [METRICS[name] for name in summed],
            None if model.metric in summed else METRICS[model.metric],
        )

    def write(self, source: Any, options: ReadOptions) -> Iterator[bytes]:
        """Consecutive pieces of the CSV, which has a row for each row of the source."""
        step = max(1, _BATCH_CELLS // max(len(self.schema.features), len(self.schema.classes), 20))
        origin = source
        for table in read_batches(source, self.schema.expecting(options)):
            origin = table.origin
            shown = table.guesses[: max(0, _MOST_GUESSES - len(self._guesses))]
            self._guesses += shown
            self._n_unshown += len(table.guesses) - len(shown)
            for start in range(0, len(table), step):
                yield self._answer(table[start : start + step])
        if not self.n_rows:
            raise InputError(f"{origin} has no rows of data. Add the rows to predict.")

    def findings(self) -> Iterator[Guess]:
        """How the file was read, and what in it was new to the model."""
        yield from self._guesses
        if self._n_unshown:
            yield Guess("rows", f"And {counted(self._n_unshown, 'more such note')}")
        used = [column.name for column in self.schema.columns if column.is_used]
        if absent := [name for name in used if name not in self._present]:
            text = f"No row has {listed(absent)}: read as missing"
            yield Guess("column", text, is_warning=True)
        if self.unseen:
            counts = [f"{name} ({counted(n, 'row')})" for name, n in self.unseen.most_common()]
            how = "that no rule names" if isinstance(self.model, Rules) else "unseen in training"
            yield Guess("cells", f"Values {how}: {listed(counts)}", is_warning=True)
        if n_new := self.scorecard.n_new_labels:
            text = f"Labels unseen in training: {counted(n_new, 'row')}, scored as wrong"
            yield Guess("cells", text, is_warning=True)

    def _answer(self, table: Table) -> bytes:
        dataset, names = self.schema.apply(table), self.schema.locate(table)
        if self._copied is None:
            self._copied = self._columns_to_copy(table, names)
            if not (table.has_header and self.schema.has_header):
                self._guesses.append(Guess("column", "Matched the columns by position"))
        self._present |= (
            {c.name for c in self.schema.columns} if table.absent == "zero" else {*names}
        )
        answers = self.model.answer(dataset, self.threads)
        if dataset.y is not None and (known := dataset.has_target).any():
            parts = (None if part is None else part[known] for part in answers[1:])
            self.scorecard.add(dataset.y[known], Answers(answers.predictions[known], *parts))
        self.unseen.update(dataset.unseen)
        empty = pl.Series([None] * len(table), dtype=pl.String)
        copied = [table.cells.get_column(n, default=empty.alias(n)) for n in self._copied]
        sheet = write_sheet(copied, answers, self.schema.classes, header=not self.n_rows)
        self.n_rows += len(table)
        return sheet

    def _columns_to_copy(self, table: Table, names: dict[str, str]) -> list[str]:
        """The ID columns that training found, any new ones, and those that the user names."""
        ids = [names[c.name] for c in self.schema.columns if c.names_rows and c.name in names]
        new = [name for name in table.names if name not in names.values() and is_named_as_id(name)]
        return list(dict.fromkeys([*ids, *new, *map(table.find, self.copy)]))
