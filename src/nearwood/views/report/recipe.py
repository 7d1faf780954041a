"""The command, and the Python, that give the same model again."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from nearwood.workflow.assignment import TrainOptions
from nearwood.workflow.columns import ColumnOptions
from nearwood.workflow.guesses import for_the_shell
from nearwood.workflow.reading import ReadOptions


class Recipe(NamedTuple):
    """All that was asked of `nearwood train`."""

    file: str
    target: str | None
    reading: ReadOptions
    columns: ColumnOptions
    options: TrainOptions
    model: Path

    def command(self) -> str:
        """As a line for a shell."""
        flags = [word for pair in self._choices().items() for word in _flags(*pair)]
        words = ["nearwood", "train", self.file, *flags, *_flags("out", self.model)]
        return for_the_shell(*words)

    def python(self) -> str:
        """As a script."""
        source = "PATH_OR_FRAME" if self.file == "-" else repr(self.file)
        arguments = "".join(f", {name}={value!r}" for name, value in self._choices().items())
        return (
            f"import nearwood\n\nmodel = nearwood.train({source}{arguments})\n"
            f"nearwood.save(model, {str(self.model)!r})"
        )

    def _choices(self) -> dict[str, Any]:
        """The seed, and what differs from the defaults, as `nearwood.train` names it."""
        choices: dict[str, Any] = {} if self.target is None else {"target": self.target}
        for given in (self.reading, self.columns, self.options):
            defaults = vars(type(given)())
            for name, value in vars(given).items():
                if value != defaults[name] or name == "seed":
                    value = list(value) if isinstance(value, tuple) else value
                    choices["time" if name == "seconds" else name] = value
        return choices


def _flags(name: str, value: Any) -> Iterator[str]:
    flag = f"--{name.replace('_', '-')}"
    if isinstance(value, bool):
        yield flag if value else f"--no-{name}"
        return
    if isinstance(value, Mapping):
        flag, value = "--kind", [f"{column}={kind}" for column, kind in value.items()]
    for text in map(str, value if isinstance(value, list) else [value]):
        yield from [f"{flag}={text}"] if text.startswith("-") else [flag, text]
