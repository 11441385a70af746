"""What one reader gets: every event of the generations that it follows, once and in order.

Events normally come straight from the broadcast. A reader that is slow, late or has missed one catches up from the
log, and then from SQL, so it never holds up the model and never grows a queue.
"""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from citewell.base.errors import NotFound
from citewell.base.tasks import Tasks
from citewell.chat.events import done_frame, log_key, started_frame, user_topic
from citewell.chat.service import Chat

BUFFER = 256 * 1024
PAGE = 500
QUIET_SECONDS = 5


class Feed:
    def __init__(self, chat: Chat, user_id: str, *, all_new: bool = True) -> None:
        """With `all_new`, it follows every generation of the user that starts while it is open."""
        self._chat = chat
        self._user_id = user_id
        self._all_new = all_new
        self._next: dict[str, int] = {}
        self._behind: set[str] = set()
        self._lost: set[str] = set()
        self._ended: deque[str] = deque(maxlen=100)
        self._last_look: dict[str, int] = {}
        self._frames: deque[str] = deque()
        self._buffered = 0
        self._wake = asyncio.Event()

    @asynccontextmanager
    async def open(self) -> AsyncIterator["Feed"]:
        tasks = Tasks()
        async with self._chat.live.subscribe(user_topic(self._user_id), self._on_event):
            tasks.repeat(self._suspect_the_quiet, QUIET_SECONDS)
            try:
                yield self
            finally:
                await tasks.close()

    async def frames(self) -> AsyncIterator[str]:
        while True:
            self._wake.clear()
            while self._frames:
                self._buffered -= len(self._frames[0])
                yield self._frames.popleft()
            if self._behind:
                await self._catch_up(self._behind.pop())
            else:
                await self._wake.wait()

    def say(self, frame: str, *, first: bool = False) -> None:
        """A frame that belongs to no generation. One who reads nothing gets no more of them."""
        if first or self._buffered < 4 * BUFFER:
            (self._frames.appendleft if first else self._frames.append)(frame)
            self._buffered += len(frame)
            self._wake.set()

    async def resume(self, generation_id: str, after: int) -> None:
        if await self._chat.turns.get(self._user_id, generation_id) is None:
            raise NotFound("No such generation")
        self._next[generation_id] = max(after + 1, 0)
        self._fall_behind(generation_id)

    def follow(self, generation_id: str) -> None:
        """One of the user's own, from its start, unless this reader has been following it."""
        if generation_id not in self._next and generation_id not in self._ended:
            self._next[generation_id] = 0
            self._fall_behind(generation_id)

    def _on_event(self, generation_id: str, seq: int, frame: str, last: bool) -> None:
        if seq == 0 and self._all_new and generation_id not in self._ended:
            self._next.setdefault(generation_id, 0)
        wanted = self._next.get(generation_id)
        if wanted == seq and self._buffered < BUFFER:
            self._deliver(generation_id, seq, frame, last)
        elif wanted is not None and (last or (seq >= wanted and generation_id not in self._lost)):
            self._fall_behind(generation_id)

    def _deliver(self, generation_id: str, seq: int, frame: str, last: bool = False) -> None:
        self._frames.append(frame)
        self._buffered += len(frame)
        self._next[generation_id] = seq + 1
        self._wake.set()
        if last:
            self._forget(generation_id)

    def _forget(self, generation_id: str) -> None:
        self._next.pop(generation_id, None)
        self._lost.discard(generation_id)
        self._ended.append(generation_id)

    def _fall_behind(self, generation_id: str) -> None:
        self._behind.add(generation_id)
        self._wake.set()

    async def _suspect_the_quiet(self) -> None:
        """A broadcast can be lost, and nothing may come after it to show the gap."""
        for generation_id, _ in self._next.items() & self._last_look.items():
            self._fall_behind(generation_id)
        self._last_look = dict(self._next)

    async def _logged(self, generation_id: str, start: int) -> list[tuple[int, str]] | None:
        """None while the log cannot be reached, which must not keep the end in SQL from a reader."""
        with suppress(ConnectionError):
            return await self._chat.live.entries(log_key(generation_id), start, PAGE)
        return None

    async def _catch_up(self, generation_id: str) -> None:
        if (start := self._next.get(generation_id)) is None:
            return
        try:
            # SQL first: if the turn has ended there, the log that is read next is complete.
            turn = await self._chat.turns.get(self._user_id, generation_id)
            entries = await self._logged(generation_id, start)
            if turn and turn.status != "running":
                (turn,) = await self._chat.history.checked(await self._chat.toolbox.users.get(self._user_id), [turn])
        except Exception:
            # The database is down. The next look at quiet generations tries again.
            self._lost.add(generation_id)
            return
        if turn and self._next.get(generation_id) == 0:
            self._deliver(generation_id, 0, started_frame(turn, self._chat.stop_token(generation_id)))
        for seq, frame in entries or ():
            if seq == self._next.get(generation_id):
                self._deliver(generation_id, seq, frame)

        if (wanted := self._next.get(generation_id)) is None:
            return
        if wanted < start:
            return
        gap = entries is None or (bool(entries) and entries[-1][0] >= wanted)
        (self._lost.add if gap else self._lost.discard)(generation_id)
        if entries and len(entries) == PAGE and not gap:
            self._fall_behind(generation_id)
        elif turn is None or (turn.status not in ("running", "interrupted") and turn.seq < wanted):
            self._forget(generation_id)
        elif turn.status != "running":
            # A dead process may have sent more events than it stored.
            turn.seq = max(turn.seq, wanted)
            self._deliver(generation_id, turn.seq, done_frame(turn), last=True)
