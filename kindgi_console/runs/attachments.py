"""Data URIs in a run's text. Pages show a thumbnail or a size, never base64."""

import re
import zlib
from base64 import b64decode
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from django.template.defaultfilters import filesizeformat

from kindgi_console.core.formatting import DATA_URI

# Only formats that can't hold a script are ever served.
_SIGNATURES = {
    "image/png": b"\x89PNG",
    "image/jpeg": b"\xff\xd8\xff",
    "image/gif": b"GIF8",
    "image/webp": b"RIFF",
}
# A regular expression or a codec holds the GIL, so each call gets at most this many characters.
_CHUNK_SIZE = 2**16
# The longest text that `DATA_URI` matches before the payload.
_MAX_HEADER_LENGTH = 360
_PAYLOAD = re.compile(r"[^\s\"'()<>\\]*+")


@dataclass
class Attachment:
    """A data URI at `source[start:end]`, whose base64 payload begins at `payload_start`."""

    media_type: str
    source: str
    start: int
    payload_start: int
    end: int

    def _iter_payload(self) -> Iterator[str]:
        for offset in range(self.payload_start, self.end, _CHUNK_SIZE):
            yield self.source[offset : min(offset + _CHUNK_SIZE, self.end)]

    def iter_bytes(self) -> Iterator[bytes]:
        return (b64decode(chunk, validate=True) for chunk in self._iter_payload())

    @cached_property
    def _signature(self) -> bytes:
        """The file's first bytes; empty if any of the payload is not base64."""
        try:
            return next(iter([chunk[:8] for chunk in self.iter_bytes()]), b"")
        except ValueError:
            return b""

    @property
    def is_image(self) -> bool:
        signature = _SIGNATURES.get(self.media_type)
        return signature is not None and self._signature.startswith(signature)

    @property
    def key(self) -> str:
        checksum = 0
        for chunk in self._iter_payload():
            checksum = zlib.crc32(chunk.encode(), checksum)
        return f"{checksum:x}-{self.end - self.payload_start}"

    @property
    def label(self) -> str:
        is_unreadable = not self._signature or (
            self.media_type in _SIGNATURES and not self.is_image
        )
        size = filesizeformat((self.end - self.payload_start) * 3 // 4)
        return f"{self.media_type or 'File'}, {size}{', unreadable' if is_unreadable else ''}"


def find_attachment(text: str, start: int, stop: int) -> Attachment | None:
    """Return the first attachment that begins in `text[start:stop]`. It may end after `stop`."""
    for offset in range(start, stop, _CHUNK_SIZE):
        limit = min(offset + _CHUNK_SIZE, stop)
        match = DATA_URI.search(text, offset, limit + _MAX_HEADER_LENGTH)
        if match and match.start() < limit:
            end = match.end()
            while (
                payload_match := _PAYLOAD.match(text, end, end + _CHUNK_SIZE)
            ) and payload_match.end() > end:
                end = payload_match.end()
            return Attachment(match[1], text, match.start(), match.start(2), end)
    return None


def iter_attachments(text: str) -> Iterator[Attachment]:
    offset = 0
    while attachment := find_attachment(text, offset, len(text)):
        yield attachment
        offset = attachment.end
