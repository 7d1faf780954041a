"""From a table and the name of its target to a Schema, with every guess written down."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from nearwood.errors import InputError
from nearwood.workflow.columns.census import Census, is_named_as_id, missing_among_words
from nearwood.workflow.columns.column import Column
from nearwood.workflow.columns.kinds import Examiner
from nearwood.workflow.columns.options import CHOOSABLE_KINDS, TASKS, ColumnOptions
from nearwood.workflow.columns.schema import Schema, read_target
from nearwood.workflow.columns.target import examine_target, label_type
from nearwood.workflow.dataset import is_known
from nearwood.workflow.guesses import Guess, counted, listed, quoted
from nearwood.workflow.reading import Table
from nearwood.workflow.reading.limits import MAX_IMAGE_SIDE

_HEADINGS = {
    "number": "Numbers",
    "category": "Categories",
    "yes/no": "Yes/no",
    "date": "Dates",
    "text": "Free text",
}


def describe(
    table: Table, target: str | int | None = None, options: ColumnOptions | None = None
) -> Schema:
    """Guess the task, and each column's kind from the rows that have a target."""
    options = options or ColumnOptions()
    _require_valid(options)
    name = _find_target(table, target)
    censuses = {other: Census(table, other) for other in table.names}
    examiner = Examiner(options, missing_among_words(list(censuses.values())))
    target_column = examine_target(censuses[name], table.names.index(name), examiner)
    labels = label_type(censuses[name], target_column)
    labelled = is_known(read_target(table, target_column))
    read = f"Read {counted(len(table), 'row')} and {counted(len(table.names), 'column')}"
    guesses = [Guess("rows", read), *table.guesses]
    if not labelled.all():
        lines = table.lines[~labelled].tolist()
        where = f"{table.row_word} {listed(lines, 5)}"
        text = f"Left out {counted(len(lines), 'row')} without a target ({where})"
        words = sorted(censuses[name].gap_words & {"na", "null", "nan", "?"})
        flag = f"--not-missing {quoted(words[0])}" if words and target_column.levels else ""
        guesses.append(Guess("rows", text, flag, is_warning=True))
        table = table[labelled]
        censuses = {other: Census(table, other) for other in table.names}
    columns = _examine_columns(table, name, censuses, examiner)
    guesses += [*examiner.guesses, *_summary(columns, target_column, censuses, examiner.missing)]
    return Schema(tuple(columns), target_column, labels, table.has_header, tuple(guesses))


def _require_valid(options: ColumnOptions) -> None:
    if options.task not in (None, *TASKS):
        raise InputError(f"--task must be {' or '.join(TASKS)}, not {quoted(options.task)}.")
    for kind in options.kinds.values():
        if kind not in CHOOSABLE_KINDS:
            raise InputError(f"--kind takes {', '.join(CHOOSABLE_KINDS)}; not {quoted(kind)}.")
    if options.image_size is not None and not 1 <= options.image_size <= MAX_IMAGE_SIDE:
        raise InputError(f"--image-size must be 1 to {MAX_IMAGE_SIDE}, not {options.image_size}.")


def _find_target(table: Table, target: str | int | None) -> str:
    if table.usual_target and (target is None or "image" in table.declared.values()):
        return table.usual_target
    if target is None:
        raise InputError(
            f"Name the column to predict with --target: one of {listed(table.names, 30)}."
        )
    if namesakes := table.namesakes(str(target)):
        numbers = [table.names.index(name) + 1 for name in namesakes]
        raise InputError(
            f"{table.origin} has {len(numbers)} columns named {quoted(target)}: numbers "
            f"{listed(numbers)}. Give --target the number of one, and --drop any copy of it."
        )
    return table.find(target)


def _find_all(table: Table, wanted: Sequence[str | int | None]) -> set[str]:
    """Columns by name or number; "a,b" is two, unless a column has that very name."""
    texts = [
        str(each) for each in ([wanted] if isinstance(wanted, str) else wanted) if each is not None
    ]
    parts = ([text] if table.lookup(text) else text.split(",") for text in texts)
    return {table.find(part) for several in parts for part in several}


def _examine_columns(
    table: Table, target: str, censuses: dict[str, Census], examiner: Examiner
) -> list[Column]:
    options = examiner.options
    kinds = {table.find(name): kind for name, kind in options.kinds.items()}
    drop, keep, aside = (
        _find_all(table, names) for names in (options.drop, options.keep, options.aside)
    )
    if target in drop | aside | kinds.keys():
        raise InputError(
            f"{quoted(target)} is the target, so it cannot be dropped, choose the folds or be "
            "given a kind. Name another column, or use --task."
        )
    if both := drop & (keep | kinds.keys()):
        raise InputError(f"{listed(sorted(both))} cannot be both dropped and kept. Choose one.")
    if options.image_size and "image" not in table.declared.values():
        raise InputError("--image-size applies only to a folder of images. Leave it out.")

    def examine(position: int, name: str, *, needed: bool = False) -> Column:
        if name in drop or name in aside - keep - kinds.keys():
            reason = "dropped" if name in drop else "chooses the folds"
            return Column(name, position, "dropped", reason, names_rows=is_named_as_id(name))
        return examiner.examine(censuses[name], position, kinds.get(name), needed or name in keep)

    columns = [examine(j, name) for j, name in enumerate(table.names) if name != target]
    if not any(column.is_used for column in columns):  # A counter may be all that there is.
        columns = [
            examine(c.position, c.name, needed=True) if c.kind == "id" and c.reason != "ID" else c
            for c in columns
        ]
    if not any(column.is_used for column in columns):
        left_out = listed([f"{column.name} ({column.reason})" for column in columns]) or "nothing"
        raise InputError(
            f"{table.origin} has no column to learn from: beside the target there is {left_out}. "
            "Add some, or use one with --keep; if the file was split wrongly, pass --separator."
        )
    unique = [column for column in columns if column.reason in ("unique", "nearly unique")]
    if unique and not any(column.names_rows for column in columns):
        columns[columns.index(unique[0])] = replace(unique[0], names_rows=True)
    return columns


def _summary(
    columns: list[Column], target: Column, censuses: dict[str, Census], missing: set[str]
) -> Iterator[Guess]:
    for kind, heading in _HEADINGS.items():
        if names := [column.name for column in columns if column.kind == kind]:
            yield Guess("column", f"{heading}: {listed(names, 40)}", "--kind COLUMN=KIND")
    if left_out := [f"{c.name} ({c.reason})" for c in columns if not c.is_used]:
        flag = "--keep" if any(column.kind == "id" for column in columns) else ""
        yield Guess("column", f"Left out: {listed(left_out, 40)}", flag)
    used = [column for column in (*columns, target) if column.is_used]
    if any(column.decimal == "," for column in used):
        yield Guess("cells", "Decimal mark: comma", "--decimal")
    if units := [f"{column.name} ({column.unit})" for column in used if column.unit]:
        yield Guess("cells", f"Units beside numbers: {listed(units)}", "--kind COLUMN=category")
    categories = [censuses[column.name] for column in used if column.kind == "category"]
    spelled = set().union(*(census.gap_words for census in categories)) - {""}
    if gaps := sorted(spelled & missing):
        yield Guess(
            "cells", f"Missing in categories: {listed(list(map(quoted, gaps)))}", "--not-missing"
        )
    if answers := sorted(spelled - missing):
        yield Guess(
            "cells", f"Values, not missing: {listed(list(map(quoted, answers)))}", "--missing"
        )
    if sparse := [f"{c.name} ({c.n_missing:,})" for c in columns if c.is_used and c.n_missing]:
        yield Guess("cells", f"Missing cells: {listed(sparse)}")
