"""Fitting `Features` to training rows."""

from typing import NamedTuple

import numpy as np

from nearwood.workflow.dataset import Dataset
from nearwood.workflow.features import (
    AS_IT_IS,
    IS_MISSING,
    Features,
    Layout,
    Scaling,
    TokenStore,
)
from nearwood.workflow.text import MAX_TERMS, Analyzer, fit_vocabulary, tokenise

_MOST_LEVELS = 64  # Of one category, that get a column each.
_MEASURED_ROWS = 50_000  # More would not move a mean or a spread.
_MOST_DENSE_TERMS, _FEWEST_DENSE_TERMS, _DENSE_TERM_CELLS = 400, 30, 30_000_000


class Preparation(NamedTuple):
    """What a model wants done. With no `analyzer`, texts are left out."""

    scaled: bool
    analyzer: Analyzer | None = None
    layout: Layout = "dense"


def tokenise_all(data: Dataset, analyzer: Analyzer) -> TokenStore:
    """Every text column's tokens."""
    return {(column, analyzer): tokenise(texts, analyzer) for column, texts in data.texts.items()}


def fit_features(data: Dataset, preparation: Preparation, tokens: TokenStore) -> Features:
    """Learn a preparation from training rows, whose `tokens` are at hand if it needs them."""
    scaled, analyzer, layout = preparation
    vocabularies = {}
    if analyzer is not None:
        most = MAX_TERMS
        if layout == "dense":
            most = min(_MOST_DENSE_TERMS, _DENSE_TERM_CELLS // len(data) // len(data.texts))
            most = max(most, _FEWEST_DENSE_TERMS)
        for column in data.texts:
            vocabularies[column] = fit_vocabulary(tokens[column, analyzer], most)
    # A text's weights have length 1; all the other columns together should weigh about as much.
    shrink = np.sqrt(data.X.shape[1]) if vocabularies else 1.0
    return Features(_fit_scaling(data, shrink) if scaled else None, vocabularies, layout)


def _fit_scaling(data: Dataset, shrink: float) -> Scaling:
    X = data.X[:: 1 + len(data) // _MEASURED_ROWS].astype(np.float64)
    missing = np.isnan(X)
    n_known = np.maximum(len(X) - missing.sum(axis=0), 1)
    X[missing] = 0
    units = np.maximum(np.maximum(X.max(axis=0), -X.min(axis=0)), np.finfo(float).tiny)
    X /= units  # So that no square overflows.
    means = X.sum(axis=0) / n_known
    X -= means
    X[missing] = 0
    spreads = np.sqrt(np.einsum("ij,ij->j", X, X) / n_known)
    spreads = np.where(spreads > 1e-14, spreads * units, 0)
    pixels = np.array([feature.kind == "image" for feature in data.features], bool)
    if pixels.any():  # One scale for all: a pixel that is nearly always blank must stay quiet.
        spreads[pixels] = np.sqrt(np.mean(spreads[pixels] ** 2))
    entries: list[tuple[int, int, float, float]] = []
    for j, feature in enumerate(data.features):
        if feature.levels:
            entries += [(j, code, 0, 1) for code in range(min(len(feature.levels), _MOST_LEVELS))]
        else:
            # Standardised, a rare yes would lie further out than any number.
            scale = 0.5 if feature.kind == "yes/no" else spreads[j] or max(units[j], 1)
            entries.append((j, AS_IT_IS, means[j] * units[j], scale))
        if n_known[j] < len(X):
            entries.append((j, IS_MISSING, 0, 1))
    sources, levels, centres, scales = np.array(entries, np.float64).reshape(-1, 4).T.copy()
    return Scaling(sources.astype(np.int32), levels.astype(np.int32), centres, scales * shrink)
