"""From what a user calls a cluster to a client whose workers can run nearwood."""

import logging
import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import dask
from distributed import Client, LocalCluster, Security

from nearwood import __version__
from nearwood.errors import InputError
from nearwood.extras import needs_extra

_LOOPBACK = "127.0.0.1"
_BEFORE_SPAWNING = "distributed.nanny.pre-spawn-environ"
_CONNECT_SECONDS = 5
_WORKER_SECONDS = 60  # A cluster that scales on demand starts its first worker only when asked.


class ClusterError(InputError):
    """A cluster that cannot be reached, or cannot finish a job."""


@contextmanager
def connect(cluster: Any = None, **local_options: Any) -> Iterator[Client]:
    """Yield a Dask client, and afterwards close whatever was opened to get it.

    Parameters
    ----------
    cluster : str, Client or cluster object, optional
        A scheduler's address, or "local" to start worker processes on this machine, which listen
        on loopback and admit only this client. By default, the current Dask client.
    **local_options
        For "local": arguments of `distributed.LocalCluster`, such as `n_workers`.
    """
    if local_options and cluster != "local":
        raise InputError(f"Only a 'local' cluster takes {', '.join(local_options)}. Leave it out.")
    with ExitStack() as stack:
        if cluster == "local":
            client = stack.enter_context(_start_local(local_options))
        elif cluster is None:
            client = _current_client()
        elif isinstance(cluster, Client):
            client = cluster
        else:
            client = stack.enter_context(_dial(cluster))
        _require_workers(client)
        yield client


def _current_client() -> Client:
    try:
        return Client.current()
    except ValueError:
        raise ClusterError(
            "There is no Dask client. Pass cluster='local' or a scheduler's address, or create a "
            "distributed.Client first."
        ) from None


def _dial(address: Any) -> Client:
    try:
        return Client(address, timeout=_CONNECT_SECONDS)
    except (OSError, ValueError, TypeError) as error:
        raise ClusterError(
            f"Cannot reach a Dask scheduler at {address!r} ({error}). Check that `dask scheduler` "
            "runs there and give its address as tcp://HOST:PORT, or use 'local'."
        ) from None


@contextmanager
def _start_local(options: dict[str, Any]) -> Iterator[Client]:
    defaults: dict[str, Any] = {
        "host": _LOOPBACK,
        "silence_logs": logging.ERROR,
    }
    if not options.keys() & {"security", "protocol"}:
        defaults["security"] = _temporary_key()
    settings: dict[str, Any] = {}
    if options.get("dashboard_address") is None:
        # The scheduler opens its web port even so, and would show logs and stacks without a key.
        defaults["dashboard_address"] = None
        defaults["scheduler_kwargs"] = {"dashboard_address": f"{_LOOPBACK}:0"}
        settings = {"distributed.scheduler.http.routes": []}
    # Dask would set OMP_NUM_THREADS=1 in this process too, and so hold it to one thread for good.
    early = dask.config.get(_BEFORE_SPAWNING)
    limits = {name: value for name, value in early.items() if name.endswith("_NUM_THREADS")}
    others = {name: value for name, value in early.items() if name not in limits}
    with dask.config.set(settings | {_BEFORE_SPAWNING: others}):
        cluster = LocalCluster(**defaults | {"env": limits} | options)
    with cluster, Client(cluster) as client:
        client.run(_leave_ctrl_c_to_client)
        yield client


def _temporary_key() -> Security:
    """Dask runs any code that reaches its port, and every user of a machine can reach loopback."""
    with needs_extra("cluster", "A local cluster"):
        import cryptography  # noqa: F401 (Dask's own error would not name the extra)

    return Security.temporary()


def _leave_ctrl_c_to_client() -> None:
    """A terminal sends Ctrl-C to local workers too, but they have the best model yet to fit."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


def _require_workers(client: Client) -> None:
    def version() -> str | None:  # Nested, so that it is sent whole to a worker without nearwood.
        try:
            import nearwood
        except ImportError:
            return None
        return nearwood.__version__

    if not client.nthreads():
        try:
            client.submit(version, pure=False).result(_WORKER_SECONDS)
        except TimeoutError:
            address = client.scheduler.address
            raise ClusterError(
                f"The scheduler at {address} has no workers. Start some: dask worker {address}"
            ) from None
    for worker, found in client.run(version, on_error="ignore").items():
        if found != __version__:
            raise ClusterError(
                f"The worker at {worker} has {f'nearwood {found}' if found else 'no nearwood'}. "
                f"Install nearwood {__version__}, with its extra 'cluster', on every worker."
            )
