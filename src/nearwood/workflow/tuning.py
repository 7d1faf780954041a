"""Finding a family's best candidate without trying them all.

The search walks from a good start along one setting at a time, for as long as the score rises; a
family that trails must rise fast enough to catch up. On a small table each step is judged on every
fold. On a larger one it is judged on one fold, the *pilot*, and only the best one or two candidates
go on to the others.
"""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwood.runtime.budget import OutOfTime, time_limit
from nearwood.workflow.families import Candidate, Grid
from nearwood.workflow.jobs import Runner
from nearwood.workflow.metrics import Sums
from nearwood.workflow.trials import Experiment, Outcome, Trial, run_trial

_SMALL_TABLE = 2000  # Rows.
_PILOT_ROWS = 10_000  # To learn from.
_LEAST_CATCHING_UP = 0.1  # Of the gap to the best model so far, for a step to be taken.
_SURE_PILOT = 1500  # Held-out rows with which a runner-up needs no second chance.


class Result(NamedTuple):
    """How a candidate did on every fold."""

    scores: NDArray[np.float64]  # One a fold; NaN where its rows cannot tell.
    tally: Sums  # The blocks of all the folds, in order.
    outcomes: Sequence[Outcome]

    @classmethod
    def of(cls, experiment: Experiment, outcomes: Sequence[Outcome]) -> "Result":
        """Gather some folds' outcomes."""
        totals = np.array([outcome.tally.sum(axis=0) for outcome in outcomes])
        tally = np.concatenate([outcome.tally for outcome in outcomes])
        scores = experiment.metric.score(totals)
        if np.isnan(scores).all():  # Such as R2 where each fold has one value.
            scores[:] = experiment.metric.score(totals.sum(axis=0))
        return cls(scores, tally, outcomes)

    @property
    def score(self) -> float:
        """The mean over the folds."""
        known = self.scores[~np.isnan(self.scores)]
        return float(known.mean()) if len(known) else np.nan

    @property
    def spread(self) -> float:
        """The standard deviation over the folds."""
        known = self.scores[~np.isnan(self.scores)]
        return float(known.std()) if len(known) else np.nan

    def merit(self, experiment: Experiment) -> float:
        """The score, signed so that more is better, and blind to rounding in its sum."""
        return (
            -np.inf
            if np.isnan(self.score)
            else float(f"{experiment.metric.sign * self.score:.12g}")
        )


def pilot_fold(experiment: Experiment) -> int | None:
    """The fold on which candidates are screened; None if all of them are used.

    It is the last, which in time order has the most to learn from.
    """
    last = len(experiment.folds) - 1
    has_rows = len(experiment.folds.held(last)) * len(experiment.folds) > _SMALL_TABLE
    return last if last and has_rows else None


class Search:
    """One family's search, which remembers each trial that it has run."""

    def __init__(self, experiment: Experiment, runner: Runner, to_beat: float = -np.inf) -> None:
        self._experiment, self._runner, self._to_beat = experiment, runner, to_beat
        self._folds = [(fold, None) for fold in range(len(experiment.folds))]
        self._screen: Sequence[tuple[int, int | None]] = self._folds
        if (pilot := pilot_fold(experiment)) is not None:
            is_large = len(experiment.folds.training(pilot)) > _PILOT_ROWS
            self._screen = [(pilot, _PILOT_ROWS if is_large else None)]
        self._done: dict[Trial, dict[Candidate, Outcome]] = {}
        self._merits: dict[Candidate, float] = {}
        self.n_tried = 0
        self.was_cut_short = False

    @property
    def to_beat(self) -> float:
        """The best merit that this search, or an earlier family's, found while screening."""
        return max(self._to_beat, *self._merits.values())

    def run(self, grids: Sequence[Grid], deadline: float) -> dict[Candidate, Result]:
        """The candidates that went through every fold. Walking stops at the deadline."""
        self._try([grid.start for grid in grids])
        self.was_cut_short = True
        with suppress(OutOfTime), time_limit(deadline):
            for grid in grids:
                self._climb(grid)
            self.was_cut_short = False
        return self.finish(self._finalists())

    def finish(self, candidates: Sequence[Candidate]) -> dict[Candidate, Result]:
        """The results on every fold of these candidates, and of those that share their fits."""
        self._run_trials(candidates, self._folds)
        results: dict[Candidate, Result] = {}
        for candidate in candidates:
            results |= self._results(candidate, self._folds)
        return results

    def _climb(self, grid: Grid) -> None:
        best = grid.start
        for name, values in grid.axes:
            place = values.index(best[name])
            for onward in (values[place + 1 :], values[:place][::-1]):
                for value in onward:
                    if not self._is_worth_a_step(best, step := best.having(**{name: value})):
                        break
                    best = step
                if best[name] != values[place]:
                    break

    def _is_worth_a_step(self, here: Candidate, there: Candidate) -> bool:
        self._try([there])
        gap = max(self._to_beat - self._merits[here], 0)
        return self._merits[there] - self._merits[here] > _LEAST_CATCHING_UP * gap

    def _try(self, candidates: Sequence[Candidate]) -> None:
        untried = [candidate for candidate in candidates if candidate not in self._merits]
        self._run_trials(untried, self._screen)
        for candidate in untried:
            results = self._results(candidate, self._screen).values()
            self._merits[candidate] = max(result.merit(self._experiment) for result in results)
            self.n_tried += len(results)

    def _finalists(self) -> list[Candidate]:
        if self._screen is self._folds:
            return list(self._merits)
        n_held = len(self._experiment.folds.held(self._screen[0][0]))
        ranked = sorted(self._merits, key=self._merits.__getitem__, reverse=True)
        return ranked[: 1 if n_held >= _SURE_PILOT or self.was_cut_short else 2]

    def _run_trials(self, candidates: Sequence[Candidate], folds: Sequence[Any]) -> None:
        trials = [Trial(candidate, *fold) for candidate in candidates for fold in folds]
        if trials := [trial for trial in trials if trial not in self._done]:
            outcomes = self._runner.map(run_trial, self._experiment, trials)
            self._done.update(zip(trials, outcomes, strict=True))

    def _results(self, candidate: Candidate, folds: Sequence[Any]) -> dict[Candidate, Result]:
        by_fold = [self._done[Trial(candidate, *fold)] for fold in folds]
        return {
            variant: Result.of(self._experiment, [outcomes[variant] for outcomes in by_fold])
            for variant in by_fold[0]
            if all(variant in outcomes for outcomes in by_fold)
        }
