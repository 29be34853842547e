"""The API calls that these tests are told in."""

from corrections.agreement.services.correction_events import transition_correction
from corrections.records.models import Correction
from corrections.records.transitions import CorrectionState
from tests.support.actors import assert_ok

RIGHT = {"answer": "right"}
WRONG = {"answer": "wrong", "why": "The order is past the 30 days."}
WRONG_DECISIONS = {"decisions": "wrong", "mustNotCall": ["refund"]}


def create_correction(actor, run, said=(), **more):
    return assert_ok(
        actor.post("/v1/corrections", {"runId": str(run.id), **dict(said), **more}), 201
    )


def build_item_marks(**verdicts):
    return {"items": [{"key": key, "verdict": verdict} for key, verdict in verdicts.items()]}


def list_disagreements(actor, project, **query):
    return assert_ok(actor.get(f"/v1/projects/{project.id}/disagreements", **query))["data"]


def post_ruling(actor, disagreement, verdict, **more):
    return actor.post(f"/v1/disagreements/{disagreement['id']}/rule", {"verdict": verdict, **more})


def get_correction(actor, correction):
    return assert_ok(actor.get(f"/v1/corrections/{correction['id']}"))


def create_group(admin, project, name, weight, **more):
    scope = {"kind": "project", "projectId": str(project.id)}
    body = {"scope": scope, "name": name, "weight": weight, **more}
    return assert_ok(admin.post("/v1/corrector-groups", body), 201)["id"]


def mark_fixed(correction_id):
    """As a pin does, when its test run passed."""
    correction = Correction.objects.get(id=correction_id)
    transition_correction(
        correction, CorrectionState("fixed", correction.sorted_to), kind="fixed", by=""
    )
