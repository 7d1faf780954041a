"""One real cluster, of two worker processes on loopback, for all these tests."""

import os
from contextlib import contextmanager

import dask
import numpy as np
import pandas as pd
import pytest
from distributed import WorkerPlugin

from nearwood.cluster import connect

PATIENT = {
    "distributed.comm.timeouts.connect": "120s",
    "distributed.comm.timeouts.tcp": "120s",
    "distributed.worker.profile.enabled": False,
}


@pytest.fixture(scope="session")
def client():
    with dask.config.set(PATIENT), connect("local", n_workers=2, threads_per_worker=1) as client:
        yield client


@pytest.fixture
def address(client):
    """The scheduler's address, with its key in Dask's configuration."""
    key = client.security
    tls = {"ca-file": key.tls_ca_file}
    tls |= {"client.cert": key.tls_client_cert, "client.key": key.tls_client_key}
    with dask.config.set({f"distributed.comm.tls.{name}": text for name, text in tls.items()}):
        yield client.scheduler.address


@pytest.fixture(scope="session")
def table():
    """Sorted by class, with a category that only the last rows have."""
    random = np.random.default_rng(0)
    codes = np.repeat([0, 1, 2], [1500, 1200, 300])
    frame = pd.DataFrame(random.normal(size=(3000, 3)) + 2 * np.eye(3)[codes], columns=list("abc"))
    frame["colour"] = np.where(random.random(3000) < 0.2 + 0.3 * codes, "red", "blue")
    frame.loc[2950:, "colour"] = "amber"
    frame["count"] = np.where(np.arange(3000) < 2000, random.integers(2, size=3000), 0.5)
    return frame.assign(label=np.array(["cat", "dog", "ant"])[codes])


@pytest.fixture(scope="session")
def folder(table, tmp_path_factory):
    """The table in twelve files, whose names sort wrongly as text, and an empty one."""
    folder = tmp_path_factory.mktemp("table")
    for number in range(13):
        table[250 * number : 250 * (number + 1)].to_parquet(folder / f"part.{number}.parquet")
    (folder / "_SUCCESS").touch()
    return folder


@pytest.fixture
def worker_dies(client, tmp_path):
    """Within this context, the first worker to begin its nth task of some name dies at once."""
    grave = tmp_path / "grave"

    class Mishap(WorkerPlugin):
        def __init__(self, name, nth):
            self.prefix, self.left = f"{name}-", nth

        def transition(self, key, start, finish, **_):
            if finish == "executing" and str(key).startswith(self.prefix):
                self.left -= 1
                if self.left == 0:
                    try:
                        grave.touch(exist_ok=False)
                    except FileExistsError:
                        return
                    os._exit(1)

    @contextmanager
    def context(name, nth):
        before = set(client.nthreads())
        client.register_plugin(Mishap(name, nth), name="mishap")
        try:
            yield
        finally:
            client.unregister_worker_plugin("mishap")
        client.wait_for_workers(2)
        assert len(before - set(client.nthreads())) == 1

    return context
