"""Atomic downloads: nothing is printed or saved until all the content has arrived."""

import io
import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from kindgi_console.cli.flags import check_usage
from kindgi_console.cli.global_flags import get_global_flag
from kindgi_console.cli.terminal import escape_control_characters
from kindgi_console.core.files import write_atomically


def check_output_path(path: Path, force: bool) -> None:
    check_usage(path.parent.is_dir(), f"There is no directory {path.parent}.")
    if os.path.lexists(path):
        check_usage(force, f"{path} exists. Add --force to replace it.")
        check_usage(path.is_file() and not path.is_symlink(), f"{path} is not an ordinary file.")


@contextmanager
def _spool_download(chunks: Iterable[bytes], directory: Path | None = None) -> Iterator[IO[bytes]]:
    """Buffer `chunks` in an unnamed temporary file, so that a killed process leaves no file."""
    with tempfile.TemporaryFile(dir=directory) as spool:
        spool.writelines(chunks)
        spool.seek(0)
        yield spool


def print_download(chunks: Iterable[bytes]) -> None:
    with _spool_download(chunks) as spool:
        if get_global_flag("quiet"):
            return
        if sys.stdout.isatty():
            with io.TextIOWrapper(spool, encoding="utf-8") as lines:
                sys.stdout.writelines(map(escape_control_characters, lines))
        else:
            shutil.copyfileobj(spool, sys.stdout.buffer)
        sys.stdout.flush()


def save_download(chunks: Iterable[bytes], path: Path, force: bool) -> int:
    """Returns the size of the file, which only its owner can read."""
    with _spool_download(chunks, path.parent) as spool:
        with write_atomically(path, ".kindgi-", overwrite=force) as file:
            shutil.copyfileobj(spool, file)
        return spool.tell()
