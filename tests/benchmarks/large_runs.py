"""Records that are large in one dimension."""

from functools import partial

from tests.support.runs import build_chat_record

MARKDOWN = "**Order {0}** is on its way.\n\n- Parcel `P-{0}`\n- [Track it](https://example.com)"


def build_turns(turn_count):
    messages = []
    for number in range(turn_count // 2):
        messages.append({"role": "user", "content": f"Where is order {number}?"})
        messages.append({"role": "assistant", "content": MARKDOWN.format(number)})
    return build_chat_record() | {"messages": messages}


def build_calls(call_count):
    return build_chat_record([("lookup-order", {"orderId": f"A-{n}"}) for n in range(call_count)])


def build_values(value_count):
    return build_chat_record(output={"scores": [0] * value_count})


def build_newlines(newline_count):
    return build_chat_record(answer="Dear customer," + "\n" * newline_count + "goodbye.")


def build_result(character_count):
    return build_chat_record([("read-log", {}, "a line of the log\n" * (character_count // 18))])


LARGEST_RUNS = {
    "a run of 3,000 Markdown turns": partial(build_turns, 3000),
    "a run of 100,000 Markdown turns": partial(build_turns, 100_000),
    "a run of 30,000 calls": partial(build_calls, 30_000),
    "an answer of 29,000 newlines": partial(build_newlines, 29_000),
    "an answer of 990,000 values": partial(build_values, 990_000),
    "a result of 55 MB": partial(build_result, 55 * 10**6),
}
