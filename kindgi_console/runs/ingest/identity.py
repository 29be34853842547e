"""Run ids for records without an `id`.

An id is derived from the unmasked record and must never change between releases: importing a file
again relies on it.
"""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from kindgi_console.core import jsonvalue
from kindgi_console.core.stable_ids import derive_stable_id
from kindgi_console.runs.models import Run

SUBJECT_FIELDS = ("subject_kind", "subject_id", "subject_version")
Subject = dict[str, str]


@dataclass(slots=True)
class Fingerprint:
    """Everything but the subject that a digest and a derived id are computed from."""

    # `[instructions, input, output]`, with sorted keys.
    content_json: bytes
    # What distinguishes runs with equal content, such as their time and metadata.
    attributes: tuple[Any, ...]

    def compute_digest(self, subject: Subject) -> str:
        """The SHA-256 of `[subject, instructions, input, output]`."""
        digest = hashlib.sha256(b"[" + jsonvalue.encode_sorted(subject) + b",")
        digest.update(memoryview(self.content_json)[1:])
        return digest.hexdigest()[:32]

    def derive_id(self, project_id: UUID, digest: str) -> UUID:
        return derive_stable_id(project_id, "\0".join(map(str, (digest, *self.attributes))))


def derive_live_id(derived_id: UUID, send_key: str) -> UUID:
    """Unique per `send_key`. It ends as `derived_id` does, which `find_erased_ids` relies on."""
    return UUID(bytes=derive_stable_id(derived_id, send_key).bytes[:8] + derived_id.bytes[8:])


def find_erased_ids(project_id: UUID, new_runs: Sequence[tuple[Run, Fingerprint]]) -> set[UUID]:
    """The ids in `new_runs` that repeat a run erased for privacy, under any agent and version."""
    if not new_runs:
        return set()
    erased_runs = Run.objects.filter(project_id=project_id, erased_for_privacy=True)
    subjects: defaultdict[int, list[Subject]] = defaultdict(list)
    for *names, call_count in erased_runs.values_list(*SUBJECT_FIELDS, "call_count").distinct():
        subjects[call_count].append(dict(zip(SUBJECT_FIELDS, names, strict=True)))
    candidates = defaultdict(list)
    for run, fingerprint in new_runs:
        for subject in subjects[run.call_count]:
            candidates[fingerprint.compute_digest(subject)].append((run.id, fingerprint))
    if not candidates:
        return set()
    erased = erased_runs.filter(digest__in=candidates).values_list("id", "digest")
    return {
        run_id
        for erased_id, digest in erased
        for run_id, fingerprint in candidates[digest]
        if fingerprint.derive_id(project_id, digest).bytes[8:] == erased_id.bytes[8:]
    }
