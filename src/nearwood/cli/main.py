"""The `nearwood` command: finds a subcommand, and turns each failure into a message and a status.

A subcommand is the click command named `command` in the module `nearwood.cli.<name>`, which is
imported only when it runs.
"""

import atexit
import errno
import gc
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import Any, NoReturn

import click

from nearwood import __version__
from nearwood.errors import InputError

COMMANDS = {
    "demo": "See the whole job on the bundled Iris flowers.",
    "train": "Compare the five model families on a table, and save the best.",
    "predict": "Answer for each row of a file with a saved model.",
    "explain": "Say why a saved model answers as it does, or what matters most to it.",
    "plot": "Draw a table or a saved model, as PNG or SVG.",
    "play": "Draw points in the browser, and watch the five models learn.",
    "ask": "Ask the questions in a file of rules, one by one.",
    "export": "Write a saved model as ONNX, for other programs to run.",
    "warmup": "Compile for this processor now, so that no later run waits.",
}

FAILED = 1
INTERRUPTED = 130  # As a shell reports SIGINT and SIGPIPE: 128 + the signal's number.
PIPE_CLOSED = 141
_OBJECTS_A_COLLECTION = 100_000  # Imports make many objects, and next to no garbage.


class _LazyGroup(click.Group):
    """Holds stand-ins, which serve for help and for suggestions."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def resolve_command(self, ctx: click.Context, args: list[str]) -> tuple[Any, Any, list[str]]:
        name, stand_in, rest = super().resolve_command(ctx, args)
        return name, stand_in and import_module(f"nearwood.cli.{name}").command, rest


@click.group(
    "nearwood",
    cls=_LazyGroup,
    commands=[click.Command(name, short_help=summary) for name, summary in COMMANDS.items()],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, message="nearwood %(version)s")
def _nearwood() -> None:
    """From a table to a compared, saved model: neighbours, trees, forests, SVM and naive Bayes."""


def run(arguments: Sequence[str]) -> int:
    """Run one command line, and return its exit status."""
    try:
        with _nearwood.make_context("nearwood", list(arguments)) as context:
            _nearwood.invoke(context)
        sys.stdout.flush()  # A full disk or a closed pipe may show only now.
    except click.exceptions.Exit as done:
        return done.exit_code
    except click.ClickException as misuse:
        misuse.show()
        return misuse.exit_code
    except (KeyboardInterrupt, click.Abort):
        return _fail("Interrupted.", INTERRUPTED)
    except BrokenPipeError:  # The reader, such as `head`, has all that it wants.
        return PIPE_CLOSED
    except InputError as fault:
        return _fail(str(fault))
    except OSError as fault:
        return _fail(_describe(fault))
    except MemoryError:
        return _fail("Out of memory. Use fewer rows or columns, or a machine with more memory.")
    return 0


def main() -> NoReturn:
    """The entry point of the `nearwood` script."""
    status: int | None = None

    @atexit.register  # The first registered, so the last to run.
    def leave() -> None:
        """Skip the taking apart of Numba and Polars, which costs 0.2 s."""
        for stream in (sys.stdout, sys.stderr):
            with suppress(OSError, ValueError, AttributeError):  # `run` has reported it.
                stream.flush()
        if status is not None:
            os._exit(status)

    gc.set_threshold(_OBJECTS_A_COLLECTION)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):  # A label that the terminal cannot show is no failure.
            stream.reconfigure(errors="backslashreplace")
    status = run(sys.argv[1:])
    sys.exit(status)


def _describe(fault: OSError) -> str:
    cause = fault.strerror or str(fault)
    if fault.filename is None:
        return f"{cause}."
    if fault.errno == errno.ENOSPC:
        return f"{fault.filename}: {cause}. Free some, or write to another disk."
    return f"{fault.filename}: {cause}. Check the path, and that you may use it."


def _fail(message: str, status: int = FAILED) -> int:
    from nearwood.views.plain import printable

    click.echo(f"nearwood: {printable(message)}", err=True)
    return status
