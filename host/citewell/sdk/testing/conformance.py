"""What the host relies on in a route, as tests to inherit."""

import asyncio
import json
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing, asynccontextmanager

from citewell.sdk.errors import ModelError
from citewell.sdk.host import Host
from citewell.sdk.llm import (
    BlockEnd,
    BlockStart,
    Event,
    Finish,
    Message,
    ReasoningDelta,
    Request,
    Route,
    TextDelta,
    ToolCallDelta,
    ToolSpec,
    Usage,
)
from citewell.sdk.reply import Reply
from citewell.sdk.testing.answer import Answer
from citewell.sdk.testing.host import PluginHost
from citewell.sdk.testing.server import ScriptedServer

_DELTAS = {"text": TextDelta, "reasoning": ReasoningDelta, "tool-call": ToolCallDelta}
_TOOL = ToolSpec("search", "Search.", {"type": "object", "properties": {"query": {"type": "string"}}})


def check_events(events: Sequence[Event]) -> Reply:
    """Asserts that the events of a whole stream, from any route, are in order, and returns what they spell."""
    reply, open_blocks = Reply(), {}
    assert [type(event) for event in events[-2:]] == [Usage, Finish], "A stream ends with Usage, then Finish"
    for event in events[:-2]:
        assert not isinstance(event, Usage | Finish), f"{event} comes too early"
        if isinstance(event, BlockStart):
            assert event.index not in reply.blocks, f"Block {event.index} starts twice"
            open_blocks[event.index] = event.kind
        elif isinstance(event, BlockEnd):
            kinds = open_blocks.pop(event.index, None), event.kind
            assert kinds[0] == kinds[1] or kinds == ("text", "reasoning"), f"{event} ends no block of its kind"
        else:
            assert type(event) is _DELTAS.get(open_blocks.get(event.index, "")), f"{event} is outside its block"
        reply.add(event)
    assert not open_blocks, f"Blocks {list(open_blocks)} never end"
    for event in events[-2:]:
        reply.add(event)
    assert reply.finish and (reply.finish.reason == "error") == bool(reply.finish.error), "An error needs its cause"
    return reply


class RouteConformance(ABC):
    """For a route to an OpenAI-compatible server. Subclass it as `TestSomething`, with pytest's asyncio_mode auto."""

    KEY_NAME, KEY = "TEST_API_KEY", "sk-conformance"

    @abstractmethod
    def route(self, url: str, host: Host) -> Route:
        """A route to `url` that has a model, and whose key is the credential `KEY_NAME`."""

    async def test_text_and_reasoning_arrive_unchanged(self) -> None:
        text = "第一行\u2028a < b\u0085👩‍👩‍👧\r\ndata: [DONE]"
        reply = await self._reply(Answer(text, reasoning="想一想"))
        assert (reply.message.text, reply.message.reasoning) == (text, "想一想")
        assert (reply.usage, reply.finish) == (Usage(100, 20), Finish("stop"))

    async def test_parallel_tool_calls(self) -> None:
        reply = await self._reply(Answer(calls=[("search", {"query": "年假"}), ("search", {"query": "leave"})]))
        calls = reply.message.tool_calls
        assert [json.loads(call.arguments)["query"] for call in calls] == ["年假", "leave"]
        assert calls[0].id != calls[1].id and reply.finish == Finish("tool-calls")

    async def test_a_cut_off_answer_says_so(self) -> None:
        assert (await self._reply(Answer("half", finish="length"))).finish == Finish("max-tokens")

    async def test_missing_usage_is_estimated(self) -> None:
        usage = (await self._reply(Answer("some words", usage=None))).usage
        assert usage and usage.estimated and usage.input_tokens > 0 and usage.output_tokens > 0

    async def test_a_useless_reply_finishes_as_an_error(self) -> None:
        for answer, code in (
            (Answer(), "EMPTY_RESPONSE"),
            (Answer(reasoning="only thoughts"), "EMPTY_RESPONSE"),
            (Answer('<tool_call>{"name": "search"}</tool_call>'), "EMPTY_RESPONSE"),
            (Answer("half", fault="error"), "PROVIDER_ERROR"),
            (Answer("half", finish="unheard_of"), "PROVIDER_ERROR"),
        ):
            finish = (await self._reply(answer)).finish
            assert finish and finish.error and finish.error.code == code, f"{answer} gave {finish}"

    async def test_failures_are_raised_with_their_codes_and_without_the_key(self) -> None:
        statuses = {400: "INVALID_REQUEST", 401: "AUTH", 402: "QUOTA", 403: "AUTH", 418: "HTTP_418"}
        statuses |= {429: "RATE_LIMIT", 503: "SERVER"}
        for answer, code in (
            *((Answer(status=status, error=f"No, {self.KEY}"), code) for status, code in statuses.items()),
            (Answer(status=400, error="This model's maximum context length is 4096"), "CONTEXT_WINDOW_EXCEEDED"),
            (Answer("half", fault="truncate"), "STREAM_CLOSED"),
            (Answer("half", fault="malformed"), "MALFORMED_RESPONSE"),
            (Answer("half", fault="break"), "TRANSPORT"),
        ):
            try:
                await self._reply(answer)
            except ModelError as error:
                assert error.code == code and self.KEY not in error.message, f"{answer} gave {error.code}: {error}"
            else:
                raise AssertionError(f"{answer} did not raise {code}")

    async def test_closing_the_stream_hangs_up(self) -> None:
        async with self._exchange(Answer("half", fault="stall")) as (server, events):
            await anext(events)
        assert server.requests[0].hung_up.is_set()

    async def _reply(self, answer: Answer) -> Reply:
        async with self._exchange(answer) as (server, events):
            reply = check_events([event async for event in events])
        assert server.requests[0].headers["authorization"] == f"Bearer {self.KEY}"
        return reply

    @asynccontextmanager
    async def _exchange(self, answer: Answer) -> AsyncIterator[tuple[ScriptedServer, AsyncIterator[Event]]]:
        with ScriptedServer(lambda _: answer) as server:
            async with PluginHost({self.KEY_NAME: self.KEY}) as host:
                route = self.route(server.url, host)
                request = Request(route.models[0].id, [Message("user", "Hello")], [_TOOL])
                async with aclosing(route.stream(request)) as events:
                    yield server, events
                if answer.fault == "stall":
                    # Before the host and the server close, which would end the connection anyway.
                    assert await asyncio.to_thread(server.requests[0].hung_up.wait, 10), "The connection stayed open"
