"""Timing a series of programs for one job, each of which adds one idea to the one before."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from benchmarks.harness import best_time
from benchmarks.tables import Table


class Step(NamedTuple):
    """One program. `run` returns the test rows' labels; or, if only its fit is to be timed, a
    function from rows to labels.

    A very slow step does only a `share` of the job, and its time is scaled up.
    """

    name: str
    run: Callable[[Table], Any]
    share: float = 1.0


def answers_of(result: Any, table: Table) -> Any:
    return result(table.X_test) if callable(result) else result


def first_rows(table: Table, share: float) -> Any:
    """This share of the test rows."""
    return table.X_test[: max(1, round(share * len(table.X_test)))]


def duration(seconds: float) -> str:
    """A time, to two or three digits."""
    amount, unit = (seconds, "s") if seconds >= 1 else (1000 * seconds, "ms")
    return f"{amount:.{0 if amount >= 10 else 1 if amount >= 1 else 2}f} {unit}"


def climb(steps: Sequence[Step], table: Table) -> Iterator[str]:
    """A Markdown table of each step's time and gain, and of how far it agrees with the last."""
    final = answers_of(steps[-1].run(table), table)
    yield "| Step | Time | Gain | Same answers |\n|---|--:|--:|--:|"
    times: list[float] = []
    for step in steps:
        if times:  # Compile, or load what is compiled. The textbook has nothing to compile.
            step.run(table.head(300, 300))
        seconds, result = best_time(lambda step=step: step.run(table))
        answers = answers_of(result, table)
        times.append(seconds / step.share)
        gain = times[-2] / times[-1] if len(times) > 1 else None
        cells = [
            step.name,
            "about " * (step.share < 1) + duration(times[-1]),
            f"{gain:.{gain < 10:d}f}x" if gain else "",
            f"{np.mean(answers == final[: len(answers)]):.1%}",
        ]
        yield f"| {' | '.join(cells)} |"
    yield f"| In all | | **{float(f'{times[0] / times[-1]:.2g}'):,.0f}x** | |"
