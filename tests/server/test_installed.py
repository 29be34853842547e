"""A first use, start to end. .ci/check-install also runs it on installed copies."""

import json
import re

import httpx

from tests.server.processes import post_form, read_announced_url


def test_the_demo_has_its_pages_and_files_and_a_locked_out_admin_gets_back_in(
    start_command, run_command
):
    with start_command("dev", "--demo", "--no-open") as process:
        link = read_announced_url(process, "Sign in")
        site = str(link.copy_with(path="/"))
        with httpx.Client(base_url=site, follow_redirects=True, timeout=30) as browser:
            pages = [browser.get(link), browser.get("/"), browser.get("/api-reference")]
            run = json.loads(run_command("runs", "list"))["data"][0]["id"]
            pages += [browser.get(f"/runs/{run}"), browser.get(f"/runs/{run}/corrections")]
            html = "".join(page.raise_for_status().text for page in pages)
            files = set(re.findall(r'"(/static/[^"]+)"', html))
            assert {"css", "js", "svg"} <= {file.rpartition(".")[2] for file in files}
            assert all(browser.get(file).raise_for_status().content for file in files)

            browser.cookies.clear()
            again = browser.get(run_command("sign-in-link", f"--url={site}").split()[-1])
            person = {"displayName": "Admin", "primaryEmail": "admin@example.com"}
            post_form(browser, again.url.path, **person, password="a long pass phrase")
            assert browser.get("/people").url.path == "/people"
        process.terminate()
        assert process.communicate(timeout=30) == ("", "")
