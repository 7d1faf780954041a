"""Where the report goes. It takes the place of an earlier report, and of no other file."""

from pathlib import Path
from typing import TYPE_CHECKING

from nearwood.errors import InputError
from nearwood.runtime.files import write_atomically
from nearwood.storage.paths import opening_of, require_a_place

if TYPE_CHECKING:
    from nearwood.views.report.recipe import Recipe
    from nearwood.workflow.train import Run

_OPENING = b"<!doctype html><!-- nearwood report -->"


def choose_path(wanted: Path | bool, model: Path) -> Path | None:
    """Where to write: a path that is asked for, True for beside the model, or False for nowhere."""
    if isinstance(wanted, Path):
        return _require_free(wanted, model)
    return _beside(model) if wanted else None


def _beside(model: Path) -> Path | None:
    """The first free name beside a model; None if the model goes to a pipe or a device."""
    if model.exists() and not model.is_file():
        return None
    path, number = model.with_suffix(".html"), 1
    while path == model or not _is_free(path):
        path = model.with_name(f"{model.stem}.report{number if number > 1 else ''}.html")
        number += 1
    return path


def _require_free(path: Path, model: Path) -> Path:
    """Refuse a path that cannot take the report, or that holds something else."""
    require_a_place(path, "--report")
    if path.resolve() == model.resolve():
        raise InputError(f"{path} is where the model goes. Give --report another name.")
    if not _is_free(path):
        raise InputError(
            f"{path} exists and is not a nearwood report, so it was left alone. Give --report "
            "another name."
        )
    return path


def write_report(run: "Run", recipe: "Recipe", path: Path) -> None:
    """Write the whole report, or nothing."""
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    from nearwood.views.report.parts import gather

    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("page.html").render(gather(run, recipe))
    _require_free(path, recipe.model)  # Training may have taken a while.
    with write_atomically(path, durable=False) as file:
        file.write(_OPENING + page.encode(errors="backslashreplace"))


def _is_free(path: Path) -> bool:
    try:
        return not path.is_dir() and opening_of(path, len(_OPENING)) in (_OPENING, b"")
    except PermissionError:
        return False
