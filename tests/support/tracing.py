"""Running an agent with the exporter set-up of docs/connect-your-agent.md."""

import os
import re
import subprocess
import sys
from importlib.util import find_spec

from tests.support.dependencies import ROOT, require_dependency


def extract_code_block(heading, language):
    guide = (ROOT / "docs" / "connect-your-agent.md").read_text()
    section = guide.split(f"# {heading}\n")[1]
    return re.search(rf"```{language}\n(.*?)```", section, re.DOTALL)[1]


def run_traced_code(server, token, code, **variables):
    """Run Python `code` in a process that exports its spans to `server`."""
    require_dependency(
        find_spec("pydantic_ai"), "the agent frameworks are not installed (the frameworks extra)"
    )
    code = extract_code_block("Python: export traces", "python") + code
    shell = extract_code_block("Connect your agent", "sh").replace("http://127.0.0.1:4000", server)
    env = {"PATH": os.defpath, "KINDGI_API_TOKEN": token, "LANGSMITH_TRACING": "false", **variables}
    command = ["sh", "-c", shell + 'exec "$0" -c "$1"', sys.executable, code]
    subprocess.run(command, env=env, cwd=ROOT, check=True, timeout=180)
