"""`nearwood train` on a cluster: each trial on a fold, and each share of the trees, is a task.

The table is read here and goes to each worker once, so it must fit in a worker's memory.
"""

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from distributed import Client, Future

from nearwood.cluster.connection import connect
from nearwood.cluster.tasks import compute, shared, start, task
from nearwood.runtime import budget
from nearwood.runtime.threads import Abandoned, check_interrupt, thread_count

if TYPE_CHECKING:
    from nearwood.workflow.pipeline import Pipeline

_QUICKEST_COMPILING = 0.5  # Seconds. Jobs that end sooner are not worth asking about.


def train(
    source: Any, target: str | int | None = None, *, cluster: Any = None, **options: Any
) -> "Pipeline":
    """`nearwood.train`, with its fits spread over a cluster. It returns the same model.

    `cluster` is as in `connect`, and the other arguments are those of `nearwood.train`.
    """
    from nearwood.workflow.entry import train as train_with

    with runner_on(cluster, options.pop("n_jobs", None)) as runner:
        return train_with(source, target, runner=runner, **options)


@contextmanager
def runner_on(cluster: Any, n_jobs: int | None = None) -> Iterator["DaskRunner"]:
    """A runner for as long as the connection lasts."""
    with connect(cluster) as client:
        yield DaskRunner(client, n_jobs)


class DaskRunner:
    """A `workflow.jobs.Runner` whose jobs run on a cluster's workers."""

    def __init__(self, client: Client, n_jobs: int | None = None) -> None:
        self._client = client
        self.threads = thread_count(n_jobs)  # For the little that runs here.
        threads_by_worker = client.nthreads()
        self.n_machines = max(len(threads_by_worker), 1)
        self._worker_threads = min(threads_by_worker.values(), default=1)
        self._sent: tuple[Any, Future] | None = None
        self._compiled: dict[str, float] = client.run(_seconds_compiling, on_error="ignore")

    def map(
        self, function: Callable[[Any, Any, int], Any], common: Any, jobs: Sequence[Any]
    ) -> list[Any]:
        """[function(common, job, threads) for job in jobs]."""
        self._heed_deadline()
        if self._sent is None or self._sent[0] is not common:
            self._sent = common, start(self._client, [shared(common)])[0]
        # With fewer jobs than the cluster has threads, each takes its share of the spare ones.
        threads = max(1, self._worker_threads // math.ceil(len(jobs) / self.n_machines or 1))
        tasks = [task(_job, self._sent[1], do=function, job=job, threads=threads) for job in jobs]
        began = time.perf_counter()
        results = compute(self._client, tasks, self._heed_deadline)
        if time.perf_counter() - began > _QUICKEST_COMPILING:
            self._excuse_compiling()
        return results

    def _heed_deadline(self) -> None:
        try:
            check_interrupt()
        except Abandoned:
            self._excuse_compiling()
            check_interrupt()

    def _excuse_compiling(self) -> None:
        """Set the budget's clock back by the workers' compiling, which is free on one machine."""
        totals = self._client.run(_seconds_compiling, on_error="ignore")
        gains = [total - self._compiled.get(worker, 0.0) for worker, total in totals.items()]
        self._compiled |= totals
        budget.excuse(max(gains, default=0.0))


def _job(common: Any, do: Callable[[Any, Any, int], Any], job: Any, threads: int) -> Any:
    return do(common, job, threads)


def _seconds_compiling() -> float:
    import nearwood.workflow.trials  # noqa: F401 (now, before the budget starts)

    return budget.seconds_compiling()
