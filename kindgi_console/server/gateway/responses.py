"""Calling Django on a thread, and sending its response from the event loop."""

import asyncio
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.http import FileResponse
from granian.rsgi import RSGIProtocolClosed

from kindgi_console.server.gateway.environ import Environ
from kindgi_console.server.gateway.pools import ThreadPool

# The most that is handed to granian at once. It would keep that for a stalled client indefinitely.
_WRITE_BYTES = 256 * 2**10
# A write completes only once much of the kernel's send buffer, up to several MiB, is free.
_WRITE_TIMEOUT_FACTOR = 10


@dataclass
class Response:
    status: int = 500
    headers: Any = ()
    content: bytes = b""
    # A `StreamingHttpResponse` that has not been iterated or closed.
    stream: Any = None


def call_django(application: Callable[..., Any], environ: Environ) -> Response:
    response = Response()

    def start_response(status: str, headers: list[tuple[str, str]]) -> None:
        response.status, response.headers = int(status[:3]), headers

    result = application(environ, start_response)
    # Static files are small, and must not queue behind exports.
    if result.streaming and not isinstance(result, FileResponse):
        response.stream = result
    else:
        with closing(result):
            response.content = b"".join(result)
    return response


async def send_content(protocol: Any, response: Response) -> None:
    if len(response.content) <= _WRITE_BYTES:
        protocol.write_bytes(response.status, response.headers, response.content)
        return
    headers = [header for header in response.headers if header[0].lower() != "content-length"]
    headers.append(("Content-Length", str(len(response.content))))
    writer = protocol.writer(response.status, headers)
    if not await _write_content(writer, response.content):
        writer.abort()


async def send_stream(protocol: Any, response: Response, pool: ThreadPool) -> None:
    """Produce each chunk on `pool`, once the client has accepted the previous one."""
    writer = protocol.writer(response.status, response.headers)
    chunks, is_complete = iter(response.stream), False
    try:
        while (chunk := await pool.run(next, chunks, None)) is not None:
            if not await _write_content(writer, chunk):
                return
        is_complete = True
    finally:
        if not is_complete:
            # Otherwise the client would take the truncated body for a whole one.
            writer.abort()
        await pool.run(response.stream.close)


async def _write_content(writer: Any, content: bytes) -> bool:
    """Return False if the client disconnected or stopped reading."""
    with suppress(TimeoutError, RSGIProtocolClosed):
        for offset in range(0, len(content), _WRITE_BYTES):
            async with asyncio.timeout(settings.CLIENT_TIMEOUT * _WRITE_TIMEOUT_FACTOR):
                await writer.write_bytes(content[offset : offset + _WRITE_BYTES])
        return True
    return False
