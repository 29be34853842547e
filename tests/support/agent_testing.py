"""Correcting runs, trying versions and pinning them, through the API."""

from urllib.parse import quote

import pytest

from tests.support.actors import assert_ok
from tests.support.runs import AGENT, build_chat_record

CREDIT = ("offer-store-credit", {"orderId": "A-1042"})
NO_REFUND = {
    "decisions": "wrong",
    "shouldCall": [{"tool": CREDIT[0], "args": CREDIT[1]}],
    "mustNotCall": ["refund"],
    "why": "Final sale: store credit, never a refund",
}


def build_result(*calls, answer="Done."):
    """A result's fields."""
    return {"messages": build_chat_record(calls, answer=answer)["messages"][1:]}


GOOD, BAD = build_result(CREDIT), build_result(("refund", {"orderId": "A-1042", "amount": 25}))


class AgentTestClient:
    def __init__(self, admin, project, make_run):
        self.admin, self.project, self.make_run = admin, project, make_run
        self.agent = AGENT["id"]

    @property
    def agent_path(self):
        return f"/v1/agents/{quote(self.agent, safe='')}"

    def correct(self, run=None, by=None, **fields):
        """Returns the correction's id. By default, `NO_REFUND` on a new run."""
        run = run or self.make_run(agent=AGENT | {"id": self.agent})
        body = {"runId": str(run.id), **(fields or NO_REFUND)}
        return assert_ok((by or self.admin).post("/v1/corrections", body), 201)["id"]

    def get_correction(self, case):
        return assert_ok(self.admin.get(f"/v1/corrections/{case}"))

    def request_start(self, version="1.1.0", **options):
        body = {"agentRef": {"agentId": self.agent, "version": version}, **options}
        test_set = quote(f"agent.{self.agent}.{self.project.id}", safe="")
        return self.admin.post(f"/v1/test-sets/{test_set}/runs", body)

    def start(self, version="1.1.0", **options):
        return assert_ok(self.request_start(version, **options), 201)["testRunId"]

    def post(self, test_run, results):
        """`results` has each case's fields, by its id."""
        body = {"results": [{"caseId": case, **fields} for case, fields in results.items()]}
        return self.admin.post(f"/v1/test-runs/{test_run}/results", body)

    def get_test_run(self, test_run):
        return assert_ok(self.admin.get(f"/v1/test-runs/{test_run}"))

    def run_test_set(self, results, version="1.1.0", **options):
        test_run = self.start(version, **options)
        assert_ok(self.post(test_run, results))
        return test_run

    def get_cases(self, test_run):
        return {case["caseId"]: case for case in self.get_test_run(test_run)["result"]["perCase"]}

    def get_outcomes(self, test_run):
        return {key: case["outcome"] for key, case in self.get_cases(test_run).items()}

    def get_summary(self, test_run):
        return self.get_test_run(test_run)["result"]["summary"]

    def request_pin(self, version, **fields):
        scope = {"kind": "project", "projectId": str(self.project.id)}
        body = {"version": version, "scope": scope, **fields}
        return self.admin.post(f"{self.agent_path}/pinned/pin", body)

    def pin(self, version, **fields):
        body = assert_ok(self.request_pin(version, **fields), 201)
        return body["fixed"], body["reopened"]


@pytest.fixture
def agent_tests(admin, project, make_run):
    return AgentTestClient(admin, project, make_run)
