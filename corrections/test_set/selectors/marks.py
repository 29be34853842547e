"""People's marks and the judge's verdicts, which also apply to identical results of a case."""

import hashlib
from collections import defaultdict
from collections.abc import Collection
from typing import Any
from uuid import UUID

from corrections.test_set.grades import JUDGE_ACTOR, Rulings
from corrections.test_set.models import ResultMark
from kindgi_console.core import jsonvalue
from kindgi_console.runs.transcript import Transcript


def compute_result_digest(result: Transcript) -> str:
    """Ignores call ids, key order and user turns, which a posted result does not repeat.

    Digests are stored: changing this calculation discards every `ResultMark`.
    """
    steps: list[Any] = []
    for message in result.messages:
        if message.role != "user" and message.content:
            steps.append([message.role, message.content])
        steps += (
            [
                call.tool,
                call.arguments,
                call.result if call.has_result else None,
                call.reported_failed,
            ]
            for call in message.calls
        )
    fields = [steps, result.typed_answer, result.retrieved, result.calls_reported]
    return hashlib.sha256(jsonvalue.dumps_canonical(fields).encode()).hexdigest()


def build_ruling(mark: ResultMark, *, is_reused: bool) -> dict[str, str]:
    suffix = " in an identical result" if is_reused else ""
    return {
        "outcome": "pass" if mark.verdict == "right" else "fail",
        "reason": f"A person marked the {mark.part} {mark.verdict}{suffix}.",
        "by": mark.by,
    }


def load_marks(
    kind: str, case_keys: Collection[UUID]
) -> dict[tuple[UUID, int], dict[str, Rulings]]:
    """The newest mark of each part, by (case key, turn) and digest. `kind` is the subject's."""
    marks = ResultMark.objects.filter(case_key__in=case_keys).exclude(by=JUDGE_ACTOR)
    outputs = marks.filter(digest="").values_list("pk", "result__output_json")
    legacy_digests = {
        pk: compute_result_digest(Transcript(kind, None, jsonvalue.load_stored(output_json)))
        for pk, output_json in outputs.iterator(20)
        if output_json
    }
    rulings: defaultdict[tuple[UUID, int], dict[str, Rulings]] = defaultdict(dict)
    for mark in marks.order_by("pk"):
        if digest := mark.digest or legacy_digests.get(mark.pk):
            by_part = rulings[mark.case_key, mark.turn].setdefault(digest, {})
            by_part[mark.part] = build_ruling(mark, is_reused=True)
    return rulings


def load_judge_verdicts(case_keys: Collection[UUID]) -> dict[UUID, dict[str, dict[str, str]]]:
    """The judge's first pass or fail, by case key and request digest. Every key is present."""
    verdicts: dict[UUID, dict[str, dict[str, str]]] = {key: {} for key in case_keys}
    marks = ResultMark.objects.filter(case_key__in=case_keys, by=JUDGE_ACTOR).order_by("pk")
    for key, digest, part, verdict, rulings in marks.values_list(
        "case_key", "digest", "part", "verdict", "result__rulings"
    ):
        ruling = (rulings or {}).get(part, {})
        if ruling.get("digest") != digest:
            # Retention erased the ruling, or a person replaced it.
            ruling = {
                "outcome": "pass" if verdict == "right" else "fail",
                "reason": f"The judge marked the {part} {verdict} in an identical result.",
                "by": JUDGE_ACTOR,
                "digest": digest,
            }
        verdicts[key].setdefault(digest, ruling)
    return verdicts
