from tests.expert_queue.queue_calls import get_run_ids
from tests.support.runs import build_chat_record
from tests.support.server import post_concurrently


def test_max_open_holds_under_concurrent_intake(server, queue, expert):
    rule = queue.create_rule(maxOpen=7)
    batches = [[build_chat_record(id=f"{batch}-{n}") for n in range(2)] for batch in range(16)]
    post_concurrently([(server, expert, "/v1/runs/import", batch) for batch in batches])
    assert len(queue.list_run_ids()) == 7
    assert queue.get_results(rule)[0]["skippedByCap"] == 25


def test_concurrent_enqueues_create_one_item(server, queue, expert, make_run):
    runs = [make_run(id=f"run-{n}") for n in range(5)]
    rules = [queue.create_rule(), queue.create_rule()]
    calls = [(f"{queue.rules}/{rule}/queue-recent", {"last": 10}) for rule in rules]
    calls.append((queue.path, {"runIds": get_run_ids(*runs)}))
    calls.append(("/v1/runs/import", [build_chat_record(id=f"run-{n}") for n in range(6)]))
    post_concurrently([(server, expert, *call) for call in calls * 3])
    assert len(queue.list_run_ids(state="all")) == 6
    assert all(len(item["rules"]) == 2 for item in queue.list_items()["data"])


def test_concurrent_next_requests_assign_distinct_runs(server, queue, make_user, make_run):
    queue.create_rule()
    runs = [make_run() for _ in range(8)]
    answers = post_concurrently(
        [(server, make_user("corrector"), f"{queue.path}/next") for _ in range(8)]
    )
    assert sorted(answer["item"]["runId"] for answer in answers) == sorted(get_run_ids(*runs))
