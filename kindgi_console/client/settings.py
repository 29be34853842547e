"""Finding the server's address and the token to send to it."""

import json
import os
from collections.abc import Iterator
from pathlib import Path

import httpx

from kindgi_console.client.errors import SettingsError


def find_settings(url: str | None = None, token: str | None = None) -> tuple[httpx.URL, str]:
    """Resolve `url` and `token` from the arguments, then the environment, then the config files.

    A stored token is used only with the URL stored beside it, so it is never sent to another
    server.
    """
    url = url or os.environ.get("KINDGI_API_URL")
    token = token or os.environ.get("KINDGI_API_TOKEN")
    url = url or next((address for address, _ in _read_stored_settings()), None)
    if not url:
        raise SettingsError(
            "No server is set. Start `kindgi dev` in this directory, or set KINDGI_API_URL and"
            " KINDGI_API_TOKEN."
        )
    address = _parse_url(url)
    token = token or next(
        (
            stored_token
            for stored_url, stored_token in _read_stored_settings()
            if stored_token and _parse_url(stored_url) == address
        ),
        "",
    )
    token = token.strip()
    if not token:
        raise SettingsError(f"There is no token for {address}. Set KINDGI_API_TOKEN.")
    if not (token.isascii() and token.isprintable()):
        raise SettingsError("The token has characters that no token has. Copy it again.")
    return address, token


def _parse_url(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text.strip().rstrip("/").removesuffix("/v1"))
        is_usable = url.scheme in ("http", "https") and url.host and (url.port or 0) < 65536
        if is_usable and not (url.userinfo or url.query or url.fragment):
            return url
    except httpx.InvalidURL, UnicodeError:
        pass
    raise SettingsError("The server's address must look like https://kindgi.example.com.")


def _read_stored_settings() -> Iterator[tuple[str, str]]:
    for path in (Path(".kindgirc.json"), Path.home() / ".kindgi" / "config.json"):
        try:
            stored = json.loads(path.read_bytes())
        except FileNotFoundError, NotADirectoryError:
            continue
        except (OSError, ValueError) as error:
            raise SettingsError(f"{path} can't be read: {error}") from None
        if not isinstance(stored, dict):
            raise SettingsError(f"{path} must hold a JSON object with apiUrl and token.")
        if stored.get("apiUrl"):
            yield str(stored["apiUrl"]), str(stored.get("token") or "")
