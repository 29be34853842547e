"""The server runner's model calls to test one marked turn, against replaying the whole run.

Each airline-a run gets one mark, on the turn of its first writing call that the benchmark's
expected calls lack. A run without such a call is marked right, on the turn of its last writing
call, else on the last turn that the agent answered. The scripted model repeats the recorded
messages, so no replay diverges, and the counts are those of a version that behaves as recorded.
"""

import json
import os
import time
from collections import Counter
from unittest.mock import patch

from tests.benchmarks.harness import print_measurement, run_console
from tests.support.dependencies import get_public_data_path
from tests.support.http_stub import build_response, run_http_stub

WRITE_PREFIXES = ("book_", "cancel_", "update_", "send_", "transfer_")


def iter_agent_messages(run):
    """Yield each agent message with its turn number and the messages before it."""
    for index, message in enumerate(run["messages"]):
        if message["role"] == "assistant":
            earlier = run["messages"][:index]
            yield sum(entry["role"] == "user" for entry in earlier), earlier, message


def choose_mark(run, expected_calls):
    """Return a turn number and the fields of its mark."""
    messages = list(iter_agent_messages(run))
    writes = [
        (turn, call["function"]["name"], json.loads(call["function"]["arguments"]))
        for turn, _, message in messages
        for call in message.get("tool_calls") or ()
        if call["function"]["name"].startswith(WRITE_PREFIXES)
    ]
    for turn, tool, arguments in writes:
        if not any(
            call["tool"] == tool and call["args"].items() <= arguments.items()
            for call in expected_calls
        ):
            return turn, {"decisions": "wrong", "mustNotCall": [tool]}
    return (writes or messages)[-1][0], {"decisions": "right"}


def build_prompt_key(messages):
    questions = tuple(message["content"] for message in messages if message["role"] == "user")
    return questions, sum(message["role"] == "assistant" for message in messages)


def build_scripted_model(runs):
    replies = {
        build_prompt_key(earlier): message
        for run in runs
        for _, earlier, message in iter_agent_messages(run)
    }

    def build_completion(request):
        # Some recordings end on a tool result, to which the runner still needs a reply.
        key = build_prompt_key(json.loads(request.body)["messages"])
        message = replies.get(key, {"role": "assistant", "content": "Goodbye."})
        return build_response({"choices": [{"message": message}]})

    return build_completion


def measure_model_usage(server, model, agent_id, runs, corrections):
    """Return the number of model calls and their bytes, for one test run."""
    api = server.api
    imported = api.call("POST", "/v1/runs/import", runs, agentId=agent_id, agentVersion="1")
    for run_id, fields in zip(imported["runIds"], corrections, strict=True):
        api.call("POST", "/v1/corrections", {"runId": run_id, **fields})
    model.requests.clear()
    body = {"agentRef": {"agentId": agent_id, "version": "1"}, "runner": "server"}
    started = api.call("POST", f"/v1/test-sets/agent.{agent_id}.{server.project_id}/runs", body)
    path = f"/v1/test-runs/{started['testRunId']}"
    while (test_run := api.call("GET", path))["status"] in ("pending", "running"):
        time.sleep(0.2)
    summary = test_run["result"]["summary"]
    assert (summary["cases"], summary["errors"], summary["diverged"]) == (len(runs), 0, 0), summary
    return Counter(calls=len(model.requests), size=sum(len(r.body) for r in model.requests))


def print_comparison(label, whole, turn):
    print_measurement(f"{label}: calls, whole and by turn", f"{whole['calls']}, {turn['calls']}")
    print_measurement("  fewer calls", f"{whole['calls'] / turn['calls']:.1f} times", "5 or more")
    print_measurement("  fewer request bytes", f"{whole['size'] / turn['size']:.1f} times")


def main():
    lines = get_public_data_path("runs/airline-a.jsonl").read_text("utf-8").splitlines()
    expected = json.loads(get_public_data_path("runs/airline-expected-calls.json").read_bytes())
    runs = [json.loads(line) for line in lines]
    marks = [(run, *choose_mark(run, expected[str(run["metadata"]["task"])])) for run in runs]
    totals = {"whole": Counter(), "turn": Counter()}
    with (
        run_http_stub() as model,
        patch.dict(os.environ, KINDGI_MODEL_URL=f"{model.url}/v1", KINDGI_MODEL="scripted"),
        run_console() as server,
    ):
        model.replies = [build_scripted_model(runs)]
        for verdict in ("wrong", "right"):
            group = [mark for mark in marks if mark[2]["decisions"] == verdict]
            corrections = {
                "whole": [fields for _, _, fields in group],
                "turn": [{"turns": [{"turn": turn, **fields}]} for _, turn, fields in group],
            }
            usage = {
                scope: measure_model_usage(
                    server, model, f"{verdict}-{scope}", [run for run, _, _ in group], bodies
                )
                for scope, bodies in corrections.items()
            }
            print_comparison(f"{len(group)} runs marked {verdict}", **usage)
            totals = {scope: total + usage[scope] for scope, total in totals.items()}
    print_comparison(f"All {len(runs)} runs", **totals)


if __name__ == "__main__":
    main()
