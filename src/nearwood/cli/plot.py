"""`nearwood plot`: a subcommand for each function of `nearwood.plot`, under the same name."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import wraps
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from nearwood.cli.models import open_model
from nearwood.cli.options import Command, column_options, reading_options
from nearwood.errors import InputError
from nearwood.views.plain import printable

if TYPE_CHECKING:
    from nearwood.views.plots.sample import Sample

_COLUMNS = click.option(
    "--column",
    "drawn",
    multiple=True,
    metavar="COLUMN",
    help="A column to draw; give it once for each axis. Default: the most telling.",
)
_QUERY = click.option("--query", nargs=2, metavar="X Y", help="Star this place, and answer for it.")
_SCALE = click.option(
    "--scale/--no-scale", default=True, help="Give the columns one spread (default), or don't."
)


@click.group("plot")
def command() -> None:
    """Draw a table, or a model that `nearwood train` saved, as PNG or SVG.

    For example: nearwood plot scatter iris.csv --target species --out iris.png
    """


def _picture(choose: Command) -> click.Command:
    """Make a subcommand of a function that returns the arguments for its picture."""
    name = choose.__name__

    @wraps(choose)
    def draw_and_save(out: Path, **arguments: Any) -> None:
        from nearwood.views.plots import canvas

        _require_writable(out, arguments)
        canvas.draw_without_a_screen()
        draw = getattr(import_module(f"nearwood.views.plots.{name}"), name)
        with warnings.catch_warnings(record=True) as caught:
            axes = draw(**choose(**arguments))
            canvas.save(axes[0] if isinstance(axes, list) else axes, out)
        for message in dict.fromkeys(str(warning.message) for warning in caught):
            click.echo(f"Warning: {printable(message)}", err=True)
        click.echo(f"Saved {printable(str(out))}.")

    out = click.option(
        "--out",
        type=click.Path(path_type=Path),
        default=f"{name.replace('_', '-')}.png",
        show_default=True,
        metavar="FILE",
        help="A .png or .svg file.",
    )
    return command.command(name.replace("_", "-"))(out(draw_and_save))


def _require_writable(out: Path, arguments: dict[str, Any]) -> None:
    from nearwood.storage.model_file import is_model_file

    if out.suffix.lower() not in (".png", ".svg") or out.is_dir() or not out.parent.is_dir():
        raise InputError(f"Cannot write {out}. Give --out a .png or .svg in a folder that exists.")
    read = [Path(str(arguments[key])) for key in ("file", "image") if arguments.get(key)]
    if out.is_file() and (
        is_model_file(out) or any(map(out.resolve().is_relative_to, map(Path.resolve, read)))
    ):
        raise InputError(
            f"{out} is a model or is being read, so it was left alone. Give --out another name."
        )


def _of_a_table(choose: Command) -> Command:
    """Add FILE and the options for reading it; the function gets its rows as `sample`."""

    @click.argument("file")
    @click.option("--target", metavar="COLUMN", help="The column to predict, by name or number.")
    @column_options
    @reading_options
    @wraps(choose)
    def read(file: str, target: str | None, columns: Any, reading: Any, **others: Any) -> Any:
        from nearwood.views.plots.sample import typed_sample
        from nearwood.workflow.columns import describe
        from nearwood.workflow.reading import read_table

        table = read_table(file, replace(reading, names=(target,) if target else ()))
        # A column that is asked for by name is wanted, even if it looks like an ID.
        asked = [name for name in others.get("drawn", ()) if table.lookup(name)]
        schema = describe(table, target, replace(columns, keep=(*columns.keep, *asked)))
        for guess in schema.guesses:
            if guess.is_warning:
                click.echo(f"Warning: {printable(str(guess))}", err=True)
        return choose(typed_sample(schema, table), **others)

    return read


def _of_a_model(choose: Command) -> Command:
    """Add MODEL, FILE and the options for reading it; the function gets `model` and `sample`."""

    @click.argument("model", type=click.Path(path_type=Path))
    @click.argument("file")
    @reading_options
    @wraps(choose)
    def read(model: Path, file: str, reading: Any, **others: Any) -> Any:
        from nearwood.views.plots.sample import typed_sample

        loaded = open_model(model)
        return choose(loaded, typed_sample(loaded.schema, file, reading), **others)

    return read


def _named(sample: "Sample", drawn: Sequence[str]) -> list[str] | None:
    """Columns by name, where some may be given by their number in the file."""
    names = {str(column.position + 1): column.name for column in sample.schema.columns}
    names |= {name: name for name in names.values()}
    return [names.get(name, name) for name in drawn] or None


@_picture
@_of_a_table
@_COLUMNS
def scatter(sample: "Sample", drawn: Sequence[str]) -> dict[str, Any]:
    """The rows of FILE as points, on two or three columns."""
    return {"X": sample, "columns": _named(sample, drawn)}


@_picture
@_of_a_table
@click.option(
    "--column", "drawn", multiple=True, metavar="COLUMN", help="Default: the most telling."
)
def densities(sample: "Sample", drawn: Sequence[str]) -> dict[str, Any]:
    """How one column of FILE is spread within each class."""
    if len(drawn) > 1:
        raise InputError("This picture shows one column. Give --column once.")
    return {"X": sample, "column": next(iter(_named(sample, drawn) or ()), None)}


@_picture
@_of_a_table
@_COLUMNS
@click.option("--k", "ks", type=int, multiple=True, help="Repeatable. Default: 1, 5 and 25.")
@_QUERY
@_SCALE
def regions_by_k(sample: "Sample", drawn: Any, ks: Any, **others: Any) -> dict[str, Any]:
    """The neighbours' vote on two columns, for several K."""
    return {"X": sample, "columns": _named(sample, drawn), "ks": ks or None, **others}


@_picture
@_of_a_table
@click.option("--max-k", type=int, default=30, show_default=True, help="The largest K.")
@_SCALE
def error_by_k(sample: "Sample", **others: Any) -> dict[str, Any]:
    """The error of a vote of neighbours on FILE, for each K."""
    return {"X": sample, **others}


@_picture
@_of_a_table
@click.option("--image", metavar="FILE", help="The query, as an image file.")
@click.option("--row", type=click.IntRange(1), help="Or as one of the images, from 1 (default).")
@click.option("--k", type=int, default=5, show_default=True, help="How many neighbours.")
def nearest_images(sample: "Sample", image: str | None, row: int | None, k: int) -> dict[str, Any]:
    """An image beside its nearest in FILE, a folder of images."""
    if image and row:
        raise InputError("Give either --image or --row, not both.")
    return {"images": sample, "query": image or (row or 1) - 1, "k": k}


@_picture
@_of_a_model
@_COLUMNS
@_QUERY
def regions(model: Any, sample: "Sample", drawn: Sequence[str], query: Any) -> dict[str, Any]:
    """MODEL's answers on two columns or one, behind FILE's rows."""
    return {"model": model, "X": sample, "columns": _named(sample, drawn), "query": query}


@_picture
@click.argument("model", type=click.Path(path_type=Path))
@click.option("--depth", type=int, default=3, show_default=True, help="Levels of questions.")
@click.option(
    "--number", type=click.IntRange(1), default=1, help="Which of a forest's trees, from 1."
)
@click.option("--merge/--no-merge", default=True, help="Join leaves that answer alike (default).")
def tree(model: Path, depth: int, number: int, merge: bool) -> dict[str, Any]:
    """The questions of MODEL, a tree or a forest."""
    return {"model": open_model(model), "max_depth": depth, "number": number - 1, "merge": merge}


@_picture
@_of_a_model
@click.option("--class", "classes", multiple=True, metavar="LABEL", help="One side. Repeatable.")
def margin(model: Any, sample: "Sample", classes: Sequence[str]) -> dict[str, Any]:
    """An SVM's margin, and its support vectors in FILE."""
    return {"model": model, "X": sample, "classes": classes}


@_picture
@click.argument("model", type=click.Path(path_type=Path))
@click.argument("file", required=False)
@click.option("--top", type=int, default=15, show_default=True, help="The most columns to draw.")
@reading_options
def importances(model: Path, file: str | None, top: int, reading: Any) -> dict[str, Any]:
    """What matters most to MODEL, in training or on FILE."""
    loaded = open_model(model)
    rows = None if file is None else loaded.schema.read(file, reading)
    return {"model": loaded, "X": rows, "top": top}


@_picture
@_of_a_model
def confusion(model: Any, sample: "Sample") -> dict[str, Any]:
    """The rows of FILE by true class and by MODEL's answer."""
    return {"model": model, "X": sample}


@_picture
@_of_a_model
def predicted(model: Any, sample: "Sample") -> dict[str, Any]:
    """MODEL's numbers for FILE against the actual ones."""
    return {"model": model, "X": sample}
