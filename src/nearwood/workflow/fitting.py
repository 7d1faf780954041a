"""From typed rows to what one candidate is fitted to."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwood.workflow.assignment import Assignment
from nearwood.workflow.calibration import Readout
from nearwood.workflow.families import Candidate, Lesson, family_named
from nearwood.workflow.features import Features, Inputs
from nearwood.workflow.metrics import Metric
from nearwood.workflow.preparation import fit_features, tokenise_all


class Prepared(NamedTuple):
    """A lesson, with what leads from rows to it and from its model's outputs back to answers."""

    features: Features
    lesson: Lesson
    readout: Readout
    present: NDArray[np.intp]  # The classes among its rows, which it numbers from 0.


def prepare(assignment: Assignment, candidate: Candidate, sharpness: float | None) -> Prepared:
    """Fit a candidate's preparation to some rows. `sharpness` is for a model that gives margins."""
    family, data = family_named(candidate.family), assignment.data
    y, present = among_present(assignment.y, len(assignment.schema.classes))
    preparation = family.preparation(candidate)
    tokens = tokenise_all(data, preparation.analyzer) if preparation.analyzer else {}
    features = fit_features(data, preparation, tokens)
    inputs, seed = features.transform(data, tokens), assignment.options.seed
    lesson, readout = make_lesson(candidate, inputs, y, data.n_levels, assignment.metric, seed)
    if lesson.n_classes and family.gives_margins(candidate):
        readout = replace(readout, sharpness=sharpness or 1.0)
    return Prepared(features, lesson, readout, present)


def among_present(y: NDArray[Any], n_classes: int) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """Targets with only the classes that occur numbered, and those. A fold may lack a rare one."""
    present = np.flatnonzero(np.bincount(y)) if n_classes else np.empty(0, np.intp)
    return present.searchsorted(y).astype(np.int32) if len(present) < n_classes else y, present


def make_lesson(
    candidate: Candidate,
    inputs: Inputs,
    y: NDArray[Any],
    n_levels: NDArray[np.int32],
    metric: Metric,
    seed: int,
) -> tuple[Lesson, Readout]:
    """What a candidate is fitted to, and how its outputs return to the target's units."""
    if y.dtype.kind == "f":
        readout = Readout()
        if family_named(candidate.family).scales_target:
            readout = Readout(float(y.mean()), float(y.std()) or 1.0)
            y = (y - readout.centre) / readout.scale
        return Lesson(inputs, y, None, n_levels, 0, seed), readout
    counts, weights = np.bincount(y), None
    if metric.balance:
        weights = (counts**-metric.balance)[y]
        weights /= weights.mean()
    return Lesson(inputs, y, weights, n_levels, len(counts), seed), Readout()


def fit_part(lesson: Lesson, candidate: Candidate, threads: int) -> Any:
    """The job of the last fit: one of a family's `parts`."""
    return family_named(candidate.family).fit(candidate, lesson, threads)
