"""The directory that holds an installation's secret key and, by default, its database."""

import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path


def get_or_create_secret_key(data_dir: Path) -> str:
    path = data_dir / "secret-key"
    if not path.exists():
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        # Linking a finished file means that two processes starting at once agree on one key.
        with tempfile.NamedTemporaryFile("w", dir=data_dir) as temp_file, suppress(FileExistsError):
            temp_file.write(secrets.token_urlsafe(48))
            temp_file.flush()
            os.link(temp_file.name, path)
    return path.read_text().strip()
