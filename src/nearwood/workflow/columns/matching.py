"""Finding a model's columns in a new table: by name, or by position where a header is lacking."""

import difflib
from collections.abc import Sequence

from nearwood.errors import InputError
from nearwood.workflow.columns.column import Column
from nearwood.workflow.guesses import counted, listed, quoted
from nearwood.workflow.reading import Table
from nearwood.workflow.reading.layout import rows_equal


def locate(
    columns: Sequence[Column], target: Column, table: Table, had_header: bool
) -> dict[str, str]:
    """The table's name for each of the model's columns that it has."""
    every = sorted([*columns, target], key=lambda column: column.position)
    needed = [column for column in columns if column.is_used]
    if any(column.kind == "image" for column in needed) != ("image" in table.declared.values()):
        wanted = "a table" if "image" in table.declared.values() else "images"
        raise InputError(
            f"The model was trained on {wanted}. Give it {wanted}, not {table.origin}."
        )
    found = {column.name: name for column in every if (name := table.lookup(column.name))}
    lacking = [column.name for column in needed if column.name not in found]
    if table.has_header and not lacking:
        _require_unambiguous(needed, table, set(found.values()))
        return found
    if not (table.has_header and had_header):
        return _by_position(every, target, table)
    # A sparse format may leave a column out, but one that has none of them is another file.
    if table.absent == "zero" or (table.absent == "missing" and len(lacking) < len(needed)):
        return found
    spare = [name for name in table.names if name not in found.values()]
    near = difflib.get_close_matches(lacking[0], spare, 1)
    hint = f" It has {quoted(near[0])}: rename that?" if near else ""
    raise InputError(
        f"{table.origin} lacks {counted(len(lacking), 'column')} that the model needs: "
        f"{listed(list(map(quoted, lacking)))}.{hint} Add each one, with empty cells where the "
        "value is not known."
    )


def _require_unambiguous(needed: list[Column], table: Table, matched: set[str]) -> None:
    """Refuse a second column of a needed name, unless it agrees or the model knows it too."""
    for column in needed:
        first, *others = table.namesakes(column.name) or [column.name]
        if any(n not in matched and not table.cells[n].equals(table.cells[first]) for n in others):
            raise InputError(
                f"{table.origin} has several columns named {quoted(column.name)}, and they differ. "
                "Remove or rename all but the one that the model should read."
            )


def _by_position(every: list[Column], target: Column, table: Table) -> dict[str, str]:
    names = list(table.names)
    while len(names) > len(every) and rows_equal(table.cells[names[-1]].to_frame(), ()).all():
        names.pop()
    columns = every if len(names) >= len(every) else [c for c in every if c is not target]
    if len(names) != len(columns):
        raise InputError(
            f"{table.origin} has {counted(len(names), 'column')}, and there are no names to match "
            f"them by. Give the {len(every)} of the training file in their order, or "
            f"{len(every) - 1} without the target; or pass --header or --separator."
        )
    return {column.name: name for column, name in zip(columns, names, strict=True)}
