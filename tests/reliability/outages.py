"""A full disk and a PostgreSQL restart each give a clear 503, and the same server then recovers.

Mounting the small disk needs root.
"""

import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from tests.reliability.installation import create_installation
from tests.reliability.load import Load
from tests.server.processes import post_form, wait_until


@contextmanager
def mount_small_disk():
    with tempfile.TemporaryDirectory() as directory:
        subprocess.run(["mount", "-t", "tmpfs", "-o", "size=200m", "kindgi", directory], check=True)
        try:
            yield Path(directory)
        finally:
            subprocess.run(["umount", "--lazy", directory], check=True)


def create_signed_in_client(installation, server):
    browser = httpx.Client(base_url=server.url, follow_redirects=True, timeout=60)
    assert browser.get(installation.sign_in_path).status_code == 200
    return browser


def assert_unavailable(response):
    assert response.status_code == 503, (response.url, response.status_code, response.text[:300])
    assert "Try again" in response.text, response.text[:300]


def verify_recovery(name, installation, load, browser):
    assert set(load.failures) == {503}, load.failures
    assert all(browser.get("/people").status_code == 200 for _ in range(30))
    # The check waits for the job threads to finalize the traces that have no root.
    print(
        f"{name}: {load.format_summary()}\n{installation.verify_database(load.ledger)}", flush=True
    )
    assert "Refund " not in installation.log.read_text()


def check_full_disk(database):
    with (
        mount_small_disk() as disk,
        create_installation(database, disk, TMPDIR=str(disk)) as installation,
    ):
        server = installation.start_server()
        load, browser = (
            Load(server.url, installation.token),
            create_signed_in_client(installation, server),
        )
        # Large bodies go through temporary files. Python picks their directory on first use.
        large = {"padding": "x" * 5 * 2**20}
        assert load.admin.post("/traces", json=large).is_success
        with load.run_in_background():
            for _ in range(3):
                load.wait_for_responses(60)
                with suppress(OSError), (disk / "filler").open("wb", buffering=0) as filler:
                    while True:
                        filler.write(bytes(2**20))
                before = load.failures.total()
                wait_until(lambda before=before: load.failures.total() > before + 40, 120)
                assert_unavailable(load.admin.post("/traces", json=large))
                files = {"file": large["padding"].encode()}
                assert_unavailable(
                    post_form(browser, f"/projects/{load.project_id}/runs", files=files)
                )
                (disk / "filler").unlink()
            load.wait_for_responses(60)
        verify_recovery(f"{database}, disk full 3 times", installation, load, browser)


def check_database_restart():
    with create_installation("postgresql") as installation:
        server = installation.start_server()
        load, browser = (
            Load(server.url, installation.token),
            create_signed_in_client(installation, server),
        )
        with load.run_in_background():
            for mode in ["fast", "immediate"] * 3:
                load.wait_for_responses(60)
                installation.postgres.stop(mode)
                for path in "/health", "/people", "/sign-in":
                    assert_unavailable(browser.get(path))
                assert_unavailable(browser.get("/people", headers={"HX-Request": "true"}))
                assert_unavailable(post_form(browser, "/sign-out"))
                assert_unavailable(load.admin.get("/runs"))
                installation.postgres.start()
            load.wait_for_responses(60)
        # With no requests, each thread is left holding a dead connection.
        installation.postgres.stop("fast")
        installation.postgres.start()
        verify_recovery("postgresql, 3 restarts and 3 crashes", installation, load, browser)


def main(*cases):
    for case in cases or ("sqlite", "postgresql", "restart"):
        check_database_restart() if case == "restart" else check_full_disk(case)
