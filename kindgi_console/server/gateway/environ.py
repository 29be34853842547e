"""Conversion of an RSGI scope to a WSGI environ."""

import sys
from io import BytesIO
from typing import Any

from granian.rsgi import Scope

Environ = dict[str, Any]


def build_environ(scope: Scope) -> Environ:
    """Return the environ with an empty `wsgi.input`."""
    server_name, _, server_port = scope.server.rpartition(":")
    environ: Environ = {
        "REQUEST_METHOD": scope.method,
        "SCRIPT_NAME": "",
        "PATH_INFO": scope.path.encode().decode("latin-1"),
        "QUERY_STRING": scope.query_string.encode().decode("latin-1"),
        "SERVER_NAME": server_name,
        "SERVER_PORT": server_port,
        "SERVER_PROTOCOL": f"HTTP/{scope.http_version}",
        "REMOTE_ADDR": scope.client.rpartition(":")[0].strip("[]"),
        "wsgi.errors": sys.stderr,
        "wsgi.input": BytesIO(),
        "wsgi.url_scheme": scope.scheme,
    }
    for name, value in scope.headers.items():
        # X_Forwarded_For would otherwise get the same key as a proxy's X-Forwarded-For.
        if "_" in name:
            continue
        key = name.upper().replace("-", "_")
        if key not in ("CONTENT_LENGTH", "CONTENT_TYPE"):
            key = f"HTTP_{key}"
        if key.startswith("HTTP_") and key in environ:
            value = environ[key] + ("; " if name == "cookie" else ",") + value
        environ[key] = value
    return environ


def get_content_length(environ: Environ) -> int:
    """Return 0 for a chunked body."""
    return int(environ.get("CONTENT_LENGTH") or 0)


def has_body(environ: Environ) -> bool:
    return get_content_length(environ) > 0 or "HTTP_TRANSFER_ENCODING" in environ
