"""People who keep asking and uploading, and go to the other node when theirs fails."""

import itertools
import threading
import time
import uuid
from contextlib import suppress
from dataclasses import dataclass, field

import httpx
from websockets.exceptions import WebSocketException

from citewell.sdk.testing import Answer
from tests.support.server import Account

WORDS, PACE = 100, 10
LOST_SOCKET = (OSError, WebSocketException)
FOUND, TOLD_DOWN, TOLD_FAILED, TOLD_NOTHING = "found", "down", "failed", "nothing"


def pieces(question, outcome):
    return [f"{outcome} [1] {question}", *(f" {number}" for number in range(WORDS))]


def respond(body):
    """Searches for the user's own note, then says what the search told it."""
    last = body["messages"][-1]
    if last["role"] != "tool":
        return Answer(calls=[("search_knowledge", {"query": "codeword"})])
    question = next(each["content"] for each in reversed(body["messages"]) if each["role"] == "user")
    signs = {"Search is down": TOLD_DOWN, "Error:": TOLD_FAILED, "codeword of": FOUND}
    outcome = next((word for sign, word in signs.items() if sign in last["content"]), TOLD_NOTHING)
    return Answer(pieces(question, outcome), pace=PACE)


@dataclass
class Turn:
    question: str
    node: int
    began: float
    frames: list = field(default_factory=list)
    ended: float | None = None
    charged: int | None = None

    @property
    def done(self):
        return self.frames[-1]

    @property
    def outcome(self):
        return self.done["text"].partition(" ")[0] if self.done["status"] == "completed" else self.done["status"]


class Visitor(threading.Thread):
    def __init__(self, nodes, account, home, ending):
        super().__init__(daemon=True)
        self.accounts = [Account(node, account.username, account.token) for node in nodes]
        self.name, self.home, self.at, self.ending = account.username, home, home, ending

    def call(self, *arguments, **options):
        while True:
            with suppress(httpx.TransportError):
                reply = self.accounts[self.at].request(*arguments, **options)
                if reply.status_code != 503:
                    return reply.raise_for_status().json()
            self.move_on()

    def move_on(self):
        self.at = 1 - self.at
        time.sleep(0.5)


class Asker(Visitor):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.turns, self.refusals, self.strays, self.tab = [], [], [], None

    def run(self):
        balance = self.call("GET", "/me")["tokenBalance"]
        while not self.ending.is_set():
            if self.at != self.home:
                self._hang_up()
                self.at = self.home
            self.turns.append(turn := Turn(uuid.uuid4().hex, self.at, time.monotonic()))
            while not turn.ended:
                try:
                    self._pursue(turn)
                except LOST_SOCKET:
                    self._hang_up()
                    self.move_on()
            before, balance = balance, self.call("GET", "/me")["tokenBalance"]
            turn.charged = before - balance
            time.sleep(0 if turn.outcome != "failed" else 2)
        self._hang_up()

    def _pursue(self, turn):
        self.tab = tab = self.tab or self.accounts[self.at].tab()
        if turn.frames:
            tab.send("resume", generationId=turn.done["generationId"], after=turn.done["seq"])
        else:
            turn.node = self.at
            tab.send("chat", text=turn.question, requestId=turn.question)
        while not turn.ended:
            frame = tab.until("started", "delta", "tool", "done", "error", seconds=120)
            tab.frames.clear()
            if frame["type"] == "error":
                self.refusals.append(frame["code"])
                return time.sleep(1)
            own = turn.frames[0]["generationId"] if turn.frames else None
            if frame["generationId"] == own or (not own and frame.get("requestId") == turn.question):
                turn.frames.append(frame)
                turn.ended = time.monotonic() if frame["type"] == "done" else None
            else:
                self.strays.append(frame)
        return None

    def _hang_up(self):
        if self.tab:
            self.tab.close()
        self.tab = None


class Uploader(Visitor):
    def run(self):
        self.accepted = {}
        for number in itertools.count():
            if self.ending.wait(0.5):
                return
            self.at, text = number % 2, "\n\n".join(f"Report r{number}x, part {part}. " * 30 for part in range(10))
            self.accepted[number] = self.call("POST", "/documents", files={"file": (f"{number}.md", text)})["id"]
