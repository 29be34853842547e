"""Atomic file writes."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO


@contextmanager
def write_atomically(path: Path, prefix: str, *, overwrite: bool = True) -> Iterator[IO[bytes]]:
    """Yield a temporary file with mode 0600, and rename it to `path` if the block succeeds.

    The temporary file's name starts with `prefix`.
    """
    with tempfile.NamedTemporaryFile(dir=path.parent, prefix=prefix, delete_on_close=False) as file:
        yield file
        file.flush()
        os.fsync(file.fileno())
        file.close()
        if not overwrite:
            path.touch(0o600, exist_ok=False)
        Path(file.name).replace(path)
