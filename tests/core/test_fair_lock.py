import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from kindgi_console.core.fair_lock import FairLock


def test_a_holder_that_asks_again_goes_behind_those_who_were_waiting():
    lock, order, waiters = FairLock(), [], []

    def take(name):
        with lock:
            order.append(name)

    with lock:
        for number in range(4):
            waiters.append(threading.Thread(target=take, args=[number]))
            waiters[-1].start()
            while len(lock._queue) < number + 2:
                time.sleep(0.001)
        take("inside")
    take("again")
    assert order == ["inside", 0, 1, 2, 3, "again"]


def test_one_thread_holds_it_at_a_time_and_an_error_lets_it_go():
    lock, total = FairLock(), [0]

    def add(_):
        with pytest.raises(KeyError), lock, lock:
            before = total[0]
            time.sleep(0)
            total[0] = before + 1
            raise KeyError

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(add, range(200)))
    assert total == [200]
