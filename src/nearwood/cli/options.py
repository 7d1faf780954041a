"""The options that every command which reads a file shares."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

Command = Callable[..., Any]

_MARKS = {"point": ".", "comma": ",", ".": ".", ",": ","}
_READING = {
    "format": click.option(
        "--format", metavar="NAME", help="csv, xlsx, parquet, jsonl, arff or libsvm."
    ),
    "encoding": click.option("--encoding", metavar="NAME", help="Such as utf-8 or cp1252."),
    "separator": click.option(
        "--separator", metavar="CHARACTER", help="Or comma, semicolon, tab, bar, space, none."
    ),
    "header": click.option(
        "--header/--no-header", default=None, help="Whether the first row names the columns."
    ),
    "skip_rows": click.option(
        "--skip-rows", type=click.IntRange(0, 10_000), metavar="N", help="Lines above the table."
    ),
    "sheet": click.option("--sheet", metavar="NAME", help="A workbook's sheet, or its number."),
    "decimal": click.option(
        "--decimal",
        type=click.Choice(list(_MARKS)),
        metavar="[point|comma]",
        callback=lambda _context, _option, mark: _MARKS.get(mark),
        help="The decimal mark.",
    ),
    "dates": click.option(
        "--dates", type=click.Choice(["dmy", "mdy", "ymd"]), help="The order of a date's parts."
    ),
    "missing": click.option(
        "--missing",
        multiple=True,
        metavar="[COLUMN=]CODE",
        help="A cell that means missing, as in --missing=-200. Repeatable.",
    ),
    "not_missing": click.option(
        "--not-missing", multiple=True, metavar="WORD", help="A cell such as NA that is a value."
    ),
}


def _split_kinds(_context: Any, _option: Any, pairs: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise click.BadParameter("write COLUMN=KIND, as in zip=category.")
    return {name: kind.lower() for name, _, kind in (pair.rpartition("=") for pair in pairs)}


_COLUMNS = {
    "task": click.option(
        "--task",
        type=click.Choice(["classification", "regression"], case_sensitive=False),
        help="Guessed from the target.",
    ),
    "drop": click.option(
        "--drop", multiple=True, metavar="COLUMN", help="Leave a column out. Repeatable."
    ),
    "keep": click.option(
        "--keep", multiple=True, metavar="COLUMN", help="Use a column that looks like an ID."
    ),
    "kinds": click.option(
        "--kind",
        "kinds",
        multiple=True,
        metavar="COLUMN=KIND",
        callback=_split_kinds,
        help="number, category, yes/no, date, text or id. Repeatable.",
    ),
    "match_case": click.option("--match-case", is_flag=True, help='Keep "a" and "A" apart.'),
    "image_size": click.option(
        "--image-size", type=int, metavar="PIXELS", help="Resize images to this square."
    ),
}


def reading_options(command: Command) -> Command:
    """Add the options for reading a file; the command gets them as `reading`, a ReadOptions."""

    def build(**chosen: Any) -> Any:
        from nearwood.workflow.reading import ReadOptions  # Here, so that --help stays quick.

        return ReadOptions(**chosen)

    return _bundle(command, _READING, "reading", build)


def column_options(command: Command) -> Command:
    """Add the options about columns; the command gets them as `columns`, a ColumnOptions."""

    def build(**chosen: Any) -> Any:
        from nearwood.workflow.columns import ColumnOptions

        return ColumnOptions(**chosen)

    return _bundle(command, _COLUMNS, "columns", build)


def _bundle(command: Command, options: dict[str, Command], name: str, build: Command) -> Command:
    """The command with some more options, which reach it as the one argument `name`."""

    @wraps(command)
    def bundled(**arguments: Any) -> Any:
        chosen = {key: arguments.pop(key) for key in options}
        return command(**arguments, **{name: build(**chosen)})

    decorated: Command = bundled
    for option in reversed(options.values()):
        decorated = option(decorated)
    return decorated
