"""Correction counts per author, and agreement between authors."""

from uuid import UUID

from corrections.agreement import statistics
from corrections.agreement.counters import (
    AUTHOR_COUNTER,
    OPEN_DISAGREEMENT_COUNTER,
    PAIR_COUNTER,
    SPLIT_COUNTER,
    read_counters,
)
from corrections.agreement.verdicts import END_USERS_AUTHOR
from kindgi_console.access.selectors import get_actor_names
from kindgi_console.access.serializers import serialize_actor
from kindgi_console.shapes.agreement import Agreement, Corrector


def count_open_disagreements(project_id: UUID) -> int:
    return read_counters(project_id, OPEN_DISAGREEMENT_COUNTER).get((), 0)


def get_agreement(project_id: UUID) -> Agreement:
    splits = read_counters(project_id, SPLIT_COUNTER)
    return {
        "alpha": statistics.compute_krippendorff_alpha(splits),
        "partsCompared": sum(splits.values()),
        "partsAgreed": sum(part_count for split, part_count in splits.items() if not all(split)),
        "openDisagreements": count_open_disagreements(project_id),
        "correctors": _list_correctors(project_id),
    }


def _list_correctors(project_id: UUID) -> list[Corrector]:
    counts = {key[0]: count for key, count in read_counters(project_id, AUTHOR_COUNTER).items()}
    pairs = read_counters(project_id, PAIR_COUNTER)
    names = get_actor_names(counts) | {END_USERS_AUTHOR: "End users"}
    correctors: list[Corrector] = []
    for author in sorted(counts, key=lambda author: (-counts[author], names[author])):
        agreed = pairs.get((author, True), 0)
        compared = agreed + pairs.get((author, False), 0)
        correctors.append(
            {
                "who": None if author == END_USERS_AUTHOR else serialize_actor(author),
                "name": names[author],
                "corrections": counts[author],
                "comparisons": compared,
                "agreed": agreed,
                "agreement": agreed / compared if compared else None,
            }
        )
    return correctors
