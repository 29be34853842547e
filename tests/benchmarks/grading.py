"""Freezing a test set, grading posted results, and saving a correction meanwhile."""

import json
import statistics
import sys
from concurrent.futures import ThreadPoolExecutor

from tests.benchmarks.harness import measure_seconds, print_measurement, run_console

BATCH_SIZE = 1000


def build_messages(number, tool):
    call = {"id": "c", "function": {"name": tool, "arguments": json.dumps({"orderId": number})}}
    return [
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": json.dumps({"done": True})},
        {"role": "assistant", "content": f"I have used {tool} for order {number}. " * 5},
    ]


def send_runs(api, agent, count):
    ids = []
    for start in range(0, count, BATCH_SIZE):
        records = [
            {"messages": [{"role": "user", "content": f"Refund {n}"}, *build_messages(n, "refund")]}
            for n in range(start, min(start + BATCH_SIZE, count))
        ]
        ids += api.call("POST", "/v1/runs/import", records, agentId=agent)["runIds"]
    return ids


def create_correction(api, run_id, number):
    expected = {"shouldCall": [{"tool": "credit", "args": {"orderId": number}}]}
    body = {"runId": run_id, "decisions": "wrong", "mustNotCall": ["refund"], **expected}
    return api.call("POST", "/v1/corrections", body)["id"]


def measure_grading_seconds(server, count):
    """Half the results pass. Returns the seconds that grading took."""
    api, agent = server.connect(), f"shop-{count}"
    cases = [create_correction(api, run, n) for n, run in enumerate(send_runs(api, agent, count))]
    results = [
        {"caseId": case, "messages": build_messages(n, "credit" if n % 2 else "refund")}
        for n, case in enumerate(cases)
    ]
    start = f"/v1/test-sets/agent.{agent}.{server.project_id}/runs"
    started = []

    def start_test_run():
        body = {"agentRef": {"agentId": agent, "version": "2"}}
        started.append(f"/v1/test-runs/{api.call('POST', start, body)['testRunId']}")

    def post_results():
        for offset in range(0, count, BATCH_SIZE):
            api.call(
                "POST", f"{started[-1]}/results", {"results": results[offset : offset + BATCH_SIZE]}
            )

    print_measurement(
        f"Freeze {count:,} cases", f"{measure_seconds(start_test_run) * 1000:,.0f} ms"
    )
    duration = measure_seconds(post_results)
    print_measurement(
        f"Grade {count:,} posted results", f"{count / duration:,.0f} a second", "1,000 or more"
    )
    summary = api.call("GET", started[-1])["result"]["summary"]
    assert summary["corrections"]["passed"] == count // 2

    other, save_durations = server.connect(), []
    [run_id] = send_runs(other, f"other-{count}", 1)
    with ThreadPoolExecutor(1) as pool:
        work = pool.submit(lambda: (start_test_run(), post_results()))
        while not work.done():
            save_durations.append(
                measure_seconds(lambda: create_correction(other, run_id, len(save_durations)))
                * 1000
            )
        work.result()
    spread = f"{statistics.median(save_durations):.0f}, {max(save_durations):.0f} ms"
    print_measurement("A save meanwhile: median, longest", spread)

    pin = {"version": "2", "scope": {"kind": "project", "projectId": server.project_id}}
    pinning = measure_seconds(lambda: api.call("POST", f"/v1/agents/{agent}/pinned/pin", pin))
    print_measurement(f"A pin that fixes {count // 2:,}", f"{pinning * 1000:,.0f} ms")
    return duration


def main(count=10_000):
    with run_console() as server:
        small, large = (
            measure_grading_seconds(server, count // 10),
            measure_grading_seconds(server, count),
        )
    print_measurement("Ten times the cases cost", f"{large / small:.1f} times", "about 10")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
