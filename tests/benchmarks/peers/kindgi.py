"""This product, from a clean install: every request has a token, and every save is flushed."""

import json
import subprocess

from tests.benchmarks.harness import Console
from tests.benchmarks.peers.product import COMMENT, PORT, URL, Product
from tests.benchmarks.sample import PROTOBUF, build_otlp_body
from tests.support.dependencies import ROOT


class Kindgi(Product):
    title, environment, intake = "Kindgi Console", "kindgi", "otlp"
    requirements = (f"--constraint={ROOT / 'constraints.txt'}", str(ROOT))
    health_path = "/health"
    database = ".kindgi/kindgi.sqlite3"
    run_count_sql = "SELECT count(*) FROM runs_run"
    correction_count_sql = "SELECT count(*) FROM records_correction"
    review_selector = "#review"
    stdout = subprocess.PIPE

    def build_command(self):
        return ["kindgi", "dev", "--no-open", f"--port={PORT}"]

    def set_up(self, client):
        console = Console(self.directory, PORT, self.process)
        self.headers, self.session = console.api.headers, console.session

    def encode_batch(self, runs):
        return build_otlp_body(runs)

    def send_batch(self, client, body):
        assert client.call("POST", "/v1/traces", body, PROTOBUF) == b""

    def is_readable(self, client, run):
        body = client.call("GET", "/v1/runs", q=run.trace_id, include="output")["data"]
        return [each["output"]["response"]["content"] for each in body] == [run.answer]

    def load_run_ids(self, client):
        self.ids, page = {}, {"nextCursor": ""}
        while "nextCursor" in page:
            page = client.call("GET", "/v1/runs", limit=100, cursor=page["nextCursor"])
            self.ids |= {run["traceId"]: run["id"] for run in page["data"]}

    def save_correction(self, client, run):
        body = {"runId": self.ids[run.trace_id], "answer": "wrong", "why": COMMENT}
        client.call("POST", "/v1/corrections", body)

    def list_corrections(self, client):
        assert len(client.call("GET", "/v1/corrections", limit=25)["data"]) == 25

    def read_run(self, client, run):
        body = client.call("GET", f"/v1/runs/{self.ids[run.trace_id]}", include="corrections")
        assert len(body["output"]["appended"]) == 8 and body["corrections"]["data"]

    def export_corrections(self, client):
        response = client.open("GET", "/v1/corrections/export", agentId="bench", format="jsonl")
        rows = 0
        # Many lines at a time as they come, as the others' pages are parsed.
        while lines := response.read(2**17) + response.readline():
            rows += len(json.loads(b"[" + lines.rstrip().replace(b"\n", b",") + b"]"))
        return rows

    def get_review_path(self, client, run):
        return f"/runs/{self.ids[run.trace_id]}/corrections"

    def sign_in(self, browser):
        browser.add_cookies([{"name": "kindgi_session", "value": self.session, "url": URL}])


class KindgiFromJson(Kindgi):
    intake = "json"

    def encode_batch(self, runs):
        return "\n".join(json.dumps(run.build_record()) for run in runs).encode()

    def send_batch(self, client, body):
        assert client.call("POST", "/v1/runs/import", body)["errors"] == []
