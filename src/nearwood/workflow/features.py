"""From typed rows to the numbers that a model takes, with all that is learnt from training rows.

Trees, Gower's distance and naive Bayes take categories and missing cells as they are. The other
models need columns on one scale, in which model column k is

    (value - centres[k]) / scales[k],  or 0 where the value is missing,

and the value is column `sources[k]` of the dataset, or a 0/1 test of it that `levels[k]` names.
The tf-idf weights of each text's terms follow these columns.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.matrices import Dense, Matrix, SparseRows
from nearwood.algorithms.records import Record, require, require_indices, require_shape
from nearwood.runtime.threads import blocks
from nearwood.workflow.dataset import Dataset, Feature
from nearwood.workflow.text import Analyzer, Tokens, Vocabulary, tokenise

AS_IT_IS, IS_MISSING = -1, -2  # In `levels`; any other value tests for that category code.
FURTHEST = 1e6  # Scaled values are clipped here, so that their squares stay finite in float32.
_BLOCK_CELLS = 1 << 18

#: How terms join the other columns: in one dense matrix, in one sparse matrix, or not at all.
Layout: TypeAlias = Literal["dense", "sparse", "apart"]
#: Texts that are already tokenised, by column and analyzer.
TokenStore: TypeAlias = dict[tuple[str, Analyzer], Tokens]


class Inputs(NamedTuple):
    """What a model is given. `words` is only for the layout "apart", beside other columns."""

    X: Matrix
    words: SparseRows | None = None


@dataclass(frozen=True, eq=False)
class Scaling(Record):
    """One entry a model column, as in the module's formula."""

    sources: NDArray[np.int32]
    levels: NDArray[np.int32]
    centres: NDArray[np.float64]
    scales: NDArray[np.float64]

    def apply(self, X: Dense) -> NDArray[np.float32]:
        """The scaled columns of a dataset's X."""
        scaled = np.empty((len(X), len(self.sources)), np.float32)
        is_level, is_gap = self.levels >= 0, self.levels == IS_MISSING
        for start, stop in blocks(len(X), 1 + _BLOCK_CELLS // max(len(self.sources), 1)):
            values = X[start:stop].take(self.sources, axis=1).astype(np.float64, copy=False)
            if is_level.any() or is_gap.any():
                np.copyto(values, values == self.levels, where=is_level)
                np.copyto(values, np.isnan(values), where=is_gap)
            with np.errstate(over="ignore"):
                values -= self.centres
                values /= self.scales
            values[np.isnan(values)] = 0
            np.clip(values, -FURTHEST, FURTHEST, out=scaled[start:stop])
        return scaled

    def check(self) -> None:
        for array in (self.sources, self.levels, self.centres, self.scales):
            require_shape("a scaling", array, self.sources.size)
        sound = np.isfinite(self.centres) & np.isfinite(self.scales) & (self.scales > 0)
        require(sound.all(), "a scaling is out of range")


@dataclass(frozen=True, eq=False)
class Features(Record):
    """A fitted preparation. With no `scaling`, the dataset's columns pass as they are."""

    scaling: Scaling | None
    vocabularies: dict[str, Vocabulary]
    layout: Layout

    def transform(self, data: Dataset, tokens: TokenStore | None = None) -> Inputs:
        """The model's input for some rows, whose texts may already be tokenised."""
        X = data.X if self.scaling is None else self.scaling.apply(data.X)
        terms = []
        for column, vocabulary in self.vocabularies.items():
            key = column, vocabulary.analyzer
            terms.append(
                vocabulary.tfidf(tokens[key] if tokens else tokenise(data.texts[column], key[1]))
            )
        if not terms:
            return Inputs(X)
        if self.layout == "dense":
            joined: Any = np.hstack([X, *(part.to_dense() for part in terms)], dtype=X.dtype)
            return Inputs(joined)
        if X.shape[1] == 0:
            return Inputs(_side_by_side(terms))
        if self.layout == "apart":
            return Inputs(X, _side_by_side(terms))
        return Inputs(_side_by_side([_as_sparse(X), *terms]))

    def with_terms(self, features: Sequence[Feature]) -> list[Feature]:
        """A dataset's features and then one for each term, as a tree takes them."""
        terms = [
            Feature(f'{column} has "{term}"', column, "text")
            for column, vocabulary in self.vocabularies.items()
            for term in vocabulary.terms
        ]
        return [*features, *terms]

    def check_against(self, features: Sequence[Feature], texts: Sequence[str]) -> None:
        """Require that a dataset with these features and texts can be transformed."""
        require(set(self.vocabularies) <= set(texts), "a vocabulary has no column")
        if self.scaling is not None:
            require_indices("a scaling", self.scaling.sources, len(features))
            n_levels = np.array([len(feature.levels) for feature in features], int)
            levels = self.scaling.levels
            known = (levels >= IS_MISSING) & (levels < n_levels[self.scaling.sources])
            require(known.all(), "a scaling tests for an unknown category")


def _as_sparse(X: Dense) -> SparseRows:
    rows, columns = np.nonzero(X)
    starts = rows.searchsorted(np.arange(len(X) + 1)).astype(np.int64)
    values = X[rows, columns].astype(np.float64)
    return SparseRows(values, columns.astype(np.int32), starts, X.shape[1])


def _side_by_side(parts: list[SparseRows]) -> SparseRows:
    if len(parts) == 1:
        return parts[0]
    starts: Any = sum(part.starts for part in parts)
    values, columns = np.empty(starts[-1]), np.empty(starts[-1], np.int32)
    free, width = starts[:-1].copy(), 0
    for part in parts:
        lengths = np.diff(part.starts)
        places = np.repeat(free - part.starts[:-1], lengths) + np.arange(len(part.values))
        values[places], columns[places] = part.values, part.columns + width
        free, width = free + lengths, width + part.n_columns
    return SparseRows(values, columns, starts, width)
