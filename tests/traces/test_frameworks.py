"""The recipes in the docs, run with real frameworks and their stock exporter."""

import pytest

from kindgi_console.runs.models import Run
from tests.support.actors import assert_ok
from tests.support.tracing import extract_code_block, run_traced_code
from tests.traces.agents.script import ANSWER, CALLS, INSTRUCTIONS, QUESTION, lookup_order

# The scripted agents talk to the test's server and to nobody else.
NO_VENDOR_TRACING = {
    "openai_agent": "import agents; agents.set_trace_processors([])",
}


def run_agent(server, token, module, recipe, **variables):
    code = [NO_VENDOR_TRACING.get(module, ""), recipe, f"import tests.traces.agents.{module}"]
    run_traced_code(server, token, "\n".join(code), **variables)
    return Run.objects.get()


@pytest.mark.parametrize(
    ("heading", "module"),
    [
        ("Pydantic AI", "pydantic_agent"),
        ("LangGraph and LangChain", "langgraph_agent"),
        ("OpenAI Agents SDK", "openai_agent"),
    ],
)
def test_a_recipe_gives_a_run_that_can_be_corrected(server, app, expert, heading, module):
    run = run_agent(server, app.secret, module, extract_code_block(heading, "python"))

    assert (run.subject_id, run.subject_version) == ("acme.refunds", "1.0.0")
    assert (run.status, run.content.instructions) == ("completed", INSTRUCTIONS)
    transcript = run.content.transcript
    assert (transcript.input, transcript.answer) == (QUESTION, ANSWER)
    assert [(call.tool, call.arguments, call.result) for call in transcript.calls] == [
        ("lookup_order", arguments, lookup_order(**arguments)) for arguments in CALLS.values()
    ]
    assert transcript.typed_answer is None

    correction = {"runId": str(run.id), "answer": "wrong", "why": "The window is 30 days."}
    assert assert_ok(expert.post("/v1/corrections", correction), 201)["runId"] == str(run.id)


def test_a_run_without_content_names_the_setting(server, app):
    recipe = (
        "from pydantic_ai import Agent, InstrumentationSettings\n"
        "Agent.instrument_all(InstrumentationSettings(include_content=False))"
    )
    run = run_agent(
        server, app.secret, "pydantic_agent", recipe, OTEL_EXPORTER_OTLP_COMPRESSION="gzip"
    )
    transcript = run.content.transcript
    assert [call.tool for call in transcript.calls] == ["lookup_order"] * 2
    assert "include_content=True" in transcript.output["notice"]
