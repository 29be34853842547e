"""Matching and sampling of runs by a rule's conditions."""

from collections.abc import Collection, Sequence
from functools import cached_property
from hashlib import blake2b
from typing import Any
from uuid import UUID

from corrections.records.models import FROM_END_USER, LIVE, Correction
from expert_queue.models import Unit
from kindgi_console.core import jsonvalue
from kindgi_console.runs.models import Run

PINNED = "pinned"
_HASH_RANGE = 2**64


def _hash_uuid(value: UUID) -> int:
    return int.from_bytes(blake2b(value.bytes, digest_size=8).digest())


class RunMatcher:
    """Matches completed runs against any number of rules. Trial runs never match."""

    def __init__(self, runs: Sequence[Run], marked_wrong_ids: Collection[UUID] = ()) -> None:
        """`marked_wrong_ids` has the ids of the runs that an end user marked wrong."""
        self._runs = [(run, _hash_uuid(run.id)) for run in runs if not run.is_trial]
        self._marked_wrong_ids = marked_wrong_ids

    def select_runs(
        self, rule_id: UUID, when: dict[str, Any], sample: float, unit: str = Unit.RUN
    ) -> list[Run]:
        """Sampling depends only on the ids of the rule and of the run or its conversation.

        A larger `sample` therefore gives a superset.
        """
        # Multiply-shift hashing: rules draw independently, for one hash per run.
        factor, threshold = _hash_uuid(rule_id) | 1, int(sample * _HASH_RANGE)
        hashes = self._conversation_hashes if unit == Unit.CONVERSATION else self._runs
        return self._filter_runs(
            when, [run for run, id_hash in hashes if id_hash * factor % _HASH_RANGE < threshold]
        )

    @cached_property
    def _conversation_hashes(self) -> list[tuple[Run, int]]:
        return [(run, _hash_uuid(run.effective_conversation_id)) for run, _ in self._runs]

    def _filter_runs(self, when: dict[str, Any], runs: list[Run]) -> list[Run]:
        for kind in ("agent", "flow"):
            if ids := when.get(f"{kind}Ids"):
                runs = [r for r in runs if r.subject_id in ids and r.subject_kind == kind]
        if versions := when.get("versions"):
            pinned = PINNED in versions
            runs = [r for r in runs if r.subject_version in versions or (pinned and r.via_pin)]
        if tools := set(when.get("tools", ())):
            runs = [r for r in runs if not tools.isdisjoint(r.tools_called)]
        if "toolFailed" in when:
            runs = [r for r in runs if r.tool_failed == when["toolFailed"]]
        if "endUserSaidWrong" in when:
            runs = [r for r in runs if (r.id in self._marked_wrong_ids) == when["endUserSaidWrong"]]
        for key, value in when.get("metadata", {}).items():
            runs = [r for r in runs if _has_metadata_value(r.metadata or {}, key, value)]
        return runs


def build_matcher(runs: Sequence[Run], when: dict[str, Any]) -> RunMatcher:
    """Load the end users' verdicts of `runs` if `when` has a condition on them."""
    if "endUserSaidWrong" not in when:
        return RunMatcher(runs)
    wrong = Correction.objects.filter(LIVE, FROM_END_USER, run__in=runs, is_marked_right=False)
    return RunMatcher(runs, set(wrong.values_list("run__id", flat=True)))


def _has_metadata_value(metadata: dict[str, Any], key: str, value: Any) -> bool:
    if isinstance(value, str):
        return metadata.get(key) == value
    return key in metadata and jsonvalue.is_equal(metadata[key], value)
