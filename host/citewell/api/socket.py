"""The chat socket: sorts incoming frames into heartbeat, stop, resume and chat, and writes what its feed yields."""

import asyncio
import time
from contextlib import suppress
from typing import Any

import msgspec
from litestar import WebSocket, websocket
from litestar.exceptions import WebSocketDisconnect
from msgspec import Struct

from citewell.accounts.sign_in import Session
from citewell.accounts.users import account_topic
from citewell.api.problems import explain
from citewell.api.request import address_of, services_of
from citewell.base.errors import BadRequest, RateLimited, TooLarge, Unauthorized
from citewell.base.text import parse_json, storable
from citewell.chat.admission import Question
from citewell.chat.events import frame
from citewell.chat.feed import Feed
from citewell.settings.service import UPDATED

SIGNED_OUT = 4401
LONGEST_FRAME = 2_000_000
RECHECK_SECONDS = 60


class Stop(Struct, rename="camel"):
    generation_id: str
    stop_token: str = ""


class Resume(Struct, rename="camel"):
    generation_id: str
    after: int = -1


@websocket("/ws/chat")
async def chat_socket(socket: WebSocket[Any, Any, Any]) -> None:
    token = socket.query_params.get("token", "")
    try:
        session = await services_of(socket).sign_in.session(token)
    except Exception as error:
        await socket.close(SIGNED_OUT, explain(error)[0])
    else:
        await ChatSocket(socket, token, session).serve()


class ChatSocket:
    def __init__(self, socket: WebSocket[Any, Any, Any], token: str, session: Session) -> None:
        self._socket = socket
        self._services = services_of(socket)
        self._token = token
        self._session = session
        self._feed = Feed(self._services.chat, session.user.id)
        self._account_changed = asyncio.Event()

    async def serve(self) -> None:
        live, user_id = self._services.live, self._session.user.id
        async with (
            self._feed.open(),
            live.subscribe(account_topic(user_id), self._account_changed.set),
            live.subscribe(UPDATED, self._settings_updated),
        ):
            self._feed.say(frame("ready", active=await self._services.chat.turns.active(user_id)), first=True)
            await self._socket.accept()
            duties = [asyncio.create_task(duty()) for duty in (self._read, self._write, self._guard)]
            try:
                await asyncio.wait(duties, return_when=asyncio.FIRST_COMPLETED)
            finally:
                for duty in duties:
                    duty.cancel()
                # A socket that breaks has nobody left to tell.
                *_, guard = await asyncio.gather(*duties, return_exceptions=True)
        with suppress(WebSocketDisconnect, RuntimeError, OSError):
            await self._socket.close(SIGNED_OUT if isinstance(guard, Unauthorized) else 1011)

    async def _write(self) -> None:
        send = self._socket.send
        async for text in self._feed.frames():
            await send({"type": "websocket.send", "text": text, "bytes": None})

    async def _guard(self) -> None:
        """Raises once the token no longer holds."""
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(min(RECHECK_SECONDS, max(0.1, self._session.expires_at - time.time()))):
                    await self._account_changed.wait()
            self._account_changed.clear()
            try:
                self._session = await self._services.sign_in.session(self._token)
            except Unauthorized:
                raise
            except Exception:
                self._account_changed.set()
                await asyncio.sleep(1)

    async def _read(self) -> None:
        while (event := await self._socket.receive())["type"] == "websocket.receive":
            message: dict[str, Any] = {}
            try:
                message = _parse(event.get("text"))
                await self._handle(message)
            except msgspec.ValidationError as error:
                self._refuse(BadRequest(str(error)), message)
            except Exception as error:
                self._refuse(error, message)

    async def _handle(self, message: dict[str, Any]) -> None:
        chat, user = self._services.chat, self._session.user
        match message.get("type"):
            case "ping":
                self._feed.say(frame("pong"))
            case "chat":
                self._feed.follow(await chat.ask(user, address_of(self._socket), msgspec.convert(message, Question)))
            case "stop":
                stop = msgspec.convert(message, Stop)
                await chat.stop(user, stop.generation_id, stop.stop_token)
            case "resume":
                resume = msgspec.convert(message, Resume)
                await self._feed.resume(resume.generation_id, min(resume.after, 2**31))
            case _:
                raise BadRequest("A frame's type is ping, chat, stop or resume")

    def _refuse(self, error: Exception, message: dict[str, Any]) -> None:
        code, cause = explain(error)
        fields = {"requestId": message["requestId"]} if isinstance(message.get("requestId"), str) else {}
        if isinstance(error, RateLimited):
            fields["retryAfterSeconds"] = error.retry_after
        self._feed.say(frame("error", code=code, message=cause, **fields))

    def _settings_updated(self, namespace: str, revision: int) -> None:
        if self._session.user.is_admin:
            self._feed.say(frame("settings/document-updated", namespace=namespace, revision=revision))


def _parse(text: str | None) -> dict[str, Any]:
    if text is None:
        raise BadRequest("Frames are text, not binary")
    if len(text) > LONGEST_FRAME:
        raise TooLarge(f"A frame may have {LONGEST_FRAME:,} characters")
    with suppress(ValueError):
        if isinstance(message := parse_json(text), dict):
            return message
    return {"type": "chat", "text": storable(text)}
