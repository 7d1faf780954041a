"""Support vector machines, as products of matrices in float64."""

import numpy as np

from nearwood.algorithms.matrices import SparseRows
from nearwood.algorithms.svm.decisions import pair_numbers
from nearwood.algorithms.svm.linear import LinearMachine
from nearwood.algorithms.svm.machine import Machine
from nearwood.export.graph import Value, refusal

_LEAST_PROBABILITY = 1e-7


def decisions(X: Value, machine: Machine | LinearMachine) -> Value:
    """Rows by problems."""
    if isinstance(machine, LinearMachine):
        return X @ machine.coefficients.T + machine.intercepts
    if machine.similarity.kind == "precomputed":
        raise refusal("its kernel is computed outside it", "Use a kernel that has a name.")
    planes = machine.planes if len(machine.support) else np.zeros((1, machine.n_features))
    if planes is not None:
        return X @ planes.T + machine.intercepts
    vectors, problems, values = machine.entries
    X.graph.require_room(8 * len(machine.support) * (len(machine.intercepts) + machine.n_features))
    weights = np.zeros((len(machine.support), len(machine.intercepts)))
    weights[vectors, problems] = values
    return _similarities(X, machine) @ weights + machine.intercepts


def _similarities(X: Value, machine: Machine) -> Value:
    formula, stored = machine.similarity, machine.vectors
    vectors = stored.to_dense() if isinstance(stored, SparseRows) else stored.astype(np.float64)
    if formula.kind == "linear":
        return X @ vectors.T
    if formula.kind == "rbf":
        centre = vectors.mean(axis=0)  # Near the origin, the expanded square cancels little.
        X, vectors = X - centre, vectors - centre
        squares = (X * X).reduce("Sum", 1, keep=True) + (vectors * vectors).sum(axis=1)
        return ((squares + X @ (-2 * vectors.T)) * -formula.gamma).apply("Exp")
    products = X @ vectors.T * formula.gamma + formula.coef0
    return products ** float(formula.degree) if formula.kind == "poly" else products.apply("Tanh")


def margins(X: Value, machine: Machine | LinearMachine) -> Value:
    """For each class, its decision against the rest, or the worst against any one other."""
    values = decisions(X, machine)
    if isinstance(machine, Machine):
        own = values.columns(pair_numbers(machine.n_classes)) * _signs(machine.n_classes)
        return own.reduce("Min", 2)
    return values if len(machine.intercepts) > 1 else values * np.array([-1.0, 1.0])


def votes(values: Value, n_classes: int, break_ties: bool) -> Value:
    """The pairs that each class wins and, to break ties, under a third of a vote for margins."""
    own, signs = values.columns(pair_numbers(n_classes)), _signs(n_classes)
    wins = (own > 0.0).equals(signs > 0).astype().reduce("Sum", 2)
    if not break_ties:
        return wins
    total = (own * signs).reduce("Sum", 2)
    return wins + total / (3.0 * (total.apply("Abs") + 1.0))


def probabilities(values: Value, machine: Machine) -> Value:
    """The formulas of `algorithms.svm.probability`."""
    assert machine.sigmoids is not None
    n_classes, (slopes, shifts) = machine.n_classes, machine.sigmoids.T
    first = 1.0 / (1.0 + (values * slopes + shifts).apply("Clip", -50.0, 50.0).apply("Exp"))
    first = first.apply("Clip", _LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
    both = values.graph.join([first, 1.0 - first])
    if n_classes == 2:
        return both
    places, identity = np.zeros((n_classes, n_classes), np.int64), np.eye(n_classes)
    a, b = np.triu_indices(n_classes, 1)
    places[a, b], places[b, a] = np.arange(2 * len(a)).reshape(2, -1)
    wins, losses = (both.columns(table) * (1 - identity) for table in (places, places.T))
    system = 1.0 - wins * losses + identity * (wins * wins).reduce("Sum", 1, keep=True)
    return _solve_for_ones(system, n_classes).apply("Max", 1e-15).as_shares()


def _solve_for_ones(system: Value, size: int) -> Value:
    """Gauss-Jordan elimination, as ONNX has no solver. The matrix is positive definite."""
    rows = system.apply("Pad", [0, 0, 0, 0, 0, 1], 1.0)
    for step, unit in enumerate(np.eye(size)):
        column = rows.apply("Gather", [step], axis=2)
        rows = rows - (column - unit[:, None]) * (rows.columns([step]) / column.columns([step]))
    return rows.apply("Gather", size, axis=2)


def _signs(n_classes: int) -> np.ndarray:
    """For each of `pair_numbers`, 1 where the row's class is the first of the pair, else -1."""
    return np.where(np.tri(n_classes, n_classes - 1, -1, bool), -1.0, 1.0)
