"""Past each stated limit, a request is refused quickly by a server under a memory cap."""

import gzip
import re
from pathlib import Path

from tests.reliability.installation import DATABASES, create_installation
from tests.reliability.load import assert_ok, create_api_client
from tests.reliability.outages import create_signed_in_client

MIB = 2**20
MEMORY_LIMIT, CPU_SECONDS = 512 * MIB, 2
JSON, FORM = "application/json", "application/x-www-form-urlencoded"
PROTOBUF, UPLOAD = "application/x-protobuf", "multipart/form-data; boundary=b"


def build_gzip_bomb(piece):
    """1 GiB of it, in about 1 MiB."""
    return gzip.compress(piece * (16 * MIB // len(piece))) * 64


def build_upload_body(*files):
    head = b'--b\r\nContent-Disposition: form-data; name="file"; filename="runs"\r\n\r\n'
    return b"".join(head + file + b"\r\n" for file in files) + b"--b--\r\n"


def build_cases(runs_page):
    """A name, a path, a content type, a body, the status, and text expected in the response."""
    text, deep = b'{"why": "' + b"x" * 11 * MIB + b'"}', b'{"a":' * 400_000 + b"1" + b"}" * 400_000
    line = b'{"agent": "a", "input": "' + b"x" * 1000 + b'"}\n'
    too_many = line * (65 * MIB // len(line))
    save, send, traces = "/v1/corrections", "/v1/runs/import", "/v1/traces"
    yield "A body of 11 MiB", save, JSON, text, 413, "10 MiB"
    yield "The same, chunked", save, JSON, iter([text]), 413, "10 MiB"
    yield "JSON 129 deep", save, JSON, b"[" * 129 + b"]" * 129, 400, "128 levels"
    yield "JSON 400,000 deep", save, JSON, deep, 400, "128 levels"
    yield "An import of 65 MiB", send, JSON, too_many, 413, "64 MiB"
    yield "1 GiB of records, gzipped", send, JSON, build_gzip_bomb(line), 413, "64 MiB"
    yield "A 1 GiB line, gzipped", send, JSON, build_gzip_bomb(b"x"), 413, "64 MiB"
    yield "1 GiB of blank lines, gzipped", send, JSON, build_gzip_bomb(b"\n"), 413, "64 MiB"
    yield "1 GiB of [, gzipped", send, JSON, build_gzip_bomb(b"["), 413, "64 MiB"
    yield "1 GiB of lines with {, gzipped", send, JSON, build_gzip_bomb(b'{"a":\n'), 413, "64 MiB"
    yield "200,001 records", send, JSON, b"{}\n" * 200_001, 413, "200,000 records"
    values = gzip.compress(b'{"agent": "a", "input": [' + b"{}," * (21 * MIB) + b"{}]}")
    yield "63 MiB of {} in a record, gzipped", send, JSON, values, 200, "1,000,000"
    yield "63 MiB of {} as spans, gzipped", traces, JSON, values, 413, "1,000,000"
    yield "A record 400,000 deep", send, JSON, deep, 200, "128 levels"
    yield "Spans of 65 MiB", traces, PROTOBUF, bytes(65 * MIB), 413, "64 MiB"
    yield "1 GiB of spans, gzipped", traces, PROTOBUF, build_gzip_bomb(b"\0"), 413, "64 MiB"
    yield "Spans 400,000 deep", traces, JSON, deep, 400, "128 levels"
    yield "A form of 11 MiB", "/people", FORM, b"a=" + b"x" * 11 * MIB, 413, "10 MiB"
    yield "A form of 30,001 fields", "/people", FORM, b"a=1&" * 30_001, 413, "30,000 fields"
    yield "A form of 2,000,000 fields", "/people", FORM, b"a=1&" * 2 * 10**6, 413, "30,000 fields"
    yield "A dropped file of 65 MiB", runs_page, UPLOAD, build_upload_body(too_many), 200, "64 MiB"
    yield "101 dropped files", runs_page, UPLOAD, build_upload_body(*[line] * 101), 413, "100 files"


def get_worker_proc_path(server):
    pid = server.process.pid
    return Path("/proc", Path(f"/proc/{pid}/task/{pid}/children").read_text().split()[-1])


def read_cpu_seconds(worker):
    return sum(map(int, (worker / "stat").read_text().rpartition(")")[2].split()[11:13])) / 100


def read_and_reset_peak_memory(worker):
    """The most memory that it has held since the last call."""
    peak = int(re.search(r"VmHWM:\s*(\d+)", (worker / "status").read_text())[1]) // 1024
    (worker / "clear_refs").write_text("5")
    return peak


def main(*databases):
    for database in databases or DATABASES:
        with create_installation(database) as installation:
            server = installation.start_server(["prlimit", f"--data={MEMORY_LIMIT}"])
            admin, browser = (
                create_api_client(server.url, installation.token),
                create_signed_in_client(installation, server),
            )
            page = f"/projects/{assert_ok(admin.get('/projects/default'))['id']}/runs"
            worker, failed = get_worker_proc_path(server), []
            for name, path, kind, body, status, expected_text in build_cases(page):
                headers = {"Content-Type": kind, "X-CSRFToken": browser.cookies["kindgi_csrf"]}
                headers["Authorization"] = admin.headers["Authorization"]
                if "gzipped" in name:
                    headers["Content-Encoding"] = "gzip"
                before = read_cpu_seconds(worker)
                response = browser.post(path, content=body, headers=headers, timeout=300)
                cpu_seconds = read_cpu_seconds(worker) - before
                is_expected = (
                    response.status_code == status
                    and expected_text in response.text
                    and cpu_seconds < CPU_SECONDS
                )
                failed += [] if is_expected else [name]
                cost = (
                    f"{cpu_seconds:5.2f} s of CPU, peak {read_and_reset_peak_memory(worker):3} MiB"
                )
                print(
                    f"{database}: {name:<34}{response.status_code} {cost}",
                    "" if is_expected else f"WRONG: {response.text[:200]}",
                )
            assert not failed and not assert_ok(admin.get("/runs"))["data"], failed
