"""The answers to a machine's problems, put together as one `Machine`."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.matrices import Matrix
from nearwood.algorithms.svm.decisions import pair_classes
from nearwood.algorithms.svm.interior import is_linear
from nearwood.algorithms.svm.machine import Machine
from nearwood.algorithms.svm.problems import Floats, Indices
from nearwood.algorithms.svm.settings import Settings
from nearwood.algorithms.svm.space import Space
from nearwood.errors import InputError


class Part(NamedTuple):
    """The answer to one problem: its support vectors' rows, and the rest as in `Solution`."""

    rows: Indices
    coefficients: Floats
    intercept: float
    steps: int = 0
    converged: bool = True
    noise: float = 0.0
    plane: Floats | None = None


def assemble(
    X: Matrix,
    codes: NDArray[np.int32],
    classes: list[Indices],
    parts: list[Part],
    space: Space,
    settings: Settings,
) -> Machine:
    """Keep each support vector once, with its coefficient in each of its class's problems."""
    all_rows, all_values, constants, steps, converged, noise, _ = zip(*parts, strict=True)
    rows, values = np.concatenate(all_rows), np.concatenate(all_values)
    intercepts, n_classes, planes = np.array(constants), len(classes), None
    if not (np.isfinite(values).all() and np.isfinite(intercepts).all()):
        raise overflow()
    used, column = np.zeros(len(X), bool), np.empty(len(X), np.int64)
    used[rows] = True
    support = np.concatenate(classes)
    support = support[used[support]]
    column[support] = np.arange(len(support))
    coefficients = np.zeros((max(n_classes - 1, 1), len(support)))
    other: Any = 0
    if n_classes > 2:
        lengths = np.array(list(map(len, all_rows)))
        first, second = (side.repeat(lengths) for side in pair_classes(n_classes))
        other = np.where(codes[rows] == first, second - 1, first)
    coefficients[other, column[rows]] = values
    if is_linear(space):
        centre = np.zeros(X.shape[1]) if space.centre is None else space.centre
        planes = np.array([_plane(part, space.X, centre) for part in parts])
        intercepts -= (planes * centre).sum(axis=1)
    return Machine(
        task=settings.task,
        similarity=space.similarity,
        n_features=X.shape[1],
        vectors=np.zeros((len(support), 0)) if settings.kernel == "precomputed" else X[support],
        support=support.astype(np.int32),
        n_support=np.bincount(codes[support], None, n_classes).astype(np.int32),
        coefficients=coefficients,
        intercepts=intercepts,
        iterations=np.array(steps, np.int64),
        converged=all(converged),
        precise=space.dtype == np.float64
        or is_linear(space)
        or 2 * max(noise) > settings.tolerance,
        planes=planes,
    )


def decide(parts: list[Part], space: Space, rows: Indices) -> Floats:
    """The decisions of some parts on a few of the space's own rows, as rows by parts."""
    coefficients = np.zeros((len(parts), len(space.X)))
    for line, part in zip(coefficients, parts, strict=True):
        line[part.rows] = part.coefficients
    vectors = np.flatnonzero(coefficients.any(axis=0))
    K = space.matrix(space.points, rows, vectors, 1)[:, : len(vectors)]
    values = np.einsum("iv,pv->ip", K, coefficients.take(vectors, axis=1))
    return values + [part.intercept for part in parts]


def _plane(part: Part, X: Any, centre: Floats) -> Floats:
    if part.plane is not None:
        return part.plane
    return np.einsum("i,ij->j", part.coefficients, X[part.rows] - centre)


def overflow() -> InputError:
    """The error for values too large to fit."""
    return InputError(
        "The dual coefficients or intercepts are not finite, as the similarities overflow. Scale "
        "the features, as with StandardScaler."
    )
