"""From a stream's bytes to events."""

import json
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from citewell.sdk import Advice, BlockEnd, Finish, Message, Request, TextDelta, ToolCall, ToolSpec, Usage
from citewell.sdk.openai.sse import MAX_EVENT_BYTES
from citewell.sdk.openai.translate import Translator
from citewell.sdk.testing import check_events
from citewell.sdk.testing.answer import sse

DONE = b"data: [DONE]\n\n"
ADVICE = Advice(reasoning="--reasoning-parser", tools="--tool-call-parser")
TOOLS = [ToolSpec("search", "", {})]
CALL = '<tool_call>\n{"name": "search", "arguments": {}}\n</tool_call>'
seeded = settings(derandomize=True, deadline=None, max_examples=200, database=None)


def delta(finish=None, **fields):
    return sse({"choices": [{"delta": fields, "finish_reason": finish}]})


def call(index, id=None, name=None, arguments=None):
    return delta(tool_calls=[{"index": index, "id": id, "function": {"name": name, "arguments": arguments}}])


def translate(*chunks, tools=()):
    translator = Translator(Request("m", [Message("user", "q")], tools), ADVICE)
    for chunk in chunks:
        translator.feed(chunk)
    translator.end_of_body()
    return translator


def reply_to(*chunks, tools=()):
    return check_events(translate(*chunks, DONE, tools=tools).events)


def spoken(pieces, **options):
    return reply_to(*(delta(content=piece) for piece in pieces), **options)


def cut(whole, points):
    bounds = sorted({0, len(whole), *(point % (len(whole) + 1) for point in points)})
    return [whole[start:end] for start, end in pairwise(bounds)]


def outcome(translator):
    return repr((translator.events, translator.failure))


MARKUP = ["<think>", "</think>", "<tool_call>", "</tool_call>", "<function=", "</function>", "<｜DSML｜", "<", "<t"]
WORDS = ["`", "```", "\n", " ", "年假", "a", "\u2028", "\u0085", "👩‍👧", "\r\n", "data: [DONE]"]
fragments = st.sampled_from(MARKUP + WORDS)
prose = st.lists(fragments, max_size=10).map("".join)
points = st.lists(st.integers(0, 5000), max_size=30)
frames = st.one_of(
    prose.map(lambda text: delta(content=text)),
    prose.map(lambda text: delta(reasoning=text)),
    st.builds(call, st.integers(0, 1), st.sampled_from([None, "a", "b"]), st.sampled_from([None, "search"]), prose),
    st.sampled_from(
        [
            b": keep-alive\n\n",
            b"event: message\nid: 1\n",
            b'data:{"choices":\ndata: []}\n\n',
            delta("length"),
            sse({"choices": [], "usage": {"prompt_tokens": 3, "completion_tokens": 4}}),
        ]
    ),
)
endings = st.sampled_from(
    [DONE, DONE + delta(content="late"), b"data: [DONE]", b"", b"data: {\n\n", sse({"error": "x"})]
)


@seeded
@given(st.lists(frames, max_size=8), endings, st.sampled_from([b"\n", b"\r\n", b"\r"]), points)
def test_any_chunking_of_the_bytes_yields_the_same_events(frames, ending, newline, points):
    expected = translate(*frames, ending)
    body = b"".join([*frames, ending]).replace(b"\n", newline)
    for chunks in ([body], cut(body, points), cut(body, range(len(body)))):
        assert outcome(translate(*chunks)) == outcome(expected)
    if not expected.failure:
        check_events(expected.events)


@settings(seeded, max_examples=500)
@given(prose, points)
def test_any_split_into_deltas_spells_the_same_answer(text, points):
    whole = spoken([text])
    for pieces in (cut(text, points), list(text)):
        reply = spoken(pieces)
        assert (reply.message.text, reply.finish.reason) == (whole.message.text, whole.finish.reason)


@pytest.mark.parametrize(
    ("content", "text", "reasoning"),
    [
        ("<think>private</think>\n\npublic", "public", "private"),
        ("\n<think>\n\n</think>\n\npublic", "public", ""),
        ("private\n</think>\n\npublic", "public", "private\n"),
        ("one <think>private</think>two", "one two", "private"),
        (f"<think>I could {CALL}</think>public", "public", "I could "),
        (f"Ten days.{CALL}", "Ten days.", ""),
        ("Ten days.<function=search><parameter=q>x</parameter></function>", "Ten days.", ""),
        ("Write `</think>` or `<tool_call>`.", "Write `</think>` or `<tool_call>`.", ""),
        (f"```xml\n{CALL}\n```", f"```xml\n{CALL}\n```", ""),
        ("a < b, <thin ice> and <", "a < b, <thin ice> and <", ""),
        ("    indented", "    indented", ""),
    ],
)
def test_markup_is_sorted_out(content, text, reasoning):
    message = spoken(content).message
    assert (message.text, message.reasoning) == (text, reasoning)


def test_an_answer_that_mentions_the_think_tag_is_kept_whole():
    assert spoken("The <think> tag opens a thought.").message.text == "The <think> tag opens a thought."
    cut_off = reply_to(delta(content="Well. <think>private"), delta("length"))
    assert cut_off.message.text == "Well. "


def test_text_before_a_lone_closing_tag_ends_as_reasoning():
    events = translate(delta(content="private"), delta(content="</think>public"), DONE).events
    assert events[1:3] == [TextDelta(0, "private"), BlockEnd(0, "reasoning")]
    assert events[-1] == Finish("stop", inline_reasoning=True)


@pytest.mark.parametrize("field", ["reasoning", "reasoning_content"])
def test_tags_are_text_once_reasoning_came_in_its_own_field(field):
    message = reply_to(delta(**{field: "hmm"}), delta(content="a <think>b</think> c")).message
    assert (message.reasoning, message.text) == ("hmm", "a <think>b</think> c")


@pytest.mark.parametrize(
    ("fields", "advice"),
    [
        ({"content": CALL}, "--tool-call-parser"),
        ({"content": '<tool_call>{"name": "sea'}, "--tool-call-parser"),
        ({"content": '<｜DSML｜function_calls><｜DSML｜invoke name="search">'}, "--tool-call-parser"),
        ({"reasoning": CALL}, "--tool-call-parser"),
        ({"reasoning": "Ten days."}, "--reasoning-parser"),
        ({"content": "<think>Ten days."}, "--reasoning-parser"),
        ({"content": " \n"}, "neither text"),
    ],
)
@pytest.mark.parametrize("tools", [(), TOOLS])
def test_never_a_blank_success(fields, advice, tools):
    reply = reply_to(delta(**fields), tools=tools)
    assert (reply.message.text, reply.finish.error.code) == ("", "EMPTY_RESPONSE")
    assert advice in reply.finish.error.message


def test_announcing_a_call_that_the_server_left_unparsed_is_no_answer():
    error = spoken(f"Let me look.{CALL}", tools=TOOLS).finish.error
    assert error.code == "PROVIDER_ERROR" and "--tool-call-parser" in error.message


def test_interleaved_calls():
    reply = reply_to(
        call(0, "a", "one", '{"x"'), call(1, "b", "two", "{"), call(0, arguments=":1}"), call(1, "", "", "}")
    )
    assert reply.message.tool_calls == (ToolCall("a", "one", '{"x":1}'), ToolCall("b", "two", "{}"))


def test_ollama_calls_share_an_index_and_finish_with_stop():
    reply = reply_to(call(0, "a", "one", {"x": 1}), call(0, "b", "two", "{}"), delta("stop"))
    assert reply.message.tool_calls == (ToolCall("a", "one", '{"x":1}'), ToolCall("b", "two", "{}"))
    assert reply.finish == Finish("tool-calls")


def test_calls_without_ids_or_with_one_id_are_kept_apart():
    reply = reply_to(*(call(index, id, "search", "{}") for index, id in enumerate([None, None, "a", "a"])))
    assert len({call.id for call in reply.message.tool_calls}) == 4


@pytest.mark.parametrize("cached", [{"prompt_cache_hit_tokens": 7}, {"prompt_tokens_details": {"cached_tokens": 7}}])
def test_usage_on_the_finish_chunk(cached):
    usage = {"prompt_tokens": 9, "completion_tokens": 2, **cached}
    last = sse({"choices": [{"delta": {"content": "a"}, "finish_reason": "stop"}], "usage": usage})
    assert reply_to(delta(content=None, role="assistant"), last).usage == Usage(9, 2, cached_tokens=7)


def test_senseless_usage_is_estimated():
    usage = reply_to(delta(content="abc"), sse({"usage": {"prompt_tokens": -5, "completion_tokens": 2**40}})).usage
    assert usage.estimated and usage.input_tokens > 0 and usage.output_tokens == 1


@pytest.mark.parametrize(
    "event", [sse({"error": {"message": "died"}}), sse({"object": "error", "message": "died"}), b'error: "died"\n\n']
)
def test_an_error_event_closes_the_open_blocks(event):
    reply = reply_to(delta(content="half"), event)
    assert (reply.message.text, reply.finish.error.code) == ("half", "PROVIDER_ERROR")
    assert "died" in reply.finish.error.message


def test_an_overflow_in_the_first_event_is_raised():
    failure = translate(sse({"error": {"message": "This model's maximum context length is 8192 tokens"}})).failure
    assert (failure.code, failure.context_window) == ("CONTEXT_WINDOW_EXCEEDED", 8192)


def test_half_a_character_does_not_fail_the_answer():
    event = json.dumps({"choices": [{"delta": {"content": "a\ud83db"}}]})
    assert reply_to(f"data: {event}\n\n".encode()).message.text == "ab"


@pytest.mark.parametrize("data", [b"[]", b"42", b'{"choices": 1}', b"[" * 100_000, b"x" * MAX_EVENT_BYTES], ids=len)
def test_malformed_events(data):
    assert translate(b"data: " + data + b"\n\n", DONE).failure.code == "MALFORMED_RESPONSE"
