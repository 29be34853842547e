"""A process with job threads and short leases, which notes each start of a job in a file."""

import os
import sys
import time
from datetime import timedelta
from pathlib import Path

import django


def main(log):
    django.setup()
    from kindgi_console.core import jobs

    def note(name="tick", seconds=0):
        with log.open("a") as file:
            print(name, os.getpid(), file=file)
        time.sleep(seconds)

    jobs.LEASE_DURATION, jobs.POLL_SECONDS = timedelta(seconds=1.5), 0.05
    jobs.register_handler("test.long", note, long_running=True)
    jobs.register_handler("test.short", note)
    jobs.register_handler("test.tick", note, interval=timedelta(hours=1))
    jobs.start_workers()
    note("ready", 120)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
