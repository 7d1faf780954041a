import json
import threading

import pytest

from nearwood.views.playground.api import Api
from nearwood.views.playground.models import MODELS
from nearwood.views.playground.server import Server
from tests.browser import browser, open_page

__all__ = ["browser", "open_page"]


@pytest.fixture
def serve():
    """serve(own_file=None) starts a playground on a free loopback port."""
    servers = []

    def start(own_file=None):
        servers.append(Server(Api(own_file)))
        threading.Thread(target=servers[-1].serve_forever, args=[0.01]).start()
        return servers[-1]

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def request_for():
    """A request as the page makes it: a preset's points, a model, and its controls."""

    def build(model, preset="iris", controls=None, **changes):
        defaults = {control.name: control.default for control in MODELS[model].controls}
        scene = json.loads(json.dumps(Api().questions["points"]({"name": preset})))
        left, right, bottom, top = scene["view"]
        star = [0.51 * left + 0.49 * right, 0.43 * bottom + 0.57 * top]
        extras = {"model": model, "star": star, "member": 0, "step": 1}
        return scene | extras | {"controls": defaults | (controls or {})} | changes

    return build
