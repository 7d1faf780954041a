"""LIBSVM's format: a label, then index:value pairs. An index that is absent means zero."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from nearwood.errors import InputError
from nearwood.workflow.guesses import quoted
from nearwood.workflow.reading.decoding import Text
from nearwood.workflow.reading.limits import require_size
from nearwood.workflow.reading.options import ReadOptions
from nearwood.workflow.reading.table import Table

LABEL = "label"
_BATCH_CELLS = 4_000_000


def read_libsvm(text: Text, options: ReadOptions) -> Iterator[Table]:
    """The batches of a LIBSVM file, each with the label and the indices that it mentions."""
    for first, block in text.numbered_blocks():
        written = pl.Series(block.decode().split("\n")).str.replace("#.*", "").str.strip_chars()
        lines = first + np.flatnonzero((written != "").to_numpy())
        written = written.filter(written != "")
        labels = written.str.extract(r"^([^\s:]+)(?:\s|$)").alias(LABEL)
        pairs = written.str.replace(r"^[^\s:]+(?:\s|$)", "").str.replace(r"qid:\S+", "")
        rows, indices, values = _entries(pairs, lines, text.origin)
        present, columns = np.unique(indices, return_inverse=True)
        require_size(text.origin, len(lines), len(present))
        names = [f"feature {index}" for index in present]
        step = _BATCH_CELLS // (len(names) + 1)
        for start in range(0, len(lines), step):
            batch = slice(start, start + step)
            entries = slice(*rows.searchsorted([start, start + step]))
            dense = np.zeros((len(names), len(lines[batch])))
            dense[columns[entries], rows[entries] - start] = values[entries]
            cells = pl.DataFrame([labels[batch], *map(pl.Series, names, dense)])
            yield Table(
                cells, lines[batch], text.origin, options, usual_target=LABEL, absent="zero"
            )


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
