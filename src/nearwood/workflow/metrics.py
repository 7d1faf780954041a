"""The measures by which models are compared.

Each is a function of sums over rows. A model's answers are therefore *tallied* once, by blocks
of rows, and the score of a fold or of any resampling of the blocks follows from the tallies.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nearwood.errors import InputError
from nearwood.workflow.answers import Answers, prior_of
from nearwood.workflow.dataset import Task

Sums: TypeAlias = NDArray[np.float64]  # The last axis lists a metric's sums.

_LEAST_PROBABILITY = 1e-6  # Votes can be unanimous and wrong; that should not cost infinity.


class Truth(NamedTuple):
    """The right answers for some rows, each row's block, and the whole table's `prior_of`."""

    y: NDArray[Any]
    blocks: NDArray[np.intp]
    prior: NDArray[np.float64]

    def add_up(self, *terms: Any) -> Sums:
        """(n_blocks, n_terms): the sum of each term over each block."""
        shape = self.blocks.shape
        return np.stack([np.bincount(self.blocks, np.broadcast_to(t, shape)) for t in terms], -1)

    def add_up_by_class(self, codes: NDArray[Any], terms: Any = None) -> Sums:
        """(n_blocks, n_classes): the number of rows with each code, or the sum of their terms."""
        shape = self.blocks.max() + 1, len(self.prior)
        sums = np.bincount(self.blocks * shape[1] + codes, terms, shape[0] * shape[1])
        return sums.reshape(shape).astype(np.float64)

    def scored_classes(self) -> NDArray[np.intp]:
        """Every class; but of two, only the rarer."""
        if len(self.prior) == 2:
            return np.array([self.prior[1] <= self.prior[0]], np.intp)
        return np.arange(len(self.prior))


class Metric(NamedTuple):
    """A way to score answers."""

    name: str
    label: str
    task: Task
    tally: Callable[[Truth, Answers], Sums]
    score: Callable[[Sums], Any]  # NaN where the rows cannot tell, as AUC on one class.
    sign: int = 1  # -1 where lower is better.
    needs_probabilities: bool = False
    balance: float = 0.0  # Rows are best fitted with weight 1 / (their class's share) ** balance.

    def of(self, y: NDArray[Any], answers: Answers) -> float:
        """The score of some answers. A negative class code stands for a class never predicted."""
        n_classes = 0
        if self.task == "classification":
            n_classes = 2 if answers.probabilities is None else answers.probabilities.shape[1]
            n_classes = max(n_classes, int(y.max()) + 1, int(answers.predictions.max()) + 1)
            if y.min() < 0:
                y, n_classes = np.where(y < 0, n_classes, y), n_classes + 1
                if answers.probabilities is not None:
                    widened = np.pad(answers.probabilities, ((0, 0), (0, 1)))
                    answers = answers._replace(probabilities=widened)
        truth = Truth(y, np.zeros(len(y), np.intp), prior_of(y, n_classes))
        return float(self.score(self.tally(truth, answers)[0]))


def _ratio(above: Any, below: Any) -> Any:
    return np.divide(above, below, out=np.full(np.shape(above), np.nan), where=below > 0)


def _mean_of_known(values: Sums) -> Any:
    return _ratio(np.nansum(values, axis=-1), np.sum(~np.isnan(values), axis=-1))


def _mean(sums: Sums) -> Any:
    return _ratio(sums[..., 0], sums[..., 1])


def _mean_over_classes(sums: Sums) -> Any:
    return _mean_of_known(_ratio(*np.split(sums, 2, axis=-1)))


def _tally_hits(truth: Truth, answers: Answers) -> Sums:
    return truth.add_up(answers.predictions == truth.y, 1)


def _tally_recall(truth: Truth, answers: Answers) -> Sums:
    hits = truth.add_up_by_class(truth.y, answers.predictions == truth.y)
    return np.hstack([hits, truth.add_up_by_class(truth.y)])


def _tally_f1(truth: Truth, answers: Answers) -> Sums:
    """A class's F1 is 2 * hits / (rows that are of it + rows said to be)."""
    hits, rows = np.hsplit(_tally_recall(truth, answers), 2)
    claims, classes = truth.add_up_by_class(answers.predictions), truth.scored_classes()
    return np.hstack([2 * hits[:, classes], (rows + claims)[:, classes]])


def _tally_log_loss(truth: Truth, answers: Answers) -> Sums:
    assert answers.probabilities is not None
    of_truth = answers.probabilities[np.arange(len(truth.y)), truth.y]
    return truth.add_up(-np.log(np.maximum(of_truth, _LEAST_PROBABILITY)), 1)


def _tally_auc(truth: Truth, answers: Answers) -> Sums:
    """Each class against the rest, by DeLong's placements.

    A row's placement is the share of the other side that it is rightly ordered against. AUC is
    the members' mean placement; for a resampling, add how far the others' mean placement moved.
    """
    assert answers.probabilities is not None
    sums = []
    for code in truth.scored_classes():
        scores, member = answers.probabilities[:, code], truth.y == code
        placement = np.zeros(len(scores))
        if counted := member.any() and not member.all():
            placement[member] = _share_below(scores[member], scores[~member])
            moves = 1 - _share_below(scores[~member], scores[member]) - placement[member].mean()
            placement[~member] = moves
        terms = placement * member, placement * ~member, counted & member, counted & ~member
        sums.append(truth.add_up(*terms))
    return np.stack(sums, axis=-1).reshape(len(sums[0]), -1)


def _share_below(scores: NDArray[np.float64], others: NDArray[np.float64]) -> Any:
    others = np.sort(others)
    return (others.searchsorted(scores) + others.searchsorted(scores, "right")) / (2 * len(others))


def _auc(sums: Sums) -> Any:
    placements, moves, members, others = np.split(sums, 4, axis=-1)
    return _mean_of_known(np.clip(_ratio(placements, members) + _ratio(moves, others), 0, 1))


def _tally_squares(truth: Truth, answers: Answers) -> Sums:
    centred = truth.y - truth.prior[0]
    return truth.add_up((truth.y - answers.predictions) ** 2, 1, centred, centred**2)


def _tally_distances(truth: Truth, answers: Answers) -> Sums:
    return truth.add_up(np.abs(truth.y - answers.predictions), 1)


def _r2(sums: Sums) -> Any:
    error, rows, total, squares = np.moveaxis(sums, -1, 0)
    spread = squares - total * _ratio(total, rows)
    return 1 - _ratio(error, np.where(spread > 1e-12 * squares, spread, 0))


def _root_mean(sums: Sums) -> Any:
    return np.sqrt(_mean(sums))


_CLASSES: Task = "classification"
METRICS = {
    metric.name: metric
    for metric in (
        Metric("accuracy", "accuracy", _CLASSES, _tally_hits, _mean),
        Metric(
            "balanced_accuracy",
            "balanced accuracy",
            _CLASSES,
            _tally_recall,
            _mean_over_classes,
            balance=1.0,
        ),
        Metric("f1", "F1", _CLASSES, _tally_f1, _mean_over_classes, balance=0.5),
        Metric("auc", "AUC", _CLASSES, _tally_auc, _auc, needs_probabilities=True),
        Metric("log_loss", "log loss", _CLASSES, _tally_log_loss, _mean, -1, True),
        Metric("r2", "R2", "regression", _tally_squares, _r2),
        Metric("mae", "MAE", "regression", _tally_distances, _mean, -1),
        Metric("rmse", "RMSE", "regression", _tally_squares, _root_mean, -1),
    )
}


def find_metric(name: str | None, task: Task) -> Metric:
    """The metric of this name, in any case and with any word separator; None gives the default."""
    fitting = {metric.name: metric for metric in METRICS.values() if metric.task == task}
    if name is None:
        return next(iter(fitting.values()))
    letters = "".join(filter(str.isalnum, name.lower()))
    for known, metric in fitting.items():
        if letters == known.replace("_", ""):
            return metric
    raise InputError(
        f"{name!r} is not a metric for {task}. Choose --metric from {', '.join(fitting)}, or "
        "change --task."
    )
