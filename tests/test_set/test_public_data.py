"""Each check is held against a plain calculation that shares no code with the product."""

import json
from itertools import permutations

import pytest

from kindgi_console.runs.models import Run
from tests.support.actors import assert_ok
from tests.support.dependencies import get_public_data_path


def load_runs(name):
    text = get_public_data_path(f"runs/{name}").read_text("utf-8")
    if name.endswith(".json"):
        return json.loads(text)
    return {run["metadata"]["task"]: run for run in map(json.loads, text.splitlines())}


def import_runs(cli, name, flags=""):
    """The stored runs, by task."""
    ids = cli(f"runs import {get_public_data_path(f'runs/{name}')} {flags}")["runIds"]
    return {run.metadata["task"]: run for run in Run.objects.filter(id__in=ids)}


def has_expected_calls(run, expected):
    calls = [c["function"] for m in run["messages"] for c in m.get("tool_calls") or ()]
    for tool in {entry["tool"] for entry in expected}:
        expected_arguments = [entry["args"] for entry in expected if entry["tool"] == tool]
        made = [json.loads(call["arguments"]) for call in calls if call["name"] == tool]
        if not any(
            all(w.items() <= m.items() for w, m in zip(expected_arguments, order, strict=True))
            for order in permutations(made, len(expected_arguments))
        ):
            return False
    return True


def correct_failed_runs(agent_tests, stored, runs, expected):
    return {
        agent_tests.correct(stored[task], decisions="wrong", shouldCall=expected[task]): task
        for task, run in runs.items()
        if not has_expected_calls(run, expected[task])
    }


def try_version(cli, agent, version):
    return cli(f"test-set try --agent {agent} --version {version} --from-runs task --json")


def test_the_fine_tune_on_the_rebooking_misses(cli, agent_tests):
    expected, new = load_runs("rebooking-expected-calls.json"), load_runs("rebooking-2.0.0.jsonl")
    stored = import_runs(cli, "rebooking-1.0.0.jsonl")
    tasks = correct_failed_runs(agent_tests, stored, load_runs("rebooking-1.0.0.jsonl"), expected)
    import_runs(cli, "rebooking-2.0.0.jsonl")
    results = try_version(cli, "air.rebooking", "2.0.0")["result"]["summary"]["corrections"][
        "results"
    ]
    plain = {case: has_expected_calls(new[task], expected[task]) for case, task in tasks.items()}
    assert {row["correctionId"]: row["pass"] for row in results} == plain
    assert set(plain.values()) == {True, False}
    cli("agents pin air.rebooking --version 2.0.0")
    assert {case: agent_tests.get_correction(case)["status"] == "fixed" for case in plain} == plain


def list_calls(run):
    calls = (c["function"] for m in run["messages"] for c in m.get("tool_calls") or ())
    return sorted(
        (c["name"], json.dumps(json.loads(c["arguments"]), sort_keys=True)) for c in calls
    )


def test_only_changed_writing_calls_fail_the_runs_marked_right(cli, agent_tests):
    def is_write_call(tool):
        return tool.startswith(("book_", "cancel_", "update_", "send_", "transfer_"))

    def list_writes(run):
        return [call for call in list_calls(run) if is_write_call(call[0])]

    expected = load_runs("rebooking-expected-calls.json")
    old, new = load_runs("rebooking-1.0.0.jsonl"), load_runs("rebooking-2.0.0.jsonl")
    stored = import_runs(cli, "rebooking-1.0.0.jsonl")
    right = [task for task in old if has_expected_calls(old[task], expected[task])]
    tasks = {agent_tests.correct(stored[task], decisions="right"): task for task in right}
    import_runs(cli, "rebooking-2.0.0.jsonl")
    for tool in {name for run in [*old.values(), *new.values()] for name, _ in list_calls(run)}:
        body = {"effect": "writes" if is_write_call(tool) else "read-only"}
        assert_ok(agent_tests.admin.put(f"/v1/agents/air.rebooking/tools/{tool}", body), 204)
    line = "test-set try --agent air.rebooking --version 2.0.0 --from-runs task --json"
    outcomes = agent_tests.get_outcomes(cli(line, code=3)["testRunId"])
    changed = {task for task in right if list_writes(old[task]) != list_writes(new[task])}
    assert outcomes == {case: "fail" if task in changed else "pass" for case, task in tasks.items()}
    lookup_changes = {t for t in right if list_calls(old[t]) != list_calls(new[t])} - changed
    assert changed and lookup_changes


def test_two_rankers_on_peoples_labels(cli, agent_tests):
    def list_ranked_items(name):
        return {
            t: [r["id"] for r in run["output"]["results"]] for t, run in load_runs(name).items()
        }

    old, new = list_ranked_items("search-1.0.0.jsonl"), list_ranked_items("search-2.0.0.jsonl")
    labels, stored = load_runs("search-labels.json"), import_runs(cli, "search-1.0.0.jsonl")
    marks = {t: {key: labels[t][key] > 0 for key in old[t] if key in labels[t]} for t in old}
    tasks = {}
    for task, own in marks.items():
        items = [{"key": key, "verdict": "right" if own[key] else "wrong"} for key in own]
        tasks[agent_tests.correct(stored[task], items=items)] = task
    import_runs(cli, "search-2.0.0.jsonl")
    line = "test-set try --agent data.search --version 2.0.0 --from-runs task --k 5 --json"
    plain = {
        case: all((key in new[task]) == right for key, right in marks[task].items())
        for case, task in tasks.items()
    }
    regressed = any(all(marks[task].values()) and not plain[case] for case, task in tasks.items())
    for case, task in tasks.items():
        # With only wrong items, a pass needs one of the unmarked items again.
        if plain[case] and not any(marks[task].values()) and not set(old[task]) & set(new[task]):
            del plain[case]
    summary = cli(line, code=3 if regressed else 0)["result"]["summary"]
    assert {row["correctionId"]: row["pass"] for row in summary["corrections"]["results"]} == plain
    for side, lists in (("baseline", old), ("candidate", new)):
        marked = [marks[t][key] for t in old for key in lists[t] if key in marks[t]]
        top = [marks[t][key] for t in old for key in lists[t][:5] if key in marks[t]]
        assert {name: metric[side] for name, metric in summary["metrics"].items()} == pytest.approx(
            {
                "passRate": sum(marked) / len(marked),
                "weightedPrecisionAtK": sum(top) / len(top),
                "caseCoverage": len(marked) / sum(map(len, lists.values())),
            }
        )


def test_one_model_against_itself_is_no_clear_difference(cli, agent_tests):
    expected, tasks = load_runs("airline-expected-calls.json"), {}
    runs = {version: load_runs(f"airline-{version}.jsonl") for version in "ab"}
    for version in "ab":
        stored = import_runs(
            cli, f"airline-{version}.jsonl", f"--agent air --agent-version {version}"
        )
        tasks |= correct_failed_runs(agent_tests, stored, runs[version], expected)
    a, b = (try_version(cli, "air", version)["testRunId"] for version in "ab")
    found = cli(f"test-runs compare {a} {b}")
    passes = {
        c: tuple(has_expected_calls(runs[v][t], expected[t]) for v in "ab")
        for c, t in tasks.items()
    }
    assert set(found["fixed"]) == {case for case in passes if passes[case] == (False, True)}
    assert set(found["broken"]) == {case for case in passes if passes[case] == (True, False)}
    assert found["fixed"] and found["broken"] and found["verdict"] == "no clear difference"
