"""What matters most to a fitted model, on rows that the user brings."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from nearwood.algorithms.matrices import SparseRows
from nearwood.errors import InputError
from nearwood.runtime.cores import thread_count
from nearwood.workflow.dataset import Dataset
from nearwood.workflow.explain.identity import as_numbers
from nearwood.workflow.explain.importance import Importances, saved_importances
from nearwood.workflow.explain.rehearsal import measure, row_cost
from nearwood.workflow.explain.shuffling import Probe, measure_importances
from nearwood.workflow.explain.subject import Fitted, Trained, subject_of
from nearwood.workflow.metrics import METRICS, find_metric

_FEWEST_ROWS = 10
_MOST_DENSE_CELLS = 20_000_000


def importances(model: Any, data: Any = None, y: Any = None) -> Importances:
    """For a model of `train`: those it saved, or those on a labelled path, frame or Dataset.

    For an estimator: those on X and y, which should be rows that it has not seen.
    """
    subject = subject_of(model)
    if isinstance(subject, Fitted):
        return _of_estimator(subject, data, y)
    subject.refuse(y=y)
    if data is None:
        return saved_importances(model.summary)
    return _of_pipeline(subject, data if isinstance(data, Dataset) else model.schema.read(data))


def _of_pipeline(subject: Trained, data: Dataset) -> Importances:
    model = subject.model
    if data.y is None:
        raise InputError(
            f"These rows have no {model.schema.target.name!r} to score against. Name one of them "
            "with --row, or give none, to see what mattered in training."
        )
    are_training_rows = subject.are_training_rows(len(data.labelled()))
    data = data[data.y >= 0] if model.schema.classes else data.labelled()
    data = replace(data, texts={name: data.texts[name] for name in model.features.vocabularies})
    _require_enough(len(data))
    cost = row_cost(data, model.family, model.features)
    probe = Probe(partial(model.answer, threads=thread_count()), data, cost)
    found = measure([probe], model.schema, METRICS[model.metric])
    if not are_training_rows:
        return found
    warning = (
        "These seem to be the training rows, on which a column that was merely memorised looks "
        "important. Give no rows, to see what was measured on held-out ones."
    )
    return replace(found, warning=warning)


def _of_estimator(subject: Fitted, X: Any, y: Any) -> Importances:
    if X is None or y is None:
        raise InputError(
            f"A {subject.label} keeps no held-out rows. Pass X and y that it has not seen, to "
            "learn what matters; or X and row=, to explain one answer."
        )
    subject.require_answerable(X, y)
    X = X.tocsr() if hasattr(X, "tocsr") else X
    subject.model.predict(X[:1])  # It knows best what is wrong with an X.
    table, answer = subject.unnamed(X)
    targets: Any = subject.codes(y) if subject.classes else as_numbers(y)
    if len(targets) != len(table):
        raise InputError(f"X has {len(table):,} rows and y has {len(targets):,}. Give one each.")
    rows = np.flatnonzero(targets >= 0 if subject.classes else np.isfinite(targets))
    _require_enough(len(rows))
    most_rows = max(_MOST_DENSE_CELLS // table.shape[1], _FEWEST_ROWS)
    rows = np.random.default_rng(0).permutation(rows)[:most_rows]
    some = table[rows].to_dense() if isinstance(table, SparseRows) else table[rows]
    data = Dataset(some, subject.columns, {}, targets[rows], rows)
    probe = Probe(lambda batch: answer(batch.X), data, table.shape[1])
    metric = find_metric(None, "classification" if subject.classes else "regression")
    names = [feature.name for feature in subject.columns]
    return measure_importances([probe], names, metric, len(subject.classes))


def _require_enough(n_rows: int) -> None:
    if n_rows < _FEWEST_ROWS:
        raise InputError(
            f"Measuring what matters takes at least {_FEWEST_ROWS} rows with a known target, and "
            f"there are {n_rows}. Give more, or name one row to explain."
        )
