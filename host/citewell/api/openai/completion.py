"""One more reader of a generation: it writes the events as OpenAI's chunks, or as one completion."""

import asyncio
import time
from typing import Any

import msgspec
from litestar import Response
from litestar.types import Receive, Scope, Send

from citewell.accounts.users import User
from citewell.api.openai.request import CompletionRequest
from citewell.api.problems import openai_error
from citewell.base.tasks import uninterrupted
from citewell.chat.feed import Feed
from citewell.chat.service import Chat

Json = dict[str, Any]
FIELDS = {"text": "content", "reasoning": "reasoning_content"}
STREAM_HEADERS = [
    (b"content-type", b"text/event-stream"),
    (b"cache-control", b"no-cache"),
    (b"x-accel-buffering", b"no"),
]
FAILURES = {
    "CONTEXT_WINDOW_EXCEEDED": 400,
    "UNSUPPORTED_REASONING_EFFORT": 400,
    "QUOTA_EXCEEDED": 429,
    "INTERRUPTED": 503,
}
INTERRUPTED = {"code": "INTERRUPTED", "message": "The server stopped before the answer was finished"}


class Completion:
    """An ASGI application, so that it sees the caller leave even while it has nothing to send."""

    def __init__(self, chat: Chat, user: User, request: CompletionRequest, generation_id: str) -> None:
        self._chat = chat
        self._user = user
        self._generation_id = generation_id
        self._streams = request.stream
        self._includes_usage = bool(request.stream_options and request.stream_options.include_usage)
        self._head = {"id": f"chatcmpl-{generation_id}", "created": int(time.time()), "model": request.model}
        self._written: dict[str, list[str]] = {channel: [] for channel in FIELDS}
        self._opened = self._ended = False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._scope, self._receive, self._send = scope, receive, send
        relay, gone = asyncio.create_task(self._relay()), asyncio.create_task(self._caller_gone())
        try:
            await asyncio.wait([relay, gone], return_when=asyncio.FIRST_COMPLETED)
            if relay.done():
                relay.result()
        finally:
            gone.cancel()
            relay.cancel()
            if not self._ended:
                token = self._chat.stop_token(self._generation_id)
                await uninterrupted(self._chat.stop(self._user, self._generation_id, token))

    async def _caller_gone(self) -> None:
        while (await self._receive())["type"] != "http.disconnect":
            pass

    async def _relay(self) -> None:
        async with Feed(self._chat, self._user.id, all_new=False).open() as feed:
            feed.follow(self._generation_id)
            async for frame in feed.frames():
                event = msgspec.json.decode(frame)
                if event["type"] == "done":
                    break
                if event["type"] == "delta":
                    self._written[event["channel"]].append(event["text"])
                    if self._streams:
                        await self._write(self._chunk({FIELDS[event["channel"]]: event["text"]}))
                elif event["type"] == "tool" and self._streams:
                    await self._write(b": working\n\n")
        self._ended = True
        error = INTERRUPTED if event["status"] == "interrupted" else event.get("error")
        await (self._fail(**error) if error else self._finish(event))

    async def _fail(self, code: str, message: str) -> None:
        # Citewell has retried already; the official clients would ask twice more, at the user's cost.
        failure = openai_error(FAILURES.get(code, 502), code, message, {"X-Should-Retry": "false"})
        await (self._write(_event(failure.content), last=True) if self._opened else self._reply(failure))

    async def _finish(self, done: Json) -> None:
        reason = "length" if any(notice["code"] == "ANSWER_TRUNCATED" for notice in done["notices"]) else "stop"
        read, written = done["usage"]["inputTokens"], done["usage"]["outputTokens"]
        usage = {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
        self._head["model"] = done["model"] or self._head["model"]
        extra = {"citations": done["citations"], "notices": done["notices"]}
        if not self._streams:
            reasoning = "".join(self._written["reasoning"]) or None
            message = {"role": "assistant", "content": done["text"], "reasoning_content": reasoning}
            choice = {"index": 0, "message": message, "finish_reason": reason}
            completion = {**self._head, "object": "chat.completion", "choices": [choice], "usage": usage, **extra}
            await self._reply(Response(completion))
            return

        # Where the log was lost, the rest of the answer comes from the database.
        sent = "".join(self._written["text"])
        rest = done["text"][len(sent) :] if done["text"].startswith(sent) else ""
        ending = self._chunk({"content": rest} if rest else {}, reason, **extra)
        counts = self._chunk({}, choices=[], usage=usage) if self._includes_usage else b""
        await self._write(ending + counts + b"data: [DONE]\n\n", last=True)

    def _chunk(self, delta: Json, reason: str | None = None, **fields: Any) -> bytes:
        choice = {"index": 0, "delta": delta, "finish_reason": reason}
        return _event({**self._head, "object": "chat.completion.chunk", "choices": [choice], **fields})

    async def _write(self, data: bytes, *, last: bool = False) -> None:
        # Opened as late as can be, so that a model that fails at once gives an HTTP error.
        if not self._opened:
            self._opened = True
            await self._send({"type": "http.response.start", "status": 200, "headers": STREAM_HEADERS})
            data = self._chunk({"role": "assistant", "content": ""}) + data
        await self._send({"type": "http.response.body", "body": data, "more_body": not last})

    async def _reply(self, response: Response[Json]) -> None:
        request = self._scope["litestar_app"].request_class(self._scope)
        await response.to_asgi_response(None, request)(self._scope, self._receive, self._send)


def _event(data: Json) -> bytes:
    return b"data: " + msgspec.json.encode(data) + b"\n\n"
