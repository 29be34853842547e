"""Commands that access the database directly, whether or not a server is running."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import django
from click import ClickException, echo
from django.core.management import CommandError, call_command
from django.db import Error as DatabaseError
from django.db import connection

from kindgi_console.server.configuration import prepare_environment
from kindgi_console.server.database_setup import describe_error


def run_backup(data_dir: Path, path: Path, *, force: bool) -> None:
    is_stdout = str(path) == "-"
    if is_stdout and sys.stdout.isatty():
        raise ClickException("A backup is not text. Name a file, or pipe it on.")
    if not is_stdout and path.exists():
        if not force:
            raise ClickException(f"{path} exists. Name another file, or give --force.")
        with path.open("rb") as existing_file:
            if existing_file.read(2) not in (b"", b"\x1f\x8b"):
                raise ClickException(f"{path} is not a backup, so --force won't replace it.")
    if not path.parent.is_dir():
        raise ClickException(f"There is no directory {path.parent}.")
    with _open_database(data_dir, "Nothing was saved"):
        from kindgi_console.server import backup

        row_count = (
            backup.write_backup(sys.stdout.buffer) if is_stdout else backup.save_backup(path)
        )
    echo(f"Saved {row_count:,} rows{'' if is_stdout else f' to {path}'}.", err=True)


def run_restore(data_dir: Path, file: IO[bytes]) -> None:
    with _open_database(data_dir, "Nothing was restored", must_exist=False):
        from kindgi_console.server import backup

        row_count, made_at = backup.restore_backup(file)
    echo(f"Restored {row_count:,} rows, as they were at {made_at:%Y-%m-%d %H:%M:%S} UTC.", err=True)


def print_sign_in_link(data_dir: Path, email: str | None, url: str | None) -> None:
    with _open_database(data_dir, "No link was made"):
        call_command("sign_in_link", *filter(None, [email, url and f"--url={url}"]))


@contextmanager
def _open_database(data_dir: Path, error_prefix: str, *, must_exist: bool = True) -> Iterator[None]:
    prepare_environment(data_dir)
    if must_exist and not ("DATABASE_URL" in os.environ or (data_dir / "kindgi.sqlite3").exists()):
        raise ClickException(
            f"There is no database in {data_dir}. Give --data-dir or DATABASE_URL as the server"
            " has it."
        )
    # Nothing here is signed, and a generated key would be left in the data directory.
    os.environ.setdefault("KINDGI_SECRET_KEY", "unused")
    try:
        django.setup()
        yield
        connection.close()
    except DatabaseError as error:
        raise ClickException(f"{error_prefix}: {describe_error(error)}") from None
    except (OSError, CommandError) as error:
        raise ClickException(f"{error_prefix}: {error}") from None
