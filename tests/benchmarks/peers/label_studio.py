"""Label Studio Community. Its account exists only in the throw-away database."""

import json

from tests.benchmarks.peers.product import COMMENT, HOST, LABEL, PORT, URL, Product

USER, PASSWORD, TOKEN = "expert@example.test", "bench-only-password", "benchonlytoken"
# Ids start at 1 in a new database, so a run's task is its number plus one.
PROJECT = 1
FORM = """<View>
  <Header value="User"/><Text name="message" value="$message"/>
  <Header value="Tool calls"/><Text name="tools" value="$tools"/>
  <Header value="Answer"/><Text name="answer" value="$answer"/>
  <Choices name="correctness" toName="answer" showInline="true">
    <Choice value="correct"/><Choice value="incorrect"/>
  </Choices>
  <TextArea name="comment" toName="answer"/>
</View>"""
ANNOTATED = {
    "filter": "filter:tasks:total_annotations",
    "operator": "greater",
    "type": "Number",
    "value": 0,
}
NEWEST = json.dumps(
    {"filters": {"conjunction": "and", "items": [ANNOTATED]}, "ordering": ["-tasks:id"]}
)
ANNOTATION_RESULT = [
    {"from_name": name, "to_name": "answer", "type": kind, "value": value}
    for name, kind, value in (
        ("correctness", "choices", {"choices": [LABEL]}),
        ("comment", "textarea", {"text": [COMMENT]}),
    )
]


class LabelStudio(Product):
    title, environment, intake = "Label Studio", "labelstudio", "json"
    requirements = ("label-studio==1.23.2",)
    health_path = "/health/"
    database = "label_studio.sqlite3"
    run_count_sql = "SELECT count(*) FROM task"
    correction_count_sql = "SELECT count(*) FROM task_completion"
    review_selector = ".lsf-editor"
    blocked_urls = ("*/heidi-tips*",)
    # On a kept connection each of its answers stalls for 40 ms.
    keep_alive = False
    headers = {"Authorization": f"Token {TOKEN}"}

    def build_command(self):
        return [
            *("label-studio", "start", "--no-browser", "--internal-host", HOST),
            *("--port", str(PORT), "--username", USER, "--password", PASSWORD),
            *("--user-token", TOKEN, "--enable-legacy-api-token"),
        ]

    def build_environment(self):
        return {
            "LABEL_STUDIO_BASE_DATA_DIR": self.directory,
            "COLLECT_ANALYTICS": "false",
            "LATEST_VERSION_CHECK": "false",
            "SENTRY_DSN": "",
            "FRONTEND_SENTRY_DSN": "",
            "FEATURE_FLAGS_OFFLINE": "true",
        }

    def set_up(self, client):
        project = client.call("POST", "/api/projects/", {"title": "bench", "label_config": FORM})
        assert project["id"] == PROJECT

    def encode_batch(self, runs):
        return json.dumps([{"data": _build_task(run)} for run in runs]).encode()

    def send_batch(self, client, body):
        client.call("POST", f"/api/projects/{PROJECT}/import", body)

    def _get_task(self, client, run):
        return client.call("GET", f"/api/tasks/{run.number + 1}/")

    def is_readable(self, client, run):
        return self._get_task(client, run)["data"]["answer"] == run.answer

    def save_correction(self, client, run):
        client.call(
            "POST", f"/api/tasks/{run.number + 1}/annotations/", {"result": ANNOTATION_RESULT}
        )

    def list_corrections(self, client):
        page = client.call(
            "GET", "/api/tasks/", project=PROJECT, page=1, page_size=25, query=NEWEST
        )
        assert len(page["tasks"]) == 25 and all(task["total_annotations"] for task in page["tasks"])

    def read_run(self, client, run):
        assert self._get_task(client, run)["annotations"]

    def export_corrections(self, client):
        response = client.open("GET", f"/api/projects/{PROJECT}/export", exportType="JSON")
        return sum(len(task["annotations"]) for task in json.load(response))

    def get_review_path(self, client, run):
        return f"/projects/{PROJECT}/data?task={run.number + 1}"

    def sign_in(self, browser):
        # `browser.request` shares the browser's cookies, but not its cache.
        address = f"{URL}/user/login/"
        browser.request.get(address)
        csrf = next(each["value"] for each in browser.cookies() if each["name"] == "csrftoken")
        form = {"email": USER, "password": PASSWORD, "persist_session": "on"}
        form["csrfmiddlewaretoken"] = csrf
        assert browser.request.post(address, form=form, max_redirects=0).status == 302


def _build_task(run):
    calls = (dict(zip(("name", "args", "result"), call, strict=True)) for call in run.calls)
    tools = "\n".join(map(json.dumps, calls))
    return {"message": run.question, "tools": tools, "answer": run.answer}
