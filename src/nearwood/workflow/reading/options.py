"""What a user can say about a file, instead of leaving it to be guessed."""

from dataclasses import dataclass
from typing import Literal

FORMATS = ("csv", "xlsx", "parquet", "jsonl", "arff", "libsvm")


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file. None leaves a choice to be guessed.

    Attributes
    ----------
    format : one of FORMATS.
    encoding : the name of a Python codec.
    separator : one character, or "tab", "space" (any run of them) or "none".
    header : whether the first row names the columns.
    skip_rows : how many lines stand above the table.
    sheet : a workbook's sheet, by name or by number from 1.
    decimal : the decimal mark.
    dates : the order of day, month and year.
    missing : more cells that stand for a gap, such as "-200".
    not_missing : cells such as "NA" that are values.
    names : columns that the caller expects; a row that holds one is the header.
    usual_header : whether to see a header where nothing in the cells tells.
    """

    format: str | None = None
    encoding: str | None = None
    separator: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    sheet: str | None = None
    decimal: Literal[".", ","] | None = None
    dates: Literal["dmy", "mdy", "ymd"] | None = None
    missing: tuple[str, ...] = ()
    not_missing: tuple[str, ...] = ()
    names: tuple[str | int | None, ...] = ()
    usual_header: bool = True
