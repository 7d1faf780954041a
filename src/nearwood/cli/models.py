"""Opening the MODEL that several commands take."""

from pathlib import Path
from typing import TYPE_CHECKING

from nearwood.errors import InputError

if TYPE_CHECKING:
    from nearwood.workflow.predicting import Model


def open_model(path: Path) -> "Model":
    """The model in a file that `nearwood train` saved, or in a file of rules."""
    from nearwood.storage.model_file import is_model_file, load

    if path.suffix.lower() in (".rules", ".txt") and not is_model_file(path):
        from nearwood.workflow.rules import read_rules

        return read_rules(path)
    model = load(path)
    if not hasattr(model, "schema"):
        raise InputError(
            f"{path} holds a bare {type(model).__name__}, which knows nothing of a file's columns. "
            "Use it from Python with nearwood.load, or make a model with `nearwood train`."
        )
    return model
