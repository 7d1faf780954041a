"""`nearwood.train`: its keywords as the options that the command also builds."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from nearwood.runtime.threads import thread_count
from nearwood.workflow.assignment import DEFAULT_SECONDS, TrainOptions, assign
from nearwood.workflow.columns import ColumnOptions
from nearwood.workflow.jobs import LocalRunner, Runner
from nearwood.workflow.pipeline import Pipeline
from nearwood.workflow.reading import ReadOptions
from nearwood.workflow.train import carry_out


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
