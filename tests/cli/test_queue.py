from tests.support.runs import build_chat_record, build_ranked_record


def test_a_rule_is_previewed_added_changed_and_removed(cli, make_run):
    make_run(metadata={"plan": "pro"})
    make_run(build_chat_record(calls=[]), metadata={"plan": "pro"})
    make_run()
    make_run(build_ranked_record())
    conditions = """--agent=acme.refunds --agent=other --tool=refund --metadata='{"plan":"pro"}'"""
    assert cli(f"queue-rules preview {conditions}") == {"considered": 4, "matched": 1}

    rule = cli(f"queue-rules add --name=Refunds {conditions} --max-open=20 --reviews=2 --blind")
    when = {"agentIds": ["acme.refunds", "other"], "tools": ["refund"], "metadata": {"plan": "pro"}}
    assert (rule["when"], rule["maxOpen"], rule["reviews"], rule["blind"]) == (when, 20, 2, True)
    rule_id = rule["ruleId"]
    assert cli(f"queue-rules queue-recent {rule_id} --last=10")["queued"] == 1
    assert cli(f"queue-rules results {rule_id}")["groups"][0]["open"] == 1

    changed = cli(
        f"queue-rules set {rule_id} --agent-version=pinned --sample=0.05 --clear=max-open"
    )
    assert (changed["when"], changed["sample"]) == (when | {"versions": ["pinned"]}, 0.05)
    assert "maxOpen" not in changed
    changed = cli(f"queue-rules set {rule_id} --clear=conditions --tool-failed --disabled")
    assert (changed["when"], changed["enabled"]) == ({"toolFailed": True}, False)
    assert cli(f"queue-rules show {rule_id}") == changed
    assert [row["version"] for row in cli(f"queue-rules versions {rule_id}")["data"]] == [3, 2, 1]
    assert "Refunds" in cli.run("queue-rules list --table").stdout
    assert cli(f"queue-rules remove {rule_id}") == {"ruleId": rule_id, "removed": True}
    assert cli("queue-rules list")["data"] == []


def test_queued_runs_are_corrected_dismissed_and_reopened(cli, make_run):
    by_hand = make_run()
    cli("queue-rules add --name=All")
    by_rule = make_run()
    cli(f"expert-queue add {by_hand.id}")

    def list_queue(flags=""):
        return [item["runId"] for item in cli(f"expert-queue list {flags}")["data"]]

    assert list_queue("--for-me") == [str(by_rule.id), str(by_hand.id)]
    assert cli("expert-queue list --all --limit=1")["total"] == 2
    assert cli(f"expert-queue dismiss {by_hand.id} --reason=Spam")["reason"] == "Spam"
    cli(f"corrections add --run={by_rule.id} --answer=right")
    assert (list_queue(), list_queue("--state=corrected")) == ([], [str(by_rule.id)])
    assert cli(f"expert-queue reopen {by_hand.id}")["state"] == "open"
    assert str(by_hand.id) in cli.run("expert-queue list --table").stdout


def test_a_conversation_rule_is_previewed_added_and_changed(cli, make_run):
    runs = [make_run(conversationId="chat") for _ in range(2)]
    assert cli("queue-rules preview --unit=conversation") == {"considered": 1, "matched": 1}
    rule = cli("queue-rules add --name=Chats --unit=conversation")
    assert (rule["unit"], rule["quietMinutes"]) == ("conversation", 30)
    assert cli(f"queue-rules set {rule['ruleId']} --quiet-minutes=0")["quietMinutes"] == 0
    cli(f"queue-rules queue-recent {rule['ruleId']} --last=10")
    [item] = cli("expert-queue list")["data"]
    assert item["conversationId"] == str(runs[0].conversation_id)
