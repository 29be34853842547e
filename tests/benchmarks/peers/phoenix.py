"""Arize Phoenix. It has no authentication by default, and does not flush its saves."""

from tests.benchmarks.harness import ResponseError
from tests.benchmarks.peers.product import COMMENT, HOST, LABEL, PORT, Product
from tests.benchmarks.sample import PROTOBUF, build_otlp_body

PROJECT, REVIEWER = "/v1/projects/default", "expert-1"
READ_RUN = """query($id: String!) { getTraceByOtelId(traceId: $id) { spans(first: 50) { edges {
  node { spanId name spanKind parentId startTime endTime attributes
    spanAnnotations { name label score explanation annotatorKind createdAt } } } } } }"""


class Phoenix(Product):
    title, environment, intake = "Phoenix", "phoenix", "otlp"
    requirements = ("arize-phoenix==20.26.1", "opentelemetry-sdk<1.46")
    health_path = "/healthz"
    database = "phoenix.db"
    run_count_sql = "SELECT count(*) / 5 FROM spans"
    correction_count_sql = "SELECT count(*) FROM span_annotations"
    review_selector = "[role=dialog]"

    def build_command(self):
        return ["phoenix", "serve"]

    def build_environment(self):
        return {
            "PHOENIX_HOST": HOST,
            "PHOENIX_PORT": str(PORT),
            "PHOENIX_GRPC_PORT": str(PORT + 1),
            "PHOENIX_WORKING_DIR": self.directory,
            "PHOENIX_TELEMETRY_ENABLED": "false",
            "PHOENIX_ALLOW_EXTERNAL_RESOURCES": "false",
        }

    def encode_batch(self, runs):
        return build_otlp_body(runs)

    def send_batch(self, client, body):
        client.call("POST", "/v1/traces", body, PROTOBUF)

    def is_readable(self, client, run):
        try:
            return len(client.call("GET", f"{PROJECT}/spans", trace_id=run.trace_id)["data"]) == 5
        except ResponseError as error:
            if error.status != 404:
                raise
            return False

    def save_correction(self, client, run):
        annotation = {
            "span_id": run.root_span_id,
            "name": "correctness",
            "annotator_kind": "HUMAN",
            "identifier": REVIEWER,
            "result": {"label": LABEL, "explanation": COMMENT},
        }
        saved = client.call("POST", "/v1/span_annotations", {"data": [annotation]}, sync="true")
        assert saved["data"]

    def _list_annotations(self, client, **query):
        return client.call("GET", f"{PROJECT}/span_annotations", identifier=REVIEWER, **query)

    def list_corrections(self, client):
        assert len(self._list_annotations(client, limit=25)["data"]) == 25

    def read_run(self, client, run):
        request = {"query": READ_RUN, "variables": {"id": run.trace_id}}
        edges = client.call("POST", "/graphql", request)["data"]["getTraceByOtelId"]["spans"][
            "edges"
        ]
        assert len(edges) == 5 and any(edge["node"]["spanAnnotations"] for edge in edges)

    def export_corrections(self, client):
        rows, page_params = 0, {}
        while True:
            page = self._list_annotations(client, limit=1000, **page_params)
            rows += len(page["data"])
            if not page["next_cursor"]:
                return rows
            page_params = {"cursor": page["next_cursor"]}

    def get_review_path(self, client, run):
        return f"/projects/{client.call('GET', PROJECT)['data']['id']}/traces/{run.trace_id}"
