"""Finding one row, and explaining the model's answer for it."""

from importlib import import_module
from numbers import Integral
from typing import Any

import numpy as np

from nearwood.errors import InputError
from nearwood.workflow.explain.kept_rows import dense_row
from nearwood.workflow.explain.naming import MISSING
from nearwood.workflow.explain.reasons import Explanation
from nearwood.workflow.explain.subject import Fitted, Query, Subject, Trained, subject_of
from nearwood.workflow.guesses import counted
from nearwood.workflow.reading import ReadOptions, Table, read_batches


def explain_row(model: Any, data: Any, row: int, y: Any = None) -> Explanation:
    """Explain the answer for row `row` of some data, counting from 0."""
    subject = subject_of(model)
    if not isinstance(row, Integral) or isinstance(row, bool):
        raise InputError(f"row must be a position from 0, not {row!r}. Explain one row at a time.")
    if data is None:
        raise InputError("There is no row to explain. Pass the data that holds it.")
    if isinstance(subject, Fitted):
        return _of_estimator(subject, data, int(row), y)
    subject.refuse(y=y)
    return explain_in_file(model, data, ReadOptions(), row=int(row), first=0)


def explain_in_file(
    model: Any,
    source: Any,
    reading: ReadOptions,
    *,
    row: int | None = None,
    line: int | None = None,
    first: int = 1,
) -> Explanation:
    """For a model of `train`, explain a row by its number from `first`, or else by its line."""
    number, table = _find(source, model.schema.expecting(reading), row, line, first)
    schema, spelled = model.schema, table.row(0)
    data, names = schema.apply(table), schema.locate(table)
    absent = "0" if table.absent == "zero" else MISSING
    cells = {
        column.name: (spelled[names[column.name]] or MISSING) if column.name in names else absent
        for column in schema.columns
        if column.is_used
    }
    if table.row_word == "image":
        cells = dict.fromkeys(cells, spelled["file"])
    actual = spelled[names[schema.target.name]] if data.has_target[0] else None
    query = Query(model.features.transform(data), cells, model.answer(data))
    found_line = int(table.lines[0]) if table.row_word == "line" else None
    return _explain(Trained(model), query, number, found_line, actual)


def _find(
    source: Any, reading: ReadOptions, row: int | None, line: int | None, first: int
) -> tuple[int, Table]:
    """The row's number, and a table of it alone. A long file is read no further."""
    number, origin = first, source
    for table in read_batches(source, reading):
        origin = table.origin
        places = table.lines == line if row is None else np.arange(len(table)) == row - number
        for place in np.flatnonzero(places).tolist():
            return number + place, table[place : place + 1]
        number += len(table)
    if number == first:
        raise InputError(f"{origin} has no rows of data. Add the row to explain.")
    if row is None:
        raise InputError(f"No row of {origin} starts on line {line}. Check it, or use --row.")
    raise _no_such_row(origin, number - first, row, first)


def _no_such_row(origin: str, n_rows: int, row: int, first: int) -> InputError:
    return InputError(
        f"{origin} has {counted(n_rows, 'row')}, and no row {row}. Give a number from {first} to "
        f"{first + n_rows - 1}."
    )


def _of_estimator(subject: Fitted, X: Any, row: int, y: Any) -> Explanation:
    subject.require_answerable(X, y)
    X = X.tocsr() if hasattr(X, "tocsr") else X
    if len(shape := np.shape(X)) != 2:  # An array would round a list's large whole numbers.
        raise InputError(f"Give X as the {subject.label} took it in fit: a table of rows.")
    if not 0 <= row < shape[0]:
        raise _no_such_row("X", shape[0], row, 0)
    if y is not None and len(y) != shape[0]:
        raise InputError(f"X has {shape[0]:,} rows and y has {len(y):,}. Give one each.")
    one = getattr(X, "iloc", X)[row : row + 1]
    answers = subject.answer(one)
    query = Query(subject.inputs(one), subject.cells(dense_row(subject.matrix(one))), answers, one)
    return _explain(subject, query, row, None, None if y is None else str(np.ravel(y)[row]))


def _explain(
    subject: Subject, query: Query, row: int, line: int | None, actual: str | None
) -> Explanation:
    reasons = import_module(f"{__package__}.{subject.family}").reasons(subject, query)
    predictions, shares, interval = query.answers
    probabilities = None
    if shares is not None:
        order = np.argsort(-shares[0], kind="stable")
        probabilities = {subject.classes[code]: float(shares[0, code]) for code in order}
    return Explanation(
        subject.label,
        subject.target,
        row,
        line,
        {
            name: query.cells[name]
            for name in [*subject.leaders(), *query.cells]
            if name in query.cells
        },
        subject.classes[query.code] if subject.classes else float(predictions[0]),
        actual,
        probabilities,
        None if interval is None else (float(interval[0, 0]), float(interval[0, 1])),
        *reasons,
    )
