"""`nearwood train`: from a table to a compared, saved model."""

import json
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from nearwood.cli.options import column_options, reading_options

if TYPE_CHECKING:
    from nearwood.workflow.assignment import TrainOptions
    from nearwood.workflow.columns import ColumnOptions
    from nearwood.workflow.jobs import Runner
    from nearwood.workflow.reading import ReadOptions

_ROW_ORDER = "\0"  # Stands for --time-order with no column, as no argument can.


@click.command("train")
@click.argument("file")
@click.option("--target", metavar="COLUMN", help="The column to predict, by name or number from 1.")
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    metavar="MODEL.nw",
    help="Where to save the model. Default: FILE's name with .nw, in this folder. "
    "Only a nearwood model is ever replaced.",
)
@click.option(
    "--report",
    type=click.Path(path_type=Path),
    metavar="PAGE.html",
    help="Where to write the report. Default: beside the model.",
)
@click.option("--no-report", is_flag=True, help="Write no report.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object and nothing else.")
@click.option(
    "--models",
    multiple=True,
    metavar="NAMES",
    help="Try only some of bayes,tree,forest,neighbors,svm; nb, rf and knn work too.",
)
@click.option(
    "--metric",
    metavar="NAME",
    help="accuracy (default), balanced_accuracy, f1, auc or log_loss; r2 (default), mae or rmse.",
)
@click.option("--time", "seconds", type=float, metavar="SECONDS", help="The budget. Default: 60.")
@click.option("--group", metavar="COLUMN", help="Hold out together the rows that share a value.")
@click.option(
    "--time-order",
    is_flag=False,
    flag_value=_ROW_ORDER,
    metavar="[COLUMN]",
    help="Score on later rows only, by this column or else by the order of the rows.",
)
@click.option("--seed", type=int, help="Fixes the folds and the forests. Default: 0.")
@click.option(
    "--cluster",
    metavar="ADDRESS",
    help='Spread the fits over the workers of this Dask scheduler, or of a "local" one.',
)
@column_options
@reading_options
def command(
    file: str,
    target: str | None,
    out: Path | None,
    report: Path | None,
    no_report: bool,
    as_json: bool,
    cluster: str | None,
    columns: "ColumnOptions",
    reading: "ReadOptions",
    **comparing: Any,
) -> None:
    """Compare the five model families on FILE by cross-validation, and save the best.

    FILE is a table (CSV, TSV, xlsx, Parquet, JSON Lines, ARFF or LIBSVM, perhaps gzipped), "-" for
    standard input, or a folder of images with a subfolder for each class. Ctrl-C keeps the best
    model so far.
    """
    from nearwood.workflow.assignment import TrainOptions

    if report and no_report:
        raise click.UsageError("Give --report or --no-report, not both.")
    if comparing["time_order"] == _ROW_ORDER:
        comparing["time_order"] = True
    options = TrainOptions(**{key: value for key, value in comparing.items() if value is not None})
    out = out or _model_path(file)
    page = report or not no_report
    train_and_save(
        file, target, reading, columns, options, out, page, as_json=as_json, cluster=cluster
    )
    if not as_json:
        suggest_predicting(out, "NEW_FILE")


def train_and_save(
    file: str,
    target: str | None,
    reading: "ReadOptions",
    columns: "ColumnOptions",
    options: "TrainOptions",
    out: Path,
    report: Path | bool = True,
    *,
    as_json: bool = False,
    cluster: str | None = None,
) -> None:
    """Do the whole job, and print it as it goes; or print only JSON, at the end."""
    from nearwood.runtime.cores import thread_count
    from nearwood.storage.model_file import require_replaceable, save
    from nearwood.views import terminal
    from nearwood.views.report import saving
    from nearwood.views.report.recipe import Recipe
    from nearwood.workflow.assignment import assign
    from nearwood.workflow.compiling import compiling_ahead
    from nearwood.workflow.train import carry_out

    require_replaceable(out)  # Now, rather than after the work.
    page = saving.choose_path(report, out)
    with _runner(cluster) as runner:
        assignment = assign(file, target, reading, columns, options)
        if not as_json:
            terminal.show_reading(assignment)
        ahead = compiling_ahead(assignment, 1 if cluster else thread_count())
        with ahead, terminal.progress(only_live=as_json) as on_stage:
            run = carry_out(assignment, runner, on_stage)
    save(run.pipeline, out)
    if not as_json:
        terminal.show_findings(run.findings)
    if page is not None:
        saving.write_report(run, Recipe(file, target, reading, columns, options, out), page)
    if as_json:
        files = {"model_file": str(out), "report_file": page and str(page)}
        click.echo(json.dumps(run.pipeline.summary | files, indent=2))
    elif page is not None:
        terminal.say(f"Wrote the report {page}; open it in a browser.")


def suggest_predicting(model: Path, file: str) -> None:
    """Print where the model is, and the command that uses it."""
    from nearwood.views.terminal import say
    from nearwood.workflow.guesses import for_the_shell

    say(f"Saved {model}. Next: nearwood predict {for_the_shell(str(model), file)}", bold=True)


def _runner(cluster: str | None) -> AbstractContextManager["Runner"]:
    from nearwood.runtime.cores import thread_count
    from nearwood.workflow.jobs import LocalRunner

    if cluster is None:
        return nullcontext(LocalRunner(thread_count()))
    from nearwood.cluster.training import runner_on

    return runner_on(cluster)


def _model_path(file: str) -> Path:
    name = "" if file == "-" else Path(file).resolve().name
    return Path(f"{Path(name.removesuffix('.gz')).stem or 'model'}.nw")
