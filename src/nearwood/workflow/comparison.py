"""Comparing the families on the same folds, and choosing the model to save."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from nearwood.runtime.budget import OutOfTime, clock, time_limit
from nearwood.workflow.answers import Answers, prior_of
from nearwood.workflow.estimate import Estimate, Resampling
from nearwood.workflow.families import Candidate, Problem, family_named
from nearwood.workflow.folds import Folds
from nearwood.workflow.jobs import Runner
from nearwood.workflow.metrics import Metric
from nearwood.workflow.trials import Experiment, Outcome
from nearwood.workflow.tuning import Result, Search, pilot_fold

#: Where models tie, this one is saved: it depends least on its tuning having been lucky.
STEADIEST = "forest"
_TEXT_PHRASES = {"words": "words", "characters": "character n-grams"}


@dataclass(frozen=True, eq=False)
class Standing:
    """A family's best candidate.

    Attributes
    ----------
    result : its scores on the comparison's folds.
    predictions : for each of `Comparison.held_rows`, what it said while that row was held out.
    n_tried : how many candidates the family tried.
    ties : whether it is the leader, or too close to the leader to call.
    plain : its scores on plain shuffled folds, where the comparison's keep copies together.
    """

    candidate: Candidate
    result: Result
    predictions: NDArray[Any]
    n_tried: int
    ties: bool = False
    plain: Result | None = None

    @property
    def family(self) -> str:
        return self.candidate.family

    @property
    def label(self) -> str:
        return family_named(self.family).label

    @property
    def description(self) -> str:
        """Its settings in words."""
        phrases = family_named(self.family).describe(self.candidate)
        text = self.candidate["text"]
        return ", ".join([*phrases, _TEXT_PHRASES[text]] if text else phrases)

    @property
    def sharpness(self) -> float | None:
        """For a model that gives margins, the sharpness that suited the folds."""
        found = sorted(o.sharpness for o in self.result.outcomes if o.sharpness is not None)
        return found[len(found) // 2] if found else None


@dataclass(frozen=True, eq=False)
class Comparison:
    """The outcome of a comparison.

    Attributes
    ----------
    standings : one a family, the leader first.
    baseline : the scores of always giving the commonest class, or the mean.
    expected : the score to expect on new rows; None if the rows are too few to tell.
    held_rows : the compared rows in the order in which they were held out.
    stopped_by : what ended the search early, if anything did.
    """

    metric: Metric
    folds: Folds
    standings: tuple[Standing, ...]
    baseline: Result
    expected: Estimate | None
    held_rows: NDArray[np.intp]
    stopped_by: Literal["time", "interrupt"] | None

    @property
    def chosen(self) -> Standing:
        """The leader; or the steadiest family, if that ties with it."""
        steadiest = (s for s in self.standings if s.ties and s.family == STEADIEST)
        return next(steadiest, self.standings[0])

    @property
    def score(self) -> float:
        """The best mean over the folds, with copies of rows left where they fall."""
        scores = [(standing.plain or standing.result).score for standing in self.standings]
        return max(scores, key=lambda score: self.metric.sign * score)

    @property
    def error_left(self) -> float:
        """The leader's distance from a perfect score, as a share of the baseline's."""
        perfect = float(self.metric.sign > 0)
        leader, trivial = self.standings[0].result.score, self.baseline.score
        return abs(perfect - leader) / (abs(perfect - trivial) or 1)

    @property
    def beats_baseline(self) -> bool:
        """Whether the whole interval of the estimate is better than the baseline."""
        ends = () if self.expected is None else self.expected[1:]
        gains = [self.metric.sign * (end - self.baseline.score) for end in ends]
        return min(gains, default=0) > 0


def compare(
    experiment: Experiment,
    problem: Problem,
    families: Sequence[str],
    runner: Runner,
    deadline: float,
    on_family: Callable[[str], None],
) -> Comparison:
    """Tune each family in turn, until the deadline or Ctrl-C; but the first, come what may."""
    standings: list[Standing] = []
    rivals: list[Result] = []
    stopped_by: Any = None
    to_beat = -np.inf
    try:
        for place, name in enumerate(families):
            on_family(name)
            search = Search(experiment, runner, to_beat)
            # Half of a fair share is for the walk, and half for the other folds.
            walk_until = clock() + (deadline - clock()) / (min(len(families) - place, 2) * 2)
            with time_limit(deadline if standings else np.inf):
                results = search.run(family_named(name).grids(problem), walk_until)
            standings.append(_best_of(experiment, results, search.n_tried))
            rivals += results.values()
            to_beat = search.to_beat
            stopped_by = "time" if search.was_cut_short else stopped_by
    except OutOfTime:
        stopped_by = "time"
    except KeyboardInterrupt:
        if not standings:
            raise
        stopped_by = "interrupt"
    return _judge(experiment, standings, rivals, stopped_by)


def with_plain_scores(
    comparison: Comparison, plain: Experiment, runner: Runner, deadline: float
) -> Comparison:
    """Add each family's score on other folds, as far as time allows."""
    standings = list(comparison.standings)
    with suppress(OutOfTime), time_limit(deadline):
        for place, standing in enumerate(standings):
            results = Search(plain, runner).finish([standing.candidate])
            standings[place] = replace(standing, plain=results.get(standing.candidate))
    return replace(comparison, standings=tuple(standings))


def _best_of(experiment: Experiment, results: dict[Candidate, Result], n_tried: int) -> Standing:
    best = max(results, key=lambda candidate: results[candidate].merit(experiment))
    predictions = np.concatenate([outcome.predictions for outcome in results[best].outcomes])
    return Standing(best, results[best], predictions, n_tried)


def _judge(
    experiment: Experiment, standings: list[Standing], rivals: list[Result], stopped_by: Any
) -> Comparison:
    metric, folds = experiment.metric, experiment.folds
    standings = sorted(standings, key=lambda standing: -standing.result.merit(experiment))
    leader = standings[0].result
    resampling = Resampling(metric, len(leader.tally), experiment.seed)
    fold_of_block = np.repeat(range(len(folds)), [len(o.tally) for o in leader.outcomes])
    fresh = fold_of_block != pilot_fold(experiment)
    expected = resampling.corrected([rival.tally for rival in rivals], fresh)
    held_rows = np.concatenate([folds.held(fold) for fold in range(len(folds))])
    expected = expected and expected.tempered(metric, leader.score, len(held_rows))
    baseline = _baseline(experiment)
    comparison = Comparison(metric, folds, (), baseline, expected, held_rows, stopped_by)
    # A lead that may be nothing but luck is no reason to set aside a model as good as the baseline.
    bars = [leader] if comparison.beats_baseline else [leader, baseline]
    for place, standing in enumerate(standings):
        ties = any(resampling.ties(standing.result.tally, bar.tally) for bar in bars)
        standings[place] = replace(standing, ties=ties)
    return replace(comparison, standings=tuple(standings))


def _baseline(experiment: Experiment) -> Result:
    outcomes = []
    for fold in range(len(experiment.folds)):
        truth, y = experiment.truth(fold), experiment.y[experiment.folds.training(fold)]
        prior = prior_of(y, experiment.n_classes)
        if experiment.n_classes and experiment.folds.kind != "time":
            prior = truth.prior  # Of even classes, a fold's commonest is its held rows' rarest.
        elif experiment.metric.name == "mae":
            prior = np.array([np.median(y)])
        answers = Answers.trivial(prior, len(truth.y))
        outcomes.append(Outcome(experiment.metric.tally(truth, answers), answers.predictions))
    return Result.of(experiment, outcomes)
