"""From a traced chat to a fixed correction, with a real agent, server, browser and CLI."""

import json

import pytest
from playwright.sync_api import expect

from tests.end_to_end import script
from tests.support.dependencies import ROOT
from tests.support.editor_page import (
    get_call,
    get_turn,
    mark_call,
    mark_call_by_keyboard,
    mark_sentence_wrong_by_keyboard,
)
from tests.support.tracing import extract_code_block, run_traced_code

AGENT_MODULE = "tests.end_to_end.chat_agent"


@pytest.fixture
def chat_runs(server, app, project, kindgi_client):
    """The chat's runs, oldest first."""
    kindgi_client.projects.queue_rules.create(
        project.id, name="Chats", unit="conversation", quiet_minutes=0
    )
    recipe = extract_code_block("Pydantic AI", "python")
    code = f"{recipe}\nimport {AGENT_MODULE}\n{AGENT_MODULE}.hold_conversation()"
    run_traced_code(server, app.secret, code)
    return list(kindgi_client.runs.list())[::-1]


def try_version(cli, version, function):
    """Return the exit code and the only case's result."""
    options = f"--version {version} --python {AGENT_MODULE}:{function} --json"
    with cli.start(f"test-set try --agent {script.AGENT_ID} {options}", cwd=ROOT) as process:
        stdout, stderr = process.communicate(timeout=180)
    assert stdout, stderr
    [case] = json.loads(stdout)["result"]["perCase"]
    return process.returncode, case


def get_sentence_endpoints(message, sentence):
    """The viewport coordinates of the start and the end of `sentence`."""
    message.scroll_into_view_if_needed()
    return message.get_by_text(sentence).evaluate(
        """(element, sentence) => {
          const range = new Range(), node = element.firstChild, start = node.data.indexOf(sentence);
          range.setStart(node, start);
          range.setEnd(node, start + sentence.length);
          const lines = [...range.getClientRects()], first = lines[0], last = lines.at(-1);
          return [[first.left, first.y + first.height / 2], [last.right, last.y + last.height / 2]];
        }""",
        sentence,
    )


class MouseUser:
    def __init__(self, page):
        self.page = page

    def press_button(self, button):
        button.click()

    def mark_third_turn(self):
        page, turn = self.page, get_turn(self.page, 3)
        message = turn.locator("[data-message]", has_text=script.FALSE_SENTENCE)
        start, end = get_sentence_endpoints(message, script.FALSE_SENTENCE)
        page.mouse.move(*start)
        page.mouse.down()
        page.mouse.move(*end, steps=5)
        page.mouse.up()
        page.locator("#quote-button").click()
        expect(turn.get_by_label("The wrong passage")).to_have_value(script.FALSE_SENTENCE)
        mark_call(page, 3, "refund", "Flag")
        turn.get_by_role("button", name="Add a missed call").click()


class KeyboardUser:
    def __init__(self, page):
        self.page = page

    def press_button(self, button):
        button.wait_for()
        for _ in range(60):
            if button.evaluate("(button) => button === document.activeElement"):
                break
            self.page.keyboard.press("Tab")
        expect(button).to_be_focused()
        self.page.keyboard.press("Enter")

    def mark_third_turn(self):
        mark_sentence_wrong_by_keyboard(self.page, 3, script.FALSE_SENTENCE)
        mark_call_by_keyboard(self.page, 3, "refund", "n")
        self.page.keyboard.press("c")


def review_conversation(user):
    page = user.page
    user.press_button(page.get_by_role("button", name="Start reviewing"))
    page.wait_for_url("**/conversations/**")
    expect(page.locator(".conversation .turn")).to_have_count(4)
    for number, question in enumerate(script.QUESTIONS, 1):
        expect(get_turn(page, number).get_by_text(question)).to_be_visible()
    expect(get_call(page, 2, "lookup_order")).to_contain_text("final_sale")

    user.mark_third_turn()
    user.press_button(get_turn(page, 3).get_by_role("button", name="offer_credit"))
    expect(page.locator("#my-marks")).to_contain_text("Must call offer_credit")
    user.press_button(page.get_by_role("button", name="Save and next"))
    expect(page.get_by_role("link", name="Go to To review")).to_be_visible()


@pytest.mark.parametrize("user_class", [MouseUser, KeyboardUser])
def test_a_refund_in_the_third_turn_is_marked_tested_and_fixed(
    chat_runs, project, expert, kindgi_client, browse, cli, user_class
):
    assert [run["question"] for run in chat_runs] == script.QUESTIONS
    queue = kindgi_client.projects.expert_queue
    [item] = queue.list(project.id, state="all")
    assert {run["agent"]["conversationId"] for run in chat_runs} == {item["conversationId"]}

    review_conversation(user_class(browse(expert, f"/projects/{project.id}/corrections")))
    assert [item["state"] for item in queue.list(project.id, state="all")] == ["corrected"]
    [correction] = kindgi_client.corrections.list()
    assert correction["runId"] == chat_runs[2]["id"]
    assert (correction["quote"], correction["mustNotCall"]) == (script.FALSE_SENTENCE, ["refund"])

    exit_code, case = try_version(cli, "1.0.0", "run_old_version")
    assert (exit_code, case["outcome"]) == (4, "fail")
    reasons = " ".join(case["reasons"])
    assert "Called refund" in reasons and script.FALSE_SENTENCE in reasons
    assert try_version(cli, "1.0.1", "run_fixed_version_without_history")[1]["outcome"] != "pass"
    exit_code, case = try_version(cli, "1.1.0", "run_fixed_version")
    assert (exit_code, case["outcome"]) == (0, "pass")

    assert cli(f"agents pin {script.AGENT_ID} --version 1.1.0")["fixed"] == [correction["id"]]
    assert kindgi_client.corrections.get(correction["id"])["fixedIn"]["version"] == "1.1.0"
