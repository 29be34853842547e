"""MLflow's tracking server, with its default four workers. It has no authentication by default."""

from datetime import UTC, datetime

from tests.benchmarks.harness import ResponseError
from tests.benchmarks.peers.product import COMMENT, HOST, LABEL, PORT, Product
from tests.benchmarks.sample import PROTOBUF, build_otlp_body

TRACES = "/api/3.0/mlflow/traces"
# The one named Default.
EXPERIMENT = "0"
ANNOTATED = {
    "locations": [
        {"type": "MLFLOW_EXPERIMENT", "mlflow_experiment": {"experiment_id": EXPERIMENT}}
    ],
    "filter": "feedback.correctness IS NOT NULL",
    "order_by": ["timestamp_ms DESC"],
}
MAX_PAGE_SIZE = 500


class MLflow(Product):
    title, environment, intake = "MLflow", "mlflow", "otlp"
    requirements = ("mlflow==3.19.0",)
    health_path = "/health"
    database = "mlflow.db"
    run_count_sql = "SELECT count(*) / 5 FROM spans"
    correction_count_sql = "SELECT count(*) FROM assessments"
    review_selector = "[role=dialog]"

    def build_command(self):
        return ["mlflow", "server", "--host", HOST, "--port", str(PORT)]

    def build_environment(self):
        return {
            "MLFLOW_DISABLE_TELEMETRY": "true",
            "DO_NOT_TRACK": "true",
            "MLFLOW_MODEL_CATALOG_URI": "",
        }

    def encode_batch(self, runs):
        return build_otlp_body(runs)

    def send_batch(self, client, body):
        client.call("POST", "/v1/traces", body, PROTOBUF | {"x-mlflow-experiment-id": EXPERIMENT})

    def _get_trace(self, client, run):
        return client.call("GET", f"{TRACES}/get", trace_id=f"tr-{run.trace_id}")["trace"]

    def is_readable(self, client, run):
        try:
            return len(self._get_trace(client, run)["spans"]) == 5
        except ResponseError as error:
            if error.status != 404:
                raise
            return False

    def save_correction(self, client, run):
        trace_id, now = f"tr-{run.trace_id}", datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        assessment = {
            "trace_id": trace_id,
            "assessment_name": "correctness",
            "source": {"source_type": "HUMAN", "source_id": "expert-1"},
            "feedback": {"value": LABEL},
            "rationale": COMMENT,
            "create_time": now,
            "last_update_time": now,
        }
        client.call("POST", f"{TRACES}/{trace_id}/assessments", {"assessment": assessment})

    def _search_annotated_traces(self, client, **fields):
        return client.call("POST", f"{TRACES}/search", ANNOTATED | fields)

    def list_corrections(self, client):
        assert len(self._search_annotated_traces(client, max_results=25)["traces"]) == 25

    def read_run(self, client, run):
        trace = self._get_trace(client, run)
        assert len(trace["spans"]) == 5 and trace["trace_info"]["assessments"]

    def export_corrections(self, client):
        rows, page_params = 0, {}
        while True:
            page = self._search_annotated_traces(client, max_results=MAX_PAGE_SIZE, **page_params)
            rows += sum(len(trace["assessments"]) for trace in page.get("traces", []))
            if not page.get("next_page_token"):
                return rows
            page_params = {"page_token": page["next_page_token"]}

    def get_review_path(self, client, run):
        return f"/#/experiments/{EXPERIMENT}/traces?selectedEvaluationId=tr-{run.trace_id}"
