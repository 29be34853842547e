"""A scripted HTTP server, for what the real one does only when something is broken."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest


def build_response(body=None, status=200, **headers):
    """One reply. Give `Content_Length` to promise more than is sent."""
    content = body if isinstance(body, bytes) else json.dumps(body or {}).encode()
    headers = {"Content_Length": len(content)} | headers
    lines = [f"{name.replace('_', '-')}: {value}" for name, value in headers.items() if value != ""]
    return "\r\n".join([f"HTTP/1.1 {status} -", "Connection: close", *lines, "", ""]).encode() + (
        content
    )


def build_error_response(status, code, message="Refused.", **headers):
    return build_response({"error": {"code": code, "message": message}}, status, **headers)


@pytest.fixture
def http_stub():
    with run_http_stub() as state:
        yield state


@contextmanager
def run_http_stub():
    """Set `replies` to answers or functions of the request. The last one repeats."""
    state = SimpleNamespace(replies=[build_response()], requests=[])

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            state.requests.append(self)
            reply = state.replies.pop(0) if len(state.replies) > 1 else state.replies[0]
            self.wfile.write(reply(self) if callable(reply) else reply)

        do_POST = do_PATCH = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        state.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield state
        finally:
            server.shutdown()
