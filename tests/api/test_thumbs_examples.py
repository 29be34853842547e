"""The programs in docs/thumbs.md, run against the real server."""

import shutil
import sys
import uuid
from pathlib import Path

import pytest

from corrections.records.models import LIVE, Correction
from tests.support.dependencies import require_dependency
from tests.support.docs import extract_examples

NODE_PROJECT = Path(__file__).with_name("typescript")


def prepare_python_example(folder):
    (folder / "thumbs.py").write_text(*extract_examples("thumbs.md", "python"))
    return "", f'"{sys.executable}" thumbs.py'


def prepare_typescript_example(folder):
    require_dependency(
        shutil.which("npx") and (NODE_PROJECT / "node_modules/typescript-latest").is_dir(),
        "with Node 26, run `npm install` in tests/api/typescript",
    )
    for name in ("node_modules", "package.json"):
        (folder / name).symlink_to(NODE_PROJECT / name)
    (folder / "thumbs.ts").write_text(*extract_examples("thumbs.md", "ts"))
    [generate] = extract_examples("thumbs.md", "sh")
    check = "node_modules/typescript-latest/bin/tsc --noEmit --strict --module nodenext"
    return f"{generate}{check} --lib esnext --types node thumbs.ts", "node thumbs.ts"


def prepare_java_example(folder):
    require_dependency(shutil.which("javac"), "no JDK is installed")
    (folder / "Thumbs.java").write_text(*extract_examples("thumbs.md", "java"))
    return "javac --release 17 Thumbs.java", "java Thumbs"


@pytest.mark.parametrize(
    "language", [prepare_python_example, prepare_typescript_example, prepare_java_example]
)
def test_an_app_records_its_users_thumbs(language, run_shell, app, make_run, tmp_path):
    build, program = language(tmp_path)
    built = run_shell(app, build)
    assert built.returncode == 0, built.stdout + built.stderr
    run, typed = make_run(), 'Not "my" order\\\n返金 🙂'

    for vote, why, saved in [
        ("down", typed, ("wrong", typed)),
        ("down", " ", ("wrong", "Thumbs down")),
        ("up", "", ("right", "")),
    ]:
        done = run_shell(app, f'{program} "$@"', run.id, "user-17", vote, why)
        assert done.returncode == 0, done.stderr
        live = Correction.objects.get(LIVE, run=run, participant_id="user-17")
        assert (live.answer, live.why, live.status) == (*saved, "open")
        assert str(live.id) in done.stdout

    failed = run_shell(app, f'{program} "$@"', uuid.uuid4(), "user-17", "up", "")
    assert failed.returncode != 0
    assert "no such run" in failed.stderr
