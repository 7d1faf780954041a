"""`nearwood warmup`: compile ahead of time. Numba compiles on one thread, so use processes."""

import os
import subprocess
import sys
import time

import click

from nearwood.errors import InputError

# A family's tasks share most kernels, so they are kept apart in time; the slowest go first.
_JOBS = [
    ("forest", "classification"),
    ("neighbors", "classification"),
    ("svm", "classification"),
    ("bayes", "classification"),
    ("forest", "regression"),
    ("neighbors", "regression"),
    ("svm", "regression"),
]


@click.command("warmup")
def command() -> None:
    """Compile what `train`, `predict` and the estimators' defaults need, for this processor.

    A rarer option, such as another metric or criterion, still compiles its own part on first use.
    """
    from nearwood.runtime.cache import writable_folder
    from nearwood.runtime.threads import each, thread_count

    folder, start = writable_folder(), time.perf_counter()
    if folder is None:
        raise InputError("No cache folder can be written. Set NUMBA_CACHE_DIR to one that can.")
    click.echo(f"Compiling into {folder}; this takes a minute or two.", err=True)
    each(_run, _JOBS, thread_count())
    click.echo(f"Ready in {time.perf_counter() - start:.0f} s.", err=True)


def _run(job: tuple[str, str]) -> None:
    done = subprocess.run(
        [sys.executable, "-P", "-m", "nearwood.warmup", *job],
        env=os.environ | {"OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        cause = (done.stderr.strip().splitlines() or ["it was killed"])[-1]
        raise InputError(f"Could not compile {' '.join(job)}: {cause}. Try `nearwood demo`.")
    click.echo(f"  {', '.join(job)}", err=True)
