"""Derives a UUID from a sender's own id. Clients compute it too, so it must never change."""

import hashlib
import re
from uuid import UUID

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


def derive_stable_id(project_id: UUID, text: str) -> UUID:
    """A UUID is kept. Other text gives the same UUID each time, within the project."""
    if len(text) == 36 and _UUID.fullmatch(text):
        return UUID(text)
    return UUID(bytes=hashlib.sha256(project_id.bytes + text.encode()).digest()[:16], version=5)
