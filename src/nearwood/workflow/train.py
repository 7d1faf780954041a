"""The whole job: compare the families, check the result, and fit the winner to every row."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.records import Record
from nearwood.errors import InputError
from nearwood.runtime.budget import OutOfTime, clock, time_limit
from nearwood.runtime.threads import single_threaded_blas, thread_count
from nearwood.workflow.assignment import DEFAULT_SECONDS, Assignment, TrainOptions, assign
from nearwood.workflow.calibration import Readout, fit_interval
from nearwood.workflow.columns import ColumnOptions
from nearwood.workflow.comparison import Comparison, Standing, compare, with_plain_scores
from nearwood.workflow.design import design, sample_to_compare
from nearwood.workflow.explain.kept_rows import kept_lines
from nearwood.workflow.explain.rehearsal import Rehearsal, rehearse
from nearwood.workflow.families import family_named
from nearwood.workflow.features import Features
from nearwood.workflow.findings import Findings, Suspicion
from nearwood.workflow.jobs import LocalRunner, Runner, fit_part, make_lesson
from nearwood.workflow.leaks import find_leaks
from nearwood.workflow.pipeline import Pipeline
from nearwood.workflow.preparation import fit_features, tokenise_all
from nearwood.workflow.reading import ReadOptions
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


def train(
    source: Any,
    target: str | int | None = None,
    *,
    task: str | None = None,
    drop: Sequence[str | int] = (),
    keep: Sequence[str | int] = (),
    kinds: Mapping[str, str] | None = None,
    models: str | Sequence[str] = (),
    metric: str | None = None,
    time: float = DEFAULT_SECONDS,
    group: str | int | None = None,
    time_order: str | int | bool = False,
    seed: int = 0,
    n_jobs: int | None = None,
    runner: Runner | None = None,
    **reading: Any,
) -> Pipeline:
    """Compare the five model families on a table, and return the best, fitted to every row.

    Parameters
    ----------
    source : path, or pandas or polars frame
        A table in any format that `nearwood train` reads, or a folder of images.
    target : str or int
        The column to predict, by name or by number from 1.
    task : {"classification", "regression"}, optional
        Guessed from the target.
    drop, keep : list of columns
        Columns to leave out, and columns to use although they look like IDs.
    kinds : dict, optional
        A kind for some columns: "number", "category", "yes/no", "date", "text" or "id".
    models : list of {"bayes", "tree", "forest", "neighbors", "svm"}
        The families to try; all by default.
    metric : str, optional
        "accuracy", "balanced_accuracy", "f1", "auc" or "log_loss"; "r2", "mae" or "rmse".
    time : float
        The budget in seconds. Where it is enough, `seed` fixes the result.
    group : column, optional
        Rows with the same value here are held out together.
    time_order : column or True, optional
        Score on later rows only, by this column or by the order of the rows.
    seed : int
    n_jobs : int, optional
        Threads to use; all by default.
    runner : Runner, optional
        Where the fits run; on this process's threads by default.
    **reading
        The command's options for reading a file, such as `encoding` or `missing`.

    Returns
    -------
    Pipeline
        Has `predict`, and the scores in `summary`. Its warnings are also issued as UserWarning.

    Examples
    --------
    >>> import nearwood
    >>> model = nearwood.train(nearwood.datasets.IRIS_PATH, target="species", models="bayes")
    >>> model.summary["best"], model.summary["expected"] > 0.9
    ('bayes', True)
    >>> model.predict(nearwood.datasets.IRIS_PATH)[[0, 149]].tolist()
    ['Setosa', 'Virginica']
    """
    about_cells = {
        name: reading.pop(name) for name in ("match_case", "image_size") if name in reading
    }
    columns = ColumnOptions(task, _several(drop), _several(keep), kinds or {}, **about_cells)
    options = TrainOptions(_several(models), metric, seed, time, group, time_order or False)
    runner = runner or LocalRunner(thread_count(n_jobs))
    assignment = assign(source, target, _read_options(reading), columns, options)
    pipeline = carry_out(assignment, runner).pipeline
    for warning in pipeline.summary["warnings"]:
        warnings.warn(warning, stacklevel=2)
    return pipeline


def _several(values: Any) -> tuple[Any, ...]:
    if values is None:
        return ()
    return tuple(values) if np.iterable(values) and not isinstance(values, str) else (values,)


def _read_options(given: dict[str, Any]) -> ReadOptions:
    known = {field.name for field in fields(ReadOptions)} - {"names", "usual_header"}
    if unknown := sorted(given.keys() - known):
        raise TypeError(f"train() got an unexpected keyword argument {unknown[0]!r}")
    codes = {key: tuple(map(str, _several(given.get(key)))) for key in ("missing", "not_missing")}
    given |= codes
    return ReadOptions(**given)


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
        data, candidate = assignment.data, standing.candidate
        family = family_named(candidate.family)
        preparation = family.preparation(candidate)
        tokens = tokenise_all(data, preparation.analyzer) if preparation.analyzer else {}
        features = fit_features(data, preparation, tokens)
        lesson, readout = make_lesson(
            candidate,
            features.transform(data, tokens),
            assignment.y,
            data.n_levels,
            assignment.metric,
            assignment.options.seed,
        )
        del tokens
        if family.gives_margins(candidate) and lesson.n_classes:
            readout = replace(readout, sharpness=standing.sharpness or 1.0)
        parts = family.parts(candidate, self.runner.n_machines)
        model = family.join(self.runner.map(fit_part, lesson, parts))
        return _Fitted(features, model, readout, data.lines)
