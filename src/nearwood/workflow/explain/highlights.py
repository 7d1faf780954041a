"""What the report shows beyond the scores: curves, a small tree, and the worst mistakes."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwood.workflow.dataset import Dataset, Feature
from nearwood.workflow.explain.naming import places_by_name
from nearwood.workflow.explain.rehearsal import Rehearsal, affordable_rows, fit_understudy
from nearwood.workflow.explain.shuffling import Probe, pooled
from nearwood.workflow.explain.terms import readable_analyzer
from nearwood.workflow.families import Candidate
from nearwood.workflow.findings import Findings
from nearwood.workflow.pipeline import Pipeline

TREE_DEPTH = 3
_MOST_CURVES, _MOST_POINTS, _MOST_LEVELS = 6, 15, 7
_CURVE_CELLS, _FEWEST_CURVE_ROWS, _MOST_CURVE_ROWS = 6000, 30, 100  # At each point.
_MOST_MISTAKES = 10
_PRUNING = 3  # As `families.tree` counts it.


class Curve(NamedTuple):
    """The mean answer when a feature is set to each of some values (its partial dependence)."""

    feature: Feature
    values: NDArray[np.float64]
    means: NDArray[np.float64]  # (values, classes), or (values, 1) for a number.


class SmallTree(NamedTuple):
    """A tree's nodes, what each of its columns is, and whether it is the saved model."""

    nodes: Any
    features: list[Feature]
    is_saved: bool


class Mistake(NamedTuple):
    """A held-out row, the answer for it, and the probability of that answer or its error."""

    row: Dataset
    said: Any
    size: float


def curves(rehearsal: Rehearsal) -> list[Curve]:
    """One for each leading column that holds numbers, dates or categories."""
    probe, leaders = rehearsal.probes[0], rehearsal.importances.leaders(_MOST_CURVES)
    X = np.vstack([each.data.X for each in rehearsal.probes])
    places = places_by_name([feature.column for feature in probe.data.features])
    found = []
    for columns in (places[name] for name in leaders if name in places):
        values = X[:, columns[0]]
        grid = _grid(probe.data.features[columns[0]], values)
        if len(grid) > 1:
            # Whole cells, so that a date's month and weekday go with its day.
            cells = X[(values == grid[:, None]).argmax(axis=1)][:, columns]
            found.append(_curve(probe, columns, cells))
    return found


def _grid(feature: Feature, values: NDArray[Any]) -> NDArray[Any]:
    """Values that occur: the commonest levels, or numbers spread over all but the outliers."""
    values = np.sort(values[~np.isnan(values)])
    distinct = np.unique(values)
    if feature.levels or len(distinct) <= _MOST_POINTS:
        return distinct[: _MOST_LEVELS if feature.levels else None]
    shares = np.linspace(0.02, 0.98, _MOST_POINTS)
    return np.unique(values[(shares * len(values)).astype(int)])


def _curve(probe: Probe, columns: list[int], grid: NDArray[Any]) -> Curve:
    size = int(min(max(_CURVE_CELLS / probe.cost, _FEWEST_CURVE_ROWS), _MOST_CURVE_ROWS))
    rows = np.random.default_rng(0).permutation(len(probe.data))[:size]
    batch = probe.data[np.tile(rows, len(grid))]
    batch.X[:, columns] = np.repeat(grid, len(rows), axis=0)
    predictions, shares, _ = probe.answer(batch)
    means = (predictions if shares is None else shares).reshape(len(grid), len(rows), -1).mean(1)
    return Curve(batch.features[columns[0]], grid[:, 0].astype(np.float64), means)


def small_tree(pipeline: Pipeline, findings: Findings, threads: int) -> SmallTree | None:
    """The saved tree, or one grown to be read. None if the comparison had no trees."""
    standings = {standing.family: standing for standing in findings.comparison.standings}
    model: Any = pipeline.model
    features, whole = pipeline.features, findings.assignment
    if pipeline.family != "tree":
        grown = standings.get("tree") or standings.get("forest")
        if grown is None:
            return None
        rows = np.random.default_rng(whole.options.seed).permutation(len(whole.data))
        rows = rows[: 3 * affordable_rows(findings.compared)]
        if whole.schema.classes:  # One row of every class, so that the codes are the schema's.
            rows = np.append(rows, np.unique(whole.y, return_index=True)[1])
        sample, text = whole[np.unique(rows)], grown.candidate["text"]
        text = text and readable_analyzer(next(iter(sample.data.texts.values())))
        candidate = Candidate("tree").having(depth=TREE_DEPTH, pruning=_PRUNING, text=text)
        fitted = fit_understudy(sample, candidate, threads)
        model, features = fitted.model, fitted.features
    columns = features.with_terms(pipeline.schema.features)
    return SmallTree(model.nodes(0), columns, pipeline.family == "tree")


def worst_mistakes(findings: Findings) -> tuple[list[Mistake], int]:
    """The surest wrong classes or the largest errors, and how many held-out rows were searched."""
    if not findings.assignment.schema.classes:
        held, said = findings.comparison.held_rows, findings.comparison.chosen.predictions
        errors = np.abs(said - np.asarray(findings.compared.y)[held])
        rows = [(findings.compared, place) for place in held]
        return _largest(rows, said, errors), len(held)
    probes = findings.rehearsal.probes if findings.rehearsal else []
    if not probes:
        return [], 0
    said, shares, _ = pooled([probe.answer(probe.data) for probe in probes])
    assert shares is not None
    is_wrong = said != np.concatenate([np.asarray(probe.data.y) for probe in probes])
    rows = [(probe.data, place) for probe in probes for place in range(len(probe.data))]
    return _largest(rows, said, shares.max(axis=1) * is_wrong), len(rows)


def _largest(rows: list[Any], said: NDArray[Any], sizes: NDArray[Any]) -> list[Mistake]:
    worst = [i for i in np.argsort(-sizes, kind="stable")[:_MOST_MISTAKES] if sizes[i] > 0]
    return [Mistake(rows[i][0][np.array([rows[i][1]])], said[i], float(sizes[i])) for i in worst]
