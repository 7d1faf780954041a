"""The unit of work in a comparison: one candidate, fitted and scored on one fold."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwood.runtime.threads import check_interrupt
from nearwood.workflow.answers import Answers, prior_of
from nearwood.workflow.calibration import fit_sharpness, softmax
from nearwood.workflow.dataset import Dataset
from nearwood.workflow.families import Candidate, family_named
from nearwood.workflow.features import Inputs, TokenStore
from nearwood.workflow.fitting import among_present, make_lesson
from nearwood.workflow.folds import Folds
from nearwood.workflow.metrics import Metric, Sums, Truth
from nearwood.workflow.preparation import Preparation, fit_features

_CALIBRATION_CELLS = 10_000  # Enough margins to fit one number.


class Trial(NamedTuple):
    """Fit a candidate on one fold's training rows, or on `most_rows` of them, and score it."""

    candidate: Candidate
    fold: int
    most_rows: int | None = None


class Outcome(NamedTuple):
    """How one candidate did on one fold's held-out rows."""

    tally: Sums
    predictions: NDArray[Any]
    sharpness: float | None = None


@dataclass(frozen=True, eq=False)
class Experiment:
    """What the trials of a comparison share."""

    data: Dataset
    tokens: TokenStore
    folds: Folds
    metric: Metric
    n_classes: int
    seed: int
    # Weighing terms costs more than most fits to them, so it is done once for all candidates.
    _weighed: dict[Any, tuple[Inputs, Inputs]] = field(default_factory=dict, init=False)

    @property
    def y(self) -> NDArray[Any]:
        assert self.data.y is not None
        return self.data.y

    def truth(self, fold: int) -> Truth:
        """The right answers for a fold's held-out rows."""
        held = self.folds.held(fold)
        return Truth(self.y[held], self.folds.block_of[held], prior_of(self.y, self.n_classes))

    def training_rows(self, trial: Trial) -> NDArray[np.intp]:
        """The rows that a trial learns from."""
        rows = self.folds.training(trial.fold)
        if trial.most_rows is None or len(rows) <= trial.most_rows:
            return rows
        return np.sort(np.random.default_rng(self.seed).permutation(rows)[: trial.most_rows])

    def inputs(self, preparation: Preparation, trial: Trial) -> tuple[Inputs, Inputs]:
        """A trial's training and held-out rows, prepared as the former alone suggest."""
        key = preparation, trial.fold, trial.most_rows
        if found := self._weighed.get(key):
            return found
        training = self._part(self.training_rows(trial), preparation)
        held = self._part(self.folds.held(trial.fold), preparation)
        features = fit_features(training[0], preparation, training[1])
        found = features.transform(*training), features.transform(*held)
        if preparation.analyzer:
            self._weighed[key] = found
        return found

    def _part(self, rows: NDArray[np.intp], preparation: Preparation) -> tuple[Dataset, TokenStore]:
        wanted = [key for key in self.tokens if key[1] == preparation.analyzer]
        return self.data[rows], {key: self.tokens[key][rows] for key in wanted}


def run_trial(experiment: Experiment, trial: Trial, threads: int) -> dict[Candidate, Outcome]:
    """The outcome of each candidate that the trial's one fit serves."""
    family, metric = family_named(trial.candidate.family), experiment.metric
    truth = experiment.truth(trial.fold)
    y, present = among_present(experiment.y[experiment.training_rows(trial)], experiment.n_classes)
    if len(present) == 1:
        answers = Answers.trivial(prior_of(present, experiment.n_classes), len(truth.y))
        return {trial.candidate: Outcome(metric.tally(truth, answers), answers.predictions)}
    training, held = experiment.inputs(family.preparation(trial.candidate), trial)
    lesson, readout = make_lesson(
        trial.candidate, training, y, experiment.data.n_levels, metric, experiment.seed
    )
    outcomes = {}
    for candidate, outputs in family.variants(trial.candidate, lesson, held, threads):
        check_interrupt()
        sharpness, are_margins = None, outputs.ndim > 1 and family.gives_margins(candidate)
        if len(present) < experiment.n_classes:
            outputs = _widen(outputs, present, experiment.n_classes, are_margins)
        if are_margins:
            answers, sharpness = _calibrate(outputs, truth.y, metric)
        else:
            answers = readout.answers(outputs)
        outcomes[candidate] = Outcome(metric.tally(truth, answers), answers.predictions, sharpness)
    return outcomes


def _widen(
    outputs: NDArray[np.float64], present: NDArray[np.intp], n_classes: int, are_margins: bool
) -> NDArray[np.float64]:
    wide = np.full((len(outputs), n_classes), outputs.min() - 1 if are_margins else 0.0)
    wide[:, present] = outputs
    return wide


def _calibrate(
    margins: NDArray[np.float64], codes: NDArray[np.int32], metric: Metric
) -> tuple[Answers, float]:
    """Answers from held-out margins, and the sharpness that suits them."""

    def sharpness_of(start: int, step: int) -> float:
        rows = np.arange(start % len(codes), len(codes), step)
        rows = rows[:: 1 + len(rows) * margins.shape[1] // _CALIBRATION_CELLS]
        return fit_sharpness(margins[rows], codes[rows])

    if not metric.needs_probabilities:
        return Answers(margins.argmax(axis=1).astype(np.int32)), sharpness_of(0, 1)
    if metric.name == "auc":  # Only their order counts, which saturation would blur.
        return Answers.likeliest(softmax(margins, 1.0)), sharpness_of(0, 1)
    probabilities = np.empty_like(margins)
    for half in (0, 1):  # No row's own label may help to set its probability.
        probabilities[half::2] = softmax(margins[half::2], sharpness_of(1 - half, 2))
    return Answers.likeliest(probabilities), sharpness_of(0, 1)
