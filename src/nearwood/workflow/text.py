"""Free text in any script as sparse rows of term counts or tf-idf.

A term is a word, or a run of two to four characters, which needs no spaces between words. Texts
are cut into terms once; each fold then only counts which terms its own rows hold. With `tf` the
count of a term in a text, and `df` the number of the `n` training texts that hold it,

    tf-idf = (1 + log tf) * (1 + log((1 + n) / (1 + df))),    each row scaled to length 1.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearwood.algorithms.matrices import SparseRows
from nearwood.algorithms.records import Record, require, require_shape
from nearwood.workflow.spellings.words import tidy

Analyzer = Literal["words", "characters"]

MAX_TERMS = 200_000
# Marks belong to their word, as Thai vowels do. A symbol or a Chinese character stands alone.
_WORD = r"[\w&&\P{Han}]+|[\p{Han}\p{Sc}\p{So}!?]"
_LONGEST_RUN = 4
_LETTER_BITS = 16  # Four letters, numbered within the texts' own alphabet, pack into one integer.


@dataclass(frozen=True, eq=False)
class Tokens:
    """How often each text holds each term. `terms` is sorted, and covers the whole corpus."""

    analyzer: Analyzer
    terms: pl.Series
    counts: SparseRows

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, rows: slice | NDArray[Any]) -> "Tokens":
        """The texts picked by a slice, a mask or an array of indices."""
        return replace(self, counts=self.counts[rows])


@dataclass(frozen=True, eq=False)
class Vocabulary(Record):
    """The terms that a model knows, sorted and one to a line, and the idf of each."""

    analyzer: Analyzer
    lines: str
    idf: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.idf)

    @cached_property
    def terms(self) -> list[str]:
        """The term of each column."""
        return self.lines.split("\n")

    def counts(self, tokens: Tokens) -> SparseRows:
        """How often each text holds each known term."""
        known = pl.Series(self.terms, dtype=pl.String)
        places = known.search_sorted(tokens.terms).clip(0, len(self) - 1)
        is_known = (known.gather(places) == tokens.terms).to_numpy()
        column_of = np.append(np.where(is_known, places.to_numpy().astype(np.int32), -1), -1)
        columns = column_of.astype(np.int32)[tokens.counts.columns]
        kept = np.flatnonzero(columns >= 0)
        starts = kept.searchsorted(tokens.counts.starts).astype(np.int64)
        return SparseRows(tokens.counts.values[kept], columns[kept], starts, len(self))

    def tfidf(self, tokens: Tokens) -> SparseRows:
        """Each text's weighted terms, as a row of length 1; or of zeros, if none is known."""
        counts = self.counts(tokens)
        weights = (1 + np.log(counts.values)) * self.idf[counts.columns]
        rows = counts.row_numbers()
        lengths = np.sqrt(np.bincount(rows, weights * weights, len(counts)))
        return replace(counts, values=weights / lengths[rows])

    def check(self) -> None:
        require_shape("a vocabulary", self.idf, len(self.terms))
        require(np.all((self.idf >= 1) & (self.idf < 100)), "a vocabulary has a wrong weight")
        require(self.terms == sorted(set(self.terms)), "a vocabulary is out of order")


def tokenise(texts: Sequence[str] | NDArray[np.object_], analyzer: Analyzer) -> Tokens:
    """Cut texts into terms, whatever their letter case, spacing or way of storing accents."""
    tidied = tidy(pl.Series(list(texts), dtype=pl.String)).str.to_lowercase()
    rows, numbers, terms = _words(tidied) if analyzer == "words" else _character_runs(tidied)
    n_terms = max(len(terms), 1)
    entries, counts = np.unique(rows * n_terms + numbers, return_counts=True)
    starts = entries.searchsorted(np.arange(len(tidied) + 1) * n_terms).astype(np.int64)
    columns = (entries % n_terms).astype(np.int32)
    return Tokens(analyzer, terms, SparseRows(counts.astype(np.float64), columns, starts, n_terms))


def fit_vocabulary(tokens: Tokens, max_terms: int = MAX_TERMS) -> Vocabulary:
    """The terms that the most of these texts hold."""
    n_texts = np.bincount(tokens.counts.columns, minlength=len(tokens.terms))
    chosen = np.flatnonzero(n_texts)
    if len(chosen) > max_terms:
        chosen = np.sort(chosen[np.argsort(-n_texts[chosen], kind="stable")[:max_terms]])
    if not len(chosen):  # A matrix needs a column, so it gets a term that no text holds.
        return Vocabulary(tokens.analyzer, "", np.ones(1))
    idf = 1 + np.log((1 + len(tokens)) / (1 + n_texts[chosen]))
    return Vocabulary(tokens.analyzer, tokens.terms.gather(chosen).str.join("\n").item(), idf)


def _words(texts: pl.Series) -> tuple[NDArray[np.int64], NDArray[Any], pl.Series]:
    """The text and the term's number for each word that occurs, and the sorted terms."""
    found = texts.str.extract_all(_WORD)
    rows = np.repeat(np.arange(len(texts)), found.list.len().to_numpy())
    words = found.explode().drop_nulls()
    terms = words.unique().sort()
    return rows, words.cast(pl.Enum(terms)).to_physical().to_numpy(), terms


def _character_runs(texts: pl.Series) -> tuple[NDArray[np.int64], NDArray[Any], pl.Series]:
    """As `_words`, for runs of characters. A space marks each end of a text."""
    spaced = "".join(f" {text} \0" if text else "\0" for text in texts) + "\0" * _LONGEST_RUN
    points = np.frombuffer(spaced.encode("utf-32-le"), "<u4")
    alphabet = np.flatnonzero(np.bincount(points))[: 1 << _LETTER_BITS].astype("<u4")
    letters = np.minimum(alphabet.searchsorted(points), len(alphabet) - 1).astype(np.uint64)
    shifts = _LETTER_BITS * np.arange(_LONGEST_RUN, dtype=np.uint64)[::-1]
    n_starts = len(points) - _LONGEST_RUN
    row_at = np.cumsum(points[:n_starts] == 0)
    packed, is_whole = letters[:n_starts] << shifts[0], points[:n_starts] != 0
    rows, runs = [], []
    for offset in range(1, _LONGEST_RUN):
        following = letters[offset : n_starts + offset]
        packed, is_whole = packed | following << shifts[offset], is_whole & (following != 0)
        rows.append(row_at[is_whole])
        runs.append(packed[is_whole])
    occurring = pl.Series(np.concatenate(runs))
    distinct = occurring.unique().sort()
    numbers = occurring.replace_strict(distinct, np.arange(len(distinct)), return_dtype=pl.Int64)
    unpacked = alphabet[(distinct.to_numpy()[:, None] >> shifts).astype(np.uint16)]
    terms = pl.Series(unpacked.view(f"<U{_LONGEST_RUN}").ravel().tolist(), dtype=pl.String)
    return np.concatenate(rows), numbers.to_numpy().astype(np.int64), terms
