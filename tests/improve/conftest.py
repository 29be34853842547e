import pytest

from kindgi_console.core import jobs
from tests.improve.support_agent import (
    AGENT,
    build_scripted_model,
    build_support_record,
    build_wrong_answer,
)
from tests.support.actors import assert_ok
from tests.support.corrections import create_correction, get_correction


class ImproveClient:
    """Correcting the help desk agent and improving it, through the API."""

    def __init__(self, admin, project, make_run):
        self.admin, self.make_run = admin, make_run
        self.target = {"agentId": AGENT["id"], "projectId": str(project.id)}
        self.tab = f"/projects/{project.id}/agents/{AGENT['id']}?tab=suggested-changes"

    def create_wrong_correction(
        self, topic="returns", say="You have 30 days.", mark="", by=None, **more
    ):
        run = self.make_run(build_support_record(topic, mark=mark))
        return create_correction(
            by or self.admin, run, **build_wrong_answer(topic, say, mark), **more
        )

    def create_right_correction(self, mark=""):
        run = self.make_run(build_support_record("hours", "We open at nine.", mark))
        return create_correction(self.admin, run, answer="right")

    def request_start(self, **budget):
        return self.admin.post("/v1/improve-runs", self.target | {"budget": budget})

    def start(self, **budget):
        return assert_ok(self.request_start(**budget), 202)

    def get_improve_run(self, run):
        return assert_ok(self.admin.get(f"/v1/improve-runs/{run['id']}"))

    def improve(self, **budget):
        run = self.start(**budget)
        jobs.run_due_jobs()
        return self.get_improve_run(run)

    def create_suggestion(self):
        run = self.improve()
        assert run["outcome"] == "suggested", run
        return assert_ok(self.admin.get(f"/v1/suggested-changes/{run['suggestedChangeId']}"))

    def get_statuses(self, *corrections):
        return [get_correction(self.admin, each)["status"] for each in corrections]

    def get_missing_requirements(self, **budget):
        answer = assert_ok(
            self.admin.post("/v1/improve-runs/check", self.target | {"budget": budget})
        )
        assert answer["ready"] == (not answer["items"])
        return [item["key"] for item in answer["items"]]


@pytest.fixture
def improve_client(admin, project, make_run, model):
    model.replies = [build_scripted_model()]
    return ImproveClient(admin, project, make_run)


@pytest.fixture
def model_prices(settings):
    """Each call of the scripted model then costs a cent."""
    settings.MODEL_INPUT_PRICE, settings.MODEL_OUTPUT_PRICE = 50, 500
