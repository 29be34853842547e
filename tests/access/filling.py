"""A project in full use, with one word in everything that people and agents write."""

from uuid import uuid4

from kindgi_console.runs import attachments
from kindgi_console.runs.models import Run
from tests.support.actors import assert_ok
from tests.support.runs import build_chat_record

PICTURE = "data:image/gif;base64,R0lGODlhAQABAAAAACw="


class ProjectData:
    """`names` fills in the route table's paths. Every project has an agent and a flow `a`."""

    def __init__(self, project, admin, second, word):
        self.project, self.admin, self.second, self.word = project, admin, second, word
        self.here = {"projectId": str(project.id)}
        self.path = f"/v1/projects/{project.id}"
        self.names = {"project": project.id, "member": second.user.id}

    def post(self, path, body=None, by=None, **query):
        """With a key, so that the answer is stored too."""
        headers = {"Idempotency-Key": str(uuid4())}
        response = (by or self.admin).post(path, body, headers=headers, **query)
        assert response.status_code in (200, 201), response.content
        return response.json()

    def set_up(self):
        """What belongs to no run."""
        word, scope = self.word, {"kind": "project", **self.here}
        assert_ok(
            self.admin.patch(self.path, {"name": word, "slug": word, "description": word}), 204
        )
        group = {"scope": scope, "name": word, "weight": 2, "description": word}
        rule = {"name": word, "instructions": word, "when": {"metadata": {"who": word}}}
        token = {"for": {"kind": "service-account", "id": word}, "label": word, **self.here}
        self.names |= {
            "group": self.post("/v1/corrector-groups", group)["id"],
            "rule": self.post(f"{self.path}/queue-rules", rule)["ruleId"],
            "token": self.post("/v1/tokens", token)["tokenId"],
        }
        for agent in ("a", word):
            self.post("/v1/agents", {"id": agent, "version": word, "tools": [word], **self.here})
        pin = {"version": word, "scope": scope, "reason": word}
        self.post("/v1/agents/a/pinned/pin", pin)
        self.post("/v1/agents/a/pinned/unpin", {"scope": scope, "reason": word})
        self.admin.get("/v1/corrections/export", agentId=word, participantId=word).getvalue()
        return self

    def create_activity(self):
        """Runs, and all that comes of them."""
        word = self.word
        record = build_chat_record([(word, {word: word}, word)], f"{word} {PICTURE}", word)
        record["messages"].insert(0, {"role": "system", "content": word})
        record |= {"agent": {"id": "a", "version": "1"}, "metadata": {"who": word}}
        flow = {"flow": {"id": "a"}, "input": word, "output": {"found": [{"id": word}]}}
        records = [record | {"id": word, "conversationId": word}, record, flow]
        self.run_ids = self.post("/v1/runs/import", records, **self.here)["runIds"]
        run, waiting, flow_run = self.run_ids
        self.post(f"{self.path}/expert-queue", {"runIds": self.run_ids})
        self.post(f"{self.path}/expert-queue/{waiting}/dismiss", {"reason": word})
        self.names |= {
            "run": run,
            "content": Run.objects.get(id=run).content_id,
            "picture": next(attachments.iter_attachments(PICTURE)).key,
        }
        self._create_corrections(run, flow_run)
        self._create_test_runs(record)
        return self

    def _create_corrections(self, run, flow_run):
        word, path = self.word, "/v1/corrections"
        wrong = {"runId": run, "answer": "wrong", "shouldSay": word, "why": word}
        wrong |= {"decisions": "wrong", "shouldCall": [{"tool": "ask", "args": {word: word}}]}
        self.post(path, wrong)
        case = self.post(path, wrong)["id"]
        assert_ok(self.admin.patch(f"{path}/{case}", {"sortedTo": "developer", "reason": word}))
        thumb = self.post(path, wrong | {"participantId": "end-user"})["id"]
        assert_ok(self.admin.patch(f"{path}/{thumb}", {"status": "wont-fix", "reason": word}))
        self.post(path, {"runId": run, "answer": "right", "why": word}, self.second)
        [dispute] = assert_ok(self.admin.get(f"{self.path}/disagreements"))["data"]
        self.post(f"/v1/disagreements/{dispute['id']}/rule", {"verdict": "wrong", "reason": word})
        mark = {"key": word, "pointer": "/found/0", "verdict": "wrong"}
        marked = self.post(path, {"runId": flow_run, "items": [mark]})["id"]
        self.post(path, {"runId": flow_run, "items": [mark | {"verdict": "right"}]}, self.second)
        retire = f"/v1/flows/a/test-set/cases/{marked}/retire"
        self.post(retire, {"reason": word}, **self.here)
        self.names |= {"correction": case, "agent": case, "disagreement": dispute["id"]}

    def _create_test_runs(self, record):
        for name in ("done", "open"):
            start = f"/v1/test-sets/agent.a.{self.project.id}/runs"
            test_run = self.post(start, {"agentRef": {"agentId": "a", "version": "2"}})
            self.names[name] = test_run["testRunId"]
        path = f"/v1/test-runs/{self.names['done']}"
        cases = assert_ok(self.admin.get(f"{path}/cases"))["data"]
        said = {"messages": record["messages"][2:]}
        results = [{"caseId": case["caseId"], **said} for case in cases]
        self.post(f"{path}/results", {"results": results})
