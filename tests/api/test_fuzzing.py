"""schemathesis against the real server. `FUZZ_EXAMPLES=200` runs it for longer."""

import os
import uuid
from collections import Counter
from random import Random

import pytest
import requests
import schemathesis
from hypothesis import Phase, given, seed, settings
from schemathesis import GenerationMode, checks
from schemathesis.core.failures import FailureGroup

from kindgi_console.core import jobs
from tests.api.known_ids import KnownIds
from tests.improve.support_agent import (
    AGENT,
    build_scripted_model,
    build_support_record,
    build_wrong_answer,
)
from tests.support.actors import assert_ok
from tests.support.corrections import create_correction
from tests.support.runs import build_chat_record, build_ranked_record, build_tool_definition

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", 3))
CHECKS = [
    checks.not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]
# Values that fit most schemas, and that databases and clocks dislike.
EXTREMES = {
    str: ["\0", " ", "%", "x" * 3000, "0001-01-01T00:00+14:00", "9999-12-31T23:59:59Z"],
    int: [0, -1, 2**31, 2**63, 10**400],
    float: [1e308, 5e-324, -0.0],
}


@pytest.fixture
def improve_data(server, admin, make_run, model):
    """A suggested change and a schedule. The server itself has no model."""
    model.replies, target = [build_scripted_model()], {"agentId": AGENT["id"]}
    create_correction(admin, make_run(build_support_record("returns")), **build_wrong_answer())
    assert_ok(admin.post("/v1/improve-runs", target), 202)
    jobs.run_due_jobs()
    schedule = {"improve": target, "config": {"cronExpression": "0 3 * * *"}}
    assert_ok(admin.post("/v1/schedules", schedule), 201)


@pytest.fixture
def populated_project(improve_data, project, admin, expert, developer, app, make_run):
    """One of most things, in most of their states."""
    base = f"/v1/projects/{project.id}"
    group = {"name": "Desk", "weight": 2, "scope": {"kind": "project", "projectId": project.id}}
    group["assertableBy"] = {"principalKinds": ["user"]}
    group_id = assert_ok(admin.post("/v1/corrector-groups", group), 201)["id"]
    rule = {"name": "All", "correctorGroupId": group_id, "reviews": 2, "maxOpen": 50}
    assert_ok(admin.post(f"{base}/queue-rules", rule), 201)
    assert_ok(
        admin.post("/v1/approvals/reviewers", {"userId": expert.user.id, "role": "senior"}), 201
    )
    ranked = make_run(build_ranked_record())
    flow = make_run({"flow": {"id": "triage", "version": "1"}, "input": 1, "output": [2]})
    runs = [
        make_run(build_chat_record(tools=[build_tool_definition("credit", amount="number")]))
        for _ in range(4)
    ]
    calls = {"shouldCall": [{"tool": "credit", "args": {"amount": 5}}], "mustNotCall": ["refund"]}
    for author, run, said in [
        (expert, ranked, {"items": [{"key": "a1", "rank": 0, "verdict": "wrong"}]}),
        (app, flow, {"answer": "wrong", "why": "No", "participantId": "user-1"}),
        (developer, runs[0], {"decisions": "right", "correctorGroupId": group_id}),
        (expert, runs[0], {"decisions": "wrong", "correctorGroupId": group_id, **calls}),
        (expert, runs[1], {"answer": "wrong", "shouldSay": "Store credit"}),
    ]:
        made = assert_ok(author.post("/v1/corrections", {"runId": run.id, **said}), 201)
    fixing = {"sortedTo": "developer", "status": "being-fixed", "link": "https://code.example/1"}
    assert_ok(developer.patch(f"/v1/corrections/{made['id']}", fixing))
    test_set = assert_ok(admin.get("/v1/agents/acme.refunds/test-set"))["testSetId"]
    tried = {"agentRef": {"agentId": "acme.refunds", "version": "1.0.0"}}
    for runner in ("recorded", "external"):
        assert_ok(admin.post(f"/v1/test-sets/{test_set}/runs", {**tried, "runner": runner}), 201)


def get_operation_order(operation):
    """Read, make and change, read again, and only then take things away."""
    if operation.method.upper() == "GET":
        return 2
    ends = ("/remove", "/unregister", "/revoke", "/erase", "/cancel")
    return 3 if operation.path.endswith(ends) or operation.method.upper() == "DELETE" else 1


def forbid_additional_properties(document):
    """An answer with a field that the document lacks is a mismatch too."""
    for schema in document["components"]["schemas"].values():
        schema.setdefault("additionalProperties", False)
    return document


def mutate_value(value, random):
    """With fewer fields, since a full set seldom agrees with itself, and some of them extreme."""
    if isinstance(value, dict):
        share = random.choice([0.3, 0.7, 1, 1])
        kept = [key for key in value if str(key).endswith("Id") or random.random() < share]
        return {key: mutate_value(value[key], random) for key in kept}
    if isinstance(value, list):
        return [mutate_value(each, random) for each in value]
    return random.choice(EXTREMES.get(type(value), [value])) if random.random() < 0.15 else value


class Fuzzer:
    def __init__(self, server, admin, session):
        self.server, self.admin, self.session = server, admin, session
        self.ids, self.random = KnownIds([admin.user.id, admin.token.id]), Random(1)
        self.successes, self.faults = Counter(), {}

    def send(self, case, real=True):
        if real:
            case.path_parameters = self.ids.build_path_parameters(
                case.path, case.path_parameters, self.random
            )
            case.query = self.ids.substitute_ids(case.query, self.random)
            case.body = self.ids.substitute_ids(case.body, self.random)
        headers = {"Authorization": f"Bearer {self.admin.secret}"}
        headers["Idempotency-Key"] = str(uuid.uuid4())
        response = case.call(self.server, self.session, headers)
        try:
            case.validate_response(response, checks=CHECKS)
        except FailureGroup as found:
            sent = f"{response.request.url} {str(response.request.body)[:500]}"
            self.faults.setdefault(
                case.operation.label, f"{sent}: {str(found.exceptions[0])[:500]}"
            )
        if response.status_code < 300:
            self.successes[case.operation.label] += 1
            if response.headers.get("content-type") == ["application/json"] and response.content:
                self.ids.record_response_ids(case.path, response.json())

    def send_minimal_get_requests(self, operation):
        """With only what it needs, which fills the lists that random filters leave empty."""
        needed = {each.name: "none" for each in operation.query if each.is_required}
        path = {each.name: "none" for each in operation.path_parameters}
        for query in (needed, needed | {"agentId": "none"}):
            self.send(operation.Case(path_parameters=dict(path), query=query))

    def fuzz(self, operation, mode):
        @seed(EXAMPLES)
        @settings(max_examples=EXAMPLES, phases=[Phase.generate])
        @given(operation.as_strategy(generation_mode=mode))
        def run(case):
            query, body = case.query, case.body
            self.send(case, real=self.random.random() < 0.85)
            for _ in range(2 if mode == GenerationMode.POSITIVE and (query or body) else 0):
                case.query, case.body = (
                    mutate_value(query, self.random),
                    mutate_value(body, self.random),
                )
                self.send(case)

        run()


def test_no_request_gets_a_500_or_an_answer_outside_the_document(
    http, server, admin, populated_project
):
    schema = schemathesis.openapi.from_dict(
        forbid_additional_properties(http.get("/v1/openapi.json").json())
    )
    operations = [found.ok() for found in schema.get_all_operations()]
    reads = sorted(
        (each for each in operations if get_operation_order(each) == 2), key=lambda o: len(o.path)
    )
    with requests.Session() as session:
        session.trust_env = False
        fuzzer = Fuzzer(server, admin, session)
        for operation in reads * 2:
            fuzzer.send_minimal_get_requests(operation)
        for operation in sorted(operations, key=get_operation_order):
            if get_operation_order(operation) == 2:
                fuzzer.send_minimal_get_requests(operation)
            fuzzer.fuzz(operation, GenerationMode.POSITIVE)
            if operation.body or operation.query:
                fuzzer.fuzz(operation, GenerationMode.NEGATIVE)

    assert not fuzzer.faults, "\n\n".join(f"{route}\n{how}" for route, how in fuzzer.faults.items())
    unreached = [each.label for each in operations if not fuzzer.successes[each.label]]
    print("No success from:", *unreached, sep="\n  ")
    assert len(unreached) < len(operations) / 3
