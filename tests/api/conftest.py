import os
import subprocess

import httpx
import pytest


@pytest.fixture
def http(server, admin):
    """An admin's client of the real server."""
    headers = {"Authorization": f"Bearer {admin.secret}"}
    with httpx.Client(base_url=server, headers=headers, timeout=60, verify=False) as client:
        yield client


@pytest.fixture
def run_shell(server, tmp_path):
    """`run_shell(actor, script, *arguments)` runs bash in `tmp_path`, with the actor's token."""

    def run(actor, script, *arguments):
        env = os.environ | {"KINDGI_API_URL": server, "KINDGI_API_TOKEN": actor.secret}
        env |= {"no_proxy": "127.0.0.1", "LC_ALL": "C.UTF-8", "npm_config_offline": "true"}
        command = ["bash", "-ec", script, "bash", *map(str, arguments)]
        return subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, encoding="utf-8")

    return run
