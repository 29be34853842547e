from corrections.agreement.models import Disagreement
from kindgi_console.access.serializers import serialize_actor
from kindgi_console.core.api import omit_empty
from kindgi_console.core.clock import format_timestamp
from kindgi_console.shapes import agreement as shapes


def serialize_disagreement(disagreement: Disagreement) -> shapes.Disagreement:
    ruling = disagreement.ruled_at and omit_empty(
        verdict=disagreement.ruling,
        reason=disagreement.reason,
        by=serialize_actor(disagreement.ruled_by),
        at=format_timestamp(disagreement.ruled_at),
    )
    return omit_empty(
        id=str(disagreement.id),
        projectId=str(disagreement.project_id),
        runId=str(disagreement.run_id),
        part="item" if disagreement.item_key else disagreement.part,
        itemKey=disagreement.item_key,
        turn=disagreement.turn,
        state="ruled" if disagreement.ruling else "open",
        saidRight=list(disagreement.sides["right"]),
        saidWrong=list(disagreement.sides["wrong"]),
        ruling=ruling,
        createdAt=format_timestamp(disagreement.created_at),
    )
