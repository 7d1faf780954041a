"""The whole job: compare the families, check the result, and fit the winner to every row."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.records import Record
from nearwood.errors import InputError
from nearwood.runtime.budget import OutOfTime, clock, time_limit
from nearwood.runtime.threads import single_threaded_blas
from nearwood.workflow.assignment import Assignment
from nearwood.workflow.calibration import Readout, fit_interval
from nearwood.workflow.comparison import Comparison, Standing, compare, with_plain_scores
from nearwood.workflow.design import design, sample_to_compare
from nearwood.workflow.explain.kept_rows import kept_lines
from nearwood.workflow.explain.rehearsal import Rehearsal, rehearse
from nearwood.workflow.families import family_named
from nearwood.workflow.features import Features
from nearwood.workflow.findings import Findings, Suspicion
from nearwood.workflow.fitting import fit_part, prepare
from nearwood.workflow.jobs import Runner
from nearwood.workflow.leaks import find_leaks
from nearwood.workflow.pipeline import Pipeline
from nearwood.workflow.summary import summarise

_MOST = 0.9  # Of the time; the rest is for a fit to the compared rows, and for saving.
_COMPARING_A_SAMPLE = 0.6  # Of the time; the fit to all the rows comes after.
_NOTABLE_FLATTERY = 0.005  # Less is not worth another fit on every fold.


class Run(NamedTuple):
    """The model to save, and what was found on the way to it."""

    pipeline: Pipeline
    findings: Findings


class _Fitted(NamedTuple):
    features: Features
    model: Record
    readout: Readout
    lines: NDArray[np.int64]


def carry_out(
    assignment: Assignment, runner: Runner, on_stage: Callable[[str], None] = lambda _: None
) -> Run:
    """Do the job. `on_stage` hears a few words as each part of it begins."""
    start, sample = clock(), sample_to_compare(assignment)
    share = _MOST if sample is assignment else _COMPARING_A_SAMPLE
    trainer, seconds = _Trainer(assignment, runner, on_stage), share * assignment.seconds_left
    with single_threaded_blas():
        leaks = find_leaks(sample.data)
        comparison, n_copies = trainer.compare(sample, start + seconds / (2 if leaks else 1))
        suspicion = trainer.rescore(sample, Suspicion(leaks), comparison, start + seconds)
        fitted = trainer.refit(sample, comparison, start + _MOST * assignment.seconds_left)
        rehearsal = trainer.rehearse(sample, comparison, start + _MOST * assignment.seconds_left)
    findings = Findings(
        assignment, sample.data, comparison, suspicion, n_copies, len(fitted.lines), rehearsal
    )
    chosen, interval = comparison.chosen, None
    if not assignment.schema.classes:
        interval = fit_interval(sample.y[comparison.held_rows], chosen.predictions)
    pipeline = Pipeline(
        assignment.schema,
        fitted.features,
        chosen.family,
        fitted.model,
        fitted.readout,
        interval,
        assignment.metric.name,
        summarise(findings),
        kept_lines(fitted.model, fitted.lines),
    )
    return Run(pipeline, findings)


@dataclass
class _Trainer:
    whole: Assignment
    runner: Runner
    on_stage: Callable[[str], None]

    def compare(
        self, sample: Assignment, deadline: float, aside: str = ""
    ) -> tuple[Comparison, int]:
        """The comparison, and the number of rows that are copies."""

        def on_family(name: str) -> None:
            place = f"{sample.families.index(name) + 1} of {len(sample.families)}"
            self.on_stage(f"Tuning {family_named(name).label}{aside} ({place})")

        experiment, problem, plain, n_copies = design(sample, self.whole)
        comparison = compare(experiment, problem, sample.families, self.runner, deadline, on_family)
        if np.isnan(comparison.score):
            raise InputError(
                f"No fold has the variety of targets that {sample.metric.label} needs. Add rows, "
                "or choose another --metric or other folds."
            )
        flattery = comparison.error_left * n_copies / len(sample.data)  # Were every copy right.
        if plain and flattery >= _NOTABLE_FLATTERY and comparison.stopped_by is None:
            with suppress(KeyboardInterrupt):
                comparison = with_plain_scores(comparison, plain, self.runner, deadline)
        return comparison, n_copies

    def rescore(
        self, sample: Assignment, suspicion: Suspicion, first: Comparison, deadline: float
    ) -> Suspicion:
        """Compare again without the suspected leaks, if there are some, and other columns."""
        if not suspicion.leaks or first.stopped_by == "interrupt":
            return suspicion
        rest = sample.without(*suspicion.columns)
        if rest.data.features or rest.data.texts:
            with suppress(KeyboardInterrupt):
                without, _ = self.compare(rest, deadline, " without the suspected leak")
                return suspicion._replace(without=without)
        return suspicion

    def refit(self, sample: Assignment, comparison: Comparison, deadline: float) -> _Fitted:
        """Fit the chosen model to every row; or, if that is stopped, to the compared rows."""
        chosen = comparison.chosen
        if comparison.stopped_by != "interrupt":
            self.on_stage(f"Fitting {chosen.label} to all {len(self.whole.data):,} rows")
            deadline = np.inf if sample is self.whole else deadline
            with suppress(OutOfTime, KeyboardInterrupt), time_limit(deadline):
                return self._fit(self.whole, chosen)
        self.on_stage(f"Keeping {chosen.label}, the best so far; Ctrl-C now gives up")
        return self._fit(sample, chosen)

    def rehearse(
        self, sample: Assignment, comparison: Comparison, deadline: float
    ) -> Rehearsal | None:
        """Measure what matters to the chosen model, unless that is stopped."""
        if comparison.stopped_by != "interrupt":
            self.on_stage("Measuring what matters")
            with suppress(OutOfTime, KeyboardInterrupt), time_limit(max(deadline, clock() + 1)):
                return rehearse(sample, comparison, getattr(self.runner, "threads", 1))
        return None

    def _fit(self, assignment: Assignment, standing: Standing) -> _Fitted:
        features, lesson, readout, _ = prepare(assignment, standing.candidate, standing.sharpness)
        family = family_named(standing.family)
        parts = family.parts(standing.candidate, self.runner.n_machines)
        model = family.join(self.runner.map(fit_part, lesson, parts))
        return _Fitted(features, model, readout, assignment.data.lines)
