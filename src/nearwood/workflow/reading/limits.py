"""The most that nearwood reads. Each limit is checked before the memory is spent."""

from nearwood.errors import InputError

MAX_FILE_BYTES = 4 * 10**9  # Of a file that is held whole; `predict` streams any length.
MAX_UNPACKED_BYTES = 10**9  # Of a workbook, a JSON array, or Parquet that is piped or gzipped.
MAX_CELLS = 500_000_000
MAX_UNWRITTEN_CELLS = 100_000_000  # The zeros that a LIBSVM file to train on leaves out.
MAX_COLUMNS = 50_000
MAX_CELL_BYTES = 1_000_000
MAX_LINE_BYTES = 16_000_000
MAX_CLASSES = 1_000
MAX_IMAGE_PIXELS = 150_000_000
MAX_IMAGE_SIDE = 128  # After resizing: three channels of this square are within MAX_COLUMNS.


def require_within(amount: int, limit: int, subject: str, unit: str, fix: str) -> None:
    """Refuse an amount above its limit."""
    if amount > limit:
        raise InputError(f"{subject} has more than {limit:,} {unit}, which is the limit. {fix}.")


def require_size(origin: str, n_rows: int, n_columns: int) -> None:
    """Refuse a table with too many columns or cells."""
    require_within(n_columns, MAX_COLUMNS, origin, "columns", "Leave some out")
    require_within(n_rows * n_columns, MAX_CELLS, origin, "cells", "Use a sample of its rows")
