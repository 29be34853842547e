import gzip
import io
import json
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kindgi_console.core import record_files
from kindgi_console.core.record_files import (
    FileTooLargeError,
    UnreadableFileError,
    read_numbered_records,
)
from tests.support.values import json_values, texts

LAYOUTS = {
    "lines": lambda runs: "\n\n".join(json.dumps(run, ensure_ascii=False) for run in runs),
    "array": json.dumps,
    "pretty array": lambda runs: json.dumps(runs, indent=2, ensure_ascii=False),
    "pretty objects": lambda runs: "\n".join(json.dumps(run, indent=0) for run in runs),
}


def split_records(data, **options):
    data = data.encode() if isinstance(data, str) else data
    return list(read_numbered_records(io.BytesIO(data), **options))


@pytest.mark.parametrize("layout", LAYOUTS)
@given(
    runs=st.lists(st.dictionaries(texts | st.just('}\\"]'), json_values, max_size=3), max_size=4),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32"]),
    newline=st.sampled_from(["\n", "\r\n"]),
    zipped=st.booleans(),
    chunk=st.integers(4, 40),
)
def test_any_way_of_saving_gives_the_same_records(layout, runs, encoding, newline, zipped, chunk):
    data = (LAYOUTS[layout](runs) + "\n").replace("\n", newline).encode(encoding)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(record_files, "_CHUNK_SIZE", chunk)
        found = split_records(gzip.compress(data) if zipped else data)
    assert [json.loads(record) for _, record in found] == runs
    assert not any(b"\n" in record for _, record in found)


@given(cut=st.integers(1, 38))
def test_a_line_cut_anywhere_invalidates_only_itself(cut):
    good = '{"a": [{"b": "x\\"y"}, 1], "c": {"d": 2}}'
    found = split_records("\n".join([good, good[:cut], good, "", good]))
    assert [line for line, _ in found] == [1, 2, 3, 5]
    assert [line for line, record in found if record == good.encode()] == [1, 3, 5]


@given(st.text('{}[]",:\\ \n1', max_size=30))
def test_invalid_text_is_never_dropped_silently(junk):
    try:
        kept = b"".join(record for _, record in split_records(junk))
    except UnreadableFileError:
        return
    assert kept.count(b"1") == junk.count("1")


def test_records_keep_their_digits_and_know_their_line():
    found = split_records('[\n {"n":\n 18446744073709551617.10},\n null, {}\n]')
    assert found == [(2, b'{"n":  18446744073709551617.10}'), (4, b"null"), (4, b"{}")]


def test_an_array_is_found_after_an_invalid_line():
    found = split_records('Exported today\n[\n  {\n    "a": 1\n  },\n  {}\n]\n')
    assert [line for line, _ in found] == [1, 3, 6]
    assert json.loads(found[1][1]) == {"a": 1}


@pytest.mark.parametrize(
    "data", [b'[{"a": 1},', gzip.compress(b'{"a": 1}\n' * 99)[:-9]], ids=["array", "gzip"]
)
def test_a_file_that_is_truncated_reports_an_error(data):
    with pytest.raises(UnreadableFileError, match="cut short"):
        split_records(data)


def test_neither_a_long_array_nor_a_gzip_bomb_is_held_in_memory():
    record = json.dumps({"text": "x" * 5000})
    data = gzip.compress(f"[{','.join([record] * 4000)}]".encode(), 1)
    tracemalloc.start()
    count = sum(1 for _ in read_numbered_records(io.BytesIO(data)))
    with pytest.raises(FileTooLargeError):
        split_records(data, limit=2**19)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert count == 4000
    assert peak < 2 * 2**20
