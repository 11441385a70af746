"""A generation's numbered events, and the log that carries them to every reader."""

import asyncio
from typing import Any

import msgspec

from citewell.base.text import storable
from citewell.chat.turn import ToolUse, Turn
from citewell.models.call import Channel
from citewell.storage.live import LiveState

LOG_SECONDS = 30 * 60
TICK_SECONDS = 0.05


def log_key(generation_id: str) -> str:
    return f"log:{generation_id}"


def user_topic(user_id: str) -> str:
    """Carries the generation's id, the event's `seq`, its frame, and whether it is the last."""
    return f"events:{user_id}"


def frame(kind: str, **fields: Any) -> str:
    return msgspec.json.encode({"type": kind, **fields}).decode()


def started_frame(turn: Turn, stop_token: str) -> str:
    return frame(
        "started",
        generationId=turn.generation_id,
        seq=0,
        conversationId=turn.conversation_id,
        stopToken=stop_token,
        requestId=turn.request_id,
        question=turn.question,
        attachments=turn.attachments,
        replaces=turn.replaces,
    )


def done_frame(turn: Turn) -> str:
    failure = {"error": turn.error, "passages": turn.passages or []} if turn.error else {}
    return frame(
        "done",
        generationId=turn.generation_id,
        seq=turn.seq,
        status=turn.status,
        text=turn.answer,
        citations=turn.citations,
        usage=turn.usage,
        model=turn.model,
        notices=turn.notices,
        **failure,
    )


class Ticker:
    """One timer for all generations: tokens that arrive within a tick share a frame, and all frames share a wake-up."""

    def __init__(self) -> None:
        self._due: list[EventLog] = []

    def add(self, log: "EventLog") -> None:
        if not self._due:
            asyncio.get_running_loop().call_later(TICK_SECONDS, self._tick)
        self._due.append(log)

    def _tick(self) -> None:
        due, self._due = self._due, []
        for log in due:
            log.flush()


class EventLog:
    """`done` is not kept in the log: late readers get it from SQL, with its citations checked anew."""

    def __init__(self, live: LiveState, ticker: Ticker, turn: Turn) -> None:
        self._live = live
        self._ticker = ticker
        self._turn = turn
        self._key = log_key(turn.generation_id)
        self._topic = user_topic(turn.user_id)
        self._channel: Channel | None = None
        self._pieces: list[str] = []

    def started(self, stop_token: str) -> None:
        self._send(started_frame(self._turn, stop_token))

    def delta(self, channel: Channel, text: str) -> None:
        if channel != self._channel:
            # Someone is waiting for this first token.
            self.flush()
            self._channel = channel
            self._emit("delta", channel=channel, text=storable(text))
            return
        if not self._pieces:
            self._ticker.add(self)
        self._pieces.append(text)

    def tool(self, call: int, use: ToolUse) -> None:
        self.flush()
        self._channel = None
        self._emit("tool", call=call, name=use.name, query=use.query, status=use.status)

    def flush(self) -> None:
        if self._pieces:
            self._emit("delta", channel=self._channel, text=storable("".join(self._pieces)))
            self._pieces.clear()

    def done(self, turn: Turn) -> None:
        self._live.publish(self._topic, turn.generation_id, turn.seq, done_frame(turn), True)
        self._live.seal(self._key)

    def _emit(self, kind: str, **fields: Any) -> None:
        self._turn.seq += 1
        self._send(frame(kind, generationId=self._turn.generation_id, seq=self._turn.seq, **fields))

    def _send(self, event: str) -> None:
        self._live.append(self._key, self._turn.seq, event, LOG_SECONDS)
        self._live.publish(self._topic, self._turn.generation_id, self._turn.seq, event, False)
