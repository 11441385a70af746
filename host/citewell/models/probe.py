"""Tests a model's declared abilities with real calls, so that an admin meets a wrong declaration before a user does."""

import asyncio
import io
import re
from collections.abc import Awaitable
from contextlib import aclosing

import msgspec
from msgspec import Struct

from citewell.sdk import BlockStart, Image, Message, Model, ModelError, Reply, Request, Route, ToolSpec

SECONDS = 120
MAX_TOKENS = 4_096
OFF = "off"
UNRELATED_FAILURES = ("TRANSPORT", "TIMEOUT", "AUTH", "QUOTA", "RATE_LIMIT", "MISSING_CREDENTIAL")
"""These say nothing about the ability under test, so its advice would mislead."""

SEARCH = ToolSpec(
    "search_knowledge",
    "Search the knowledge base.",
    {"type": "object", "properties": {"query": {"type": "string"}}, "required": ["query"]},
)


class Check(Struct, frozen=True):
    name: str
    ok: bool
    detail: str


class _Unable(Exception):
    """The call worked, but did not show the ability."""


async def probe(route: Route, model: Model) -> list[Check]:
    """`streaming`; and if that passes, `reasoning`, `tools`, `effort:ID` for each effort, and `images` if declared."""
    calls, advice = _Calls(route, model), route.advice
    checks = [await _check("streaming", calls.streaming(), "")]
    if checks[0].ok:
        # One at a time: a small server has one slot.
        checks.append(await _check("reasoning", calls.reasoning(), advice.reasoning))
        checks.append(await _check("tools", calls.tools(), advice.tools))
        checks += [await _check(f"effort:{e.id}", calls.effort(e.id), advice.efforts) for e in model.efforts]
        if model.multimodal:
            checks.append(await _check("images", calls.images(), advice.images))
    return checks


async def _check(name: str, attempt: Awaitable[str], advice: str) -> Check:
    try:
        async with asyncio.timeout(SECONDS):
            return Check(name, True, await attempt)
    except TimeoutError:
        return Check(name, False, f"TIMEOUT: No answer within {SECONDS} s.")
    except _Unable as unable:
        return Check(name, False, f"{unable} {advice}".strip())
    except ModelError as error:
        needless = error.code in UNRELATED_FAILURES or advice in error.message
        return Check(name, False, f"{error.code}: {error.message}" + ("" if needless else f" {advice}"))


class _Calls:
    """Each public method says what it saw, or raises."""

    def __init__(self, route: Route, model: Model) -> None:
        self._route, self._model = route, model

    async def streaming(self) -> str:
        try:
            await self._ask_somehow(Message("user", "Say hello."), opening=True)
        except ModelError as error:
            if error.code in ("STREAM_CLOSED", "MALFORMED_RESPONSE"):
                raise _Unable(f"{error.code}: {error.message} {self._route.advice.streaming}") from None
            raise
        return "The reply arrives as a stream."

    async def reasoning(self) -> str:
        question = Message("user", "What is 17 + 25? Answer with the number.")
        reply = await self._ask_somehow(question, thinking=True)
        if reply.finish and reply.finish.inline_reasoning:
            raise _Unable("The reasoning arrives inside the answer, marked by think tags.")
        if reply.message.reasoning:
            return "The reasoning arrives apart from the answer."
        if any(effort.id != OFF for effort in self._model.efforts):
            raise _Unable("Efforts are declared, but no reasoning arrived. If the model does not think, remove them.")
        return "No reasoning is declared, and none arrived."

    async def tools(self) -> str:
        question = Message("user", "Search the knowledge base for the leave policy.")
        calls = (await self._ask_somehow(question, SEARCH)).message.tool_calls
        if not calls:
            raise _Unable("The model answered without calling the tool that it was asked to use.")
        try:
            msgspec.json.decode(calls[0].arguments, type=dict)
        except (msgspec.DecodeError, RecursionError):
            raise _Unable("The arguments of the model's tool call are not a JSON object.") from None
        return "The model calls tools."

    async def effort(self, effort: str) -> str:
        reply = await self._ask(effort, Message("user", "Say hello."), opening=True)
        if effort == OFF and any(block.kind == "reasoning" for block in reply.blocks.values()):
            raise _Unable("The model still thinks.")
        return "The server accepts it."

    async def images(self) -> str:
        question = Message("user", "What colour is this image? Answer in one English word.", (_green_square(),))
        answer = (await self._ask_somehow(question)).message.text
        if not re.search("green|绿", answer, re.IGNORECASE):
            raise _Unable("The server took the image, but the model could not tell its colour.")
        return "The model sees images."

    async def _ask_somehow(
        self, question: Message, *tools: ToolSpec, thinking: bool = False, opening: bool = False
    ) -> Reply:
        """With the most fitting effort that is accepted: a refused one should fail only its own check."""
        efforts = sorted((effort.id for effort in self._model.efforts), key=lambda effort: (effort == OFF) == thinking)
        for effort in efforts[:-1]:
            try:
                return await self._ask(effort, question, *tools, opening=opening)
            except ModelError as error:
                if error.code not in ("INVALID_REQUEST", "SERVER"):
                    raise
        return await self._ask(efforts[-1] if efforts else None, question, *tools, opening=opening)

    async def _ask(self, effort: str | None, question: Message, *tools: ToolSpec, opening: bool = False) -> Reply:
        """`opening`: hang up as soon as the reply begins."""
        model, reply = self._model, Reply()
        limit = min(MAX_TOKENS, model.max_tokens, model.context_window // 2)
        async with aclosing(self._route.stream(Request(model.id, [question], tools, effort, limit))) as events:
            async for event in events:
                reply.add(event)
                if opening and isinstance(event, BlockStart):
                    break
        if reply.finish and reply.finish.error:
            raise reply.finish.error
        return reply


def _green_square() -> Image:
    from PIL import Image as Pillow

    Pillow.new("RGB", (112, 112), (0, 160, 0)).save(encoded := io.BytesIO(), "PNG")
    return Image("image/png", encoded.getvalue())
