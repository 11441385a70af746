"""A scripted route that needs no socket."""

import asyncio
import threading
from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing

import msgspec

from citewell.sdk.errors import ModelError
from citewell.sdk.llm import Event, Model, Request, Route
from citewell.sdk.openai.errors import refusal
from citewell.sdk.openai.translate import Translator
from citewell.sdk.reply import Reply
from citewell.sdk.testing.answer import Answer, Script

_NETWORK_FAULTS = {"stall": "TIMEOUT", "break": "TRANSPORT", "drop": "TRANSPORT"}


class ScriptedRoute(Script[Request], Route):
    """Yields what an OpenAI-compatible route would for the same `Answer`, except that a stall times out at once."""

    def __init__(
        self,
        respond: Callable[[Request], Answer | str] | None = None,
        *,
        name: str = "scripted",
        models: Sequence[Model] = (Model("scripted"),),
    ) -> None:
        super().__init__(respond)
        self.name = name
        self.models = models
        self.requests: list[Request] = []

    async def stream(self, request: Request) -> AsyncGenerator[Event, None]:
        self.requests.append(request)
        answer = self.next_answer(request)
        await _wait(answer.wait_before)
        if answer.status != 200:
            headers = {name.lower(): value for name, value in answer.headers.items()}
            raise refusal(answer.status, headers, msgspec.json.encode(answer.error_body), None)

        translator = Translator(request, self.advice)
        pieces = [*answer.opening(len(self.requests)), *answer.closing()] if answer.raw is None else answer.raw
        for piece in () if answer.fault == "drop" else pieces:
            translator.feed(piece)
            while translator.events:
                yield translator.events.pop(0)
            await _wait(answer.wait_midway)
            await asyncio.sleep(1 / answer.pace if answer.pace else 0)
        if code := _NETWORK_FAULTS.get(answer.fault or ""):
            raise ModelError(code, f"A scripted {answer.fault}")
        translator.end_of_body()
        for event in translator.events:
            yield event
        if translator.failure:
            raise translator.failure


async def _wait(event: threading.Event | None) -> None:
    while event and not event.is_set():
        await asyncio.sleep(0.005)


async def collect(route: Route, request: Request) -> Reply:
    """The whole reply to one request."""
    reply = Reply()
    async with aclosing(route.stream(request)) as events:
        async for event in events:
            reply.add(event)
    return reply
