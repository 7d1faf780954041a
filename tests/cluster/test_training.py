import json
import socket
import time
from http.client import HTTPConnection

import psutil
import pytest
from distributed import Client, LocalCluster, Security, get_task_stream
from numpy.testing import assert_array_equal

import nearwood
from nearwood import cluster
from nearwood.cli.main import run
from nearwood.cluster import connection
from nearwood.cluster.training import DaskRunner
from nearwood.datasets import IRIS_PATH
from nearwood.runtime.budget import OutOfTime, clock, time_limit
from nearwood.runtime.threads import check_interrupt

TRAIN = ["train", str(IRIS_PATH), "--target", "species", "--no-report", "--time", "3600"]


def test_the_command_finds_the_same_model_as_on_one_machine(client, address, tmp_path, capsys):
    def train(*more):
        assert run([*TRAIN, "--json", "--out", str(tmp_path / "model.nw"), *more]) == 0
        summary = json.loads(capsys.readouterr().out)
        return summary, nearwood.load(tmp_path / "model.nw").predict_proba(IRIS_PATH).tolist()

    with get_task_stream(client) as stream:
        spread = train("--cluster", address)
    assert spread == train()
    assert len({task["worker"] for task in stream.data if task["key"].startswith("job")}) == 2


def test_a_worker_that_dies_changes_nothing(table, worker_dies):
    options = {"models": "forest", "time": 3600, "drop": "colour"}
    with worker_dies("job", 2):
        spread = cluster.train(table[::5], "label", **options)
    alone = nearwood.train(table[::5], "label", **options)
    assert spread.summary == alone.summary
    assert_array_equal(spread.predict_proba(table), alone.predict_proba(table))


def test_jobs_past_the_deadline_free_their_workers(client):
    def endless(*_):
        while True:
            check_interrupt()
            time.sleep(0.01)

    runner = DaskRunner(client)
    with pytest.raises(OutOfTime), time_limit(clock() + 0.5):
        runner.map(endless, None, range(4))
    assert runner.map(lambda common, job, _: common + job, 10, [1, 2]) == [11, 12]


def test_a_local_cluster_listens_on_loopback_only(client):
    workers = [psutil.Process(pid) for pid in client.run(lambda: psutil.Process().pid).values()]
    sockets = [s for process in (psutil.Process(), *workers) for s in process.net_connections()]
    assert {s.laddr.ip for s in sockets if s.status == "LISTEN"} == {"127.0.0.1"}


def test_an_unreachable_scheduler_is_named(capsys, monkeypatch, tmp_path):
    monkeypatch.setattr(connection, "_CONNECT_SECONDS", 0.5)
    with socket.socket() as closed:  # Bound, so that nothing else has it, but not listening.
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        assert run([*TRAIN, "--cluster", address, "--out", str(tmp_path / "model.nw")]) == 1
    assert f"Cannot reach a Dask scheduler at '{address}'" in capsys.readouterr().err


def test_a_local_cluster_admits_no_client_without_its_key(client):
    stranger = Security.temporary()
    stranger.tls_ca_file = client.security.tls_ca_file  # The certificate is no secret.
    address = client.scheduler.address
    for where, key in (address, stranger), (address.replace("tls:", "tcp:"), None):
        with pytest.raises(OSError):
            Client(where, security=key, timeout=0.5, set_as_default=False)
    assert all(worker.startswith("tls://127.0.0.1:") for worker in client.nthreads())


def test_a_local_scheduler_shows_no_logs_on_the_web(client):
    web = HTTPConnection("127.0.0.1", client.cluster.scheduler.http_server.port)
    web.request("GET", "/info/main/logs.html")
    assert web.getresponse().status == 404
    web.close()


def test_a_scheduler_without_workers_is_named(monkeypatch):
    monkeypatch.setattr(connection, "_WORKER_SECONDS", 0.2)
    options = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with (
        LocalCluster(n_workers=0, host="127.0.0.1", **options) as empty,
        pytest.raises(cluster.ClusterError, match="has no workers"),
    ):
        cluster.train(IRIS_PATH, "species", cluster=empty)


def test_workers_of_another_version_are_refused(client, monkeypatch):
    monkeypatch.setattr(connection, "__version__", "99")
    with pytest.raises(cluster.ClusterError, match="Install nearwood 99"):
        cluster.train(IRIS_PATH, "species")
