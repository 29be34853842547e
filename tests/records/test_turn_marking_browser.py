from playwright.sync_api import expect

from tests.support.browser import assert_accessible
from tests.support.conversation_runs import (
    FALSE_SENTENCE,
    TURNS,
    build_long_record,
    make_conversation_runs,
)
from tests.support.corrections import list_corrections
from tests.support.editor_page import (
    delay_requests,
    get_call,
    get_turn,
    mark_call,
    mark_call_by_keyboard,
    mark_passage_wrong,
    mark_sentence_wrong_by_keyboard,
    move_focus_to,
    open_conversation,
    open_editor,
    save_form,
    select_text,
)


def test_turns_are_marked_in_place_and_survive_a_reload(browse, expert, make_run):
    page = open_editor(browse, expert, make_run(build_long_record()))
    mark_passage_wrong(page, 2, FALSE_SENTENCE)
    page.keyboard.type("It was final sale.")
    mark_call(page, 3, "refund", "Edit")
    expect(page.locator("#my-marks")).to_contain_text("Change a field")
    page.get_by_label("amount", exact=True).fill("20")
    expect(get_call(page, 3, "refund")).to_contain_text("was 55")
    mark_call(page, 3, "notify", "Too early")
    expect(page.locator("#my-marks")).to_contain_text("Must call refund with amount 20")
    assert_accessible(page)

    page.reload()
    expect(page.get_by_text("Your unsaved draft is back")).to_be_visible()
    save_form(page)
    assert list_corrections(expert)[0]["turns"] == [
        {"turn": 2, "answer": "wrong", "quote": FALSE_SENTENCE, "shouldSay": "It was final sale."},
        {
            "turn": 3,
            "decisions": "wrong",
            "shouldCall": [{"tool": "refund", "args": {"orderId": "A-1042", "amount": 20}}],
            "mustNotCall": ["notify"],
            "why": "Too early: it should not have called notify yet.",
        },
    ]

    page.reload()
    expect(page.get_by_label("amount", exact=True)).to_have_value("20")
    expect(get_call(page, 3, "notify").locator("[aria-pressed=true]")).to_have_text("Too early")
    assert page.evaluate("[...CSS.highlights.get('quote')].map(String)") == [FALSE_SENTENCE]
    page.get_by_role("link", name="Turn 3", exact=True).click()
    expect(get_call(page, 3, "refund")).to_be_focused()
    page.get_by_role("button", name="Remove the marks on turn 3").click()
    expect(get_turn(page, 3).locator("[aria-pressed=true]")).to_have_count(0)
    save_form(page)
    assert [mark["turn"] for mark in list_corrections(expert)[0]["turns"]] == [2]


def test_a_conversation_is_marked_by_keyboard_and_saved_per_run(browse, expert, make_run):
    runs = make_conversation_runs(make_run)
    page = open_conversation(browse, expert, runs[0].conversation_id)
    mark_sentence_wrong_by_keyboard(page, 2, FALSE_SENTENCE)
    mark_call_by_keyboard(page, 3, "refund", "n")
    page.keyboard.press("c")
    page.get_by_label("Another tool's name").fill("offer-credit")
    page.keyboard.press("Enter")
    expect(page.locator("#my-marks")).to_contain_text("Must call offer-credit")
    assert_accessible(page)
    page.get_by_label("Why (optional)").fill("Final sale")
    page.keyboard.press("Control+Enter")
    expect(page.get_by_text("2 corrections saved.")).to_be_visible()
    saved = {correction["runId"]: correction for correction in list_corrections(expert)}
    second, third = saved[str(runs[1].id)], saved[str(runs[2].id)]
    assert (second["quote"], second["why"]) == (FALSE_SENTENCE, "Final sale")
    assert (third["mustNotCall"], third["shouldCall"][0]["tool"]) == (["refund"], "offer-credit")
    assert "turns" not in third


def test_a_one_turn_run_gains_only_the_quote(browse, expert, make_run):
    page = open_editor(browse, expert, make_run(build_long_record(TURNS[1:2])))
    expect(page.locator(".controls")).to_have_count(0)
    expect(page.get_by_label("The wrong passage")).to_be_hidden()
    for key in "qqn":
        page.keyboard.press(key)
    expect(page.get_by_label("What should it have said?")).to_be_focused()
    save_form(page)
    [saved] = list_corrections(expert)
    assert (saved["answer"], saved["quote"], "turns" in saved) == ("wrong", FALSE_SENTENCE, False)


def test_a_selection_is_extended_to_whole_words(browse, expert, make_run):
    page = open_editor(browse, expert, make_run(build_long_record()))
    select_text(page, 2, "ery item can be refun")
    get_turn(page, 2).get_by_role("button", name="Wrong").click()
    quote = get_turn(page, 2).get_by_label("The wrong passage")
    expect(quote).to_have_value("Every item can be refunded")


def test_keys_pressed_while_a_request_is_pending_are_all_applied(browse, expert, make_run):
    page = open_editor(browse, expert, make_run(build_long_record()))
    move_focus_to(page, get_call(page, 3, "refund"))
    with delay_requests(page, "**/corrections"):
        for key in "njtjn":
            page.keyboard.press(key)
        page.keyboard.type("No, sorry")
    expect(get_turn(page, 3).get_by_label("What should it have said?")).to_have_value("No, sorry")
    save_form(page)
    assert list_corrections(expert)[0]["turns"][0]["mustNotCall"] == ["refund", "notify"]


def test_a_turn_shows_its_error_and_keeps_what_was_typed(browse, expert, make_run):
    page = open_editor(browse, expert, make_run(build_long_record()))
    mark_passage_wrong(page, 2, FALSE_SENTENCE)
    turn = get_turn(page, 2)
    turn.get_by_label("What should it have said?").fill("Final sale")
    turn.get_by_label("The wrong passage").fill("Not in the text")
    page.get_by_role("button", name="Save correction").click()
    expect(turn.get_by_label("The wrong passage")).to_have_attribute("aria-invalid", "true")
    expect(turn.get_by_label("The wrong passage")).to_be_focused()
    expect(turn.get_by_label("What should it have said?")).to_have_value("Final sale")


def test_marks_survive_the_switch_to_exact_text(browse, expert, make_run):
    page = open_editor(browse, expert, make_run(build_long_record()))
    mark_call(page, 3, "refund", "Edit")
    page.get_by_label("amount", exact=True).fill("20")
    page.get_by_role("link", name="Exact text").click()
    expect(get_turn(page, 2)).to_contain_text("**your order**")
    expect(get_call(page, 3, "refund").get_by_label("amount", exact=True)).to_have_value("20")


def test_turns_are_marked_without_javascript(browse, expert, make_run):
    page = open_editor(browse, expert, make_run(build_long_record()), java_script_enabled=False)
    mark_call(page, 3, "refund", "Flag")
    get_turn(page, 2).get_by_role("button", name="Wrong").click()
    get_turn(page, 2).get_by_label("The wrong passage").fill(FALSE_SENTENCE)
    page.get_by_role("button", name="Save correction").click()
    expect(page.get_by_text("Saved as")).to_be_visible()
    second, third = list_corrections(expert)[0]["turns"]
    assert (second["quote"], third["mustNotCall"]) == (FALSE_SENTENCE, ["refund"])
