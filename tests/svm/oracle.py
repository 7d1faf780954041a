"""Plain float64 NumPy, against which the kernel machines are checked."""

import numpy as np
from scipy.spatial.distance import cdist


def similarities(kernel, A, B, gamma, degree=3, coef0=0.0):
    A, B = A.astype(float), B.astype(float)
    if kernel == "rbf":
        return np.exp(-gamma * cdist(A, B, "sqeuclidean"))
    if kernel == "poly":
        return (gamma * A @ B.T + coef0) ** degree
    return np.tanh(gamma * A @ B.T + coef0) if kernel == "sigmoid" else A @ B.T


def table(n_rows, n_features=5, n_classes=2, seed=0, zeros=0.0):
    """Features, overlapping classes of equal size, and a noisy quantity."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_features))
    quantity = X[:, 0] + np.sin(2 * X[:, -1]) + rng.normal(0, 0.3, n_rows)
    X[:, 1:-1] *= rng.random(X[:, 1:-1].shape) >= zeros
    return X, quantity.argsort().argsort() * n_classes // n_rows, quantity


def coefficients(model, n_rows):
    """Each row's coefficient in a model with one problem."""
    beta, values = np.zeros(n_rows), model.dual_coef_
    beta[model.support_] = (values if isinstance(values, np.ndarray) else values.toarray())[0]
    return beta


def assert_optimal(model, K, y, weights=1.0, slack=3e-3):
    """The conditions that only the optimum of a two-class SVC meets."""
    signs, beta = np.where(y == model.classes_[1], 1, -1), coefficients(model, len(y))
    margins, alpha, limit = signs * (K @ beta + model.intercept_), signs * beta, model.C * weights
    assert model.fit_status_ == 0
    assert abs(beta.sum()) < 1e-7 * alpha.sum()
    assert (alpha >= 0).all() and (alpha <= limit).all()
    assert margins[alpha < limit].min() > 1 - slack
    assert margins[alpha > 0].max() < 1 + slack
