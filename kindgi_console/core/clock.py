"""Times are UTC, to the millisecond, so that a time read from the API filters exactly."""

from datetime import UTC, datetime

import msgspec


def now() -> datetime:
    return truncate_to_milliseconds(datetime.now(UTC))


def truncate_to_milliseconds(timestamp: datetime) -> datetime:
    return timestamp.replace(microsecond=timestamp.microsecond // 1000 * 1000)


def format_timestamp(timestamp: datetime) -> str:
    iso_seconds = msgspec.to_builtins(timestamp.astimezone(UTC))[:19]
    return f"{iso_seconds}.{timestamp.microsecond // 1000:03}Z"


def parse_timestamp(text: str) -> datetime:
    """Parse an ISO 8601 time with a zone, or a date, which means midnight UTC."""
    try:
        timestamp = datetime.fromisoformat(f"{text}T00:00Z" if len(text) == 10 else text)
        if timestamp.tzinfo:
            return timestamp.astimezone(UTC)
    except ValueError, OverflowError:
        pass
    raise ValueError("Use a date (2026-10-01) or a time with a zone (2026-10-01T09:30:00Z).")
