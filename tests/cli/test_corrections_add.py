import pytest

from tests.support.runs import build_chat_record, build_ranked_record, build_tool_definition

CREDIT = """--should-call='offer-store-credit:{"orderId":"A-1042"}'"""


@pytest.fixture
def add_correction(cli, make_run):
    run = make_run()
    return lambda flags: cli(f"corrections add --run={run.id} {flags}")


def test_a_right_answer_is_fixed_at_once(add_correction, admin):
    saved = add_correction('--answer=right --why="Echoes the message back"')
    assert (saved["answer"], saved["why"]) == ("right", "Echoes the message back")
    assert (saved["status"], saved["fixedIn"]["how"]) == ("fixed", "recorded-right")
    assert saved["madeBy"] == {"kind": "user", "id": str(admin.user.id)}


def test_wrong_decisions_go_to_the_owner(add_correction):
    saved = add_correction(f'--decisions=wrong {CREDIT} --must-not-call=refund --why="Final sale"')
    assert saved["shouldCall"] == [{"tool": "offer-store-credit", "args": {"orderId": "A-1042"}}]
    assert saved["mustNotCall"] == ["refund"]
    assert (saved["status"], saved["sortedTo"]) == ("with-owner", "owner")


def test_a_call_splits_at_its_arguments_and_keeps_every_digit(add_correction):
    arguments = '{"id":18446744073709551617,"note":"a:{b","zip":"01234"}'
    saved = add_correction(
        f"--decisions=wrong --should-call='mcp:shop:pay:{arguments}' --should-call=mcp:ask"
    )
    assert saved["shouldCall"] == [
        {"tool": "mcp:shop:pay", "args": {"id": 2**64 + 1, "note": "a:{b", "zip": "01234"}},
        {"tool": "mcp:ask", "args": {}},
    ]


def test_each_call_replaces_the_parts_it_gives_and_keeps_the_rest(add_correction, cli):
    add_correction("--answer=wrong --should-say=Sorry --why=Rude")
    add_correction(f"--decisions=wrong {CREDIT} --must-not-call=refund")
    saved = add_correction("--decisions=wrong --should-call=escalate")
    assert (saved["answer"], saved["shouldSay"], saved["why"]) == ("wrong", "Sorry", "Rude")
    assert saved["shouldCall"] == [{"tool": "escalate", "args": {}}]
    assert saved["mustNotCall"] == ["refund"]
    again = add_correction("--decisions=wrong --answer=wrong")
    assert (again["shouldCall"], again["shouldSay"]) == (saved["shouldCall"], "Sorry")
    assert cli("corrections list")["data"] == [again]


def test_a_part_said_right_drops_what_should_have_happened_and_keeps_the_why(add_correction):
    add_correction(
        "--decisions=wrong --should-call=refund --no-other-calls=refund"
        " --must-not-call=lookup-order --answer=wrong --should-say=Sorry --why=Rude"
    )
    saved = add_correction("--decisions=right")
    assert not {"shouldCall", "mustNotCall", "noOtherCalls"} & saved.keys()
    assert saved["shouldSay"] == "Sorry"
    saved = add_correction("--answer=right")
    assert "shouldSay" not in saved
    assert (saved["why"], saved["status"]) == ("Rude", "fixed")


def test_limits_on_calls_are_kept_while_they_still_apply(add_correction):
    add_correction(
        """--decisions=wrong --should-call=refund --no-other-calls=refund"""
        """ --must-not-call-with='lookup-order:{"orderId":"A-1042"}'"""
    )
    kept = add_correction("--why=Twice")
    assert kept["noOtherCalls"] == ["refund"]
    assert kept["mustNotCallWith"] == [{"tool": "lookup-order", "args": {"orderId": "A-1042"}}]
    assert "noOtherCalls" not in add_correction("--decisions=wrong --should-call=escalate")


def test_why_alone_changes_or_clears_the_why(add_correction):
    add_correction("--answer=right --why=First")
    assert add_correction("--why=Second")["why"] == "Second"
    assert "why" not in add_correction("--why=")


def test_items_merge_by_key(cli, make_run):
    add = f"corrections add --run={make_run(build_ranked_record()).id}"
    cli(f"{add} --item=a1 --pointer=/output/articles/0 --rank=0 --yes")
    assert cli(f"{add} --item=a2 --pointer=/output/articles/1 --rank=1 --no")["status"] == "open"
    assert cli(f"{add} --item=a1 --no")["items"] == [
        {"key": "a1", "pointer": "/output/articles/0", "rank": 0, "verdict": "wrong"},
        {"key": "a2", "pointer": "/output/articles/1", "rank": 1, "verdict": "wrong"},
    ]


def test_only_my_correction_for_the_same_participant_is_merged(cli, expert, make_run):
    add = f"corrections add --run={make_run().id}"
    cli(f"{add} --answer=wrong --why=Mine")
    cli(f"{add} --answer=wrong --why=Theirs --participant=customer-1")
    cli.with_actor(expert)(f"{add} --answer=wrong --why=Colleague")
    assert "why" not in cli(f"{add} --decisions=right --participant=customer-2")
    assert cli(f"{add} --decisions=right")["why"] == "Mine"
    assert cli(f"{add} --decisions=right --participant=customer-1")["why"] == "Theirs"


def test_an_apps_token_can_add_to_its_users_correction(cli, app, make_run):
    add = f"corrections add --run={make_run().id} --participant=customer-1"
    cli.with_actor(app)(f"{add} --answer=wrong --why=Slow")
    assert cli.with_actor(app)(f"{add} --decisions=right")["why"] == "Slow"


def test_restarting_a_fix_is_said_even_when_quiet(cli, make_run):
    add = f"corrections add --run={make_run().id}"
    assert cli.run(f"{add} --answer=wrong --why=Rude").stderr == ""
    first = cli(f"{add} --why=Curt")
    cli(f"corrections set {first['id']} --status=being-fixed --link=https://example.com/7")
    result = cli.run(f"{add} --why=Blunt --quiet")
    assert result.stdout == ""
    assert f"{first['id']}, which was being-fixed" in result.stderr


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        ("--answer=wrong", "--should-say or --why"),
        ("--decisions=wrong", "--should-call or --must-not-call"),
        ("--why=Because", "no correction of this run yet"),
        ("--decisions=wrong --should-call=fly", 'The corrected version has no tool "fly"'),
        ("--item=a --pointer=/nothing --yes", "/nothing"),
    ],
)
def test_an_incomplete_correction_is_refused_and_nothing_is_saved(cli, make_run, flags, says):
    run = make_run(build_chat_record(tools=[build_tool_definition("refund")]))
    message = cli.run_expecting_error(f"corrections add --run={run.id} {flags}")
    assert message.startswith("Error [invalid-request]: ") and says in message
    assert cli("corrections list")["data"] == []


def test_must_say_is_kept_replaced_and_cleared(cli, make_run):
    command = f"corrections add --run={make_run().id}"
    saved = cli(f"{command} --answer=wrong --must-say=credit --must-say=days")
    assert saved["mustSay"] == cli(f"{command} --why=Rude")["mustSay"] == ["credit", "days"]
    assert cli(f"{command} --answer=wrong --must-say=sorry")["mustSay"] == ["sorry"]
    assert "mustSay" not in cli(f"{command} --answer=wrong --must-say=")
