"""Corrections made through the API."""

from tests.support.actors import assert_ok

WRONG_ANSWER = {"answer": "wrong", "why": "The return window is 30 days."}
WRONG_DECISIONS = {"decisions": "wrong", "mustNotCall": ["refund"]}


def post_correction(actor, run, **fields):
    return actor.post("/v1/corrections", {"runId": str(run.id), **fields})


def create_correction(actor, run, **fields):
    return assert_ok(post_correction(actor, run, **(fields or WRONG_ANSWER)), 201)


def patch_correction(actor, correction, **body):
    return actor.patch(f"/v1/corrections/{correction['id']}", body)


def get_correction(actor, correction):
    return assert_ok(actor.get(f"/v1/corrections/{correction['id']}"))


def list_corrections(actor, **filters):
    return assert_ok(actor.get("/v1/corrections", **{"limit": 100, **filters}))["data"]


def get_status_counts(actor, project, **filters):
    return assert_ok(
        actor.get("/v1/corrections/counts", scopeKind="project", scopeId=project.id, **filters)
    )
