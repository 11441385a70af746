"""The generations of this process: starting, stopping, saving and ending them."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager, nullcontext, suppress
from dataclasses import dataclass, field

import sqlalchemy as sa
import structlog

from citewell.accounts.balances import Balances
from citewell.accounts.sign_in import SignIn, same_token
from citewell.accounts.users import User
from citewell.base import metrics
from citewell.base.errors import Busy, Forbidden, NotFound
from citewell.base.tasks import Locks, Tasks, persistently, uninterrupted
from citewell.chat import loop
from citewell.chat.admission import Admission, Question, Standalone
from citewell.chat.conversations import STOP
from citewell.chat.events import EventLog, Ticker, user_topic
from citewell.chat.generation import Generation
from citewell.chat.history import History
from citewell.chat.memory import Memory
from citewell.chat.phrases import phrase
from citewell.chat.report import report
from citewell.chat.settings import ChatSettings
from citewell.chat.tools import Toolbox
from citewell.chat.turn import UNAVAILABLE, Notice, Turn
from citewell.chat.turns import Turns
from citewell.plugins.manager import PluginManager
from citewell.storage.live import LiveState

log = structlog.get_logger()
CHECKPOINT_SECONDS = 1.5
FAR_AHEAD = 2**31


@dataclass
class Chat:
    live: LiveState
    plugins: PluginManager
    sign_in: SignIn
    balances: Balances
    admission: Admission
    turns: Turns
    history: History
    memory: Memory
    toolbox: Toolbox
    on_question: Callable[[], None]
    draining: bool = False
    _running: dict[str, Generation] = field(default_factory=dict)
    _unknown: set[str] = field(default_factory=set)
    _occupied: int = 0
    _saved_at: dict[str, int] = field(default_factory=dict)
    _requests: Locks = field(default_factory=Locks)
    _ticker: Ticker = field(default_factory=Ticker)
    _generations: Tasks = field(default_factory=Tasks)
    _chores: Tasks = field(default_factory=Tasks)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        await self.recover()
        metrics.running.set_function(lambda: len(self._running))
        self._chores.repeat(self._checkpoint, CHECKPOINT_SECONDS)
        try:
            async with self.live.subscribe(STOP, self._halt):
                yield
        finally:
            await self.drain(0)
            await self._chores.close()

    async def ask(self, user: User, address: str, question: Question) -> str:
        """Starts a generation that outlives the caller, and returns its id: the old one, for a repeated request."""
        self.on_question()
        # A repeat that overtook the original would count against the limits, and could be refused.
        async with self._requests[f"{user.id}:{question.request_id}"] if question.request_id else nullcontext():
            return await uninterrupted(self._ask(user, address, question))

    async def stop(self, user: User, generation_id: str, stop_token: str) -> None:
        generation = self._running.get(generation_id)
        turn = generation.turn if generation else await self.turns.get(user.id, generation_id)
        if turn is None or turn.user_id != user.id:
            raise NotFound("No such generation")
        if not same_token(stop_token, self.stop_token(generation_id)):
            raise Forbidden("Wrong stop token")
        self._halt(generation_id)
        self.live.publish(STOP, generation_id)

    async def stop_all(self, user_id: str) -> None:
        for generation_id in await self.turns.active(user_id):
            self.live.publish(STOP, generation_id)

    def stop_token(self, generation_id: str) -> str:
        return self.sign_in.signature(f"stop:{generation_id}")

    async def turn(self, user: User, generation_id: str) -> Turn:
        """Up to its last event, if it runs here."""
        generation = self._running.get(generation_id)
        if generation and generation.turn.user_id == user.id and generation.turn.status == "running":
            return (await self.history.checked(user, [generation.snapshot()]))[0]
        return await self.history.get(user, generation_id)

    async def recover(self) -> None:
        """Ends what dead processes left running."""
        await self.balances.settle_orphans()
        # A question can be stored although its commit seemed to fail. One that is unknown twice is not just starting.
        earlier, self._unknown = self._unknown, await self.turns.running_here() - self._running.keys()
        for orphan in await self.turns.interrupt_orphans(earlier & self._unknown):
            # Readers see a gap, look in SQL, and find the end there.
            self.live.publish(user_topic(orphan.user_id), orphan.id, FAR_AHEAD, "", True)

    async def drain(self, seconds: float, hurry: Callable[[], bool] = lambda: False) -> None:
        """Takes no more questions. What has not finished in time is stored as interrupted."""
        self.draining = True
        deadline = time.monotonic() + seconds
        while self._occupied and time.monotonic() < deadline and not hurry():
            await asyncio.sleep(0.05)
        for generation in self._running.values():
            generation.halt("interrupted")
        await self._generations.wait(5)

    async def _ask(self, user: User, address: str, question: Question) -> str:
        if repeated := await self.turns.by_request(user.id, question.request_id):
            return repeated
        with ExitStack() as held:
            registry = held.enter_context(self.plugins.lease())
            settings = registry.settings(ChatSettings)
            if self.draining or self._occupied >= settings.max_concurrent:
                raise Busy(phrase("BUSY", question.text))
            self._occupied += 1
            held.callback(self._vacate)
            try:
                turn, prompt = await self.admission.admit(user, address, question, registry)
            except sa.exc.IntegrityError:
                if repeated := await self.turns.by_request(user.id, question.request_id):
                    return repeated
                raise
            events = EventLog(self.live, self._ticker, turn)
            generation = Generation(
                turn, events, registry, prompt, settings.choices(question.model), question.effort or None
            )
            if isinstance(question, Standalone):
                generation.max_tokens = question.max_tokens
            self._running[turn.generation_id] = generation
            events.started(self.stop_token(turn.generation_id))
            with structlog.contextvars.bound_contextvars(generation=turn.generation_id):
                generation.work = asyncio.create_task(loop.answer(generation, user, self.toolbox))
                self._generations.spawn(self._see_through(generation, generation.work, held.pop_all()))
        return turn.generation_id

    async def _see_through(self, generation: Generation, work: asyncio.Task[None], held: ExitStack) -> None:
        with held:
            await asyncio.wait([work])
            turn = generation.snapshot()
            if not work.cancelled() and work.exception():
                log.error("a generation broke", exc_info=work.exception())
                turn.error = Notice("INTERNAL", phrase("MODEL_FAILED", turn.question))
            turn.end("failed" if turn.error else (work.cancelled() and generation.halted_as) or "completed")
            turn.seq += 1
            report(generation)
            try:
                await persistently(lambda: self.turns.finish(turn))
            finally:
                del self._running[turn.generation_id]
                generation.log.done(await self._checked(turn))
            self._chores.spawn(self._remember(turn))

    async def _checked(self, turn: Turn) -> Turn:
        """A document may have been unshared while the model wrote."""
        if turn.citations or turn.passages:
            with suppress(Exception):
                return (await self.history.checked(await self.toolbox.users.get(turn.user_id), [turn]))[0]
            turn.citations, turn.passages = dict.fromkeys(turn.citations, UNAVAILABLE), None
        return turn

    async def _remember(self, turn: Turn) -> None:
        with self.plugins.lease() as registry:
            await self.memory.absorb(turn, registry)

    async def _checkpoint(self) -> None:
        running = [generation for generation in self._running.values() if generation.turn.status == "running"]
        moved = [each for each in running if each.turn.seq != self._saved_at.get(each.turn.generation_id, 0)]
        snapshots = [generation.snapshot() for generation in moved]
        saved_at = {generation.turn.generation_id: generation.turn.seq for generation in running}
        await self.turns.checkpoint(snapshots)
        used = {call.reservation: call.used() for each in moved for call in each.calls if call.reservation}
        await self.balances.note({key: usage.input_tokens + usage.output_tokens for key, usage in used.items()})
        self._saved_at = saved_at

    def _halt(self, generation_id: str) -> None:
        if generation := self._running.get(generation_id):
            generation.halt("stopped")

    def _vacate(self) -> None:
        self._occupied -= 1
