"""Every kind of record, created over HTTP so that any release can store it."""

import json
from uuid import uuid4

import httpx

from tests.server.processes import wait_until
from tests.support.http_stub import build_response
from tests.support.runs import build_chat_record, build_ranked_record, build_tool_definition

UNUSUAL_TEXT = "返金不可 \\N \\ \t\r\n 'quoted' \"twice\" %s 😀"
LARGE_INTEGER = 2**64 + 1
DESK_PROMPT, POLICY = "You are a shop's help desk.", "You have 30 days."
REFUND_TOOLS = [
    build_tool_definition("lookup-order", orderId="string"),
    build_tool_definition("refund", orderId="string", amount="number"),
    build_tool_definition("offer-store-credit", orderId="string"),
]
WRONG_ANSWER = {"answer": "wrong", "why": "It is out of date."}
NO_REFUND = {
    "decisions": "wrong",
    "shouldCall": [{"tool": "offer-store-credit", "args": {"orderId": "A-1042"}}],
    "mustNotCall": ["refund"],
    "why": "A final sale gets store credit.",
}


def reply_as_model(request):
    """The help desk agent states POLICY once its instructions hold it, which a rewrite adds."""
    first = json.loads(request.body)["messages"][0]
    if first["role"] == "user":
        text = f"```\n{DESK_PROMPT}\nAbout returns, say: {POLICY}\n```"
    else:
        text = POLICY if POLICY in first["content"] else "I don't know."
    usage = {"prompt_tokens": 100, "completion_tokens": 10}
    return build_response({"choices": [{"message": {"content": text}}], "usage": usage})


class SampleData:
    """`paths` are the GET requests that read it all back. `records` is a file that was imported."""

    def __init__(self, sign_in_url, token):
        httpx.get(sign_in_url)  # Stores a session.
        self.api = httpx.Client(base_url=sign_in_url.join("/v1"), timeout=30)
        self.admin, self.paths = token, []
        self.project_id = self.send("GET", "/projects/default")["id"]
        self.project = f"/projects/{self.project_id}"
        self.scope = {"kind": "project", "projectId": self.project_id}

    def send(self, method, path, body=None, token=None):
        headers = {"Authorization": f"Bearer {token or self.admin}"}
        headers["Idempotency-Key"] = str(uuid4())
        response = self.api.request(method, path, json=body, headers=headers)
        assert response.is_success, f"{method} {path}: {response.text}"
        return response.json() if response.content else None

    def post(self, path, body=None, token=None):
        return self.send("POST", path, body, token)

    def import_runs(self, records, query=""):
        result = self.post(f"/runs/import{query}", records)
        assert not result["errors"], result
        self.paths += [f"/runs/{run_id}?include=corrections" for run_id in result["runIds"]]
        return result["runIds"]

    def correct(self, run_id, body, token=None, change=None):
        correction_id = self.post("/corrections", {"runId": run_id, **body}, token)["id"]
        path = f"/corrections/{correction_id}"
        if change:
            self.send("PATCH", path, change)
        self.paths += [path, f"{path}/history"]
        return correction_id

    def wait_until_completed(self, path):
        wait_until(lambda: self.send("GET", path)["status"] == "completed")
        self.paths.append(path)
        return self.send("GET", path)

    def create_all(self):
        self.create_people()
        self.create_rules()
        self.create_runs()
        self.create_corrections()
        self.create_test_runs()
        self.create_suggestions()
        self.create_erased_runs()
        self.paths += [
            *("/projects", "/identity/users", "/tokens", "/approvals/reviewers", "/agents"),
            *("/runs?include=output", "/runs?q=refund", "/runs?q=返金", "/corrections?q=credit"),
            *("/corrections", "/corrector-groups", "/test-runs"),
            *("/improve-runs", "/suggested-changes", "/schedules", "/audit?limit=100"),
            *(f"{self.project}/{name}" for name in ("memberships", "queue-rules", "agreement")),
            *(f"{self.project}/disagreements?state={state}" for state in ("open", "ruled")),
            *(f"{self.project}/expert-queue?state={state}" for state in ("open", "corrected")),
            *(f"{self.project}/expert-queue?state={state}" for state in ("dismissed", "erased")),
            f"/corrections/counts?scopeKind=project&scopeId={self.project_id}",
            f"{self.project}/trends",
            # Last, because each export adds a row to the audit log.
            "/corrections/export?agentId=acme.search&format=jsonl",
            *(f"/corrections/export?agentId=acme.refunds&format={end}" for end in ("jsonl", "csv")),
        ]

    def create_person(self, name, role):
        body = {"displayName": name, "primaryEmail": f"{name.lower()}@example.com"}
        user_id = self.post("/identity/users", body)["userId"]
        self.post(f"{self.project}/memberships", {"userId": user_id, "role": role})
        return user_id, self.post("/tokens", {"for": {"kind": "user", "id": user_id}})["token"]

    def create_people(self):
        expert_id, self.expert = self.create_person("Expert", "corrector")
        self.developer_id, self.developer = self.create_person("Developer", "editor")
        self.post(f"/identity/users/{self.create_person('Removed', 'viewer')[0]}/unregister")
        self.post("/approvals/reviewers", {"userId": expert_id, "role": "senior"})
        service = {"for": {"kind": "service-account", "id": "shop"}, "projectId": self.project_id}
        self.app = self.post("/tokens", service | {"label": UNUSUAL_TEXT})["token"]
        self.post(f"/tokens/{self.post('/tokens', service)['tokenId']}/revoke")
        group = {"scope": self.scope, "name": "Experts", "weight": 2.5, "description": "Seniors"}
        restriction = {"assertableBy": {"minReviewerRole": "senior"}}
        self.group_id = self.post("/corrector-groups", group | restriction)["id"]
        removed_group = self.post("/corrector-groups", group | {"name": "Removed"})
        self.post(f"/corrector-groups/{removed_group['id']}/unregister")
        self.paths.append(f"/corrector-groups/{removed_group['id']}")

    def create_rules(self):
        rules = f"{self.project}/queue-rules"
        refunds = {"name": "Refunds", "when": {"tools": ["refund"]}, "maxOpen": 6, "reviews": 2}
        searches = {"name": "Searches", "when": {"agentIds": ["acme.search"]}, "blind": True}
        for rule in (refunds, searches | {"correctorGroupId": self.group_id}):
            path = f"{rules}/{self.post(rules, rule)['ruleId']}"
            self.send("PATCH", path, {"instructions": "Check the **policy**."})
            self.paths += [path, f"{path}/versions", f"{path}/results"]
        removed_rule = self.post(rules, {"name": "Removed", "enabled": False})
        self.post(f"{rules}/{removed_rule['ruleId']}/unregister")

    def create_runs(self):
        version = {"id": "acme.refunds", "version": "1.0.0", "name": "Refunds"}
        self.post("/agents", version | {"instructions": "Be fair.", "tools": REFUND_TOOLS})
        self.send("PUT", "/agents/acme.refunds/owner", {"userId": self.developer_id})
        unusual_calls = [("refund", {"amount": LARGE_INTEGER, "note": UNUSUAL_TEXT}), ("x", "{")]
        self.records = [
            *(build_chat_record(question=f"Refund order {number}") for number in range(6)),
            build_chat_record(
                unusual_calls, UNUSUAL_TEXT, metadata={"n": 1.5}, conversationId="chat-1"
            ),
            build_chat_record(id="failed", status="failed", createdAt="2026-01-02T03:04:05.678Z"),
            build_ranked_record(),
            {"flow": {"id": "match", "version": "3"}, "input": "a", "output": {"to": [{"id": 1}]}},
        ]
        *self.refund_runs, self.unusual_run, _, self.ranked_run, self.flow_run = self.import_runs(
            self.records
        )
        attributes = {"openinference.span.kind": "AGENT", "input.value": "Hi", "output.value": "Hi"}
        span = {"traceId": "ab" * 16, "spanId": "cd" * 8, "name": "greeter"}
        span |= {"startTimeUnixNano": "1767225600000000000"}
        span["attributes"] = [
            {"key": k, "value": {"stringValue": v}} for k, v in attributes.items()
        ]
        self.post("/traces", {"resourceSpans": [{"scopeSpans": [{"spans": [span]}]}]})
        self.paths += [f"/agents/acme.refunds{end}" for end in ("", "/versions", "/pin-history")]

    def create_corrections(self):
        first, second, third, fourth, dismissed, _ = self.refund_runs
        as_expert = {"correctorGroupId": self.group_id}
        self.correct(first, WRONG_ANSWER, self.expert)
        self.fixed_case = self.correct(first, NO_REFUND | as_expert, self.expert)
        self.correct(first, NO_REFUND, change={"status": "wont-fix", "reason": "A duplicate."})
        self.right_case = self.correct(second, {"answer": "right", "decisions": "right"})
        for run_id in (third, fourth):
            self.correct(run_id, {"answer": "wrong", "shouldSay": "No."}, self.expert)
            self.correct(run_id, {"answer": "right"}, self.developer)
        disagreement = self.send("GET", f"{self.project}/disagreements")["data"][0]
        ruling = {"verdict": "wrong", "reason": "See the policy."}
        self.post(f"/disagreements/{disagreement['id']}/rule", ruling)
        self.correct(second, WRONG_ANSWER | {"participantId": "customer-7"}, self.app)
        forbidden = [{"tool": "refund", "args": {"amount": LARGE_INTEGER}}]
        unusual = {"decisions": "wrong", "mustNotCallWith": forbidden, "why": UNUSUAL_TEXT}
        unusual |= {"noOtherCalls": ["refund"], "shouldCall": [{"tool": "refund"}]}
        handover = {"sortedTo": "developer", "status": "being-fixed", "reason": "A tool's bug."}
        self.correct(self.unusual_run, unusual, change=handover | {"link": "https://example.com/1"})
        item = {"key": "a2", "pointer": "/output/articles/1", "rank": 1, "verdict": "wrong"}
        self.correct(self.ranked_run, {"items": [item], **as_expert}, self.expert)
        retired = self.correct(self.flow_run, WRONG_ANSWER)
        self.post(f"/flows/match/test-set/cases/{retired}/retire", {"reason": "Out of date."})
        self.post(f"/corrections/{self.correct(dismissed, WRONG_ANSWER)}/remove")
        self.post(f"{self.project}/expert-queue/{dismissed}/dismiss", {"reason": "A test chat."})
        # The correction keeps the content that it was made on.
        [changed_run] = self.import_runs([build_ranked_record(id="changed")])
        self.correct(changed_run, WRONG_ANSWER)
        self.import_runs([build_ranked_record(["Gift cards"], id="changed")])
        self.paths.append("/flows/match/test-set/cases")

    def start_test_run(self, version):
        body = {"agentRef": {"agentId": "acme.refunds", "version": version}}
        started = self.post(f"/test-sets/agent.acme.refunds.{self.project_id}/runs", body)
        path = f"/test-runs/{started['testRunId']}"
        self.paths += [path, f"{path}/cases"]
        return path

    def create_test_runs(self):
        credit = build_chat_record([("offer-store-credit", {"orderId": "A-1042"})], answer="No.")
        for version, record in (
            ("1.1.0", credit),
            ("1.2.0", build_chat_record(answer="Refunded.")),
        ):
            path = self.start_test_run(version)
            first, *others = (case["caseId"] for case in self.send("GET", f"{path}/cases")["data"])
            results = [
                {"caseId": case_id, "messages": record["messages"][1:]}
                for case_id in (first, *others[:-1])
            ]
            results.append({"caseId": others[-1], "error": "It crashed."})
            self.post(f"{path}/results", {"results": results})
            self.wait_until_completed(path)
            self.post(f"{path}/marks", {"caseId": self.right_case, "verdict": "right"})
            pin = {"version": version, "scope": self.scope, "reason": "A release."}
            self.post("/agents/acme.refunds/pinned/pin", pin)
        self.post("/agents/acme.refunds/deploy", {"version": "1.1.0"})
        self.post("/agents/acme.refunds/pinned/unpin", {"scope": self.scope})
        self.post(f"{self.start_test_run('1.3.0')}/cancel")
        self.start_test_run("1.4.0")
        self.paths += [f"/agents/acme.refunds/test-set{end}" for end in ("", "/cases")]

    def create_suggestions(self):
        for agent_id, decision in (("desk", "pin"), ("desk-2", "withdraw"), ("desk-3", "")):
            record = build_chat_record([], "Tell me about returns.", "I don't know.")
            record["messages"].insert(0, {"role": "system", "content": DESK_PROMPT})
            [run_id] = self.import_runs([record | {"agent": {"id": agent_id, "version": "1"}}])
            self.correct(run_id, {"answer": "wrong", "shouldSay": POLICY})
            started = self.post("/improve-runs", {"agentId": agent_id})
            ended = self.wait_until_completed(f"/improve-runs/{started['id']}")
            suggestion = f"/suggested-changes/{ended['suggestedChangeId']}"
            if decision:
                self.post(f"{suggestion}/{decision}", {})
            self.paths += [suggestion, f"/agents/{agent_id}/pinned/instructions"]
        schedule = {"improve": {"agentId": "desk"}, "config": {"cronExpression": "0 3 * * *"}}
        path = f"/schedules/{self.post('/schedules', schedule)['id']}"
        self.post(f"{path}/run-now")
        # An active schedule would fire when the fixture is opened.
        self.post(f"{path}/pause")
        self.paths += [f"{path}/fires", "/agents/desk/pinned"]

    def create_erased_runs(self):
        [erased] = self.import_runs([build_chat_record(question="Forget me")])
        self.post(f"{self.project}/expert-queue", {"runIds": [erased]})
        self.correct(erased, NO_REFUND)
        self.post(f"/runs/{erased}/erase")
        archive = self.post("/projects", {"name": "Archive", "slug": "archive"})["id"]
        old = {"agent": {"id": "archived"}, "createdAt": "2020-01-01T00:00:00Z"}
        records = [build_chat_record(id=name, **old) for name in ("corrected", "expired")]
        corrected, expired = self.import_runs(records, f"?projectId={archive}")
        self.correct(corrected, NO_REFUND)
        # The hold on this run expires, so this project's queue is not recorded.
        self.post(f"/projects/{archive}/expert-queue", {"runIds": [expired]})
        self.post(f"/projects/{archive}/expert-queue/next")
        self.send("PATCH", f"/projects/{archive}", {"runRetentionDays": 30})
        wait_until(lambda: "contentErasedAt" in self.send("GET", f"/runs/{expired}"), 90)
