"""The one seam through which every fit of `train` runs.

A job is a small value. It is done by a plain function of a *shared* value, the same for many
jobs, and returns its result; all three can be pickled, so a `Runner` may be other machines.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from nearwood.runtime.threads import each

Result = TypeVar("Result")


class Runner(Protocol):
    """Does jobs somewhere. No result depends on where, or on the number of threads."""

    n_machines: int

    def map(
        self, function: Callable[[Any, Any, int], Result], shared: Any, jobs: Sequence[Any]
    ) -> list[Result]:
        """[function(shared, job, threads) for job in jobs], heeding `check_interrupt`."""


@dataclass
class LocalRunner:
    """This process's threads. One that runs out of jobs helps inside another's."""

    threads: int
    n_machines: int = 1

    def map(
        self, function: Callable[[Any, Any, int], Result], shared: Any, jobs: Sequence[Any]
    ) -> list[Result]:
        return each(lambda job: function(shared, job, self.threads), jobs, self.threads)
