"""The test kit itself."""

import msgspec
import pytest

from citewell.sdk import BlockEnd, BlockStart, Finish, Message, ModelError, Passage, Request, TextDelta, Usage
from citewell.sdk.openai import OpenAIRoute, RouteSettings
from citewell.sdk.testing import Answer, PluginHost, ScriptedContext, ScriptedRoute, ScriptedServer, check_events

END = [Usage(), Finish("stop")]


async def outcome(route):
    events = []
    try:
        async for event in route.stream(Request("scripted", [Message("user", "Hello")])):
            events.append(event)
    except ModelError as error:
        events.append(error.code)
    return repr(events)


@pytest.mark.parametrize(
    "answer",
    [
        Answer("Ten days.", reasoning="Hmm", calls=[("search", {"query": "leave"})]),
        Answer(status=503),
        *(Answer("half", fault=fault) for fault in ("truncate", "malformed", "error", "drop")),
    ],
)
async def test_the_scripted_route_behaves_like_the_wire(answer):
    with ScriptedServer(lambda _: answer) as server:
        async with PluginHost() as host:
            settings = msgspec.convert({"baseURL": server.url, "models": [{"id": "scripted"}]}, RouteSettings)
            assert await outcome(ScriptedRoute(lambda _: answer)) == await outcome(OpenAIRoute("x", settings, host))


@pytest.mark.parametrize(
    "events",
    [
        [Finish("stop")],
        [TextDelta(0, "a"), *END],
        [BlockStart(0, "text"), *END],
        [BlockStart(0, "reasoning"), TextDelta(0, "a"), BlockEnd(0, "reasoning"), *END],
        [BlockStart(0, "reasoning"), BlockEnd(0, "text"), *END],
        [Usage(), *END],
        [Usage(), Finish("error")],
    ],
)
def test_events_out_of_order_are_caught(events):
    with pytest.raises(AssertionError):
        check_events(events)


async def test_the_scripted_context_notes_what_a_tool_did():
    passages = [Passage("d", "f", "Leave.PDF", page, None, "Ten days") for page in (1, 2)]
    context = ScriptedContext(passages)
    assert await context.search("leave", 1) == passages[:1]
    await context.leave_feedback("up", None)
    assert (context.searches, context.feedback) == ([("leave", 1)], [("up", None)])
    assert msgspec.structs.astuple(await context.stats()) == (1, 2, {"pdf": 1})
