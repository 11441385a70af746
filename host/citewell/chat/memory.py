"""What a conversation remembers: its last messages word for word, and a summary of those before."""

from collections.abc import Sequence
from contextlib import suppress

import msgspec
import sqlalchemy as sa
import structlog
from msgspec import Struct

from citewell.base.errors import NotFound
from citewell.chat.attachments import Attachments
from citewell.chat.conversations import BY_ID, programs_conversation, window_key
from citewell.chat.settings import ChatSettings
from citewell.chat.sources import without_markers
from citewell.chat.turn import Turn
from citewell.models.call import Call
from citewell.models.prompt import Evidence, Prompt
from citewell.models.router import Router
from citewell.plugins.registry import Registry
from citewell.sdk import CitewellError, Message
from citewell.storage.database import Database, Row
from citewell.storage.live import LiveState
from citewell.storage.tables import conversations, turns

log = structlog.get_logger()
WINDOW_SECONDS = 10 * 60
SUMMARY_AFTER, SUMMARY_AT_MOST = 5, 20
SUMMARY_TOKENS = 800
QUOTED = 1_500
SUMMARY_RULES = (
    "You keep the notes of a conversation. Merge the earlier notes and the new messages into notes of at most 300 "
    "words, in the user's language: the user's goals and preferences, the entities discussed, and the conclusions "
    "reached. Leave out facts quoted from documents, which can be searched again. Reply with the notes alone."
)
# A turn with no answer from a model is not replayed, so that a refused image cannot poison the turns after it.
REPLAYABLE = sa.select(*turns.c["serial", "id", "question", "attachments", "reasoning", "answer", "details"]).where(
    turns.c.conversation_id == sa.bindparam("conversation"),
    turns.c.status != "running",
    turns.c.model.is_not(None),
    turns.c.answer != "",
    ~turns.c.superseded,
)
LATEST = REPLAYABLE.order_by(turns.c.serial.desc()).limit(sa.bindparam("size"))


class Exchange(Struct, array_like=True):
    serial: int
    id: str
    question: str
    attachments: list[str]
    reasoning: str
    answer: str

    @classmethod
    def of(cls, row: Row) -> "Exchange":
        cited = {int(number) for number in row.details["citations"]}
        reasoning, answer = without_markers(row.reasoning, cited), without_markers(row.answer, cited)
        return cls(row.serial, row.id, row.question, row.attachments, reasoning, answer)


class Window(Struct):
    version: int
    size: int
    exchanges: list[Exchange]


class Memory:
    def __init__(self, database: Database, live: LiveState, attachments: Attachments, router: Router) -> None:
        self._database = database
        self._live = live
        self._attachments = attachments
        self._router = router

    async def recall(self, conversation: Row, settings: ChatSettings, without: str | None) -> list[list[Message]]:
        """The window's turns, as question, images, reasoning and answer."""
        history = []
        for exchange in await self._window(conversation, settings):
            if exchange.id != without:
                images = []
                for attachment in exchange.attachments:
                    with suppress(NotFound):
                        images.append(await self._attachments.get(conversation.user_id, attachment))
                answer = Message("assistant", exchange.answer, reasoning=exchange.reasoning)
                history.append([Message("user", exchange.question, tuple(images)), answer])
        return history

    async def absorb(self, turn: Turn, registry: Registry) -> None:
        """Once a turn is in SQL: moves the window on, and summarises what has left it."""
        if turn.conversation_id == programs_conversation(turn.user_id):
            return
        settings = registry.settings(ChatSettings)
        conversation = await self._database.first(BY_ID, id=turn.conversation_id, user=turn.user_id)
        if conversation is None:
            return
        window = await self._window(conversation, settings)
        if turn.model and window and len(window) == settings.window_messages // 2:
            left = turns.c.serial.between(conversation.summarized_through + 1, window[0].serial - 1)
            query = REPLAYABLE.where(left).order_by(turns.c.serial).limit(SUMMARY_AT_MOST)
            gathered = await self._database.all(query, conversation=conversation.id)
            # The mark outlives a failure, which is then not repeated with every turn.
            mark = f"summary:{conversation.id}:{conversation.summarized_through}"
            if len(gathered) >= SUMMARY_AFTER and await self._live.add(mark, "", 120):
                await self._summarise(conversation, gathered, turn.model, registry)

    async def _window(self, conversation: Row, settings: ChatSettings) -> list[Exchange]:
        size = settings.window_messages // 2
        if not conversation.version:
            return []
        if cached := await self._live.get(window_key(conversation.id)):
            window = msgspec.json.decode(cached, type=Window)
            if (window.version, window.size) == (conversation.version, size):
                return window.exchanges
        rows = await self._database.all(LATEST, conversation=conversation.id, size=size)
        exchanges = [Exchange.of(row) for row in reversed(rows)]
        encoded = msgspec.json.encode(Window(conversation.version, size, exchanges)).decode()
        await self._live.put(window_key(conversation.id), encoded, WINDOW_SECONDS)
        return exchanges

    async def _summarise(self, conversation: Row, gathered: Sequence[Row], model: str, registry: Registry) -> None:
        exchanges = map(Exchange.of, gathered)
        messages = (f"User: {each.question[:QUOTED]}\nAssistant: {each.answer[:QUOTED]}" for each in exchanges)
        text = "\n\n".join([f"Earlier notes: {conversation.summary or 'none'}", "New messages:", *messages])
        call = Call(
            conversation.user_id, Prompt(SUMMARY_RULES, (), [Evidence(text)]), [model], "off", max_tokens=SUMMARY_TOKENS
        )
        try:
            await self._router.answer(call, registry)
        except CitewellError as error:
            log.warning("a summary was not written", code=error.code)
            return
        if not (summary := call.reply.message.text.strip()[: 4 * SUMMARY_TOKENS]):
            log.warning("a summary was not written, since the model thought until its tokens ran out", model=model)
            return
        unchanged = conversations.update().filter_by(
            id=conversation.id, summarized_through=conversation.summarized_through
        )
        await self._database.execute(unchanged.values(summary=summary, summarized_through=gathered[-1].serial))
