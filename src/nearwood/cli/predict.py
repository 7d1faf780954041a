"""`nearwood predict`: a CSV of answers on standard output, and all else on standard error."""

import sys
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import click

from nearwood.cli.models import open_model
from nearwood.cli.options import reading_options
from nearwood.errors import InputError
from nearwood.extras import needs_extra
from nearwood.storage.paths import require_a_place
from nearwood.views.plain import printable

if TYPE_CHECKING:
    from nearwood.workflow.predicting import Model, Predictor
    from nearwood.workflow.reading import ReadOptions


@click.command("predict")
@click.argument("model", type=click.Path(path_type=Path))
@click.argument("file")
@click.option("--out", type=click.Path(path_type=Path), metavar="FILE", help="Write the CSV here.")
@click.option(
    "--keep", multiple=True, metavar="COLUMN", help="Copy a column beside the predictions."
)
@click.option(
    "--cluster",
    metavar="ADDRESS",
    help='Use this Dask scheduler, or a "local" one. FILE and --out are then folders of Parquet.',
)
@reading_options
def command(
    model: Path,
    file: str,
    out: Path | None,
    keep: tuple[str, ...],
    cluster: str | None,
    reading: "ReadOptions",
) -> None:
    """Answer for each row of FILE ("-" is standard input) with a saved MODEL, or a .rules file.

    Columns are matched by name. The CSV has the ID column, `prediction`, and each class's
    probability or a 90% interval. If FILE has the target, the answers are also scored.
    """
    from nearwood.runtime.cores import thread_count
    from nearwood.workflow.predicting import Predictor

    if cluster is not None:
        _predict_on(cluster, open_model(model), file, out, keep, reading)
        return
    predictor = Predictor(open_model(model), keep, thread_count())
    with _destination(out, Path(file)) as stream:
        for piece in predictor.write(file, reading):
            stream.write(piece)
        stream.flush()
    click.echo(printable("\n".join(_report(predictor, out))), err=True)


def _predict_on(
    cluster: str,
    model: "Model",
    folder: str,
    out: Path | None,
    keep: tuple[str, ...],
    reading: "ReadOptions",
) -> None:
    from nearwood.workflow.guesses import counted

    with needs_extra("cluster", "Running on a cluster"):
        from nearwood.cluster.prediction import write_answers
    if out is None or str(out) == "-":
        raise InputError("A cluster writes its answers as Parquet files. Give --out a new folder.")
    written = write_answers(model, folder, out, keep, cluster, reading=reading)
    lines = [f"Warning: {written.warning}"] if written.warning else []
    lines.append(f"Predicted {counted(written.n_rows, 'row')} into {out}.")
    click.echo(printable("\n".join(lines)), err=True)


def _destination(out: Path | None, source: Path) -> AbstractContextManager[BinaryIO]:
    from nearwood.runtime.files import write_atomically
    from nearwood.storage.model_file import is_model_file

    if out is None or str(out) == "-":
        return nullcontext(sys.stdout.buffer)
    require_a_place(out, "--out")
    if out.is_file() and (is_model_file(out) or (source.exists() and out.samefile(source))):
        raise InputError(
            f"{out} is a model or the input, so it was left alone. Give --out another name."
        )
    return write_atomically(out)


def _report(predictor: "Predictor", out: Path | None) -> list[str]:
    from nearwood.workflow.guesses import counted

    lines = [
        f"Warning: {guess}" if guess.is_warning else str(guess) for guess in predictor.findings()
    ]
    lines.append(f"Predicted {counted(predictor.n_rows, 'row')}{f' into {out}' if out else ''}.")
    card = predictor.scorecard
    if card.n_rows:
        scores = (
            f"{label} {score:.{3 if abs(score) < 100 else 1}f}"
            for label, score in card.scores().items()
        )
        lines.append(f"On the {counted(card.n_rows, 'row')} with a target: {', '.join(scores)}.")
    return lines
