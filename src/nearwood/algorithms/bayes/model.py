"""The fitted model: a prior and up to three pieces, for numbers, categories and counts.

A "mixed" model takes a dense X whose columns are numbers or category codes, with NaN for a missing
cell, and optionally a matrix of `words` beside it. Each other kind has one piece, for all of X.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwood.algorithms.additive import Scorer, UnscorableError
from nearwood.algorithms.bayes import likelihood
from nearwood.algorithms.bayes.inputs import refuse, require_settings, split
from nearwood.algorithms.bayes.levels import LevelCounts, count_levels, levels_in
from nearwood.algorithms.bayes.numbers import Curves, Moments, measure
from nearwood.algorithms.bayes.settings import Settings
from nearwood.algorithms.bayes.shares import LogShares, Table, normalise
from nearwood.algorithms.bayes.words import WordSmoother, count_words
from nearwood.algorithms.labels import class_totals
from nearwood.algorithms.matrices import Matrix, SparseRows, kernel_ready, require_width
from nearwood.algorithms.records import Record, require, require_shape
from nearwood.errors import InputError
from nearwood.runtime.threads import run_in_blocks

_UNWEIGHTED = np.empty(0)
_CELLS_IN_A_BLOCK = 1 << 17


class Evidence(NamedTuple):
    """Why one row scores as it does: prior + the sum of `parts` = its joint log-likelihood."""

    prior: Table  #: (classes,)
    parts: Table  #: (columns of X and then of `words`, classes)


@dataclass(frozen=True, eq=False)
class NaiveBayes(Record):
    """Unsmoothed sums, and the settings that turn them into probabilities."""

    settings: Settings
    class_totals: NDArray[np.float64]
    moments: Moments | None
    levels: LevelCounts | None
    word_counts: NDArray[np.float64] | None
    #: Which columns of a mixed model's X hold categories.
    is_category: NDArray[np.bool_] | None

    def predict(self, X: Matrix, *, words: Matrix | None = None, threads: int = 1) -> NDArray[Any]:
        """The code of each row's likeliest class."""
        return self._answer(Scorer.best, X, words, threads)

    def probabilities(self, X: Matrix, *, words: Matrix | None = None, threads: int = 1) -> Table:
        """P(class | row), as (rows, classes)."""
        return self._answer(Scorer.shares, X, words, threads)

    def joint_log_likelihood(
        self, X: Matrix, *, words: Matrix | None = None, threads: int = 1
    ) -> Table:
        """log P(class, row), as (rows, classes)."""
        return self._answer(Scorer.scores, X, words, threads)

    def log_probabilities(
        self, X: Matrix, *, words: Matrix | None = None, threads: int = 1
    ) -> Table:
        """log P(class | row), which stays exact where the probability rounds to 0."""
        logs = self.joint_log_likelihood(X, words=words, threads=threads)
        step = 1 + _CELLS_IN_A_BLOCK // self.n_classes
        run_in_blocks(normalise, logs, n_rows=len(logs), block_rows=step, threads=threads)
        return logs

    def evidence(self, X: Matrix, *, words: Matrix | None = None) -> Evidence:
        """The prior and each column's part, for an X of one row. A skipped cell's part is 0."""
        if len(X) != 1:
            raise InputError(f"Evidence is for one row at a time, not {len(X)}. Pass X[i : i + 1].")
        ruled_out = self.joint_log_likelihood(X, words=words)[0] == -np.inf
        cells = self._split(X, words)
        rows = [m.ordered().to_dense()[0] if isinstance(m, SparseRows) else m[0] for m in cells]
        parts, orders = [], []
        for piece, row in zip(self.smoothed().pieces, rows, strict=True):
            parts.append(piece.logs.parts(row.astype(np.float64)))
            orders.append(piece.orders.parts(row) if piece.orders else np.zeros_like(parts[-1]))
        table, order = np.hstack(parts).T, np.hstack(orders).T
        table[(order > order[:, ~ruled_out].min(axis=1, keepdims=True)) & ruled_out] = -np.inf
        if self.is_category is not None:
            table[np.argsort(self.is_category, kind="stable")] = table[: X.shape[1]].copy()
        return Evidence(self._scored_prior, table)

    def with_settings(self, settings: Settings) -> "NaiveBayes":
        """The same sums, smoothed anew. Multinomial and complement models share their sums."""
        if _what_is_counted(settings) != _what_is_counted(self.settings):
            raise InputError("The kind of model or `binarize` has changed. Fit it from the start.")
        model = replace(self, settings=settings)
        require_settings(settings, len(self.class_totals), self._widths[2])
        return model

    def merged(self, other: "NaiveBayes") -> "NaiveBayes":
        """The model of both sets of rows, with the settings of `other`."""
        alike = len(self.class_totals) == len(other.class_totals) and self._widths == other._widths
        if not (alike and np.array_equal(self.is_category, other.is_category)):  # type: ignore[arg-type]
            raise InputError("Only models with the same classes and columns can be merged.")
        counts: list[Any] = [self.word_counts, other.word_counts]
        return replace(
            self.with_settings(other.settings),
            class_totals=self.class_totals + other.class_totals,
            moments=self.moments and other.moments and self.moments.merged(other.moments),
            levels=self.levels and other.levels and self.levels.merged(other.levels),
            word_counts=None if counts[0] is None else counts[0] + counts[1],
        )

    @property
    def n_classes(self) -> int:
        return len(self.class_totals)

    @property
    def priors(self) -> Table:
        """P(class)."""
        given = self.settings.priors
        return self.class_totals / self.class_totals.sum() if given is None else given

    @cached_property
    def log_prior(self) -> Table:
        priors = self.priors
        if np.count_nonzero(priors) == len(priors):
            return np.log(priors)
        return np.log(priors, out=np.full(len(priors), -np.inf), where=priors > 0)

    @cached_property
    def curves(self) -> Curves:
        assert self.moments
        return self.moments.curves(self.settings.var_smoothing)

    @cached_property
    def level_shares(self) -> LogShares:
        assert self.levels
        return self.levels.log_shares(float(self.settings.alpha))

    @cached_property
    def word_smoother(self) -> WordSmoother:
        assert self.word_counts is not None
        return WordSmoother(self.word_counts, self.class_totals, self.settings)

    def smoothed(self, threads: int = 1) -> likelihood.Likelihood:
        """The tables that score rows. They are built on first use, and then kept."""
        if "_smoothed" not in (cache := vars(self)):
            cache["_smoothed"] = likelihood.join(self._pieces(threads), self._scored_prior)
        return cache["_smoothed"]

    @property
    def _scored_prior(self) -> Table:
        # The complement model is a rule of thumb that has no place for a prior.
        ignored = self.settings.kind == "complement" and len(self.class_totals) > 1
        return np.where(self.priors > 0, 0.0, -np.inf) if ignored else self.log_prior

    def _pieces(self, threads: int) -> list[likelihood.Piece]:
        pieces, mixed = [], self.settings.kind == "mixed"
        if self.moments:
            pieces.append(likelihood.number_piece(self.curves, mixed))
        if self.levels:
            pieces.append(likelihood.level_piece(self.level_shares, self.levels.borders, mixed))
        if self.word_counts is not None:
            pieces.append(likelihood.word_piece(self.word_smoother, threads))
        return pieces

    @cached_property
    def _widths(self) -> tuple[int, int, int]:
        """How many columns of numbers, of categories and of counts there are."""
        return (
            self.moments.means.shape[1] if self.moments else 0,
            len(self.levels.n_levels) if self.levels else 0,
            0 if self.word_counts is None else self.word_counts.shape[1],
        )

    def _split(self, X: Matrix, words: Matrix | None) -> list[Matrix]:
        widths = self._widths
        require_width(X, sum(widths) if self.is_category is None else len(self.is_category))
        inputs = split(X, words, self.settings, self.is_category)
        if (0 if inputs.words is None else inputs.words.shape[1]) != widths[2]:
            raise InputError(f"This model needs `words` with {widths[2]} columns beside X.")
        return [matrix for matrix in inputs if matrix is not None]

    def _answer(
        self, method: Callable[..., Any], X: Matrix, words: Matrix | None, threads: int
    ) -> NDArray[Any]:
        try:
            return method(self.smoothed(threads).scorer, self._split(X, words), threads)
        except UnscorableError:
            refuse(X, words, self.settings, self.is_category)

    def check(self) -> None:
        require_shape("the class totals", self.class_totals, None)
        n_classes, kind, widths = len(self.class_totals), self.settings.kind, self._check_tables()
        sound = np.all(self.class_totals >= 0) and 0 < self.class_totals.sum() < np.inf
        require(sound, "the class totals are out of range")
        if self.is_category is None:
            only = {"gaussian": 0, "categorical": 1}.get(kind, 2)
            fits = kind != "mixed" and 0 < widths[only] == sum(widths)
        else:
            require_shape("the kinds of columns", self.is_category, widths[0] + widths[1])
            fits = kind == "mixed" and self.is_category.sum() == widths[1] and sum(widths) > 0
        require(fits, "a naive Bayes model has the wrong pieces")
        try:
            require_settings(self.settings, n_classes, widths[2])
        except InputError:
            require(False, "the settings of a naive Bayes model are out of range")

    def _check_tables(self) -> tuple[int, int, int]:
        counts = self.word_counts
        means = self.moments.means if self.moments else None
        for table in (means, self.levels.counts if self.levels else None, counts):
            if table is not None:
                require_shape("a table of sums", table, len(self.class_totals), None)
        sound = counts is None or (counts.size and counts.min() >= 0 and counts.max() < np.inf)
        require(sound, "a count is out of range")
        return self._widths


def fit(
    X: Matrix,
    y: NDArray[np.int32],
    settings: Settings,
    *,
    n_classes: int | None = None,
    n_levels: NDArray[np.integer] | None = None,
    words: Matrix | None = None,
    weights: NDArray[np.float64] | None = None,
    threads: int = 1,
) -> NaiveBayes:
    """Sum the rows of each class. `y` holds codes below `n_classes`; sparse rows need no order.

    In a mixed model `n_levels` is each column's number of levels, or 0 for numbers. In a
    categorical model it is the least number, as the codes in X may call for more.
    """
    y, mixed = kernel_ready(y, np.int32), settings.kind == "mixed"
    totals = _class_totals(y, weights, len(X), n_classes, threads)
    weights = _UNWEIGHTED if weights is None else kernel_ready(weights, np.float64)
    is_category = None
    if mixed:
        n_levels = np.zeros(X.shape[1], np.int64) if n_levels is None else n_levels
        require_width(X, len(n_levels))
        is_category, n_levels = n_levels > 0, n_levels[n_levels > 0]
    numbers, codes, counts = inputs = split(X, words, settings, is_category)
    require_settings(settings, len(totals), 0 if counts is None else counts.shape[1])
    rows = y, weights, len(totals)
    moments = levels = word_counts = None
    if numbers is not None:
        moments = measure(numbers, *rows, mixed, threads)
    if codes is not None:
        least = 1 if n_levels is None else n_levels
        sizes = np.asarray(least) if mixed else np.maximum(levels_in(codes, threads), least)
        levels = count_levels(codes, *rows, sizes, mixed, threads)
    if counts is not None:
        word_counts = count_words(counts, *rows, settings.threshold, threads)
    for matrix, sums in zip(inputs, (moments, levels, word_counts), strict=True):
        if matrix is not None and sums is None:
            refuse(X, words, settings, is_category, fitting=True)
    return NaiveBayes(settings, totals, moments, levels, word_counts, is_category)


def _class_totals(
    y: NDArray[np.int32],
    weights: NDArray[np.float64] | None,
    n_rows: int,
    n_classes: int | None,
    threads: int,
) -> Table:
    if not 0 < n_rows == len(y) == len(y if weights is None else weights):
        raise InputError("X, y and the weights must have the same number of rows, at least one.")
    n_classes = int(y.max()) + 1 if n_classes is None else n_classes

    def add_up(start: int, stop: int) -> Table:
        part = None if weights is None else weights[start:stop]
        return class_totals(y[start:stop], n_classes, part)

    step = max(_CELLS_IN_A_BLOCK, 64 * n_classes)
    return reduce(np.add, run_in_blocks(add_up, n_rows=n_rows, block_rows=step, threads=threads))


def _what_is_counted(settings: Settings) -> tuple[str, float | None]:
    return settings.kind.replace("complement", "multinomial"), settings.threshold
