"""The queue's routes, for tests to call."""

from tests.support.actors import assert_ok

WRONG = {"answer": "wrong", "why": "Final sale"}


class QueueClient:
    def __init__(self, project, actor):
        self.actor = actor
        self.rules = f"/v1/projects/{project.id}/queue-rules"
        self.path = f"/v1/projects/{project.id}/expert-queue"

    def create_rule(self, **fields):
        """Return the new rule's id."""
        return assert_ok(self.actor.post(self.rules, {"name": "Refunds", **fields}), 201)["ruleId"]

    def list_items(self, actor=None, **query):
        return assert_ok((actor or self.actor).get(self.path, **{"limit": 100, **query}))

    def list_run_ids(self, actor=None, **query):
        page = self.list_items(actor, **query)
        assert page["total"] == len(page["data"])
        return [item["runId"] for item in page["data"]]

    def get_item(self, run):
        [item] = [i for i in self.list_items(state="all")["data"] if i["runId"] == str(run.id)]
        return item

    def assign_next(self, actor=None, after=None):
        """Return the assigned run's id, or the reason that there is none."""
        body = {"after": str(after)} if after else None
        answer = assert_ok((actor or self.actor).post(f"{self.path}/next", body))
        return answer.get("reason") or answer["item"]["runId"]

    def get_results(self, rule, **query):
        return assert_ok(self.actor.get(f"{self.rules}/{rule}/results", **query))["groups"]


def create_correction(actor, run, **fields):
    body = {"runId": str(run.id), "answer": "right", **fields}
    return assert_ok(actor.post("/v1/corrections", body), 201)["id"]


def get_run_ids(*runs):
    return [str(run.id) for run in runs]
