"""The runs app's steps of an erasure. `workflows.erasure` calls them."""

from collections.abc import Sequence
from uuid import UUID

from django.db.models import QuerySet

from kindgi_console.core import clock
from kindgi_console.runs.contents import (
    delete_contents,
    delete_unused_instructions,
    exclude_referenced,
)
from kindgi_console.runs.history.references import restore_copies
from kindgi_console.runs.models import Run, RunContent, SubjectModel
from kindgi_console.runs.selectors.runs import get_subject_version
from kindgi_console.runs.selectors.tool_effects import (
    find_unreferenced_tool_names,
    get_configured_effects,
)


def erase_seen_tools(run: Run) -> None:
    """Erase the tool names that were read from any content that `run` has had.

    Later runs restore them to `seen_tools`. A setting is deleted if only `run` has its tool.
    """
    tools_by_subject: list[tuple[SubjectModel, set[str]]] = [(run, set(run.tools_called))]
    for content in _detach_contents([run.id]):
        tools_by_subject.append((content, {call.tool for call in content.transcript.calls}))
    for subject, tools in tools_by_subject:
        if version := get_subject_version(run.project_id, subject):
            for tool in tools:
                version.seen_tools.pop(tool, None)
            version.save(update_fields=["seen_tools"])
            configured_tools = tools & get_configured_effects(version.agent).keys()
            names = find_unreferenced_tool_names(version.agent, configured_tools, [run.id])
            version.agent.tool_settings.filter(tool__in=names).delete()


def mark_runs_erased(run_ids: Sequence[UUID]) -> None:
    """Detach content and clear excerpts. Call it inside `exclusive_write_transaction`."""
    now = clock.now()
    _detach_contents(run_ids)
    Run.objects.filter(id__in=run_ids, content_erased_at=None).update(
        content=None,
        history_ranges=None,
        question="",
        search_text="",
        content_erased_at=now,
        updated_at=now,
    )


def delete_detached_contents(run_ids: Sequence[UUID], *, for_privacy: bool) -> None:
    """Rows that a correction refers to are kept, and are blanked if `for_privacy`."""
    contents = RunContent.objects.filter(run_id__in=run_ids, set_aside=True)
    delete_contents(exclude_referenced(contents))
    if for_privacy:
        clear_contents(contents)


def clear_contents(contents: QuerySet[RunContent]) -> None:
    """Blank the `contents` that can't be deleted because a correction references them."""
    shared_ids = dict(contents.values_list("pk", "shared_instructions"))
    restore_copies(shared_ids.keys())
    contents.update(instructions="", shared_instructions=None, input_json="", output_json="")
    delete_unused_instructions(shared_ids.values())


def _detach_contents(run_ids: Sequence[UUID]) -> QuerySet[RunContent]:
    """Mark the runs' current content as `set_aside`, and return all their content rows."""
    current_content_ids = Run.objects.filter(id__in=run_ids).values("content")
    RunContent.objects.filter(pk__in=current_content_ids).update(set_aside=True)
    return RunContent.objects.filter(run_id__in=run_ids, set_aside=True)
