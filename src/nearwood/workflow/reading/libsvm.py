"""LIBSVM's format: a label, then index:value pairs. An index that is absent means zero."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from nearwood.errors import InputError
from nearwood.workflow.guesses import quoted
from nearwood.workflow.reading import limits
from nearwood.workflow.reading.decoding import Text
from nearwood.workflow.reading.options import ReadOptions
from nearwood.workflow.reading.table import Table

LABEL = "label"
_BATCH_CELLS = 4_000_000
_SPARSE_FIX = (
    "`train` would fill them all in. Use fewer rows, or give an estimator such as "
    "nearwood.LinearSVC the sparse matrix from sklearn.datasets.load_svmlight_file"
)


class _Block(NamedTuple):
    """Some rows' lines and labels, and the row, index and value of each of their pairs."""

    lines: NDArray[np.int64]
    labels: pl.Series
    rows: NDArray[np.int64]
    indices: NDArray[np.uint32]
    values: NDArray[np.float64]

    def cut(self, start: int, stop: int) -> "_Block":
        rows, pairs = slice(start, stop), slice(*self.rows.searchsorted([start, stop]))
        entries = self.rows[pairs] - start, self.indices[pairs], self.values[pairs]
        return _Block(self.lines[rows], self.labels[rows], *entries)


def read_libsvm(text: Text, options: ReadOptions) -> Iterator[Table]:
    """The batches of a LIBSVM file, each with the label and the indices that it mentions."""
    for block in _blocks(text):
        step = 1 + _BATCH_CELLS // (len(np.unique(block.indices)) + 1)
        for start in range(0, len(block.lines), step):
            batch = block.cut(start, start + step)
            yield _filled_in([batch], np.unique(batch.indices), text.origin, options)


def read_whole_libsvm(text: Text, options: ReadOptions) -> Iterator[Table]:
    """A LIBSVM file as one table. It is held sparse until that is known not to be too large."""
    blocks, present = [], np.empty(0, np.uint32)
    n_rows = n_pairs = 0
    for block in _blocks(text):
        blocks.append(block)
        present = np.union1d(present, block.indices)
        n_rows, n_pairs = n_rows + len(block.lines), n_pairs + len(block.values)
        n_zeros, most = n_rows * len(present) - n_pairs, limits.MAX_UNWRITTEN_CELLS
        limits.require_within(n_zeros, most, text.origin, "zeros left out", _SPARSE_FIX)
        limits.require_size(text.origin, n_rows, len(present))
    yield _filled_in(blocks, present, text.origin, options)


def _filled_in(
    blocks: list[_Block], present: NDArray[Any], origin: str, options: ReadOptions
) -> Table:
    """A table with a column for each of the indices that are `present`."""
    lines = np.concatenate([block.lines for block in blocks])
    limits.require_size(origin, len(lines), len(present))
    dense, start = np.zeros((len(present), len(lines))), 0
    for block in blocks:
        dense[present.searchsorted(block.indices), start + block.rows] = block.values
        start += len(block.lines)
    columns = map(pl.Series, (f"feature {index}" for index in present), dense)
    cells = pl.DataFrame([pl.concat([block.labels for block in blocks]), *columns])
    return Table(cells, lines, origin, options, usual_target=LABEL, absent="zero")


def _blocks(text: Text) -> Iterator[_Block]:
    for first, block in text.numbered_blocks():
        written = pl.Series(block.decode().split("\n")).str.replace("#.*", "").str.strip_chars()
        lines = first + np.flatnonzero((written != "").to_numpy())
        written = written.filter(written != "")
        labels = written.str.extract(r"^([^\s:]+)(?:\s|$)").alias(LABEL)
        pairs = written.str.replace(r"^[^\s:]+(?:\s|$)", "").str.replace(r"qid:\S+", "")
        yield _Block(lines, labels, *_entries(pairs, lines, text.origin))


def _entries(pairs: pl.Series, lines: np.ndarray, origin: str) -> tuple[np.ndarray, ...]:
    """The row, index and value of every pair."""
    frame = pairs.str.extract_all(r"\S+").to_frame("pair").with_row_index("row")
    frame = frame.explode("pair").drop_nulls()
    parts = frame["pair"].str.splitn(":", 2).struct.unnest()
    indices = parts.to_series(0).cast(pl.UInt32, strict=False)
    values = parts.to_series(1).cast(pl.Float64, strict=False)
    if (wrong := indices.is_null() | values.is_null()).any():
        row, pair = frame.filter(wrong).row(0)
        raise InputError(
            f"{origin}, line {lines[row]}: {quoted(pair)} is not index:value, as LIBSVM files "
            "have it. Mend it, or name another format with --format."
        )
    return frame["row"].to_numpy().astype(np.int64), indices.to_numpy(), values.to_numpy()
