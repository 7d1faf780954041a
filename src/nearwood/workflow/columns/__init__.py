"""Each column's kind, and the task: guessed once, saved, and applied to every later file."""

from nearwood.workflow.columns.column import Column
from nearwood.workflow.columns.describing import describe
from nearwood.workflow.columns.options import ColumnOptions
from nearwood.workflow.columns.ordering import group_codes, time_order
from nearwood.workflow.columns.schema import Schema

__all__ = ["Column", "ColumnOptions", "Schema", "describe", "group_codes", "time_order"]
