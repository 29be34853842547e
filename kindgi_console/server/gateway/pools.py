"""Thread pools with bounded queues."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from kindgi_console.core.exceptions import server_busy_error


class ThreadPool:
    """Use it from the event loop only. A queued call holds no thread."""

    def __init__(
        self,
        name: str,
        thread_count: int,
        *,
        max_queued: float = float("inf"),
        queue_timeout: float | None = None,
    ) -> None:
        self._executor = ThreadPoolExecutor(thread_count, name)
        self._max_pending = thread_count + max_queued
        self._queue_timeout = queue_timeout
        self._pending_count = 0

    async def run[T](self, function: Callable[..., T], *arguments: Any) -> T:
        """Raise a 503 error, without calling `function`, past `max_queued` or `queue_timeout`."""
        if self._pending_count >= self._max_pending:
            raise server_busy_error()
        self._pending_count += 1
        try:
            future = self._executor.submit(function, *arguments)
            result = asyncio.wrap_future(future)
            if self._queue_timeout is not None:
                await asyncio.wait([result], timeout=self._queue_timeout)
                # Only a call that has not started can be cancelled.
                if future.cancel():
                    raise server_busy_error()
            return await result
        finally:
            self._pending_count -= 1
