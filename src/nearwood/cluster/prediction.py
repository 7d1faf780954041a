"""`predict`: each part of a table is answered where it is read, and written as one Parquet file.

The files go to a hidden folder, which takes the name of `out` only when it is complete.
"""

import os
import shutil
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet
from distributed import Client

from nearwood.cluster.connection import connect
from nearwood.cluster.parts import Part, Parts, open_parts
from nearwood.cluster.tasks import compute, shared
from nearwood.errors import InputError
from nearwood.runtime.files import write_atomically

Columns = dict[str, Any]


class Written(NamedTuple):
    """How many rows were answered, and how many of each column's values were new to the model."""

    n_rows: int
    unseen: Counter[str]

    @property
    def warning(self) -> str | None:
        counts = ", ".join(f"{name} ({count:,})" for name, count in self.unseen.most_common())
        return f"Rows with values unseen in training: {counts}" if counts else None


def predict(
    model: Any,
    source: Any,
    out: str | os.PathLike[str],
    *,
    keep: Sequence[str] | str = (),
    probabilities: bool = True,
    cluster: Any = None,
) -> int:
    """Answer for each row of a table of any size, and return the number of rows.

    Parameters
    ----------
    model : a fitted estimator, or a model from `nearwood.train`
    source : Dask array or frame, or the path of a folder of Parquet files
        Columns are matched by name.
    out : path
        A new or empty folder that the workers can reach. It gets a Parquet file for each part, in
        order, with `prediction` and either `probability_CLASS` or `lower` and `upper`, as far as
        the model has them.
    keep : list of str
        Columns to copy beside the answers. A `train` model also copies its ID column.
    probabilities : bool
        False writes only `prediction`, which is quicker.
    cluster : str or Client, optional
        As in `connect`.
    """
    keep = [keep] if isinstance(keep, str) else list(keep)
    written = write_answers(model, source, Path(out), keep, cluster, probabilities=probabilities)
    if written.warning:
        warnings.warn(written.warning, stacklevel=2)
    return written.n_rows


def write_answers(
    model: Any,
    source: Any,
    out: Path,
    keep: Sequence[str],
    cluster: Any,
    *,
    probabilities: bool = True,
    reading: Any = None,
) -> Written:
    """`predict`, for the command too. `reading` is the ReadOptions for a `train` model."""
    if not (hasattr(model, "predict") or hasattr(model, "schema")):
        raise InputError(f"A {type(model).__name__} cannot predict. Pass a fitted model.")
    if hasattr(model, "__sklearn_is_fitted__") and not model.__sklearn_is_fitted__():
        raise InputError(f"This {type(model).__name__} is not fitted yet. Fit it first.")
    parts = open_parts(source)
    parts.require(keep)
    if not hasattr(model, "schema"):
        parts = _features_for(model, parts, keep)
    if cluster is None:
        cluster = getattr(model, "cluster", None)
    with _drafting(out, source) as draft, connect(cluster) as client:
        options = {"keep": keep, "probabilities": probabilities, "reading": reading}
        written = _write_parts(client, model, parts, draft, options)
        n_rows = sum(part.n_rows for part in written)
        if not n_rows:
            raise InputError("The table has no rows of data. Add the rows to predict.")
    return Written(n_rows, sum((part.unseen for part in written), Counter()))


def _features_for(estimator: Any, parts: Parts, keep: Sequence[str]) -> Parts:
    if parts.features is None:
        return parts
    others = [name for name in parts.features if name not in keep]
    return parts.narrowed(list(getattr(estimator, "feature_names_in_", others)), keep)


@contextmanager
def _drafting(out: Path, source: Any) -> Iterator[Path]:
    folder = out.resolve()
    if not folder.parent.is_dir():
        raise InputError(f"Cannot write {out}. Name a new folder inside one that exists.")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{out} already holds data, so it was left alone. Name a new folder.")
    if isinstance(source, str | os.PathLike) and folder.is_relative_to(Path(source).resolve()):
        raise InputError(f"{out} would become part of the table. Name a folder outside {source}.")
    draft = folder.with_name(f".{folder.name[:50]}.{os.urandom(6).hex()}.tmp")
    draft.mkdir()
    try:
        yield draft
        for unfinished in draft.glob(".*"):  # A worker died while it was writing.
            unfinished.unlink(missing_ok=True)
        if folder.exists():
            folder.rmdir()
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _write_parts(
    client: Client, model: Any, parts: Parts, folder: Path, options: dict[str, Any]
) -> list[Written]:
    def writing(number: int, answerer: Any) -> Any:
        path = folder / f"part-{number:0{max(5, len(str(len(parts))))}}.parquet"
        return parts.on(number, _write_part, answerer, path=path, **options)

    if hasattr(model, "polling"):
        # A search keeps every worker busy by itself, and several would hold the whole table.
        polls = (model.polling(parts.on(i, _features)) for i in range(len(parts)))
        return [compute(client, [writing(i, poll)])[0] for i, poll in enumerate(polls)]
    everywhere = shared(model)
    return compute(client, [writing(number, everywhere) for number in range(len(parts))])


def _features(part: Part) -> Any:
    return part.X


def _write_part(
    part: Part, model: Any, path: Path, keep: Sequence[str], probabilities: bool, reading: Any
) -> Written:
    if not len(part):
        return Written(0, Counter())
    if not path.parent.is_dir():
        raise InputError(f"A worker cannot see {path.parent.parent}. Write to a shared folder.")
    unseen: Counter[str] = Counter()
    if hasattr(model, "schema"):
        answers, ids, unseen = _ask_pipeline(model, part, reading)
        keep = list(dict.fromkeys([*ids, *keep]))
    else:
        answers = _ask_estimator(model, part.X, probabilities)
    answers = answers if probabilities else {"prediction": answers["prediction"]}
    # Our columns keep their names, so that `prediction` is never one of the user's.
    copied = {f"{name} (2)" if name in answers else name: _column(part, name) for name in keep}
    with write_atomically(path, durable=False) as file:
        pyarrow.parquet.write_table(pa.table(copied | answers), file)
    return Written(len(part), unseen)


def _column(part: Part, name: str) -> Any:
    if isinstance(part.rows, pa.Table) or name in part.rows.columns:
        return part.rows[name]
    return part.rows.index


def _ask_estimator(estimator: Any, X: Any, probabilities: bool) -> Columns:
    predictions = np.asarray(estimator.predict(X))
    if predictions.ndim > 1:
        return {"prediction": pa.array(list(predictions))}
    columns = {"prediction": predictions}
    if probabilities and hasattr(estimator, "classes_") and hasattr(estimator, "predict_proba"):
        columns |= _by_class(estimator.classes_, estimator.predict_proba(X))
    return columns


def _ask_pipeline(model: Any, part: Part, reading: Any) -> tuple[Columns, list[str], Counter[str]]:
    """The answers, the names of the ID columns, and the counts of unseen values."""
    from nearwood.workflow.reading import read_table

    schema = model.schema
    table = replace(read_table(part.rows, schema.expecting(reading)), origin="the part")
    dataset, names = schema.apply(table), schema.locate(table)
    predictions, shares, interval = model.answer(dataset, 1)
    columns = {"prediction": schema.labels(predictions) if schema.classes else predictions}
    if shares is not None:
        columns |= _by_class(schema.classes, shares)
    if interval is not None:
        columns |= {"lower": interval[:, 0], "upper": interval[:, 1]}
    ids = [names.get(column.name) for column in schema.columns if column.names_rows]
    return columns, [name for name in ids if name in (part.features or ())], Counter(dataset.unseen)


def _by_class(classes: Sequence[Any], shares: Any) -> Columns:
    return {f"probability_{label}": share for label, share in zip(classes, shares.T, strict=True)}
