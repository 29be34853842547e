"""Agent and flow ids in the console's URLs."""

import re
from urllib.parse import quote

from django.urls import reverse

from corrections.test_set.selectors.cases import TestSet

# Browsers remove the path segments `.` and `..`, even when they are percent-encoded.
_DOT_SEGMENT = re.compile(r"~*\.\.?")


class SubjectIdConverter:
    """Any text. A segment of one or two dots, after any number of `~`, gets one more `~`."""

    regex = r"[\s\S]+"

    def to_url(self, value: str) -> str:
        segments = value.split("/")
        return "/".join(
            f"~{segment}" if _DOT_SEGMENT.fullmatch(segment) else segment for segment in segments
        )

    def to_python(self, value: str) -> str:
        segments = value.split("/")
        return "/".join(
            segment.removeprefix("~") if _DOT_SEGMENT.fullmatch(segment) else segment
            for segment in segments
        )


def get_subject_url(test_set: TestSet) -> str:
    """The id is appended here because `reverse` leaves its slashes unescaped."""
    prefix = reverse(test_set.kind, args=[test_set.project_id, "_"]).removesuffix("_")
    return prefix + quote(SubjectIdConverter().to_url(test_set.subject_id), safe="")
