"""`nearwood explain`: why a model answers as it does."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from nearwood.cli.models import open_model
from nearwood.cli.options import reading_options

if TYPE_CHECKING:
    from nearwood.workflow.reading import ReadOptions


@click.command("explain")
@click.argument("model", type=click.Path(path_type=Path))
@click.argument("file", required=False)
@click.option("--row", type=int, metavar="N", help="The row of FILE; the first of data is 1.")
@click.option("--line", type=int, metavar="N", help="The row on this line, as the report cites it.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object, with every part.")
@reading_options
def command(
    model: Path,
    file: str | None,
    row: int | None,
    line: int | None,
    as_json: bool,
    reading: "ReadOptions",
) -> None:
    """Say why a saved MODEL answers as it does for one row of FILE, in parts that add up.

    Without a row, say what matters most to the model: as measured in training, or on FILE if it
    has the target.
    """
    from nearwood.views.explanation import describe_answer, describe_importances
    from nearwood.workflow.explain.rows import explain_in_file
    from nearwood.workflow.explain.whole import importances

    if row is not None and line is not None:
        raise click.UsageError("Give --row or --line, not both.")
    if file is None and (row, line) != (None, None):
        raise click.UsageError("Name the FILE that holds the row, after the MODEL.")
    if file is None and reading != type(reading)():
        raise click.UsageError("These options say how to read a FILE. Name one, after the MODEL.")
    pipeline: Any = open_model(model)
    if (row, line) == (None, None):
        found = importances(pipeline, file and pipeline.schema.read(file, reading))
        click.echo(_as_json(found) if as_json else describe_importances(found))
        return
    why = explain_in_file(pipeline, file, reading, row=row, line=line)
    click.echo(_as_json(why) if as_json else describe_answer(why))


def _as_json(found: Any) -> str:
    return json.dumps(found.to_dict(), indent=2)
