"""The report's tables of columns, of confused classes and of mistakes."""

from base64 import b64encode
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from nearwood.views.report.svg import shortened
from nearwood.workflow.columns.column import Column
from nearwood.workflow.dataset import Dataset
from nearwood.workflow.explain.highlights import Mistake, worst_mistakes
from nearwood.workflow.explain.naming import amount_text, cell_text
from nearwood.workflow.features import Features
from nearwood.workflow.findings import Findings
from nearwood.workflow.guesses import counted, listed
from nearwood.workflow.pipeline import Pipeline
from nearwood.workflow.reading import read_table

_MOST_COLUMNS, _MOST_CLASSES, _MOST_CELLS, _LONGEST_TEXT = 200, 12, 4, 160


class Count(NamedTuple):
    """One cell of the confusion matrix, and its share of its row."""

    n_rows: int
    share: float
    is_right: bool


def column_table(pipeline: Pipeline) -> dict[str, Any]:
    """Each column and what was done to it; of very many, those left out come first."""
    columns = [*pipeline.schema.columns]
    if len(columns) > _MOST_COLUMNS:
        columns.sort(key=lambda column: column.is_used)
    shown = [(column, _treatment(column, pipeline.features)) for column in columns[:_MOST_COLUMNS]]
    n_used = sum(column.is_used for column in columns)
    counts = {"n_used": n_used, "n_unused": len(columns) - n_used}
    return {"rows": shown, "n_more": len(columns) - len(shown), **counts}


def _treatment(column: Column, features: Features) -> str:
    if not column.is_used:
        return f"Left out: {column.reason or column.kind}"
    if column.kind == "text":
        if (vocabulary := features.vocabularies.get(column.name)) is None:
            return "Left out: this model did as well without it"
        noun = "word" if vocabulary.analyzer == "words" else "character n-gram"
        return f"Weighed by tf-idf, as {counted(len(vocabulary), noun)}"
    is_scaled = features.scaling is not None
    done = "Standardised" if is_scaled else "Used as it is"
    if column.kind == "category":
        levels = f"{counted(len(column.levels), 'level')} ({listed(column.levels, 4)})"
        done = f"{levels}, one-hot encoded" if is_scaled else levels
    elif column.kind == "date":
        done = f"Split into {listed(column.date_parts)}"
    elif column.kind == "image":
        done = f"Resized to {column.image_shape[1]} × {column.image_shape[0]} pixels"
    if not column.n_missing:
        return done
    filled = "flagged" if column.kind == "category" else "filled with the mean, and flagged"
    return f"{done}; gaps {filled if is_scaled else 'need no filling'}"


def confusion_table(findings: Findings) -> dict[str, Any]:
    """Counts by actual and predicted class. Of many, all but the most mistaken are pooled."""
    counts, labels = findings.confusion(), [*findings.assignment.schema.classes]
    right = counts.diagonal().copy()
    if len(labels) > _MOST_CLASSES:
        order = np.argsort(right - counts.sum(axis=1), kind="stable")
        kept, rest = np.sort(order[: _MOST_CLASSES - 1]), order[_MOST_CLASSES - 1 :]
        order, starts = np.concatenate([kept, rest]), np.arange(_MOST_CLASSES)
        counts = np.add.reduceat(np.add.reduceat(counts[order], starts)[:, order], starts, axis=1)
        right = np.add.reduceat(right[order], starts)
        labels = [*(labels[code] for code in kept), f"{len(rest):,} others"]
    rows = []
    for i, (label, row) in enumerate(zip(labels, counts.tolist(), strict=True)):
        cells = [Count(n, n / max(sum(row), 1), i == j) for j, n in enumerate(row)]
        rows.append((label, cells, f"{right[i] / sum(row):.1%}" if sum(row) else ""))
    return {
        "labels": labels,
        "rows": rows,
        "is_pooled": len(labels) < len(findings.assignment.schema.classes),
    }


def mistake_table(findings: Findings, source: str) -> dict[str, Any]:
    """The worst held-out rows, with their values in the columns that matter most."""
    schema, (mistakes, n_searched) = findings.assignment.schema, worst_mistakes(findings)
    used = {column.name: column for column in schema.columns if column.is_used}
    measured = findings.rehearsal.importances.columns if findings.rehearsal else ()
    names = dict.fromkeys([*(each.column for each in measured if each.column in used), *used])
    columns = [used[name] for name in names][:_MOST_CELLS]
    rows = [
        {
            "line": int(mistake.row.lines[0]),
            "figures": _figures(mistake, schema.classes),
            "cells": [_cell(mistake.row, column) for column in columns],
        }
        for mistake in mistakes
    ]
    files = {}
    if rows and Path(source).is_dir():  # A folder has no lines to look up, so name each image.
        table = read_table(source)
        files = dict(zip(table.lines.tolist(), table.cells["file"], strict=True))
    return {"columns": columns, "rows": rows, "n_searched": n_searched, "files": files}


def _figures(mistake: Mistake, classes: tuple[str, ...]) -> list[str]:
    """Actual, predicted, and how sure or how far off."""
    actual = np.asarray(mistake.row.y)[0]
    if classes:
        return [classes[actual], classes[mistake.said], f"{mistake.size:.1%}"]
    return [amount_text(actual, 6), amount_text(mistake.said), amount_text(mistake.size)]


def _cell(row: Dataset, column: Column) -> str:
    if column.kind == "text":
        return shortened(row.texts.get(column.name, [""])[0], _LONGEST_TEXT)
    places = [j for j, feature in enumerate(row.features) if feature.column == column.name]
    if column.kind == "image":
        return _as_data_url(row.X[0, places].reshape(column.image_shape))
    return cell_text(row.features[places[0]], float(row.X[0, places[0]]))


def _as_data_url(pixels: NDArray[Any]) -> str:
    from PIL import Image

    image = Image.fromarray(pixels.astype(np.uint8)[..., 0 if pixels.shape[2] == 1 else slice(3)])
    image.thumbnail((64, 64))
    image.save(png := BytesIO(), "png")
    return f"data:image/png;base64,{b64encode(png.getvalue()).decode()}"
