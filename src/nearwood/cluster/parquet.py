"""A folder of Parquet files as parts, each a run of row groups that a worker reads for itself."""

import re
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.dataset

from nearwood.errors import InputError

_PART_CELLS = 1 << 24


class ParquetPart:
    """Where some rows are stored."""

    def __init__(self, fragment: Any, groups: list[int], schema: pa.Schema) -> None:
        self._fragment, self._groups, self._schema = fragment, groups, schema
        self.name = fragment.path + (f" from row group {groups[0]}" if groups[0] else "")

    def read(self, columns: list[str] | None) -> pa.Table:
        """These columns, or all."""
        try:
            return self._fragment.subset(row_group_ids=self._groups).to_table(
                self._schema,
                columns,
                batch_size=_PART_CELLS,
                use_threads=False,
                fragment_scan_options=pyarrow.dataset.ParquetFragmentScanOptions(pre_buffer=False),
            )
        except (OSError, pa.ArrowInvalid) as error:
            raise InputError(
                f"A worker cannot read it ({error}). Every worker must find the whole file at "
                "the same path."
            ) from None


def list_parts(path: Path) -> tuple[list[ParquetPart], pa.Schema]:
    """The parts of a folder or of one file, in order, and the columns that they share.

    Names that begin with . or _ are passed over, and a subfolder named KEY=VALUE adds a column.
    """
    if not path.exists():
        raise InputError(f"There is no folder {path}. Check its name.")
    try:
        dataset = pyarrow.dataset.dataset(path.resolve(), format="parquet", partitioning="hive")
        files = sorted(dataset.get_fragments(), key=lambda file: _in_natural_order(file.path))
        _require_same_columns(files)
        schemas = [dataset.schema, *(file.physical_schema for file in files)]
        schema = pa.unify_schemas(schemas, promote_options="permissive")
    except (OSError, pa.ArrowException) as error:
        raise InputError(
            f"{path} must hold only whole Parquet files, with columns of the same types ({error}). "
            "Move other files out; for other formats, pass a Dask frame from Python."
        ) from None
    parts = [ParquetPart(file, run, schema) for file in files for run in _runs(file, len(schema))]
    if not parts:
        raise InputError(f"{path} has no rows of data. Check that it was written in full.")
    return parts, schema


def index_columns(schema: pa.Schema) -> list[str]:
    """The columns in which pandas or Dask stored a frame's index."""
    indexes = (schema.pandas_metadata or {}).get("index_columns", ())
    return [index for index in indexes if isinstance(index, str)]


def _in_natural_order(name: str) -> list[Any]:
    """Puts part.2 before part.10."""
    return [int(run) if i % 2 else run for i, run in enumerate(re.split(r"([0-9]+)", name))]


def _require_same_columns(files: list[Any]) -> None:
    def names(file: Any) -> set[str]:
        return {*file.physical_schema.names} - {*index_columns(file.physical_schema)}

    for file in files[1:]:
        if odd := sorted(names(file) ^ names(files[0])):
            raise InputError(
                f"Only one of {files[0].path} and {file.path} has the column {odd[0]!r}. Give "
                "every part the same columns."
            )


def _runs(file: Any, width: int) -> list[list[int]]:
    runs: list[list[int]] = []
    cells = 0
    for group in (group for group in file.row_groups if group.num_rows):
        cells += group.num_rows * width
        if not runs or cells > _PART_CELLS:
            runs.append([])
            cells = group.num_rows * width
        runs[-1].append(group.id)
    return runs
