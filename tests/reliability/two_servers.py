"""Two servers on one PostgreSQL behind nginx act as one, also when one is killed under load."""

import uuid
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle

import httpx

from tests.reliability.installation import create_installation
from tests.reliability.load import Load, add_editor, assert_ok, create_api_client
from tests.server.processes import post_form, run_nginx
from tests.support.runs import build_chat_record
from tests.support.server import find_free_port

CONCURRENCY, ROUNDS, MAX_OPEN, KILLS = 8, 20, 10, 10
EMAIL, PASSWORD = "admin@example.com", "a long pass phrase"


def run_concurrently(action, clients):
    with ThreadPoolExecutor(len(clients)) as pool:
        return list(pool.map(action, clients))


def check_races(load, servers, token):
    """Each request goes straight to a server, so that both are sure to take part."""
    project = assert_ok(load.admin.post("/projects", json={"name": "Races", "slug": "races"}))["id"]
    queue, urls = f"/projects/{project}/expert-queue", cycle(server.url for server in servers)
    rule = {"name": "Capped", "maxOpen": MAX_OPEN}
    assert_ok(load.admin.post(f"/projects/{project}/queue-rules", json=rule))
    editors = [
        create_api_client(next(urls), add_editor(load.admin, project)) for _ in range(CONCURRENCY)
    ]
    admins = [create_api_client(next(urls), token) for _ in range(CONCURRENCY)]

    def send_runs(client):
        records = [build_chat_record(id=uuid.uuid4().hex, agent="races") for _ in range(3)]
        assert_ok(client.post("/runs/import", params={"projectId": project}, json=records))

    for _ in range(ROUNDS):
        run_concurrently(send_runs, editors)
        assert assert_ok(load.admin.get(queue))["total"] == MAX_OPEN
        claimed_ids = run_concurrently(
            lambda each: assert_ok(each.post(f"{queue}/next"))["item"]["runId"], editors
        )
        assert len(set(claimed_ids)) == CONCURRENCY
        for run_id in claimed_ids:
            assert_ok(load.admin.post(f"{queue}/{run_id}/dismiss"))
        load.ledger["dismissed"] += claimed_ids

        body = {"runId": load.ledger["runs"][0], "answer": "wrong", "why": uuid.uuid4().hex}
        request = {"json": body, "headers": {"Idempotency-Key": body["why"]}}
        saves = run_concurrently(
            lambda each, request=request: each.post("/corrections", **request), admins
        )
        [saved] = {assert_ok(save)["id"] for save in saves}
        assert sum("X-Idempotent-Replay" not in save.headers for save in saves) == 1
        load.ledger["corrections"].append([saved, body["why"]])

    created = assert_ok(admins[0].post("/tokens", json={}))
    clients = [create_api_client(server.url, created["token"]) for server in servers]
    assert [each.get("/runs").status_code for each in clients] == [200, 200]
    assert_ok(admins[0].post(f"/tokens/{created['tokenId']}/revoke"))
    assert [each.get("/runs").status_code for each in clients] == [401, 401]
    print(
        f"{ROUNDS} rounds of {CONCURRENCY} requests at once: maxOpen was never passed, Next gave"
        " different runs, and one key made one correction."
    )


def main():
    port = find_free_port()
    public = f"https://localhost:{port}"
    with create_installation(
        "postgresql", KINDGI_PUBLIC_URL=public, KINDGI_PROXY_COUNT="1"
    ) as installation:
        servers = [installation.start_server(), installation.start_server()]
        ssl_context = installation.stack.enter_context(
            run_nginx(installation.directory, port, [s.port for s in servers])
        )
        browser = httpx.Client(
            base_url=public, verify=ssl_context, follow_redirects=True, timeout=60
        )
        link = httpx.URL(servers[0].startup_line.split()[-1]).path
        browser.get(link)
        post_form(browser, link, displayName="Admin", primaryEmail=EMAIL, password=PASSWORD)

        load = Load(public, installation.token, ssl_context)
        check_races(load, servers, installation.token)
        with load.run_in_background():
            for index in range(KILLS):
                load.wait_for_responses(60)
                servers[index % 2].kill()
                load.wait_for_responses(60)
                assert browser.get("/people").url.path == "/people"
                assert post_form(browser, "/sign-out").url.path == "/sign-in"
                response = post_form(browser, "/sign-in", email=EMAIL, password=PASSWORD)
                assert response.url.path.startswith("/projects/")
                servers[index % 2].start()
        # The other must take over its jobs.
        servers[0].kill()
        assert set(load.failures) <= {502}, load.failures
        print(
            f"{KILLS} kills: {load.format_summary()}\n{installation.verify_database(load.ledger)}",
            flush=True,
        )
