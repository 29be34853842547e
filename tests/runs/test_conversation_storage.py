"""What the runs of a conversation repeat is stored once."""

import random

import pytest
from django.db import connection

from kindgi_console.core.search.indexing import index_pending_rows, purge_indexes
from kindgi_console.runs.models import Run, SharedInstructions
from kindgi_console.runs.selectors.agents import get_annotated_versions
from tests.privacy.markers import MARKER, find_columns
from tests.runs.test_history import build_record, import_record
from tests.support.actors import assert_ok
from tests.support.conversation_traces import (
    STORED_BYTES_SQL,
    SYSTEM_PROMPT,
    TIMED_PROMPT,
    build_single_record,
    build_traces,
    build_turn,
)


def measure_stored_bytes():
    while index_pending_rows():
        pass
    purge_indexes()
    with connection.cursor() as cursor:
        return cursor.execute(STORED_BYTES_SQL).fetchone()[0]


@pytest.mark.skipif(connection.vendor != "sqlite", reason="It reads SQLite's dbstat table")
@pytest.mark.parametrize(
    "options",
    [{}, {"window": 5}, {"system_prompt": TIMED_PROMPT}],
    ids=["whole", "trimmed", "time"],
)
def test_40_traces_store_at_most_3_times_one_run(app, options):
    turns = [build_turn(number) for number in range(1, 41)]
    size_before = measure_stored_bytes()
    import_record(app, build_single_record(turns))
    size_between = measure_stored_bytes()
    for trace in build_traces(turns, **options):
        import_record(app, trace)
    assert Run.objects.count() == 41
    assert (measure_stored_bytes() - size_between) / (size_between - size_before) <= 3


@pytest.mark.parametrize("batch_size", [1, 7])
def test_system_prompts_that_differ_are_read_back_exactly(app, batch_size):
    generator, prompts = random.Random(3), []
    for _ in range(28):
        start = generator.choice([0, 100, 101, len(SYSTEM_PROMPT)])
        inserted = "".join(generator.choices("aé😀", k=generator.randint(0, 3)))
        prompts.append(
            SYSTEM_PROMPT[:start] + inserted + SYSTEM_PROMPT[start + generator.randint(0, 1) :]
        )
    records = [
        build_record(number, system=prompt, agent={"id": "shop", "version": str(number)})
        for number, prompt in enumerate(prompts)
    ]
    for start in range(0, len(records), batch_size):
        import_record(app, records[start : start + batch_size])
    assert [run.content.system_prompt for run in Run.objects.order_by("row")] == prompts
    versions = get_annotated_versions()
    assert {int(v.version): v.known_instructions for v in versions} == dict(enumerate(prompts))


def test_an_erased_runs_part_of_a_system_prompt_is_not_kept(app, admin):
    run_ids = [
        import_record(app, build_record(number, system=TIMED_PROMPT.replace("{time}", text)))
        for number, text in enumerate([MARKER, "noon", "midnight"])
    ]
    assert_ok(admin.post(f"/v1/runs/{run_ids[0]}/erase"))
    assert (find_columns(), SharedInstructions.objects.count()) == (set(), 1)
