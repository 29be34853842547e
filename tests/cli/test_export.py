import csv
import signal
import stat
import threading

import pytest

from corrections.records.export.stream import INCOMPLETE_EXPORT_MARKER
from kindgi_console.core import jsonvalue
from tests.support.cli import Cli
from tests.support.http_stub import build_error_response, build_response

EXPORT = "corrections export --agent=acme.refunds"
CUT_OFF = [
    build_response(b"id,why\r\n1,", Content_Length=99),
    build_response(b"8\r\nid,why\r\n\r\n", Content_Length="", Transfer_Encoding="chunked"),
    build_response(b"id,why\r\n" + INCOMPLETE_EXPORT_MARKER),
    build_response(b"<html>Sign in</html>", Content_Type="text/html"),
    build_error_response(500, "internal"),
]


def test_a_csv_file_is_private_and_described(cli, make_run, home_directory):
    saved = cli(f"corrections add --run={make_run().id} --answer=wrong --why='=1+1, 返金不可'")
    printed = cli(f"{EXPORT} --since=2020-01-01 --until=2999-01-01 --out=october.csv")
    file = home_directory / "october.csv"
    assert printed == {
        "agentId": "acme.refunds",
        "format": "csv",
        "file": "october.csv",
        "bytes": file.stat().st_size,
    }
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    [row] = csv.DictReader(file.read_text("utf-8").splitlines())
    assert (row["id"], row["why"]) == (saved["id"], "'=1+1, 返金不可")
    assert cli.run(EXPORT).stdout_bytes == file.read_bytes()
    assert list(home_directory.iterdir()) == [file]


def test_json_lines_are_the_lists_rows(cli, make_run, home_directory):
    for flags in ("--answer=right", "--answer=wrong --why=Rude"):
        cli(f"corrections add --run={make_run().id} {flags}")
    cli(f"{EXPORT} --format=jsonl --status=not-fixed --out=not-fixed.jsonl")
    [line] = (home_directory / "not-fixed.jsonl").read_bytes().splitlines()
    assert [jsonvalue.loads(line)] == cli("corrections list --status=not-fixed")["data"]


@pytest.fixture
def stub_cli(http_stub, home_directory):
    return Cli(http_stub.url, "secret")


def test_an_existing_file_is_kept_unless_forced(stub_cli, http_stub, home_directory):
    file = home_directory / "out.csv"
    file.write_text("old")
    file.chmod(0o644)
    assert "--force" in stub_cli.run(f"{EXPORT} --out=out.csv", code=2).stderr
    assert (file.read_text(), http_stub.requests) == ("old", [])
    http_stub.replies = [build_response(b"new\n")]
    stub_cli(f"{EXPORT} --out=out.csv --force")
    assert (file.read_text(), stat.S_IMODE(file.stat().st_mode)) == ("new\n", 0o600)


def test_a_file_that_appears_during_the_download_is_kept(stub_cli, http_stub, home_directory):
    file = home_directory / "out.csv"
    http_stub.replies = [lambda _: file.write_text("theirs") and build_response(b"ours\n")]
    assert "out.csv" in stub_cli.run_expecting_error(f"{EXPORT} --out=out.csv")
    assert (file.read_text(), list(home_directory.iterdir())) == ("theirs", [file])


@pytest.mark.parametrize("reply", CUT_OFF)
def test_a_cut_off_export_prints_nothing_and_changes_no_file(
    stub_cli, http_stub, home_directory, reply
):
    http_stub.replies = [reply]
    (old := home_directory / "old.csv").write_text("old")
    for flags in ("", "--out=new.csv", "--out=old.csv --force"):
        assert stub_cli.run_expecting_error(f"{EXPORT} {flags}").startswith("Error [")
    assert (old.read_text(), list(home_directory.iterdir())) == ("old", [old])


@pytest.mark.parametrize(("sent", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_an_interrupted_export_leaves_nothing(stub_cli, http_stub, home_directory, sent, code):
    started, finished = threading.Event(), threading.Event()

    def stall_response(request):
        request.wfile.write(CUT_OFF[0])
        started.set()
        finished.wait(30)
        return b""

    http_stub.replies = [stall_response]
    with stub_cli.start(f"{EXPORT} --out=out.csv") as process:
        assert started.wait(30)
        process.send_signal(sent)
        _, stderr = process.communicate()
    finished.set()
    assert (process.returncode, list(home_directory.iterdir())) == (code, [])
    assert stderr == ("Interrupted. Nothing was written.\n" if code == 130 else "")
