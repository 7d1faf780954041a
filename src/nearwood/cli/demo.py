"""`nearwood demo`: the whole job, on a table that needs no download."""

from pathlib import Path

import click

from nearwood.cli.train import suggest_predicting, train_and_save


@click.command("demo")
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    default="nearwood-demo.nw",
    show_default=True,
    metavar="MODEL.nw",
    help="Where to save the model.",
)
def command(out: Path) -> None:
    """Run `nearwood train` on the bundled Iris table: 150 flowers of three species."""
    from nearwood.datasets import IRIS_CREDIT, IRIS_PATH, IRIS_TARGET
    from nearwood.views.terminal import say
    from nearwood.workflow.assignment import TrainOptions
    from nearwood.workflow.columns import ColumnOptions
    from nearwood.workflow.reading import ReadOptions

    say(f"{IRIS_CREDIT}.")
    say(f"$ nearwood train {IRIS_PATH.name} --target {IRIS_TARGET}", bold=True)
    file = str(IRIS_PATH)
    train_and_save(file, IRIS_TARGET, ReadOptions(), ColumnOptions(), TrainOptions(), out)
    suggest_predicting(out, file)
