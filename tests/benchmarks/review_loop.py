"""The review loop on a large store, and what queue rules cost an import."""

import json
import os
import statistics
import uuid
from functools import partial
from itertools import count

from tests.benchmarks.harness import (
    measure_median_ms,
    measure_seconds,
    print_measurement,
    run_console,
    send_batches,
)
from tests.benchmarks.sample import build_record, build_request_bodies
from tests.support.conversation_runs import TURNS, build_long_record
from tests.support.dependencies import get_public_data_path
from tests.support.runs import AGENT

STORED = int(os.environ.get("RUNS", "100000"))
KEY_PRESS_COUNT, ROUNDS, PER_ROUND = int(os.environ.get("KEY_PRESSES", "40")), 9, 1000
TURN_COUNT = 30

# From the key going down until the frame that shows the swap has been drawn.
TIMER = """() => { window.timed = new Promise((done) => {
  addEventListener("keydown", (key) => addEventListener("htmx:afterSettle", () =>
    requestAnimationFrame(() => setTimeout(() => done(performance.now() - key.timeStamp))),
  {once: true}), {once: true, capture: true});
}); }"""
TRIVIAL_SWAP = """addEventListener("keydown", () => htmx.ajax("GET", "/health", "#queue-note"))"""


def main():
    with run_console() as server:
        measure_conversation_review(server)
    if os.environ.get("ONLY") == "conversations":
        return
    public_runs = get_public_data_path("runs/airline-a.jsonl").read_bytes()
    with run_console() as server:
        measure_rule_overhead(server)
    with run_console() as server:
        measure_large_queue_review(server, public_runs)


def build_rules(kind):
    if kind == "each takes every run":
        return [{}] * 20
    conditions = [
        {},
        {"agentIds": [AGENT["id"]]},
        {"tools": ["lookup_order"]},
        {"toolFailed": True},
    ]
    return [
        {"when": conditions[n % 4], "sample": 0.05, **({"maxOpen": 50} if n % 5 == 0 else {})}
        for n in range(20)
    ]


def measure_rule_overhead(server):
    """Alternates between projects with and without rules, so that drift affects both equally."""
    api, starts = server.api, count(0, PER_ROUND)
    kinds = {"none": "", "most take 1 in 20": "under 1.25x", "each takes every run": ""}
    projects = {}
    for number, kind in enumerate(kinds):
        created = api.call("POST", "/v1/projects", {"name": kind, "slug": f"rules-{number}"})
        projects[kind] = created["id"]
        for rule in build_rules(kind) if number else ():
            api.call("POST", f"/v1/projects/{created['id']}/queue-rules", {"name": kind, **rule})

    def measure_import_seconds(project):
        batches = build_request_bodies(build_record, next(starts), PER_ROUND)
        post = partial(api.call, "POST", "/v1/runs/import", projectId=project)
        return measure_seconds(lambda: [post(batch) for batch in batches])

    rounds = [
        {kind: measure_import_seconds(projects[kind]) for kind in kinds} for _ in range(ROUNDS)
    ]
    for kind, target in list(kinds.items())[1:]:
        ratio = statistics.median(times[kind] / times["none"] for times in rounds)
        print_measurement(f"Import time with 20 rules, {kind}", f"{ratio:.2f}x", target)


def measure_large_queue_review(server, public_runs):
    api, project = server.api, f"/projects/{server.project_id}"
    queue, rules = f"/v1{project}/expert-queue", f"/v1{project}/queue-rules"
    rule = api.call("POST", rules, {"name": "Reviewed", "instructions": "Check the **policy**."})
    api.call("POST", "/v1/runs/import", public_runs, agentId="air.support")
    reads = {
        "List 25 that wait for me": partial(api.call, "GET", queue, forMe="true"),
        "Next": partial(api.call, "POST", f"{queue}/next"),
        "The To review tab": partial(server.web.call, "GET", f"{project}/corrections"),
        "The rule's page": partial(server.web.call, "GET", f"{project}/rules/{rule['ruleId']}"),
    }
    small = {measure: measure_median_ms(read, 30) for measure, read in reads.items()}

    send_batches(api, build_short_run_batches(0, STORED // 10))
    api.call("PATCH", f"{rules}/{rule['ruleId']}", {"enabled": False})
    send_batches(api, build_short_run_batches(STORED // 10, STORED))
    server.web.http.close()  # It has been idle for too long; the next request opens it again.
    waiting = api.call("GET", queue, limit=0)["total"]
    print(f"With {STORED:,} runs stored and {waiting:,} waiting, against 50 and 50:")
    for measure, read in reads.items():
        print_measurement(measure, f"{measure_median_ms(read, 30):.1f} / {small[measure]:.1f} ms")

    with server.open_browser_page() as page:
        page.goto(f"{project}/corrections")
        page.get_by_role("button", name="Start reviewing").click()
        times = measure_key_presses(page, "a")
        assert server.connect().call("GET", queue, limit=0)["total"] == waiting - KEY_PRESS_COUNT
        print_measurement(
            "Key press to the next run drawn, median / worst",
            format_median_and_max(times),
            "under 100 ms",
        )
        page.evaluate(TRIVIAL_SWAP)
        print_measurement(
            "Key press to a trivial page drawn, median / worst",
            format_median_and_max(measure_key_presses(page, "z")),
        )


def build_review_item(kind):
    """The records of one queue item. As in the airline runs, most turns make no call."""
    turns = [TURNS[(0, 1, 3, 0, 2)[number % 5]] for number in range(TURN_COUNT)]
    if kind == "one turn":
        return [build_long_record(TURNS[2:3])]
    if kind == "one run":
        return [build_long_record(turns)]
    conversation_id = str(uuid.uuid4())
    return [build_long_record([turn], conversationId=conversation_id) for turn in turns]


def measure_conversation_review(server):
    """All right (`a`) saves one correction for each run. Skip (`s`) saves nothing."""
    api, medians = server.api, {}
    for number, kind in enumerate(("one turn", "one run", f"{TURN_COUNT} runs")):
        project = api.call("POST", "/v1/projects", {"name": kind, "slug": f"turns-{number}"})["id"]
        unit = {"unit": "conversation", "quietMinutes": 0} if number == 2 else {}
        api.call("POST", f"/v1/projects/{project}/queue-rules", {"name": kind, **unit})
        for _ in range(KEY_PRESS_COUNT + 1):
            records = [record | {"id": str(uuid.uuid4())} for record in build_review_item(kind)]
            api.call("POST", "/v1/runs/import", json.dumps(records).encode(), projectId=project)
        with server.open_browser_page() as page:
            page.goto(f"/projects/{project}/corrections")
            page.get_by_role("button", name="Start reviewing").click()
            for key in "sa":
                medians[kind, key] = statistics.median(measure_key_presses(page, key))
        api = server.connect()
        assert api.call("GET", f"/v1/projects/{project}/expert-queue", limit=0)["total"] == 1
    for (kind, key), median in medians.items():
        subject = kind if kind == "one turn" else f"{TURN_COUNT} turns as {kind}"
        print_measurement(
            f"{'Skip' if key == 's' else 'All right'} to the next item drawn, {subject}",
            f"{median:.0f} ms, {median / medians['one turn', key]:.2f}x",
            "" if kind == "one turn" else "within 1.5x",
        )


def build_short_run_batches(first, last):
    for start in range(first, last, 1000):
        numbers = range(start, min(start + 1000, last))
        runs = [{"agent": AGENT, "input": f"Question {n}", "output": {"n": n}} for n in numbers]
        yield json.dumps(runs).encode()


def measure_key_presses(page, key):
    times = []
    for _ in range(KEY_PRESS_COUNT):
        page.wait_for_selector("[data-key=a]:not([aria-disabled])")
        page.evaluate(TIMER)
        page.keyboard.press(key)
        times.append(page.evaluate("timed"))
    return times


def format_median_and_max(times):
    return f"{statistics.median(times):.0f} / {max(times):.0f} ms"
