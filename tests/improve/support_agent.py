"""A help desk agent, and a model whose answers depend on nothing but its instructions."""

import json
import re

from tests.support.model import (
    build_completion_response,
    build_verdict_response,
    parse_request_body,
)
from tests.support.runs import build_chat_record

AGENT = {"id": "acme.desk", "version": "1.0.0"}
PROMPT = "You are the help desk of a shop.\nAbout hours, say: We open at nine."
UNSURE = "I don't know."


def build_support_record(topic, answer=UNSURE, mark="", prompt=PROMPT, **more):
    made = build_chat_record([], f"Tell me about {topic}. {mark}".strip(), answer, agent=AGENT)
    made["messages"].insert(0, {"role": "system", "content": prompt})
    return made | more


def build_wrong_answer(topic="returns", say="You have 30 days.", mark=""):
    return {
        "answer": "wrong",
        "shouldSay": say,
        "why": f"About {topic}, say: {say}\n{mark}".strip(),
    }


def get_request_kind(request):
    first = parse_request_body(request)["messages"][0]
    if first["role"] == "user":
        return "rewrite"
    return "judge" if first["content"].startswith("You check a new version") else "agent"


def extract_rules(text):
    return dict(re.findall(r"^About (\w+), say: (.+)$", text, re.MULTILINE))


def rewrite_instructions(prompt):
    """The current instructions, plus the reviewers' rules that they lack."""
    current = prompt.split("```")[1].strip()
    new = {
        topic: say
        for topic, say in extract_rules(prompt).items()
        if topic not in extract_rules(current)
    }
    return "\n".join([current, *(f"About {topic}, say: {say}" for topic, say in new.items())])


def build_scripted_model(rewrite=rewrite_instructions):
    """A reply for `http_stub`."""

    def handle_request(request):
        messages, kind = parse_request_body(request)["messages"], get_request_kind(request)
        last = messages[-1]["content"]
        if kind == "rewrite":
            return build_completion_response(f"Here you are.\n```\n{rewrite(last)}\n```")
        if kind == "judge":
            evidence = json.loads(last)
            same = evidence["new"] == (evidence["shouldSay"] or evidence["old"])
            return build_verdict_response("pass" if same else "fail")
        topic = re.search(r"about (\w+)", last)[1]
        return build_completion_response(extract_rules(messages[0]["content"]).get(topic, UNSURE))

    return handle_request
