"""An export holds the corrections that matched at its start, and all that each one says."""

import pytest

from corrections.records.export import stream
from tests.records.test_export import AGENT, EXPORT, download_export, parse_csv, parse_json_lines
from tests.support.actors import assert_ok
from tests.support.corrections import create_correction, patch_correction
from tests.support.runs import build_ranked_record

REPEATED_CALL = {"decisions": "wrong", "mustNotCallWith": [{"tool": "refund", "args": {"n": 2}}]}
MARKS = [{"key": "a1", "verdict": "right"}, {"key": "a2", "verdict": "wrong"}]


def download_sheet(actor, project, **query):
    query = {"status": "not-fixed,wont-fix,fixed", **query}
    return parse_csv(actor.web.get(f"/projects/{project.id}/corrections/export", query).getvalue())


@pytest.mark.parametrize("source", ["csv", "jsonl", "console"])
def test_changes_during_an_export_neither_drop_nor_add_a_correction(
    admin, make_run, project, monkeypatch, source
):
    monkeypatch.setattr(stream, "BATCH_SIZE", 1)
    runs = [make_run() for _ in range(5)]
    closed, replaced, removed, reopened, newest = (create_correction(admin, run) for run in runs)
    assert_ok(patch_correction(admin, reopened, status="wont-fix", reason="Policy"))
    if source == "console":
        response = admin.web.get(f"/projects/{project.id}/corrections/export")
    else:
        response = admin.get(EXPORT, agentId=AGENT, format=source, status="not-fixed")
    chunks = iter(response)
    data = next(chunks) + next(chunks)

    create_correction(admin, runs[1], answer="wrong", why="A newer reason")
    assert_ok(admin.post(f"/v1/corrections/{removed['id']}/remove"))
    assert_ok(patch_correction(admin, closed, status="wont-fix", reason="Policy"))
    assert_ok(patch_correction(admin, reopened, status="open"))

    rows = (parse_json_lines if source == "jsonl" else parse_csv)(data + b"".join(chunks))
    assert [row["id"] for row in rows] == [c["id"] for c in (newest, removed, replaced, closed)]


def test_the_apis_columns_show_faults_that_have_no_column(expert, make_run):
    create_correction(expert, make_run(build_ranked_record()), items=MARKS[:1])
    create_correction(expert, make_run(build_ranked_record()), items=MARKS)
    create_correction(expert, make_run(build_ranked_record()), items=MARKS, why="Off topic")
    create_correction(expert, make_run(), **REPEATED_CALL)
    rows = parse_csv(download_export(expert, agentId="acme.search"))
    assert [(row["answer"], row["why"]) for row in rows] == [
        ("wrong", "Off topic"),
        ("wrong", "Items marked wrong: a2."),
        ("right", ""),
    ]
    [row] = parse_csv(download_export(expert))
    assert len(row) == 18 and row["why"].startswith("Must not call refund with n")


def test_the_consoles_sheet_has_what_the_page_shows(admin, expert, make_run, project):
    ranked = create_correction(
        expert, make_run(build_ranked_record(titles=["Gifts", "Returns"])), items=MARKS
    )
    assert_ok(patch_correction(admin, ranked, sortedTo="developer", reason="The index is stale"))
    assert_ok(patch_correction(admin, ranked, status="wont-fix", reason="Search is being replaced"))
    repeated = create_correction(expert, make_run(), **REPEATED_CALL)
    assert_ok(
        patch_correction(admin, repeated, status="being-fixed", link="https://code.example/1")
    )
    call_row, list_row = download_sheet(admin, project)
    expected = {
        "agentId": "acme.search",
        "author": "Expert",
        "answer": "wrong",
        "verdicts": "1 item right, 1 item wrong",
        "wrongItems": "Returns",
        "rightItems": "Gifts",
        "did": "Listed “Returns”",
        "shouldHave": "Leave it out",
        "statusNote": "Search is being replaced",
        "handOverReason": "The index is stale",
        "url": f"http://testserver/corrections/{ranked['id']}",
    }
    assert {name: list_row[name] for name in expected} == expected
    assert call_row["mustNotCallWith"] == '[{"tool":"refund","args":{"n":2}}]'
    assert call_row["checks"].startswith("Must not call refund with n")
    assert call_row["link"] == "https://code.example/1"


@pytest.mark.parametrize("text", ["=1+1", "@SUM(1)"])
def test_no_cell_of_the_sheet_starts_a_formula(make_user, make_run, project, text):
    author = make_user("editor", text)
    run = make_run(build_ranked_record(titles=[text, text], agent={"id": text, "version": text}))
    correction = create_correction(author, run, items=MARKS, why=f" \n{text}")
    assert_ok(patch_correction(author, correction, sortedTo="developer", reason=text))
    assert_ok(patch_correction(author, correction, status="wont-fix", reason=text))
    [row] = download_sheet(author, project)
    assert sum(cell == f"'{text}" for cell in row.values()) == 7
    assert not [cell for cell in row.values() if cell.lstrip().startswith(("=", "@"))]


def test_the_excel_variant_keeps_numbers_and_embedded_formulas_as_text(expert, make_run, project):
    run = make_run(agent={"id": AGENT, "version": "1.10"})
    create_correction(expert, run, answer="wrong", why="a;=1+1\n=2\n- a list", participantId="007")
    [row] = download_sheet(expert, project, format="excel")
    assert (row["agentVersion"], row["participantId"]) == ("'1.10", "'007")
    assert row["why"] == "a;'=1+1\n'=2\n- a list"
    assert download_sheet(expert, project)[0]["agentVersion"] == "1.10"
