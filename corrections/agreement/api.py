from django.http import HttpResponse
from ninja import Query, Router

from corrections.agreement.schemas import DisagreementsQuery, NewRuling, TrendsQuery
from corrections.agreement.selectors import trends
from corrections.agreement.selectors.correctors import get_agreement
from corrections.agreement.selectors.disagreements import (
    get_disagreement,
    get_visible_disagreements,
    paginate_disagreements,
)
from corrections.agreement.serializers import serialize_disagreement
from corrections.agreement.services.rulings import save_ruling
from kindgi_console.access.caller import Request
from kindgi_console.core.api import json_response
from kindgi_console.shapes import agreement as shapes
from kindgi_console.shapes.common import Page

router = Router(tags=["Agreement and trends"])


@router.get("/projects/{project_id}/disagreements", response=Page[shapes.Disagreement])
def list_disagreements(
    request: Request, project_id: str, query: Query[DisagreementsQuery]
) -> HttpResponse:
    """List the open disagreements, oldest first, or those ruled on, latest ruling first."""
    rows = get_visible_disagreements(request.caller).filter(
        project=request.caller.get_project("read", project_id)
    )
    if query.run_id:
        rows = rows.filter(run__id=query.run_id)
    page = paginate_disagreements(rows, query.state, size=query.size, cursor=query.cursor)
    return json_response(page.serialize(serialize_disagreement))


@router.get("/disagreements/{disagreement_id}", response=shapes.Disagreement)
def read_disagreement(request: Request, disagreement_id: str) -> HttpResponse:
    """Read a disagreement. An open one is gone once the verdicts agree."""
    return json_response(serialize_disagreement(get_disagreement(request.caller, disagreement_id)))


@router.post("/disagreements/{disagreement_id}/rule", response=shapes.Disagreement)
def rule_on_disagreement(request: Request, disagreement_id: str, body: NewRuling) -> HttpResponse:
    """Say which verdict stands. For a senior reviewer with publish, or an admin of the project."""
    disagreement = save_ruling(caller=request.caller, disagreement_id=disagreement_id, ruling=body)
    return json_response(serialize_disagreement(disagreement))


@router.get("/projects/{project_id}/agreement", response=shapes.Agreement)
def read_agreement(request: Request, project_id: str) -> HttpResponse:
    """Read Krippendorff's alpha, and each corrector's count and agreement with the others."""
    return json_response(get_agreement(request.caller.get_project("read", project_id).id))


@router.get("/projects/{project_id}/trends", response=shapes.Trends)
def read_trends(request: Request, project_id: str, query: Query[TrendsQuery]) -> HttpResponse:
    """Read the weighted share marked right per version, with its interval, and the time to fix."""
    return json_response(
        trends.get_trends(request.caller.get_project("read", project_id).id, query.days)
    )
