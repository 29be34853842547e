"""For `runserver` and other WSGI servers. `kindgi serve` runs `server.gateway` instead."""

import os
import threading
from collections.abc import Iterable
from tempfile import TemporaryFile
from typing import Any

from django.conf import settings
from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "kindgi_console.settings")
_django_application = get_wsgi_application()
_start_lock = threading.Lock()
_has_started = threading.Event()


def application(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
    if not _has_started.is_set():
        _start_background_threads()
    if "CONTENT_LENGTH" in environ or "HTTP_TRANSFER_ENCODING" not in environ:
        return _django_application(environ, start_response)
    # Django reads nothing of a chunked body. One that is cut here is over every view's limit.
    with TemporaryFile() as body:
        stream = environ["wsgi.input"]
        while body.tell() <= settings.MAX_INTAKE_BYTES and (chunk := stream.read(2**16)):
            body.write(chunk)
        environ |= {"wsgi.input": body, "CONTENT_LENGTH": str(body.tell())}
        body.seek(0)
        return _django_application(environ, start_response)


def _start_background_threads() -> None:
    """On the first request, because a server may fork after it imports this module."""
    from kindgi_console.core import jobs
    from kindgi_console.core.housekeeping import start_housekeeping

    with _start_lock:
        if not _has_started.is_set():
            start_housekeeping()
            jobs.start_workers()
            _has_started.set()
