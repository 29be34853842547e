import threading
from collections import deque


class FairLock:
    """A re-entrant lock that threads acquire in FIFO order.

    With `threading.RLock` a waiting thread can starve.
    """

    def __init__(self) -> None:
        self._queue_lock = threading.Lock()
        # One lock per thread: the owner's first, then each waiter's.
        self._queue: deque[threading.Lock] = deque()
        self._owner_id, self._depth = 0, 0

    def __enter__(self) -> None:
        if self._owner_id != threading.get_ident():
            waiter_lock = threading.Lock()
            with self._queue_lock:
                if self._queue:
                    waiter_lock.acquire()
                self._queue.append(waiter_lock)
            waiter_lock.acquire()
            self._owner_id = threading.get_ident()
        self._depth += 1

    def __exit__(self, *_: object) -> None:
        self._depth -= 1
        if not self._depth:
            self._owner_id = 0
            with self._queue_lock:
                self._queue.popleft()
                if self._queue:
                    self._queue[0].release()
