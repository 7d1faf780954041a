"""Building Dask tasks, and waiting for them.

No data is scattered: Dask cannot recompute that. A value that many tasks need is itself a task.
"""

import logging
import re
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import partial
from typing import Any
from uuid import uuid4

from dask.delayed import Delayed, delayed
from distributed import Client, Future, KilledWorker, Reschedule, get_worker
from distributed.comm import CommClosedError

from nearwood.cluster.connection import ClusterError
from nearwood.errors import InputError
from nearwood.runtime.threads import check_interrupt, single_threaded_blas, stopping_when

_FAN_IN = 4
_POLL_SECONDS = 0.1
_REFUSAL = re.compile(r"^Exception: .(?:Input|Parameter)Error\(", re.MULTILINE)


def task(function: Callable[..., Any], *inputs: Any, **constants: Any) -> Delayed:
    """function(*inputs, **constants) on a worker. Inputs may be other tasks, or lists of them."""
    name = function.__name__.strip("_")
    # Inside a partial, Dask neither takes the constants apart nor hashes them.
    call = partial(_run, partial(function, **constants))
    return delayed(call, name="nearwood", pure=False)(*inputs, dask_key_name=f"{name}-{uuid4()}")


def shared(value: Any) -> Delayed:
    """A value that goes to each worker once, however many of its tasks need it."""
    return task(_constant, value=value)


def merged(merge: Callable[..., Any], tasks: Sequence[Delayed], **constants: Any) -> Delayed:
    """merge(a list of results), a few at a time, in a tree that is the same on any cluster."""
    while len(tasks) > 1:
        starts = range(0, len(tasks), _FAN_IN)
        tasks = [task(merge, list(tasks[i : i + _FAN_IN]), **constants) for i in starts]
    return tasks[0]


def start(client: Client, tasks: Sequence[Delayed]) -> list[Future]:
    """Hand tasks to the scheduler."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")  # Its advice is to scatter.
        return client.compute(list(tasks), optimize_graph=False)


def compute(
    client: Client, tasks: Sequence[Delayed], heed: Callable[[], None] = check_interrupt
) -> list[Any]:
    """The tasks' results. If `heed` raises meanwhile, or one task fails, all are cancelled."""
    futures = start(client, tasks)
    try:
        for future in futures:
            while not future.done():
                with suppress(TimeoutError):
                    future.exception(_POLL_SECONDS)
                heed()
            if future.status == "error":
                future.result()
        return client.gather(futures)
    except KilledWorker:
        raise ClusterError(
            "The same task killed several workers in turn, most likely by running out of memory. "
            "Give the workers more memory, or use smaller parts or fewer sample_rows."
        ) from None
    except (CancelledError, CommClosedError) as error:
        raise ClusterError(
            f"The scheduler was lost, or it cancelled the job ({str(error).strip()}). Check the "
            "cluster, and run the job again."
        ) from None
    finally:
        for future in futures:
            future.release()


def _constant(value: Any) -> Any:
    return value


def _run(call: Callable[..., Any], *inputs: Any) -> Any:
    """Dask cannot stop a thread, so the work itself looks whether its task was cancelled."""
    worker = get_worker()
    own = worker.state.tasks.get(worker.get_current_task())

    def reason() -> Exception | None:
        # Not an error, in case the task is wanted again after all.
        return Reschedule() if own and own.state == "cancelled" else None

    with stopping_when(reason), single_threaded_blas():
        try:
            return call(*inputs)
        except InputError:
            logging.getLogger("distributed.worker").addFilter(_is_no_refusal)
            raise


def _is_no_refusal(record: logging.LogRecord) -> bool:
    """Bad input is raised where the user is, so the worker need not log it as its own failure."""
    return not _REFUSAL.search(record.getMessage())
