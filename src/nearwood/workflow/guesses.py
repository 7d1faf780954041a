"""What was guessed about a file, as data, so that each view can tell the user."""

import os
import shlex
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from nearwood.algorithms.records import Record


@dataclass(frozen=True)
class Guess(Record):
    """One finding, as a sentence without its full stop, and the flag that overrides it, if any."""

    topic: Literal["file", "rows", "task", "column", "cells"]
    text: str
    flag: str = ""
    is_warning: bool = False

    def __str__(self) -> str:
        return f"{self.text}; change with {self.flag}." if self.flag else f"{self.text}."


def counted(count: int, noun: str) -> str:
    """A count with its noun: "1 row", "2,000 rows"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quoted(text: object) -> str:
    """A user's text made fit for a message: short, and without control characters."""
    text = str(text)
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def listed(names: Sequence[object], most: int = 12) -> str:
    """The first few names, and how many more there are."""
    shown = [str(name) for name in names[:most]]
    shown = [name if name.isprintable() and len(name) <= 60 else quoted(name) for name in shown]
    return ", ".join(shown) + (f" and {len(names) - most:,} more" if len(names) > most else "")


def for_the_shell(*words: str) -> str:
    """Words as they must be typed in this system's shell."""
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
