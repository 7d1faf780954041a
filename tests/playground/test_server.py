"""The server's guards, and its parser under seeded random requests."""

import json
import random
import re
import signal
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest

from nearwood.cli.main import run
from nearwood.datasets import IRIS_PATH
from nearwood.views.playground.models import MODELS
from nearwood.views.playground.own_file import OwnFile
from nearwood.views.playground.scene import MAX_POINTS
from nearwood.views.playground.server import MAX_REQUEST_BYTES


def send(url, method="POST", path="/api/setup", body=b"{}", **headers):
    """The status, body and headers of the response."""
    headers = {"Content-Type": "application/json"} | {
        name.replace("_", "-"): value for name, value in headers.items()
    }
    with closing(HTTPConnection(urlsplit(url).netloc, timeout=180)) as connection:
        connection.request(method, path, body if method == "POST" else None, headers)
        response = connection.getresponse()
        return response.status, response.read(), response.headers


def test_it_listens_on_loopback_only(serve):
    assert serve().socket.getsockname()[0] == "127.0.0.1"


def test_the_page_may_load_only_its_own_files(serve):
    status, body, headers = send(serve().url, "GET", "/")
    assert (status, headers.get_content_type()) == (200, "text/html")
    assert b"<title>nearwood playground" in body
    assert "default-src 'self'" in headers["Content-Security-Policy"]


@pytest.mark.parametrize("path", ["/../server.py", "/%2e%2e/server.py", "/static/", "/api/setup"])
def test_no_other_file_is_served(serve, path):
    assert send(serve().url, "GET", path)[0] == 404


@pytest.mark.parametrize(("method", "path"), [("GET", "/"), ("POST", "/api/setup")])
def test_a_foreign_host_or_origin_is_refused(serve, method, path):
    url = serve().url
    for host in ("other.example", "127.0.0.1.other.example", "localhost@other.example", ""):
        assert send(url, method, path, Host=host)[0] == 403
    for origin in ("http://other.example", "null", "http://127.0.0.1:1"):
        assert send(url, method, path, Origin=origin)[0] == 403
    assert send(url, method, path, Origin=url.rstrip("/"))[0] == 200
    assert send(url, method, path, Host="localhost:9", Origin="http://localhost:9")[0] == 200


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Content_Length": str(MAX_REQUEST_BYTES + 1)}, 413),
        ({"Content_Length": "-1"}, 411),
        ({"Transfer_Encoding": "chunked"}, 411),
        ({"Content_Type": "text/plain"}, 415),
    ],
)
def test_a_body_of_the_wrong_size_or_type_is_refused_unread(serve, headers, status):
    assert send(serve().url, body=b"", **headers)[0] == status


def test_the_most_points_fit_in_a_request_and_more_are_refused(serve, request_for):
    url, draw = serve().url, random.Random(0).uniform
    points = [[draw(-3, 3), draw(-3, 3), i % 2] for i in range(MAX_POINTS + 1)]
    for count, status in ((MAX_POINTS, 200), (MAX_POINTS + 1, 400)):
        body = json.dumps(request_for("bayes", "moons", points=points[:count]))
        assert send(url, path="/api/panel", body=body)[0] == status


ODDITIES = [
    *(None, True, False, 0, -1, 1, 2, 7, 0.5, 1e-320, 1e19, -1e20, 1e308, 10**400),
    *(float("nan"), float("inf"), "", "regression", "forest", "\ud800", "<script>", [], {}, [[]]),
]


def mutated(value, chance):
    """`value` with one part of it dropped, doubled or replaced."""
    if not isinstance(value, list | dict) or not value or chance.random() < 0.1:
        return chance.choice(ODDITIES)
    value, roll = value.copy(), chance.random()
    key = chance.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if roll < 0.08:
        del value[key]
    elif roll < 0.16 and isinstance(value, list):
        value.append(value[key])
    else:
        value[key] = mutated(value[key], chance)
    return value


def test_a_damaged_request_gets_an_answer_or_a_message(serve, request_for):
    url, chance, statuses = serve().url, random.Random(0), set()
    requests = [request_for(model, preset) for model in MODELS for preset in ("outlier", "wave")]
    for _ in range(600):
        request = chance.choice(requests) | {"name": "iris"}
        request["points"] = chance.sample(request["points"], chance.randrange(9))
        body = bytearray(json.dumps(mutated(request, chance)).encode())
        if chance.random() < 0.15:
            body[chance.randrange(len(body))] = chance.randrange(256)
        path = "/api/" + chance.choice(["points", "panel", "why", "python", "growth"])
        status, answer, _ = send(url, path=path, body=bytes(body))
        assert (status, "error" in json.loads(answer)) in ((200, False), (400, True)), (path, body)
        statuses.add(status)
    assert statuses == {200, 400}
    assert send(url, body=b"[" * 100_000)[0] == 400


def test_a_port_in_use_gets_the_remedy(serve, capsys):
    assert run(["play", "--no-browser", "--port", str(serve().server_address[1])]) == 1
    assert "is in use. Choose another" in capsys.readouterr().err


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_the_command_prints_its_address_and_stops_on_ctrl_c():
    with subprocess.Popen(
        [sys.executable, "-m", "nearwood", "play", "--no-browser"],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        # A job started in the background inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            url = re.search(r"http://127\.0\.0\.1:\d+/", process.stdout.readline())[0]
            assert send(url, "GET", "/")[0] == 200
            process.send_signal(signal.SIGINT)
            assert (process.wait(120), process.stderr.read()) == (0, "")
        finally:
            process.kill()


def test_a_file_is_given_only_to_the_holder_of_the_printed_link(serve):
    server = serve(OwnFile(IRIS_PATH))
    url, _, key = server.link.partition("#")

    def file_in(**headers):
        return json.loads(send(url, "POST", "/api/setup", b"{}", **headers)[1])["file"]

    assert file_in(Playground_Key=key) is not None
    assert file_in() is file_in(Playground_Key="é" + key) is None
    assert send(url, "POST", "/api/points", b'{"name": "file"}')[0] == 400
    assert key.encode() not in send(url, "GET", "/", Host="elsewhere.test")[1]
