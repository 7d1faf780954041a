"""A file, a folder of images or a data frame, as a table of cells that are not yet typed."""

from nearwood.workflow.reading.options import ReadOptions
from nearwood.workflow.reading.sources import read_batches, read_table
from nearwood.workflow.reading.table import Table

__all__ = ["ReadOptions", "Table", "read_batches", "read_table"]
