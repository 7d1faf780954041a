import errno
import os
import subprocess
import sys

import pytest

from nearwood.cli import main, train
from nearwood.errors import InputError


def python(code, **settings):
    return subprocess.run([sys.executable, "-c", code], text=True, check=False, **settings)


@pytest.mark.parametrize("arguments", [["--help"], ["train", "--help"], ["demo", "-h"]])
def test_help_imports_nothing_heavy(arguments):
    code = (
        f"import sys; from nearwood.cli.main import run; assert run({arguments}) == 0;"
        "sys.exit(bool({'numpy', 'numba', 'polars', 'sklearn'} & set(sys.modules)))"
    )
    done = python(code, capture_output=True)
    assert done.returncode == 0
    assert done.stdout.startswith("Usage: nearwood")


@pytest.mark.parametrize("name", main.COMMANDS)
def test_every_listed_command_exists(name, capsys):
    assert main.run([name, "--help"]) == 0
    assert f"nearwood {name}" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("fault", "status", "message"),
    [
        (InputError("No column '\x1b[2J'."), 1, "nearwood: No column '\\x1b[2J'.\n"),
        (OSError(errno.ENOSPC, "No space left"), 1, "nearwood: No space left.\n"),
        (PermissionError(errno.EACCES, "Denied", "a.csv"), 1, "nearwood: a.csv: Denied. Check"),
        (MemoryError(), 1, "nearwood: Out of memory."),
        (KeyboardInterrupt(), 130, "nearwood: Interrupted.\n"),
        (BrokenPipeError(), 141, ""),
    ],
)
def test_a_failure_is_one_message_and_a_status(fault, status, message, monkeypatch, capsys):
    def fail(*_, **__):
        raise fault

    monkeypatch.setattr(train, "train_and_save", fail)
    assert main.run(["train", "a.csv"]) == status
    printed = capsys.readouterr()
    assert printed.err.startswith(message)
    assert (printed.out, printed.err.count("\n")) == ("", int(bool(message)))


def test_a_misspelt_command_gets_the_nearest(capsys):
    assert main.run(["trian"]) == 2
    assert "Did you mean 'train'" in capsys.readouterr().err


@pytest.mark.skipif(os.name == "nt", reason="Windows reports a closed pipe otherwise")
def test_a_closed_pipe_ends_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    code = "import sys; from nearwood.cli.main import main; sys.argv[1:] = ['--help']; main()"
    done = python(code, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, "")
