"""The playground's web server, for one user on one machine.

It listens on loopback only. That alone would not keep out a web page open in the same browser,
so it also refuses a foreign Host (a name rebound to 127.0.0.1) and a foreign Origin, and takes
only JSON, which no other site can send without asking first. Other users of the machine
can reach loopback too, so the user's file is given only with a key, which is in the printed link.
"""

import json
import re
import secrets
import socketserver
import sys
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any

from nearwood.errors import InputError
from nearwood.views.playground.api import Api

MAX_REQUEST_BYTES = 1 << 18  # About twice the most points, written with every digit.

_LOCAL_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:[0-9]{1,5})?")  # Any port, for SSH tunnels.
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_FILES = {
    f"/{path.name}": path
    for path in Path(__file__).with_name("static").iterdir()
    if path.suffix in _TYPES
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class Server(socketserver.ThreadingTCPServer):
    """Bound as soon as it is made; port 0 takes any free one."""

    daemon_threads = True
    request_queue_size = 32
    allow_reuse_address = sys.platform != "win32"  # There, it would let others share the port.

    def __init__(self, api: Api, port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self._api = api
        self.url = f"http://127.0.0.1:{self.server_address[1]}/"
        self._key = secrets.token_urlsafe(16)
        self.link = f"{self.url}#{self._key}" if api.own_file else self.url

    def api_for(self, key: str) -> Api:
        """Without the key, the playground is as if it had no file."""
        return self._api if secrets.compare_digest(key.encode(), self._key.encode()) else Api()

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), ConnectionError):  # A closed tab is no fault.
            super().handle_error(request, client_address)


class _Refusal(Exception):
    def __init__(self, status: HTTPStatus, message: str) -> None:
        super().__init__(message)
        self.status = status


class _Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True  # Else each small answer waits for a delayed acknowledgement.
    timeout = 60

    def do_GET(self) -> None:
        try:
            self._require_local()
            name = self.path.partition("?")[0]
            path = _FILES.get("/index.html" if name == "/" else name)
            if path is None:
                raise _Refusal(HTTPStatus.NOT_FOUND, "There is no such page.")
            self._send(HTTPStatus.OK, _TYPES[path.suffix], path.read_bytes())
        except _Refusal as refusal:
            self._refuse(refusal.status, str(refusal))

    def do_POST(self) -> None:
        try:
            self._require_local()
            api = self.server.api_for(self.headers.get("Playground-Key", ""))
            question = api.questions.get(self.path.removeprefix("/api/"))
            if question is None:
                raise _Refusal(HTTPStatus.NOT_FOUND, "There is no such question.")
            answer = json.dumps(question(self._read_json()), allow_nan=False)
        except _Refusal as refusal:
            self._refuse(refusal.status, str(refusal))
        except InputError as fault:
            self._refuse(HTTPStatus.BAD_REQUEST, str(fault))
        except OSError:
            raise
        except Exception:
            self._refuse(HTTPStatus.INTERNAL_SERVER_ERROR, "nearwood failed. See its terminal.")
            raise
        else:
            self._send(HTTPStatus.OK, "application/json", answer.encode())

    def log_message(self, format: str, *args: Any) -> None:
        """Keep the terminal quiet: one drag makes hundreds of requests."""

    def _require_local(self) -> None:
        hosts = self.headers.get_all("Host", [])
        if len(hosts) != 1 or not _LOCAL_HOST.fullmatch(hosts[0]):
            raise _Refusal(HTTPStatus.FORBIDDEN, f"Open the playground at {self.server.url}")
        if any(origin != f"http://{hosts[0]}" for origin in self.headers.get_all("Origin", [])):
            raise _Refusal(HTTPStatus.FORBIDDEN, "The playground answers only its own page.")

    def _read_json(self) -> dict[str, Any]:
        if self.headers.get_content_type() != "application/json":
            raise _Refusal(HTTPStatus.UNSUPPORTED_MEDIA_TYPE, "Send application/json.")
        length = self.headers.get("Content-Length", "")
        if not re.fullmatch("[0-9]{1,18}", length) or "Transfer-Encoding" in self.headers:
            raise _Refusal(HTTPStatus.LENGTH_REQUIRED, "Send a Content-Length.")
        if int(length) > MAX_REQUEST_BYTES:
            message = f"A request may have at most {MAX_REQUEST_BYTES:,} bytes."
            raise _Refusal(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, message)
        try:
            request = json.loads(self.rfile.read(int(length)))
        except (ValueError, RecursionError):
            request = None
        if not isinstance(request, dict):
            raise InputError("The request must be a JSON object.")
        return request

    def _refuse(self, status: HTTPStatus, message: str) -> None:
        self._send(status, "application/json", json.dumps({"error": message}).encode())

    def _send(self, status: HTTPStatus, content_type: str, body: bytes) -> None:
        self.send_response(status)
        self.send_header("Content-Type", f"{content_type}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        for name, value in _HEADERS.items():
            self.send_header(name, value)
        # A body that was left unread must not pass for the next request.
        if status != HTTPStatus.OK or self.command != "POST":
            self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body)
